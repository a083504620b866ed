"""`prune_workspace`: deleting a DevWorkspace, with a snapshot of its shared files."""

from functools import partial
from typing import cast

from msgspec.structs import replace

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS
from claimwatch.model.resources import Status
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.text import excerpt, listed
from claimwatch.model.verdicts import Finding
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import DEPLOYMENTS
from claimwatch.platforms.devworkspace import DEVWORKSPACES, DevWorkspace
from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.annotations import RECORD_LABEL
from claimwatch.remediate.manifests import (
    TEMPLATES,
    Manifest,
    dig,
    for_saving,
    is_deleted,
    owner_uids,
    uid_of,
)
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.policy.workspace_storage import (
    comes_back,
    require_no_descendant_claim,
    require_no_pruner,
    storage_of,
)
from claimwatch.remediate.refusals import Reason, Refusal, Waiting
from claimwatch.remediate.restore.restore import Restore
from claimwatch.remediate.restore.workspaces import WorkspaceRestore
from claimwatch.remediate.state.snapshots import discard_snapshot, is_usable, snapshot_of, with_snapshot_fate
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SharedFiles, UndoRecord
from claimwatch.remediate.verify.recheck import Proof


class PruneWorkspace(Action):
    name = "prune_workspace"
    resource = DEVWORKSPACES
    noun = label = "workspace"
    verdicts = needs_notice = ("stale",)
    own_keys = ("snapshot_class", "discard_data")
    rights = (
        ("patch", DEVWORKSPACES),
        ("delete", DEVWORKSPACES),
        ("list", TEMPLATES),
        ("patch", CLAIMS),
        ("patch", VOLUMES),
    )
    alone = True

    def case(
        self, rule: Rule, finding: Finding, subject: DevWorkspace, view: View, evidence: Evidence
    ) -> Case:
        require_no_pruner(view)
        require_complete(view)
        storage = storage_of(subject, evidence.store, view)
        require_no_descendant_claim(subject, view, evidence)
        for claim in storage.owned + storage.shared:
            if claim.deleted is not None:
                raise Refusal(Reason.VOLUME_UNSAFE, f"claim {claim.name} is being deleted")
        if (
            storage.files_on
            and rule.snapshot_class
            and evidence.store.health(SNAPSHOTS.key).status is not Status.OK
        ):
            raise Refusal(Reason.SNAPSHOT_FAILED, "VolumeSnapshots are not installed, or cannot be read")
        # A stopped workspace keeps its own Deployment, which has the workspace's id for a name.
        deployment = view.get(DEPLOYMENTS, subject.namespace, subject.id)
        for claim in storage.going:
            evidence.require_unwanted(claim, gone={each.uid for each in (subject, deployment) if each})
        if storage.files_on and not rule.snapshot_class and not rule.discard_data:
            erased = f"the operator may erase its files on claim {storage.files_on.name}"
            raise Refusal(Reason.NEEDS_SNAPSHOT, f"{erased}: set snapshot_class, or discard_data")
        return Case(rule, finding, subject, storage, comes_back=partial(comes_back, subject))

    async def plan(self, kit: Toolkit, proof: Proof) -> UndoRecord:
        record, case = await super().plan(kit, proof), proof.case
        directory, files = cast(DevWorkspace, case.subject).id, None
        if claim := case.storage.files_on:
            snapshot_class = case.rule.snapshot_class
            files = SharedFiles(claim.name, directory, record.id if snapshot_class else None, snapshot_class)
        templates = await kit.reader.templates_of(record.namespace, record.uid)
        return replace(
            record,
            workspace=for_saving(proof.manifest),
            workspace_id=directory,
            templates=tuple(map(for_saving, templates)),
            shared_files=files,
        )

    async def back_up(self, kit: Toolkit, record: UndoRecord, *, overdue: bool) -> UndoRecord:
        files = record.shared_files
        if files is None or files.snapshot is None:
            return record
        snapshot = await snapshot_of(kit, record)
        if snapshot and is_usable(kit, snapshot):
            return replace(record, shared_files=await with_snapshot_fate(kit, files, snapshot))
        # An error is not the end: the snapshot controller reports passing ones too, and tries again.
        error = excerpt(dig(snapshot, "status", "error", "message") or "it is not ready")
        if overdue:
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {files.snapshot}: {error}")
        if snapshot is None:
            labels = {RECORD_LABEL: record.uid}
            metadata = {"name": files.snapshot, "namespace": record.namespace, "labels": labels}
            source = {"persistentVolumeClaimName": files.claim}
            spec = {"volumeSnapshotClassName": files.snapshot_class, "source": source}
            await kit.writer.create(SNAPSHOTS, {"metadata": metadata, "spec": spec})
        raise Waiting(f"snapshot {files.snapshot}: {error}")

    async def require_backup(self, kit: Toolkit, record: UndoRecord) -> None:
        if record.snapshot and not is_usable(kit, await snapshot_of(kit, record)):
            raise Refusal(Reason.SNAPSHOT_FAILED, f"snapshot {record.snapshot} is no longer ready")
        templates = await kit.reader.templates_of(record.namespace, record.uid)
        if _editions(templates) != _editions(record.templates):
            raise Refusal(Reason.CHANGED, "its templates changed after they were saved")

    async def discard_backup(self, kit: Toolkit, record: UndoRecord) -> None:
        await discard_snapshot(kit, record)

    async def follow_delete(self, kit: Toolkit, finalizers: Finalizers, record: UndoRecord) -> UndoRecord:
        if not record.race_lost:
            record = await self._note_arrivals(kit, record)
        # The operator settles the shared claim's fate before it lets the workspace go.
        if await kit.reader.same(kit.resource_of(record), record.namespace, record.name, record.uid):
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
                await finalizers.let_go(record, claim)
        return record

    async def try_bringing_back(self, restore: Restore, record: UndoRecord, hold: float) -> None:
        await WorkspaceRestore(restore).try_out(record, hold)

    async def bring_back(self, restore: Restore, record: UndoRecord, hold: float) -> UndoRecord:
        return await WorkspaceRestore(restore).run(record, hold)

    async def _note_arrivals(self, kit: Toolkit, record: UndoRecord) -> UndoRecord:
        """A pod that took up one of the workspace's own claims may write to it, so it is never purged."""
        for claim in record.claims:
            pods = () if claim.shared else await kit.reader.pods_naming(record.namespace, claim.name)
            if arrived := [pod.name for pod in pods if pod.live]:
                detail = f"{listed('pod', arrived)} took up claim {claim.name} as the workspace was deleted"
                record = await kit.records.save(record, race_lost=True, note=detail)
                kit.decisions.refused(record, record.action, record.rule, Refusal(Reason.RACE_LOST, detail))
                await kit.decisions.announce(record, "RaceLost", detail, warning=True)
                break
        return record


def _editions(templates: tuple[Manifest, ...]) -> set[tuple[str, int]]:
    return {(uid_of(each), dig(each, "metadata", "generation")) for each in templates}
