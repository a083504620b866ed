"""Platforms come, and change, while the exporter runs."""

import pytest

from tests.cluster.support import exported_verdict, run_claim_name, sources_down, stopped_workspace
from tests.lab import objects
from tests.lab.control_plane import ControlPlane
from tests.lab.crds import crd
from tests.lab.wait import eventually_equal

BOUND = {"phase": "Bound"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("no-crds"), bare=True, crds=False) as plane:
        yield plane


@pytest.fixture
def exporter(cluster, start_claimwatch):
    return start_claimwatch("serve", "--kubeconfig", cluster.kubeconfig)


def evidence(exporter, obj):
    return " ".join(exporter.finding(obj)["evidence"])


def test_installing_a_platform_brings_its_verdicts(api, namespace, exporter):
    shared = api.create(objects.claim("claim-devworkspace", namespace, status=BOUND))
    eventually_equal(lambda: (exporter.finding(shared) or {}).get("state"), "unused")
    sources = exporter.report()["sources"]
    assert (sources["devworkspaces"], sources["pipelineruns"]) == ("absent", "absent")
    assert sources_down(exporter) == set()

    api.install_crds("DevWorkspace", "PipelineRun")
    workspace = api.create(stopped_workspace("ide", namespace, days=40))
    run = api.create(objects.pipeline_run("build", namespace, ended=objects.ago(days=1)))
    scratch = api.create(
        objects.claim(run_claim_name(run), namespace, ownerReferences=objects.owned_by(run), status=BOUND)
    )
    eventually_equal(
        lambda: [exported_verdict(exporter, obj) for obj in (workspace, shared, scratch)],
        ["stale", "parked/workspace", "orphaned/run_finished"],
    )


def test_an_unknown_api_version_makes_idle_claims_unknown_and_is_named(api, namespace, exporter):
    claim = api.create(objects.claim("home", namespace, status=BOUND))
    eventually_equal(lambda: exported_verdict(exporter, claim), "unused/unreferenced")
    api.install_crds("Notebook", version="v9")
    try:
        eventually_equal(lambda: exporter.report()["sources"]["notebooks"], "unsupported")
        eventually_equal(lambda: exported_verdict(exporter, claim), "unknown/source_down")
        assert "v9" in evidence(exporter, claim)
        assert sources_down(exporter) == {"notebooks"}
    finally:
        api.delete(crd("Notebook"))
    eventually_equal(lambda: exported_verdict(exporter, claim), "unused/unreferenced")


def test_an_odd_object_blinds_only_its_own_namespace_until_it_is_mended(api, namespace, exporter):
    api.install_crds("TaskRun")
    here = api.create(objects.claim("data", namespace, status=BOUND))
    elsewhere = api.create(objects.claim("data", api.namespace(), status=BOUND))
    odd = api.create(objects.build("TaskRun", "misshapen", namespace, spec={"workspaces": "all"}))
    eventually_equal(lambda: exporter.metrics().value("odd_objects", resource="taskruns"), 1)
    eventually_equal(
        lambda: [exported_verdict(exporter, here), exported_verdict(exporter, elsewhere)],
        ["unknown/source_down", "unused/unreferenced"],
    )
    assert "misshapen" in evidence(exporter, here)

    api.patch(odd, {"spec": {"workspaces": []}})
    eventually_equal(lambda: exported_verdict(exporter, here), "unused/unreferenced")
