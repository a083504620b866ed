"""Whether what a record has kept is still there. `history` and `restore` promise no more than this."""

from claimwatch.model.claims import CLAIMS
from claimwatch.remediate.manifests import Manifest, is_deleted, name_of
from claimwatch.remediate.state.snapshots import is_usable, snapshot_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, UndoRecord


async def lost_volume(kit: Toolkit, record: UndoRecord, claim: SavedClaim) -> str | None:
    """Why the claim's volume is no longer kept, if it had one."""
    if claim.volume is None:
        return None
    volume = await kit.quarantine.marked_volume(record, claim)
    if volume and not is_deleted(volume):
        return await _taken(kit, record, claim, volume)
    if volume is None and await kit.quarantine.volume(claim):
        return f"volume {claim.volume.name} was taken out of quarantine by hand"
    disk = f"its disk, {claim.volume.disk}," if claim.volume.disk else "its disk"
    fate = "may still exist" + (" until the purge; to keep it, make another volume for it" if volume else "")
    return f"volume {claim.volume.name} is deleted, and {disk} {fate}"


async def _taken(kit: Toolkit, record: UndoRecord, saved: SavedClaim, volume: Manifest) -> str | None:
    holder = volume["spec"].get("claimRef") or {}
    if holder.get("uid") in (None, saved.uid):
        return None
    claim = await kit.reader.same(CLAIMS, holder["namespace"], holder["name"], holder["uid"])
    if claim is None or record.brought_back(claim):
        return None
    return f"volume {name_of(volume)} now belongs to claim {holder['name']}"


async def lost_files(kit: Toolkit, record: UndoRecord) -> str | None:
    """Why files that the record had kept cannot come back."""
    for claim in record.claims:
        if not claim.shared and (why := await lost_volume(kit, record, claim)):
            return why
    home = record.shared_home
    if home is None or is_usable(kit, await snapshot_of(kit, record)):
        return None
    if home.volume:
        return await lost_volume(kit, record, home)
    return f"snapshot {record.snapshot} is gone or not ready" if record.snapshot else None
