"""The snapshot that keeps a workspace's files on a shared claim. Its content is in quarantine."""

import msgspec
from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.diagnose.view import View
from claimwatch.model.holds import ORIGINAL_POLICY
from claimwatch.model.snapshots import CONTENTS, SNAPSHOTS, SOURCE_CLAIM, Snapshot, SnapshotShape
from claimwatch.model.text import excerpt
from claimwatch.model.volumes import DOUBT
from claimwatch.remediate.annotations import RECORD_LABEL, mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept import content as contents
from claimwatch.remediate.kept.kept import Kept, Rights, Undo
from claimwatch.remediate.kept.volume import lost_volume
from claimwatch.remediate.manifests import Manifest, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.guards import keeper_of_spare, spare_case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.policy.snapshots import with_snapshot
from claimwatch.remediate.record import IN_ITS_WINDOW, Fate, SharedFiles, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, Waiting
from claimwatch.remediate.writes import Conflict


async def snapshot_of(cluster: Cluster, record: UndoRecord) -> Manifest | None:
    """Reads the record's own snapshot, and not another that has its name."""
    if record.snapshot is None or record.shared_files is None:
        return None
    snapshot = await cluster.reader.get(SNAPSHOTS, record.namespace, record.snapshot)
    ours = dig(snapshot, "metadata", "labels", RECORD_LABEL) == record.uid
    sources = (
        {"persistentVolumeClaimName": record.shared_files.claim},
        {"volumeSnapshotContentName": record.id},
    )
    return snapshot if ours and dig(snapshot, "spec", "source") in sources else None


def _content_name(record: UndoRecord, snapshot: Snapshot | Manifest | None) -> str:
    if record.shared_files and record.shared_files.snapshot_content:
        return record.shared_files.snapshot_content
    if isinstance(snapshot, Snapshot):
        return snapshot.content
    return dig(snapshot, "status", "boundVolumeSnapshotContentName") or ""


async def kept_content(
    cluster: Cluster, record: UndoRecord, snapshot: Manifest | None = None
) -> Manifest | None:
    """Reads the content that has the files, which outlives the snapshot and its namespace."""
    return await contents.marked_content(cluster, record, _content_name(record, snapshot))


def snapshot_metadata(record: UndoRecord) -> Manifest:
    assert record.shared_files
    marks = {"labels": {RECORD_LABEL: record.uid}, "annotations": {SOURCE_CLAIM: record.shared_files.claim}}
    return {"name": record.snapshot, "namespace": record.namespace} | marks


def is_usable(cluster: Cluster, snapshot: Manifest | None) -> bool:
    record = cluster.reader.record(SNAPSHOTS, snapshot)
    return record is not None and record.usable


def with_shared_snapshot(case: Case, record: UndoRecord, view: View, reading: Reading) -> Case:
    """Puts a prune's snapshot before the guards, by its name alone if only its content is left."""
    assert record.shared_files and record.snapshot
    snapshot = view.get(SNAPSHOTS, record.namespace, record.snapshot)
    content = view.get(CONTENTS, "", _content_name(record, snapshot))
    if snapshot is None and content and mark_in(content.annotations) == record.id:
        snapshot = msgspec.convert({"metadata": snapshot_metadata(record)}, SnapshotShape).record()
    case = case._replace(also_held=(*case.also_held, view.get(CONTENTS, "", record.id)))
    if snapshot is None:
        return case
    first_uid = record.shared_files.content_uid
    return with_snapshot(case, snapshot, content, view, reading, first_uid=first_uid, taken_for=record)


class SharedSnapshot(Kept):
    def rights(self, rule: Rule | None, record: UndoRecord | None) -> Rights:
        wanted = (record and record.snapshot) or (rule and rule.snapshot_class)
        own = ((verb, SNAPSHOTS) for verb in ("get", "create", "delete"))
        return (*own, *contents.CONTENT_RIGHTS) if wanted else ()

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        files = record.shared_files
        if files is None or files.snapshot is None:
            return record
        snapshot = await snapshot_of(cluster, record)
        if snapshot and is_usable(cluster, snapshot):
            content = await cluster.reader.get(CONTENTS, "", _content_name(record, snapshot))
            if content is None or is_deleted(content):
                raise Refusal(Reason.SNAPSHOT_FAILED, f"the content of snapshot {files.snapshot} is deleted")
            if not contents.has_locks(content):
                await contents.lock(cluster, record, content)
            return replace(record, shared_files=_with_fate(files, content))
        # An error is not the end: the snapshot controller reports passing ones too, and tries again.
        error = excerpt(dig(snapshot, "status", "error", "message") or "it is not ready")
        if record.is_out_of_time(cluster.clock()):
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {files.snapshot}: {error}")
        if snapshot is None:
            source = {"persistentVolumeClaimName": files.claim}
            spec = {"volumeSnapshotClassName": files.snapshot_class, "source": source}
            await cluster.writer.create(SNAPSHOTS, {"metadata": snapshot_metadata(record), "spec": spec})
        raise Waiting(f"snapshot {files.snapshot}: {error}")

    async def require_intact(self, cluster: Cluster, record: UndoRecord) -> None:
        if record.snapshot is None or contents.has_locks(await kept_content(cluster, record)):
            return
        # A record of an earlier release has no lock to put back once its purge has begun.
        if record.keep_until is None or not is_usable(cluster, await snapshot_of(cluster, record)):
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {record.snapshot} is no longer kept")

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        """Deletes it, unless someone has come to want it. A later run tries again if that cannot be told."""
        if record.snapshot is None:
            return True
        read, reading = await self.read(cluster, record), await cluster.fresh.of_namespace(record.namespace)
        case = with_shared_snapshot(spare_case(record), record, view := reading.view(), reading)
        if (keeper := keeper_of_spare(case, reading, view)) is None:
            await _let_go(cluster, record, read)
        elif keeper.reason is not Reason.SOURCE_DOWN:
            name = _content_name(record, _of_kind(read, SNAPSHOTS.kind))
            if content := await cluster.reader.get(CONTENTS, "", name):
                await contents.unlock(cluster, content, "Retain", keeper)
        return True

    def is_left_behind(self, record: UndoRecord, known: Store) -> bool:
        snapshot = known.get(SNAPSHOTS.key, record.namespace, record.snapshot or "")
        content = known.get(CONTENTS.key, "", _content_name(record, snapshot))
        if content and DOUBT in content.annotations and mark_in(content.annotations) is None:
            return False
        left = (snapshot, content if content and mark_in(content.annotations) == record.id else None)
        return any(each and each.deleted is None for each in left)

    async def mend(self, cluster: Cluster, record: UndoRecord, known: Store | None) -> UndoRecord:
        """Also puts the content of an earlier release's record in quarantine."""
        if not (name := _content_name(record, None)):
            return record
        seen = known and record.state in IN_ITS_WINDOW and known.get(CONTENTS.key, "", name)
        if seen and seen.deleted is None and ORIGINAL_POLICY not in seen.annotations:
            content = await cluster.reader.same(CONTENTS, "", name, seen.uid)
            if content and cluster.reader.record(CONTENTS, content) == seen and DOUBT not in seen.annotations:
                await contents.lock(cluster, record, content)
        await contents.lock_again(cluster, record, name, known)
        return record

    def is_spent(self, record: UndoRecord) -> bool:
        return record.snapshot is None

    async def note_doubt(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> None:
        await contents.note_doubt(cluster, await kept_content(cluster, record), doubt)

    async def retain(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> UndoRecord:
        files = record.shared_files
        read = await self.read(cluster, record)
        if files is None or not read:
            return await self.purge(cluster, record, [])
        data = f"snapshot {files.snapshot}"
        if content := _of_kind(read, CONTENTS.kind):
            note = await contents.retain_in_doubt(cluster, content, doubt)
            record, data = replace(record, note=record.note or note), f"{data}, {contents.data_of(content)},"
        return replace(record, shared_files=replace(files, snapshot_fate=Fate.STAYS, snapshot_data=data))

    async def read(self, cluster: Cluster, record: UndoRecord) -> list[Manifest]:
        snapshot = await snapshot_of(cluster, record)
        return list(filter(None, (snapshot, await kept_content(cluster, record, snapshot))))

    async def purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        files, snapshot = record.shared_files, _of_kind(read, SNAPSHOTS.kind)
        if files is None or files.snapshot is None:
            return record
        await cluster.records.require_current(record)
        if content := await cluster.reader.get(CONTENTS, "", _content_name(record, snapshot)):
            files = _with_fate(files, content)
            if not (read or is_deleted(content)):  # nothing of ours is left whose deletion would free it
                files = replace(files, snapshot_fate=Fate.STAYS)
        elif files.snapshot_fate is None:
            data = f"the data of snapshot {files.snapshot}"
            files = replace(files, snapshot_fate=Fate.LEAKED, snapshot_data=data)
        await _let_go(cluster, record, read)
        return replace(record, shared_files=files)

    async def call_off_purge(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        if content := await kept_content(cluster, record):
            await cluster.writer.touch(CONTENTS, content)
        return record

    async def lost(self, cluster: Cluster, record: UndoRecord) -> str | None:
        claim = record.shared_claim
        if claim is None or is_usable(cluster, await snapshot_of(cluster, record)):
            return None
        if await kept_content(cluster, record):
            return None
        if claim.volume:  # the whole claim went, so its disk has the files too
            return await lost_volume(cluster, record, claim)
        return f"snapshot {record.snapshot} is gone or not ready" if record.snapshot else None

    async def hand_back(self, undo: Undo, record: UndoRecord) -> bool:
        """Leaves the snapshot to the purge, in case the copy was not what it seemed."""
        return record.snapshot is None


def _of_kind(read: list[Manifest], kind: str) -> Manifest | None:
    return next((each for each in read if each["kind"] == kind), None)


async def _let_go(cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> None:
    """Deletes the snapshot, with its data unless its class said Retain."""
    snapshot, content = _of_kind(read, SNAPSHOTS.kind), _of_kind(read, CONTENTS.kind)
    if content and contents.first_policy(content) == "Delete":
        await contents.ready_to_go(cluster, content, "Delete")
    elif content:
        await contents.unlock(cluster, content, "Retain")
    if snapshot and not is_deleted(snapshot):
        await cluster.writer.delete(SNAPSHOTS, snapshot, cascade=True)
    if (made := await contents.import_of(cluster, record)) and not is_deleted(made):
        await cluster.writer.delete(
            CONTENTS, await contents.ready_to_go(cluster, made, "Retain"), cascade=True
        )
    # The snapshot controller would miss it if the snapshot had gone before, or if its cache lagged.
    left = content and await contents.marked_content(cluster, record, name_of(content))
    if left and not contents.has_locks(left):
        await cluster.writer.delete(CONTENTS, left, cascade=True)
    elif left:
        raise Conflict(f"content {name_of(left)} is in quarantine again")


def _with_fate(files: SharedFiles, content: Manifest) -> SharedFiles:
    """Notes whether the data will go with the snapshot."""
    fate = Fate.STAYS if contents.first_policy(content) == "Retain" else Fate.FREED
    data, name = contents.data_of(content), name_of(content)
    uid = files.content_uid or uid_of(content)
    return replace(files, snapshot_fate=fate, snapshot_data=data, snapshot_content=name, content_uid=uid)
