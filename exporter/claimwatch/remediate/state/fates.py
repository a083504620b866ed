"""What became of a record's disks, in words."""

from claimwatch.remediate.undo_record import Fate, Stage, UndoRecord

_WORDS = {
    Fate.HANDED_OVER: "is handed to its provisioner to delete",
    Fate.FREED: "is freed",
    Fate.PRESUMED_FREED: "is freed, unless someone deleted its volume before the provisioner did",
    Fate.STAYS: "stays, and is still billed",
    Fate.LEAKED: "may have leaked: look for it at the storage provider",
}


def _fates(record: UndoRecord) -> list[tuple[str, Fate]]:
    named = ((f"disk {each.disk}" if each.disk else "the disk", each) for each in record.volumes)
    fates = [(f"{disk} (volume {volume.name})", volume.fate) for disk, volume in named if volume.fate]
    files = record.shared_files
    if files and files.snapshot_fate and (record.let_go or record.settled):
        fates.append((files.snapshot_data, files.snapshot_fate))
    return fates


def remains(record: UndoRecord) -> list[str]:
    return [f"{what} {_WORDS[fate]}" for what, fate in _fates(record)]


def outcome_of_purge(record: UndoRecord) -> str:
    """The worst fate counts."""
    fates = {fate for _, fate in _fates(record)}
    return "leaked" if Fate.LEAKED in fates else "retained" if Fate.STAYS in fates else "purged"


def freed_bytes(record: UndoRecord) -> int:
    """Not of a disk that stays, may have leaked, or still waits for its provisioner."""
    freed = (Fate.FREED, Fate.PRESUMED_FREED)
    return sum(claim.bytes for claim in record.claims if claim.volume and claim.volume.fate in freed)


def state_of(record: UndoRecord) -> str:
    """Its stage, except that only what is really freed is called purged."""
    if record.is_of_volume and record.stage is Stage.REMOVED:
        return "marked"
    if record.stage is not Stage.PURGED:
        return record.stage
    return outcome_of_purge(record) if record.settled else "purging"
