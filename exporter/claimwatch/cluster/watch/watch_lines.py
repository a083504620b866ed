"""The lines of a watch, read in batches: waking up for each event costs more than the event does."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

import aiohttp

from claimwatch.cluster.api.client import READ_BYTES
from claimwatch.cluster.api.ticks import next_tick

GATHER_TIME = 0.2
# With this much waiting, read on at once. A full read must reach it, even after TLS has taken its share.
_BACKLOG_BYTES = READ_BYTES * 4 // 5


def _wake_at(connection: socket.socket | None, size: int) -> None:
    """Have the kernel keep quiet until so many bytes have come. Where it cannot, we only wake more often."""
    if connection:
        with contextlib.suppress(OSError):
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)


async def watch_lines(response: aiohttp.ClientResponse) -> AsyncIterator[bytearray]:
    transport = response.connection.transport if response.connection else None
    connection = transport.get_extra_info("socket") if transport else None
    buffer = bytearray()
    async for chunk in response.content.iter_chunked(_BACKLOG_BYTES):
        buffer += chunk
        if b"\n" not in chunk:
            continue
        *lines, buffer = buffer.split(b"\n")
        for line in filter(bytearray.strip, lines):
            yield line
        if len(chunk) >= _BACKLOG_BYTES:
            await asyncio.sleep(0)  # even then, scrapes and probes get their turn
            continue
        _wake_at(connection, _BACKLOG_BYTES)
        try:
            await next_tick(GATHER_TIME)  # so that all busy watches wake together
        finally:
            _wake_at(connection, 1)
    if buffer.strip():
        yield buffer
