"""Who wants a snapshot or its content. Their verdicts, a removal and a purge all ask here."""

from collections.abc import Iterator

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.users import Interest
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import CLAIMS, PENDING_RESTORES
from claimwatch.model.snapshots import RECORD_LABEL, Content, Snapshot
from claimwatch.model.text import excerpt, listed
from claimwatch.model.verdicts import Cause, State, Verdict
from claimwatch.model.workloads import WORKLOADS, WORKLOADS_BY_SNAPSHOT


def who_keeps(snapshot: Snapshot | None, content: Content | None, view: View, context: Context) -> Interest:
    """Gives the first reason to keep them, or what the tools say. Check the view before trusting in none.

    A backup's word comes before a restore's: it needs fewer reads, and most snapshots end there.
    """
    left_behind = []
    for verdict in _opinions(snapshot, content, view, context):
        if verdict.state is State.PARKED:
            return Interest(verdict)
        left_behind.append(verdict)
    return Interest(None, tuple(dict.fromkeys(left_behind)))


def is_looked_after(snapshot: Snapshot, content: Content, view: View, context: Context) -> bool:
    """Says whether an owner or a backup tool decides when it goes, whatever holds it has."""
    return any(each.cause is Cause.OWNER for each in _opinions(snapshot, content, view, context))


def _opinions(
    snapshot: Snapshot | None, content: Content | None, view: View, context: Context
) -> Iterator[Verdict]:
    records = [each for each in (snapshot, content) if each]
    for record in records:
        if hold := view.hold(record):
            yield parked(Cause.HELD, hold.reason + ("" if record is records[0] else ", on its content"))
    if snapshot and RECORD_LABEL in snapshot.labels:
        yield parked(Cause.OWNER, "claimwatch keeps it for the undo of a removal")
    if snapshot and (snapshot.group or (content and content.in_group)):
        group = f"VolumeGroupSnapshot {excerpt(snapshot.group)}" if snapshot.group else "a group snapshot"
        yield parked(Cause.OWNER, f"it is a member of {group}, whose members go together")
    for record in records:
        for platform in context.platforms:
            yield from platform.opinions_of_snapshot(record, view)
        if owner := record.owner:
            kind = f"{owner.kind}.{owner.group}" if owner.group else owner.kind
            yield parked(Cause.OWNER, f"{kind} {owner.name} owns it, and it goes with its owner")
    if snapshot:
        yield from _restores(snapshot, view, context)


def restorer_of(snapshot: Snapshot, view: View, context: Context) -> Verdict | None:
    """Finds what is to make a claim from the snapshot."""
    return next(_restores(snapshot, view, context), None)


def _restores(snapshot: Snapshot, view: View, context: Context) -> Iterator[Verdict]:
    if claims := view.naming(PENDING_RESTORES, snapshot):
        evidence = f"{listed('Pending claim', claims)} is to be filled from it"
        yield parked(Cause.SOURCE, evidence, *refs(CLAIMS, claims))
    for resource in WORKLOADS:
        index = WORKLOADS_BY_SNAPSHOT[resource.plural]
        if workloads := view.naming(index, snapshot):
            evidence = f"a claim template of {listed(resource.kind, workloads)} restores from it"
            yield parked(Cause.SOURCE, evidence, *refs(resource, workloads))
    for platform in context.platforms:
        if verdict := platform.restores_from(snapshot, view):
            yield verdict
