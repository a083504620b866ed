"""What speaks against the end of a snapshot's data, whichever action would end it."""

from collections.abc import Iterator

from msgspec.structs import replace

from claimwatch.diagnose.backups import twins_of
from claimwatch.diagnose.keepers import who_keeps
from claimwatch.diagnose.view import View
from claimwatch.model.snapshots import RECORD_LABEL, WAITING_SNAPSHOTS, Content, Snapshot
from claimwatch.model.verdicts import Cause, State
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.stakes import policy_before_quarantine
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


def with_snapshot(
    case: Case,
    snapshot: Snapshot,
    content: Content | None,
    view: View,
    reading: Reading,
    *,
    first_uid: str = "",
    taken_for: UndoRecord | None = None,
) -> Case:
    """Puts both before the guards.

    `first_uid` is the content's, as a record has it. `taken_for` is the record whose undo the snapshot is.
    """
    if taken_for:  # which keeps it no longer
        snapshot = replace(snapshot, labels={k: v for k, v in snapshot.labels.items() if k != RECORD_LABEL})
    objections = list(_keepers(snapshot, content, view, reading))
    doubts: list[Refusal] = []
    if content:
        objections += _other_users(snapshot, content, view, reading, taken_for.id if taken_for else "")
    if content and policy_before_quarantine(content) != "Retain":  # or its data stays whatever happens
        doubts += _from_elsewhere(content, first_uid)
    return case._replace(
        also_held=(*case.also_held, content),
        named=(*case.named, snapshot),
        deleted=(*case.deleted, snapshot),
        objections=(*objections, *case.objections),
        doubts=(*case.doubts, *doubts),
    )


def _from_elsewhere(content: Content, first_uid: str) -> Iterator[Refusal]:
    """Doubts a content that is a copy."""
    if content.imported:
        how = "imported"
    elif first_uid not in ("", content.uid):
        how = "made again, as a restore from a backup does"
    else:
        return
    yield Refusal(
        Reason.FROM_ELSEWHERE, f"content {content.name} was {how}, so another cluster may use its data"
    )


def _keepers(snapshot: Snapshot, content: Content | None, view: View, reading: Reading) -> Iterator[Refusal]:
    wanted, left_behind = who_keeps(snapshot, content, view, reading.diagnoser.context)
    if wanted and wanted.cause is Cause.HELD:
        yield Refusal(Reason.HELD, wanted.evidence[0])
        # A user behind the hold still starts the window again.
        wanted = who_keeps(snapshot, content, reading.view_without_holds(), reading.diagnoser.context).wanted
    if wanted:
        yield Refusal(Reason.IN_USE, wanted.evidence[0])
    for unknown in (each for each in left_behind if each.state is State.UNKNOWN):
        yield Refusal(Reason.SOURCE_DOWN, unknown.evidence[0])


def _other_users(
    snapshot: Snapshot, content: Content, view: View, reading: Reading, own_twin: str
) -> Iterator[Refusal]:
    if content.snapshot != (snapshot.namespace, snapshot.name):
        yield Refusal(Reason.IN_USE, f"content {content.name} has been given to another snapshot")
    for twin in (each for each in twins_of(content, view) if each.name != own_twin):
        yield Refusal(Reason.IN_USE, f"its data is also that of content {twin.name}")
    # Past the view, which would find a reading of one namespace incomplete. A plan reads them all.
    for place in reading.store.index(WAITING_SNAPSHOTS, "").get(content.name, ()):
        if place != "/".join(content.snapshot):  # which is the snapshot itself, or a namesake
            yield Refusal(Reason.IN_USE, f"snapshot {place} asks for content {content.name}")
