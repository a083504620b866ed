"""Sending a large reply without holding up the watch, however slowly it is read."""

import asyncio
import re
import time
from collections.abc import Iterable

from aiohttp import web

_CHUNK = 2**20  # the most that a slow reader ties up
_TURN = 0.01  # seconds spent making pieces before others get a turn
_STALL_LIMIT = 30  # seconds for which a reader may take nothing


def accepts(header: str, token: str) -> bool:
    """The header lists the token, and not with the weight 0."""
    offers = (offer.replace(" ", "").lower().split(";") for offer in header.split(","))
    return any(
        name == token and not any(re.fullmatch(r"q=0\.?0*", each) for each in rest) for name, *rest in offers
    )


async def send(
    request: web.Request, response: web.StreamResponse, pieces: Iterable[bytes]
) -> web.StreamResponse:
    async def write(chunk: list[bytes]) -> None:
        async with asyncio.timeout(_STALL_LIMIT):
            await response.write(b"".join(chunk))

    try:
        await response.prepare(request)
        chunk, size, began = [], 0, time.monotonic()
        for piece in () if request.method == "HEAD" else pieces:
            chunk.append(piece)
            size += len(piece)
            if size >= _CHUNK or time.monotonic() - began > _TURN:
                await write(chunk)
                await asyncio.sleep(0)
                chunk, size, began = [], 0, time.monotonic()
        await write(chunk)
    except (TimeoutError, ConnectionError):
        if request.transport:
            request.transport.abort()
    return response
