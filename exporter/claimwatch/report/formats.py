"""Findings as JSON and CSV."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from claimwatch.diagnose.subjects import advice
from claimwatch.model.resources import Health
from claimwatch.model.text import printable
from claimwatch.model.units import format_time
from claimwatch.model.verdicts import Finding

FIELDS = tuple("kind namespace name uid state cause since clock bytes platform evidence advice".split())  # noqa: SIM905


def public_fields(finding: Finding) -> dict[str, Any]:
    return {
        "kind": finding.kind,
        "namespace": finding.namespace or None,
        "name": finding.name,
        "uid": finding.uid or None,
        "state": finding.state,
        "cause": finding.cause,
        "since": None if finding.since is None else format_time(finding.since),
        "clock": finding.clock,
        "bytes": finding.bytes,
        "platform": finding.platform,
        "evidence": finding.evidence,
        "advice": advice(finding),
    }


def json_report(
    findings: Iterable[Finding], sources: Mapping[str, Health], now: float, **extra: Any
) -> Iterator[str]:
    """In pieces, one finding a line, and all ASCII so that it is inert in a terminal."""
    head = {
        "now": format_time(now),
        "sources": {name: health.status for name, health in sources.items()},
        **extra,
    }
    yield json.dumps(head)[:-1] + ',\n"findings": ['
    for position, finding in enumerate(findings):
        yield (",\n" if position else "\n") + json.dumps(public_fields(finding))
    yield "\n]}\n"


def _cell(value: Any) -> str:
    text = printable("; ".join(value) if isinstance(value, tuple) else "" if value is None else str(value))
    # A spreadsheet would run a cell that begins like a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(findings: Iterable[Finding], stream: TextIO) -> None:
    # Quoted throughout, so that a spreadsheet which also splits on ';' cannot start a new cell inside one.
    writer = csv.writer(stream, lineterminator="\n", quoting=csv.QUOTE_ALL)
    stream.write(",".join(FIELDS) + "\n")
    writer.writerows(map(_cell, public_fields(finding).values()) for finding in findings)
