"""First-seen marks and notices: the two waits that are kept on the object itself."""

from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from claimwatch.model.records import Marked
from claimwatch.model.units import seconds
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.names import FIRST_SEEN, NOTICE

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
