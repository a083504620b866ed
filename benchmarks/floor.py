"""A bare download of the lists that claimwatch reads, asked for in the same way."""

import asyncio
import re
import time
import zlib
from collections import Counter
from dataclasses import dataclass

import aiohttp

from benchmarks.endpoint import Endpoint, InvalidRun
from claimwatch.cluster.listing import streams_of
from claimwatch.cluster.pages import PAGE_SIZE, accept
from claimwatch.cluster.store import Stream
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.platforms import PLATFORMS

RESOURCES = Diagnoser(PLATFORMS).resources
# A built-in kind's list has its continue token in front of the items.
HEAD_BYTES = 2048


@dataclass(frozen=True)
class Download:
    seconds: float
    json_bytes: Counter[str]


async def _download_list(session: aiohttp.ClientSession, stream: Stream, sizes: Counter[str]) -> None:
    resource = RESOURCES[stream.resource]
    path = "/" + "/".join(resource.path())
    query = {"limit": str(PAGE_SIZE), **({"fieldSelector": stream.selector} if stream.selector else {})}
    headers = {"Accept": accept(resource, "List"), "Accept-Encoding": "gzip"}
    while True:
        async with session.get(path, params=query, headers=headers, auto_decompress=False) as response:
            body = await response.read()
        if response.status == 404 and resource.custom:
            return
        if not response.ok:
            raise InvalidRun(f"GET {path}: {response.status}")
        if "Content-Encoding" in response.headers:
            head = zlib.decompressobj(wbits=31).decompress(body, HEAD_BYTES)
            sizes[resource.plural] += int.from_bytes(body[-4:], "little")
        else:
            head = body[:HEAD_BYTES]
            sizes[resource.plural] += len(body)
        if not (token := re.search(rb'"continue":"([^"]+)"', head)):
            return
        query["continue"] = token[1].decode()


def download(endpoint: Endpoint) -> Download:
    async def download_all() -> None:
        async with endpoint.session() as session:
            await asyncio.gather(
                *(_download_list(session, s, sizes) for s in streams_of(RESOURCES.values(), ()))
            )

    started, sizes = time.monotonic(), Counter[str]()
    asyncio.run(download_all())
    return Download(time.monotonic() - started, sizes)


def download_in_turn(endpoint: Endpoint) -> float:
    """Seconds for the same lists one after another, as a plain client would fetch them."""

    async def download_each() -> None:
        async with endpoint.session() as session:
            for stream in streams_of(RESOURCES.values(), ()):
                await _download_list(session, stream, Counter())

    started = time.monotonic()
    asyncio.run(download_each())
    return time.monotonic() - started
