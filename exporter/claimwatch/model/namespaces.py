"""Namespaces."""

from collections.abc import Iterable, Mapping

from msgspec import field

from claimwatch.model.records import Labelled
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Condition, Part, Shape, shared, shared_map
from claimwatch.model.text import excerpt, printable

_LONGEST_OWNER = 128


class Namespace(Labelled, frozen=True, gc=False, kw_only=True):
    problems: Mapping[str, str]  # the deletion conditions that are true, with their messages


def owner_of(record: Labelled | None, keys: Iterable[str]) -> str:
    """The first of these labels or annotations that it has."""
    marks = (record.labels.get(key) or record.annotations.get(key) for key in keys) if record else ()
    return printable(next(filter(None, marks), "")[:_LONGEST_OWNER])


class _Spec(Part):
    finalizers: tuple[str, ...] = ()


class _Status(Part):
    conditions: tuple[Condition, ...] = ()


class NamespaceShape(Shape):
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    def record(self) -> Namespace:
        fields = self.metadata.labelling()
        fields["finalizers"] = shared(self.spec.finalizers + self.metadata.finalizers)
        problems = {each.type: excerpt(each.message) for each in self.status.conditions if each.truth}
        return Namespace(**fields, problems=shared_map(problems))


NAMESPACES: Resource[Namespace] = Resource(
    plural="namespaces",
    kind="Namespace",
    short_name="ns",
    shape=NamespaceShape,
    namespaced=False,
    labelled=True,
)
