"""The one worker: it takes targets off the queue, oldest garbage first, and decides on each."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from claimwatch.model.holds import KEEP
from claimwatch.model.units import format_bytes, format_time
from claimwatch.model.verdicts import Finding, Ref
from claimwatch.monitor.monitor import Monitor
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.api.writes import Conflict
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.eligibility import under
from claimwatch.remediate.policy.halt import count_matches
from claimwatch.remediate.policy.marks import Marks, new_mark
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.policy.waits import Step
from claimwatch.remediate.reconciler import Reconciler
from claimwatch.remediate.refusals import Reason, Refusal, as_refusal
from claimwatch.remediate.state.brakes import Brakes
from claimwatch.remediate.state.decision_log import Outcome
from claimwatch.remediate.state.records import require_fits
from claimwatch.remediate.state.signs import how_to_object
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import Target, UndoRecord
from claimwatch.remediate.verify.notices import Notices
from claimwatch.remediate.verify.recheck import Proof, Recheck

# Work that is put off is tried again for this long after its last alert, so that a backlog drains as the
# budget refills. Past that it waits for Alertmanager to repeat itself.
RETRY_FOR = 3600.0
CAPACITY = 20_000


class AlertQueue:
    def __init__(self, capacity: int = CAPACITY) -> None:
        self._capacity = capacity
        self._ready: dict[Target, float] = {}
        self._put_off: dict[Target, tuple[float, float]] = {}
        self.arrived = asyncio.Event()

    def __len__(self) -> int:
        return len(self._ready)

    def offer(self, targets: Iterable[Target], now: float) -> bool:
        """Takes them all, or none if they do not fit."""
        offered = dict.fromkeys(targets, now)
        if len(self._ready.keys() | offered.keys()) > self._capacity:
            return False
        self._ready |= offered
        self.arrived.set()
        return True

    def withdraw(self, targets: Iterable[Target]) -> None:
        for target in targets:
            self._ready.pop(target, None)
            self._put_off.pop(target, None)

    def in_order(self, now: float, key: Callable[[Target], Any]) -> list[Target]:
        """What is waiting, together with what was put off until now. Each stays queued until it is done."""
        for target, (until, alerted) in list(self._put_off.items()):
            if now > alerted + RETRY_FOR:
                del self._put_off[target]
            elif now >= until and len(self._ready) < self._capacity:
                del self._put_off[target]
                self._ready.setdefault(target, alerted)
        return sorted(self._ready, key=key)

    def __contains__(self, target: Target) -> bool:
        return target in self._ready

    def done(self, target: Target, retry_at: float | None = None) -> None:
        alerted = self._ready.pop(target, None)
        self._put_off.pop(target, None)
        if alerted is not None and retry_at is not None and len(self._put_off) < self._capacity:
            self._put_off[target] = (retry_at, alerted)

    def clear(self) -> None:
        self._ready.clear()
        self._put_off.clear()


log = logging.getLogger(__name__)
_IDLE_ROUND, _BUSY_ROUND = 5.0, 0.5
_GATHER = 0.5  # lets groups sent together be ordered together, and the watch catch up with the alert
_LONGEST_ROUND = 5.0  # so that a long queue does not keep records and marks waiting
_RETRY_AFTER = {
    Reason.VOLUME_BUSY: 15,
    Reason.SOURCE_DOWN: 60,
    Reason.API_ERROR: 60,
    Reason.PAUSED: 300,
    Reason.HALTED: 300,
}


class Worker:
    def __init__(self, kit: Toolkit, policy: Policy, monitor: Monitor) -> None:
        """Make it before the monitor's store is first filled, so that it sees every change."""
        watched = monitor.store
        self.kit = kit
        self.policy = policy
        self.queue = AlertQueue()
        self.brakes = Brakes(
            kit.reader, kit.writer if policy.enforcing else None, kit.records.namespace, kit.clock
        )
        self.notices = Notices(kit, policy, monitor, self.queue.arrived)
        self._contact = policy.contact or kit.records.usual_contact
        self._watched = watched
        self._monitor = monitor
        self.recheck = Recheck(kit, policy, monitor, self.notices)
        self.reconciler = Reconciler(kit, policy, self.recheck, self.brakes, watched, self.queue.arrived)
        self._counted: set[str] = set()  # the rules whose matches this round has counted
        self._simulated: dict[str, Ref] = {}  # what a dry run would have removed, by UID

    async def run(self, is_leader: Callable[[], bool]) -> None:
        while True:
            if not is_leader():
                self.stand_by()
                await asyncio.sleep(_BUSY_ROUND)
                continue
            self.queue.arrived.clear()
            try:
                await self.work()
            except Exception as error:
                # No object is to blame, but nothing is getting done, and an alert should say so.
                state = Target("Namespace", "", self.kit.records.namespace, "")
                self.kit.decisions.refused(state, "", "", as_refusal(error))
                await asyncio.sleep(_IDLE_ROUND)
            if not self.queue:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(_BUSY_ROUND if self.reconciler.busy else _IDLE_ROUND):
                        await self.queue.arrived.wait()
                    await asyncio.sleep(_GATHER)

    def stand_by(self) -> None:
        """Another replica is at work, so all that this one knew of the state is out of date."""
        self.queue.clear()
        self.notices.deadlines.clear()
        self.reconciler.forget_listing()

    async def work(self) -> None:
        """One round. Purges come before new actions, because they share the budget and free the disks."""
        await self.brakes.refresh()
        await self.brakes.lift_acknowledged_halts(self.policy.rules)
        await self.notices.review()
        await self.reconciler.reconcile()
        self._counted.clear()
        self._simulated = {uid: ref for uid, ref in self._simulated.items() if self._watched.get(*ref)}
        findings, ends = self._monitor.findings, time.monotonic() + _LONGEST_ROUND
        for target in self.queue.in_order(
            self.kit.clock(), lambda each: _since(findings.get(self.kit.ref_of(each)))
        ):
            if target in self.queue:
                self.queue.done(target, await self._decide(target))
            if time.monotonic() > ends:
                break
            await asyncio.sleep(0)  # a run of refusals must not keep the webhook waiting

    async def _decide(self, target: Target) -> float | None:
        """Returns when to look at it again, if at all."""
        rule = ""
        try:
            if target.uid in self._simulated:
                raise Refusal(Reason.GONE, "it would have been removed already")
            case, step = await self.recheck.from_watch(target)
            rule = case.rule.name
            return await self._take(target, case, step)
        except Conflict as conflict:
            refusal = Refusal(Reason.CHANGED, str(conflict), until=self.kit.clock() + 1)
        except Exception as error:
            refusal = as_refusal(error)
        action = next(name for name, each in ACTIONS.items() if each.resource.kind == target.kind)
        self.kit.decisions.refused(target, action, refusal.rule or rule, refusal)
        delay = _RETRY_AFTER.get(refusal.reason)
        return refusal.until or (self.kit.clock() + delay if delay else None)

    async def _take(self, target: Target, case: Case, step: Step) -> float | None:
        self.brakes.require_unpaused()
        if step is Step.MARK_FIRST_SEEN:
            due = await self.start_clock(target, case)
            raise Refusal(
                Reason.TOO_EARLY, f"first seen now; it must stay so until {format_time(due)}", until=due
            )
        await self._halt_if_too_many(case.rule)
        self.brakes.require_room(case.rule, case.bytes)
        proof = await self.recheck.afresh(target)
        if (proof.case.rule, proof.step) != (case.rule, step):
            raise Conflict("the watch is behind the cluster")
        return await self.act(proof)

    async def start_clock(self, target: Target, case: Case) -> float:
        """It only starts a wait, so it needs no fresh look. Returns when that ends."""
        marks = Marks(first_seen=new_mark(case.finding, self.kit.records.namespace, self.kit.clock()))
        await self.notices.put(case.finding, await self.recheck.manifest(target), marks)
        return self.kit.clock() + case.rule.after

    async def act(self, proof: Proof, *, may_purge: bool = True) -> float | None:
        """Gives the notice and returns its end, or begins the removal."""
        with under(proof.case.rule):
            if proof.step is Step.GIVE_NOTICE:
                return await self._give_notice(proof)
            if record := await self._open(proof):
                await self.reconciler.carry_on(record, may_purge=may_purge)
        return None

    async def _halt_if_too_many(self, rule: Rule) -> None:
        if rule.name in self._counted or self.brakes.halted(rule) or self.brakes.acknowledged(rule):
            return
        self._monitor.work()  # a flood of new matches must be counted before the first of them goes
        matches = count_matches(
            rule, ACTIONS, self._monitor.findings.values(), self._watched, self.kit.clock(), self._simulated
        )
        if matches.halts(rule):
            log.error("rule %s is halted: %s", rule.name, matches.describe())
            await self.brakes.halt(rule, matches.describe())
        self._counted.add(rule.name)

    async def _give_notice(self, proof: Proof) -> float:
        rule, finding, subject = proof.case.rule, proof.case.finding, proof.case.subject
        await self.brakes.spend(rule, proof.case.bytes)
        now = self.kit.clock()
        deadline = float(math.ceil(now + rule.notice))
        marks = self.notices.on(finding.ref, subject)._replace(
            notice=new_mark(finding, self.kit.records.namespace, now, deadline)
        )
        await self.notices.put(finding, proof.manifest, marks)
        message = f"it is {finding.verdict} and will be removed after {format_time(deadline)}"
        if finding.resource.namespaced:
            message += f"; to keep it, use it or annotate it with {KEEP}=true"
        else:
            message += f"; {how_to_object(self._contact)}"
        if self.policy.enforcing:
            self.kit.decisions.decided(finding, rule.action, rule.name, Outcome.NOTICED, "notice", message)
            await self.kit.decisions.announce(
                finding, "RemovalNotice", f"Rule {rule.name}: {message}", warning=True
            )
        else:
            await self._report_dry_run(
                proof.case, "notice", f"would give notice until {format_time(deadline)}"
            )
        return deadline

    async def _open(self, proof: Proof) -> UndoRecord | None:
        case, action = proof.case, ACTIONS[proof.case.rule.action]
        record = replace(await action.plan(self.kit, proof), contact=self._contact)
        require_fits(record)
        await self.brakes.spend(case.rule, case.bytes)
        if self.policy.enforcing:
            return await self.kit.records.open(record)
        self._simulated[record.uid] = case.finding.ref
        message = f"would remove it as {record.verdict}, {format_bytes(case.bytes)}"
        await self._report_dry_run(case, action.deed, message)
        return None

    async def _report_dry_run(self, case: Case, reason: str, message: str) -> None:
        rule = case.rule
        self.kit.decisions.decided(case.finding, rule.action, rule.name, Outcome.DRY_RUN, reason, message)
        await self.kit.decisions.announce(case.finding, "DryRun", f"Rule {rule.name}: {message}")


def _since(finding: Finding | None) -> float:
    return math.inf if finding is None or finding.since is None else finding.since
