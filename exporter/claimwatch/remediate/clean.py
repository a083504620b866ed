"""`claimwatch clean`'s driver: it plans once for the whole cluster, and carries out that and nothing else."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Iterator
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import NamedTuple, TextIO

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.store import Store, complaints
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.namespaces import NAMESPACES, owner_of
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource, Status
from claimwatch.model.verdicts import Finding
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.survey import Survey, new_store
from claimwatch.prometheus.client import Prometheus
from claimwatch.prometheus.last_use import read_uses
from claimwatch.remediate import rights
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.admission import GUARD, Unguarded, require_installed, why_unguarded
from claimwatch.remediate.brakes import Brakes
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.decisions import Decided, Outcome
from claimwatch.remediate.engine import Engine
from claimwatch.remediate.lease import Lease, identity
from claimwatch.remediate.plan import Item, Plan, batches, judge_purge, plan, subjects_of
from claimwatch.remediate.policy.loose_ends import Unrecorded, holds_to_copy
from claimwatch.remediate.policy.reading import Ownership, Reading, whole_reading
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.scope import count_matches, namespace_of
from claimwatch.remediate.policy.waits import Step
from claimwatch.remediate.record import IN_MOTION, LET_GO, PAID_FOR, State, UndoRecord
from claimwatch.remediate.writes import Conflict, Writer

log = logging.getLogger(__name__)
_POLL = 0.25
_GUARD_PATIENCE = 15
_WORN_PATIENCE = 10  # once one batch has stood still, since its cause is likely to hold up the rest
_PROVISIONER_PATIENCE = 10  # for each disk


class End(Enum):
    DONE = auto()
    REFUSED = auto()  # a fresh look found something against it
    UNFINISHED = auto()
    FAILED = auto()
    NOT_BEGUN = auto()


class Result(NamedTuple):
    item: Item
    end: End
    why: str = ""
    record: UndoRecord | None = None


def team_of(store: Store, diagnoser: Diagnoser, item: Item) -> str:
    """Returns its owner, or else its namespace."""
    namespace = store.get(NAMESPACES.key, "", item.namespace)
    return owner_of(namespace, diagnoser.context.owner_keys) or item.namespace


def plan_within(
    namespaces: Collection[str],
    policy: Policy,
    reading: Reading,
    findings: Iterable[Finding],
    records: Iterable[UndoRecord] = (),
    brakes: Brakes | None = None,
) -> Plan:
    """Plans for those namespaces, or for all. A halt counts all that its rule covers even so."""
    subjects, store, open_ones = subjects_of(policy, findings), reading.store, list(records)
    if not namespaces:
        return plan(policy, reading, subjects, open_ones, brakes)
    there = {namespace_of(each, store) for each in subjects} | {each.namespace for each in open_ones}
    if unknown := sorted(set(namespaces) - there - set(store.names(NAMESPACES.key, ""))):
        raise ClaimwatchError(f"there is no namespace {unknown[0]}, and nothing is left of one: check -n")
    return plan(
        policy,
        reading,
        [each for each in subjects if namespace_of(each, store) in namespaces],
        [each for each in open_ones if each.namespace in namespaces],
        brakes,
        lambda rule: count_matches(rule, ACTIONS, subjects, reading),
    )


class Cleanup:
    good_ends: tuple[End, ...] = (End.DONE, End.REFUSED)

    def __init__(
        self,
        client: ApiClient,
        diagnoser: Diagnoser,
        policy: Policy,
        *,
        state_namespace: str,
        decisions: TextIO,
        namespaces: Collection[str] = (),
        prometheus: Prometheus | None = None,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.policy = policy
        self.cluster = cluster = Cluster(
            client,
            diagnoser,
            ACTIONS,
            state_namespace=state_namespace,
            may_write=self._may_write,
            decisions=decisions,
        )
        self._unleased = Writer(client, lambda: policy.enforcing)
        self._lease: Lease = Lease(
            cluster.reader, self._unleased, state_namespace, identity("clean"), monotonic
        )
        self._store = new_store(diagnoser)
        self._engine = Engine(cluster, policy, self._store)
        self.plan = Plan()
        self.makes_namespace = False
        self.makes_guard: tuple[Resource[Record], ...] = ()  # its parts that are missing
        self.unguarded = ""  # why there is no guard, if this run cannot make one
        self.unrecorded: list[tuple[Unrecorded, bool]] = []  # each with whether this run lets it go
        self.overdue: list[UndoRecord] = []  # those that no line of the plan is about
        self.wanted_back: list[UndoRecord] = []  # by their owners
        self.team_of = partial(team_of, self._store, diagnoser)
        self._namespaces = namespaces
        self._prometheus = prometheus
        self._has_chores = False
        self._due_elsewhere: list[Item] = []  # outside of -n, where a user starts the window again even so
        self.asides: list[Decided] = []  # about records that are no step of the plan
        self._aside = False
        self._refusals: dict[str, Decided] = {}  # the last, by UID
        self._done: set[Item] = set()  # of those that leave no record
        self._earlier: set[str] = set()  # the ids of the records that were there before
        cluster.decisions.on_decision.append(self._note)

    @property
    def needs_consent(self) -> bool:
        return bool(self.plan.steps or self.makes_guard or (self.makes_namespace and self._has_chores))

    async def make_plan(self, progress: Callable[[str, int], None] | None = None) -> None:
        """Reads the cluster and plans. Raises if a right or the lease is lacking to carry that out."""
        cluster, store, engine, enforcing = self.cluster, self._store, self._engine, self.policy.enforcing
        state, ownership = cluster.install, Ownership()
        await rights.require(
            cluster.reader, [*rights.to_plan(state), *(rights.to_keep_state(state) if enforcing else ())]
        )
        if enforcing:
            await self._require_turn()
        await cluster.fresh.fill(store, ownership.note, progress)
        await cluster.fresh.note_revisions(ownership)
        sources = (store.health(key) for key, each in store.resources.items() if not each.for_advice)
        if refused := [each for each in sources if each.status is Status.FORBIDDEN]:
            raise rights.lacking(", ".join(each.detail.removeprefix("grant ") for each in refused))
        for line in complaints(store.sources()).values():
            log.warning("%s", line)
        self.makes_namespace = await cluster.reader.get(NAMESPACES, "", state) is None
        if not self.makes_namespace:
            await engine.brakes.refresh()
            await cluster.records.refresh()
            await engine.notices.ledger.refresh()
            await engine.uses.refresh()
        if self._prometheus:  # only its uses: an idle time from history would shorten a wait
            engine.uses.count(await read_uses(self._prometheus, store, cluster.clock()))
        survey = Survey(store, cluster.diagnoser, cluster.clock())
        search = partial(cluster.fresh.search, store)
        reading = await whole_reading(survey, ownership, search, cluster.records.known.values())
        engine.searched, engine.ownership = reading.mentions, ownership
        reading = replace(reading, pods_unpatchable=await cluster.fresh.unpatchable(store), sees_use=False)
        await self._look_for_guard()
        reading = replace(reading, unguarded=self.unguarded if enforcing else "")
        reading = replace(reading, wanted_back=await engine.receipts.wanted_back())
        self.plan = self._plan_for(survey, engine.reading(reading))
        marked = any(QUARANTINED in each.annotations for each in store.every(VOLUMES.key))
        if not (self.plan.steps or marked or self._has_chores):
            self.makes_guard = ()
        self._earlier = set(cluster.records.known)
        for name, problem in cluster.records.unreadable.items():
            log.warning("record %s is left as it is: %s", name, problem)
        if enforcing and self.needs_consent:
            needed = [rights.Right("create", NAMESPACES)] if self.makes_namespace else []
            needed += [right for item in self.plan.steps for right in rights.to_carry_out(item)]
            await rights.require(cluster.reader, needed)

    def _plan_for(self, survey: Survey, reading: Reading) -> Plan:
        """Plans, and notes what else the run will do or must report."""
        engine, records = self._engine, self.cluster.records.known.values()
        self.unrecorded = [
            (each, engine.protection.lets_go(each)) for each in engine.protection.unrecorded(reading)
        ]
        planned = plan_within(self._namespaces, self.policy, reading, survey.findings, records, engine.brakes)
        self._has_chores = any(goes for _, goes in self.unrecorded) or any(holds_to_copy(reading))
        engine.uses.sweep(survey.findings)
        if self.makes_namespace and self.policy.rules:  # without which no use is remembered
            for item in planned.left:
                engine.uses.heed(item)
            engine.uses.review()
            self._has_chores |= bool(engine.uses.unstored)
        shown = {item.record.id for item in planned.steps + planned.left if item.record}
        due = (each for each in records if each.is_due(reading.now) and each.id not in shown)
        self._due_elsewhere = [judge_purge(self.policy, reading, each) for each in due]
        self.overdue = [each for each in records if each.is_overdue(reading.now) and each.id not in shown]
        self.wanted_back = [each for each in records if each.id in reading.wanted_back]
        return planned

    def _may_write(self) -> bool:
        return self._lease.held()

    async def _require_turn(self) -> None:
        await self._lease.require_free()

    async def _look_for_guard(self) -> None:
        reader = self.cluster.reader
        try:
            await require_installed(reader)
        except Unguarded as error:
            if error.missing and all([await reader.may("create", each, "") for each in error.missing]):
                self.makes_guard = error.missing
            else:
                self.unguarded = str(error)

    async def _make_guard(self) -> None:
        """Creates it, and gives the API server a moment to take it up. Each batch then tries it again."""
        for resource in self.makes_guard:
            with contextlib.suppress(Conflict):
                await self.cluster.writer.create(resource, GUARD[resource])
        ends = time.monotonic() + _GUARD_PATIENCE
        while (
            self.makes_guard
            and time.monotonic() < ends
            and await why_unguarded(self.cluster.reader, self._store)
        ):
            await asyncio.sleep(_POLL)

    async def carry_out(self, patience: float, advance: Callable[[int], None]) -> None:
        """Does what the plan showed. `patience` is how long a step that stands still is waited for."""
        if self.makes_namespace:
            if not self.needs_consent:
                return
            with contextlib.suppress(Conflict):
                await self._unleased.create(NAMESPACES, {"metadata": {"name": self.cluster.install}})
        async with self._leased():
            await self._make_guard()
            with self._as_aside():
                await self._look_after_the_rest()
            for batch in batches(self.plan.steps):
                if not self._may_write():
                    raise ClaimwatchError("the Lease could not be renewed, so run this again")
                refused = {item.target for item in await self._engine.carry_out(batch)}
                self._done |= {item for item in batch if item.target not in refused}
                if not await self._settle(batch, patience) and batch[0].step is not Step.FINISH:
                    patience = min(patience, _WORN_PATIENCE)
                advance(len(batch))
            await self._await_provisioner(min(patience, _PROVISIONER_PATIENCE))
            await self._heed_refusals()
            with self._as_aside():
                await self._engine.tell_owners()

    async def _heed_refusals(self) -> None:
        """Restarts the waits of what a fresh look found in use, since that may be over by the next run."""
        if self._refusals:
            await self.cluster.fresh.fill(self._store)
            with self._as_aside():
                await self._engine.protect()

    def results(self) -> list[Result]:
        """Says what has become of each step so far."""
        records = self._records(self.plan.steps)
        return [
            _result(item, records.get(item), self._refusals.get(item.target.uid), done=item in self._done)
            for item in self.plan.steps
        ]

    @contextlib.contextmanager
    def _as_aside(self) -> Iterator[None]:
        self._aside = True
        yield
        self._aside = False

    @contextlib.asynccontextmanager
    async def _leased(self) -> AsyncIterator[None]:
        await self._lease.take()
        renewing = asyncio.create_task(self._lease.run())
        try:
            yield
        finally:
            renewing.cancel()
            await asyncio.wait([renewing])
            await self._lease.release()

    async def _look_after_the_rest(self) -> None:
        """Does what needs no consent, since it removes nothing and lets no disk go."""
        engine, planned = self._engine, {item.record.id for item in self.plan.steps if item.record}
        await engine.brakes.lift_acknowledged_halts(self.policy.rules)
        await engine.hold_back(replace(self.plan, left=self.plan.left + self._due_elsewhere))
        await engine.protect()
        for record in list(self.cluster.records.known.values()):
            may_delete = record.state in (State.PLANNED, State.SECURED)  # as one outside of -n
            if record.id not in planned and not may_delete and engine.has_work(record):
                await engine.reconcile([record])

    async def _settle(self, batch: list[Item], patience: float) -> bool:
        """Sees their removals through. False if some are still under way."""
        while moving := [each for each in self._records(batch).values() if each.state in IN_MOTION]:
            awaited = [record for record in moving if self.cluster.clock() < record.changed + patience]
            if not (awaited and self._may_write()):
                return False
            await asyncio.sleep(_POLL)
            await self._engine.reconcile(awaited)
        return True

    async def _await_provisioner(self, patience: float) -> None:
        """Waits for the disks to go, so that the summary can say which are freed. No later run may come."""
        clock = self.cluster.clock
        for key in [item.record.id for item in self.plan.steps if item.record and item.step is Step.PURGE]:
            ends, pause = clock() + patience, 0.0
            while (record := self.cluster.records.known.get(key)) and record.state is State.HANDED_OVER:
                if not self._may_write() or (pause and clock() >= ends):
                    patience = 0
                    break
                await asyncio.sleep(pause)
                await self._engine.reconcile([record])
                pause = _POLL

    def _records(self, items: list[Item]) -> dict[Item, UndoRecord]:
        known = self.cluster.records.known
        opened = {known[key].uid: known[key] for key in known.keys() - self._earlier}
        found = ((i, known.get(i.record.id) if i.record else opened.get(i.target.uid)) for i in items)
        return {item: record for item, record in found if record}

    def _note(self, decided: Decided) -> None:
        if self._aside:
            self.asides.append(decided)
        elif decided.outcome in (Outcome.REFUSED, Outcome.FAILED):
            self._refusals[decided.subject.uid] = decided


def _result(item: Item, record: UndoRecord | None, refusal: Decided | None, *, done: bool) -> Result:
    """Says what became of one step. Its record has the last word."""
    if record and record.state in PAID_FOR:
        return Result(item, End.UNFINISHED, "its purge has begun, and its disk may be gone", record)
    if record.state in (LET_GO if item.step is Step.PURGE else {State.KEPT}) if record else done:
        return Result(item, End.DONE, record=record)
    if record and record.race_lost:
        return Result(item, End.FAILED, f"race_lost: {refusal.detail if refusal else record.note}", record)
    if refusal:
        end = End.FAILED if refusal.outcome is Outcome.FAILED else End.REFUSED
        rolled_back = record is not None and record.was_called_off and item.step is not Step.PURGE
        return Result(
            item, end, f"{refusal.reason}: {record.note}" if record and rolled_back else str(refusal), record
        )
    if record is None or item.step is Step.PURGE:
        return Result(item, End.NOT_BEGUN)
    if record.was_called_off:
        return Result(item, End.REFUSED, record.note, record)
    return Result(item, End.UNFINISHED, record.note or f"it is {record.stage}", record)
