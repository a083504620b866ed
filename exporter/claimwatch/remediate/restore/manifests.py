"""Saved manifests, made fit to be created again."""

from collections.abc import Mapping

from claimwatch.model.holds import KEEP
from claimwatch.model.units import format_time, parse_quantity
from claimwatch.platforms.devworkspace import ID_OVERRIDE
from claimwatch.remediate.annotations import FIRST_SEEN, NOTICE, RESTORED_FROM, TOUCHED
from claimwatch.remediate.manifests import Manifest, annotations_of, dig, name_of
from claimwatch.remediate.undo_record import UndoRecord

# With `bind-completed` a new claim goes Lost. The others would set a provisioner or the scheduler to work.
_BINDING_PREFIXES = (
    "pv.kubernetes.io/",
    "volume.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-provisioner",
)
_DROPPED = (NOTICE, FIRST_SEEN, TOUCHED, KEEP, "controller.devfile.io/creator")


def metadata(record: UndoRecord, saved: Manifest, name: str, hold_until: float | None) -> Manifest:
    """No owners, since a dead one has it collected at once, and no finalizers: controllers add their own."""

    def kept(marks: Mapping[str, str]) -> dict[str, str]:
        return {k: v for k, v in marks.items() if k not in _DROPPED and not k.startswith(_BINDING_PREFIXES)}

    hold = {KEEP: format_time(hold_until)} if hold_until else {}
    return {
        "name": name,
        "namespace": record.namespace,
        "labels": kept(dig(saved, "metadata", "labels") or {}),
        "annotations": kept(annotations_of(saved)) | {RESTORED_FROM: record.id} | hold,
    }


def claim(record: UndoRecord, saved: Manifest, name: str, volume: Manifest | None, hold: float) -> Manifest:
    spec = {key: value for key, value in saved["spec"].items() if key != "volumeName"}
    if volume or saved["spec"].get("volumeName"):
        spec = {key: spec[key] for key in spec.keys() - {"dataSource", "dataSourceRef", "selector"}}
    if volume:
        # A request for growth that never happened would keep it from binding.
        sizes = dig(spec, "resources", "requests", "storage"), dig(volume, "spec", "capacity", "storage")
        spec["resources"] = {"requests": {"storage": min(sizes, key=parse_quantity)}}
        spec["storageClassName"] = volume["spec"].get("storageClassName", "")
        spec["volumeName"] = name_of(volume)
    return {"metadata": metadata(record, saved, name, hold), "spec": spec}


def workspace(record: UndoRecord, saved: Manifest, name: str, hold: float) -> Manifest:
    revived = metadata(record, saved, name, hold)
    # The id names its claim, or its directory on a shared one.
    revived["annotations"][ID_OVERRIDE] = record.workspace_id
    return {"metadata": revived, "spec": saved["spec"] | {"started": False}}


def template(record: UndoRecord, saved: Manifest, owner: Manifest) -> Manifest:
    revived = metadata(record, saved, name_of(saved), None) | {"ownerReferences": [owner]}
    return {"metadata": revived, "spec": saved.get("spec", {})}


def is_restored(manifest: Manifest | None, record: UndoRecord) -> bool:
    return annotations_of(manifest).get(RESTORED_FROM) == record.id
