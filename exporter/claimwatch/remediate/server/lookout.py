"""The remediator's search of every namespace, for users that neither its watch nor a batch would show."""

import contextlib
import math
from dataclasses import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import REPLICA_SETS, REVISIONS
from claimwatch.monitor.monitor import Monitor
from claimwatch.monitor.namings import LATEST, SOONEST
from claimwatch.remediate.engine import Engine
from claimwatch.remediate.plan import judge
from claimwatch.remediate.policy.reading import Disks, Ownership, kept_names, names_to_search
from claimwatch.remediate.record import AWAITING_PURGE, PAID_FOR, UndoRecord


class Lookout:
    def __init__(self, engine: Engine, monitor: Monitor) -> None:
        self._engine = engine
        self._monitor = monitor
        self._searched = self._swept = -math.inf

    def sweep_if_due(self) -> None:
        """Notes now and then the uses of what fires no alert."""
        if (now := self._engine.cluster.clock()) >= self._swept + LATEST:
            self._monitor.work()
            self._engine.uses.sweep(self._monitor.findings.values())
            self._swept = now

    async def search_if_due(self) -> None:
        """Searches now and then while a notice or a window runs, and shortly before a purge."""
        engine, now = self._engine, self._engine.cluster.clock()
        records = engine.cluster.records.known.values()
        kept = [each for each in records if each.state in AWAITING_PURGE | PAID_FOR]
        if purges := [each for each in kept if each.is_due(now) and engine.not_before.get(each.id, 0) <= now]:
            names = (each[1:] for each in kept_names(self._monitor.store, kept))
            covered = engine.searched and engine.searched.covers(names)
            due = not (covered and all(map(self.has_searched_for, purges))) or now >= self._searched + SOONEST
        else:
            due = bool(kept or engine.notices.deadlines) and now >= self._searched + LATEST
        if due:
            await self._search(kept)
            self._searched = now
            self._judge_noticed()

    def has_searched_for(self, record: UndoRecord) -> bool:
        """Says whether it was already due when the last search began."""
        return record.is_due(self._searched)

    async def _search(self, kept: list[UndoRecord]) -> None:
        engine, store = self._engine, self._monitor.store
        fresh, ownership = engine.cluster.fresh, Ownership()
        # A purge meets the same fault in its own reading, and it must not stop the round's other work.
        with contextlib.suppress(ApiError):
            for resource in (REPLICA_SETS, REVISIONS):
                await fresh.note_revisions(ownership, "", resource)
            engine.ownership = ownership
        engine.searched = await fresh.search(store, names_to_search(store, kept))

    def _judge_noticed(self) -> None:
        engine, store = self._engine, self._monitor.store
        if engine.notices.deadlines:
            reading = replace(engine.searched_reading(), disks=Disks.of(store, store.every(VOLUMES.key)))
            for finding in filter(None, map(reading.finding, engine.notices.deadlines)):
                engine.heed(judge(engine.policy, reading, finding))
