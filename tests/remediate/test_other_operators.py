"""Claims that only another operator's object speaks for."""

import json
import re

import pytest
import yaml

from tests.lab import claimwatch, objects
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned
from tests.remediate.site import try_purge

DATABASES = [{"apiGroups": ["undeclared.example.com"], "resources": ["databases"], "verbs": ["list"]}]


def database(site, claim, namespace=None):
    spec = {"storage": {"existing": claim["metadata"]["name"]}}
    return site.api.create(objects.build("Database", "main", namespace or site.namespace, spec=spec))


def let_search_databases(site, user=None):
    site.api.grant(user := user or site.user, DATABASES)
    eventually(lambda: site.api.may(user, "list", "undeclared.example.com", "databases"))


def previewed(site, tmp_path):
    (tmp_path / "policy.yaml").write_text(site.policy_text(policies.orphans()))
    result = claimwatch.run(
        "scan", "-o", "json", "--policy", tmp_path / "policy.yaml", "--kubeconfig", site.kubeconfig
    )
    return json.loads(result.stdout)["policy"]


def test_an_undeclared_object_stops_the_removal_of_the_claim_that_it_names(site, install, tmp_path):
    install("Database")
    site.api.grant(site.user, DATABASES)
    named, other, replica = site.tekton_claim(), site.tekton_claim(), site.replica(policies.orphans())
    database(site, named), database(site, other, site.api.namespace())
    place = "Database.undeclared.example.com main has its name at spec.storage.existing"

    (rule,) = previewed(site, tmp_path)["rules"]
    assert [each["uid"] for each in rule["would_go"]] == [other["metadata"]["uid"]]
    assert rule["refused"] == []  # it is parked/named, which no rule takes
    assert (
        place
        in claimwatch.run("explain", "pvc", named["metadata"]["name"], "--kubeconfig", site.kubeconfig).stdout
    )
    assert replica.alert(named) == ["refused/in_use"] and site.is_untouched(named)
    assert place in replica.decisions[0]["detail"]
    assert replica.alert(other) == ["acted/removed"]


def test_a_kind_that_may_not_be_listed_is_named_and_stops_only_what_is_not_proven(
    site, install, tmp_path, caplog
):
    install("Database")
    claim, kind = site.tekton_claim(), "databases.undeclared.example.com"
    database(site, claim)
    assert kind in previewed(site, tmp_path)["unsearched"]
    assert (
        kind
        in claimwatch.run("explain", "pvc", claim["metadata"]["name"], "--kubeconfig", site.kubeconfig).stdout
    )
    assert site.replica(policies.orphans()).alert(claim) == ["acted/removed"]
    assert kind in caplog.text

    idle, replica = site.claim(), site.replica(policies.unused())
    assert replica.alert(idle) == ["refused/unsearched"]
    (value,) = re.findall(r"`remediator\.(.*)`", replica.decisions[0]["detail"])
    site.upgrade(**yaml.safe_load(value))
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "databases"))
    assert not site.api.may(site.user, "list", "", "secrets", site.namespace)
    replica.remove(idle)


def test_one_that_comes_during_the_window_stops_the_purge(site, due, install):
    install("Database")
    site.api.grant(site.user, DATABASES)
    files, user = site.files(due), database(site, due)
    assert try_purge(site) == ["refused/in_use"] and site.files(due) == files
    site.api.delete(user)
    assert try_purge(site) == []
    site.clock.advance("7d1m")
    assert try_purge(site) == ["acted/purged"]


def test_one_that_names_a_workspaces_claim_stops_the_prune(site, install):
    install("Database")
    site.api.grant(site.user, DATABASES)
    workspace, replica = site.workspace(), site.replica(policies.stale())
    user = database(site, site.operator.claim(workspace))
    assert replica.alert(workspace) == ["refused/in_use"]
    site.api.delete(user)
    site.clock.advance("35d1m")  # that user has started its wait again
    replica.remove(workspace)


def test_a_kind_whose_list_fails_stops_the_removal(site, install):
    install("Database")
    site.api.grant(site.user, DATABASES)
    claim, replica = site.tekton_claim(), site.replica(policies.orphans())
    site.api.create(objects.build("Database", "main", site.namespace))
    definition = site.api.get("CustomResourceDefinition", "databases.undeclared.example.com")
    (stored,) = definition["spec"]["versions"]
    # A Service that does not exist, so that no conversion can succeed.
    webhook = {
        "clientConfig": {"service": {"namespace": site.namespace, "name": "gone"}},
        "conversionReviewVersions": ["v1"],
    }
    broken = {
        "versions": [stored | {"served": False}, stored | {"name": "v2", "storage": False}],
        "conversion": {"strategy": "Webhook", "webhook": webhook},
    }
    site.api.patch(definition, {"spec": broken})
    eventually(lambda: site.api.serves("/apis/undeclared.example.com/v2"))
    try:
        assert replica.alert(claim) == ["refused/source_down"] and site.is_untouched(claim)
    finally:
        site.api.patch(
            definition, {"spec": {"versions": [stored], "conversion": {"strategy": "None", "webhook": None}}}
        )


def test_a_fresh_look_sees_declared_objects_wherever_they_are(site, install):
    claims, replica = [site.tekton_claim() for _ in range(4)], site.replica(policies.orphans())
    replica.look()
    install("VirtualMachine", "ClusterWorkflowTemplate")
    specs = [objects.pod_spec([each["metadata"]["name"]]) for each in claims]
    site.api.create(
        objects.build("VirtualMachine", "vm", site.namespace, spec={"template": {"spec": specs[0]}})
    )
    site.api.create(objects.build("ClusterWorkflowTemplate", "etl", spec=specs[1]))
    source = {"source": {"pvc": {"namespace": site.namespace, "name": claims[2]["metadata"]["name"]}}}
    clone = {"dataVolumeTemplates": [{"spec": source}]}
    site.api.create(objects.build("VirtualMachine", "clone", site.api.namespace(), spec=clone))
    outcomes = [replica.alert(each, look=False) for each in claims]
    assert outcomes == [["refused/verdict_changed"]] * 3 + [["acted/removed"]]


def test_a_custom_object_that_asks_for_a_released_volume_keeps_it(site, install):
    install("Database")
    let_search_databases(site)
    asked, plain = claims = [site.claim(storage_class=site.retaining) for _ in "ab"]
    files = site.files(asked)
    for claim in claims:
        site.drop(claim)
    clean(site, policies.volumes())
    volume = site.volume(asked)
    database(site, volume)
    site.clock.advance("7d1m")
    assert clean(site, policies.volumes()).left == {name_of(volume): "in_use"}
    site.wait_until_destroyed(plain)
    assert site.reclaim_policy(asked) == "Retain" and site.files(asked) == files


def test_an_undeclared_set_keeps_the_claims_that_its_templates_make(site, install):
    install("Database")
    let_search_databases(site)
    others = ("data-db-old", "data-db2-0", "logs-db-0")
    for name in ("data-db-0", "data-db-0-1", *others):
        site.claim(name)
    templates = ["odd", {"metadata": None}, {"metadata": {"name": "data"}}]
    spec = {"replicas": 0, "volumeClaimTemplates": templates}
    site.api.create(objects.build("Database", "db", site.namespace, spec=spec))
    assert planned(site, policies.unused()).steps == dict.fromkeys(others, "notice")


@pytest.mark.parametrize("arrives", ["before", "in the window"])
def test_what_an_ended_run_has_made_keeps_the_claim_that_it_names(site, install, arrives):
    install("Database", "Workflow")
    let_search_databases(site)
    named, plain = claims = [site.claim() for _ in "ab"]
    rule, files = policies.parked("run_ended"), site.files(named)
    run, _ = map(site.workflow, claims)
    made = {"spec": {"storage": {"existing": name_of(named)}}, "ownerReferences": objects.owned_by(run)}
    made = objects.build("Database", "main", site.namespace, **made)
    if arrives == "before":
        site.api.create(made)
        shown = claimwatch.run("explain", "pvc", name_of(named), "--kubeconfig", site.kubeconfig)
        assert "parked/named" in shown.stdout
    clean(site, rule)
    site.clock.advance("3d1m")
    clean(site, rule)
    site.wait_until_released(plain)
    if arrives != "before":
        site.wait_until_released(named)
        site.api.create(made)
    site.clock.advance("7d1m")
    assert clean(site, rule).left == {name_of(named): "in_use"}
    site.wait_until_destroyed(plain)
    assert site.files(named) == files


@pytest.mark.parametrize(
    ("key", "rest", "kept"),
    [
        ("scaleTargetRef", {"jobs": [{"schedule": "0 0 0 1 11 *", "targetSize": 5}]}, True),
        ("scaleTargetRef", {"scaleTargetRef": {"kind": "statefulset", "name": "db"}}, True),
        ("targetRef", {"constraints": {"maxReplicas": 5}}, True),
        ("targetRef", {"updatePolicy": {"updateMode": "Auto"}}, False),  # which adds no replica
    ],
)
def test_an_undeclared_autoscaler_keeps_the_claims_of_its_set(site, install, key, rest, kept):
    install("Database")
    let_search_databases(site)
    site.stateful_set()
    for name in ("data-db-2", "data-db2-0"):
        site.claim(name)
    spec = {key: {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "db"}} | rest
    site.api.create(objects.build("Database", "scaler", site.namespace, spec=spec))
    run = planned(site, policies.parked("surplus_replica"), policies.unused())
    assert run.left == ({"data-db-2": "in_use"} if kept else {})
    assert run.steps["data-db2-0"] == "notice"
