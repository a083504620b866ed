"""Volumes in quarantine: safe from their provisioner until the purge hands them back to it."""

import contextlib
import math
from collections.abc import Iterator

from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.diagnose.disks import how_to_free, keeps_data
from claimwatch.diagnose.subjects.volumes import DISK_GUARDS
from claimwatch.model.claims import CLAIMS
from claimwatch.model.classes import CLASSES
from claimwatch.model.events import DELETE_FAILED, EVENTS, VOLUME_EVENTS_NAMESPACE
from claimwatch.model.holds import (
    KEEP,
    KEEP_UNTIL,
    ORIGINAL_POLICY,
    QUARANTINED,
    hold_on,
    promise,
    promised_until,
)
from claimwatch.model.notices import CONTACT, RECLAIM, REMOVED
from claimwatch.model.text import excerpt
from claimwatch.model.units import format_bytes
from claimwatch.model.volumes import DOUBT, PROVISIONED_BY, REBOUND_TO, VOLUMES, Volume
from claimwatch.remediate.annotations import NO_PROVISIONER, mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.kept import Kept, Rights, Undo, wishes_to_carry_over
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.policy.reading import Disks
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.record import Fate, SavedClaim, SavedDisk, UndoRecord, with_volumes
from claimwatch.remediate.refusals import Reason, Refusal, Waiting, out_of_time
from claimwatch.remediate.writes import Conflict

_ATTEMPTS = 3


def policy_of(volume: Manifest) -> str:
    return str(dig(volume, "spec", "persistentVolumeReclaimPolicy"))


def reserved_for(volume: Manifest) -> str | None:
    uid: str | None = dig(volume, "spec", "claimRef", "uid")
    return uid


def has_locks(volume: Volume) -> bool:
    return volume.policy == "Retain" and QUARANTINED in volume.annotations


def how_to_object(contact: str) -> str:
    """Words the way to keep a volume, which is in no namespace, so its owner can seldom annotate it."""
    return f"to keep it, ask {contact} to annotate the volume with {KEEP}=true"


def _is_the_one(volume: Volume | None, saved: SavedDisk, record: UndoRecord) -> bool:
    """Says whether it is that volume, or a backup's copy of it that was made during its quarantine."""
    copied = volume and mark_in(volume.annotations) == record.id and saved.disk in ("", volume.disk)
    return bool(copied or (volume and volume.uid == saved.uid))


async def volume_of(cluster: Cluster, record: UndoRecord, claim: SavedClaim) -> Manifest | None:
    saved = claim.volume
    volume = await cluster.reader.get(VOLUMES, "", saved.name) if saved else None
    if saved is None or volume is None or uid_of(volume) == saved.uid:
        return volume
    return volume if _is_the_one(cluster.reader.record(VOLUMES, volume), saved, record) else None


async def marked_volume(cluster: Cluster, record: UndoRecord, claim: SavedClaim) -> Manifest | None:
    """Reads the claim's volume, if it bears this record's mark. No other volume is ours to change."""
    volume = await volume_of(cluster, record, claim)
    return volume if mark_in(annotations_of(volume)) == record.id else None


def marked_in(store: Store, record: UndoRecord) -> Iterator[tuple[SavedClaim, Volume]]:
    """Yields each claim whose volume bears this record's mark in the store, with that volume."""
    for claim in record.claims:
        volume = claim.volume and store.get(VOLUMES.key, "", claim.volume.name)
        if claim.volume and volume and _is_the_one(volume, claim.volume, record):
            yield from [(claim, volume)] if mark_in(volume.annotations) == record.id else []


async def give_back_to(cluster: Cluster, record: UndoRecord, claim: SavedClaim) -> bool:
    """Ends the quarantine of a claim that lives on. False if it does not.

    The write to the claim changes its resourceVersion, which voids any delete still in flight. Only after
    that is it safe to put the policy back.
    """
    volume = await marked_volume(cluster, record, claim)
    living = await cluster.reader.same(CLAIMS, record.namespace, claim.name, claim.uid)
    if living is None or is_deleted(living):
        return False
    if volume and claim.volume:
        await cluster.writer.touch(CLAIMS, living)
        await cluster.writer.end_quarantine(volume, claim.volume.policy)
    return True


async def lost_volume(cluster: Cluster, record: UndoRecord, claim: SavedClaim) -> str | None:
    """Says why the claim's volume is no longer kept, if it had one."""
    if claim.volume is None:
        return None
    volume = await volume_of(cluster, record, claim)
    if volume and mark_in(annotations_of(volume)) != record.id:
        return f"volume {claim.volume.name} was taken out of quarantine by hand"
    if volume is None or is_deleted(volume):
        disk = f"its disk, {claim.volume.disk}," if claim.volume.disk else "its disk"
        fate = " until the purge; to keep it, make another volume for it" if volume else ""
        return f"volume {claim.volume.name} is deleted, and {disk} may still exist{fate}"
    holder = None if reserved_for(volume) in (None, claim.uid) else await _claim_of(cluster, volume)
    if holder and not record.brought_back(holder):
        return f"volume {name_of(volume)} now belongs to claim {name_of(holder)}"
    # That claim may have gone again, and left its files. An owner reads this, so it names nobody.
    if dig(volume, "spec", "claimRef", "namespace") not in (None, record.namespace):
        return f"volume {name_of(volume)} has since been given to another namespace"
    return None


class Volumes(Kept):
    """The volumes of a record's claims."""

    def rights(self, rule: Rule | None, record: UndoRecord | None) -> Rights:
        return ("get", CLAIMS), ("get", VOLUMES), ("patch", VOLUMES)

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        for claim in record.claims:
            volume = await volume_of(cluster, record, claim)
            mark = mark_in(annotations_of(volume))
            if claim.volume is None or mark == record.id:
                continue
            if record.is_out_of_time(cluster.clock()):
                raise out_of_time()
            if volume is None or is_deleted(volume):
                raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume.name} is deleted")
            if mark is not None:
                raise Refusal(Reason.VOLUME_BUSY, f"volume {claim.volume.name} is kept by record {mark}")
            # Once it is Released the provisioner may already be at work, whatever the policy becomes.
            if _condition(volume) != (claim.uid, claim.volume.policy, "Bound"):
                raise Refusal(Reason.VOLUME_UNSAFE, f"volume {claim.volume.name} has changed")
            await self._lock(cluster, record, volume)
        return record

    async def is_locked(self, cluster: Cluster, record: UndoRecord) -> bool:
        for claim in record.claims:
            if claim.volume:
                volume = await marked_volume(cluster, record, claim)
                guarded = QUARANTINED in annotations_of(volume)
                if volume is None or is_deleted(volume) or not guarded or policy_of(volume) != "Retain":
                    return False
        return True

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        stranded = False
        for claim in record.claims:
            if not await give_back_to(cluster, record, claim):
                stranded |= await marked_volume(cluster, record, claim) is not None
        return not stranded

    def is_left_behind(self, record: UndoRecord, known: Store) -> bool:
        return any(marked_in(known, record))

    async def mend(self, cluster: Cluster, record: UndoRecord, known: Store | None) -> UndoRecord:
        """Also brings a quarantine of version 1 up to date, and notes where each disk is."""
        seen = dict[str, Volume]() if known is None else {c.uid: v for c, v in marked_in(known, record)}
        for claim in record.claims:
            if known is None or (claim.uid in seen and not _is_as_promised(seen[claim.uid], record)):
                await self._lock_again(cluster, record, claim)
        named = (
            replace(c.volume, disk=seen[c.uid].disk) for c in record.claims if c.volume and c.uid in seen
        )
        return with_volumes(record, named)

    async def follow(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        for claim in record.claims:
            saved = claim.volume
            seen = saved and not saved.fate and known.get(VOLUMES.key, "", saved.name)
            if (
                saved
                and seen
                and (seen.uid, mark_in(seen.annotations), seen.claim and seen.claim.uid)
                != (saved.uid, record.id, claim.uid)
            ):
                record = await self._follow(cluster, record, claim, saved)
        return record

    async def _follow(
        self, cluster: Cluster, record: UndoRecord, claim: SavedClaim, saved: SavedDisk
    ) -> UndoRecord:
        manifest = await cluster.reader.get(VOLUMES, "", saved.name)
        volume = cluster.reader.record(VOLUMES, manifest)
        if manifest is None or volume is None or volume.deleted is not None:
            return record
        mark, is_new = mark_in(volume.annotations), volume.uid != saved.uid
        if is_new and not (_is_the_one(volume, saved, record) or (saved.disk and saved.disk == volume.disk)):
            return record  # only its name is the same
        holder = await _claim_of(cluster, manifest) if reserved_for(manifest) != claim.uid else None
        passed_on = (
            not holder and reserved_for(manifest) not in (None, claim.uid) and volume.phase == "Released"
        )
        # Adopting it would overwrite that reservation.
        promised = (
            is_new and not holder and volume.claim and volume.claim[:2] != (record.namespace, claim.name)
        )
        if volume.claim and (passed_on or promised or (holder and not record.brought_back(holder))):
            place = f"{volume.claim.namespace}/{volume.claim.name}"
            how = "was bound to" if passed_on else "is reserved for" if promised else "now belongs to"
            note = f"volume {saved.name} {how} claim {place}"
            if mark == record.id:
                await cluster.writer.end_quarantine(manifest, "Retain", {REBOUND_TO: ""})
                note += ", and stays Retain"
        elif mark not in (None, record.id) or (volume.phase == "Bound" and not is_new):
            return record  # it is another record's now, or has been given back to its claim
        elif mark is None and _is_a_persons_work(volume, saved):
            note = f"volume {saved.name} was taken out of quarantine by hand"
            if wishes := wishes_to_carry_over(record, manifest, cluster.clock()):
                await cluster.writer.annotate(VOLUMES, manifest, wishes)
        elif is_new or mark is None:
            # A backup's copy has lost its reservation, and any claim could take it.
            former = {"namespace": record.namespace, "name": claim.name, "uid": claim.uid}
            spec = (
                {"claimRef": {"apiVersion": "v1", "kind": CLAIMS.kind} | former}
                if is_new and not holder
                else None
            )
            await self._lock(cluster, record, manifest, spec)
            return with_volumes(record, [replace(saved, uid=volume.uid)])
        else:
            return record  # someone is binding it by hand
        return with_volumes(replace(record, note=note), [replace(saved, fate=Fate.STAYS)])

    def is_spent(self, record: UndoRecord) -> bool:
        return all(each.fate for each in record.volumes)

    async def note_doubt(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> None:
        for volume in await self.read(cluster, record):
            if DOUBT not in annotations_of(volume):
                await cluster.writer.annotate(VOLUMES, volume, {DOUBT: doubt.text})

    async def retain(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> UndoRecord:
        ended, notes = [], []
        for claim in () if record.was_restored else record.claims:
            if (saved := claim.volume) and saved.fate is not Fate.STAYS:
                if not await give_back_to(cluster, record, claim):
                    if volume := await marked_volume(cluster, record, claim):
                        await cluster.writer.end_quarantine(volume, "Retain", {DOUBT: doubt.text})
                    notes.append(_retained(doubt.text, claim))
                current = cluster.reader.record(VOLUMES, await volume_of(cluster, record, claim))
                ended.append(
                    replace(saved, fate=_fate_of(current, claim) if current else _fate_once_gone(saved))
                )
        return with_volumes(replace(record, note="; ".join(notes)), ended)

    async def read(self, cluster: Cluster, record: UndoRecord) -> list[Manifest]:
        return [volume for claim in record.claims if (volume := await marked_volume(cluster, record, claim))]

    async def before_purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        reader, doomed = cluster.reader, []
        volumes = {each.name: each for manifest in read if (each := reader.record(VOLUMES, manifest))}
        for saved in record.volumes:
            volume = volumes.get(saved.name)
            if volume and (volume.phase, record.policy_at_purge(saved)) == ("Released", "Delete"):
                storage_class = reader.record(CLASSES, await reader.get(CLASSES, "", volume.storage_class))
                # The guards have found no snapshot that needs the disk, unless it is the record's own.
                why = keeps_data(volume, storage_class, cluster.diagnoser.context, has_snapshots=False)
                handed = replace(
                    saved, fate=Fate.HANDED_OVER, guarded=_is_guarded(volume), archives=why or ""
                )
                doomed.append(replace(handed, uid=volume.uid))
        return with_volumes(record, doomed)

    async def purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        marked, ended = {name_of(each): each for each in read}, []
        for claim in () if record.was_restored else record.claims:
            if (saved := claim.volume) and (saved.fate is not Fate.STAYS or saved.name in marked):
                ended.append(await _let_go(cluster, record, claim, saved, marked.get(saved.name)))
        return with_volumes(record, ended)

    async def call_off_purge(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        for volume in await self.read(cluster, record):
            await cluster.writer.touch(VOLUMES, volume)
        return with_volumes(
            record, (replace(each, fate=None) for each in record.volumes if each.fate is Fate.HANDED_OVER)
        )

    async def follow_purge(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        ended, awaited = [], None
        for claim in record.claims:
            if claim.volume and claim.volume.fate is Fate.HANDED_OVER:
                current = cluster.reader.record(VOLUMES, await _unless_wanted(cluster, record, claim, known))
                fate = _fate_of(current, claim) if current else _fate_once_gone(claim.volume)
                # The provisioner deletes the disk, and then the volume.
                if fate is Fate.HANDED_OVER or (current and current.deleted):
                    awaited = claim.volume.name
                if current and DOUBT in current.annotations:
                    record = replace(record, note=_retained(current.annotations[DOUBT], claim))
                ended.append(replace(claim.volume, fate=fate))
        if awaited:
            raise Waiting(f"the provisioner has not yet deleted volume {awaited}")
        return with_volumes(record, ended)

    async def lost(self, cluster: Cluster, record: UndoRecord) -> str | None:
        for claim in record.claims:
            if not claim.shared and (why := await lost_volume(cluster, record, claim)):
                return why
        return None

    async def hand_back(self, undo: Undo, record: UndoRecord) -> bool:
        """Ends each quarantine, once a living claim protects the volume."""
        cluster = undo.cluster
        for claim in record.claims:
            if (undo.without_files or claim.shared) and await lost_volume(cluster, record, claim):
                continue
            volume = await marked_volume(cluster, record, claim)
            if volume is None or claim.volume is None or await give_back_to(cluster, record, claim):
                continue
            holder = await _claim_of(cluster, volume)
            bound = holder and not is_deleted(holder) and dig(volume, "status", "phase") == "Bound"
            if not bound or not record.brought_back(holder):
                raise Waiting(f"volume {name_of(volume)} is not bound to the restored claim")
            wishes = wishes_to_carry_over(record, volume, cluster.clock())
            await cluster.writer.end_restore(volume, wishes)
        return True

    def _for_owner(self, record: UndoRecord) -> dict[str, str]:
        """Returns what the volume says of itself, for those who may not read its record."""
        return {REMOVED: f"{record.kind}/{record.namespace}/{record.name}"}

    async def _lock(
        self, cluster: Cluster, record: UndoRecord, volume: Manifest, spec: Manifest | None = None
    ) -> None:
        # A person may have put a date there, or under version 1 another install. The longer promise holds.
        said = {CONTACT: record.contact} | promise(annotations_of(volume), record.keep_until or 0)
        await cluster.writer.quarantine(volume, record.id, said | self._for_owner(record), spec)

    async def _lock_again(self, cluster: Cluster, record: UndoRecord, claim: SavedClaim) -> None:
        for _ in range(_ATTEMPTS):  # after those, the next round tries
            with contextlib.suppress(Conflict):  # it is being Released just now
                manifest = await marked_volume(cluster, record, claim)
                volume = cluster.reader.record(VOLUMES, manifest)
                if manifest and not (volume and _is_as_promised(volume, record)):
                    await self._lock(cluster, record, manifest)
                return


class ReleasedVolume(Volumes):
    """A volume whose claim had gone before there was a record."""

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        """Marks it, which harms nothing: the purge asks everything again."""
        (former,) = record.claims
        volume = await volume_of(cluster, record, former)
        if (mark := mark_in(annotations_of(volume))) not in (None, record.id):
            raise Refusal(Reason.VOLUME_BUSY, f"it is kept by record {mark}")
        if volume is None or _condition(volume) != (former.uid, "Retain", "Released"):
            raise Refusal(Reason.VOLUME_UNSAFE, "it has changed")
        record = replace(record, keep_until=float(math.ceil(cluster.clock() + record.keep_for)))
        await self._lock(cluster, record, volume)
        return record

    async def follow(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        """Adopts nothing, since any such change calls its wait off."""
        return record

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        if volume := await volume_of(cluster, record, record.claims[0]):
            wishes, mark = (
                wishes_to_carry_over(record, volume, cluster.clock()),
                mark_in(annotations_of(volume)),
            )
            if mark == record.id:
                await cluster.writer.end_quarantine(volume, "Retain", wishes)
            elif mark is None and wishes:  # an older export has taken the mark off
                await cluster.writer.annotate(VOLUMES, volume, wishes)
        return True

    def _for_owner(self, record: UndoRecord) -> dict[str, str]:
        return {RECLAIM: f"its disk is deleted after {KEEP_UNTIL}; {how_to_object(record.contact)}"}


def _is_a_persons_work(unmarked: Volume, saved: SavedDisk) -> bool:
    """Says whether no backup could have left it so: each has either the mark, or the first policy."""
    edited = unmarked.uid == saved.uid and ORIGINAL_POLICY in unmarked.annotations
    return edited or unmarked.policy == "Retain" != saved.policy


def _condition(volume: Manifest) -> tuple[str | None, str, str]:
    return reserved_for(volume), policy_of(volume), dig(volume, "status", "phase")


def _is_as_promised(volume: Volume, record: UndoRecord) -> bool:
    dated = promised_until(volume.annotations) >= int(record.keep_until or 0)
    return has_locks(volume) and dated and CONTACT in volume.annotations


async def _claim_of(cluster: Cluster, volume: Manifest) -> Manifest | None:
    holder = volume["spec"].get("claimRef") or {}
    return await cluster.reader.same(CLAIMS, *(holder.get(key, "") for key in ("namespace", "name", "uid")))


async def _let_go(
    cluster: Cluster, record: UndoRecord, claim: SavedClaim, saved: SavedDisk, marked: Manifest | None
) -> SavedDisk:
    if await give_back_to(cluster, record, claim):
        return replace(saved, fate=Fate.STAYS)
    if marked and dig(marked, "status", "phase") != "Released":  # so the guards did not ask about its disk
        raise Conflict(f"claim {claim.name} has just been deleted")
    overruled = {DOUBT: None} if annotations_of(marked).get(DOUBT) in record.overruled else {}
    volume = (
        await cluster.writer.end_quarantine(marked, record.policy_at_purge(saved), overruled)
        if marked
        else await volume_of(cluster, record, claim)
    )
    if current := cluster.reader.record(VOLUMES, volume):
        return replace(saved, disk=current.disk, fate=_fate_of(current, claim))
    return replace(saved, fate=_fate_once_gone(saved))


def _retained(why: str, claim: SavedClaim) -> str:
    assert claim.volume
    return f"{why}; {format_bytes(claim.bytes)} stays billed until you run: {how_to_free(claim.volume.name)}"


async def _unless_wanted(
    cluster: Cluster, record: UndoRecord, claim: SavedClaim, known: Store
) -> Manifest | None:
    """Reads a volume that is handed over, and takes it back if it has found a user or its driver objects.

    A provisioner tries again for ever, and would succeed as soon as whoever has the disk lets go of it.
    """
    manifest = await volume_of(cluster, record, claim)
    volume = cluster.reader.record(VOLUMES, manifest)
    if not (manifest and volume and volume.policy == "Delete" and reserved_for(manifest) == claim.uid):
        return manifest
    if objection := await _objection(cluster, volume):
        doubt = Refusal(Reason.DRIVER_OBJECTS, f"its driver would not delete the disk: {objection}")
        return await cluster.writer.end_quarantine(manifest, "Retain", {DOUBT: doubt.text})
    disks = Disks.of(known, [volume])
    if alike := [each for each in disks.resemblances(volume.name) if each.text not in record.overruled]:
        return await cluster.writer.end_quarantine(manifest, "Retain", {DOUBT: alike[0].text})
    wanted = hold_on(volume, cluster.clock()) or disks.shared
    return await cluster.writer.set_policy(manifest, "Retain") if wanted else manifest


async def _objection(cluster: Cluster, volume: Volume) -> str | None:
    if volume.phase == "Failed":
        return volume.message or "the volume is Failed"
    selector = {"fieldSelector": f"involvedObject.uid={volume.uid},reason={DELETE_FAILED}"}
    events = [
        each async for each in cluster.reader.items(EVENTS, VOLUME_EVENTS_NAMESPACE, Manifest, selector)
    ]
    return excerpt(events[-1].get("message") or DELETE_FAILED) if events else None


def _is_guarded(volume: Volume) -> bool:
    return not set(volume.finalizers).isdisjoint(DISK_GUARDS)


def _fate_once_gone(saved: SavedDisk) -> Fate:
    if saved.fate is not Fate.HANDED_OVER:
        return Fate.LEAKED
    if saved.archives:
        return Fate.ARCHIVED
    return Fate.FREED if saved.guarded else Fate.PRESUMED_FREED


def _fate_of(volume: Volume, claim: SavedClaim) -> Fate:
    """Tells what will become of the disk. A deleted volume is acted on only if it has the finalizer."""
    if volume.deleted is not None and not _is_guarded(volume):
        return Fate.LEAKED
    is_ours = volume.claim is not None and volume.claim.uid == claim.uid
    doomed = is_ours and volume.policy == "Delete" and volume.phase == "Released"
    if doomed and volume.annotations.get(PROVISIONED_BY) != NO_PROVISIONER:
        return Fate.HANDED_OVER
    return Fate.STAYS if volume.deleted is None else Fate.LEAKED
