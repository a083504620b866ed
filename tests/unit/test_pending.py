import pytest

from tests.unit.world import World


def test_an_event_counts_only_for_the_uid_that_it_names():
    world = World("pending-provisioning-failed")
    world.one("Event")["involvedObject"]["uid"] = "a-namesake"
    assert world.verdict() == "pending/provisioner_silent"


def test_the_event_about_a_class_that_has_since_been_made_is_no_driver_error():
    world = World("pending-class-missing")
    world.storage_class("fast-ssd", "WaitForFirstConsumer")
    assert world.verdict() == "waiting/first_consumer"


def test_a_driver_error_outlasts_the_selected_node():
    world = World("pending-pod-gave-up")
    world.one("PersistentVolumeClaim")["metadata"]["annotations"] = {}
    assert world.verdict() == "pending/provisioning_failed"


def test_a_gated_pod_leaves_the_claim_waiting():
    world = World("pending-pod-unschedulable")
    world.one("Pod")["spec"]["schedulingGates"] = [{"name": "example.com/queue"}]
    assert world.verdict() == "waiting/first_consumer"


def test_a_late_static_class_fails_only_once_a_pod_wants_the_claim(world):
    world.storage_class("local", "WaitForFirstConsumer", "kubernetes.io/no-provisioner")
    world.pending("a/data", storage_class="local")
    assert world.verdict() == "waiting/first_consumer"
    world.pod("a/app", "data", phase="Pending", node="")
    assert world.verdict() == "pending/no_matching_volume"


def test_the_newest_default_class_applies(world):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    world.pending("a/data", storage_class=None)
    world.storage_class("old", annotations=default, age="9d")
    assert world.verdict() == "pending/provisioner_silent"
    world.storage_class("new", "WaitForFirstConsumer", annotations=default, age="1d")
    assert world.verdict() == "waiting/first_consumer"


def test_the_beta_annotation_outranks_the_field(world):
    world.storage_class("standard")
    world.pending("a/data", annotations={"volume.beta.kubernetes.io/storage-class": "gone"})
    assert world.finding().evidence == ("StorageClass gone does not exist",)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"capacity": {"storage": "1Gi"}}, "has only 1 GiB"),
        ({"storageClassName": "other"}, "is of class 'other'"),
        ({"volumeMode": "Block"}, "volume mode Block"),
        ({"accessModes": ["ReadOnlyMany"]}, "lacks access mode ReadWriteOnce"),
        ({"claimRef": {"namespace": "team-a", "name": "data", "uid": "old"}}, "with UID old"),
    ],
)
def test_a_named_volume_that_does_not_fit(change, reason):
    world = World("pending-volume-unavailable")
    volume = world.volume("imported-disk", "10Gi", "Available")
    volume["spec"]["accessModes"] = ["ReadWriteOnce"]
    assert world.verdict() != "pending/volume_unavailable"
    volume["spec"].update(change)
    assert world.verdict() == "pending/volume_unavailable"
    assert reason in world.finding().evidence[0]


def test_a_source_is_available_only_while_ready_and_not_deleted():
    world = World("pending-source-unavailable")
    world.remove("Event")
    world.one("VolumeSnapshot")["status"] = {"readyToUse": True}
    assert world.verdict() == "pending/provisioner_silent"
    world.one("VolumeSnapshot")["metadata"]["deletionTimestamp"] = world.ago("1h")
    assert world.verdict() == "pending/source_unavailable"
    guard = "provisioner.storage.kubernetes.io/volumesnapshot-as-source-protection"
    world.one("VolumeSnapshot")["metadata"]["finalizers"] = [guard]
    assert world.verdict() == "pending/provisioner_silent"


def test_with_immediate_binding_the_wait_began_with_the_claim():
    assert World("pending-provisioner-silent").since() == "2026-06-01T09:00:00Z"
