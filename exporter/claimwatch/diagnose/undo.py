"""What the remediator is about to do, or has done, as an object's owner is told it."""

from claimwatch.diagnose.subject import adding
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import KEEP, KEEP_UNTIL, QUARANTINED
from claimwatch.model.notices import CONTACT, RECLAIM, REMOVED, Timer, notices_on
from claimwatch.model.records import Labelled, Record
from claimwatch.model.text import excerpt, is_object_name
from claimwatch.model.units import format_time, parse_time, seconds
from claimwatch.model.verdicts import Cause, Clock, Finding, Remedy, State
from claimwatch.model.volumes import Volume

_REMOVABLE = frozenset({State.ORPHANED, State.UNUSED, State.PARKED, State.STALE, State.RELEASED})


def _applies(notice: Timer, finding: Finding, now: float) -> bool:
    if finding.state is State.UNKNOWN:  # as for a tenant, who cannot check the remediator's verdict
        return notice.uid == finding.uid
    # Only the cluster's own time can be compared with the one that the remediator saw.
    return notice.stands(finding, None, now) if finding.clock is Clock.OBJECT else notice.is_about(finding)


def _deadline(finding: Finding, record: Labelled, view: View) -> float | None:
    deadlines = [
        deadline
        for notice in notices_on(record)
        if (deadline := seconds(notice.deadline)) and _applies(notice, finding, view.now)
    ]
    if not deadlines or view.hold(record) or (finding.workspace and finding.workspace.held):
        return None
    return min(deadlines)


def removal_deadline(finding: Finding, record: Record, view: View) -> float | None:
    """Returns from when it may go, if its owner has been told. A Released volume's wait is a notice."""
    if finding.state not in _REMOVABLE or not isinstance(record, Labelled):
        return None
    if finding.cause is not Cause.QUARANTINED:
        return _deadline(finding, record, view)
    waits = RECLAIM in record.annotations and not view.hold(record)
    return parse_time(record.annotations.get(KEEP_UNTIL, "")) if waits else None


def with_notice(finding: Finding, record: Labelled, view: View) -> Finding:
    if (deadline := _deadline(finding, record, view)) is None:
        return finding
    due = format_time(deadline)
    evidence = f"it has had notice: claimwatch may remove it from {due}, unless it gets {KEEP}=true"
    advice = f"If it is wanted, use it or run `claimwatch keep`. Otherwise it can be removed from {due}."
    return adding(finding, evidence, remedy=Remedy(advice))


def contact_for(volume: Volume) -> str:
    return excerpt(volume.annotations.get(CONTACT, "")) or "the cluster's administrators"


def way_to_restore(volume: Volume) -> str:
    """Says how an owner gets a Released volume's data back."""
    ask = f"ask {contact_for(volume)} to restore it"
    kind, _, path = volume.annotations.get(REMOVED, "").partition("/")
    namespace, _, name = path.partition("/")
    if QUARANTINED not in volume.annotations or not all(map(is_object_name, (kind.lower(), namespace, name))):
        return ask
    word = CLAIMS.shown_as if kind == CLAIMS.kind else kind.lower()
    return f"run `claimwatch restore {word}/{name} -n {namespace}`, or {ask}"


def kept_until(volume: Volume) -> str:
    until = parse_time(volume.annotations.get(KEEP_UNTIL, ""))
    return f"until {format_time(until)}" if until else "until its undo window ends"


def fate_of(volume: Volume) -> str:
    """Says what becomes of a Released volume's disk."""
    if volume.policy != "Retain":
        return f"its disk, volume {volume.name}, is being deleted"
    how_long = f" {kept_until(volume)}" if QUARANTINED in volume.annotations else ""
    return f"its disk is kept{how_long}, as volume {volume.name}"
