"""One verdict for a deleted object, from what each of its finalizers waits for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from claimwatch.model.known_errors import Complaint
from claimwatch.model.records import Deletable
from claimwatch.model.verdicts import Blocker, Cause, Ref, Remedy, State, Verdict


class Wait(NamedTuple):
    cause: Cause
    reason: str  # continues 'finalizer X …'
    related: tuple[Ref, ...] = ()
    remedy: Remedy | None = None
    complaint: Complaint | None = None


FOREIGN = Wait(Cause.FOREIGN_FINALIZER, "belongs to another controller, which has not removed it")


def terminating(record: Deletable, order: Sequence[Cause], wait_of: Callable[[str], Wait]) -> Verdict:
    """The cause that comes first in `order` wins. With no finalizer left, the last one does."""
    waits = sorted(
        ((finalizer, wait_of(finalizer)) for finalizer in dict.fromkeys(record.finalizers)),
        key=lambda pair: order.index(pair[1].cause),
    )
    return Verdict(
        State.TERMINATING,
        waits[0][1].cause if waits else order[-1],
        tuple(f"finalizer {finalizer} {wait.reason}" for finalizer, wait in waits)
        or ("it is deleted and no finalizer remains",),
        since=record.deleted,
        related=tuple(dict.fromkeys(each for _, wait in waits for each in wait.related)),
        blockers=tuple(Blocker(finalizer, wait.cause) for finalizer, wait in waits),
        remedy=waits[0][1].remedy if waits else None,
        complaint=waits[0][1].complaint if waits else None,
    )


def held_up_by(record: Deletable, cause: Cause, evidence: list[str], *related: Ref) -> Verdict:
    """For a kind whose finalizers all wait for the same thing."""
    blockers = tuple(Blocker(finalizer, cause) for finalizer in dict.fromkeys(record.finalizers))
    return Verdict(State.TERMINATING, cause, tuple(evidence), record.deleted, None, related, blockers)


def outsiders_finalizers(record: Deletable) -> list[str]:
    """Leaves out Kubernetes' own and a DevWorkspace's, which have its domain or none."""
    return [each for each in record.finalizers if "/" in each and "kubernetes.io/" not in each]
