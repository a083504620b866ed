"""Polling, so that no test depends on how fast the machine is."""

import time

from requests import ConnectionError as Unreachable


def eventually(check, timeout=60, interval=0.1):
    """Returns check()'s first truthy result. A failed assertion or a refused connection means "not yet"."""
    began = time.monotonic()
    while True:
        failure = None
        try:
            if result := check():
                return result
        except (AssertionError, ConnectionError, Unreachable) as error:
            result, failure = error, error
        waited = time.monotonic() - began
        if waited > timeout:
            raise AssertionError(f"not so after {timeout} s; last result: {result!r}") from failure
        # A long wait looks less often, and leaves the cores to what it is waiting for.
        time.sleep(max(interval, min(waited / 10, 0.5)))


def eventually_equal(read, expected, timeout=60, interval=0.1):
    """Like eventually, but a failure shows what was read last."""

    def check():
        actual = read()
        assert actual == expected, f"expected {expected!r}, got {actual!r}"
        return True

    eventually(check, timeout, interval)


def consistently(check, seconds=2, interval=0.1):
    """Asserts that check() stays truthy for a while."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        result = check()
        assert result, f"stopped being so: {result!r}"
        time.sleep(interval)
