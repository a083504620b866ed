"""The record of one action: what was done, and all that is needed to undo it. This is a stored format."""

import math
from collections.abc import Iterable
from enum import Enum, StrEnum, auto
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from claimwatch.model.claims import ClaimShape
from claimwatch.model.holds import KEEP, hold_on
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.records import Labelled
from claimwatch.model.shapes import Shape
from claimwatch.remediate.manifests import Manifest, annotations_of, dig
from claimwatch.remediate.refusals import PATIENCE, UnreadableRecord

FORMAT_VERSION = 2
_OVERDUE_AFTER = 86400
_STORED_IF_SET = {
    "dependents": None,
    "sets": None,
    "overruled": (),
    "namespace_uid": "",
}


class Stage(StrEnum):
    """The word that is stored, and that people are shown. Decide by `State`, which also reads the flags."""

    PLANNED = auto()
    SECURED = auto()
    REMOVED = auto()
    PURGED = auto()
    ABANDONED = auto()
    RESTORING = auto()
    RESTORED = auto()


class State(Enum):
    """Where a record stands. `lifecycle.py` has the ways from one to another."""

    PLANNED = auto()  # nothing may be deleted yet
    SECURED = auto()  # what is kept is safe, and the delete may have been sent
    KEPT = auto()  # the undo window is open
    PURGING = auto()  # the purge is paid for, and no restore can begin
    HANDED_OVER = auto()  # a provisioner has yet to delete a disk
    PURGED = auto()

    CALLED_OFF = auto()  # a delete may still be on its way
    ROLLING_BACK = auto()  # no delete is
    ROLLED_BACK = auto()
    STRANDED = auto()  # the object stays, but someone else deleted a claim that was secured for it

    GIVING_BACK = auto()  # a pod took up the claim as it was deleted, so the engine restores it
    RACE_LOST = auto()  # the same of a workspace's claim, while the workspace goes
    KEPT_FOR_GOOD = auto()  # and once it has gone: that pod may have written, so nothing is purged

    RESTORING = auto()  # by a person
    BACKUP_KEPT = auto()  # it is restored, and a snapshot stays until the window ends
    RESTORED = auto()
    CLEARING = auto()  # the purge of what a stranded or restored record still keeps


IN_MOTION = frozenset(
    {State.PLANNED, State.SECURED, State.CALLED_OFF, State.ROLLING_BACK, State.GIVING_BACK, State.RACE_LOST}
)
AWAITING_PURGE = frozenset({State.KEPT, State.STRANDED, State.BACKUP_KEPT})
PAID_FOR = frozenset({State.PURGING, State.CLEARING})
IN_ITS_WINDOW = frozenset({State.KEPT, State.KEPT_FOR_GOOD, State.STRANDED})
RESTORABLE = frozenset({State.SECURED, State.KEPT, State.RACE_LOST, State.KEPT_FOR_GOOD})
COMING_BACK = frozenset({State.RESTORING, State.GIVING_BACK})
LET_GO = frozenset({State.HANDED_OVER, State.PURGED})
OVER = frozenset({State.PURGED, State.ROLLED_BACK, State.RESTORED})  # nothing depends on the record any more


class Target(NamedTuple):
    """The object that an alert or a step of a plan points at."""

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
    ARCHIVED = auto()  # its volume went, but its driver keeps the data
    LEAKED = auto()  # its volume went in a way that says nothing of the disk


_FATES = {
    Fate.HANDED_OVER: "is handed to its provisioner to delete",
    Fate.FREED: "is freed",
    Fate.PRESUMED_FREED: "is freed, unless someone deleted its volume before the provisioner did",
    Fate.STAYS: "stays, and is still billed",
    Fate.ARCHIVED: "may still be billed, though its volume is gone",
    Fate.LEAKED: "may have leaked: look for it at the storage provider",
}


class SavedNamespace(msgspec.Struct, frozen=True):
    """A namespace's labels and hold as last seen, since they would vanish with it."""

    uid: str
    labels: dict[str, str] = {}
    keep: str | None = None  # the annotation, or a value of it that stands for a longer hold

    @classmethod
    def of(cls, namespace: Labelled) -> "SavedNamespace":
        saved = cls(namespace.uid, dict(namespace.labels), namespace.annotations.get(KEEP))
        hold, left = (hold_on(each, -math.inf) for each in (namespace, saved.as_seen(namespace.name)))
        return (
            replace(saved, keep=hold.as_value) if hold and not (left and left.until == hold.until) else saved
        )

    def as_seen(self, name: str) -> Labelled:
        annotations = {} if self.keep is None else {KEEP: self.keep}
        return Labelled(namespace="", name=name, uid=self.uid, labels=self.labels, annotations=annotations)


class SavedDisk(msgspec.Struct, frozen=True):
    """A volume, or another object that stands for data and has a policy for it."""

    name: str
    uid: str
    policy: str  # the reclaim policy that it had
    disk: str = ""  # how to find it at the storage provider
    fate: Fate | None = None
    guarded: bool = False  # when it was handed over, it had the provisioner's finalizer
    archives: str = ""  # why its driver may keep the data even so


class SavedClaim(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    uid: str
    bytes: int
    manifest: Manifest
    volume: SavedDisk | None = None  # None if it never bound, or outlived the action
    shared: bool = False  # other workspaces may use it, so it may outlive this one

    @property
    def volume_name(self) -> str:
        """The volume that it was bound to, whether or not the record keeps that."""
        return dig(self.manifest, "spec", "volumeName") or ""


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
    content_uid: str = ""
    restored_uid: str = ""  # of the workspace that has got its files back,
    restored_on: str = ""  # and the UID of the claim to which they were copied


class Dependent(msgspec.Struct, frozen=True):
    """Something that a workspace owned, directly or through an object that goes."""

    kind: str
    name: str
    uid: str
    goes: bool  # it comes back with a restore, and is still to be deleted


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
    sets: str | None = None  # the sizes of its claims' StatefulSets when the window opened; stored if set
    overruled: tuple[str, ...] = ()  # the doubts that the person who removed it saw; stored if set
    namespace_uid: str = ""  # when it was removed, which never changes; stored if set
    # For an action on any other kind: its object, and what it keeps. They are stored only if they are set.
    other: Manifest | None = None
    other_disks: tuple[SavedDisk, ...] = ()
    dependents: tuple[Dependent, ...] | None = None  # just before the delete; and once it is over, what stays
    # These are not stored.
    revision: str = ""  # the Secret's resourceVersion, which makes every save conditional
    secret: Any = None  # its labels and annotations, as a Labelled, for a hold on the record
    kind: str = ""  # of the action's objects

    @property
    def state(self) -> State:
        stage = self.stage
        if self.settled:
            ends = {Stage.ABANDONED: State.ROLLED_BACK, Stage.RESTORED: State.RESTORED}
            return State.PURGED if self.let_go else ends.get(stage, State.PURGED)
        if self.let_go:
            return State.HANDED_OVER
        match stage:
            case Stage.PLANNED:
                return State.PLANNED
            case Stage.SECURED:
                return State.RACE_LOST if self.race_lost else State.SECURED
            case Stage.REMOVED:
                return State.KEPT_FOR_GOOD if self.race_lost else State.KEPT
            case Stage.PURGED:
                return State.PURGING
            case Stage.RESTORING:
                return State.GIVING_BACK if self.race_lost and not self.workspace else State.RESTORING
            case Stage.RESTORED:
                return State.CLEARING if self.purge_paid else State.BACKUP_KEPT
        if self.keep_until is None:
            return State.CALLED_OFF if self.armed else State.ROLLING_BACK
        return State.CLEARING if self.purge_paid else State.STRANDED

    def is_due(self, now: float) -> bool:
        """Says whether its undo window has ended and its purge is still to be done."""
        ended = self.keep_until is not None and now >= self.keep_until
        return ended and self.state in AWAITING_PURGE | PAID_FOR

    def is_overdue(self, now: float) -> bool:
        """Says whether it has stood still for a day with something left to do, or its window never ends."""
        purge_follows = self.state in AWAITING_PURGE | PAID_FOR | {State.HANDED_OVER}
        expected = (self.keep_until or 0) if purge_follows else self.changed
        if self.state is State.KEPT:
            expected = min(expected, self.created + 2 * self.keep_for)
        return self.state not in OVER and now > expected + _OVERDUE_AFTER

    def is_out_of_time(self, now: float) -> bool:
        return now > self.created + PATIENCE

    @property
    def was_restored(self) -> bool:
        return self.stage is Stage.RESTORED

    @property
    def was_called_off(self) -> bool:
        return self.stage is Stage.ABANDONED

    @property
    def restored_name(self) -> str:
        return self.restore_as or self.name

    @property
    def found_deleted(self) -> bool:
        """Someone else had deleted the object, and the action only lets that deletion finish."""
        return self.verdict.startswith("terminating/")

    def policy_at_purge(self, volume: SavedDisk) -> str:
        return "Delete" if _is_of_volume(self) else volume.policy

    @property
    def manifest(self) -> Manifest:
        """The object itself, as it was saved."""
        return self.other or self.workspace or self.claims[0].manifest

    def brought_back(self, manifest: Manifest | None) -> bool:
        """Says whether a restore of this record made the object."""
        return annotations_of(manifest).get(RESTORED_FROM) == self.id

    @property
    def volumes(self) -> list[SavedDisk]:
        return [claim.volume for claim in self.claims if claim.volume]

    @property
    def shared_claim(self) -> SavedClaim | None:
        """The shared claim that had the workspace's directory."""
        name = self.shared_files.claim if self.shared_files else None
        return next((claim for claim in self.claims if claim.shared and claim.name == name), None)

    @property
    def snapshot(self) -> str | None:
        return self.shared_files.snapshot if self.shared_files else None

    @property
    def quarantined_bytes(self) -> int:
        over = self.state in OVER | LET_GO or self.was_restored
        return 0 if over else sum(size for _, size in self._sized_disks)

    @property
    def freed_bytes(self) -> int:
        """The size of the disks that were deleted: not of one that stays, has leaked or is still to go."""
        freed = (Fate.FREED, Fate.PRESUMED_FREED)
        return sum(size for disk, size in self._sized_disks if disk.fate in freed)

    @property
    def _sized_disks(self) -> list[tuple[SavedDisk, int]]:
        others = [(disk, self.bytes // len(self.other_disks)) for disk in self.other_disks]
        return [(claim.volume, claim.bytes) for claim in self.claims if claim.volume] + others

    @property
    def fates(self) -> list[tuple[str, Fate]]:
        """Each disk that a purge has dealt with, in words, and what became of it."""
        named = ((f"disk {each.disk}" if each.disk else "the disk", each) for each in self.volumes)
        fates = [(f"{disk} (volume {volume.name})", volume.fate) for disk, volume in named if volume.fate]
        fates += [(each.disk or each.name, each.fate) for each in self.other_disks if each.fate]
        files = self.shared_files
        if files and files.snapshot_fate and self.state in OVER | LET_GO:
            fates.append((files.snapshot_data, files.snapshot_fate))
        return fates

    @property
    def remains(self) -> list[str]:
        reasons = (each.archives for each in self.volumes if each.fate is Fate.ARCHIVED)
        return [*(f"{what} {_FATES[fate]}" for what, fate in self.fates), *reasons]

    @property
    def outcome(self) -> str:
        """How its purge ended. The worst fate counts."""
        fates = {fate for _, fate in self.fates}
        return (
            "leaked"
            if Fate.LEAKED in fates
            else "retained"
            if fates & {Fate.STAYS, Fate.ARCHIVED}
            else "purged"
        )

    @property
    def status(self) -> str:
        """Its word in `history`: the stage, except that only what is really freed is called purged."""
        if self.stage is Stage.PURGED:
            return self.outcome if self.settled else "purging"
        return "marked" if self.state is State.KEPT and _is_of_volume(self) else self.stage


def _is_of_volume(record: UndoRecord) -> bool:
    """Says whether the object is a Released volume. The namespace and the one claim are those that it had."""
    return record.verdict.startswith("released/")


def with_volumes(record: UndoRecord, volumes: Iterable[SavedDisk]) -> UndoRecord:
    """Returns the record with these in place of its volumes of the same names."""
    new = {volume.name: volume for volume in volumes}
    claims = (
        replace(claim, volume=new.get(claim.volume.name, claim.volume)) if claim.volume else claim
        for claim in record.claims
    )
    return replace(record, claims=tuple(claims))


class _Versioned(msgspec.Struct):
    version: int


def encode(record: UndoRecord) -> bytes:
    fields = msgspec.to_builtins(replace(record, secret=None))
    for key in ("revision", "secret", "kind", *(() if record.other else ("other", "other_disks"))):
        del fields[key]
    for key, unset in _STORED_IF_SET.items():
        if getattr(record, key) == unset:
            del fields[key]
    for disk in (claim["volume"] for claim in fields["claims"]):
        if disk and not disk["archives"]:
            del disk["archives"]
    for key in ("content_uid", "restored_uid", "restored_on") if record.shared_files else ():
        if not fields["shared_files"][key]:
            del fields["shared_files"][key]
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
    """Raises ValueError for damage, so that it is found before a restore or a purge has begun."""
    if not (record.claims or record.workspace or record.other):
        raise ValueError("it holds neither a claim nor a workspace")
    if _is_of_volume(record) and [each.uid for each in record.volumes] != [record.uid]:
        raise ValueError("it does not hold the volume that it is about")
    for claim in record.claims:
        if msgspec.convert(claim.manifest, ClaimShape).spec.resources.requests.bytes is None:
            raise ValueError(f"claim {claim.name} has no size")
    for manifest in filter(None, (record.workspace, record.other, *record.templates)):
        msgspec.convert(manifest, Shape)
    if record.workspace and not (isinstance(record.workspace.get("spec"), dict) and record.workspace_id):
        raise ValueError("its workspace has no spec or no id")


def _from_version_1(record: UndoRecord) -> UndoRecord:
    """Brings a record up to version 2. Version 1 kept no fates, so a volume's policy stands for its fate."""
    record = replace(record, version=FORMAT_VERSION)
    if record.stage is not Stage.PURGED or not record.settled:
        return record
    fates = (
        replace(each, fate=Fate.FREED if each.policy == "Delete" else Fate.STAYS) for each in record.volumes
    )
    return replace(with_volumes(record, fates), let_go=True)
