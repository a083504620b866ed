"""PersistentVolumes and their VolumeAttachments."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import field

from claimwatch.model.claims import BETA_CLASS, Claim, Storage, class_name
from claimwatch.model.records import Deletable, Index, Link, Marked
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Problem, Shape, shared
from claimwatch.model.text import excerpt
from claimwatch.model.units import seconds

QUARANTINED = "claimwatch.io/quarantined"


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


class _VolumeSpec(Part):
    storage_class_name: str = ""
    persistent_volume_reclaim_policy: str = "Retain"
    volume_mode: str = "Filesystem"
    access_modes: tuple[str, ...] = ()
    capacity: Storage = field(default_factory=Storage)
    claim_ref: _ClaimRef | None = None


class _VolumeStatus(Part):
    phase: str = ""
    message: str = ""
    last_phase_transition_time: datetime | None = None


class VolumeShape(Shape):
    spec: _VolumeSpec = field(default_factory=_VolumeSpec)
    status: _VolumeStatus = field(default_factory=_VolumeStatus)

    def record(self) -> Volume:
        spec, status, claim = self.spec, self.status, self.spec.claim_ref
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
    annotations=frozenset({BETA_CLASS}),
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
