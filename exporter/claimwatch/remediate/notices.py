"""Putting clocks and notices on objects, and taking them off once they no longer stand."""

import math
from collections.abc import Callable
from typing import NamedTuple

from claimwatch.cluster.store import Change, Store
from claimwatch.diagnose.view import View
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.notices import Timer
from claimwatch.model.records import Labelled
from claimwatch.model.verdicts import Cause, Finding, Ref, State
from claimwatch.monitor.last_use import LastUse
from claimwatch.monitor.survey import Survey
from claimwatch.remediate.actions.registry import ACTIONS, SUBJECTS
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.ledger import Ledger, digest
from claimwatch.remediate.manifests import Manifest, annotations_of, labelling_of
from claimwatch.remediate.plan import Item
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.scope import namespace_of, rule_for, rules_covering
from claimwatch.remediate.policy.waits import (
    Timers,
    has_timers,
    keys_of,
    latest,
    life_of,
    reach_of,
    timers_on,
)
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.uses import Uses, sees_every_subject, sparing_the_rest

_WITHDRAW = "withdraw the notice or clock"
_SIGNS_OF_INTEREST = (Reason.IN_USE, Reason.MAY_BE_SHARED, Reason.HELD)
_WATCH_LAG = 60  # after which the watch has surely shown a new timer


class Deadline(NamedTuple):
    namespace: str  # its own, or where a volume's claim was
    uid: str
    at: float


class Notices:
    def __init__(
        self,
        cluster: Cluster,
        policy: Policy,
        known: Store,
        uses: Uses,
        last_use: LastUse | None,
        wake: Callable[[], None],
    ) -> None:
        self._cluster = cluster
        self._policy = policy
        self._store = known
        self._wake = wake
        self._subjects = {each.key for each in SUBJECTS}
        self._timed: set[Ref] = set()
        self._uses = uses
        self.ledger = Ledger(cluster.reader, cluster.writer, cluster.install)
        self.deadlines: dict[Ref, Deadline] = {}
        known.on_change.append(self._changed)
        if last_use:
            last_use.on_use.append(self._used)

    def _changed(self, change: Change) -> None:
        if change.ref.resource in self._subjects:
            self._timed.discard(change.ref)
            if isinstance(change.new, Labelled) and has_timers(change.new):
                self._timed.add(change.ref)

    def _used(self, ref: Ref) -> None:
        if ref in self._timed:
            self._wake()  # so that a restart cannot come between the use and the timer's removal

    def _on(self, ref: Ref, subject: Labelled) -> Timers:
        return timers_on(subject, self._cluster.install)

    def _under_review(self) -> set[Ref]:
        return set(self._timed)

    def heed_user(self, item: Item) -> None:
        """Counts what only a guard has seen as a use, so that the next review withdraws the notice."""
        if item.finding and item.refusal and (item.user or item.refusal.reason in _SIGNS_OF_INTEREST):
            subject = self._store.get(*item.finding.ref)
            if subject and self._on(item.finding.ref, subject).notice:
                self._uses.count({item.finding.uid: self._cluster.clock()})

    async def enlist(self, timers: list[Timer]) -> None:
        """Puts new timers in the ledger, which comes before their annotations."""
        await self.ledger.add(timers)

    async def start(self, finding: Finding, manifest: Manifest, timer: Timer) -> None:
        """Puts a notice or a clock on the object."""
        timers = self._on(finding.ref, labelling_of(manifest))
        if timer.deadline:
            timers = timers._replace(notice=timer)
        else:  # a notice that stands is another policy's
            timers = Timers(timer, None if timers.has_lapsed(self._cluster.clock()) else timers.notice)
        await self._put(finding, manifest, timers)

    async def _put(self, finding: Finding, manifest: Manifest, timers: Timers) -> None:
        keys = keys_of(annotations_of(manifest), self._cluster.install)
        values = {key: timer.encode() if timer else None for key, timer in zip(keys, timers, strict=True)}
        await self._cluster.writer.annotate(self._cluster.resource_of(finding), manifest, values)
        self._export(finding, timers)

    async def review(self) -> None:
        """Takes the timers that no longer stand out of the ledger, and then off their objects."""
        await self.ledger.refresh()
        now, standing, fallen = self._cluster.clock(), set[Timer | None](), []
        self.deadlines.clear()
        for ref in self._under_review():
            subject = self._store.get(*ref)
            timers = kept = self._on(ref, subject)
            with sparing_the_rest(_WITHDRAW, ref):
                if finding := Survey(self._store, self._cluster.diagnoser, now).finding(ref):
                    kept = self._still_standing(timers, finding, subject)
                    self._export(finding, kept)
                    fallen += [(finding, subject, timers, kept)] if kept != timers else []
            standing.update(kept)
        await self._strike_out(standing, {each for _, _, timers, _ in fallen for each in timers} - standing)
        for finding, subject, timers, kept in fallen:
            with sparing_the_rest(_WITHDRAW, finding.ref):
                await self._withdraw(finding, subject, timers, kept)

    async def _strike_out(self, standing: set[Timer | None], fallen: set[Timer | None]) -> None:
        """Keeps in the ledger only what stands, or what may be on an object that cannot be seen yet."""
        seen, gone = ({digest(each) for each in timers if each} for timers in (standing, fallen))
        young = self._cluster.clock() - _WATCH_LAG if sees_every_subject(self._store) else -math.inf
        entries = self.ledger.entries.items()
        await self.ledger.save(
            {key: at for key, at in entries if key in seen or (key not in gone and at > young)}
        )

    async def _withdraw(self, finding: Finding, subject: Labelled, timers: Timers, standing: Timers) -> None:
        manifest = await self._cluster.current(finding) if subject.deleted is None else None
        # The watch may not have shown a newer timer yet.
        if manifest and self._on(finding.ref, labelling_of(manifest)) == timers:
            await self._put(finding, manifest, standing)
            if timers.notice and not standing.notice and finding.cause is not Cause.QUARANTINED:
                await self._cluster.decisions.announce(finding, "NoticeWithdrawn", "It will not be removed.")

    def _still_standing(self, timers: Timers, finding: Finding, subject: Labelled) -> Timers:
        now = self._cluster.clock()
        life = life_of(subject, View(self._store, now), self._cluster.diagnoser.context, self._uses.last)
        life = life._replace(last_use=latest(subject.created, life.last_use))
        if (
            finding.state is State.UNKNOWN
        ):  # being unable to see restarts no wait, but a use that was seen does
            return Timers(*(each if each and each.made >= (life.last_use or 0) else None for each in timers))
        try:
            rule_for(self._policy, ACTIONS, finding, self._store, now)
        except Refusal as refusal:
            if refusal.reason is Reason.HELD or timers.has_lapsed(now):
                return Timers()
        # Another policy's stay until they lapse. Ours go if the object has left their rule's reach.
        rules, seen = self._policy.rules, not self._store.blind_spot(NAMESPACES.key, "")
        left = {*map(reach_of, rules)} - {
            *map(reach_of, rules_covering(rules, ACTIONS, finding, self._store))
        }
        timers = Timers(*(None if each and seen and each.rule in left else each for each in timers))
        return timers.standing(finding, life, now)

    def _export(self, finding: Finding, timers: Timers) -> None:
        store, deadline = self._store, timers.listed_in(self.ledger).deadline
        if deadline and (
            store.blind_spot(NAMESPACES.key, "")
            or rules_covering(self._policy.rules, ACTIONS, finding, store)
        ):
            self.deadlines[finding.ref] = Deadline(namespace_of(finding, store), finding.uid, deadline)
        else:
            self.deadlines.pop(finding.ref, None)
