"""A hundred writes a second, half of which change a claim's verdict, and the nodes' status reports."""

import asyncio
import itertools
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from threading import Event
from typing import Self

import aiohttp

from benchmarks import objects
from benchmarks.endpoint import Endpoint, write
from benchmarks.population import SPARE_CLAIMS, Population
from benchmarks.results import Figure

WRITES_PER_SECOND = 100
# Each spare claim is written to this often, and keeps a verdict for twice as long.
STEP_SECONDS = SPARE_CLAIMS / WRITES_PER_SECOND
LONGEST_SECONDS = 1200
NODE_REPORT_SECONDS = 300  # the kubelet's default
CREATE_POD, START_POD, DELETE_POD, ANNOTATE_CLAIM = STEPS = range(4)


@dataclass(frozen=True)
class Change:
    sent: float  # time.monotonic(), which all processes share
    claim: int
    unused: bool


class _Writer:
    def __init__(self, session: aiohttp.ClientSession, population: Population) -> None:
        self._session, self._population = session, population
        self._with_pod: set[int] = set()
        self.changes: list[Change] = []
        self.write_seconds: list[float] = []
        self.stopping = asyncio.Event()

    async def prepare(self) -> None:
        """Claims begin at different steps, so the mix of writes is even from the first second."""
        for number in range(SPARE_CLAIMS):
            if number % len(STEPS) in (START_POD, DELETE_POD):
                await self._take(CREATE_POD, number)
        self.changes, self.write_seconds = [], []

    async def cycle(self, number: int, start: float) -> None:
        for turn in range(int(LONGEST_SECONDS / STEP_SECONDS)):
            due = start + number / WRITES_PER_SECOND + turn * STEP_SECONDS
            await asyncio.sleep(due - time.monotonic())
            if self.stopping.is_set():
                return
            await self._take((number + turn) % len(STEPS), number)

    async def report_nodes(self, start: float) -> None:
        for turn in itertools.count():
            await asyncio.sleep(
                start + turn * NODE_REPORT_SECONDS / self._population.nodes - time.monotonic()
            )
            if self.stopping.is_set():
                return
            path = f"/api/v1/nodes/{self._population.node(turn)}/status"
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            await write(self._session, "PATCH", path, {"status": objects.node_report(now)})

    async def clean_up(self) -> None:
        for number in list(self._with_pod):
            await self._take(DELETE_POD, number)

    async def _take(self, step: int, number: int) -> None:
        claim = self._population.spare_claim(number)
        namespace, name = claim["metadata"]["namespace"], claim["metadata"]["name"]
        pod = objects.pod(namespace, f"visitor-{number}", "worker-0", name)
        sent = time.monotonic()
        if step in (CREATE_POD, DELETE_POD):
            self.changes.append(Change(sent, number, unused=step == DELETE_POD))
        if step == CREATE_POD:
            await write(self._session, "POST", objects.collection_path(pod), pod)
            self._with_pod.add(number)
        elif step == START_POD:
            await write(
                self._session, "PATCH", f"{objects.object_path(pod)}/status", {"status": pod["status"]}
            )
        elif step == DELETE_POD:
            await write(self._session, "DELETE", objects.object_path(pod), {"gracePeriodSeconds": 0})
            self._with_pod.remove(number)
        else:
            note = {"metadata": {"annotations": {"example.com/checked": str(time.time())}}}
            await write(self._session, "PATCH", objects.object_path(claim), note)
        self.write_seconds.append(time.monotonic() - sent)


async def _churn(
    endpoint: Endpoint, population: Population, going: Event, stop: Event
) -> tuple[list[Change], float, float]:
    async with endpoint.session() as session:
        writer = _Writer(session, population)
        await writer.prepare()
        start = time.monotonic()
        going.set()
        claims = (writer.cycle(number, start) for number in range(SPARE_CLAIMS))
        cycles = asyncio.gather(*claims, writer.report_nodes(start))
        await asyncio.to_thread(stop.wait, LONGEST_SECONDS)
        writer.stopping.set()
        changes, rate = list(writer.changes), len(writer.write_seconds) / (time.monotonic() - start)
        slowest_write = max(writer.write_seconds)
        await cycles
        await writer.clean_up()
        return changes, rate, slowest_write


def _run(*arguments: object) -> tuple[list[Change], float, float]:
    return asyncio.run(_churn(*arguments))


class Churn:
    """Runs for the length of a `with`, in another process so that it cannot delay a timed scrape."""

    changes: list[Change]
    rate: float
    slowest_write: float  # a stall of the API server, which would show as a delay in any exporter

    def __init__(self, endpoint: Endpoint, population: Population) -> None:
        self._arguments = endpoint, population

    def __enter__(self) -> Self:
        context = multiprocessing.get_context("spawn")
        self._manager, self._pool = context.Manager(), ProcessPoolExecutor(1, context)
        going, self._stop = self._manager.Event(), self._manager.Event()
        self._outcome = self._pool.submit(_run, *self._arguments, going, self._stop)
        while not going.wait(0.1) and not self._outcome.done():
            pass
        time.sleep(STEP_SECONDS)  # what is measured is steady churn, not its onset
        return self

    def __exit__(self, *_: object) -> None:
        with self._manager, self._pool:
            self._stop.set()
            self.changes, self.rate, self.slowest_write = self._outcome.result()


def rate_figure(*churns: Churn) -> Figure:
    """A busy machine takes fewer writes, and the other figures are then too kind."""
    slowest = min(churn.rate for churn in churns)
    reached = slowest >= 0.98 * WRITES_PER_SECOND
    return Figure("Churn delivered, in writes a second", f"{slowest:.0f}", str(WRITES_PER_SECOND), reached)
