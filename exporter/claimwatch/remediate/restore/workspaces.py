"""Bringing back a DevWorkspace: its claims, its files, itself and its templates, in that order."""

from claimwatch.model.claims import CLAIMS
from claimwatch.platforms.devworkspace import ID_OVERRIDE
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
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.restore import manifests
from claimwatch.remediate.restore.claims import (
    CannotRestore,
    own_claims,
    rebind,
    require_free,
    require_quota,
    try_rebinding,
)
from claimwatch.remediate.restore.restore import Restore
from claimwatch.remediate.state.backup import lost_volume
from claimwatch.remediate.undo_record import SavedClaim, UndoRecord


class WorkspaceRestore:
    def __init__(self, restore: Restore) -> None:
        self._kit = restore.kit
        self._shared = restore.shared
        self._tell = restore.tell
        self._without_files = restore.without_files

    async def try_out(self, record: UndoRecord, hold: float) -> None:
        kit, resource = self._kit, self._kit.resource_of(record)
        await self._require_id_free(record)
        own = await self._kept_claims(record)
        for claim in own:
            require_free(record, CLAIMS.kind, await kit.reader.get(CLAIMS, record.namespace, claim.name))
            await try_rebinding(kit, record, claim, claim.name, hold)
        sizes = [claim.bytes for claim in own] + await self._shared.try_out(record, hold)
        await require_quota(kit, record.namespace, sizes)
        await kit.access.try_create(
            resource, manifests.workspace(record, record.manifest, record.restored_name, hold)
        )
        for saved in record.templates:
            owner = reference_to(resource, record.manifest)
            await kit.access.try_create(TEMPLATES, manifests.template(record, saved, owner))

    async def _require_id_free(self, record: UndoRecord) -> None:
        """The id names its files, so a workspace that was made with it has them now."""
        for other in await self._kit.reader.list(self._kit.resource_of(record), record.namespace):
            ids = dig(other, "status", "devworkspaceId"), annotations_of(other).get(ID_OVERRIDE)
            if record.workspace_id in ids and uid_of(other) != record.uid:
                raise CannotRestore(
                    f"workspace {name_of(other)} has its id, {record.workspace_id}: it has to go first"
                )

    async def _kept_claims(self, record: UndoRecord) -> list[SavedClaim]:
        """Its own claims. With `--without-files`, only those that can still come back."""
        return [
            claim
            for claim in own_claims(record)
            if not (self._without_files and await lost_volume(self._kit, record, claim))
        ]

    async def run(self, record: UndoRecord, hold: float) -> UndoRecord:
        """Raises Waiting until all are back."""
        kit, resource = self._kit, self._kit.resource_of(record)
        workspace = await kit.reader.get(resource, record.namespace, record.restored_name)
        require_free(record, record.kind, workspace)
        if workspace and is_deleted(workspace):
            await self._shared.distrust_copy(record)
            raise Waiting(
                f"workspace {record.restored_name} was deleted during the restore, and is not gone yet"
            )
        for claim in await self._kept_claims(record):
            if not await self._was_spared(record, claim):
                await rebind(kit, record, claim, claim.name, hold)
        # The workspace comes after its files, so that nobody can start it on an empty disk.
        if workspace is None:
            await self._shared.bring_back(record, hold)
            workspace = await kit.writer.create(
                resource, manifests.workspace(record, record.manifest, record.restored_name, hold)
            )
        # Until it existed, deleting its last sibling would have taken the shared claim. So look again.
        if record.shared_files and not record.files_back:
            await self._shared.bring_back(record, hold)
            record = await kit.records.save(record, files_back=True)
        owner = reference_to(resource, workspace) | {"controller": True}
        for template in record.templates:
            await self._template(record, template, owner)
        for claim in own_claims(record):
            current = await kit.reader.get(CLAIMS, record.namespace, claim.name)
            if current and record.brought_back(current) and not owner_uids(current):
                await kit.writer.amend(CLAIMS, current, manifests.adoption(record, claim.manifest, workspace))
        await self._shared.clean_up(record)
        self._tell("The operator records you as the workspace's creator, in place of its first one.")
        return record

    async def _was_spared(self, record: UndoRecord, saved: SavedClaim) -> bool:
        """Someone took its owner off before the garbage collector came, so it never went."""
        claim = await self._kit.reader.same(CLAIMS, record.namespace, saved.name, saved.uid)
        return claim is not None and not is_deleted(claim) and not owner_uids(claim)

    async def _template(self, record: UndoRecord, saved: Manifest, owner: Manifest) -> None:
        current = await self._kit.reader.get(TEMPLATES, record.namespace, name_of(saved))
        if current is None:
            await self._kit.writer.create(TEMPLATES, manifests.template(record, saved, owner))
        elif owner_uids(current) == {record.uid} or is_deleted(current):
            raise Waiting(f"the old template {name_of(saved)} is not gone yet")
        elif not record.brought_back(current):
            self._tell(f"DevWorkspaceTemplate {name_of(saved)} exists, and is left as it is.")
