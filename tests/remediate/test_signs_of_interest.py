"""The ways in which people show that they want a disk, other than by mounting it or by claimwatch's hold."""

import json
import time

import pytest

from claimwatch.model.holds import INHERITED_KEEP, KEEP_UNTIL, LAST_APPLIED
from claimwatch.model.keep_marks import ARGO_OPTIONS
from claimwatch.model.units import format_time
from claimwatch.remediate.refusals import CannotRestore
from tests.lab import objects
from tests.lab.api import unique
from tests.lab.wait import consistently, eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP, annotation, try_purge
from tests.remediate.test_distant_users import ARCHIVES, earlier_revision, removed_claims, run_once
from tests.remediate.test_ordinary_work import yearly_job
from tests.remediate.test_other_operators import let_search_databases


@pytest.mark.parametrize("marks", ["annotations", "labels"])
def test_a_teams_own_mark_keeps_the_claim_and_outlives_it(site, marks):
    held, plain = claims = [
        site.claim(storage_class=site.retaining, **{marks: {"example.com/do-not-delete": value}})
        for value in ("billing", "false")
    ]
    assert clean(site, policies.unused()).steps == {name_of(plain): "notice"}
    for claim in claims:
        site.drop(claim)
    assert planned(site, policies.volumes()).steps == {plain["spec"]["volumeName"]: "mark"}
    assert annotation(site.volume(held), INHERITED_KEEP) == "true"


@pytest.mark.parametrize(
    ("key", "value", "held"),
    [
        ("helm.sh/resource-policy", "keep", True),
        ("argocd.argoproj.io/sync-options", "Prune=false", True),
        ("operator.tekton.dev/prune.keep", "3", False),
    ],
)
def test_a_mark_on_the_namespace_keeps_its_claims(site, key, value, held):
    claim = site.tekton_claim()
    site.annotate(site.api.get("Namespace", site.namespace), {key: value})
    assert planned(site, policies.orphans()).steps == ({} if held else {name_of(claim): "remove"})


def test_a_dated_hold_hides_no_longer_one_from_the_volume(site):
    dated = {KEEP: format_time(site.clock() + 86400)}
    _, plain = claims = [
        site.claim(storage_class=site.retaining, annotations=dated | more)
        for more in ({"example.com/legal-hold": "true"}, {})
    ]
    clean(site, policies.volumes())
    for claim in claims:
        site.drop(claim)
    site.clock.advance("2d")
    assert planned(site, policies.volumes()).steps == {plain["spec"]["volumeName"]: "mark"}


def test_a_claim_stays_until_the_expiry_that_it_was_given(site):
    site.claim("dated", annotations={"janitor/expires": format_time(site.clock() + 90 * 86400)})
    site.claim("long", labels={"cleanup.kyverno.io/ttl": "90d"})
    site.claim("short", annotations={"janitor/ttl": "7d"})
    site.clock.advance("8d")
    assert planned(site, policies.unused()).steps == {"short": "notice"}
    site.clock.advance("83d")
    assert planned(site, policies.unused()).steps.keys() == {"dated", "long", "short"}


@pytest.mark.parametrize(("value", "held"), [("true", True), ("false", False)])
def test_a_namespaces_own_mark_outlives_it_for_a_removed_snapshot(site, value, held):
    snapshot = site.snapshot(claim := site.claim(), "old")
    site.erase(claim)
    site.wait_until_destroyed(claim)
    remove(site, snapshot)
    namespace = site.annotate(site.api.get("Namespace", site.namespace), {"example.com/legal-hold": value})
    clean(site)
    site.api.delete(namespace)
    eventually(lambda: site.finalize(namespace))
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == (({}, {"old": "held"}) if held else ({"old": "purge"}, {}))


def test_a_class_that_names_a_claim_and_its_namespace_leaves_it_to_a_person(site):
    for name, namespace in (("backing", site.namespace), ("plain", "elsewhere")):
        site.claim(name)
        parameters = {"backingClaimName": name, "backingClaimNamespace": namespace}
        site.api.create(objects.storage_class(unique("nested"), "nested.example.com", parameters=parameters))
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"backing": "in_use"})


def test_a_volume_that_is_kept_on_a_claim_leaves_it_to_a_person(site):
    (late,) = removed_claims(site, "late")
    site.claim("backing"), site.claim("plain")
    for name, backing in (("one", "backing"), ("two", name_of(late))):
        attributes = {"backingPvcName": backing, "backingPvcNamespace": site.namespace}
        attributes |= {"pvcName": "plain", "pvcNamespace": site.namespace}  # its own
        csi = {"driver": "nested.example.com", "volumeHandle": name, "volumeAttributes": attributes}
        site.api.create(objects.reserved_volume(name, "plain", site.namespace, csi=csi))
    site.clock.advance("7d1m")
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"backing": "in_use", "late": "in_use"})


def test_a_date_that_a_person_has_put_on_a_released_volume_is_not_shortened(site):
    dated, plain = site.released(2)
    site.annotate(dated, {KEEP_UNTIL: format_time(site.clock() + 30 * 86400)})
    clean(site, policies.volumes())
    site.clock.advance("7d1m")
    assert planned(site, policies.volumes()).steps == {name_of(plain): "purge"}


def test_keep_until_is_a_hold_outside_a_quarantine(site):
    date = {KEEP_UNTIL: format_time(site.clock() + 90 * 86400)[:10]}
    annotated, labelled, mistyped, plain = map(site.claim, ("annotated", "labelled", "mistyped", "plain"))
    site.annotate(site.volume(annotated), date)
    site.api.patch(site.volume(labelled), {"metadata": {"labels": date}})
    site.annotate(site.volume(mistyped), {KEEP_UNTIL: "31.12.2040"})
    site.annotate(site.content(site.snapshot(source := site.claim("source"), "dated")), date)
    site.snapshot(source, "spare")
    site.clock.advance("60d")
    rules = policies.unused(), policies.snapshots()
    run = planned(site, *rules)
    assert run.steps == {name_of(plain): "notice", "spare": "notice"}
    assert run.left == dict.fromkeys(("annotated", "labelled", "mistyped", "dated"), "held") | {
        "source": "has_snapshots"
    }
    site.annotate(site.api.get("Namespace", site.namespace), date)
    assert planned(site, *rules).steps == {}
    site.clock.advance("32d")
    assert planned(site, *rules).steps.keys() == {"annotated", "labelled", "plain", "dated", "spare"}


def test_a_mistyped_date_in_a_quarantine_is_not_written_over(site):
    mistyped, _ = removed_claims(site, "mistyped", "plain")
    source = site.claim()
    snapshots = [site.snapshot(source, name) for name in ("dated", "spare")]
    remove(site, *snapshots)
    for kept in (site.volume(mistyped), site.content(snapshots[0])):
        site.annotate(kept, {KEEP_UNTIL: "31.12.2040"})
    clean(site)
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps.keys(), run.left) == ({"plain", "spare"}, {"mistyped": "held", "dated": "held"})


def test_an_extended_date_outlives_a_wait_that_is_called_off(site):
    extended, plain = volumes = site.released(2)
    clean(site, policies.volumes())
    site.annotate(extended, {KEEP_UNTIL: format_time(site.clock() + 90 * 86400)})
    for value in ("true", None):
        site.annotate(site.api.get("Namespace", site.namespace), {KEEP: value})
        clean(site, policies.volumes())
    assert all("abandoned" in site.stages(each) for each in volumes)
    clean(site, policies.volumes())
    site.clock.advance("7d1m")
    assert planned(site, policies.volumes()).steps == {name_of(plain): "purge"}


def test_a_hold_on_a_run_a_job_or_a_pod_keeps_its_claim(site):
    by_run, by_job, by_pod, lifted = (site.tekton_claim(with_pod=False) for _ in range(4))
    for claim, value in ((by_run, "true"), (lifted, "false")):
        run = site.api.get("PipelineRun", claim["metadata"]["ownerReferences"][0]["name"], site.namespace)
        site.annotate(run, {KEEP: value})
    site.api.patch(site.finished_job(by_job), {"metadata": {"labels": {KEEP: "true"}}})
    site.annotate(site.pod(by_pod, "Succeeded"), {"example.com/do-not-delete": "post-mortem"})
    site.clock.advance("1h")
    run = planned(site, policies.orphans())
    assert run.steps == {name_of(lifted): "remove"}
    assert run.left == dict.fromkeys(map(name_of, (by_run, by_job, by_pod)), "held")
    assert site.replica(policies.orphans()).alert(by_run) == ["refused/held"]


def test_a_claim_in_a_parameter_of_a_held_or_waiting_run_is_left_to_a_person(site):
    for name, ended, keep in (("held", 2, "true"), ("lifted", 2, "2020-01-01"), ("waiting", None, "false")):
        site.claim(f"{name}-data")
        spec = {"workspaces": [], "params": [{"name": "claim", "value": f"{name}-data"}]}
        when = ended and objects.ago(days=ended)
        run = site.api.create(
            objects.pipeline_run(name, site.namespace, when, annotations={KEEP: keep}, **spec)
        )
        site.claim(f"{name}-result")
        child = {"spec": {"params": [{"name": "claim", "value": f"{name}-result"}]}, "status": run["status"]}
        site.api.create(
            objects.build("TaskRun", name, site.namespace, ownerReferences=objects.owned_by(run), **child)
        )
    site.claim("output"), site.claim("resolved")
    status = {"taskSpec": {"steps": [{"script": "submit --claim=resolved"}]}}
    site.api.create(objects.build("TaskRun", "remote", site.namespace, spec={"params": []}, status=status))
    site.annotate(site.finished_job(site.claim("input")), {KEEP: "true", "example.com/into": "output"})
    run = planned(site, policies.unused())
    assert run.steps == {"lifted-data": "notice", "lifted-result": "notice"}
    assert {
        run.left[name] for name in ("held-data", "held-result", "waiting-data", "output", "resolved")
    } == {"in_use"}


def test_a_hold_on_a_pipeline_run_keeps_the_claims_of_its_task_runs(site):
    for name, value in (("held", "true"), ("plain", "false")):
        run = objects.pipeline_run(name, site.namespace, objects.ago(days=2), workspaces=[])
        owners = objects.owned_by(site.annotate(site.api.create(run), {KEEP: value}))
        ended = objects.pipeline_run(name, site.namespace, objects.ago(days=2), ownerReferences=owners)
        site.claim(name, ownerReferences=objects.owned_by(site.api.create(ended | {"kind": "TaskRun"})))
    run = planned(site, policies.orphans())
    assert (run.steps, run.left) == ({"plain": "remove"}, {"held": "held"})


@pytest.mark.parametrize("restored", [False, True])
def test_a_hold_on_a_pipeline_run_keeps_the_claims_that_its_task_runs_name(site, restored):
    for name, value in (("held", "true"), ("plain", "false")):
        site.claim(name)
        run = objects.pipeline_run(name, site.namespace, objects.ago(days=2), workspaces=[])
        owners = objects.owned_by(site.annotate(site.api.create(run), {KEEP: value}))
        # A backup tool drops the owners.
        kin = {"labels": {"tekton.dev/pipelineRun": name}} if restored else {"ownerReferences": owners}
        task = objects.pipeline_run(name, site.namespace, objects.ago(days=2), workspaces=[], **kin)
        task["status"]["taskSpec"] = {"volumes": objects.pod_spec([name])["volumes"]}
        site.api.create(task | {"kind": "TaskRun"})
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"held": "held"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_hold_on_a_workflow_keeps_the_claims_that_it_has_by_a_parameter_or_a_label(site, install, by):
    install("Workflow")
    labelled = site.claim("labelled", labels={"workflows.argoproj.io/workflow": "of-labelled"})
    passed, plain = site.claim("passed"), site.claim("plain")
    runs = []
    for name, given in (("of-labelled", "other"), ("of-passed", "passed"), ("of-plain", "plain")):
        spec = {
            "arguments": {"parameters": [{"name": "claim", "value": given}]},
            "volumes": objects.pod_spec(["{{workflow.parameters.claim}}"])["volumes"],
        }
        ended = {"finishedAt": objects.ago(days=2)}
        runs.append(site.api.create(objects.build("Workflow", name, site.namespace, spec=spec, status=ended)))
    rule = policies.parked("run_ended")
    clean(site, rule)
    site.clock.advance("3d1m")
    clean(site, rule)
    for claim in (labelled, passed, plain):
        site.wait_until_released(claim)
    for run, value in zip(runs, ("true", "true", "false"), strict=True):
        site.annotate(run, {KEEP: value})
    site.clock.advance("7d1m")
    clean(site, rule) if by == "clean" else try_purge(site, rule)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(labelled) and site.is_quarantined(passed)


def test_an_ended_workflow_whose_end_does_not_date_the_claim_keeps_it(site, install):
    install("Workflow")
    rule = policies.parked("run_ended")
    claims = [site.claim(name) for name in ("early", "late", "plain")]
    for claim in claims:
        site.workflow(claim)

    def clone_in_a_run(name):
        spec = {"dataSource": {"kind": "PersistentVolumeClaim", "name": name}}
        parts = {
            "spec": {"volumeClaimTemplates": [{"spec": spec}]},
            "status": {"finishedAt": objects.ago(days=2)},
        }
        site.api.create(objects.build("Workflow", unique("run"), site.namespace, **parts))

    clone_in_a_run("early")
    assert clean(site, rule).steps == {"late": "notice", "plain": "notice"}
    site.clock.advance("3d1m")
    assert clean(site, rule).ends == {"late": "done", "plain": "done"}
    for claim in claims[1:]:
        site.wait_until_released(claim)
    clone_in_a_run("late")
    site.clock.advance("31d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"early": "in_use", "late": "in_use"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_hold_on_a_workflow_or_a_job_keeps_the_released_volumes_that_it_made(site, install, by):
    install("Workflow")
    ended = {"finishedAt": objects.ago(days=2)}
    run = site.api.create(objects.build("Workflow", "train", site.namespace, spec={}, status=ended))
    job = site.finished_job(site.claim())
    names = ("train-work", f"{name_of(job)}-x7k2p-out", "trainer-work")
    *made, plain = claims = [site.claim(name, site.retaining) for name in names]
    for claim in claims:
        site.drop(claim)
    rule = policies.volumes()
    clean(site, rule)
    for maker in (run, job):
        site.annotate(maker, {KEEP: "true"})
    site.clock.advance("7d1m")
    clean(site, rule) if by == "clean" else try_purge(site, rule)
    site.wait_until_destroyed(plain)
    assert [site.reclaim_policy(each) for each in made] == ["Retain", "Retain"]


def test_a_hold_on_a_job_keeps_the_folders_on_the_shared_claim_that_it_names(site):
    site.workspace("per-user", "old"), site.workspace("per-user", stopped_days_ago=None)
    job = site.finished_job(site.api.get("PersistentVolumeClaim", "claim-devworkspace", site.namespace))
    site.clock.advance("36d")
    rule = policies.stale(snapshot_class="any")
    assert planned(site, rule).steps == {"old": "notice"}
    site.annotate(job, {KEEP: "true"})
    assert planned(site, rule).left == {"old": "held"}


@pytest.mark.parametrize(
    ("key", "holds", "lifts"), [(KEEP, "true", "false"), (ARGO_OPTIONS, "Delete=false", "Replace=true")]
)
def test_a_hold_on_a_stateful_set_keeps_its_surplus_claims(site, key, holds, lifts):
    site.annotate(database := site.stateful_set(), {key: holds})
    site.claim("data-db-2"), site.claim("data-db")
    rules = policies.parked("surplus_replica"), policies.unused()
    run = planned(site, *rules)
    assert (run.steps, run.left) == ({"data-db": "notice"}, {"data-db-2": "held"})
    site.annotate(database, {key: lifts})
    assert planned(site, *rules).steps["data-db-2"] == "notice"


def scheduler(site, namespace=None, name=None, mounts=(), **settings):
    pod = objects.pod_spec(mounts) | {"restartPolicy": "Always"}
    pod["containers"][0] |= settings
    template = {"metadata": {"labels": {"app": "plain"}}, "spec": pod}
    spec = {"replicas": 0, "selector": {"matchLabels": {"app": "plain"}}, "template": template}
    return site.api.create(
        objects.build("Deployment", name or unique("scheduler"), namespace or site.namespace, spec=spec)
    )


def test_a_claim_that_a_workload_is_told_of_is_left_to_a_person(site):
    (late,) = removed_claims(site, "late")
    in_args, _, _ = (site.claim(name) for name in ("in-args", "in-env", "plain"))
    scheduler(site, args=["--cache=in-args", "plain-text"], env=[{"name": "PVCS", "value": "in-env,late"}])
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"in-args": "in_use", "in-env": "in_use"})
    assert remove(site, in_args).ends == {"in-args": "done"}
    site.wait_until_released(in_args)
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"in-args": "purge"}, {name_of(late): "in_use"})


def test_a_claim_that_its_run_has_handed_to_a_workload_is_left_to_a_person(site):
    told, _, _ = (site.tekton_claim(name, with_pod=False) for name in ("told", "before", "plain"))
    scheduler(site, env=[{"name": "MODEL_CLAIM", "value": "told"}])
    earlier_revision(site)
    run = planned(site, policies.orphans())
    assert (run.steps, run.left) == ({"plain": "remove"}, {"told": "in_use", "before": "in_use"})
    assert site.replica(policies.orphans()).alert(told) == ["refused/in_use"]


def test_a_workloads_labels_are_not_taken_for_its_settings(site):
    site.claim("plain")
    labels = dict.fromkeys(("env", "annotations", "command", "args"), "plain")
    site.api.patch(site.stateful_set(), {"metadata": {"labels": labels}})
    assert planned(site, policies.unused()).steps == {"plain": "notice"}


def test_a_workload_elsewhere_must_be_told_of_the_namespace_too(site):
    site.claim("told"), site.claim("plain")
    asked, free = site.released(2)
    scheduler(site, site.api.namespace(), args=[f"--claim={site.namespace}/told", name_of(asked)])
    scheduler(site, site.api.namespace(), args=["--claim=plain"])
    run = planned(site, policies.unused(), policies.volumes())
    assert run.steps == {"plain": "notice", name_of(free): "mark"}
    assert run.left == {"told": "in_use", name_of(asked): "in_use"}


def test_a_mounted_claim_hides_no_snapshot_or_claim_elsewhere_of_its_name(site):
    site.claim("data"), site.claim("plain")
    for name in ("seed", "spare"):
        site.snapshot(site.claim(name), name)
    scheduler(site, mounts=["seed", "spare"], args=["--reset-from=seed"])
    scheduler(site, site.api.namespace(), mounts=["data", "plain"], args=[f"--copy={site.namespace}/data"])
    site.clock.advance("31d")
    run = planned(site, policies.unused(), policies.snapshots())
    assert run.steps == {"plain": "notice", "spare": "notice"}
    assert run.left == {"data": "in_use", "seed": "in_use"}


def test_a_custom_objects_template_keeps_the_volume_that_it_selects(site, install):
    install("Database")
    let_search_databases(site)
    selected, plain = site.released(2)
    site.api.patch(selected, {"metadata": {"labels": {"data": "maps"}}})
    selectors = ({"matchLabels": {"data": "maps"}}, {})
    spec = {"storage": [{"accessModes": ["ReadWriteOnce"], "selector": each} for each in selectors]}
    site.api.create(objects.build("Database", "main", site.api.namespace(), spec=spec))
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(selected): "in_use"})


def test_a_released_volume_that_an_operator_owns_is_left_to_it(site, install):
    install("Archive")
    site.api.grant(site.user, ARCHIVES)
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "archives"))
    owned, local = site.released(2)
    for volume, kind in ((owned, "Archive"), (local, "Node")):
        owner = site.api.create(objects.build(kind, unique("owner")))
        site.api.patch(volume, {"metadata": {"ownerReferences": objects.owned_by(owner)}})
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(local): "mark"}, {name_of(owned): "managed"})


def test_a_claim_whose_snapshot_has_failed_is_left_to_a_person(site):
    site.claim("copied"), site.claim("plain")
    site.driver.pause()
    failed = site.api.create(objects.snapshot("last-copy", site.namespace, "copied"))
    site.api.set_status(failed, {"readyToUse": False, "error": {"message": "no default snapshot class"}})
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"copied": "has_snapshots"})


def test_a_snapshot_that_is_asked_of_a_removed_claim_starts_its_window_again(site):
    asked, plain = claims = [site.tekton_claim(name, with_pod=False) for name in ("asked", "plain")]
    clean(site, policies.orphans())
    for claim in claims:
        site.wait_until_released(claim)
    time.sleep(1.1)  # the API server's times are whole seconds
    failed = site.api.create(objects.snapshot("too-late", site.namespace, "asked"))
    site.api.set_status(failed, {"readyToUse": False, "error": {"message": "failed to retrieve PVC asked"}})
    site.clock.advance("7d1m")
    assert clean(site, policies.orphans()).left == {"asked": "in_use"}
    site.wait_until_destroyed(plain)
    site.erase(failed)
    assert planned(site, policies.orphans()).steps == {} and site.is_quarantined(asked)
    site.clock.advance("7d1m")
    assert planned(site, policies.orphans()).steps == {"asked": "purge"}


def test_a_refused_restore_holds_a_volume_that_another_install_keeps(site):
    tried, _ = removed_claims(site, "tried", "plain")
    site.clock.advance("6d")
    with pytest.raises(CannotRestore, match="create it first"):
        site.second_install().restore_volume(site.volume(tried), "missing")
    site.clock.advance("1d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"tried": "held"})


def test_a_claim_that_is_enlarged_gets_a_new_notice(site):
    site.api.patch(site.api.get("StorageClass", site.storage_class), {"allowVolumeExpansion": True})
    grown, _ = site.claim("grown"), site.claim("plain")
    clean(site, policies.unused())
    site.api.patch(grown, {"spec": {"resources": {"requests": {"storage": "500Gi"}}}})
    site.clock.advance("3d1m")
    assert planned(site, policies.unused()).steps == {"grown": "notice", "plain": "remove"}


def test_a_workspace_whose_claim_is_enlarged_gets_a_new_notice(site):
    grown, _ = (site.operator.claim(site.workspace(name=name)) for name in ("grown", "plain"))
    storage_class = site.api.get("StorageClass", grown["spec"]["storageClassName"])
    site.api.patch(storage_class, {"allowVolumeExpansion": True})
    clean(site, policies.stale())
    site.api.patch(grown, {"spec": {"resources": {"requests": {"storage": "500Gi"}}}})
    site.clock.advance("3d1m")
    assert planned(site, policies.stale()).steps == {"grown": "notice", "plain": "remove"}


def test_a_claim_that_a_launcher_owns_is_left_to_it(site):
    driver = site.api.create(objects.pod("driver", site.namespace))
    site.claim("scratch", ownerReferences=objects.owned_by(driver)), site.claim("plain")
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"scratch": "managed"})


def test_a_template_for_nodes_keeps_the_snapshot_whose_id_it_has(site, install):
    install("Archive")
    site.api.grant(site.user, ARCHIVES)
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "archives"))
    claim = site.claim()
    images, noted = (site.content(site.snapshot(claim, name)) for name in ("images", "noted"))
    spec = {
        "blockDeviceMappings": [{"ebs": {"snapshotID": images["status"]["snapshotHandle"]}}],
        "handle": noted["status"]["snapshotHandle"],
    }
    site.api.create(objects.build("Archive", "nodes", spec=spec))
    site.clock.advance("60d")
    run = planned(site, policies.snapshots())
    assert (run.steps, run.left) == ({"noted": "notice"}, {"images": "in_use"})


@pytest.mark.parametrize("key", ["trident.netapp.io/cloneFromPVC", "csi.hpe.com/cloneOfPVC"])
def test_a_clone_that_an_annotation_asks_for_counts_as_any_other(site, key):
    for name in ("copied", "awaited", "plain"):
        site.claim(name)
    clean(site, policies.unused())
    time.sleep(2)  # the API server dates a claim by the real time, in whole seconds
    site.claim(annotations={key: "copied", KEEP: "true"})
    waiting = {key: "awaited", KEEP: "true"}
    site.api.create(objects.claim("waiting", site.namespace, "absent", annotations=waiting))
    site.clock.advance("3d1m")
    assert planned(site, policies.unused()).steps == {"copied": "notice", "plain": "remove"}


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_snapshot_stays_for_an_annotation_or_a_template_in_another_namespace(site, by):
    claim, elsewhere = site.claim(), site.api.namespace()
    snapshots = [site.snapshot(claim, name) for name in ("annotated", "templated", "plain")]
    annotated, templated, plain = map(site.driver.folder, snapshots)
    remove(site, *snapshots)
    marks = {"cloneFromSnapshot": "annotated", "cloneFromNamespace": site.namespace}
    marks = {f"trident.netapp.io/{key}": value for key, value in marks.items()}
    site.api.create(objects.claim("waiting", elsewhere, "absent", annotations=marks))
    for name, place in (("templated", {"namespace": site.namespace}), ("plain", {})):
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name} | place
        job = yearly_job(site, name, objects.claim(name, elsewhere, dataSourceRef=source)["spec"])
        site.api.create(job | {"metadata": {"name": name, "namespace": elsewhere}})
    site.clock.advance("7d1m")
    run_once(site, by)
    eventually(lambda: not plain.exists())
    consistently(lambda: annotated.exists() and templated.exists())


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_template_in_no_namespace_keeps_what_it_copies_in_any(site, install, by):
    install("ClusterWorkflowTemplate")
    golden, plain = removed_claims(site, "golden", "plain")
    source = site.claim()
    snapshots = [site.snapshot(source, name) for name in ("seed", "seed-eu", "usual", "spare")]
    *kept, spare = map(site.driver.folder, snapshots)
    remove(site, *snapshots)
    names = ("seed", "seed-{{workflow.parameters.region}}", "{{workflow.parameters.from}}")
    sources = [{"kind": "VolumeSnapshot", "name": name} for name in names]
    sources += [{"kind": golden["kind"], "name": "golden"}]
    spec = {
        "entrypoint": "spare",
        "arguments": {"parameters": [{"name": "from", "value": "usual"}]},
        "volumeClaimTemplates": [{"spec": {"dataSource": each}} for each in sources],
    }
    site.api.create(objects.build("ClusterWorkflowTemplate", "quarterly", spec=spec))
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    eventually(lambda: not spare.exists())
    consistently(lambda: all(each.exists() for each in kept))
    assert site.is_quarantined(golden)


def test_a_look_from_another_namespace_brings_no_volume_within_a_rules_reach(site):
    moved, plain = site.released(2)
    for volume, namespace in ((moved, site.api.namespace("scratch")), (plain, site.namespace)):
        site.restore_volume(volume, namespace)
        site.drop(site.api.get("PersistentVolumeClaim", volume["spec"]["claimRef"]["name"], namespace))
    run = planned(site, policies.volumes(namespaces=["*"]))
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(moved): "from_elsewhere"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_class_keeps_the_volume_that_it_clones(site, by):
    late, plain = removed_claims(site, "late", "plain")
    for claim in (late, site.claim("golden")):
        parameters = {"cloneOf": claim["spec"]["volumeName"], "pool": "plain"}
        site.api.create(objects.storage_class(unique("clones"), "csi.hpe.com", parameters=parameters))
    assert planned(site, policies.unused()).left["golden"] == "in_use"
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(late)


def test_a_job_that_has_yet_to_run_and_a_name_with_a_variable_are_doubts(site, install):
    install("Database")
    let_search_databases(site)
    site.claim("told"), site.claim("cache-web"), site.claim("plain")
    pod = objects.pod_spec([])
    pod["containers"][0]["args"] = ["--claim=told"]
    site.api.create(
        objects.build("Job", "later", site.namespace, spec={"suspend": True, "template": {"spec": pod}})
    )
    mounts = [{"claimName": name} for name in ("cache-$(params.repo)", "$(params.claim)")]
    site.api.create(objects.build("Database", "main", site.namespace, spec={"mounts": mounts}))
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"told": "in_use", "cache-web": "in_use"})


def test_a_default_in_a_script_and_a_source_with_a_variable_are_doubts(site, install):
    install("Database")
    let_search_databases(site)
    claim, _ = site.claim("archive"), site.claim("plain")
    site.snapshot(claim, "seed-eu"), site.snapshot(claim, "spare")
    scheduler(site, command=["sh", "-c", 'launch --plain "${CLAIM:-archive}"'])
    source = {"kind": "VolumeSnapshot", "name": "seed-$(params.region)"}
    site.api.create(objects.build("Database", "main", site.namespace, spec={"disk": {"dataSource": source}}))
    site.clock.advance("60d")
    run = planned(site, policies.unused(), policies.snapshots())
    assert run.steps == {"plain": "notice", "spare": "notice"}
    assert run.left == {"archive": "in_use", "seed-eu": "in_use"}


def test_a_script_keeps_a_content_and_a_name_that_follows_a_variable_or_an_escape(site):
    removed_claims(site, "archive", "listed", "plain")
    source = site.claim()
    seed, spare = (site.snapshot(source, name) for name in ("seed", "spare"))
    remove(site, seed, spare)
    content = seed["status"]["boundVolumeSnapshotContentName"]
    script = f"import {content}; launch ${{CLAIM-archive}} not-plain; printf 'a\\nlisted' | xargs launch"
    scheduler(site, command=["sh", "-c", script])
    site.clock.advance("7d1m")
    run = planned(site)
    assert run.steps == {"plain": "purge", "spare": "purge"}
    assert run.left == dict.fromkeys(("archive", "listed", "seed"), "in_use")


def test_a_mark_in_a_claim_template_speaks_for_the_claims_that_were_made_before_it(site):
    marks = {"data": {KEEP: "true"}, "audit": {"example.com/legal-hold": "true"}, "logs": {KEEP: "false"}}
    marks["wal"] = {ARGO_OPTIONS: "Prune=false"}
    for name in marks:
        site.claim(f"{name}-db-1")
    claim_spec, labels = objects.claim("data", site.namespace, site.storage_class)["spec"], {"app": "db"}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": objects.pod_spec() | {"restartPolicy": "Always"},
        },
        "volumeClaimTemplates": [
            {"metadata": {"name": name, "annotations": mark}, "spec": claim_spec}
            for name, mark in marks.items()
        ],
    }
    site.api.create(objects.build("StatefulSet", "db", site.namespace, spec=spec))
    run = planned(site, policies.parked("surplus_replica"))
    assert run.steps == {"logs-db-1": "notice"}
    assert run.left == dict.fromkeys(("data-db-1", "audit-db-1", "wal-db-1"), "in_use")
    of_pods = {"template": {"metadata": {"annotations": {KEEP: "true"}}}}
    site.api.patch(site.api.get("StatefulSet", "db", site.namespace), {"spec": of_pods})
    assert planned(site, policies.parked("surplus_replica")).left["logs-db-1"] == "in_use"


def test_a_workspaces_ephemeral_volume_keeps_the_claim_that_it_clones(site):
    site.claim("seed"), site.claim("plain")
    template = {"spec": {"dataSource": {"kind": "PersistentVolumeClaim", "name": "seed"}}}
    volumes = [{"name": "seed", "ephemeral": {"volumeClaimTemplate": template}}]
    site.workspace("ephemeral", attributes={"pod-overrides": {"spec": {"volumes": volumes}}})
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"seed": "in_use"})


def test_a_name_that_forbids_deleting_leaves_it_to_a_person(site):
    named, source = site.claim("audit-do-not-delete"), site.claim("source")
    site.claim("keeper-data"), site.snapshot(source, "dont-delete-v1"), site.snapshot(source, "before-delete")
    site.clock.advance("60d")
    run = planned(site, policies.unused(), policies.snapshots())
    assert run.steps == {"keeper-data": "notice", "before-delete": "notice"}
    assert run.left == dict.fromkeys((name_of(named), "dont-delete-v1"), "held") | {"source": "has_snapshots"}
    assert remove(site, named).ends == {name_of(named): "done"}
    site.wait_until_released(named)
    site.clock.advance("7d1m")
    clean(site)
    site.wait_until_destroyed(named)


def test_a_class_whose_name_forbids_deleting_leaves_its_disks_to_a_person(site):
    claim = site.claim(storage_class=site.driver.storage_class(policy="Retain", prefix="legal-hold"))
    site.drop(claim)
    named, (plain,) = site.volume(claim), site.released()
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(named): "held"})
    assert remove(site, named).ends == {name_of(named): "done"}


def test_a_note_that_forbids_deleting_is_a_hold(site):
    site.claim("noted", annotations={"kubernetes.io/description": "Audit data. DO NOT DELETE, ask Ana"})
    site.claim("labelled", labels={"status": "do-not-delete"})
    site.claim("lasting", labels={"lifecycle": "permanent"})
    lifted = {"claimwatch.io/keep-reason": "do not delete", "applied": '{"do-not-delete":"false"}'}
    site.claim("plain", annotations=lifted | {"description": "Holds caches. Delete at will"})
    run = planned(site, policies.unused())
    assert run.steps == {"plain": "notice"}
    assert run.left == dict.fromkeys(("noted", "labelled", "lasting"), "held")


def test_a_claim_that_a_launcher_owns_and_a_run_has_borrowed_is_left_to_it(site, install):
    install("Workflow")
    driver = site.api.create(objects.pod("driver", site.namespace))
    for claim in (site.claim("scratch", ownerReferences=objects.owned_by(driver)), site.claim("plain")):
        site.workflow(claim)
    run = planned(site, policies.parked("run_ended"))
    assert (run.steps, run.left) == ({"plain": "notice"}, {"scratch": "managed"})


def test_the_claims_of_a_set_that_a_script_scales_are_left_to_a_person(site):
    site.stateful_set(), site.claim("data-db-2")
    rule = policies.parked("surplus_replica")
    scheduler(site, args=["--host=db"])
    scheduler(site, command=["kubectl", "scale", "statefulset/web", "--replicas=3"])
    scheduler(site, site.api.namespace(), command=["kubectl", "scale", "statefulset/db", "--replicas=3"])
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    scheduler(site, command=["kubectl", "scale", "statefulset/db", "--replicas=3"])
    assert planned(site, rule).left == {"data-db-2": "in_use"}


@pytest.mark.parametrize(
    "step",
    [
        {"resource": {"action": "patch", "manifest": "kind: StatefulSet\nname: SET\nreplicas: 3"}},
        {"params": [{"name": "script", "value": "kubectl scale statefulset SET --replicas=3"}]},
    ],
)
def test_the_claims_of_a_set_that_a_manifest_or_a_parameter_scales_are_left_to_a_person(site, install, step):
    install("Database")
    let_search_databases(site)
    site.stateful_set(), site.claim("data-db-2")
    for name, left in (("web", {}), ("db", {"data-db-2": "in_use"})):
        spec = json.loads(json.dumps(step).replace("SET", name))
        site.api.create(objects.build("Database", f"peak{name}", site.namespace, spec=spec))
        assert planned(site, policies.parked("surplus_replica")).left == left


def test_a_script_elsewhere_may_join_the_namespace_to_its_flag(site):
    site.stateful_set(), site.claim("data-db-2")
    for namespace, left in (("other", {}), (site.namespace, {"data-db-2": "in_use"})):
        scheduler(site, site.api.namespace(), args=[f"kubectl scale sts db --replicas=3 -n{namespace}"])
        assert planned(site, policies.parked("surplus_replica")).left == left


def test_a_volumes_own_name_counts_in_a_custom_objects_script(site, install):
    install("Database")
    let_search_databases(site)
    read, noted = (site.claim(name)["spec"]["volumeName"] for name in ("read", "noted"))
    spec = {"script": f"rsync nas:/exports/{site.namespace}-read-{read}/ .", "folder": f"of-{noted}"}
    site.api.create(objects.build("Database", "close", site.namespace, spec=spec))
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"noted": "notice"}, {"read": "in_use"})


def test_the_claims_of_a_set_that_an_autoscaler_is_told_of_are_left_to_a_person(site):
    site.stateful_set(), site.claim("data-db-2")
    rule = policies.parked("surplus_replica")
    scheduler(site, command=["/cluster-proportional-autoscaler", "--target=statefulset/web"])
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    scheduler(site, command=["/cluster-proportional-autoscaler", "--target=statefulset/db"])
    assert planned(site, rule).left == {"data-db-2": "in_use"}


@pytest.mark.parametrize("limit", ["maxReplicas", "maxReplicaCount"])
def test_the_claims_of_a_set_whose_autoscaler_a_script_widens_are_left_to_a_person(site, limit):
    site.stateful_set(), site.claim("data-db-2")
    rule, patch = policies.parked("surplus_replica"), f'--patch={{"spec":{{"{limit}":5}}}}'
    scheduler(site, command=["kubectl", "patch", "hpa/web", patch])
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    scheduler(site, command=["kubectl", "patch", "hpa/db", patch])
    assert planned(site, rule).left == {"data-db-2": "in_use"}


@pytest.mark.parametrize(
    "script",
    [
        "helm upgrade NAME charts/app --set replicaCount=5",
        "helm upgrade NAME charts/app --set worker.replicaCount=5",
        "kubectl get sts NAME -o json | jq .spec.replicas=5 | kubectl apply -f -",
        "grow --statefulset=NAME --replicas=5",
    ],
)
def test_the_claims_of_a_set_whose_size_a_script_sets_are_left_to_a_person(site, script):
    site.stateful_set(), site.claim("data-db-2")
    rule = policies.parked("surplus_replica")
    scheduler(site, args=[script.replace("NAME", "web")])
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    scheduler(site, args=[script.replace("NAME", "db")])
    assert planned(site, rule).left == {"data-db-2": "in_use"}


@pytest.mark.parametrize(
    ("key", "kind", "name", "elsewhere"),
    [
        ("scaleTargetRef", "HorizontalPodAutoscaler", "daily", False),
        ("scaleTarget", "StatefulSet", "db", False),
        ("scaleTarget", "StatefulSet", "db", True),
    ],
)
def test_a_scheduled_scaler_keeps_the_claims_beyond_an_autoscalers_limit(
    site, install, key, kind, name, elsewhere
):
    install("Database")
    let_search_databases(site)
    site.stateful_set()
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"},
        "maxReplicas": 2,
    }
    site.api.create(objects.build("HorizontalPodAutoscaler", "daily", site.namespace, spec=spec))
    there, place = (
        (site.api.namespace(), {"namespace": site.namespace}) if elsewhere else (site.namespace, {})
    )

    def scale(name):
        spec = {key: {"kind": kind, "name": name} | place, "jobs": [{"schedule": "@yearly", "targetSize": 5}]}
        site.api.create(objects.build("Database", unique("peak"), there, spec=spec))

    late, rule = site.claim("data-db-3"), policies.parked("surplus_replica")
    scale("web")
    clean(site, rule)
    site.clock.advance("3d1m")
    clean(site, rule)
    site.wait_until_released(late)
    site.claim("data-db-4")
    site.clock.advance("7d1m")
    assert planned(site, rule).steps == {"data-db-3": "purge", "data-db-4": "notice"}
    scale(name)
    assert planned(site, rule).left == {"data-db-3": "in_use", "data-db-4": "in_use"}


def test_a_clone_annotation_in_a_template_counts_as_a_data_source(site, install):
    install("Archive")
    site.api.grant(site.user, ARCHIVES)
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "archives"))

    def cloning(name, key="trident.netapp.io/cloneFromPVC"):
        site.claim(name)
        return {
            "workspaces": [{"name": "w", "volumeClaimTemplate": {"metadata": {"annotations": {key: name}}}}]
        }

    for name, spec in (("queued", cloning("queued")), ("plain", cloning("plain", "example.com/note"))):
        site.api.create(objects.pipeline_run(name, site.namespace, **spec))
    nightly, anywhere = cloning("nightly"), cloning("anywhere")
    site.api.create(objects.build("Archive", unique("template"), spec=anywhere))
    assert clean(site, policies.unused()).steps == {"nightly": "notice", "plain": "notice"}
    site.clock.advance("1d")
    site.api.create(objects.pipeline_run("nightly", site.namespace, format_time(site.clock()), **nightly))
    site.clock.advance("2d1m")
    assert planned(site, policies.unused()).steps == {"nightly": "notice", "plain": "remove"}


@pytest.mark.parametrize(
    "picks", ["--all", "-l tier=peak", "-ltier=peak", "--selector=tier=peak", "$(xargs < sets)"]
)
def test_the_claims_of_a_set_that_a_script_scales_without_its_name_are_left_to_a_person(site, picks):
    site.stateful_set(), site.claim("data-db-2"), site.claim("cache-2")
    rules = policies.parked("surplus_replica"), policies.unused()
    scheduler(site, args=[f"kubectl scale deployment {picks} --replicas=3"])
    scheduler(site, site.api.namespace(), args=[f"kubectl scale sts {picks} --replicas=3"])
    assert planned(site, *rules).steps == {"data-db-2": "notice", "cache-2": "notice"}
    scheduler(site, args=[f"kubectl scale sts {picks} --replicas=3"])
    run = planned(site, *rules)
    assert (run.steps, run.left) == ({"cache-2": "notice"}, {"data-db-2": "in_use"})


def test_a_claim_whose_name_only_happens_to_be_a_replicas_is_left_to_a_person(site):
    site.claim("data-db-0"), site.stateful_set(), site.claim("data-db-1")
    source = {"kind": "PersistentVolumeClaim", "name": "data-db-0"}
    copy = site.claim("data-db-20261231", labels={"app": "db"}, dataSource=source)
    older, rule = site.claim("data-db-14"), policies.parked("surplus_replica")
    run = planned(site, rule)
    assert run.steps == {"data-db-1": "notice"}
    assert run.left == dict.fromkeys(map(name_of, (copy, older)), "in_use")
    assert site.replica(rule).alert(older) == ["refused/in_use"]
    assert remove(site, copy).ends == {name_of(copy): "done"}


@pytest.mark.parametrize("key", ["downscale-leader", "mirror-replicas-from-resource-name"])
def test_the_claims_of_a_set_that_follows_another_are_left_to_a_person(site, key):
    db, _ = site.stateful_set(), site.claim("data-db-2")
    rule = policies.parked("surplus_replica")
    site.annotate(db, {"grafana.com/prepare-downscale-http-port": "80"})
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    site.annotate(db, {f"grafana.com/rollout-{key}": "zone-a"})
    assert planned(site, rule).left == {"data-db-2": "in_use"}


def task(site, script, namespace=None, **spec):
    spec["steps"] = [{"name": "main", "script": script}]
    site.api.create(objects.build("Task", unique("task"), namespace or site.namespace, spec=spec))


@pytest.mark.parametrize("elsewhere", [False, True])
def test_the_claims_of_a_set_that_a_custom_object_scales_are_left_to_a_person(site, elsewhere):
    site.stateful_set(), site.claim("data-db-2")
    rule = policies.parked("surplus_replica")
    task(site, "psql --host=db", description="Does not scale", replicas=3)
    task(site, "kubectl scale statefulset/db --replicas=3", site.api.namespace())
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    place, option = (site.api.namespace(), f"-n {site.namespace}") if elsewhere else (None, "")
    script = f"kubectl {option} scale statefulset $(params.set) --replicas=3"
    task(site, script, place, params=[{"name": "set", "default": "db"}])
    assert planned(site, rule).left == {"data-db-2": "in_use"}


def start(name):
    return ["kubectl", "patch", f"dw/{name}", "--type=merge", '--patch={"spec":{"started":true}}']


def test_a_workspace_that_a_script_starts_is_left_to_a_person(site):
    by_workload, _, _ = (site.workspace(name=name) for name in ("by-workload", "by-task", "plain"))
    folder = site.operator.folder(by_workload)
    scheduler(site, command=start("by-workload")), task(site, " ".join(start("by-task")))
    scheduler(site, args=["--plain", "plain"]), scheduler(site, site.api.namespace(), command=start("plain"))
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"by-workload": "in_use", "by-task": "in_use"})
    assert remove(site, by_workload).ends == {"by-workload": "done"}
    site.clock.advance("7d1m")
    clean(site)
    eventually(lambda: not folder.exists())


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_script_that_comes_to_start_a_pruned_workspace_puts_off_its_purge(site, by):
    workspaces = [site.workspace(name=name) for name in ("late", "plain")]
    late, plain = map(site.operator.claim, workspaces)
    remove(site, *workspaces)
    site.wait_until_released(late), site.wait_until_released(plain)
    scheduler(site, command=start("late"))
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(late)


def test_a_workspace_that_mounts_the_shared_claim_by_its_label_is_a_stranger(site):
    old, _ = site.workspace("per-user", "old"), site.workspace("per-user", "new", stopped_days_ago=None)
    rule, key = policies.stale(snapshot_class="lab"), "controller.devfile.io/mount-to-devworkspace"
    claim = site.api.patch(site.operator.claim(old), {"metadata": {"labels": {key: "true"}}})
    assert planned(site, rule).left == {"old": "may_be_shared"}
    site.annotate(claim, {f"{key}-exclude": "new"})
    clean(site, rule)
    site.clock.advance("3d1m")
    assert clean(site, rule).ends == {"old": "done"}
    site.clock.advance("7d1m")
    assert planned(site, rule).steps == {"old": "purge"}
    site.annotate(claim, {f"{key}-exclude": None})
    assert planned(site, rule).left == {"old": "in_use"}


@pytest.mark.parametrize("key", ["downscaler/original-replicas", "idling.alpha.openshift.io/previous-scale"])
def test_the_claims_within_a_size_that_a_set_remembers_are_left_to_a_person(site, key):
    site.annotate(site.stateful_set(), {key: "3", "example.com/revision": "9", "example.com/replicas": "all"})
    site.claim("data-db-2"), site.claim("data-db-3")
    run = planned(site, policies.parked("surplus_replica"))
    assert (run.steps, run.left) == ({"data-db-3": "notice"}, {"data-db-2": "in_use"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_claim_that_a_pruned_workspace_mounted_stays_for_that_window(site, by):
    automount = {"controller.devfile.io/mount-to-devworkspace": "true"}
    kept = [site.tekton_claim("named", with_pod=False)]
    kept += [site.tekton_claim("labelled", with_pod=False, labels=automount)]
    site.workspace(
        attributes={"pod-overrides": {"spec": {"volumes": objects.pod_spec(["named"])["volumes"]}}}
    )
    rules = policies.stale(keep_for="30d"), policies.orphans()
    clean(site, *rules)
    site.clock.advance("3d1m")
    clean(site, *rules)
    plain = site.tekton_claim("plain", with_pod=False)
    assert clean(site, *rules).steps == dict.fromkeys(("named", "labelled", "plain"), "remove")
    for claim in (*kept, plain):
        site.wait_until_released(claim)
    site.clock.advance("7d1m")
    clean(site, *rules) if by == "clean" else try_purge(site, *rules)
    site.wait_until_destroyed(plain)
    assert all(map(site.is_quarantined, kept))
    site.clock.advance("23d")
    assert clean(site, *rules).left == {"named": "volume_busy", "labelled": "volume_busy"}
    clean(site, *rules)  # after the workspace's own purge
    for claim in kept:
        site.wait_until_destroyed(claim)


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_volume_whose_path_or_mount_options_have_anothers_name_keeps_that_disk(site, by):
    *kept, plain = removed_claims(site, "option", "export", "underscores", "plain")
    option, export, underscores = (claim["spec"]["volumeName"] for claim in kept)
    for source in (
        {"mountOptions": ["ro", f"subdir=/{option}"]},
        {"csi": None, "nfs": {"server": "nas.example.com", "path": f"/{export}/reports"}},
        {"csi": None, "nfs": {"server": "nas.example.com", "path": f"/a_{underscores.replace('-', '_')}"}},
    ):
        site.api.create(objects.reserved_volume(unique("static"), "x", "elsewhere", **source))
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    for claim in kept:
        assert annotation(site.volume(claim), "claimwatch.io/doubt").startswith("may_be_shared")
        assert site.files(claim)


def test_a_hold_on_a_class_keeps_its_disks_unless_it_is_about_deleting_the_class(site):
    holds = {
        "ours": {KEEP: "true"},
        "dated": {KEEP_UNTIL: "2099-01-01"},
        "worded": {"acme.io/legal-hold": "1"},
    }
    others = {"lifted": {KEEP: "false"}, "helm": {"helm.sh/resource-policy": "keep"}}
    for name, annotations in (holds | others).items():
        site.claim(name, storage_class := site.driver.storage_class())
        site.annotate(site.api.get("StorageClass", storage_class), annotations)
    run = planned(site, policies.unused())
    assert (run.steps.keys(), run.left) == (others.keys(), dict.fromkeys(holds, "held"))


def test_a_hold_on_a_class_keeps_the_snapshot_of_a_pruned_workspace(site):
    old, _ = site.workspace("per-user", "old"), site.workspace("per-user", "new", stopped_days_ago=None)
    rule, claim = policies.stale(snapshot_class="lab"), site.operator.claim(old)
    clean(site, rule)
    site.clock.advance("3d1m")
    assert clean(site, rule).ends == {"old": "done"}
    storage_class = site.api.get("StorageClass", claim["spec"]["storageClassName"])
    site.annotate(storage_class, {KEEP: "true"})
    site.clock.advance("7d1m")
    try:
        assert planned(site, rule).left == {"old": "held"}
    finally:
        site.annotate(storage_class, {KEEP: None})
    assert planned(site, rule).steps == {"old": "purge"}


def test_a_namespace_whose_name_forbids_deleting_leaves_its_claims_to_a_person(site):
    site.claim("plain")
    site.namespace = site.api.namespace(unique("do-not-delete"))
    site.namespaces.append(site.namespace)
    site.claim("data")
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"data": "held"})


@pytest.mark.parametrize("by", ["workspace", "ephemeral volume"])
def test_a_hold_on_a_run_keeps_the_snapshot_that_it_started_from(site, by):
    claim = site.claim()
    for name, value in (("held", "true"), ("plain", "false")):
        site.snapshot(claim, name)
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name}
        workspaces = [{"name": "source", "volumeClaimTemplate": {"spec": {"dataSource": source}}}]
        run = objects.pipeline_run(name, site.namespace, objects.ago(days=2), workspaces=workspaces)
        if by == "ephemeral volume":
            volume = {"ephemeral": {"volumeClaimTemplate": workspaces[0]["volumeClaimTemplate"]}}
            run["spec"] = {"taskRunTemplate": {"podTemplate": {"volumes": [volume]}}}
        site.annotate(site.api.create(run), {KEEP: value})
    site.clock.advance("60d")
    run = planned(site, policies.snapshots())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"held": "held"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_hold_on_a_user_keeps_the_snapshot_that_only_its_claim_names(site, by):
    claim = site.claim()
    users = {
        "job": site.finished_job,
        "pod": lambda made: site.pod(made, "Succeeded"),
        "run": site.ended_run,
        "data-db-0": lambda _: site.stateful_set(),
        "itself": lambda made: made,
        "plain": site.finished_job,
    }
    snapshots = {name: site.snapshot(claim, f"of-{name}") for name in users}
    for name, user_of in users.items():
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": f"of-{name}"}
        user = user_of(site.claim(name, dataSource=source))
        site.annotate(user, {KEEP: "false" if name == "plain" else "true"})
    site.clock.advance("60d")
    plain, rule = snapshots.pop("plain"), policies.snapshots()
    if by == "clean":
        run = planned(site, rule)
        assert run.steps == {"of-plain": "notice"}
        assert run.left == dict.fromkeys(map(name_of, snapshots.values()), "held")
    else:
        replica = site.replica(rule)
        assert replica.alert(*snapshots.values()) == ["refused/held"] * len(snapshots)
        assert replica.alert(plain) == ["noticed/notice"]


def test_a_claim_with_a_strangers_finalizer_is_left_to_a_person(site):
    site.claim("pinned", finalizers=["example.com/in-use"]), site.claim("plain")
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"pinned": "managed"})


@pytest.mark.parametrize("on", ["itself", "its claim"])
def test_a_workspace_with_a_strangers_finalizer_is_left_to_a_person(site, on):
    pinned, _ = (site.workspace(name=name) for name in ("pinned", "plain"))
    pinned = site.api.reread(pinned) if on == "itself" else site.operator.claim(pinned)
    site.api.set_finalizers(pinned, [*pinned["metadata"].get("finalizers", ()), "example.com/in-use"])
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"pinned": "managed"})


def test_a_workspace_with_an_owner_is_left_to_a_person(site):
    course = site.api.create(objects.build("ConfigMap", "course", site.namespace))
    site.workspace(name="owned", ownerReferences=objects.owned_by(course)), site.workspace(name="plain")
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"owned": "managed"})


def test_a_claim_beyond_kedas_limit_is_still_cleaned(site, install):
    install("ScaledObject")
    site.api.grant(site.user, [{"apiGroups": ["keda.sh"], "resources": ["*"], "verbs": ["list"]}])
    eventually(lambda: site.api.may(site.user, "list", "keda.sh", "scaledobjects"))
    site.stateful_set(), site.claim("data-db-1"), site.claim("data-db-2")
    spec = {"scaleTargetRef": {"kind": "StatefulSet", "name": "db"}, "maxReplicaCount": 2}
    site.api.create(objects.build("ScaledObject", "queue", site.namespace, spec=spec))
    assert planned(site, policies.parked("surplus_replica")).steps == {"data-db-2": "notice"}


def test_the_surplus_claims_of_an_operators_set_are_left_to_it(site, install):
    install("Database")
    let_search_databases(site)
    database, rule = site.stateful_set(), policies.parked("surplus_replica")
    site.claim("data-db-2")
    assert planned(site, rule).steps == {"data-db-2": "notice"}
    owner = site.api.create(objects.build("Database", "main", site.namespace, spec={}))
    site.api.patch(database, {"metadata": {"ownerReferences": objects.owned_by(owner)}})
    assert planned(site, rule).left == {"data-db-2": "managed"}
    assert planned(site, rule | {"allow_managed": True}).steps == {"data-db-2": "notice"}


def test_an_operator_that_adopts_a_set_puts_off_the_purge_of_its_claims(site, install):
    install("Database")
    let_search_databases(site)
    database, rule = site.stateful_set(), policies.parked("surplus_replica")
    claim = site.claim("data-db-2")
    clean(site, rule)
    site.clock.advance("3d1m")
    clean(site, rule)
    site.wait_until_released(claim)
    site.clock.advance("7d1m")
    assert planned(site, rule).steps == {"data-db-2": "purge"}
    owner = site.api.create(objects.build("Database", "main", site.namespace, spec={}))
    site.api.patch(database, {"metadata": {"ownerReferences": objects.owned_by(owner)}})
    assert planned(site, rule).left == {"data-db-2": "managed"}


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_the_source_of_a_clone_that_a_tool_manages_is_left_to_a_person(site, by):
    rule, sources, clones = policies.unused(), {}, {}
    for name in ("early", "late", "plain"):
        sources[name] = site.claim(name)
        clones[name] = site.claim(dataSource={"kind": "PersistentVolumeClaim", "name": name})
        site.pod(clones[name], "Running")
    site.annotate(clones["early"], {"meta.helm.sh/release-name": "app"})
    site.clock.advance("1d")
    assert clean(site, rule).left == {"early": "managed"}
    assert planned(site, rule | {"allow_managed": True}).steps == {"early": "notice"}
    site.clock.advance("3d1m")
    assert clean(site, rule).ends == {"late": "done", "plain": "done"}
    site.wait_until_released(sources["late"]), site.wait_until_released(sources["plain"])
    site.annotate(clones["late"], {"meta.helm.sh/release-name": "app"})
    site.clock.advance("7d1m")
    clean(site, rule) if by == "clean" else try_purge(site, rule)
    site.wait_until_destroyed(sources["plain"])
    assert site.is_quarantined(sources["late"]) and site.is_untouched(sources["early"])


def test_the_claims_within_the_size_that_was_last_applied_are_left_to_a_person(site):
    site.annotate(site.stateful_set(), {LAST_APPLIED: '{"kind":"StatefulSet","spec":{"replicas":3}}'})
    site.claim("data-db-2"), site.claim("data-db-3")
    run = planned(site, policies.parked("surplus_replica"))
    assert (run.steps, run.left) == ({"data-db-3": "notice"}, {"data-db-2": "in_use"})


def apply_and_edit(site, manifest, **changes):
    made = site.annotate(site.api.create(manifest), {LAST_APPLIED: json.dumps(manifest)})
    return site.api.patch(made, {"spec": changes})


def test_a_claim_that_the_next_apply_would_mount_again_is_left_to_a_person(site, install):
    install("Database")
    let_search_databases(site)
    site.claim("ledger"), site.claim("stock"), site.claim("plain")

    def job(claim, image):
        volumes = [{"name": "ledger", "persistentVolumeClaim": {"claimName": claim}}]
        return {"spec": {"template": {"spec": objects.pod_spec(image=image) | {"volumes": volumes}}}}

    spec = {"schedule": "@yearly", "jobTemplate": job("ledger", "plain")}
    yearly = objects.build("CronJob", "close", site.namespace, spec=spec)
    yearly = apply_and_edit(site, yearly, jobTemplate=job("trial", "newer"))
    apply_and_edit(site, objects.build("Database", "main", site.namespace, spec={"disk": "stock"}), disk="b")
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"ledger": "in_use", "stock": "in_use"})
    for unreadable in ("{", "[]", "{}"):
        site.annotate(yearly, {LAST_APPLIED: unreadable})
        assert planned(site, policies.unused()).left == {"stock": "in_use"}


@pytest.mark.parametrize(("applied", "left"), [(5, {"data-db-3": "in_use"}), (2, {})])
def test_the_claims_of_a_set_whose_autoscaler_was_narrowed_by_hand_are_left_to_a_person(site, applied, left):
    site.stateful_set(), site.claim("data-db-3")
    target = {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}
    spec = {"scaleTargetRef": target, "maxReplicas": applied}
    apply_and_edit(
        site, objects.build("HorizontalPodAutoscaler", "db", site.namespace, spec=spec), maxReplicas=2
    )
    run = planned(site, policies.parked("surplus_replica"))
    assert (run.steps, run.left) == ({} if left else {"data-db-3": "notice"}, left)


def test_a_claim_that_gets_another_attributes_class_gets_a_new_notice(site):
    tuned, _ = site.claim("tuned"), site.claim("plain")
    clean(site, policies.unused())
    site.api.patch(tuned, {"spec": {"volumeAttributesClassName": "fast"}})
    site.clock.advance("3d1m")
    assert planned(site, policies.unused()).steps == {"tuned": "notice", "plain": "remove"}


def test_a_claim_that_a_bare_pod_is_told_of_is_left_to_a_person_while_that_runs(site):
    for name, phase in (("told", "Running"), ("plain", "Succeeded")):
        site.claim(name)
        pod = objects.pod(unique("driver"), site.namespace, phase=phase)
        pod["spec"]["containers"][0]["args"] = [f"--conf=executor.claimName={name}"]
        site.api.create(pod)
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"told": "in_use"})


def test_a_volumes_own_name_counts_in_any_workload_but_its_drivers(site):
    read, served = (site.claim(name)["spec"]["volumeName"] for name in ("read", "served"))
    scheduler(site, site.api.namespace(), args=[f"rsync nas:/exports/{site.namespace}-read-{read}/ ."])
    scheduler(site, site.api.namespace(), f"{served}-controller", args=[served, site.namespace, "served"])
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"served": "notice"}, {"read": "in_use"})


def test_an_object_elsewhere_with_both_names_is_a_doubt_unless_it_only_notes_them(site, install):
    install("Database")
    let_search_databases(site)
    names = ("slashed", "beside", "values", "yearly", "backed-up", "noted", "alone")
    volumes = {name: site.claim(name)["spec"]["volumeName"] for name in names}
    here, there = site.namespace, site.api.namespace()
    for name, spec, status in (
        ("a", {"source": f"{here}/slashed"}, {}),
        ("b", {"pvcName": "beside", "pvcNamespace": here}, {}),
        ("c", {"values": "existingClaim: values\n", "destination": {"namespace": here}}, {}),
        ("d", {"pvcName": "backed-up", "pvcNamespace": here}, {"completionTime": objects.ago(days=1)}),
        ("f", {"source": f"{here}/yearly", "schedule": "@yearly"}, {"completionTime": objects.ago(days=1)}),
        (volumes["noted"], {"pvcName": "noted", "pvcNamespace": here}, {}),
        ("e", {"pvcName": "alone"}, {}),
    ):
        site.api.create(objects.build("Database", name, there, spec=spec, status=status))
    run = planned(site, policies.unused())
    assert (run.steps.keys(), run.left) == (set(names[4:]), dict.fromkeys(names[:4], "in_use"))


def test_an_object_elsewhere_may_have_the_name_as_a_key_or_as_its_own_namespaces(site, install):
    install("Database")
    let_search_databases(site)
    there = site.api.namespace("reports")
    site.claim(there), site.claim("keyed"), site.claim("plain")
    for name, spec in (
        ("a", {"source": f"{site.namespace}/{there}"}),
        ("b", {"targetNamespace": site.namespace, "claims": {"keyed": {"mountPath": "/mnt"}}}),
        ("c", {"claims": {"plain": {"mountPath": "/mnt"}}}),
    ):
        site.api.create(objects.build("Database", name, there, spec=spec))
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {there: "in_use", "keyed": "in_use"})


def test_a_claim_that_an_object_in_no_namespace_mounts_is_left_to_a_person(site, install):
    install("Archive")
    site.api.grant(site.user, ARCHIVES)
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "archives"))
    mounted, noted = (name_of(site.claim()) for _ in range(2))
    spec = {"volumes": objects.pod_spec([mounted])["volumes"], "folder": noted}
    site.api.create(objects.build("Archive", unique("sessions"), spec=spec))
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({noted: "notice"}, {mounted: "in_use"})


def test_a_claim_that_a_pruned_workspaces_template_names_stays_while_that_can_come_back(site):
    site.workspace()
    (template,) = site.api.list("DevWorkspaceTemplate", site.namespace)
    overrides = {"pod-overrides": {"spec": {"volumes": objects.pod_spec(["named"])["volumes"]}}}
    site.api.patch(template, {"spec": {"components": [{"name": "editor", "attributes": overrides}]}})
    rules = policies.stale(keep_for="30d"), policies.orphans()
    clean(site, *rules)
    site.clock.advance("3d1m")
    clean(site, *rules)
    claims = [site.tekton_claim(name, with_pod=False) for name in ("named", "plain")]
    clean(site, *rules)
    for claim in claims:
        site.wait_until_released(claim)
    site.clock.advance("7d1m")
    run = planned(site, *rules)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"named": "volume_busy"})


def test_a_workspaces_notice_starts_again_if_its_claim_is_made_again(site):
    renewed, _ = (site.workspace(name=name) for name in ("renewed", "same"))
    clean(site, policies.stale())
    claim = site.operator.claim(renewed)
    site.api.delete(claim)
    site.api.wait_until_gone(claim)
    same = {key: claim["metadata"].get(key, {}) for key in ("labels", "ownerReferences")}
    site.claim(name_of(claim), size=claim["spec"]["resources"]["requests"]["storage"], **same)
    site.clock.advance("3d1m")
    assert planned(site, policies.stale()).steps == {"renewed": "notice", "same": "remove"}


def test_a_claim_has_not_been_idle_for_longer_than_it_has_existed(site, install):
    install("Workflow")
    rule = policies.parked("run_ended", after="14d")
    spec, status = {"volumes": objects.pod_spec(["data"])["volumes"]}, {"finishedAt": objects.ago(days=20)}
    site.api.create(objects.build("Workflow", "train", site.namespace, spec=spec, status=status))
    site.claim("data")
    assert planned(site, rule).left == {"data": "too_early"}
    site.clock.advance("14d1m")
    assert planned(site, rule).steps == {"data": "notice"}


def test_an_affinity_assistants_claim_is_doubted_once_it_has_an_owner_that_is_no_run(site):
    labels = {"app.kubernetes.io/component": "affinity-assistant", "tekton.dev/pipelineRun": "run"}
    name = "pvc-0123456789-affinity-assistant-012345678%d-0"
    plain = site.claim(name % 1, labels=labels)
    adopted = site.claim(name % 2, labels=labels, ownerReferences=objects.owned_by(scheduler(site)))
    for _ in range(2):
        site.clock.advance("1d1m")
        clean(site, policies.orphans())
    assert (site.stages(plain), site.stages(adopted)) == (["removed"], [])
