"""The Tasks and Pipelines that a run refers to, and the claims that it can reach through them."""

from collections.abc import Iterable, Iterator

from msgspec import field

from claimwatch.diagnose.view import View
from claimwatch.model.records import Index, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape
from claimwatch.platforms.tekton_specs import (
    ANYTHING,
    DEEPEST,
    Call,
    Definition,
    Param,
    calls_in,
    generated_names,
    masked,
    may_be,
    reach,
    resolved,
    summary,
)

MOST_FOLLOWED = 1000  # from one reference. Pipelines that fan out at each level multiply.


class Defined(Record, frozen=True, gc=False, kw_only=True):
    """A Task or Pipeline, in terms of its own parameters."""

    kind: str
    defaults: tuple[tuple[str, str], ...]
    claims: tuple[str, ...]
    calls: tuple[Call, ...]

    def links(self) -> Iterable[Link]:
        yield _BY_NAME[self.kind], self.namespace, self.name


class _TaskShape(Shape):
    spec: Definition = field(default_factory=Definition)

    def trim(self) -> None:
        defaults = self.spec.embedded_defaults() | self.spec.defaults()
        itself = {name: f"$(params['{name}'])" for name in defaults}
        self.spec = summary([*reach(self.spec, itself), *generated_names(defaults.values())])
        self.spec.params = tuple(Param(name, default=masked(value)) for name, value in defaults.items())

    def _record(self, kind: str) -> Defined | None:
        spec = self.spec
        if not spec.volumes and not spec.tasks:  # most Tasks take only workspaces, which the run binds
            return None
        return Defined(
            **self.metadata.identity(),
            kind=kind,
            defaults=tuple(spec.defaults().items()),
            claims=spec.claim_names(),
            calls=calls_in(spec),
        )

    def record(self) -> Defined | None:
        return self._record("Task")


class _PipelineShape(_TaskShape):
    def record(self) -> Defined | None:
        return self._record("Pipeline")


DEFINITIONS: dict[str, Resource[Defined]] = {
    kind: Resource(plural=f"{kind.lower()}s", kind=kind, group="tekton.dev", shape=shape, custom=True)
    for kind, shape in (("Task", _TaskShape), ("Pipeline", _PipelineShape))
}
_BY_NAME: dict[str, Index[Defined]] = {kind: Index(each.key) for kind, each in DEFINITIONS.items()}


def _targets(kind: str, template: str, namespace: str, view: View) -> Iterator[Defined]:
    names: Iterable[str] = [template]
    if "$(" in template:
        names = (name for name in view.values(_BY_NAME[kind], namespace) if may_be(template, name))
    return filter(None, (view.get(DEFINITIONS[kind], namespace, name) for name in names))


def reaches(call: Call, namespace: str, claim: str, view: View, *, with_any_params: bool = False) -> bool:
    """Past a limit the answer is yes, so that what was not looked at is never called garbage."""
    waiting, followed = [(call.kind, call.name, dict(call.params), 1)], 0
    while waiting:
        kind, name, passed, depth = waiting.pop()
        for target in _targets(kind, name, namespace, view):
            followed += 1
            if depth > DEEPEST or followed > MOST_FOLLOWED:
                return True
            values = dict(target.defaults)
            values = dict.fromkeys(values, ANYTHING) if with_any_params and depth == 1 else values | passed
            if any(may_be(resolved(each, values), claim) for each in target.claims):
                return True
            for onward in target.calls:
                params = {key: resolved(value, values) for key, value in onward.params}
                waiting.append((onward.kind, resolved(onward.name, values), params, depth + 1))
    return False
