"""Claims: the order in which the questions are asked, and what is said of each answer."""

import re
from typing import Any

from msgspec.structs import replace

from claimwatch.diagnose.blocked.plugins import with_provisioner
from claimwatch.diagnose.blocked.webhooks import with_webhooks
from claimwatch.diagnose.changes import CHANGE_VERDICTS, way_back, with_failed_change
from claimwatch.diagnose.deleted_claims import DELETED_VERDICTS, deleted_claim
from claimwatch.diagnose.holds import hold_over_claim
from claimwatch.diagnose.idle import ALWAYS_IDLE, REMOVABLE_IF_IDLE
from claimwatch.diagnose.managers import helm_release
from claimwatch.diagnose.named import unless_named
from claimwatch.diagnose.neighbours import (
    with_blocked_pods,
    with_deleted_volume,
    with_grown_volume,
    with_pruner,
)
from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.pending import PENDING_VERDICTS, pending_claim, with_spare_volumes
from claimwatch.diagnose.subject import ASK_OWNER, NOTHING, Context, Entry, Subject, adding, without_phase
from claimwatch.diagnose.subjects.workspaces import only_stale_workspaces
from claimwatch.diagnose.undo import with_notice
from claimwatch.diagnose.users import who_wants
from claimwatch.diagnose.view import View, ref, refs
from claimwatch.model.autoscalers import AUTOSCALERS
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.metrics import Sample, metric
from claimwatch.model.operators import operator_mark
from claimwatch.model.pods import FINISHED_PODS, PODS
from claimwatch.model.resources import Resource
from claimwatch.model.text import listed
from claimwatch.model.verdicts import NOT_MOUNTED, Cause, Finding, Ref, Remedy, State, Verdict
from claimwatch.model.volumes import VOLUMES

_VERDICTS = {
    **DELETED_VERDICTS,
    "lost/misbound": Entry(
        "Lost, and its volume belongs to something else",
        "Its volume belongs to another claim. Find out whose data is on it before you change either.",
    ),
    "lost/volume_missing": Entry(
        "Lost, and its volume is gone",
        "If the disk still exists, create a volume of the same name for it. Otherwise restore a backup.",
    ),
    "orphaned/run_finished": Entry(
        "Tekton made it for a run that has ended",
        "Delete it unless someone still needs the run's files. The run and its logs can stay.",
    ),
    "orphaned/run_deleted": Entry(
        "Tekton's affinity assistant made it for a run that no longer exists",
        "Delete it: its run is gone, and Tekton will not come back for it.",
    ),
    "orphaned/failed_start": Entry(
        "Gitpod made it for a start that failed before anyone could work",
        "Delete it: nobody ever worked in it. A hung pod then needs Gitpod's finalizer removed.",
    ),
    "orphaned/snapshotted": Entry(
        "Gitpod has a ready snapshot of it, and its pod is gone",
        "Delete the claim and keep the snapshot, which is the user's workspace.",
    ),
    **PENDING_VERDICTS,
    **CHANGE_VERDICTS,
    "in_use/pod": Entry("A live pod names it, whether or not the pod is scheduled", NOTHING),
    "parked/held": Entry("It has a [hold](#holds)", "Nothing to do: someone asked to keep it."),
    "parked/run_active": Entry(
        "A Tekton run, or a declared one, that has not ended made it, owns it, names it or may name it",
        "Nothing to do until the run ends.",
    ),
    "parked/workspace": Entry(
        "It holds files of an existing workspace, or its Gitpod pod is still stopping",
        "Keep it: it holds a workspace's files. Judge the workspace, not the claim.",
    ),
    "parked/home": Entry(
        "It is a JupyterHub or Coder home, or a Kubeflow Notebooks 2 volume that no Workspace mounts",
        "Keep it. Remove the user or workspace through its platform, if at all.",
    ),
    "parked/template": Entry(
        "A Deployment, StatefulSet, DaemonSet, CronJob, unfinished Job, ReplicationController or ReplicaSet"
        " that no Deployment owns would mount it, or an object of a declared kind names it",
        "Keep it for as long as the workload may run again.",
    ),
    "parked/source": Entry(
        "A Pending clone, or an unfinished snapshot with no error, is reading it",
        "Keep it until the copy has finished.",
    ),
    "parked/owner": Entry(
        "Its owner is of a declared kind, or one that claimwatch does not watch; or a declared label or mark"
        " gives it to an operator; or it is a populator's helper, which is Lost by design",
        "Manage it through its owner.",
    ),
    "parked/autoscaled": Entry(
        "Its replica does not run, and its ordinal is within the range of a HorizontalPodAutoscaler or a"
        " KEDA ScaledObject",
        "Keep it: its replica may come back at any moment. If it never will, lower the autoscaler's maximum.",
    ),
    "parked/named": Entry(
        "It would be waste, but a [custom object](../platforms.md#kinds-that-nobody-declared) has its name,"
        " or a pod whose claim is missing may mean it",
        "Keep it until you know that the objects which have its name do not need it. No policy removes it.",
    ),
    "parked/surplus_replica": Entry(
        "Its StatefulSet has at least one replica, and its ordinal is outside the range",
        "A scale-up would use its files again. If they are not needed, delete it, and set the StatefulSet's"
        " persistentVolumeClaimRetentionPolicy.whenScaled to Delete.",
    ),
    "parked/run_ended": Entry(
        "Only declared runs that have ended want it, such as a failed Argo Workflow",
        "A retry would use its files. If none is planned, delete the run; its own claims go with it.",
    ),
    "unused/pod_finished": Entry(
        "It is the ephemeral volume of a pod that has finished",
        "It goes with the pod, as do the logs and any other ephemeral claim. Delete the pod once none"
        " of those is wanted.",
    ),
    "unused/dangling": Entry(
        "The DevWorkspace Operator made it, and no workspace maps to it",
        "It may hold work from a workspace that was deleted or changed its storage. " + ASK_OWNER,
    ),
    "unused/not_backed_up": Entry(
        "It is Gitpod's, and nothing proves its data safe",
        "It may be the only copy of someone's work. Take a snapshot before anything else.",
    ),
    "unused/unreferenced": Entry(
        "Nothing that claimwatch watches refers to it", "That is no proof that it is garbage. " + ASK_OWNER
    ),
}
_WASTE = (State.UNUSED, State.ORPHANED)
_LONG_IDLE = "It has been idle for a long time, though."
_LET_GO = (
    "Ask its owner. `remove` takes it only once nothing keeps it. Before you delete what does, set its volume"
    " to Retain: the claim may go too, with no undo."
)
_OF_REPLICA = re.compile(r".+-.+-\d{1,3}")
_IN_VALUES = "Make any change to the claim in the values of Helm release {0}, or an upgrade undoes it."
_IN_A_CHART: dict[Cause | None, str] = {
    Cause.UNREFERENCED: "If `helm status {0} -n {1}` finds the release, its chart may make a claim for a part"
    " that is turned off: turn the claim off in the values too, or an upgrade brings it back. If not, it"
    " outlived an uninstall, and a new install would use its files.",
    Cause.CLASS_MISSING: _IN_VALUES,
    Cause.NO_DEFAULT_CLASS: _IN_VALUES,
    Cause.NO_MATCHING_VOLUME: _IN_VALUES,
}
_COUNT = metric("claims", "namespace storageclass state cause", "Number of claims.")
_TOTAL_BYTES = metric("claims_bytes", "namespace storageclass state cause", "Size of claims.")
_STALE_BYTES = metric(
    "stale_workspace_bytes",
    "namespace storageclass",
    "Size of the parked claims whose every workspace is stale, each counted once.",
)
_SINCE = metric(
    "claim_since_timestamp_seconds",
    "namespace persistentvolumeclaim uid storageclass platform state cause clock",
    "When the claim's state began. Healthy claims are left out.",
)
_BYTES = metric(
    "claim_bytes", "namespace persistentvolumeclaim uid", "Size of the claim. Healthy claims are left out."
)
_HOLD = metric(
    "claim_hold_info",
    "namespace persistentvolumeclaim uid",
    "No pod uses the claim, and it, its workspace, its volume or its namespace has a hold.",
)


def _lost(claim: Claim, view: View) -> Verdict:
    volume = view.get(VOLUMES, "", claim.volume)
    if volume is None:
        evidence = f"it is Lost: volume {claim.volume or '(none named)'} does not exist"
        return view.unless_blind(Verdict(State.LOST, Cause.VOLUME_MISSING, (evidence,)), VOLUMES)
    if volume.claim and volume.claim.uid and claim.name.endswith(f"prime-{volume.claim.uid}"):
        evidence = (
            f"it is a populator's helper, and is Lost by design: claim {volume.claim.name} now has its volume"
        )
        return parked(Cause.OWNER, evidence, Ref(CLAIMS.key, *volume.claim[:2]))
    holder = f"claim {volume.claim.namespace}/{volume.claim.name}" if volume.claim else "no claim"
    evidence = f"it is Lost: volume {volume.name} is reserved for {holder}"
    return Verdict(State.LOST, Cause.MISBOUND, (evidence,), related=(ref(VOLUMES, volume),))


def _unused(claim: Claim, view: View, left_behind: tuple[Verdict, ...]) -> Verdict:
    finished = view.linked(FINISHED_PODS, claim.namespace, claim.name)
    for owner in claim.owners:
        if (pod := finished.get(owner.name)) and pod.owns(claim):
            evidence = f"it is an ephemeral volume of pod {pod.name}, which has finished ({pod.phase})"
            return Verdict(State.UNUSED, Cause.POD_FINISHED, (evidence,), related=(ref(PODS, pod),))
    if left_behind:
        return left_behind[0]
    lines = ["no live pod, workload, workspace or run names it, and it has no hold"]
    if finished:
        lines.append(f"it was used by {listed('finished pod', finished)}")
    if mark := operator_mark(claim.labels):
        lines.append(f"its label {mark} is an operator's, which may still want it")
    lines += [f"{owner.kind} {owner.name} is listed as its owner" for owner in claim.owners]
    return Verdict(State.UNUSED, Cause.UNREFERENCED, tuple(lines), related=refs(PODS, finished))


def _idle_clock(verdict: Verdict, claim: Claim) -> Verdict:
    """The later moment wins: idle time may be understated, never overstated."""
    if claim.unused_since is None:
        return verdict
    return replace(verdict, since=max(claim.unused_since, verdict.since or 0))


def _with_origin(finding: Finding, claim: Claim) -> Finding:
    if claim.owners or not _OF_REPLICA.fullmatch(claim.name):
        return finding
    evidence = "it is named like a StatefulSet's claim, which outlives its set, and a Helm uninstall too"
    return adding(finding, evidence)


def claim_verdict(claim: Claim, view: View, context: Context) -> Verdict:
    verdict = _by_known_kinds(claim, view, context)
    if verdict.state in _WASTE or verdict.cause in ALWAYS_IDLE:
        return unless_named(verdict, claim, view, context)
    return verdict


def _by_known_kinds(claim: Claim, view: View, context: Context) -> Verdict:
    if claim.deleted is not None:
        return deleted_claim(claim, view)
    if claim.phase == "Lost":
        return _lost(claim, view)
    if claim.phase not in ("Bound", "Pending"):
        return without_phase(claim.phase)
    wanted, left_behind = who_wants(claim, view, context)
    for proof in left_behind:
        if proof.state is State.ORPHANED:
            return view.unless_any_blind(_idle_clock(proof, claim))
    if claim.phase == "Pending":
        return pending_claim(claim, view)
    if wanted and wanted.cause is Cause.SURPLUS_REPLICA:
        return view.unless_blind(_idle_clock(wanted, claim), *AUTOSCALERS, namespace=claim.namespace)
    if wanted:
        in_use = wanted.state is State.IN_USE
        return with_failed_change(wanted, claim, view) if in_use else _idle_clock(wanted, claim)
    return view.unless_any_blind(_idle_clock(_unused(claim, view, left_behind), claim))


class Claims(Subject):
    route = "claims"
    resources = (CLAIMS,)
    verdicts = _VERDICTS
    always_judged = True
    total_metrics = (_COUNT, _TOTAL_BYTES, _STALE_BYTES)
    object_metrics = (_SINCE, _BYTES, _HOLD)

    def verdict(self, resource: Resource[Any], record: Claim, view: View, context: Context) -> Verdict:
        return claim_verdict(record, view, context)

    def details(
        self, resource: Resource[Any], record: Claim, verdict: Verdict, view: View, context: Context
    ) -> dict[str, Any]:
        recognising = (each.name for each in context.platforms if each.recognises(record))
        return {
            "bytes": record.bytes,
            "storage_class": record.storage_class or "",
            "platform": verdict.platform or next(recognising, None),
            "only_stale_workspaces": verdict.state is State.PARKED
            and only_stale_workspaces(record, view, context),
            "hold": hold_over_claim(record, view, context) if verdict.state in NOT_MOUNTED else None,
        }

    def elaborate(self, finding: Finding, record: Claim, view: View, context: Context) -> Finding:
        for platform in context.platforms if finding.cause is Cause.HELD else ():
            for workspace in platform.workspaces_of(record, view):
                if pruned_from := platform.pruned_from(workspace, view):
                    finding = with_pruner(finding, f"its workspace {workspace.name}", pruned_from)
        if finding.cause is Cause.PROVISIONER_SILENT:
            finding = with_provisioner(finding, record, view)
        if finding.state is State.PENDING:
            finding = with_spare_volumes(finding, record, view, self.advice(finding))
        if finding.cause is Cause.UNREFERENCED and not finding.remedy:
            finding = _with_origin(finding, record)
        if finding.cause is Cause.RESIZE_FAILED:
            finding = self._advising(finding, way_back(record, view))
        if finding.cause in _IN_A_CHART and (release := helm_release(record)):
            finding = adding(finding, f"it belongs to Helm release {release}")
            finding = self._advising(finding, _IN_A_CHART[finding.cause].format(release, record.namespace))
        finding = with_blocked_pods(with_deleted_volume(finding, record, view), [record], view)
        finding = with_grown_volume(finding, record, view)
        return with_notice(with_webhooks(finding, view), record, view)

    def _advising(self, finding: Finding, more: str) -> Finding:
        fixes = finding.remedy.fixes if finding.remedy else ()
        return replace(finding, remedy=Remedy(f"{self.advice(finding)} {more}".rstrip(), fixes))

    def advice(self, finding: Finding) -> str:
        usual = super().advice(finding)
        long_idle = finding.idle and finding.cause not in ALWAYS_IDLE and not finding.remedy
        step = ASK_OWNER if finding.cause in REMOVABLE_IF_IDLE else _LET_GO
        return f"{usual} {_LONG_IDLE} {step}" if long_idle else usual

    def totals(self, finding: Finding) -> list[Sample]:
        labels = (finding.namespace, finding.storage_class, finding.state, finding.cause or "")
        size = finding.bytes or 0
        stale = [(_STALE_BYTES, labels[:2], size)] if finding.only_stale_workspaces else []
        return [(_COUNT, labels, 1), (_TOTAL_BYTES, labels, size), *stale]

    def series(self, finding: Finding) -> list[Sample]:
        identity = (finding.namespace, finding.name, finding.uid)
        labels = (*identity, finding.storage_class, finding.platform or "", *finding.verdict_labels)
        size = [] if finding.bytes is None else [(_BYTES, identity, finding.bytes)]
        hold = [(_HOLD, identity, 1)] if finding.hold else []
        return [(_SINCE, labels, finding.since or 0), *size, *hold]
