"""Scrapes as Prometheus does, and reads what the scrapes show."""

import math
import re
import socket
import time
import zlib
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from http.client import HTTPResponse
from io import BytesIO

from benchmarks.churn import STEP_SECONDS, Change
from benchmarks.endpoint import InvalidRun

PROMETHEUS_HEADERS = [
    "Accept: application/openmetrics-text;version=1.0.0;q=0.5,"
    "application/openmetrics-text;version=0.0.1;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2",
    "Accept-Encoding: gzip",
    "X-Prometheus-Scrape-Timeout-Seconds: 10",
]
_LENGTH = re.compile(rb"Content-Length: (\d+).*?\r\n\r\n", re.DOTALL)
_UNUSED_SPARE = re.compile(rb'persistentvolumeclaim="spare-(\d+)".*state="unused"')
_LAST_CHUNK = b"\r\n0\r\n\r\n"
PAUSE_SECONDS = 0.1
LONGEST_SAMPLING_SECONDS = 120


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


class _Received:
    """A finished reply, in the shape of the socket that http.client wants to parse."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    def makefile(self, _mode: str) -> BytesIO:
        return BytesIO(self._data)


class Scraper:
    """One kept-alive connection. The clock stops at the last byte, and all parsing comes after it.

    The peer sends thousands of small chunks, and Python's time to parse them would be charged to it.
    """

    def __init__(self, port: int) -> None:
        self._port = port
        self._socket: socket.socket | None = None
        self._buffer = bytearray(2**20)

    def get(self, path: str = "/metrics") -> Reply:
        request = "\r\n".join([f"GET {path} HTTP/1.1", "Host: localhost", *PROMETHEUS_HEADERS, "", ""])
        started = time.monotonic()
        self._socket = self._socket or socket.create_connection(("127.0.0.1", self._port), timeout=120)
        self._socket.sendall(request.encode())
        size = self._receive(self._socket)
        ended = time.monotonic()
        response = HTTPResponse(_Received(bytes(memoryview(self._buffer)[:size])))
        response.begin()
        body = response.read()
        if response.will_close:
            self._socket.close()
            self._socket = None
        text = zlib.decompress(body, wbits=31) if response.getheader("Content-Encoding") else body
        return Reply(response.status, ended - started, ended, len(body), text)

    def _receive(self, connection: socket.socket) -> int:
        size, expected = 0, None
        while received := connection.recv_into(memoryview(self._buffer)[size:]):
            if not size and (length := _LENGTH.search(self._buffer, 0, min(received, 1024))):
                expected = length.end() + int(length[1])
            size += received
            if size == expected or (not expected and self._buffer.endswith(_LAST_CHUNK, 0, size)):
                break
            if size == len(self._buffer):
                self._buffer *= 2
        return size

    def get_ok(self, path: str = "/metrics") -> Reply:
        reply = self.get(path)
        if reply.status != 200:
            raise InvalidRun(f"{path} answered {reply.status}")
        return reply

    def sample(self) -> Sample:
        """Scrapes, then pauses."""
        reply = self.get_ok()
        spares = frozenset(map(int, _UNUSED_SPARE.findall(reply.text)))
        time.sleep(max(0, reply.ended + PAUSE_SECONDS - time.monotonic()))
        return Sample(reply.seconds, reply.ended, spares)

    def samples(self, count: int) -> list[Sample]:
        """Fewer if they take long, as the peer's do with all of its metrics."""
        deadline, taken = time.monotonic() + LONGEST_SAMPLING_SECONDS, []
        while len(taken) < count and time.monotonic() < deadline:
            taken.append(self.sample())
        return taken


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
