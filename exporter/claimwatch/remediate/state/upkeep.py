"""Putting back a quarantine that another writer has weakened, and noting what a record must outlive."""

import asyncio
import contextlib

from msgspec.structs import replace

from claimwatch.cluster.store import Change, Store
from claimwatch.model.holds import hold_on
from claimwatch.model.namespaces import NAMESPACES, Namespace
from claimwatch.model.notices import CONTACT
from claimwatch.model.volumes import PROVISIONED_BY, QUARANTINED, VOLUMES, Volume
from claimwatch.remediate.annotations import NO_PROVISIONER
from claimwatch.remediate.api.writes import Conflict
from claimwatch.remediate.state.quarantine import promise_in
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedNamespace, Stage, UndoRecord, with_volumes


class Upkeep:
    def __init__(self, kit: Toolkit, watched: Store, wake: asyncio.Event) -> None:
        self._kit = kit
        self._watched = watched
        self._wake = wake
        self._deleted: dict[str, Namespace] = {}  # by UID, as last seen, of those that records are about
        watched.on_change.append(self._changed)

    def _changed(self, change: Change) -> None:
        old, new = change.old, change.new
        if isinstance(old, Namespace) and not (new and new.uid == old.uid):
            known = {record.namespace for record in self._kit.records.known.values()}
            self._deleted = {
                uid: each for uid, each in (self._deleted | {old.uid: old}).items() if each.name in known
            }
        elif isinstance(new, Volume) and QUARANTINED in new.annotations and not _is_locked(new):
            self._wake.set()

    async def run(self, record: UndoRecord) -> None:
        if record.settled or record.let_go or record.stage in (Stage.PLANNED, Stage.RESTORED):
            return
        with contextlib.suppress(Conflict):  # the next round sees the result
            await self._lock_volumes(record)
            if record.stage is not Stage.RESTORING:
                await self._note_changes(record)

    async def _lock_volumes(self, record: UndoRecord) -> None:
        """Also brings a quarantine of the first release up to date."""
        for claim in record.claims:
            volume = self._watched.get(VOLUMES.key, "", claim.volume.name) if claim.volume else None
            if volume is None or volume.annotations.get(QUARANTINED) != record.id:
                continue
            promised = promise_in(volume.annotations) >= int(record.keep_until or 0)
            if _is_locked(volume) and promised and CONTACT in volume.annotations:
                continue
            await self._kit.quarantine.promise(record, claim)

    async def _note_changes(self, record: UndoRecord) -> None:
        watched = ((each, self._watched.get(VOLUMES.key, "", each.name)) for each in record.volumes)
        named = (replace(each, disk=now.disk) for each, now in watched if now and now.uid == each.uid)
        claims, namespace = with_volumes(record, named), self._namespace_of(record)
        if (claims, namespace) != (record.claims, record.namespace_seen):
            await self._kit.records.save(record, claims=claims, namespace_seen=namespace)

    def _namespace_of(self, record: UndoRecord) -> SavedNamespace | None:
        seen = record.namespace_seen
        if seen and seen.uid in self._deleted:
            return SavedNamespace.of(self._deleted[seen.uid])
        present = self._watched.get(NAMESPACES.key, "", record.namespace)
        # A namesake does not lift the hold of the namespace that the claim was in.
        held = seen and hold_on(seen.marks(record.namespace), self._kit.clock())
        if present is None or (seen and held and present.uid != seen.uid):
            return seen
        return SavedNamespace.of(present)


def _is_locked(volume: Volume) -> bool:
    return volume.policy == "Retain" and volume.annotations.get(PROVISIONED_BY) == NO_PROVISIONER
