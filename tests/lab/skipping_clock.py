"""Runs claimwatch with a monotonic clock that each SIGUSR1 moves on by the seconds in the first argument.

A clock that ran fast all the time would also shorten the timeouts that a busy machine needs.
"""

import asyncio
import runpy
import signal
import sys
import time


def skip_on_signal(seconds):
    real, skipped = time.monotonic, []

    def skip(*_):
        skipped.append(seconds)
        # The event loop is asleep until the next timer by the old time.
        asyncio.get_running_loop().call_soon_threadsafe(lambda: None)

    time.monotonic = lambda: real() + sum(skipped)
    signal.signal(signal.SIGUSR1, skip)


if __name__ == "__main__":
    skip_on_signal(float(sys.argv.pop(1)))
    runpy.run_module("claimwatch", run_name="__main__")
