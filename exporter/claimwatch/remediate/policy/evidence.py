"""What a decision is made from: the watch, a fresh reading, or a scan."""

from collections.abc import Awaitable, Callable, Collection, Container, Mapping
from dataclasses import dataclass, field

from claimwatch.cluster.store import Store
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.sharing import Sharers
from claimwatch.diagnose.users import who_wants
from claimwatch.diagnose.view import View
from claimwatch.diagnose.without import Without
from claimwatch.model.claims import Claim
from claimwatch.model.mentions import Mentions
from claimwatch.model.verdicts import Cause, Ref, State, Verdict
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.marks import Marks
from claimwatch.remediate.refusals import Reason, Refusal


@dataclass(frozen=True)
class Evidence:
    store: Store
    diagnoser: Diagnoser
    now: float
    family: Family = field(default_factory=Family)
    last_use: Mapping[str, float] = field(default_factory=dict)  # by UID, as far as a watch has seen
    install: str | None = None  # the state namespace of the remediator that asks, if one does
    simulated_marks: Mapping[Ref, Marks] = field(default_factory=dict)  # a dry run's
    # Puts those volumes in the store if need be, and says what else reaches their disks.
    read_disks: Callable[[Collection[str]], Awaitable[Sharers]] | None = None
    search: Callable[[Collection[Ref]], Awaitable[Mentions]] | None = None  # for those claims' names
    may_patch_pods: Callable[[str], Awaitable[bool]] | None = None  # only a remediator knows its rights
    sees_use: bool = True  # a pod that comes and goes between two decisions is noticed

    def require_unwanted(
        self, claim: Claim, *, gone: Container[str] = (), set_aside: Container[Cause] = ()
    ) -> None:
        """Nobody would want the claim once the objects with the UIDs in `gone` have gone."""
        view = View(Without(self.store, gone), self.now)
        if wanted := who_wants(claim, view, self.diagnoser.context, set_aside).wanted:
            reason = Reason.HELD if wanted.cause is Cause.HELD else Reason.IN_USE
            raise Refusal(reason, f"claim {claim.name}: {wanted.evidence[0]}")
        require_complete(view)

    def set_aside_with(self, verdict: str, namespace: str) -> set[str]:
        """The UIDs of the objects whose mention of a claim is the very reason that its rule sets aside."""
        if verdict != "parked/run_ended":
            return set()
        kinds = (key for key, each in self.store.resources.items() if each.declared and not each.marked)
        return {run.uid for key in kinds for run in self.store.every(key, namespace) if not run.running}


def require_complete(view: View) -> None:
    """Finding nothing counts only if every source that was consulted could be read in full."""
    verdict = view.unless_any_blind(Verdict(State.UNUSED, None, ()))
    if verdict.state is State.UNKNOWN:
        raise Refusal(Reason.SOURCE_DOWN, verdict.evidence[0])
