from email.utils import formatdate

import pytest

from claimwatch.cluster.api.clock import ServerClock
from claimwatch.model.errors import ClaimwatchError
from tests.unit.world import DAY, NOW


def test_it_follows_the_server_but_does_not_run_back_for_a_rounded_second():
    clock = ServerClock()
    for said, believed in [(NOW, NOW), (NOW - 1, NOW), (NOW + DAY, NOW + DAY), (NOW, NOW)]:
        clock.note(formatdate(said, usegmt=True))
        clock.note("garbled")
        assert believed <= clock() < believed + 600


def test_it_never_falls_back_on_this_machines_time():
    clock = ServerClock()
    clock.note("")
    with pytest.raises(ClaimwatchError, match="no Date header"):
        clock()
