"""The interface behind which each action says what goes, what is kept and how it comes back."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, ClaimShape
from claimwatch.model.pods import Pod
from claimwatch.model.records import Labelled
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Cause, Finding, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.kept import Kept, Rights, Undo
from claimwatch.remediate.kept.volume import marked_in
from claimwatch.remediate.manifests import Manifest, for_saving, labelling_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import SavedClaim, SavedDisk, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, Waiting


class AfterDelete(NamedTuple):
    """What is left of a record's objects. The pods were listed after the rest was read."""

    subject: Manifest | None
    claims: Mapping[str, Manifest]  # by UID
    pods: Sequence[Pod]
    paused: bool

    def pods_naming(self, claim: str) -> list[Pod]:
        return [pod for pod in self.pods if claim in pod.claims + pod.ephemeral_claims]


class Action:
    """Override what applies. The plan, the guards, the record, the brakes and the purge are shared."""

    name: str  # in a policy, in records and in metrics
    resource: Resource[Labelled]
    noun: str  # in the name of its notices' metric
    label: str  # holds the object's name, in an alert and in that metric
    # What a rule may say: see ActionTerms.
    verdicts: tuple[str, ...]
    wildcards: Mapping[str, tuple[str, ...]] = {}
    needs_notice: tuple[str, ...] = ()
    own_keys: tuple[str, ...] = ()
    only_by_hand: tuple[str, ...] = ()  # more verdicts, which `remove` takes and no rule may name

    keeps: tuple[Kept, ...] = ()
    deletes = True  # otherwise the object is itself what is kept, and only the purge takes it
    gives_back = False  # after a lost race, the engine restores the object
    alone = False  # two of its objects may share storage, so one must be done before the next begins
    rights: Rights = ()  # beside those of what it keeps

    @property
    def done(self) -> str:
        """The reason in its decisions."""
        return "removed" if self.deletes else "marked"

    def case(self, rule: Rule, finding: Finding, subject: Any, view: View, reading: Reading) -> Case:
        """Says what would go with the object. Raises Refusal if that cannot be worked out."""
        return Case(rule, finding.verdict, finding.since, subject, finding.bytes or 0, deleted=(subject,))

    def case_at_purge(self, rule: Rule, record: UndoRecord, view: View, reading: Reading) -> Case:
        """Says what the purge would take: here, the disks of the record's claims that are gone."""
        released, also_held = [], list[Labelled | None]()
        for saved in record.volumes:
            view.get(VOLUMES, "", saved.name)
        for claim, volume in marked_in(reading.store, record):
            living = view.get(CLAIMS, record.namespace, claim.name)
            also_held += (living, volume)
            if not (living and living.uid == claim.uid and living.deleted is None):
                released.append((msgspec.convert(claim.manifest, ClaimShape).record(), volume))
        return Case(
            rule,
            record.verdict,
            record.since,
            labelling_of(record.manifest),
            record.quarantined_bytes,
            released=tuple(released),
            unwanted=tuple(claim for claim, _ in released),
            # Whoever deleted it overruled what its own labels and owners said.
            set_aside=(Cause.HOME, Cause.OWNER) if record.found_deleted else named_cause(record.verdict),
            also_held=tuple(also_held),
            record=record,
        )

    async def save(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case, reading: Reading
    ) -> UndoRecord:
        """Returns the new record with all that a restore will need."""
        return replace(record, other=for_saving(manifest))

    async def require_as_saved(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case
    ) -> None:
        """Raises Refusal, just before the delete, if the record would no longer bring the object back."""

    async def prepare(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        """Makes the last writes before the delete, which may still be called off. Raises Refusal for that."""
        return record

    def last_passing_use(self, subject: Any, reading: Reading) -> float:
        """Returns the last use that the waits heed only for as long as its user is there, or 0."""
        return 0

    async def review(
        self, cluster: Cluster, rule: Rule, record: UndoRecord, reading: Reading
    ) -> list[Refusal]:
        """Returns what calls off the wait of an object that is itself what is kept."""
        return []

    async def see_through(self, cluster: Cluster, record: UndoRecord, left: AfterDelete) -> UndoRecord:
        """Raises Waiting until the deleted object is gone, or Refusal if a race was lost."""
        if left.subject:
            raise Waiting(f"{record.kind} {record.name} is not gone yet")
        return record

    async def try_restore(self, undo: Undo, record: UndoRecord) -> None:
        """Raises if `restore` could not finish. It changes nothing."""

    async def resume_restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        """Forgets what an earlier attempt did, when a person runs it again and the object is not there."""
        return record

    async def restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        """Creates the object again, with a hold. Raises Waiting until it is back. What is kept stays so."""
        raise NotImplementedError

    async def require_intact(self, cluster: Cluster, record: UndoRecord) -> None:
        """Raises Refusal unless all that is kept could be restored from."""
        for kept in reversed(self.keeps):  # the volumes last, and so nearest to the next write
            await kept.require_intact(cluster, record)

    async def lost(self, cluster: Cluster, record: UndoRecord) -> str | None:
        """Says why files that the record had kept cannot come back."""
        for kept in self.keeps:
            if why := await kept.lost(cluster, record):
                return why
        return None


def named_cause(verdict: str) -> tuple[Cause, ...]:
    """Returns the one reason to keep a claim that a rule for this verdict sets aside."""
    state, _, cause = verdict.partition("/")
    return (Cause(cause),) if state == State.PARKED else ()


async def saved_claims(reader: Reader, case: Case, reading: Reading) -> tuple[SavedClaim, ...]:
    claims = []
    for claim in case.claims:
        manifest = await reader.same(CLAIMS, claim.namespace, claim.name, claim.uid)
        if manifest is None:
            raise Refusal(Reason.GONE, f"claim {claim.name} has gone")
        volume = reading.store.get(VOLUMES.key, "", claim.volume)
        saved = SavedClaim(
            name=claim.name,
            uid=claim.uid,
            bytes=claim.bytes or 0,
            manifest=for_saving(manifest),
            volume=SavedDisk(volume.name, volume.uid, volume.policy, volume.disk) if volume else None,
            shared=claim in case.storage.shared,
        )
        claims.append(saved)
    return tuple(claims)
