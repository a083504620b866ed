import asyncio

import pytest

from tests.lab.control_plane import ControlPlane
from tests.remediate import process
from tests.remediate.site import Site


@pytest.fixture(scope="package")
def cluster(tmp_path_factory):
    """A control plane of our own: an operator config that another test left would change the decisions."""
    with ControlPlane(tmp_path_factory.mktemp("remediation")) as plane:
        yield plane


@pytest.fixture
def site(cluster, driver, stack):
    return Site(cluster, driver, stack, stack.enter_context(asyncio.Runner()).run)


@pytest.fixture
def start_remediator(site, start_claimwatch, tmp_path):
    def start(*rules, mode="enforce"):
        return start_claimwatch(*process.arguments(site, tmp_path, *rules, mode=mode))

    return start
