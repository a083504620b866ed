"""Findings as a table for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from claimwatch.model.text import counted, printable
from claimwatch.model.units import format_bytes, format_duration
from claimwatch.model.verdicts import NEEDS_ATTENTION, Clock, Finding, State
from claimwatch.report.selection import Total, needs_attention, totals

_HEADINGS = ("VERDICT", "NAMESPACE", "OBJECT", "FOR", "SIZE")
_BROKEN = (State.LOST, State.BLOCKED, State.PENDING, State.TERMINATING, State.FAILED)


def tone(shown: Finding | Total) -> str:
    state = shown.state
    if isinstance(shown, Finding) and shown.idle:
        return "yellow"
    if state in _BROKEN or (isinstance(shown, Finding) and shown.is_broken):
        return "red"
    return "magenta" if state is State.UNKNOWN else "yellow" if state in NEEDS_ATTENTION else "green"


def short_name(finding: Finding) -> str:
    return f"{finding.resource.shown_as}/{finding.name}"


def age(finding: Finding, now: float) -> str:
    if finding.since is None:
        return "-"
    return ("≥ " if finding.clock is Clock.STARTUP else "") + format_duration(now - finding.since)


def size(finding: Finding) -> str:
    return "-" if finding.bytes is None else format_bytes(finding.bytes)


def table(findings: Sequence[Finding], now: float, width: int | None) -> Iterator[str]:
    """One line a finding, or with the evidence wrapped beneath it if `width` is a terminal's."""
    rows = [
        (
            each.verdict,
            printable(each.namespace or "-"),
            printable(short_name(each)),
            age(each, now),
            size(each),
        )
        for each in findings
    ]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]

    def aligned(cells: Sequence[str]) -> list[str]:
        return [cell.ljust(room) for cell, room in zip(cells, widths, strict=True)]

    yield click.style("  ".join([*aligned(_HEADINGS), "" if width else "WHY"]).rstrip(), bold=True)
    for finding, row in zip(findings, rows, strict=True):
        verdict, *cells = aligned(row)
        line = "  ".join([click.style(verdict, fg=tone(finding)), *cells])
        why = printable("; ".join(finding.evidence))
        if width:
            wrapped = textwrap.fill(why, width, initial_indent="    ", subsequent_indent="    ")
            yield f"{line.rstrip()}\n{click.style(wrapped, dim=True)}"
        else:
            yield f"{line}  {why}"


def summary(findings: Sequence[Finding]) -> Iterator[str]:
    attention = [finding for finding in findings if needs_attention(finding)]
    if not attention:
        yield f"Nothing needs attention among {counted(len(findings), 'object')}."
        return
    parts = (
        f"{total.objects:,} {total.state}" + (f" ({format_bytes(total.bytes)})" if total.bytes else "")
        for total in totals(attention)
    )
    yield f"Needing attention, of {counted(len(findings), 'object')}: {', '.join(parts)}."
    yield "For the evidence and the next step: claimwatch explain OBJECT -n NAMESPACE"
