"""DevWorkspaces and Kubeflow: which claims are theirs, and their clocks."""

import re

import pytest

from claimwatch.demo.builder import mounts
from tests.unit.world import DAY, NOW, World, cli

DOMAIN = "controller.devfile.io"
PER_USER = {f"{DOMAIN}/devworkspace_pvc_type": "per-user"}
GLOBAL = "devworkspace-operator-config"


def config(world, path, **workspace):
    return world.add(
        f"{DOMAIN}/v1alpha1/DevWorkspaceOperatorConfig", path, {"config": {"workspace": workspace}}
    )


@pytest.fixture
def workspace(world):
    return world.devworkspace("a/ide", "Stopped", "40d")


@pytest.mark.parametrize("labels", [PER_USER, {}])
def test_the_global_config_names_the_shared_claim(world, workspace, labels):
    config(world, f"openshift-operators/{GLOBAL}", pvcName="home")
    custom, default = world.claim("a/home", labels=labels), world.claim("a/claim-devworkspace", labels=labels)
    assert (world.verdict(custom), world.verdict(default)) == ("parked/workspace", "unused/dangling")
    world.remove("DevWorkspace")
    assert world.verdict(custom) == "unused/dangling"


def test_a_config_that_may_not_be_the_global_one_keeps_both_claims(world, workspace):
    config(world, f"somewhere/{GLOBAL}", pvcName="home")
    assert {world.verdict(world.claim(f"a/{name}")) for name in ("home", "claim-devworkspace")} == {
        "parked/workspace"
    }


def test_an_external_config_falls_back_when_it_is_missing_or_silent(world, workspace):
    workspace["spec"]["template"]["attributes"][f"{DOMAIN}/devworkspace-config"] = {
        "name": "c",
        "namespace": "b",
    }
    world.claim("a/claim-devworkspace")
    assert world.verdict() == "parked/workspace"
    external = config(world, "b/c")
    assert world.verdict() == "parked/workspace"
    external["config"]["workspace"]["pvcName"] = "other"
    assert world.verdict() == "unused/dangling"


def test_a_claim_does_not_dangle_while_the_configs_cannot_be_read(world, workspace):
    world.claim("a/home", labels=PER_USER)
    assert world.verdict() == "unused/dangling"
    assert world.verdict(down=["devworkspaceoperatorconfigs"]) == "unknown/source_down"


def attributes(workspace):
    return workspace["spec"]["template"]["attributes"]


def use_an_external_config(world, workspace):
    config(world, "b/c", pvcName="home")
    attributes(workspace)[f"{DOMAIN}/devworkspace-config"] = {"name": "c", "namespace": "b"}


CHANGES = {
    "per-workspace": lambda _, ws: attributes(ws).update({f"{DOMAIN}/storage-type": "per-workspace"}),
    "ephemeral": lambda _, ws: attributes(ws).update({f"{DOMAIN}/storage-type": "ephemeral"}),
    "global pvcName": lambda world, _: config(world, f"openshift-operators/{GLOBAL}", pvcName="home"),
    "external pvcName": use_an_external_config,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(("name", "labels"), [("claim-devworkspace", {}), ("earlier", PER_USER)])
def test_an_earlier_shared_claim_stays_while_a_workspace_may_have_files_on_it(
    world, workspace, change, name, labels
):
    earlier, _ = world.claim(f"a/{name}", labels=labels), world.claim("a/home", labels=PER_USER)
    CHANGES[change](world, workspace)
    assert world.verdict(earlier) == "unused/dangling"  # it has never run on shared storage
    workspace["metadata"]["finalizers"] = [f"storage.{DOMAIN}"]
    assert world.verdict(earlier) == "parked/workspace"
    assert world.verdict(world.claim(f"b/{name}", labels=labels)) == "unused/dangling"
    assert world.verdict(world.claim("a/storage-workspace0123456789abcdef")) == "unused/dangling"
    assert world.verdict(world.claim("a/uploads")) == "unused/unreferenced"
    world.remove("DevWorkspace")
    assert world.verdict(earlier) == "unused/dangling"


def test_its_own_claim_stays_after_a_change_to_shared_storage(world, workspace):
    world.claim(f"a/storage-{workspace['status']['devworkspaceId']}")
    world.claim("a/claim-devworkspace")
    assert world.verdict() == "parked/workspace"


@pytest.mark.parametrize(
    ("storage", "claims", "goes"),
    [
        ("per-user", ["claim-devworkspace"], "that whole claim"),
        ("async", ["claim-devworkspace"], None),
        ("per-user", ["claim-che-workspace"], None),
        ("per-user", ["claim-che-workspace", "claim-devworkspace"], "all of claim claim-devworkspace"),
    ],
)
def test_which_claim_goes_with_the_last_workspace(world, storage, claims, goes):
    world.devworkspace("a/ide", "Stopped", "40d", storage)
    for name in claims:
        world.claim(f"a/{name}")
    text = cli("explain", "dw/ide", "-f", "-", stdin=world.json()).stdout
    assert f"/ on claim {claims[0]}." in text
    assert re.findall(r"shared storage, (.*) is deleted", text) == ([goes] if goes else [])


def test_the_legacy_claim_displaces_the_default(world, workspace):
    world.claim("a/claim-devworkspace")
    world.claim("a/claim-che-workspace")
    assert world.verdict() == "unused/dangling"


def test_an_overridden_id_finds_its_claim_before_the_operator_has_run(world):
    workspace = world.devworkspace("a/ide", "Stopped", "1d", "per-workspace")
    workspace["metadata"]["annotations"] = {f"{DOMAIN}/devworkspace_id_override": "old"}
    del workspace["status"]
    assert world.verdict(world.claim("a/storage-old")) == "parked/workspace"


def test_pod_overrides_on_a_component(world, workspace):
    workspace["spec"]["template"]["components"] = [
        {"attributes": {"pod-overrides": {"spec": mounts("data")}}}
    ]
    world.claim("a/data")
    assert world.verdict() == "parked/workspace"
    assert world.finding(workspace).workspace.claims == ("data",)


@pytest.mark.parametrize(
    ("filters", "mounted"),
    [
        ({"include": "x, i*"}, True),
        ({"include": "x"}, False),
        ({"include": "x, ide"}, True),
        ({"exclude": "*de"}, False),
        ({"exclude": "x"}, True),
    ],
)
def test_automount_filters(world, workspace, filters, mounted):
    annotations = {f"{DOMAIN}/mount-to-devworkspace-{key}": value for key, value in filters.items()}
    world.claim("a/cache", labels={f"{DOMAIN}/mount-to-devworkspace": "true"}, annotations=annotations)
    assert world.verdict() == ("parked/workspace" if mounted else "unused/unreferenced")


@pytest.mark.parametrize(
    ("started", "phase", "condition", "verdict"),
    [
        (True, "Stopped", "False", "running"),
        (False, "Running", "True", "running"),
        (False, "Failed", "False", "stale"),
        (False, "Stopped", "True", "unknown/no_clock"),
    ],
)
def test_the_wish_and_the_phase(world, workspace, started, phase, condition, verdict):
    workspace["spec"]["started"] = started
    workspace["status"].update(phase=phase, conditions=[world.condition("Started", condition, "40d")])
    assert world.verdict(workspace) == verdict


def test_a_stop_time_is_not_passed_off_as_a_start(world, workspace):
    workspace["spec"]["started"] = True
    assert world.since(workspace) is None


def test_the_threshold_is_a_setting(world, workspace):
    assert [world.verdict(workspace, stale_after=days * DAY) for days in (39, 41)] == ["stale", "stopped"]


@pytest.mark.parametrize(
    ("finalizer", "cause"), [(f"storage.{DOMAIN}", "cleanup_running"), ("a.b/c", "foreign_finalizer")]
)
def test_deleted(world, finalizer, cause):
    workspace = world.devworkspace("a/ide", "Terminating", "1h", deleted="1h", finalizers=[finalizer])
    assert world.verdict(workspace) == f"terminating/{cause}"


@pytest.mark.parametrize(
    ("pruner", "days"),
    [
        ({"enable": True}, -10),
        ({"enable": True, "retainTime": 50 * DAY}, 10),
        ({"enable": True, "dryRun": True}, None),
        ({}, None),
    ],
)
def test_the_operators_pruner(world, workspace, pruner, days):
    config(world, f"devworkspace-controller/{GLOBAL}", cleanupCronJob=pruner)
    assert world.finding(workspace).workspace.pruned_from == (days and NOW + days * DAY)


@pytest.mark.parametrize(
    ("annotations", "verdict"), [({}, "running"), ({"kubeflow-resource-stopped": "true"}, "unknown/no_clock")]
)
def test_a_notebook_without_a_stop_time(annotations, verdict):
    world = World("kubeflow-notebooks")
    world.one("Notebook")["metadata"]["annotations"] = annotations
    assert (world.verdict("Notebook"), world.verdict()) == (verdict, "parked/workspace")


def test_a_paused_kubeflow_workspace(world):
    spec = {"paused": True, "podTemplate": {"volumes": {"home": "home", "data": [{"pvcName": "data"}]}}}
    body = {"spec": spec, "status": {"pauseTime": int(NOW - 31 * DAY) * 1000}}
    assert world.verdict(world.add("kubeflow.org/v1beta1/Workspace", "a/lab", body)) == "stale"
    assert {world.verdict(world.claim(f"a/{name}")) for name in ("home", "data")} == {"parked/workspace"}
