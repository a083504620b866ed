"""Snapshots and their contents: who looks after them, what they cost, and whether a claim has a backup."""

import json

import pytest

from claimwatch.cluster.store import Stream
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.resources import Health, Status
from claimwatch.report.explanation import explain
from tests.unit.world import DAY, NOW_TEXT, Watched, World, cli, report, survey_of

VELERO = {"velero.io/backup-name": "nightly"}
PROTECTION = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"


def snapshotted(age="60d", policy="Delete", **meta):
    world = World()
    world.claim("team/data")
    world.one("PersistentVolume")["spec"]["csi"] = {"driver": "disk.csi.example.com", "volumeHandle": "vol-1"}
    snapshot = world.snapshot("team/copy", "data", age=age, **meta)
    return world, snapshot, world.content(snapshot, policy, "vol-1")


def owned_by(api_version, kind):
    return {"ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": "nightly", "uid": "u"}]}


@pytest.mark.parametrize(("age", "verdict"), [("29d", "available"), ("31d", "unused/old")])
def test_age_decides_while_its_claim_exists(age, verdict):
    world, snapshot, content = snapshotted(age)
    assert [each.verdict for each in survey_of(world.objects).findings if "Snapshot" in each.kind] == [
        verdict
    ]
    explained = cli("explain", f"vsc/{content['metadata']['name']}", "-f-", stdin=world.json()).stdout
    assert ": bound" in explained and "has the policy Delete" in explained
    assert world.since(snapshot) == world.ago(age)
    assert f"({age} ago), and it takes at most 30 GiB" in world.finding(snapshot).evidence[-1]


@pytest.mark.parametrize(("disk", "verdict"), [("vol-1", "available"), ("vol-2", "unused/source_gone")])
def test_a_later_claim_of_its_name_counts_only_with_the_same_disk(disk, verdict):
    world, snapshot, _ = snapshotted("2d")
    world.one("PersistentVolumeClaim")["metadata"]["creationTimestamp"] = world.ago("1d")
    world.one("PersistentVolume")["spec"]["csi"]["volumeHandle"] = disk
    assert world.verdict(snapshot) == verdict


def test_its_age_is_not_how_long_its_claim_has_been_gone():
    world, snapshot, _ = snapshotted()
    world.remove("PersistentVolumeClaim")
    assert (world.verdict(snapshot), world.since(snapshot)) == ("unused/source_gone", None)
    assert world.verdict(snapshot, down=["persistentvolumeclaims"]) == "unknown/source_down"


@pytest.mark.parametrize(("age", "verdict"), [("59m", "waiting"), ("61m", "pending/no_answer")])
def test_a_silent_driver_has_an_hour(age, verdict):
    world, snapshot, _ = snapshotted(age, ready=False)
    assert world.verdict(snapshot) == verdict


BY_LABEL = {
    "velero": ("velero.io/v1/Backup", "velero", {"labels": VELERO}),
    "snapscheduler": (
        "snapscheduler.backube/v1/SnapshotSchedule",
        "team",
        {"labels": {"snapscheduler.backube/schedule": "nightly"}},
    ),
    "gemini": (
        "gemini.fairwinds.com/v1/SnapshotGroup",
        "team",
        {"annotations": {"gemini.fairwinds.com/group": "nightly"}},
    ),
    "cloudnativepg": ("postgresql.cnpg.io/v1/Backup", "team", {"labels": {"cnpg.io/backupName": "nightly"}}),
    "cdi": (
        "cdi.kubevirt.io/v1beta1/DataImportCron",
        "team",
        {"labels": {"cdi.kubevirt.io/dataImportCron": "nightly"}},
    ),
}


@pytest.mark.parametrize("tool", BY_LABEL)
def test_a_tool_keeps_a_snapshot_until_its_backup_is_seen_to_be_gone(tool):
    kind, namespace, marks = BY_LABEL[tool]
    world, snapshot, _ = snapshotted(**marks)
    assert world.verdict(snapshot) == "parked/owner"  # the tool is not installed, or not in the file
    keeper = world.add(kind, f"{namespace}/nightly", {})
    kept = world.finding(snapshot)
    assert (kept.verdict, kept.platform, kept.needs_attention) == ("parked/owner", tool, False)
    assert "nightly looks after it" in kept.evidence[0]

    keeper["metadata"]["name"] = "another"
    left = world.finding(snapshot)
    assert left.verdict == "unused/old" and "nightly, which no longer exists" in left.evidence[1]
    group, _, name = kind.split("/")
    assert world.verdict(snapshot, down=[f"{name.lower()}s.{group}"]) == "unknown/source_down"


@pytest.mark.parametrize(
    ("tool", "kept", "leftover"),
    [
        (
            "volsync",
            owned_by("volsync.backube/v1alpha1", "ReplicationDestination"),
            {"labels": {"app.kubernetes.io/created-by": "volsync"}},
        ),
        (
            "volsync",
            {"labels": {"volsync.backube/do-not-delete": "no"}},
            {"labels": {"volsync.backube/x": ""}},
        ),
        (
            "kubevirt",
            owned_by("snapshot.kubevirt.io/v1beta1", "VirtualMachineSnapshotContent"),
            {"labels": {"snapshot.kubevirt.io/source-vm-name": "vm"}},
        ),
        ("kasten", {"name": "k10-csi-snap-64wf4nvrq5vdnqjj"}, {"name": "k10-by-hand"}),
        (None, owned_by("unheard.example.com/v1", "Plan"), {}),
        (None, {"labels": {"claimwatch.io/record": "u"}}, {}),
    ],
)
def test_an_owner_or_a_mark_keeps_it(tool, kept, leftover):
    world, snapshot, _ = snapshotted(**kept)
    assert (world.verdict(snapshot), world.finding(snapshot).platform) == ("parked/owner", tool)
    world, snapshot, _ = snapshotted(**leftover)
    assert world.verdict(snapshot) == "unused/old"


def test_velero_shortens_a_long_name_in_its_label():
    name = "n" * 70
    world, snapshot, _ = snapshotted(labels={"velero.io/backup-name": "n" * 57 + "85069d"})
    keeper = world.add("velero.io/v1/Backup", f"velero/{name}", {})
    assert world.verdict(snapshot) == "parked/owner"
    keeper["metadata"]["name"] += "n"
    assert world.verdict(snapshot) == "unused/old"


def test_a_backup_tool_that_cannot_be_read_leaves_other_verdicts_alone():
    world, snapshot, _ = snapshotted()
    down = ["backups.velero.io", "datauploads.velero.io", "volumesnapshotcontents"]
    assert world.verdict(down=down) == "unused/unreferenced"
    assert world.verdict(snapshot, down=down) == "unused/old"
    assert "its content cannot be read" in world.finding(snapshot, down=down).evidence[-1]
    assert "cannot be read" not in world.finding(snapshot).evidence[-1]


def test_a_group_stays_together():
    world, snapshot, _ = snapshotted()
    snapshot["status"]["volumeGroupSnapshotName"] = "all-disks"
    assert "VolumeGroupSnapshot all-disks" in world.finding(snapshot).evidence[0]
    assert world.verdict(snapshot) == "parked/owner"


@pytest.mark.parametrize("group", ["", "group-1"])
def test_only_a_content_outside_a_group_can_be_freed_alone(group):
    world, _, content = snapshotted(policy="Retain")
    content["status"]["volumeGroupSnapshotHandle"] = group
    world.remove("VolumeSnapshot")
    assert ("kubectl delete" in world.finding(content).evidence[-1]) == (not group)


def test_a_gitpod_workspace_is_kept_after_its_claim_has_gone():
    world = World()
    assert world.verdict(world.snapshot("gitpod/b49e", "ws-b49e")) == "parked/owner"
    assert world.verdict(world.snapshot("gitpod/mine", "ws-b49e")) == "unused/source_gone"


def sources(name):
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name}
    volume = {"name": "v", "ephemeral": {"volumeClaimTemplate": {"spec": {"dataSourceRef": source}}}}
    return {
        "v1/PersistentVolumeClaim": {"spec": {"dataSource": source}, "status": {"phase": "Pending"}},
        "apps/v1/Deployment": {"spec": {"template": {"spec": {"volumes": [volume]}}}},
        "cdi.kubevirt.io/v1beta1/DataSource": {
            "spec": {"source": {"snapshot": {"namespace": "team", "name": name}}}
        },
        "postgresql.cnpg.io/v1/Cluster": {
            "spec": {"bootstrap": {"recovery": {"volumeSnapshots": {"storage": source}}}}
        },
    }


@pytest.mark.parametrize("kind", sources(""))
@pytest.mark.parametrize(("name", "verdict"), [("copy", "parked/source"), ("other", "unused/old")])
def test_what_restores_from_it_keeps_it(kind, name, verdict):
    world, snapshot, _ = snapshotted()
    watched = Watched(world.objects)
    user = world.add(kind, "team/user", sources(name)[kind])
    watched.put(user)
    assert watched.after().finding(snapshot).verdict == world.verdict(snapshot) == verdict
    watched.put(user, deleted=True)
    assert watched.after().finding(snapshot).verdict == "unused/old"


def test_a_declared_tool(tmp_path):
    def verdict(entry):
        (tmp_path / "own.yaml").write_text(json.dumps({"backups": [{"name": "acme"} | entry]}))
        return world.verdict(snapshot, platform_files=[str(tmp_path / "own.yaml")])

    world, snapshot, _ = snapshotted(annotations={"acme.example/plan": "gold"})
    world.add("acme.example/v3/Plan", "team/gold", {})
    plans = {"resource": "plans.acme.example", "kind": "Plan"}
    assert verdict(plans | {"label": "acme.example/plan"}) == "parked/owner"
    assert verdict(plans | {"label": "acme.example/other"}) == "unused/old"
    for entry, complaint in (
        (plans, "go together"),
        ({}, "would keep no snapshot"),
        ({"names": "*"}, "a snapshot's name"),
        ({"mark": "x"}, "marks"),
        ({"anywhere": "maybe"}, "true or false"),
    ):
        with pytest.raises(ClaimwatchError, match=complaint):
            verdict(entry)


@pytest.mark.parametrize(
    ("policy", "verdict"), [("Retain", "released/retained"), ("Delete", "released/delete_failed")]
)
def test_a_content_is_released_only_once_its_snapshot_is_seen_to_be_gone(policy, verdict):
    world, snapshot, content = snapshotted(policy=policy)
    snapshot["metadata"]["uid"] = "a namesake's"
    assert world.verdict(content) == verdict
    world.remove("VolumeSnapshot")
    assert world.verdict(content) == verdict
    assert world.verdict(content, down=["volumesnapshots"]) == "unknown/source_down"


@pytest.mark.parametrize(("age", "verdict"), [("1d", "available"), ("31d", "released/retained")])
def test_an_import_may_wait_for_its_snapshot(age, verdict):
    world, _, content = snapshotted(age)
    world.remove("VolumeSnapshot")
    del content["spec"]["volumeSnapshotRef"]["uid"]
    assert world.verdict(content) == verdict


def test_what_a_deleted_content_waits_for():
    world, snapshot, content = snapshotted()
    content["metadata"] |= {"deletionTimestamp": world.ago("1h"), "finalizers": [PROTECTION]}
    assert world.verdict(content) == "terminating/still_bound"
    snapshot["metadata"]["deletionTimestamp"] = world.ago("1h")
    assert world.verdict(content) == "terminating/snapshot"
    world.remove("VolumeSnapshot")
    assert world.verdict(content) == "terminating/controller"
    content["metadata"]["annotations"] = {
        "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted": "yes"
    }
    assert world.verdict(content) == "terminating/provisioner"


def test_the_exporter_follows_a_pair_and_gives_series_only_to_what_needs_attention():
    world, snapshot, content = snapshotted("29d", "Retain")
    watched = Watched(world.objects)

    def series():
        return [line.partition("{")[0] for line in watched.after().lines("snapshot_")]

    assert series() == []
    watched.after(2 * DAY)
    assert series() == ["claimwatch_snapshot_since_timestamp_seconds"]
    content["metadata"]["labels"] = VELERO
    watched.put(content)
    assert series() == []
    watched.put(snapshot, deleted=True)
    assert series() == []
    assert watched.lines("snapshots{") == [
        'claimwatch_snapshots{namespace="team",state="parked",cause="owner"} 1'
    ]
    watched.store.set_health(Stream("backups.velero.io"), Health(Status.OK))
    assert series() == ["claimwatch_snapshot_content_since_timestamp_seconds"]
    watched.put(world.add("velero.io/v1/Backup", "velero/nightly", {}))
    assert series() == []


def test_each_is_counted_once_and_one_with_no_size_is_named():
    world, _, _ = snapshotted()
    world.content(gone := world.snapshot("team/gone", "data", "5Gi"), "Retain")
    world.objects.remove(gone)
    del world.snapshot("team/unsized", "data", age="1d")["status"]["restoreSize"]
    assert (
        sum(
            each["bytes"] or 0
            for each in report("-f-", stdin=world.json())["findings"]
            if "Snap" in each["kind"]
        )
        == 35 * 2**30
    )
    result = json.loads(cli("report", "-f-", "-ojson", "--now", NOW_TEXT, stdin=world.json()).stdout)
    notes = " ".join(result["notes"])
    assert "Nothing looks after 2 snapshots: at most 35 GiB" in notes
    (counted,) = Watched(world.objects).lines(
        'storage_bytes{namespace="team",owner="",storageclass="",use="snap'
    )
    assert counted.endswith(f" {5 * 2**30}")
    assert "upper bound" in notes and "no known size: snapshot unsized" in notes


def backup(world, **settings):
    survey = survey_of(world.objects, **settings)
    return explain(world.finding(**settings), survey).backup


def test_a_claim_names_its_newest_ready_snapshot_and_what_that_would_not_outlive():
    world, _, content = snapshotted()
    world.snapshot("team/unready", "data", ready=False, age="1d")
    world.content(world.snapshot("team/of-another-disk", "data", age="2d"), disk="vol-0")
    said = backup(world)
    assert said.startswith("VolumeSnapshot copy, taken")
    assert "may not outlive the disk" in said and "does not outlive its namespace" in said

    content["spec"] |= {"deletionPolicy": "Retain", "driver": "ebs.csi.aws.com"}
    world.one("PersistentVolume")["spec"]["csi"]["driver"] = "ebs.csi.aws.com"
    assert "outlive" not in backup(world)
    world.remove("VolumeSnapshot")
    assert backup(world).startswith("VolumeSnapshotContent snapcontent-")


def test_no_backup_is_claimed_or_denied_without_evidence():
    world, _, content = snapshotted()
    world.remove("VolumeSnapshot")
    content["metadata"]["annotations"] = {"claimwatch.io/quarantined": "a-record"}
    assert backup(world).startswith("None is known: it has no ready snapshot")
    assert "not all snapshots can be read" in backup(world, down=["volumesnapshotcontents"])


def test_a_dump_from_before_contents_were_read_cannot_show_that_a_snapshot_is_unused():
    world, _, _ = snapshotted()
    dump = json.loads(cli("dump", "-f-", "--now", NOW_TEXT, stdin=world.json()).stdout)

    def states():
        found = report("-f-", stdin=json.dumps(dump))["findings"]
        return [each["state"] for each in found if each["kind"] == "VolumeSnapshot"]

    assert states() == ["unused"]
    del dump["claimwatch"]["sources"]["volumesnapshotcontents"]
    assert states() == ["unknown"]


def test_the_snapshot_that_a_prune_took_is_no_backup_of_the_shared_claim():
    world, _, content = snapshotted()
    assert backup(world).startswith("VolumeSnapshot copy")
    content["metadata"]["annotations"] = {"claimwatch.io/quarantined": "a-record"}
    assert backup(world).startswith("None is known")
