"""Each proof, and the nearest cases in which it must not hold."""

import pytest

from tests.unit.world import NOW, World

NAME = "ws-aa67c98c-d81f-5a9c-b0bc-26caa0051aea"
FROM_SNAPSHOT = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "earlier"}


class TestNeverBound:
    @pytest.fixture
    def world(self):
        return World("gitpod-pending-abandoned")

    def test_only_once_the_hour_has_passed(self, world):
        assert world.verdict(now=NOW - 4 * 3600) == "orphaned/failed_start"
        assert world.verdict(now=NOW - 4 * 3600 - 1) == "pending/provisioner_silent"

    def test_not_while_a_pod_still_wants_it(self, world):
        world.pod(
            f"team-a/{NAME}", NAME, phase="Pending", node="", annotations={"gitpod/never-ready": "true"}
        )
        assert world.verdict() == "pending/provisioner_silent"

    def test_not_if_it_names_a_volume(self, world):
        world.one("PersistentVolumeClaim")["spec"]["volumeName"] = "restored"
        assert world.verdict() == "pending/volume_unavailable"

    def test_not_by_name_alone(self, world):
        del world.one("PersistentVolumeClaim")["metadata"]["labels"]
        assert world.verdict() == "pending/provisioner_silent"


class TestBoundLate:
    @pytest.fixture
    def world(self):
        world = World("gitpod-bound-late")
        assert world.verdict() == "orphaned/failed_start"
        return world

    def test_not_if_the_pod_was_ever_ready(self, world):
        del world.one("Pod")["metadata"]["annotations"]["gitpod/never-ready"]
        assert world.verdict() == "in_use/pod"
        world.one("Pod")["status"]["phase"] = "Succeeded"
        assert world.verdict() == "parked/workspace"

    def test_not_if_the_pod_is_not_deleted(self, world):
        del world.one("Pod")["metadata"]["deletionTimestamp"]
        assert world.verdict() == "in_use/pod"

    def test_not_if_a_backup_has_begun(self, world):
        world.one("Pod")["metadata"]["annotations"]["gitpod.io/disposalStatus"] = '{"status":"started"}'
        assert world.verdict() == "in_use/pod"

    def test_not_if_another_pod_ever_used_it(self, world):
        world.pod("team-a/debug", NAME, phase="Succeeded")
        assert world.verdict() == "in_use/pod"

    def test_not_if_the_pod_is_a_recent_retry(self, world):
        world.one("Pod")["metadata"]["creationTimestamp"] = world.ago("59m")
        assert world.verdict() == "in_use/pod"

    def test_the_proof_goes_with_the_pod(self, world):
        world.remove("Pod")
        assert world.verdict() == "unused/not_backed_up"

    def test_restored_work_needs_its_snapshot(self, world):
        world.one("PersistentVolumeClaim")["spec"]["dataSource"] = FROM_SNAPSHOT
        assert world.verdict() == "in_use/pod"
        snapshot = world.snapshot("team-a/earlier", "ws-earlier")
        assert world.verdict() == "orphaned/failed_start"
        snapshot["metadata"]["deletionTimestamp"] = world.ago("1m")
        assert world.verdict() == "in_use/pod"


class TestSnapshotted:
    @pytest.fixture
    def world(self):
        world = World("gitpod-snapshotted")
        assert world.verdict() == "orphaned/snapshotted"
        return world

    @pytest.mark.parametrize(
        ("part", "change"),
        [
            ("metadata", {"name": "another-instance"}),
            ("metadata", {"namespace": "team-b"}),
            ("metadata", {"creationTimestamp": "2026-05-30T12:00:00Z"}),
            ("metadata", {"deletionTimestamp": "2026-06-01T00:00:00Z"}),
            ("spec", {"source": {"persistentVolumeClaimName": "another"}}),
            ("status", {"readyToUse": False, "error": {"message": "failed"}}),
        ],
    )
    def test_not_with_any_other_snapshot(self, world, part, change):
        world.one("VolumeSnapshot")[part].update(change)
        assert world.verdict() == "unused/not_backed_up"

    def test_not_while_the_backup_runs(self, world):
        world.one("VolumeSnapshot")["status"]["readyToUse"] = False
        assert world.verdict() == "parked/source"

    @pytest.mark.parametrize(
        ("pod", "verdict"), [(NAME, "parked/workspace"), ("debug", "unused/not_backed_up")]
    )
    def test_not_while_any_pod_names_it(self, world, pod, verdict):
        world.pod(f"team-a/{pod}", NAME, phase="Succeeded")
        assert world.verdict() == verdict
