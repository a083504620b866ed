"""The record of one action: what was done, and all that is needed to undo it. This is a stored format."""

from enum import StrEnum, auto
from typing import NamedTuple

import msgspec

from claimwatch.model.errors import ClaimwatchError
from claimwatch.remediate.manifests import Manifest

FORMAT_VERSION = 1


class Stage(StrEnum):
    PLANNED = auto()
    SECURED = auto()
    REMOVED = auto()
    PURGED = auto()
    ABANDONED = auto()
    RESTORING = auto()
    RESTORED = auto()


NEXT_STAGES = {
    Stage.PLANNED: {Stage.SECURED, Stage.ABANDONED},
    Stage.SECURED: {Stage.REMOVED, Stage.ABANDONED, Stage.RESTORING},
    # An abandoned action goes on after all if its delete was in flight and got there first.
    # If someone else deleted the object, what we had secured is kept like anything that we removed.
    Stage.ABANDONED: {Stage.SECURED, Stage.REMOVED},
    Stage.REMOVED: {Stage.PURGED, Stage.RESTORING},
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


class UnreadableRecord(ClaimwatchError):
    pass


class SavedVolume(msgspec.Struct, frozen=True):
    name: str
    uid: str
    policy: str  # the reclaim policy that it had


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
    keep_for: float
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
    restore_as: str | None = None
    files_back: bool = False  # a restore has finished with the shared claim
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
    def snapshot(self) -> str | None:
        return self.shared_files.snapshot if self.shared_files else None

    @property
    def quarantined_bytes(self) -> int:
        over = self.settled or self.stage is Stage.RESTORED
        return 0 if over else sum(claim.bytes for claim in self.claims if claim.volume)


class _Versioned(msgspec.Struct):
    version: int


def encode(record: UndoRecord) -> bytes:
    fields = msgspec.to_builtins(record)
    del fields["revision"], fields["kind"]
    return msgspec.json.encode(fields)


def decode(data: bytes) -> UndoRecord:
    try:
        version = msgspec.json.decode(data, type=_Versioned).version
        if version == FORMAT_VERSION:
            return msgspec.json.decode(data, type=UndoRecord)
    except ValueError as error:
        raise UnreadableRecord(f"it is damaged: {error}") from error
    raise UnreadableRecord(f"it has format version {version}, and this claimwatch reads {FORMAT_VERSION}")
