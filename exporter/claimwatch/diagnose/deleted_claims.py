"""What holds up a deleted claim."""

from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.subject import FOREIGN_FINALIZER, Entry
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import CLAIMS, PENDING_CLONES, PVC_PROTECTION, Claim
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, PODS
from claimwatch.model.snapshots import SNAPSHOTS, UNREADY_SNAPSHOTS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Verdict

SNAPSHOT_PROTECTION = "snapshot.storage.kubernetes.io/pvc-as-source-protection"
CLONE_PROTECTION = "provisioner.storage.kubernetes.io/cloning-protection"
_CLAIM_ORDER = (
    Cause.LIVE_POD,
    Cause.FINISHED_PODS,
    Cause.SNAPSHOT,
    Cause.CLONE,
    Cause.FOREIGN_FINALIZER,
    Cause.SOURCE_DOWN,
    Cause.CONTROLLER,
)

DELETED_VERDICTS = {
    "terminating/live_pod": Entry(
        "Deleted, and a scheduled live pod holds `pvc-protection`",
        "It cannot be undeleted, and goes when the pod does. Set its volume to Retain first.",
    ),
    "terminating/finished_pods": Entry(
        "Deleted, and only finished pods hold it",
        "Set its volume to Retain, then remove pvc-protection alone. No pod needs to be deleted.",
    ),
    "terminating/snapshot": Entry(
        "Deleted, and the snapshot controller still protects it as a source",
        "Let the snapshot finish. Deleting the snapshot lets the claim go with no copy, so set its"
        " volume to Retain first.",
    ),
    "terminating/clone": Entry(
        "Deleted, and the provisioner still protects it as a source",
        "Let the clone finish. Deleting the clone lets the claim go with no copy, so set its volume to"
        " Retain first.",
    ),
    "terminating/foreign_finalizer": Entry(
        "Deleted, with a finalizer that claimwatch does not know", FOREIGN_FINALIZER
    ),
    "terminating/controller": Entry(
        "Deleted, and `pvc-protection` stays although no pod holds it",
        "No pod holds it, so check that kube-controller-manager is running.",
    ),
}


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
