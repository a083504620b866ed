"""Where a command's objects come from: a cluster, files or the demo."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import click
import msgspec

from claimwatch.cli.progress import progress
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.cluster.api.discovery import status_of
from claimwatch.cluster.decode import Sink
from claimwatch.cluster.files.loader import FileLoader
from claimwatch.cluster.search import search
from claimwatch.cluster.store import Store, complaints
from claimwatch.cluster.watch.listing import Lister, streams_of
from claimwatch.declared.errors import known_errors
from claimwatch.declared.registry import all_platforms
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.mentions import Mentions
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS
from claimwatch.model.records import Record
from claimwatch.model.resources import Health, Resource, Status
from claimwatch.model.text import counted, listed
from claimwatch.model.verdicts import Ref
from claimwatch.monitor.namings import note_namings, unmounted
from claimwatch.monitor.survey import Survey, new_store
from claimwatch.report.commands import Commands

log = logging.getLogger(__name__)
_DEMO_OWNER_KEY = "team"
_COMPLETE_FILE = "`claimwatch dump > cluster.json` makes a complete file"


@dataclass
class Source:
    """Takes the values of `source_options`."""

    files: tuple[tuple[str, ...], ...]  # the paths of each -f
    demo: bool
    namespaces: tuple[str, ...]
    now: float | None  # once files are read, the time of a dump stands in for it
    stale_after: float
    kubeconfig: str | None
    context: str | None
    platform_files: tuple[str, ...] = ()
    error_files: tuple[str, ...] = ()
    owner_keys: tuple[str, ...] = ()
    all_namespaces: bool = False

    def __post_init__(self) -> None:
        if self.files and self.demo:
            raise click.UsageError("-f and --demo cannot be used together")
        if self.now is not None and self.is_live:
            raise click.UsageError("--now is for -f and --demo; a live cluster has the real time")
        if self.all_namespaces:
            self.namespaces = ()
        if self.demo and not self.owner_keys:
            self.owner_keys = (_DEMO_OWNER_KEY,)
        self.diagnoser = Diagnoser(
            all_platforms(self.platform_files),
            stale_after=self.stale_after,
            namespaces=self.namespaces,
            owner_keys=self.owner_keys,
            errors=known_errors(self.error_files),
        )
        self.store: Store = new_store(self.diagnoser)
        self.doubts: list[str] = []  # one for each of `namespaces` that is not known to exist
        self.searched: Mentions | None = None
        self._loader: FileLoader | None = None
        self._narrowed = False  # to the account's own namespace

    @property
    def is_live(self) -> bool:
        return not (self.files or self.demo)

    def clock(self) -> float:
        return time.time() if self.now is None else self.now

    def commands(self, *more: str) -> Commands:
        """Gives the way to write further commands about the same objects, with `more` flags for reading."""
        chosen = {"kubeconfig": self.kubeconfig, "context": self.context} if self.is_live else {}
        paths = [path for paths in self.files for path in paths if path != "-"]
        reading = ["--demo"] if self.demo else [word for path in paths for word in ("-f", path)]
        declarations = tuple(f"--platforms={each}" for each in self.platform_files)
        cluster = (f"--{flag}={value}" for flag, value in chosen.items() if value)
        return Commands(tuple(cluster), (*reading, *more), self.is_live, declarations)

    def client(self) -> ApiClient:
        return ApiClient(Credentials(self.kubeconfig, self.context))

    def read_files(self, sink: Sink | None = None) -> FileLoader:
        paths = [Path(path) for listed_paths in self.files for path in listed_paths]
        # A pipe may have kubectl at its other end.
        with progress(
            "Reading", may_prompt=not all(each.is_file() or each.is_dir() for each in paths)
        ) as report:
            loader = FileLoader(self.store, namespaces=self.namespaces, sink=sink, progress=report)
            if self.demo:
                from claimwatch.demo.cluster import demo_objects

                loader.add(msgspec.Raw(msgspec.json.encode(demo_objects(self.clock()))), "the demo")
            self._load(loader)
        # A file does not say what was asked for, so a kind that it lacks may well exist.
        for resource in self._lacking(loader):
            loader.doubt(resource.key, f"the files hold claims but no {resource.plural}; {_COMPLETE_FILE}")
        # Only a pod that waits for a node suggests that its claim is missing from the cluster too.
        pods = self.store.every(PODS.key) if loader.lacks(CLAIMS.key) else ()
        if any(pod.claims and (pod.node or not pod.phase) for pod in pods):
            loader.doubt(CLAIMS.key, f"the files hold pods but no claims; {_COMPLETE_FILE}")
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
        self._loader = loader
        return loader

    def _load(self, loader: FileLoader) -> None:
        gathered = [paths for paths in self.files if len(paths) > 1 or Path(paths[0]).is_dir()]
        for paths in self.files:
            if paths not in gathered:
                loader.load(paths[0])
        if not gathered:
            return
        from claimwatch.cluster.files.folders import Gathering

        gathering = Gathering(loader, self.store.resources.values())
        gathering.load(path for paths in gathered for path in paths)
        skipped = gathering.skipped
        if not gathering.files_read:
            where = listed("path", [path for paths in gathered for path in paths])
            raise ClaimwatchError(
                f"no Kubernetes object is in {where}; unpack any archive, and name its folder"
            )
        if skipped:
            read = counted(gathering.files_read, "file")
            log.info(
                "read %s, and skipped %s with no objects, such as %s", read, f"{len(skipped):,}", skipped[0]
            )

    def _lacking(self, loader: FileLoader) -> Iterator[Resource[Record]]:
        """The kinds without which the claims in the files cannot be judged."""
        if loader.lacks(PODS.key) and not loader.lacks(CLAIMS.key):
            yield PODS
        for platform in self.diagnoser.platforms:
            unseen = platform.resources and all(loader.lacks(each.key) for each in platform.resources)
            if unseen and any(map(platform.recognises, self.store.every(CLAIMS.key))):
                yield platform.resources[0]

    def _warn_if_incomplete(self, loader: FileLoader) -> None:
        elsewhere = sorted(self.store.namespaces(CLAIMS.key) - loader.reach.with_pods)
        in_one = len(loader.reach.with_pods) == 1 and self.store.health(PODS.key).up
        if elsewhere and in_one and loader.taken is None:
            log.warning(
                "the files hold claims but no pods in %s, so claims in use may look unused; %s",
                listed("namespace", elsewhere),
                _COMPLETE_FILE,
            )
        taken_as_none = loader.lacks(CLAIMS.key) and self.store.health(CLAIMS.key).up
        if taken_as_none and any(pod.claims for pod in self.store.every(PODS.key)):
            log.warning(
                "the files hold pods but no claims, so their claims may look missing; %s", _COMPLETE_FILE
            )
        if loader.predated:
            sources = listed("source", sorted(loader.predated))
            log.warning(
                "the dump is older than %s, so claims that those keep may look unused; make a new one",
                sources,
            )

    async def _read_cluster(self, sink: Sink | None) -> None:
        async with self.client() as client:
            if not (self.namespaces or self.all_namespaces):
                await self._narrow_to_own_namespace(client)
            with progress("Listing", may_prompt=True) as report:
                await Lister(client, self.store, sink, report).read(
                    streams_of(self.store.resources.values(), self.namespaces)
                )
            claims = self.store.health(CLAIMS.key)
            if claims.status is Status.FORBIDDEN:
                other_way = "" if self.namespaces else ", or name your namespaces with -n"
                raise ClaimwatchError(f"listing claims is forbidden; {claims.detail}{other_way}")
            self.doubts = [doubt for name in self.namespaces if (doubt := await self._doubt(client, name))]
            await self.search(unmounted(self.store), client)  # a new client would log in again

    async def _narrow_to_own_namespace(self, client: ApiClient) -> None:
        own = client.namespace or "default"
        with contextlib.suppress(ApiError):  # the listing tries again, and says what is wrong
            if (
                await status_of(client, *CLAIMS.path()) == 403
                and await status_of(client, *CLAIMS.path(own)) == 200
            ):
                self._narrowed = True
                self.namespaces = (own,)
                self.diagnoser.namespaces = frozenset(self.namespaces)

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
            self.read_files(sink)
        if require_namespaces and self.doubts:
            raise ClaimwatchError(self.doubts[0])
        for line in self.doubts:
            log.warning("%s", line)
        self.warn_of_unread(self.store.sources())
        self.search_all()
        return Survey(self.store, self.diagnoser, self.clock())

    def warn_of_unread(self, sources: Mapping[str, Health]) -> None:
        """Says what cannot be read. A tenant, who cannot grant any of those rights, gets one line for all."""
        refused = {name: health for name, health in sources.items() if health.status is Status.FORBIDDEN}
        if self._narrowed or (self.namespaces and len(complaints(refused)) > 1):
            only = (
                f"claims in all namespaces, so only {self.namespaces[0]} is shown" if self._narrowed else ""
            )
            unread = f"{listed('source', refused, 2)}, so some verdicts may be unknown" if refused else ""
            more = " (--log-level debug names the rights)" if refused else ""
            log.warning("this account may not list %s%s", "; nor ".join(filter(None, (only, unread))), more)
            for line in complaints(refused).values():
                log.debug("%s", line)
            sources = {name: health for name, health in sources.items() if name not in refused}
        for line in complaints(sources).values():
            log.warning("%s", line)

    def _search_files(self, loader: FileLoader, claims: Iterable[Ref]) -> Mentions:
        self.searched = Mentions((claim[1:] for claim in claims), thorough=True, now=self.clock())
        loader.search(self.searched)
        return self.searched

    async def search(self, claims: Collection[Ref], client: ApiClient | None = None) -> Mentions:
        """Finds the custom objects that hold the names of these claims, unless the last search has."""
        wanted = [claim[1:] for claim in claims]
        if self.searched and self.searched.covers(wanted):
            return self.searched
        if self._loader:
            return self._search_files(self._loader, claims)
        self.searched = Mentions(wanted)
        if wanted:
            async with contextlib.nullcontext(client) if client else self.client() as connected:
                await self._search_cluster(connected, self.searched, slowly=False)
        return self.searched

    async def search_afresh(self, client: ApiClient, claims: Iterable[Ref]) -> Mentions:
        """The exporter's search, which spares the API server."""
        mentions = Mentions(claim[1:] for claim in claims)
        await self._search_cluster(client, mentions, slowly=True)
        return mentions

    async def _search_cluster(self, client: ApiClient, mentions: Mentions, *, slowly: bool) -> None:
        for namespace in mentions.wanted if self.namespaces else [""]:
            await search(client, namespace, mentions, self.store.understood, slowly=slowly)

    def search_all(self) -> None:
        """Lets the verdicts know of every custom object that names a claim in the store."""
        claims = unmounted(self.store)
        mentions = (
            self._search_files(self._loader, claims) if self._loader else asyncio.run(self.search(claims))
        )
        note_namings(self.store, mentions)
        for line in sorted(mentions.doubts):
            log.warning("%s", line)
