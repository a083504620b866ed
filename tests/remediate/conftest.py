import asyncio

import pytest

from tests.remediate import policies, process
from tests.remediate.replica import Clock
from tests.remediate.site import Site


@pytest.fixture
def cluster(control_plane):
    """Emptied for each test: a volume or an operator config that another left could change the decisions."""
    control_plane.empty()
    return control_plane


@pytest.fixture
def clock(stack):
    return Clock(stack)


@pytest.fixture
def site(cluster, clock, driver, stack):
    """The clock comes first and so goes last: freezegun fails a thread that reads the time as it stops."""
    return Site(cluster, driver, stack, stack.enter_context(asyncio.Runner()).run, clock)


@pytest.fixture
def start_remediator(site, start_claimwatch, tmp_path):
    def start(*rules, mode="enforce"):
        return start_claimwatch(*process.arguments(site, tmp_path, *rules, mode=mode))

    return start


@pytest.fixture
def due(site):
    """A removed claim whose window has ended."""
    claim = site.tekton_claim()
    site.replica(policies.orphans()).remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("7d1m")
    return claim


@pytest.fixture
def pruned(site):
    """A workspace that was pruned from beside a sibling, and its files."""
    workspace = site.workspace("per-user")
    site.workspace("per-user", stopped_days_ago=None)
    files = site.workspace_files(workspace)
    site.replica(policies.stale(snapshot_class="lab")).remove(workspace)
    site.kubelet.resume()
    return workspace, files
