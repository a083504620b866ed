"""The page and `report` on the largest cluster, from the replay server."""

import json
import re
import time
from pathlib import Path
from statistics import median

from benchmarks.contenders import PATIENCE_SECONDS, Claimwatch
from benchmarks.endpoint import InvalidRun
from benchmarks.population import LIMIT
from benchmarks.replay_cluster import ReplayCluster
from benchmarks.results import Figure, Result, say, seconds
from benchmarks.scenarios import Options
from tests.lab import claimwatch

# Every namespace has this label, so each is its own owner: the most that there can be.
OWNERS = "--owner-key=kubernetes.io/metadata.name"
PRICES = f"--prices={Path(__file__).parents[2] / 'docs/prices.example.yaml'}"
PAGES = (
    "/",
    "/?show=freeable&sort=size",
    "/?all=true",
    "/?owner=team-1",
    "/?storageclass=standard",
    "/?q=data-1",
)
DEEP_PAGE = "/?all=true&sort=-name&page=500"  # shown, with no target: it sorts every object
LOADS = 9
RUNS = 9  # both spend most of their time on the same listing, which varies by more than they differ


def _run(*arguments: object) -> tuple[float, str]:
    started = time.monotonic()
    result = claimwatch.run(*arguments, timeout=PATIENCE_SECONDS)
    if result.returncode:
        raise InvalidRun(f"{arguments[0]} exited with {result.returncode}: {result.stderr[-1000:]}")
    return time.monotonic() - started, result.stdout


def _check_totals(page: bytes, report: str) -> None:
    total = json.loads(report)["total"]
    shown = re.search(rb'id="freeable".*?<data value="(\d+)"', page, re.DOTALL)
    if not shown or not 0 < int(shown[1]) == total["idle"]["bytes"] + total["retained"]["bytes"]:
        raise InvalidRun("the page and report differ on what could be freed")


def costs(options: Options) -> Result:
    population, loads, runs = LIMIT.scaled(options.scale), options.fewer(LOADS, 3), options.fewer(RUNS, 1)
    with ReplayCluster(population, options.scratch) as cluster:
        say("Measuring the page")
        with Claimwatch(cluster.endpoint, population, options.scratch, OWNERS, PRICES) as exporter:
            exporter.check_first_scrape()
            first = exporter.scraper.get_ok("/")
            pages = {
                path: median(exporter.scraper.get_ok(path).seconds for _ in range(loads))
                for path in (*PAGES, DEEP_PAGE)
            }
        say("Measuring scan and report, in turns")
        source = ("--kubeconfig", cluster.endpoint.kubeconfig, OWNERS)
        _check_totals(first.text, _run("report", *source, "-o", "json")[1])
        turns = [(_run("scan", *source)[0], _run("report", *source, PRICES)[0]) for _ in range(runs)]
    scan, report = map(median, zip(*turns, strict=True))
    slowest = max(pages[path] for path in PAGES)
    figures = [
        Figure(
            f"The page, slowest of the first {len(PAGES)} views",
            seconds(slowest),
            "at most 250 ms",
            slowest <= 0.25,
        ),
        Figure(
            f"`report`, median of {runs}", seconds(report), f"at most `scan`, {seconds(scan)}", report <= scan
        ),
    ]
    details = [
        ["View", f"Median of {loads}"],
        *([f"`{path}`", seconds(took)] for path, took in pages.items()),
    ]
    note = f"The first load, which compiles the templates, takes {seconds(first.seconds)}."
    return Result(f"Costs of {population}, on the replay server", figures, [details], note)
