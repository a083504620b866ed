"""`reclaim_claim`: deleting a claim. Its quarantined volume is all the backup that it needs."""

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.pods import PODS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Finding, State
from claimwatch.platforms.gitpod import never_started
from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.actions.finalizers import Finalizers
from claimwatch.remediate.manifests import uid_of
from claimwatch.remediate.policy.case import Case, Storage
from claimwatch.remediate.policy.evidence import Evidence
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.restore.claims import rebind
from claimwatch.remediate.restore.restore import Restore
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord

_ORPHANED = tuple(f"orphaned/{c}" for c in ("run_finished", "run_deleted", "failed_start", "snapshotted"))
_UNUSED = ("unused/unreferenced", "unused/dangling")
# A Gitpod claim with no backup may be the only copy of someone's work, so no wildcard takes it in.
_ONLY_COPY = "unused/not_backed_up"
_WILDCARDS = {"orphaned/*": _ORPHANED, "unused/*": _UNUSED}


class ReclaimClaim(Action):
    name = "reclaim_claim"
    resource = CLAIMS
    noun = "claim"
    label = "persistentvolumeclaim"
    verdicts = (*_ORPHANED, *_UNUSED, _ONLY_COPY, "terminating/finished_pods")
    wildcards = _WILDCARDS
    needs_notice = (*_UNUSED, _ONLY_COPY)

    def case(self, rule: Rule, finding: Finding, subject: Claim, view: View, evidence: Evidence) -> Case:
        if finding.state is State.TERMINATING:
            # It goes whoever would keep it. But a pod that waits for a node does not show in its verdict.
            evidence.require_unwanted(subject, set_aside=set(Cause))
        elif subject.phase not in ("Bound", "Pending"):
            raise Refusal(Reason.VOLUME_UNSAFE, f"its phase is {subject.phase or 'not set'}")
        hung = None
        if finding.cause is Cause.FAILED_START:
            pod = view.get(PODS, subject.namespace, subject.name)
            hung = pod if pod and subject.name in pod.claims and never_started(pod, subject.name) else None
        return Case(rule, finding, subject, Storage((subject,)), hung)

    async def follow_delete(self, kit: Toolkit, finalizers: Finalizers, record: UndoRecord) -> UndoRecord:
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
        await finalizers.let_go(record, record.claims[0])
        return record

    async def bring_back(self, restore: Restore, record: UndoRecord, hold: float) -> UndoRecord:
        await rebind(restore.kit, record, record.claims[0], record.restored_name, hold)
        return record
