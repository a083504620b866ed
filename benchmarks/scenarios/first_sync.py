"""The first sync beside bare downloads, with the CPU that each takes on both sides."""

import random
import time
from dataclasses import dataclass
from statistics import median

from benchmarks import floor
from benchmarks.contenders import Claimwatch, cpu_seconds
from benchmarks.endpoint import Endpoint
from benchmarks.population import TYPICAL, Population
from benchmarks.real_cluster import real_cluster
from benchmarks.results import Figure, Result, megabytes, say, seconds
from benchmarks.scenarios import Options

ROUNDS = 15
FLOOR, ALIKE, SYNC = "The floor", "Bare download, with claimwatch's requests", "claimwatch"


@dataclass(frozen=True)
class Trial:
    seconds: float
    own_cpu: float
    server_cpu: float


Trials = dict[str, list[Trial]]


def first_sync(options: Options) -> Result:
    population = TYPICAL.scaled(options.scale)
    with real_cluster(population, options.data, options.scratch) as endpoint:
        sizes = floor.download(endpoint).unpacked_bytes  # also warms the server up
        trials = _take_turns(endpoint, population, options)
    pod_size = sizes["pods"] / population.pods
    note = f"The lists are {megabytes(sizes.total())} of JSON, and a pod is {pod_size:,.0f} bytes."
    return Result(f"{population}, on a real API server", [_figure(trials)], [_details(trials)], note)


def _take_turns(endpoint: Endpoint, population: Population, options: Options) -> Trials:
    """In shuffled turns, so that neither drift nor what ran just before favours one of them."""

    def server_cpu() -> float:
        return sum(map(cpu_seconds, endpoint.server_pids))

    def trial(name: str) -> Trial:
        own, server = time.process_time(), server_cpu()
        if name != SYNC:
            took = floor.download(endpoint, like_claimwatch=name == ALIKE).seconds
            return Trial(took, time.process_time() - own, server_cpu() - server)
        with Claimwatch(endpoint, population, options.scratch) as exporter:
            measured = Trial(exporter.sync_seconds, cpu_seconds(exporter.pid), server_cpu() - server)
            exporter.check_first_scrape()
        return measured

    say("Measuring first syncs")
    trials: Trials = {FLOOR: [], ALIKE: [], SYNC: []}
    chance = random.Random(0)
    for _ in range(options.fewer(ROUNDS, 1)):
        for name in chance.sample(list(trials), len(trials)):
            trials[name].append(trial(name))
    return trials


def _figure(trials: Trials) -> Figure:
    ours, bare = (median(trial.seconds for trial in trials[name]) for name in (SYNC, FLOOR))
    return Figure(
        f"First sync, median of {len(trials[SYNC])}",
        f"{seconds(ours)}, {ours / bare:.2f} times the floor's {seconds(bare)}",
        "at most 1.15 times the floor",
        ours <= 1.15 * bare,
    )


def _details(trials: Trials) -> list[list[str]]:
    rows = {
        "Time": lambda runs: seconds(median(run.seconds for run in runs)),
        "Range": lambda runs: " to ".join(seconds(end(run.seconds for run in runs)) for end in (min, max)),
        "Own CPU": lambda runs: seconds(median(run.own_cpu for run in runs)),
        "CPU of the API server and etcd": lambda runs: seconds(median(run.server_cpu for run in runs)),
    }
    return [["First sync", *trials], *([name, *map(cell, trials.values())] for name, cell in rows.items())]
