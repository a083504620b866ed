"""What a policy would do to the cluster as it is now, for `scan --policy`."""

from msgspec import Struct

from claimwatch.cluster.store import Store
from claimwatch.model.text import counted, printable
from claimwatch.model.units import format_bytes, format_duration, format_time
from claimwatch.model.verdicts import Finding
from claimwatch.monitor.survey import Survey
from claimwatch.remediate.policy.eligibility import ACTIONS, build_case, check_volumes, rule_for, under
from claimwatch.remediate.policy.halt import count_matches
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.policy.waits import Step, marks_on, next_step
from claimwatch.remediate.refusals import Reason, Refusal


class Entry(Struct, frozen=True):
    kind: str
    namespace: str
    name: str
    uid: str
    verdict: str
    bytes: int | None
    reason: str | None = None  # why it is refused
    detail: str | None = None


class RulePreview(Struct):
    name: str
    action: str
    in_scope: int
    matching: int
    would_halt: bool
    bytes: int = 0
    would_go: list[Entry] = []
    refused: list[Entry] = []


class Preview(Struct):
    mode: str
    rules: list[RulePreview]


def preview(policy: Policy, survey: Survey) -> Preview:
    """The budget, the pause and a stored halt are not shown: they only decide when."""
    findings = [finding for finding in survey.findings if finding.kind in ACTIONS]
    findings.sort(key=lambda each: (each.since is None, each.since, each.ref))
    results = {}
    for rule in policy.rules:
        matches = count_matches(rule, findings, survey.store, survey.now)
        results[rule.name] = RulePreview(rule.name, rule.action, *matches, matches.halts(rule))
    for finding in findings:
        try:
            rule, entry = _judge(policy, finding, survey.store, survey.now)
        except Refusal as refusal:
            # A claim that is simply in use is no refusal worth a line. Nor is one that no rule covers.
            if refusal.rule and refusal.reason is not Reason.VERDICT_CHANGED:
                results[refusal.rule].refused.append(
                    _entry(finding, finding.bytes, refusal.reason, refusal.detail)
                )
        else:
            results[rule.name].would_go.append(entry)
            results[rule.name].bytes += entry.bytes or 0
    return Preview(policy.mode, list(results.values()))


def _judge(policy: Policy, finding: Finding, store: Store, now: float) -> tuple[Rule, Entry]:
    rule = rule_for(policy, finding, store, now)
    case = build_case(rule, finding, store, now)
    check_volumes(case, store, now)
    with under(rule):
        if case.bytes > rule.budget.bytes_per_hour:
            raise Refusal(Reason.TOO_LARGE, f"{format_bytes(case.bytes)} is more than bytes_per_hour")
        try:
            step = next_step(case, marks_on(case.subject), None, now)
        except Refusal as wait:
            if wait.reason is not Reason.NOTICE_RUNNING:
                raise
            return rule, _entry(
                finding, case.bytes, None, f"when its notice ends, at {format_time(wait.until or now)}"
            )
    waits = []
    if step is Step.MARK_FIRST_SEEN:
        waits.append(f"{format_duration(rule.after)} from its first alert")
    if step is not Step.REMOVE and rule.notice:
        waits.append(f"a notice of {format_duration(rule.notice)}")
    return rule, _entry(finding, case.bytes, None, f"after {' and '.join(waits)}" if waits else None)


def _entry(finding: Finding, size: int | None, reason: str | None, detail: str | None) -> Entry:
    return Entry(
        finding.kind, finding.namespace, finding.name, finding.uid, finding.verdict, size, reason, detail
    )


def preview_lines(result: Preview) -> list[str]:
    lines = [f"Policy in mode {result.mode}, with {counted(len(result.rules), 'rule')}"]
    for rule in result.rules:
        going = f"{counted(len(rule.would_go), 'object')} would go ({format_bytes(rule.bytes)})"
        lines.append(f"{rule.name} ({rule.action}): {going}, {len(rule.refused)} refused")
        if rule.would_halt:
            lines.append(
                f"  It would halt first: {rule.matching} of the {rule.in_scope} objects in scope match."
            )
        for entry in rule.would_go:
            facts = filter(None, (entry.verdict, format_bytes(entry.bytes or 0), entry.detail))
            lines.append(f"  go       {entry.namespace}/{entry.name}: {', '.join(facts)}")
        lines += [f"  refused  {e.namespace}/{e.name}: {e.reason}: {e.detail}" for e in rule.refused]
    return [printable(line) for line in lines]
