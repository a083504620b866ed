"""The webhook's driver: in each round it plans for every record and every alert, and has the engine act."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable

from claimwatch.model.units import format_time
from claimwatch.monitor.monitor import Monitor
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.decisions import PURGE
from claimwatch.remediate.engine import Engine
from claimwatch.remediate.plan import Item, Plan, action_on, finding_of, plan
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.policy.scope import Matches, count_matches
from claimwatch.remediate.policy.waits import Step
from claimwatch.remediate.record import Target
from claimwatch.remediate.refusals import Reason, Refusal, as_refusal
from claimwatch.remediate.server.dry_run import DryRun
from claimwatch.remediate.server.lookout import Lookout
from claimwatch.remediate.server.queue import AlertQueue

_IDLE_ROUND, _BUSY_ROUND = 5.0, 0.5
_GATHER = 0.5  # lets groups sent together be ordered together, and the watch catch up with the alert
_LONGEST_ROUND = 5.0  # so that a long queue does not keep records and notices waiting
_RELIST_EVERY = 60  # a restore changes records behind our back
_RETRY_AFTER = {
    Reason.VOLUME_BUSY: 15,
    Reason.SOURCE_DOWN: 60,
    Reason.API_ERROR: 60,
    Reason.UNGUARDED: 60,
    Reason.PAUSED: 300,
    Reason.HALTED: 300,
}


class Worker:
    def __init__(self, cluster: Cluster, policy: Policy, monitor: Monitor) -> None:
        """Make it before the monitor's store is first filled, so that it sees every change."""
        self.cluster = cluster
        self.policy = policy
        self.queue = AlertQueue()
        engine = Engine if policy.enforcing else DryRun
        self.engine = engine(cluster, policy, monitor.store, monitor.last_use, self.queue.arrived.set)
        self._monitor = monitor
        self._listed = -math.inf
        self._lookout = Lookout(self.engine, monitor)
        self._matches: dict[str, Matches] = {}  # by rule, as this round has counted them

    async def run(self, is_leader: Callable[[], bool]) -> None:
        while True:
            if not is_leader():
                self._stand_by()
                await asyncio.sleep(_BUSY_ROUND)
                continue
            self.queue.arrived.clear()
            try:
                await self.work()
            except Exception as error:
                # No object is to blame, but nothing is getting done, and an alert should say so.
                state = Target("Namespace", "", self.cluster.install, "")
                self.cluster.decisions.refused(state, "", "", as_refusal(error))
                await asyncio.sleep(_IDLE_ROUND)
            if not self.queue:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_BUSY_ROUND if self._is_busy() else _IDLE_ROUND):
                        await self.queue.arrived.wait()
                    await asyncio.sleep(_GATHER)

    def _is_busy(self) -> bool:
        """Says whether some record is worth another look before the next idle round."""
        engine, soon = self.engine, self.cluster.clock() + _IDLE_ROUND
        records = self.cluster.records.known.values()
        return any(engine.has_work(each) and engine.not_before.get(each.id, 0) < soon for each in records)

    def _stand_by(self) -> None:
        """Forgets the state, which is out of date while another replica is at work."""
        self.queue.clear()
        self.engine.notices.deadlines.clear()
        self._listed = -math.inf

    async def work(self) -> None:
        """Does one round. Purges come before new removals, because they share the budget and free disks."""
        engine, clock = self.engine, self.cluster.clock
        await engine.brakes.lift_acknowledged_halts(self.policy.rules)
        await self._list_records()
        await self._lookout.search_if_due()
        self._lookout.sweep_if_due()
        await engine.protect()
        for record in sorted(self.cluster.records.known.values(), key=lambda each: each.created):
            if clock() < engine.not_before.get(record.id, 0):
                continue
            if engine.has_work(record):
                await engine.reconcile([record])
            elif record.is_due(clock()) and self._lookout.has_searched_for(record):
                await self._follow(plan(self.policy, engine.searched_reading(), [], [record], engine.brakes))
        self._matches.clear()
        ends = time.monotonic() + _LONGEST_ROUND
        for target in self.queue.in_order(clock(), self._since):
            if target in self.queue:
                self.queue.done(target, await self._decide(target))
            if time.monotonic() > ends:
                break
            await asyncio.sleep(0)  # a run of refusals must not keep the webhook waiting
        await engine.tell_owners()

    async def _decide(self, target: Target) -> float | None:
        """Plans for one alert from the watch, and follows that. Returns when to look again, if at all."""
        engine, reading = self.engine, self.engine.reading()
        try:
            findings = [finding_of(target, reading)]
            item = await self._follow(plan(self.policy, reading, findings, (), engine.brakes, self._count))
        except Exception as error:
            item = Item(target, target.namespace, "", 0, action_on(target.kind), refusal=as_refusal(error))
            engine.report(item)
        now = self.cluster.clock()
        if item.refusal:
            delay = _RETRY_AFTER.get(item.refusal.reason)
            return item.refusal.until or (now + delay if delay else None)
        assert item.case
        if item.step is Step.CLOCK:
            due = now + item.case.rule.after
            refusal = Refusal(Reason.TOO_EARLY, f"first seen now; it must stay so until {format_time(due)}")
            self.cluster.decisions.refused(target, item.action.name, item.rule, refusal)
            return due
        return math.ceil(now + item.case.rule.notice) if item.step is Step.NOTICE else None

    async def _follow(self, planned: Plan) -> Item:
        """Carries out a plan of one item, and returns that, with its refusal if it has met one."""
        (item,) = planned.steps + planned.left + planned.not_named
        if item.refusal:
            self.engine.report(item)
        await self.engine.hold_back(planned)
        return item if item.refusal else next(iter(await self.engine.carry_out([item])), item)

    def _count(self, rule: Rule) -> Matches:
        if rule.name not in self._matches:
            self._monitor.work()  # a flood of new matches must be counted before the first of them goes
            findings = self._monitor.findings.values()
            self._matches[rule.name] = count_matches(rule, ACTIONS, findings, self.engine.reading())
        return self._matches[rule.name]

    def _since(self, target: Target) -> float:
        finding = self._monitor.findings.get(self.cluster.ref_of(target))
        return math.inf if finding is None or finding.since is None else finding.since

    async def _list_records(self) -> None:
        records, now, engine = self.cluster.records, self.cluster.clock(), self.engine
        if 0 <= now - self._listed < _RELIST_EVERY:
            return
        reported = set(records.unreadable)
        await records.refresh()
        self._listed = now
        engine.not_before = {key: at for key, at in engine.not_before.items() if key in records.known}
        for name in records.unreadable.keys() - reported:
            refusal = Refusal(Reason.BAD_RECORD, f"it is left as it is: {records.unreadable[name]}")
            self.cluster.decisions.refused(Target("Secret", records.namespace, name, ""), PURGE, "", refusal)

    def overdue_records(self) -> int:
        """Counts those that have stood still for a day with something left to do. They need a person."""
        records, held = self.cluster.records.known.values(), self.engine.held
        return sum(each.is_overdue(self.cluster.clock()) and each.id not in held for each in records)

    def unrecorded_volumes(self) -> int:
        """Counts the volumes in quarantine whose record is not here: nothing will restore or purge them."""
        if self._listed == -math.inf:
            return 0
        return len(self.engine.protection.unrecorded(self.engine.reading()))
