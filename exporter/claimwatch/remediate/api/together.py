"""One reading for all who are waiting for it. Nobody is given one that began before they asked."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Wish = TypeVar("Wish", bound=Hashable)
Result = TypeVar("Result")


@dataclass
class _Turn(Generic[Wish, Result]):
    wishes: set[Wish] = field(default_factory=set)
    results: list[Result] = field(default_factory=list)  # one, once it has been read


class Together(Generic[Wish, Result]):
    def __init__(self, read: Callable[[str, set[Wish]], Awaitable[Result]]) -> None:
        """`read` takes a namespace, and what each of those who wait wants from it."""
        self._read = read
        self._next: dict[str, _Turn[Wish, Result]] = {}
        self._lock = asyncio.Lock()

    async def __call__(self, namespace: str, *wishes: Wish) -> Result:
        turn = self._next.setdefault(namespace, _Turn())
        turn.wishes.update(wishes)
        await asyncio.sleep(0)  # so that those who start together read together
        async with self._lock:
            if not turn.results:  # it is also empty if an earlier attempt failed
                if self._next.get(namespace) is turn:
                    del self._next[namespace]
                turn.results.append(await self._read(namespace, turn.wishes))
        return turn.results[0]
