"""Where an API server is, real or replayed, and how to write to it."""

import ssl
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import msgspec

from benchmarks.objects import Object


class InvalidRun(Exception):
    """The run went wrong in a way that would make its figures meaningless."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    token: str
    authority: Path
    kubeconfig: Path
    server_pids: tuple[int, ...] = ()

    def session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            self.url,
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=self.authority)),
            headers={"Authorization": f"Bearer {self.token}"},
        )


async def write(session: aiohttp.ClientSession, method: str, path: str, body: Object | bytes) -> bytes:
    content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
    data = body if isinstance(body, bytes) else msgspec.json.encode(body)
    async with session.request(method, path, data=data, headers={"Content-Type": content_type}) as response:
        reply = await response.read()
    if not response.ok:
        raise InvalidRun(f"{method} {path}: {response.status} {reply[:500]!r}")
    return reply
