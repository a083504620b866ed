"""One run: it plans, and then carries out that plan and nothing else."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from typing import TextIO

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.store import complaints
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.resources import Status
from claimwatch.monitor.monitor import Monitor
from claimwatch.monitor.survey import Survey, new_store
from claimwatch.remediate.actions.purge import awaits_purge
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.api.cohort import at_once
from claimwatch.remediate.api.writes import Conflict, Writer
from claimwatch.remediate.clean import rights
from claimwatch.remediate.clean.plan import Deed, Item, Plan, Planner, batches, deed_of
from claimwatch.remediate.clean.results import Result, result_of
from claimwatch.remediate.policy.case import Case
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.refusals import Reason, Refusal, as_refusal
from claimwatch.remediate.server.leader import Lease, identity
from claimwatch.remediate.state.decision_log import Decided, Outcome
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import UndoRecord
from claimwatch.remediate.worker import Worker

log = logging.getLogger(__name__)
_POLL = 0.25
_WORN_PATIENCE = 10  # once one batch has stood still, since its cause is likely to hold up the rest
_PROVISIONER_PATIENCE = 10  # for each disk


class Cleanup:
    def __init__(
        self,
        client: ApiClient,
        diagnoser: Diagnoser,
        policy: Policy,
        *,
        state_namespace: str,
        decisions: TextIO,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        self.policy = policy
        self._state = state_namespace
        self.kit = kit = Toolkit(
            client,
            diagnoser,
            ACTIONS,
            state_namespace=state_namespace,
            may_write=lambda: self._lease.held(),
            decisions=decisions,
        )
        self._unleased = Writer(client, lambda: policy.enforcing)
        self._lease: Lease = Lease(kit.reader, self._unleased, state_namespace, identity("clean"), monotonic)
        self._store = new_store(diagnoser)  # in place of a watch
        self.asides: list[Decided] = []  # about records that are no step of the plan
        self._aside = False
        self._refusals: dict[str, Decided] = {}  # the last, by UID
        self._done: set[Item] = set()  # of those that leave no record
        self._earlier: set[str] = set()  # the ids of the records that were there before
        kit.decisions.on_decision.append(self._note)

    async def plan(self, progress: Callable[[str, int], None] | None = None) -> Plan:
        """It only reads. Raises if the plan could not be carried out, for want of a right or of the lease."""
        kit, enforcing = self.kit, self.policy.enforcing
        await rights.require(
            kit.access,
            [*rights.to_plan(self._state), *(rights.to_keep_state(self._state) if enforcing else ())],
        )
        if enforcing:
            await self._lease.require_free()
        store, family = self._store, Family()
        # A dry run shows the very plan that enforcing would.
        self._worker = Worker(
            kit, replace(self.policy, mode="enforce"), Monitor(store, kit.diagnoser, kit.clock)
        )
        await kit.reader.read_all(store, family.note, progress)
        if refused := [each for each in store.sources().values() if each.status is Status.FORBIDDEN]:
            raise rights.lacking(", ".join(each.detail.removeprefix("grant ") for each in refused))
        for line in complaints(store.sources()).values():
            log.warning("%s", line)
        has_state = await kit.reader.get(NAMESPACES, "", self._state) is not None
        planner = Planner(self._worker, has_state=has_state)
        plan = await planner.plan(Survey(store, kit.diagnoser, kit.clock()), family)
        self._earlier = set(kit.records.known)
        for name, problem in kit.records.unreadable.items():
            log.warning("record %s is left as it is: %s", name, problem)
        if enforcing:
            await rights.require(kit.access, rights.to_carry_out(plan))
        return plan

    async def carry_out(self, plan: Plan, patience: float, advance: Callable[[int], None]) -> None:
        """`patience` is how long a step that stands still is waited for."""
        if plan.makes_namespace:
            if not plan.steps:
                return
            with contextlib.suppress(Conflict):
                await self._unleased.create(NAMESPACES, {"metadata": {"name": self._state}})
        async with self._leased():
            with self._as_aside():
                await self._look_after(plan)
            for batch in batches(plan.steps):
                if not self._lease.held():
                    raise ClaimwatchError(
                        "the Lease could not be renewed; nothing is lost, so run this again"
                    )
                await at_once(self._begin, batch)
                if not await self._settle(batch, patience) and batch[0].deed is not Deed.FINISH:
                    patience = min(patience, _WORN_PATIENCE)
                advance(len(batch))
            await self._await_provisioner(plan, min(patience, _PROVISIONER_PATIENCE))
            if self._refusals:
                # A use that a fresh look found must restart the waits, though it may be over by the next run.
                await self.kit.reader.read_all(self._store)
                with self._as_aside():
                    await self._protect()

    def results(self, plan: Plan) -> list[Result]:
        """As far as it has got."""
        records = self._records(plan.steps)
        return [
            result_of(item, records.get(item), self._refusals.get(item.target.uid), done=item in self._done)
            for item in plan.steps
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

    async def _look_after(self, plan: Plan) -> None:
        """The rest of a remediator's round. None of it removes anything or lets a disk go."""
        worker, reconciler = self._worker, self._worker.reconciler
        await worker.brakes.refresh()
        await worker.brakes.lift_acknowledged_halts(self.policy.rules)
        for rule in self.policy.rules:
            if why := plan.halts.get(rule.name):
                await worker.brakes.halt(rule, why)
        await self._protect()
        planned = {item.record.id for item in plan.steps if item.record}
        for record in list(self.kit.records.known.values()):
            waits = record.id in planned or awaits_purge(record, self.kit.clock())
            if not waits and reconciler.needs_work(record):
                await reconciler.carry_on(record, may_purge=False)

    async def _protect(self) -> None:
        await self._worker.notices.review()
        await self._worker.reconciler.keep_up()

    async def _begin(self, item: Item) -> None:
        worker = self._worker
        try:
            if item.record:
                await worker.reconciler.carry_on(item.record, may_purge=item.deed is Deed.PURGE)
            elif item.case and item.deed is Deed.CLOCK:
                worker.brakes.require_unpaused()
                await worker.start_clock(item.target, item.case)
            elif item.case:
                proof = await worker.recheck.afresh(item.target)
                if (deed_of(proof.case, proof.step), _terms(proof.case)) != (item.deed, _terms(item.case)):
                    raise Conflict("it is no longer as the plan showed it")
                await worker.act(proof, may_purge=False)
            self._done.add(item)
        except Exception as error:
            refusal = (
                Refusal(Reason.CHANGED, str(error)) if isinstance(error, Conflict) else as_refusal(error)
            )
            self.kit.decisions.refused(item.target, item.action, item.rule, refusal)

    async def _settle(self, batch: list[Item], patience: float) -> bool:
        """Sees their removals through. False if some are still under way."""
        reconciler = self._worker.reconciler
        while moving := list(filter(reconciler.in_motion, self._records(batch).values())):
            awaited = [record for record in moving if self.kit.clock() < record.changed + patience]
            if not (awaited and self._lease.held()):
                return False
            await asyncio.sleep(_POLL)
            await at_once(partial(reconciler.carry_on, may_purge=False), awaited)
        return True

    async def _await_provisioner(self, plan: Plan, patience: float) -> None:
        """So that the summary and the records can say which disks are freed. No later run may come."""
        known, reconciler = self.kit.records.known, self._worker.reconciler
        for key in [item.record.id for item in plan.steps if item.record and item.deed is Deed.PURGE]:
            ends, pause = self.kit.clock() + patience, 0.0
            while (record := known.get(key)) and record.let_go and not record.settled:
                if not self._lease.held() or (pause and self.kit.clock() >= ends):
                    patience = 0
                    break
                await asyncio.sleep(pause)
                await reconciler.carry_on(record, may_purge=False)
                pause = _POLL

    def _records(self, items: list[Item]) -> dict[Item, UndoRecord]:
        known = self.kit.records.known
        opened = {known[key].uid: known[key] for key in known.keys() - self._earlier}
        found = ((i, known.get(i.record.id) if i.record else opened.get(i.target.uid)) for i in items)
        return {item: record for item, record in found if record}

    def _note(self, decided: Decided) -> None:
        if self._aside:
            self.asides.append(decided)
        elif decided.outcome in (Outcome.REFUSED, Outcome.FAILED):
            self._refusals[decided.subject.uid] = decided


def _terms(case: Case) -> object:
    """What the person agreed to."""
    claims = {(claim.uid, claim.volume) for claim in case.claims}
    return case.rule, case.finding.verdict, case.finding.since, claims
