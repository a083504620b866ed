"""`claimwatch scan`."""

import asyncio
import shutil
import sys
from collections.abc import Iterable
from typing import Any

import click
import msgspec

from claimwatch.cli.logs import set_up_logging
from claimwatch.cli.options import Parsed, option, source_options
from claimwatch.cli.progress import progress
from claimwatch.cli.source import Source
from claimwatch.diagnose.subjects import VERDICTS
from claimwatch.model.text import printable
from claimwatch.model.verdicts import State
from claimwatch.report.formats import json_report, write_csv
from claimwatch.report.selection import Filter, worst_first
from claimwatch.report.table import summary, table

MATCHED = 1


def _verdicts(text: str) -> frozenset[str]:
    names = frozenset(filter(None, (name.strip().lower() for name in text.split(","))))
    if unknown := sorted(names - set(State) - VERDICTS):
        raise ValueError(f"{unknown[0]!r} is not a state or a state/cause; the states are {', '.join(State)}")
    return names


def _print(lines: Iterable[str]) -> None:
    click.echo("\n".join(lines))


@click.command()
@option("--all", "everything", is_flag=True, help="Healthy objects too.")
@option("-o", "--output", type=click.Choice(["table", "json", "csv"]), default="table")
@option(
    "--fail-on",
    type=Parsed("state,…", _verdicts),
    multiple=True,
    help="Exit with 1 if any object has one of these states, or a verdict such as unused/dangling.",
)
@option("--policy", "policy_file", metavar="FILE", help="Also show what this remediation policy would do.")
@source_options
def scan(
    everything: bool,
    output: str,
    fail_on: tuple[frozenset[str], ...],
    policy_file: str | None,
    log_level: str,
    **options: Any,
) -> None:
    """Report once on what needs attention."""
    set_up_logging(log_level)
    source = Source(**options)
    if policy_file:
        from claimwatch.remediate.actions.registry import ACTIONS
        from claimwatch.remediate.policy import preview
        from claimwatch.remediate.policy.family import Family
        from claimwatch.remediate.policy.rules import load_policy

        if output == "csv":
            raise click.UsageError("--policy needs -o table or -o json")
        rules = load_policy(policy_file, ACTIONS)
        family = Family(complete=source.is_live)
    failing = frozenset().union(*fail_on)
    survey = source.survey(family.note if policy_file else None, require_namespaces=bool(failing))
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    with progress("Diagnosing"):
        plan = (
            asyncio.run(preview.preview(rules, ACTIONS, survey, family, source.search))
            if policy_file
            else None
        )
        shown = sorted(Filter(all=everything).apply(survey.findings), key=worst_first)
        rows = [*table(shown, survey.now, width), ""] if shown and output == "table" else []
    if output == "json":
        extra = {} if plan is None else {"policy": msgspec.to_builtins(plan)}
        sys.stdout.writelines(json_report(shown, survey.store.sources(), survey.now, **extra))
    elif output == "csv":
        write_csv(shown, sys.stdout)
    else:
        _print([*rows, *summary(survey.findings)])
        if plan is not None:
            _print(["", *map(printable, preview.preview_lines(plan))])
    if failing and any(each.state in failing or each.verdict in failing for each in survey.findings):
        raise click.exceptions.Exit(MATCHED)
