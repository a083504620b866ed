"""What other operators' kinds cost: the search among many of them, and the memory for declared objects."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import objects
from benchmarks.contenders import Claimwatch
from benchmarks.endpoint import Endpoint, InvalidRun
from benchmarks.objects import Object
from benchmarks.population import Population
from benchmarks.real_cluster import endpoint_of, fill
from benchmarks.results import Result, mebibytes, say, seconds
from benchmarks.scenarios import Options
from benchmarks.scraping import claims_by_verdict
from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.cluster.search import search
from claimwatch.model.mentions import Mentions
from tests.lab.control_plane import ControlPlane
from tests.lab.crds import definition
from tests.lab.wait import eventually

KINDS, GROUPS, OBJECTS_OF_A_KIND = 200, 40, 5
MACHINES, NAMESPACES = 10_000, 100
SEARCHES = 9
POPULATION = Population(claims=0, pods=0, namespaces=NAMESPACES, nodes=0)


def _custom(api_version: str, kind: str, namespace: str, name: str, claim: str) -> Object:
    template = {"spec": objects.pod_spec(name, claim)}
    return objects.new(kind, namespace, name, spec={"template": template}) | {"apiVersion": api_version}


def _install(plane: ControlPlane, kinds: list[tuple[str, str]]) -> None:
    for api_version, kind in kinds:
        plane.api.create(definition(kind, api_version, objects.plural(kind)))
    for api_version, kind in kinds:
        eventually(partial(plane.api.serves, f"/apis/{api_version}/{objects.plural(kind)}"))


async def _search_seconds(endpoint: Endpoint, expected: int) -> list[float]:
    times = []
    async with ApiClient(Credentials(str(endpoint.kubeconfig), None)) as client:
        for _ in range(SEARCHES):
            mentions, started = Mentions([("team-0", "data-0")], thorough=True), time.monotonic()
            await search(client, "team-0", mentions, understood=())
            times.append(time.monotonic() - started)
            if (found := len(mentions.of("team-0", "data-0"))) != expected:
                raise InvalidRun(f"the search found {found} objects, not {expected}")
    return times


def _machines(count: int) -> Iterator[list[Object]]:
    for n in range(count):
        yield [_custom("kubevirt.io/v1", "VirtualMachine", f"team-{n % NAMESPACES}", f"vm-{n}", f"root-{n}")]


def _start(endpoint: Endpoint, scratch: Path, verdict: str) -> tuple[int, float]:
    with Claimwatch(endpoint, POPULATION, scratch) as exporter:
        if (found := claims_by_verdict(exporter.scraper.get_ok().text)) != {verdict: 1}:
            raise InvalidRun(f"claimwatch found {dict(found)}, not one {verdict}")
        return exporter.peak_memory(), exporter.sync_seconds


def declared(options: Options) -> Result:
    kinds = [(f"group{n % GROUPS}.example.com/v1", f"Thing{n}") for n in range(options.fewer(KINDS, 10))]
    machines = options.fewer(MACHINES, 100)
    with ControlPlane(
        tempfile.mkdtemp(dir=options.scratch), bare=True, crds=False, etcd=options.etcd
    ) as plane:
        endpoint = endpoint_of(plane)
        fill(endpoint, ([objects.namespace(f"team-{n}")] for n in range(NAMESPACES)))
        fill(endpoint, [[objects.bound_claim("team-0", "root-0")]])
        without = _start(endpoint, options.scratch, "unused/unreferenced")

        say(f"Installing {len(kinds)} custom kinds")
        _install(plane, kinds)
        things = (
            _custom(*each, "team-0", f"t-{n}", f"data-{n}")
            for each in kinds
            for n in range(OBJECTS_OF_A_KIND)
        )
        fill(endpoint, ([each] for each in things))
        times = asyncio.run(_search_seconds(endpoint, len(kinds)))

        say(f"Creating {machines:,} VirtualMachines")
        _install(plane, [("kubevirt.io/v1", "VirtualMachine")])
        fill(endpoint, _machines(machines))
        peak, sync = _start(endpoint, options.scratch, "parked/template")
    searched = (
        f"{len(kinds)} custom kinds in {min(GROUPS, len(kinds))} groups, {OBJECTS_OF_A_KIND} objects of each"
    )
    rows = [
        ["Figure", "Measured"],
        [f"One search of a namespace, median of {SEARCHES}: {searched}", seconds(statistics.median(times))],
        [
            f"Peak memory, without and with {machines:,} declared objects",
            f"{mebibytes(without[0])}; {mebibytes(peak)}",
        ],
        ["First sync, likewise", f"{seconds(without[1])}; {seconds(sync)}"],
    ]
    return Result("Other operators' kinds, on a real API server", [], [rows])
