"""What a policy would do to the cluster as it is now, for `scan --policy` and for the plan of `clean`."""

from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

from msgspec import Struct

from claimwatch.diagnose.sharing import Sharers, sharers
from claimwatch.model.claims import CLAIMS
from claimwatch.model.mentions import Mentions, gaps
from claimwatch.model.text import counted, printable
from claimwatch.model.units import format_bytes, format_duration, format_time
from claimwatch.model.verdicts import Finding, Ref, State
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.monitor.survey import Survey
from claimwatch.remediate.policy.case import Actions
from claimwatch.remediate.policy.eligibility import Decision, decide, home_of
from claimwatch.remediate.policy.evidence import Evidence
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.halt import Matches, count_matches
from claimwatch.remediate.policy.rules import Policy
from claimwatch.remediate.policy.waits import Step
from claimwatch.remediate.refusals import Reason, Refusal

Search = Callable[[Collection[Ref]], Awaitable[Mentions]]


class Entry(Struct, frozen=True):
    kind: str
    namespace: str
    name: str
    uid: str
    verdict: str
    bytes: int | None
    reason: str | None = None  # why it is refused
    detail: str | None = None

    @property
    def title(self) -> str:
        return f"{self.namespace or VOLUMES.shown_as}/{self.name}"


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
    unsearched: list[str]  # custom kinds


class Judgement(NamedTuple):
    # Oldest first, each with the namespace that its rule covers.
    answers: list[tuple[Finding, str, Decision | Refusal]]
    matches: dict[str, Matches]  # by rule


async def whole_evidence(survey: Survey, family: Family, search: Search) -> tuple[Evidence, set[str]]:
    """From one reading of the cluster. With it come the custom kinds that could not be searched."""
    store = survey.store
    shared = sharers(store, store.every(VOLUMES.key))

    async def read_disks(_: Collection[str]) -> Sharers:
        return shared

    # One search for every claim that a rule might take, in place of one for each.
    in_use = {each.ref for each in survey.findings if each.state is State.IN_USE}
    claims = [each for each in store.refs([CLAIMS.key]) if each not in in_use]
    former = (each.claim for each in store.every(VOLUMES.key) if each.claim and each.phase == "Released")
    mentions = await search([*claims, *(Ref(CLAIMS.key, each.namespace, each.name) for each in former)])

    async def searched(_: Collection[Ref]) -> Mentions:
        return mentions

    evidence = Evidence(store, survey.diagnoser, survey.now, family, read_disks=read_disks, search=searched)
    return evidence, mentions.unsearched


async def judge(policy: Policy, actions: Actions, survey: Survey, evidence: Evidence) -> Judgement:
    subjects = {actions[rule.action].resource for rule in policy.rules}
    findings = [finding for finding in survey.findings if finding.resource in subjects]
    findings.sort(key=lambda each: (each.since is None, each.since, each.ref))
    judgement = Judgement([], {})
    for rule in policy.rules:
        judgement.matches[rule.name] = count_matches(rule, actions, findings, survey.store, survey.now)
    for finding in findings:
        home = home_of(finding, survey.store)
        try:
            judgement.answers.append((finding, home, await decide(policy, actions, finding, evidence)))
        except Refusal as refusal:
            # A claim that is simply in use is no refusal worth a line. Nor is one that no rule covers.
            if refusal.rule and refusal.reason is not Reason.VERDICT_CHANGED:
                judgement.answers.append((finding, home, refusal))
    return judgement


async def preview(
    policy: Policy, actions: Actions, survey: Survey, family: Family, search: Search
) -> Preview:
    """The budget, the pause and a stored halt are not shown: they only decide when."""
    evidence, unsearched = await whole_evidence(survey, family, search)
    answers, matches = await judge(policy, actions, survey, evidence)
    results = {
        rule.name: RulePreview(rule.name, rule.action, *matches[rule.name], matches[rule.name].halts(rule))
        for rule in policy.rules
    }
    for finding, _, answer in answers:
        if isinstance(answer, Refusal):
            results[answer.rule].refused.append(_entry(finding, finding.bytes, answer.reason, answer.detail))
        else:
            result = results[answer.case.rule.name]
            result.would_go.append(_entry(finding, answer.case.bytes, None, _conditions(answer)))
            result.bytes += answer.case.bytes
    return Preview(policy.mode, list(results.values()), sorted(unsearched))


def _conditions(decision: Decision) -> str | None:
    (case, step, deadline), waits, parts = decision, [], []
    if step is Step.MARK_FIRST_SEEN:
        waits.append(f"{format_duration(case.rule.after)} from its first alert")
    if step in (Step.MARK_FIRST_SEEN, Step.GIVE_NOTICE) and case.rule.notice:
        waits.append(f"a notice of {format_duration(case.rule.notice)}")
    if waits:
        parts.append(f"after {' and '.join(waits)}")
    if step is Step.AWAIT_NOTICE and deadline:
        parts.append(f"when its notice ends, at {format_time(deadline)}")
    if isinstance(case.subject, Volume):
        parts.append(f"once it has been marked for {format_duration(case.rule.keep_for)}")
    if case.pod_to_free:  # only the remediator knows its own rights
        parts.append("only if remediator.allowPodPatch is set")
    return ", ".join(parts) or None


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
            lines.append(f"  go       {entry.title}: {', '.join(facts)}")
        lines += [f"  refused  {e.title}: {e.reason}: {e.detail}" for e in rule.refused]
    return [printable(line) for line in (*lines, *gaps(result.unsearched))]
