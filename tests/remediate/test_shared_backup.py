"""The snapshot and the side claim are kept for as long as either may be the only copy."""

import contextlib
import time

import pytest

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.units import format_time
from claimwatch.platforms.devworkspace import ID_OVERRIDE
from claimwatch.remediate.refusals import CannotRestore
from tests.lab import objects
from tests.lab.api import account_user, unique
from tests.lab.controller import checksums
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.replica import Killed
from tests.remediate.site import KEEP, annotation
from tests.remediate.test_ordinary_work import last_pod_left
from tests.remediate.test_other_operators import database, let_search_databases
from tests.remediate.test_signs_of_interest import scheduler

SNAPSHOTS = policies.stale(snapshot_class="lab")


def test_the_copy_is_made_again_if_the_half_restored_workspace_is_deleted(site, pruned):
    workspace, files = pruned
    with contextlib.suppress(Killed):
        site.restore(workspace, dies=lambda writes: writes[-1] == "POST devworkspaces")
    half = site.operator.start(site.api.wait_for_phase(workspace, "Stopped"))
    folder = site.operator.folder(half)
    site.api.delete(half)
    site.api.wait_until_gone(half)
    assert not folder.exists()

    site.restore(workspace)
    assert site.workspace_files(workspace) == files


def test_the_side_claim_serves_when_the_snapshot_is_gone(site, pruned):
    workspace, files = pruned
    site.kubelet.failing = True
    with pytest.raises(CannotRestore, match="the copy failed"):
        site.restore(workspace)
    site.kubelet.failing = False
    for kind in ("Job", "VolumeSnapshot"):
        (doomed,) = site.api.list(kind, site.namespace)
        site.api.delete(doomed)
        site.api.wait_until_gone(doomed)

    site.restore(workspace)
    assert site.workspace_files(workspace) == files


@pytest.mark.parametrize("held", [True, False])
def test_the_side_claim_goes_with_the_restore_unless_someone_has_held_it(site, pruned, held):
    site.kubelet.failing = True
    with pytest.raises(CannotRestore, match="the copy failed"):
        site.restore(pruned[0])
    site.kubelet.failing = False
    (job,) = site.api.list("Job", site.namespace)
    side = site.api.get("PersistentVolumeClaim", job["metadata"]["name"], site.namespace)
    if held:
        site.annotate(side, {KEEP: "true"})
    site.api.delete(job)
    site.api.wait_until_gone(job)

    site.restore(pruned[0])
    left = site.api.reread(side)
    assert bool(left and "deletionTimestamp" not in left["metadata"]) == held


def test_a_directory_with_the_right_names_and_the_wrong_contents_is_set_aside(site, pruned):
    workspace, files = pruned
    folder = site.driver.folder(site.operator.claim(workspace)) / workspace["status"]["devworkspaceId"]
    (folder / "src").mkdir(parents=True)
    for name in files:
        (folder / name).touch()

    site.restore(workspace)
    assert site.workspace_files(workspace) == files
    assert len(list(folder.parent.glob("*.before-restore-*"))) == 1


def test_a_hold_on_the_shared_claim_keeps_the_snapshot(site, pruned):
    claim = site.annotate(site.operator.claim(pruned[0]), {KEEP: "true"})
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["refused/held"]

    site.annotate(claim, {KEEP: None})
    assert site.replica(SNAPSHOTS).alert() == ["acted/purged"]
    eventually(lambda: not site.api.list("VolumeSnapshot", site.namespace))


@pytest.mark.parametrize("lifted", ["on the claim", "on the content"])
def test_a_hold_on_the_shared_claim_outlives_it_unless_it_is_lifted(site, pruned, lifted):
    # This lifted an earlier hold, and says nothing of the next.
    site.annotate(site.api.get("Secret", site.records()[0].id, site.state), {KEEP: "false"})
    claim = site.annotate(site.operator.claim(pruned[0]), {KEEP: "true"})
    site.replica(SNAPSHOTS).alert()
    if lifted == "on the claim":
        site.annotate(claim, {KEEP: None})
        for _ in range(2):  # the first takes the copy off the volume
            site.replica(SNAPSHOTS).alert()
    site.api.delete(*site.api.list("DevWorkspace", site.namespace))
    site.wait_until_destroyed(claim)
    site.clock.advance("7d1m")
    if lifted == "on the content":
        assert site.replica(SNAPSHOTS).alert() == ["refused/held"]
        content = site.api.get("VolumeSnapshotContent", site.records()[0].shared_files.snapshot_content)
        site.annotate(content, {KEEP: "false"})
    assert site.replica(SNAPSHOTS).alert() == ["acted/purged"]


def test_a_stranger_that_has_come_to_mount_the_shared_claim_keeps_the_snapshot(site, pruned):
    pod = site.pod(site.operator.claim(pruned[0]), "Running")
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["refused/in_use"]

    site.api.delete(pod, force=True)
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["acted/purged"]


@pytest.mark.parametrize("same_id", [True, False])
def test_a_workspace_that_was_made_again_under_a_new_name_keeps_the_snapshot(site, pruned, same_id):
    marks = {ID_OVERRIDE: pruned[0]["status"]["devworkspaceId"]} if same_id else {}
    site.api.create(objects.devworkspace("renamed", site.namespace, "per-user", annotations=marks))
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert()[-1] == ("acted/retained" if same_id else "acted/purged")


def test_a_workspace_stays_while_another_has_its_id(site):
    living = site.workspace("per-user", stopped_days_ago=None)
    site.workspace("per-user", "copy", annotations={ID_OVERRIDE: living["status"]["devworkspaceId"]})
    site.workspace("per-user", "plain")
    run = planned(site, SNAPSHOTS)
    assert (run.left, run.steps) == ({"copy": "in_use"}, {"plain": "notice"})


def test_a_purge_that_fails_is_paid_for_once(site, pruned):
    def deny():
        raise ApiError("denied by an admission policy", 422)

    site.restore(pruned[0])
    site.clock.advance("7d1m")
    replica = site.replica(SNAPSHOTS | {"budget": {"per_hour": 1}})
    replica.client.before["DELETE volumesnapshots"] = deny
    assert replica.alert() == ["failed/api_error"]
    site.clock.advance("2m")
    assert replica.alert() == ["acted/purged"]


def test_the_last_shared_workspace_stays_while_another_has_old_files_on_the_claim(site):
    workspace, moved = site.workspace("per-user"), site.workspace("per-user")
    site.api.patch(moved, {"spec": objects.devworkspace("", "", "per-workspace")["spec"]})
    assert site.replica(SNAPSHOTS).alert(workspace) == ["refused/in_use"]

    site.api.patch(moved, {"spec": objects.devworkspace("", "", "per-user")["spec"]})
    assert site.replica(SNAPSHOTS).alert(workspace) == ["noticed/notice"]


def test_without_files_still_brings_back_those_that_can_come(site, pruned):
    workspace, files = pruned
    site.restore(workspace, without_files=True)
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["acted/purged"]
    assert site.workspace_files(workspace) == files


def _name_the_claim(site, install, claim, stranger):
    name, namespace = claim["metadata"]["name"], site.namespace
    if stranger == "Workflow":
        install(stranger)
        return site.workflow(claim, ended=False)
    if stranger == "PipelineRun":
        run = objects.pipeline_run("report", namespace)
        run["spec"]["workspaces"] = [{"name": "source", "persistentVolumeClaim": {"claimName": name}}]
        return site.api.create(run)
    if stranger == "clone":
        source = {"kind": claim["kind"], "name": name}
        return site.api.create(objects.claim("clone", namespace, "absent", dataSource=source))
    if stranger == "finished Job":
        return site.finished_job(claim)
    job = {"spec": {"template": {"spec": objects.pod_spec([name])}}}
    spec = {"schedule": "0 0 1 1 *", "suspend": True, "jobTemplate": job}
    return site.api.create(objects.build("CronJob", "report", namespace, spec=spec))


@pytest.mark.parametrize("stranger", ["Workflow", "PipelineRun", "clone", "finished Job"])
def test_a_stranger_with_no_pod_keeps_the_folder_and_then_the_snapshot(site, install, pruned, stranger):
    other = site.workspace("per-user")
    site.clock.advance("7d1m")
    user = _name_the_claim(site, install, site.operator.claim(other), stranger)
    assert sorted(site.replica(SNAPSHOTS).alert(other)) == ["refused/in_use", "refused/may_be_shared"]

    if stranger == "finished Job":
        site.clock.advance("39d")
    else:
        site.api.delete(user)
        site.api.wait_until_gone(user)
        site.clock.advance("7d1m")
    then = "noticed/notice" if stranger == "finished Job" else "refused/too_early"
    assert sorted(site.replica(SNAPSHOTS).alert(other)) == ["acted/purged", then]


@pytest.mark.parametrize("who", ["CronJob", "Database", "a workspace that has moved"])
def test_the_snapshot_stays_for_whoever_lost_files_when_the_shared_claim_went(site, install, pruned, who):
    claim, (sibling,) = site.operator.claim(pruned[0]), site.api.list("DevWorkspace", site.namespace)
    if who == "CronJob":
        user = _name_the_claim(site, install, claim, who)
    elif who == "Database":
        install(who)
        let_search_databases(site)
        user = database(site, claim)
    else:
        user = site.workspace("per-user")
        site.api.patch(user, {"spec": objects.devworkspace("", "", "per-workspace")["spec"]})
    site.api.delete(sibling)
    site.wait_until_destroyed(claim)
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["refused/in_use"]

    site.api.delete(user)
    site.api.wait_until_gone(user)
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert() == ["acted/purged"]


def test_an_undeclared_object_that_names_the_shared_claim_keeps_folder_and_snapshot(site, install, pruned):
    install("Database")
    other = site.workspace("per-user")
    user = database(site, site.operator.claim(other))
    site.clock.advance("7d1m")
    assert site.replica(SNAPSHOTS).alert(other) == ["refused/unsearched"] * 2
    let_search_databases(site)
    assert site.replica(SNAPSHOTS).alert(other) == ["refused/in_use"] * 2

    site.api.delete(user)
    site.clock.advance("7d1m")
    assert sorted(site.replica(SNAPSHOTS).alert(other)) == ["acted/purged", "noticed/notice"]


def test_the_snapshots_window_runs_from_when_a_stranger_was_last_seen(site, install, pruned):
    user = _name_the_claim(site, install, site.operator.claim(pruned[0]), "CronJob")
    site.clock.advance("6d")
    clean(site, SNAPSHOTS)
    site.api.delete(user)
    site.clock.advance("1d1m")
    assert "purge" not in planned(site, SNAPSHOTS).steps.values()
    site.clock.advance("6d")
    assert "purge" in planned(site, SNAPSHOTS).steps.values()


@pytest.mark.parametrize("held", [True, False])
def test_a_hold_on_the_shared_claim_withdraws_a_workspaces_notice(site, held):
    workspace = site.workspace("per-user")
    claim = site.operator.claim(workspace)
    clean(site, SNAPSHOTS)
    site.annotate(claim, {KEEP: str(held)})
    clean(site, SNAPSHOTS)
    site.clock.advance("3d1m")
    site.annotate(claim, {KEEP: None})
    if held:
        assert list(planned(site, SNAPSHOTS).left.values()) == ["too_early"]
        site.clock.advance("32d")
    assert list(planned(site, SNAPSHOTS).steps.values()) == ["notice" if held else "remove"]


def test_a_later_use_of_the_shared_claim_puts_off_a_purge_and_the_prunes_own_does_not(site):
    rule, claim = policies.stale(snapshot_class="lab"), site.operator.claim(site.workspace("per-user", "old"))
    site.workspace("per-user", "sibling", stopped_days_ago=10)
    clean(site, rule)
    site.clock.advance("3d1m")
    clean(site, rule)
    last_pod_left(site, claim)
    site.clock.advance("7d5m")
    assert planned(site, rule).steps == {"old": "purge"}
    last_pod_left(site, claim, hours_ago=24)
    assert planned(site, rule).left["old"] == "in_use"


@pytest.mark.parametrize(
    ("keeper", "outcome"), [("a hold", "held"), ("a stranger", "in_use"), (None, "purge")]
)
def test_a_restore_of_one_folder_leaves_the_last_copy_of_a_wanted_shared_claim(
    site, install, beside, keeper, outcome
):
    old, sibling, claim, _ = beside
    site.annotate(claim, {KEEP: str(keeper == "a hold")})
    if keeper == "a stranger":
        _name_the_claim(site, install, claim, "CronJob")
    clean(site, SNAPSHOTS)
    site.api.delete(sibling)
    site.wait_until_destroyed(claim)
    site.restore(old)
    site.clock.advance("8d")
    run = planned(site, SNAPSHOTS)
    assert run.steps | run.left == {"old": outcome}


@pytest.mark.parametrize("mounts", [True, False])
def test_a_pruned_workspace_that_mounts_the_shared_claim_is_a_stranger(site, mounts):
    old, _ = (site.workspace("per-user", name, days) for name, days in (("old", 40), ("sibling", 1)))
    volumes = objects.pod_spec([name_of(site.operator.claim(old)) if mounts else "other"])["volumes"]
    remove(site, site.workspace(name="reader", attributes={"pod-overrides": {"spec": {"volumes": volumes}}}))
    run = planned(site, SNAPSHOTS)
    assert run.steps | run.left == {"old": "may_be_shared" if mounts else "notice"}


@pytest.fixture
def beside(site):
    """A workspace that `clean` has pruned, its sibling, their claim, and the snapshot of that."""
    old, sibling = (site.workspace("per-user", name, days) for name, days in (("old", 40), ("sibling", 1)))
    claim = site.operator.claim(old)
    site.kubelet.resume()
    for wait in ("0s", "3d1m", "1m"):
        site.clock.advance(wait)
        clean(site, SNAPSHOTS)
    return old, sibling, claim, site.api.list("VolumeSnapshot", site.namespace)[0]


def at_the_windows_end(site):
    site.clock.advance("8d")
    run = planned(site, SNAPSHOTS)
    return (run.steps | run.left)["old"]


@pytest.mark.parametrize("holder", ["sibling", "snapshot", None])
def test_a_hold_that_one_run_has_seen_keeps_the_snapshots_content(site, beside, holder):
    _, sibling, claim, snapshot = beside
    site.annotate(
        site.api.get("Secret", site.records()[0].id, site.state), {KEEP: "false"}
    )  # of an earlier hold
    site.annotate(sibling if holder == "sibling" else snapshot, {KEEP: str(bool(holder))})
    clean(site, SNAPSHOTS)
    for each in (sibling, snapshot):
        site.api.delete(each)
        site.api.wait_until_gone(each)
    site.wait_until_destroyed(claim)
    assert at_the_windows_end(site) == ("held" if holder else "purge")


@pytest.mark.parametrize("claim_is", ["deleted", "Terminating", "there"])
def test_a_sibling_whose_claim_was_deleted_keeps_the_last_copy_of_its_files(site, beside, claim_is):
    if claim_is == "Terminating":
        site.api.set_finalizers(site.api.reread(beside[2]), ["example.com/slow"])
    if claim_is != "there":
        site.api.delete(beside[2])
    if claim_is == "deleted":
        site.wait_until_destroyed(beside[2])
    assert at_the_windows_end(site) == ("purge" if claim_is == "there" else "in_use")


@pytest.mark.parametrize("made_again", [False, True])
def test_a_restored_workspace_whose_claim_was_deleted_keeps_the_last_copy_too(site, beside, made_again):
    old, sibling, claim, _ = beside
    site.restore(old)
    site.api.delete(sibling)
    site.api.wait_until_gone(sibling)
    site.api.delete(claim)
    site.wait_until_destroyed(claim)
    if made_again:
        site.claim(name_of(claim), labels=claim["metadata"]["labels"])
    assert at_the_windows_end(site) == "in_use"


@pytest.mark.parametrize("named", [True, False])
def test_a_custom_object_keeps_the_snapshot_after_a_restore(site, install, beside, named):
    site.restore(beside[0])
    install("Database")
    let_search_databases(site)
    database(site, beside[3] if named else {"metadata": {"name": "other"}})
    assert at_the_windows_end(site) == ("in_use" if named else "purge")


@pytest.mark.parametrize(
    "keeper", ["a hold", "a short hold", "a pod", "CronJob", "clone", "Database", "its class", None]
)
def test_any_user_keeps_the_claim_from_which_a_restore_copies(site, install, beside, keeper):
    site.kubelet.failing = True
    with pytest.raises(CannotRestore, match="the copy failed"):
        site.restore(beside[0])
    side = site.api.get("PersistentVolumeClaim", name_of(beside[3]), site.namespace)
    holds = {"a hold": "true", "a short hold": format_time(site.clock() + 86400)}
    site.annotate(site.volume(side), {KEEP: holds.get(keeper)})
    if keeper == "a pod":
        site.pod(side, "Running")
    elif keeper in ("CronJob", "clone"):
        _name_the_claim(site, install, side, keeper)
    elif keeper == "Database":
        install(keeper)
        let_search_databases(site, account_user("person", site.state))
        database(site, side)
    elif keeper == "its class":
        held = site.api.create(objects.storage_class(unique("held"), "lab", annotations={KEEP: "true"}))
        site.api.patch(site.volume(side), {"spec": {"storageClassName": name_of(held)}})
    site.restore(beside[0], without_files=True)
    left = site.api.reread(side)
    assert bool(left and "deletionTimestamp" not in left["metadata"]) == bool(keeper)


@pytest.mark.parametrize(
    ("user", "outcome"),
    [
        ("another cluster", "from_elsewhere"),
        ("a class", "in_use"),
        ("a revision", "in_use"),
        (None, "notice"),
    ],
)
def test_no_folder_is_erased_on_a_disk_that_something_else_may_need(site, user, outcome):
    old, _ = (site.workspace("per-user", name, days) for name, days in (("old", 40), ("sibling", 1)))
    claim = site.operator.claim(old)
    if user == "another cluster":
        site.api.patch(site.volume(claim), {"metadata": {"labels": {"velero.io/restore-name": "move"}}})
    elif user == "a class":
        parameters = {"cloneOf": claim["spec"]["volumeName"]}
        site.api.create(objects.storage_class(unique("clones"), "csi.hpe.com", parameters=parameters))
    elif user:

        def spec(name):
            pod = objects.pod_spec([name]) | {"restartPolicy": "Always"}
            template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
            return {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}

        web = site.api.create(objects.build("Deployment", "web", site.namespace, spec=spec("after")))
        owned = {"labels": {"app": "web"}, "ownerReferences": objects.owned_by(web)}
        site.api.create(
            objects.build("ReplicaSet", "web-1", site.namespace, spec=spec(name_of(claim)), **owned)
        )
    run = planned(site, SNAPSHOTS)
    assert run.steps | run.left == {"old": outcome}


def _restore_from(site, snapshot):
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": snapshot["kind"], "name": name_of(snapshot)}
    return site.api.create(objects.claim("copy", site.namespace, "absent", dataSource=source))


@pytest.mark.parametrize("keeper", ["a hold", "a Pending claim", "a finalizer", None])
def test_a_rollback_leaves_a_snapshot_that_someone_wants(site, keeper):
    old, _ = (site.workspace("per-user", name, days) for name, days in (("old", 40), ("sibling", 1)))
    clean(site, SNAPSHOTS)
    site.clock.advance("3d1m")
    site.driver.failing.add("snapshot")
    planned(site, SNAPSHOTS).carry_out(patience=1)
    site.driver.failing.clear()
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    eventually(lambda: site.api.reread(snapshot)["status"].get("readyToUse"))
    site.annotate(snapshot, {KEEP: str(keeper == "a hold")})
    if keeper == "a Pending claim":
        _restore_from(site, snapshot)
    elif keeper == "a finalizer":
        site.api.set_finalizers(site.api.reread(snapshot), ["example.com/export"])
    site.operator.start(old)
    for _ in range(2):
        site.clock.advance("1h")
        clean(site, SNAPSHOTS)
    left = site.api.reread(snapshot)
    assert bool(left and "deletionTimestamp" not in left["metadata"]) == bool(keeper)
    assert site.stages(old) == ["abandoned"]


@pytest.mark.parametrize(
    ("keeper", "outcome"), [("Database", "in_use"), ("a claim", "in_use"), (None, "purge")]
)
def test_whoever_names_a_prunes_deleted_snapshot_keeps_its_content(site, install, beside, keeper, outcome):
    snapshot = beside[3]
    site.api.delete(snapshot)
    site.api.wait_until_gone(snapshot)
    if keeper == "Database":
        install(keeper)
        let_search_databases(site)
        database(site, snapshot)
    elif keeper:
        _restore_from(site, snapshot)
    assert at_the_windows_end(site) == outcome


@pytest.mark.parametrize("finalizer", ["example.com/export", None])
def test_an_outsiders_finalizer_keeps_a_prunes_snapshot(site, beside, finalizer):
    if finalizer:
        site.api.set_finalizers(site.api.reread(beside[3]), [finalizer])
    assert at_the_windows_end(site) == ("managed" if finalizer else "purge")


@pytest.mark.parametrize("then", ["stays", "is deleted", "is Terminating", "is made again"])
def test_the_last_copy_outlives_a_restored_workspace_that_is_deleted_again(site, beside, then):
    old, folder, deleted = beside[0], site.driver.folder(beside[3]), then != "stays"
    site.restore(old)
    export = site.backup_of(back := site.api.wait_for_phase(old, "Stopped"))
    if then == "is Terminating":
        site.api.set_finalizers(back, [*back["metadata"]["finalizers"], "example.com/slow"])
        site.api.delete(back)
    elif deleted:
        site.api.delete(back)
        site.api.wait_until_gone(back)
    if then == "is made again":
        site.api.wait_for_phase(site.api.create(export), "Stopped")
    site.clock.advance("8d")
    assert clean(site, SNAPSHOTS).left == ({"old": "last_copy"} if deleted else {})
    eventually(lambda: folder.exists() == deleted)
    assert ("last_copy" in site.history()[0]["note"]) == deleted


def test_the_old_shared_disk_is_no_copy_of_files_that_were_restored_to_a_new_one(site):
    first, last = (site.workspace("per-user", name) for name in ("first", "last"))
    claim, replica = site.operator.claim(first), site.replica(SNAPSHOTS)
    for workspace in (first, last):
        replica.remove(workspace)
    site.api.wait_until_gone(claim)
    site.kubelet.resume()
    site.restore(first)
    new = site.api.reread(claim)
    assert site.reclaim_policy(new) == "Retain"
    site.api.delete(new)
    site.api.wait_until_gone(new)
    site.restore(last)
    site.clock.advance("8d")
    assert planned(site, SNAPSHOTS).left["first"] == "in_use"


def runs_after(site, rule, *waits):
    for wait in waits:
        site.clock.advance(wait)
        clean(site, rule)


@pytest.mark.parametrize("disk", ["another", "the same"])
def test_a_snapshot_stays_for_a_sibling_that_was_later_pruned_from_another_disk(site, disk):
    rule = policies.stale(after="90d", notice="14d", keep_for="30d", snapshot_class="lab")
    first, sibling = site.workspace("per-user", "a", 100), site.workspace("per-user", "b", 70)
    files, claim = site.workspace_files(sibling), site.operator.claim(first)
    site.kubelet.resume()
    runs_after(site, rule, "0s", "14d1m", "1m")
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    copy = site.driver.folder(snapshot) / sibling["status"]["devworkspaceId"]
    if disk == "another":
        site.api.delete(claim)
        site.wait_until_destroyed(claim)
        site.api.delete(passing := site.workspace("per-user", "c", 0))  # for which a new claim is made
        site.api.wait_until_gone(passing)
    runs_after(site, rule, "7d", "14d1m", "1m")
    assert site.stages(sibling) == ["removed"]
    runs_after(site, rule, *["31d"] * 4)
    if disk == "the same":
        eventually(lambda: not copy.exists())
    else:
        assert annotation(site.content(snapshot), "claimwatch.io/doubt").startswith("last_copy")
        assert checksums(copy) == files


@pytest.mark.parametrize("held", [True, False])
def test_the_hold_of_a_namespace_that_was_made_again_outlives_it_too(site, pruned, held):
    replica, (workspace, _) = site.replica(SNAPSHOTS), pruned

    def delete_namespace():
        site.api.delete(namespace := site.api.get("Namespace", site.namespace))
        site.api.wait_until_gone(namespace)
        replica.alert()

    replica.alert()
    delete_namespace()
    site.api.create(objects.build("Namespace", site.namespace, annotations={KEEP: str(held).lower()}))
    replica.alert()
    delete_namespace()
    site.clock.advance("7d1m")
    assert replica.alert() == ["refused/held" if held else "acted/purged"]
    assert site.stages(workspace) == ["removed" if held else "purged"]


@pytest.mark.parametrize("name", ["{id}-web", "async-storage-backup", "cleanup-{id}", "async-storage"])
def test_a_workload_that_is_named_like_the_operators_is_a_stranger(site, name):
    old, _ = site.workspace("per-user", "old"), site.workspace("per-user", "sibling", 1)
    mounts = [name_of(site.operator.claim(old))]
    scheduler(site, name=name.format(id=old["status"]["devworkspaceId"]), mounts=mounts)
    assert planned(site, SNAPSHOTS).left == ({} if name == "async-storage" else {"old": "may_be_shared"})


@pytest.mark.parametrize("restored", [True, False])
def test_a_later_sibling_keeps_the_snapshot_of_a_deleted_claim_only_if_it_has_an_older_id(site, restored):
    old, sibling = site.workspace("per-user", "a"), site.workspace("per-user", "b", 1)
    claim, rule = site.operator.claim(old), SNAPSHOTS | {"notice": "1s"}
    site.kubelet.resume()
    # In real time, which is what the API server dates the later sibling by.
    eventually(lambda: clean(site, rule) and site.stages(old) == ["removed"])
    time.sleep(1.1)
    marks = {ID_OVERRIDE: sibling["status"]["devworkspaceId"]} if restored else {}
    site.workspace("per-user", "c", 1)
    site.api.delete(sibling)
    site.api.wait_until_gone(sibling)
    site.workspace("per-user", "b", 1, annotations=marks)
    site.api.delete(claim)
    site.wait_until_destroyed(claim)
    site.clock.advance("7d1m")
    assert clean(site, rule).left == ({"a": "in_use"} if restored else {})


@pytest.mark.parametrize(
    ("sibling_is", "left"),
    [("without its finalizer", "in_use"), ("switched and pruned", "last_copy"), ("deleted", None)],
)
def test_the_snapshot_of_a_deleted_claim_stays_for_a_sibling_that_has_changed(site, sibling_is, left):
    old, sibling = site.workspace("per-user", "a"), site.workspace("per-user", "b", 1)
    claim = site.operator.claim(old)
    site.kubelet.resume()
    runs_after(site, SNAPSHOTS, "0s", "3d1m", "1m")
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    site.api.delete(claim)
    site.wait_until_destroyed(claim)
    if sibling_is == "switched and pruned":
        site.api.patch(sibling, {"spec": objects.devworkspace("", "", "per-workspace")["spec"]})
        remove(site, site.operator.stop(site.operator.start(sibling), since=objects.ago(days=1)))
    else:
        site.api.patch(sibling, {"metadata": {"finalizers": None}})
    if sibling_is == "deleted":
        site.api.delete(sibling)
    site.clock.advance("7d1m")
    assert clean(site, SNAPSHOTS).left.get("a") == left
    assert left is None or checksums(site.driver.folder(snapshot) / sibling["status"]["devworkspaceId"])
