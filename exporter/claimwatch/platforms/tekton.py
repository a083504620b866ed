"""Tekton: claims made for a run from a template, and claims that a run borrows."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import ClassVar, NamedTuple

from msgspec import field

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View, first, ref
from claimwatch.model.claims import Claim
from claimwatch.model.records import Index, Link, Owner, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import ClaimName, Condition, Part, Shape, condition
from claimwatch.model.snapshots import Snapshot
from claimwatch.model.units import seconds
from claimwatch.model.verdicts import Cause, State, Verdict
from claimwatch.model.workloads import ClaimTemplate
from claimwatch.platforms.tekton_references import DEFINITIONS, reaches
from claimwatch.platforms.tekton_specs import (
    SNAPSHOT,
    Call,
    Caller,
    Definition,
    Volumes,
    calls_in,
    calls_of,
    copied_by,
    generated_names,
    glob_of_params,
    may_be,
    reach,
    resolved,
    summary,
)

PIPELINE_RUN_LABEL = "tekton.dev/pipelineRun"
_ASSISTANT_CLAIM = re.compile(r"(.+-[0-9a-f]{10})-affinity-assistant-[0-9a-f]{10}-0")
_LONGEST_VOLUME_NAME = 63
_A_VARIABLE = "a variable"


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _shortened(base: str) -> str:
    """An assistant's volume names must be DNS labels."""
    return base if len(base) <= _LONGEST_VOLUME_NAME else f"{base[:52]}-{_hash(base)}"


def _base_of(claim: Claim) -> str:
    """Gives its name, less what an affinity assistant has added."""
    assistant = _ASSISTANT_CLAIM.fullmatch(claim.name)
    return assistant[1] if assistant else claim.name


class Run(Record, frozen=True, gc=False, kw_only=True):
    resource: str
    owner: Owner | None
    ended: bool
    ended_at: float | None
    made: tuple[str, ...]  # the base names of the claims made from its templates
    made_by_default: tuple[str, ...]  # the same, if the default workspace binding is a template
    named: tuple[str, ...]
    snapshots: tuple[str, ...]  # that its templates restore from
    patterns: tuple[str, ...]  # names with a variable that cannot be resolved, as globs
    calls: tuple[Call, ...]  # only until it ends

    def links(self) -> Iterable[Link]:
        indexes = _INDEXES[self.resource]
        for base in self.made + self.made_by_default:
            yield indexes.made, self.namespace, base
        for name in self.named:
            yield indexes.named_by_ended if self.ended else indexes.named, self.namespace, name
        for name in self.snapshots:
            yield indexes.restoring, self.namespace, name
        for pattern in () if self.ended else self.patterns:
            yield indexes.indirect, self.namespace, pattern
        for call in self.calls:
            yield indexes.indirect, self.namespace, f"{call.kind}/{call.name}"

    def describe(self) -> str:
        return "ended" if self.ended else "has not ended"

    def parent(self) -> Owner | None:
        return self.owner

    def has_made(self, claim: Claim) -> bool:
        named_for_it = _base_of(claim) in self.made + self.made_by_default
        return named_for_it or any(owner.uid == self.uid for owner in claim.owners)

    def borrows(self, claim: Claim) -> bool:
        return claim.name in self.named or any(may_be(each, claim.name) for each in self.patterns)


class _Binding(Part):
    name: str = ""
    volume_claim_template: ClaimTemplate | None = None
    persistent_volume_claim: ClaimName | None = None


class _WithPodTemplate(Part):
    pod_template: Volumes | None = None


class _Spec(Caller):
    workspaces: tuple[_Binding, ...] = ()
    pod_template: Volumes | None = None
    task_run_template: _WithPodTemplate | None = None
    task_run_specs: tuple[_WithPodTemplate, ...] = ()


class _Status(Part):
    conditions: tuple[Condition, ...] = ()
    completion_time: datetime | None = None
    task_spec: Definition | None = None
    pipeline_spec: Definition | None = None


class _RunShape(Shape):
    resource: ClassVar[str]
    spec: _Spec
    status: _Status = field(default_factory=_Status)

    def _reach(self) -> Iterator[str | Call]:
        spec, status = self.spec, self.status
        # Tekton copies what a run refers to into its status, and goes by that copy from then on.
        definition = status.task_spec or spec.task_spec or status.pipeline_spec or spec.pipeline_spec
        values = definition.defaults() if definition else {}
        for param in spec.params:  # an object may leave some keys to its default
            default = values.get(param.name)
            merges = isinstance(default, dict) and isinstance(param.value, dict)
            values[param.name] = default | param.value if merges else param.value
        names = [
            each.persistent_volume_claim.claim_name
            for each in spec.workspaces
            if each.persistent_volume_claim
        ]
        names += copied_by(each.volume_claim_template for each in spec.workspaces)
        others = (each.pod_template for each in (spec.task_run_template, *spec.task_run_specs) if each)
        names += [name for mounts in (spec.pod_template, *others) if mounts for name in mounts.claim_names()]
        yield from (resolved(name, values) for name in names)
        yield from generated_names(values.values())
        yield from reach(definition, values) if definition else calls_of(spec, values, values)

    def _unbound(self) -> Definition | None:
        """Tekton gives these its default binding, and does not write that into the run."""
        task = self.status.task_spec or self.spec.task_spec
        bound = {each.name for each in self.spec.workspaces}
        declared = task.workspaces if task else ()
        unbound = tuple(each for each in declared if not each.optional and each.name not in bound)
        return Definition(workspaces=unbound) if unbound else None

    def trim(self) -> None:
        """Reduce the run to workspaces and references that say the same about claims."""
        made = [each for each in self.spec.workspaces if each.volume_claim_template]
        reached = summary(self._reach())
        names = sorted(reached.claim_names())
        borrowed = (_Binding(persistent_volume_claim=ClaimName(name)) for name in names)
        outcome = condition(self.status.conditions, "Succeeded")
        outcome.message = ""
        onward = Definition(tasks=reached.tasks) if reached.tasks and outcome.truth is None else None
        self.spec = _Spec(workspaces=(*made, *borrowed), task_spec=self._unbound(), pipeline_spec=onward)
        self.status = _Status((outcome,), self.status.completion_time)

    def record(self) -> Run | None:
        made: list[str] = []
        names: list[str] = []
        for binding in self.spec.workspaces:
            if binding.volume_claim_template:
                prefix = binding.volume_claim_template.metadata.name or "pvc"
                base = f"{prefix}-{_hash(binding.name + self.metadata.uid)}"
                made += dict.fromkeys((base, _shortened(base)))
            elif binding.persistent_volume_claim:
                names.append(binding.persistent_volume_claim.claim_name)
        known = [name for name in names if "$(" not in name]
        outcome = self.status.conditions[0]
        unbound = self.spec.task_spec.workspaces if self.spec.task_spec else ()
        if outcome.truth is not None and not (made or names or unbound):
            return None
        return Run(
            **self.metadata.identity(),
            resource=self.resource,
            owner=self.metadata.first_owner(),
            ended=outcome.truth is not None,
            ended_at=seconds(self.status.completion_time) or outcome.changed,
            made=tuple(made),
            made_by_default=tuple(f"pvc-{_hash(each.name + self.metadata.uid)}" for each in unbound),
            named=tuple(name for name in known if not name.startswith(SNAPSHOT)),
            snapshots=tuple(name.removeprefix(SNAPSHOT) for name in known if name.startswith(SNAPSHOT)),
            patterns=tuple(glob_of_params(name) for name in names if "$(" in name),
            calls=calls_in(self.spec.pipeline_spec),
        )


class _PipelineRunShape(_RunShape):
    resource = "pipelineruns"


class _TaskRunShape(_RunShape):
    resource = "taskruns"


class _CustomRunShape(_RunShape):
    resource = "customruns"


class _Indexes(NamedTuple):
    made: Index[Run]
    named: Index[Run]
    named_by_ended: Index[Run]
    restoring: Index[Run]  # by snapshot, ended or not
    indirect: Index[Run]  # by glob, and by Kind/name. As one index, it costs each idle claim one read.


RUNS: dict[str, Resource[Run]] = {
    shape.resource: Resource(
        plural=shape.resource,
        kind=kind,
        group="tekton.dev",
        version=version,
        aliases=aliases,
        shape=shape,
        custom=True,
        searched=False,
    )
    for shape, kind, version, aliases in (
        (_PipelineRunShape, "PipelineRun", "v1", ("pr",)),
        (_TaskRunShape, "TaskRun", "v1", ("tr",)),
        (_CustomRunShape, "CustomRun", "v1beta1", ()),
    )
}
_INDEXES = {plural: _Indexes(*(Index(runs.key) for _ in _Indexes._fields)) for plural, runs in RUNS.items()}
_BY_KIND = {(resource.group, resource.kind): resource for resource in RUNS.values()}


def _title(run: Run) -> str:
    return f"{RUNS[run.resource].kind} {run.name}"


def _active(run: Run, relation: str) -> Verdict:
    return parked(
        Cause.RUN_ACTIVE, f"{_title(run)} {relation} and has not ended", ref(RUNS[run.resource], run)
    )


def _borrowed(claim: Claim, view: View) -> Verdict | None:
    for indexes in _INDEXES.values():
        if run := first(view.linked(indexes.named, claim.namespace, claim.name)):
            return _active(run, "names it")
        for run, way in _indirect_users(claim.namespace, claim.name, indexes.indirect, view):
            return _active(run, f"may {'name' if way == _A_VARIABLE else 'mount'} it through {way}")
    return None


def _indirect_users(namespace: str, wanted: str, index: Index[Run], view: View) -> Iterator[tuple[Run, str]]:
    """Yields each run that has not ended and may come to have that name, with what leads there."""
    for entry in view.values(index, namespace):
        kind, is_reference, name = entry.partition("/")
        if not is_reference:
            if may_be(entry, wanted) and (run := view.witness(index, namespace, entry)):
                yield run, _A_VARIABLE
        # Asked first without the runs, so that their coming and going does not disturb every idle claim.
        elif reaches(Call(kind, name, ()), namespace, wanted, view, with_any_params=True):
            for run in view.linked(index, namespace, entry).values():
                calls = (call for call in run.calls if (call.kind, call.name) == (kind, name))
                if any(reaches(call, namespace, wanted, view) for call in calls):
                    yield run, f"{kind} {glob_of_params(name)}"


def _makers(claim: Claim, view: View) -> list[Run]:
    base = _base_of(claim)
    return [
        run for each in _INDEXES.values() for run in view.linked(each.made, claim.namespace, base).values()
    ]


def _owners(claim: Claim, view: View) -> Iterator[Run]:
    for owner in claim.owners:
        resource = _BY_KIND.get((owner.group, owner.kind))
        run = view.get(resource, claim.namespace, owner.name) if resource else None
        if run and run.uid and run.uid == owner.uid:
            yield run


def _finished(claim: Claim, run: Run, view: View) -> Verdict:
    # A later run that borrowed the claim restarts its idle time.
    borrowers = (view.linked(each.named_by_ended, claim.namespace, claim.name) for each in _INDEXES.values())
    ends = [run.ended_at, *(borrower.ended_at for runs in borrowers for borrower in runs.values())]
    return Verdict(
        State.ORPHANED,
        Cause.RUN_FINISHED,
        (f"Tekton made it for {_title(run)}, which has ended",),
        since=max(filter(None, ends), default=None) if run.ended_at else None,
        related=(ref(RUNS[run.resource], run),),
    )


def assisted_run(claim: Claim) -> str | None:
    """The name of the PipelineRun whose affinity assistant made the claim."""
    is_assistants = claim.labels.get("app.kubernetes.io/component") == "affinity-assistant"
    return claim.labels.get(PIPELINE_RUN_LABEL) if is_assistants else None


class Tekton(Platform):
    name = "tekton"
    resources = tuple(RUNS.values())
    lookups = tuple(DEFINITIONS.values())

    def recognises(self, claim: Claim) -> bool:
        owned = any((owner.group, owner.kind) in _BY_KIND for owner in claim.owners)
        return owned or assisted_run(claim) is not None

    def users_of(self, claim: Claim, view: View) -> Iterator[str]:
        return (run.uid for run in _makers(claim, view))

    def has_outlived_a_run(self, claim: Claim, view: View) -> bool:
        return any(run.ended for run in (*_makers(claim, view), *_owners(claim, view)))

    def ended_runs(self, namespace: str, claim_name: str, view: View) -> Iterator[tuple[str, float]]:
        for indexes in _INDEXES.values():
            runs = view.linked(indexes.named_by_ended, namespace, claim_name).values()
            yield from ((_title(run), run.ended_at) for run in runs if run.ended_at)

    def restores_from(self, snapshot: Snapshot, view: View) -> Verdict | None:
        for indexes in _INDEXES.values():
            for run in view.naming(indexes.restoring, snapshot).values():
                if not run.ended:
                    evidence = f"a claim template of {_title(run)} restores from it"
                    return parked(Cause.SOURCE, evidence, ref(RUNS[run.resource], run))
            for run, way in _indirect_users(
                snapshot.namespace, SNAPSHOT + snapshot.name, indexes.indirect, view
            ):
                evidence = f"{_title(run)} may restore from it through {way}"
                return parked(Cause.SOURCE, evidence, ref(RUNS[run.resource], run))
        return None

    def ended_restores(self, snapshot: Snapshot, view: View) -> Iterator[float]:
        for indexes in _INDEXES.values():
            runs = view.naming(indexes.restoring, snapshot).values()
            yield from (run.ended_at for run in runs if run.ended and run.ended_at)

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        makers = _makers(claim, view)
        owners = list(_owners(claim, view))
        for run in makers + owners:
            if not run.ended:
                return Opinion(_active(run, "made it" if run in makers else "owns it"))
        if borrowed := _borrowed(claim, view):
            return Opinion(borrowed)
        # An owner that names the claim, or has no template, was given the claim by a person.
        makers += [run for run in owners if run.made and not run.borrows(claim)]
        if makers:
            return Opinion(_finished(claim, makers[0], view))
        if _base_of(claim) != claim.name and (name := assisted_run(claim)) is not None:
            evidence = f"an affinity assistant made it for a PipelineRun called {name}, and that run is gone"
            return Opinion(Verdict(State.ORPHANED, Cause.RUN_DELETED, (evidence,)))
        return None
