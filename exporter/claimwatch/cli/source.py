"""Where a command's objects come from: a cluster, files or the demo."""

import asyncio
import logging
import os
import time
from collections.abc import Iterable
from dataclasses import dataclass

import click
import msgspec

from claimwatch.cli.progress import progress
from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.cluster.api.discovery import status_of
from claimwatch.cluster.decode import Sink
from claimwatch.cluster.files.loader import FileLoader
from claimwatch.cluster.search import search
from claimwatch.cluster.store import Store, complaints
from claimwatch.cluster.watch.listing import Lister, streams_of
from claimwatch.declared.registry import all_platforms
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.mentions import Mentions
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS
from claimwatch.model.resources import Status
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Ref
from claimwatch.monitor.survey import Survey, new_store

log = logging.getLogger(__name__)


@dataclass
class Source:
    """Takes the values of `source_options`."""

    files: tuple[str, ...]
    demo: bool
    namespaces: tuple[str, ...]
    now: float | None  # once files are read, the time of a dump stands in for it
    stale_after: float
    kubeconfig: str | None
    context: str | None
    platform_files: tuple[str, ...] = ()
    owner_keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.files and self.demo:
            raise click.UsageError("-f and --demo cannot be used together")
        if self.now is not None and self.is_live:
            raise click.UsageError("--now is for -f and --demo; a live cluster has the real time")
        self.diagnoser = Diagnoser(
            all_platforms(self.platform_files),
            stale_after=self.stale_after,
            namespaces=self.namespaces,
            owner_keys=self.owner_keys,
        )
        self.store: Store = new_store(self.diagnoser)
        self.doubts: list[str] = []  # one for each of `namespaces` that is not known to exist
        self._loader: FileLoader | None = None

    @property
    def is_live(self) -> bool:
        return not (self.files or self.demo)

    def clock(self) -> float:
        return time.time() if self.now is None else self.now

    def client(self) -> ApiClient:
        return ApiClient(Credentials(self.kubeconfig, self.context))

    def read_files(self, sink: Sink | None = None) -> FileLoader:
        # A pipe may have kubectl at its other end.
        with progress("Reading", may_prompt=not all(map(os.path.isfile, self.files))) as report:
            loader = FileLoader(self.store, namespaces=self.namespaces, sink=sink, progress=report)
            if self.demo:
                from claimwatch.demo.cluster import demo_objects

                loader.add(msgspec.Raw(msgspec.json.encode(demo_objects(self.clock()))), "the demo")
            for path in self.files:
                loader.load(path)
        loader.finish()
        self._warn_if_incomplete(loader)
        self.now = loader.taken if self.now is None else self.now
        if outside := loader.covered and sorted(set(self.namespaces) - loader.covered):
            raise ClaimwatchError(f"the dump does not cover {', '.join(outside)}; make one that does")
        self.diagnoser.namespaces = self.diagnoser.namespaces or loader.covered
        self.doubts = [
            f"the files hold nothing of namespace {name}; check its spelling"
            for name in self.namespaces
            if name not in loader.reach.namespaces and not self.store.get(NAMESPACES.key, "", name)
        ]
        return loader

    def _warn_if_incomplete(self, loader: FileLoader) -> None:
        missing = [PODS.plural] if loader.lacks(PODS.key) and not loader.lacks(CLAIMS.key) else []
        if len(loader.reach.with_pods) == 1 and self.store.health(PODS.key).up and loader.taken is None:
            elsewhere = sorted(self.store.namespaces(CLAIMS.key) - loader.reach.with_pods)
            missing += [f"pods in {listed('namespace', elsewhere)}"] if elsewhere else []
        for platform in self.diagnoser.platforms:
            unseen = platform.resources and all(loader.lacks(each.key) for each in platform.resources)
            if unseen and any(map(platform.recognises, self.store.every(CLAIMS.key))):
                missing.append(platform.resources[0].plural)
        if loader.predated:
            sources = listed("source", sorted(loader.predated))
            log.warning(
                "the dump is older than %s, so claims that those keep may look unused; make a new one",
                sources,
            )
        if missing:
            log.warning(
                "the files hold claims but no %s, so claims in use may look unused;"
                " `claimwatch dump > cluster.json` makes a complete file",
                " or ".join(missing),
            )

    async def _read_cluster(self, sink: Sink | None) -> None:
        async with self.client() as client:
            with progress("Listing", may_prompt=True) as report:
                await Lister(client, self.store, sink, report).read(
                    streams_of(self.store.resources.values(), self.namespaces)
                )
            claims = self.store.health(CLAIMS.key)
            if claims.status is Status.FORBIDDEN:
                other_way = "" if self.namespaces else ", or name your namespaces with -n"
                raise ClaimwatchError(f"listing claims is forbidden; {claims.detail}{other_way}")
            self.doubts = [doubt for name in self.namespaces if (doubt := await self._doubt(client, name))]

    async def _doubt(self, client: ApiClient, name: str) -> str | None:
        """Listing in a namespace that does not exist succeeds, and finds nothing."""
        store = self.store
        if any(store.names(key, name) for key in store.resources):
            return None
        if store.health(NAMESPACES.key).up:
            status = 200 if name in store.names(NAMESPACES.key, "") else 404
        else:
            status = await status_of(client, *NAMESPACES.path(name=name))
        if status == 404:
            return f"namespace {name} does not exist; check its spelling and --context"
        # A right that does not hold everywhere comes from a binding in the namespace, which must then exist.
        if status == 200 or await status_of(client, *CLAIMS.path()) == 403:
            return None
        return f"namespace {name} is empty or does not exist; check its spelling, or grant get on namespaces"

    def survey(self, sink: Sink | None = None, *, require_namespaces: bool = False) -> Survey:
        """Read everything once."""
        if self.is_live:
            asyncio.run(self._read_cluster(sink))
        else:
            self._loader = self.read_files(sink)
        if require_namespaces and self.doubts:
            raise ClaimwatchError(self.doubts[0])
        for line in (*self.doubts, *complaints(self.store.sources()).values()):
            log.warning("%s", line)
        return Survey(self.store, self.diagnoser, self.clock())

    async def search(self, claims: Iterable[Ref]) -> Mentions:
        """The custom objects that hold the names of these claims. Call `survey` first."""
        mentions = Mentions(claim[1:] for claim in claims)
        if self._loader:
            for kind, raw in self._loader.custom:
                mentions.search(kind, raw)
            if self._loader.taken is not None:
                mentions.unsearched.add("all, since a dump holds none")
        elif mentions.wanted:
            async with self.client() as client:
                few = self.namespaces or len(mentions.wanted) == 1
                for namespace in mentions.wanted if few else [""]:
                    await search(client, namespace, mentions, self.store.understood)
        return mentions
