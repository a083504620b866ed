"""What is particular to `reclaim_claim`: seeing a claim's deletion through."""

from claimwatch.model.claims import CLAIMS
from claimwatch.model.text import listed
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.manifests import uid_of
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord


class Reclaim:
    def __init__(self, kit: Toolkit, finalizers: Finalizers) -> None:
        self._kit = kit
        self._finalizers = finalizers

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
            record = await kit.records.save(record, stage=Stage.RESTORING, race_lost=True, note=detail)
            kit.decisions.refused(record, record.action, record.rule, Refusal(Reason.RACE_LOST, detail))
            await kit.decisions.announce(record, "RaceLost", detail, warning=True)
            return record
        await self._finalizers.let_go(record, record.claims[0])
        return record
