"""Which objects alerts have pointed at, and the bounded queue in which they wait."""

import asyncio
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from claimwatch.model.verdicts import Ref
from claimwatch.remediate.manifests import SUBJECTS

# Work that is put off is tried again for this long after its last alert, so that a backlog drains as the
# budget refills. Past that it waits for Alertmanager to repeat itself.
RETRY_FOR = 3600.0
CAPACITY = 20_000


class Hint(NamedTuple):
    kind: str
    namespace: str
    name: str
    uid: str

    @property
    def ref(self) -> Ref:
        return Ref(SUBJECTS[self.kind].plural, self.namespace, self.name)


class HintQueue:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._ready: dict[Hint, float] = {}
        self._put_off: dict[Hint, tuple[float, float]] = {}
        self.arrived = asyncio.Event()

    def __len__(self) -> int:
        return len(self._ready)

    def offer(self, hints: Iterable[Hint], now: float) -> bool:
        """Takes them all, or none if they do not fit."""
        offered = dict.fromkeys(hints, now)
        if len(self._ready.keys() | offered.keys()) > self._capacity:
            return False
        self._ready |= offered
        self.arrived.set()
        return True

    def withdraw(self, hints: Iterable[Hint]) -> None:
        for hint in hints:
            self._ready.pop(hint, None)
            self._put_off.pop(hint, None)

    def in_order(self, now: float, key: Callable[[Hint], Any]) -> list[Hint]:
        """What is waiting, together with what was put off until now. Each stays queued until it is done."""
        for hint, (until, alerted) in list(self._put_off.items()):
            if now > alerted + RETRY_FOR:
                del self._put_off[hint]
            elif now >= until and len(self._ready) < self._capacity:
                del self._put_off[hint]
                self._ready.setdefault(hint, alerted)
        return sorted(self._ready, key=key)

    def __contains__(self, hint: Hint) -> bool:
        return hint in self._ready

    def done(self, hint: Hint, retry_at: float | None = None) -> None:
        alerted = self._ready.pop(hint, None)
        self._put_off.pop(hint, None)
        if alerted is not None and retry_at is not None and len(self._put_off) < self._capacity:
            self._put_off[hint] = (retry_at, alerted)

    def clear(self) -> None:
        self._ready.clear()
        self._put_off.clear()
