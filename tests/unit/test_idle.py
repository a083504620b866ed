"""Workloads that keep claims, and the waste that hides behind `parked`."""

import pytest

from claimwatch.demo.builder import mounts, owner
from tests.unit.world import DAY, Watched, previewed

TEMPLATE = {"spec": {"replicas": 0, "template": {"spec": mounts("data")}}}
HOME = {"labels": {"com.coder.resource": "true"}}


def stateful_set(world, name="db", template="data", **spec):
    templates = {"volumeClaimTemplates": [{"metadata": {"name": template}}]}
    return world.add("apps/v1/StatefulSet", f"a/{name}", {"spec": templates | spec})


def test_a_replication_controller_keeps_what_it_names_and_what_it_owns(world):
    controller = world.add("v1/ReplicationController", "a/web", TEMPLATE)
    claims = (
        world.claim("a/data"),
        world.claim("a/owned", ownerReferences=owner(controller)),
        world.claim("a/b"),
    )
    assert list(map(world.verdict, claims)) == ["parked/template", "parked/owner", "unused/unreferenced"]


@pytest.mark.parametrize(
    ("parent", "state"),
    [
        ("argoproj.io/v1alpha1/Rollout", "parked"),
        ("example.com/v1/Deployment", "parked"),
        ("apps/v1/Deployment", "unused"),
    ],
)
def test_a_replica_set_keeps_its_claim_unless_a_deployment_owns_it(world, parent, state):
    world.claim("a/data")
    world.add(
        "apps/v1/ReplicaSet", "a/web-1", TEMPLATE, ownerReferences=owner(world.add(parent, "a/web", {}))
    )
    assert world.finding().state == state


@pytest.mark.parametrize(
    ("spec", "surplus"),
    [
        ({"replicas": 2}, [2, 3]),
        ({"replicas": 2, "ordinals": {"start": 1}}, [0, 3]),
        ({"replicas": 0}, []),
        ({}, []),
    ],
)
def test_a_replica_outside_the_range_is_surplus(world, tmp_path, spec, surplus):
    stateful_set(world, **spec)
    findings = [world.finding(world.claim(f"a/data-db-{ordinal}")) for ordinal in range(4)]
    assert [each.cause for each in findings] == [
        "surplus_replica" if n in surplus else "template" for n in range(4)
    ]
    assert [n for n, each in enumerate(findings) if each.needs_attention] == surplus
    assert previewed(world, tmp_path) == {}


def test_any_other_reason_outranks_a_surplus(world):
    stateful_set(world, "b-c", "a", replicas=1)
    claim = world.claim("a/a-b-c-1")
    assert world.verdict(claim) == "parked/surplus_replica"
    world.snapshot("a/backup", "a-b-c-1", ready=False)
    assert world.verdict(claim) == "parked/source"
    stateful_set(world, "c", "a-b", replicas=2)
    assert world.verdict(claim) == "parked/template"


@pytest.mark.parametrize(
    ("marks", "idle", "waste"),
    [
        (HOME, "31d", True),
        (HOME, "29d", False),
        (HOME, "", False),
        (HOME | {"annotations": {"claimwatch.io/keep": "true"}}, "31d", False),
    ],
)
def test_a_parked_claim_needs_attention_past_stale_after(world, tmp_path, marks, idle, waste):
    world.claim("a/data", idle=idle, **marks)
    finding = world.finding()
    assert (finding.state, finding.needs_attention) == ("parked", waste)
    assert ("no pod has used it for more than 30d" in finding.evidence) == waste
    assert not world.finding(down=["pods"]).needs_attention
    assert None not in previewed(world, tmp_path).values()


def test_a_workspaces_claim_is_left_to_its_workspace(world):
    world.devworkspace("a/ide", "Stopped", "90d")
    claim = world.claim("a/claim-devworkspace", idle="90d")
    assert (world.verdict(claim), world.finding(claim).needs_attention) == ("parked/workspace", False)


def test_the_exporter_counts_from_what_it_has_seen(world):
    claim = world.claim("a/data", **HOME)
    watched = Watched(world.objects)
    assert not watched.after(29 * DAY).finding(claim).idle
    assert watched.after(2 * DAY).finding(claim).idle
    pod = world.pod("a/visit", "data")
    watched.put(pod)
    watched.put(pod, deleted=True)
    assert not watched.after().finding(claim).idle
