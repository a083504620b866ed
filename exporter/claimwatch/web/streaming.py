"""Sending a large reply without holding up the watch, however slowly it is read."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable, Iterable

from aiohttp import web
from aiohttp.typedefs import Handler

Reply = tuple[web.StreamResponse, Iterable[bytes]]
MOST_READERS = 32
# The most that a slow reader ties up. Larger buffers of dropped readers leave holes that malloc cannot reuse.
_CHUNK = 2**17
_TURN = 0.01  # seconds spent making pieces before others get a turn
_STALL_LIMIT = 30  # seconds for which a reader may take nothing
_CROWDED_STALL_LIMIT = 0.25  # the same, while another waits for its place


def accepts(header: str, token: str) -> bool:
    """The header lists the token, and not with the weight 0."""
    offers = (offer.replace(" ", "").lower().split(";") for offer in header.split(","))
    return any(
        name == token and not any(re.fullmatch(r"q=0\.?0*", each) for each in rest) for name, *rest in offers
    )


class Readers:
    """The replies under way. Each holds memory, so a new one takes the place of the longest stalled."""

    def __init__(self) -> None:
        self._progress: dict[asyncio.Transport, float] = {}  # when each last took a chunk
        self._queue = asyncio.Lock()
        self._left = asyncio.Event()

    def limit(self, reply: Callable[[web.Request], Reply]) -> Handler:
        """A handler that makes its reply only once there is room for it."""

        async def handle(request: web.Request) -> web.StreamResponse:
            transport = request.transport
            async with self._queue:
                await self._make_room()
            if transport is None or transport.is_closing():
                return web.Response(status=408)
            self._progress[transport] = time.monotonic()
            try:
                return await self._send(request, transport, *reply(request))
            finally:
                del self._progress[transport]
                self._left.set()

        return handle

    async def _make_room(self) -> None:
        while len(self._progress) >= MOST_READERS:
            slowest = min(self._progress, key=self._progress.__getitem__)
            if time.monotonic() - self._progress[slowest] >= _CROWDED_STALL_LIMIT:
                slowest.abort()
            self._left.clear()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_CROWDED_STALL_LIMIT / 4):
                    await self._left.wait()

    async def _send(
        self,
        request: web.Request,
        transport: asyncio.Transport,
        response: web.StreamResponse,
        pieces: Iterable[bytes],
    ) -> web.StreamResponse:
        async def write(chunk: list[bytes]) -> None:
            async with asyncio.timeout(_STALL_LIMIT):
                await response.write(b"".join(chunk))
            self._progress[transport] = time.monotonic()

        try:
            await response.prepare(request)
            chunk, size, began = [], 0, time.monotonic()
            for piece in () if request.method == "HEAD" else pieces:
                chunk.append(piece)
                size += len(piece)
                turn_is_over = time.monotonic() - began > _TURN
                if size >= _CHUNK or turn_is_over:
                    await write(chunk)
                    chunk, size = [], 0
                if turn_is_over:
                    await asyncio.sleep(0)
                    began = time.monotonic()
            await write(chunk)
        except (TimeoutError, ConnectionError):
            transport.abort()
        return response
