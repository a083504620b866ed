"""What a kept volume says of itself, for those who may not read its record."""

from claimwatch.model.holds import KEEP
from claimwatch.model.notices import CONTACT, KEEP_UNTIL, RECLAIM, REMOVED
from claimwatch.model.units import format_time
from claimwatch.remediate.undo_record import UndoRecord


def signs(record: UndoRecord, until: float | None) -> dict[str, str]:
    said = {CONTACT: record.contact} | ({KEEP_UNTIL: format_time(until)} if until else {})
    if not record.is_of_volume:
        return said | {REMOVED: f"{record.kind}/{record.namespace}/{record.name}"}
    return said | {RECLAIM: f"its disk is deleted after {KEEP_UNTIL}; {how_to_object(record.contact)}"}


def how_to_object(contact: str) -> str:
    """A volume is in no namespace, so the claim's owner can seldom annotate it."""
    return f"to keep it, ask {contact} to annotate the volume with {KEEP}=true"
