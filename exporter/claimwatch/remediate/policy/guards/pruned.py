"""The guard for pruned workspaces. While one can come back, nothing that it needed is purged."""

from collections.abc import Iterator, Sequence

from claimwatch.diagnose.sharing import pods_can_reach, reached_by, selects
from claimwatch.diagnose.view import View
from claimwatch.model.claims import Claim
from claimwatch.model.holds import hold_on
from claimwatch.model.records import Labelled
from claimwatch.model.references import disks_in, named_with_variables, selectors_in, texts_in, words_in
from claimwatch.model.volumes import PROVISIONED_NAME, Volume
from claimwatch.platforms.devworkspace import may_have_left_files, workspace_from, would_mount
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.stakes import snapshots_at_stake
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal


def no_workspace_may_come_back_for_them(case: Case, reading: Reading, view: View) -> None:
    assert case.record
    namespace, volumes = case.record.namespace, [volume for _, volume in case.released]
    snapshots = snapshots_at_stake(case, reading, view)
    stakes = (*(claim for claim, _ in case.released), *volumes, *snapshots, *case.contents)
    for other in reading.pruned_workspaces(but=case.record.uid):
        earlier = _earlier_storage(case, other, view) if other.namespace == namespace else ()
        for needed in (*wanted_by(other, namespace, stakes), *earlier):
            detail = f"workspace {other.namespace}/{other.name} can still be restored"
            raise Refusal(Reason.VOLUME_BUSY, f"{detail}, and may need {needed}")


def wanted_by(pruned: UndoRecord, namespace: str, stakes: Sequence[Labelled]) -> Iterator[str]:
    """Yields which of a namespace's objects a pruned workspace or its templates name or mount."""
    specs = [each.get("spec") for each in (pruned.manifest, *pruned.templates)]
    text, volumes = "\n".join(texts_in(specs)), [each for each in stakes if isinstance(each, Volume)]
    words = words_in(text)
    if pruned.namespace == namespace:
        workspace = workspace_from(pruned.manifest)
        words.update(named_with_variables(specs, {each.name for each in stakes}))
        words.update(each.name for each in stakes if isinstance(each, Claim) and would_mount(workspace, each))
    elif namespace not in words:  # from elsewhere, a short name would match by chance
        words = set()
    words.update(PROVISIONED_NAME.findall(text))
    words.update(each.name for asked in selectors_in(specs) for each in volumes if selects(*asked, each))
    mounts = ((pruned, disk) for disk in disks_in(specs))
    words.update(name for _, name in reached_by(mounts, list(filter(pods_can_reach, volumes))))
    return (f"{type(each).__name__.lower()} {each.name}" for each in stakes if each.name in words)


def _earlier_storage(case: Case, other: UndoRecord, view: View) -> Iterator[str]:
    """Yields the claims on which it may have files that its undo lacks."""
    record, workspace = case.record, workspace_from(other.manifest)
    assert record
    if record.workspace and record.created < other.created:
        # Two prunes that waited for each other would never end.
        is_over = other.is_due(view.now) and not hold_on(other.secret, view.now)
        if is_over or not workspace.may_have_had_files_at(record.created):
            return
    lost = isinstance(case.subject, Volume)
    saved = {each.volume_name for each in other.claims if each.volume or each is other.shared_claim}
    for claim, volume in case.released:
        was_its = any(each.name == claim.name for each in other.claims)
        was_its |= may_have_left_files(workspace, claim, view, labels_lost=lost)
        if was_its and volume.name not in saved:
            yield f"claim {claim.name}"
