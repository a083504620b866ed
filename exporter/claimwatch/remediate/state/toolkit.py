"""The collaborators that every step of an action, a purge or a restore works with."""

from collections.abc import Callable
from functools import partial
from typing import TextIO

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.store import Store
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.records import Marked
from claimwatch.model.resources import Resource
from claimwatch.model.verdicts import Finding, Ref
from claimwatch.monitor.survey import Survey
from claimwatch.remediate.api.access import Access
from claimwatch.remediate.api.cohort import meet
from claimwatch.remediate.api.reads import Reader
from claimwatch.remediate.api.together import Together
from claimwatch.remediate.api.writes import Subject, Writer
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.state.decision_log import DecisionLog
from claimwatch.remediate.state.look import Look
from claimwatch.remediate.state.quarantine import Quarantine
from claimwatch.remediate.state.records import RecordStore


class Toolkit:
    def __init__(
        self,
        client: ApiClient,
        diagnoser: Diagnoser,
        actions: Actions,
        *,
        state_namespace: str,
        may_write: Callable[[], bool],
        decisions: TextIO,
    ) -> None:
        self.diagnoser = diagnoser
        self.actions = actions
        self.clock = clock = client.clock
        self._subjects = {action.resource.kind: action.resource for action in actions.values()}
        self.reader = Reader(client, diagnoser)
        self._looks: Together[Ref, Look] = Together(partial(Look.take, self.reader))
        self.access = Access(client)
        self.writer = Writer(client, may_write)
        self.records = RecordStore(self.reader, self.writer, state_namespace, clock, actions)
        self.quarantine = Quarantine(self.reader, self.writer)
        self.decisions = DecisionLog(decisions, self.writer, clock, self.resource_of)

    async def look(self, namespace: str, *wanted: Ref) -> Look:
        await meet()
        return await self._looks(namespace, *wanted)

    def resource_of(self, subject: Subject) -> Resource[Marked]:
        return self._subjects[subject.kind]

    def ref_of(self, subject: Subject) -> Ref:
        resource = self.resource_of(subject)
        return Ref(resource.key, subject.namespace if resource.namespaced else "", subject.name)

    def diagnose(self, store: Store, ref: Ref) -> Finding | None:
        return Survey(store, self.diagnoser, self.clock()).finding(ref)
