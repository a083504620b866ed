"""Guards for whatever needs the disk behind a volume: other volumes, other clusters and snapshots."""

from claimwatch.diagnose.disks import came_from_elsewhere, may_be_of, seems_handwritten
from claimwatch.diagnose.keepers import restorer_of
from claimwatch.diagnose.view import View, first
from claimwatch.model.snapshots import CONTENTS, SNAPSHOTS, UNREADY_SNAPSHOTS, Content, Snapshot
from claimwatch.model.text import listed
from claimwatch.model.volumes import ATTACHMENTS_BY_VOLUME, DOUBT, PROVISIONED_BY, Volume
from claimwatch.platforms.gitpod import ONLY_COPY, backup_behind
from claimwatch.remediate.annotations import NO_PROVISIONER, ORIGINAL_PROVISIONER, RECORD_LABEL, mark_in
from claimwatch.remediate.policy.case import PROOF, Case, Doubts
from claimwatch.remediate.policy.guards.holds import require_no_hold
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.stakes import (
    doomed_volumes,
    not_made_again,
    snapshots_of_disk,
    volumes_of,
    volumes_with_its_folder,
)
from claimwatch.remediate.refusals import LASTING_DOUBTS, Reason, Refusal


def a_provisioner_made_it(case: Case, reading: Reading, view: View) -> None:
    """Refuses to override the Retain of a static volume, whose disk a CSI provisioner would delete too."""
    if isinstance(case.subject, Volume):
        annotations = case.subject.annotations
        locked = annotations.get(PROVISIONED_BY) == NO_PROVISIONER
        if not annotations.get(ORIGINAL_PROVISIONER if locked else PROVISIONED_BY):
            raise Refusal(Reason.STATIC, "no provisioner made it, so its disk is not one's to delete")


def no_doubt_was_noted(case: Case, reading: Reading, view: View) -> Doubts:
    restored = case.record and case.record.was_restored  # so what is left is only a spare copy
    for bearer in () if restored else (*volumes_of(case, view, only_going=True), *case.kept):
        if (noted := bearer.annotations.get(DOUBT)) is not None:
            reason, _, detail = noted.partition(": ")
            doubt = Refusal(Reason(reason) if reason in LASTING_DOUBTS else Reason.IN_USE, detail or noted)
            if doubt.reason in (Reason.DRIVER_OBJECTS, Reason.IN_USE):
                raise doubt
            yield doubt


def nothing_else_reaches_the_disks(case: Case, reading: Reading, view: View) -> None:
    for volume in volumes_of(case, view):
        if others := reading.disks.shared.get(volume.name):
            raise Refusal(Reason.IN_USE, f"the disk of volume {volume.name} is shared: {others[0]}")
    for _, volume in case.released:
        if attachment := first(view.linked(ATTACHMENTS_BY_VOLUME, "", volume.name)):
            raise Refusal(Reason.IN_USE, f"volume {volume.name} is attached to node {attachment.node}")


def no_other_cluster_may_have_the_disks(case: Case, reading: Reading, view: View) -> Doubts:
    # Once the folder is erased, only a snapshot that was taken here is at stake.
    erased = [] if case.storage.files_on is None else volumes_with_its_folder(case, view)
    for volume in doomed_volumes(case, view) + erased:
        if evidence := came_from_elsewhere(volume):
            detail = f"another cluster may use the disk of volume {volume.name}: {evidence}"
            yield Refusal(Reason.FROM_ELSEWHERE, detail)
        elif volume is case.subject and seems_handwritten(volume):  # whose Retain the purge would override
            detail = f"volume {volume.name} is not named after its claim, as a provisioned one would be"
            yield Refusal(Reason.FROM_ELSEWHERE, f"{detail}, so its disk may have users outside the cluster")


def no_other_disk_resembles_them(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in doomed_volumes(case, view):
        yield from reading.disks.resemblances(volume.name)
    if shared := case.storage.files_on:  # whose folder is erased, whatever its volume's policy
        yield from reading.disks.resemblances(shared.volume)


def no_snapshot_needs_the_disks(case: Case, reading: Reading, view: View) -> Doubts:
    for volume in doomed_volumes(case, view):
        if snapshots := snapshots_of_disk(volume, reading, view, ours=False):
            named = listed("snapshot", [each.name for each in snapshots])
            yield Refusal(Reason.HAS_SNAPSHOTS, f"{named} may not outlive the disk of volume {volume.name}")
            # Whoever overruled that doubt cannot overrule a user or a hold.
            for each in snapshots:
                if isinstance(each, Snapshot) and (
                    user := restorer_of(each, view, reading.diagnoser.context)
                ):
                    raise Refusal(Reason.IN_USE, f"snapshot {each.name} of its disk: {user.evidence[0]}")
                if reading.mentions and (found := reading.mentions.of(each.namespace, each.name)):
                    raise Refusal(Reason.IN_USE, f"snapshot {each.name} of its disk: {found[0].text}")
            partners = (
                view.get(CONTENTS, "", each.content)
                if isinstance(each, Snapshot)
                else reading.store.get(SNAPSHOTS.key, *each.snapshot)  # which may be in another namespace
                for each in snapshots
            )
            require_no_hold((*snapshots, *partners), reading.now)


def no_backup_of_them_has_failed(case: Case, reading: Reading, view: View) -> Doubts:
    accepted = case.verdict.startswith((*PROOF, ONLY_COPY))
    for volume in () if accepted else doomed_volumes(case, view):
        namespace, claim, _ = volume.claim or ("", "", "")
        for name, each in sorted(view.linked(UNREADY_SNAPSHOTS, namespace, claim).items()):
            if each.error and RECORD_LABEL not in each.labels and may_be_of(volume, each, None):
                detail = f"snapshot {name} of claim {claim} has failed, and someone may count on that copy"
                yield Refusal(Reason.HAS_SNAPSHOTS, detail)


def nobody_has_asked_for_a_snapshot(case: Case, reading: Reading, view: View) -> None:
    """Finds a snapshot that has failed because its claim was removed. A restore would let it succeed."""
    for claim, volume in () if isinstance(case.subject, Volume) else case.released:
        for name, each in sorted(view.linked(UNREADY_SNAPSHOTS, claim.namespace, claim.name).items()):
            if not (each.taken or may_be_of(volume, each, None)) and not_made_again([claim], view):
                raise Refusal(Reason.IN_USE, f"snapshot {name} has since been asked of claim {claim.name}")


def no_other_undo_needs_the_disks(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    for volume in doomed_volumes(case, view):
        for each in snapshots_of_disk(volume, reading, view, ours=True):
            # A content in quarantine outlives its snapshot, as when the namespace is deleted.
            name = each.name if isinstance(each, Snapshot) else mark_in(each.annotations) and each.snapshot[1]
            if name and name != case.record.snapshot and each.deleted is None:
                raise Refusal(Reason.VOLUME_BUSY, f"snapshot {name} of its disk is another record's undo")
        # Whoever overruled a doubt about a removed snapshot has not shortened its window.
        for each in snapshots_of_disk(volume, reading, view, ours=False):
            if isinstance(each, Content) and mark_in(each.annotations) and each.deleted is None:
                raise Refusal(Reason.VOLUME_BUSY, f"content {each.name} of its disk is another record's undo")


def its_backup_is_still_there(case: Case, reading: Reading, view: View) -> None:
    for claim, _ in case.released:
        if (name := backup_behind(claim, case.verdict)) and not case.rule.names(ONLY_COPY):
            snapshot = view.get(SNAPSHOTS, claim.namespace, name)
            if not (snapshot and snapshot.usable):
                require_complete(view)
                detail = f"snapshot {name} is gone or not ready, so this may be the only copy"
                raise Refusal(Reason.VERDICT_CHANGED, detail)
