"""Carries out a plan, and takes each record onward. Everything that deletes goes through here."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from msgspec import structs

from claimwatch.cluster.store import Store
from claimwatch.model.holds import KEEP
from claimwatch.model.mentions import Mentions
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.notices import Timer
from claimwatch.model.units import format_time, seconds
from claimwatch.model.verdicts import State as VerdictState
from claimwatch.monitor.last_use import LastUse
from claimwatch.remediate.admission import why_unguarded
from claimwatch.remediate.brakes import Brakes
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.decisions import PURGE, Outcome
from claimwatch.remediate.kept.volume import how_to_object
from claimwatch.remediate.manifests import Manifest, uid_of
from claimwatch.remediate.notices import Notices
from claimwatch.remediate.plan import Item, Plan, finding_of, judge, judge_purge, not_there, pay
from claimwatch.remediate.policy.reading import Ownership, Reading
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.stakes import sets_of
from claimwatch.remediate.policy.waits import Step, life_of, new_timer
from claimwatch.remediate.protection import Protection
from claimwatch.remediate.receipts import Receipts
from claimwatch.remediate.record import IN_ITS_WINDOW, SavedNamespace, State, UndoRecord
from claimwatch.remediate.refusals import (
    LASTING_DOUBTS,
    CannotRestore,
    Moment,
    Reason,
    Refusal,
    Waiting,
    as_refusal,
)
from claimwatch.remediate.restore import call_off_purge, start_window_again
from claimwatch.remediate.steps import Steps, Turn
from claimwatch.remediate.store import require_fits
from claimwatch.remediate.uses import Uses
from claimwatch.remediate.writes import Conflict

log = logging.getLogger(__name__)
Member = TypeVar("Member")
_ATTEMPTS = 3  # at an item whose write meets someone else's
_MOST_STEPS = 8  # in one go, so that an object which keeps changing cannot hold up the rest
_FIRST_PAUSE, _MOMENT = 0.02, 3.0  # seconds, while Kubernetes removes its own finalizers
_REFUSED_PURGE_DELAY = 300
_RETRY_DELAY = 5
_LONGEST_POLL = 60


class _Batch(Generic[Member]):
    """Members that go through the same phases at once. One that fails drops out, and the rest go on."""

    def __init__(self, members: Iterable[Member]) -> None:
        self.members = list(members)
        self.errors: dict[Member, Exception] = {}

    async def each(self, phase: Callable[[Member], Awaitable[object]]) -> None:
        async def run(member: Member) -> None:
            try:
                await phase(member)
            except Exception as error:
                self.errors[member] = error

        await asyncio.gather(*map(run, self.members))
        self.members = [each for each in self.members if each not in self.errors]

    def fail(self, error: Exception) -> None:
        self.errors |= dict.fromkeys(self.members, error)
        self.members = []


@dataclass(eq=False)
class Attempt:
    """One item on its way to its write. Its objects are read before it is judged, so their versions vouch."""

    item: Item
    manifest: Manifest = field(default_factory=dict)
    kept: list[list[Manifest]] = field(default_factory=list)  # for a purge, by kind
    record: UndoRecord | None = None
    timer: Timer | None = None


class Engine:
    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        known: Store,
        last_use: LastUse | None = None,
        wake: Callable[[], None] = lambda: None,
    ) -> None:
        """`known` is the whole cluster, as a watch or a listing has it. Fill it after this, not before."""
        self.cluster = cluster
        self.policy = policy
        self.brakes = self._new_brakes()
        self.uses = self._new_uses(known, last_use)
        self.notices = self._new_notices(known, last_use, wake)
        self.not_before: dict[str, float] = {}  # by record: when to look again
        self.held: set[str] = set()  # records whose purge a hold stops, as someone intends
        # What no watch shows, as its driver last found it in every namespace.
        self.searched: Mentions | None = None
        self.ownership = Ownership()
        self._known = known
        self._steps = Steps(cluster, policy, self.brakes, known)
        self.protection = Protection(cluster, self._steps, self.uses, known, wake)
        self.receipts = Receipts(cluster, known)
        self._contact = policy.contact or cluster.records.usual_contact

    def _new_brakes(self) -> Brakes:
        return Brakes(self.cluster.reader, self.cluster.writer, self.cluster.install, self.cluster.clock)

    def _new_uses(self, known: Store, last_use: LastUse | None) -> Uses:
        return Uses(self.cluster, self.policy, known, last_use)

    def _new_notices(self, known: Store, last_use: LastUse | None, wake: Callable[[], None]) -> Notices:
        return Notices(self.cluster, self.policy, known, self.uses, last_use, wake)

    def reading(self, base: Reading | None = None) -> Reading:
        """Adds what this install knows to a reading, by default that of `known` as it is now."""
        base = base or Reading(self._known, self.cluster.diagnoser, self.cluster.clock())
        return replace(
            base,
            install=self.cluster.install,
            records=tuple(self.cluster.records.known.values()),
            ledger=self.notices.ledger,
            last_use=self.uses.last,
        )

    def searched_reading(self) -> Reading:
        return replace(self.reading(), mentions=self.searched, ownership=self.ownership)

    def has_work(self, record: UndoRecord) -> bool:
        return self._steps.has_work(record)

    async def protect(self) -> None:
        """Does what only ever keeps a disk: withdraws waits that no longer stand, and puts back locks."""
        await self._review_waits()
        await self.protection.run(self.searched_reading())
        await self.tell_owners()

    async def _review_waits(self) -> None:
        await self.uses.refresh()
        self.uses.review()
        await self.uses.store()
        await self.notices.review()

    def heed(self, item: Item) -> None:
        """Notes why it was left, for the next review of the waits."""
        self.uses.heed(item)
        self.notices.heed_user(item)

    async def tell_owners(self) -> None:
        """Lists the removals in their namespaces, and brings back what owners have asked for."""
        await self.receipts.run()

    async def hold_back(self, plan: Plan) -> None:
        """Stores the plan's halts, and sees to the records whose purge it refuses."""
        if plan.halts:
            async with self.brakes.stored() as brakes:
                for rule, why in plan.halts.items():
                    log.error("rule %s is halted: %s", rule, why)
                    brakes.halt(rule, why)
        for item in plan.not_named:
            if item.finding and item.finding.state is VerdictState.PARKED:
                self.heed(item)
        await self._after_refusals(plan.left)

    async def carry_out(self, items: list[Item]) -> list[Item]:
        """Does one batch of a plan, as far as it can without waiting. Returns what it refused after all."""
        records, refused = [item.record for item in items if item.step is Step.FINISH and item.record], []
        items = [item for item in items if item.step is not Step.FINISH]
        for tries_left in reversed(range(_ATTEMPTS)):
            batch, items = _Batch(map(Attempt, items)), []
            try:
                await self._attempt(batch)
            except Exception as error:
                batch.fail(error)
            records += [each.record for each in batch.members if each.record]
            for attempt, problem in batch.errors.items():
                if isinstance(problem, Conflict) and tries_left:
                    items.append(attempt.item)
                elif not isinstance(problem, Waiting):
                    refused.append(replace(attempt.item, refusal=self._as_refusal(problem)))
        for item in refused:
            self.report(item)
        await self._after_refusals(refused)
        await self.reconcile([record for record in records if self.has_work(record)])
        return refused

    async def _attempt(self, batch: _Batch[Attempt]) -> None:
        await batch.each(self._read_first)
        if not batch.members:
            return
        first, reading = batch.members[0].item, self.reading()
        if first.step is not Step.CLOCK:  # which only starts a wait
            reading = await self._read_afresh(first.namespace, removing=first.record is None)
            await batch.each(lambda attempt: self._judge_again(attempt, reading))
            if batch.members and first.step in (Step.REMOVE, Step.MARK):
                earlier = await self.cluster.records.secrets_of(
                    [each.item.target.uid for each in batch.members]
                )
                await batch.each(lambda attempt: self._draft(attempt, reading, earlier))
        if batch.members:
            async with self.brakes.stored() as brakes:

                async def spend(attempt: Attempt) -> None:
                    pay(attempt.item, brakes)

                await batch.each(spend)
        if batch.members and first.step in (Step.CLOCK, Step.NOTICE):
            for each in batch.members:
                each.timer = self._new_timer(each.item, reading)
            await self.notices.enlist([each.timer for each in batch.members if each.timer])
        await batch.each(self.act)

    async def _read_afresh(self, namespace: str, *, removing: bool) -> Reading:
        """Takes the batch's reading. Before a removal it tries the guard; before a purge, reads requests."""
        records = () if removing else list(self.cluster.records.known.values())
        reading = self.reading(await self.cluster.fresh.of_namespace(namespace, records))
        if removing:
            return replace(reading, unguarded=await why_unguarded(self.cluster.reader, reading.store))
        return replace(reading, wanted_back=await self.receipts.wanted_back(namespace))

    async def _read_first(self, attempt: Attempt) -> None:
        cluster, item, target = self.cluster, attempt.item, attempt.item.target
        if item.record is None:
            manifest = await cluster.reader.get(item.action.resource, target.namespace, target.name)
            if manifest is None or uid_of(manifest) != target.uid:
                raise not_there(target, namesake=manifest is not None)
            attempt.manifest = manifest
        elif (record := await cluster.records.reread(item.record)) and record.is_due(cluster.clock()):
            attempt.item = replace(item, record=record)
            attempt.kept = [await kept.read(cluster, record) for kept in item.action.keeps]
        else:
            raise Waiting("a restore or another writer has got there first")

    async def _judge_again(self, attempt: Attempt, reading: Reading) -> None:
        planned = attempt.item
        if planned.record:
            item = judge_purge(self.policy, reading, planned.record)
        else:
            item = judge(self.policy, reading, finding_of(planned.target, reading))
        if item.refusal:
            attempt.item = replace(planned, user=item.user)
            raise item.refusal
        if item.terms != planned.terms:
            raise Refusal(Reason.CHANGED, "it is no longer as the plan showed it", until=reading.now + 1)
        attempt.item = item

    async def _draft(self, attempt: Attempt, reading: Reading, earlier: list[Manifest]) -> None:
        """Makes the record that can undo the removal. It is not yet stored."""
        item, case, now = attempt.item, attempt.item.case, self.cluster.clock()
        assert case
        namespace = reading.store.get(NAMESPACES.key, "", item.namespace)
        record = UndoRecord(
            id=self.cluster.records.next_id(item.target.uid, earlier),
            kind=item.target.kind,
            action=item.action.name,
            rule=item.rule,
            verdict=item.verdict,
            since=case.since,
            namespace=item.namespace,
            name=item.target.name,
            uid=item.target.uid,
            bytes=item.bytes,
            created=now,
            changed=now,
            keep_for=float(case.rule.keep_for),
            namespace_seen=SavedNamespace.of(namespace) if namespace else None,
            namespace_uid=namespace.uid if namespace else "",
            contact=self._contact,
            overruled=item.doubts,
        )
        record = await item.action.save(self.cluster.reader, record, attempt.manifest, case, reading)
        attempt.record = structs.replace(record, sets=sets_of(record, reading.view()))
        require_fits(attempt.record)

    async def act(self, attempt: Attempt) -> None:
        """Makes the item's first write. It has been judged and paid for."""
        item = attempt.item
        if item.record:
            self.held.discard(item.record.id)
            attempt.record = await self._steps.purge(item.record, attempt.kept)
        elif attempt.record:
            attempt.record = await self.cluster.records.open(attempt.record)
        elif deadline := await self._start_wait(attempt):
            message = f"it is {item.verdict} and will be removed after {format_time(deadline)}; "
            in_reach = item.action.resource.namespaced
            message += (
                f"to keep it, use it or annotate it with {KEEP}=true"
                if in_reach
                else how_to_object(self._contact)
            )
            decisions = self.cluster.decisions
            decisions.decided(item.target, item.action.name, item.rule, Outcome.NOTICED, "notice", message)
            await decisions.announce(
                item.target, "RemovalNotice", f"Rule {item.rule}: {message}", warning=True
            )

    async def _start_wait(self, attempt: Attempt) -> float | None:
        """Starts the clock, or gives the notice and returns its end."""
        assert attempt.item.finding and attempt.timer
        await self.notices.start(attempt.item.finding, attempt.manifest, attempt.timer)
        return seconds(attempt.timer.deadline)

    def _new_timer(self, item: Item, reading: Reading) -> Timer:
        assert item.case and item.case.subject and item.finding
        now = self.cluster.clock()
        life = life_of(item.case.subject, reading.view(), reading.diagnoser.context, reading.last_use)
        deadline = float(math.ceil(now + item.case.rule.notice)) if item.step is Step.NOTICE else None
        return new_timer(item.case.rule, item.finding, life, self.cluster.install, now, deadline)

    def report(self, item: Item) -> None:
        """Logs a refusal. A refused purge is put off."""
        assert item.refusal
        if item.record:
            self._put_off(item.record, PURGE, item.refusal)
        else:
            self.cluster.decisions.refused(item.target, item.action.name, item.rule, item.refusal)

    async def _after_refusals(self, refused: list[Item]) -> None:
        """Calls off each refused purge that was cut short, and heeds a lasting doubt or a user."""
        for item in refused:
            self.heed(item)
            if item.record and item.refusal and item.refusal.reason is not Reason.API_ERROR:
                with contextlib.suppress(Conflict):  # the next attempt sees the result
                    record = await call_off_purge(self.cluster, item.record)
                    user = item.refusal if item.refusal.reason is Reason.IN_USE else item.user
                    if item.refusal.reason in LASTING_DOUBTS:
                        await self._steps.retain(record, item.refusal)
                    elif user and record.state in IN_ITS_WINDOW:
                        # Or the purge would come in the first moment without that user.
                        note = f"its window has started again: {user.detail}"
                        await start_window_again(self.cluster, record, note)

    async def reconcile(self, records: list[UndoRecord]) -> None:
        """Takes records of one namespace onward until each is done, or has a time in `not_before`."""
        steps_left, pause, patient_until = _MOST_STEPS, _FIRST_PAUSE, math.inf
        while records and steps_left:
            batch, patient = _Batch(map(Turn, records)), time.monotonic() < patient_until
            try:
                await self._take_step(batch, patient)
            except Exception as error:
                batch.fail(error)
            known = self.cluster.records.known
            moved = (known.get(turn.record.id) for turn in batch.members)
            records, soon = [each for each in moved if each and self.has_work(each)], []
            for turn, problem in batch.errors.items():
                if isinstance(problem, Conflict):
                    records.append(turn.record)
                # One that has been put off has a note: a stalled controller must not hold up every round.
                elif isinstance(problem, Moment) and patient and not turn.record.note:
                    soon.append(turn.record)
                else:
                    purging = turn.record.state is State.HANDED_OVER
                    self._put_off(turn.record, PURGE if purging else turn.record.action, problem)
            if soon:
                patient_until = min(patient_until, time.monotonic() + _MOMENT)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _MOMENT / 6)
            records, steps_left = records + soon, steps_left - (not soon)
        for record in records:
            self._put_off(record, record.action, Refusal(Reason.CHANGED, "it keeps changing"))

    async def _take_step(self, batch: _Batch[Turn], patient: bool) -> None:
        steps, records = self._steps, self.cluster.records
        await batch.each(steps.choose)
        turns = batch.members = [turn for turn in batch.members if turn.step]
        if deleting := [turn for turn in turns if turn.step == steps.delete]:
            reading = await self._read_afresh(deleting[0].record.namespace, removing=True)
            for turn in deleting:
                turn.reading = reading
        if following := list(filter(steps.needs_pods, turns)):
            pods = await self.cluster.fresh.pods(following[0].record.namespace)
            for turn in following:
                turn.pods = pods
        if turns:
            await self.brakes.refresh()

        async def take(turn: Turn) -> None:
            assert turn.step
            try:
                await turn.step(turn)
            except (Waiting, CannotRestore) as obstacle:
                record = records.known[turn.record.id]
                passing = isinstance(obstacle, Moment) and patient and not record.note
                if not (passing or record.race_lost) and record.note != str(obstacle):
                    await records.save(record, note=str(obstacle))
                raise

        await batch.each(take)

    def _put_off(self, record: UndoRecord, action: str, problem: Exception) -> None:
        now = self.cluster.clock()
        # The longer a record has been in one state, the less often it is looked at.
        delay = min(max(now - record.changed, 0) / 10, _LONGEST_POLL)
        self.held.discard(record.id)
        if isinstance(problem, Waiting):
            log.debug("record %s waits: %s", record.id, problem)
        else:
            refusal = as_refusal(problem)
            self.cluster.decisions.refused(record, action, record.rule, refusal)
            refused = action == PURGE and refusal.reason not in (Reason.API_ERROR, Reason.CHANGED)
            delay = _REFUSED_PURGE_DELAY if refused else max(delay, _RETRY_DELAY)
            if refusal.reason is Reason.HELD:
                self.held.add(record.id)
        self.not_before[record.id] = now + delay

    def _as_refusal(self, problem: Exception) -> Refusal:
        if isinstance(problem, Conflict):
            return Refusal(Reason.CHANGED, str(problem), until=self.cluster.clock() + 1)
        return as_refusal(problem)
