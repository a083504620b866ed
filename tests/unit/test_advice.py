"""Advice is true of the object in hand, and not only of its category."""

import json

import pytest

from claimwatch.demo.builder import PROVISIONER_FINALIZER
from claimwatch.diagnose.deleted_claims import CLONE_PROTECTION, SNAPSHOT_PROTECTION
from claimwatch.model.holds import KEEP_UNTIL, QUARANTINED
from claimwatch.model.notices import CONTACT, NOTICE, REMOVED
from tests.unit.held_up import HeldUp
from tests.unit.world import NOW_TEXT, Watched, World, cli, report

DEADLINE = "2026-06-08T12:00:00Z"


@pytest.fixture
def world():
    return HeldUp()


def test_nothing_that_needs_attention_is_told_to_do_nothing():
    shown = cli("scan", "--demo", "-o", "json", "--now", NOW_TEXT).stdout
    assert [each for each in json.loads(shown)["findings"] if "Nothing to do" in each["advice"]] == []


@pytest.mark.parametrize(("pruning", "warned"), [(True, True), (False, False)])
@pytest.mark.parametrize("path", ["dw/ide", "pvc/claim-devworkspace"])
def test_a_hold_does_not_stop_the_operators_pruner(world, path, pruning, warned):
    held = {"claimwatch.io/keep": "true"}
    world.devworkspace("dev/ide", "Stopped", "10d", annotations=held)
    world.claim("dev/claim-devworkspace", annotations=held)
    config = {"config": {"workspace": {"cleanupCronJob": {"enable": pruning, "retainTime": 86400 * 12}}}}
    kind = "controller.devfile.io/v1alpha1/DevWorkspaceOperatorConfig"
    world.add(kind, "operator/devworkspace-operator-config", config)
    text = world.explained(path)
    assert ("The hold does not protect it" in text, "Nothing to do" in text) == (warned, not warned)


def noticed(world, **changes):
    claim = world.claim("a/data", idle="40d")
    mark = {"deadline": DEADLINE, "at": world.ago("1h"), "since": world.ago("40d")}
    mark |= {"verdict": "unused/unreferenced", "uid": claim["metadata"]["uid"]} | changes
    claim["metadata"]["annotations"][NOTICE] = json.dumps(mark)


def test_a_notice_shows_its_deadline_and_how_to_object(world):
    noticed(world)
    text = world.explained("pvc/data")
    assert DEADLINE in text and "claimwatch.io/keep=true" in text and "ask its owner" not in text.lower()
    finding = report("-f", "-", "-n", "a", stdin=world.json())["findings"][0]
    assert DEADLINE in finding["advice"]


@pytest.mark.parametrize("change", [{"uid": "a-namesake"}, {"since": "2026-01-01T00:00:00Z"}])
def test_a_notice_that_no_longer_counts_shows_none(world, change):
    noticed(world, **change)
    assert DEADLINE not in world.explained("pvc/data")


@pytest.mark.parametrize(("policy", "kept"), [("Retain", True), ("Delete", False)])
def test_a_removed_claim_says_whether_its_disk_is_kept(world, policy, kept):
    marks = {
        QUARANTINED: "id",
        REMOVED: "PersistentVolumeClaim/a/data",
        KEEP_UNTIL: DEADLINE,
        CONTACT: "#ops",
    }
    volume = world.volume("disk", "1Gi", "Released", policy=policy, annotations=marks)
    volume["spec"]["claimRef"] = {"namespace": "a", "name": "data", "uid": "gone"}
    text = world.explained("pvc/data")
    assert (f"kept until {DEADLINE}" in text, "ask #ops" in text) == (kept, kept)
    assert ("is being deleted" in text) != kept == ("claimwatch restore pvc/data -n a" in text)


@pytest.mark.parametrize(("guards", "leaks"), [([], True), ([PROVISIONER_FINALIZER], False)])
def test_a_deleted_volume_is_told_to_its_claim_and_has_one_fate(world, guards, leaks):
    finalizers = ["kubernetes.io/pv-protection", *guards]
    volume = world.volume_of("photos")["metadata"]
    world.change("pvc/photos", status={"capacity": {"storage": "40Gi"}})
    assert "Nothing to do" in world.explained("pvc/photos")
    volume.update(deletionTimestamp=world.ago("1h"), finalizers=finalizers)
    assert "Nothing to do" not in world.explained("pvc/photos")
    for path in ("pvc/photos", f"pv/{volume['name']}"):
        text = world.explained(path)
        assert ("left behind" in text, "All files on" in text) == (leaks, not leaks)


@pytest.mark.parametrize(("node", "offered"), [("node-1", True), ("gone", False)])
def test_only_a_node_that_exists_is_offered_for_a_look(world, node, offered):
    attachment = world.attachment(world.disk("a/data")[1], node, deleted="1h", finalizers=["attacher/a"])
    text = world.explained(f"volumeattachment/{attachment['metadata']['name']}")
    assert (f"describe nodes/{node}" in text, "no longer exists" in text) == (offered, not offered)


@pytest.mark.parametrize(("error", "can_finish"), [(None, True), ({"message": "no such disk"}, False)])
def test_only_a_snapshot_that_can_finish_is_waited_for(world, error, can_finish):
    world.claim("a/data", deleted="1h", finalizers=[SNAPSHOT_PROTECTION])
    world.snapshot("a/nightly", "data", ready=False, age="2h")["status"]["error"] = error
    text = world.explained("pvc/data")
    assert ("Let the snapshot finish" in text, "will not finish" in text) == (can_finish, not can_finish)


@pytest.mark.parametrize(("taken", "offered"), [(None, True), ("2026-05-29T12:00:00Z", False)])
def test_a_failed_snapshot_is_offered_for_deletion_only_if_it_is_empty(world, taken, offered):
    world.change("VolumeSnapshot/photos-weekly", status={"creationTime": taken})
    assert ("kubectl delete" in world.explained("vs/photos-weekly")) == offered


@pytest.mark.parametrize(
    ("age", "error", "can_finish"), [("20m", "", True), ("5m", "", False), ("20m", "not now", False)]
)
def test_only_a_clone_that_was_under_way_is_waited_for(world, age, error, can_finish):
    world.claim("a/data", deleted="10m", finalizers=[CLONE_PROTECTION])
    clone = world.pending("a/copy", age=age)
    clone["spec"]["dataSource"] = {"kind": "PersistentVolumeClaim", "name": "data"}
    if error:
        world.event(clone, "ProvisioningFailed", error)
    assert ("Let the clone finish" in world.explained("pvc/data")) == can_finish
    assert ("never finish" in world.explained("pvc/copy")) != can_finish


def test_a_namespace_shows_every_claim_that_blocks_it_and_which_disks_would_go(world):
    world.add("v1/Namespace", "old", {}, deleted="1h")
    for number in range(6):
        world.claim(f"old/data-{number}", deleted="1h", finalizers=["example.com/backup"])
    world.volume_of("data-0")["spec"]["persistentVolumeReclaimPolicy"] = "Retain"
    text = world.explained("ns/old")
    assert all(f"old/data-{number}" in text for number in range(6))
    assert "disks of claims data-1, data-2, data-3, data-4, data-5 (50 GiB) go for good" in text


def test_the_first_error_is_named_behind_its_echo():
    world = World("pending-provisioning-failed")
    first, claim = world.one("Event")["message"], world.one("PersistentVolumeClaim")
    world.event(claim, "ProvisioningFailed", "rpc error: code = Aborted desc = the operation already exists")
    assert first in world.finding().evidence[0]
    world.objects[-1]["message"] = "the pool is full"
    assert first not in " ".join(world.finding().evidence)


def test_a_released_volume_keeps_its_namespace_and_owner():
    world = World()
    world.add("v1/Namespace", "shop", {}, labels={"team": "retail"})
    volume = world.volume("disk", "1Gi", "Released", policy="Retain")
    volume["spec"]["claimRef"] = {"namespace": "shop", "name": "data", "uid": "gone"}
    watched = Watched(world.objects, owner_keys=("team",))
    for metric in ("volume_since", "released_bytes"):
        (line,) = watched.lines(metric)
        assert 'claim_namespace="shop"' in line and 'owner="retail"' in line
