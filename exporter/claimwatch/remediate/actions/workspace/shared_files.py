"""Bringing a workspace's directory back on shared storage, beside its siblings' newer work."""

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.diagnose.storage import Storage
from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import KEEP, direct_hold
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.units import parse_quantity
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.actions.workspace.copy_job import copy_job
from claimwatch.remediate.annotations import COPY_TARGET, RECORD_LABEL
from claimwatch.remediate.kept import manifests
from claimwatch.remediate.kept.claims import name_taken, rebind, require_right, try_rebinding
from claimwatch.remediate.kept.content import revive, try_reviving
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.snapshot import (
    SharedSnapshot,
    is_usable,
    kept_content,
    snapshot_metadata,
    snapshot_of,
)
from claimwatch.remediate.kept.volume import lost_volume, policy_of
from claimwatch.remediate.manifests import JOBS, Manifest, annotations_of, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.policy.guards import keeper_of_spare, spare_case
from claimwatch.remediate.policy.loose_ends import with_current_holds
from claimwatch.remediate.record import SavedClaim, SharedFiles, UndoRecord
from claimwatch.remediate.refusals import CannotRestore, Reason, Refusal, Waiting, as_refusal


class SharedStorage:
    def __init__(self, undo: Undo) -> None:
        self._undo = undo
        self._cluster = undo.cluster

    async def try_out(self, record: UndoRecord) -> list[int]:
        """Returns the sizes of the claims that it would make."""
        cluster, shared, sizes = self._cluster, record.shared_claim, []
        for saved in record.claims:
            if saved.shared and saved.volume and not await lost_volume(cluster, record, saved):
                await try_rebinding(self._undo, record, saved, saved.name)
                sizes.append(saved.bytes)
        if shared is None or record.shared_files is None or await self._does_without(record):
            return sizes
        snapshot, target = (
            await snapshot_of(cluster, record),
            await cluster.reader.get(CLAIMS, record.namespace, shared.name),
        )
        if snapshot is None and not sizes and (content := await kept_content(cluster, record)):
            await try_reviving(cluster, record, content, snapshot_metadata(record))
            snapshot = {"status": {"restoreSize": dig(content, "status", "restoreSize")}}
        if snapshot:
            await cluster.reader.try_create(
                CLAIMS, _side_claim(record, shared, snapshot, self._undo.hold_until)
            )
            await require_right(cluster, "delete", CLAIMS, record.namespace)
            sizes += [shared.bytes] * (1 if target or shared.volume else 2)
        if snapshot or (shared.volume and target):
            await self._try_copy(record, record.shared_files, target or shared.manifest)
        return sizes

    async def _try_copy(self, record: UndoRecord, files: SharedFiles, target: Manifest) -> None:
        cluster = self._cluster
        await cluster.reader.try_create(JOBS, self._copy_job(record, files, record.id, target, None))
        await require_right(cluster, "delete", JOBS, record.namespace)
        # The Job would be admitted and its pod never. OpenShift gives the pod a user itself.
        namespace = await cluster.reader.get(NAMESPACES, "", record.namespace)
        restricted = (
            dig(namespace, "metadata", "labels", "pod-security.kubernetes.io/enforce") == "restricted"
        )
        if (
            restricted
            and self._undo.copy_user is None
            and "openshift.io/sa.scc.uid-range" not in annotations_of(namespace)
        ):
            raise CannotRestore(
                f"namespace {record.namespace} admits no pod that runs as root: pass --copy-user"
            )

    def _copy_job(
        self, record: UndoRecord, files: SharedFiles, source: str, target: Manifest, node: str | None
    ) -> Manifest:
        return copy_job(
            record,
            source=source,
            target=target,
            directory=files.directory,
            node=node,
            image=self._undo.copy_image,
            user=self._undo.copy_user,
        )

    async def bring_back(self, record: UndoRecord) -> None:
        """Brings back the shared claims and the directory. Raises Waiting until the files are in place."""
        files = record.shared_files
        if files:
            await self._drop_futile_job(record, files)
        for position, saved in enumerate(record.claims):
            if saved.shared:
                old_disk = await self._rebind(record, saved, f"{record.id}-old-{position}")
                if files and files.claim == saved.name and not await self._does_without(record):
                    try:
                        await self._bring_files(record, files, saved, old_disk)
                    except CannotRestore:
                        if not self._undo.without_files:
                            raise
                        self._undo.tell(f"Its files on claim {saved.name} could not be copied back.")

    async def _does_without(self, record: UndoRecord) -> bool:
        """Says whether the files are lost and the person accepts that. Any that are left are still copied."""
        if not (self._undo.without_files and await SharedSnapshot().lost(self._cluster, record)):
            return False
        return await self._filled_side_claim(record) is None

    async def _filled_side_claim(self, record: UndoRecord) -> Manifest | None:
        side = await self._cluster.reader.get(CLAIMS, record.namespace, record.id)
        is_ours = side and record.brought_back(side) and not is_deleted(side)
        return side if is_ours and dig(side, "status", "phase") == "Bound" else None

    async def distrust_copy(self, record: UndoRecord) -> UndoRecord:
        """Forgets a past copy, since deleting a half-restored workspace erases its directory again."""
        job = await self._job(record) if record.shared_files else None
        if job and "Complete" in _endings(job) and not is_deleted(job):
            await self._cluster.writer.delete(JOBS, job, cascade=True)
        return (
            await self._cluster.records.save(replace(record, files_back=False))
            if record.files_back
            else record
        )

    async def clean_up(self, record: UndoRecord) -> None:
        cluster = self._cluster
        if record.shared_files is None:
            return
        if (job := await self._job(record)) and not is_deleted(job):
            await cluster.writer.delete(JOBS, job, cascade=True)
        side = await cluster.reader.get(CLAIMS, record.namespace, record.id)
        if not (side and record.brought_back(side)) or is_deleted(side):
            return
        volume = await cluster.reader.get(VOLUMES, "", dig(side, "spec", "volumeName") or "")
        if keeper := await self._keeper_of_side_claim(record):
            self._undo.tell(f"Claim {record.id} has every workspace's files, and is left: {keeper.detail}.")
            return
        # It has every workspace's files, so on a Retain class it must not outlive its claim.
        # Only a volume that was provisioned for it has its UID in the name.
        if volume and name_of(volume).endswith(uid_of(side)) and policy_of(volume) == "Retain":
            await cluster.writer.set_policy(volume, "Delete")
        await cluster.writer.delete(CLAIMS, side)

    async def _keeper_of_side_claim(self, record: UndoRecord) -> Refusal | None:
        """Asks the guards, as if the restore's own hold and pods were not there."""
        try:
            reading = await self._cluster.fresh.of_namespace(record.namespace)
        except ApiError as error:  # the files are back, so the restore is done all the same
            return as_refusal(error)
        store, view = reading.store, reading.view()
        if (side := view.get(CLAIMS, record.namespace, record.id)) is None:
            return Refusal(Reason.SOURCE_DOWN, "claims cannot be listed")
        if not direct_hold(side, self._undo.hold_until):
            side = replace(side, annotations={k: v for k, v in side.annotations.items() if k != KEEP})
            store.put(CLAIMS.key, side.namespace, side.name, side)
        if volume := view.get(VOLUMES, "", side.volume):
            store.put(VOLUMES.key, "", volume.name, with_current_holds(volume, reading))
        pods = view.every(PODS, side.namespace)
        case = spare_case(record)._replace(
            subject=side,
            storage=Storage((side,)),
            unwanted=(side,),
            deleted=(side,),
            gone={each.uid for each in pods if each.owner and each.owner.name == record.id},
        )
        return keeper_of_spare(case, reading, view)

    async def _drop_futile_job(self, record: UndoRecord, files: SharedFiles) -> None:
        """Deletes a Job that copied onto a claim which is now deleted, and whose pod holds that claim."""
        job = await self._job(record)
        if job is None:
            return
        target = annotations_of(job).get(COPY_TARGET, "")
        claim = await self._cluster.reader.same(CLAIMS, record.namespace, files.claim, target)
        if claim is None or is_deleted(claim):
            await self._cluster.writer.delete(JOBS, job, cascade=True)
            raise Waiting(f"claim {files.claim} was deleted during the restore, so the copy starts again")

    async def _rebind(self, record: UndoRecord, saved: SavedClaim, spare_name: str) -> str | None:
        """Binds the old disk again, if it went with the workspace, and returns its claim's name."""
        cluster = self._cluster
        current = await cluster.reader.get(CLAIMS, record.namespace, saved.name)
        survived = current is not None and uid_of(current) == saved.uid and not is_deleted(current)
        if survived or saved.volume is None or await lost_volume(cluster, record, saved):
            return None
        # A new workspace may have been given a new shared claim since.
        taken = current and uid_of(current) != saved.uid and not record.brought_back(current)
        aside = taken or await cluster.reader.get(CLAIMS, record.namespace, spare_name)
        name = spare_name if aside else saved.name
        await rebind(self._undo, record, saved, name)
        if aside:
            self._undo.tell(
                f"The name {saved.name} is taken, so the old shared disk is back as claim {name}."
            )
        return name

    async def _bring_files(
        self, record: UndoRecord, files: SharedFiles, saved: SavedClaim, old_disk: str | None
    ) -> None:
        cluster = self._cluster
        snapshot = await snapshot_of(cluster, record)
        # Once it is filled, the side claim needs the snapshot no more, and may be the last copy.
        if await self._filled_side_claim(record):
            source = record.id
        elif snapshot and not is_deleted(snapshot) and (is_usable(self._cluster, snapshot) or not old_disk):
            source = await self._fill_side_claim(record, saved, snapshot)
        elif old_disk == saved.name:
            return
        elif old_disk:
            source = old_disk
        elif content := await kept_content(cluster, record):
            if snapshot is None:  # it has been deleted, perhaps with its namespace
                await revive(cluster, record, content, snapshot_metadata(record))
            raise Waiting(f"snapshot {record.snapshot} is being made again from its content")
        elif record.snapshot or saved.volume:
            why = await SharedSnapshot().lost(cluster, record)
            raise CannotRestore(
                f"its files cannot come back: {why}; to go on without them, add --without-files"
            )
        else:
            self._undo.tell(
                f"Its files on claim {saved.name} cannot come back: there is no snapshot of them."
            )
            return
        target = await cluster.reader.get(CLAIMS, record.namespace, saved.name)
        if target is None:
            target = await cluster.writer.create(
                CLAIMS, manifests.claim(record, saved.manifest, saved.name, None, self._undo.hold_until)
            )
        if is_deleted(target):
            raise Waiting(f"claim {saved.name} is deleted, and is not gone yet")
        await self._copy(record, files, source, target)

    async def _fill_side_claim(self, record: UndoRecord, saved: SavedClaim, snapshot: Manifest) -> str:
        side = await self._cluster.reader.get(CLAIMS, record.namespace, record.id)
        if side and not record.brought_back(side):
            raise name_taken(CLAIMS.kind, record, record.id)
        if side is None:
            if not is_usable(self._cluster, snapshot):
                raise Waiting(f"snapshot {record.snapshot} is not ready")
            await self._cluster.writer.create(
                CLAIMS, _side_claim(record, saved, snapshot, self._undo.hold_until)
            )
        return record.id

    async def _copy(self, record: UndoRecord, files: SharedFiles, source: str, target: Manifest) -> None:
        cluster = self._cluster
        job = await self._job(record)
        if job is None:
            # A disk that one node has mounted can be reached only from that node.
            anywhere = "ReadWriteMany" in target["spec"].get("accessModes", ())
            pods = () if anywhere else await cluster.fresh.pods(record.namespace)
            node = next(
                (pod.node for pod in pods if pod.live and pod.node and files.claim in pod.claims), None
            )
            job = await cluster.writer.create(JOBS, self._copy_job(record, files, source, target, node))
        ended = _endings(job)
        where = f"-n {record.namespace} job/{record.id}"
        if "Failed" in ended and not is_deleted(job):
            raise CannotRestore(
                f"the copy failed, and the backup is kept. See `kubectl logs {where}`, "
                f"then `kubectl delete {where}` and run this again, or add --without-files"
            )
        if "Complete" not in ended:
            raise Waiting(f"Job {record.id} is copying the files; see `kubectl describe {where}`")

    async def _job(self, record: UndoRecord) -> Manifest | None:
        job = await self._cluster.reader.get(JOBS, record.namespace, record.id)
        return job if dig(job, "metadata", "labels", RECORD_LABEL) == record.uid else None


def _side_claim(record: UndoRecord, saved: SavedClaim, snapshot: Manifest, hold: float) -> Manifest:
    side = manifests.claim(record, saved.manifest, record.id, None, hold)
    # Without the operator's labels, so that nothing takes it for a workspace's storage.
    side["metadata"]["labels"] = {RECORD_LABEL: record.uid}
    size = max(saved.bytes, parse_quantity(dig(snapshot, "status", "restoreSize") or 0))
    side["spec"]["resources"] = {"requests": {"storage": str(size)}}
    source = {"apiGroup": SNAPSHOTS.group, "kind": SNAPSHOTS.kind, "name": record.snapshot}
    side["spec"]["dataSource"] = source
    return side


def _endings(job: Manifest) -> set[str]:
    return {each["type"] for each in dig(job, "status", "conditions") or () if each["status"] == "True"}
