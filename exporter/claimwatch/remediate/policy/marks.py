"""First-seen marks and notices, which are kept on the object. Each belongs to the install that made it."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from claimwatch.model.notices import NOTICE, Mark, decode_mark, notices_on
from claimwatch.model.records import Marked
from claimwatch.model.units import seconds
from claimwatch.model.verdicts import Finding
from claimwatch.remediate.annotations import FIRST_SEEN, install_tag

MARK_KEYS = (FIRST_SEEN, NOTICE)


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
        spare, there = f"{plain}.{install_tag(install)}", decode_mark(annotations.get(plain))
        return spare if spare in annotations or (there and there.by not in (None, install)) else plain

    return [key_for(plain) for plain in MARK_KEYS]


def marks_on(subject: Marked, install: str | None) -> Marks:
    """A mark that cannot be read is no mark, so the wait starts again."""
    keys = keys_of(subject.annotations, install) if install else MARK_KEYS
    return Marks(*(decode_mark(subject.annotations.get(key)) for key in keys))


def latest_deadline(subject: Marked, finding: Finding, last_use: float | None, now: float) -> float | None:
    """Of the notices that stand, whichever install gave them."""
    ends = (seconds(each.deadline) for each in notices_on(subject) if each.stands(finding, last_use, now))
    return max(filter(None, ends), default=None)


def standing(marks: Marks, finding: Finding, last_use: float | None, now: float) -> Marks:
    return Marks(*(mark if mark and mark.stands(finding, last_use, now) else None for mark in marks))


def _moment(moment: float | None) -> datetime | None:
    return None if moment is None else datetime.fromtimestamp(moment, UTC)
