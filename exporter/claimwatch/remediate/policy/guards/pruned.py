"""The guard for pruned workspaces. While one can come back, nothing that it needed is purged."""

from collections.abc import Iterator

from claimwatch.diagnose.sharing import pods_can_reach, reached_by
from claimwatch.diagnose.view import View
from claimwatch.model.references import disks_in, texts_in, words_in
from claimwatch.model.volumes import PROVISIONED_NAME
from claimwatch.platforms.devworkspace import may_have_left_files, workspace_from, would_mount
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


def no_workspace_may_come_back_for_them(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    for other in reading.pruned_workspaces(but=case.record.uid):
        near = other.namespace == case.record.namespace
        for needed in (*_named(case, other), *(_its_storage(case, other, view) if near else ())):
            detail = f"workspace {other.namespace}/{other.name} can still be restored"
            raise Refusal(Reason.VOLUME_BUSY, f"{detail}, and may need {needed}")


def _named(case: Case, other: UndoRecord) -> Iterator[str]:
    """Yields what it or its templates name or mount. From elsewhere, a short name needs its namespace."""
    assert case.record
    specs = [each.get("spec") for each in (other.manifest, *other.templates)]
    text, volumes = "\n".join(texts_in(specs)), [volume for _, volume in case.released]
    for volume in volumes:
        if PROVISIONED_NAME.search(volume.name) and volume.name in text:
            yield f"volume {volume.name}"
    if reachable := list(filter(pods_can_reach, volumes)):
        mounts = ((other, disk) for disk in disks_in(specs))
        yield from (f"the disk of volume {name}" for _, name in reached_by(mounts, reachable))
    words = {other.namespace, *words_in(text)}
    if case.record.namespace in words:
        for each in (*(claim for claim, _ in case.released), *volumes, *case.snapshots, *case.contents):
            if each.name in words:
                yield f"{type(each).__name__.lower()} {each.name}"


def _its_storage(case: Case, other: UndoRecord, view: View) -> Iterator[str]:
    """Yields the claims that it would mount, and those on which it may have files that its undo lacks."""
    record, workspace = case.record, workspace_from(other.manifest)
    assert record
    names, disks = {each.name for each in other.claims}, {each.volume_name for each in other.claims}
    # Of two prunes only the later waits, or neither would end.
    is_earlier = record.workspace and record.created < other.created
    for claim, volume in case.released:
        was_its = claim.name in names or may_have_left_files(workspace, claim, view)
        if would_mount(workspace, claim) or (was_its and volume.name not in disks and not is_earlier):
            yield f"claim {claim.name}"
