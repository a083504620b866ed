"""Controllers whose pod templates name claims, and so may mount them again."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import field

from claimwatch.model.records import Index, Link, Owner, Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Condition, Mounts, Named, Part, Shape, Templated, only


class Workload(Record, frozen=True, gc=False, kw_only=True):
    resource: str
    owners: tuple[Owner, ...]
    claims: tuple[str, ...]
    claim_prefixes: tuple[str, ...]  # a StatefulSet's claims, less their ordinal
    ordinals: range | None  # of a StatefulSet's replicas, if it has any

    def parent(self) -> Owner | None:
        return self.owners[0] if self.owners else None

    def links(self) -> Iterable[Link]:
        for name in self.claims:
            yield WORKLOADS_BY_CLAIM[self.resource], self.namespace, name
        for prefix in self.claim_prefixes:
            yield STATEFULSETS_BY_PREFIX, self.namespace, prefix


class _WorkloadShape(Shape):
    resource: ClassVar[str]

    def workload(
        self, mounts: Mounts, prefixes: tuple[str, ...] = (), ordinals: range | None = None
    ) -> Workload | None:
        claims = mounts.claim_names()
        if not claims and not prefixes:
            return None
        return Workload(
            **self.metadata.identity(),
            resource=self.resource,
            owners=self.metadata.owners(),
            claims=claims,
            claim_prefixes=prefixes,
            ordinals=ordinals,
        )


class DeploymentShape(_WorkloadShape):
    resource = "deployments"
    spec: Templated = field(default_factory=Templated)

    def record(self) -> Workload | None:
        return self.workload(self.spec.template.spec)


class DaemonSetShape(DeploymentShape):
    resource = "daemonsets"


class ReplicaSetShape(DeploymentShape):
    resource = "replicasets"

    def record(self) -> Workload | None:
        # A Deployment's is its present or past, and the Deployment speaks for it.
        spoken_for = any(owner[:2] == ("apps", "Deployment") for owner in self.metadata.owners())
        return None if spoken_for else self.workload(self.spec.template.spec)


class ReplicationControllerShape(DeploymentShape):
    resource = "replicationcontrollers"


class _JobStatus(Part):
    conditions: tuple[Condition, ...] = ()


class JobShape(DeploymentShape):
    resource = "jobs"
    status: _JobStatus = field(default_factory=_JobStatus)

    def record(self) -> Workload | None:
        ended = any(each.truth for each in only(self.status.conditions, "Complete", "Failed"))
        return None if ended else self.workload(self.spec.template.spec)


class _JobTemplate(Part):
    spec: Templated = field(default_factory=Templated)


class _CronJobSpec(Part):
    job_template: _JobTemplate = field(default_factory=_JobTemplate)


class CronJobShape(_WorkloadShape):
    resource = "cronjobs"
    spec: _CronJobSpec = field(default_factory=_CronJobSpec)

    def record(self) -> Workload | None:
        return self.workload(self.spec.job_template.spec.template.spec)


class ClaimTemplate(Part):
    metadata: Named = field(default_factory=Named)


class _Ordinals(Part):
    start: int = 0


class _StatefulSetSpec(Templated):
    replicas: int = 0  # the API server always sets it. A manifest or an old dump then shows no surplus
    ordinals: _Ordinals = field(default_factory=_Ordinals)
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()


class StatefulSetShape(_WorkloadShape):
    resource = "statefulsets"
    spec: _StatefulSetSpec = field(default_factory=_StatefulSetSpec)

    def record(self) -> Workload | None:
        templates = self.spec.volume_claim_templates
        prefixes = tuple(f"{template.metadata.name}-{self.metadata.name}" for template in templates)
        start = self.spec.ordinals.start
        return self.workload(
            self.spec.template.spec, prefixes, range(start, start + self.spec.replicas) or None
        )


def _resource(group: str, kind: str, shape: type[_WorkloadShape]) -> Resource[Workload]:
    return Resource(plural=shape.resource, kind=kind, group=group, shape=shape)


DEPLOYMENTS = _resource("apps", "Deployment", DeploymentShape)
STATEFULSETS: Resource[Workload] = Resource(
    plural=StatefulSetShape.resource,
    kind="StatefulSet",
    group="apps",
    short_name="sts",
    shape=StatefulSetShape,
)
REPLICATION_CONTROLLERS: Resource[Workload] = Resource(
    plural=ReplicationControllerShape.resource,
    kind="ReplicationController",
    shape=ReplicationControllerShape,
    newer_than_dumps=True,
)
WORKLOADS = (
    DEPLOYMENTS,
    STATEFULSETS,
    _resource("apps", "DaemonSet", DaemonSetShape),
    _resource("apps", "ReplicaSet", ReplicaSetShape),
    _resource("batch", "CronJob", CronJobShape),
    _resource("batch", "Job", JobShape),
    REPLICATION_CONTROLLERS,
)
WORKLOADS_BY_CLAIM: dict[str, Index[Workload]] = {each.plural: Index(each.key) for each in WORKLOADS}
STATEFULSETS_BY_PREFIX: Index[Workload] = Index(STATEFULSETS.key)
