"""The records as people see them. The saved manifests can hold tokens, so they are never shown."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from claimwatch.cluster.api.client import ApiError
from claimwatch.model.text import printable
from claimwatch.model.units import format_bytes, format_time
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.state.backup import lost_files
from claimwatch.remediate.state.fates import remains, state_of
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Stage, UndoRecord

_HEADINGS = ("STARTED", "NAMESPACE", "OBJECT", "VERDICT", "RULE", "STATE", "SIZE", "UNDO UNTIL", "NOTE")


class Disk(Struct, frozen=True):
    volume: str
    disk: str | None
    fate: str | None


class Row(Struct, frozen=True, kw_only=True):
    record: str
    started: str
    kind: str
    namespace: str
    name: str
    uid: str
    verdict: str
    action: str
    rule: str
    state: str
    bytes: int
    undo_until: str | None
    volumes: list[str]
    snapshot: str | None
    restored_as: str | None
    race_lost: bool
    note: str | None
    disks: list[Disk]


async def rows(kit: Toolkit, records: Iterable[UndoRecord]) -> list[Row]:
    ordered = sorted(records, key=lambda each: (each.created, each.id))
    return [_row(record, await _obstacle(kit, record)) for record in ordered]


async def _obstacle(kit: Toolkit, record: UndoRecord) -> str | None:
    """Why no undo can be promised for what was removed."""
    try:
        return await lost_files(kit, record) if record.stage is Stage.REMOVED else None
    except ApiError as error:
        if error.status != 403:
            raise
        return "this account may not check that its volumes and snapshot are still there"


def _row(record: UndoRecord, obstacle: str | None) -> Row:
    until = (
        record.keep_until if record.stage is Stage.REMOVED and not (record.race_lost or obstacle) else None
    )
    notes = [record.note, obstacle, *remains(record)]
    if until and record.shared_home and not (record.snapshot or record.shared_home.volume):
        notes.append("its files were discarded, so only its definition can come back")
    return Row(
        record=record.id,
        started=format_time(record.created),
        kind=record.kind,
        namespace=record.namespace,
        name=record.name,
        uid=record.uid,
        verdict=record.verdict,
        action=record.action,
        rule=record.rule,
        state=state_of(record),
        bytes=record.bytes,
        undo_until=format_time(until) if until else None,
        volumes=[volume.name for volume in record.volumes],
        snapshot=record.snapshot,
        restored_as=record.restore_as,
        race_lost=record.race_lost,
        note="; ".join(filter(None, notes)) or None,
        disks=[Disk(each.name, each.disk or None, each.fate) for each in record.volumes],
    )


def table(shown: Sequence[Row], actions: Actions) -> list[str]:
    cells = [_HEADINGS, *(tuple(map(printable, _cells(row, actions))) for row in shown)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]


def _cells(row: Row, actions: Actions) -> tuple[str, ...]:
    subject = (
        row.started,
        row.namespace,
        f"{actions[row.action].resource.shown_as}/{row.name}",
        row.verdict,
        row.rule,
    )
    return (*subject, row.state, format_bytes(row.bytes), row.undo_until or "-", row.note or "")
