"""PersistentVolumes and their VolumeAttachments."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from msgspec import field

from claimwatch.model.affinity import Affinity, NodeAffinity
from claimwatch.model.claims import BETA_CLASS, Claim, Storage, class_name
from claimwatch.model.disks import Csi, DiskSource, Folder, Handle, HostPath, folder
from claimwatch.model.drivers import Driver, DriverShape, driver_called
from claimwatch.model.holds import LAST_APPLIED
from claimwatch.model.known_errors import Complaint, Operation
from claimwatch.model.notices import REMOVED
from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Deletable, Index, Labelled, Link, Owner
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Meta, Part, Problem, Shape, shared
from claimwatch.model.text import UUID, excerpt
from claimwatch.model.units import seconds

PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
REBOUND_TO = "claimwatch.io/rebound-to"  # the UID of the claim that a restore gave it to
DOUBT = "claimwatch.io/doubt"  # why the remediator left its disk, as `reason: words`
# Never in a cluster: they stand for what managedFields showed.
MADE_FOR_CLAIM, MADE_FROM_EXPORT = "claimwatch.io/made-for-claim", "claimwatch.io/made-from-export"
# The labels or annotations that backup tools put on what they restore.
RESTORE_MARKS = {
    "velero.io/restore-name": "Velero",
    "velero.io/backup-name": "Velero",
    "migration.openshift.io/migrated-by-migmigration": "OpenShift's Migration Toolkit",
}
PROVISIONED_NAME = re.compile(f"pvc-{UUID}")


def volumes_named_in(*texts: str) -> tuple[str, ...]:
    """Finds the names that provisioners give. Some drivers spell them with underscores."""
    return tuple(PROVISIONED_NAME.findall(" ".join(texts).replace("_", "-")))


class Reservation(NamedTuple):
    namespace: str
    name: str
    uid: str

    def is_for(self, claim: Claim) -> bool:
        return (self.namespace, self.name) == (claim.namespace, claim.name) and self.uid in ("", claim.uid)


class Volume(Labelled, frozen=True, gc=False, kw_only=True):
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
    naming: Driver | None  # what is known of that driver
    folder: Folder | None
    location: str  # a guess at its path, if nothing is
    affinity: Affinity | None
    attributes_class: str
    owner: Owner | None = None
    points_at: tuple[str, ...] = ()  # the other volumes whose names are in its path or its mount options

    def links(self) -> Iterable[Link]:
        kept = self.phase == "Released" and self.policy == "Retain" and PROVISIONED_BY not in self.annotations
        if kept or self.phase == "Available":
            yield SPARE_VOLUMES, "", self.storage_class
        if self.claim and self.phase == "Released":
            yield RELEASED_VOLUMES, self.claim.namespace, self.claim.name
            if removed := self.annotations.get(REMOVED):
                yield KEPT_VOLUMES, self.claim.namespace, removed

    @property
    def handle(self) -> Handle | None:
        return Handle(self.driver, self.handle_name) if self.handle_name else None

    @property
    def csi_driver(self) -> str:
        """Names its driver, unless that is built into the kubelet."""
        return "" if self.driver.startswith("kubernetes.io/") else self.driver

    def disk_id(self, handle: str = "") -> str:
        """Spells its handle, or another of its driver, in the way common to all handles of a disk."""
        handle = handle or self.handle_name
        return self.naming.disk_of(handle) if self.naming else handle

    @property
    def disk(self) -> str:
        """How to find it at the storage provider. Empty for a type of volume that we do not know."""
        return str(self.handle or self.folder or "")


class Attachment(Deletable, frozen=True, gc=False, kw_only=True):
    volume: str
    node: str
    attacher: str
    attached: bool
    attach_error: str | None
    detach_error: str | None

    @property
    def complaint(self) -> Complaint | None:
        """Gives the error of what the attacher is trying now."""
        attaching = self.deleted is None and self.detach_error is None
        during = Operation.ATTACH if attaching else Operation.DETACH
        error = self.attach_error if attaching else self.detach_error
        return Complaint(during, error, self.attacher, self.volume, self.node) if error else None

    def describe(self) -> str:
        return f"{'attached' if self.attached else 'not attached'} to node {self.node}"

    def links(self) -> Iterable[Link]:
        yield ATTACHMENTS_BY_VOLUME, "", self.volume


_NO_HANDLE = Handle("", "")


class _ClaimRef(Part):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _Csi(Csi):
    volume_handle: str = ""


class _VolumeSpec(DiskSource):
    storage_class_name: str = ""
    persistent_volume_reclaim_policy: str = "Retain"
    volume_mode: str = "Filesystem"
    access_modes: tuple[str, ...] = ()
    capacity: Storage = field(default_factory=Storage)
    claim_ref: _ClaimRef | None = None
    csi: _Csi | None = None
    local: HostPath | None = None
    node_affinity: NodeAffinity | None = None
    volume_attributes_class_name: str = ""
    mount_options: tuple[str, ...] = ()

    def handle(self) -> Handle:
        if self.csi:
            attributes = tuple((self.csi.volume_attributes or {}).items())
            return Handle(self.csi.driver, self.csi.volume_handle, attributes)
        return self.inline_handle() or _NO_HANDLE

    def folder(self, affinity: Affinity | None) -> Folder | None:
        if on_node := self.local or self.host_path:
            return folder(affinity.only_node if affinity else "", on_node.path)
        return self.share()


class _OwnedClaimRef(Part):
    uid: Part | None = field(name="f:uid", default=None)
    name: Part | None = field(name="f:name", default=None)
    namespace: Part | None = field(name="f:namespace", default=None)


class _OwnedSpec(Part):
    capacity: Part | None = field(name="f:capacity", default=None)
    access_modes: Part | None = field(name="f:accessModes", default=None)
    claim_ref: _OwnedClaimRef | None = field(name="f:claimRef", default=None)
    policy: Part | None = field(name="f:persistentVolumeReclaimPolicy", default=None)


class _OwnedMeta(Part):
    finalizers: dict[str, Part] = field(name="f:finalizers", default_factory=dict)


class _OwnedFields(Part):
    metadata: _OwnedMeta = field(name="f:metadata", default_factory=_OwnedMeta)
    spec: _OwnedSpec = field(name="f:spec", default_factory=_OwnedSpec)


class _Manager(Part):
    manager: str = ""
    operation: str = ""
    fields_v1: _OwnedFields = field(default_factory=_OwnedFields)

    @property
    def made_it_for_a_claim(self) -> bool:
        """Says whether it wrote the volume together with its claim's UID, as a provisioner does."""
        spec = self.fields_v1.spec
        return bool(spec.capacity and spec.claim_ref and spec.claim_ref.uid) and "kubectl" not in self.manager

    @property
    def pointed_it_elsewhere(self) -> bool:
        """Says whether it changed the claim's name or namespace, which no controller does without the UID."""
        spec, claim = self.fields_v1.spec, self.fields_v1.spec.claim_ref
        return bool(claim and (claim.name or claim.namespace) and not (claim.uid or spec.capacity))

    @property
    def made_it_from_an_export(self) -> bool:
        """Says whether it wrote the volume, as kubectl or with a finalizer that Kubernetes adds later."""
        spec = self.fields_v1.spec
        protection = 'v:"kubernetes.io/pv-protection"' in self.fields_v1.metadata.finalizers
        copied = "kubectl" in self.manager or (protection and self.manager != "kube-controller-manager")
        return bool(spec.capacity and spec.access_modes and copied)


class _VolumeMeta(Meta):
    managed_fields: tuple[_Manager, ...] = ()


class _VolumeStatus(Part):
    phase: str = ""
    message: str = ""
    last_phase_transition_time: datetime | None = None


class VolumeShape(DriverShape):
    metadata: _VolumeMeta
    spec: _VolumeSpec = field(default_factory=_VolumeSpec)
    status: _VolumeStatus = field(default_factory=_VolumeStatus)

    def trim(self) -> None:
        csi = self.spec.csi
        naming = driver_called(csi.driver, self.drivers) if csi and csi.volume_attributes else None
        self.spec.trim(naming.attributes() if naming else ())
        if self.spec.mount_options:  # which can hold secrets
            self.spec.mount_options = volumes_named_in(*self.spec.mount_options)
        meta = self.metadata
        # A server-side apply leaves no annotation, but would set the policy again just the same.
        if any(each.operation == "Apply" and each.fields_v1.spec.policy for each in meta.managed_fields):
            meta.annotations = meta.annotations | {LAST_APPLIED: ""}
        if not meta.name.startswith("pvc-") and any(each.made_it_for_a_claim for each in meta.managed_fields):
            meta.annotations = meta.annotations | {MADE_FOR_CLAIM: ""}
        if any(each.made_it_from_an_export for each in meta.managed_fields):
            meta.annotations = meta.annotations | {MADE_FROM_EXPORT: ""}
        if any(each.pointed_it_elsewhere for each in meta.managed_fields):
            meta.annotations = meta.annotations | {REBOUND_TO: ""}
        meta.managed_fields = ()

    def record(self) -> Volume:
        spec, status, claim = self.spec, self.status, self.spec.claim_ref
        handle, name = spec.handle(), self.metadata.name
        naming = driver_called(handle.driver, self.drivers)
        # A driver that names a disk after its volume gives each one a folder of its own.
        own_folder = name if name in handle.name and PROVISIONED_BY in self.metadata.annotations else ""
        affinity = spec.node_affinity.affinity() if spec.node_affinity else None
        place = (naming and handle.folder(naming)) or spec.folder(affinity)
        location = handle.location(own_folder) if handle.attributes and not naming else ""
        named = volumes_named_in(place.path if place else "", location, *spec.mount_options)
        return Volume(
            **self.metadata.labelling(),
            phase=shared(status.phase),
            phase_changed=seconds(status.last_phase_transition_time),
            message=excerpt(status.message),
            storage_class=class_name(self.metadata, spec.storage_class_name),
            policy=shared(spec.persistent_volume_reclaim_policy),
            bytes=spec.capacity.bytes,
            access_modes=shared(spec.access_modes),
            volume_mode=shared(spec.volume_mode),
            claim=Reservation(shared(claim.namespace), claim.name, claim.uid) if claim else None,
            driver=shared(handle.driver),
            handle_name=handle.name,
            naming=naming,
            folder=place,
            location=location,
            affinity=affinity,
            attributes_class=shared(spec.volume_attributes_class_name),
            owner=self.metadata.first_owner(),
            points_at=tuple(each for each in named if each != name),
        )


class _AttachmentSource(Part):
    persistent_volume_name: str = ""


class _AttachmentSpec(Part):
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = field(default_factory=_AttachmentSource)


class _AttachmentStatus(Part):
    attached: bool = False
    attach_error: Problem | None = None
    detach_error: Problem | None = None


class AttachmentShape(Shape):
    spec: _AttachmentSpec = field(default_factory=_AttachmentSpec)
    status: _AttachmentStatus = field(default_factory=_AttachmentStatus)

    def record(self) -> Attachment:
        status = self.status
        return Attachment(
            **self.metadata.lifecycle(),
            volume=self.spec.source.persistent_volume_name,
            node=shared(self.spec.node_name),
            attacher=shared(self.spec.attacher),
            attached=status.attached,
            attach_error=excerpt(status.attach_error.message) if status.attach_error else None,
            detach_error=excerpt(status.detach_error.message) if status.detach_error else None,
        )


VOLUMES: Resource[Volume] = Resource(
    plural="persistentvolumes",
    kind="PersistentVolume",
    short_name="pv",
    aliases=("pvs", "volume"),
    shape=VolumeShape,
    namespaced=False,
    labelled=True,
    annotations=TOOL_ANNOTATIONS | {BETA_CLASS, PROVISIONED_BY, *RESTORE_MARKS},
    flags=frozenset({LAST_APPLIED}),
)
RELEASED_VOLUMES: Index[Volume] = Index(VOLUMES.key)  # by the claim that they had
SPARE_VOLUMES: Index[Volume] = Index(VOLUMES.key)  # by class: Available ones, and static Released ones
KEPT_VOLUMES: Index[Volume] = Index(VOLUMES.key)  # by what the remediator removed, as Kind/namespace/name
ATTACHMENTS: Resource[Attachment] = Resource(
    plural="volumeattachments",
    kind="VolumeAttachment",
    group="storage.k8s.io",
    aliases=("va",),
    shape=AttachmentShape,
    namespaced=False,
)
ATTACHMENTS_BY_VOLUME: Index[Attachment] = Index(ATTACHMENTS.key)
