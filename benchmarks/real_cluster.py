"""A real API server, filled through its API."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
import msgspec

from benchmarks.endpoint import Endpoint, write
from benchmarks.objects import Object, collection_path, object_path
from benchmarks.population import Population
from benchmarks.results import say
from benchmarks.scenarios import Options
from tests.lab import objects as lab_objects
from tests.lab.control_plane import ControlPlane

WRITERS = 8


def endpoint_of(plane: ControlPlane) -> Endpoint:
    pids = tuple(process.pid for process in plane.processes.values())
    return Endpoint(plane.url, plane.admin_token, plane.authority.certificate, plane.kubeconfig, pids)


def fill(endpoint: Endpoint, groups: Iterable[list[Object]]) -> None:
    remaining = iter(groups)

    async def work(session: aiohttp.ClientSession) -> None:
        for group in remaining:
            await _create(session, group)

    async def work_together() -> None:
        async with endpoint.session() as session:
            await asyncio.gather(*(work(session) for _ in range(WRITERS)))

    asyncio.run(work_together())


async def _create(session: aiohttp.ClientSession, group: list[Object]) -> None:
    real_uids: dict[str, str] = {}
    for item in group:
        body = msgspec.json.encode(item)
        for planned, real in real_uids.items():
            body = body.replace(f'"{planned}"'.encode(), f'"{real}"'.encode())
        # The API server adds this one. A writer that brings it is copying an export.
        body = body.replace(b'"kubernetes.io/pv-protection",', b"")
        created = msgspec.json.decode(await write(session, "POST", collection_path(item), body))
        real_uids[item["metadata"]["uid"]] = created["metadata"]["uid"]
        if "status" in item:
            await write(session, "PUT", f"{object_path(item)}/status", created | {"status": item["status"]})


def _bare_plane(folder: str | Path, options: Options) -> ControlPlane:
    return ControlPlane(folder, bare=True, crds=False, etcd=options.etcd)


def _fill_and_keep(population: Population, kept: Path, options: Options) -> None:
    say(f"Filling an API server with {population}")
    with _bare_plane(tempfile.mkdtemp(dir=options.scratch), options) as plane:
        # The lab adds this node at every start.
        plane.api.delete(lab_objects.node())
        fill(endpoint_of(plane), ([item] for item in population.foundations()))
        fill(endpoint_of(plane), population.groups())
        plane.kill_apiserver()
        plane.processes["etcd"].stop()
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(plane.folder / "etcd", kept)


@contextmanager
def real_cluster(population: Population, options: Options) -> Iterator[Endpoint]:
    """Runs on a copy of the database in `options.data`, so that every run starts from the same objects."""
    sizes = f"{population.claims}-{population.pods}-{population.namespaces}-{population.nodes}"
    kept = options.data / f"etcd-{sizes}"
    if not kept.exists():
        _fill_and_keep(population, kept, options)
    say("Starting the API server")
    folder = Path(tempfile.mkdtemp(dir=options.scratch))
    shutil.copytree(kept, folder / "etcd")
    with _bare_plane(folder, options) as plane:
        yield endpoint_of(plane)
