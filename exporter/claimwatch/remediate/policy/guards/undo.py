"""Guards that let a removal begin only if it can be finished and undone."""

from claimwatch.diagnose.managers import manager_of
from claimwatch.diagnose.view import View
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.resources import Status
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.refusals import Reason, Refusal


def volumes_are_released(case: Case, reading: Reading, view: View) -> None:
    for claim, volume in case.released:
        if (
            volume.phase != "Released"
            or not claim.uid
            or volume.claim != (claim.namespace, claim.name, claim.uid)
        ):
            fix = f"bind it, or let it go with `kubectl annotate pv {volume.name} {QUARANTINED}-`"
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not Released from its claim; {fix}")


def a_snapshot_can_be_taken(case: Case, reading: Reading, view: View) -> None:
    needed = case.storage.files_on and case.rule.snapshot_class
    if needed and reading.store.health(SNAPSHOTS.key).status is not Status.OK:
        raise Refusal(Reason.SNAPSHOT_FAILED, "VolumeSnapshots are not installed, or cannot be read")


def shared_files_can_be_kept(case: Case, reading: Reading, view: View) -> None:
    claim, rule = case.storage.files_on, case.rule
    if claim and not rule.snapshot_class and not rule.discard_data:
        erased = f"the operator may erase its files on claim {claim.name}"
        raise Refusal(Reason.NEEDS_SNAPSHOT, f"{erased}: set snapshot_class, or discard_data")


def nothing_goes_without_undo(case: Case, reading: Reading, view: View) -> None:
    """Refuses a claim or a volume that owns something, since a restore would not make it the owner again."""
    for each in case.deleted:
        for owned in reading.ownership.owned_by(each.uid):
            detail = f"{owned.kind} {owned.name} would go with {each.name}, and has no undo"
            raise Refusal(Reason.OWNS_OTHERS, detail)


def volumes_can_be_quarantined(case: Case, reading: Reading, view: View) -> None:
    own = case.record.id if case.record else None
    # Binding writes the volume first, and may never get to the claim, whose deletion still releases it.
    unbound = [each for each in case.storage.going if not each.volume]
    for other in reading.store.every(VOLUMES.key) if unbound else ():
        if other.claim and other.policy != "Retain" and any(map(other.claim.is_for, unbound)):
            detail = f"volume {other.name} is reserved for claim {other.claim.name}, and would go with it"
            raise Refusal(Reason.VOLUME_UNSAFE, f"{detail}; make it Retain")
    for claim in (each for each in case.claims if each.volume):
        volume = view.get(VOLUMES, "", claim.volume)
        if volume is None or volume.deleted is not None:
            raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume} is deleted, so there is no undo")
        if (mark := mark_in(volume.annotations)) not in (None, own):
            raise Refusal(Reason.VOLUME_BUSY, f"volume {volume.name} is kept by record {mark}")
        if volume.claim is None or volume.claim.uid != claim.uid or volume.phase != "Bound":
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not bound to claim {claim.name}")
        if claim not in case.storage.going:
            continue
        if volume.policy == "Recycle":  # the recycler wipes it, whatever else reaches the disk
            fix = "make it Retain or Delete"
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} has the policy Recycle; {fix}")
        if volume.policy != "Retain" and (manager := manager_of(volume)):
            harm = f"applying it again with the policy {volume.policy} would destroy the disk"
            detail = f"{manager} manages volume {volume.name}, and {harm}; make it Retain there"
            raise Refusal(Reason.MANAGED, detail)


def it_fits_the_budget(case: Case, reading: Reading, view: View) -> None:
    case.rule.budget.require_fits(case.bytes)


def a_hung_pod_can_be_freed(case: Case, reading: Reading, view: View) -> None:
    if (pod := case.pod_to_free) and pod.namespace in reading.pods_unpatchable:
        detail = f"pod {pod.name} holds the claim; see the chart's remediator.allowPodPatch"
        raise Refusal(Reason.POD_PATCH_FORBIDDEN, detail)


def the_api_server_guards_the_undo(case: Case, reading: Reading, view: View) -> None:
    if reading.unguarded:
        raise Refusal(Reason.UNGUARDED, reading.unguarded)
