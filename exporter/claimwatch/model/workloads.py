"""Controllers whose pod templates name claims or disks, and so may mount them again."""

from collections.abc import Iterable
from typing import Any, ClassVar

from msgspec import field

from claimwatch.model.claims import CLONE_ANNOTATIONS, annotated_source
from claimwatch.model.disks import Folder, Handle
from claimwatch.model.pod_specs import PodSpec, SpecVolume
from claimwatch.model.records import Index, Link, Owner, Record
from claimwatch.model.resources import Resource
from claimwatch.model.selectors import LongForm, Selector
from claimwatch.model.shapes import Condition, Meta, Named, Part, Shape, claim_names, only
from claimwatch.model.units import seconds


class Workload(Record, frozen=True, gc=False, kw_only=True):
    resource: str
    owners: tuple[Owner, ...]
    claims: tuple[str, ...]  # that its pods mount, or its claim templates clone: once for each time
    claim_prefixes: tuple[str, ...]  # a StatefulSet's claims, less their ordinal
    disks: tuple[Folder | Handle, ...]  # that its pods mount with no claim
    snapshots: tuple[str, ...]  # that its claim templates restore from
    ordinals: range | None  # of a StatefulSet's replicas, if it has any
    volumes: tuple[str, ...] = ()  # that its claim templates ask for by name
    selectors: tuple[tuple[str | None, Selector], ...] = ()  # by which they ask, each after its class
    first_ordinal: int = 0
    generation: int = 0  # a StatefulSet's
    # Of a Job:
    created: float | None = None
    finished: bool = False
    ended: float | None = None

    def describe(self) -> str:
        return "has finished" if self.finished else super().describe()

    def parent(self) -> Owner | None:
        return self.owners[0] if self.owners else None

    def links(self) -> Iterable[Link]:
        for name in self.claims:
            yield FINISHED_JOBS if self.finished else WORKLOADS_BY_CLAIM[self.resource], self.namespace, name
        for prefix in self.claim_prefixes:
            yield STATEFULSETS_BY_PREFIX, self.namespace, prefix
        for name in self.snapshots:
            index = FINISHED_RESTORES if self.finished else WORKLOADS_BY_SNAPSHOT[self.resource]
            yield index, self.namespace, name


class _DataSource(Part):
    kind: str = ""
    name: str = ""


class _ClaimSpec(Part):
    data_source: _DataSource | None = None
    data_source_ref: _DataSource | None = None
    volume_name: str = ""
    storage_class_name: str | None = None
    selector: LongForm | None = None


class _TemplateMeta(Named):
    annotations: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        """Keeps only those that ask for a clone, since the others may hold anything."""
        given = self.annotations or {}
        self.annotations = {key: each for key, each in given.items() if key in CLONE_ANNOTATIONS} or None


class ClaimTemplate(Part):
    metadata: _TemplateMeta = field(default_factory=_TemplateMeta)
    spec: _ClaimSpec = field(default_factory=_ClaimSpec)

    def source(self, kind: str) -> str:
        """Names the object of that kind from which its claims are filled, if there is one."""
        marked, _ = annotated_source(self.metadata.annotations or {}) or (None, "")
        source = self.spec.data_source_ref or self.spec.data_source or marked
        return source.name if source and source.kind == kind else ""

    @property
    def snapshot(self) -> str:
        return self.source("VolumeSnapshot")


class Ephemeral(Part):
    volume_claim_template: ClaimTemplate | None = None


class _Volume(SpecVolume):
    ephemeral: Ephemeral | None = None


class _Mounts(PodSpec):
    volumes: tuple[_Volume, ...] = ()


class _PodTemplate(Part):
    spec: _Mounts = field(default_factory=_Mounts)


class Templated(Part):
    template: _PodTemplate = field(default_factory=_PodTemplate)


class _WorkloadShape(Shape):
    resource: ClassVar[str]

    def mounts(self) -> _Mounts:
        raise NotImplementedError

    def trim(self) -> None:
        self.mounts().trim(keep_csi=False)
        self.mounts().security_context = None

    def workload(
        self, templates: tuple[ClaimTemplate, ...] = (), ordinals: range | None = None, **more: Any
    ) -> Workload | None:
        mounts = self.mounts()
        claims = tuple(name for volume in mounts.volumes for name in claim_names([volume]))
        disks = tuple(mounts.disks())
        prefixes = tuple(f"{template.metadata.name}-{self.metadata.name}" for template in templates)
        ephemeral = (each.ephemeral.volume_claim_template for each in mounts.volumes if each.ephemeral)
        made = [each for each in (*templates, *ephemeral) if each]
        snapshots = tuple(each.snapshot for each in made if each.snapshot)
        claims += tuple(name for each in made if (name := each.source("PersistentVolumeClaim")))
        volumes = tuple(each.spec.volume_name for each in made if each.spec.volume_name)
        specs = (each.spec for each in made)
        selectors = tuple(
            (each.storage_class_name, Selector.of(each.selector)) for each in specs if each.selector
        )
        if not (claims or prefixes or snapshots or disks or volumes or selectors):
            return None
        return Workload(
            **self.metadata.identity(),
            resource=self.resource,
            owners=self.metadata.owners(),
            claims=claims,
            claim_prefixes=prefixes,
            disks=disks,
            snapshots=snapshots,
            ordinals=ordinals,
            volumes=volumes,
            selectors=selectors,
            **more,
        )

    def record(self) -> Workload | None:
        return self.workload()


class DeploymentShape(_WorkloadShape):
    resource = "deployments"
    spec: Templated = field(default_factory=Templated)

    def mounts(self) -> _Mounts:
        return self.spec.template.spec


class DaemonSetShape(DeploymentShape):
    resource = "daemonsets"


class ReplicaSetShape(DeploymentShape):
    resource = "replicasets"

    def record(self) -> Workload | None:
        # A Deployment's is its present or past, and the Deployment speaks for it.
        spoken_for = any(owner[:2] == ("apps", "Deployment") for owner in self.metadata.owners())
        return None if spoken_for else self.workload()


class _Embedded(Part):
    """A workload inside another object: a revision's data, or a CronJob's Job."""

    spec: Templated = field(default_factory=Templated)


class ControllerRevisionShape(_WorkloadShape):
    """The present or past of a StatefulSet or a DaemonSet."""

    resource = "controllerrevisions"
    data: _Embedded = field(default_factory=_Embedded)

    def mounts(self) -> _Mounts:
        return self.data.spec.template.spec


class ReplicationControllerShape(DeploymentShape):
    resource = "replicationcontrollers"


class _JobStatus(Part):
    conditions: tuple[Condition, ...] = ()


class JobShape(DeploymentShape):
    resource = "jobs"
    status: _JobStatus = field(default_factory=_JobStatus)

    @property
    def ends(self) -> tuple[Condition, ...]:
        return tuple(each for each in only(self.status.conditions, "Complete", "Failed") if each.truth)

    def trim(self) -> None:
        super().trim()
        self.status.conditions = self.ends

    def record(self) -> Workload | None:
        ends = self.status.conditions
        return self.workload(
            created=seconds(self.metadata.creation_timestamp),
            finished=bool(ends),
            ended=ends[-1].changed if ends else None,
        )


class _CronJobSpec(Part):
    job_template: _Embedded = field(default_factory=_Embedded)


class CronJobShape(_WorkloadShape):
    resource = "cronjobs"
    spec: _CronJobSpec = field(default_factory=_CronJobSpec)

    def mounts(self) -> _Mounts:
        return self.spec.job_template.spec.template.spec


class _Ordinals(Part):
    start: int = 0


class _StatefulSetSpec(Templated):
    replicas: int = 0  # the API server always sets it. A manifest or an old dump then shows no surplus
    ordinals: _Ordinals = field(default_factory=_Ordinals)
    volume_claim_templates: tuple[ClaimTemplate, ...] = ()


class _StatefulSetMeta(Meta):
    generation: int = 0


class StatefulSetShape(DeploymentShape):
    resource = "statefulsets"
    metadata: _StatefulSetMeta
    spec: _StatefulSetSpec = field(default_factory=_StatefulSetSpec)

    def record(self) -> Workload | None:
        start = self.spec.ordinals.start
        return self.workload(
            self.spec.volume_claim_templates,
            range(start, start + self.spec.replicas) or None,
            first_ordinal=start,
            generation=self.metadata.generation,
        )


def _resource(group: str, kind: str, shape: type[_WorkloadShape], *aliases: str) -> Resource[Workload]:
    return Resource(plural=shape.resource, kind=kind, group=group, shape=shape, aliases=aliases)


DEPLOYMENTS = _resource("apps", "Deployment", DeploymentShape, "deploy")
REPLICA_SETS = _resource("apps", "ReplicaSet", ReplicaSetShape)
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
JOBS = _resource("batch", "Job", JobShape)
WORKLOADS = (
    DEPLOYMENTS,
    STATEFULSETS,
    _resource("apps", "DaemonSet", DaemonSetShape),
    REPLICA_SETS,
    _resource("batch", "CronJob", CronJobShape),
    JOBS,
    REPLICATION_CONTROLLERS,
)
LASTING_WORKLOADS = tuple(each for each in WORKLOADS if each not in (REPLICA_SETS, JOBS))
REVISIONS = _resource("apps", "ControllerRevision", ControllerRevisionShape)  # not watched
WORKLOADS_BY_CLAIM: dict[str, Index[Workload]] = {each.plural: Index(each.key) for each in WORKLOADS}
WORKLOADS_BY_SNAPSHOT: dict[str, Index[Workload]] = {each.plural: Index(each.key) for each in WORKLOADS}
FINISHED_JOBS: Index[Workload] = Index(JOBS.key)  # by the claims that they name, which they do not keep
FINISHED_RESTORES: Index[Workload] = Index(JOBS.key)  # likewise, by snapshot
STATEFULSETS_BY_PREFIX: Index[Workload] = Index(STATEFULSETS.key)
