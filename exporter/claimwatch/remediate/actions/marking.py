"""A Released volume's way from `planned` to `removed`, where it only bears a mark, or to `abandoned`."""

import math
from collections.abc import Collection
from functools import cache

from claimwatch.cluster.store import Store
from claimwatch.diagnose.sharing import Sharers, sharers
from claimwatch.model.units import format_time
from claimwatch.model.volumes import QUARANTINED, VOLUMES, Volume
from claimwatch.remediate.manifests import annotations_of, dig, is_deleted
from claimwatch.remediate.policy.evidence import Evidence
from claimwatch.remediate.policy.released import require_forsaken
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import Outcome
from claimwatch.remediate.state.quarantine import policy_of, reserved_for
from claimwatch.remediate.state.signs import how_to_object
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord


class Marking:
    def __init__(self, kit: Toolkit, brakes: Brakes, watched: Store) -> None:
        self._kit = kit
        self._brakes = brakes
        self._watched = watched

    async def mark(self, record: UndoRecord) -> UndoRecord:
        """planned → removed. The mark harms nothing, and the purge asks everything again."""
        kit = self._kit
        until = float(math.ceil(kit.clock() + record.keep_for))
        volume = await kit.quarantine.volume(record.claims[0])
        try:
            await self._brakes.refresh()
            self._brakes.require_unpaused()
            if volume is None or is_deleted(volume):
                raise Refusal(Reason.GONE, "someone else has deleted it")
            if (mark := annotations_of(volume).get(QUARANTINED, record.id)) != record.id:
                raise Refusal(Reason.VOLUME_BUSY, f"it is kept by record {mark}")
            condition = (reserved_for(volume), policy_of(volume), dig(volume, "status", "phase"))
            if condition != (record.claims[0].uid, "Retain", "Released"):
                raise Refusal(Reason.VOLUME_UNSAFE, "it has changed")
        except Refusal as refusal:
            return await self._abandon(record, refusal)
        await kit.quarantine.lock(record, volume, until)
        record = await kit.records.save(record, stage=Stage.REMOVED, keep_until=until, note="")
        message = f"its disk will be deleted after {format_time(until)}; {how_to_object(record.contact)}"
        kit.decisions.decided(record, record.action, record.rule, Outcome.ACTED, "marked", message)
        await kit.decisions.announce(record, "Marked", f"Rule {record.rule}: {message}", warning=True)
        return record

    async def roll_back(self, record: UndoRecord) -> UndoRecord:
        if volume := await self._kit.quarantine.marked_volume(record, record.claims[0]):
            await self._kit.writer.end_quarantine(volume, "Retain")
        return await self._kit.records.save(record, settled=True)

    def watch(self) -> Evidence:
        """For one round of `review`, which then needs only one pass over the cluster."""
        store = self._watched

        @cache
        def shared() -> Sharers:
            return sharers(store, (v for v in store.every(VOLUMES.key) if QUARANTINED in v.annotations))

        async def read_disks(_: Collection[str]) -> Sharers:
            return shared()

        return Evidence(store, self._kit.diagnoser, self._kit.clock(), read_disks=read_disks)

    async def review(self, record: UndoRecord, watch: Evidence) -> UndoRecord:
        """Any sign that the volume is wanted ends its wait, so that a later one runs in full."""
        if not record.is_of_volume or record.stage is not Stage.REMOVED:
            return record
        volume = self._watched.get(VOLUMES.key, "", record.name)
        if volume is None or volume.uid != record.uid or volume.deleted is not None:
            return record  # the purge says what became of its disk
        try:
            await self._require_still_marked(record, volume)
            await require_forsaken(volume, watch)
        except Refusal as refusal:
            if refusal.reason is not Reason.SOURCE_DOWN:
                return await self.roll_back(await self._abandon(record, refusal))
        return record

    async def _require_still_marked(self, record: UndoRecord, volume: Volume) -> None:
        (former,) = record.claims
        if volume.claim is None or volume.claim.uid != former.uid:
            raise Refusal(Reason.IN_USE, "someone has taken it up again")
        # The watch may not have shown the mark yet.
        unseen = volume.annotations.get(QUARANTINED) != record.id
        if unseen and not await self._kit.quarantine.marked_volume(record, former):
            raise Refusal(Reason.CHANGED, "someone has taken its mark off")

    async def _abandon(self, record: UndoRecord, refusal: Refusal) -> UndoRecord:
        kit = self._kit
        record = await kit.records.save(record, stage=Stage.ABANDONED, keep_until=None, note=refusal.detail)
        kit.decisions.refused(record, record.action, record.rule, refusal)
        return record
