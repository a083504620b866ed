"""What is restored stays restored, and a restore that could not finish does not begin."""

import json
import shlex
import shutil

import pytest
import yaml

from claimwatch.model.holds import KEEP_UNTIL, promised_until
from claimwatch.model.operators import DEPLOYMENT_TOOLS
from claimwatch.model.units import format_time
from claimwatch.remediate.refusals import CannotRestore
from claimwatch.remediate.restore import take_back
from tests.lab import objects
from tests.lab.api import account_user
from tests.lab.controller import dig
from tests.lab.guard import is_refused
from tests.lab.wait import consistently, eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, annotation, fill
from tests.remediate.test_ordinary_work import refusal_of

SNAPSHOTS = policies.stale(snapshot_class="lab")


def apply_and_prune(site, *manifests):
    prune = ("--prune", "--selector=app=shop", "--prune-allowlist=core/v1/PersistentVolumeClaim")
    site.cluster.kubectl("apply", "-f-", "-n", site.namespace, *prune, stdin=yaml.safe_dump_all(manifests))


def test_a_copy_is_not_pruned_with_the_application_that_it_came_from(site):
    data, cache = (
        objects.claim(name, site.namespace, site.storage_class, labels={"app": "shop"})
        for name in ("data", "cache")
    )
    apply_and_prune(site, data, cache)
    claim = site.api.wait_for_phase(data, "Bound")
    files = fill(site.driver.folder(claim))
    site.replica(policies.unused()).remove(claim)

    site.restore(claim, "data-old")
    apply_and_prune(site, data)
    site.api.wait_until_gone(cache)
    copy = site.api.get("PersistentVolumeClaim", "data-old", site.namespace)
    assert site.files(copy) == files and copy["metadata"].keys().isdisjoint({"labels", "deletionTimestamp"})


def test_a_remediator_with_an_old_record_does_not_take_the_restored_claim_for_a_namesake(site):
    claim, replica = site.tekton_claim(), site.replica(policies.orphans())
    replica.remove(claim)
    site.wait_until_released(claim)
    with pytest.raises(Killed):
        site.restore(claim, dies=lambda writes: writes[-1] == "POST persistentvolumeclaims")
    replica.look()
    site.run(replica.worker.engine.protect())  # between two of its listings of the records
    assert annotation(site.volume(claim), "claimwatch.io/doubt") is None
    site.restore(claim)
    assert site.is_untouched(site.api.reread(claim))


@pytest.fixture
def inlining(site):
    """A pruned workspace that inlines a claim, that claim, and its files."""
    assert site.operator_webhook
    marks = {"labels": {"app": "db"}, "annotations": {"volume.kubernetes.io/selected-node": objects.NODE}}
    inlined = objects.claim("db", site.namespace, site.storage_class, **marks)
    template = objects.devworkspace("", "", "ephemeral")["spec"]["template"]
    template["components"] = [{"name": "db", "kubernetes": {"inlined": json.dumps(inlined)}}]
    workspace = site.workspace("ephemeral", template=template)
    claim = site.api.wait_for_phase(inlined, "Bound")
    files = fill(site.driver.folder(claim))
    site.replica(policies.stale()).remove(workspace)
    site.api.wait_until_gone(claim)
    return workspace, claim, files


def test_an_inlined_claim_needs_the_right_to_it_and_then_survives_the_first_start(site, inlining):
    workspace, claim, files = inlining
    with pytest.raises(CannotRestore, match=r"nothing was changed.*may not update a PersistentVolumeClaim"):
        site.restore(workspace)
    assert site.stages(workspace) == ["removed"] and site.api.reread(claim) is None

    rule = {"apiGroups": [""], "resources": ["persistentvolumeclaims"], "verbs": ["update"]}
    site.api.grant(account_user("person", site.state), [rule], site.namespace)
    site.restore(workspace)
    back = site.api.reread(claim)
    site.operator.start(site.api.wait_for_phase(workspace, "Stopped"))
    assert site.is_untouched(back) and site.files(back) == files


def test_a_quota_that_has_no_room_is_found_beforehand(site):
    claim = site.tekton_claim()
    site.replica(policies.orphans()).remove(claim)
    hard = {"hard": {"persistentvolumeclaims": "0"}}
    quota = site.api.create(objects.build("ResourceQuota", "none", site.namespace, spec=hard))
    eventually(lambda: site.api.reread(quota)["status"].get("used"))
    with pytest.raises(CannotRestore, match=r"nothing was changed.*quota"):
        site.restore(claim)
    assert site.stages(claim) == ["removed"]


def test_a_namespace_that_would_admit_no_copy_is_found_beforehand(site, pruned):
    workspace, files = pruned
    restricted = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    site.api.patch(objects.build("Namespace", site.namespace), {"metadata": restricted})
    with pytest.raises(CannotRestore, match="--copy-user"):
        site.restore(workspace)
    assert site.stages(workspace) == ["removed"]
    site.restore(workspace, copy_user=1234)
    assert site.workspace_files(workspace) == files


def test_a_restored_workspace_that_is_deleted_before_its_first_start_leaves_no_directory(site, pruned):
    site.restore(pruned[0])
    back = site.api.wait_for_phase(pruned[0], "Stopped")
    folder = site.operator.folder(back)
    assert folder.exists()
    site.api.delete(back)
    eventually(lambda: not folder.exists())


@pytest.mark.parametrize("lost", ["snapshot", "directory"])
def test_a_restore_that_would_bring_no_files_fails_unless_that_is_asked_for(site, pruned, lost):
    workspace, (snapshot,) = pruned[0], site.api.list("VolumeSnapshot", site.namespace)
    assert site.history()[0]["undo_until"]
    if lost == "snapshot":
        site.erase(site.annotate(site.content(snapshot), {"claimwatch.io/quarantined": None}))
        site.erase(snapshot)
        (row,) = site.history()
        assert row["undo_until"] is None and "is gone" in row["note"]
    else:
        shutil.rmtree(site.driver.folder(snapshot) / workspace["status"]["devworkspaceId"])
    with pytest.raises(CannotRestore, match="--without-files"):
        site.restore(workspace)
    assert site.api.reread(workspace) is None

    site.restore(workspace, without_files=True)
    assert site.api.reread(workspace) and site.stages(workspace) == ["restored"]


def test_on_a_retain_class_a_restore_leaves_no_copy_of_the_shared_disk(site):
    shared = site.claim("claim-devworkspace", site.driver.storage_class(policy="Retain"))
    workspace, _ = site.workspace("per-user"), site.workspace("per-user")
    files = site.workspace_files(workspace)
    site.replica(SNAPSHOTS).remove(workspace)
    site.kubelet.resume()
    site.restore(workspace)
    disk = site.driver.folder(shared)
    eventually(lambda: list(disk.parent.iterdir()) == [disk])
    assert site.reclaim_policy(shared) == "Retain" and site.workspace_files(workspace) == files


def test_a_quota_with_room_for_only_one_of_two_claims_is_found_beforehand(site):
    workspace = site.workspace("per-user")
    site.replica(policies.stale(snapshot_class="lab")).remove(workspace)
    site.kubelet.resume()
    hard = {"hard": {"persistentvolumeclaims": "1"}}
    quota = site.api.create(objects.build("ResourceQuota", "one", site.namespace, spec=hard))
    eventually(lambda: dig(site.api.reread(quota), "status", "used", "persistentvolumeclaims") == "0")
    with pytest.raises(CannotRestore, match="raise persistentvolumeclaims in quota one"):
        site.restore(workspace)
    assert site.stages(workspace) == ["removed"]
    site.api.patch(quota, {"spec": {"hard": {"persistentvolumeclaims": "2"}}})
    eventually(lambda: dig(site.api.reread(quota), "status", "hard", "persistentvolumeclaims") == "2")
    site.restore(workspace)


def test_a_restore_does_not_move_the_directory_of_a_living_workspace_with_the_same_id(site, pruned):
    workspace, _ = pruned
    same_id = {"controller.devfile.io/devworkspace_id_override": workspace["status"]["devworkspaceId"]}
    by_hand = site.workspace("per-user", stopped_days_ago=None, annotations=same_id)
    files = site.workspace_files(by_hand)
    with pytest.raises(CannotRestore, match="has its id"):
        site.restore(workspace)
    assert site.workspace_files(by_hand) == files


def test_an_old_export_cannot_give_a_restored_claim_to_the_workspace_that_is_gone(site):
    workspace = site.workspace()
    claim, files = site.operator.claim(workspace), site.workspace_files(workspace)
    export = site.backup_of(claim)
    site.replica(policies.stale()).remove(workspace)
    site.restore(workspace)
    assert "Leave out its ownerReferences" in refusal_of(site, export, "replace")
    del export["metadata"]["ownerReferences"]
    site.cluster.kubectl("replace", "-f-", stdin=yaml.safe_dump(export))
    assert site.files(site.api.reread(claim)) == files


@pytest.mark.parametrize("wish", ["a later date", "a hold on the record", None])
@pytest.mark.parametrize("kind", ["claim", "snapshot", "volume"])
def test_a_wish_to_keep_outlasts_a_restore(site, kind, wish):
    claim = site.claim(storage_class=site.retaining if kind == "volume" else None)
    subject = (
        site.snapshot(claim) if kind == "snapshot" else site.volume(claim) if kind == "volume" else claim
    )
    if kind == "volume":
        site.drop(claim)
    elif kind == "snapshot":
        site.snapshot(claim, "then")
    remove(site, subject)
    kept = site.content(subject) if kind == "snapshot" else site.volume(claim)
    if wish == "a later date":
        site.annotate(kept, {"claimwatch.io/keep-until": format_time(site.clock() + 365 * 86400)})
    elif wish:
        site.annotate(site.api.get("Secret", site.records(subject)[0].id, site.state), {KEEP: "true"})
    site.restore_volume(subject) if kind == "volume" else site.restore(subject)
    if kind == "volume":
        site.drop(site.api.reread(claim))
    elif kind == "snapshot":
        site.api.wait_until_gone(kept)
    site.clock.advance("60d")
    run = planned(site, policies.unused(), policies.snapshots(), policies.volumes())
    outcome = "held" if wish else "mark" if kind == "volume" else "notice"
    assert (run.steps | run.left)[name_of(subject)] == outcome


@pytest.mark.parametrize("held", [True, False])
def test_a_former_owners_hold_keeps_a_restored_claim(site, held):
    job = site.finished_job({"metadata": {"name": "config"}})
    claim = site.claim("results", ownerReferences=objects.owned_by(job))
    remove(site, claim)
    site.annotate(job, {KEEP: str(held)})
    site.restore(claim)
    site.clock.advance("8d")
    run = planned(site, policies.unused())
    assert run.steps | run.left == {"results": "held" if held else "notice"}


def _put_back(site, export, verb="apply"):
    site.cluster.kubectl(verb, "-f-", stdin=yaml.safe_dump(export))


@pytest.mark.parametrize("extended", [True, False])
@pytest.mark.parametrize("kind", ["claim", "snapshot"])
def test_an_older_export_does_not_undo_a_longer_window_that_a_run_has_seen(site, kind, extended):
    claim = site.claim()
    subject = site.snapshot(claim, "old") if kind == "snapshot" else claim
    kept = site.content(subject) if kind == "snapshot" else site.volume(claim)
    remove(site, subject)
    clean(site)
    first = annotation(site.api.reread(kept), KEEP_UNTIL)
    if extended:
        site.annotate(kept, {KEEP_UNTIL: format_time(site.clock() + 365 * 86400)})
    clean(site)
    site.annotate(kept, {KEEP_UNTIL: first})  # as an apply of that export does
    site.clock.advance("7d1m")
    assert ("purge" in planned(site).steps.values()) != extended


def test_a_refused_restore_starts_the_window_again_on_the_volume_too(site):
    claim = site.claim()
    remove(site, claim)
    site.wait_until_released(claim)
    site.clock.advance("6d")
    site.claim(claim["metadata"]["name"])
    restorer, _ = site._restorer(None)
    with pytest.raises(CannotRestore):
        site.run(take_back(restorer, site.records(claim)[0], None, 5))
    assert promised_until(site.volume(claim)["metadata"]["annotations"]) > site.clock() + 6 * 86400


@pytest.mark.parametrize("by", ["its record", "another name"])
def test_no_older_export_takes_retain_or_the_guards_mark_off_a_restored_volume(site, by):
    claim = site.claim()
    raw, export = site.volume(claim), site.backup_of(site.volume(claim))
    del export["spec"]["claimRef"]
    remove(site, claim)
    site.wait_until_released(claim)
    site.restore(claim) if by == "its record" else site.restore_volume(raw, site.api.namespace(), "look")
    with pytest.raises(AssertionError, match="restored-from"):
        _put_back(site, export)
    with pytest.raises(AssertionError, match="restored-from"):
        site.cluster.kubectl("apply", "--force", "-f-", stdin=yaml.safe_dump(raw))
    export["spec"]["persistentVolumeReclaimPolicy"] = "Retain"
    with pytest.raises(AssertionError, match="rebound-to"):
        _put_back(site, export, "replace")
    _put_back(site, export)


def test_a_forced_apply_of_an_older_export_spares_a_restored_workspaces_claim(site):
    workspace = site.workspace()
    files, export = site.workspace_files(workspace), site.backup_of(site.operator.claim(workspace))
    remove(site, workspace)
    site.restore(workspace)
    site.cluster.kubectl("apply", "-f-", "--force", "--timeout=30s", stdin=yaml.safe_dump(export))
    eventually(lambda: len(site.api.reread(export)["metadata"]["ownerReferences"]) == 1)
    consistently(lambda: site.workspace_files(workspace) == files, 1)


@pytest.mark.parametrize("given_back", [False, True])
def test_a_restored_disk_outlives_a_forced_apply_unless_its_first_policy_was_given_back(site, given_back):
    claim = site.claim()
    files, export = site.files(claim), site.backup_of(claim)
    export["metadata"]["uid"] = claim["metadata"]["uid"]
    remove(site, claim)
    (remark,) = site.restore(claim)
    assert "stays Retain" in site.history()[0]["note"]
    for command in remark.split("kubectl ")[1:] if given_back else ():
        site.cluster.kubectl(*shlex.split(command.removesuffix("&& ")))
    site.cluster.kubectl("apply", "-f-", "--force", "--timeout=30s", stdin=yaml.safe_dump(export))
    if given_back:
        site.wait_until_destroyed(claim)
    else:
        consistently(lambda: site.files(claim) == files, 1)


def test_a_restored_claim_has_its_limits_and_a_rule_frees_its_disk_once_it_is_deleted(site):
    resources = {"requests": {"storage": "1Gi"}, "limits": {"storage": "2Gi"}}
    made = objects.claim("data", site.namespace, site.storage_class)
    made["spec"]["resources"] = resources
    claim = site.api.wait_for_phase(site.api.create(made), "Bound")
    remove(site, claim)
    site.restore(claim)
    assert site.api.reread(claim)["spec"]["resources"] == resources
    site.drop(site.api.reread(claim))
    for _ in range(2):
        site.clock.advance("7d1m")
        clean(site, policies.volumes())
    site.wait_until_destroyed(claim)


def test_each_deployment_tools_mark_keeps_a_claim_from_a_policy(site):
    for key in (*DEPLOYMENT_TOOLS, "kapp.k14s.io/app"):
        last = site.claim(annotations={key: "app"})
    run = planned(site, policies.unused())
    assert run.steps == {last["metadata"]["name"]: "notice"}
    assert list(run.left.values()) == ["managed"] * len(DEPLOYMENT_TOOLS)


def test_the_guard_keeps_a_released_volume_that_was_bound_again(site):
    bound, left = site.released(2)
    site.restore_volume(bound)
    to_delete = {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}
    assert is_refused(lambda: site.api.patch(bound, to_delete))
    site.api.patch(left, to_delete)
