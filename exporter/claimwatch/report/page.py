"""The findings page and the page of each object: read-only HTML with no script and no outside asset."""

import heapq
import math
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from claimwatch.cluster.store import complaints
from claimwatch.diagnose.subjects import subject_of
from claimwatch.model.text import counted, printable
from claimwatch.model.units import format_bytes, format_time
from claimwatch.model.verdicts import Cause, Finding, State
from claimwatch.monitor.monitor import Monitor
from claimwatch.report import table
from claimwatch.report.explanation import explain, title
from claimwatch.report.selection import ORDERS, Filter, totals

if TYPE_CHECKING:
    import jinja2

PAGE_ROWS = 100


def address(finding: Finding) -> str:
    """Relative to the root, so that the page works behind a proxy that adds a prefix."""
    subject = subject_of(finding.resource)
    path = "/".join(quote(part, safe="") for part in (subject.route, finding.namespace, finding.name) if part)
    return path if subject.resources == (finding.resource,) else f"{path}?{urlencode({'kind': finding.kind})}"


@cache
def _templates() -> "jinja2.Environment":
    import jinja2  # here, so that an exporter whose page nobody opens starts sooner

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        address=address,
        age=table.age,
        size=table.size,
        tone=table.tone,
        short_name=table.short_name,
        bytes=format_bytes,
        time=format_time,
        printable=printable,
    )
    return environment


def _warnings(monitor: Monitor) -> list[str]:
    store = monitor.store
    sources = store.sources()
    lines = list(complaints(sources).values())
    lines += [
        health.describe(name) for name, health in sources.items() if not health.up and not health.detail
    ]
    for resource in store.resources.values():
        if odd := list(store.odd(resource.key)):
            example = f"{odd[0].namespace}/{odd[0].name}: {odd[0].problem}".lstrip("/")
            lines.append(f"{counted(len(odd), resource.kind)} cannot be read, such as {example}")
    return lines


def _render(template: str, monitor: Monitor, root: str, **values: Any) -> str:
    return (
        _templates()
        .get_template(template)
        .render(now=monitor.now, warnings=_warnings(monitor), root=root, **values)
    )


def findings_page(monitor: Monitor, wanted: Filter, order: str, number: int) -> str:
    matching = list(wanted.apply(monitor.findings.values()))
    pages = max(1, math.ceil(len(matching) / PAGE_ROWS))
    number = min(number, pages)
    chosen = heapq.nsmallest(number * PAGE_ROWS, matching, key=ORDERS[order])[(number - 1) * PAGE_ROWS :]
    query: Mapping[str, Any] = {**asdict(wanted), "all": "true" if wanted.all else "", "sort": order}

    def link(**changes: Any) -> str:
        return "?" + urlencode({key: value for key, value in {**query, **changes}.items() if value})

    return _render(
        "findings.html",
        monitor,
        "./",
        totals=totals(wanted.in_scope(monitor.findings.values())),
        rows=[finding for each in chosen if (finding := monitor.finding(each.ref))],
        matching=len(matching),
        number=number,
        pages=pages,
        wanted=wanted,
        order=order,
        link=link,
        states=list(State),
        causes=sorted(Cause),
        kinds=sorted(resource.kind for resource in monitor.diagnoser.subjects.values()),
    )


def object_page(monitor: Monitor, finding: Finding, root: str) -> str:
    explanation = explain(finding, monitor)
    root_title = title(explanation.root.kind, explanation.root.ref)
    return _render(
        "object.html", monitor, root, explanation=explanation, finding=finding, root_title=root_title
    )


def missing_page(monitor: Monitor, name: str, root: str) -> str:
    return _render("missing.html", monitor, root, name=name)
