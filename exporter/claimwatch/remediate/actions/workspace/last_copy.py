"""Who else needs a prune's snapshot, which has every folder of the shared claim."""

from collections.abc import Iterator

from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.text import listed
from claimwatch.platforms.devworkspace import IN_NAMESPACE, DevWorkspace, workspace_from
from claimwatch.remediate.actions.workspace.storage import strangers_on
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.record import SharedFiles, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


def _has_restored_files(claim: Claim | None, files: SharedFiles) -> bool:
    """Says whether it is whole, and is not another than the one that a restore filled."""
    if claim is None or claim.phase != "Bound" or claim.deleted is not None:
        return False
    return files.restored_on in ("", claim.uid)


def has_its_disk(claim: Claim | None, record: UndoRecord) -> bool:
    """Says whether it is also on the disk that it had at the prune."""
    files = record.shared_files
    assert files
    return bool(claim and _has_restored_files(claim, files) and claim.volume == _shared_disk(record))


def _shared_disk(record: UndoRecord) -> str:
    return record.shared_claim.volume_name if record.shared_claim else ""


def who_wants_the_files(record: UndoRecord, shared: Claim, view: View, reading: Reading) -> Iterator[Refusal]:
    """Yields an objection for each stranger on the shared claim, and for what went with that claim."""
    strangers = strangers_on(shared, record.uid, view, reading, record.keep_for)
    for stranger in (*strangers, *reading.disks.resemblances(shared.volume)):
        if stranger.text not in record.overruled:
            yield Refusal(Reason.IN_USE, stranger.detail)
    for other in reading.disks.shared.get(shared.volume, ()):
        yield Refusal(Reason.IN_USE, f"the disk of claim {shared.name} is shared: {other}")
    if view.now < reading.disks.mounted.get(shared.volume, 0) + record.keep_for:
        yield Refusal(Reason.IN_USE, f"a pod or a Job has lately mounted the disk of claim {shared.name}")
    files, saved = record.shared_files, record.shared_claim
    assert files and saved
    if has_its_disk(claim := view.get(CLAIMS, record.namespace, files.claim), record):
        return

    def has_lost_files(workspace: DevWorkspace) -> bool:
        if not workspace.shares_storage:
            return True
        if workspace.id == record.workspace_id:  # its restore has copied them to a claim of that time
            return record.was_restored and not _has_restored_files(claim, files)
        return not saved.volume and workspace.may_have_had_files_at(record.created)

    workspaces = view.linked(IN_NAMESPACE, record.namespace, "").values()
    if names := [each.name for each in workspaces if each.may_have_shared_files and has_lost_files(each)]:
        detail = f"claim {files.claim} went with older files of {listed('workspace', names)}"
        yield Refusal(Reason.IN_USE, detail)


def pruned_without_their_files(record: UndoRecord, reading: Reading) -> Iterator[Refusal]:
    """Doubts it for each workspace whose folder it may have, and whose own prune saved no copy of that."""
    went_with_it = record.shared_claim and record.shared_claim.volume  # so no other workspace was on it
    for other in () if went_with_it else reading.records:
        if other.namespace == record.namespace and other.workspace and other.created > record.created:
            sibling = workspace_from(other.workspace)
            had_files = sibling.may_have_shared_files and sibling.may_have_had_files_at(record.created)
            if had_files and _shared_disk(other) != _shared_disk(record):
                detail = f"workspace {other.name} was pruned from another disk"
                yield Refusal(Reason.LAST_COPY, f"{detail}, and this may be its older files' last copy")
