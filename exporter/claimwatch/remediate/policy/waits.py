"""Whether an object has been idle, and under notice, for as long as its rule asks."""

from collections.abc import Mapping
from datetime import UTC, datetime
from enum import Enum, auto
from typing import NamedTuple

import msgspec

from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS
from claimwatch.model.records import Marked
from claimwatch.model.units import format_duration, format_time, seconds
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.annotations import FIRST_SEEN, NOTICE
from claimwatch.remediate.policy.rules import Rule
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


def latest(*moments: float | None) -> float | None:
    return max((moment for moment in moments if moment is not None), default=None)
