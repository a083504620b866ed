"""The state machine that takes any action from `planned` to `removed`, or to `abandoned`.

Each step reads the cluster before it writes, so it can be repeated after a crash at any point.
"""

from claimwatch.model.units import format_duration, format_time
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.manifests import Manifest, is_deleted
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import Outcome
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord
from claimwatch.remediate.verify.recheck import Recheck

# How long an action may take to reach its delete. A first snapshot of a large disk can take an hour.
PATIENCE = 2 * 3600


class Removal:
    def __init__(self, kit: Toolkit, recheck: Recheck, brakes: Brakes) -> None:
        self._kit = kit
        self._recheck = recheck
        self._brakes = brakes
        self._finalizers = Finalizers(kit, brakes)

    async def secure(self, record: UndoRecord) -> UndoRecord:
        """planned → secured"""
        quarantine = self._kit.quarantine
        try:
            # The quarantine of a claim that came to us already deleted cannot be taken back.
            if not (record.found_deleted and await quarantine.is_intact(record)):
                await self._require_wanted(record)
                await quarantine.secure(record)
            if record.found_deleted:
                await self._spare_dependents(record)
            record = await ACTIONS[record.action].back_up(self._kit, record, overdue=self._overdue(record))
        except Refusal as refusal:
            return await self._abandon(record, refusal)
        return await self._kit.records.save(record, stage=Stage.SECURED, armed=True, note="")

    async def remove(self, record: UndoRecord) -> UndoRecord:
        """secured → removed"""
        if _lives(await self._subject(record)):
            try:
                await self._delete(record)
            except Refusal as refusal:
                return await self._abandon(record, refusal)
        record = await ACTIONS[record.action].follow_delete(self._kit, self._finalizers, record)
        if record.stage is not Stage.SECURED:
            return record
        until, note = self._kit.clock() + record.keep_for, record.note if record.race_lost else ""
        record = await self._kit.records.save(record, stage=Stage.REMOVED, keep_until=until, note=note)
        undo = (
            f"claimwatch restore {self._kit.resource_of(record).shown_as}/{record.name} -n {record.namespace}"
        )
        undo += f" --state-namespace {self._kit.records.namespace}"
        message = f"removed as {record.verdict}; until {format_time(until)}, undo it with: {undo}"
        self._kit.decisions.decided(record, record.action, record.rule, Outcome.ACTED, "removed", message)
        # Its owner reads this, and may not run the command.
        ask = f"ask {record.contact} before {format_time(until)}, and name record {record.id}"
        await self._kit.decisions.announce(
            record, "Removed", f"Rule {record.rule}: removed as {record.verdict}; to get it back, {ask}"
        )
        for claim in record.claims:
            await self._kit.quarantine.promise(record, claim)
        return record

    async def roll_back(self, record: UndoRecord) -> UndoRecord:
        """Settles an abandoned record, unless its delete turns out to have landed."""
        kit = self._kit
        subject = await self._subject(record)
        if record.armed and subject and _lives(subject):
            await kit.writer.touch(self._kit.resource_of(record), subject)
        elif record.armed and await kit.quarantine.is_intact(record):
            return await kit.records.save(record, stage=Stage.SECURED, note="")
        stranded = False
        for claim in record.claims:
            if not await kit.quarantine.give_back(record, claim):
                stranded |= await kit.quarantine.marked_volume(record, claim) is not None
        if stranded:
            # Someone else deleted a claim that we had secured. It gets its undo window like any other.
            stage = Stage.ABANDONED if _lives(subject) else Stage.REMOVED
            until = kit.clock() + record.keep_for
            return await kit.records.save(record, stage=stage, armed=False, keep_until=until)
        await ACTIONS[record.action].discard_backup(self._kit, record)
        return await kit.records.save(record, armed=False, settled=True)

    async def _delete(self, record: UndoRecord) -> None:
        # The order matters. The object's version is read first. Whoever abandons this record changes the
        # record, then the object, then the volume: so either a check below fails, or the precondition does.
        subject = await self._recheck.confirm(record)
        await self._require_wanted(record)
        await ACTIONS[record.action].require_backup(self._kit, record)
        await self._kit.records.require_current(record)
        if not await self._kit.quarantine.is_intact(record):
            raise Refusal(Reason.VOLUME_UNSAFE, "its volume is no longer in quarantine")
        await self._kit.writer.delete(self._kit.resource_of(record), subject)

    async def _spare_dependents(self, record: UndoRecord) -> None:
        """Deleting it again changes only how: what it owns then stays when we let it go."""
        if subject := await self._subject(record):
            await self._kit.writer.delete(self._kit.resource_of(record), subject)

    async def _require_wanted(self, record: UndoRecord) -> None:
        await self._brakes.refresh()
        self._brakes.require_unpaused()
        subject = await self._subject(record)
        if subject is None or is_deleted(subject) != record.found_deleted:
            raise Refusal(Reason.GONE, "someone else has deleted it")
        if self._overdue(record) and not (record.snapshot and record.stage is Stage.PLANNED):
            raise Refusal(Reason.TIMED_OUT, f"it was not done within {format_duration(PATIENCE)}")

    def _overdue(self, record: UndoRecord) -> bool:
        return self._kit.clock() > record.created + PATIENCE

    async def _subject(self, record: UndoRecord) -> Manifest | None:
        return await self._kit.reader.same(
            self._kit.resource_of(record), record.namespace, record.name, record.uid
        )

    async def _abandon(self, record: UndoRecord, refusal: Refusal) -> UndoRecord:
        record = await self._kit.records.save(record, stage=Stage.ABANDONED, note=refusal.detail)
        self._kit.decisions.refused(record, record.action, record.rule, refusal)
        return record


def _lives(subject: Manifest | None) -> bool:
    return subject is not None and not is_deleted(subject)
