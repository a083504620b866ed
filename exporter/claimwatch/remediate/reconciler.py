"""Carries each stored record onward. After a crash this is what resumes the work."""

import asyncio
import contextlib
import logging
import math

from claimwatch.cluster.store import Store
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.volumes import QUARANTINED, VOLUMES
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.actions.marking import Marking
from claimwatch.remediate.actions.purge import Purge, awaits_purge, is_due
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.actions.removal import Removal
from claimwatch.remediate.api.writes import Conflict
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.refusals import Reason, Refusal, Waiting, as_refusal
from claimwatch.remediate.restore.claims import CannotRestore
from claimwatch.remediate.restore.restore import Restore
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import PURGE
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.state.upkeep import Upkeep
from claimwatch.remediate.undo_record import Stage, Target, UndoRecord
from claimwatch.remediate.verify.recheck import Recheck

log = logging.getLogger(__name__)
HISTORY = 30 * 86400  # how long a settled record stays
RELIST_EVERY = 60  # a restore changes records behind our back
_REFUSED_PURGE_DELAY = 300
_RETRY_DELAY = 5
_LONGEST_POLL = 60
_OVERDUE_AFTER = 86400
_MOST_STEPS = 8  # in one go, so that an object which keeps changing cannot hold up the rest


class Reconciler:
    def __init__(
        self,
        kit: Toolkit,
        policy: Policy,
        recheck: Recheck,
        brakes: Brakes,
        watched: Store,
        wake: asyncio.Event,
    ) -> None:
        self._kit = kit
        self._policy = policy
        self._watched = watched
        self._removal = Removal(kit, recheck, brakes)
        self._marking = Marking(kit, brakes, watched)
        self._finalizers = Finalizers(kit, brakes)
        self._purge = Purge(kit, policy, brakes, watched)
        self._restore = Restore(kit, ACTIONS, log.info)
        self._upkeep = Upkeep(kit, watched, wake)
        self._listed = -math.inf
        self._not_before: dict[str, float] = {}
        self._held: set[str] = set()  # records whose purge a hold stops, as someone intends

    @property
    def busy(self) -> bool:
        """Some record waits on the cluster, and is worth another look soon."""
        return any(self.in_motion(record) for record in self._kit.records.known.values())

    def overdue_records(self) -> int:
        """Those that have stood still for a day with something left to settle. They need a person."""

        def expected_by(record: UndoRecord) -> float:
            purge_follows = record.keep_until is not None and is_due(record, record.keep_until)
            return (record.keep_until or 0) if purge_follows else record.changed

        open_records = (
            r for r in self._kit.records.known.values() if not r.settled and r.id not in self._held
        )
        return sum(self._kit.clock() > expected_by(record) + _OVERDUE_AFTER for record in open_records)

    def unrecorded_volumes(self) -> int:
        """Volumes in quarantine whose record is not here, so that nothing will restore or purge them."""
        if self._listed == -math.inf:
            return 0
        records = self._kit.records
        marks = (volume.annotations.get(QUARANTINED) for volume in self._watched.every(VOLUMES.key))
        return sum(
            mark not in records.known and records.may_be_ours(mark) for mark in marks if mark is not None
        )

    def forget_listing(self) -> None:
        self._listed = -math.inf

    async def reconcile(self) -> None:
        records, now = self._kit.records, self._kit.clock()
        if not 0 <= now - self._listed < RELIST_EVERY:
            reported = set(records.unreadable)
            await records.refresh()
            self._listed = now
            self._not_before = {key: at for key, at in self._not_before.items() if key in records.known}
            for name in records.unreadable.keys() - reported:
                refusal = Refusal(Reason.BAD_RECORD, f"it is left as it is: {records.unreadable[name]}")
                self._kit.decisions.refused(Target("Secret", records.namespace, name, ""), PURGE, "", refusal)
        if self._policy.enforcing:
            await self.keep_up()
        for record in sorted(records.known.values(), key=lambda each: each.created):
            if now >= self._not_before.get(record.id, 0) and self.needs_work(record):
                await self.carry_on(record)

    async def keep_up(self) -> None:
        """What only ever protects a disk."""
        watch = self._marking.watch()
        for record in list(self._kit.records.known.values()):
            try:
                with contextlib.suppress(Conflict):  # the next round sees the result
                    await self._upkeep.run(await self._marking.review(record, watch))
            except ClaimwatchError as error:
                self._kit.decisions.refused(record, record.action, record.rule, as_refusal(error))

    async def carry_on(self, record: UndoRecord, *, may_purge: bool = True) -> None:
        """Goes as far as it can without waiting."""
        kit = self._kit
        action = PURGE if is_due(record, kit.clock()) else record.action
        # The longer a record has been at one stage, the less often it is looked at.
        delay = min((kit.clock() - record.changed) / 10, _LONGEST_POLL)
        self._held.discard(record.id)
        try:
            await self._take_steps(record, may_purge)
            return
        except Waiting as waiting:
            log.debug("record %s waits: %s", record.id, waiting)
        except Exception as error:
            refusal = as_refusal(error)
            kit.decisions.refused(record, action, record.rule, refusal)
            delay = _REFUSED_PURGE_DELAY if refusal is error and action == PURGE else max(delay, _RETRY_DELAY)
            if refusal.reason is Reason.HELD:
                self._held.add(record.id)
        self._not_before[record.id] = kit.clock() + max(delay, 0)

    async def _take_steps(self, start: UndoRecord, may_purge: bool) -> None:
        records = self._kit.records
        for _ in range(_MOST_STEPS):
            record = await records.reread(start)
            if record is None or not self.needs_work(record):
                return
            now = self._kit.clock()
            if not may_purge and awaits_purge(record, now):
                return
            try:
                await self._step(record, now)
            except Conflict as conflict:
                log.debug("record %s: %s", record.id, conflict)
            except (Waiting, CannotRestore) as obstacle:
                current = records.known[record.id]
                if not current.race_lost and current.note != str(obstacle):
                    await records.save(current, note=str(obstacle))
                raise
            if not self._policy.enforcing:
                self._not_before[record.id] = math.inf  # its purge has been simulated
                return
        raise Refusal(Reason.CHANGED, "it keeps changing")

    def needs_work(self, record: UndoRecord) -> bool:
        now = self._kit.clock()
        if not self._policy.enforcing:
            return is_due(record, now)
        if record.settled:
            return now > record.changed + HISTORY or self._left_something(record)
        return self.in_motion(record) or is_due(record, now)

    def in_motion(self, record: UndoRecord) -> bool:
        if record.settled or not self._policy.enforcing:
            return False
        if record.stage is Stage.RESTORING:
            # A person's restore runs under their own rights, and is theirs to finish.
            return record.race_lost and record.workspace is None
        unsettled = record.stage is Stage.ABANDONED and record.keep_until is None
        return unsettled or record.stage in (Stage.PLANNED, Stage.SECURED)

    def _left_something(self, record: UndoRecord) -> bool:
        """A write by a stalled process can land after its record was rolled back."""
        if record.stage is not Stage.ABANDONED:
            return False
        get = self._watched.get
        volumes = (get(VOLUMES.key, "", claim.volume.name) for claim in record.claims if claim.volume)
        snapshot = record.snapshot and get(SNAPSHOTS.key, record.namespace, record.snapshot)
        marked = any(volume and volume.annotations.get(QUARANTINED) == record.id for volume in volumes)
        # The delay lets the watch catch up with the rollback itself.
        late = self._kit.clock() > record.changed + RELIST_EVERY
        return late and (marked or bool(snapshot and snapshot.deleted is None))

    async def _step(self, record: UndoRecord, now: float) -> None:
        records = self._kit.records
        if is_due(record, now):
            await self._purge.run(record)
        elif record.settled and self._left_something(record):
            await records.save(record, settled=False, keep_until=None)
        elif record.settled:
            await records.forget(record)
        elif record.is_of_volume:
            await (self._marking.mark if record.stage is Stage.PLANNED else self._marking.roll_back)(record)
        elif record.stage is Stage.PLANNED:
            await self._removal.secure(record)
        elif record.stage is Stage.SECURED:
            await self._removal.remove(record)
        elif record.stage is Stage.ABANDONED:
            await self._removal.roll_back(record)
        else:
            await self._finalizers.let_go(record, record.claims[0])
            await self._restore.advance(record)
