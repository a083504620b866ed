"""The snapshot that keeps a workspace's files on shared storage."""

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.remediate.annotations import RECORD_LABEL
from claimwatch.remediate.manifests import SNAPSHOT_CLASSES, SNAPSHOT_CONTENTS, Manifest, dig, is_deleted
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Fate, SharedFiles, UndoRecord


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


async def with_snapshot_fate(kit: Toolkit, files: SharedFiles, snapshot: Manifest) -> SharedFiles:
    """The content's policy decides whether the data goes with the snapshot. It starts as its class's."""
    name = dig(snapshot, "status", "boundVolumeSnapshotContentName") or ""
    where = f"VolumeSnapshotContent {name}" if name else f"the content of snapshot {files.snapshot}"
    try:
        content = await kit.reader.get(SNAPSHOT_CONTENTS, "", name)
        spec = dig(content, "spec") or await kit.reader.get(SNAPSHOT_CLASSES, "", files.snapshot_class or "")
    except ApiError as error:
        if error.status != 403:
            raise
        return replace(
            files, snapshot_fate=Fate.LEAKED, snapshot_data=f"{where}, whose policy may not be read"
        )
    handle = dig(content, "status", "snapshotHandle")
    fate = Fate.STAYS if dig(spec, "deletionPolicy") == "Retain" else Fate.FREED
    data = f"{where} ({handle})" if handle else where
    return replace(files, snapshot_fate=fate, snapshot_data=data, snapshot_content=name)


async def content_stays(kit: Toolkit, files: SharedFiles) -> bool:
    """For a snapshot that is gone. Whoever deleted it may have made its content Retain first."""
    content = await kit.reader.get(SNAPSHOT_CONTENTS, "", files.snapshot_content)
    return bool(dig(content, "spec", "deletionPolicy") == "Retain")
