"""PersistentVolumes and their VolumeAttachments."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import field

from claimwatch.model.claims import BETA_CLASS, Claim, Storage, class_name
from claimwatch.model.disks import Csi, DiskSource, Folder, Handle, HostPath, folder
from claimwatch.model.holds import HOLD_ANNOTATIONS, LAST_APPLIED
from claimwatch.model.records import Deletable, Index, Link, Marked
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Meta, Part, Problem, Shape, shared
from claimwatch.model.text import excerpt
from claimwatch.model.units import seconds

QUARANTINED = "claimwatch.io/quarantined"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_NODE_NAMES = ("kubernetes.io/hostname", "metadata.name")


class Reservation(NamedTuple):
    namespace: str
    name: str
    uid: str

    def is_for(self, claim: Claim) -> bool:
        return (self.namespace, self.name) == (claim.namespace, claim.name) and self.uid in ("", claim.uid)


class Volume(Marked, frozen=True, gc=False, kw_only=True):
    phase: str
    phase_changed: float | None
    message: str
    storage_class: str
    policy: str
    bytes: int | None
    access_modes: tuple[str, ...]
    volume_mode: str
    claim: Reservation | None
    # Not kept as a Handle, which would cost as much again as its name.
    driver: str
    handle_name: str
    folder: Folder | None

    @property
    def handle(self) -> Handle | None:
        return Handle(self.driver, self.handle_name) if self.handle_name else None

    @property
    def disk(self) -> str:
        """How to find it at the storage provider. Empty for a type of volume that we do not know."""
        return str(self.handle or self.folder or "")


class Attachment(Deletable, frozen=True, gc=False, kw_only=True):
    volume: str
    node: str
    attacher: str
    detach_error: str | None

    def links(self) -> Iterable[Link]:
        yield ATTACHMENTS_BY_VOLUME, "", self.volume


class _ClaimRef(Part):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Csi(Csi):
    volume_handle: str = ""


class _Requirement(Part):
    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()


class _Term(Part):
    match_expressions: tuple[_Requirement, ...] = ()
    match_fields: tuple[_Requirement, ...] = ()


class _NodeSelector(Part):
    node_selector_terms: tuple[_Term, ...] = ()


class _Affinity(Part):
    required: _NodeSelector = field(default_factory=_NodeSelector)

    def only_node(self) -> str:
        """Empty unless it is pinned to one node by name."""
        terms = self.required.node_selector_terms
        requirements = terms[0].match_expressions + terms[0].match_fields if len(terms) == 1 else ()
        named = (each.values for each in requirements if each.key in _NODE_NAMES and each.operator == "In")
        return next((values[0] for values in named if len(values) == 1), "")


class _VolumeSpec(DiskSource):
    storage_class_name: str = ""
    persistent_volume_reclaim_policy: str = "Retain"
    volume_mode: str = "Filesystem"
    access_modes: tuple[str, ...] = ()
    capacity: Storage = field(default_factory=Storage)
    claim_ref: _ClaimRef | None = None
    csi: _Csi | None = None
    local: HostPath | None = None
    node_affinity: _Affinity | None = None

    def handle(self) -> tuple[str, str]:
        return (self.csi.driver, self.csi.volume_handle) if self.csi else self.in_tree_handle() or ("", "")

    def folder(self) -> Folder | None:
        if on_node := self.local or self.host_path:
            return folder(self.node_affinity.only_node() if self.node_affinity else "", on_node.path)
        return self.share()


class _OwnedSpec(Part):
    policy: Part | None = field(name="f:persistentVolumeReclaimPolicy", default=None)


class _OwnedFields(Part):
    spec: _OwnedSpec = field(name="f:spec", default_factory=_OwnedSpec)


class _Manager(Part):
    operation: str = ""
    fields_v1: _OwnedFields = field(default_factory=_OwnedFields)


class _VolumeMeta(Meta):
    managed_fields: tuple[_Manager, ...] = ()


class _VolumeStatus(Part):
    phase: str = ""
    message: str = ""
    last_phase_transition_time: datetime | None = None


class VolumeShape(Shape):
    metadata: _VolumeMeta
    spec: _VolumeSpec = field(default_factory=_VolumeSpec)
    status: _VolumeStatus = field(default_factory=_VolumeStatus)

    def trim(self) -> None:
        self.spec.trim()
        meta = self.metadata
        # A server-side apply leaves no annotation, but would set the policy again just the same.
        if any(each.operation == "Apply" and each.fields_v1.spec.policy for each in meta.managed_fields):
            meta.annotations = meta.annotations | {LAST_APPLIED: ""}
        meta.managed_fields = ()

    def record(self) -> Volume:
        spec, status, claim = self.spec, self.status, self.spec.claim_ref
        driver, handle = spec.handle()
        return Volume(
            **self.metadata.marks(),
            phase=shared(status.phase),
            phase_changed=seconds(status.last_phase_transition_time),
            message=excerpt(status.message),
            storage_class=class_name(self.metadata, spec.storage_class_name),
            policy=shared(spec.persistent_volume_reclaim_policy),
            bytes=spec.capacity.bytes,
            access_modes=shared(spec.access_modes),
            volume_mode=shared(spec.volume_mode),
            claim=Reservation(shared(claim.namespace), claim.name, claim.uid) if claim else None,
            driver=shared(driver),
            handle_name=handle,
            folder=spec.folder(),
        )


class _AttachmentSource(Part):
    persistent_volume_name: str = ""


class _AttachmentSpec(Part):
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = field(default_factory=_AttachmentSource)


class _AttachmentStatus(Part):
    detach_error: Problem | None = None


class AttachmentShape(Shape):
    spec: _AttachmentSpec = field(default_factory=_AttachmentSpec)
    status: _AttachmentStatus = field(default_factory=_AttachmentStatus)

    def record(self) -> Attachment:
        error = self.status.detach_error
        return Attachment(
            **self.metadata.lifecycle(),
            volume=self.spec.source.persistent_volume_name,
            node=shared(self.spec.node_name),
            attacher=shared(self.spec.attacher),
            detach_error=excerpt(error.message) if error else None,
        )


VOLUMES: Resource[Volume] = Resource(
    plural="persistentvolumes",
    kind="PersistentVolume",
    short_name="pv",
    aliases=("pvs", "volume"),
    shape=VolumeShape,
    namespaced=False,
    marked=True,
    annotations=HOLD_ANNOTATIONS | {BETA_CLASS, PROVISIONED_BY},
    flags=frozenset({LAST_APPLIED}),
)
ATTACHMENTS: Resource[Attachment] = Resource(
    plural="volumeattachments",
    kind="VolumeAttachment",
    group="storage.k8s.io",
    aliases=("va",),
    shape=AttachmentShape,
    namespaced=False,
)
ATTACHMENTS_BY_VOLUME: Index[Attachment] = Index(ATTACHMENTS.key)
