"""First-seen marks and notices, which are kept on the object. Each belongs to the install that made it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from claimwatch.model.records import Marked
from claimwatch.model.units import seconds
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.annotations import FIRST_SEEN, NOTICE, install_tag

MARK_KEYS = (FIRST_SEEN, NOTICE)
_CLOCK_SKEW = 300  # between replicas


class Mark(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    deadline: datetime | None = None  # notices only
    at: datetime
    verdict: str
    since: datetime | None = None
    uid: str
    by: str | None = None  # the install's state namespace; the first release left it out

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


def new_mark(finding: Finding, install: str, now: float, deadline: float | None = None) -> Mark:
    return Mark(
        deadline=_moment(deadline),
        at=datetime.fromtimestamp(now, UTC),
        verdict=finding.verdict,
        since=_moment(finding.since),
        uid=finding.uid,
        by=install,
    )


def is_marked(subject: Marked) -> bool:
    return any(key.startswith(MARK_KEYS) for key in subject.annotations)


def keys_of(annotations: Mapping[str, str], install: str) -> list[str]:
    """Where the install's two marks are or belong: under the plain key, unless another's mark is there."""

    def key_for(plain: str) -> str:
        spare, there = f"{plain}.{install_tag(install)}", _decode(annotations.get(plain))
        return spare if spare in annotations or (there and there.by not in (None, install)) else plain

    return [key_for(plain) for plain in MARK_KEYS]


def marks_on(subject: Marked, install: str | None) -> Marks:
    """A mark that cannot be read is no mark, so the wait starts again."""
    keys = keys_of(subject.annotations, install) if install else MARK_KEYS
    return Marks(*(_decode(subject.annotations.get(key)) for key in keys))


def latest_deadline(subject: Marked, finding: Finding, last_use: float | None, now: float) -> float | None:
    """Of the notices that stand, whichever install gave them."""
    notices = (_decode(text) for key, text in subject.annotations.items() if key.startswith(NOTICE))
    ends = (seconds(each.deadline) for each in notices if each and each.stands(finding, last_use, now))
    return max(filter(None, ends), default=None)


def standing(marks: Marks, finding: Finding, last_use: float | None, now: float) -> Marks:
    return Marks(*(mark if mark and mark.stands(finding, last_use, now) else None for mark in marks))


def _decode(text: str | None) -> Mark | None:
    try:
        return msgspec.json.decode(text, type=Mark) if text else None
    except (ValueError, RecursionError):
        return None


def _moment(moment: float | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)
