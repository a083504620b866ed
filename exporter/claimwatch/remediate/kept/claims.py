"""Bringing one claim back onto its quarantined volume."""

from typing import NoReturn

from claimwatch.diagnose.disks import came_from_elsewhere
from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.units import parse_quantity
from claimwatch.model.volumes import DOUBT, REBOUND_TO, VOLUMES
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept import manifests
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.volume import lost_volume, marked_volume, reserved_for
from claimwatch.remediate.manifests import QUOTAS, Manifest, annotations_of, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.record import SavedClaim, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, NameTaken, Reason, Waiting
from claimwatch.remediate.writes import RETAIN


def name_taken(kind: str, record: UndoRecord, name: str) -> NameTaken:
    fix = "choose another name with --as NAME" if kind == record.kind else "it has to go first"
    return NameTaken(f"{kind} {record.namespace}/{name} exists, and a restore never overwrites: {fix}")


def require_free(record: UndoRecord, kind: str, existing: Manifest | None) -> None:
    former = {record.uid, *(claim.uid for claim in record.claims)}
    if existing and uid_of(existing) not in former and not record.brought_back(existing):
        raise name_taken(kind, record, name_of(existing))


def own_claims(record: UndoRecord) -> list[SavedClaim]:
    return [claim for claim in record.claims if not claim.shared]


async def require_volume(cluster: Cluster, record: UndoRecord, saved: SavedClaim) -> Manifest | None:
    """Returns the volume to bind, or None if the claim never had one."""
    if why := await lost_volume(cluster, record, saved):
        raise CannotRestore(why)
    return await marked_volume(cluster, record, saved)


async def try_rebinding(undo: Undo, record: UndoRecord, saved: SavedClaim, name: str) -> None:
    cluster, hold = undo.cluster, undo.hold_until
    volume = await require_volume(cluster, record, saved)
    await cluster.reader.try_create(CLAIMS, manifests.claim(record, saved.manifest, name, volume, hold))
    if volume:
        await cluster.reader.try_amend(VOLUMES, volume, RETAIN)
        await require_right(cluster, "patch", CLAIMS, record.namespace)


async def require_quota(cluster: Cluster, namespace: str, sizes: list[int]) -> None:
    """Raises unless the claims fit the quotas together, which a dry run of each alone cannot show."""
    needs = {
        "persistentvolumeclaims": len(sizes),
        "count/persistentvolumeclaims": len(sizes),
        "requests.storage": sum(sizes),
    }
    for quota in await cluster.reader.list(QUOTAS, namespace) if len(sizes) > 1 else ():
        for key, need in needs.items():
            hard, used = (dig(quota, "status", side, key) for side in ("hard", "used"))
            if hard and parse_quantity(used or 0) + need > parse_quantity(hard):
                raise CannotRestore(
                    f"it needs {len(sizes)} claims at once: raise {key} in quota {name_of(quota)}"
                )


async def require_namespace(cluster: Cluster, name: str) -> None:
    namespace = await cluster.reader.get(NAMESPACES, "", name)
    if namespace is None or is_deleted(namespace):
        raise CannotRestore(f"namespace {name} is deleted, or never was: create it first")


async def require_right(cluster: Cluster, verb: str, resource: Resource[Record], namespace: str) -> None:
    if not await cluster.reader.may(verb, resource, namespace):
        raise CannotRestore(f"this account may not {verb} {resource.qualified} in namespace {namespace}")


async def rebind(undo: Undo, record: UndoRecord, saved: SavedClaim, name: str) -> None:
    """Makes the claim again on its volume, which stays in quarantine. Raises Waiting until it is Bound."""
    cluster, hold = undo.cluster, undo.hold_until
    if await cluster.reader.same(CLAIMS, record.namespace, saved.name, saved.uid):
        raise Waiting(f"the old claim {saved.name} is not gone yet: a pod or a finalizer holds it")
    claim = await cluster.reader.get(CLAIMS, record.namespace, name)
    if claim and not record.brought_back(claim):
        raise name_taken(CLAIMS.kind, record, name)
    if claim and is_deleted(claim):
        raise Waiting(f"claim {name} was deleted again, and is not gone yet")
    if claim and (saved.volume is None or dig(claim, "status", "phase") == "Bound"):
        return
    volume = await require_volume(cluster, record, saved)
    # The claim comes first and the volume is then reserved by UID, so no namesake can slip in between.
    claim = claim or await cluster.writer.create(
        CLAIMS, manifests.claim(record, saved.manifest, name, volume, hold)
    )
    if volume is None:
        return
    await bind(cluster, volume, claim)


async def bind(cluster: Cluster, volume: Manifest, claim: Manifest) -> NoReturn:
    """Takes the next step in binding the two, and raises Waiting."""
    if reserved_for(volume) != uid_of(claim):
        await cluster.writer.reserve(volume, claim, _rebinding(cluster, volume, claim))
    else:
        # Left alone, the volume controller looks at a Pending claim only every 15 seconds.
        await cluster.writer.touch(CLAIMS, claim)
    raise Waiting(f"claim {name_of(claim)} is binding to volume {name_of(volume)}")


def _rebinding(cluster: Cluster, manifest: Manifest, claim: Manifest) -> dict[str, str | None]:
    """Returns the annotations of a volume that gets a new claim, which settles only some doubts."""
    volume = cluster.reader.record(VOLUMES, manifest)
    # Rules, holds and users go by its last claim, so a look under another name must not hide the first.
    stays = all(
        dig(manifest, "spec", "claimRef", key) == claim["metadata"][key] for key in ("namespace", "name")
    )
    vouched = stays and volume is not None and not came_from_elsewhere(volume)
    lasting = (
        annotations_of(manifest).get(DOUBT, "").startswith((Reason.FROM_ELSEWHERE, Reason.DRIVER_OBJECTS))
    )
    return {REBOUND_TO: uid_of(claim) if vouched else ""} | ({} if lasting else {DOUBT: None})
