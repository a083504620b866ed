"""`reclaim_volume`: freeing a Released volume's disk. Nothing can follow that, so the wait is the undo."""

from msgspec.structs import replace

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim, claim_called
from claimwatch.model.verdicts import Cause, Finding
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.manifests import claim_for
from claimwatch.remediate.kept.volume import ReleasedVolume, marked_volume
from claimwatch.remediate.manifests import Manifest
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.guards import When, objections
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import SavedClaim, SavedDisk, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


class ReclaimVolume(Action):
    name = "reclaim_volume"
    resource = VOLUMES
    noun = "volume"
    label = "persistentvolume"
    verdicts = ("released/retained",)
    keeps = (ReleasedVolume(),)
    deletes = False

    def case(self, rule: Rule, finding: Finding, subject: Volume, view: View, reading: Reading) -> Case:
        former = claim_called(*subject.claim or ("", "", ""))
        return _with_volume(Case(rule, finding.verdict, finding.since, subject), former, subject)

    def case_at_purge(self, rule: Rule, record: UndoRecord, view: View, reading: Reading) -> Case:
        """Says the same as for the marking. The volume is still there, so its labels of today count."""
        case = Case(rule, record.verdict, record.since, None, record.quarantined_bytes, record=record)
        volume = view.get(VOLUMES, "", record.name)
        if volume is None or (volume.uid, mark_in(volume.annotations)) != (record.uid, record.id):
            return case
        former = _former(record)
        namesake = view.get(CLAIMS, former.namespace, former.name)
        return _with_volume(case, former, volume)._replace(also_held=(namesake,))

    async def save(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case, reading: Reading
    ) -> UndoRecord:
        """Saves it as the volume of a claim that has already gone, so that the same purge ends it."""
        ((former, volume),) = case.released
        metadata = {"namespace": former.namespace, "name": former.name, "uid": former.uid}
        saved = SavedClaim(
            name=former.name,
            uid=former.uid,
            bytes=case.bytes,
            manifest=claim_for(manifest, volume, metadata),
            volume=SavedDisk(volume.name, volume.uid, volume.policy, volume.disk),
        )
        return replace(record, claims=(saved,))

    async def review(
        self, cluster: Cluster, rule: Rule, record: UndoRecord, reading: Reading
    ) -> list[Refusal]:
        """Finds every sign that it is wanted. Each calls the wait off, so a later one runs in full."""
        volume, former = reading.store.get(VOLUMES.key, "", record.name), _former(record)
        if volume is None or volume.deleted is not None:
            return []  # the purge says what became of its disk
        if volume.uid != record.uid:
            return [Refusal(Reason.UID_CHANGED, "it was made again, as a restore from a backup does")]
        if volume.claim is None or volume.claim.uid != former.uid:
            return [Refusal(Reason.IN_USE, "someone has taken it up again")]
        unseen = mark_in(volume.annotations) != record.id  # a watch may not have shown the mark yet
        if unseen and not await marked_volume(cluster, record, record.claims[0]):
            return [Refusal(Reason.CHANGED, "someone has taken its mark off")]
        case = Case(rule, record.verdict, record.since, volume, record=record)
        return list(objections(When.WAIT, _with_volume(case, former, volume), reading, reading.view))


def _former(record: UndoRecord) -> Claim:
    return claim_called(record.namespace, record.claims[0].name, record.claims[0].uid)


def _with_volume(case: Case, former: Claim, volume: Volume) -> Case:
    return case._replace(
        subject=volume,
        bytes=volume.bytes or 0,
        released=((former, volume),),
        unwanted=(former,),
        # Whoever deleted the claim overruled its name, and a scale-up would get a new disk.
        set_aside=(Cause.HOME, Cause.SURPLUS_REPLICA),
        deleted=(volume,),
    )
