"""Keeping a claim's disk safe from the provisioner, and letting go of it again."""

import contextlib
from collections.abc import Mapping

from claimwatch.model.claims import CLAIMS
from claimwatch.model.notices import KEEP_UNTIL
from claimwatch.model.units import parse_time
from claimwatch.model.volumes import QUARANTINED, VOLUMES
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.api.writes import Conflict, Writer
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, is_deleted
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.signs import signs
from claimwatch.remediate.undo_record import SavedClaim, UndoRecord

_ATTEMPTS = 3


def promise_in(annotations: Mapping[str, str]) -> float:
    return parse_time(annotations.get(KEEP_UNTIL, "")) or 0


def policy_of(volume: Manifest) -> str:
    return str(dig(volume, "spec", "persistentVolumeReclaimPolicy"))


def reserved_for(volume: Manifest) -> str | None:
    uid: str | None = dig(volume, "spec", "claimRef", "uid")
    return uid


class Quarantine:
    def __init__(self, reader: Reader, writer: Writer) -> None:
        self._reader = reader
        self._writer = writer

    async def marked_volume(self, record: UndoRecord, claim: SavedClaim) -> Manifest | None:
        """The claim's volume, if it bears this record's mark. No other volume is ours to change."""
        volume = await self.volume(claim)
        return volume if annotations_of(volume).get(QUARANTINED) == record.id else None

    async def secure(self, record: UndoRecord) -> None:
        for claim in record.claims:
            if claim.volume is None:
                continue
            volume = await self.volume(claim)
            mark = annotations_of(volume).get(QUARANTINED)
            if mark == record.id:
                continue
            if volume is None or is_deleted(volume):
                raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume.name} is deleted")
            if mark is not None:
                raise Refusal(Reason.VOLUME_BUSY, f"volume {claim.volume.name} is kept by record {mark}")
            unchanged = (reserved_for(volume), policy_of(volume)) == (claim.uid, claim.volume.policy)
            # Once it is Released the provisioner may already be at work, whatever the policy becomes.
            if not unchanged or dig(volume, "status", "phase") != "Bound":
                raise Refusal(Reason.VOLUME_UNSAFE, f"volume {claim.volume.name} has changed")
            await self.lock(record, volume)

    async def lock(self, record: UndoRecord, volume: Manifest, until: float | None = None) -> None:
        # Under the first release two installs could share a mark. The longer promise holds.
        ours = annotations_of(volume).get(QUARANTINED) == record.id
        until = max(promise_in(annotations_of(volume)) if ours else 0, until or 0)
        await self._writer.quarantine(volume, record.id, signs(record, until))

    async def promise(self, record: UndoRecord, claim: SavedClaim) -> None:
        """Locks the claim's volume until the window ends. If it keeps changing, the upkeep does it later."""
        for _ in range(_ATTEMPTS):
            with contextlib.suppress(Conflict):  # it is being Released just now
                if volume := await self.marked_volume(record, claim):
                    await self.lock(record, volume, record.keep_until)
                return

    async def is_intact(self, record: UndoRecord) -> bool:
        for claim in record.claims:
            if claim.volume:
                volume = await self.marked_volume(record, claim)
                if volume is None or is_deleted(volume) or policy_of(volume) != "Retain":
                    return False
        return True

    async def give_back(self, record: UndoRecord, claim: SavedClaim) -> bool:
        """Ends the quarantine of a claim that lives on. False if it does not.

        The write to the claim changes its resourceVersion, which voids any delete still in flight. Only after
        that is it safe to put the policy back.
        """
        volume = await self.marked_volume(record, claim)
        living = await self._reader.same(CLAIMS, record.namespace, claim.name, claim.uid)
        if living is None or is_deleted(living):
            return False
        if volume and claim.volume:
            await self._writer.touch(CLAIMS, living)
            await self._writer.end_quarantine(volume, claim.volume.policy)
        return True

    async def volume(self, claim: SavedClaim) -> Manifest | None:
        saved = claim.volume
        return await self._reader.same(VOLUMES, "", saved.name, saved.uid) if saved else None
