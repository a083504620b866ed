"""What a decision is made from: the watch, a fresh reading, or a scan."""

from collections.abc import Awaitable, Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field

from claimwatch.cluster.decode import Decoded
from claimwatch.cluster.store import Store
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.users import who_wants
from claimwatch.diagnose.view import View
from claimwatch.diagnose.without import Without
from claimwatch.model.claims import Claim
from claimwatch.model.records import Marked, Owner, Record
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Cause, Ref, State, Verdict
from claimwatch.remediate.policy.waits import Marks, marks_on
from claimwatch.remediate.refusals import Reason, Refusal


class Owners:
    """Who owns each object that was read, those too that the store does not keep, such as ReplicaSets."""

    def __init__(self, *, complete: bool = True) -> None:
        self.complete = complete  # an object that was not seen does not exist
        self.of: dict[str, tuple[Owner, ...]] = {}  # by UID

    def note(self, _: Resource[Record], decoded: Decoded) -> None:
        if decoded.shape:
            self.of[decoded.shape.metadata.uid] = decoded.shape.metadata.owners()


@dataclass(frozen=True)
class Evidence:
    store: Store
    diagnoser: Diagnoser
    now: float
    owners: Owners = field(default_factory=Owners)
    last_use: Mapping[str, float] = field(default_factory=dict)  # by UID, as far as a watch has seen
    marks: Callable[[Ref, Marked], Marks] = lambda _, subject: marks_on(subject)
    # Only a fresh reading has these two. It reads the volumes that turn out to matter, and knows its rights.
    read_volumes: Callable[[Iterable[str]], Awaitable[None]] | None = None
    may_patch_pods: Callable[[str], Awaitable[bool]] | None = None

    def require_unwanted(
        self, claim: Claim, *, gone: Container[str] = (), set_aside: Container[Cause] = ()
    ) -> None:
        """Nobody would want the claim once the objects with the UIDs in `gone` have gone."""
        view = View(Without(self.store, gone), self.now)
        if wanted := who_wants(claim, view, self.diagnoser.context, set_aside).wanted:
            reason = Reason.HELD if wanted.cause is Cause.HELD else Reason.IN_USE
            raise Refusal(reason, f"claim {claim.name}: {wanted.evidence[0]}")
        require_complete(view)


def require_complete(view: View) -> None:
    """Finding nothing counts only if every source that was consulted could be read in full."""
    verdict = view.unless_any_blind(Verdict(State.UNUSED, None, ()))
    if verdict.state is State.UNKNOWN:
        raise Refusal(Reason.SOURCE_DOWN, verdict.evidence[0])
