"""Undoing an action. Every step can be repeated, so a restore that is cut short is simply run again."""

import asyncio
import logging
import time
from collections.abc import Callable

from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.units import format_time
from claimwatch.remediate.api.writes import Conflict
from claimwatch.remediate.manifests import (
    SUBJECTS,
    TEMPLATES,
    Manifest,
    is_deleted,
    name_of,
    owner_uids,
    reference_to,
    uid_of,
)
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.restore import manifests
from claimwatch.remediate.restore.claims import CannotRestore, hand_over, name_taken, rebind, require_volume
from claimwatch.remediate.restore.copy_job import CopySettings
from claimwatch.remediate.restore.shared_files import SharedStorage
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, Stage, UndoRecord

log = logging.getLogger(__name__)
DEFAULT_HOLD = 7 * 86400
_POLL = 0.3


class Restore:
    def __init__(
        self,
        kit: Toolkit,
        tell: Callable[[str], None],
        *,
        hold_for: float = DEFAULT_HOLD,
        copy: CopySettings = CopySettings(),  # noqa: B008 (immutable)
    ) -> None:
        self._kit = kit
        self._tell = tell
        self._hold_for = hold_for
        self._shared = SharedStorage(kit, copy, tell)

    async def find(self, kind: str, namespace: str, name: str, uid: str | None = None) -> UndoRecord:
        """Of several records for one name, one that is half restored, or else the newest that can be."""
        records = self._kit.records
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
                f"{subject} cannot be restored: it was {last.stage} at {format_time(last.changed)}"
            )
        unreadable = f", and {len(records.unreadable)} cannot be read" if records.unreadable else ""
        raise CannotRestore(
            f"namespace {records.namespace} has no record of {subject}{unreadable}: see `claimwatch history`"
        )

    async def begin(self, record: UndoRecord, new_name: str | None) -> UndoRecord:
        """Checks all that can be checked, and only then takes the record out of the purge's reach."""
        kit, resource = self._kit, SUBJECTS[record.kind]
        name = new_name or _name(record)
        namespace = await kit.reader.get(NAMESPACES, "", record.namespace)
        if namespace is None or is_deleted(namespace):
            raise CannotRestore(f"namespace {record.namespace} is deleted: create it again first")
        old = await kit.reader.same(resource, record.namespace, record.name, record.uid)
        if old and record.stage is not Stage.RESTORING:
            raise CannotRestore(f"{record.kind} {record.name} is still there: {record.note or 'try later'}")
        if name != _name(record):
            earlier = await kit.reader.get(resource, record.namespace, _name(record))
            if manifests.is_restored(earlier, record):
                raise CannotRestore(f"it is already coming back as {_name(record)}: run this without --as")
        current = await kit.reader.get(resource, record.namespace, name)
        self._require_free(record, record.kind, current)
        if record.stage is Stage.RESTORING and (current is None or is_deleted(current)):
            record = await self._shared.distrust_copy(record)
        if record.stage is not Stage.RESTORING:
            for saved in _own_claims(record):
                await require_volume(kit, record, saved)
                if record.workspace:
                    claim = await kit.reader.get(CLAIMS, record.namespace, saved.name)
                    self._require_free(record, CLAIMS.kind, claim)
        return await kit.records.save(record, stage=Stage.RESTORING, restore_as=name)

    async def finish(self, record: UndoRecord, patience: float) -> UndoRecord:
        """Advances it until it is restored, or for so many seconds."""
        ends, awaited = time.monotonic() + patience, ""
        while record.stage is not Stage.RESTORED:
            try:
                record = await self.advance(record)
            except (Waiting, Conflict) as obstacle:
                if time.monotonic() > ends:
                    raise CannotRestore(
                        f"not done yet: {obstacle}. Nothing is lost; run this again"
                    ) from obstacle
                if isinstance(obstacle, Waiting) and str(obstacle) != awaited:
                    awaited = str(obstacle)
                    log.info("waiting: %s", awaited)
                await asyncio.sleep(_POLL)
                record = await self._kit.records.reread(record) or record
        return record

    async def advance(self, record: UndoRecord) -> UndoRecord:
        """restoring → restored. Raises Waiting until then."""
        kit = self._kit
        hold = kit.clock() + self._hold_for
        if record.workspace:
            record = await self._workspace(record, record.workspace, hold)
        else:
            await rebind(kit, record, record.claims[0], _name(record), hold)
        for saved in record.claims:
            await hand_over(kit, record, saved)
        # The snapshot outlasts the restore, in case the copy was not what it seemed. The purge deletes it.
        keep_until = max(record.keep_until or 0, hold)
        settled = record.snapshot is None
        record = await kit.records.save(
            record, stage=Stage.RESTORED, settled=settled, keep_until=keep_until, note=""
        )
        await kit.decisions.announce(record, "Restored", f"Restored as {_name(record)}")
        return record

    def _require_free(self, record: UndoRecord, kind: str, existing: Manifest | None) -> None:
        former = {record.uid, *(claim.uid for claim in record.claims)}
        if existing and uid_of(existing) not in former and not manifests.is_restored(existing, record):
            raise name_taken(kind, record, name_of(existing))

    async def _workspace(self, record: UndoRecord, saved: Manifest, hold: float) -> UndoRecord:
        kit, resource = self._kit, SUBJECTS[record.kind]
        workspace = await kit.reader.get(resource, record.namespace, _name(record))
        self._require_free(record, record.kind, workspace)
        if workspace and is_deleted(workspace):
            await self._shared.distrust_copy(record)
            raise Waiting(f"workspace {_name(record)} was deleted during the restore, and is not gone yet")
        for claim in _own_claims(record):
            if not await self._was_spared(record, claim):
                await rebind(kit, record, claim, claim.name, hold)
        # The workspace comes after its files, so that nobody can start it on an empty disk.
        if workspace is None:
            await self._shared.bring_back(record, hold)
            workspace = await kit.writer.create(
                resource, manifests.workspace(record, saved, _name(record), hold)
            )
        # Until it existed, deleting its last sibling would have taken the shared claim. So look again.
        if record.shared_files and not record.files_back:
            await self._shared.bring_back(record, hold)
            record = await kit.records.save(record, files_back=True)
        owner = reference_to(resource, workspace) | {"controller": True}
        for template in record.templates:
            await self._template(record, template, owner)
        for claim in _own_claims(record):
            current = await kit.reader.get(CLAIMS, record.namespace, claim.name)
            if current and manifests.is_restored(current, record) and not owner_uids(current):
                await kit.writer.amend(CLAIMS, current, {"metadata": {"ownerReferences": [owner]}})
        await self._shared.clean_up(record)
        self._tell("The operator records you as the workspace's creator, in place of its first one.")
        return record

    async def _was_spared(self, record: UndoRecord, saved: SavedClaim) -> bool:
        """Someone took its owner off before the garbage collector came, so it never went."""
        claim = await self._kit.reader.same(CLAIMS, record.namespace, saved.name, saved.uid)
        return claim is not None and not is_deleted(claim) and not owner_uids(claim)

    async def _template(self, record: UndoRecord, saved: Manifest, owner: Manifest) -> None:
        current = await self._kit.reader.get(TEMPLATES, record.namespace, name_of(saved))
        if current is None:
            await self._kit.writer.create(TEMPLATES, manifests.template(record, saved, owner))
        elif owner_uids(current) == {record.uid} or is_deleted(current):
            raise Waiting(f"the old template {name_of(saved)} is not gone yet")
        elif not manifests.is_restored(current, record):
            self._tell(f"DevWorkspaceTemplate {name_of(saved)} exists, and is left as it is.")


def _name(record: UndoRecord) -> str:
    return record.restore_as or record.name


def _own_claims(record: UndoRecord) -> list[SavedClaim]:
    return [claim for claim in record.claims if not claim.shared]
