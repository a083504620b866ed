"""Whether an object has been idle, and under notice, for as long as its rule asks."""

from enum import Enum, auto

from claimwatch.model.units import format_duration, format_time
from claimwatch.remediate.cases import Case
from claimwatch.remediate.marks import Marks, standing
from claimwatch.remediate.refusals import Reason, Refusal

_LEAST_GRACE = 86400


class Step(Enum):
    MARK_FIRST_SEEN = auto()
    GIVE_NOTICE = auto()
    REMOVE = auto()


def next_step(case: Case, marks: Marks, seen_in_use: float | None, now: float) -> Step:
    """Raises Refusal while a wait is running."""
    rule, since = case.rule, case.finding.since
    last_use = latest(seen_in_use, case.newest_pod)
    marks = standing(marks, case.finding, latest(last_use, case.subject.created), now)
    # The owner gets the longer of what was promised and what the rule now says.
    deadline = (
        max(marks.deadline, marks.notice.made + rule.notice) if marks.notice and marks.deadline else None
    )
    if deadline and now > deadline + max(rule.notice, _LEAST_GRACE):
        # Nobody expects it any more, and it may have been used while no remediator was looking.
        marks, deadline = Marks(), None
    if since is None and rule.after:
        if marks.first_seen is None:
            return Step.MARK_FIRST_SEEN
        since = marks.first_seen.made
    start = latest(since, last_use)
    if rule.after and start is not None and now < (due := start + rule.after):
        detail = f"it must stay {case.finding.verdict} for {format_duration(rule.after)}"
        raise Refusal(Reason.TOO_EARLY, f"{detail}, until {format_time(due)}", until=due)
    if not rule.notice:
        return Step.REMOVE
    if deadline is None:
        return Step.GIVE_NOTICE
    if now < deadline:
        raise Refusal(Reason.NOTICE_RUNNING, f"its notice ends at {format_time(deadline)}", until=deadline)
    return Step.REMOVE


def latest(*moments: float | None) -> float | None:
    return max((moment for moment in moments if moment is not None), default=None)
