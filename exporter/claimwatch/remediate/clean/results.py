"""What became of each step of a plan. Its record has the last word."""

from enum import Enum, auto
from typing import NamedTuple

from claimwatch.remediate.clean.plan import Deed, Item
from claimwatch.remediate.state.decision_log import Decided, Outcome
from claimwatch.remediate.undo_record import Stage, UndoRecord


class End(Enum):
    DONE = auto()
    REFUSED = auto()  # a fresh look found something against it
    UNFINISHED = auto()
    FAILED = auto()
    NOT_BEGUN = auto()


class Result(NamedTuple):
    item: Item
    end: End
    why: str = ""
    record: UndoRecord | None = None


def result_of(item: Item, record: UndoRecord | None, refusal: Decided | None, *, done: bool) -> Result:
    if record is None:
        finished = done
    elif item.deed is Deed.PURGE:
        finished = record.let_go
    else:
        finished = record.stage is Stage.REMOVED and not record.race_lost
    if finished:
        return Result(item, End.DONE, record=record)
    if record and record.race_lost:
        return Result(item, End.FAILED, f"race_lost: {refusal.detail if refusal else record.note}", record)
    if refusal:
        end = End.FAILED if refusal.outcome is Outcome.FAILED else End.REFUSED
        return Result(item, end, str(refusal), record)
    if record is None or item.deed is Deed.PURGE:
        return Result(item, End.NOT_BEGUN)
    if record.stage is Stage.ABANDONED:
        return Result(item, End.REFUSED, record.note, record)
    return Result(item, End.UNFINISHED, record.note or f"it is {record.stage}", record)
