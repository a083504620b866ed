"""Undoing an action. Every step can be repeated, so a restore that is cut short is simply run again."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from typing import Protocol, TypeVar

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.text import listed
from claimwatch.model.units import format_time
from claimwatch.remediate.api.writes import Conflict
from claimwatch.remediate.manifests import is_deleted
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.restore.claims import CannotRestore, hand_over, require_free, require_namespace
from claimwatch.remediate.restore.copy_job import CopySettings
from claimwatch.remediate.restore.shared_files import SharedStorage
from claimwatch.remediate.state.backup import lost_files, lost_volume
from claimwatch.remediate.state.fates import state_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord

log = logging.getLogger(__name__)
DEFAULT_HOLD = 7 * 86400
_POLL = 0.3
T = TypeVar("T")


async def patiently(attempt: Callable[[], Awaitable[T]], patience: float) -> T:
    """Tries until it no longer has to wait, or for so many seconds."""
    ends, awaited = time.monotonic() + patience, ""
    while True:
        try:
            return await attempt()
        except (Waiting, Conflict) as obstacle:
            if time.monotonic() > ends:
                raise CannotRestore(
                    f"not done yet: {obstacle}. Nothing is lost; run this again"
                ) from obstacle
            if isinstance(obstacle, Waiting) and str(obstacle) != awaited:
                awaited = str(obstacle)
                log.info("waiting: %s", awaited)
            await asyncio.sleep(_POLL)


def refused_in_trial(error: ApiError) -> CannotRestore:
    return CannotRestore(f"the cluster would refuse the restore, so nothing was changed: {error}")


class Reversible(Protocol):
    async def try_bringing_back(self, restore: "Restore", record: UndoRecord, hold: float) -> None: ...

    async def threat(self, kit: Toolkit, record: UndoRecord) -> str | None: ...

    async def bring_back(self, restore: "Restore", record: UndoRecord, hold: float) -> UndoRecord: ...


class Restore:
    def __init__(
        self,
        kit: Toolkit,
        actions: Mapping[str, Reversible],
        tell: Callable[[str], None],
        *,
        hold_for: float = DEFAULT_HOLD,
        copy: CopySettings = CopySettings(),  # noqa: B008 (immutable)
        without_files: bool = False,
    ) -> None:
        self.kit = kit
        self._actions = actions
        self.tell = tell
        self.hold_for = hold_for
        self.without_files = without_files
        self.shared = SharedStorage(kit, copy, tell, without_files=without_files)

    async def find(self, kind: str, namespace: str, name: str, uid: str | None = None) -> UndoRecord:
        """Of several records for one name, one that is half restored, or else the newest that can be."""
        records = self.kit.records
        await records.refresh()
        named = [
            record
            for record in sorted(records.known.values(), key=lambda each: each.created)
            if (record.kind, record.namespace, record.name) == (kind, namespace, name)
            and uid in (None, record.uid)
        ]
        for stages in ({Stage.RESTORING}, {Stage.SECURED, Stage.REMOVED}):
            if found := [record for record in named if record.stage in stages]:
                return found[-1]
        subject = f"{kind} {namespace}/{name}"
        if named:
            last = named[-1]
            raise CannotRestore(
                f"{subject} cannot be restored: it was {state_of(last)} at {format_time(last.changed)}"
            )
        problems = [f"record {name} cannot be read: {why}" for name, why in records.unreadable.items()]
        unreadable = f", but {problems[0]}" if problems else ""
        raise CannotRestore(
            f"namespace {records.namespace} has no record of {subject}{unreadable}: see `claimwatch history`"
        )

    async def begin(self, record: UndoRecord, new_name: str | None) -> UndoRecord:
        """Checks all that can be checked, and only then takes the record out of the purge's reach."""
        kit, resource = self.kit, self.kit.resource_of(record)
        name = new_name or record.restored_name
        await require_namespace(kit, record.namespace)
        old = await kit.reader.same(resource, record.namespace, record.name, record.uid)
        if old and record.stage is not Stage.RESTORING:
            raise CannotRestore(f"{record.kind} {record.name} is still there: {record.note or 'try later'}")
        if name != record.restored_name:
            earlier = await kit.reader.get(resource, record.namespace, record.restored_name)
            if record.brought_back(earlier):
                raise CannotRestore(
                    f"it is already coming back as {record.restored_name}: run this without --as"
                )
        current = await kit.reader.get(resource, record.namespace, name)
        require_free(record, record.kind, current)
        if record.stage is Stage.RESTORING and (current is None or is_deleted(current)):
            record = await self.shared.distrust_copy(record)
        if record.stage is not Stage.RESTORING:
            await self._try_out(replace(record, restore_as=name))
        return await kit.records.save(record, stage=Stage.RESTORING, restore_as=name)

    async def _try_out(self, record: UndoRecord) -> None:
        kit = self.kit
        if not (self.without_files and record.workspace) and (why := await lost_files(kit, record)):
            way_on = "; to get the workspace back empty, add --without-files" if record.workspace else ""
            raise CannotRestore(f"its files cannot come back: {why}{way_on}")
        try:
            await self._actions[record.action].try_bringing_back(self, record, kit.clock() + self.hold_for)
        except ApiError as error:
            raise refused_in_trial(error) from error

    async def finish(self, record: UndoRecord, patience: float) -> UndoRecord:
        """Advances it until it is restored, or for so many seconds."""

        async def attempt() -> UndoRecord:
            current = await self.kit.records.reread(record) or record
            return current if current.stage is Stage.RESTORED else await self.advance(current)

        return await patiently(attempt, patience)

    async def advance(self, record: UndoRecord) -> UndoRecord:
        """restoring → restored. Raises Waiting until then."""
        kit = self.kit
        hold = kit.clock() + self.hold_for
        record = await self._actions[record.action].bring_back(self, record, hold)
        threat = await self._actions[record.action].threat(kit, record)
        for saved in record.claims:
            if not ((self.without_files or saved.shared) and await lost_volume(kit, record, saved)):
                await hand_over(kit, record, saved, retain=bool(threat))
        at_risk = [volume.name for volume in record.volumes if threat and volume.policy != "Retain"]
        note = f"{threat}, so {listed('volume', at_risk)} stays Retain" if at_risk else ""
        if note:
            self.tell(
                f"{note}. The files are safe if the claim goes; set the policy back when they are not wanted."
            )
        # The snapshot outlasts the restore, in case the copy was not what it seemed. The purge deletes it.
        keep_until = max(record.keep_until or 0, hold)
        settled = record.snapshot is None
        record = await kit.records.save(
            record, stage=Stage.RESTORED, settled=settled, keep_until=keep_until, note=note
        )
        await kit.decisions.announce(record, "Restored", f"Restored as {record.restored_name}")
        return record
