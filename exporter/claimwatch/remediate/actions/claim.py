"""`reclaim_claim`: deleting a claim. Its quarantined volume is all the backup that it needs."""

from collections.abc import Iterator

from msgspec.structs import replace

from claimwatch.diagnose.backups import backup_of
from claimwatch.diagnose.life import ended_runs
from claimwatch.diagnose.storage import Storage
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.pods import PODS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Finding, State
from claimwatch.platforms.gitpod import ONLY_COPY, never_started
from claimwatch.platforms.tekton import RUNS, assisted_run
from claimwatch.remediate.actions.action import Action, AfterDelete, named_cause, saved_claims
from claimwatch.remediate.actions.finalizers import let_claim_go
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.claims import rebind, try_rebinding
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.kept.volume import Volumes
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal

_ORPHANED = tuple(f"orphaned/{c}" for c in ("run_finished", "run_deleted", "failed_start", "snapshotted"))
_UNUSED = ("unused/unreferenced", "unused/dangling")
_PARKED = ("parked/surplus_replica", "parked/run_ended", "parked/home")
# A Gitpod claim with no backup may be the only copy of someone's work, so no wildcard takes it in.
_WILDCARDS = {"orphaned/*": _ORPHANED, "unused/*": _UNUSED}


class ReclaimClaim(Action):
    name = "reclaim_claim"
    resource = CLAIMS
    noun = "claim"
    label = "persistentvolumeclaim"
    verdicts = (*_ORPHANED, *_UNUSED, ONLY_COPY, "terminating/finished_pods", *_PARKED)
    wildcards = _WILDCARDS
    needs_notice = (*_UNUSED, ONLY_COPY, *_PARKED)
    keeps = (Volumes(),)
    gives_back = True  # for which it needs `create`
    rights = (("patch", CLAIMS), ("delete", CLAIMS), ("create", CLAIMS))

    def case(self, rule: Rule, finding: Finding, subject: Claim, view: View, reading: Reading) -> Case:
        deleted = finding.state is State.TERMINATING
        if not deleted and subject.phase not in ("Bound", "Pending"):
            raise Refusal(Reason.VOLUME_UNSAFE, f"its phase is {subject.phase or 'not set'}")
        pod = view.get(PODS, subject.namespace, subject.name) if finding.cause is Cause.FAILED_START else None
        return (
            super()
            .case(rule, finding, subject, view, reading)
            ._replace(
                bytes=subject.bytes or 0,
                storage=Storage((subject,)),
                unwanted=(subject,),
                doubts=tuple(_disowned(subject, finding)),
                backup=backup_of(subject, reading.view(), reading.diagnoser.context)
                if subject.volume
                else "",
                # A deleted claim goes whoever would keep it, but not from under a pod that waits for a node.
                set_aside=set(Cause) if deleted else named_cause(finding.verdict),
                hung_pod=pod if pod and subject.name in pod.claims and never_started(pod, pod.name) else None,
            )
        )

    def last_passing_use(self, subject: Claim, reading: Reading) -> float:
        """Finds the last run that named it, without which its verdict would date from an earlier one."""
        runs = ended_runs(subject.namespace, subject.name, reading.view(), reading.diagnoser.context)
        return max((end for _, end in runs), default=0)

    async def save(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case, reading: Reading
    ) -> UndoRecord:
        claims = await saved_claims(reader, case, reading)
        return replace(record, claims=claims, hung_pod_uid=case.hung_pod.uid if case.hung_pod else None)

    async def see_through(self, cluster: Cluster, record: UndoRecord, left: AfterDelete) -> UndoRecord:
        # A new pod does not change the claim's version, so only this later list can show that one came.
        arrived = [
            pod.name for pod in left.pods_naming(record.name) if pod.live and pod.uid != record.hung_pod_uid
        ]
        if arrived and not record.race_lost:
            replaced = left.subject is None and await cluster.reader.get(
                CLAIMS, record.namespace, record.name
            )
            if not replaced:
                detail = (
                    f"{listed('pod', arrived)} arrived as the claim was deleted; the claim will be restored"
                )
                raise Refusal(Reason.RACE_LOST, detail)
        await let_claim_go(cluster, record, record.claims[0], left)
        return record

    async def try_restore(self, undo: Undo, record: UndoRecord) -> None:
        await try_rebinding(undo, record, record.claims[0], record.restored_name)

    async def restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        await rebind(undo, record, record.claims[0], record.restored_name)
        return record


def _disowned(claim: Claim, finding: Finding) -> Iterator[Refusal]:
    """Doubts a run's claim unless runs alone own it, as they do all but an affinity assistant's."""
    groups = {each.group for each in claim.owners}
    ownerless = RESTORED_FROM in claim.annotations or assisted_run(claim)
    expected = groups == {RUNS["pipelineruns"].group} if groups else ownerless
    if finding.cause in (Cause.RUN_FINISHED, Cause.RUN_DELETED) and not expected:
        yield Refusal(Reason.IN_USE, "someone has changed its owners, perhaps so that it outlives its run")
