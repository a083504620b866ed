"""The interface behind which each kind of kept thing is secured, watched over, purged and restored."""

import json
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.cluster.store import Store
from claimwatch.model.holds import KEEP, KEEP_BY, KEEP_REASON, KEEP_UNTIL, direct_hold, promised_until
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.manifests import Manifest, annotations_of, labelling_of
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.record import Fate, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal

COPY_IMAGE = "busybox:1.37"
Rights = Iterable[tuple[str, Resource[Record]]]  # verbs, each with its resource


class Undo(NamedTuple):
    """One restore, as a person has asked for it."""

    cluster: Cluster
    tell: Callable[[str], None]
    hold_for: float = 7 * 86400
    without_files: bool = False
    copy_image: str = COPY_IMAGE
    copy_user: int | None = None  # None leaves it to the image, or to the cluster's admission

    @property
    def hold_until(self) -> float:
        return self.cluster.clock() + self.hold_for

    def tell_retained(self, resource: Resource[Record], name: str, policy: str) -> str:
        """Says that a volume or a content stays Retain, and how to change that. Returns the first part."""
        title = f"{resource.shown_as} {name}"
        key = "persistentVolumeReclaimPolicy" if resource is VOLUMES else "deletionPolicy"
        patch = json.dumps({"spec": {key: policy}}, separators=(",", ":"))
        note = f"{title} stays Retain"
        self.tell(
            f"{note}, so its data outlives another deletion. To give it the policy {policy}:"
            f" kubectl annotate {title} {RESTORED_FROM}- && kubectl patch {title} --type=merge -p '{patch}'"
        )
        return note


def wishes_to_carry_over(record: UndoRecord | None, kept: Manifest, now: float) -> dict[str, str | None]:
    """Returns the annotations by which its record's hold, and an extended date, outlast a quarantine."""
    hold, own = record and direct_hold(record.secret, now), direct_hold(labelling_of(kept), now)
    wishes: dict[str, str | None] = {}
    if hold and not (own and (own.until or math.inf) >= (hold.until or math.inf)):
        wishes = {KEEP: hold.as_value, KEEP_BY: hold.by or None, KEEP_REASON: hold.why or None}
    if promised_until(annotations_of(kept)) > math.ceil(now + (record.keep_for if record else 0)):
        wishes[KEEP_UNTIL] = annotations_of(kept)[KEEP_UNTIL]
    return wishes


class Kept:
    """Override what applies. Each method can be repeated, and reads the cluster before it writes.

    One that learns something returns the record with that in it, and the engine saves it.
    """

    def rights(self, rule: Rule | None, record: UndoRecord | None) -> Rights:
        """Returns the rights that keeping it and purging it take."""
        return ()

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        """Makes it safe from the delete. Raises Waiting until it is, or Refusal."""
        raise NotImplementedError

    async def is_locked(self, cluster: Cluster, record: UndoRecord) -> bool:
        """Says whether the locks that `secure` put on are still there."""
        return True

    async def require_intact(self, cluster: Cluster, record: UndoRecord) -> None:
        """Raises Refusal unless a restore could use it."""
        if not await self.is_locked(cluster, record):
            raise Refusal(Reason.VOLUME_UNSAFE, "its volume is no longer in quarantine")

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        """Undoes `secure` after a removal is called off. False if it must be kept, as its user has gone."""
        raise NotImplementedError

    def is_left_behind(self, record: UndoRecord, known: Store) -> bool:
        """Says whether it is still secured though the record is rolled back."""
        return False

    async def mend(self, cluster: Cluster, record: UndoRecord, known: Store | None) -> UndoRecord:
        """Puts back its locks and its end date, if `known` shows them missing or is not given."""
        return record

    async def follow(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        """Adopts it if a backup has replaced it, or lets it go, with its fate, if someone has taken it up."""
        return record

    def is_spent(self, record: UndoRecord) -> bool:
        """Says whether the record keeps nothing of this kind any more."""
        return False

    async def note_doubt(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> None:
        """Notes a doubt that may have passed before the window ends."""

    async def retain(self, cluster: Cluster, record: UndoRecord, doubt: Refusal) -> UndoRecord:
        """Ends the window and leaves the data where it is, with its fate."""
        return replace(
            record, other_disks=tuple(replace(each, fate=Fate.STAYS) for each in record.other_disks)
        )

    async def read(self, cluster: Cluster, record: UndoRecord) -> list[Manifest]:
        """Reads what `purge` will change. The guards come after, so these versions vouch for a write."""
        return []

    async def before_purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        """Notes what could not be told any more after a crash in the middle of the purge."""
        return record

    async def purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        """Lets it go for good, and notes its fate."""
        raise NotImplementedError

    async def call_off_purge(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        """Voids the writes of a purge that has only stalled, and forgets what `before_purge` noted."""
        return record

    async def follow_purge(self, cluster: Cluster, record: UndoRecord, known: Store) -> UndoRecord:
        """Notes the end of what was handed over. Raises Waiting until then."""
        return record

    async def lost(self, cluster: Cluster, record: UndoRecord) -> str | None:
        """Says why it cannot come back, if it cannot."""
        return None

    async def hand_back(self, undo: Undo, record: UndoRecord) -> bool:
        """Ends a restore, once the object is back. False if it stays until the window ends."""
        return await self.give_back(undo.cluster, record)
