"""The snapshot that keeps a workspace's files on shared storage."""

from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.remediate.annotations import RECORD_LABEL
from claimwatch.remediate.manifests import Manifest, dig, is_deleted
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import UndoRecord


async def snapshot_of(kit: Toolkit, record: UndoRecord) -> Manifest | None:
    """The record's own snapshot: not another that has its name."""
    if record.snapshot is None or record.shared_files is None:
        return None
    snapshot = await kit.reader.get(SNAPSHOTS, record.namespace, record.snapshot)
    ours = dig(snapshot, "metadata", "labels", RECORD_LABEL) == record.uid
    source = dig(snapshot, "spec", "source", "persistentVolumeClaimName")
    return snapshot if ours and source == record.shared_files.claim else None


async def discard_snapshot(kit: Toolkit, record: UndoRecord) -> None:
    snapshot = await snapshot_of(kit, record)
    if snapshot and not is_deleted(snapshot):
        await kit.writer.delete(SNAPSHOTS, snapshot)


def is_usable(kit: Toolkit, snapshot: Manifest | None) -> bool:
    record = kit.reader.record(SNAPSHOTS, snapshot)
    return record is not None and record.usable
