"""What holds up a deleted claim, snapshot, attachment or namespace."""

from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import (
    CLAIMS,
    DELETED_CLAIMS,
    PENDING_CLONES,
    PENDING_RESTORES,
    PVC_PROTECTION,
    Claim,
)
from claimwatch.model.namespaces import Namespace
from claimwatch.model.nodes import NODES
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, PODS
from claimwatch.model.snapshots import DELETED_SNAPSHOTS, SNAPSHOTS, UNREADY_SNAPSHOTS, Snapshot
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Blocker, Cause, Ref, State, Verdict
from claimwatch.model.volumes import Attachment

SNAPSHOT_PROTECTION = "snapshot.storage.kubernetes.io/pvc-as-source-protection"
CLONE_PROTECTION = "provisioner.storage.kubernetes.io/cloning-protection"
_SNAPSHOT_FINALIZER_DOMAINS = ("snapshot.storage.kubernetes.io/", "provisioner.storage.kubernetes.io/")
_CLAIM_ORDER = (
    Cause.LIVE_POD,
    Cause.FINISHED_PODS,
    Cause.SNAPSHOT,
    Cause.CLONE,
    Cause.FOREIGN_FINALIZER,
    Cause.SOURCE_DOWN,
    Cause.CONTROLLER,
)


def _pods_holding(claim: Claim, view: View) -> Wait:
    for index, cause, noun in (
        (LIVE_PODS, Cause.LIVE_POD, "live pod"),
        (FINISHED_PODS, Cause.FINISHED_PODS, "finished pod"),
    ):
        named = view.linked(index, claim.namespace, claim.name)
        if pods := {name: pod for name, pod in named.items() if pod.blocks_deletion_of(claim)}:
            return Wait(cause, f"is held by {listed(noun, pods)}", refs(PODS, pods))
    if not view.sees(PODS, claim.namespace):
        return Wait(Cause.SOURCE_DOWN, "may be held by a pod that cannot be read")
    return Wait(Cause.CONTROLLER, "remains although no scheduled pod names the claim")


def deleted_claim(claim: Claim, view: View) -> Verdict:
    def wait_of(finalizer: str) -> Wait:
        if finalizer == PVC_PROTECTION:
            return _pods_holding(claim, view)
        if finalizer == SNAPSHOT_PROTECTION:
            snapshots = view.linked(UNREADY_SNAPSHOTS, claim.namespace, claim.name)
            what = listed("unready snapshot", snapshots) if snapshots else "the snapshot controller"
            return Wait(Cause.SNAPSHOT, f"waits for {what}", refs(SNAPSHOTS, snapshots))
        if finalizer == CLONE_PROTECTION:
            clones = view.linked(PENDING_CLONES, claim.namespace, claim.name)
            what = listed("Pending clone", clones) if clones else "the provisioner"
            return Wait(Cause.CLONE, f"waits for {what}", refs(CLAIMS, clones))
        return FOREIGN

    verdict = terminating(claim, _CLAIM_ORDER, wait_of)
    if verdict.cause in (Cause.FINISHED_PODS, Cause.SOURCE_DOWN):
        return view.unless_blind(verdict, PODS, namespace=claim.namespace)
    return verdict


def deleted_snapshot(snapshot: Snapshot, view: View) -> Verdict:
    restores = view.linked(PENDING_RESTORES, snapshot.namespace, snapshot.name)

    def wait_of(finalizer: str) -> Wait:
        if not finalizer.startswith(_SNAPSHOT_FINALIZER_DOMAINS):
            return FOREIGN
        if restores and finalizer.endswith("/volumesnapshot-as-source-protection"):
            reason = f"waits for {listed('Pending claim', restores)} to be restored from it"
            return Wait(Cause.RESTORE_PENDING, reason, refs(CLAIMS, restores))
        error = f"; its last error was: {snapshot.error}" if snapshot.error else ""
        return Wait(Cause.CONTROLLER, f"waits for the snapshot controller or the driver{error}")

    verdict = terminating(
        snapshot, (Cause.RESTORE_PENDING, Cause.CONTROLLER, Cause.FOREIGN_FINALIZER), wait_of
    )
    return view.unless_blind(verdict, CLAIMS) if verdict.cause is Cause.CONTROLLER else verdict


def _blocked(record: Attachment | Namespace, cause: Cause, evidence: list[str], *related: Ref) -> Verdict:
    blockers = tuple(Blocker(finalizer, cause) for finalizer in dict.fromkeys(record.finalizers))
    return Verdict(State.TERMINATING, cause, tuple(evidence), record.deleted, None, related, blockers)


def deleted_attachment(attachment: Attachment) -> Verdict:
    task = f"volume {attachment.volume} from node {attachment.node}"
    node = Ref(NODES.key, "", attachment.node)
    if attachment.detach_error is not None:
        evidence = f"{attachment.attacher} fails to detach {task}: {attachment.detach_error}"
        return _blocked(attachment, Cause.DETACH_FAILED, [evidence], node)
    return _blocked(attachment, Cause.ATTACHER, [f"{attachment.attacher} has not yet detached {task}"], node)


def deleted_namespace(namespace: Namespace, view: View) -> Verdict:
    problems = [f"{kind}: {message}" for kind, message in namespace.problems.items()]
    if "NamespaceDeletionDiscoveryFailure" in namespace.problems:
        return _blocked(namespace, Cause.DISCOVERY_FAILED, problems)
    claims = view.linked(DELETED_CLAIMS, namespace.name, "")
    snapshots = view.linked(DELETED_SNAPSHOTS, namespace.name, "")
    left = [
        f"it waits for {listed(noun, each)}"
        for noun, each in (("claim", claims), ("snapshot", snapshots))
        if each
    ]
    remaining = namespace.problems.get("NamespaceContentRemaining", "")
    if left or f"{CLAIMS.plural}." in remaining or f"{SNAPSHOTS.plural}." in remaining:
        related = refs(CLAIMS, claims) + refs(SNAPSHOTS, snapshots)
        return _blocked(namespace, Cause.STORAGE, left + problems, *related)
    verdict = _blocked(namespace, Cause.CONTENT, problems or ["no claim or snapshot is left in it"])
    return view.unless_blind(verdict, CLAIMS, SNAPSHOTS)
