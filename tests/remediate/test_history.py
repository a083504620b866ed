"""`history` tells a freed disk from one that stays or has leaked, and promises no undo that is gone."""

import pytest

from claimwatch.remediate.refusals import CannotRestore
from tests.lab import objects
from tests.lab.csi import DISK_FINALIZER
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.process import command
from tests.remediate.replica import Killed
from tests.remediate.site import QUARANTINED, try_purge


def fate(site, claim):
    (row,) = site.history()
    (disk,) = row["disks"]
    assert disk["disk"] == f"{claim['spec']['volumeName']} of {site.driver.name}"
    return row["state"], disk["fate"], bool(row["undo_until"])


def test_a_disk_is_called_purged_only_once_its_provisioner_has_deleted_it(site, due):
    assert fate(site, due) == ("removed", None, True)
    eventually(lambda: DISK_FINALIZER not in site.volume(due)["metadata"]["finalizers"])
    site.driver.pause()
    replica = site.replica(policies.orphans())
    replica.alert()
    assert fate(site, due) == ("purging", "handed_over", False)

    site.driver.resume()
    replica.work_until(lambda: site.records()[0].settled)
    assert fate(site, due) == ("purged", "presumed_freed", False) and not site.driver.folder(due).exists()


def test_a_retained_disk_is_said_to_stay(site):
    claim = site.tekton_claim(storage_class=site.driver.storage_class(policy="Retain"))
    site.replica(policies.orphans()).remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("7d1m")
    try_purge(site)
    assert fate(site, claim) == ("retained", "stays", False) and site.files(claim)


def test_a_volume_that_someone_deleted_has_no_undo_and_its_disk_is_named_as_leaked(site, due):
    site.erase(site.annotate(site.volume(due), {QUARANTINED: None}))
    assert fate(site, due) == ("removed", None, False)

    assert try_purge(site) == ["acted/leaked"]
    assert fate(site, due) == ("leaked", "leaked", False) and site.files(due)
    assert f"disk {due['spec']['volumeName']} of {site.driver.name}" in command(site, "history").stdout


@pytest.mark.parametrize(("snapshot_class", "state"), [("retain", "retained"), ("lab", "purged")])
def test_a_snapshots_data_that_stays_is_named(site, snapshot_class, state):
    workspace, _ = site.workspace("per-user"), site.workspace("per-user")
    rule = policies.stale(snapshot_class=snapshot_class)
    site.replica(rule).remove(workspace)
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    site.clock.advance("7d1m")
    assert try_purge(site, rule) == [f"acted/{state}"]
    (row,) = site.history()
    assert row["state"] == state and snapshot["metadata"]["uid"] in row["note"]
    site.api.wait_until_gone(snapshot)
    eventually(lambda: site.driver.folder(snapshot).exists() == (state == "retained"))


def test_the_owner_is_told_whom_to_ask_and_the_log_has_the_command(site):
    claim, replica = site.tekton_claim(), site.replica(policies.orphans())
    replica.remove(claim)
    (event,) = site.api.list("Event", site.namespace, fieldSelector="reason=Removed")
    assert "claimwatch restore pvc/" in event["message"] and site.records()[0].id in event["message"]
    assert "claimwatch restore" in replica.decisions[-1]["detail"]


def test_history_promises_no_undo_of_a_volume_that_another_claim_has_taken(site):
    claim = site.tekton_claim()
    site.replica(policies.orphans()).remove(claim)
    site.wait_until_released(claim)
    rescue = objects.claim(
        "rescue", site.namespace, site.storage_class, volumeName=claim["spec"]["volumeName"]
    )
    site.api.patch(site.volume(claim), {"spec": {"claimRef": None}})
    site.api.wait_for_phase(site.api.create(rescue), "Bound")
    with pytest.raises(CannotRestore, match="now belongs"):
        site.restore(claim)
    assert site.history()[0]["undo_until"] is None


def test_a_disk_that_was_freed_as_the_purge_crashed_is_not_called_leaked(site, due):
    replica = site.replica(policies.orphans())
    replica.client.dies = lambda writes: writes[-3:] == ["PATCH secrets", *["PATCH persistentvolumes"] * 2]
    with pytest.raises(Killed):
        replica.alert()
    site.wait_until_destroyed(due)
    site.replica(policies.orphans()).work_until(lambda: site.records()[0].settled)
    assert site.history()[0]["state"] == "purged"


def test_a_disk_that_lives_on_under_a_spared_claim_is_not_called_purged(site):
    workspace, replica = site.workspace(), site.replica(policies.stale())
    claim = site.operator.claim(workspace)
    heir = objects.owned_by(site.api.create(objects.build("ConfigMap", "heir", site.namespace)))
    replica.client.before["DELETE devworkspaces"] = lambda: site.api.patch(
        claim, {"metadata": {"ownerReferences": heir}}
    )
    replica.remove(workspace)
    site.clock.advance("7d1m")
    replica.work_until(lambda: site.records()[0].settled)
    assert site.is_untouched(claim) and site.files(claim)
    assert site.history()[0]["state"] == "retained"


def test_a_volume_deleted_by_hand_while_it_is_purging_is_not_called_freed(site, due):
    site.api.patch(site.volume(due), {"metadata": {"finalizers": ["kubernetes.io/pv-protection"]}})
    site.driver.pause()
    replica = site.replica(policies.orphans())
    replica.alert()
    assert site.history()[0]["state"] == "purging"
    volume = site.volume(due)
    site.api.delete(volume)
    site.api.wait_until_gone(volume)
    replica.work_until(lambda: site.records()[0].settled)
    assert site.files(due)
    assert site.history()[0]["disks"][0]["fate"] == "presumed_freed"


def test_snapshot_data_that_someone_retained_is_not_called_freed(site, pruned):
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    content = site.api.get("VolumeSnapshotContent", snapshot["status"]["boundVolumeSnapshotContentName"])
    site.annotate(content, {"claimwatch.io/quarantined": None})
    site.erase(snapshot)
    site.clock.advance("7d1m")
    try_purge(site, policies.stale(snapshot_class="lab"))
    assert site.history()[0]["state"] == "retained"
