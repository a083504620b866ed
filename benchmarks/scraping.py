"""Scrapes as Prometheus does, and reads what the scrapes show."""

import math
import re
import time
import zlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection

from benchmarks.churn import STEP_SECONDS, Change
from benchmarks.endpoint import InvalidRun

PROMETHEUS_HEADERS = {
    "Accept": "application/openmetrics-text;version=1.0.0;q=0.5,"
    "application/openmetrics-text;version=0.0.1;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2",
    "Accept-Encoding": "gzip",
    "X-Prometheus-Scrape-Timeout-Seconds": "10",
}
PAUSE_SECONDS = 0.1


@dataclass(frozen=True)
class Reply:
    status: int
    seconds: float
    ended: float
    wire_bytes: int
    text: bytes


@dataclass(frozen=True)
class Sample:
    """What is kept of a scrape."""

    seconds: float
    ended: float
    unused_spares: frozenset[int]


class Scraper:
    """One kept-alive connection. The clock stops at the last byte, before any unpacking."""

    def __init__(self, port: int) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=120)
        # Reused, so that a large reply is not charged for the reader's allocations.
        self._buffer = bytearray(2**20)

    def get(self, path: str = "/metrics") -> Reply:
        started = time.monotonic()
        try:
            self._connection.request("GET", path, headers=PROMETHEUS_HEADERS)
            response, size = self._connection.getresponse(), 0
            while received := response.readinto(memoryview(self._buffer)[size:]):
                size += received
                if size == len(self._buffer):
                    self._buffer *= 2
        except OSError:
            self._connection.close()
            raise
        ended = time.monotonic()
        body = memoryview(self._buffer)[:size]
        text = zlib.decompress(body, wbits=31) if response.getheader("Content-Encoding") else bytes(body)
        return Reply(response.status, ended - started, ended, size, text)

    def get_ok(self, path: str = "/metrics") -> Reply:
        reply = self.get(path)
        if reply.status != 200:
            raise InvalidRun(f"{path} answered {reply.status}")
        return reply

    def sample(self) -> Sample:
        """Scrapes, then pauses."""
        reply = self.get_ok()
        # Of claimwatch's series, only those of an unused claim name a spare one.
        spares = frozenset(map(int, re.findall(rb'persistentvolumeclaim="spare-(\d+)"', reply.text)))
        time.sleep(max(0, reply.ended + PAUSE_SECONDS - time.monotonic()))
        return Sample(reply.seconds, reply.ended, spares)


def series_count(text: bytes) -> int:
    return text.count(b"\n") - text.count(b"\n#") - text.startswith(b"#")


def samples_of(text: bytes, metric: str) -> list[tuple[dict[str, str], float]]:
    lines = re.findall(rf"\n{metric}(?:{{(.*)}})? (\S+)", text.decode())
    return [(dict(re.findall(r'(\w+)="([^"]*)"', labels)), float(value)) for labels, value in lines]


def claims_by_verdict(text: bytes) -> Counter[str]:
    counts: Counter[str] = Counter()
    for labels, value in samples_of(text, "claimwatch_claims"):
        counts[f"{labels['state']}/{labels.get('cause', '')}"] += int(value)
    return +counts


def delays(changes: Iterable[Change], samples: Sequence[Sample]) -> list[float]:
    """From just before each write to the end of the first scrape that shows it; infinite if none does."""
    ends, lifetime = [sample.ended for sample in samples], 2 * STEP_SECONDS
    found = []
    for change in changes:
        if ends[0] <= change.sent <= ends[-1] - lifetime:
            window = samples[bisect(ends, change.sent) : bisect(ends, change.sent + lifetime)]
            showing = (s.ended for s in window if (change.claim in s.unused_spares) == change.unused)
            found.append(next(showing, math.inf) - change.sent)
    return found
