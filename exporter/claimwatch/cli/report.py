"""`claimwatch report`."""

import asyncio
import json
import logging
import sys
from typing import Any

import click
from yarl import URL

from claimwatch.cli.logs import set_up_logging
from claimwatch.cli.options import DURATION, Parsed, option, prices_option, selector_option, source_options
from claimwatch.cli.progress import progress
from claimwatch.cli.selector import Selected
from claimwatch.cli.source import Source
from claimwatch.cluster.documents import read_text
from claimwatch.costs.bill import GROUPINGS
from claimwatch.costs.bindings import Bindings
from claimwatch.costs.ledger import Ledger
from claimwatch.costs.prices import load_prices
from claimwatch.costs.prometheus import Prometheus, parse_address
from claimwatch.model.claims import CLAIMS
from claimwatch.model.volumes import VOLUMES
from claimwatch.report.costs import cost_report, report_fields, report_lines, write_report_csv
from claimwatch.report.formats import heading

log = logging.getLogger(__name__)
_MAX_TOKEN_BYTES = 2**16


@click.command()
@option("--by", type=click.Choice(list(GROUPINGS)), default="owner")
@option("-o", "--output", type=click.Choice(["table", "csv", "json"]), default="table")
@prices_option
@option(
    "--prometheus",
    type=Parsed("url", parse_address),
    help="Take the kubelet's statistics from here, and list claims that are nearly full or far too large.",
)
@option("--prometheus-cluster", metavar="NAME", help="This cluster's `cluster` label, if it has several.")
@option("--prometheus-token-file", metavar="FILE", help="A bearer token for it; - is standard input.")
@option("--prometheus-timeout", type=DURATION, default="30s")
@selector_option
@source_options
def report(
    by: str,
    output: str,
    prices_file: str | None,
    prometheus: URL | None,
    prometheus_cluster: str | None,
    prometheus_token_file: str | None,
    prometheus_timeout: float,
    selector: str | None,
    log_level: str,
    **options: Any,
) -> None:
    """Show what storage costs, how much of it is idle, and whose it is."""
    set_up_logging(log_level)
    source, selected = Source(**options), Selected(selector)
    prices = load_prices(prices_file) if prices_file else None
    statistics = None
    if prometheus:  # first, so that its failure does not wait for a large cluster to be read
        token = read_text(prometheus_token_file, _MAX_TOKEN_BYTES).strip() if prometheus_token_file else ""
        with progress("Asking Prometheus"):
            statistics = asyncio.run(
                Prometheus(prometheus, prometheus_timeout, token, prometheus_cluster).statistics()
            )
    survey = source.survey(selected.sink)
    with progress("Diagnosing"):
        ledger = Ledger(survey.store, survey.diagnoser, survey.bare_finding, Bindings(survey.store))
        refs = (each for each in survey.store.refs([CLAIMS.key, VOLUMES.key]) if not ledger.is_claimed(each))
        findings = selected.among(
            ledger.with_snapshots(filter(None, map(survey.bare_finding, refs)), bound_volumes=True)
        )
        result = cost_report(survey, ledger, findings, by, prices, statistics)
    if output == "json":
        click.echo(json.dumps(heading(survey.store.sources(), survey.now) | report_fields(result)))
    elif output == "csv":
        write_report_csv(result, sys.stdout)
        for note in result.notes:
            log.info("%s", note)
    else:
        click.echo("\n".join(report_lines(result)))
