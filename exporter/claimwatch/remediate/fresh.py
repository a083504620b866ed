"""Fresh readings, listed from the API server. One serves a whole batch."""

import logging
from collections.abc import AsyncIterator, Callable, Collection, Iterable
from dataclasses import replace
from typing import TypeVar, cast

from claimwatch.cluster.api.catalogue import catalogue
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.decode import Sink, decode
from claimwatch.cluster.search import search
from claimwatch.cluster.store import Store, Stream
from claimwatch.cluster.watch.listing import BY_NAME, Lister, streams_of
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.sharing import pods_can_reach
from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS
from claimwatch.model.mentions import Mentions, gaps
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.records import Odd, Record
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import CONTENTS
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import ATTACHMENTS, VOLUMES, Volume
from claimwatch.model.workloads import REVISIONS, WORKLOADS
from claimwatch.monitor.survey import new_store
from claimwatch.platforms.gitpod import never_started
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.policy.reading import Disks, Ownership, Reading, names_to_search
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import UndoRecord

log = logging.getLogger(__name__)
R = TypeVar("R", bound=Record)


class FreshReadings:
    def __init__(self, client: ApiClient, diagnoser: Diagnoser, reader: Reader) -> None:
        self._client = client
        self._diagnoser = diagnoser
        self._reader = reader
        self.absent: set[str] = set()  # declared kinds whose absence has been checked
        self._unsearched: set[str] = set()  # as last logged

    async def of_namespace(self, namespace: str, records: Iterable[UndoRecord] = ()) -> Reading:
        """Reads all that can show a use of something in the namespace, or of a disk behind it.

        Nodes, classes and events only ever explain a fault, and the store knows that it has not read them.
        """
        store, ownership = new_store(self._diagnoser), Ownership()
        lister = Lister(self._client, store, ownership.note, absent=self.absent)
        kinds = [e for e in store.resources.values() if (e.namespaced or e.declared) and e.key != EVENTS.key]
        streams = [Stream(NAMESPACES.key, "", BY_NAME + namespace)]
        for each in kinds:
            streams += streams_of([each], [] if each.refers_elsewhere else [namespace])
        await lister.read(streams)
        await self.note_revisions(ownership, namespace)
        volumes = await self._add_disks(store, namespace, ownership.note)
        # Whatever has a copy in another namespace may hold that copy's source.
        copies = (each for each in store.every(CLAIMS.key) if each.source_elsewhere == namespace)
        if others := {each.namespace for each in copies} - {namespace}:
            await lister.read(
                streams_of((e for e in kinds if e.is_scoped and not e.refers_elsewhere), others)
            )
        return Reading(
            store,
            self._diagnoser,
            self._client.clock(),
            ownership,
            Disks.of(store, volumes),
            await self.search(
                store,
                [each for each in names_to_search(store, records) if each.namespace == namespace],
                namespace,
            ),
            await self.unpatchable(store),
        )

    async def fill(
        self, store: Store, sink: Sink | None = None, progress: Callable[[str, int], None] | None = None
    ) -> None:
        """Lists the whole cluster into the store."""
        lister = Lister(self._client, store, sink, progress, self.absent)
        await lister.read(streams_of(store.resources.values(), ()))

    async def note_revisions(
        self, ownership: Ownership, namespace: str = "", resource: Resource[Record] = REVISIONS
    ) -> None:
        """Passes over what it cannot read, since operators keep any data in a ControllerRevision."""
        async for item in self._reader.items(resource, namespace, resource.shape, {}):
            ownership.revisions.note(resource, decode(resource, item))

    async def pods(self, namespace: str) -> list[Pod]:
        store = new_store(self._diagnoser)
        await Lister(self._client, store).list(Stream(PODS.key, namespace))
        if odd := next(store.odd(PODS.key), None):
            raise ClaimwatchError(f"pod {namespace}/{odd.name} cannot be read: {odd.problem}")
        return list(store.every(PODS.key))

    async def search(self, store: Store, claims: Collection[Ref], namespace: str = "") -> Mentions:
        """Looks for those names in custom objects, there or everywhere, and logs what it may not list."""
        mentions = Mentions((claim[1:] for claim in claims), thorough=True, now=self._client.clock())
        if mentions.wanted:
            await search(self._client, namespace, mentions, store.understood)
        if mentions.wanted and mentions.unsearched != self._unsearched:
            self._unsearched = mentions.unsearched
            for line in gaps(mentions.unsearched):
                log.warning(
                    "%s; grant list on those that may name claims, as remediator.searchGroups does", line
                )
        return mentions

    async def unpatchable(self, store: Store) -> set[str]:
        """Returns the namespaces that have a hung pod which this account may not free."""
        hung = {pod.namespace for pod in store.every(PODS.key) if never_started(pod, pod.name)}
        return {namespace for namespace in hung if not await self._reader.may("patch", PODS, namespace)}

    async def every_object(self, namespace: str) -> AsyncIterator[tuple[Resource[Record], Manifest]]:
        """Yields the metadata of each object there, of every kind that this account may list."""
        for resource in (await catalogue(self._client, namespace)).listable:
            if resource.key == EVENTS.key:
                continue
            try:
                async for item in self._reader.items(
                    replace(resource, metadata_only=True), namespace, Manifest, {}
                ):
                    yield resource, item
            except ApiError as error:
                if error.status not in (403, 404):
                    raise

    async def _add_disks(self, store: Store, namespace: str, sink: Sink) -> list[Volume]:
        """Adds every volume, and whatever may reach the disks of the namespace's, which it returns.

        No selector finds a volume by its disk or a claim by its volume, so whole lists are read.
        """
        lister = Lister(self._client, store, sink, absent=self.absent)
        await lister.read([Stream(VOLUMES.key), Stream(CONTENTS.key)])
        volumes = [
            each for each in store.every(VOLUMES.key) if each.claim and each.claim.namespace == namespace
        ]
        names = {volume.name for volume in volumes}
        released = any(volume.phase == "Released" for volume in volumes)
        if released:
            await lister.read([Stream(ATTACHMENTS.key)])
        if volumes or any(each.snapshot_namespace == namespace for each in store.every(CONTENTS.key)):
            await self._add_where(
                store,
                CLAIMS,
                lambda claim: claim.volume in names or claim.selector or claim.source_elsewhere == namespace,
                sink,
            )
        if reachable := any(map(pods_can_reach, volumes)):
            await self._add_where(store, PODS, lambda pod: pod.disks)
        for resource in WORKLOADS if reachable or released else ():
            await self._add_where(store, resource, lambda each: each.disks or each.volumes or each.selectors)
        return volumes

    async def _add_where(
        self, store: Store, resource: Resource[R], wanted: Callable[[R], object], sink: Sink | None = None
    ) -> None:
        watched = store.resources[resource.key]
        async for item in self._reader.items(watched, "", watched.shape, {}):
            decoded = decode(watched, item)
            if isinstance(decoded.record, Odd):
                raise ClaimwatchError(
                    f"{resource.kind} {decoded.name} cannot be read: {decoded.record.problem}"
                )
            if sink:
                sink(watched, decoded)
            if decoded.record and wanted(cast(R, decoded.record)):
                store.put(resource.key, decoded.namespace, decoded.name, decoded.record)
