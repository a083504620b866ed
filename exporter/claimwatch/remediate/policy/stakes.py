"""What a case puts at stake, as the cluster is now."""

from collections.abc import Iterable

from claimwatch.diagnose.disks import snapshots_needing
from claimwatch.diagnose.life import sizes_of_sets
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.holds import ORIGINAL_POLICY, hold_on
from claimwatch.model.snapshots import Content, Snapshot
from claimwatch.model.volumes import DOUBT, VOLUMES, Volume
from claimwatch.remediate.annotations import RECORD_LABEL, is_record_id, mark_in
from claimwatch.remediate.policy.case import SPARE, Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.record import UndoRecord


def volumes_of(case: Case, view: View, *, only_going: bool = False) -> list[Volume]:
    claims = case.storage.going if only_going else case.claims
    bound = (view.get(VOLUMES, "", claim.volume) for claim in claims if claim.volume)
    return [*filter(None, bound), *(volume for _, volume in case.released)]


def doomed_volumes(case: Case, view: View) -> list[Volume]:
    """Returns the volumes whose disks the purge will destroy. One that was Retain before stays."""
    first = {each.name: each.policy for each in case.record.volumes} if case.record else {}
    going = volumes_of(case, view, only_going=True)
    overrides = case.verdict == SPARE or isinstance(case.subject, Volume)
    return [each for each in going if overrides or first.get(each.name, each.policy) != "Retain"]


def volumes_with_its_folder(case: Case, view: View) -> list[Volume]:
    """Returns the volume of the shared claim on which a prune erases a folder, whatever its policy."""
    shared = (each for each in case.named if isinstance(each, Claim) and each.volume)
    return list(filter(None, (view.get(VOLUMES, "", each.volume) for each in shared)))


def policy_before_quarantine(content: Content) -> str:
    return (mark_in(content.annotations) and content.annotations.get(ORIGINAL_POLICY)) or content.policy


def not_made_again(claims: Iterable[Claim], view: View) -> list[Claim]:
    """Leaves out those whose name now means a new claim. That is a doubt, and its users are the new one's."""
    present = ((each, view.get(CLAIMS, each.namespace, each.name)) for each in claims)
    return [each for each, now in present if now is None or now.uid == each.uid]


def snapshots_of_disk(
    volume: Volume, reading: Reading, view: View, *, ours: bool
) -> list[Snapshot | Content]:
    """Returns the snapshots that may die with its disk: those that a prune has taken, or all the others."""

    def is_ours(each: Snapshot | Content) -> bool:
        if isinstance(each, Snapshot):
            return RECORD_LABEL in each.labels
        # No record speaks for one that a doubt or a hold keeps after its quarantine.
        wanted = DOUBT in each.annotations or hold_on(each, reading.now)
        return is_record_id(each.snapshot[1]) and bool(mark_in(each.annotations) or not wanted)

    namespace, name, _ = volume.claim or ("", "", "")
    found = snapshots_needing(volume, namespace, name, view, reading.diagnoser.context)
    return [each for each in found if is_ours(each) == ours]


def snapshots_at_stake(case: Case, reading: Reading, view: View) -> list[Snapshot]:
    """Returns the snapshots that go, and those that may go with a disk though a person has overruled that."""
    with view.aside():  # `no_snapshot_needs_the_disks` sees to what cannot be read
        of_disks = [
            s
            for each in doomed_volumes(case, view)
            for s in snapshots_of_disk(each, reading, view, ours=False)
        ]
    return [*case.snapshots, *(each for each in of_disks if isinstance(each, Snapshot))]


def sets_of(record: UndoRecord, view: View) -> str:
    """Returns the sizes of the StatefulSets of a record's claims, to be compared later."""
    return ";".join(
        filter(None, (sizes_of_sets(record.namespace, each.name, view) for each in record.claims))
    )
