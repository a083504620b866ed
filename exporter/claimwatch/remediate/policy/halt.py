"""The test behind `halt_above`: when most of a rule's objects match at once, the rule is probably wrong."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from claimwatch.cluster.store import Store
from claimwatch.model.verdicts import Clock, Finding
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.policy.eligibility import rules_covering
from claimwatch.remediate.policy.rules import Rule

NEVER_HALT_UP_TO = 20


class Matches(NamedTuple):
    in_scope: int
    matching: int

    def halts(self, rule: Rule) -> bool:
        return self.matching > NEVER_HALT_UP_TO and self.matching / self.in_scope > rule.halt_above

    def describe(self) -> str:
        return f"{self.matching} of the {self.in_scope} objects in its scope matched at once"


def count_matches(
    rule: Rule,
    actions: Actions,
    findings: Iterable[Finding],
    store: Store,
    now: float,
    ignored: Container[str] = (),
) -> Matches:
    """An object with no clock of its own counts at once: such objects all come due together."""
    in_scope = matching = 0
    for finding in findings:
        if finding.uid not in ignored and rules_covering((rule,), actions, finding, store):
            in_scope += 1
            young = (
                finding.clock in (Clock.OBJECT, Clock.OBSERVED) and now < (finding.since or 0) + rule.after
            )
            held = finding.workspace is not None and finding.workspace.held
            matching += rule.names(finding.verdict) and not young and not held
    return Matches(in_scope, matching)
