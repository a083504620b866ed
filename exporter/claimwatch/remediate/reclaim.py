"""What is particular to `reclaim_claim`: seeing a claim's deletion through."""

from claimwatch.model.claims import CLAIMS, PVC_PROTECTION
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.text import listed
from claimwatch.platforms.gitpod import BACKUP_BEGUN, GITPOD_FINALIZER, NEVER_READY
from claimwatch.remediate.brakes import Brakes
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, hold_of, is_deleted, uid_of
from claimwatch.remediate.records import Stage, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, Waiting
from claimwatch.remediate.toolkit import Toolkit


class Reclaim:
    def __init__(self, kit: Toolkit, brakes: Brakes) -> None:
        self._kit = kit
        self._brakes = brakes

    async def back_up(self, record: UndoRecord, *, overdue: bool) -> None:
        """The quarantined volume is all the backup that a claim needs."""

    async def require_backup(self, record: UndoRecord) -> None:
        pass

    async def discard_backup(self, record: UndoRecord) -> None:
        pass

    async def follow_delete(self, record: UndoRecord) -> UndoRecord:
        kit = self._kit
        claim = await kit.reader.get(CLAIMS, record.namespace, record.name)
        replaced = claim is not None and uid_of(claim) != record.uid
        # A new pod does not change the claim's version, so only this later list can show that one came.
        pods = () if replaced else await kit.reader.pods_naming(record.namespace, record.name)
        if arrived := [pod.name for pod in pods if pod.live and pod.uid != record.hung_pod_uid]:
            detail = f"{listed('pod', arrived)} arrived as the claim was deleted; the claim will be restored"
            record = await kit.ledger.save(record, stage=Stage.RESTORING, race_lost=True, note=detail)
            kit.journal.refused(record, record.action, record.rule, Refusal(Reason.RACE_LOST, detail))
            await kit.journal.announce(record, "RaceLost", detail, warning=True)
            return record
        await self.let_go(record)
        return record

    async def let_go(self, record: UndoRecord) -> None:
        """Removes the finalizers that are ours to remove. Raises Waiting until the deleted claim is gone."""
        reader = self._kit.reader
        claim = await reader.same(CLAIMS, record.namespace, record.name, record.uid)
        if pod := await self._hung_pod(record):
            await self._require_free_hand(record, claim, pod)
            await self._kit.writer.drop_gitpod_finalizer(pod)
        if claim is None:
            return
        pods = await reader.pods_naming(record.namespace, record.name)
        if _only_finished_pods_hold(claim, pods):
            await self._require_free_hand(record, claim)
            await self._kit.writer.drop_claim_protection(claim)
        if claim := await reader.same(CLAIMS, record.namespace, record.name, record.uid):
            raise Waiting(f"the deleted claim still has {', '.join(claim['metadata'].get('finalizers', ()))}")

    async def _hung_pod(self, record: UndoRecord) -> Manifest | None:
        if record.hung_pod_uid is None:
            return None
        reader = self._kit.reader
        pod = await reader.same(PODS, record.namespace, record.name, record.hung_pod_uid)
        flags = annotations_of(pod)
        if pod is None or not is_deleted(pod) or NEVER_READY not in flags or BACKUP_BEGUN in flags:
            return None
        pinned = GITPOD_FINALIZER in pod["metadata"].get("finalizers", ())
        return pod if pinned and await reader.may_patch_pods(record.namespace) else None

    async def _require_free_hand(self, record: UndoRecord, *objects: Manifest | None) -> None:
        await self._brakes.refresh()
        if self._brakes.paused:
            raise Waiting("remediation is paused")
        namespace = await self._kit.reader.get(NAMESPACES, "", record.namespace)
        for each in (*objects, namespace):
            if hold := hold_of(each, self._kit.clock()):
                raise Waiting(hold.reason)
        if not await self._kit.quarantine.is_intact(record):
            raise Waiting("its volume is no longer in quarantine, so its finalizers stay")


def _only_finished_pods_hold(claim: Manifest, pods: tuple[Pod, ...]) -> bool:
    protected = is_deleted(claim) and PVC_PROTECTION in (dig(claim, "metadata", "finalizers") or ())
    # With no scheduled pod, Kubernetes removes the finalizer itself.
    return protected and any(pod.node for pod in pods) and not any(pod.live for pod in pods)
