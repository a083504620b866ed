"""The one step that cannot be undone: handing a quarantined volume back to its provisioner."""

from collections.abc import Iterator

from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.diagnose.sharing import sharers
from claimwatch.diagnose.subjects.volumes import DISK_GUARDS
from claimwatch.model.holds import hold_on
from claimwatch.model.volumes import PROVISIONED_BY, VOLUMES, Volume
from claimwatch.remediate.annotations import NO_PROVISIONER
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.refusals import Refusal, Waiting
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import PURGE, Outcome
from claimwatch.remediate.state.fates import outcome_of_purge, remains
from claimwatch.remediate.state.snapshots import (
    content_stays,
    discard_snapshot,
    is_usable,
    snapshot_of,
    with_snapshot_fate,
)
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import (
    Fate,
    SavedClaim,
    SavedVolume,
    SharedFiles,
    Stage,
    UndoRecord,
    with_volumes,
)
from claimwatch.remediate.verify.purge import clear_to_purge, rule_of


def is_due(record: UndoRecord, now: float) -> bool:
    over = record.keep_until is not None and now >= record.keep_until
    waiting = record.stage in (Stage.REMOVED, Stage.PURGED, Stage.ABANDONED) and not record.race_lost
    # All that is left of a restored record is its snapshot.
    return over and not record.settled and (waiting or record.stage is Stage.RESTORED)


def awaits_purge(record: UndoRecord, now: float) -> bool:
    """It is due, and has let nothing go yet."""
    return is_due(record, now) and not record.let_go


class Purge:
    def __init__(self, kit: Toolkit, policy: Policy, brakes: Brakes, watched: Store) -> None:
        self._watched = watched
        self._kit = kit
        self._policy = policy
        self._brakes = brakes

    async def run(self, record: UndoRecord) -> UndoRecord:
        """Raises Refusal if anything speaks against it."""
        kit = self._kit
        if record.let_go:
            return await self._await_provisioner(record) if self._policy.enforcing else record
        try:
            rule = rule_of(record, self._policy)
            if record.purge_paid:
                await self._brakes.refresh()
                self._brakes.require_running(rule)
            else:
                self._brakes.require_room(rule, record.quarantined_bytes)
            volumes = await clear_to_purge(kit, record, rule, self._policy)
        except Refusal:
            await self._call_off(record)
            raise
        if not record.purge_paid:
            await self._brakes.spend(rule, record.quarantined_bytes)
        if not self._policy.enforcing:
            await self._report(
                record, Outcome.DRY_RUN, "purged", "would be purged: its undo window has ended"
            )
            return record
        # A restore must change this same record first, so only one of the two can go ahead.
        if record.stage is Stage.REMOVED or not record.purge_paid:
            stage = Stage.PURGED if record.stage is Stage.REMOVED else record.stage
            claims = with_volumes(record, self._about_to_go(record, volumes))
            record = await kit.records.save(record, stage=stage, purge_paid=True, claims=claims)
        fates = [await self._let_go(record, claim, volumes.get(claim.name)) for claim in record.claims]
        await kit.records.require_current(record)
        claims = tuple(
            replace(claim, volume=volume) for claim, volume in zip(record.claims, fates, strict=True)
        )
        files = await self._discard_snapshot(record)
        settled = not any(volume and volume.fate is Fate.HANDED_OVER for volume in fates)
        record = await kit.records.save(
            record, claims=claims, shared_files=files, let_go=True, settled=settled, note=""
        )
        await self._report_fates(record)
        return record

    def _about_to_go(self, record: UndoRecord, volumes: dict[str, Manifest]) -> Iterator[SavedVolume]:
        """Noted first, since after a crash a volume that has gone cannot say why."""
        for claim in record.claims:
            current = self._kit.reader.record(VOLUMES, volumes.get(claim.name))
            doomed = claim.volume and record.policy_at_purge(claim.volume) == "Delete"
            if current and current.phase == "Released" and claim.volume and doomed:
                yield replace(claim.volume, fate=Fate.HANDED_OVER, guarded=_is_guarded(current))

    async def _let_go(
        self, record: UndoRecord, claim: SavedClaim, marked: Manifest | None
    ) -> SavedVolume | None:
        """The claim's volume, with its fate."""
        kit, saved = self._kit, claim.volume
        if saved is None or record.stage is Stage.RESTORED:
            return saved
        if await kit.quarantine.give_back(record, claim):
            return replace(saved, fate=Fate.STAYS)
        volume = (
            await kit.writer.end_quarantine(marked, record.policy_at_purge(saved))
            if marked
            else await kit.quarantine.volume(claim)
        )
        current = kit.reader.record(VOLUMES, volume)
        if current is None:
            return replace(saved, fate=_fate_once_gone(saved))
        return replace(saved, disk=current.disk, fate=_fate_of(current, claim))

    async def _discard_snapshot(self, record: UndoRecord) -> SharedFiles | None:
        kit, files = self._kit, record.shared_files
        if files is None or files.snapshot is None:
            return files
        if snapshot := await snapshot_of(kit, record):
            files = await with_snapshot_fate(kit, files, snapshot)
        elif files.snapshot_fate is Fate.FREED and await content_stays(kit, files):
            files = replace(files, snapshot_fate=Fate.STAYS)
        elif files.snapshot_fate is None:
            files = replace(
                files, snapshot_fate=Fate.LEAKED, snapshot_data=f"the data of snapshot {files.snapshot}"
            )
        await discard_snapshot(kit, record)
        return files

    async def _await_provisioner(self, record: UndoRecord) -> UndoRecord:
        """A disk is freed only once the provisioner has deleted its volume."""
        kit, volumes = self._kit, []
        for claim in record.claims:
            if claim.volume and claim.volume.fate is Fate.HANDED_OVER:
                current = kit.reader.record(VOLUMES, await self._unless_wanted(claim))
                fate = _fate_of(current, claim) if current else _fate_once_gone(claim.volume)
                # The provisioner deletes the disk, and then the volume.
                if fate is Fate.HANDED_OVER or (current and current.deleted):
                    raise Waiting(f"the provisioner has not yet deleted volume {claim.volume.name}")
                volumes.append(replace(claim.volume, fate=fate))
        record = await kit.records.save(record, claims=with_volumes(record, volumes), settled=True, note="")
        if any(volume.fate in (Fate.STAYS, Fate.LEAKED) for volume in volumes):
            await self._report_fates(record)
        return record

    async def _unless_wanted(self, claim: SavedClaim) -> Manifest | None:
        """The volume, taken back from a provisioner that is slow if the disk has found a user or a hold."""
        kit = self._kit
        manifest = await kit.quarantine.volume(claim)
        volume = kit.reader.record(VOLUMES, manifest)
        if not (manifest and volume and _fate_of(volume, claim) is Fate.HANDED_OVER):
            return manifest
        wanted = hold_on(volume, kit.clock()) or sharers(self._watched, [volume])
        return await kit.writer.set_policy(manifest, "Retain") if wanted else manifest

    async def _report_fates(self, record: UndoRecord) -> None:
        message = "; ".join(["its undo window has ended", *remains(record)])
        await self._report(record, Outcome.ACTED, outcome_of_purge(record), message)

    async def _call_off(self, record: UndoRecord) -> None:
        """A purge that crashed before it let anything go can be restored from again."""
        kit = self._kit
        if record.stage is not Stage.PURGED or not self._policy.enforcing:
            return
        whole = not record.snapshot or is_usable(self._kit, await snapshot_of(kit, record))
        if whole and await kit.quarantine.is_intact(record):
            for claim in record.claims:
                # In case the purge has only stalled: a new version voids its write.
                if volume := await kit.quarantine.marked_volume(record, claim):
                    await kit.writer.touch(VOLUMES, volume)
            claims = with_volumes(record, (replace(each, fate=None) for each in record.volumes))
            await kit.records.save(record, stage=Stage.REMOVED, purge_paid=False, claims=claims)

    async def _report(self, record: UndoRecord, outcome: Outcome, reason: str, message: str) -> None:
        decisions = self._kit.decisions
        decisions.decided(record, PURGE, record.rule, outcome, reason, message)
        event = reason.capitalize() if outcome is Outcome.ACTED else "DryRun"
        await decisions.announce(record, event, f"Rule {record.rule}: {message}")


def _is_guarded(volume: Volume) -> bool:
    return not set(volume.finalizers).isdisjoint(DISK_GUARDS)


def _fate_once_gone(saved: SavedVolume) -> Fate:
    if saved.fate is not Fate.HANDED_OVER:
        return Fate.LEAKED
    return Fate.FREED if saved.guarded else Fate.PRESUMED_FREED


def _fate_of(volume: Volume, claim: SavedClaim) -> Fate:
    """The provisioner acts on Released and Delete, and on a deleted volume only if its finalizer is there."""
    if volume.deleted is not None and not _is_guarded(volume):
        return Fate.LEAKED
    is_ours = volume.claim is not None and volume.claim.uid == claim.uid
    doomed = is_ours and volume.policy == "Delete" and volume.phase == "Released"
    if doomed and volume.annotations.get(PROVISIONED_BY) != NO_PROVISIONER:
        return Fate.HANDED_OVER
    return Fate.STAYS if volume.deleted is None else Fate.LEAKED
