"""Which claims a Tekton Task or Pipeline can mount, with parameters passed down.

Names are templates. Whatever `$(…)` is left in one stands for any text, unless it is a fingerprint.
One that begins with SNAPSHOT is of a snapshot from which a claim is made, and is passed down in the same way.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from msgspec import field

from claimwatch.model.shapes import ClaimName, Mounts, Part, PodVolume
from claimwatch.model.text import fingerprint
from claimwatch.model.workloads import ClaimTemplate, Ephemeral

ANYTHING = "$(*)"
SNAPSHOT = "snapshot:"
DEEPEST = 10  # pipelines within pipelines
_LONGEST_TEMPLATE = 4096  # a value that is repeated at each level would grow without end
_LONGEST_NAME = 253
_NO_NAME = "!"  # stands for a value that cannot be a part of any name

_VARIABLE = re.compile(r"(\$\([^()]*\))")
_PARAMETER = re.compile(
    r"""\$\((?:inputs\.)?params(?:\.([\w-]+)|\[['"]([^'"]+)['"]\])"""
    r"(?:\.([\w-]+)|\[([0-9]{1,4})\])?\)"  # an object's key, or an array's index
)
_FINGERPRINT = re.compile(r"\$\(#([0-9]{1,3}):[0-9a-f]{3}\)")
_NAME_PART = re.compile(r"[a-z0-9.-]*")
_GENERATED_NAME = re.compile(r"[a-z0-9.-]{1,240}-[0-9a-f]{10}(-0)?")


class Param(Part):
    name: str = ""
    value: Any = None
    default: Any = None


class Reference(Part):
    name: str = ""
    kind: str = ""
    api_version: str = ""
    resolver: str = ""

    def is_local(self, kind: str) -> bool:
        """With both a kind and an API version it is a custom task, even if the kind is Task."""
        custom = self.kind and self.api_version
        return bool(self.name) and not self.resolver and not custom and self.kind in ("", kind)


class Declared(Part):
    name: str = ""
    optional: bool = False


class _Matrix(Part):
    params: tuple[Param, ...] = ()
    include: "tuple[_Matrix, ...]" = ()


class Caller(Part):
    """A run, or one task of a pipeline."""

    params: tuple[Param, ...] = ()
    matrix: _Matrix | None = None
    task_spec: "Definition | None" = None
    pipeline_spec: "Definition | None" = None
    task_ref: Reference | None = None
    pipeline_ref: Reference | None = None


class _Volume(PodVolume):
    ephemeral: Ephemeral | None = None


class Volumes(Mounts):
    """A pod template, or the spec of a Task."""

    volumes: tuple[_Volume, ...] = ()

    def claim_names(self) -> tuple[str, ...]:
        templates = (each.ephemeral.volume_claim_template for each in self.volumes if each.ephemeral)
        return (*super().claim_names(), *copied_by(templates))


class Definition(Volumes):
    """The spec of a Task, which has volumes, or of a Pipeline, which has tasks."""

    params: tuple[Param, ...] = ()
    workspaces: tuple[Declared, ...] = ()
    tasks: tuple[Caller, ...] = ()
    finally_: tuple[Caller, ...] = field(name="finally", default=())

    def defaults(self) -> dict[str, Any]:
        return {param.name: param.default for param in self.params}

    def embedded_defaults(self) -> dict[str, Any]:
        """A run can set these too, although the pipeline does not declare them."""
        found: dict[str, Any] = {}
        for task in self.tasks + self.finally_:
            for name, default in task.task_spec.defaults().items() if task.task_spec else ():
                found[name] = default if found.get(name, default) == default else ANYTHING
        return found


class Call(NamedTuple):
    """A reference to a Task or Pipeline in the same namespace."""

    kind: str
    name: str
    params: tuple[tuple[str, str], ...]


def copied_by(templates: Iterable[ClaimTemplate | None]) -> Iterator[str]:
    """Yields the claims that they clone, and the snapshots that they restore from."""
    for template in filter(None, templates):
        if claim := template.source("PersistentVolumeClaim"):
            yield claim
        if template.snapshot:
            yield SNAPSHOT + template.snapshot


def resolved(text: Any, values: Mapping[str, Any]) -> Any:
    def value_of(variable: re.Match[str]) -> str:
        if (name := variable[1] or variable[2]) not in values:
            return variable[0]
        value = values[name]
        if part := variable[3] or variable[4]:
            parts = {str(at): each for at, each in enumerate(value)} if isinstance(value, list) else value
            value = parts.get(part) if isinstance(parts, dict) else None
        return value if isinstance(value, str) and len(value) <= _LONGEST_TEMPLATE else ANYTHING

    if isinstance(text, dict):
        return {key: resolved(each, values) for key, each in text.items()}
    if isinstance(text, list):
        return [resolved(each, values) for each in text]
    return _PARAMETER.sub(value_of, text) if isinstance(text, str) and "$(" in text else text


def masked(value: Any) -> str:
    """A parameter may be a secret, and only the Task that gets it knows whether it names a claim."""
    if not isinstance(value, str):
        return ANYTHING
    pieces = _VARIABLE.split(value)
    literal = "".join(pieces[::2])
    if len(literal) > _LONGEST_NAME or not _NAME_PART.fullmatch(literal):
        return _NO_NAME
    pieces[::2] = [text and fingerprint(text) for text in pieces[::2]]
    pieces[1::2] = [
        each if _PARAMETER.fullmatch(each) or _FINGERPRINT.fullmatch(each) else ANYTHING
        for each in pieces[1::2]
    ]
    return "".join(pieces)


def glob_of_params(template: str) -> str:
    return _VARIABLE.sub("*", _FINGERPRINT.sub(lambda match: "?" * int(match[1]), template))


def may_be(template: str, name: str) -> bool:
    glob = glob_of_params(template)
    if template.startswith(SNAPSHOT) != name.startswith(SNAPSHOT) or not fnmatchcase(name, glob):
        return False
    if "*" in glob:  # the fingerprints have no fixed place to be checked at
        return True
    for match in _FINGERPRINT.finditer(template):
        start = len(glob_of_params(template[: match.start()]))
        if fingerprint(name[start : start + int(match[1])]) != match[0]:
            return False
    return True


def generated_names(values: Iterable[Any]) -> Iterator[str]:
    """A Task that cannot be seen may mount what a parameter names, if that looks like a claim of Tekton's."""
    for value in values:
        for each in (
            value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
        ):
            if isinstance(each, str) and _GENERATED_NAME.fullmatch(each):
                yield each


def calls_of(caller: Caller, values: Mapping[str, Any], passed: Mapping[str, Any]) -> Iterator[Call]:
    for kind, reference in (("Task", caller.task_ref), ("Pipeline", caller.pipeline_ref)):
        if reference and reference.is_local(kind):
            params = tuple((name, masked(value)) for name, value in passed.items())
            yield Call(kind, resolved(reference.name, values), params)


def reach(definition: Definition, values: Mapping[str, Any], depth: int = 0) -> Iterator[str | Call]:
    """The claims that it and all that it embeds name, and the references that lead further."""
    if depth > DEEPEST:
        yield from (ANYTHING, SNAPSHOT + ANYTHING)
        return
    yield from (resolved(name, values) for name in definition.claim_names())
    for task in definition.tasks + definition.finally_:
        passed = {param.name: resolved(param.value, values) for param in task.params}
        yield from generated_names(passed.values())
        for fan in (task.matrix, *task.matrix.include) if task.matrix else ():
            yield from generated_names(resolved(param.value, values) for param in fan.params)
            passed |= {param.name: ANYTHING for param in fan.params}
        yield from calls_of(task, values, passed)
        if inner := task.task_spec:  # it also sees the pipeline's parameters, which outrank its defaults
            scope = {**inner.defaults(), **values, **passed}
            yield from reach(inner, dict.fromkeys(scope, ANYTHING) if task.matrix else scope, depth + 1)
        if inner := task.pipeline_spec:  # it becomes a run of its own, with only what is passed
            scope = {**values, **inner.defaults(), **passed}
            yield from generated_names(inner.defaults().values())
            yield from reach(inner, scope, depth + 1)


def summary(reached: Iterable[str | Call]) -> Definition:
    """The least definition that reaches the same."""
    volumes, tasks = [], []
    for each in dict.fromkeys(reached):
        if isinstance(each, str):
            volumes.append(_Volume(persistent_volume_claim=ClaimName(each)))
        else:
            params, reference = tuple(Param(*param) for param in each.params), Reference(each.name)
            is_task = each.kind == "Task"
            tasks.append(
                Caller(params, task_ref=reference) if is_task else Caller(params, pipeline_ref=reference)
            )
    return Definition(volumes=tuple(volumes), tasks=tuple(tasks))


def calls_in(definition: Definition | None) -> tuple[Call, ...]:
    return tuple(each for each in reach(definition, {}) if isinstance(each, Call)) if definition else ()
