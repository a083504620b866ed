"""The remediator's dry run: the same plans, told where the engine would write. Its waits are in memory."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from claimwatch.cluster.store import Store
from claimwatch.model.notices import Timer
from claimwatch.model.records import Labelled
from claimwatch.model.units import format_bytes, format_time
from claimwatch.model.verdicts import Finding, Ref
from claimwatch.monitor.last_use import LastUse
from claimwatch.remediate.brakes import Brakes
from claimwatch.remediate.decisions import PURGE, Outcome
from claimwatch.remediate.engine import Attempt, Engine
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.notices import Notices
from claimwatch.remediate.plan import Item
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.waits import Timers
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.uses import Uses
from claimwatch.remediate.writes import Subject


class _Uses(Uses):
    async def store(self) -> None:
        self.unstored.clear()


class _Notices(Notices):
    def __init__(self, timers: dict[Ref, Timers], *arguments: Any) -> None:
        super().__init__(*arguments)
        self._timers = timers

    def _on(self, ref: Ref, subject: Labelled) -> Timers:
        return self._timers.get(ref) or super()._on(ref, subject).listed_in(self.ledger)

    def _under_review(self) -> set[Ref]:
        for ref in [ref for ref in self._timers if self._store.get(*ref) is None]:
            del self._timers[ref]
        return self._timed | self._timers.keys()

    async def enlist(self, timers: list[Timer]) -> None:
        """Leaves the ledger as it is."""

    async def _strike_out(self, standing: set[Timer | None], fallen: set[Timer | None]) -> None:
        """Leaves the ledger as it is."""

    async def _put(self, finding: Finding, manifest: Manifest, timers: Timers) -> None:
        self._timers[finding.ref] = timers

    async def _withdraw(self, finding: Finding, subject: Labelled, timers: Timers, standing: Timers) -> None:
        self._timers[finding.ref] = standing

    def _export(self, finding: Finding, timers: Timers) -> None:
        """Exports no deadline, since nothing will be removed."""


class DryRun(Engine):
    def __init__(self, *arguments: Any) -> None:
        self._timers: dict[Ref, Timers] = {}
        self._removed: dict[str, Ref] = {}  # by UID
        super().__init__(*arguments)

    def _new_brakes(self) -> Brakes:
        return Brakes(self.cluster.reader, None, self.cluster.install, self.cluster.clock)

    def _new_uses(self, known: Store, last_use: LastUse | None) -> Uses:
        return _Uses(self.cluster, self.policy, known, last_use)

    def _new_notices(self, known: Store, last_use: LastUse | None, wake: Callable[[], None]) -> Notices:
        return _Notices(self._timers, self.cluster, self.policy, known, self.uses, last_use, wake)

    def reading(self, base: Reading | None = None) -> Reading:
        return replace(super().reading(base), timers=self._timers, removed=self._removed)

    def has_work(self, record: UndoRecord) -> bool:
        return False

    async def protect(self) -> None:
        self._removed = {uid: ref for uid, ref in self._removed.items() if self._known.get(*ref)}
        await self._review_waits()

    async def tell_owners(self) -> None:
        """Leaves that to an enforcing run."""

    async def _after_refusals(self, refused: list[Item]) -> None:
        """Leaves an enforcing run's records as they are."""

    async def act(self, attempt: Attempt) -> None:
        item = attempt.item
        if item.record:
            self.not_before[item.record.id] = math.inf
            await self._tell(item.record, PURGE, item, "purged", "would be purged: its undo window has ended")
        elif attempt.record:
            self._removed[item.target.uid] = self.cluster.ref_of(item.target)
            message = f"would remove it as {item.verdict}, {format_bytes(item.bytes)}"
            await self._tell(item.target, item.action.name, item, item.action.done, message)
        elif deadline := await self._start_wait(attempt):
            message = f"would give notice until {format_time(deadline)}"
            await self._tell(item.target, item.action.name, item, "notice", message)

    async def _tell(self, subject: Subject, action: str, item: Item, reason: str, message: str) -> None:
        self.cluster.decisions.decided(subject, action, item.rule, Outcome.DRY_RUN, reason, message)
        await self.cluster.decisions.announce(subject, "DryRun", f"Rule {item.rule}: {message}")
