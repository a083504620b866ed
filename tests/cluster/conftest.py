import pytest

from tests.lab.control_plane import ControlPlane
from tests.lab.proxy import Proxy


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
