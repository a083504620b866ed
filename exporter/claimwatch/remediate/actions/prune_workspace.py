"""What is particular to `prune_workspace`: the snapshot, and the claims that outlive the workspace."""

from msgspec.structs import replace

from claimwatch.model.claims import CLAIMS
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.text import excerpt, listed
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.annotations import RECORD_LABEL
from claimwatch.remediate.manifests import SUBJECTS, dig, is_deleted, owner_uids
from claimwatch.remediate.refusals import Reason, Refusal, Waiting
from claimwatch.remediate.state.snapshots import discard_snapshot, is_usable, snapshot_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import UndoRecord


class Prune:
    def __init__(self, kit: Toolkit, finalizers: Finalizers) -> None:
        self._kit = kit
        self._finalizers = finalizers

    async def back_up(self, record: UndoRecord, *, overdue: bool) -> None:
        files = record.shared_files
        if files is None or files.snapshot is None:
            return
        snapshot = await snapshot_of(self._kit, record)
        if is_usable(snapshot):
            return
        # An error is not the end: the snapshot controller reports passing ones too, and tries again.
        error = excerpt(dig(snapshot, "status", "error", "message") or "it is not ready")
        if overdue:
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {files.snapshot}: {error}")
        if snapshot is None:
            labels = {RECORD_LABEL: record.uid}
            metadata = {"name": files.snapshot, "namespace": record.namespace, "labels": labels}
            source = {"persistentVolumeClaimName": files.claim}
            spec = {"volumeSnapshotClassName": files.snapshot_class, "source": source}
            await self._kit.writer.create(SNAPSHOTS, {"metadata": metadata, "spec": spec})
        raise Waiting(f"snapshot {files.snapshot}: {error}")

    async def require_backup(self, record: UndoRecord) -> None:
        if record.snapshot and not is_usable(await snapshot_of(self._kit, record)):
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {record.snapshot} is no longer ready")

    async def discard_backup(self, record: UndoRecord) -> None:
        await discard_snapshot(self._kit, record)

    async def follow_delete(self, record: UndoRecord) -> UndoRecord:
        kit = self._kit
        if not record.race_lost:
            record = await self._note_arrivals(record)
        # The operator settles the shared claim's fate before it lets the workspace go.
        if await kit.reader.same(SUBJECTS[record.kind], record.namespace, record.name, record.uid):
            raise Waiting("the operator is cleaning up after the workspace")
        claims = []
        for claim in record.claims:
            survives = claim.shared and await kit.quarantine.give_back(record, claim)
            claims.append(replace(claim, volume=None) if survives else claim)
        if tuple(claims) != record.claims:
            record = await kit.records.save(record, claims=tuple(claims))
        # Finished pods, such as a backup Job's, would keep a claim from both restore and purge.
        for claim in () if record.race_lost else record.claims:
            current = await kit.reader.same(CLAIMS, record.namespace, claim.name, claim.uid)
            if current and (is_deleted(current) or record.uid in owner_uids(current)):
                await self._finalizers.let_go(record, claim)
        return record

    async def _note_arrivals(self, record: UndoRecord) -> UndoRecord:
        """A pod that took up one of the workspace's own claims may write to it, so it is never purged."""
        kit = self._kit
        for claim in record.claims:
            pods = () if claim.shared else await kit.reader.pods_naming(record.namespace, claim.name)
            if arrived := [pod.name for pod in pods if pod.live]:
                detail = f"{listed('pod', arrived)} took up claim {claim.name} as the workspace was deleted"
                record = await kit.records.save(record, race_lost=True, note=detail)
                kit.decisions.refused(record, record.action, record.rule, Refusal(Reason.RACE_LOST, detail))
                await kit.decisions.announce(record, "RaceLost", detail, warning=True)
                break
        return record
