"""Why a claim in use has not grown, or has not changed its attributes class."""

from msgspec.structs import replace

from claimwatch.diagnose.events import latest_event
from claimwatch.diagnose.subject import Entry
from claimwatch.diagnose.view import View
from claimwatch.model.changes import Resize
from claimwatch.model.claims import Claim
from claimwatch.model.classes import CLASSES
from claimwatch.model.events import RESIZE_FAILED
from claimwatch.model.pods import LIVE_PODS
from claimwatch.model.units import format_bytes
from claimwatch.model.verdicts import Cause, Remedy, Verdict

_STALLED_AFTER = 3600

CHANGE_VERDICTS = {
    "in_use/resize_failed": Entry(
        "A pod names it, and growing it has failed",
        "It still has its old size, and its data is intact. Fix what the driver reports, or ask for a smaller"
        " size that is still above the present one. Do not delete the claim.",
    ),
    "in_use/modify_failed": Entry(
        "A pod names it, and changing its attributes class has failed",
        "Its data is intact. Fix what the evidence names, or give the claim another attributes class.",
    ),
    "in_use/resize_stalled": Entry(
        "A pod names it, and growing it has shown no progress for an hour",
        "It still has its old size. Check that the driver's resizer is running, and read its logs.",
    ),
}
_RESTART = Remedy(
    "Some drivers grow a file system only as they mount it. Restart the pod once it can be spared; if it has"
    " an ephemeral volume, confirm first that the files on that are not needed."
)


def _stalled(claim: Claim, resize: Resize, view: View) -> tuple[float, str] | None:
    """Since when, and at which step."""
    since, step = resize.moved, "the resizer has begun and has not finished"
    if since is None:
        return None
    if resize.on_node:
        # That step waits for a pod, which is healthy for any length of time.
        pods = view.linked(LIVE_PODS, claim.namespace, claim.name).values()
        if not (running := [pod.created or since for pod in pods if pod.has_mounted]):
            return None
        since, step = max(since, min(running)), "the disk has grown, and its file system has not"
    elif not resize.begun:
        # A claim can also have been bound by hand to a smaller volume.
        storage_class = view.get(CLASSES, "", claim.storage_class or "")
        if storage_class is None or not storage_class.expands:
            return None
        step = "no resizer has taken it up"
    return (since, step) if view.passed(since + _STALLED_AFTER) else None


def with_failed_change(in_use: Verdict, claim: Claim, view: View) -> Verdict:
    def verdict(cause: Cause, since: float | None, evidence: str, remedy: Remedy | None = None) -> Verdict:
        return replace(in_use, cause=cause, since=since, evidence=(evidence, *in_use.evidence), remedy=remedy)

    resize, modification = claim.changes or (None, None)
    if resize:
        growing = f"growing it from {format_bytes(claim.bytes or 0)} to {format_bytes(resize.wanted)}"
        if resize.error:
            return verdict(Cause.RESIZE_FAILED, resize.moved, f"{growing} has failed: {resize.error}")
        # Older resizers set no condition for an error.
        failure = None if resize.on_node else latest_event(claim, RESIZE_FAILED, view)
        if failure and failure.time >= (resize.moved or 0):
            return verdict(Cause.RESIZE_FAILED, failure.began, f"{growing} has failed: {failure.message}")
    if modification:
        evidence = f"changing its attributes class to {modification.wanted} has failed: {modification.error}"
        return verdict(Cause.MODIFY_FAILED, modification.since, evidence)
    if resize and (stalled := _stalled(claim, resize, view)):
        evidence = f"{growing} has stalled: {stalled[1]}"
        return verdict(Cause.RESIZE_STALLED, stalled[0], evidence, _RESTART if resize.on_node else None)
    return in_use
