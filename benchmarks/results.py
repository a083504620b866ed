"""Figures, their targets, and the Markdown that shows them."""

import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

MIB = 2**20


def say(message: str) -> None:
    print(time.strftime("%H:%M:%S"), message, file=sys.stderr, flush=True)


def percentile(samples: Sequence[float], share: float) -> float:
    """By nearest rank, so the result is always a sample."""
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def seconds(value: float) -> str:
    if value == math.inf:
        return "never"
    if value >= 1:
        return f"{value:.2f} s"
    return f"{value * 1000:.{0 if value >= 0.1 else 1}f} ms"


def mebibytes(value: float) -> str:
    return f"{value / MIB:,.0f} MiB"


def megabytes(value: float) -> str:
    return f"{value / 1e6:,.{0 if value >= 1e7 else 2}f} MB"


def of_a_core(value: float) -> str:
    return f"{value:.{1 if value >= 0.01 else 2}%}"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    heading, *body = rows
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, ["---"] * len(heading), *body])


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str
    met: bool


@dataclass
class Result:
    title: str
    figures: list[Figure]
    tables: list[list[list[str]]] = field(default_factory=list)
    note: str = ""

    def __str__(self) -> str:
        rows = [[f.name, f.measured, f.target, "met" if f.met else "**missed**"] for f in self.figures]
        parts = [f"### {self.title}", rows and markdown([["Figure", "Measured", "Target", "Result"], *rows])]
        return "\n\n".join(filter(None, [*parts, *map(markdown, self.tables), self.note]))
