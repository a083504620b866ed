"""Putting first-seen marks and notices on objects, and taking them off once they no longer stand."""

import asyncio
import logging
from typing import NamedTuple

from claimwatch.cluster.store import Change
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Marked
from claimwatch.model.verdicts import Cause, Finding, Ref, State
from claimwatch.monitor.monitor import Monitor
from claimwatch.remediate.manifests import Manifest, annotations_of, marks_of
from claimwatch.remediate.policy.eligibility import home_of, rule_for, rules_covering
from claimwatch.remediate.policy.marks import Marks, is_marked, keys_of, marks_on, standing
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.waits import last_use_of, latest
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.toolkit import Toolkit

log = logging.getLogger(__name__)


class Deadline(NamedTuple):
    home: str  # its namespace, or where a volume's claim was
    uid: str
    at: float


class Notices:
    def __init__(self, kit: Toolkit, policy: Policy, monitor: Monitor, wake: asyncio.Event) -> None:
        self._kit = kit
        self._policy = policy
        self._store = monitor.store
        self._last_use = monitor.last_use.by_uid
        self._wake = wake
        self._install = kit.records.namespace
        self._subjects = {action.resource.key for action in kit.actions.values()}
        self._marked: set[Ref] = set()
        self.simulated: dict[Ref, Marks] = {}  # a dry run keeps its marks here
        self.deadlines: dict[Ref, Deadline] = {}  # of each real notice
        monitor.store.on_change.append(self._changed)
        monitor.last_use.on_use.append(self._used)

    def _changed(self, change: Change) -> None:
        if change.ref.resource in self._subjects:
            self._marked.discard(change.ref)
            if isinstance(change.new, Marked) and is_marked(change.new):
                self._marked.add(change.ref)

    def _used(self, ref: Ref) -> None:
        if ref in self._marked:
            self._wake.set()  # so that a restart cannot come between the use and the mark's removal

    def on(self, ref: Ref, subject: Marked) -> Marks:
        return self.simulated.get(ref) or marks_on(subject, self._install)

    async def put(self, finding: Finding, manifest: Manifest, marks: Marks) -> None:
        if not self._policy.enforcing:
            self.simulated[finding.ref] = marks
            return
        keys = keys_of(annotations_of(manifest), self._install)
        values = {key: mark.encode() if mark else None for key, mark in zip(keys, marks, strict=True)}
        await self._kit.writer.annotate(self._kit.resource_of(finding), manifest, values)
        self._export(finding, marks)

    async def review(self) -> None:
        for ref in self.deadlines.keys() - self._marked:
            del self.deadlines[ref]
        for ref in [*(self._marked | self.simulated.keys())]:
            try:
                await self._review(ref)
            except Exception as error:  # one odd object must not stop all other work
                log.warning("cannot withdraw the marks on %s/%s: %s", ref.namespace, ref.name, error)

    def without_rule(self) -> list[Finding]:
        """Those whose marks `review` would take off only because the policy does not name them."""
        findings = filter(None, (self._kit.diagnose(self._store, ref) for ref in sorted(self._marked)))
        return [each for each in findings if self._is_waiting(each) and not self._is_named(each)]

    def _is_waiting(self, finding: Finding) -> bool:
        marks = self.on(finding.ref, self._store.get(*finding.ref))
        return any(mark and mark.by for mark in standing(marks, finding, None, self._kit.clock()))

    def _is_named(self, finding: Finding) -> bool:
        covering = rules_covering(self._policy.rules, self._kit.actions, finding, self._store)
        return any(rule.names(finding.verdict) for rule in covering)

    async def _review(self, ref: Ref) -> None:
        subject, finding = self._store.get(*ref), self._kit.diagnose(self._store, ref)
        if subject is None or finding is None:
            self.simulated.pop(ref, None)
            return
        marks = self.on(ref, subject)
        kept = self._still_standing(marks, finding)
        self._export(finding, kept if self._covers(finding) else Marks())
        if kept == marks or (subject.deleted is not None and self._policy.enforcing):
            return
        manifest = await self._kit.reader.same(
            self._kit.resource_of(finding), ref.namespace, ref.name, subject.uid
        )
        # The watch may not have shown a newer mark yet.
        if manifest and self.on(ref, marks_of(manifest)) == marks:
            await self.put(finding, manifest, kept)
            carried_out = finding.cause is Cause.QUARANTINED
            if marks.notice and not kept.notice and self._policy.enforcing and not carried_out:
                await self._kit.decisions.announce(finding, "NoticeWithdrawn", "It will not be removed.")

    def _still_standing(self, marks: Marks, finding: Finding) -> Marks:
        created = self._store.get(*finding.ref).created
        last_use = latest(created, last_use_of(finding, self._store, self._last_use))
        try:
            rule_for(self._policy, self._kit.actions, finding, self._store, self._kit.clock())
        except Refusal as refusal:
            if refusal.reason is Reason.NO_RULE:  # an unsigned mark is then some other install's
                return Marks(*(mark if mark and mark.by is None else None for mark in marks))
            if refusal.reason is not Reason.SOURCE_DOWN and finding.state is not State.UNKNOWN:
                return Marks()
            # Being unable to see restarts no wait, but a use that was seen does.
            return Marks(*(mark if mark and mark.made >= (last_use or 0) else None for mark in marks))
        return standing(marks, finding, last_use, self._kit.clock())

    def _covers(self, finding: Finding) -> bool:
        blind = self._store.blind_spot(NAMESPACES.key, "")
        return bool(blind or rules_covering(self._policy.rules, self._kit.actions, finding, self._store))

    def _export(self, finding: Finding, marks: Marks) -> None:
        if marks.deadline and self._policy.enforcing:
            self.deadlines[finding.ref] = Deadline(home_of(finding, self._store), finding.uid, marks.deadline)
        else:
            self.deadlines.pop(finding.ref, None)
