"""PersistentVolumeClaims."""

from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from msgspec import field

from claimwatch.model.holds import HOLD_ANNOTATIONS
from claimwatch.model.records import Index, Link, Marked, Owner
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Condition, Meta, Part, Quantity, Shape, condition, only, shared
from claimwatch.model.units import parse_quantity

PVC_PROTECTION = "kubernetes.io/pvc-protection"
BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
INVALID_CLASS = "(invalid)"
_LONGEST_CLASS = 253
Name = TypeVar("Name", str, str | None)


def class_name(meta: Meta, in_spec: Name) -> str | Name:
    """The beta annotation wins, and the API server lets it hold any text."""
    name = meta.annotations.get(BETA_CLASS)
    if name is None:
        return shared(in_spec)
    return shared(name) if len(name) <= _LONGEST_CLASS and name.isprintable() else INVALID_CLASS


class DataSource(NamedTuple):
    group: str
    kind: str
    name: str

    @property
    def is_claim(self) -> bool:
        return (self.group, self.kind) == ("", "PersistentVolumeClaim")

    @property
    def is_snapshot(self) -> bool:
        return (self.group, self.kind) == ("snapshot.storage.k8s.io", "VolumeSnapshot")


class Claim(Marked, frozen=True, gc=False, kw_only=True):
    phase: str
    storage_class: str | None  # '' asks for a static volume, None for the default class
    volume: str
    bytes: int | None  # the disk's size, or the request until there is one
    access_modes: tuple[str, ...]
    volume_mode: str
    source: DataSource | None
    source_elsewhere: bool  # the source is in another namespace, where we do not follow it
    owners: tuple[Owner, ...]
    unused_since: float | None

    def links(self) -> Iterable[Link]:
        if self.deleted is not None:
            yield DELETED_CLAIMS, self.namespace, ""
        if self.phase == "Pending" and self.source and not self.source_elsewhere:
            if self.source.is_claim:
                yield PENDING_CLONES, self.namespace, self.source.name
            elif self.source.is_snapshot:
                yield PENDING_RESTORES, self.namespace, self.source.name


class Storage(Part):
    storage: Quantity | None = None

    @property
    def bytes(self) -> int | None:
        return None if self.storage is None else parse_quantity(self.storage)


class _Resources(Part):
    requests: Storage = field(default_factory=Storage)


class _Source(Part):
    api_group: str | None = None
    kind: str = ""
    name: str = ""
    namespace: str = ""


class _Spec(Part):
    storage_class_name: str | None = None
    volume_name: str = ""
    volume_mode: str = "Filesystem"
    access_modes: tuple[str, ...] = ()
    resources: _Resources = field(default_factory=_Resources)
    data_source: _Source | None = None
    data_source_ref: _Source | None = None


class _Status(Part):
    phase: str = ""
    capacity: Storage = field(default_factory=Storage)
    conditions: tuple[Condition, ...] = ()


class ClaimShape(Shape):
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    def trim(self) -> None:
        self.status.conditions = only(self.status.conditions, "Unused")

    def record(self) -> Claim:
        spec, status, meta = self.spec, self.status, self.metadata
        source = spec.data_source_ref or spec.data_source
        unused = condition(status.conditions, "Unused") if status.conditions else None
        return Claim(
            **meta.marks(),
            phase=shared(status.phase),
            storage_class=class_name(meta, spec.storage_class_name),
            volume=spec.volume_name,
            bytes=status.capacity.bytes or spec.resources.requests.bytes,
            access_modes=shared(spec.access_modes),
            volume_mode=shared(spec.volume_mode),
            source=DataSource(source.api_group or "", source.kind, source.name) if source else None,
            source_elsewhere=source is not None and source.namespace not in ("", meta.namespace),
            owners=meta.owners(),
            unused_since=unused.changed if unused and unused.truth else None,
        )


CLAIMS: Resource[Claim] = Resource(
    plural="persistentvolumeclaims",
    kind="PersistentVolumeClaim",
    short_name="pvc",
    aliases=("pvcs", "claim"),
    shape=ClaimShape,
    marked=True,
    annotations=HOLD_ANNOTATIONS | {BETA_CLASS, BIND_COMPLETED, SELECTED_NODE},
)
DELETED_CLAIMS: Index[Claim] = Index(CLAIMS.key)  # all under ''
PENDING_CLONES: Index[Claim] = Index(CLAIMS.key)  # by the claim that they copy
PENDING_RESTORES: Index[Claim] = Index(CLAIMS.key)  # by the snapshot that they restore
