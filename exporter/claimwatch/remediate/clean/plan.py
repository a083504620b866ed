"""What one run would do. Making the plan only reads: the brakes are tried on a copy."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import partial

from claimwatch.model.verdicts import Finding
from claimwatch.monitor.survey import Survey
from claimwatch.remediate.actions.purge import awaits_purge
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.api.cohort import at_once
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.eligibility import Decision
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.preview import Judgement, judge, whole_evidence
from claimwatch.remediate.policy.waits import Step, notice_running
from claimwatch.remediate.refusals import Refusal, as_refusal
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.records import require_called_off
from claimwatch.remediate.undo_record import Target, UndoRecord
from claimwatch.remediate.verify.purge import clear_to_purge, rule_of
from claimwatch.remediate.worker import Worker

# So many share each reading of the cluster. More leave longer between the last look and a write.
BATCH = 50
# A reading takes longer the larger the backlog is, so what can be undone goes in a few batches of up to this.
_LARGEST_BATCH, _FEW = 500, 3


class Deed(StrEnum):
    """In the order in which they are done."""

    FINISH = "finish"  # what an earlier run, or the remediator, began
    PURGE = "purge"
    REMOVE = "remove"
    MARK = "mark"
    NOTICE = "notice"
    CLOCK = "clock"  # the start of `after`, where the cluster does not know it


@dataclass(frozen=True, eq=False)
class Item:
    deed: Deed | None  # None if it is refused before that is known
    rule: str
    action: str
    target: Target
    home: str  # its namespace, or where a volume's claim was
    verdict: str
    bytes: int
    case: Case | None = None
    record: UndoRecord | None = None
    refusal: Refusal | None = None


@dataclass
class Plan:
    steps: list[Item] = field(default_factory=list)
    left: list[Item] = field(default_factory=list)  # each with its refusal
    halts: dict[str, str] = field(default_factory=dict)  # new ones, by rule: why
    forgotten: list[Finding] = field(default_factory=list)  # their notices and clocks are another policy's
    makes_namespace: bool = False

    @property
    def needs_consent(self) -> bool:
        return bool(self.steps or self.forgotten)


def batches(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Those that can share a reading and be carried out at once."""
    groups: dict[tuple[Deed | None, str, str], list[Item]] = defaultdict(list)
    for item in items:
        groups[item.deed, item.action, item.home].append(item)
    for (deed, action, _), group in groups.items():
        size = 1 if ACTIONS[action].alone else batch_size(deed, len(group))
        yield from (group[start : start + size] for start in range(0, len(group), size))


def batch_size(deed: Deed | None, backlog: int) -> int:
    return BATCH if deed is Deed.PURGE else min(max(BATCH, math.ceil(backlog / _FEW)), _LARGEST_BATCH)


def deed_of(case: Case, step: Step) -> Deed:
    if step is Step.MARK_FIRST_SEEN:
        return Deed.CLOCK
    if step is Step.GIVE_NOTICE:
        return Deed.NOTICE
    return Deed.REMOVE if case.finding.resource.namespaced else Deed.MARK


class Planner:
    def __init__(self, worker: Worker, *, has_state: bool) -> None:
        self._worker = worker
        self._kit = kit = worker.kit
        self._brakes = Brakes(kit.reader, None, kit.records.namespace, kit.clock)
        self._plan = Plan(makes_namespace=not has_state)

    async def plan(self, survey: Survey, family: Family) -> Plan:
        kit, policy, plan = self._kit, self._worker.policy, self._plan
        if not plan.makes_namespace:
            await self._brakes.refresh()
            await kit.records.refresh()
            plan.forgotten = self._worker.notices.without_rule()
        search = partial(kit.reader.search, survey.store)  # it logs the kinds that it may not list
        evidence, _ = await whole_evidence(survey, family, search)
        evidence = replace(
            evidence, install=kit.records.namespace, may_patch_pods=kit.access.may_patch_pods, sees_use=False
        )
        records = sorted(kit.records.known.values(), key=lambda each: each.created)
        begun = [record for record in records if self._worker.reconciler.in_motion(record)]
        plan.steps += [_of_record(Deed.FINISH, record, record.bytes) for record in begun]

        judgement = await judge(policy, ACTIONS, survey, evidence)
        items = await self._items(judgement, records, passed_over={record.uid for record in begun})
        await self._halt(judgement, items)
        # Purges come before new actions, because they share the budget and free the disks.
        due = (record for record in records if awaits_purge(record, kit.clock()))
        for batch in batches(_of_record(Deed.PURGE, record, record.quarantined_bytes) for record in due):
            for item in await at_once(self._asked_again, batch):
                self._book(item)
        for item in items:
            self._book(item)
        plan.steps.sort(key=lambda item: list(Deed).index(item.deed or Deed.FINISH))
        return plan

    async def _items(
        self, judgement: Judgement, records: list[UndoRecord], passed_over: set[str]
    ) -> list[Item]:
        """Oldest garbage first."""
        earlier: dict[str, list[UndoRecord]] = defaultdict(list)
        for record in records:
            earlier[record.uid].append(record)
        return [
            await self._item(finding, home, answer, earlier[finding.uid])
            for finding, home, answer in judgement.answers
            if finding.uid not in passed_over
        ]

    async def _item(
        self, finding: Finding, home: str, answer: Decision | Refusal, earlier: list[UndoRecord]
    ) -> Item:
        target = Target(finding.kind, finding.namespace, finding.name, finding.uid)
        name = answer.rule if isinstance(answer, Refusal) else answer.case.rule.name
        action = next(rule.action for rule in self._worker.policy.rules if rule.name == name)
        item = Item(None, name, action, target, home, finding.verdict, finding.bytes or 0)
        if isinstance(answer, Refusal):
            return replace(item, refusal=answer)
        case, step, deadline = answer
        item = replace(item, deed=deed_of(case, step), case=case, bytes=case.bytes)
        try:
            if step is Step.AWAIT_NOTICE and deadline:
                raise notice_running(deadline)
            require_called_off(earlier)
            if ACTIONS[action].alone:  # only a look of its own shows all that it owns
                await self._worker.recheck.afresh(target)
        except Refusal as refusal:
            return replace(item, refusal=refusal)
        return item

    async def _halt(self, judgement: Judgement, items: list[Item]) -> None:
        acting = {item.rule for item in items if item.deed is not Deed.CLOCK and not item.refusal}
        for rule in self._worker.policy.rules:
            matches, decided = judgement.matches[rule.name], self._brakes.halted(rule)
            if (
                rule.name in acting
                and matches.halts(rule)
                and not (decided or self._brakes.acknowledged(rule))
            ):
                self._plan.halts[rule.name] = matches.describe()
                await self._brakes.halt(rule, matches.describe())

    async def _asked_again(self, item: Item) -> Item:
        assert item.record
        try:
            rule = rule_of(item.record, self._worker.policy)
            self._brakes.require_running(rule)
            if not item.record.purge_paid:
                self._brakes.require_room(rule, item.bytes)
            await clear_to_purge(self._kit, item.record, rule, self._worker.policy)
        except Exception as error:
            return replace(item, refusal=as_refusal(error))
        return item

    def _book(self, item: Item) -> None:
        try:
            if item.refusal:
                raise item.refusal
            self._brakes.require_unpaused()
            rule = self._worker.policy.rule_named(item.rule, item.action)
            if rule and item.deed is not Deed.CLOCK and not (item.record and item.record.purge_paid):
                self._brakes.book(rule, item.bytes)
        except Refusal as refusal:
            self._plan.left.append(replace(item, refusal=refusal))
        else:
            self._plan.steps.append(item)


def _of_record(deed: Deed, record: UndoRecord, size: int) -> Item:
    target = Target(record.kind, "" if record.is_of_volume else record.namespace, record.name, record.uid)
    return Item(
        deed, record.rule, record.action, target, record.namespace, record.verdict, size, record=record
    )
