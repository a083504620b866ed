"""Reads that go to the API server itself, never to a cache."""

import contextlib
import logging
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import msgspec

from claimwatch.cluster.api.catalogue import catalogue
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.decode import Sink, decode
from claimwatch.cluster.search import search
from claimwatch.cluster.store import Store, Stream
from claimwatch.cluster.watch.listing import BY_NAME, Lister, streams_of
from claimwatch.cluster.watch.pages import accept, pages
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.sharing import Sharers, sharers
from claimwatch.model.claims import CLAIMS
from claimwatch.model.disks import IN_TREE
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS
from claimwatch.model.mentions import Mentions, gaps
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.records import Odd, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Meta, Shape
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import ATTACHMENTS, VOLUMES
from claimwatch.monitor.survey import new_store
from claimwatch.remediate.api.cohort import meet
from claimwatch.remediate.api.together import Together
from claimwatch.remediate.manifests import TEMPLATES, Manifest, owner_uids, uid_of

log = logging.getLogger(__name__)
R = TypeVar("R", bound=Record)


class Reader:
    def __init__(self, client: ApiClient, diagnoser: Diagnoser) -> None:
        self._client = client
        self._diagnoser = diagnoser
        self.absent: set[str] = set()  # declared kinds whose absence has been checked
        self._unsearched: set[str] = set()  # as last logged
        self._pods: Together[str, Store] = Together(self._list_pods)

    async def get(self, resource: Resource[Record], namespace: str, name: str) -> Manifest | None:
        if not name:
            return None
        try:
            reply = await self._client.request("GET", resource.path(namespace, name))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return msgspec.json.decode(reply, type=Manifest)

    async def same(self, resource: Resource[Record], namespace: str, name: str, uid: str) -> Manifest | None:
        """That very object, and not a namesake."""
        manifest = await self.get(resource, namespace, name)
        return manifest if manifest and uid_of(manifest) == uid else None

    async def list(self, resource: Resource[Record], namespace: str, labels: str = "") -> list[Manifest]:
        return [item async for item in self._items(resource, namespace, Manifest, {"labelSelector": labels})]

    async def templates_of(self, namespace: str, workspace_uid: str) -> tuple[Manifest, ...]:
        return tuple(
            each for each in await self.list(TEMPLATES, namespace) if workspace_uid in owner_uids(each)
        )

    async def _items(
        self, resource: Resource[Record], namespace: str, item: Any, query: Mapping[str, str]
    ) -> AsyncIterator[Any]:
        listing = pages(self._client, resource.path(namespace), item, query, accept(resource, "List"))
        async with contextlib.aclosing(listing):
            async for page in listing:
                for each in page.items or ():
                    yield each

    async def survey(self, namespace: str, sink: Sink | None = None) -> Store:
        """All that can show a use of something in the namespace. Volumes are added as they are needed.

        Nodes, classes and events only ever explain a fault, and the store knows that it has not read them.
        """
        store = new_store(self._diagnoser)
        wanted = [
            each
            for each in store.resources.values()
            if (each.namespaced or each.declared) and each.key != EVENTS.key
        ]
        streams = [_named(NAMESPACES, namespace)]
        for each in wanted:
            streams += streams_of([each], [] if each.refers_elsewhere else [namespace])
        await Lister(self._client, store, sink, absent=self.absent).read(streams)
        return store

    async def read_all(
        self, store: Store, sink: Sink | None = None, progress: Callable[[str, int], None] | None = None
    ) -> None:
        lister = Lister(self._client, store, sink, progress, self.absent)
        await lister.read(streams_of(store.resources.values(), ()))

    async def search(self, store: Store, claims: Collection[Ref]) -> Mentions:
        mentions = Mentions(claim[1:] for claim in claims)
        for namespace in mentions.wanted if len(mentions.wanted) < 2 else [""]:
            await search(self._client, namespace, mentions, store.understood)
        if mentions.unsearched != self._unsearched:
            self._unsearched = mentions.unsearched
            for line in gaps(mentions.unsearched):
                log.warning(
                    "%s; grant list on those that may name claims, or see remediator.bindViewRole", line
                )
        return mentions

    async def listable_kinds(self, namespace: str) -> Sequence[Resource[Record]]:
        return (await catalogue(self._client, namespace)).listable

    async def read_disks(self, store: Store, names: Collection[str], sink: Sink) -> Sharers:
        """Adds every volume to the store, and says what else in the cluster reaches the disks of those named.

        No selector finds a volume by its disk or a claim by its volume, so whole lists are read.
        """
        lister = Lister(self._client, store, sink)
        await lister.read([Stream(VOLUMES.key)])
        volumes = [volume for name in names if (volume := store.get(VOLUMES.key, "", name))]
        if any(volume.phase == "Released" for volume in volumes):
            await lister.read([Stream(ATTACHMENTS.key)])
        await self._add_where(store, CLAIMS, lambda claim: claim.volume in names, sink)
        if any(volume.folder or volume.driver in IN_TREE for volume in volumes):
            await self._add_where(store, PODS, lambda pod: pod.disks)
        return sharers(store, volumes)

    async def _add_where(
        self, store: Store, resource: Resource[R], wanted: Callable[[R], object], sink: Sink | None = None
    ) -> None:
        watched = store.resources[resource.key]
        async for item in self._items(watched, "", watched.shape, {}):
            decoded = decode(watched, item)
            if isinstance(decoded.record, Odd):
                raise ClaimwatchError(
                    f"{resource.kind} {decoded.name} cannot be read: {decoded.record.problem}"
                )
            if sink:
                sink(watched, decoded)
            if decoded.record and wanted(cast(R, decoded.record)):
                store.put(resource.key, decoded.namespace, decoded.name, decoded.record)

    async def metadata(self, resource: Resource[Record], namespace: str) -> Sequence[Meta]:
        items = self._items(replace(resource, metadata_only=True), namespace, msgspec.Raw, {})
        return [msgspec.json.decode(item, type=Shape).metadata async for item in items]

    def record(self, resource: Resource[R], manifest: Manifest | None) -> R | None:
        """What diagnosis would make of the manifest. None if it would keep or could read nothing."""
        watched = self._diagnoser.resources[resource.key]
        record = decode(watched, msgspec.json.encode(manifest)).record if manifest else None
        return None if isinstance(record, Odd) else cast(R | None, record)

    async def pods_naming(self, namespace: str, claim: str) -> tuple[Pod, ...]:
        await meet()
        pods = (await self._pods(namespace)).every(PODS.key)
        return tuple(pod for pod in pods if claim in pod.claims + pod.ephemeral_claims)

    async def _list_pods(self, namespace: str, _: set[str]) -> Store:
        store = new_store(self._diagnoser)
        await Lister(self._client, store).list(Stream(PODS.key, namespace))
        if odd := next(store.odd(PODS.key), None):
            raise ClaimwatchError(f"pod {namespace}/{odd.name} cannot be read: {odd.problem}")
        return store


def _named(resource: Resource[Record], name: str) -> Stream:
    return Stream(resource.key, "", BY_NAME + name)
