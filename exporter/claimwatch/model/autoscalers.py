"""What may add replicas to a StatefulSet at any moment."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import field

from claimwatch.model.records import Index, Link, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Shape


class Autoscaler(Record, frozen=True, gc=False, kw_only=True):
    resource: str
    target: str  # Kind/name
    most: int  # replicas

    def describe(self) -> str:
        return f"scales {self.target} up to {self.most} replicas"

    def links(self) -> Iterable[Link]:
        # Kubernetes finds a kind by its name in lower case too.
        yield AUTOSCALERS_BY_TARGET[self.resource], self.namespace, self.target.lower()


class _Target(Part):
    kind: str = "Deployment"  # KEDA's default
    name: str = ""


class _Spec(Part):
    scale_target_ref: _Target = field(default_factory=_Target)
    most: int = field(name="maxReplicas", default=0)


class _KedaSpec(_Spec):
    most: int = field(name="maxReplicaCount", default=100)


class _AutoscalerShape(Shape):
    resource: ClassVar[str] = "horizontalpodautoscalers"
    spec: _Spec = field(default_factory=_Spec)

    def record(self) -> Autoscaler | None:
        spec, target = self.spec, self.spec.scale_target_ref
        if target.kind.lower() == "deployment":  # its replicas have no claims of their own
            return None
        return Autoscaler(
            **self.metadata.identity(),
            resource=self.resource,
            target=f"{target.kind}/{target.name}",
            most=spec.most,
        )


class _ScaledObjectShape(_AutoscalerShape):
    resource = "scaledobjects"
    spec: _KedaSpec = field(default_factory=_KedaSpec)


HPAS: Resource[Autoscaler] = Resource(
    plural=_AutoscalerShape.resource,
    kind="HorizontalPodAutoscaler",
    group="autoscaling",
    version="v2",
    other_versions=("v1", "v2beta1", "v2beta2"),
    short_name="hpa",
    shape=_AutoscalerShape,
    newer_than_dumps=True,
)
# KEDA deletes its HorizontalPodAutoscaler while it is paused.
SCALED_OBJECTS: Resource[Autoscaler] = Resource(
    plural=_ScaledObjectShape.resource,
    kind="ScaledObject",
    group="keda.sh",
    version="v1alpha1",
    shape=_ScaledObjectShape,
    custom=True,
    newer_than_dumps=True,
)
AUTOSCALERS = (HPAS, SCALED_OBJECTS)
AUTOSCALERS_BY_TARGET: dict[str, Index[Autoscaler]] = {each.plural: Index(each.key) for each in AUTOSCALERS}
