"""What a volume's disk is tied to, and what deleting the volume does to it."""

import shlex
from collections.abc import Iterable

from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import View
from claimwatch.model.classes import StorageClass
from claimwatch.model.drivers import driver_called
from claimwatch.model.notices import RESTORED_FROM
from claimwatch.model.snapshots import (
    CONTENTS,
    CONTENTS_BY_HANDLE,
    IMPORTS,
    IMPORTS_BY_FIELD,
    SNAPSHOTS,
    SNAPSHOTS_BY_CLAIM,
    Content,
    Snapshot,
)
from claimwatch.model.text import excerpt
from claimwatch.model.volumes import (
    DOUBT,
    MADE_FOR_CLAIM,
    MADE_FROM_EXPORT,
    PROVISIONED_BY,
    PROVISIONED_NAME,
    REBOUND_TO,
    RESTORE_MARKS,
    Volume,
)


def snapshots_needing(
    volume: Volume, claim_namespace: str, claim_name: str, view: View, context: Context
) -> list[Snapshot | Content]:
    """Finds the snapshots that may go with the volume's disk. Check the view before trusting in none."""
    driver = driver_called(volume.driver, context.drivers)
    if driver and driver.snapshots_outlive_disk:
        return []
    named = view.linked(SNAPSHOTS_BY_CLAIM, claim_namespace, claim_name).values()
    snapshots = [
        each
        for each in named
        if (each.taken or not each.error or view.missing_fields(SNAPSHOTS))
        and may_be_of(volume, each, view.get(CONTENTS, "", each.content) if each.content else None)
    ]
    spoken_for = {(each.namespace, each.name) for each in snapshots}
    contents = _contents_of(volume, view) if volume.handle_name else ()
    return [*snapshots, *(each for each in contents if each.snapshot not in spoken_for and not each.failed)]


def _contents_of(volume: Volume, view: View) -> Iterable[Content]:
    """Adds the imports, whose disk only a twin shows, or a handle such as snap://pvc-1/weekly."""
    found = dict(view.linked(CONTENTS_BY_HANDLE, "", volume.handle_name))
    for each in list(found.values()):
        found |= view.linked(IMPORTS, "", each.handle)
    for field in (volume.handle_name, volume.name):
        imports = view.linked(IMPORTS_BY_FIELD, "", field)
        found |= {name: each for name, each in imports.items() if each.driver == volume.driver}
    return found.values()


def may_be_of(volume: Volume, snapshot: Snapshot, content: Content | None) -> bool:
    """Says whether it was taken of this volume, and not of another whose claim had the same name."""
    if content and content.volume_handle and volume.handle_name:
        return volume.disk_id(content.volume_handle) == volume.disk_id()
    if snapshot.created is None:
        return True
    if volume.phase == "Released" and volume.phase_changed and snapshot.created > volume.phase_changed:
        return False
    # Only a volume that was made for its claim is as old as its disk.
    is_original = volume.claim and _made_for(volume) == volume.claim.uid and not came_from_elsewhere(volume)
    cut = snapshot.cut or snapshot.created
    return not (is_original and snapshot.taken and volume.created and cut < volume.created)


def _made_for(volume: Volume) -> str | None:
    """Gives the UID of the claim after which a provisioner named the volume."""
    return volume.name.removeprefix("pvc-") if PROVISIONED_NAME.fullmatch(volume.name) else None


def came_from_elsewhere(volume: Volume) -> str | None:
    """Says why the volume seems to be a copy of another cluster's, which may still use the disk."""
    for key, tool in RESTORE_MARKS.items():
        if (value := volume.labels.get(key, volume.annotations.get(key))) is not None:
            return f"{tool} restored it, as its mark {excerpt(f'{key}={value}')} shows"
    made_for, bound_to = _made_for(volume), volume.claim.uid if volume.claim else ""
    if made_for and bound_to and bound_to not in (made_for, volume.annotations.get(REBOUND_TO)):
        return f"its name shows that it was made for another claim than its last, whose UID is {bound_to}"
    if MADE_FROM_EXPORT in volume.annotations and (made_for or PROVISIONED_BY in volume.annotations):
        return "it looks provisioned, but its managedFields show that it was made from a manifest"
    if volume.annotations.get(REBOUND_TO) == "":
        return "it was given to a claim for which it was not made"
    return None


def seems_handwritten(volume: Volume) -> bool:
    """Says whether nothing but its annotation speaks of a provisioner. Manuals put that on static volumes.

    A provisioner writes its claim's UID itself, and most put that or its start in the volume's name.
    """
    named_for_claim = volume.claim and volume.claim.uid and volume.claim.uid[:8] in volume.name
    return not (named_for_claim or _made_for(volume) or MADE_FOR_CLAIM in volume.annotations)


def keeps_data(
    volume: Volume, storage_class: StorageClass | None, context: Context, *, has_snapshots: bool = True
) -> str | None:
    """Says why deleting the volume may leave its data, and its cost, where they are."""
    provisioner = storage_class.provisioner if storage_class else ""
    names = (volume.driver, volume.annotations.get(PROVISIONED_BY, ""), provisioner)
    driver = next(filter(None, (driver_called(name, context.drivers) for name in names)), None)
    if driver is None:
        return None
    fields = {
        **(storage_class.parameters if storage_class else {}),
        **driver.fields_of(volume.handle_name),
        "has_snapshots": str(has_snapshots),
    }
    return next((case.keeps or None for case in driver.on_delete if case.applies(fields)), None)


def how_to_free(volume: str) -> str:
    """Gives the commands that hand a Released volume to its provisioner, whatever the guard keeps it for."""
    patch = '{"spec":{"persistentVolumeReclaimPolicy":"Delete"}}'
    commands = (
        ("annotate", f"pv/{volume}", f"{DOUBT}-", f"{RESTORED_FROM}-"),
        ("patch", f"pv/{volume}", "-p", patch),
    )
    return " && ".join(shlex.join(["kubectl", *each]) for each in commands)
