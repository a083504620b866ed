"""VolumeSnapshotContents. While one is bound, its snapshot stands for both."""

import shlex
from typing import Any

from msgspec.structs import replace

from claimwatch.diagnose.backups import age_and_size, snapshot_of, twins_of
from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.keepers import who_keeps
from claimwatch.diagnose.subject import FOREIGN_FINALIZER, NOTHING, Context, Entry, Subject, adding
from claimwatch.diagnose.subjects.snapshots import is_of_a_snapshot, snapshot_totals
from claimwatch.diagnose.undo import with_notice
from claimwatch.diagnose.view import View, ref
from claimwatch.model.holds import KEEP_UNTIL, QUARANTINED
from claimwatch.model.metrics import Sample, metric
from claimwatch.model.namespaces import NAMESPACES, owner_of
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import shared
from claimwatch.model.snapshots import (
    BEING_DELETED,
    CONTENT_PROTECTION,
    CONTENTS,
    SNAPSHOTS,
    Content,
    Snapshot,
)
from claimwatch.model.text import excerpt, listed
from claimwatch.model.units import format_time, parse_time
from claimwatch.model.verdicts import Cause, Finding, Fix, Remedy, State, Team, Verdict
from claimwatch.model.volumes import DOUBT

_FORGOTTEN_AFTER = 7 * 86400
_ORDER = (Cause.SNAPSHOT, Cause.STILL_BOUND, Cause.PROVISIONER, Cause.FOREIGN_FINALIZER, Cause.CONTROLLER)
_VERDICTS = {
    "terminating/snapshot": Entry(
        "Deleted with its snapshot, which waits for it",
        "Check the driver's csi-snapshotter. Removing the finalizer would leak the data.",
    ),
    "terminating/still_bound": Entry(
        "Deleted, and its snapshot exists",
        "It goes when its snapshot does. Set its deletionPolicy to Retain if the data is wanted.",
    ),
    "terminating/provisioner": Entry(
        "Deleted, and the driver's snapshotter has not let it go",
        "Check the driver's csi-snapshotter. Removing the finalizer would leak the data.",
    ),
    "terminating/foreign_finalizer": Entry("Another finalizer stays", FOREIGN_FINALIZER),
    "terminating/controller": Entry(
        "Deleted after its snapshot had vanished, so the driver was never told",
        f"Annotate it with {BEING_DELETED}=yes. With the policy Delete, the driver then destroys its data.",
    ),
    "bound": Entry("Its snapshot exists, and has the verdict that counts", NOTHING),
    "released/quarantined": Entry(
        "The [remediator](../clean-up.md) keeps it for undo",
        "It is purged after its undo window. Until then it can be restored.",
    ),
    "parked/held": Entry("It has a [hold](#holds)", "Nothing to do: someone asked to keep it."),
    "parked/owner": Entry(
        "Its snapshot is gone, and it has an owner, or a [backup](platforms.md#keys-of-a-backup-tool)"
        " looks after it",
        "Keep it: it is a backup's data. Delete the backup through its tool, if at all.",
    ),
    "available": Entry("It waits for a snapshot, and is younger than `--stale-after`", NOTHING),
    "released/retained": Entry(
        "Its snapshot is gone and its policy is `Retain`, or no snapshot ever took it up",
        "Its data is paid for. Free it once you know that nobody needs it, here or in another cluster.",
    ),
    "released/delete_failed": Entry(
        "Its snapshot is gone, and it stays although its policy is `Delete`",
        "Nothing will delete it. Confirm that nobody needs its data, and then free it.",
    ),
}
_SINCE = metric(
    "snapshot_content_since_timestamp_seconds",
    "volumesnapshotcontent uid state cause clock claim_namespace owner",
    "When the state of a snapshot's content began. Those that need no attention are left out.",
)


def _deleted(content: Content, snapshot: Snapshot | None, view: View) -> Verdict:
    def wait_of(finalizer: str) -> Wait:
        if finalizer != CONTENT_PROTECTION:
            return FOREIGN
        waits = f"waits for the snapshotter of {content.driver or 'its driver'}"
        related = (ref(SNAPSHOTS, snapshot),) if snapshot else ()
        if snapshot and snapshot.deleted is None:
            return Wait(Cause.STILL_BOUND, f"waits for snapshot {'/'.join(content.snapshot)}", related)
        if snapshot:
            return Wait(Cause.SNAPSHOT, waits, related)
        if BEING_DELETED in content.annotations or not content.snapshot_uid:
            return Wait(Cause.PROVISIONER, waits)
        purpose = "once you have confirmed that nobody needs its data, let the driver go on"
        fix = Fix(purpose, "annotate", ref(CONTENTS, content), (f"{BEING_DELETED}=yes",))
        remedy = Remedy(_VERDICTS["terminating/controller"].advice, (fix,))
        return Wait(Cause.CONTROLLER, "waits for a sign from its snapshot, which has gone", remedy=remedy)

    return terminating(content, _ORDER, wait_of)


def _released(content: Content, view: View, context: Context) -> Verdict:
    was = f"snapshot {excerpt('/'.join(content.snapshot))}"
    if QUARANTINED in content.annotations:
        until = parse_time(content.annotations.get(KEEP_UNTIL, ""))
        window = f"until {format_time(until)}" if until else "until its undo window ends"
        if until and view.passed(until + _FORGOTTEN_AFTER):
            evidence = f"claimwatch kept the data of {was} {window}, and has not purged it"
            return Verdict(State.RELEASED, Cause.RETAINED, (evidence,), until)
        evidence = f"its {was} is gone, and claimwatch keeps the data for undo {window}"
        return Verdict(State.RELEASED, Cause.QUARANTINED, (evidence,))
    wanted, left_behind = who_keeps(None, content, view, context)
    if kept := wanted or next((each for each in left_behind if each.state is State.UNKNOWN), None):
        return kept
    said = tuple(line for each in left_behind for line in each.evidence)
    if content.snapshot_uid:
        cause = Cause.DELETE_FAILED if content.policy == "Delete" else Cause.RETAINED
        evidence = f"its {was} is gone, and its deletion policy is {content.policy or 'not known'}"
    elif said or view.passed((content.created or 0) + context.stale_after):
        cause, evidence = Cause.RETAINED, f"it is reserved for {was}, which does not exist"
    else:
        return Verdict(State.AVAILABLE, None, (f"it waits for {was}",))
    return Verdict(
        State.RELEASED, cause, (evidence, *said), platform=left_behind[0].platform if said else None
    )


def how_to_free_content(content: Content) -> str:
    """Gives the commands that have its driver destroy the data. Each of them is needed."""
    target = f"{CONTENTS.kind.lower()}/{content.name}"
    lifted = [f"{key}-" for key in (QUARANTINED, DOUBT) if key in content.annotations]
    commands = (
        ("annotate", "--overwrite", target, f"{BEING_DELETED}=yes", *lifted),
        ("patch", target, "--type=merge", "-p", '{"spec":{"deletionPolicy":"Delete"}}'),
        ("delete", target),
    )
    return " && ".join(shlex.join(["kubectl", *each]) for each in commands)


def _with_way_to_free(finding: Finding, content: Content, view: View) -> Finding:
    if twins := twins_of(content, view):
        evidence = f"its data is also that of {listed('content', [each.name for each in twins])}"
        advice = "Leave its policy at Retain, or deleting it would destroy the other's data too."
        return adding(finding, evidence, remedy=Remedy(advice))
    if content.in_group:  # the snapshotter would let the content go, and leave its data
        advice = "Its data goes only with its group: free that through its VolumeGroupSnapshotContent."
        return replace(finding, remedy=Remedy(advice))
    return adding(finding, f"this destroys the data and frees it: {how_to_free_content(content)}")


class Contents(Subject):
    route = "contents"
    resources = (CONTENTS,)
    verdicts = _VERDICTS
    always_judged = True
    object_metrics = (_SINCE,)

    def verdict(self, resource: Resource[Any], record: Content, view: View, context: Context) -> Verdict:
        snapshot = snapshot_of(record, view)
        if snapshot and record.deleted is None:
            evidence = f"it holds the data of snapshot {snapshot.namespace}/{snapshot.name}"
            return Verdict(State.BOUND, None, (evidence,), related=(ref(SNAPSHOTS, snapshot),))
        verdict = _deleted(record, snapshot, view) if record.deleted else _released(record, view, context)
        if snapshot or verdict.state is State.PARKED:
            return verdict
        return view.unless_blind(verdict, SNAPSHOTS, namespace=record.snapshot_namespace)

    def details(
        self, resource: Resource[Any], record: Content, verdict: Verdict, view: View, context: Context
    ) -> dict[str, Any]:
        if verdict.state is State.BOUND:
            return {}
        keys, name = context.owner_keys, record.snapshot_namespace
        owner = owner_of(view.get(NAMESPACES, "", name), keys) if keys else ""
        size = None if snapshot_of(record, view) else record.bytes
        return {"bytes": size, "platform": verdict.platform, "team": shared(Team(name, owner))}

    def elaborate(self, finding: Finding, record: Content, view: View, context: Context) -> Finding:
        disk = f" of disk {excerpt(record.volume_handle)}," if record.volume_handle else ""
        finding = adding(finding, f"it is a snapshot{disk} {age_and_size(record, view.now)}")
        if record.in_group:
            finding = adding(finding, "it is a member of a group snapshot, whose members go together")
        if DOUBT in record.annotations:
            finding = adding(finding, f"claimwatch kept it, in doubt: {excerpt(record.annotations[DOUBT])}")
        if finding.state is State.RELEASED and finding.cause is not Cause.QUARANTINED:
            finding = _with_way_to_free(finding, record, view)
        if finding.owner:
            finding = adding(finding, f"its owner is {finding.owner}")
        return with_notice(finding, record, view)

    def namespace_of(self, record: Content, view: View) -> str:
        return record.snapshot_namespace

    def is_spoken_for(self, finding: Finding) -> bool:
        return finding.state is State.BOUND

    def totals(self, finding: Finding) -> list[Sample]:
        return snapshot_totals(finding) if is_of_a_snapshot(finding) else []

    def series(self, finding: Finding) -> list[Sample]:
        labels = (finding.name, finding.uid, *finding.verdict_labels, finding.team_namespace, finding.owner)
        return [(_SINCE, labels, finding.since or 0)] if finding.needs_attention else []
