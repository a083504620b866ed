"""Why a pod that has a node has not got its volumes."""

from claimwatch.diagnose.blocked.holders import rivalry
from claimwatch.diagnose.blocked.verdict import Mount, waited
from claimwatch.diagnose.events import events_of
from claimwatch.diagnose.nodes import outage_of
from claimwatch.diagnose.view import View, ref
from claimwatch.model.events import ATTACH_FAILED, MOUNT_FAILED, Event
from claimwatch.model.nodes import CSI_NODES, NODES
from claimwatch.model.pods import PODS, Pod, Start
from claimwatch.model.verdicts import Cause, Ref, Remedy, Verdict
from claimwatch.model.volumes import ATTACHMENTS, ATTACHMENTS_BY_VOLUME, Attachment

_UNREGISTERED = "not found in the list of registered CSI drivers"
_REPEATED_WITHIN = 900  # the kubelet retries every two minutes, and may report only every five


def _attachments(mount: Mount, view: View) -> list[Attachment]:
    return sorted(view.linked(ATTACHMENTS_BY_VOLUME, "", mount.claim.volume).values(), key=lambda a: a.name)


def _own_attachment(pod: Pod, mount: Mount, view: View) -> Attachment | None:
    return next((each for each in _attachments(mount, view) if each.node == pod.node), None)


def _via(attachment: Attachment | None, node: str) -> tuple[Ref, ...]:
    return (*([ref(ATTACHMENTS, attachment)] if attachment else ()), Ref(NODES.key, "", node))


def _elsewhere(pod: Pod, mount: Mount, view: View) -> Attachment | None:
    own = _own_attachment(pod, mount, view)
    if not mount.is_single_node or (own and own.attached):
        return None
    return next((each for each in _attachments(mount, view) if each.node != pod.node), None)


def _detach_error(attachment: Attachment) -> tuple[str, ...]:
    error = attachment.detach_error
    return () if error is None else (f"{attachment.attacher} fails to detach it: {error}",)


def node_down(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    attachment = _elsewhere(pod, mount, view)
    if attachment is None or not (outage := outage_of(attachment.node, view)):
        return None
    evidence = (f"{mount} is still attached to {outage}", *_detach_error(attachment))
    via = _via(attachment, outage.name)
    return mount.blocked(Cause.NODE_DOWN, *evidence, node=outage.name, via=via, remedy=outage.remedy())


def _held_by(
    pod: Pod, holder: Pod, mount: Mount, view: View, attachment: Attachment | None
) -> Verdict | None:
    if holder.deleted is not None and not waited(holder.deleted, view):
        return None
    more, remedy = rivalry(pod, holder, view)
    return mount.blocked(
        Cause.ATTACHED_ELSEWHERE,
        f"{mount} can be on one node only, and pod {holder.name} has it on node {holder.node}",
        *more,
        *filter(None, (view.blind_spot(each, "") for each in (ATTACHMENTS, NODES))),
        node=holder.node,
        via=(*_via(attachment, holder.node), ref(PODS, holder)),
        remedy=remedy,
    )


def attached_elsewhere(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    attachment = _elsewhere(pod, mount, view)
    if attachment is None:
        return None
    if holder := next((each for each in mount.other_pods(pod, view) if each.node == attachment.node), None):
        return _held_by(pod, holder, mount, view, attachment)
    if attachment.detach_error is None and not waited(max(start.since or 0, attachment.deleted or 0), view):
        return None
    evidence = f"{mount} is still attached to node {attachment.node}, where no pod names the claim"
    remedy = Remedy(
        f"Find out why it is not detached: read the logs of the attacher of {attachment.attacher}, and of the"
        f" kubelet on node {attachment.node}. Before you detach it, confirm that it is not mounted there."
    )
    return mount.blocked(
        Cause.ATTACHED_ELSEWHERE,
        evidence,
        *_detach_error(attachment),
        node=attachment.node,
        via=_via(attachment, attachment.node),
        remedy=remedy,
    )


def used_elsewhere(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    """What the pods alone show, to an account that may not read attachments."""
    if not mount.is_single_node or view.sees(ATTACHMENTS, "") or not waited(start.since, view):
        return None
    holders = [each for each in mount.other_pods(pod, view) if each.has_mounted]
    if not holders or any(each.node == pod.node for each in holders):
        return None
    return _held_by(pod, holders[0], mount, view, None)


def _report(pod: Pod, mount: Mount, view: View, *reasons: str) -> Event | None:
    """The latest event that is about this claim, and not about a Secret, say."""
    events = events_of(pod, view, *reasons)
    marks = (
        f'for volume "{mount.claim.volume}"',
        f"error processing PVC {pod.namespace}/{mount.claim.name}:",
    )
    ours = next((event for event in events if any(mark in event.message for mark in marks)), None)
    # Its error has passed if the kubelet has long been complaining only of another volume.
    latest = next((event for event in events if 'for volume "' in event.message), ours)
    return ours if ours and latest and latest.time - ours.time < _REPEATED_WITHIN else None


def _unregistered(pod: Pod, mount: Mount, view: View) -> tuple[str, ...]:
    registered = view.get(CSI_NODES, "", pod.node) if mount.driver else None
    if registered is None or mount.driver in registered.drivers:
        return ()
    return (f"driver {mount.driver} is not registered on node {pod.node}",)


def attach_failed(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    own = _own_attachment(pod, mount, view)
    if own and own.deleted is not None:  # a new one cannot be made until this has gone
        errors = _detach_error(own)
    elif own:
        errors = (
            ()
            if own.attached or own.attach_error is None
            else (f"{own.attacher} reports: {own.attach_error}",)
        )
    else:
        event = None if view.sees(ATTACHMENTS, "") else _report(pod, mount, view, ATTACH_FAILED)
        errors = (event.message,) if event and "Attach failed" in event.message else ()
    if not errors:
        return None
    behind = _unregistered(pod, mount, view)
    return mount.blocked(
        Cause.ATTACH_FAILED,
        f"{mount} cannot be attached to node {pod.node}",
        *errors,
        *behind,
        node=pod.node,
        via=_via(own, pod.node),
        remedy=Remedy(f"Get the driver's node plugin running on node {pod.node}.") if behind else None,
    )


def driver_missing(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    event = _report(pod, mount, view, *MOUNT_FAILED)
    said = (
        (f"on node {pod.node}, the kubelet says: {event.message}",)
        if event and _UNREGISTERED in event.message
        else ()
    )
    if not (evidence := _unregistered(pod, mount, view) + said):
        return None
    via = _via(_own_attachment(pod, mount, view), pod.node)
    return mount.blocked(
        Cause.DRIVER_MISSING, f"{mount} cannot be mounted", *evidence, node=pod.node, via=via
    )


def mount_failed(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    own = _own_attachment(pod, mount, view)
    event = _report(pod, mount, view, *MOUNT_FAILED)
    if event is None:
        return None
    evidence = f"the kubelet on node {pod.node} cannot mount claim {mount.claim.name}: {event.message}"
    return mount.blocked(Cause.MOUNT_FAILED, evidence, node=pod.node, via=_via(own, pod.node))


def attach_pending(pod: Pod, start: Start, mount: Mount, view: View) -> Verdict | None:
    own = _own_attachment(pod, mount, view)
    if own is None or (own.attached and own.deleted is None) or not waited(own.deleted or own.created, view):
        return None
    task = "attach" if own.deleted is None else "finish an earlier detach of"
    evidence = f"{own.attacher} has not answered the request to {task} {mount} on node {pod.node}"
    return mount.blocked(Cause.ATTACH_PENDING, evidence, node=pod.node, via=_via(own, pod.node))
