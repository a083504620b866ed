"""Undoing an action. Every step can be repeated, so a restore that is cut short is simply run again."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.holds import KEEP
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import CONTENTS
from claimwatch.model.text import counted, listed
from claimwatch.model.units import format_time
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.claims import require_free, require_namespace
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.manifests import hold_of, is_deleted
from claimwatch.remediate.record import COMING_BACK, LET_GO, RESTORABLE, SavedDisk, Stage, State, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, Refusal, Waiting
from claimwatch.remediate.writes import Conflict

log = logging.getLogger(__name__)
_POLL = 0.3
_UNDOABLE = RESTORABLE | COMING_BACK | {State.PURGING}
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


async def find(undo: Undo, kind: str, namespace: str, name: str, uid: str | None = None) -> UndoRecord:
    """Picks, of the records for one name, one that is half restored, or else the newest that can be."""
    records = undo.cluster.records
    await records.refresh()
    named = [
        record
        for record in sorted(records.known.values(), key=lambda each: each.created)
        if (record.kind, record.namespace, record.name) == (kind, namespace, name)
        and uid in (None, record.uid)
    ]
    for states in (COMING_BACK, RESTORABLE | {State.PURGING}):
        if found := [record for record in named if record.state in states]:
            record = await call_off_purge(undo.cluster, found[-1])
            if record.state is not State.PURGING:
                return record
    subject = f"{kind} {namespace}/{name}"
    if named:
        raise _too_late(named[-1])
    problems = [f"record {name} cannot be read: {why}" for name, why in records.unreadable.items()]
    unreadable = f", but {problems[0]}" if problems else ""
    raise CannotRestore(
        f"namespace {records.namespace} has no record of {subject}{unreadable}: see `claimwatch history`"
    )


async def find_by_id(undo: Undo, record_id: str) -> UndoRecord:
    records = undo.cluster.records
    if record := await records.read(record_id):
        return record
    fix = "see `claimwatch history`" if records.may_be_ours(record_id) else "give its --state-namespace"
    raise CannotRestore(f"namespace {records.namespace} has no record {record_id}: {fix}")


async def work_of(
    cluster: Cluster, rule: str, namespace: str | None, within: float | None
) -> list[UndoRecord]:
    """Lists what the rule has removed or marked and can come back, newest first. Raises if nothing can."""
    records = cluster.records
    await records.refresh()
    since = cluster.clock() - (within or math.inf)
    for name, problem in records.unreadable.items():
        log.warning("record %s is left out: %s", name, problem)
    known = records.known.values()
    asked = [e for e in known if e.rule == rule and e.created >= since and namespace in (None, e.namespace)]
    if ended := sum(each.stage is Stage.PURGED and each.state in LET_GO for each in asked):
        log.warning("the window has ended for %s: see `claimwatch history`", counted(ended, "object"))
    work = [each for each in asked if each.state in _UNDOABLE]
    if not work:
        rules = sorted({each.rule for each in known if each.state in _UNDOABLE})
        others = f"; there are open records of {listed('rule', rules)}" if rules else ""
        raise CannotRestore(
            f"rule {rule} has nothing there that can come back{others}: see `claimwatch history`"
        )
    return sorted(work, key=lambda each: -each.created)


async def restorable(cluster: Cluster, record: UndoRecord) -> UndoRecord:
    """Returns the record ready to be restored, or raises."""
    record = await call_off_purge(cluster, record)
    if record.state not in RESTORABLE | COMING_BACK:
        raise _too_late(record)
    return record


def _too_late(record: UndoRecord) -> CannotRestore:
    subject = f"{record.kind} {record.namespace}/{record.name}"
    return CannotRestore(
        f"{subject} cannot be restored: it was {record.status} at {format_time(record.changed)}"
    )


async def take_back(undo: Undo, record: UndoRecord, new_name: str | None, patience: float) -> str:
    """Undoes one record, and says what it did. What is only marked gets a hold, which ends its wait."""
    cluster, action = undo.cluster, ACTIONS[record.action]
    # It may have waited for its turn, while a remediator went on.
    record = await restorable(cluster, await cluster.records.reread(record) or record)
    if action.deletes:
        async with kept_if_refused(cluster, record):
            record = await bring_back(undo, record, new_name, patience)
        return f"Restored {record.kind} {record.namespace}/{record.restored_name}."

    async def unmark() -> None:
        if (subject := await cluster.current(record)) and not hold_of(subject, undo.hold_until - 1):
            await cluster.writer.annotate(action.resource, subject, {KEEP: format_time(undo.hold_until)})
        if (current := await cluster.records.reread(record)) and current.state is not State.ROLLED_BACK:
            current = await restorable(cluster, current)
            await cluster.records.save(current, State.ROLLED_BACK, note="it was taken back")
        for kept in action.keeps:
            await kept.give_back(cluster, record)

    await patiently(unmark, patience)
    return f"Called off the wait of {record.kind} {record.name}."


@contextlib.asynccontextmanager
async def kept_if_refused(cluster: Cluster, record: UndoRecord | None) -> AsyncIterator[None]:
    """Starts the record's window again if the restore within fails."""
    try:
        yield
    except ClaimwatchError:
        if record:
            with contextlib.suppress(ClaimwatchError):  # which would hide why the restore failed
                await keep_for_another_try(
                    cluster, cluster.records.known.get(record.id, record), "a restore was refused"
                )
        raise


async def keep_for_another_try(cluster: Cluster, record: UndoRecord, note: str) -> UndoRecord:
    """Gives whoever wanted it back a whole window to see to the cause."""
    record = await call_off_purge(cluster, record)
    return await start_window_again(cluster, record, note) if record.state is State.KEPT else record


async def start_window_again(cluster: Cluster, record: UndoRecord, note: str) -> UndoRecord:
    """Gives it a whole window from now, on what it keeps too, since a backup may put the record back."""
    until = max(cluster.clock() + record.keep_for, record.keep_until or 0)
    record = await cluster.records.save(record, until=until, note=note)
    for kept in ACTIONS[record.action].keeps:
        with contextlib.suppress(Conflict):  # the next run sees to it
            await kept.mend(cluster, record, None)
    return record


async def call_off_purge(cluster: Cluster, record: UndoRecord) -> UndoRecord:
    """purging → kept, if the purge was cut short before it let anything go. Returns it as it then is."""
    action = ACTIONS[record.action]
    if record.state is not State.PURGING:
        return record
    for kept in action.keeps:
        await kept.mend(cluster, record, None)
    try:
        await action.require_intact(cluster, record)
    except Refusal:
        return record
    for kept in action.keeps:
        record = await kept.call_off_purge(cluster, record)
    return await cluster.records.save(record, State.KEPT)


async def bring_back(undo: Undo, record: UndoRecord, new_name: str | None, patience: float) -> UndoRecord:
    """Brings the object back, or tries for so many seconds."""
    begun = await begin(undo, record, new_name)

    async def attempt() -> UndoRecord:
        current = await undo.cluster.records.reread(begun) or begun
        return current if current.was_restored else await advance(undo, current)

    return await patiently(attempt, patience)


async def begin(undo: Undo, record: UndoRecord, new_name: str | None) -> UndoRecord:
    """Checks all that can be checked, and only then takes the record out of the purge's reach."""
    cluster, action, resumed = undo.cluster, ACTIONS[record.action], record.state in COMING_BACK
    name = new_name or record.restored_name
    await require_namespace(cluster, record.namespace)
    if not resumed and await cluster.current(record):
        raise CannotRestore(f"{record.kind} {record.name} is still there: {record.note or 'try later'}")
    if name != record.restored_name:
        earlier = await cluster.reader.get(action.resource, record.namespace, record.restored_name)
        if record.brought_back(earlier):
            raise CannotRestore(f"it is already coming back as {record.restored_name}: run this without --as")
    current = await cluster.reader.get(action.resource, record.namespace, name)
    require_free(record, record.kind, current)
    if not resumed:
        await _try_out(undo, replace(record, restore_as=name))
    elif current is None or is_deleted(current):
        record = await action.resume_restore(undo, record)
    return await cluster.records.save(replace(record, restore_as=name), None if resumed else State.RESTORING)


async def _try_out(undo: Undo, record: UndoRecord) -> None:
    action, optional = ACTIONS[record.action], record.workspace is not None  # a workspace is more than files
    if not (undo.without_files and optional) and (why := await action.lost(undo.cluster, record)):
        way_on = "; to get the workspace back empty, add --without-files" if optional else ""
        raise CannotRestore(f"its files cannot come back: {why}{way_on}")
    try:
        await action.try_restore(undo, record)
    except ApiError as error:
        raise refused_in_trial(error) from error


async def advance(undo: Undo, record: UndoRecord) -> UndoRecord:
    """Takes a restore that has begun to its end. Raises Waiting until then.

    What was kept stays Retain. The object is a new one, which a tool or a forced apply may delete for that.
    """
    cluster, action = undo.cluster, ACTIONS[record.action]
    record = await action.restore(undo, record)
    handed_back = [await kept.hand_back(undo, record) for kept in action.keeps]
    disks: list[tuple[Resource[Record], str, SavedDisk]] = [(VOLUMES, e.name, e) for e in record.volumes]
    disks += ((CONTENTS, record.id, each) for each in record.other_disks)
    notes = [
        undo.tell_retained(resource, name, disk.policy)
        for resource, name, disk in disks
        if disk.policy != "Retain" and not disk.fate
    ]
    to, until = State.RESTORED if all(handed_back) else State.BACKUP_KEPT, record.keep_until or 0
    record = await cluster.records.save(record, to, note="; ".join(notes), until=max(until, undo.hold_until))
    await cluster.decisions.announce(record, "Restored", f"Restored as {record.restored_name}")
    return record
