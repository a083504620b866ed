"""The record of one action: what was done, and all that is needed to undo it. This is a stored format."""

from collections.abc import Iterable
from enum import StrEnum, auto
from typing import Annotated, NamedTuple

import msgspec
from msgspec.structs import replace

from claimwatch.model.claims import ClaimShape
from claimwatch.model.holds import KEEP
from claimwatch.model.records import Marked
from claimwatch.model.shapes import Shape
from claimwatch.remediate.annotations import RESTORED_FROM
from claimwatch.remediate.manifests import Manifest, annotations_of
from claimwatch.remediate.refusals import UnreadableRecord

FORMAT_VERSION = 2


class Stage(StrEnum):
    PLANNED = auto()
    SECURED = auto()
    REMOVED = auto()
    PURGED = auto()
    ABANDONED = auto()
    RESTORING = auto()
    RESTORED = auto()


NEXT_STAGES = {
    # A Released volume is only marked, and its wait is called off if someone wants it.
    Stage.PLANNED: {Stage.SECURED, Stage.ABANDONED, Stage.REMOVED},
    Stage.SECURED: {Stage.REMOVED, Stage.ABANDONED, Stage.RESTORING},
    # An abandoned action goes on after all if its delete was in flight and got there first.
    # If someone else deleted the object, what we had secured is kept like anything that we removed.
    Stage.ABANDONED: {Stage.SECURED, Stage.REMOVED},
    Stage.REMOVED: {Stage.PURGED, Stage.RESTORING, Stage.ABANDONED},
    # A purge that was interrupted before it let anything go can be called off.
    Stage.PURGED: {Stage.REMOVED},
    Stage.RESTORING: {Stage.RESTORED},
    Stage.RESTORED: set(),
}


class Target(NamedTuple):
    """The object that an alert points at."""

    kind: str
    namespace: str
    name: str
    uid: str


class Fate(StrEnum):
    """What became of a disk, or of a snapshot's data, once the undo window had ended."""

    HANDED_OVER = auto()  # the provisioner has yet to delete it
    FREED = auto()
    PRESUMED_FREED = auto()  # its volume went, but no finalizer made it wait for the provisioner
    STAYS = auto()
    LEAKED = auto()  # its volume went in a way that says nothing of the disk


class SavedNamespace(msgspec.Struct, frozen=True):
    """As last seen, since its labels and its hold would vanish with it."""

    uid: str
    labels: dict[str, str] = {}
    keep: str | None = None  # the annotation

    @classmethod
    def of(cls, namespace: Marked) -> "SavedNamespace":
        return cls(namespace.uid, dict(namespace.labels), namespace.annotations.get(KEEP))

    def marks(self, name: str) -> Marked:
        annotations = {} if self.keep is None else {KEEP: self.keep}
        return Marked(namespace="", name=name, uid=self.uid, labels=self.labels, annotations=annotations)


class SavedVolume(msgspec.Struct, frozen=True):
    name: str
    uid: str
    policy: str  # the reclaim policy that it had
    disk: str = ""  # how to find it at the storage provider
    fate: Fate | None = None
    guarded: bool = False  # when it was handed over, it had the provisioner's finalizer


class SavedClaim(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    uid: str
    bytes: int
    manifest: Manifest
    volume: SavedVolume | None = None  # None if it never bound, or outlived the action
    shared: bool = False  # other workspaces may use it, so it may outlive this one


class SharedFiles(msgspec.Struct, frozen=True):
    """Where a workspace kept its files on a shared claim."""

    claim: str
    directory: str
    snapshot: str | None = None
    snapshot_class: str | None = None
    # What deleting the snapshot does to its data, and where that is. Noted while it can still be read.
    snapshot_fate: Fate | None = None
    snapshot_data: str = ""
    snapshot_content: str = ""


class UndoRecord(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION
    id: str  # the Secret's name, and the mark on its volumes
    action: str
    rule: str
    verdict: str
    since: float | None
    namespace: str
    name: str
    uid: str
    bytes: int
    stage: Stage = Stage.PLANNED
    settled: bool = False  # no volume or snapshot depends on this record any more
    created: float
    changed: float
    keep_for: Annotated[float, msgspec.Meta(gt=0)]
    keep_until: float | None = None  # the window opens when the object is gone
    note: str = ""
    claims: tuple[SavedClaim, ...] = ()
    workspace: Manifest | None = None
    workspace_id: str | None = None
    templates: tuple[Manifest, ...] = ()
    shared_files: SharedFiles | None = None
    hung_pod_uid: str | None = None  # the pod of a Gitpod start that failed; it has the claim's name
    armed: bool = False  # it reached `secured`, so a delete may have been sent
    race_lost: bool = False
    purge_paid: bool = False  # its purge has been counted against the budget
    let_go: bool = False  # the purge has done its part, and every volume has a fate
    namespace_seen: SavedNamespace | None = None
    restore_as: str | None = None
    files_back: bool = False  # a restore has finished with the shared claim
    contact: str = ""  # whom its owner can ask
    # These two are not stored.
    revision: str = ""  # the Secret's resourceVersion, which makes every save conditional
    kind: str = ""  # of the action's subjects

    @property
    def restored_name(self) -> str:
        return self.restore_as or self.name

    @property
    def found_deleted(self) -> bool:
        """Someone else had deleted the object, and the action only lets that deletion finish."""
        return self.verdict.startswith("terminating/")

    @property
    def is_of_volume(self) -> bool:
        """The object is a Released volume. The namespace and the one claim are those that it had."""
        return self.verdict.startswith("released/")

    def policy_at_purge(self, volume: SavedVolume) -> str:
        return "Delete" if self.is_of_volume else volume.policy

    @property
    def manifest(self) -> Manifest:
        """Of the object itself."""
        return self.workspace or self.claims[0].manifest

    def brought_back(self, manifest: Manifest | None) -> bool:
        """A restore of this record made the object."""
        return annotations_of(manifest).get(RESTORED_FROM) == self.id

    @property
    def volumes(self) -> list[SavedVolume]:
        return [claim.volume for claim in self.claims if claim.volume]

    @property
    def shared_home(self) -> SavedClaim | None:
        """The shared claim that had the workspace's directory."""
        name = self.shared_files.claim if self.shared_files else None
        return next((claim for claim in self.claims if claim.shared and claim.name == name), None)

    @property
    def snapshot(self) -> str | None:
        return self.shared_files.snapshot if self.shared_files else None

    @property
    def quarantined_bytes(self) -> int:
        over = self.settled or self.let_go or self.stage is Stage.RESTORED
        return 0 if over else sum(claim.bytes for claim in self.claims if claim.volume)


def with_volumes(record: UndoRecord, volumes: Iterable[SavedVolume]) -> tuple[SavedClaim, ...]:
    """Its claims, with these in place of their volumes of the same name."""
    new = {volume.name: volume for volume in volumes}
    return tuple(
        replace(claim, volume=new.get(claim.volume.name, claim.volume)) if claim.volume else claim
        for claim in record.claims
    )


class _Versioned(msgspec.Struct):
    version: int


def encode(record: UndoRecord) -> bytes:
    fields = msgspec.to_builtins(record)
    del fields["revision"], fields["kind"]
    return msgspec.json.encode(fields)


def decode(data: bytes) -> UndoRecord:
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version not in (1, FORMAT_VERSION):
            raise UnreadableRecord(
                f"it has format version {version}, and this claimwatch reads up to {FORMAT_VERSION}"
            )
        record = msgspec.json.decode(data, type=UndoRecord)
        _check_manifests(record)
    except (ValueError, RecursionError) as error:
        raise UnreadableRecord(f"it is damaged: {error}") from error
    return _from_version_1(record) if version == 1 else record


def _check_manifests(record: UndoRecord) -> None:
    """So that damage is found before a restore or a purge has begun, and not halfway."""
    if not (record.claims or record.workspace):
        raise ValueError("it holds neither a claim nor a workspace")
    if record.is_of_volume and [each.uid for each in record.volumes] != [record.uid]:
        raise ValueError("it does not hold the volume that it is about")
    for claim in record.claims:
        if msgspec.convert(claim.manifest, ClaimShape).spec.resources.requests.bytes is None:
            raise ValueError(f"claim {claim.name} has no size")
    for manifest in filter(None, (record.workspace, *record.templates)):
        msgspec.convert(manifest, Shape)
    if record.workspace and not (isinstance(record.workspace.get("spec"), dict) and record.workspace_id):
        raise ValueError("its workspace has no spec or no id")


def _from_version_1(record: UndoRecord) -> UndoRecord:
    """Version 1 kept no fates. Of a finished purge, only a volume's policy is known."""
    record = replace(record, version=FORMAT_VERSION)
    if record.stage is not Stage.PURGED or not record.settled:
        return record
    fates = (
        replace(each, fate=Fate.FREED if each.policy == "Delete" else Fate.STAYS) for each in record.volumes
    )
    return replace(record, claims=with_volumes(record, fates), let_go=True)
