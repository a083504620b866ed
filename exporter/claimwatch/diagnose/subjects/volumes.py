"""Volumes."""

from typing import Any

from msgspec.structs import replace

from claimwatch.diagnose.disks import how_to_free
from claimwatch.diagnose.events import latest_event
from claimwatch.diagnose.finalizers import FOREIGN, Wait, held_up_by, terminating
from claimwatch.diagnose.fixes import drop_finalizer
from claimwatch.diagnose.holds import hold_over_volume
from claimwatch.diagnose.nodes import knows_nodes, nodes_fitting
from claimwatch.diagnose.subject import (
    FOREIGN_FINALIZER,
    NOTHING,
    Context,
    Entry,
    Subject,
    adding,
    without_phase,
)
from claimwatch.diagnose.undo import contact_for, kept_until, way_to_restore, with_notice
from claimwatch.diagnose.view import View, first, ref, refs
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.events import DELETE_FAILED, EVENTS, VOLUME_EVENTS_NAMESPACE
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.known_errors import Complaint, Operation
from claimwatch.model.metrics import Sample, metric
from claimwatch.model.namespaces import NAMESPACES, owner_of
from claimwatch.model.nodes import NODES
from claimwatch.model.notices import RECLAIM
from claimwatch.model.pods import LIVE_PODS
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import shared
from claimwatch.model.text import excerpt
from claimwatch.model.units import format_bytes
from claimwatch.model.verdicts import Blocker, Cause, Finding, Fix, Ref, Remedy, State, Team, Verdict
from claimwatch.model.volumes import (
    ATTACHMENTS,
    ATTACHMENTS_BY_VOLUME,
    DOUBT,
    PROVISIONED_BY,
    VOLUMES,
    Volume,
)

PV_PROTECTION = "kubernetes.io/pv-protection"
DISK_GUARDS = ("external-provisioner.volume.kubernetes.io/finalizer", "kubernetes.io/pv-controller")
_ORDER = (Cause.PROVISIONER, Cause.ATTACHER, Cause.FOREIGN_FINALIZER, Cause.CONTROLLER)

_VERDICTS = {
    "terminating/will_leak": Entry(
        "Deleted while Bound with policy `Delete`, and no finalizer guards the disk",
        "It goes when its claim does. Note the disk's handle first, since you must then delete the disk by"
        " hand.",
    ),
    "terminating/still_bound": Entry(
        "Deleted, and its claim exists",
        "It goes when its claim does. Set it to Retain if the data is wanted.",
    ),
    "terminating/in_quarantine": Entry(
        "Deleted while the [remediator](../clean-up.md) keeps it for undo",
        "Its disk is intact, and the undo needs a volume that names it. Save its manifest, remove its"
        " finalizers, create it again with the policy Retain, and then run `claimwatch restore`.",
    ),
    "terminating/attached": Entry(
        "Deleted, and a VolumeAttachment names it",
        "See to its VolumeAttachment, and the volume follows. Removing a finalizer would leave the disk"
        " attached.",
    ),
    "terminating/provisioner": Entry(
        "Deleted, and the provisioner has not destroyed the disk",
        "Check the CSI provisioner. Removing its finalizer would leak the disk.",
    ),
    "terminating/attacher": Entry(
        "Deleted, and the attacher's finalizer stays",
        "Check that the driver's attacher is running. If it has been uninstalled, confirm at the storage"
        " system that the disk is detached, and remove that one finalizer.",
    ),
    "terminating/foreign_finalizer": Entry(
        "Deleted, with a finalizer that claimwatch does not know", FOREIGN_FINALIZER
    ),
    "terminating/controller": Entry(
        "Deleted, and only `pv-protection` stays",
        "No claim holds it, so check that kube-controller-manager is running.",
    ),
    "released/quarantined": Entry(
        "The [remediator](../clean-up.md) keeps it for undo",
        "It is purged after its undo window. Until then it can be restored.",
    ),
    "released/retained": Entry(
        "Its claim is gone, and its policy is `Retain`",
        "It was kept on purpose. Bind it again, or remove it once nobody needs it.",
    ),
    "released/attached": Entry(
        "Its claim is gone, and it is still attached",
        "See to its VolumeAttachment. Once that has gone, the provisioner deletes the disk.",
    ),
    "released/delete_failed": Entry(
        "Its phase is Failed, or the provisioner has reported an error",
        "Fix what the provisioner reports, and leave the volume object in place until the disk has gone.",
    ),
    "released/delete_pending": Entry(
        "Its claim is gone, and the provisioner has said nothing",
        "Check that the CSI driver's controller is running.",
    ),
    "available": Entry("No claim is bound to it", NOTHING),
    "bound": Entry("A claim is bound to it", NOTHING),
}
_COUNT = metric("volumes", "storageclass state cause", "Number of volumes.")
_TOTAL_BYTES = metric("volumes_bytes", "storageclass state cause", "Size of volumes.")
_RELEASED_BYTES = metric(
    "released_bytes",
    "claim_namespace owner storageclass cause",
    "Size of released volumes, by the namespace in which their claims were.",
)
_SINCE = metric(
    "volume_since_timestamp_seconds",
    "persistentvolume uid storageclass state cause clock claim_namespace owner",
    "When the volume's state began. Healthy volumes are left out.",
)
_BYTES = metric("volume_bytes", "persistentvolume uid", "Size of the volume. Healthy volumes are left out.")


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


def _with_detaching(finding: Finding, volume: Volume, view: View) -> Finding:
    """Says how to end an attachment that outlives the claim."""
    attachment = first(view.linked(ATTACHMENTS_BY_VOLUME, "", volume.name))
    if attachment is None or attachment.deleted is not None:
        return finding
    pods = view.linked(LIVE_PODS, *volume.claim[:2]).values() if volume.claim else ()
    if pod := next((each for each in pods if each.node == attachment.node), None):
        remedy = Remedy(f"Stop pod {pod.name} if it has this volume mounted. Kubernetes then detaches it.")
        return adding(finding, f"pod {pod.name} on that node names a claim of that name", remedy=remedy)
    unmounted = f"that node {attachment.node} no longer has it mounted"
    sequel = "Set the volume to Retain first if its data is wanted." if volume.policy == "Delete" else ""
    advice = (
        f"Confirm {unmounted}: its status.volumesInUse would list {volume.handle_name or 'the disk'}. Then"
        f" delete the attachment, which has the driver detach the disk. Remove no finalizer. {sequel}"
    )
    purpose = f"once you have confirmed {unmounted}, have the driver detach it"
    fix = Fix(purpose, "delete", ref(ATTACHMENTS, attachment), ("--wait=false",))
    return replace(finding, remedy=Remedy(advice.rstrip(), (fix,)))


def _complaint(volume: Volume, message: str) -> Complaint:
    caution = "Leave the volume object in place until the disk has gone."
    return Complaint(Operation.DELETE, message, volume.driver, volume.name, caution=caution)


def guard_of(volume: Volume) -> str | None:
    return next((each for each in volume.finalizers if each in DISK_GUARDS), None)


def foreign_finalizers(volume: Volume) -> list[str]:
    """Lists those that are not Kubernetes' own, nor a provisioner's or an attacher's."""
    usual = (*DISK_GUARDS, PV_PROTECTION, "external-attacher/")
    return [each for each in volume.finalizers if not each.startswith(usual)]


def will_leak(volume: Volume) -> bool:
    deleted_first = volume.deleted is not None and volume.phase == "Bound"
    return deleted_first and volume.policy == "Delete" and not guard_of(volume)


def _common_wait(volume: Volume, view: View) -> Wait | None:
    """What holds the volume up, whichever finalizers it has."""
    claim = _claim_of(volume, view)
    related = (ref(CLAIMS, claim),) if claim else ()
    if will_leak(volume):
        reason = "no finalizer guards the disk, so once the claim goes the volume goes and the disk stays"
        reason = f"claim {claim.namespace}/{claim.name} still exists; {reason}" if claim else reason
        return Wait(Cause.WILL_LEAK, reason, related)
    if claim:
        return Wait(Cause.STILL_BOUND, f"claim {claim.namespace}/{claim.name} still exists", related)
    return _attached(volume, view)


def _deleted_in_quarantine(volume: Volume) -> Verdict:
    evidence = [
        f"it is deleted, though it is in quarantine: {_kept(volume)}",
        f"its policy is Retain, so {f'its disk, {volume.disk},' if volume.disk else 'its disk'} stays",
    ]
    return held_up_by(volume, Cause.IN_QUARANTINE, evidence)


def _deleted(volume: Volume, view: View) -> Verdict:
    if QUARANTINED in volume.annotations and volume.policy == "Retain" and not _claim_of(volume, view):
        return _deleted_in_quarantine(volume)
    common = _common_wait(volume, view)

    def own_wait(finalizer: str) -> Wait:
        if finalizer in DISK_GUARDS:
            failure = latest_event(volume, DELETE_FAILED, view)
            error = f", and it reports: {failure.message}" if failure else ""
            reason = f"waits for the provisioner to delete the disk{error}"
            complaint = _complaint(volume, failure.message) if failure else None
            return Wait(Cause.PROVISIONER, reason, complaint=complaint)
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


def _kept(volume: Volume) -> str:
    if RECLAIM in volume.annotations:
        return f"claimwatch will have its disk deleted, and waits {kept_until(volume)}"
    return f"claimwatch removed its claim, and keeps the disk for undo {kept_until(volume)}"


def _while_kept(volume: Volume) -> Remedy:
    keep = f"ask {contact_for(volume)} to keep it"
    wish = keep if RECLAIM in volume.annotations else way_to_restore(volume)
    return Remedy(f"If its data is wanted, {wish} before then. Later it is gone.")


def _with_doubt(finding: Finding, volume: Volume) -> Finding:
    """Says why the remediator left the disk, what that costs, and how to free it."""
    reason, _, words = excerpt(volume.annotations[DOUBT]).partition(": ")
    size = f"its {format_bytes(volume.bytes)}" if volume.bytes else "its disk"
    finding = adding(finding, f"claimwatch kept its disk, in doubt ({reason}){words and ': '}{words}")
    advice = "Settle that doubt. Then bind it again if its data is wanted, or else free its disk."
    evidence = f"{size} is still paid for; this destroys the data and frees it: {how_to_free(volume.name)}"
    return adding(finding, evidence, remedy=Remedy(advice))


def _with_origin(finding: Finding, volume: Volume, view: View, context: Context) -> Finding:
    """Names the tool whose scratch copy it is, which only its class's Retain has kept."""
    origins = (platform.origin_of(volume, view) for platform in context.platforms)
    if (origin := next(filter(None, origins), None)) is None:
        return finding
    advice = (
        "Check that its upload has completed, then remove it. Give that tool a class with the policy Delete."
    )
    return adding(finding, origin, remedy=Remedy(advice))


def _is_static(volume: Volume, view: View) -> bool:
    return PROVISIONED_BY not in volume.annotations and not view.missing_fields(VOLUMES)


def _by_hand(finding: Finding, volume: Volume) -> Finding:
    """Says how to free a static volume, which `remove` refuses."""
    evidence = f"no provisioner made it, so none deletes its disk{volume.disk and ', '}{volume.disk}"
    advice = (
        "It was kept on purpose. Bind it again if its data is wanted. Otherwise delete the volume, and once"
        " you have confirmed that nothing else uses its disk, delete that at the storage system."
    )
    fixes = (
        Fix("save this: it names the disk", "get", finding.ref, ("--output=yaml",)),
        Fix("once its owner agrees, delete the volume; its disk stays", "delete", finding.ref),
    )
    return adding(finding, evidence, remedy=None if finding.hold else Remedy(advice, fixes))


def _node_gone(finding: Finding, volume: Volume, view: View) -> Finding:
    """A local volume's provisioner needs the node in order to clean it."""
    node = volume.affinity.likely_node if volume.affinity else ""
    if not (volume.affinity and node and knows_nodes(view)):
        return finding
    if view.get(NODES, "", node) or nodes_fitting([volume.affinity], view):
        return finding
    evidence = f"it is on node {node}, which no longer exists"
    if finding.cause not in (Cause.DELETE_FAILED, Cause.DELETE_PENDING, Cause.PROVISIONER):
        return adding(finding, evidence)
    confirmed = "once you have confirmed that the machine is gone for good,"
    if volume.deleted is not None and (guard := guard_of(volume)):
        fix = drop_finalizer(f"{confirmed} remove that one finalizer", finding.ref, volume, guard)
    else:
        fix = Fix(
            f"{confirmed} delete the record; if it stays, explain it again",
            "delete",
            finding.ref,
            ("--wait=false",),
        )
    advice = (
        f"The provisioner cannot clean it without node {node}. Confirm that the machine is gone for good, and"
        " then remove the volume object. If the machine returns, the files are still on it."
    )
    return adding(finding, evidence, remedy=Remedy(advice, (fix,)))


def _released(volume: Volume, view: View) -> Verdict:
    def released(cause: Cause, evidence: str, related: tuple[Ref, ...] = ()) -> Verdict:
        former = [f"its claim was {volume.claim.namespace}/{volume.claim.name}"] if volume.claim else []
        return Verdict(State.RELEASED, cause, (evidence, *former), volume.phase_changed, related=related)

    if volume.policy == "Retain":
        if QUARANTINED in volume.annotations:
            return replace(released(Cause.QUARANTINED, _kept(volume)), remedy=_while_kept(volume))
        return released(Cause.RETAINED, "its claim is gone and its reclaim policy is Retain")
    if attached := _attached(volume, view):
        return released(attached.cause, attached.reason, attached.related)
    failure = latest_event(volume, DELETE_FAILED, view)
    if failure or volume.phase == "Failed":
        error = failure.message if failure else volume.message or "its phase is Failed"
        verdict = released(Cause.DELETE_FAILED, f"the disk could not be deleted: {error}")
        return replace(verdict, complaint=_complaint(volume, error))
    verdict = released(
        Cause.DELETE_PENDING, "the provisioner has neither deleted the disk nor reported an error"
    )
    verdict = view.unless_blind(verdict, ATTACHMENTS)
    return view.unless_blind(verdict, EVENTS, namespace=VOLUME_EVENTS_NAMESPACE)


def _team(volume: Volume, view: View, keys: tuple[str, ...]) -> Team | None:
    if volume.claim is None:
        return None
    namespace = view.get(NAMESPACES, "", volume.claim.namespace) if keys else None
    return shared(Team(volume.claim.namespace, owner_of(namespace, keys) or owner_of(volume, keys)))


class Volumes(Subject):
    route = "volumes"
    resources = (VOLUMES,)
    verdicts = _VERDICTS
    always_judged = True
    total_metrics = (_COUNT, _TOTAL_BYTES, _RELEASED_BYTES)
    object_metrics = (_SINCE, _BYTES)

    def verdict(self, resource: Resource[Any], record: Volume, view: View, context: Context) -> Verdict:
        if record.deleted is not None:
            return _deleted(record, view)
        if record.phase in ("Released", "Failed"):
            return _released(record, view)
        if record.phase == "Available":
            return Verdict(State.AVAILABLE, None, ("no claim is bound to it",), record.phase_changed)
        if record.phase != "Bound":
            return without_phase(record.phase)
        claim = record.claim
        evidence = f"it is bound to claim {claim.namespace}/{claim.name}" if claim else "it is Bound"
        related = (Ref(CLAIMS.key, claim.namespace, claim.name),) if claim else ()
        return Verdict(State.BOUND, None, (evidence,), record.phase_changed, related=related)

    def details(
        self, resource: Resource[Any], record: Volume, verdict: Verdict, view: View, context: Context
    ) -> dict[str, Any]:
        healthy = verdict.state in (State.BOUND, State.AVAILABLE)
        team = None if healthy else _team(record, view, context.owner_keys)
        hold = hold_over_volume(record, view) if verdict.state in (State.RELEASED, State.AVAILABLE) else None
        return {"bytes": record.bytes, "storage_class": record.storage_class, "team": team, "hold": hold}

    def elaborate(self, finding: Finding, record: Volume, view: View, context: Context) -> Finding:
        if finding.state is State.AVAILABLE and PROVISIONED_BY in record.annotations and not record.claim:
            evidence = "it was provisioned for a claim, so its claimRef has been cleared"
            advice = "Any claim may get its files. If they are not wanted, delete it and its disk by hand."
            return adding(finding, evidence, remedy=Remedy(advice))
        if finding.state not in (State.RELEASED, State.TERMINATING):
            return finding
        if finding.cause is Cause.RETAINED and DOUBT in record.annotations:
            finding = _with_doubt(finding, record)
        elif finding.cause is Cause.RETAINED and _is_static(record, view):
            finding = _by_hand(finding, record)
        elif finding.cause is Cause.RETAINED:
            finding = _with_origin(finding, record, view, context)
        if finding.cause is Cause.ATTACHED:
            finding = _with_detaching(finding, record, view)
        if finding.owner:
            finding = adding(finding, f"its owner is {finding.owner}")
        return with_notice(_node_gone(finding, record, view), record, view)

    def namespace_of(self, record: Volume, view: View) -> str | None:
        return record.claim.namespace if record.claim else None

    def totals(self, finding: Finding) -> list[Sample]:
        labels = (finding.storage_class, finding.state, finding.cause or "")
        size = finding.bytes or 0
        samples: list[Sample] = [(_COUNT, labels, 1), (_TOTAL_BYTES, labels, size)]
        if finding.state is State.RELEASED:
            samples.append(
                (_RELEASED_BYTES, (finding.team_namespace, finding.owner, labels[0], labels[2]), size)
            )
        return samples

    def series(self, finding: Finding) -> list[Sample]:
        labels = (finding.name, finding.uid, finding.storage_class, *finding.verdict_labels)
        size = [] if finding.bytes is None else [(_BYTES, labels[:2], finding.bytes)]
        return [(_SINCE, (*labels, finding.team_namespace, finding.owner), finding.since or 0), *size]
