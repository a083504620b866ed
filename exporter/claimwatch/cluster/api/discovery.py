"""Whether a custom resource is installed, and in a version that we know."""

import asyncio
import math
import time
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.api.ticks import next_tick
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.records import Record
from claimwatch.model.resources import Health, Resource, Status

T = TypeVar("T")
POLL_INTERVAL = 4.0
_SHARED_FOR = 1.0  # every source that asks in the same moment gets the same reply
_READ_TIMEOUT = 20
_ABSENT = Health(Status.ABSENT)


class _Version(msgspec.Struct):
    version: str


class _Entry(msgspec.Struct):
    name: str
    versions: list[_Version] = []


class _Kind(msgspec.Struct):
    name: str
    kind: str = ""
    namespaced: bool | None = None
    verbs: list[str] | None = None


class _Groups(msgspec.Struct):
    groups: list[_Entry]


class _Resources(msgspec.Struct):
    resources: list[_Kind] | None = None


async def status_of(client: ApiClient, *path: str) -> int:
    """What the server answers to a small read. Raises if that says nothing of the path."""
    try:
        await client.request("GET", path, query={"limit": "1"}, read_timeout=_READ_TIMEOUT)
    except ApiError as error:
        if error.status in (0, 401, 429):
            raise
        return error.status
    return 200


def _misdeclared(resource: Resource[Record], entry: _Kind) -> str | None:
    if resource.declared and entry.kind != resource.kind:
        return f"declare its kind as {entry.kind}"
    if resource.declared and entry.namespaced != resource.namespaced:
        return f"declare its scope as {'Namespaced' if entry.namespaced else 'Cluster'}"
    return None


class Discovery:
    def __init__(self, client: ApiClient) -> None:
        self._client = client
        self._lock = asyncio.Lock()
        self._replies: dict[tuple[str, ...], tuple[float, Any]] = {}
        self._versions: dict[str, str] = {}  # by the resource's key

    async def _get(self, type_: type[T], *path: str, since: float) -> T:
        """The reply to a request that was sent after `since`."""
        async with self._lock:
            sent, reply = self._replies.get(path, (-math.inf, None))
            if sent <= since:
                sent = time.monotonic()
                try:
                    async with self._client.stream("GET", path, read_timeout=_READ_TIMEOUT) as response:
                        reply = msgspec.json.decode(await response.read(), type=type_)
                except ClaimwatchError as error:
                    reply = error
                self._replies[path] = (sent, reply)
        if not isinstance(reply, type_):
            raise reply.with_traceback(None)
        return reply

    async def groups(self, since: float = -math.inf) -> dict[str, list[str]]:
        """Each with its versions, the preferred one first."""
        reply = await self._get(_Groups, "apis", since=since)
        return {group.name: [each.version for each in group.versions] for group in reply.groups}

    async def kinds(self, group: str, version: str, since: float = -math.inf) -> list[_Kind]:
        root = ("apis", group) if group else ("api",)
        try:
            listing = await self._get(_Resources, *root, version, since=since)
        except ApiError as error:
            if error.status == 404:
                return []
            raise
        return [each for each in listing.resources or () if "/" not in each.name]

    def served(self, resource: Resource[Record]) -> Resource[Record]:
        """In the version that `obstacle` last found."""
        version = self._versions.get(resource.key, resource.version)
        return resource if version == resource.version else replace(resource, version=version)

    async def obstacle(self, resource: Resource[Record], *, known_absent: bool = False) -> Health | None:
        """None if the resource can be listed. An absence that is news is checked before it is believed."""
        if not resource.custom:
            return None
        found = await self._look_up(resource, since=time.monotonic() - _SHARED_FOR)
        if found != _ABSENT or known_absent:
            return found
        # A starting API server leaves groups out of discovery. Asked for the objects, it answers 404 only
        # once it knows. If we may not ask, its readiness must do, and that vouches only for later replies.
        status = await status_of(self._client, *resource.path())
        if status == 404:
            return _ABSENT
        if status == 403 and await status_of(self._client, "readyz") < 500:
            return await self._look_up(resource, since=time.monotonic())
        raise ApiError(f"API discovery does not yet say whether {resource.qualified} is installed", 503)

    async def _look_up(self, resource: Resource[Record], since: float) -> Health | None:
        versions = (await self.groups(since)).get(resource.group, [])
        others, faults = [], []
        for version in sorted(versions, key=resource.knows, reverse=True):
            for entry in await self.kinds(resource.group, version, since):
                if entry.name != resource.plural:
                    if resource.declared and entry.kind == resource.kind:
                        faults.append(f"declare its resource as {entry.name}.{resource.group}")
                elif fault := _misdeclared(resource, entry):
                    faults.append(fault)
                elif resource.knows(version):
                    self._versions[resource.key] = version
                    return None
                else:
                    others.append(f"{resource.group}/{version}")
        if others:
            known = ", ".join((resource.version, *resource.other_versions))
            faults.append(f"it is served as {', '.join(others)}, and claimwatch knows {known}")
        return Health(Status.UNSUPPORTED, faults[-1]) if faults else _ABSENT

    async def next_poll(self) -> None:
        """All pollers wake together, and so share one request."""
        await next_tick(POLL_INTERVAL)
