"""A plan and its results, for a person."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from claimwatch.diagnose.backups import NO_BACKUP
from claimwatch.model.holds import QUARANTINED
from claimwatch.model.text import counted, listed
from claimwatch.model.units import format_bytes, format_duration, format_time
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.admission import NAME as GUARD_NAME
from claimwatch.remediate.annotations import ACKNOWLEDGE_PREFIX, PAUSE
from claimwatch.remediate.clean import Cleanup, End, Result
from claimwatch.remediate.decisions import Decided, Outcome
from claimwatch.remediate.plan import Item, Plan
from claimwatch.remediate.policy.loose_ends import Unrecorded
from claimwatch.remediate.policy.rules import BY_HAND
from claimwatch.remediate.policy.waits import Step
from claimwatch.remediate.record import State, UndoRecord
from claimwatch.remediate.refusals import Reason

_BRAKES = (Reason.BUDGET, Reason.HALTED, Reason.PAUSED)
_WAITS = (Reason.TOO_EARLY, Reason.NOTICE_RUNNING)
_ACKNOWLEDGE_FOR = 12 * 3600
# What is said of it beforehand, and afterwards.
_WORDS = {
    Step.FINISH: ("Finish {}, begun earlier", "Finished {}, begun earlier"),
    Step.PURGE: ("Purge {}. This cannot be undone", "Purged {}"),
    Step.REMOVE: ("Remove {}, with undo", "Removed {}"),
    Step.MARK: ("Mark {}, for a later run to purge", "Marked {}"),
    Step.NOTICE: ("Give notice on {}, for a later run to remove", "Gave notice on {}"),
    Step.CLOCK: ("Start the clock on {}", "Started the clock on {}"),
}
_ENDS = {End.REFUSED: "kept", End.UNFINISHED: "not yet", End.FAILED: "failed"}
_UNFREED = {
    "purging": "Handed {} to the provisioner, which is still to delete the disks.",
    "retained": "Ended the undo window of {}, but the disks stay and are still billed.",
    "leaked": "Ended the undo window of {}, but the disks may have leaked.",
}


def by_team(plan: Plan, team_of: Callable[[Item], str]) -> dict[str, dict[Step, list[Item]]]:
    """Groups the steps. The team with the most bytes comes first."""
    teams = defaultdict[str, dict[Step, list[Item]]](dict)
    for item in plan.steps:
        teams[team_of(item)].setdefault(item.step or Step.FINISH, []).append(item)
    return dict(sorted(teams.items(), key=lambda team: -sum(i.bytes for i in chain(*team[1].values()))))


def plan_lines(plan: Plan, team_of: Callable[[Item], str]) -> Iterator[str]:
    for item in sorted(plan.left, key=label_of):
        yield _line(label_of(item), item, _obstacle(item))
    for item in plan.steps:
        unsaved = "; no backup is known" if item.case and item.case.backup == NO_BACKUP else ""
        yield _line(label_of(item), item, _terms(item) + unsaved)
        if (case := item.case) and item.step is not Step.CLOCK:
            backup = [] if case.backup in ("", NO_BACKUP) else [f"Backup: {case.backup}"]
            yield from (f"{'':11}{each}" for each in (*backup, *case.remarks))
        yield from (f"{'':11}DOUBT, which you overrule by going ahead: {each}" for each in item.doubts)
    yield from [""] if plan.left or plan.steps else []
    if len(teams := by_team(plan, team_of)) > 1:
        yield "By team:"
        for team, steps in teams.items():
            yield f"  {team}: {', '.join(f'{step} {_amount(items)}' for step, items in steps.items())}"
    for label, words in (("refused", "Refused"), ("wait", "Not due yet"), ("later", "Held by a brake")):
        if items := [item for item in plan.left if label_of(item) == label]:
            yield f"{words}: {_amount(items)}."
    for step in Step:
        if items := [item for item in plan.steps if item.step is step]:
            yield _WORDS[step][0].format(_amount(items)) + "."


class Wording:
    def __init__(
        self, state_namespace: str, access: Sequence[str], own_flags: Sequence[str], again: Sequence[str] = ()
    ) -> None:
        """Commands that it suggests take the flags in `access`, claimwatch's also `own_flags`, and a later
        `clean` also `again`."""
        self._again = shlex.join(["claimwatch", "clean", *again, *access, *own_flags])
        self._state = state_namespace
        self._kubectl = shlex.join(["kubectl", *access])
        self._flags = "".join(f" {shlex.quote(word)}" for word in (*access, *own_flags))

    def plan(self, run: Cleanup) -> Iterator[str]:
        """Words the plan. The steps come last, next to the question."""
        yield from plan_lines(run.plan, run.team_of)
        for each, goes in run.unrecorded:
            yield self._unrecorded(each, goes)
        for record in run.overdue:
            stuck = f"{record.kind} {record.namespace}/{record.name} has been {record.status} since"
            see = f"see claimwatch history{self._flags}"
            since = record.created if record.state is State.KEPT else record.changed
            yield f"{stuck} {format_time(since)}, and needs a person: {see}"
        for record in run.wanted_back:
            yield f"Bring back {record.kind} {record.namespace}/{record.name}, as its owner has asked."
        if not run.needs_consent:
            others = run.unrecorded or run.overdue or run.wanted_back
            yield "Nothing else to do now." if others else "Nothing to do now."
        elif run.makes_namespace:
            yield f"Create namespace {self._state}, for the undo records and the waits."
        if run.makes_guard:
            yield f"Create the admission policy {GUARD_NAME}, by which the API server guards the undo."
        if run.unguarded:
            yield f"Nothing can be removed, because {run.unguarded}."

    def _unrecorded(self, each: Unrecorded, goes: bool) -> str:
        name = each.volume.name
        size = format_bytes(each.volume.bytes or 0)
        found = f"Volume {name} ({size}) is in quarantine, but has no open record"
        if goes:
            return f"{found}: end its quarantine, and leave it Retain."
        until = f" It is promised until {format_time(each.until)}." if each.until else ""
        return (
            f"{found}, so no purge will free it.{until}"
            f" To get it back: claimwatch restore pv/{name}{self._flags}."
            f" To end its quarantine: {self._kubectl} annotate pv {name} {QUARANTINED}-"
        )

    def brakes(self, plan: Plan, now: float, *, has_state: bool) -> Iterator[str]:
        """Says what to do about each brake that holds work back."""
        held = {(i.refusal.reason, i.rule): i.refusal for i in reversed(plan.left) if i.refusal}
        annotate = f"{self._kubectl} annotate namespace {self._state}"
        if any(reason is Reason.PAUSED for reason, _ in held):
            yield f"Remediation is paused. To go on: {annotate} {PAUSE}-"
        for (reason, rule), refusal in sorted(held.items(), key=lambda pair: pair[0]):
            if reason is Reason.HALTED:
                yield f"Rule {rule} is halted: {refusal.detail.partition(';')[0]}, so it may be wrong."
                yield "If the lines marked `later` are right, acknowledge that and run this again:"
                yield from [] if has_state else [f"  {self._kubectl} create namespace {self._state}"]
                until = format_time(now + _ACKNOWLEDGE_FOR)
                yield f"  {annotate} --overwrite {ACKNOWLEDGE_PREFIX}{rule}={until}"
            elif reason is Reason.BUDGET:
                yield (
                    f"Rule {rule} has more to do than its budget allows. Run this again after"
                    f" {format_time(refusal.until or now)}, or raise budget.per_hour and"
                    " budget.bytes_per_hour in the rule."
                )

    def results(self, results: list[Result]) -> Iterator[str]:
        for result in results:
            if result.end in _ENDS:
                yield _line(_ENDS[result.end], result.item, result.why)
            elif result.record and (state := _unfreed(result)):
                yield _line(
                    state, result.item, "; ".join(filter(None, [result.record.note, *result.record.remains]))
                )
        done = [result for result in results if result.end is End.DONE]
        for step in Step:
            if items := [each.item for each in done if each.item.step is step and not _unfreed(each)]:
                yield _WORDS[step][1].format(_amount(items)) + "."
        for state, words in _UNFREED.items():
            if items := [each.item for each in done if _unfreed(each) == state]:
                yield words.format(_amount(items))
        if kept := [result.item for result in results if result.end is End.REFUSED]:
            yield f"Kept {_amount(kept)} after a fresh look."
        if undone := [result.item for result in results if result.end not in (End.DONE, End.REFUSED)]:
            yield f"Not done: {_amount(undone)}. The next run carries on."
        yield from self._next_run([result.item for result in done])
        yield from self._undo(done)

    def asides(self, asides: list[Decided]) -> Iterator[str]:
        for each in asides:
            label = {Outcome.FAILED: "failed", Outcome.REFUSED: "kept"}.get(each.outcome, each.reason)
            subject = each.subject
            over = isinstance(subject, UndoRecord) and subject.was_called_off and label == "kept"
            detail = f"its wait is called off: {each}" if over else each.detail
            name = "/".join(filter(None, (subject.namespace, subject.name)))
            yield f"  {label:8} {subject.kind} {name}: {detail}"

    def _next_run(self, done: list[Item]) -> Iterator[str]:
        waits = [item.case.rule.notice for item in done if item.case and item.step is Step.NOTICE]
        waits += [item.case.rule.after for item in done if item.case and item.step is Step.CLOCK]
        if waits:
            yield f"Run this again in {format_duration(min(waits))}, when the first of those waits has ended."

    def _undo(self, done: list[Result]) -> Iterator[str]:
        kept = [each.record for each in done if each.record and each.item.step is not Step.PURGE]
        if not kept:
            return
        until = format_time(min(record.keep_until or 0 for record in kept))
        yield f"The disks are kept, and billed, until {until} at least. A run after that purges them:"
        yield f"  {self._again}"
        if retained := [v.name for r in kept for v in r.volumes if r.policy_at_purge(v) != "Delete"]:
            yield f"But Retain keeps {listed('volume', retained)} even then. To free such a disk afterwards:"
            yield f"  claimwatch remove {shlex.quote(f'pv/{retained[0]}')}{self._flags}"
        yield "To list all that can come back, and to undo one:"
        yield f"  claimwatch history{self._flags}"
        for record in {record.action: record for record in kept}.values():
            resource = ACTIONS[record.action].resource
            words = [f"{resource.shown_as}/{record.name}", "-n", record.namespace]
            # The API server checks nothing in a volume's claimRef.
            words += ["--as", record.claims[0].name] if not resource.namespaced else []
            yield f"  claimwatch restore {shlex.join(words)}{self._flags}"


def _unfreed(result: Result) -> str | None:
    """Returns the word that `history` has for a purge that is done, unless that is `purged`."""
    if result.record is None or (result.item.step, result.end) != (Step.PURGE, End.DONE):
        return None
    state = result.record.outcome if result.record.state is State.PURGED else "purging"
    return state if state in _UNFREED else None


def label_of(item: Item) -> str:
    if item.refusal is None:
        return str(item.step)
    reason = item.refusal.reason
    return "later" if reason in _BRAKES else "wait" if reason in _WAITS else "refused"


def _obstacle(item: Item) -> str:
    assert item.refusal
    purge = "its purge: " if item.step is Step.PURGE else ""
    if item.refusal.reason in (*_BRAKES, Reason.UNGUARDED):  # these are explained once, at the end
        return f"{purge}{item.refusal.reason}"
    return f"{purge}{item.refusal.reason}: {item.refusal.detail}"


def _terms(item: Item) -> str:
    if record := item.record:
        if item.step is Step.FINISH:
            return f"it is {record.stage}"
        disks, noun = (record.volumes, "volume") if record.volumes else (record.other_disks, "content")
        stay = [each.name for each in disks if record.policy_at_purge(each) != "Delete"]
        return "its undo window has ended" + (f", but Retain keeps {listed(noun, stay)}" if stay else "")
    assert item.case
    rule, storage = item.case.rule, item.case.storage
    if item.step is Step.CLOCK:
        return f"it must stay so for {format_duration(rule.after)}"
    if item.step is Step.NOTICE:
        return f"its owner has {format_duration(rule.notice)} to object"
    terms = [f"undo for {format_duration(rule.keep_for)}"]
    if owned := [claim.name for claim in storage.owned if claim is not item.case.subject]:
        terms.append(f"with {listed('claim', owned)}")
    if shared := [claim.name for claim in storage.shared]:
        terms.append(f"with shared {listed('claim', shared)} if it is the last to use that")
    if storage.files_on and not rule.snapshot_class:
        terms.append("but its files are discarded")
    return ", ".join(terms)


def _line(label: str, item: Item, detail: str) -> str:
    resource = item.action.resource
    named = (
        f"{resource.shown_as}/{item.target.name} {'in' if resource.namespaced else 'from'} {item.namespace}"
    )
    rule = item.rule if item.rule == BY_HAND else f"rule {item.rule}"
    return f"  {label:8} {named}: {format_bytes(item.bytes)}, {item.verdict}, {rule}; {detail}"


def _amount(items: Sequence[Item]) -> str:
    nouns = {item.action.noun for item in items}
    noun = nouns.pop() if len(nouns) == 1 else "object"
    return f"{counted(len(items), noun)} ({format_bytes(sum(item.bytes for item in items))})"
