"""Diagnoses an object that has no finding, such as a pod that storage does not block, or a removed claim."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from claimwatch.diagnose.blocked.failing import verdict_on
from claimwatch.diagnose.blocked.kubelet import came_late, sign_of_mounting
from claimwatch.diagnose.blocked.pods import waits_for_storage
from claimwatch.diagnose.blocked.stopping import cannot_be_killed
from claimwatch.diagnose.blocked.verdict import all_mounts, claim_mounts
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.errors import told
from claimwatch.diagnose.events import events_of, is_current
from claimwatch.diagnose.nodes import outage_of
from claimwatch.diagnose.subjects import subject_of
from claimwatch.diagnose.undo import fate_of, way_to_restore
from claimwatch.diagnose.view import Records, View, ref
from claimwatch.model.claims import CLAIMS
from claimwatch.model.events import ATTACH_FAILED, CREATE_FAILED, EVENTS, MOUNT_FAILED, PULLING, Event
from claimwatch.model.faults import LogReading
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.known_errors import Complaint, Operation
from claimwatch.model.nodes import NODES
from claimwatch.model.notices import RECLAIM
from claimwatch.model.pod_status import Failure, Start
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.scheduling import Obstacle
from claimwatch.model.text import NAMES_SHOWN, counted, listed
from claimwatch.model.units import format_duration
from claimwatch.model.verdicts import Cause, Finding, Fix, Ref, State, title
from claimwatch.model.volumes import ATTACHMENTS, KEPT_VOLUMES, RELEASED_VOLUMES, VOLUMES
from claimwatch.model.workloads import STATEFULSETS, Workload

_NOT_STORAGE = "storage is not the cause"
_LONG = 600  # seconds, for a mount
_NOT_YET = "no storage cause is known"
_CANNOT_TELL = "claimwatch cannot tell whether storage is the cause"
_STORAGE_WORDS = re.compile("volume|storage|disk", re.IGNORECASE)
_NO_CLAIM = "it names no claim"
_WARNINGS = (ATTACH_FAILED, *MOUNT_FAILED)
_NO_CONFIGURATION = re.compile(
    r'" : ((secret|configmap)s? "\S+" not found|.*references non-existent \w+ key)'
)


class Diagnosed(Protocol):
    """Records with their findings, at one moment."""

    @property
    def store(self) -> Records: ...

    @property
    def diagnoser(self) -> Diagnoser: ...

    @property
    def now(self) -> float: ...

    def finding(self, subject: Ref) -> Finding | None: ...


@dataclass
class Answer:
    title: str
    summary: str
    details: list[str] = field(default_factory=list)
    cause: Finding | None = None  # of another object, which is to be explained next
    fixes: tuple[Fix, ...] = ()
    log_of: Pod | None = None  # the pod whose last log would say more


def _after_warnings(events: list[Event], view: View) -> tuple[str, list[str]]:
    """Reads why a pod has not mounted its volumes. Only a missing Secret or ConfigMap clears storage."""
    lines = [
        f"its latest warning, {format_duration(max(view.now - each.time, 0))} ago, is: {each.message}"
        for each in events[:1]
    ]
    current = (each for each in events if each.reason in MOUNT_FAILED and is_current(each, view))
    named = [each for each in current if 'for volume "' in each.message]
    cleared = named and all(_NO_CONFIGURATION.search(each.message) for each in named)
    if cleared:
        return _NOT_STORAGE, [
            *lines,
            "Create that object or key in the pod's namespace, or correct its name.",
        ]
    return _NOT_YET, lines


def _deleted(pod: Pod, view: View) -> tuple[str, list[str]]:
    lines, stop = [f"it is {pod.describe()}"], pod.stop
    if stop is None:
        held = [f"it has no volume mounted, and waits for {listed('finalizer', pod.finalizers)}"]
        return _NOT_STORAGE, lines + (held if pod.finalizers else [])
    if outage := outage_of(pod.node, view):
        return _NOT_STORAGE, [*lines, f"that is {outage}"]
    if cannot_be_killed(pod, view):
        doing = (
            "the kubelet fails to stop it, as its events say; a fault in its network does that, or hung I/O"
        )
    elif stop.stopped is not None:
        doing = "its containers have stopped, and the kubelet has yet to unmount its volumes"
    elif view.passed(pod.deleted or 0):
        doing = (
            "its grace period is over, and it is not known to have stopped; hung I/O or an unmount does that"
        )
    else:
        doing = "its grace period has not ended"
    return _NOT_YET, [*lines, doing, *filter(None, [view.missing_fields(PODS) or view.blind_spot(NODES, "")])]


def _started(pod: Pod, view: View) -> tuple[str, list[str]]:
    lines = [f"it is {pod.describe()}"]
    if pod.live and (outage := outage_of(pod.node, view)):
        if not (pod.claims or pod.ephemeral_claims):
            return _NOT_STORAGE, [*lines, f"that is {outage}"]
        return "its node is down, and keeps its claims", [*lines, f"that is {outage}", outage.remedy().advice]
    if pod.progress is None:
        return _NOT_STORAGE, lines + (["it is Ready, and its volumes are mounted"] if pod.live else [])
    if not pod.live:
        return _NOT_YET, [*lines, "its status does not say why it failed"]
    unready = (
        "it is not Ready" if pod.progress.ready is False else "its status does not say whether it is Ready"
    )
    return _NOT_YET, [*lines, f"{unready}; a full disk or a mount that hangs would show only in its own log"]


def _failed(name: str, pod: Pod, failure: Failure, view: View, log: LogReading | None) -> Answer:
    """Answers for a pod with a container that has failed, from its status or else from its log."""
    verb = "keeps crashing" if failure.repeats else "has failed"
    lines = [
        f"it is {pod.describe()}",
        f"container {failure.container} {verb}, with exit code {failure.exit_code}",
    ]
    if failure.out_of_memory:
        return Answer(name, _NOT_STORAGE, [*lines, "it was killed for lack of memory"])
    fault = failure.fault or (log and log.fault)
    if fault and (verdict := verdict_on(pod, failure, fault, view)):
        label = f"{verdict.state}/{verdict.cause}"
        advice, fixes = verdict.remedy or (subject_of(PODS).verdicts[label].advice, ())
        lines = [lines[0], *verdict.evidence, advice]
        if failure.repeats and not failure.fault:
            lines.append(
                f"With terminationMessagePolicy: FallbackToLogsOnError, scan and alerts show it as {label}."
            )
        where = "status" if failure.fault else "log"
        return Answer(name, f"its {where} shows a storage error, {verdict.cause}", lines, fixes=fixes)
    if not failure.points:
        return Answer(
            name, _NOT_YET, [*lines, "that container is not seen to mount any of the pod's storage"]
        )
    if log is None:
        untold = "its status does not say why, and only `claimwatch explain` on a live cluster reads its log"
        return Answer(name, _CANNOT_TELL, [*lines, untold], log_of=pod)
    if log.problem:
        return Answer(name, _CANNOT_TELL, [*lines, f"its log cannot be read: {log.problem}"])
    return Answer(name, _CANNOT_TELL, [*lines, "the end of its last log shows no known storage error"])


def _unscheduled(pod: Pod, start: Start, view: View) -> tuple[str, list[str]]:
    said = f"the scheduler says: {start.scheduling_error}" if start.scheduling_error else "it has no node yet"
    volumes = filter(None, (each.volume for each in claim_mounts(pod, view)))
    # The scheduler may not even look at the other nodes, and then does not say why.
    pins = [
        f"volume {each.name} needs a node with {each.affinity}"
        for each in volumes
        if each.affinity and each.affinity.likely_node
    ]
    limited = start.obstacles & (Obstacle.VOLUME_AFFINITY | Obstacle.NO_DRIVER)
    if limited or (pins and Obstacle.UNKNOWN not in start.obstacles):
        limit = "its volumes limit it to nodes that lack something else"
        step = (
            "Make room on a node that its volumes can reach, relax what keeps it off that node, or add one"
            " there. A volume cannot move, and a new claim is an empty disk."
        )
        return "storage is only part of the cause", [said, limit, *pins, step]
    if "unbound immediate" in said and all(each.claim.phase == "Bound" for each in claim_mounts(pod, view)):
        step = "If it stays so for over five minutes, delete the pod, or restart kube-scheduler."
        return _NOT_YET, [said, "its claims are Bound by now, and the scheduler has not looked again", step]
    cleared = start.obstacles in (Obstacle.NONE, Obstacle.OTHER) and not _STORAGE_WORDS.search(said)
    return _NOT_STORAGE if cleared else _NOT_YET, [said]


def _progress(pod: Pod, view: View) -> tuple[str, list[str]]:
    """Whether storage is cleared, and what the pod is doing."""
    start = pod.start
    if pod.deleted is not None:
        return _deleted(pod, view)
    if start is None:
        return _started(pod, view)
    if start.mount_error:
        return _NOT_YET, [f"a container cannot be given one of its volumes: {start.mount_error}"]
    if pod.has_mounted:
        doing = (
            f"a container reports {start.waiting_for}" if start.waiting_for else "its containers are starting"
        )
        # An init container that runs for long may well be waiting for its disk.
        summary = _NOT_STORAGE if start.waiting_for else _NOT_YET
        return summary, [f"its volumes are mounted on node {pod.node}, and {doing}"]
    if pod.gated:
        return _NOT_STORAGE, ["a scheduling gate holds it back"]
    if missing := view.missing_fields(PODS):
        return _NOT_YET, [missing]
    if not pod.node:
        return _unscheduled(pod, start, view)
    if outage := outage_of(pod.node, view):
        return _NOT_STORAGE, [f"it is on {outage}"]
    return _unmounted(pod, start, view)


def _hindrances(pod: Pod, view: View) -> Iterator[str]:
    """Yields what may hold up its mounts, and gives no verdict."""
    for mount in claim_mounts(pod, view):
        if len(mount.names_in(pod)) > 1:
            yield (
                f"it lists claim {mount.claim.name} twice, and a kubelet may then wait for ever. List it"
                " once, and mount that volume in both places."
            )
        for each in mount.attachments(view) if mount.is_single_node else ():
            if each.node != pod.node and each.deleted is not None:
                yield f"node {each.node} is still detaching {mount}. Wait: that takes a minute or two."


def _unmounted(pod: Pod, start: Start, view: View) -> tuple[str, list[str]]:
    if sign := sign_of_mounting(pod, start, view):
        doing = "is pulling an image" if sign.reason == PULLING else "fails to set up its sandbox or network"
        return _NOT_STORAGE, [f"its volumes are mounted on node {pod.node}, and the kubelet {doing}"]
    age = f"it has been on node {pod.node} for {format_duration(view.now - (start.since or view.now))}"
    events, mounts = events_of(pod, view, *_WARNINGS), all_mounts(pod, view)
    summary, warnings = _after_warnings(events, view)
    if late := next((each for each in mounts if events and came_late(events[0], pod, each, view)), None):
        ago = format_duration(view.now - events[0].time)
        warnings = [
            f"driver {late.driver} was missing {ago} ago, and has come since",
            "nothing shows yet that it has mounted; a mount that hangs gives no event for minutes",
        ]
    hindrances = list(_hindrances(pod, view))
    if mounts and summary != _NOT_STORAGE and not hindrances and view.now - (start.since or view.now) > _LONG:
        hindrances = [
            "A mount may hang. Read the kubelet's log there; if it shows no progress, restart the kubelet."
        ]
    warnings += hindrances
    needed = (VOLUMES, ATTACHMENTS, NODES) if pod.claims or pod.ephemeral_claims else ()
    unread = [spot for each in needed if (spot := view.blind_spot(each, ""))]
    return _NOT_YET if unread else summary, [age, *warnings, *unread]


def without_claims(subject: Ref, source: Diagnosed, pod: Pod | None) -> Answer:
    """Answers for a StatefulSet or a pod that is not kept: it has no storage, or is well and has no claim."""
    name = title(source.diagnoser.resources[subject.resource].kind, subject)
    if pod is None:
        return Answer(name, _NOT_STORAGE, [_NO_CLAIM])
    view, lines = View(source.store, source.now), [_NO_CLAIM, f"it is {pod.describe()}"]
    current = [each for each in events_of(pod, view, *_WARNINGS) if pod.start and is_current(each, view)]
    summary, warnings = _after_warnings(current, view) if current else (_NOT_STORAGE, [])
    if current and summary != _NOT_STORAGE:
        complaint = Complaint(Operation.MOUNT, current[0].message, node=pod.node)
        if known := source.diagnoser.errors.best(complaint):
            warnings += told(known, complaint, {"namespace": pod.namespace, "name": pod.name})
    return Answer(name, summary, lines + warnings)


def _of_pod(pod: Pod, source: Diagnosed, log: LogReading | None) -> Answer:
    name, view = title(PODS.kind, ref(PODS, pod)), View(source.store, source.now)
    claims = {
        each: source.finding(Ref(CLAIMS.key, pod.namespace, each))
        for each in pod.claims + pod.ephemeral_claims
    }
    for claim in filter(None, claims.values() if waits_for_storage(pod) else ()):
        record = source.store.get(*claim.ref)
        if record and record.phase in ("Pending", "Lost") and claim.cause is not Cause.POD_UNSCHEDULABLE:
            return Answer(name, f"it waits for claim {claim.name}", cause=claim)
    if pod.failure and not waits_for_storage(pod) and not (pod.live and outage_of(pod.node, view)):
        answer = _failed(name, pod, pod.failure, view, log if log and log.pod_uid == pod.uid else None)
    else:
        answer = Answer(name, *_progress(pod, view))
    absent = "cannot be read" if view.blind_spot(CLAIMS, pod.namespace) else "is missing"
    states = [
        f"claim {each} is {found.verdict}" if found else f"claim {each} {absent}"
        for each, found in claims.items()
    ]
    answer.details = answer.details + states if claims else [_NO_CLAIM, *answer.details]
    broken = (each for each in claims.values() if each and each.is_broken and each.state is not State.PENDING)
    answer.cause = next(broken, None)
    if answer.cause and answer.summary == _NOT_STORAGE:
        answer.summary = f"claim {answer.cause.name} needs attention"
    return answer


def _deleted_claim(workload: Workload, ordinals: Iterable[int], source: Diagnosed) -> Finding | None:
    """Finds a claim whose deletion keeps the StatefulSet from making one of those pods."""
    names = (f"{prefix}-{ordinal}" for ordinal in ordinals for prefix in workload.claim_prefixes)
    findings = (source.finding(Ref(CLAIMS.key, workload.namespace, name)) for name in names)
    return next((each for each in findings if each and each.state is State.TERMINATING), None)


def _unsettled(pods: Iterable[Pod]) -> dict[str, Pod]:
    return {pod.name: pod for pod in sorted(pods, key=lambda each: each.name) if pod.progress or pod.deleted}


def answer_for_pods(
    name: str, namespace: str, pods: Collection[Pod], source: Diagnosed, log: LogReading | None
) -> Answer:
    """Answers for a controller from its pods. It clears storage only if it has some, and each one does."""
    view, waiting, answers = View(source.store, source.now), _unsettled(pods), {}
    for pod in waiting.values():
        finding = source.finding(ref(PODS, pod))
        answer = answers[pod.name] = Answer("", "", cause=finding) if finding else _of_pod(pod, source, log)
        if answer.cause:
            return Answer(name, f"it waits for {listed('pod', waiting)}", cause=answer.cause)
    unsettled = f", {len(waiting):,} of them not Ready or being deleted" if waiting else ""
    details = [f"it has {counted(len(pods), 'pod')} with claims{unsettled}"]
    details += [f"pod {pod}: {'; '.join(each.details)}" for pod, each in list(answers.items())[:NAMES_SHOWN]]
    unread = [spot for each in (PODS, EVENTS) if (spot := view.blind_spot(each, namespace))]
    summaries = (each.summary for each in answers.values() if each.summary != _NOT_STORAGE)
    summary = next(summaries, _NOT_YET if unread or view.missing_fields(PODS) or not pods else _NOT_STORAGE)
    log_of = next((each.log_of for each in answers.values() if each.log_of), None)
    fixes = tuple(fix for each in answers.values() for fix in each.fixes)
    return Answer(name, summary, details + unread, fixes=fixes[:NAMES_SHOWN], log_of=log_of)


def _of_statefulset(workload: Workload, source: Diagnosed, log: LogReading | None) -> Answer:
    name, view = title(STATEFULSETS.kind, ref(STATEFULSETS, workload)), View(source.store, source.now)
    pods = {
        pod.name: pod
        for pod in view.every(PODS, workload.namespace)
        if pod.owner and pod.owner.uid == workload.uid
    }
    answer = answer_for_pods(name, workload.namespace, pods.values(), source, log)
    if answer.cause:
        return answer
    absent = (each for each in workload.ordinals or () if f"{workload.name}-{each}" not in pods)
    lacking = list(islice(absent, NAMES_SHOWN))
    if claim := _deleted_claim(workload, lacking, source):
        return Answer(name, f"it waits for claim {claim.name} to go", cause=claim)
    answer.details[1:1] = [f"pod {workload.name}-{each} does not exist" for each in lacking[:1]]
    answer.details += [
        f"its latest warning is: {each.message}" for each in events_of(workload, view, CREATE_FAILED)[:1]
    ]
    if lacking and not _unsettled(pods.values()):
        answer.summary = _NOT_YET
    return answer


def _of_removed(subject: Ref, kind: str, view: View) -> Answer | None:
    volumes = dict(view.linked(KEPT_VOLUMES, subject.namespace, f"{kind}/{subject.namespace}/{subject.name}"))
    if subject.resource == CLAIMS.key:
        volumes |= view.linked(RELEASED_VOLUMES, subject.namespace, subject.name)
    if not volumes:
        return None
    latest = sorted(volumes.values(), key=lambda volume: -(volume.phase_changed or 0))[:3]
    details = [fate_of(volume) for volume in latest]
    if latest[0].policy == "Retain":
        details.append(f"to get it back, {way_to_restore(latest[0])}")
    by_us = QUARANTINED in latest[0].annotations and RECLAIM not in latest[0].annotations
    return Answer(
        title(kind, subject), "claimwatch has removed it" if by_us else "it has been deleted", details
    )


def answer_for(subject: Ref, source: Diagnosed, log: LogReading | None = None) -> Answer | None:
    """Answers for a pod, a StatefulSet or something removed. None if there is nothing particular to say."""
    record, resource = source.store.get(*subject), source.diagnoser.resources[subject.resource]
    if record is None:
        removable = resource.namespaced and subject_of(resource).always_judged
        return _of_removed(subject, resource.kind, View(source.store, source.now)) if removable else None
    if source.diagnoser.namespaces and subject.namespace not in source.diagnoser.namespaces:
        return None
    if isinstance(record, Pod):
        return (
            without_claims(subject, source, record) if record.is_only_plugin else _of_pod(record, source, log)
        )
    return _of_statefulset(record, source, log) if isinstance(record, Workload) else None
