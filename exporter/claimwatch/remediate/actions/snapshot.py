"""`reclaim_snapshot`: deleting a snapshot. Its content, in quarantine, keeps the data for the undo."""

from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec.structs import replace

from claimwatch.diagnose.backups import content_of, source_of
from claimwatch.diagnose.disks import may_be_of
from claimwatch.diagnose.finalizers import outsiders_finalizers
from claimwatch.diagnose.keepers import is_looked_after
from claimwatch.diagnose.life import last_restored
from claimwatch.diagnose.managers import manager_in
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS
from claimwatch.model.drivers import driver_called
from claimwatch.model.keep_marks import says_when_it_goes
from claimwatch.model.operators import operator_mark
from claimwatch.model.snapshots import (
    CONTENTS,
    RECORD_LABEL,
    SNAPSHOTS,
    SNAPSHOTS_BY_CLAIM,
    SOURCE_CLAIM,
    Content,
    Snapshot,
    SnapshotShape,
)
from claimwatch.model.units import format_time
from claimwatch.model.verdicts import Finding
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.actions.action import Action, AfterDelete
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept import manifests
from claimwatch.remediate.kept.content import SnapshotContent, data_of, policy_of
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.manifests import Manifest, dig, for_saving, labelling_of, name_of, uid_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import BY_HAND, Rule
from claimwatch.remediate.policy.snapshots import with_snapshot
from claimwatch.remediate.policy.stakes import policy_before_quarantine
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.record import SavedDisk, UndoRecord
from claimwatch.remediate.refusals import Moment, Reason, Refusal

_SOURCE_GONE = "unused/source_gone"
_CONTENT = SnapshotContent()


class ReclaimSnapshot(Action):
    name = "reclaim_snapshot"
    resource = SNAPSHOTS
    noun = "snapshot"
    label = "volumesnapshot"
    verdicts = needs_notice = ("unused/old", _SOURCE_GONE)
    only_by_hand = ("available",)
    own_keys = ("keep_newest",)
    keeps = (_CONTENT,)
    rights = (("patch", SNAPSHOTS), ("delete", SNAPSHOTS))

    def case(self, rule: Rule, finding: Finding, subject: Snapshot, view: View, reading: Reading) -> Case:
        content = view.get(CONTENTS, "", subject.content)
        if blind := view.blind_spot(CONTENTS, ""):
            raise Refusal(Reason.SOURCE_DOWN, blind)
        if content is None or not (content.is_for(subject) and content.usable and content.handle):
            raise Refusal(Reason.VOLUME_DELETED, "it has no content that is ready, so there is no undo")
        case = super().case(rule, finding, subject, view, reading)
        case = _with_reasons(case, subject, content, view, reading, by_hand=rule.name == BY_HAND)
        retained = f"content {content.name} has the policy Retain, so its data stays even after the purge"
        return case._replace(
            doubts=(*case.doubts, *_recent_restores(subject, view, reading)),
            remarks=(retained,) if policy_before_quarantine(content) == "Retain" else (),
        )

    def case_at_purge(self, rule: Rule, record: UndoRecord, view: View, reading: Reading) -> Case:
        case = Case(
            rule, record.verdict, record.since, labelling_of(record.manifest), record.bytes, record=record
        )
        content, former = view.get(CONTENTS, "", record.other_disks[0].name), _former(record)
        if content is None or mark_in(content.annotations) != record.id or content.deleted is not None:
            return case  # the purge has nothing left to take
        case = _with_reasons(case, former, content, view, reading, by_hand=record.rule == BY_HAND)
        if content.snapshot_uid != record.uid:
            taken = Refusal(
                Reason.IN_USE, f"content {content.name} is no longer bound to the removed snapshot"
            )
            return case._replace(objections=(taken,))
        namesake = view.get(SNAPSHOTS, record.namespace, record.name)
        if namesake and namesake.uid != record.uid and record.restore_as is None:
            detail = f"snapshot {record.name} was made again, and someone may take it for the old one"
            return case._replace(doubts=(Refusal(Reason.NAMESAKE, detail), *case.doubts))
        return case

    async def save(
        self, reader: Reader, record: UndoRecord, manifest: Manifest, case: Case, reading: Reading
    ) -> UndoRecord:
        name = dig(manifest, "status", "boundVolumeSnapshotContentName") or ""
        content = await reader.get(CONTENTS, "", name)
        if content is None or reader.record(CONTENTS, content) != reading.store.get(CONTENTS.key, "", name):
            raise Refusal(Reason.CHANGED, "its content has just changed", until=reading.now + 1)
        saved = SavedDisk(name_of(content), uid_of(content), policy_of(content), data_of(content))
        return replace(record, other=for_saving(manifest), other_disks=(saved,))

    async def see_through(self, cluster: Cluster, record: UndoRecord, left: AfterDelete) -> UndoRecord:
        if left.subject:
            raise Moment(f"snapshot {record.name} is not gone yet")
        return record

    async def try_restore(self, undo: Undo, record: UndoRecord) -> None:
        await _CONTENT.try_bringing_back(undo.cluster, record, _metadata(undo, record))

    async def restore(self, undo: Undo, record: UndoRecord) -> UndoRecord:
        await _CONTENT.bring_back(undo.cluster, record, _metadata(undo, record))
        return record


def _former(record: UndoRecord) -> Snapshot:
    return msgspec.convert(record.manifest, SnapshotShape).record()


def _metadata(undo: Undo, record: UndoRecord) -> Manifest:
    metadata = manifests.metadata(record, record.manifest, record.restored_name, undo.hold_until)
    if claim := dig(record.manifest, "spec", "source", "persistentVolumeClaimName"):
        metadata["annotations"][SOURCE_CLAIM] = claim
    return metadata


def _with_reasons(
    case: Case, snapshot: Snapshot, content: Content, view: View, reading: Reading, *, by_hand: bool
) -> Case:
    """Adds what speaks against the removal and the purge alike."""
    newer = len(list(islice(_newer_copies(snapshot, content, view), case.rule.keep_newest)))
    objections, doubts = [], []
    if snapshot.claim and newer < case.rule.keep_newest:
        detail = f"the rule keeps the newest {case.rule.keep_newest} of claim {snapshot.claim}"
        objections.append(Refusal(Reason.AMONG_NEWEST, detail))
    if policy_before_quarantine(content) != "Retain":  # or its data stays whatever happens
        seen = view.sees(CLAIMS, snapshot.namespace) and view.sees(SNAPSHOTS, snapshot.namespace)
        gone = seen and snapshot.claim and not _has_its_source(snapshot, content, view)
        # A person may remove the newer ones too, so they are warned of each.
        warned = by_hand and case.verdict == _SOURCE_GONE
        if gone and (warned or not _has_lasting_copy(snapshot, content, view, reading)):
            detail = f"claim {snapshot.claim} is gone, and this may be the last copy of its files"
            doubts.append(Refusal(Reason.LAST_COPY, detail))
    view.get(CLAIMS, snapshot.namespace, snapshot.claim)
    case = case._replace(deleted=(), objections=tuple(objections), doubts=tuple(doubts))
    first_uid = case.record.other_disks[0].uid if case.record else ""
    return with_snapshot(case, snapshot, content, view, reading, first_uid=first_uid)


def _newer_copies(snapshot: Snapshot, content: Content, view: View) -> Iterator[tuple[Snapshot, Content]]:
    """Yields the later snapshots of the same disk that are ready, and that no record has a hand on."""
    age = (snapshot.dated or 0, snapshot.name)
    for other in view.linked(SNAPSHOTS_BY_CLAIM, snapshot.namespace, snapshot.claim).values():
        if (other.dated or 0, other.name) > age and other.usable and RECORD_LABEL not in other.labels:
            its = content_of(other, view)
            if its and its.usable and its.volume_handle == content.volume_handle:
                yield from () if mark_in(its.annotations) else [(other, its)]


def _has_its_source(snapshot: Snapshot, content: Content, view: View) -> bool:
    """Compares the disks too: if the storage's clock runs ahead, a later claim seems the older of the two."""
    claim = source_of(snapshot, content, view)
    if claim is None or not content.volume_handle:
        return claim is not None
    volume = view.get(VOLUMES, "", claim.volume)
    return volume is not None and may_be_of(volume, snapshot, content)


def _has_lasting_copy(snapshot: Snapshot, content: Content, view: View, reading: Reading) -> bool:
    """Counts no snapshot that may expire, nor one that may have gone with the disk and is still called ready.

    One class may keep its snapshots on the disk and another elsewhere, as Longhorn's do.
    """
    driver = driver_called(content.driver, reading.diagnoser.context.drivers)
    outlive = driver and driver.snapshots_outlive_disk
    return any(
        (outlive or its.snapshot_class == content.snapshot_class)
        and not _may_expire(other, its, view, reading)
        for other, its in _newer_copies(snapshot, content, view)
    )


def _may_expire(snapshot: Snapshot, content: Content, view: View, reading: Reading) -> bool:
    """Says whether any tool has a hand on it, and so may delete it in its own time."""
    marks = (
        mark for each in (snapshot, content) for mark in (*each.labels.items(), *each.annotations.items())
    )
    mentions, place = reading.mentions, (snapshot.namespace, snapshot.name)
    return bool(
        is_looked_after(snapshot, content, view, reading.diagnoser.context)
        or operator_mark(snapshot.labels)
        or manager_in(view, snapshot)
        or any(says_when_it_goes(*mark) for mark in marks)
        or any(map(outsiders_finalizers, (snapshot, content)))
        or (mentions and (mentions.of(*place) or mentions.hints.of(*place)))
    )


def _recent_restores(snapshot: Snapshot, view: View, reading: Reading) -> Iterator[Refusal]:
    """Doubts a snapshot from which claims are still made."""
    context = reading.diagnoser.context
    if (last := last_restored(snapshot, view, context)) and last > reading.now - context.stale_after:
        yield Refusal(Reason.IN_USE, f"a claim was made from it of late, on {format_time(last)}")
