"""Saved manifests, made fit to be created again."""

from collections.abc import Mapping

from claimwatch.diagnose.managers import KUBECTL_KEYS
from claimwatch.model.claims import CLAIMS
from claimwatch.model.holds import KEEP
from claimwatch.model.notices import NOTICE, RESTORED_FROM
from claimwatch.model.operators import DEPLOYMENT_TOOLS
from claimwatch.model.units import format_time, parse_quantity
from claimwatch.model.volumes import Volume
from claimwatch.platforms.devworkspace import DEVWORKSPACES, ID_OVERRIDE, STORAGE_FINALIZER
from claimwatch.remediate.annotations import FIRST_SEEN, FORMER_OWNERS, TOUCHED
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, name_of, owner_uids, reference_to
from claimwatch.remediate.record import UndoRecord

# With `bind-completed` a new claim goes Lost. The others would set a provisioner or the scheduler to work.
_BINDING_PREFIXES = (
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
)
_OURS = (NOTICE, FIRST_SEEN, TOUCHED, KEEP)
_ORIGIN_KEYS = ("dataSource", "dataSourceRef", "selector")  # of a claim's spec. A restore leaves them out
CREATOR = "controller.devfile.io/creator"
_TOOL_PREFIXES = ("argocd.argoproj.io/", "meta.helm.sh/", *DEPLOYMENT_TOOLS)
_PLATFORM_DOMAINS = ("devfile.io", "eclipse.org", "openshift.io")


def metadata(record: UndoRecord, saved: Manifest, name: str, hold_until: float | None) -> Manifest:
    """No owners, since a dead one has it collected at once, and no finalizers: controllers add their own."""
    is_copy = name != name_of(saved)

    def kept(entries: Mapping[str, str]) -> dict[str, str]:
        dropped = (*_OURS, CREATOR, *KUBECTL_KEYS, *_BINDING_PREFIXES, *(_TOOL_PREFIXES if is_copy else ()))
        return {key: value for key, value in entries.items() if not key.startswith(dropped)}

    labels = kept(dig(saved, "metadata", "labels") or {})
    if is_copy:
        # Whatever selects the original by label, to prune or to mount it, must not find the copy.
        is_workspace = saved is record.workspace
        labels = {
            k: v
            for k, v in labels.items()
            if is_workspace and k.partition("/")[0].endswith(_PLATFORM_DOMAINS)
        }
    hold = {KEEP: format_time(hold_until)} if hold_until else {}
    owners = " ".join(sorted(owner_uids(saved))) if record.kind == CLAIMS.kind else ""
    former = {FORMER_OWNERS: owners} if owners else {}
    return {
        "name": name,
        "namespace": record.namespace,
        "labels": labels,
        "annotations": kept(annotations_of(saved)) | {RESTORED_FROM: record.id} | hold | former,
    }


def adoption(record: UndoRecord, saved: Manifest, workspace: Manifest) -> Manifest:
    """The patch that makes a restored claim the new workspace's.

    The operator replaces an inlined claim that lacks any label, annotation or owner that it expects. It asks
    for no controller. With one, an older export is invalid, and `kubectl apply --force` deletes the claim.
    """
    patch = {"ownerReferences": [reference_to(DEVWORKSPACES, workspace)]}
    is_inlined = name_of(saved) != f"storage-{record.workspace_id}" and record.uid in owner_uids(saved)
    if not is_inlined:
        return {"metadata": patch}
    labels = (dig(saved, "metadata", "labels") or {}) | {
        CREATOR: dig(workspace, "metadata", "labels", CREATOR)
    }
    annotations = {key: value for key, value in annotations_of(saved).items() if key != RESTORED_FROM}
    return {"metadata": patch | {"labels": labels, "annotations": annotations}}


def claim(record: UndoRecord, saved: Manifest, name: str, volume: Manifest | None, hold: float) -> Manifest:
    spec = {key: value for key, value in saved["spec"].items() if key != "volumeName"}
    if volume or saved["spec"].get("volumeName"):
        spec = {key: spec[key] for key in spec.keys() - _ORIGIN_KEYS}
    if volume:
        # A request for growth that never happened would keep it from binding.
        sizes = dig(spec, "resources", "requests", "storage"), dig(volume, "spec", "capacity", "storage")
        spec["resources"] = spec["resources"] | {"requests": {"storage": min(sizes, key=parse_quantity)}}
        spec["storageClassName"] = volume["spec"].get("storageClassName", "")
        spec["volumeName"] = name_of(volume)
    return {"metadata": metadata(record, saved, name, hold), "spec": spec}


def claim_for(manifest: Manifest, volume: Volume, metadata: Manifest) -> Manifest:
    """One that fits a volume whose own claim was not saved."""
    keys = ("accessModes", "volumeMode", "volumeAttributesClassName")
    spec = {key: manifest["spec"][key] for key in keys if key in manifest["spec"]}
    spec["resources"] = {"requests": {"storage": dig(manifest, "spec", "capacity", "storage")}}
    spec |= {"storageClassName": volume.storage_class, "volumeName": volume.name}
    return {"metadata": metadata, "spec": spec}


def workspace(record: UndoRecord, saved: Manifest, name: str, hold: float) -> Manifest:
    revived = metadata(record, saved, name, hold)
    # The id names its claim, or its directory on a shared one.
    revived["annotations"][ID_OVERRIDE] = record.workspace_id
    # The operator adds this only at a start. Without it, deleting the workspace would leave its directory.
    if has_run_on_shared_storage(saved):
        revived["finalizers"] = [STORAGE_FINALIZER]
    return {"metadata": revived, "spec": saved["spec"] | {"started": False}}


def has_run_on_shared_storage(workspace: Manifest) -> bool:
    return STORAGE_FINALIZER in (dig(workspace, "metadata", "finalizers") or ())


def template(record: UndoRecord, saved: Manifest, owner: Manifest) -> Manifest:
    revived = metadata(record, saved, name_of(saved), None) | {"ownerReferences": [owner]}
    return {"metadata": revived, "spec": saved.get("spec", {})}
