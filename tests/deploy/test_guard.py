"""The quarantine's guard as Helm installs it, on a real API server."""

import json
import re

import pytest

from claimwatch.model.holds import QUARANTINED
from claimwatch.remediate.admission import GUARD, NAME
from deploy.generate import CHART, EXAMPLES, PLACEHOLDER_IMAGE, ChartError, helm
from tests.deploy import chart
from tests.deploy.chart import REMEDIATOR
from tests.deploy.test_docs import PAGE
from tests.lab import objects
from tests.lab.api import ApiError, account_user, path_of, unique
from tests.lab.wait import eventually

COLLECTIONS = {resource: "/" + "/".join(resource.path("")) for resource in GUARD}
PATHS = [f"{collection}/{NAME}" for collection in COLLECTIONS.values()]
SPECS = [manifest["spec"] for manifest in GUARD.values()]
KINDS = {resource.kind for resource in GUARD}
TO_DELETE = """kubectl patch pv $PV --patch '{"spec": {"persistentVolumeReclaimPolicy": "Delete"}}'"""
LOSSES = {
    "apply": "kubectl apply --filename export.json",
    "server-side apply": "kubectl apply --server-side --force-conflicts --filename export.json",
    "replace": "kubectl replace --filename export.json",
    "forced replace": "kubectl replace --force --filename export.json",
    "patch": TO_DELETE,
    "delete": "kubectl delete pv $PV",
    "collection": 'kubectl delete --raw "/api/v1/persistentvolumes?fieldSelector=metadata.name%3D$PV"',
}


def stored(api, *keys):
    parts = [api.request("GET", path) for path in PATHS]
    for key in keys:
        parts = [part[key] for part in parts]
    return parts


def policy_of(api, volume):
    """None once it is deleted."""
    found = api.reread(volume)
    if found and "deletionTimestamp" not in found["metadata"]:
        return found["spec"]["persistentVolumeReclaimPolicy"]
    return None


def uninstall(cluster, namespace):
    helm("uninstall", "claimwatch", f"--namespace={namespace}", f"--kubeconfig={cluster.kubeconfig}")


@pytest.fixture
def no_guard(cluster):
    cluster.kubectl("delete", "--ignore-not-found", *(f"{kind}/{NAME}" for kind in KINDS))


@pytest.mark.usefixtures("no_guard")
class TestInstalling:
    @pytest.mark.parametrize("example", ["remediator.yaml", "cronjob.yaml"])
    def test_it_comes_with_the_remediator_and_outlives_it(self, example, cluster, api, namespace):
        chart.install(cluster.kubeconfig, namespace)
        assert not any(map(api.serves, PATHS))
        chart.install(cluster.kubeconfig, namespace, example)
        assert stored(api, "spec") == SPECS
        first = stored(api, "metadata", "uid")

        chart.install(cluster.kubeconfig, namespace, replicas=1)  # the remediator is off again
        chart.install(cluster.kubeconfig, namespace, example)
        uninstall(cluster, namespace)
        assert stored(api, "metadata", "uid") == first
        chart.install(cluster.kubeconfig, namespace, example)
        assert stored(api, "metadata", "uid") == first

    @pytest.mark.parametrize("made", [1, 2])
    def test_what_clean_has_made_is_left_alone_and_completed(self, made, cluster, api, namespace):
        before = [api.request("POST", COLLECTIONS[each], GUARD[each]) for each in list(GUARD)[:made]]
        for _ in ("install", "upgrade"):
            release = chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
            assert len(release.kinds & KINDS) == len(GUARD) - made
        assert stored(api, "spec") == SPECS
        assert stored(api, "metadata", "uid")[:made] == [each["metadata"]["uid"] for each in before]

    def test_a_second_release_shares_it(self, cluster, api):
        first, second = api.namespace(), api.namespace()
        for namespace in (first, second):
            chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
        uninstall(cluster, first)
        chart.install(cluster.kubeconfig, second, remediator=REMEDIATOR)
        assert stored(api, "spec") == SPECS

    def test_an_upgrade_brings_back_a_deleted_part(self, cluster, api, namespace):
        chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
        api.request("DELETE", PATHS[-1])
        chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
        assert stored(api, "spec") == SPECS

    def test_the_remediator_may_read_it_and_not_change_it(self, cluster, api, namespace):
        chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
        remediator = cluster.client(api.token("claimwatch-remediator", namespace))
        eventually(lambda: all(map(remediator.serves, PATHS)))
        user = account_user("claimwatch-remediator", namespace)
        assert not any(api.may(user, "create", each.group, each.plural) for each in GUARD)
        for path in PATHS:
            for request in (["DELETE", path], ["PATCH", path, {}, "application/merge-patch+json"]):
                with pytest.raises(ApiError, match=": 403 "):
                    remediator.request(*request)


def test_a_template_has_it_only_with_the_remediator():
    release = chart.render(remediator=REMEDIATOR)
    assert [part["spec"] for resource in GUARD for part in release.all(resource.kind)] == SPECS
    assert not chart.render().kinds & KINDS


def test_a_cluster_without_admission_policies_gets_the_exporter_and_is_told_why_not_the_remediator():
    old = ["template", CHART, f"--set=image.repository={PLACEHOLDER_IMAGE}", "--kube-version=1.29.4"]
    old.append("--api-versions=apps/v1/Deployment")
    assert "kind: Deployment" in helm(*old)
    with pytest.raises(ChartError, match=r"needs Kubernetes 1\.30.*1\.29\.4.*remediator\.enabled=false"):
        helm(*old, f"--values={EXAMPLES / 'cronjob.yaml'}")


def test_the_manual_lists_the_volumes_in_quarantine_and_removes_the_guard(cluster, api, namespace, shell):
    chart.install(cluster.kubeconfig, namespace, remediator=REMEDIATOR)
    marked, plain = unique("marked"), unique("plain")
    api.create(objects.volume(marked, annotations={QUARANTINED: "record"}))
    api.create(objects.volume(plain, annotations={"team": "a"}))
    result = shell(re.search(r"## The guard\n.*?```sh\n(.*?)```", PAGE, re.DOTALL)[1])
    assert marked in result.stdout and plain not in result.stdout, result.stderr
    assert not any(map(api.serves, PATHS))


class TestInForce:
    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def installed(cls, cluster):
        api = cluster.api
        chart.install(cluster.kubeconfig, api.namespace(), remediator=REMEDIATOR)
        probe = api.create(objects.volume(unique("probe"), annotations={QUARANTINED: "record"}))

        def is_refused():
            try:
                api.request("DELETE", path_of(probe["kind"], probe["metadata"]["name"]), dryRun="All")
            except ApiError as error:
                return NAME in str(error)
            return False

        eventually(is_refused)

    @pytest.fixture
    def volume(self, api, tmp_path):
        """A `Retain` volume, and in export.json a backup from when it was `Delete`."""
        name = unique("disk")
        (tmp_path / "export.json").write_text(json.dumps(objects.volume(name, policy="Delete")))
        return api.wait_for_phase(api.create(objects.volume(name)), "Available")

    @pytest.fixture
    def run(self, shell, volume):
        return lambda script: shell(script, PV=volume["metadata"]["name"])

    @pytest.mark.parametrize("loss", LOSSES)
    def test_it_refuses_for_a_marked_volume_until_its_advice_is_followed(self, loss, api, volume, run):
        api.patch(volume, {"metadata": {"annotations": {QUARANTINED: "record"}}})
        refused = run(LOSSES[loss])
        assert refused.returncode and policy_of(api, volume) == "Retain"
        assert QUARANTINED in api.reread(volume)["metadata"]["annotations"]
        assert f"`claimwatch restore pv/{volume['metadata']['name']}`" in refused.stderr

        unmark = re.search(r"`(kubectl annotate .*?)`", refused.stderr)[1]
        allowed = run(f"{unmark}; {LOSSES[loss]}")
        assert allowed.returncode == 0, allowed.stderr
        assert policy_of(api, volume) in ("Delete", None)

    def test_a_marked_volume_still_takes_labels_and_holds(self, api, volume, run):
        api.patch(volume, {"metadata": {"annotations": {QUARANTINED: "record"}}})
        result = run("kubectl label pv $PV team=a; kubectl annotate pv $PV claimwatch.io/keep=true")
        assert result.returncode == 0, result.stderr
        metadata = api.reread(volume)["metadata"]
        assert (metadata["labels"]["team"], metadata["annotations"]["claimwatch.io/keep"]) == ("a", "true")

    def test_a_volume_that_was_never_marked_goes_as_usual(self, api, volume, run):
        result = run(f"{TO_DELETE}; kubectl delete pv $PV")
        assert result.returncode == 0 and api.reread(volume) is None, result.stderr
