"""VolumeAttachments, while they are being deleted."""

from typing import Any

from claimwatch.diagnose.finalizers import held_up_by
from claimwatch.diagnose.subject import Context, Entry, Subject
from claimwatch.diagnose.view import View
from claimwatch.model.nodes import NODES
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Cause, Ref, Verdict
from claimwatch.model.volumes import ATTACHMENTS, VOLUMES, Attachment

_VERDICTS = {
    "terminating/detach_failed": Entry(
        "The driver reports an error on detaching",
        "Fix what the driver reports, or detach the disk at the storage provider.",
    ),
    "terminating/attacher": Entry("It has not yet detached", "Check that the driver's attacher is running."),
}


class Attachments(Subject):
    route = "attachments"
    resources = (ATTACHMENTS,)
    verdicts = _VERDICTS

    def verdict(
        self, resource: Resource[Any], record: Attachment, view: View, context: Context
    ) -> Verdict | None:
        if record.deleted is None:
            return None
        task = f"volume {record.volume} from node {record.node}"
        node = Ref(NODES.key, "", record.node)
        if record.detach_error is not None:
            evidence = f"{record.attacher} fails to detach {task}: {record.detach_error}"
            return held_up_by(record, Cause.DETACH_FAILED, [evidence], node)
        return held_up_by(record, Cause.ATTACHER, [f"{record.attacher} has not yet detached {task}"], node)

    def namespace_of(self, record: Attachment, view: View) -> str | None:
        volume = view.get(VOLUMES, "", record.volume)
        return volume.claim.namespace if volume and volume.claim else None
