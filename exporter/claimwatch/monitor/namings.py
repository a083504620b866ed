"""Bringing a search of custom objects to bear on verdicts, once or again and again."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Collection

from claimwatch.cluster.store import Store
from claimwatch.diagnose.idle import ALWAYS_IDLE
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.mentions import NAMINGS, Mentions, Naming, gaps
from claimwatch.model.pods import LIVE_PODS
from claimwatch.model.verdicts import Cause, Ref, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.monitor import Monitor

log = logging.getLogger(__name__)
Search = Callable[[Collection[Ref]], Awaitable[Mentions]]
SOONEST, LATEST = 300, 1800  # seconds between searches: if there is a new claim to look for, and if not
_LOOK_EVERY = 30
_WASTE = (State.UNUSED, State.ORPHANED)
_CAUSES = (*ALWAYS_IDLE, Cause.NAMED)


def _is_mounted(claim: Claim, store: Store) -> bool:
    pods = store.index(LIVE_PODS, claim.namespace).get(claim.name, {}).values()
    return claim.phase == "Bound" and claim.deleted is None and any(pod.deleted is None for pod in pods)


def unmounted(store: Store) -> list[Ref]:
    """Lists, with no diagnosis, every claim that is not plainly in use, and those of Released volumes."""
    former = (each.claim for each in store.every(VOLUMES.key) if each.claim and each.phase == "Released")
    present = (each for each in store.every(CLAIMS.key) if not _is_mounted(each, store))
    return [Ref(CLAIMS.key, each.namespace, each.name) for part in (present, former) for each in part]


def note_namings(store: Store, mentions: Mentions) -> None:
    """Files what was found under each claim. Where the search failed, what an earlier one found stands."""
    for namespace, names in mentions.wanted.items():
        ended: set[str] | None = None
        failed = mentions.doubts_in(namespace)
        for name in names:
            claim = store.get(CLAIMS.key, namespace, name) if mentions.of(namespace, name) else None
            found = mentions.of(namespace, name, gone={claim.uid}) if claim else []
            if found and ended is None:
                ended = store.ended_runs(namespace)
            namings = [
                Naming(
                    namespace=namespace,
                    name=each.text,
                    uid=claim.uid,
                    ended_run=each.uids[0] if each.is_by(ended or ()) else None,
                )
                for each in found
                if claim
            ]
            if namings or not failed:
                store.attach(NAMINGS, Ref(CLAIMS.key, namespace, name), namings)


class Searcher:
    """The exporter's search, for the claims that would be waste unless something names them."""

    def __init__(self, monitor: Monitor, search: Search) -> None:
        self._monitor = monitor
        self._search = search
        self._sought: dict[str, set[str]] = {}
        self._ended = -math.inf

    async def run(self) -> None:
        ready = asyncio.Event()
        self._monitor.on_settled.append(ready.set)
        await ready.wait()
        while True:
            await self.search_if_due(time.monotonic())
            await asyncio.sleep(_LOOK_EVERY)

    async def search_if_due(self, now: float) -> None:
        if now < self._ended + SOONEST:
            return
        monitor, store = self._monitor, self._monitor.store
        claims = [
            each.ref
            for each in monitor.findings.values()
            if (each.state in _WASTE or each.cause in _CAUSES) and each.ref.resource == CLAIMS.key
        ]
        new = any(each.name not in self._sought.get(each.namespace, ()) for each in claims)
        if not new and now < self._ended + LATEST:
            return
        # A claim that has come into use is no longer sought, so what was found for it would grow stale.
        for ref in store.attached(NAMINGS) - set(claims):
            if not ((finding := monitor.findings.get(ref)) and finding.state is State.UNKNOWN):
                store.attach(NAMINGS, ref, ())
        if not claims:
            return
        mentions = await self._search(claims)
        note_namings(store, mentions)
        self._ended = now
        self._sought = {key: names for key, names in mentions.wanted.items() if not mentions.doubts_in(key)}
        self._tell(mentions)

    def _tell(self, mentions: Mentions) -> None:
        monitor = self._monitor
        if mentions.unsearched != monitor.searched.unsearched:
            for line in gaps(mentions.unsearched):
                log.warning("%s; grant list on those that may name claims, as rbac.searchGroups does", line)
        for line in sorted(mentions.doubts - monitor.searched.doubts):
            log.warning("%s", line)
        monitor.searched = mentions
