"""VolumeSnapshots and their contents. A cluster may have 50,000 of each, so their records repeat little."""

import re
import sys
from collections.abc import Iterable

from msgspec import field

from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Index, Labelled, Link, Owner
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Part, Problem, Quantity, Shape, shared
from claimwatch.model.text import excerpt
from claimwatch.model.units import parse_quantity, parse_time, seconds

# The snapshot controller's sign to the driver. Without it, a content that is deleted stays for ever.
BEING_DELETED = "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted"
# A restored snapshot and its content are imports to Kubernetes, so these say what they were taken of.
SOURCE_CLAIM = "claimwatch.io/source-claim"
SOURCE_HANDLE = "claimwatch.io/source-handle"
# And when. If its driver cannot list snapshots, Kubernetes dates an import by the import.
SOURCE_TIME = "claimwatch.io/source-time"
# On records and on what is made for them, such as a snapshot. The value is the UID of the object acted on.
RECORD_LABEL = "claimwatch.io/record"
CONTENT_PROTECTION = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"
_CONTENT_PREFIX = "snapcontent-"  # and the snapshot's UID, as the controller names a content
_BETWEEN_FIELDS = re.compile(r"[/@#:]+")


def usual_content(snapshot_uid: str) -> str:
    return _CONTENT_PREFIX + snapshot_uid


def guards_restores(finalizer: str) -> bool:
    return finalizer.endswith("/volumesnapshot-as-source-protection")


class Snapshot(Labelled, frozen=True, gc=False, kw_only=True):
    claim: str
    ready: bool
    taken: bool  # the driver has cut it, so it may hold data
    cut: float | None  # when
    content_name: str | None  # None for the usual one
    error: str | None
    bytes: int | None  # of a claim restored from it
    owner: Owner | None
    group: str  # its VolumeGroupSnapshot

    @property
    def content(self) -> str:
        return usual_content(self.uid) if self.content_name is None else self.content_name

    @property
    def dated(self) -> float | None:
        """The moment whose data it holds, as far as that is known."""
        return self.cut or self.created

    @property
    def usable(self) -> bool:
        return self.ready and self.deleted is None

    @property
    def outlasts_restores(self) -> bool:
        """Even once it is deleted, the provisioner goes on with restores while this finalizer stays."""
        return any(map(guards_restores, self.finalizers))

    def describe(self) -> str:
        return "ready" if self.ready else f"not ready: {self.error or 'no error reported'}"

    def links(self) -> Iterable[Link]:
        if self.deleted is not None:
            yield DELETED_SNAPSHOTS, self.namespace, ""
        if self.claim:
            yield SNAPSHOTS_BY_CLAIM, self.namespace, self.claim
        if self.claim and not self.ready:
            yield UNREADY_SNAPSHOTS, self.namespace, self.claim
        if self.content_name and not self.ready:
            yield WAITING_SNAPSHOTS, "", self.content_name


class Content(Labelled, frozen=True, gc=False, kw_only=True):
    volume_handle: str  # of the disk that it was taken of; an imported one has none
    handle: str  # of its data
    imported: bool  # it was made for data that existed already
    snapshot_namespace: str
    snapshot_name: str
    bound_to: str | None  # that snapshot's UID: '' if none has taken it up, and None if its name holds it
    driver: str
    snapshot_class: str
    policy: str
    ready: bool
    failed: bool  # and was never taken
    cut: float | None
    bytes: int | None
    owner: Owner | None
    in_group: bool

    @property
    def snapshot(self) -> tuple[str, str]:
        return self.snapshot_namespace, self.snapshot_name

    @property
    def snapshot_uid(self) -> str:
        return self.name.removeprefix(_CONTENT_PREFIX) if self.bound_to is None else self.bound_to

    @property
    def dated(self) -> float | None:
        return self.cut or self.created

    @property
    def usable(self) -> bool:
        return self.ready and self.deleted is None

    def is_for(self, snapshot: Snapshot) -> bool:
        """Says whether it belongs to this snapshot, and not to an earlier one of the same name."""
        named = self.snapshot == (snapshot.namespace, snapshot.name)
        return named and self.snapshot_uid in ("", snapshot.uid)

    def links(self) -> Iterable[Link]:
        if self.volume_handle:
            yield CONTENTS_BY_HANDLE, "", self.volume_handle
        if self.imported:
            yield IMPORTS, "", self.handle
        if self.imported and not self.volume_handle:
            for part in sorted(set(_BETWEEN_FIELDS.split(self.handle)) - {""}):
                yield IMPORTS_BY_FIELD, "", part


class _Source(Part):
    persistent_volume_claim_name: str = ""
    volume_snapshot_content_name: str = ""


class _Spec(Part):
    source: _Source = field(default_factory=_Source)


class _Status(Part):
    ready_to_use: bool = False
    creation_time: str | None = None
    bound_volume_snapshot_content_name: str = ""
    error: Problem | None = None
    restore_size: Quantity | None = None
    volume_group_snapshot_name: str = ""


class SnapshotShape(Shape):
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    def record(self) -> Snapshot:
        status, meta, labelling = self.status, self.metadata, self.metadata.labelling()
        size = status.restore_size
        content = status.bound_volume_snapshot_content_name or self.spec.source.volume_snapshot_content_name
        restored = self.spec.source.volume_snapshot_content_name and meta.annotations.get(SOURCE_TIME)
        cut = parse_time(restored or status.creation_time or "")
        labelling["name"] = sys.intern(meta.name)  # its content has it too
        return Snapshot(
            **labelling,
            claim=shared(
                self.spec.source.persistent_volume_claim_name or meta.annotations.get(SOURCE_CLAIM, "")
            ),
            ready=status.ready_to_use,
            taken=status.ready_to_use or status.creation_time is not None,
            cut=labelling["created"] if cut == labelling["created"] else cut,
            content_name=None if content == usual_content(meta.uid) else content,
            error=excerpt(status.error.message) if status.error else None,
            bytes=None if size is None else parse_quantity(size) or None,  # to CSI, 0 is "not known"
            owner=meta.first_owner(),
            group=status.volume_group_snapshot_name,
        )


class _ContentSource(Part):
    volume_handle: str = ""
    snapshot_handle: str = ""


class _SnapshotRef(Part):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _ContentSpec(Part):
    source: _ContentSource = field(default_factory=_ContentSource)
    volume_snapshot_ref: _SnapshotRef = field(default_factory=_SnapshotRef)
    driver: str = ""
    deletion_policy: str = ""
    volume_snapshot_class_name: str = ""


class _ContentStatus(Part):
    ready_to_use: bool = False
    snapshot_handle: str = ""
    error: Part | None = None
    creation_time: int = 0  # nanoseconds
    restore_size: int = 0
    volume_group_snapshot_handle: str = ""


class ContentShape(Shape):
    spec: _ContentSpec = field(default_factory=_ContentSpec)
    status: _ContentStatus = field(default_factory=_ContentStatus)

    def record(self) -> Content:
        spec, status, meta = self.spec, self.status, self.metadata
        snapshot, handle = spec.volume_snapshot_ref, spec.source.snapshot_handle or status.snapshot_handle
        cut = parse_time(meta.annotations.get(SOURCE_TIME, "")) or status.creation_time // 10**9
        return Content(
            **meta.labelling(),
            volume_handle=shared(spec.source.volume_handle or meta.annotations.get(SOURCE_HANDLE, "")),
            handle=handle,
            imported=bool(spec.source.snapshot_handle),
            snapshot_namespace=shared(snapshot.namespace),
            snapshot_name=sys.intern(snapshot.name),
            bound_to=None if meta.name == usual_content(snapshot.uid) else snapshot.uid,
            driver=shared(spec.driver),
            snapshot_class=shared(spec.volume_snapshot_class_name),
            policy=shared(spec.deletion_policy),
            ready=status.ready_to_use,
            # An import's error may only be that its driver could not be asked.
            failed=status.error is not None and not (status.ready_to_use or handle),
            cut=float(cut) if 0 < cut != seconds(meta.creation_timestamp) else None,
            bytes=shared(status.restore_size) if status.restore_size > 0 else None,
            owner=meta.first_owner(),
            in_group=bool(status.volume_group_snapshot_handle),
        )


SNAPSHOTS: Resource[Snapshot] = Resource(
    plural="volumesnapshots",
    kind="VolumeSnapshot",
    group="snapshot.storage.k8s.io",
    aliases=("vs",),
    shape=SnapshotShape,
    custom=True,
    searched=False,
    labelled=True,
    annotations=TOOL_ANNOTATIONS,
)
DELETED_SNAPSHOTS: Index[Snapshot] = Index(SNAPSHOTS.key)  # all under ''
UNREADY_SNAPSHOTS: Index[Snapshot] = Index(SNAPSHOTS.key)  # by the claim that they read
WAITING_SNAPSHOTS: Index[Snapshot] = Index(SNAPSHOTS.key)  # all under '', by the content that they ask for
SNAPSHOTS_BY_CLAIM: Index[Snapshot] = Index(SNAPSHOTS.key)
CONTENTS: Resource[Content] = Resource(
    plural="volumesnapshotcontents",
    kind="VolumeSnapshotContent",
    group=SNAPSHOTS.group,
    short_name="vsc",
    shape=ContentShape,
    namespaced=False,
    custom=True,
    labelled=True,
    searched=False,
    newer_than_dumps=True,
    annotations=TOOL_ANNOTATIONS,
    flags=frozenset({BEING_DELETED}),
)
CONTENTS_BY_HANDLE: Index[Content] = Index(CONTENTS.key)  # of the disk
IMPORTS: Index[Content] = Index(CONTENTS.key)  # by the handle of their data
IMPORTS_BY_FIELD: Index[Content] = Index(CONTENTS.key)  # of that handle, if their disk is not known
