"""Searching a cluster's custom objects for the names of claims."""

import asyncio
import contextlib
from collections.abc import Container

import msgspec

from claimwatch.cluster.api.catalogue import catalogue
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.watch.pages import accept, pages
from claimwatch.model.autoscalers import HPAS
from claimwatch.model.classes import CLASSES
from claimwatch.model.mentions import Mentions, is_custom
from claimwatch.model.pods import PODS
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import JOBS, LASTING_WORKLOADS

POD_TEMPLATES: Resource[Record] = Resource(plural="podtemplates", kind="PodTemplate", shape=Shape)
_UNENDED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed"}
_BUILT_IN: tuple[Resource[Record], ...] = (POD_TEMPLATES, PODS, CLASSES, VOLUMES, JOBS, *LASTING_WORKLOADS)
_AT_ONCE = 8
_PAUSE = 0.2  # after each page of a slow search, which reads one kind at a time


async def search(
    client: ApiClient,
    namespace: str,
    mentions: Mentions,
    understood: Container[str],
    *,
    slowly: bool = False,
) -> None:
    """The namespace '' is all of them. Resources whose keys are `understood` are passed over.

    A thorough search adds what a namespace's own people may not read: PodTemplates and cluster-scoped kinds.
    It also searches the understood kinds for volumes and disks, of which diagnosis knows nothing,
    the claim templates of pods that wait, and the settings of workloads, bare pods, classes and volumes.
    """
    thorough = mentions.thorough
    turns = asyncio.Semaphore(1 if slowly else _AT_ONCE)

    def look_at(resource: Resource[Record], item: msgspec.Raw) -> None:
        if resource in (JOBS, *LASTING_WORKLOADS):
            mentions.search_workload(resource.kind, item)
        elif resource is HPAS:
            mentions.search_autoscaler(resource.kind, item)
        elif resource is CLASSES:
            mentions.search_class(item)
        elif resource is VOLUMES:
            mentions.search_volume(item)
        elif resource is PODS:
            mentions.search_pod(item)
        else:
            kind = f"{resource.kind}.{resource.group}".rstrip(".")
            by_name = resource.key not in understood
            mentions.search(kind, item, namespaced=resource.namespaced, by_name=by_name)

    async def search_kind(resource: Resource[Record]) -> None:
        path = resource.path(namespace if resource.namespaced else "")
        listing = pages(client, path, msgspec.Raw, _UNENDED if resource is PODS else {}, accept(resource))
        try:
            async with turns, contextlib.aclosing(listing):
                async for page in listing:
                    for item in page.items or ():
                        look_at(resource, item)
                        if slowly:
                            await asyncio.sleep(0)
                    await asyncio.sleep(_PAUSE if slowly else 0)
        except ApiError as error:
            if error.status == 403 and resource is HPAS:
                return  # diagnosis says so, of the claims that this concerns
            if error.status == 403 and resource not in _BUILT_IN:
                mentions.unsearched.add(resource.qualified)
            elif error.status != 404:
                mentions.doubt(namespace, resource.qualified, error)

    try:
        listable, forbidden = await catalogue(
            client, namespace, is_custom, cluster_scoped=thorough or not namespace
        )
    except ApiError as error:
        mentions.doubt(namespace, "custom objects", error)
        return
    mentions.unsearched.update(key for key in forbidden if key not in understood)
    listable += (*_BUILT_IN, HPAS) if thorough else ()
    await asyncio.gather(*(search_kind(each) for each in listable if thorough or each.key not in understood))
