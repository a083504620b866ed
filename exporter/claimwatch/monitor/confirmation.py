"""Making sure that the watches are alive before a claim is newly called unused.

A connection can die in silence, and the pod or run that names the claim may be stuck behind it.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Collection, Iterable

from claimwatch.model.verdicts import Ref

Renew = Callable[[Collection[str], Collection[str]], Awaitable[None]]  # takes resources and namespaces
# Each round opens about ten watches. Past this rate verdicts do not wait, and the next round corrects them.
BURST = 5
ROUND_INTERVAL = 30


class Confirmation:
    def __init__(self, renew: Renew) -> None:
        self._renew = renew
        self._asked: set[Ref] = set()
        self._checking: set[Ref] = set()
        self._resources: set[str] = set()
        self._namespaces: set[str] = set()
        self._wanted = asyncio.Event()
        self._next_round = -math.inf

    def is_waiting(self, subject: Ref) -> bool:
        return subject in self._asked or subject in self._checking

    def ask(self, subject: Ref, resources: Iterable[str]) -> None:
        self._resources.update(resources)
        self._namespaces.add(subject.namespace)
        self._wanted.set()
        if time.monotonic() >= self._next_round:
            self._asked.add(subject)

    async def run(self, on_confirmed: Callable[[set[Ref]], None]) -> None:
        while True:
            await self._wanted.wait()
            await asyncio.sleep(self._next_round - time.monotonic())
            self._wanted.clear()
            self._checking, self._asked = self._asked, set()
            resources, namespaces = self._resources, self._namespaces
            self._resources, self._namespaces = set(), set()
            await self._renew(resources, namespaces)
            earliest = time.monotonic() - (BURST - 1) * ROUND_INTERVAL
            self._next_round = max(self._next_round, earliest) + ROUND_INTERVAL
            confirmed, self._checking = self._checking, set()
            if time.monotonic() < self._next_round:
                confirmed, self._asked = confirmed | self._asked, set()
            on_confirmed(confirmed)
