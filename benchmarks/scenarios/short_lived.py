"""Pods and claims that come and go must leave nothing behind."""

import re
import time
from functools import partial

from benchmarks.contenders import Claimwatch
from benchmarks.population import LIMIT
from benchmarks.replay_cluster import ReplayCluster
from benchmarks.results import Figure, Result, mebibytes, say
from benchmarks.scenarios import Options
from benchmarks.scraping import samples_of, series_count
from benchmarks.turnover import STEPS_OF_A_WAVE, namespace_of
from claimwatch.metrics.storage import PAUSE

PAIRS = 200_000
WAVE = 2_000
# The first waves grow tables and the heap to their working size, which is no leak.
WARM_UP_SHARE = 0.1
FLAT = 0.02


def _shows_step(exporter: Claimwatch, step: int, waves: int) -> bool:
    """Each wave must be seen unused, then in use, then gone, or claimwatch could skip the work."""
    lines = re.findall(rb'\nclaimwatch_claims\{.*namespace="wave-.*', exporter.scraper.get_ok().text)
    counted = samples_of(b"".join(lines), "claimwatch_claims")
    expected = {
        (namespace_of(w), state): WAVE
        for w, state in ((step, "unused"), (step - 1, "in_use"))
        if 0 <= w < waves
    }
    return {(labels["namespace"], labels["state"]): value for labels, value in counted if value} == expected


def short_lived(options: Options) -> Result:
    population, waves = LIMIT.scaled(options.scale), options.fewer(PAIRS // WAVE, 10)
    warm_up = max(round(waves * WARM_UP_SHARE), STEPS_OF_A_WAVE)
    with (
        ReplayCluster(population, options.scratch) as cluster,
        Claimwatch(cluster.endpoint, population, options.scratch) as exporter,
    ):
        exporter.check_first_scrape()
        say(f"Passing {waves} waves of {WAVE:,} pods and claims through")
        series_before, memory = series_count(exporter.scraper.get_ok().text), []
        for step in range(waves + STEPS_OF_A_WAVE - 1):
            cluster.turn_over(step, waves, WAVE)
            exporter.wait_for(partial(_shows_step, exporter, step, waves), f"step {step}", patience=120)
            memory.append(exporter.memory())
        exporter.wait_until_right()
        time.sleep(PAUSE + 5)  # the series of costs lag by that much
        series_after = series_count(exporter.scraper.get_ok().text)
    # Both are read while waves are in flight.
    early, late = memory[warm_up], memory[waves - 1]
    growth = late / early - 1
    figures = [
        Figure(
            f"Memory, from the first {warm_up * WAVE:,} to the last",
            f"{growth:+.1%} ({mebibytes(early)} to {mebibytes(late)})",
            f"flat: at most {FLAT:+.0%}",
            growth <= FLAT,
        ),
        Figure(
            "Series, before and after",
            f"{series_before:,} and {series_after:,}",
            "flat",
            series_after <= series_before,
        ),
    ]
    title = f"{waves * WAVE:,} short-lived pods and as many claims, among {population.pods:,} pods"
    marks = [waves * fifth // 5 for fifth in range(1, 6)]
    details = [
        ["Claims so far", *(f"{mark * WAVE:,}" for mark in marks)],
        ["Memory", *(mebibytes(memory[mark - 1]) for mark in marks)],
    ]
    return Result(title, figures, [details])
