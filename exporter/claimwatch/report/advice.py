"""What to do about each verdict, in a sentence or two."""

from claimwatch.model.claims import CLAIMS
from claimwatch.model.verdicts import Finding, State
from claimwatch.model.volumes import VOLUMES

_FOREIGN = (
    "Find the controller that owns the finalizer and get it running. Removing it skips the work it guards."
)
_UNKNOWN = "Conclude nothing from this. Repair the source that the evidence names, and the verdict returns."
_ASK = "Ask its owner. Mark it with claimwatch.io/keep if it is wanted."
_NONE = "Nothing to do."

CLAIM_ADVICE = {
    "terminating/live_pod": "It cannot be undeleted, and goes when the pod does. Set its volume to Retain first.",
    "terminating/finished_pods": "Set its volume to Retain, then remove pvc-protection alone. No pod needs to be deleted.",
    "terminating/snapshot": "Let the snapshot finish. Deleting the snapshot lets the claim go with no copy, so set its volume to Retain first.",
    "terminating/clone": "Let the clone finish. Deleting the clone lets the claim go with no copy, so set its volume to Retain first.",
    "terminating/foreign_finalizer": _FOREIGN,
    "terminating/controller": "No pod holds it, so check that kube-controller-manager is running.",
    "lost/misbound": "Its volume belongs to another claim. Find out whose data is on it before you change either.",
    "lost/volume_missing": "If the disk still exists, create a volume of the same name for it. Otherwise restore a backup.",
    "orphaned/run_finished": "Delete it unless someone still needs the run's files. The run and its logs can stay.",
    "orphaned/run_deleted": "Delete it: its run is gone, and Tekton will not come back for it.",
    "orphaned/failed_start": "Delete it: nobody ever worked in it. A hung pod then needs Gitpod's finalizer removed.",
    "orphaned/snapshotted": "Delete the claim and keep the snapshot, which is the user's workspace.",
    "pending/volume_unavailable": "Create the volume, or make the claim again without volumeName. A volume reserved for another claim holds that claim's data.",
    "pending/no_default_class": "Mark a StorageClass as the default, or name one in the claim.",
    "pending/class_missing": "Create the StorageClass, or make the claim again with one that exists.",
    "pending/no_matching_volume": "Create a volume of its class, size and access modes, or use a class that provisions.",
    "pending/source_unavailable": "Make its source ready, or make the claim again from another source.",
    "pending/node_gone": "Remove the selected-node annotation, so that the scheduler picks another node.",
    "pending/scheduler_bypassed": "Give the pod a nodeSelector in place of nodeName.",
    "pending/pod_unschedulable": "The claim is only waiting. Fix what keeps the pod from being scheduled.",
    "pending/provisioning_failed": "Fix what the driver reports. It keeps retrying, so the claim needs no change.",
    "pending/populating": "Wait: filling can take hours. If nothing moves, check the populator's logs.",
    "pending/provisioning": "Wait. If it takes more than a few minutes, check the driver's logs.",
    "pending/provisioner_silent": "Check that the CSI driver's controller is installed and running.",
    "waiting/first_consumer": "Nothing to do: it binds when a pod needs it.",
    "in_use/pod": _NONE,
    "parked/held": "Nothing to do: someone asked to keep it.",
    "parked/run_active": "Nothing to do until the run ends.",
    "parked/workspace": "Keep it: it holds a workspace's files. Judge the workspace, not the claim.",
    "parked/home": "Keep it. Remove the user or workspace through its platform, if at all.",
    "parked/template": "Keep it for as long as the workload may run again.",
    "parked/source": "Keep it until the copy has finished.",
    "parked/owner": "Manage it through its owner.",
    "unused/pod_finished": "It goes with the pod, as do the logs and any other ephemeral claim. Delete the pod once none of those is wanted.",
    "unused/dangling": "It may hold work from a workspace that was deleted or changed its storage. " + _ASK,
    "unused/not_backed_up": "It may be the only copy of someone's work. Take a snapshot before anything else.",
    "unused/unreferenced": "That is no proof that it is garbage. " + _ASK,
    "unknown/source_down": _UNKNOWN,
}
VOLUME_ADVICE = {
    "terminating/will_leak": "Note the disk's handle now: once the claim goes, you must delete the disk by hand.",
    "terminating/still_bound": "It goes when its claim does. Set it to Retain if the data is wanted.",
    "terminating/attached": "Get the volume detached. Removing a finalizer would leave the disk attached.",
    "terminating/provisioner": "Check the CSI provisioner. Removing its finalizer would leak the disk.",
    "terminating/attacher": "Check that the driver's attacher is running.",
    "terminating/foreign_finalizer": _FOREIGN,
    "terminating/controller": "No claim holds it, so check that kube-controller-manager is running.",
    "released/quarantined": "Nothing to do: it is purged after its undo window. `claimwatch restore` brings it back.",
    "released/retained": "It was kept on purpose. Bind it again, or delete it and its disk once nobody needs it.",
    "released/attached": "Get the volume detached, and the provisioner will delete the disk.",
    "released/delete_failed": "Fix what the provisioner reports. Deleting the volume object could leak the disk.",
    "released/delete_pending": "Check that the CSI driver's controller is running.",
    "available": _NONE,
    "bound": _NONE,
    "unknown/source_down": _UNKNOWN,
}
WORKSPACE_ADVICE = {
    "terminating/cleanup_failed": "Read the clean-up Job's logs and fix that. Removing the finalizer strands the files.",
    "terminating/cleanup_running": "Wait. If it takes more than a few minutes, check that the operator is running.",
    "terminating/foreign_finalizer": _FOREIGN,
    "running": _NONE,
    "stopped": _NONE,
    "stale": "It has not run for a long time, but may hold unsaved work. " + _ASK,
    "unknown/no_clock": "Its idle time is not known. Check that its controller is running.",
    "unknown/source_down": _UNKNOWN,
}
OTHER_ADVICE = {
    "terminating/detach_failed": "Fix what the driver reports, or detach the disk at the storage provider.",
    "terminating/attacher": "Check that the driver's attacher is running.",
    "terminating/restore_pending": "Let the restore finish. Deleting the Pending claim lets the snapshot go, and its data with it.",
    "terminating/controller": "Check the snapshot controller and the driver's snapshotter.",
    "terminating/foreign_finalizer": _FOREIGN,
    "terminating/discovery_failed": "Repair or remove the unavailable APIService. Storage is not the cause.",
    "terminating/storage": "Deal with the claims and snapshots that remain, and the namespace follows.",
    "terminating/content": "Deal with the objects that remain, and the namespace follows. Storage is not the cause.",
    "unknown/source_down": _UNKNOWN,
}
VERDICTS = frozenset({*CLAIM_ADVICE, *VOLUME_ADVICE, *WORKSPACE_ADVICE, *OTHER_ADVICE})


def advice(finding: Finding) -> str:
    if finding.state is State.STALE and finding.workspace and finding.workspace.held:
        return "Nothing to do: a hold on it, one of its claims or its namespace asks to keep it."
    by_resource = {CLAIMS.key: CLAIM_ADVICE, VOLUMES.key: VOLUME_ADVICE}
    table = by_resource.get(finding.ref.resource, WORKSPACE_ADVICE if finding.platform else OTHER_ADVICE)
    return table[finding.verdict]
