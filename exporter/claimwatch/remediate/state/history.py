"""The records as people see them. The saved manifests can hold tokens, so they are never shown."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from claimwatch.model.text import printable
from claimwatch.model.units import format_bytes, format_time
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.undo_record import Stage, UndoRecord

_HEADINGS = ("STARTED", "NAMESPACE", "OBJECT", "VERDICT", "RULE", "STATE", "SIZE", "UNDO UNTIL", "NOTE")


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


def rows(records: Iterable[UndoRecord]) -> list[Row]:
    return [_row(record) for record in sorted(records, key=lambda each: (each.created, each.id))]


def _row(record: UndoRecord) -> Row:
    until = record.keep_until if record.stage is Stage.REMOVED and not record.race_lost else None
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
        state=record.stage,
        bytes=record.bytes,
        undo_until=format_time(until) if until else None,
        volumes=[claim.volume.name for claim in record.claims if claim.volume],
        snapshot=record.snapshot,
        restored_as=record.restore_as,
        race_lost=record.race_lost,
        note=record.note or None,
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
