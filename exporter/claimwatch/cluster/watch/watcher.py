"""All the reflectors of one cluster: when they have first synced, and what to log about them."""

import asyncio
import logging
from collections.abc import Collection

from claimwatch.cluster.store import complaints
from claimwatch.cluster.watch.listing import Lister, streams_of
from claimwatch.cluster.watch.reflector import DEFAULT_WATCH_TIMEOUT, Reflector
from claimwatch.model.claims import CLAIMS

log = logging.getLogger(__name__)
_LOG_DELAY = 0.2  # sources that fail together are then named together
_PATIENCE = 4  # failures, once claims can be read, after which the first sync goes on without a source


class Watcher:
    def __init__(
        self, lister: Lister, namespaces: Collection[str] = (), watch_timeout: float = DEFAULT_WATCH_TIMEOUT
    ) -> None:
        self._store = lister.store
        self._faults: set[str] = set()
        self._logging: asyncio.TimerHandle | None = None
        self._errors_before: list[int] | None = None
        self.synced = asyncio.Event()
        self.reflectors = [
            Reflector(lister, stream, watch_timeout, self._review)
            for stream in streams_of(lister.store.resources.values(), namespaces)
        ]

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            for reflector in self.reflectors:
                group.create_task(reflector.run())

    async def renew(self, resources: Collection[str], namespaces: Collection[str]) -> None:
        """Return once those watches have caught up on new connections, or are known to be down."""
        await asyncio.gather(
            *(
                each.renew()
                for each in self.reflectors
                if each.stream.resource in resources and each.stream.namespace in ("", *namespaces)
            )
        )

    def _review(self) -> None:
        self._logging = self._logging or asyncio.get_running_loop().call_later(_LOG_DELAY, self._log_faults)
        if not self.synced.is_set() and self._has_synced():
            self.synced.set()

    def _log_faults(self) -> None:
        """An outage that takes down twenty sources, and every retry of it, is one line."""
        self._logging = None
        sources = self._store.sources()
        faults = complaints(sources)
        for fault in faults.keys() - self._faults:
            log.warning("%s", faults[fault])
        if self._faults and all(health.up for health in sources.values()):
            log.info("every source can be read again")
        self._faults = set(faults)

    def _has_synced(self) -> bool:
        if not all(each.settled for each in self.reflectors if each.stream.resource == CLAIMS.key):
            return False
        errors = [each.activity.errors.total() for each in self.reflectors]
        self._errors_before = self._errors_before or errors
        # One broken source, such as a CRD whose conversion webhook is down, must not hide all the others.
        return all(
            each.settled or now - before >= _PATIENCE
            for each, now, before in zip(self.reflectors, errors, self._errors_before, strict=True)
        )
