import asyncio

import pytest

from tests.remediate import process
from tests.remediate.site import Site


@pytest.fixture
def cluster(control_plane):
    """Emptied for each test: a volume or an operator config that another left could change the decisions."""
    control_plane.empty()
    return control_plane


@pytest.fixture
def site(cluster, driver, stack):
    return Site(cluster, driver, stack, stack.enter_context(asyncio.Runner()).run)


@pytest.fixture
def start_remediator(site, start_claimwatch, tmp_path):
    def start(*rules, mode="enforce"):
        return start_claimwatch(*process.arguments(site, tmp_path, *rules, mode=mode))

    return start
