"""Bringing back a DevWorkspace: its claims, its files, itself and its templates, in that order."""

from msgspec.structs import replace

from claimwatch.model.claims import CLAIMS
from claimwatch.model.volumes import REBOUND_TO, VOLUMES
from claimwatch.model.workloads import DEPLOYMENTS
from claimwatch.platforms.devworkspace import ID_OVERRIDE
from claimwatch.remediate.actions.workspace.dependents import in_words
from claimwatch.remediate.actions.workspace.inlined import adopt_inlined, require_rights_to_inlined
from claimwatch.remediate.actions.workspace.shared_files import SharedStorage
from claimwatch.remediate.kept import manifests
from claimwatch.remediate.kept.claims import own_claims, rebind, require_free, require_quota, try_rebinding
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.volume import lost_volume, policy_of
from claimwatch.remediate.manifests import (
    TEMPLATES,
    Manifest,
    annotations_of,
    dig,
    is_deleted,
    name_of,
    owner_uids,
    reference_to,
    uid_of,
)
from claimwatch.remediate.record import SavedClaim, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, Waiting


class WorkspaceRestore:
    def __init__(self, undo: Undo) -> None:
        self._undo = undo
        self._cluster = undo.cluster
        self._shared = SharedStorage(undo)

    async def try_out(self, record: UndoRecord) -> None:
        cluster, resource = self._cluster, self._cluster.resource_of(record)
        await self._require_id_free(record)
        await require_rights_to_inlined(cluster, record)
        own = await self._kept_claims(record)
        for claim in own:
            require_free(record, CLAIMS.kind, await cluster.reader.get(CLAIMS, record.namespace, claim.name))
            await try_rebinding(self._undo, record, claim, claim.name)
        sizes = [claim.bytes for claim in own] + await self._shared.try_out(record)
        await require_quota(cluster, record.namespace, sizes)
        await cluster.reader.try_create(
            resource,
            manifests.workspace(record, record.manifest, record.restored_name, self._undo.hold_until),
        )
        for saved in record.templates:
            owner = reference_to(resource, record.manifest)
            await cluster.reader.try_create(TEMPLATES, manifests.template(record, saved, owner))

    async def _require_id_free(self, record: UndoRecord) -> None:
        """Raises if another workspace has its id, and with it its files."""
        for other in await self._cluster.reader.list(self._cluster.resource_of(record), record.namespace):
            ids = dig(other, "status", "devworkspaceId"), annotations_of(other).get(ID_OVERRIDE)
            if record.workspace_id in ids and uid_of(other) != record.uid:
                raise CannotRestore(
                    f"workspace {name_of(other)} has its id, {record.workspace_id}: it has to go first"
                )

    async def _kept_claims(self, record: UndoRecord) -> list[SavedClaim]:
        """Returns its own claims. With `--without-files`, only those that can still come back."""
        return [
            claim
            for claim in own_claims(record)
            if not (self._undo.without_files and await lost_volume(self._cluster, record, claim))
        ]

    async def run(self, record: UndoRecord) -> UndoRecord:
        """Brings each part back. Raises Waiting until all are."""
        cluster, resource = self._cluster, self._cluster.resource_of(record)
        workspace = await cluster.reader.get(resource, record.namespace, record.restored_name)
        require_free(record, record.kind, workspace)
        if workspace and is_deleted(workspace):
            await self._shared.distrust_copy(record)
            raise Waiting(
                f"workspace {record.restored_name} was deleted during the restore, and is not gone yet"
            )
        for claim in await self._kept_claims(record):
            if not await self._was_spared(record, claim):
                await rebind(self._undo, record, claim, claim.name)
        # The workspace comes after its files, so that nobody can start it on an empty disk.
        if workspace is None:
            await self._shared.bring_back(record)
            workspace = await cluster.writer.create(
                resource,
                manifests.workspace(record, record.manifest, record.restored_name, self._undo.hold_until),
            )
        # Until it existed, deleting its last sibling would have taken the shared claim. So look again.
        if record.shared_files and not record.files_back:
            await self._shared.bring_back(record)
            target = await cluster.reader.get(CLAIMS, record.namespace, record.shared_files.claim)
            if target and record.brought_back(target):
                await self._retain_new_disk(record, target)
            on = uid_of(target) if target else ""
            files = replace(record.shared_files, restored_uid=uid_of(workspace), restored_on=on)
            record = await cluster.records.save(replace(record, files_back=True, shared_files=files))
        owner = reference_to(resource, workspace) | {"controller": True}
        for template in record.templates:
            await self._template(record, template, owner)
        for claim in own_claims(record):
            current = await cluster.reader.get(CLAIMS, record.namespace, claim.name)
            is_its = current and (record.brought_back(current) or uid_of(current) == claim.uid)
            if current and is_its and not owner_uids(current):
                await cluster.writer.amend(
                    CLAIMS, current, manifests.adoption(record, claim.manifest, workspace)
                )
        settled = await adopt_inlined(self._undo, record, workspace)
        await self._shared.clean_up(record)
        self._tell_what_stayed(record, settled | {each.uid for each in record.claims})
        self._undo.tell("The operator records you as the workspace's creator, in place of its first one.")
        return record

    async def _retain_new_disk(self, record: UndoRecord, claim: Manifest) -> None:
        """Keeps the disk of a shared claim that this restore has made, as it does one that it binds again."""
        volume = await self._cluster.reader.get(VOLUMES, "", dig(claim, "spec", "volumeName") or "")
        if volume and policy_of(volume) != "Retain":
            await self._cluster.writer.retain_restored(volume, record.id, {REBOUND_TO: uid_of(claim)})
            self._undo.tell_retained(VOLUMES, name_of(volume), policy_of(volume))

    def _tell_what_stayed(self, record: UndoRecord, but: set[str]) -> None:
        stayed = [each for each in record.dependents or () if each.uid not in but]
        if stayed:
            self._undo.tell(f"The workspace no longer owns what was left in place: {in_words(stayed)}.")
        if any((each.kind, each.name) == (DEPLOYMENTS.kind, record.workspace_id) for each in stayed):
            why = "the operator cannot take over one that has another creator"
            self._undo.tell(f"If Deployment {record.workspace_id} is still there, delete it: {why}.")

    async def _was_spared(self, record: UndoRecord, saved: SavedClaim) -> bool:
        """Says whether the claim never went, and the garbage collector will not come for it."""
        claim = await self._cluster.reader.same(CLAIMS, record.namespace, saved.name, saved.uid)
        return claim is not None and not is_deleted(claim) and record.uid not in owner_uids(claim)

    async def _template(self, record: UndoRecord, saved: Manifest, owner: Manifest) -> None:
        current = await self._cluster.reader.get(TEMPLATES, record.namespace, name_of(saved))
        if current is None:
            await self._cluster.writer.create(TEMPLATES, manifests.template(record, saved, owner))
        elif owner_uids(current) == {record.uid} or is_deleted(current):
            raise Waiting(f"the old template {name_of(saved)} is not gone yet")
        elif not record.brought_back(current):
            self._undo.tell(f"DevWorkspaceTemplate {name_of(saved)} exists, and is left as it is.")
