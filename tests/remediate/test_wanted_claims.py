"""Claims that look like garbage and are still wanted. Each stays, and its nearest neighbour goes."""

import hashlib

import pytest

from tests.lab import objects
from tests.lab.api import unique
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, remove

DOMAIN = "controller.devfile.io"
REFUSED = ["refused/verdict_changed"]


def mounting(claim_name):
    return {"volumes": objects.pod_spec([claim_name])["volumes"]}


def waiting_run(site, later_task):
    gate = {"name": "gate", "taskRef": {"apiVersion": "example.com/v1", "kind": "Approval"}}
    tasks = [gate, {"name": "later", "runAfter": ["gate"]} | later_task]
    return site.api.create(objects.pipeline_run(unique("run"), site.namespace, pipelineSpec={"tasks": tasks}))


def assert_only_the_neighbour_goes(site, rule, wanted, neighbour):
    replica, files = site.replica(rule), site.files(wanted)
    assert replica.alert(wanted) == REFUSED
    replica.remove(neighbour)
    assert site.api.reread(neighbour) is None
    assert site.is_untouched(wanted) and site.files(wanted) == files


def test_a_claim_that_a_nested_pipeline_will_mount(site):
    wanted, neighbour = site.tekton_claim(), site.tekton_claim()
    inner = {"name": "inner", "taskSpec": mounting(wanted["metadata"]["name"])}
    waiting_run(site, {"pipelineSpec": {"tasks": [inner]}})
    assert_only_the_neighbour_goes(site, policies.orphans(), wanted, neighbour)


def test_a_claim_that_a_referenced_task_will_mount(site):
    wanted, neighbour = site.tekton_claim("go-cache"), site.tekton_claim("js-cache")
    site.api.create(objects.build("Task", "build", site.namespace, spec=mounting("$(params.tool)-cache")))
    waiting_run(site, {"taskRef": {"name": "build"}, "params": [{"name": "tool", "value": "go"}]})
    assert_only_the_neighbour_goes(site, policies.orphans(), wanted, neighbour)


def test_a_role_without_tasks_stops_only_what_a_reference_could_reach(site):
    first, second = site.tekton_claim(), site.tekton_claim()
    site.forbid("tasks", "tekton.dev")
    replica = site.replica(policies.orphans())
    replica.remove(first)
    waiting_run(site, {"taskRef": {"name": "build"}})
    assert replica.alert(second) == ["refused/source_down"]


def change_storage_type(site):
    return {f"{DOMAIN}/storage-type": "per-workspace"}


def change_pvc_name(site):
    config = {"config": {"workspace": {"pvcName": "home"}}}
    site.api.create(objects.build("DevWorkspaceOperatorConfig", "own", site.namespace, **config))
    return {f"{DOMAIN}/devworkspace-config": {"name": "own", "namespace": site.namespace}}


@pytest.mark.parametrize("change", [change_storage_type, change_pvc_name])
def test_the_claim_with_a_workspaces_earlier_files(site, change):
    workspace = site.workspace("per-user")
    earlier = site.api.get("PersistentVolumeClaim", "claim-devworkspace", site.namespace)
    workspace = site.api.patch(workspace, {"spec": {"template": {"attributes": change(site)}}})
    workspace = site.operator.stop(site.operator.start(workspace))
    assert not site.operator.folder(workspace).is_relative_to(site.driver.folder(earlier))
    of_a_deleted_workspace = site.claim("storage-workspace0123456789abcdef")
    assert_only_the_neighbour_goes(site, policies.unused(), earlier, of_a_deleted_workspace)


def test_a_claim_that_a_waiting_run_will_clone(site):
    cloned, plain = claims = [site.claim() for _ in "ab"]
    files = site.files(cloned)
    remove(site, *claims)
    for claim in claims:
        site.wait_until_released(claim)
    source = {"dataSource": {"kind": cloned["kind"], "name": name_of(cloned)}}
    template = {"spec": objects.claim("copy", site.namespace, site.storage_class)["spec"] | source}
    spec = {"workspaces": [{"name": "copy", "volumeClaimTemplate": template}]}
    site.api.create(objects.build("PipelineRun", unique("run"), site.namespace, spec=spec))
    site.clock.advance("7d1m")
    clean(site)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(cloned) and site.files(cloned) == files


@pytest.mark.parametrize("owned_by", ["nothing", "a set", "a set too"])
def test_a_claim_that_was_taken_from_its_run_is_left_to_a_person(site, owned_by):
    claims = []
    for _ in "ab":
        run = site.api.create(objects.pipeline_run(unique("run"), site.namespace, objects.ago(days=2)))
        digest = hashlib.sha256(f"source{run['metadata']['uid']}".encode()).hexdigest()[:10]
        claims.append(site.claim(f"pvc-{digest}", ownerReferences=objects.owned_by(run)))
    taken, plain = claims
    owners = [] if owned_by == "nothing" else objects.owned_by(site.stateful_set())
    if owned_by == "a set too":
        owners += [each | {"controller": False} for each in taken["metadata"]["ownerReferences"]]
    site.api.patch(taken, {"metadata": {"ownerReferences": owners}})
    run = clean(site, policies.orphans())
    assert (run.steps, run.left) == ({name_of(plain): "remove"}, {name_of(taken): "in_use"})
    assert remove(site, taken).ends == {name_of(taken): "done"}
