"""Watching over open records: putting back locks, calling off waits, and noting what they must outlive."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from claimwatch.cluster.store import Change, Store
from claimwatch.diagnose.disks import how_to_free
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.holds import KEEP_UNTIL, QUARANTINED, hold_on, promised_until
from claimwatch.model.namespaces import NAMESPACES, Namespace
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import CONTENTS, Content
from claimwatch.model.volumes import DOUBT, PROVISIONED_BY, VOLUMES, Volume
from claimwatch.model.workloads import STATEFULSETS
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.admission import why_unguarded
from claimwatch.remediate.annotations import NO_PROVISIONER, mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.decisions import PURGE, Outcome
from claimwatch.remediate.kept.volume import has_locks
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.policy.guards import When, objections
from claimwatch.remediate.policy.loose_ends import Unrecorded, changes_to_copy, holds_to_copy, unrecorded
from claimwatch.remediate.policy.reading import Disks, Reading
from claimwatch.remediate.policy.scope import bare_rule
from claimwatch.remediate.policy.stakes import sets_of
from claimwatch.remediate.record import (
    COMING_BACK,
    IN_ITS_WINDOW,
    LET_GO,
    OVER,
    SavedNamespace,
    State,
    Target,
    UndoRecord,
)
from claimwatch.remediate.refusals import LASTING_DOUBTS, Reason, Refusal, as_refusal
from claimwatch.remediate.steps import Steps, Turn
from claimwatch.remediate.uses import Uses
from claimwatch.remediate.writes import Conflict, Subject

_FORGOTTEN_AFTER = 7 * 86400
_ATTEMPTS = 3


def is_in_its_wait(record: UndoRecord) -> bool:
    """Says whether the object is still there, and has only been marked."""
    return record.state is State.KEPT and not ACTIONS[record.action].deletes


def _target(kept: Volume | Content) -> Target:
    return Target(VOLUMES.kind if isinstance(kept, Volume) else CONTENTS.kind, "", kept.name, kept.uid)


def _lasting_doubt(found: list[Refusal]) -> Refusal | None:
    return next((each for each in found if each.reason in LASTING_DOUBTS), None)


class Protection:
    def __init__(
        self, cluster: Cluster, steps: Steps, uses: Uses, known: Store, wake: Callable[[], None]
    ) -> None:
        self._cluster = cluster
        self._steps = steps
        self._uses = uses
        self._known = known
        self._wake = wake
        self._deleted: dict[str, Namespace] = {}  # by UID, as last seen, of those that records are about
        known.on_change.append(self._changed)

    def _changed(self, change: Change) -> None:
        old, new = change.old, change.new
        if isinstance(old, Namespace) and not (new and new.uid == old.uid):
            names = {record.namespace for record in self._cluster.records.known.values()}
            self._deleted = {
                uid: each for uid, each in (self._deleted | {old.uid: old}).items() if each.name in names
            }
        elif isinstance(new, Volume) and QUARANTINED in new.annotations and not has_locks(new):
            self._wake()

    async def copy_holds(self, reading: Reading) -> None:
        for bearer, volumes in list(holds_to_copy(reading)):
            with self._sparing_the_rest(_target(bearer)):
                for _ in range(_ATTEMPTS):  # the holder may be gone by the next run
                    with contextlib.suppress(Conflict):
                        await self._copy_holds_to(bearer, volumes, reading)
                        break

    async def _copy_holds_to(self, seen: Volume | Content, volumes: list[Volume], reading: Reading) -> None:
        resource: Resource[Volume | Content] = VOLUMES if isinstance(seen, Volume) else CONTENTS
        manifest = await self._cluster.reader.get(resource, "", seen.name)
        bearer = self._cluster.reader.record(resource, manifest)
        # One that has changed may have a copy of a newer hold than the reading knows.
        if (
            manifest
            and bearer
            and (changes := changes_to_copy(bearer, volumes, reading, lifting=bearer == seen))
        ):
            await self._cluster.writer.annotate(resource, manifest, changes)

    async def run(self, reading: Reading) -> None:
        # Holds come first: the writes below would leave their volumes newer than the reading.
        await self.copy_holds(reading)
        await self._adopt_later_dates()
        records = list(self._cluster.records.known.values())
        marked = [each for each in self._known.every(VOLUMES.key) if QUARANTINED in each.annotations]
        if any(is_in_its_wait(each) or each.state in IN_ITS_WINDOW for each in records):
            shared = (each.shared_claim for each in records if each.state in IN_ITS_WINDOW)
            names = {each.volume_name for each in shared if each}
            asked = [each for name in names if (each := self._known.get(VOLUMES.key, "", name))]
            reading = dataclasses.replace(reading, disks=Disks.of(self._known, [*marked, *asked]))
        for record in records:
            with self._sparing_the_rest(record, record.action, record.rule):
                if not (is_in_its_wait(record) and await self._calls_off(record, reading)):
                    await self._mend(record, reading)
        for each in self.unrecorded(reading):
            with self._sparing_the_rest(_target(each.volume)):
                await self._let_go(each)
        await self._name_provisioners(marked)

    async def _adopt_later_dates(self) -> None:
        """Copies a `keep-until` that someone has extended to the record, where no older export undoes it."""
        records = self._cluster.records
        for kept in (*self._known.every(VOLUMES.key), *self._known.every(CONTENTS.key)):
            record = records.known.get(mark_in(kept.annotations) or "")
            if record and record.keep_until and record.state in {*IN_ITS_WINDOW, State.BACKUP_KEPT}:
                until = promised_until(kept.annotations)
                if math.ceil(record.keep_until) < until < math.inf:
                    with self._sparing_the_rest(record, record.action, record.rule):
                        await records.save(
                            record, until=until, note=f"{KEEP_UNTIL} was extended on {kept.name}"
                        )

    @contextlib.contextmanager
    def _sparing_the_rest(self, subject: Subject, action: str = PURGE, rule: str = "") -> Iterator[None]:
        try:
            yield
        except Conflict:
            pass  # the next round sees the result
        except ClaimwatchError as error:
            self._cluster.decisions.refused(subject, action, rule, as_refusal(error))

    async def _unchanged(self, volume: Volume) -> Manifest | None:
        """Reads the volume, if it is still as the watch has it."""
        manifest = await self._cluster.reader.get(VOLUMES, "", volume.name)
        return manifest if self._cluster.reader.record(VOLUMES, manifest) == volume else None

    def unrecorded(self, reading: Reading) -> list[Unrecorded]:
        """Lists the volumes in quarantine that nothing will restore or purge.

        Another install's are its own affair, until their window has long ended.
        """
        records = self._cluster.records

        def is_open(mark: str) -> bool:
            record = records.known.get(mark)  # a rollback sees to its own leftovers
            return record is not None and record.state not in (State.PURGED, State.RESTORED)

        return [
            each
            for each in unrecorded(reading, is_open)
            if records.may_be_ours(each.mark) or 0 < each.until < reading.now - _FORGOTTEN_AFTER
        ]

    def lets_go(self, each: Unrecorded) -> bool:
        """Says whether it is surely this install's, and no promise to its owner is left to keep."""
        ours = self._cluster.records.is_surely_ours(each.mark)
        promised = each.volume.phase != "Bound" and self._cluster.clock() < each.until
        return ours and not promised and each.mark not in self._cluster.records.unreadable

    async def _let_go(self, each: Unrecorded) -> None:
        """Ends its quarantine and leaves it Retain, so that it is a Released volume like any other."""
        cluster = self._cluster
        if not self.lets_go(each) or not (manifest := await self._unchanged(each.volume)):
            return
        record = await cluster.records.read(each.mark)  # which may be newer than our list
        if record is None or record.state in (State.PURGED, State.RESTORED):
            await cluster.writer.end_quarantine(manifest, "Retain")
            free = how_to_free(each.volume.name)
            message = f"no open record keeps it, so it is left Retain; to free its disk: {free}"
            cluster.decisions.decided(_target(each.volume), PURGE, "", Outcome.ACTED, "retained", message)
            await cluster.decisions.announce(_target(each.volume), "Retained", message, warning=True)

    async def _name_provisioners(self, marked: list[Volume]) -> None:
        """Takes the false provisioner off older quarantines, once the guard keeps them in its place."""
        cluster, records = self._cluster, self._cluster.records.known
        disguised = [
            each
            for each in marked
            if each.annotations.get(PROVISIONED_BY) == NO_PROVISIONER
            and each.annotations[QUARANTINED] in records
            and each.deleted is None
        ]
        if not disguised or await why_unguarded(cluster.reader, self._known):
            return
        for volume in disguised:
            with self._sparing_the_rest(_target(volume)):
                if has_locks(volume) and (manifest := await self._unchanged(volume)):
                    await cluster.writer.name_provisioner(manifest)

    async def _calls_off(self, record: UndoRecord, reading: Reading) -> bool:
        action = ACTIONS[record.action]
        found = await action.review(self._cluster, bare_rule(record), record, reading)
        if not (found := [each for each in found if each.reason is not Reason.SOURCE_DOWN]):
            return False
        # Without these two, the next wait would begin as soon as the cause went.
        if doubt := _lasting_doubt(found):
            for kept in action.keeps:
                await kept.note_doubt(self._cluster, record, doubt)
        if any(each.reason is Reason.IN_USE for each in found):
            await self._uses.remember({record.uid: reading.now})
        await self._steps.call_off(record, State.ROLLING_BACK, doubt or found[0])
        await self._steps.roll_back(Turn(self._cluster.records.known[record.id]))
        return True

    async def _mend(self, record: UndoRecord, reading: Reading) -> None:
        if record.state in OVER | LET_GO | {State.PLANNED} or record.was_restored:
            return
        action, mended = ACTIONS[record.action], replace(record, namespace_seen=self._namespace_of(record))
        if record.state in IN_ITS_WINDOW:
            for kept in action.keeps:
                mended = await kept.follow(self._cluster, mended, self._known)
            if mended.fates and all(kept.is_spent(mended) for kept in action.keeps):
                await self._steps.retain(mended, None)
                return
            mended = await self._heed_life_and_doubts(mended, reading) if action.deletes else mended
        for kept in action.keeps:
            mended = await kept.mend(self._cluster, mended, self._known)
        if mended != record and record.state not in COMING_BACK:
            await self._cluster.records.save(mended)

    async def _heed_life_and_doubts(self, record: UndoRecord, reading: Reading) -> UndoRecord:
        """Starts the window again after a sign of life, and notes a doubt, since either may not last."""
        action, view = ACTIONS[record.action], reading.view()
        if record.sets is None and self._known.health(STATEFULSETS.key).up:  # an earlier release's
            record = replace(record, sets=sets_of(record, view))
        case = action.case_at_purge(bare_rule(record), record, view, reading)
        found = list(objections(When.WINDOW, case, reading, reading.view))
        if (doubt := _lasting_doubt(found)) and any(DOUBT not in each.annotations for each in case.kept):
            # A restore changes the record before it makes the claim that would look like a namesake.
            await self._cluster.records.require_current(record)
            for kept in action.keeps:
                await kept.note_doubt(self._cluster, record, doubt)
        # A namesake's users are its own, and would keep the record open for ever.
        replaced = any(each.reason is Reason.NAMESAKE for each in found)
        if not replaced and (ends := [(each.until, each.detail) for each in found if each.until]):
            until, why = max(ends)
            note = f"its window has started again: {why}"
            return replace(record, keep_until=until, sets=sets_of(record, view), note=note)
        return record

    def _namespace_of(self, record: UndoRecord) -> SavedNamespace | None:
        seen = record.namespace_seen
        if seen and seen.uid in self._deleted:
            seen = SavedNamespace.of(self._deleted[seen.uid])
        present = self._known.get(NAMESPACES.key, "", record.namespace)
        # A namesake does not lift the hold of the namespace that the claim was in.
        held = seen and hold_on(seen.as_seen(record.namespace), self._cluster.clock())
        if present is None or (seen and held and present.uid != seen.uid):
            return seen
        return SavedNamespace.of(present)
