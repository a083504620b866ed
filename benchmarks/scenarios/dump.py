"""`claimwatch scan -f` on a large JSON file."""

import os
import pty
import select
import subprocess
import time
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from benchmarks.contenders import PATIENCE_SECONDS
from benchmarks.endpoint import InvalidRun
from benchmarks.population import LIMIT, Population
from benchmarks.results import Figure, Result, megabytes, say, seconds
from benchmarks.scenarios import Options
from tests.lab import claimwatch

FILE_BYTES = 200_000_000
LONGEST_SILENCE = 2


def _as_list(population: Population) -> bytes:
    """Without indentation or managedFields, so it has more objects than kubectl would put in that size."""
    items = [msgspec.Raw(msgspec.json.encode(item)) for item in population.everything()]
    return msgspec.json.encode({"apiVersion": "v1", "items": items, "kind": "List"})


def _scan_on_a_terminal(dump: Path, report: Path) -> tuple[float, list[float]]:
    """How long it takes, and when it draws on standard error."""
    screen, terminal = pty.openpty()
    command = [*claimwatch.COMMAND, "scan", "-f", dump]
    environment = claimwatch.environment({"TERM": "xterm", "COLUMNS": "160"})
    started, drawn, shown = time.monotonic(), [], b""
    with (
        report.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=terminal, env=environment) as scan,
    ):
        os.close(terminal)
        # Reading fails once the program has closed its end.
        with suppress(OSError):
            while select.select([screen], [], [], max(0, started + PATIENCE_SECONDS - time.monotonic()))[0]:
                shown += os.read(screen, 2**16)
                drawn.append(time.monotonic() - started)
            scan.kill()
    took = time.monotonic() - started
    os.close(screen)
    if scan.returncode:
        raise InvalidRun(f"scan exited with {scan.returncode}: {shown[-1000:]!r}")
    return took, drawn


def _check_verdicts(dump: Path, population: Population) -> None:
    findings = claimwatch.scan("-f", dump)["findings"]
    found = Counter(claimwatch.verdict_of(f) for f in findings if f["kind"] == "PersistentVolumeClaim")
    population.check(found)


def dump(options: Options) -> Result:
    sample = 0.05
    population = LIMIT.scaled(sample * FILE_BYTES * options.scale / len(_as_list(LIMIT.scaled(sample))))
    say(f"Writing a dump of {population}")
    path = options.scratch / "dump.json"
    size = path.write_bytes(_as_list(population))
    _check_verdicts(path, population)
    runs = sorted(
        _scan_on_a_terminal(path, options.scratch / "report.txt") for _ in range(options.fewer(3, 1))
    )
    took, drawn = runs[len(runs) // 2]
    silence = max(later - earlier for earlier, later in pairwise([0, *drawn, took]))
    figures = [
        Figure(f"`scan -f` to a table, median of {len(runs)}", seconds(took), "at most 10 s", took <= 10),
        Figure(
            "Progress on a terminal",
            f"drawn {len(drawn)} times; longest pause {seconds(silence)}",
            f"shown, with no pause over {LONGEST_SILENCE} s",
            bool(drawn) and silence <= LONGEST_SILENCE,
        ),
    ]
    return Result(f"A JSON dump of {megabytes(size)}", figures, note=f"It holds {population}.")
