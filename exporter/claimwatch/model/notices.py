"""What the remediator leaves on objects for others to read. It is stored, so it cannot change."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from claimwatch.model.records import Labelled
from claimwatch.model.units import seconds
from claimwatch.model.verdicts import Finding

NOTICE = "claimwatch.io/notice"
REMOVED = "claimwatch.io/removed"  # Kind/namespace/name, of the claim or workspace that it is kept for
RECLAIM = "claimwatch.io/reclaim"  # in its place, on a volume that was already Released: how to object
RESTORED_FROM = "claimwatch.io/restored-from"  # the record's id, which is also its snapshot's name
CONTACT = "claimwatch.io/contact"  # words that can follow "ask"
_CLOCK_SKEW = 300  # between replicas


class Timer(msgspec.Struct, frozen=True, omit_defaults=True, kw_only=True):
    """A notice, or the start of a clock, as its annotation holds it."""

    deadline: datetime | None = None  # notices only
    at: datetime
    verdict: str
    since: datetime | None = None
    uid: str
    by: str | None = None  # the install's state namespace; the first release left it out
    sets: str = ""  # the sizes of the claim and its StatefulSets
    rule: str = ""  # a digest of what its rule covers

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def made(self) -> float:
        return seconds(self.at) or 0

    def is_about(self, finding: Finding) -> bool:
        return (self.uid, self.verdict) == (finding.uid, finding.verdict)

    def stands(self, finding: Finding, last_use: float | None, now: float) -> bool:
        """Says whether it is about this idle spell of this object: no copy or later spell inherits it."""
        same_spell = self.is_about(finding) and seconds(self.since) == finding.since
        return same_spell and (last_use or 0) <= self.made <= now + _CLOCK_SKEW


def decode_timer(text: str | None) -> Timer | None:
    try:
        return msgspec.json.decode(text, type=Timer) if text else None
    except (ValueError, RecursionError):
        return None


def notices_on(subject: Labelled) -> Iterator[Timer]:
    """Whichever install gave them."""
    texts = (text for key, text in subject.annotations.items() if key.startswith(NOTICE))
    return filter(None, map(decode_timer, texts))
