"""The only two finalizers that are ever removed, and the conditions for each."""

import asyncio

from claimwatch.model.claims import CLAIMS, PVC_PROTECTION
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import PODS, Pod
from claimwatch.platforms.gitpod import GITPOD_FINALIZER, never_started
from claimwatch.remediate.manifests import Manifest, dig, hold_of, is_deleted
from claimwatch.remediate.refusals import Waiting
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, UndoRecord

_ORPHANING = "orphan"
_PAUSES = (0, 0.02, 0.05, 0.1, 0.3, 0.5, 1, 1)


class Finalizers:
    def __init__(self, kit: Toolkit, brakes: Brakes) -> None:
        self._kit = kit
        self._brakes = brakes

    async def let_go(self, record: UndoRecord, saved: SavedClaim) -> None:
        """Removes what is ours to remove. Raises Waiting until the claim is gone."""
        reader = self._kit.reader
        claim = await self._once_past(_ORPHANING, record, saved)
        if pod := await self._hung_pod(record):
            await self._require_free_hand(record, claim, pod)
            await self._kit.writer.drop_gitpod_finalizer(pod)
        if claim is None:
            return
        pods = await reader.pods_naming(record.namespace, saved.name)
        if _only_finished_pods_hold(claim, pods):
            await self._require_free_hand(record, claim)
            await self._kit.writer.drop_claim_protection(claim)
        elif not pods and not _has(claim, _ORPHANING):
            await self._once_past(PVC_PROTECTION, record, saved)
        if claim := await reader.same(CLAIMS, record.namespace, saved.name, saved.uid):
            finalizers = ", ".join(claim["metadata"].get("finalizers", ()))
            raise Waiting(f"claim {saved.name} is not gone yet, and has {finalizers}")

    async def _once_past(self, finalizer: str, record: UndoRecord, saved: SavedClaim) -> Manifest | None:
        """Kubernetes needs a moment to remove its own, which is not worth putting the record off for."""
        # A record that has been put off has a note. A stalled controller must not hold up every round.
        for pause in (0,) if record.note else _PAUSES:
            await asyncio.sleep(pause)
            claim = await self._kit.reader.same(CLAIMS, record.namespace, saved.name, saved.uid)
            if not _has(claim, finalizer):
                break
        return claim

    async def _hung_pod(self, record: UndoRecord) -> Manifest | None:
        if record.hung_pod_uid is None:
            return None
        reader = self._kit.reader
        manifest = await reader.same(PODS, record.namespace, record.name, record.hung_pod_uid)
        pod = reader.record(PODS, manifest)
        pinned = pod and never_started(pod, record.name) and GITPOD_FINALIZER in pod.finalizers
        return manifest if pinned and await self._kit.access.may_patch_pods(record.namespace) else None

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


def _has(claim: Manifest | None, finalizer: str) -> bool:
    return finalizer in (dig(claim, "metadata", "finalizers") or ())


def _only_finished_pods_hold(claim: Manifest, pods: tuple[Pod, ...]) -> bool:
    protected = is_deleted(claim) and _has(claim, PVC_PROTECTION)
    # With no scheduled pod, Kubernetes removes the finalizer itself.
    return protected and any(pod.node for pod in pods) and not any(pod.live for pod in pods)
