"""Uses that a verdict's date does not show. They start the waits again, in this run and in later ones."""

import contextlib
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TypeVar

from claimwatch.cluster.store import Store
from claimwatch.diagnose.idle import REMOVABLE_IF_IDLE
from claimwatch.diagnose.sharing import seen_mounted
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.verdicts import Cause, Finding, Ref, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.last_use import LastUse
from claimwatch.platforms.devworkspace import DevWorkspaces
from claimwatch.remediate.actions.registry import ACTIONS, SUBJECTS
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.ledger import MOST_USES, StoredUses
from claimwatch.remediate.plan import Item, action_on
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.scope import rules_covering
from claimwatch.remediate.policy.waits import life_of, stride_of, used_since
from claimwatch.remediate.refusals import Reason
from claimwatch.remediate.writes import Conflict

log = logging.getLogger(__name__)
Noted = TypeVar("Noted")


def sees_every_subject(store: Store) -> bool:
    return all(store.health(each.key).up for each in SUBJECTS)


@contextlib.contextmanager
def sparing_the_rest(doing: str, ref: Ref) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # one odd object must not stop all other work
        log.warning("cannot %s of %s/%s: %s", doing, ref.namespace, ref.name, error)


class Uses:
    def __init__(self, cluster: Cluster, policy: Policy, known: Store, watched: LastUse | None) -> None:
        self._cluster = cluster
        self._policy = policy
        self._store = known
        self._seen: dict[Ref, float] = {}  # since the last review, each with when it had a user, or 0
        self._mounted: dict[Ref, float] = {}  # the claims that a pod has had since then, and when
        self._swept: dict[Ref, Finding] = {}
        self.last = watched.by_uid if watched else {}
        self.unstored: dict[str, float] = {}  # by UID, those that a later run must know of
        self.stored = StoredUses(cluster.reader, cluster.writer, cluster.install)
        if watched:
            watched.on_use.append(self.heed_pod)

    async def refresh(self) -> None:
        await self.stored.refresh()
        self.count(self.stored.entries)

    def count(self, uses: Mapping[str, float]) -> None:
        """Takes uses by UID, for as long as this process runs."""
        self.last |= {uid: at for uid, at in uses.items() if at > self.last.get(uid, 0)}

    async def remember(self, uses: Mapping[str, float]) -> None:
        self.count(uses)
        self.unstored |= uses
        await self.store()

    async def store(self) -> None:
        """Stores what a review has found, and what an earlier write has failed to store."""
        if self.unstored:
            store, storing = self._store, dict(self.unstored)
            present = {each.uid for kind in SUBJECTS for each in store.every(kind.key)}
            with contextlib.suppress(Conflict):  # with a leader that is stepping down
                await self.stored.add(storing, present if sees_every_subject(store) else None)
                self.unstored = dict(self.unstored.items() - storing.items())

    def heed(self, item: Item) -> None:
        """Notes an object that was left, since what kept it may be gone by the next run, with its traces."""
        if item.finding and item.refusal and (item.rule or item.user):
            wanted = item.user or item.refusal.reason is Reason.NAMESAKE
            self._saw(item.finding.ref, self._cluster.clock() if wanted else 0)

    def heed_pod(self, ref: Ref) -> None:
        if ref.resource == CLAIMS.key:
            self._mounted[ref] = self._cluster.clock()

    def sweep(self, findings: Iterable[Finding]) -> None:
        """Notes every object, also those in no plan and no alert. Another policy may come to take them."""
        for finding in (each for each in findings if each.resource in SUBJECTS):
            if finding.resource is CLAIMS and finding.state is State.IN_USE:
                self.heed_pod(finding.ref)
            else:
                self._swept[finding.ref] = finding

    def _saw(self, ref: Ref, at: float) -> None:
        self._seen[ref] = max(self._seen.get(ref, 0), at)

    def review(self) -> None:
        """Counts all that was seen since the last review, and finds what is to be stored."""
        cluster, records = self._cluster, tuple(self._cluster.records.known.values())
        reading = Reading(
            self._store, cluster.diagnoser, cluster.clock(), records=records, last_use=self.last
        )
        for name, at in seen_mounted(self._store, reading.now).items():
            for ref in _on_volume(name, reading):
                self._saw(ref, min(at, reading.now))
        _drain(self._mounted, partial(self._heed_mount, reading))
        _drain(self._swept, partial(self._heed_swept, reading))
        _drain(self._seen, partial(self._weigh, reading))

    def _heed_mount(self, reading: Reading, ref: Ref, at: float) -> None:
        """Only a run's or a workspace's end can date a verdict from before the claim's last pod."""
        if not (claim := self._store.get(*ref)):
            return
        outlived = _has_outlived_a_run(claim, reading)
        if outlived or claim.owners:  # not a shared claim, whose pods may be the operator's
            self.count({claim.uid: at})
        if outlived:
            self._saw(ref, 0)
        for each, workspace in reading.workspaces_of(claim):
            if not workspace.running:
                self._saw(each, 0)

    def _heed_swept(self, reading: Reading, ref: Ref, finding: Finding) -> None:
        """Counts a claim's user, if the claim could later go by a date from before that user went."""
        claim = self._store.get(*ref)
        if isinstance(claim, Claim) and finding.state is State.PARKED:
            # A stopped DevWorkspace parks its claim, whose every use counts against its own prune.
            if DevWorkspaces().recognises(claim) or not (
                claim.unused_since or _has_outlived_a_run(claim, reading)
            ):
                return
            unheld = reading.but_for_holds(ref) if finding.cause is Cause.HELD else finding
            has_user = unheld and unheld.state is State.PARKED and unheld.cause not in REMOVABLE_IF_IDLE
            self._saw(ref, reading.now if has_user else 0)
        elif finding.since:
            self._saw(ref, 0)

    def _weigh(self, reading: Reading, ref: Ref, seen: float) -> None:
        finding, subject = reading.finding(ref), self._store.get(*ref)
        if not (finding and finding.resource in SUBJECTS):
            return
        life = life_of(subject, reading.view(), reading.diagnoser.context, self.last)
        passing = action_on(finding.kind).last_passing_use(subject, reading)
        if (at := max(seen, passing, used_since(finding, life))) and at >= (finding.since or 0):
            self.count({finding.uid: at})
            rules = rules_covering(self._policy.rules, ACTIONS, finding, self._store)
            stride = stride_of(min((each.after for each in rules if each.after), default=math.inf))
            # What only another policy may need must not crowd out this one's.
            has_room = rules or len(self.stored.entries) + len(self.unstored) < MOST_USES / 2
            earlier = self.stored.entries.get(finding.uid)
            if at > earlier + stride if earlier else has_room:
                self.unstored[finding.uid] = at


def _drain(noted: dict[Ref, Noted], heed: Callable[[Ref, Noted], None]) -> None:
    while noted:
        ref, value = noted.popitem()
        with sparing_the_rest("look for uses", ref):
            heed(ref, value)


def _has_outlived_a_run(claim: Claim, reading: Reading) -> bool:
    return any(each.has_outlived_a_run(claim, reading.view()) for each in reading.diagnoser.platforms)


def _on_volume(name: str, reading: Reading) -> Iterator[Ref]:
    """Yields the volume's claim and that claim's workspaces, or else the volume."""
    volume = reading.store.get(VOLUMES.key, "", name)
    if not (volume and volume.claim and volume.phase == "Bound"):
        yield Ref(VOLUMES.key, "", name)
    elif claim := reading.store.get(CLAIMS.key, volume.claim.namespace, volume.claim.name):
        yield Ref(CLAIMS.key, claim.namespace, claim.name)
        yield from (ref for ref, _ in reading.workspaces_of(claim))
