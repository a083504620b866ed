"""Bare downloads of the lists that claimwatch reads, with its page size."""

import asyncio
import re
import time
import zlib
from collections import Counter
from dataclasses import dataclass

import aiohttp

from benchmarks.endpoint import Endpoint, InvalidRun
from claimwatch.cluster.store import Stream
from claimwatch.cluster.watch import protobuf_pods
from claimwatch.cluster.watch.listing import streams_of
from claimwatch.cluster.watch.pages import page_accept, page_query
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.platforms import PLATFORMS

RESOURCES = Diagnoser(PLATFORMS).resources
# A built-in kind's list has its continue token in front of the items.
HEAD_BYTES = 2048


@dataclass(frozen=True)
class Download:
    seconds: float
    unpacked_bytes: Counter[str]


async def _download_page(
    session: aiohttp.ClientSession, stream: Stream, accepted: str, token: str, next_token: asyncio.Future[str]
) -> int:
    """Returns its unpacked size, having unpacked only the head."""
    resource = RESOURCES[stream.resource]
    path = "/" + "/".join(resource.path())
    query = page_query(stream, token)
    headers = {"Accept": accepted, "Accept-Encoding": "gzip"}
    async with session.get(path, params=query, headers=headers, auto_decompress=False) as response:
        if response.status == 404 and resource.custom:
            next_token.set_result("")
            return 0
        if not response.ok:
            raise InvalidRun(f"GET {path}: {response.status}")
        try:
            start = await response.content.readexactly(HEAD_BYTES)
        except asyncio.IncompleteReadError as short:
            start = short.partial
        packed = "Content-Encoding" in response.headers
        head = zlib.decompressobj(wbits=31).decompress(start, HEAD_BYTES) if packed else start
        found = protobuf_pods.LEADING_TOKEN.match(head) or re.search(rb'"continue":"([^"]+)"', head)
        next_token.set_result(found[1].decode() if found else "")
        body = start + await response.content.read()
    return int.from_bytes(body[-4:], "little") if packed else len(body)


async def _download_list(session: aiohttp.ClientSession, stream: Stream, like_claimwatch: bool) -> int:
    accepted = page_accept(RESOURCES[stream.resource], quickest=like_claimwatch)
    at_once = 2 if like_claimwatch else 1
    pages, token = [], ""
    async with asyncio.TaskGroup() as group:
        while token or not pages:
            if len(pages) >= at_once:
                await pages[-at_once]
            next_token = asyncio.Future[str]()
            pages.append(group.create_task(_download_page(session, stream, accepted, token, next_token)))
            token = await next_token
    return sum(page.result() for page in pages)


def download(endpoint: Endpoint, *, like_claimwatch: bool = False) -> Download:
    """Every list at the same time: in JSON and page after page, or else just as claimwatch asks."""
    streams = streams_of(RESOURCES.values(), ())

    async def download_all() -> list[int]:
        async with endpoint.session() as session:
            return await asyncio.gather(*(_download_list(session, each, like_claimwatch) for each in streams))

    started, sizes = time.monotonic(), Counter[str]()
    try:
        for stream, size in zip(streams, asyncio.run(download_all()), strict=True):
            sizes[stream.resource] += size
    except* InvalidRun as failures:
        raise failures.exceptions[0] from None
    return Download(time.monotonic() - started, sizes)
