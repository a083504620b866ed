"""Steps that run at once wait for each other before a large reading, so that one serves them all."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

Member = TypeVar("Member")
Result = TypeVar("Result")


class _Cohort:
    def __init__(self, size: int) -> None:
        self._size = self._under_way = size
        self._met = asyncio.Event()

    async def meet(self) -> None:
        met = self._met
        self._arrive()
        await met.wait()

    def leave(self) -> None:
        self._size -= 1
        self._arrive()

    def _arrive(self) -> None:
        self._under_way -= 1
        if not self._under_way:
            self._met.set()
            self._met, self._under_way = asyncio.Event(), self._size


_current: ContextVar[_Cohort] = ContextVar("cohort")


async def at_once(step: Callable[[Member], Awaitable[Result]], members: Sequence[Member]) -> list[Result]:
    cohort = _Cohort(len(members))

    async def take_part(member: Member) -> Result:
        _current.set(cohort)
        try:
            return await step(member)
        finally:
            cohort.leave()

    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(take_part(member)) for member in members]
    return [task.result() for task in tasks]


async def meet() -> None:
    """Returns once every other step has ended or called this. Never call it between a look and its write."""
    if cohort := _current.get(None):
        await cohort.meet()
