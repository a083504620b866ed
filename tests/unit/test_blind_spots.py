"""Lack of evidence gives `unknown`, and only where the evidence was needed."""

import msgspec
import pytest

from claimwatch.cluster.decode import decode_envelope
from tests.unit.world import World

REFERRERS = [
    *("pods", "persistentvolumeclaims", "volumesnapshots"),
    *(
        "deployments",
        "statefulsets",
        "daemonsets",
        "replicasets",
        "replicationcontrollers",
        "jobs",
        "cronjobs",
    ),
    *("devworkspaces", "pipelineruns", "taskruns", "customruns", "notebooks", "workspaces"),
]


@pytest.mark.parametrize("source", REFERRERS)
@pytest.mark.parametrize("case", ["unreferenced", "tekton-run-finished", "gitpod-snapshotted"])
def test_unused_and_orphaned_need_everything_that_can_refer_to_a_claim(case, source):
    finding = World(case).finding(down=[source])
    assert (finding.verdict, finding.since) == ("unknown/source_down", None)
    assert source in finding.evidence[0]


@pytest.mark.parametrize(
    ("case", "kind", "needed", "irrelevant"),
    [
        ("unreferenced", "PersistentVolumeClaim", "pods", "storageclasses"),
        ("pending-class-missing", "PersistentVolumeClaim", "storageclasses", "pipelineruns"),
        ("pending-no-default-class", "PersistentVolumeClaim", "storageclasses", "pods"),
        ("pending-node-gone", "PersistentVolumeClaim", "nodes", "events"),
        ("pending-provisioner-silent", "PersistentVolumeClaim", "events", "nodes"),
        ("pending-first-consumer", "PersistentVolumeClaim", "pods", "nodes"),
        ("pending-volume-unavailable", "PersistentVolumeClaim", "persistentvolumes", "events"),
        ("claim-lost", "PersistentVolumeClaim", "persistentvolumes", "pods"),
        ("terminating-finished-pods", "PersistentVolumeClaim", "pods", "events"),
        ("terminating-controller", "PersistentVolumeClaim", "pods", "events"),
        ("volume-provisioner-down", "PersistentVolume", "volumeattachments", "pods"),
        ("devworkspace-idle", "DevWorkspace", "devworkspaces", "pods"),
    ],
)
def test_a_verdict_needs_its_own_sources_and_no_others(case, kind, needed, irrelevant):
    world = World(case)
    assert world.verdict(kind, down=[needed]) == "unknown/source_down"
    assert world.verdict(kind, down=[irrelevant]) == world.verdict(kind) != "unknown/source_down"


@pytest.mark.parametrize("case", ["in-use", "holds", "terminating-live-pod", "pending-provisioning-failed"])
def test_what_was_seen_stands(case):
    world = World(case)
    assert world.verdict(down=[*REFERRERS, "events"]) == world.verdict()


def test_an_odd_object_clouds_its_own_namespace_only(world):
    near, far = world.claim("a/data"), world.claim("b/data")
    world.run("PipelineRun", "a/odd")["spec"]["workspaces"] = "source"
    assert (world.verdict(near), world.verdict(far)) == ("unknown/source_down", "unused/unreferenced")
    assert "PipelineRun a/odd cannot be read" in world.finding(near).evidence[0]
    assert "$.spec.workspaces" in world.finding(near).evidence[0]


def test_an_unknown_api_version_is_named(world):
    claim = world.claim("a/data")
    workspace = world.devworkspace("a/ide", "Stopped", "90d")
    workspace["apiVersion"] = "workspace.devfile.io/v3"
    for subject in (claim, workspace):
        assert world.verdict(subject) == "unknown/source_down"
        assert "not workspace.devfile.io/v3" in world.finding(subject).evidence[0]


def test_a_retired_built_in_version_is_not_skipped(world):
    world.claim("a/data")
    world.add("extensions/v1beta1/Deployment", "a/web", {})
    assert "not extensions/v1beta1" in world.finding().evidence[0]


def test_the_same_kind_in_another_group_is_ignored(world):
    world.claim("a/data")
    world.add("batch.volcano.sh/v1alpha1/Job", "a/job", {"spec": {"template": 7}})
    assert world.verdict() == "unused/unreferenced"


def test_an_odd_claim_is_reported_and_hides_no_other(world):
    odd, used = world.pending("a/odd", "10GB"), world.claim("a/data")
    world.pod("a/app", "data")
    assert "'10GB' is not a quantity" in world.finding(odd).evidence[0]
    assert world.verdict(used) == "in_use/pod"


def test_an_unreadable_pod_may_hold_a_claim_that_a_stranger_also_holds(world):
    world.claim("a/data", deleted="1h", finalizers=["kubernetes.io/pvc-protection", "example.com/x"])
    causes = [each.cause for each in world.finding(down=["pods"]).blockers]
    assert causes == ["foreign_finalizer", "source_down"]


def test_an_absurdly_nested_object_hides_nothing_else_in_a_reply():
    deep = "[" * 20_000 + '"]\\""' + "]" * 20_000
    reply = f'{{"items": [{{"name": "[", "free": {deep}}}, {{"name": "next"}}]}}'
    page = decode_envelope(msgspec.json.Decoder(), reply.encode())
    assert [item["name"] for item in page["items"]] == ["[", "next"]
