"""What a policy would do, given one reading. It reads and writes nothing.

The preview and the dry run print a plan. `clean` and the webhook hand it to the engine, which judges each
item again on a fresh reading before it acts.
"""

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.verdicts import Cause, Finding, Ref
from claimwatch.remediate.actions.action import Action
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.brakes import Brakes
from claimwatch.remediate.lifecycle import require_rolled_back
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.guards import When, check, user_of
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.policy.rules import BY_HAND, Policy, Rule
from claimwatch.remediate.policy.scope import (
    Matches,
    bare_rule,
    count_matches,
    namespace_of,
    policy_for,
    rule_for,
    rule_of,
    rules_covering,
    rules_for_purge,
)
from claimwatch.remediate.policy.waits import Step, life_of, next_step, timers_on
from claimwatch.remediate.record import IN_MOTION, PAID_FOR, Target, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal, as_refusal

# So many share each reading of the cluster. More leave longer between the last look and a write.
BATCH = 50
# A reading takes longer the larger the backlog is, so what can be undone goes in a few batches of up to this.
_LARGEST_BATCH, _FEW = 500, 3


@dataclass(frozen=True, eq=False)
class Item:
    """One line of a plan."""

    target: Target
    namespace: str  # its own, or where a volume's claim was
    verdict: str
    bytes: int
    action: Action
    rule: str = ""
    step: Step | None = None  # None if it is refused before that is known
    finding: Finding | None = None
    case: Case | None = None  # once the guards have let it pass
    record: UndoRecord | None = None
    refusal: Refusal | None = None
    user: Refusal | None = None  # of what it would take, whichever guard refused it
    doubts: tuple[str, ...] = ()  # that a person overrules by going on

    @property
    def terms(self) -> object:
        """What must be the same when it is judged again."""
        case = self.case
        claims = case and {(claim.uid, claim.volume) for claim in case.claims}
        return self.step, self.rule, self.verdict, case and case.since, claims, self.doubts


@dataclass
class Plan:
    steps: list[Item] = field(default_factory=list)
    left: list[Item] = field(default_factory=list)  # each with its refusal
    not_named: list[Item] = field(default_factory=list)  # no rule covers these, or names their verdict
    halts: dict[str, str] = field(default_factory=dict)  # new ones, by rule: why


def plan(
    policy: Policy,
    reading: Reading,
    findings: Collection[Finding],
    records: Iterable[UndoRecord] = (),
    brakes: Brakes | None = None,
    count: Callable[[Rule], Matches] | None = None,
) -> Plan:
    """Plans the next step of each record and each finding, oldest first.

    The brakes are tried on a copy. Unless `count` is given, the findings are all there are.
    """
    result, items, earlier = Plan(), [], defaultdict[str, list[UndoRecord]](list)
    # Purges come before new removals, because they share the budget and free the disks.
    for record in sorted(records, key=lambda each: each.created):
        earlier[record.uid].append(record)
        if record.state in IN_MOTION:
            result.steps.append(_of_record(Step.FINISH, record, record.bytes))
        elif record.is_due(reading.now):
            items.append(judge_purge(policy, reading, record))
    begun = {item.target.uid for item in result.steps}
    for finding in sorted(findings, key=oldest_first):
        if finding.uid in begun:
            continue
        item = judge(policy, reading, finding, earlier=earlier[finding.uid])
        # A hold hides the verdict, and is worth a line only where it keeps a rule from the object.
        unheld = finding.cause is Cause.HELD and reading.but_for_holds(finding.ref)
        named = judge(policy, reading, unheld) if unheld else item
        unnamed = named.refusal and (not named.rule or named.refusal.reason is Reason.VERDICT_CHANGED)
        (result.not_named if unnamed else items).append(replace(item, rule=named.rule) if unheld else item)
    if brakes:
        brakes = brakes.on_trial()
        result.halts = _halts(
            policy, items, brakes, count or (lambda rule: count_matches(rule, ACTIONS, findings, reading))
        )
        items = [item if item.refusal else _paid(item, brakes) for item in items]
    for item in items:
        (result.left if item.refusal else result.steps).append(item)
    result.steps.sort(key=lambda item: list(Step).index(item.step or Step.FINISH))
    return result


def judge(
    policy: Policy,
    reading: Reading,
    finding: Finding,
    *,
    earlier: Iterable[UndoRecord] = (),
    own: UndoRecord | None = None,
) -> Item:
    """Finds the rule, asks the guards and then the waits. The object's `own` record may hold its volumes."""
    store, view, subject = reading.store, reading.view(), reading.store.get(*finding.ref)
    target = Target(finding.kind, finding.namespace, finding.name, finding.uid)
    item = Item(
        target,
        namespace_of(finding, store),
        finding.verdict,
        finding.bytes or 0,
        action_on(target.kind),
        finding=finding,
    )
    try:
        if finding.uid in reading.removed:
            raise Refusal(Reason.GONE, "it would have been removed already")
        rule = rule_for(policy, ACTIONS, finding, store, reading.now)
        item = replace(item, rule=rule.name, action=ACTIONS[rule.action])
        view.get(NAMESPACES, "", item.namespace)
        view.get(CLAIMS, item.namespace, finding.name)
        view.get(finding.resource, finding.namespace, finding.name)
        case = item.action.case(rule, finding, subject, view, reading)._replace(record=own)
        require_complete(view)
        item = replace(item, doubts=check(When.REMOVAL, case, reading), case=case, bytes=case.bytes)
        timers = timers_on(subject, reading.install)
        life = life_of(subject, view, reading.diagnoser.context, reading.last_use)
        require_complete(view)
        if reading.ledger is not None:
            timers = reading.timers.get(finding.ref) or timers.listed_in(reading.ledger)
        step = Step.REMOVE
        if rule.name != BY_HAND:
            step = next_step(rule, finding, subject, timers, life, reading.now)
        item = replace(item, step=Step.MARK if step is Step.REMOVE and not item.action.deletes else step)
        require_rolled_back(earlier)
    except Exception as error:
        refusal = as_refusal(error)
        # Only an install remembers a user.
        asked = (item.rule or refusal.reason is Reason.HELD) and not item.case and reading.ledger is not None
        user = _user_before_removal(policy, reading, finding) if asked else None
        return replace(item, rule=item.rule or refusal.rule, refusal=refusal, user=user)
    return item


def judge_purge(policy: Policy, reading: Reading, record: UndoRecord) -> Item:
    """Asks the same guards of what the record keeps, under each rule that has a say."""
    item, view = _of_record(Step.PURGE, record, record.quarantined_bytes), reading.view()
    policy = policy_for(record, policy)
    try:
        view.get(NAMESPACES, "", record.namespace)
        case = item.action.case_at_purge(rule_of(record, policy), record, view, reading)
        require_complete(view)
        for rule in rules_for_purge(policy, record, case, reading.store):
            check(When.PURGE, case._replace(rule=rule), reading)
    except Exception as error:
        return replace(item, refusal=as_refusal(error), user=_user_before_purge(item.action, record, reading))
    return replace(item, case=case)


def _user_before_purge(action: Action, record: UndoRecord, reading: Reading) -> Refusal | None:
    """Finds a user behind an earlier refusal, such as a hold, since both may be gone by the next run."""
    with contextlib.suppress(Exception):  # the guards have met the same fault, and report it
        return user_of(action.case_at_purge(bare_rule(record), record, reading.view(), reading), reading)
    return None


def _user_before_removal(policy: Policy, reading: Reading, finding: Finding) -> Refusal | None:
    """Does the same as if nothing held the object, under the rule whose waits it would then be in."""
    with contextlib.suppress(Exception):
        unheld = (finding.cause is Cause.HELD and reading.but_for_holds(finding.ref)) or finding
        rules = rules_covering(policy.rules, ACTIONS, unheld, reading.store)
        rule = next((each for each in rules if each.names(unheld.verdict)), None)
        if rule and (rule.after or rule.notice):
            subject, view = reading.store.get(*finding.ref), reading.view_without_holds()
            case = ACTIONS[rule.action].case(rule, unheld, subject, view, reading)
            return user_of(case, reading, When.REMOVAL)
    return None


def finding_of(target: Target, reading: Reading) -> Finding:
    """Diagnoses the very object that the target names. Raises Refusal if it is not there."""
    resource = action_on(target.kind).resource
    finding = reading.finding(Ref(resource.key, target.namespace, target.name))
    if finding is None and (blind := reading.store.blind_spot(resource.key, target.namespace)):
        raise Refusal(Reason.SOURCE_DOWN, blind)
    if finding is None or finding.uid != target.uid:
        raise not_there(target, namesake=finding is not None)
    return finding


def not_there(target: Target, *, namesake: bool) -> Refusal:
    if namesake:
        return Refusal(Reason.UID_CHANGED, "the alert is about an earlier object of this name")
    return Refusal(Reason.GONE, f"there is no such {target.kind}")


def action_on(kind: str) -> Action:
    """Returns the first action on that kind, which stands in until a rule has chosen."""
    return next(each for each in ACTIONS.values() if each.resource.kind == kind)


def oldest_first(finding: Finding) -> tuple[bool, float, Ref]:
    return finding.since is None, finding.since or 0, finding.ref


def subjects_of(policy: Policy, findings: Iterable[Finding]) -> list[Finding]:
    """Picks the findings of the kinds that the policy acts on."""
    resources = {ACTIONS[rule.action].resource for rule in policy.rules}
    return [finding for finding in findings if finding.resource in resources]


def pay(item: Item, brakes: Brakes) -> None:
    """Spends the item's share of the budget. Raises Refusal if a brake holds it back."""
    assert item.case
    if item.step is Step.CLOCK or item.rule == BY_HAND:
        brakes.require_unpaused()
    elif item.record and item.record.state in PAID_FOR:
        brakes.require_running(item.case.rule)
    else:
        brakes.spend(item.case.rule, item.bytes)


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Groups the items that can share a reading and be carried out at once."""
    groups: dict[tuple[Step | None, Action, str], list[Item]] = defaultdict(list)
    for item in items:
        groups[item.step, item.action, item.namespace].append(item)
    for (step, action, _), group in groups.items():
        size = 1 if action.alone else batch_size(step, len(group))
        yield from (group[start : start + size] for start in range(0, len(group), size))


def batch_size(step: Step | None, backlog: int) -> int:
    return BATCH if step is Step.PURGE else min(max(BATCH, math.ceil(backlog / _FEW)), _LARGEST_BATCH)


def target_of(record: UndoRecord) -> Target:
    namespace = record.namespace if ACTIONS[record.action].resource.namespaced else ""
    return Target(record.kind, namespace, record.name, record.uid)


def _of_record(step: Step, record: UndoRecord, size: int) -> Item:
    action = ACTIONS[record.action]
    return Item(
        target_of(record), record.namespace, record.verdict, size, action, record.rule, step, record=record
    )


def _halts(
    policy: Policy, items: list[Item], brakes: Brakes, count: Callable[[Rule], Matches]
) -> dict[str, str]:
    acting = {
        item.rule for item in items if item.finding and item.step is not Step.CLOCK and not item.refusal
    }
    halts = {}
    for rule in policy.rules:
        decided = brakes.paused or brakes.halted(rule) or brakes.acknowledged(rule)
        if rule.name in acting and not decided and (matches := count(rule)).halts(rule):
            halts[rule.name] = matches.describe()
            brakes.halt(rule.name, matches.describe())
    return halts


def _paid(item: Item, brakes: Brakes) -> Item:
    try:
        pay(item, brakes)
    except Refusal as refusal:
        return replace(item, refusal=refusal)
    return item
