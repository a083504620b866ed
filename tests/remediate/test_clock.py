"""The clock that the other tests move."""

import contextlib
import time
from datetime import datetime

import pytest

from tests.lab import objects
from tests.remediate.replica import Clock

DAY = 86400


def readings():
    return time.time(), time.monotonic(), datetime.fromisoformat(objects.ago()).timestamp()


def test_it_moves_the_wall_clock_until_the_test_ends_but_no_timeout_and_no_date_of_the_lab():
    before = readings()

    def days_passed():
        return [round((now - then) / DAY) for now, then in zip(readings(), before, strict=True)]

    with contextlib.ExitStack() as stack:
        clock = Clock(stack)
        clock.advance("8d")
        assert days_passed() == [8, 0, 0]
        assert clock() == pytest.approx(before[0] + 8 * DAY, abs=3600)
    assert days_passed() == [0, 0, 0]
