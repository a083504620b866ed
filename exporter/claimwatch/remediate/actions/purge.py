"""The one step that cannot be undone: handing a quarantined volume back to its provisioner."""

import msgspec

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, ClaimShape
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.verdicts import Cause
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.manifests import Manifest, dig, hold_of, marks_of, name_of
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import PURGE, Outcome
from claimwatch.remediate.state.quarantine import reserved_for
from claimwatch.remediate.state.snapshots import discard_snapshot, is_usable, snapshot_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, Stage, UndoRecord


def is_due(record: UndoRecord, now: float) -> bool:
    over = record.keep_until is not None and now >= record.keep_until
    waiting = record.stage in (Stage.REMOVED, Stage.PURGED, Stage.ABANDONED) and not record.race_lost
    # All that is left of a restored record is its snapshot.
    return over and not record.settled and (waiting or record.stage is Stage.RESTORED)


class Purge:
    def __init__(self, kit: Toolkit, policy: Policy, brakes: Brakes) -> None:
        self._kit = kit
        self._policy = policy
        self._brakes = brakes

    async def run(self, record: UndoRecord) -> UndoRecord:
        """Raises Refusal if anything speaks against it."""
        kit = self._kit
        try:
            rule = self._rule(record)
            if record.purge_paid:
                await self._brakes.refresh()
                self._brakes.require_running(rule)
            else:
                self._brakes.require_room(rule, record.quarantined_bytes)
            volumes = await self._clear_to_purge(record, rule)
        except Refusal:
            await self._call_off(record)
            raise
        if not record.purge_paid:
            await self._brakes.spend(rule, record.quarantined_bytes)
        if not self._policy.enforcing:
            await self._report(record, Outcome.DRY_RUN, "would be purged: its undo window has ended")
            return record
        # A restore must change this same record first, so only one of the two can go ahead.
        if record.stage is Stage.REMOVED:
            record = await kit.records.save(record, stage=Stage.PURGED, purge_paid=True)
        elif not record.purge_paid:
            record = await kit.records.save(record, purge_paid=True)
        for claim, volume in volumes:
            if claim.volume and not await kit.quarantine.give_back(record, claim):
                await kit.writer.end_quarantine(volume, claim.volume.policy)
        await kit.records.require_current(record)
        await discard_snapshot(kit, record)
        record = await kit.records.save(record, settled=True)
        await self._report(record, Outcome.ACTED, "purged: its undo window has ended")
        return record

    def _rule(self, record: UndoRecord) -> Rule:
        if rule := self._policy.rule_named(record.rule, record.action):
            return rule
        raise Refusal(Reason.NO_RULE, f"the policy no longer has a {record.action} rule named {record.rule}")

    async def _clear_to_purge(self, record: UndoRecord, rule: Rule) -> list[tuple[SavedClaim, Manifest]]:
        kit, now = self._kit, self._kit.clock()
        volumes = []
        namespace = await kit.reader.get(NAMESPACES, "", record.namespace)
        labels = marks_of(namespace).labels if namespace else None
        # The name may have passed to another rule, or the rule been narrowed because it took too much.
        if not rule.names(record.verdict) or not rule.covers_namespace(record.namespace, labels):
            raise Refusal(Reason.NO_RULE, f"rule {rule.name} no longer covers it")
        guarded = [await kit.records.secret(record), namespace, await snapshot_of(kit, record)]
        guarded += await self._backed_up(record)
        for claim in record.claims:
            if volume := await kit.quarantine.marked_volume(record, claim):
                volumes.append((claim, volume))
                guarded += [volume, await kit.reader.get(CLAIMS, record.namespace, claim.name)]
        for each in guarded:
            if each and (hold := hold_of(each, now)):
                raise Refusal(Reason.HELD, f"{name_of(each)}: {hold.reason}")
        evidence = Evidence(await kit.reader.survey(record.namespace), kit.diagnoser, now)
        view = View(evidence.store, now)
        # Whoever deleted the claim overruled what its own labels and owners said.
        overruled = (Cause.HOME, Cause.OWNER) if record.found_deleted else ()
        for claim, volume in volumes:
            living = view.get(CLAIMS, record.namespace, claim.name)
            if living and living.uid == claim.uid and living.deleted is None:
                continue  # it never went, and only gets its policy back
            if reserved_for(volume) != claim.uid or dig(volume, "status", "phase") != "Released":
                raise Refusal(
                    Reason.VOLUME_UNSAFE, f"volume {name_of(volume)} is not Released from its claim"
                )
            as_it_was = msgspec.convert(claim.manifest, ClaimShape).record()
            evidence.require_unwanted(as_it_was, set_aside=overruled)
        require_complete(view)
        return volumes

    async def _backed_up(self, record: UndoRecord) -> list[Manifest | None]:
        """What the snapshot is a backup of. A hold on any of these keeps the snapshot too."""
        if record.shared_files is None or record.snapshot is None:
            return []
        reader = self._kit.reader
        claim = await reader.get(CLAIMS, record.namespace, record.shared_files.claim)
        volume = await reader.get(VOLUMES, "", dig(claim, "spec", "volumeName") or "")
        return [
            claim,
            volume,
            await reader.get(self._kit.resource_of(record), record.namespace, record.restore_as or ""),
        ]

    async def _call_off(self, record: UndoRecord) -> None:
        """A purge that crashed before it let anything go can be restored from again."""
        kit = self._kit
        if record.stage is not Stage.PURGED or not self._policy.enforcing:
            return
        whole = not record.snapshot or is_usable(self._kit, await snapshot_of(kit, record))
        if whole and await kit.quarantine.is_intact(record):
            for claim in record.claims:
                # In case the purge has only stalled: a new version voids its write.
                if volume := await kit.quarantine.marked_volume(record, claim):
                    await kit.writer.touch(VOLUMES, volume)
            await kit.records.save(record, stage=Stage.REMOVED, purge_paid=False)

    async def _report(self, record: UndoRecord, outcome: Outcome, message: str) -> None:
        decisions = self._kit.decisions
        decisions.decided(record, PURGE, record.rule, outcome, "purged", message)
        reason = "Purged" if outcome is Outcome.ACTED else "DryRun"
        await decisions.announce(record, reason, f"Rule {record.rule}: {message}")
