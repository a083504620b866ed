"""A snapshot's content in quarantine: Retain and guarded, so that its data outlives the snapshot."""

import msgspec
from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.diagnose.managers import KUBECTL_KEYS
from claimwatch.diagnose.subjects.contents import how_to_free_content
from claimwatch.model.holds import KEEP_UNTIL, ORIGINAL_POLICY, QUARANTINED, promise, promised_until
from claimwatch.model.notices import CONTACT, RESTORED_FROM
from claimwatch.model.snapshots import (
    BEING_DELETED,
    CONTENT_PROTECTION,
    CONTENTS,
    SNAPSHOTS,
    SOURCE_HANDLE,
    SOURCE_TIME,
    Content,
    ContentShape,
)
from claimwatch.model.units import format_time
from claimwatch.model.volumes import DOUBT
from claimwatch.remediate.annotations import LEAVING, TOUCHED, mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.claims import name_taken, require_right
from claimwatch.remediate.kept.kept import Kept, Rights, Undo, wishes_to_carry_over
from claimwatch.remediate.manifests import (
    SNAPSHOT_CLASSES,
    Manifest,
    annotations_of,
    dig,
    is_deleted,
    name_of,
    uid_of,
)
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.record import Fate, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, Reason, Refusal, Waiting, out_of_time

CONTENT_RIGHTS = tuple((verb, CONTENTS) for verb in ("get", "patch", "delete"))
_OF_QUARANTINE = (QUARANTINED, LEAVING, ORIGINAL_POLICY, KEEP_UNTIL, CONTACT, TOUCHED, DOUBT)
_RETAIN = {"deletionPolicy": "Retain"}
_CLASS = "volumeSnapshotClassName"


def policy_of(content: Manifest) -> str:
    return str(dig(content, "spec", "deletionPolicy"))


def first_policy(content: Manifest) -> str:
    """Returns the policy that it had before its quarantine, if it is in one."""
    annotations = annotations_of(content)
    return (mark_in(annotations) and annotations.get(ORIGINAL_POLICY)) or policy_of(content)


def data_of(content: Manifest) -> str:
    """Says how to find its data, here and at the storage provider."""
    handle = _handle(content)
    return f"{CONTENTS.kind} {name_of(content)}" + (f" ({handle})" if handle else "")


def _handle(content: Manifest) -> str | None:
    handle: str | None = dig(content, "spec", "source", "snapshotHandle")
    return handle or dig(content, "status", "snapshotHandle")


async def marked_content(cluster: Cluster, record: UndoRecord, name: str) -> Manifest | None:
    """Reads a content if it bears this record's mark, and is not deleted. No other is ours to change."""
    content = await cluster.reader.get(CONTENTS, "", name)
    ours = content and mark_in(annotations_of(content)) == record.id and not is_deleted(content)
    return content if ours else None


def has_locks(content: Manifest | None) -> bool:
    return content is not None and QUARANTINED in annotations_of(content) and policy_of(content) == "Retain"


def _is_as_promised(content: Content, record: UndoRecord) -> bool:
    locked = QUARANTINED in content.annotations and content.policy == "Retain"
    return locked and promised_until(content.annotations) >= int(record.keep_until or 0)


async def lock(cluster: Cluster, record: UndoRecord, content: Manifest) -> None:
    until = record.keep_until or cluster.clock() + record.keep_for
    marks = {QUARANTINED: record.id, LEAVING: None, ORIGINAL_POLICY: first_policy(content)}
    said = promise(annotations_of(content), until) | {CONTACT: record.contact}
    await cluster.writer.amend(
        CONTENTS, content, {"metadata": {"annotations": marks | said}, "spec": _RETAIN}
    )


async def lock_again(cluster: Cluster, record: UndoRecord, name: str, known: Store | None) -> None:
    """Puts back its locks and its end date, if `known` shows them missing or is not given."""
    seen = known and known.get(CONTENTS.key, "", name)
    if known and not (seen and mark_in(seen.annotations) == record.id and not _is_as_promised(seen, record)):
        return
    content = await marked_content(cluster, record, name)
    if content and not ((now := cluster.reader.record(CONTENTS, content)) and _is_as_promised(now, record)):
        await lock(cluster, record, content)


async def _leave(cluster: Cluster, content: Manifest, policy: str, more: dict[str, str | None]) -> Manifest:
    """Takes off what the guard looks for, and then sets the policy. It refuses one write that does both."""
    if mark := annotations_of(content).get(QUARANTINED):
        half = {"metadata": {"annotations": {QUARANTINED: None, LEAVING: mark, DOUBT: None}}}
        content = await cluster.writer.amend(CONTENTS, content, half)
    changes = {"metadata": {"annotations": more}, "spec": {"deletionPolicy": policy}}
    return await cluster.writer.amend(CONTENTS, content, changes)


async def unlock(cluster: Cluster, content: Manifest, policy: str, doubt: Refusal | None = None) -> Manifest:
    """Ends its quarantine. No policy deletes anything while the content stays."""
    more = dict.fromkeys(_OF_QUARANTINE) | ({DOUBT: doubt.text} if doubt else {})
    return await _leave(cluster, content, policy, more)


async def ready_to_go(cluster: Cluster, content: Manifest, policy: str) -> Manifest:
    """Makes it deletable, with its data if the policy is Delete. Its mark stays, for a retry to find."""
    return await _leave(cluster, content, policy, {BEING_DELETED: "yes"})


async def note_doubt(cluster: Cluster, content: Manifest | None, doubt: Refusal) -> None:
    if content and DOUBT not in annotations_of(content):
        await cluster.writer.annotate(CONTENTS, content, {DOUBT: doubt.text})


async def retain_in_doubt(cluster: Cluster, content: Manifest, doubt: Refusal) -> str:
    """Leaves it Retain, and returns a note on how to free it."""
    left = cluster.reader.record(CONTENTS, await unlock(cluster, content, "Retain", doubt))
    return doubt.text + (
        f"; its data stays billed until you run: {how_to_free_content(left)}" if left else ""
    )


async def import_of(cluster: Cluster, record: UndoRecord) -> Manifest | None:
    """Reads the content that a restore of this record has made."""
    content = await cluster.reader.get(CONTENTS, "", record.id)
    return content if record.brought_back(content) else None


def _when_taken(content: Manifest) -> dict[str, str]:
    taken = msgspec.convert(content, ContentShape).record().dated
    return {SOURCE_TIME: format_time(taken)} if taken else {}


def _import(record: UndoRecord, content: Manifest, snapshot_name: str) -> Manifest:
    """Returns a second content for the same data. Kubernetes binds no new snapshot to the first."""
    dropped = (*_OF_QUARANTINE, *KUBECTL_KEYS, BEING_DELETED)
    annotations = {key: value for key, value in annotations_of(content).items() if key not in dropped}
    if disk := dig(content, "spec", "source", "volumeHandle"):
        annotations[SOURCE_HANDLE] = disk
    labels = {k: v for k, v in (dig(content, "metadata", "labels") or {}).items() if k not in dropped}
    spec = content["spec"] | _RETAIN
    spec["source"] = {"snapshotHandle": _handle(content)}
    spec["volumeSnapshotRef"] = {"namespace": record.namespace, "name": snapshot_name}
    annotations |= _when_taken(content) | {RESTORED_FROM: record.id}
    return {"metadata": {"name": record.id, "labels": labels, "annotations": annotations}, "spec": spec}


def _snapshot_on(record: UndoRecord, content: Manifest, metadata: Manifest) -> Manifest:
    of_class = {key: value for key, value in content["spec"].items() if key == _CLASS}
    metadata = metadata | {"annotations": metadata["annotations"] | _when_taken(content)}
    return {"metadata": metadata, "spec": {"source": {"volumeSnapshotContentName": record.id}} | of_class}


async def _without_lost_class(cluster: Cluster, content: Manifest) -> Manifest:
    """Drops its class if that is gone, or is now another driver's, since no import would become ready.

    Otherwise the class stays: it may name the Secret with which the driver looks the data up.
    """
    spec = content["spec"]
    if not await cluster.reader.may("get", SNAPSHOT_CLASSES, ""):
        return content
    if dig(await cluster.reader.get(SNAPSHOT_CLASSES, "", spec.get(_CLASS, "")), "driver") == spec["driver"]:
        return content
    return content | {"spec": {key: value for key, value in spec.items() if key != _CLASS}}


async def try_reviving(cluster: Cluster, record: UndoRecord, content: Manifest, metadata: Manifest) -> None:
    await cluster.reader.try_create(CONTENTS, _import(record, content, metadata["name"]))
    await cluster.reader.try_create(SNAPSHOTS, _snapshot_on(record, content, metadata))
    await require_right(cluster, "patch", CONTENTS, record.namespace)


async def revive(cluster: Cluster, record: UndoRecord, content: Manifest, metadata: Manifest) -> Manifest:
    """Makes a snapshot with that metadata for the content's data. None of that name may exist."""
    content = await _without_lost_class(cluster, content)
    wanted = _import(record, content, metadata["name"])
    if (made := await import_of(cluster, record)) is None:
        await cluster.writer.create(CONTENTS, wanted)
    elif is_deleted(made):
        raise Waiting(f"{CONTENTS.kind} {record.id} is deleted, and is not gone yet")
    elif made["spec"]["volumeSnapshotRef"] != (place := wanted["spec"]["volumeSnapshotRef"]):
        # The snapshot of an earlier attempt has been deleted.
        again = {"spec": {"volumeSnapshotRef": place | {"uid": None, "resourceVersion": None}}}
        await cluster.writer.amend(
            CONTENTS, made, again | {"metadata": {"annotations": {BEING_DELETED: None}}}
        )
    return await cluster.writer.create(SNAPSHOTS, _snapshot_on(record, content, metadata))


def _with(record: UndoRecord, fate: Fate | None, **more: bool) -> UndoRecord:
    return replace(record, other_disks=(replace(record.other_disks[0], fate=fate, **more),))


class SnapshotContent(Kept):
    """The content of a snapshot that is removed."""

    def rights(self, rule: Rule | None, record: UndoRecord | None) -> Rights:
        return CONTENT_RIGHTS

    async def read(self, cluster: Cluster, record: UndoRecord) -> list[Manifest]:
        (saved,) = record.other_disks
        content = await marked_content(cluster, record, saved.name)
        return [content] if content and data_of(content) == saved.disk else []

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        (saved,) = record.other_disks
        if await self.is_locked(cluster, record):
            return record
        if record.is_out_of_time(cluster.clock()):
            raise out_of_time()
        content = await cluster.reader.same(CONTENTS, "", saved.name, saved.uid)
        if content is None or is_deleted(content):
            raise Refusal(Reason.VOLUME_DELETED, f"content {saved.name} is deleted")
        if (mark := mark_in(annotations_of(content))) not in (None, record.id):
            raise Refusal(Reason.VOLUME_BUSY, f"content {saved.name} is kept by record {mark}")
        if first_policy(content) != saved.policy:
            raise Refusal(Reason.VOLUME_UNSAFE, f"content {saved.name} has changed")
        await lock(cluster, record, content)
        return record

    async def is_locked(self, cluster: Cluster, record: UndoRecord) -> bool:
        return any(map(has_locks, await self.read(cluster, record)))

    async def require_intact(self, cluster: Cluster, record: UndoRecord) -> None:
        if not await self.is_locked(cluster, record):
            raise Refusal(Reason.VOLUME_UNSAFE, "its content is no longer in quarantine")

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        for content in await self.read(cluster, record):
            snapshot = await cluster.current(record)
            if snapshot is None or is_deleted(snapshot):
                return False
            await cluster.writer.touch(SNAPSHOTS, snapshot)  # which voids a delete that is still in flight
            await unlock(cluster, content, record.other_disks[0].policy)
        return True

    def is_left_behind(self, record: UndoRecord, known: Store) -> bool:
        content = known.get(CONTENTS.key, "", record.other_disks[0].name)
        return bool(content and mark_in(content.annotations) == record.id and content.deleted is None)

    async def mend(self, cluster: Cluster, record: UndoRecord, known: Store | None) -> UndoRecord:
        await lock_again(cluster, record, record.other_disks[0].name, known)
        return record

    async def follow(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        (saved,) = record.other_disks
        seen = known.get(CONTENTS.key, "", saved.name)
        if seen is None or mark_in(seen.annotations) == record.id or await self.read(cluster, record):
            return record
        if await self._unless_deleted(cluster, record) is None:
            return record
        note = f"content {saved.name} was taken out of quarantine by hand"
        return _with(replace(record, note=note), Fate.STAYS)

    def is_spent(self, record: UndoRecord) -> bool:
        return record.other_disks[0].fate is not None

    async def note_doubt(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> None:
        for content in await self.read(cluster, record):
            await note_doubt(cluster, content, doubt)

    async def retain(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> UndoRecord:
        for content in await self.read(cluster, record):
            record = replace(record, note=await retain_in_doubt(cluster, content, doubt))
        return _with(record, Fate.STAYS if await self._unless_deleted(cluster, record) else Fate.LEAKED)

    async def before_purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        if not read or record.other_disks[0].policy != "Delete":
            return record
        finalizers = dig(read[0], "metadata", "finalizers") or ()
        return _with(record, Fate.HANDED_OVER, guarded=CONTENT_PROTECTION in finalizers)

    async def purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        (saved,) = record.other_disks
        for content in read:
            if saved.policy != "Delete":
                await unlock(cluster, content, saved.policy)
                return _with(record, Fate.STAYS)
            await cluster.writer.delete(CONTENTS, await ready_to_go(cluster, content, "Delete"), cascade=True)
            return _with(record, Fate.HANDED_OVER)
        if await self._unless_deleted(cluster, record):
            return _with(record, Fate.STAYS)
        return record if saved.fate is Fate.HANDED_OVER else _with(record, Fate.LEAKED)

    async def call_off_purge(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        for content in await self.read(cluster, record):
            await cluster.writer.touch(CONTENTS, content)
        return _with(record, None)

    async def follow_purge(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        (saved,) = record.other_disks
        if content := await cluster.reader.same(CONTENTS, "", saved.name, saved.uid):
            if policy_of(content) == "Delete":
                raise Waiting(f"the driver has not yet deleted content {saved.name}")
            return _with(record, Fate.LEAKED)  # someone has made it Retain, and it goes without its data
        return _with(record, Fate.FREED if saved.guarded else Fate.PRESUMED_FREED)

    async def lost(self, cluster: Cluster, record: UndoRecord) -> str | None:
        if await self.read(cluster, record):
            return None
        (saved,) = record.other_disks
        if await self._unless_deleted(cluster, record):
            return f"content {saved.name} was taken out of quarantine by hand"
        return f"{saved.disk} is deleted"

    async def try_bringing_back(self, cluster: Cluster, record: UndoRecord, metadata: Manifest) -> None:
        for content in await self.read(cluster, record):
            await try_reviving(cluster, record, content, metadata)
        await require_right(cluster, "delete", CONTENTS, record.namespace)

    async def bring_back(self, cluster: Cluster, record: UndoRecord, metadata: Manifest) -> None:
        """Makes the snapshot again. Raises Waiting until it is ready."""
        name = metadata["name"]
        snapshot = await cluster.reader.get(SNAPSHOTS, record.namespace, name)
        if snapshot and uid_of(snapshot) != record.uid and not record.brought_back(snapshot):
            raise name_taken(SNAPSHOTS.kind, record, name)
        if snapshot and is_deleted(snapshot):
            raise Waiting(f"snapshot {name} is deleted, and is not gone yet")
        if snapshot is None:
            content = next(iter(await self.read(cluster, record)), None) or await import_of(cluster, record)
            if content is None:
                raise CannotRestore(f"it cannot come back: {await self.lost(cluster, record)}")
            snapshot = await revive(cluster, record, content, metadata)
        if not dig(snapshot, "status", "readyToUse"):
            error = dig(snapshot, "status", "error", "message")
            raise Waiting(f"snapshot {name} is not ready" + (f": {error}" if error else ""))

    async def hand_back(self, undo: Undo, record: UndoRecord) -> bool:
        """Drops the old content, without the data. The new one stays Retain."""
        cluster = undo.cluster
        made = await import_of(cluster, record)
        if made is None or is_deleted(made):
            raise Waiting(f"{CONTENTS.kind} {record.id} has been deleted")
        for content in await self.read(cluster, record):
            if wishes := wishes_to_carry_over(record, content, cluster.clock()):
                made = await cluster.writer.amend(CONTENTS, made, {"metadata": {"annotations": wishes}})
            await cluster.writer.delete(CONTENTS, await ready_to_go(cluster, content, "Retain"), cascade=True)
        return True

    async def _unless_deleted(self, cluster: Cluster, record: UndoRecord) -> Manifest | None:
        content = await cluster.reader.get(CONTENTS, "", record.other_disks[0].name)
        return None if content is None or is_deleted(content) else content
