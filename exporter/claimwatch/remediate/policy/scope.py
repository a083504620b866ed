"""Which rule an object falls under, and whether so many fall under one that it is probably wrong."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES, Namespace
from claimwatch.model.verdicts import Cause, Clock, Finding
from claimwatch.model.volumes import Volume
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.guards.holds import require_no_hold
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import BY_HAND, ActionTerms, ByHand, Policy, Rule
from claimwatch.remediate.record import UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, under

NEVER_HALT_UP_TO = 20
Actions = Mapping[str, ActionTerms]  # by name


def namespace_of(finding: Finding, store: Store) -> str:
    """Returns the namespace that a rule must cover. A volume's is where its claim was."""
    subject = store.get(*finding.ref)
    return subject.claim.namespace if isinstance(subject, Volume) and subject.claim else finding.namespace


def _came_later(namespace: Namespace, volume: Volume) -> bool:
    """Says whether it only has the name of the namespace in which the volume's claim was."""
    released = max(volume.created or 0, volume.phase_changed or 0)
    return 0 < released < (namespace.created or 0)


def rules_covering(rules: Iterable[Rule], actions: Actions, finding: Finding, store: Store) -> list[Rule]:
    subject, name = store.get(*finding.ref), namespace_of(finding, store)
    namespace = store.get(NAMESPACES.key, "", name)
    if isinstance(subject, Volume) and (namespace is None or _came_later(namespace, subject)):
        # Its labels went with it, and finding none must not pass a selector such as `tier NotIn [prod]`.
        rules = [rule for rule in rules if name and not rule.namespace_selector]
    return [
        rule
        for rule in rules
        if actions[rule.action].resource is finding.resource
        and rule.covers_namespace(name, namespace.labels if namespace else {})
        and rule.selector.matches(subject.labels if subject else {})
    ]


def rule_for(policy: Policy, actions: Actions, finding: Finding, store: Store, now: float) -> Rule:
    """Returns the first rule that covers the object and names its verdict. None covers what is held."""
    covering = rules_covering(policy.rules, actions, finding, store)
    if not covering:
        if blind := store.blind_spot(NAMESPACES.key, ""):
            raise Refusal(Reason.SOURCE_DOWN, blind)
        raise Refusal(Reason.NO_RULE, "no rule covers it")
    rule = next((rule for rule in covering if rule.names(finding.verdict)), None)
    with under((rule or covering[0]).name):
        if finding.cause is Cause.SOURCE_DOWN:
            raise Refusal(Reason.SOURCE_DOWN, finding.evidence[0])
        if finding.cause is Cause.HELD:
            raise Refusal(Reason.HELD, finding.evidence[0])
        if rule is None:
            by_hand = covering[0].name == BY_HAND
            why = f": {'; '.join(finding.evidence[:1])}" if by_hand else ", which no rule for it names"
            raise Refusal(Reason.VERDICT_CHANGED, f"it is {finding.verdict}{why}")
        names = finding.workspace.claims if finding.workspace else ()
        claims = (store.get(CLAIMS.key, finding.namespace, name) for name in names)
        namespace = store.get(NAMESPACES.key, "", namespace_of(finding, store))
        require_no_hold((store.get(*finding.ref), *claims, namespace), now)
    return rule


def bare_rule(record: UndoRecord) -> Rule:
    """Returns a rule that covers the record's object and asks nothing more of it."""
    snapshot_class = record.shared_files.snapshot_class if record.shared_files else None
    verdicts = (record.verdict,)
    return ByHand(action=record.action, verdicts=verdicts, snapshot_class=snapshot_class)


def policy_for(record: UndoRecord, policy: Policy) -> Policy:
    """Returns the policy that has a say on the record. What `remove` began is finished under any."""
    return Policy(rules=(bare_rule(record),)) if record.rule == BY_HAND else policy


def rule_of(record: UndoRecord, policy: Policy) -> Rule:
    if rule := policy.rule_named(record.rule, record.action):
        return rule
    raise Refusal(Reason.NO_RULE, f"this policy has no {record.action} rule named {record.rule}")


def rules_for_purge(policy: Policy, record: UndoRecord, case: Case, store: Store) -> list[Rule]:
    """Returns the rules that must allow a purge: the record's own, and one that has since been put above it.

    Raises Refusal if its own has been narrowed, perhaps because it took too much.
    """
    if case.subject is None:
        return [case.rule]
    seen = record.namespace_seen
    namespace = store.get(NAMESPACES.key, "", record.namespace) or seen
    covering = [
        rule
        for rule in policy.rules
        if rule.action == record.action
        and rule.covers_namespace(record.namespace, namespace.labels if namespace else None)
        and not (isinstance(case.subject, Volume) and namespace is None and rule.namespace_selector)
        and rule.names(record.verdict)
        and rule.selector.matches(case.subject.labels)
    ]
    if case.rule not in covering:
        raise Refusal(Reason.NO_RULE, f"rule {case.rule.name} no longer covers it")
    return [case.rule] if covering[0] == case.rule else [case.rule, covering[0]]


class Matches(NamedTuple):
    in_scope: int
    matching: int

    def halts(self, rule: Rule) -> bool:
        return self.matching > NEVER_HALT_UP_TO and self.matching / self.in_scope > rule.halt_above

    def describe(self) -> str:
        return f"{self.matching} of the {self.in_scope} objects in its scope matched at once"


def count_matches(rule: Rule, actions: Actions, findings: Iterable[Finding], reading: Reading) -> Matches:
    """Counts the objects that are due. Those with no clock of their own count at once: they come together."""
    in_scope = matching = 0
    for finding in findings:
        if finding.uid not in reading.removed and rules_covering((rule,), actions, finding, reading.store):
            in_scope += 1
            dated = finding.clock in (Clock.OBJECT, Clock.OBSERVED)
            young = dated and reading.now < (finding.since or 0) + rule.after
            held = finding.workspace is not None and finding.workspace.held
            matching += rule.names(finding.verdict) and not young and not held
    return Matches(in_scope, matching)
