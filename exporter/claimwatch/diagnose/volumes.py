"""The verdict on a volume."""

from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.pending import latest_event
from claimwatch.diagnose.view import View, first, ref, refs
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.events import DELETE_FAILED, EVENTS, VOLUME_EVENTS_NAMESPACE
from claimwatch.model.verdicts import Blocker, Cause, Ref, State, Verdict
from claimwatch.model.volumes import ATTACHMENTS, ATTACHMENTS_BY_VOLUME, QUARANTINED, Volume

PV_PROTECTION = "kubernetes.io/pv-protection"
DISK_GUARDS = ("external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller")
_ORDER = (Cause.PROVISIONER, Cause.ATTACHER, Cause.FOREIGN_FINALIZER, Cause.CONTROLLER)


def _claim_of(volume: Volume, view: View) -> Claim | None:
    if volume.claim is None:
        return None
    claim = view.get(CLAIMS, volume.claim.namespace, volume.claim.name)
    return claim if claim and volume.claim.is_for(claim) else None


def _attached(volume: Volume, view: View) -> Wait | None:
    attachments = view.linked(ATTACHMENTS_BY_VOLUME, "", volume.name)
    if attachment := first(attachments):
        reason = f"VolumeAttachment {attachment.name} still attaches it to node {attachment.node}"
        return Wait(Cause.ATTACHED, reason, refs(ATTACHMENTS, attachments))
    return None


def _common_wait(volume: Volume, view: View) -> Wait | None:
    """What holds the volume up, whichever finalizers it has."""
    claim = _claim_of(volume, view)
    related = (ref(CLAIMS, claim),) if claim else ()
    guarded = any(finalizer in DISK_GUARDS for finalizer in volume.finalizers)
    if volume.phase == "Bound" and volume.policy == "Delete" and not guarded:
        reason = "no finalizer guards the disk, so once the claim goes the volume goes and the disk stays"
        return Wait(Cause.WILL_LEAK, reason, related)
    if claim:
        return Wait(Cause.STILL_BOUND, f"claim {claim.namespace}/{claim.name} still exists", related)
    return _attached(volume, view)


def _deleted(volume: Volume, view: View) -> Verdict:
    common = _common_wait(volume, view)

    def own_wait(finalizer: str) -> Wait:
        if finalizer in DISK_GUARDS:
            failure = latest_event(volume, DELETE_FAILED, view)
            error = f", and it reports: {failure.message}" if failure else ""
            return Wait(Cause.PROVISIONER, f"waits for the provisioner to delete the disk{error}")
        if finalizer.startswith("external-attacher/"):
            return Wait(Cause.ATTACHER, "waits for the attacher, although nothing attaches the volume")
        if finalizer == PV_PROTECTION:
            return Wait(Cause.CONTROLLER, "remains although no claim is bound")
        return FOREIGN

    if common is None:
        verdict = terminating(volume, _ORDER, own_wait)
        namespace = volume.claim.namespace if volume.claim else ""
        verdict = view.unless_blind(verdict, CLAIMS, namespace=namespace) if namespace else verdict
        return view.unless_blind(verdict, ATTACHMENTS)
    blockers = tuple(
        Blocker(finalizer, Cause.FOREIGN_FINALIZER if own_wait(finalizer) is FOREIGN else common.cause)
        for finalizer in dict.fromkeys(volume.finalizers)
    )
    evidence = (f"it is deleted, but {common.reason}",)
    return Verdict(State.TERMINATING, common.cause, evidence, volume.deleted, None, common.related, blockers)


def _released(volume: Volume, view: View) -> Verdict:
    def released(cause: Cause, evidence: str, related: tuple[Ref, ...] = ()) -> Verdict:
        former = [f"its claim was {volume.claim.namespace}/{volume.claim.name}"] if volume.claim else []
        return Verdict(State.RELEASED, cause, (evidence, *former), volume.phase_changed, related=related)

    if volume.policy == "Retain":
        if QUARANTINED in volume.annotations:
            return released(Cause.QUARANTINED, "claimwatch removed its claim and keeps the disk for undo")
        return released(Cause.RETAINED, "its claim is gone and its reclaim policy is Retain")
    if attached := _attached(volume, view):
        return released(*attached)
    failure = latest_event(volume, DELETE_FAILED, view)
    if failure or volume.phase == "Failed":
        error = failure.message if failure else volume.message or "its phase is Failed"
        return released(Cause.DELETE_FAILED, f"the disk could not be deleted: {error}")
    verdict = released(
        Cause.DELETE_PENDING, "the provisioner has neither deleted the disk nor reported an error"
    )
    verdict = view.unless_blind(verdict, ATTACHMENTS)
    return view.unless_blind(verdict, EVENTS, namespace=VOLUME_EVENTS_NAMESPACE)


def diagnose_volume(volume: Volume, view: View) -> Verdict:
    if volume.deleted is not None:
        return _deleted(volume, view)
    if volume.phase in ("Released", "Failed"):
        return _released(volume, view)
    if volume.phase != "Bound":
        return Verdict(State.AVAILABLE, None, ("no claim is bound to it",), volume.phase_changed)
    claim = volume.claim
    evidence = f"it is bound to claim {claim.namespace}/{claim.name}" if claim else "it is Bound"
    related = (Ref(CLAIMS.key, claim.namespace, claim.name),) if claim else ()
    return Verdict(State.BOUND, None, (evidence,), volume.phase_changed, related=related)
