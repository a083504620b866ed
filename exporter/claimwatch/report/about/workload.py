"""A Deployment, a Job or a Tekton run: whether storage holds up its pods, and what its claims are."""

from collections.abc import Iterator

from claimwatch.diagnose.answers import Answer, answer_for_pods
from claimwatch.diagnose.view import View, ref
from claimwatch.model.claims import CLAIMS
from claimwatch.model.faults import LogReading
from claimwatch.model.pods import PODS, Pod
from claimwatch.model.quotas import QUOTAS
from claimwatch.model.records import Owner, Record
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Ref, title
from claimwatch.model.workloads import DEPLOYMENTS, JOBS, STATEFULSETS, Workload
from claimwatch.monitor.survey import Findings
from claimwatch.platforms.tekton import RUNS, Run
from claimwatch.report.about.common import About, some, with_problems
from claimwatch.report.problems import problems_among
from claimwatch.report.table import size

_PIPELINE_RUNS, _TASK_RUNS = RUNS["pipelineruns"], RUNS["taskruns"]
WORKLOAD_KINDS = (DEPLOYMENTS, JOBS, _PIPELINE_RUNS, _TASK_RUNS)


def _is(owner: Owner | None, kind: str, name: str, record: Record | None) -> bool:
    """An earlier object of the same name may have left pods behind."""
    return owner is not None and owner[1:3] == (kind, name) and (record is None or owner.uid == record.uid)


def _parts(subject: Ref, kind: str, record: Record | None, view: View) -> Iterator[Record]:
    """Yields a PipelineRun's TaskRuns, and the StatefulSets of its affinity assistants."""
    for resource in (_TASK_RUNS, STATEFULSETS) if subject.resource == _PIPELINE_RUNS.key else ():
        inside = view.every(resource, subject.namespace)
        yield from (each for each in inside if _is(each.parent(), kind, subject.name, record))


def _pods(subject: Ref, kind: str, record: Record | None, parts: list[Record], view: View) -> Iterator[Pod]:
    uids = {each.uid for each in parts}
    for pod in view.every(PODS, subject.namespace):
        if (owner := pod.owner) is None:
            continue
        # A Deployment names each ReplicaSet after itself and a hash.
        deployment = owner.name.rpartition("-")[0] if owner.kind == "ReplicaSet" else ""
        if subject.resource == DEPLOYMENTS.key and deployment == subject.name:
            yield pod
        if owner.uid in uids or _is(owner, kind, subject.name, record):
            yield pod


def _claim_names(record: Record | None, view: View) -> Iterator[str]:
    if isinstance(record, Workload):
        yield from dict.fromkeys(record.claims)
    elif isinstance(record, Run):
        yield from record.named
        yield from (each.name for each in view.every(CLAIMS, record.namespace) if record.has_made(each))


def _blame_quota(answer: Answer, namespace: str, source: Findings, view: View) -> None:
    quotas = (source.finding(ref(QUOTAS, each)) for each in view.every(QUOTAS, namespace))
    if full := next(filter(None, quotas), None):
        answer.summary, answer.cause = f"it has no claim, and quota {full.name} is full", full


def about_workload(subject: Ref, source: Findings, log: LogReading | None) -> About:
    view, kind = View(source.store, source.now), source.store.resources[subject.resource].kind
    name, record = title(kind, subject), source.store.get(*subject)
    parts = list(_parts(subject, kind, record, view))
    pods = sorted(_pods(subject, kind, record, parts, view), key=lambda each: each.name)
    names = {name for each in (record, *parts) for name in _claim_names(each, view)}
    names.update(name for pod in pods for name in pod.claims + pod.ephemeral_claims)
    claims = {each: source.finding(Ref(CLAIMS.key, subject.namespace, each)) for each in sorted(names)}
    findings = list(filter(None, (*claims.values(), *(source.finding(ref(PODS, each)) for each in pods))))
    over = record.ended if isinstance(record, Run) else isinstance(record, Workload) and record.finished
    details = ["it has ended"] if over else []
    if problems := problems_among(findings, source):
        about = with_problems(name, details, problems, findings, [])
    else:
        about = About(answer_for_pods(name, subject.namespace, pods, source, log))
        about.answer.details[:0] = details
    unseen = view.blind_spot(CLAIMS, subject.namespace)
    missing = [each for each, found in claims.items() if found is None and not unseen]
    if missing and not (about.answer.cause or over):
        about.answer.summary = f"it cannot run without {listed('claim', missing)}"
    absent = "cannot be read" if unseen else "does not exist"
    lines = [
        f"claim {each} ({size(found)}) is {found.verdict}" if found else f"claim {each} {absent}"
        for each, found in claims.items()
    ]
    about.sections["Its claims"] = some(lines) or ["None is seen."]
    if isinstance(record, Run) and record.made and not claims and not about.answer.cause:
        _blame_quota(about.answer, subject.namespace, source, view)
    # What a finished run has left behind is the next thing to see to.
    left = (each for each in claims.values() if each and each.needs_attention)
    about.answer.cause = about.answer.cause or next(left, None)
    return about
