"""Whether an object has been idle, and under notice, for as long as its rule asks."""

from collections.abc import Mapping
from enum import Enum, auto

from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS
from claimwatch.model.records import Marked
from claimwatch.model.units import format_duration, format_time
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.policy.marks import Marks, standing
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.refusals import Reason, Refusal

_LEAST_GRACE = 86400


class Step(Enum):
    MARK_FIRST_SEEN = auto()
    GIVE_NOTICE = auto()
    AWAIT_NOTICE = auto()
    REMOVE = auto()


def last_use_of(finding: Finding, store: Store, seen: Mapping[str, float]) -> float | None:
    """What a watch has seen, or the creation of the newest pod that still names the claim."""
    indexes = (LIVE_PODS, FINISHED_PODS) if finding.resource is CLAIMS else ()
    pods = (
        pod for each in indexes for pod in store.index(each, finding.namespace).get(finding.name, {}).values()
    )
    return latest(seen.get(finding.uid), *(pod.created for pod in pods))


def next_step(
    rule: Rule, finding: Finding, subject: Marked, marks: Marks, last_use: float | None, now: float
) -> tuple[Step, float | None]:
    """The step, and the end of the notice if there is one. Raises Refusal until `after` has passed."""
    since = finding.since
    marks = standing(marks, finding, latest(last_use, subject.created), now)
    # The owner gets the longer of what was promised and what the rule now says.
    deadline = (
        max(marks.deadline, marks.notice.made + rule.notice) if marks.notice and marks.deadline else None
    )
    if deadline and now > deadline + max(rule.notice, _LEAST_GRACE):
        # Nobody expects it any more, and it may have been used while no remediator was looking.
        marks, deadline = Marks(), None
    if since is None and rule.after:
        if marks.first_seen is None:
            return Step.MARK_FIRST_SEEN, None
        since = marks.first_seen.made
    start = latest(since, last_use)
    if rule.after and start is not None and now < (due := start + rule.after):
        detail = f"it must stay {finding.verdict} for {format_duration(rule.after)}"
        raise Refusal(Reason.TOO_EARLY, f"{detail}, until {format_time(due)}", until=due)
    if not rule.notice:
        return Step.REMOVE, None
    if deadline is None:
        return Step.GIVE_NOTICE, None
    return Step.AWAIT_NOTICE if now < deadline else Step.REMOVE, deadline


def notice_running(deadline: float) -> Refusal:
    return Refusal(Reason.NOTICE_RUNNING, f"its notice ends at {format_time(deadline)}", until=deadline)


def latest(*moments: float | None) -> float | None:
    return max((moment for moment in moments if moment is not None), default=None)
