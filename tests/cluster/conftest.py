import re

import pytest

from tests.lab.claimwatch import Claimwatch
from tests.lab.control_plane import ControlPlane
from tests.lab.monitoring import Prometheus
from tests.lab.proxy import Proxy
from tests.lab.wait import eventually
from tests.unit.world import cli


@pytest.fixture(scope="module")
def private_cluster(tmp_path_factory):
    """A bare control plane that a test may break."""
    # With snapshots in its cache, the API server would go on serving pages that etcd has compacted away.
    flags = ["--feature-gates=ListFromCacheSnapshot=false"]
    with ControlPlane(tmp_path_factory.mktemp("private"), bare=True, apiserver_flags=flags) as plane:
        yield plane


@pytest.fixture
def proxy(stack, cluster):
    return stack.enter_context(Proxy(cluster))


@pytest.fixture(scope="module")
def exporter(cluster, tmp_path_factory):
    with Claimwatch(
        tmp_path_factory.mktemp("exporter"), "serve", "--kubeconfig", cluster.kubeconfig
    ) as process:
        yield process


@pytest.fixture(scope="module")
def prometheus(exporter, tmp_path_factory):
    with Prometheus(
        tmp_path_factory.mktemp("prometheus"), {"claimwatch": [exporter.address]}, interval="500ms"
    ) as server:
        yield server


@pytest.fixture
def explain(cluster):
    def run(obj, kubeconfig=cluster.kubeconfig):
        metadata = obj["metadata"]
        scope = ["-n", metadata["namespace"]] if "namespace" in metadata else []
        return cli("explain", obj["kind"], metadata["name"], *scope, "--kubeconfig", kubeconfig).output

    return run


@pytest.fixture
def follow(explain, shell):
    """Waits for an object's verdict, and runs every command that `explain` then prints."""

    def run(obj, verdict):
        def told():
            text = explain(obj)
            assert text.splitlines()[0].endswith(f": {verdict}"), text
            return text

        text = eventually(told, interval=0.5)
        result = shell("\n".join(re.findall(r"^  (kubectl .*)", text, re.M)))
        assert result.returncode == 0, text + result.stderr
        return text

    return run
