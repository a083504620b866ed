"""PersistentVolumeClaims."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple, TypeVar

from msgspec import field

from claimwatch.model.changes import (
    CHANGE_CONDITIONS,
    Changes,
    ModifyStatus,
    ResizeStatus,
    modification_of,
    resize_of,
)
from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Index, Labelled, Link, Owner
from claimwatch.model.resources import Resource
from claimwatch.model.selectors import LongForm, Selector
from claimwatch.model.shapes import Condition, Meta, Part, Quantity, Shape, condition, only, shared
from claimwatch.model.text import is_object_name
from claimwatch.model.units import parse_quantity, seconds

PVC_PROTECTION = "kubernetes.io/pvc-protection"
BETA_CLASS = "volume.beta.kubernetes.io/storage-class"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
INVALID_CLASS = "(invalid)"
_LONGEST_CLASS = 253
# By these, some drivers fill a claim that has no data source. A snapshot wins over the claim that it is of.
_CLONE_KEYS = {
    "trident.netapp.io/cloneFromSnapshot": ("snapshot.storage.k8s.io", "VolumeSnapshot"),
    "trident.netapp.io/cloneFromPVC": ("", "PersistentVolumeClaim"),
    "csi.hpe.com/cloneOfPVC": ("", "PersistentVolumeClaim"),
}
_CLONE_NAMESPACE = "trident.netapp.io/cloneFromNamespace"
CLONE_ANNOTATIONS = frozenset({_CLONE_NAMESPACE, *_CLONE_KEYS})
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


def annotated_source(marks: Mapping[str, object]) -> tuple[DataSource, str] | None:
    """Reads what a claim's annotations ask its driver to copy, and any namespace that they give."""
    for key, (group, kind) in _CLONE_KEYS.items():
        if isinstance(name := marks.get(key), str) and is_object_name(name):
            there = str(marks.get(_CLONE_NAMESPACE, ""))
            return DataSource(group, kind, name), there if is_object_name(there) else ""
    return None


class Claim(Labelled, frozen=True, gc=False, kw_only=True):
    phase: str
    storage_class: str | None  # '' asks for a static volume, None for the default class
    volume: str
    bytes: int | None  # the disk's size, or the request until there is one
    access_modes: tuple[str, ...]
    volume_mode: str
    source: DataSource | None
    source_elsewhere: str  # the source's namespace, if that is another
    owners: tuple[Owner, ...]
    unused_since: float | None
    attributes_class: str
    changes: Changes | None
    selector: Selector | None  # of the volumes that it would take, while it is Pending

    def links(self) -> Iterable[Link]:
        if self.deleted is not None:
            yield DELETED_CLAIMS, self.namespace, ""
        source, there = self.source, self.source_elsewhere or self.namespace
        if source and (source.is_claim or source.is_snapshot):
            yield CLONES if source.is_claim else RESTORES, there, source.name
            if self.phase == "Pending":
                yield PENDING_CLONES if source.is_claim else PENDING_RESTORES, there, source.name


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
    volume_attributes_class_name: str = ""
    selector: LongForm | None = None


class _Status(Part):
    phase: str = ""
    capacity: Storage = field(default_factory=Storage)
    conditions: tuple[Condition, ...] = ()
    allocated_resource_statuses: ResizeStatus | None = None
    current_volume_attributes_class_name: str = ""
    modify_volume_status: ModifyStatus | None = None


class _OwnedSpec(Part):
    resources: Part | None = field(name="f:resources", default=None)


class _OwnedFields(Part):
    spec: _OwnedSpec | None = field(name="f:spec", default=None)


class _Manager(Part):
    time: datetime | None = None
    fields_v1: _OwnedFields | None = None

    @property
    def set_the_size(self) -> bool:
        return bool(self.fields_v1 and self.fields_v1.spec and self.fields_v1.spec.resources)


class ClaimMeta(Meta):
    # If no resizer runs, only these say when more room was asked for.
    managed_fields: tuple[_Manager, ...] = ()


class ClaimShape(Shape):
    metadata: ClaimMeta
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    def trim(self) -> None:
        meta, status = self.metadata, self.status
        status.conditions = only(status.conditions, "Unused", *CHANGE_CONDITIONS)
        if status.phase != "Pending":
            self.spec.selector = None
        managers = meta.managed_fields if self._growing_to() else ()
        meta.managed_fields = tuple(each for each in managers if each.set_the_size)

    def _growing_to(self) -> int | None:
        wanted, has = self.spec.resources.requests.bytes, self.status.capacity.bytes
        return wanted if wanted and has and wanted > has else None

    def _changes(self) -> Changes | None:
        status, resize, modification = self.status, None, None
        if size := self._growing_to():
            asked = max(
                filter(None, (seconds(each.time) for each in self.metadata.managed_fields)), default=None
            )
            stage = status.allocated_resource_statuses or ResizeStatus()
            resize = resize_of(size, stage.storage, status.conditions, asked)
        wanted = self.spec.volume_attributes_class_name
        if wanted and wanted != status.current_volume_attributes_class_name:
            progress = status.modify_volume_status or ModifyStatus()
            modification = modification_of(wanted, progress.status, status.conditions)
        return Changes(resize, modification) if resize or modification else None

    def _annotated_source(self) -> _Source | None:
        found = annotated_source(self.metadata.annotations)
        return _Source(*found[0], found[1]) if found else None

    def record(self) -> Claim:
        spec, status, meta = self.spec, self.status, self.metadata
        source = spec.data_source_ref or spec.data_source or self._annotated_source()
        unused = condition(status.conditions, "Unused") if status.conditions else None
        return Claim(
            **meta.labelling(),
            phase=shared(status.phase),
            storage_class=class_name(meta, spec.storage_class_name),
            volume=spec.volume_name,
            bytes=status.capacity.bytes or spec.resources.requests.bytes,
            access_modes=shared(spec.access_modes),
            volume_mode=shared(spec.volume_mode),
            source=DataSource(source.api_group or "", source.kind, source.name) if source else None,
            source_elsewhere=source.namespace if source and source.namespace != meta.namespace else "",
            owners=meta.owners(),
            unused_since=unused.changed if unused and unused.truth else None,
            attributes_class=shared(spec.volume_attributes_class_name),
            changes=self._changes(),
            selector=Selector.of(spec.selector) if spec.selector else None,
        )


CLAIMS: Resource[Claim] = Resource(
    plural="persistentvolumeclaims",
    kind="PersistentVolumeClaim",
    short_name="pvc",
    aliases=("pvcs", "claim"),
    shape=ClaimShape,
    labelled=True,
    annotations=TOOL_ANNOTATIONS | {BETA_CLASS, BIND_COMPLETED, SELECTED_NODE} | CLONE_ANNOTATIONS,
)
DELETED_CLAIMS: Index[Claim] = Index(CLAIMS.key)  # all under ''
HOMES: Index[Claim] = Index(CLAIMS.key)  # by whose they are, which outlasts a change of name
CLONES: Index[Claim] = Index(CLAIMS.key)  # by the claim that they copy
RESTORES: Index[Claim] = Index(CLAIMS.key)  # by the snapshot that they restore
PENDING_CLONES: Index[Claim] = Index(CLAIMS.key)  # likewise
PENDING_RESTORES: Index[Claim] = Index(CLAIMS.key)


def claim_called(namespace: str, name: str, uid: str) -> Claim:
    """Returns a claim of which only the name is known."""
    return ClaimShape(ClaimMeta(namespace=namespace, name=name, uid=uid)).record()
