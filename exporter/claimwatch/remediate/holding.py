"""Putting a hold on the objects that a person names."""

import contextlib
import math
from collections.abc import AsyncIterator, Sequence
from functools import partial

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.holds import KEEP, KEEP_BY, KEEP_REASON, hold_of_value
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.volume import policy_of
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, is_deleted
from claimwatch.remediate.refusals import not_found
from claimwatch.remediate.restore import patiently

_PATIENCE = 10  # seconds, for an object that others are writing too


def _end_of(value: str | None, now: float) -> float:
    """Returns when a hold with that value ends, which is now if it has."""
    hold = hold_of_value(value, now)
    return now if hold is None else hold.until or math.inf


def _is_being_erased(volume: Manifest) -> bool:
    return dig(volume, "status", "phase") in ("Released", "Failed") and policy_of(volume) != "Retain"


async def _holdable(cluster: Cluster, resource: Resource[Record], namespace: str, name: str) -> Manifest:
    manifest = await cluster.reader.get(resource, namespace, name)
    if manifest is None:
        raise ClaimwatchError(f"{not_found(resource, namespace, name)}, so nothing was changed")
    if is_deleted(manifest):
        raise ClaimwatchError(
            f"{resource.shown_as}/{name} is already deleted, and no hold stops that, so nothing was changed:"
            " `claimwatch explain` says how to save its disk"
        )
    if not await cluster.reader.may("patch", resource, namespace, name):
        raise ClaimwatchError(
            f"this account may not patch {resource.shown_as}/{name}, so nothing was changed"
        )
    return manifest


async def put_holds(
    cluster: Cluster,
    namespace: str,
    named: Sequence[tuple[Resource[Record], str]],
    until: str | None,
    why: str,
) -> AsyncIterator[str]:
    """Checks every object, and then holds each. It never shortens a hold. Yields what it did."""
    places = [(resource, namespace if resource.namespaced else "", name) for resource, name in named]
    for place in places:
        await _holdable(cluster, *place)
    value, now, by = until or "true", cluster.clock(), None
    if _end_of(value, now) <= now:
        raise ClaimwatchError(f"{until} has passed, so that hold would keep nothing")
    with contextlib.suppress(ApiError):  # a hold matters more than its author's name
        by = await cluster.reader.username()

    async def hold(resource: Resource[Record], namespace: str, name: str) -> str:
        manifest, shown = await _holdable(cluster, resource, namespace, name), f"{resource.shown_as}/{name}"
        saved = ""
        if resource is VOLUMES and _is_being_erased(manifest):  # a provisioner knows nothing of holds
            manifest = await cluster.writer.set_policy(manifest, "Retain")
            saved = f"{shown} is Retain now, but its disk may already be erased: check the files. "
        for earlier in (annotations_of(manifest).get(KEEP), dig(manifest, "metadata", "labels", KEEP)):
            if _end_of(earlier, now) > _end_of(value, now):
                return f"{saved}{shown} has a longer hold, {KEEP}={earlier}, which stays as it is."
        await cluster.writer.annotate(
            resource, manifest, {KEEP: value, KEEP_BY: by, KEEP_REASON: why or None}
        )
        lift = (
            f"kubectl {f'-n {namespace} ' if namespace else ''}annotate {resource.qualified} {name} {KEEP}-"
        )
        return f"{saved}{shown} is held {f'until {until}' if until else 'for good'}. To lift that: {lift}"

    for place in places:
        yield await patiently(partial(hold, *place), _PATIENCE)
