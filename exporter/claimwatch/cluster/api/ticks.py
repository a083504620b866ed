"""Waking together."""

import asyncio
import time


async def next_tick(interval: float) -> None:
    """Sleeps for at most `interval`. All who wait with the same one wake at the same moment."""
    await asyncio.sleep(interval - time.monotonic() % interval)
