"""Bringing a workspace's directory back on shared storage, beside its siblings' newer work."""

from collections.abc import Callable

from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.units import parse_quantity
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.annotations import COPY_TARGET, RECORD_LABEL
from claimwatch.remediate.manifests import JOBS, Manifest, annotations_of, dig, is_deleted, name_of, uid_of
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.restore import manifests
from claimwatch.remediate.restore.claims import (
    CannotRestore,
    name_taken,
    rebind,
    require_right,
    try_rebinding,
)
from claimwatch.remediate.restore.copy_job import CopySettings, copy_job
from claimwatch.remediate.state.backup import lost_files, lost_volume
from claimwatch.remediate.state.quarantine import policy_of
from claimwatch.remediate.state.snapshots import is_usable, snapshot_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, SharedFiles, UndoRecord


class SharedStorage:
    def __init__(
        self, kit: Toolkit, settings: CopySettings, tell: Callable[[str], None], *, without_files: bool
    ) -> None:
        self._without_files = without_files
        self._kit = kit
        self._settings = settings
        self._tell = tell

    async def try_out(self, record: UndoRecord, hold: float) -> list[int]:
        """Returns the sizes of the claims that it would make."""
        kit, home, sizes = self._kit, record.shared_home, []
        for saved in record.claims:
            if saved.shared and saved.volume and not await lost_volume(kit, record, saved):
                await try_rebinding(kit, record, saved, saved.name, hold)
                sizes.append(saved.bytes)
        if self._without_files or home is None or record.shared_files is None:
            return sizes
        snapshot, target = (
            await snapshot_of(kit, record),
            await kit.reader.get(CLAIMS, record.namespace, home.name),
        )
        if snapshot:
            await kit.access.try_create(CLAIMS, _side_claim(record, home, snapshot, hold))
            await require_right(kit, "delete", CLAIMS, record.namespace)
            sizes += [home.bytes] * (1 if target or home.volume else 2)
        if snapshot or (home.volume and target):
            await self._try_copy(record, record.shared_files, target or home.manifest)
        return sizes

    async def _try_copy(self, record: UndoRecord, files: SharedFiles, target: Manifest) -> None:
        kit = self._kit
        await kit.access.try_create(JOBS, self._copy_job(record, files, record.id, target, None))
        await require_right(kit, "delete", JOBS, record.namespace)
        # The Job would be admitted and its pod never. OpenShift gives the pod a user itself.
        namespace = await kit.reader.get(NAMESPACES, "", record.namespace)
        restricted = (
            dig(namespace, "metadata", "labels", "pod-security.kubernetes.io/enforce") == "restricted"
        )
        if (
            restricted
            and self._settings.user is None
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
            settings=self._settings,
        )

    async def bring_back(self, record: UndoRecord, hold: float) -> None:
        """Raises Waiting until the files are in place."""
        files = record.shared_files
        if files:
            await self._drop_futile_job(record, files)
        for position, saved in enumerate(record.claims):
            if saved.shared:
                old_disk = await self._rebind(record, saved, f"{record.id}-old-{position}", hold)
                if files and files.claim == saved.name and not self._without_files:
                    await self._bring_files(record, files, saved, old_disk, hold)

    async def distrust_copy(self, record: UndoRecord) -> UndoRecord:
        """Deleting a half-restored workspace erases its directory again, so a past copy proves nothing."""
        job = await self._job(record) if record.shared_files else None
        if job and "Complete" in _endings(job) and not is_deleted(job):
            await self._kit.writer.delete(JOBS, job)
        return await self._kit.records.save(record, files_back=False) if record.files_back else record

    async def clean_up(self, record: UndoRecord) -> None:
        kit = self._kit
        if record.shared_files is None:
            return
        if (job := await self._job(record)) and not is_deleted(job):
            await kit.writer.delete(JOBS, job)
        side = await kit.reader.get(CLAIMS, record.namespace, record.id)
        if side and record.brought_back(side) and not is_deleted(side):
            # It holds every workspace's files, so on a Retain class it must not outlive its claim.
            # Only a volume that was provisioned for it has its UID in the name.
            volume = await kit.reader.get(VOLUMES, "", dig(side, "spec", "volumeName") or "")
            if volume and name_of(volume).endswith(uid_of(side)) and policy_of(volume) == "Retain":
                await kit.writer.set_policy(volume, "Delete")
            await kit.writer.delete(CLAIMS, side)

    async def _drop_futile_job(self, record: UndoRecord, files: SharedFiles) -> None:
        """A copy onto a claim that is now deleted counts for nothing, and its pod holds that claim."""
        job = await self._job(record)
        if job is None:
            return
        target = annotations_of(job).get(COPY_TARGET, "")
        claim = await self._kit.reader.same(CLAIMS, record.namespace, files.claim, target)
        if claim is None or is_deleted(claim):
            await self._kit.writer.delete(JOBS, job)
            raise Waiting(f"claim {files.claim} was deleted during the restore, so the copy starts again")

    async def _rebind(
        self, record: UndoRecord, saved: SavedClaim, spare_name: str, hold: float
    ) -> str | None:
        """The name of the claim that now has the old disk, if the disk went with the workspace."""
        kit = self._kit
        current = await kit.reader.get(CLAIMS, record.namespace, saved.name)
        survived = current is not None and uid_of(current) == saved.uid and not is_deleted(current)
        if survived or saved.volume is None or await lost_volume(kit, record, saved):
            return None
        # A new workspace may have been given a new shared claim since.
        taken = current and uid_of(current) != saved.uid and not record.brought_back(current)
        aside = taken or await kit.reader.get(CLAIMS, record.namespace, spare_name)
        name = spare_name if aside else saved.name
        await rebind(kit, record, saved, name, hold)
        if aside:
            self._tell(f"The name {saved.name} is taken, so the old shared disk is back as claim {name}.")
        return name

    async def _bring_files(
        self, record: UndoRecord, files: SharedFiles, saved: SavedClaim, old_disk: str | None, hold: float
    ) -> None:
        kit = self._kit
        snapshot = await snapshot_of(kit, record)
        side = await kit.reader.get(CLAIMS, record.namespace, record.id)
        # Once it is filled, the side claim needs the snapshot no more, and may be the last copy.
        if (
            side
            and record.brought_back(side)
            and not is_deleted(side)
            and dig(side, "status", "phase") == "Bound"
        ):
            source = record.id
        elif snapshot and not is_deleted(snapshot) and (is_usable(self._kit, snapshot) or not old_disk):
            source = await self._fill_side_claim(record, saved, snapshot, hold)
        elif old_disk == saved.name:
            return
        elif old_disk:
            source = old_disk
        elif record.snapshot or saved.volume:
            why = await lost_files(kit, record)
            raise CannotRestore(
                f"its files cannot come back: {why}; to go on without them, add --without-files"
            )
        else:
            self._tell(f"Its files on claim {saved.name} cannot come back: there is no snapshot of them.")
            return
        target = await kit.reader.get(CLAIMS, record.namespace, saved.name)
        if target is None:
            target = await kit.writer.create(
                CLAIMS, manifests.claim(record, saved.manifest, saved.name, None, hold)
            )
        if is_deleted(target):
            raise Waiting(f"claim {saved.name} is deleted, and is not gone yet")
        await self._copy(record, files, source, target)

    async def _fill_side_claim(
        self, record: UndoRecord, saved: SavedClaim, snapshot: Manifest, hold: float
    ) -> str:
        side = await self._kit.reader.get(CLAIMS, record.namespace, record.id)
        if side and not record.brought_back(side):
            raise name_taken(CLAIMS.kind, record, record.id)
        if side is None:
            if not is_usable(self._kit, snapshot):
                raise Waiting(f"snapshot {record.snapshot} is not ready")
            await self._kit.writer.create(CLAIMS, _side_claim(record, saved, snapshot, hold))
        return record.id

    async def _copy(self, record: UndoRecord, files: SharedFiles, source: str, target: Manifest) -> None:
        kit = self._kit
        job = await self._job(record)
        if job is None:
            # A disk that one node has mounted can be reached only from that node.
            anywhere = "ReadWriteMany" in target["spec"].get("accessModes", ())
            pods = () if anywhere else await kit.reader.pods_naming(record.namespace, files.claim)
            node = next((pod.node for pod in pods if pod.live and pod.node), None)
            job = await kit.writer.create(JOBS, self._copy_job(record, files, source, target, node))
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
        job = await self._kit.reader.get(JOBS, record.namespace, record.id)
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
