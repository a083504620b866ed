"""Why a claim is Pending. Objects are asked first and events second."""

from collections.abc import Mapping
from itertools import chain, islice

from msgspec.structs import replace

from claimwatch.diagnose.copies import clone_is_refused, complaint_of, has_failed
from claimwatch.diagnose.events import behind_echo, events_of, latest_event, telling
from claimwatch.diagnose.fixes import patch
from claimwatch.diagnose.subject import Entry, adding
from claimwatch.diagnose.undo import kept_until, way_to_restore
from claimwatch.diagnose.view import View, first, ref, refs
from claimwatch.model.claims import CLAIMS, SELECTED_NODE, Claim
from claimwatch.model.classes import CLASSES, StorageClass
from claimwatch.model.events import EVENTS, PROVISIONING, PROVISIONING_FAILED
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.known_errors import Complaint, Operation
from claimwatch.model.nodes import NODES
from claimwatch.model.pods import LIVE_PODS, PODS, Pod
from claimwatch.model.resources import Resource
from claimwatch.model.scheduling import Obstacle
from claimwatch.model.snapshots import SNAPSHOTS, Snapshot
from claimwatch.model.text import NAMES_SHOWN, listed
from claimwatch.model.units import format_bytes
from claimwatch.model.verdicts import Cause, Finding, Fix, Ref, Remedy, State, Verdict
from claimwatch.model.volumes import SPARE_VOLUMES, VOLUMES, Volume

PENDING_VERDICTS = {
    "pending/volume_unavailable": Entry(
        "The volume that it names is missing, does not fit, or is reserved for another claim",
        "Create the volume, or make the claim again with the right volumeName, or with none, which gives an"
        " empty disk. A volume reserved for another claim holds that claim's data.",
    ),
    "pending/no_default_class": Entry(
        "It names no class, and there is no default",
        "Mark a StorageClass as the default, or name one in the claim.",
    ),
    "pending/class_missing": Entry(
        "Its class does not exist", "Create the StorageClass, or make the claim again with one that exists."
    ),
    "pending/no_matching_volume": Entry(
        "It needs a static volume and has none. With late binding, only once a pod wants it",
        "Create a volume of its class, size and access modes, or use a class that provisions.",
    ),
    "pending/source_unavailable": Entry(
        "The snapshot or claim that it copies is missing, unready or deleted",
        "Make its source ready, or make the claim again from another source.",
    ),
    "pending/node_gone": Entry(
        "The node selected for it does not exist",
        "Remove the selected-node annotation, so that the scheduler picks another node.",
    ),
    "pending/provisioning_failed": Entry(
        "The driver has reported an error",
        "Fix what the driver reports; it keeps retrying. If the fault is in the claim or its class, make that"
        " one again, since neither can be edited.",
    ),
    "pending/scheduler_bypassed": Entry(
        "It binds late, and its pod was given a `nodeName`, so no node is ever selected",
        "Give the pod a nodeSelector in place of nodeName.",
    ),
    "pending/no_capacity": Entry(
        "It binds late, and no node has room for it",
        "Free or add storage where the pod may run, or make the claim again with a smaller size.",
    ),
    "pending/pod_unschedulable": Entry(
        "It binds late, and its pod has no node",
        "The claim is only waiting. Fix what keeps the pod from being scheduled.",
    ),
    "waiting/first_consumer": Entry(
        "It binds late, and no ungated live pod wants it. Healthy for any length of time",
        "Nothing to do: it binds when a pod needs it.",
    ),
    "pending/populating": Entry(
        "A volume populator is responsible for it",
        "Wait: filling can take hours. If nothing moves, check the populator's logs.",
    ),
    "pending/provisioning": Entry(
        "The driver is at work", "Wait. If it takes more than a few minutes, check the driver's logs."
    ),
    "pending/provisioner_silent": Entry(
        "No driver has reacted", "Check that the CSI driver's controller is installed and running."
    ),
}
_NEEDS_STATIC = (Cause.NO_MATCHING_VOLUME, Cause.NO_DEFAULT_CLASS, Cause.CLASS_MISSING)
_MOST_COMPARED = 20
_MAKE_ONE_FIT = "If such a volume was meant for it, make the two agree in class, size, access modes and mode."
_MAKE_NAMED_FIT = (
    "Change the volume, or make the claim again, so that the two agree. A claim that names no class gets the"
    ' default one, and storageClassName: "" asks for none.'
)
_IF_FITTING = "Compare such a volume's labels with the claim's selector, and its node with the pod's."
_IF_RELEASED = (
    "A Released volume never binds again by itself. If its old data may go to this claim, put this claim's"
    " name in its claimRef and clear the UID."
)


def _pending(
    cause: Cause, *evidence: str, related: tuple[Ref, ...] = (), remedy: Remedy | None = None
) -> Verdict:
    return Verdict(State.PENDING, cause, evidence, related=related, remedy=remedy)


def _misfit(volume: Volume, claim: Claim) -> str | None:
    if volume.claim:
        # Kubernetes checks nothing else once the volume is reserved.
        if volume.claim.is_for(claim):
            return None
        return (
            f"is reserved for claim {volume.claim.namespace}/{volume.claim.name} with UID {volume.claim.uid}"
        )
    if volume.deleted is not None:
        return "is being deleted"
    if (volume.bytes or 0) < (claim.bytes or 0):
        return f"has only {format_bytes(volume.bytes or 0)}"
    if volume.storage_class != (claim.storage_class or ""):
        return f"is of class {volume.storage_class!r}, not {claim.storage_class or ''!r}"
    if volume.volume_mode != claim.volume_mode:
        return f"has volume mode {volume.volume_mode}"
    if volume.attributes_class != claim.attributes_class:
        return f"has attributes class {volume.attributes_class!r}, not {claim.attributes_class!r}"
    if missing := sorted(set(claim.access_modes) - set(volume.access_modes)):
        return f"lacks {listed('access mode', missing)}"
    return None


def _rebinding(volume: Volume, heir: Claim | None) -> Remedy:
    """For a volume whose claim was deleted, and made again under the same name or as `heir`."""
    if QUARANTINED in volume.annotations:
        return Remedy(f"claimwatch keeps it {kept_until(volume)}. To get it back, {way_to_restore(volume)}.")
    edit = (
        "put this claim's name in its claimRef and clear the UID"
        if heir
        else "clear only the UID in its claimRef"
    )
    advice = (
        f"Confirm that the volume's data belongs to this claim. Then {edit}, which keeps it reserved for this"
        " name. Dropping volumeName instead would give an empty disk."
    )
    purpose = "once you have confirmed that its data belongs to this claim, let the volume bind to it"
    name = {"namespace": heir.namespace, "name": heir.name} if heir else {}
    fix = patch(
        purpose, ref(VOLUMES, volume), {"spec": {"claimRef": {**name, "uid": None, "resourceVersion": None}}}
    )
    return Remedy(advice, (fix._replace(retain=() if volume.policy == "Retain" else (volume.name,)),))


def _named_volume(claim: Claim, view: View) -> Verdict | None:
    volume = view.get(VOLUMES, "", claim.volume)
    if volume is None:
        verdict = _pending(Cause.VOLUME_UNAVAILABLE, f"it names volume {claim.volume}, which does not exist")
        return view.unless_blind(verdict, VOLUMES)
    if not (misfit := _misfit(volume, claim)):
        return None
    related, evidence = (ref(VOLUMES, volume),), f"it names volume {volume.name}, which {misfit}"
    namesake = volume.claim and volume.claim[:2] == (claim.namespace, claim.name)
    if volume.claim and (namesake or volume.phase == "Released") and volume.deleted is None:
        earlier = "that claim was deleted, and the volume's claimRef still has its UID"
        remedy = _rebinding(volume, None if namesake else claim)
        return _pending(Cause.VOLUME_UNAVAILABLE, evidence, earlier, related=related, remedy=remedy)
    fit = None if volume.claim or volume.deleted is not None else Remedy(_MAKE_NAMED_FIT)
    return _pending(Cause.VOLUME_UNAVAILABLE, evidence, related=related, remedy=fit)


def class_of(claim: Claim, view: View) -> StorageClass | None:
    if claim.storage_class is None:
        defaults = (each for each in view.every(CLASSES) if each.is_default)
        return min(defaults, key=lambda each: (-(each.created or 0), each.name), default=None)
    return view.get(CLASSES, "", claim.storage_class) if claim.storage_class else None


def _without_class(claim: Claim, view: View) -> Verdict:
    if claim.storage_class == "":
        return _pending(Cause.NO_MATCHING_VOLUME, 'class "" asks for a static volume, and none has bound')
    if claim.storage_class is None:
        verdict = _pending(Cause.NO_DEFAULT_CLASS, "it names no StorageClass, and none is the default")
    else:
        verdict = _pending(Cause.CLASS_MISSING, f"StorageClass {claim.storage_class} does not exist")
    return view.unless_blind(verdict, CLASSES)


def _unavailable_source(claim: Claim, view: View) -> Verdict | None:
    source = claim.source
    if source is None or claim.source_elsewhere or not (source.is_snapshot or source.is_claim):
        return None
    resource: Resource[Claim | Snapshot] = SNAPSHOTS if source.is_snapshot else CLAIMS
    what = f"its source, {resource.kind} {source.name},"
    found: Claim | Snapshot | None = view.get(resource, claim.namespace, source.name)
    if found is None:
        return view.unless_blind(_pending(Cause.SOURCE_UNAVAILABLE, f"{what} does not exist"), resource)
    if found.deleted is not None and not (isinstance(found, Snapshot) and found.outlasts_restores):
        fault = "is being deleted"
    elif isinstance(found, Claim):
        fault = "" if found.phase == "Bound" else "is not Bound"
    else:
        fault = "" if found.ready else "is not ready" + (f": {found.error}" if found.error else "")
    if not fault:
        return None
    hopeless = clone_is_refused(claim, found, view) if isinstance(found, Claim) else has_failed(found, view)
    remedy = Remedy("It will never finish. Make the claim again from another source.") if hopeless else None
    verdict = _pending(
        Cause.SOURCE_UNAVAILABLE, f"{what} {fault}", related=(ref(resource, found),), remedy=remedy
    )
    return replace(verdict, complaint=complaint_of(found, view)) if isinstance(found, Snapshot) else verdict


def _provisioning_failed(claim: Claim, driver: str, view: View) -> Verdict | None:
    errors = events_of(claim, view, PROVISIONING_FAILED)
    if not errors:
        return None
    node = claim.annotations.get(SELECTED_NODE, "")
    complaint = Complaint(Operation.PROVISION, telling(errors), driver, node=node)
    if not errors[0].is_echo:
        said = (f"{driver} reports: {errors[0].message}",)
        return Verdict(State.PENDING, Cause.PROVISIONING_FAILED, said, complaint=complaint)
    remedy = Remedy(
        "Look in the provisioner's logs for its first error. Most often the driver cannot reach its storage"
        " system. Making the claim again does not help."
    )
    evidence = behind_echo(errors, driver)
    return Verdict(State.PENDING, Cause.PROVISIONING_FAILED, evidence, remedy=remedy, complaint=complaint)


def _obstacles(pods: Mapping[str, Pod]) -> Obstacle:
    pod = first(pods)
    return pod.start.obstacles if pod and pod.start else Obstacle.NONE


def _no_node_selected(wanting: Mapping[str, Pod], storage_class: StorageClass, view: View) -> Verdict:
    if placed := {name: pod for name, pod in wanting.items() if pod.node}:
        evidence = (
            f"{listed('pod', placed)} got a nodeName without the scheduler, so no node is ever selected"
        )
        return _pending(Cause.SCHEDULER_BYPASSED, evidence, related=refs(PODS, placed))
    if pod := first(wanting):
        why = f": {pod.scheduling_error}" if pod.scheduling_error else ""
        if Obstacle.NO_ROOM in _obstacles(wanting):
            evidence = (
                f"{storage_class.provisioner} has no room for it on any node that pod {pod.name} could use"
            )
            return _pending(Cause.NO_CAPACITY, evidence + why, related=refs(PODS, wanting))
        evidence = f"it binds once pod {pod.name} is scheduled, and that pod has no node{why}"
        return _pending(Cause.POD_UNSCHEDULABLE, evidence, related=refs(PODS, wanting))
    evidence = f"StorageClass {storage_class.name} binds only for a pod, and none is ready to be scheduled"
    return view.unless_blind(Verdict(State.WAITING, Cause.FIRST_CONSUMER, (evidence,)), PODS, EVENTS)


def _with_class(claim: Claim, storage_class: StorageClass, pods: Mapping[str, Pod], view: View) -> Verdict:
    wanting = {name: pod for name, pod in pods.items() if not pod.gated}
    # The scheduler looks for a static volume only on nodes that the pod otherwise fits.
    never_looked = storage_class.binds_late and _obstacles(wanting) == Obstacle.OTHER
    if not storage_class.provisions and (wanting or not storage_class.binds_late) and not never_looked:
        evidence = f"StorageClass {storage_class.name} has no provisioner, and no static volume has bound"
        return _pending(Cause.NO_MATCHING_VOLUME, evidence)
    if verdict := _unavailable_source(claim, view):
        return verdict
    node = claim.annotations.get(SELECTED_NODE)
    if node and view.get(NODES, "", node) is None:
        verdict = _pending(Cause.NODE_GONE, f"node {node} was selected for it and does not exist")
        purpose = "have the scheduler choose again"
        fix = Fix(purpose, "annotate", ref(CLAIMS, claim), (f"{SELECTED_NODE}-",))
        remedy = Remedy(PENDING_VERDICTS["pending/node_gone"].advice, (fix,))
        return view.unless_blind(replace(verdict, remedy=remedy), NODES)
    driver = storage_class.provisioner
    if verdict := _provisioning_failed(claim, driver, view):
        return verdict
    if storage_class.binds_late and not node:
        return _no_node_selected(wanting, storage_class, view)
    if claim.source and not (claim.source.is_claim or claim.source.is_snapshot):
        return _pending(
            Cause.POPULATING, f"a populator fills it from {claim.source.kind} {claim.source.name}"
        )
    if latest_event(claim, PROVISIONING, view):
        verdict = _pending(Cause.PROVISIONING, f"{driver} has begun and has reported no error")
    else:
        verdict = _pending(Cause.PROVISIONER_SILENT, f"there is no sign that {driver} has seen the claim")
    return view.unless_blind(verdict, EVENTS)


def pending_claim(claim: Claim, view: View) -> Verdict:
    storage_class = class_of(claim, view)
    pods = view.linked(LIVE_PODS, claim.namespace, claim.name)
    verdict = _named_volume(claim, view) if claim.volume else None
    if verdict is None:
        verdict = (
            _with_class(claim, storage_class, pods, view) if storage_class else _without_class(claim, view)
        )
    if claim.volume and verdict.state is State.WAITING:  # a volume that is named binds without a pod
        evidence = f"it names volume {claim.volume}, which seems to fit and has not been bound"
        remedy = Remedy("If it stays so, read the claim's events and check kube-controller-manager.")
        verdict = _pending(Cause.VOLUME_UNAVAILABLE, evidence, remedy=remedy)
    if verdict.state is State.UNKNOWN:
        failure = latest_event(claim, PROVISIONING_FAILED, view)
        known = "it is Pending" + (f", and its last error was: {failure.message}" if failure else "")
        return replace(verdict, evidence=(*verdict.evidence, known))
    since = claim.created
    if since is not None and storage_class and storage_class.binds_late and pods:
        since = max(since, min(pod.created or since for pod in pods.values()))
    return replace(verdict, since=since)


def _why_not(volume: Volume, claim: Claim) -> tuple[str, str]:
    if claim.volume:
        return "is free, and may be the one that was meant", ""
    if volume.phase == "Released":
        return "is Released", _IF_RELEASED
    if misfit := _misfit(volume, claim):
        return f"is free, but {misfit}", _MAKE_ONE_FIT
    return "is free, and fits in class, size and modes", _IF_FITTING


def with_spare_volumes(finding: Finding, claim: Claim, view: View, advice: str) -> Finding:
    """Says why free volumes do not bind to it: those of its class, or else those of other classes."""
    misnamed = finding.cause is Cause.VOLUME_UNAVAILABLE and not view.get(VOLUMES, "", claim.volume)
    if not (misnamed or finding.cause in _NEEDS_STATIC):
        return finding
    own = view.linked(SPARE_VOLUMES, "", claim.storage_class or "").values()
    others = (view.linked(SPARE_VOLUMES, "", each).values() for each in view.values(SPARE_VOLUMES, ""))
    spare = [
        each
        for each in islice(own or chain.from_iterable(others), _MOST_COMPARED)
        if QUARANTINED not in each.annotations and (own or each.phase == "Available")
    ]
    steps: dict[str, None] = {}
    for volume in sorted(spare, key=lambda each: (bool(_misfit(each, claim)), each.name))[:NAMES_SHOWN]:
        why, step = _why_not(volume, claim)
        steps[step] = None
        remedy = Remedy(" ".join([*steps, f"Otherwise: {advice[0].lower()}{advice[1:]}"]) if step else advice)
        finding = adding(finding, f"volume {volume.name} {why}", remedy=remedy)
    return finding
