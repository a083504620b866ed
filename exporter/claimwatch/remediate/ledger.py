"""What the waits go by, kept where neither a tenant nor a backup of their objects can reach it."""

import base64
import hashlib
import heapq
from collections.abc import Container, Mapping

import msgspec

from claimwatch.model.notices import Timer
from claimwatch.remediate.manifests import SECRETS, Manifest, dig
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.writes import Writer

MOST_TIMERS, MOST_USES = 30_000, 15_000  # a Secret holds 1 MiB


def digest(timer: Timer) -> str:
    return hashlib.sha256(timer.encode().encode()).hexdigest()[:16]


class _Times:
    """A Secret that holds a time for each key."""

    _of: str

    def __init__(self, reader: Reader, writer: Writer, namespace: str) -> None:
        self._reader = reader
        self._writer = writer
        self._namespace = namespace
        self._name, self._key = f"claimwatch-{self._of}", f"{self._of}.json"
        self._stored: Manifest | None = None
        self.entries: Mapping[str, int] = {}

    async def refresh(self) -> None:
        """Reads it again. If it is damaged it lists nothing."""
        self._stored = await self._reader.get(SECRETS, self._namespace, self._name)
        try:
            text = base64.b64decode(dig(self._stored, "data", self._key) or "")
            self.entries = msgspec.json.decode(text, type=dict[str, int])
        except ValueError:
            self.entries = {}

    async def save(self, entries: Mapping[str, int]) -> None:
        if entries == self.entries:
            return
        data = {"data": {self._key: base64.b64encode(msgspec.json.encode(entries)).decode()}}
        if self._stored:
            self._stored = await self._writer.amend(SECRETS, self._stored, data)
        else:
            metadata = {"name": self._name, "namespace": self._namespace}
            self._stored = await self._writer.create(SECRETS, {"metadata": metadata} | data)
        self.entries = entries


class Ledger(_Times):
    """The start of each timer that stands, by its digest. One that is not listed starts no wait."""

    _of = "timers"

    def __contains__(self, timer: object) -> bool:
        return isinstance(timer, Timer) and digest(timer) in self.entries

    async def add(self, timers: list[Timer]) -> None:
        await self.refresh()
        if len(self.entries) + len(timers) > MOST_TIMERS:
            raise Refusal(
                Reason.TOO_LARGE, f"{MOST_TIMERS:,} notices and clocks are running, which is the limit"
            )
        await self.save({**self.entries, **{digest(timer): int(timer.made) for timer in timers}})


class StoredUses(_Times):
    """The last use of each object that its verdict's date does not show, by UID."""

    _of = "uses"

    async def add(self, uses: Mapping[str, float], present: Container[str] | None) -> None:
        """Forgets the objects that are not `present`, if that is known, and past the limit the oldest."""
        await self.refresh()
        kept = {uid: at for uid, at in self.entries.items() if present is None or uid in present}
        kept |= {uid: max(int(at), self.entries.get(uid, 0)) for uid, at in uses.items()}
        await self.save(dict(heapq.nlargest(MOST_USES, kept.items(), key=lambda each: each[1])))
