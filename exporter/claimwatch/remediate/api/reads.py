"""Reads that go to the API server itself, never to a cache."""

import contextlib
from collections.abc import Iterable
from typing import TypeVar, cast

import msgspec

from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.decode import Sink, decode
from claimwatch.cluster.store import Store, Stream
from claimwatch.cluster.watch.listing import Lister, streams_of
from claimwatch.cluster.watch.pages import pages
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.records import Odd, Record
from claimwatch.model.resources import Resource
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.survey import new_store
from claimwatch.remediate.manifests import Manifest, dig, uid_of

R = TypeVar("R", bound=Record)
_ACCESS_REVIEWS = ("apis", "authorization.k8s.io", "v1", "selfsubjectaccessreviews")


class Reader:
    def __init__(self, client: ApiClient, diagnoser: Diagnoser) -> None:
        self._client = client
        self._diagnoser = diagnoser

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
        path, query = resource.path(namespace), {"labelSelector": labels}
        listing = pages(self._client, path, Manifest, query, "application/json")
        async with contextlib.aclosing(listing):
            return [item async for page in listing for item in page.items or ()]

    async def survey(self, namespace: str, sink: Sink | None = None) -> Store:
        """All that can show a use of something in the namespace. Volumes are added as they are needed.

        Nodes, classes and events only ever explain a fault, and the store knows that it has not read them.
        """
        store = new_store(self._diagnoser)
        wanted = [each for each in store.resources.values() if each.namespaced and each.key != EVENTS.key]
        streams = [*streams_of(wanted, [namespace]), _named(NAMESPACES, namespace)]
        await Lister(self._client, store, sink).read(streams)
        return store

    async def add_volumes(self, store: Store, names: Iterable[str]) -> None:
        await Lister(self._client, store).read([_named(VOLUMES, name) for name in names])

    def record(self, resource: Resource[R], manifest: Manifest | None) -> R | None:
        """What diagnosis would make of the manifest. None if it would keep or could read nothing."""
        watched = self._diagnoser.resources[resource.key]
        record = decode(watched, msgspec.json.encode(manifest)).record if manifest else None
        return None if isinstance(record, Odd) else cast(R | None, record)

    async def pods_naming(self, namespace: str, claim: str) -> tuple[Pod, ...]:
        store = new_store(self._diagnoser)
        await Lister(self._client, store).list(Stream(PODS.key, namespace))
        if odd := next(store.odd(PODS.key), None):
            raise ClaimwatchError(f"pod {namespace}/{odd.name} cannot be read: {odd.problem}")
        return tuple(pod for pod in store.every(PODS.key) if claim in pod.claims + pod.ephemeral_claims)

    async def may_patch_pods(self, namespace: str) -> bool:
        """A POST, but only a question: nothing is stored."""
        right = {"verb": "patch", "resource": PODS.plural, "namespace": namespace}
        reply = await self._client.request(
            "POST", _ACCESS_REVIEWS, body={"spec": {"resourceAttributes": right}}
        )
        return bool(dig(msgspec.json.decode(reply), "status", "allowed"))


def _named(resource: Resource[Record], name: str) -> Stream:
    return Stream(resource.key, "", f"metadata.name={name}")
