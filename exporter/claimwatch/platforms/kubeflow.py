"""Kubeflow Notebooks, and the Workspaces of Notebooks 2. Their claims outlive them."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import field

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import Claim
from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Index, Link, Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Shape, Templated
from claimwatch.model.text import listed
from claimwatch.model.units import parse_time
from claimwatch.model.verdicts import Cause

_STOPPED = "kubeflow-resource-stopped"
_CAN_MOUNT = "notebooks.kubeflow.org/can-mount"


class Notebook(Workspace, frozen=True, gc=False, kw_only=True):
    resource: str
    claims: tuple[str, ...]

    def links(self) -> Iterable[Link]:
        return [(_BY_CLAIM[self.resource], self.namespace, name) for name in self.claims]


class _NotebookShape(Shape):
    resource: ClassVar[str] = "notebooks"
    spec: Templated

    def record(self) -> Notebook:
        # The annotation stops the notebook by being there. Its value is usually, but not always, the time.
        stopped = self.metadata.annotations.get(_STOPPED)
        return Notebook(
            **self.metadata.labelling(),
            resource=self.resource,
            claims=self.spec.template.spec.claim_names(),
            running=stopped is None,
            since=parse_time(stopped) if stopped else None,
            status="it is not marked as stopped" if stopped is None else f"it is stopped by {_STOPPED}",
        )


class _Data(Part):
    pvc_name: str = ""


class _Volumes(Part):
    home: str = ""
    data: tuple[_Data, ...] = ()


class _PodTemplate(Part):
    volumes: _Volumes = field(default_factory=_Volumes)


class _WorkspaceSpec(Part):
    paused: bool = False
    pod_template: _PodTemplate = field(default_factory=_PodTemplate)


class _WorkspaceStatus(Part):
    pause_time: int = 0  # Unix milliseconds


class _WorkspaceShape(Shape):
    resource: ClassVar[str] = "workspaces"
    spec: _WorkspaceSpec
    status: _WorkspaceStatus = field(default_factory=_WorkspaceStatus)

    def record(self) -> Notebook:
        volumes, paused = self.spec.pod_template.volumes, self.spec.paused
        names = (volumes.home, *(each.pvc_name for each in volumes.data))
        return Notebook(
            **self.metadata.labelling(),
            resource=self.resource,
            claims=tuple(dict.fromkeys(filter(None, names))),
            running=not paused,
            since=self.status.pause_time / 1000 if paused and self.status.pause_time > 0 else None,
            status="it is paused" if paused else "it is not paused",
        )


NOTEBOOKS: Resource[Notebook] = Resource(
    plural=_NotebookShape.resource,
    kind="Notebook",
    group="kubeflow.org",
    shape=_NotebookShape,
    custom=True,
    labelled=True,
    annotations=TOOL_ANNOTATIONS | {_STOPPED},
)
WORKSPACES: Resource[Notebook] = Resource(
    plural=_WorkspaceShape.resource,
    kind="Workspace",
    group="kubeflow.org",
    version="v1beta1",
    aliases=("ws",),
    shape=_WorkspaceShape,
    custom=True,
    labelled=True,
    annotations=TOOL_ANNOTATIONS,
)
_BY_CLAIM: dict[str, Index[Notebook]] = {each.plural: Index(each.key) for each in (NOTEBOOKS, WORKSPACES)}


class Kubeflow(Platform):
    name = "kubeflow"
    resources = workspaces = (NOTEBOOKS, WORKSPACES)

    def recognises(self, claim: Claim) -> bool:
        return claim.labels.get(_CAN_MOUNT) == "true"

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        for resource in self.workspaces:
            if users := view.linked(_BY_CLAIM[resource.plural], claim.namespace, claim.name):
                evidence = f"it is mounted into {listed(resource.kind, users)}"
                return Opinion(parked(Cause.WORKSPACE, evidence, *refs(resource, users)))
        if self.recognises(claim):
            return Opinion(
                parked(Cause.HOME, "it is a Notebooks 2 volume, which any Workspace may mount again")
            )
        return None

    def workspaces_of(self, claim: Claim, view: View) -> Iterable[Workspace]:
        for index in _BY_CLAIM.values():
            yield from view.linked(index, claim.namespace, claim.name).values()

    def claims_of(self, workspace: Notebook, view: View) -> Iterable[str]:
        return workspace.claims
