"""Pruning DevWorkspaces, and getting their files back."""

import contextlib

import pytest

from claimwatch.remediate.refusals import CannotRestore
from tests.lab import objects
from tests.lab.controller import checksums
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, annotation, fill

SNAPSHOTS = policies.stale(snapshot_class="lab")


def restored(site, workspace, name=None):
    return site.api.wait_for_phase(
        objects.devworkspace(name or workspace["metadata"]["name"], site.namespace), "Stopped"
    )


def test_a_workspace_with_its_own_claim_goes_after_a_notice_and_comes_back_whole(site):
    workspace = site.workspace()
    claim, files = site.operator.claim(workspace), site.workspace_files(workspace)
    (template,) = site.api.list("DevWorkspaceTemplate", site.namespace)
    replica = site.replica(policies.stale(namespace_selector={"tier": "workspaces"}))

    assert replica.alert(workspace) == ["noticed/notice"]
    site.clock.advance("2d23h")
    assert replica.alert(workspace) == ["refused/notice_running"]
    site.clock.advance("2h")
    replica.remove(workspace)
    for gone in (workspace, claim, template):
        site.api.wait_until_gone(gone)
    assert site.is_quarantined(claim)
    assert site.events(workspace) == ["RemovalNotice", "Removed"]

    assert any("creator" in each for each in site.restore(workspace))
    back = restored(site, workspace)
    assert back["status"]["devworkspaceId"] == workspace["status"]["devworkspaceId"]
    assert annotation(back, KEEP) and annotation(back, "claimwatch.io/notice") is None
    for owned in map(site.api.reread, (claim, template)):
        assert [owner["uid"] for owner in owned["metadata"]["ownerReferences"]] == [back["metadata"]["uid"]]
    assert site.api.reread(template)["spec"] == template["spec"]
    assert site.workspace_files(site.operator.start(back)) == files
    assert site.reclaim_policy(claim) == "Retain"


def test_only_a_workspace_idle_past_the_rule_in_a_selected_namespace_gets_a_notice(site):
    running = site.workspace("ephemeral", stopped_days_ago=None)
    started = {"type": "Started", "status": "True", "lastTransitionTime": objects.ago(days=400)}
    site.api.set_status(running, {"conditions": [started]})
    recent, idle = (site.workspace("ephemeral", stopped_days_ago=days) for days in (32, 40))

    assert site.replica(policies.stale(namespace_selector={"tier": "other"})).alert(idle) == [
        "refused/no_rule"
    ]
    replica = site.replica(policies.stale(namespace_selector={"tier": "workspaces"}))
    assert replica.alert(running, recent, idle) == [
        "refused/verdict_changed",
        "noticed/notice",
        "refused/too_early",
    ]


@pytest.mark.parametrize("stops_again", [False, True])
def test_a_workspace_started_during_its_notice_stays(site, stops_again):
    workspace = site.workspace()
    assert site.replica(policies.stale()).alert(workspace) == ["noticed/notice"]
    site.operator.start(workspace)
    if stops_again:
        site.operator.stop(workspace)

    # No remediator saw it run.
    site.clock.advance("3d1m")
    assert site.replica(policies.stale()).alert(workspace) == ["refused/verdict_changed"]
    assert annotation(site.api.reread(workspace), "claimwatch.io/notice") is None
    assert site.events(workspace) == ["NoticeWithdrawn", "RemovalNotice"]


def test_shared_files_come_back_from_the_snapshot_beside_a_siblings_newer_work(site):
    workspace, sibling = site.workspace("per-user"), site.workspace("per-user", stopped_days_ago=None)
    claim, folder = site.operator.claim(workspace), site.operator.folder(workspace)
    files = checksums(folder)

    site.replica(SNAPSHOTS).remove(workspace)
    assert not folder.exists()
    assert site.is_untouched(claim)
    newer = fill(site.operator.folder(sibling))

    site.kubelet.failing = True
    with pytest.raises(CannotRestore, match="the copy failed"):
        site.restore(workspace)
    assert site.api.reread(workspace) is None and site.api.list("VolumeSnapshot", site.namespace)
    site.kubelet.failing = False
    site.api.delete(site.api.list("Job", site.namespace)[0])

    site.restore(workspace)
    assert site.workspace_files(restored(site, workspace)) == files
    assert site.workspace_files(sibling) == newer
    assert len(list(site.driver.folder(claim).iterdir())) == 2
    eventually(lambda: not site.api.list("Job", site.namespace))
    eventually(lambda: len(site.api.list("PersistentVolumeClaim", site.namespace)) == 1)

    # The snapshot stays for as long as the restored workspace is held.
    replica = site.replica(SNAPSHOTS)
    assert replica.alert() == [] and site.api.list("VolumeSnapshot", site.namespace)
    site.clock.advance("7d1m")
    assert replica.alert() == ["acted/purged"]
    eventually(lambda: not site.api.list("VolumeSnapshot", site.namespace))
    assert site.is_untouched(claim) and site.stages(workspace) == ["restored"]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)], ids=["oldest first", "last first"])
def test_every_workspace_of_a_shared_claim_goes_and_comes_back_in_either_order(site, order):
    workspaces = [site.workspace("per-user"), site.workspace("per-user")]
    claim, files = site.operator.claim(workspaces[0]), [site.workspace_files(each) for each in workspaces]
    replica = site.replica(SNAPSHOTS)
    for workspace in workspaces:
        replica.remove(workspace)
    site.api.wait_until_gone(claim)
    assert site.is_quarantined(claim)

    site.kubelet.resume()
    for position in order:
        site.restore(workspaces[position])
    assert [site.workspace_files(restored(site, each)) for each in workspaces] == files
    assert site.reclaim_policy(claim) == "Retain"


def test_shared_storage_needs_a_snapshot_class_or_consent_to_lose_the_files(site):
    workspace, sibling = site.workspace("per-user"), site.workspace("per-user")
    assert site.replica(policies.stale()).alert(workspace) == ["refused/needs_snapshot"]

    replica, files = site.replica(policies.stale(discard_data=True)), site.workspace_files(sibling)
    replica.remove(workspace)
    replica.remove(sibling)
    assert site.api.list("VolumeSnapshot", site.namespace) == []

    # The last one took the whole claim with it, and that is in quarantine.
    site.restore(sibling)
    assert site.workspace_files(restored(site, sibling)) == files
    assert "cannot come back" in site.restore(workspace)[0]


def test_a_snapshot_that_never_becomes_ready_ends_the_action(site):
    workspace, replica = site.workspace("per-user"), site.replica(SNAPSHOTS)
    claim, files = site.operator.claim(workspace), site.workspace_files(workspace)
    site.driver.failing.add("snapshot")
    replica.alert(workspace)
    site.clock.advance("3d1m")
    replica.alert(workspace)
    replica.work_until(lambda: "cannot take a snapshot" in site.records(workspace)[0].note)

    site.clock.advance("2h")
    replica.work_until(lambda: site.records(workspace)[0].settled)
    assert replica.outcomes[-1] == "failed/snapshot_failed"
    assert site.is_untouched(claim) and site.workspace_files(workspace) == files
    assert site.api.list("VolumeSnapshot", site.namespace) == []


def test_work_done_after_the_snapshot_was_taken_ends_the_action(site):
    workspace, replica = site.workspace("per-user"), site.replica(SNAPSHOTS)
    replica.alert(workspace)
    site.clock.advance("3d1m")
    site.driver.pause()
    replica.alert(workspace)
    site.driver.resume()
    eventually(lambda: site.api.list("VolumeSnapshot", site.namespace)[0].get("status", {}).get("readyToUse"))
    newer = fill(site.operator.folder(site.operator.start(workspace)))
    site.operator.stop(workspace, since=objects.ago(days=39))

    replica.work_until(lambda: site.records(workspace)[0].settled)
    assert site.stages(workspace) == ["abandoned"]
    assert site.workspace_files(workspace) == newer


def test_a_workspace_stays_while_its_storage_is_held_shared_out_or_unclear(site):
    workspace, replica = site.workspace(), site.replica(policies.stale(after="0s"))
    claim = site.operator.claim(workspace)

    site.annotate(claim, {KEEP: "true"})
    assert replica.alert(workspace) == ["refused/held"]
    site.annotate(claim, {KEEP: None})

    pod = site.pod(claim, "Running")
    assert replica.alert(workspace) == ["refused/in_use"]
    site.api.delete(pod, force=True)

    def set_type(storage):
        site.api.patch(workspace, {"spec": objects.devworkspace("", "", storage)["spec"]})

    set_type("tape")
    assert replica.alert(workspace) == ["refused/storage_unknown"]
    set_type("per-workspace")
    assert replica.alert(workspace) == ["noticed/notice"]


def test_nothing_is_pruned_while_the_operators_own_pruner_is_enabled(site):
    workspace, replica = site.workspace("ephemeral"), site.replica(policies.stale())
    pruner = {"workspace": {"cleanupCronJob": {"enable": True}}}
    config = objects.build(
        "DevWorkspaceOperatorConfig", "devworkspace-operator-config", site.state, config=pruner
    )
    config = site.api.create(config)
    site.stack.callback(site.api.delete, config)
    assert replica.alert(workspace) == ["refused/pruner_enabled"]

    site.api.patch(config, {"config": {"workspace": {"cleanupCronJob": {"enable": False}}}})
    assert replica.alert(workspace) == ["noticed/notice"]


def test_a_workspace_whose_name_is_taken_comes_back_under_another(site):
    workspace = site.workspace(name="api")
    files = site.workspace_files(workspace)
    site.replica(policies.stale()).remove(workspace)
    namesake = site.workspace(name="api", stopped_days_ago=None)
    newer = site.workspace_files(namesake)

    with pytest.raises(CannotRestore, match="--as NAME"):
        site.restore(workspace)
    site.restore(workspace, "api-old")
    assert site.workspace_files(restored(site, workspace, "api-old")) == files
    assert site.workspace_files(namesake) == newer


def test_nothing_is_secured_when_no_snapshot_can_be_had(site):
    workspace, replica = site.workspace("per-user"), site.replica(SNAPSHOTS)
    replica.alert(workspace)
    site.forbid("volumesnapshots", "snapshot.storage.k8s.io")
    site.clock.advance("3d1m")
    assert replica.alert(workspace) == ["failed/snapshot_failed"]
    assert site.records() == []


def test_beside_a_legacy_claim_the_configured_one_is_secured_too(site):
    configured = site.claim("claim-devworkspace")
    legacy, files = site.claim("claim-che-workspace"), site.files(configured)
    workspace = site.workspace("per-user")
    site.replica(SNAPSHOTS).remove(workspace)

    site.api.wait_until_gone(configured)
    assert site.is_quarantined(configured) and site.files(configured) == files
    assert site.is_untouched(legacy)


def test_inherited_storage_must_be_confirmed_by_the_workspaces_deployment(site):
    workspace, replica = site.workspace(None, contributions=[{"name": "editor"}]), site.replica(SNAPSHOTS)
    assert replica.alert(workspace) == ["noticed/notice"]
    site.api.delete(site.api.get("Deployment", workspace["status"]["devworkspaceId"], site.namespace))
    assert replica.alert(workspace) == ["refused/storage_unknown"]


def test_a_finished_backup_pod_does_not_keep_a_workspace_from_coming_back(site):
    workspace = site.workspace()
    claim, files = site.operator.claim(workspace), site.workspace_files(workspace)
    pod = site.pod(claim, "Succeeded")
    assert site.replica(policies.stale()).alert(workspace) == ["refused/too_early"]  # it is a sign of life
    site.clock.advance("35d1m")
    site.replica(policies.stale()).remove(workspace)
    assert site.api.reread(claim) is None and site.api.reread(pod)

    site.restore(workspace)
    assert site.workspace_files(workspace) == files


def test_an_edit_after_the_manifest_was_saved_ends_the_action(site):
    workspace, replica = site.workspace(), site.replica(policies.stale())
    replica.alert(workspace)
    site.clock.advance("3d1m")
    edit = {"spec": {"routingClass": "che"}}
    replica.client.before["PATCH persistentvolumes"] = lambda: site.api.patch(workspace, edit)
    assert replica.alert(workspace) == ["refused/changed"]
    assert site.is_untouched(site.operator.claim(workspace))


def test_the_copy_is_made_again_if_the_last_sibling_takes_the_shared_claim_meanwhile(site):
    workspace, sibling = site.workspace("per-user"), site.workspace("per-user")
    files = site.workspace_files(workspace)
    site.replica(SNAPSHOTS).remove(workspace)
    site.kubelet.resume()
    with contextlib.suppress(Killed):
        site.restore(workspace, dies=lambda writes: writes[-1] == "POST jobs")
    eventually(lambda: site.api.list("Job", site.namespace)[0]["status"].get("completionTime"))
    site.api.delete(sibling)
    site.api.wait_until_gone(sibling)

    site.restore(workspace)
    assert len(site.kubelet.runs) == 2
    assert site.workspace_files(workspace) == files
