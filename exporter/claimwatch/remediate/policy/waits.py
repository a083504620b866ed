"""Whether an object has been idle, and under notice, for as long as its rule asks."""

from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from claimwatch.model.records import Marked
from claimwatch.model.units import format_duration, format_time, seconds
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.annotations import FIRST_SEEN, NOTICE
from claimwatch.remediate.policy.eligibility import Case
from claimwatch.remediate.refusals import Reason, Refusal

MARK_KEYS = (FIRST_SEEN, NOTICE)
_CLOCK_SKEW = 300  # between replicas


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    deadline: datetime | None = None  # notices only
    at: datetime
    verdict: str
    since: datetime | None = None
    uid: str

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def made(self) -> float:
        return seconds(self.at) or 0

    def stands(self, finding: Finding, last_use: float | None, now: float) -> bool:
        """A mark holds for one idle spell of one object. Neither a copy nor a later spell inherits it."""
        same_spell = (self.verdict, seconds(self.since)) == (finding.verdict, finding.since)
        return self.uid == finding.uid and same_spell and (last_use or 0) <= self.made <= now + _CLOCK_SKEW


class Marks(NamedTuple):
    first_seen: Mark | None = None
    notice: Mark | None = None

    @property
    def deadline(self) -> float | None:
        return seconds(self.notice.deadline) if self.notice else None


def new_mark(finding: Finding, now: float, deadline: float | None = None) -> Mark:
    return Mark(
        deadline=_moment(deadline),
        at=datetime.fromtimestamp(now, UTC),
        verdict=finding.verdict,
        since=_moment(finding.since),
        uid=finding.uid,
    )


def is_marked(subject: Marked) -> bool:
    return FIRST_SEEN in subject.annotations or NOTICE in subject.annotations


def marks_on(subject: Marked) -> Marks:
    """A mark that cannot be read is no mark, so the wait starts again."""
    return Marks(*(_decode(subject.annotations.get(key)) for key in MARK_KEYS))


def standing(marks: Marks, finding: Finding, last_use: float | None, now: float) -> Marks:
    return Marks(*(mark if mark and mark.stands(finding, last_use, now) else None for mark in marks))


def _decode(text: str | None) -> Mark | None:
    try:
        return msgspec.json.decode(text, type=Mark) if text else None
    except (ValueError, RecursionError):
        return None


def _moment(moment: float | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)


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
