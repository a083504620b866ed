"""The programs that are measured, each in its own process."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.endpoint import Endpoint, InvalidRun
from benchmarks.population import Population
from benchmarks.scraping import Scraper, claims_by_verdict, samples_of
from tests.lab import claimwatch
from tests.lab.process import Process, free_port

CLAIM_METRIC = "kube_persistentvolumeclaim_info"
MOUNT_METRIC = "kube_pod_spec_volumes_persistentvolumeclaims_info"
PATIENCE_SECONDS = 600


def cpu_seconds(pid: int) -> float:
    """User and system time, with that of any children that have ended."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, after_name[11:15])) / os.sysconf("SC_CLK_TCK")


class Exporter(Process):
    """Started and synced once constructed. Use it in a `with`."""

    sync_poll_seconds = 0.25

    def __init__(self, command: list[object], port: int, population: Population, scratch: Path) -> None:
        self.port, self.population, self.scraper = port, population, Scraper(port)
        started = time.monotonic()
        super().__init__(command, scratch / f"exporter-{port}.log", claimwatch.environment())
        self.wait_for(self._is_synced, "its first sync", every=self.sync_poll_seconds)
        self.sync_seconds = time.monotonic() - started

    def wait_for(
        self, check: Callable[[], bool], what: str, patience: float = PATIENCE_SECONDS, every: float = 0.25
    ) -> None:
        deadline = time.monotonic() + patience
        while self.running and time.monotonic() < deadline:
            with suppress(ConnectionRefusedError):
                if check():
                    return
            time.sleep(every)
        self.kill()
        raise InvalidRun(f"gave up waiting for {what}: {' '.join(self.command)}\n{self.log[-2000:]}")

    def peak_memory(self) -> int:
        return self._memory("VmHWM")

    def memory(self) -> int:
        return self._memory("VmRSS")

    def _memory(self, name: str) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.partition(f"{name}:")[2].split()[0]) * 1024

    def check_first_scrape(self) -> None:
        if not self._has_every_series():
            raise InvalidRun(f"it lacks series after its first sync: {' '.join(self.command)}")

    def _is_synced(self) -> bool:
        return self._has_every_series()

    def _has_every_series(self) -> bool:
        text = self.scraper.get().text
        claims, mounts = (text.count(f"\n{metric}{{".encode()) for metric in (CLAIM_METRIC, MOUNT_METRIC))
        return claims == self.population.claims and mounts == self.population.pods_with_claims()


class Claimwatch(Exporter):
    sync_poll_seconds = 0.02

    def __init__(self, endpoint: Endpoint, population: Population, scratch: Path, *flags: str) -> None:
        port = free_port()
        command = [
            *claimwatch.COMMAND,
            "serve",
            "--kubeconfig",
            endpoint.kubeconfig,
            f"--listen=127.0.0.1:{port}",
            *flags,
        ]
        super().__init__(command, port, population, scratch)

    def _is_synced(self) -> bool:
        # Polling while it lists would take CPU from it, and the peer is spared that.
        if "first sync with" not in self.log or self.scraper.get("/readyz").status != 200:
            return False
        self._first_page = self.scraper.get_ok().text
        return True

    def check_first_scrape(self) -> None:
        """Being ready early with wrong verdicts would not be a sync."""
        self.population.check(claims_by_verdict(self._first_page))

    def sources_are_up(self) -> bool:
        return all(value for _, value in samples_of(self.scraper.get_ok().text, "claimwatch_source_up"))

    def wait_until_right(self) -> None:
        def is_right() -> bool:
            return claims_by_verdict(self.scraper.get_ok().text) == self.population.verdicts()

        self.wait_for(is_right, "the planned verdicts", patience=120)


class KubeStateMetrics(Exporter):
    """Synced when its log says so, since polling a scrape this large would slow it down."""

    sync_poll_seconds = 0.02

    def _is_synced(self) -> bool:
        resources = next(word for word in self.command if word.startswith("--resources=")).split(",")
        return self.log.count('"Caches populated"') >= len(resources)


@dataclass(frozen=True)
class Peer:
    name: str
    command: tuple[object, ...]
    kind: type[Exporter] = Exporter

    def start(self, endpoint: Endpoint, population: Population, scratch: Path) -> Exporter:
        port = free_port()
        command = [*self.command, f"--kubeconfig={endpoint.kubeconfig}", f"--port={port}"]
        return self.kind(command, port, population, scratch)


def peers(binary: Path | None) -> list[Peer]:
    if not binary:
        return [Peer("`kubernetes` client's models", (sys.executable, "-m", "benchmarks.models_exporter"))]
    on_loopback = (
        binary,
        "--v=2",  # logs the end of each first list
        "--host=127.0.0.1",
        "--telemetry-host=127.0.0.1",
        f"--telemetry-port={free_port()}",
    )
    two_metrics = (
        "--resources=pods,persistentvolumeclaims",
        f"--metric-allowlist={CLAIM_METRIC},{MOUNT_METRIC}",
    )
    return [
        Peer(
            "kube-state-metrics",
            (*on_loopback, "--resources=pods,persistentvolumeclaims,persistentvolumes"),
            KubeStateMetrics,
        ),
        Peer("kube-state-metrics, two metrics", (*on_loopback, *two_metrics), KubeStateMetrics),
    ]
