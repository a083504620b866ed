"""`prune_workspace`: deleting a DevWorkspace, with a snapshot of its shared files."""

from typing import cast

import msgspec
from msgspec.structs import replace

from claimwatch.diagnose.backups import backup_of
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, ClaimShape
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Finding
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import DEPLOYMENTS, REPLICA_SETS
from claimwatch.platforms.devworkspace import DEVWORKSPACES, IN_NAMESPACE, DevWorkspace, DevWorkspaces
from claimwatch.remediate.actions.action import Action, AfterDelete, saved_claims
from claimwatch.remediate.actions.finalizers import let_claim_go
from claimwatch.remediate.actions.workspace.dependents import (
    MUST_DELETE,
    Dependents,
    SharedClaimsDependents,
    editions,
    in_words,
)
from claimwatch.remediate.actions.workspace.last_copy import (
    has_its_disk,
    pruned_without_their_files,
    who_wants_the_files,
)
from claimwatch.remediate.actions.workspace.mounts import needs_beyond_claims, with_mounts_noted
from claimwatch.remediate.actions.workspace.restore import WorkspaceRestore
from claimwatch.remediate.actions.workspace.shared_files import SharedStorage
from claimwatch.remediate.actions.workspace.storage import (
    last_stranger_on,
    require_no_pruner,
    storage_of,
    strangers_on,
)
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.claims import own_claims
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.snapshot import SharedSnapshot, with_shared_snapshot
from claimwatch.remediate.kept.volume import Volumes, give_back_to
from claimwatch.remediate.manifests import TEMPLATES, Manifest, for_saving, is_deleted, owner_uids
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import SharedFiles, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, Waiting


class PruneWorkspace(Action):
    name = "prune_workspace"
    resource = DEVWORKSPACES
    noun = label = "workspace"
    verdicts = needs_notice = ("stale",)
    only_by_hand = ("stopped",)
    own_keys = ("snapshot_class", "discard_data")
    keeps = (Volumes(), SharedSnapshot(), SharedClaimsDependents())
    alone = True
    rights = (
        ("patch", DEVWORKSPACES),
        ("list", TEMPLATES),
        ("patch", CLAIMS),
        *(("delete", each) for each in (DEVWORKSPACES, *MUST_DELETE)),
    )

    def case(self, rule: Rule, finding: Finding, subject: DevWorkspace, view: View, reading: Reading) -> Case:
        require_no_pruner(view)
        require_complete(view)
        storage = storage_of(subject, reading.store, view)
        for claim in storage.owned + storage.shared:
            if claim.deleted is not None:
                raise Refusal(Reason.VOLUME_UNSAFE, f"claim {claim.name} is being deleted")
        # A stopped workspace keeps its own Deployment, which has the workspace's id for a name.
        deployment = view.get(DEPLOYMENTS, subject.namespace, subject.id)
        # Its ReplicaSets speak for themselves once `prepare` has deleted it.
        sets = [
            each
            for each in view.every(REPLICA_SETS, subject.namespace)
            if each.name.rpartition("-")[0] == subject.id
        ]
        files_on, context = storage.files_on, reading.diagnoser.context
        gone = {each.uid for each in (subject, deployment, *sets) if each}
        strangers = strangers_on(files_on, subject.uid, view, reading, rule.after) if files_on else ()
        return Case(
            rule,
            finding.verdict,
            finding.since,
            subject,
            sum(claim.bytes or 0 for claim in storage.going),
            storage,
            unwanted=storage.going,
            backup=" ".join(
                f"Of claim {claim.name}: {backup_of(claim, reading.view(), context)}"
                for claim in storage.owned
            ),
            gone=gone,
            deleted=storage.owned + storage.shared,
            named=(files_on,) if files_on else (),
            doubts=(*strangers, *needs_beyond_claims(subject, gone, reading)),
        )

    def last_passing_use(self, subject: DevWorkspace, reading: Reading) -> float:
        view = reading.view()
        shared = DevWorkspaces().loss_of(subject, view).storage.files_on
        return last_stranger_on(shared, subject.uid, view, reading) if shared else 0

    def case_at_purge(self, rule: Rule, record: UndoRecord, view: View, reading: Reading) -> Case:
        """Adds a namesake; and the snapshot with what it is a backup of, since a hold on any keeps it."""
        case = super().case_at_purge(rule, record, view, reading)
        # Its id names its files, so one that has the id is the same workspace under a new name.
        made_again = any(
            each.uid != record.uid and (each.name == record.name or each.id == record.workspace_id)
            for each in view.linked(IN_NAMESPACE, record.namespace, "").values()
        )
        if made_again and record.restore_as is None:
            detail = f"workspace {record.name} was made again, and its user may miss the old files"
            case = case._replace(doubts=(Refusal(Reason.NAMESAKE, detail),))
        if record.shared_files is None or record.snapshot is None:
            return case
        claim = view.get(CLAIMS, record.namespace, record.shared_files.claim)
        restored = view.get(DEVWORKSPACES, record.namespace, record.restore_as or "")
        backed_up = (claim, view.get(VOLUMES, "", claim.volume if claim else ""), restored)
        case = case._replace(also_held=case.also_held + backed_up)
        is_back = (
            restored and restored.deleted is None and record.shared_files.restored_uid in ("", restored.uid)
        )
        if record.was_restored and not is_back:
            detail = (
                f"workspace {record.restored_name} was deleted again, and this may be its files' last copy"
            )
            case = case._replace(doubts=(Refusal(Reason.LAST_COPY, detail),))
        saved = record.shared_claim
        assert saved
        # A restore brings back its own folder, and the rest needs the snapshot only if the disk has gone.
        if not (record.was_restored and has_its_disk(claim, record)):
            # Once the claim has gone with its last workspace, the snapshot is the only copy of its files.
            named = claim or msgspec.convert(saved.manifest, ClaimShape).record()
            case = case._replace(
                named=(named,),
                objections=tuple(who_wants_the_files(record, named, view, reading)),
            )
        if not has_its_disk(claim, record):
            case = case._replace(doubts=(*case.doubts, *pruned_without_their_files(record, reading)))
        return with_shared_snapshot(case, record, view, reading)

    async def save(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case, reading: Reading
    ) -> UndoRecord:
        directory, files = cast(DevWorkspace, case.subject).id, None
        if claim := case.storage.files_on:
            snapshot_class = case.rule.snapshot_class
            files = SharedFiles(claim.name, directory, record.id if snapshot_class else None, snapshot_class)
        return replace(
            record,
            claims=await saved_claims(reader, case, reading),
            workspace=with_mounts_noted(for_saving(manifest), case, reading),
            workspace_id=directory,
            templates=tuple(map(for_saving, await _templates(reader, record))),
            shared_files=files,
        )

    async def require_as_saved(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case
    ) -> None:
        if editions(manifest) != editions(record.manifest):
            raise Refusal(Reason.CHANGED, "it was edited after its manifest was saved")
        files_on = case.storage.files_on.name if case.storage.files_on else None
        if files_on != (record.shared_files.claim if record.shared_files else None):
            raise Refusal(Reason.VOLUME_UNSAFE, "its storage changed after it was secured")
        if files_on and not record.snapshot and not case.rule.discard_data:
            raise Refusal(Reason.NEEDS_SNAPSHOT, "its rule no longer says discard_data")
        if editions(*await _templates(reader, record)) != editions(*record.templates):
            raise Refusal(Reason.CHANGED, "its templates changed after they were saved")

    async def prepare(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        return await Dependents(cluster, record).prepare()

    async def see_through(self, cluster: Cluster, record: UndoRecord, left: AfterDelete) -> UndoRecord:
        for claim in () if record.race_lost else own_claims(record):
            current = left.claims.get(claim.uid)
            if record.dependents is not None and current and not is_deleted(current):
                continue  # a pod that takes it up keeps it
            if arrived := [pod.name for pod in left.pods_naming(claim.name) if pod.live]:
                detail = f"{listed('pod', arrived)} took up claim {claim.name} as the workspace was deleted"
                raise Refusal(Reason.RACE_LOST, detail)
        # The operator settles the shared claim's fate before it lets the workspace go.
        if left.subject:
            raise Waiting("the operator is cleaning up after the workspace")
        await SharedClaimsDependents().give_back(cluster, record)
        claims = []
        for claim in record.claims:
            survives = claim.shared and await give_back_to(cluster, record, claim)
            claims.append(replace(claim, volume=None) if survives else claim)
        if tuple(claims) != record.claims:
            record = await cluster.records.save(replace(record, claims=tuple(claims)))
        staying = await Dependents(cluster, record, paused=left.paused).remove()
        # Finished pods, such as a backup Job's, would keep a claim from both restore and purge.
        for claim in () if record.race_lost else record.claims:
            current = left.claims.get(claim.uid)
            if current and (is_deleted(current) or record.uid in owner_uids(current)):
                await let_claim_go(cluster, record, claim, left)
        if staying:
            told = f"what it owned and did not take along stays, with no owner: {in_words(staying)}"
            await cluster.decisions.announce(record, "LeftInPlace", f"Rule {record.rule}: {told}")
        return record if record.dependents is None else replace(record, dependents=staying)

    async def try_restore(self, undo: Undo, record: UndoRecord) -> None:
        await WorkspaceRestore(undo).try_out(record)

    async def resume_restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        return await SharedStorage(undo).distrust_copy(record)

    async def restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        return await WorkspaceRestore(undo).run(record)


async def _templates(reader: Reader, record: UndoRecord) -> list[Manifest]:
    return [each for each in await reader.list(TEMPLATES, record.namespace) if record.uid in owner_uids(each)]
