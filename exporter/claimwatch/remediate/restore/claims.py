"""Bringing one claim back onto its quarantined volume."""

from typing import NoReturn

from claimwatch.model.claims import CLAIMS
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.units import parse_quantity
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.manifests import QUOTAS, Manifest, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.restore import manifests
from claimwatch.remediate.state.backup import lost_volume
from claimwatch.remediate.state.quarantine import reserved_for
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, UndoRecord


class CannotRestore(ClaimwatchError):
    pass


def name_taken(kind: str, record: UndoRecord, name: str) -> CannotRestore:
    fix = "choose another name with --as NAME" if kind == record.kind else "it has to go first"
    return CannotRestore(f"{kind} {record.namespace}/{name} exists, and a restore never overwrites: {fix}")


def require_free(record: UndoRecord, kind: str, existing: Manifest | None) -> None:
    former = {record.uid, *(claim.uid for claim in record.claims)}
    if existing and uid_of(existing) not in former and not record.brought_back(existing):
        raise name_taken(kind, record, name_of(existing))


def own_claims(record: UndoRecord) -> list[SavedClaim]:
    return [claim for claim in record.claims if not claim.shared]


async def require_volume(kit: Toolkit, record: UndoRecord, saved: SavedClaim) -> Manifest | None:
    """The volume to bind, or None if the claim never had one."""
    if why := await lost_volume(kit, record, saved):
        raise CannotRestore(why)
    return await kit.quarantine.marked_volume(record, saved)


async def try_rebinding(kit: Toolkit, record: UndoRecord, saved: SavedClaim, name: str, hold: float) -> None:
    volume = await require_volume(kit, record, saved)
    await kit.access.try_create(CLAIMS, manifests.claim(record, saved.manifest, name, volume, hold))
    if volume and saved.volume:
        await kit.access.try_amend(
            VOLUMES, volume, {"spec": {"persistentVolumeReclaimPolicy": saved.volume.policy}}
        )
        await require_right(kit, "patch", CLAIMS, record.namespace)


async def require_quota(kit: Toolkit, namespace: str, sizes: list[int]) -> None:
    """A dry run tries each claim alone, so it cannot show that several fit together."""
    needs = {
        "persistentvolumeclaims": len(sizes),
        "count/persistentvolumeclaims": len(sizes),
        "requests.storage": sum(sizes),
    }
    for quota in await kit.reader.list(QUOTAS, namespace) if len(sizes) > 1 else ():
        for key, need in needs.items():
            hard, used = (dig(quota, "status", side, key) for side in ("hard", "used"))
            if hard and parse_quantity(used or 0) + need > parse_quantity(hard):
                raise CannotRestore(
                    f"it needs {len(sizes)} claims at once: raise {key} in quota {name_of(quota)}"
                )


async def require_namespace(kit: Toolkit, name: str) -> None:
    namespace = await kit.reader.get(NAMESPACES, "", name)
    if namespace is None or is_deleted(namespace):
        raise CannotRestore(f"namespace {name} is deleted, or never was: create it first")


async def require_right(kit: Toolkit, verb: str, resource: Resource[Record], namespace: str) -> None:
    if not await kit.access.may(verb, resource, namespace):
        raise CannotRestore(f"this account may not {verb} {resource.qualified} in namespace {namespace}")


async def rebind(kit: Toolkit, record: UndoRecord, saved: SavedClaim, name: str, hold: float) -> None:
    """Raises Waiting until the claim is Bound. The volume stays in quarantine."""
    if await kit.reader.same(CLAIMS, record.namespace, saved.name, saved.uid):
        raise Waiting(f"the old claim {saved.name} is not gone yet: a pod or a finalizer holds it")
    claim = await kit.reader.get(CLAIMS, record.namespace, name)
    if claim and not record.brought_back(claim):
        raise name_taken(CLAIMS.kind, record, name)
    if claim and is_deleted(claim):
        raise Waiting(f"claim {name} was deleted again, and is not gone yet")
    if claim and (saved.volume is None or dig(claim, "status", "phase") == "Bound"):
        return
    volume = await require_volume(kit, record, saved)
    # The claim comes first and the volume is then reserved by UID, so no namesake can slip in between.
    claim = claim or await kit.writer.create(
        CLAIMS, manifests.claim(record, saved.manifest, name, volume, hold)
    )
    if volume is None:
        return
    await bind(kit, volume, claim)


async def bind(kit: Toolkit, volume: Manifest, claim: Manifest) -> NoReturn:
    """Raises Waiting."""
    if reserved_for(volume) != uid_of(claim):
        await kit.writer.reserve(volume, claim)
    else:
        # Left alone, the volume controller looks at a Pending claim only every 15 seconds.
        await kit.writer.touch(CLAIMS, claim)
    raise Waiting(f"claim {name_of(claim)} is binding to volume {name_of(volume)}")


async def hand_over(kit: Toolkit, record: UndoRecord, saved: SavedClaim, *, retain: bool) -> None:
    """The last step of a restore: the quarantine ends, once a living claim protects the volume."""
    volume = await kit.quarantine.marked_volume(record, saved)
    if volume is None or saved.volume is None or await kit.quarantine.give_back(record, saved):
        return
    holder = volume["spec"].get("claimRef") or {}
    claim = await kit.reader.same(CLAIMS, record.namespace, holder.get("name", ""), holder.get("uid", ""))
    bound = claim and not is_deleted(claim) and dig(volume, "status", "phase") == "Bound"
    if not bound or not record.brought_back(claim):
        raise Waiting(f"volume {name_of(volume)} is not bound to the restored claim")
    await kit.writer.end_quarantine(volume, "Retain" if retain else saved.volume.policy)
