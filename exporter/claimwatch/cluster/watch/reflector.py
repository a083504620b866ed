"""Keeping one stream of the store current: list, watch, and recover from whatever breaks."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import aiohttp
import msgspec

from claimwatch.cluster.api.client import ApiError, refusal
from claimwatch.cluster.decode import decode, decode_envelope
from claimwatch.cluster.store import Stream
from claimwatch.cluster.watch.listing import Lister, backoff, forbidden
from claimwatch.cluster.watch.pages import accept
from claimwatch.cluster.watch.watch_lines import GATHER_TIME, watch_lines
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS
from claimwatch.model.resources import Health, Status

DEFAULT_WATCH_TIMEOUT = 300
# Over a minute, so that a bookmark can come first. None is promised: a resource that is quiet may get none.
LONGEST_QUIET = 70
_CLOSE_SLACK = 3  # how late the server may be in ending a watch
# A new watch gets this long to catch up, or to tell us that its version has expired.
# The end of a backlog can wait for two batches.
SETTLE_TIME = 0.1 + 2 * GATHER_TIME
# Restoring etcd stops every API server for longer than this. Afterwards the cluster may have passed our
# version again by another way, and nothing that it says would show it.
LONGEST_GAP = 10
_STARTUP_REFUSALS = 2
_STEADY_AFTER = 10  # a watch that has lasted this long ends a run of failures


class _Event(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


class _Version(msgspec.Struct, rename="camel"):
    resource_version: str


class _Bookmark(msgspec.Struct):
    metadata: _Version


_EVENT = msgspec.json.Decoder(_Event)


@dataclass
class Activity:
    """What a stream has done, for metrics."""

    last_sync: float | None = None
    lists: int = 0
    events: int = 0
    errors: Counter[str] = field(default_factory=Counter)


def _reason(error: ClaimwatchError) -> str:
    if not isinstance(error, ApiError):
        return "credentials"
    named = {
        0: "connection",
        401: "credentials",
        403: "forbidden",
        404: "not_found",
        410: "expired",
        429: "throttled",
    }
    return named.get(error.status, "server")


class Reflector:
    def __init__(
        self, lister: Lister, stream: Stream, watch_timeout: float, on_report: Callable[[], None]
    ) -> None:
        self.stream = stream
        self.activity = Activity()
        self.health = Health(Status.UNLISTED)
        self.settled = False  # it has been listed or refused at least once
        self._lister = lister
        self._store = lister.store
        self._resource = lister.store.resources[stream.resource]
        self._watch_timeout = watch_timeout
        self._on_report = on_report
        self._version = ""
        self._last_contact = 0.0  # when the last list or watch ended
        self._failures = 0
        self._doubted_refusals = 0
        self._deadline: asyncio.Timeout | None = None  # ends the open watch
        self._renewal: asyncio.Event | None = None
        self._store.set_health(stream, self.health)

    async def run(self) -> None:
        while True:
            try:
                if self._version:
                    await self._watch(resumed=True)
                elif await self._list():
                    await self._watch(resumed=False)
            except ClaimwatchError as error:
                await self._recover(error)

    def _report(self, health: Health) -> None:
        if health.up:
            self.activity.last_sync = time.time()
        self.settled |= health.status not in (Status.UNLISTED, Status.STALE)
        if health != self.health:
            self.health = health
            self._store.set_health(self.stream, health)
        self._on_report()

    async def _list(self) -> bool:
        """False, after a pause, if the resource is not there to be listed."""
        discovery, was_absent = self._lister.discovery, self.health.status is Status.ABSENT
        if obstacle := await discovery.obstacle(self._resource, known_absent=was_absent):
            if obstacle.status is Status.ABSENT and not was_absent:
                await self._lister.clear(self.stream)
            self._failures = 0
            self._report(obstacle)
            await discovery.next_poll()
            return False
        if was_absent:
            self._report(Health(Status.UNLISTED, "it has just been installed"))
        self.activity.lists += 1
        self._version = await self._lister.list(self.stream)
        self._last_contact = time.monotonic()
        # After a failure only a working watch proves the source well again.
        if not self._failures:
            self._report(Health(Status.OK))
        return True

    async def _watch(self, *, resumed: bool) -> None:
        timeout = max(1, round(self._watch_timeout * random.uniform(0.5, 1)))
        query = {
            "watch": "1",
            "resourceVersion": self._version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(timeout),
            **({"fieldSelector": self.stream.selector} if self.stream.selector else {}),
        }
        silence = min(timeout + _CLOSE_SLACK, LONGEST_QUIET)
        # The server accepts a watch from a version that it has not reached, and then sends nothing.
        if resumed and await self._lister.is_behind(self.stream, self._version, silence):
            self._start_over("the cluster has gone back to an earlier version, as after a restore of etcd")
            return
        path = self._lister.resource_of(self.stream).path(self.stream.namespace)
        async with self._lister.client.stream(
            "GET", path, query=query, accept=accept(self._resource), read_timeout=silence
        ) as response:
            # Asked only of a watch that has opened, so that a server in trouble is spared the list.
            if resumed and time.monotonic() - self._last_contact > LONGEST_GAP:
                self._start_over(self.health.detail or f"it was out of reach for over {LONGEST_GAP} s")
            else:
                await self._follow_until_renewed(response, timeout)

    def _start_over(self, why: str) -> None:
        self._version = ""
        self._report(Health(Status.STALE, why))

    async def _follow_until_renewed(self, response: aiohttp.ClientResponse, timeout: int) -> None:
        loop, opened = asyncio.get_running_loop(), time.monotonic()
        proven = loop.call_later(SETTLE_TIME, self._prove, self._renewal)
        try:
            async with asyncio.timeout(None) as self._deadline:
                await self._follow(response)
        except aiohttp.SocketTimeoutError:
            # A dead connection looks like a quiet one, and a new watch tells them apart.
            if timeout + _CLOSE_SLACK <= LONGEST_QUIET:
                raise  # the server should have ended this one by now
            return
        except TimeoutError:
            if not (self._deadline and self._deadline.expired()):
                raise
            self._failures = 0
            return
        finally:
            self._deadline = None
            proven.cancel()
            self._last_contact = time.monotonic()
            lasted = self._last_contact - opened
            if lasted >= min(_STEADY_AFTER, timeout - SETTLE_TIME):
                self._failures = 0
        if lasted < SETTLE_TIME:
            raise ApiError("the watch ended at once")

    def _prove(self, renewal: asyncio.Event | None) -> None:
        self._doubted_refusals = 0
        self._report(Health(Status.OK))
        if renewal:
            renewal.set()

    async def renew(self) -> None:
        """Swap the watch for a new one, and return once that has caught up or failed."""
        if self.health.status is not Status.OK:
            return
        self._renewal = asyncio.Event()
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)
        await self._renewal.wait()
        self._renewal = None

    async def _follow(self, response: aiohttp.ClientResponse) -> None:
        async for line in watch_lines(response):
            self._apply(decode_envelope(_EVENT, line))
            self.activity.last_sync = time.time()

    def _apply(self, event: _Event) -> None:
        if event.type == "ERROR":
            error = refusal(event.object)
            if error.status != 429:  # the server may never get past this point in the history
                self._version = ""
            raise error
        if event.type == "BOOKMARK":
            self._version = msgspec.json.decode(event.object, type=_Bookmark).metadata.resource_version
            return
        decoded = decode(self._resource, event.object)
        record = None if event.type == "DELETED" else decoded.record
        self._store.put(self.stream.resource, decoded.namespace, decoded.name, record)
        self._version = decoded.resource_version or self._version
        self.activity.events += 1

    async def _recover(self, error: ClaimwatchError) -> None:
        status = error.status if isinstance(error, ApiError) else 0
        self._failures += 1
        # Events have no watch cache, and so no bookmarks: whenever they are quiet, their version expires.
        if status == 410 and self._failures == 1 and self.health.up and self._resource.key == EVENTS.key:
            self._version = ""
            return
        self.activity.errors[_reason(error)] += 1
        # An API server that is starting refuses everyone until it has read its roles.
        if status == 403 and self._doubted_refusals:
            self._doubted_refusals -= 1
            status, error = 503, ApiError("the API server refuses requests, and may still be starting", 503)
        else:
            self._doubted_refusals = (
                _STARTUP_REFUSALS if status == 0 and self.health.status is not Status.FORBIDDEN else 0
            )
        # 504 is a version from the future, as after a restore of etcd. A refusal may hide a removed CRD.
        if status in (400, 403, 404, 410, 504):
            self._version = ""
        if status == 403:
            self._report(forbidden(self._resource, self.stream.namespace))
        else:
            self._report(Health(Status.STALE if self.settled else Status.UNLISTED, str(error)))
        if self._renewal:
            self._renewal.set()
        # An expired version is routine, and the first one is not held against the server.
        await asyncio.sleep(0 if status == 410 and self._failures == 1 else backoff(self._failures, error))
