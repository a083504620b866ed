"""VolumeSnapshots, while they are being deleted."""

from typing import Any

from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.subject import FOREIGN_FINALIZER, Context, Entry, Subject
from claimwatch.diagnose.view import Records, View, refs
from claimwatch.model.claims import CLAIMS, PENDING_RESTORES
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import SNAPSHOTS, Snapshot, guards_restores
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Verdict

_SNAPSHOT_FINALIZER_DOMAINS = ("snapshot.storage.kubernetes.io/", "provisioner.storage.kubernetes.io/")
_VERDICTS = {
    "terminating/restore_pending": Entry(
        "A Pending claim restores from it",
        "Let the restore finish. Deleting the Pending claim lets the snapshot go, and its data with it.",
    ),
    "terminating/controller": Entry(
        "A finalizer of the snapshot controller or the provisioner stays",
        "Check the snapshot controller and the driver's snapshotter.",
    ),
    "terminating/foreign_finalizer": Entry("Another finalizer stays", FOREIGN_FINALIZER),
}


class Snapshots(Subject):
    route = "snapshots"
    resources = (SNAPSHOTS,)
    verdicts = _VERDICTS

    def verdict(
        self, resource: Resource[Any], record: Snapshot, view: View, context: Context
    ) -> Verdict | None:
        if record.deleted is None:
            return None
        restores = view.linked(PENDING_RESTORES, record.namespace, record.name)

        def wait_of(finalizer: str) -> Wait:
            if not finalizer.startswith(_SNAPSHOT_FINALIZER_DOMAINS):
                return FOREIGN
            if restores and guards_restores(finalizer):
                reason = f"waits for {listed('Pending claim', restores)} to be restored from it"
                return Wait(Cause.RESTORE_PENDING, reason, refs(CLAIMS, restores))
            error = f"; its last error was: {record.error}" if record.error else ""
            return Wait(Cause.CONTROLLER, f"waits for the snapshot controller or the driver{error}")

        verdict = terminating(
            record, (Cause.RESTORE_PENDING, Cause.CONTROLLER, Cause.FOREIGN_FINALIZER), wait_of
        )
        return view.unless_blind(verdict, CLAIMS) if verdict.cause is Cause.CONTROLLER else verdict

    def destroys(
        self, resource: Resource[Any], record: Snapshot, records: Records, now: float, context: Context
    ) -> str:
        return "The snapshot's data, unless its VolumeSnapshotContent has the policy Retain."
