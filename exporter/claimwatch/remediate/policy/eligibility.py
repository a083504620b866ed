"""Whether something may go. The preview, the dry run and enforcing all ask `decide`."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from claimwatch.cluster.store import Store
from claimwatch.diagnose.view import View, ref
from claimwatch.model.claims import CLAIMS
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.verdicts import Cause, Finding
from claimwatch.model.volumes import QUARANTINED, VOLUMES, Volume
from claimwatch.remediate.policy.case import Actions, Case
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.family import Family
from claimwatch.remediate.policy.guards import (
    manager_of,
    require_no_hold,
    require_unmanaged,
    require_unmentioned,
    require_unshared,
)
from claimwatch.remediate.policy.marks import latest_deadline, marks_on
from claimwatch.remediate.policy.released import require_forsaken
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.policy.waits import Step, last_use_of, next_step
from claimwatch.remediate.refusals import Reason, Refusal


class Decision(NamedTuple):
    case: Case
    step: Step
    deadline: float | None  # of its notice


async def decide(
    policy: Policy, actions: Actions, finding: Finding, evidence: Evidence, own_record: str | None = None
) -> Decision:
    """The next step towards the object's removal. Raises Refusal if anything speaks against it.

    The brakes are not asked, since they only decide when. `own_record` may already hold its volumes.
    """
    store, now = evidence.store, evidence.now
    rule = rule_for(policy, actions, finding, store, now)
    view, subject = View(store, now), store.get(*finding.ref)
    with under(rule):
        view.get(NAMESPACES, "", finding.namespace)
        view.get(finding.resource if isinstance(subject, Volume) else CLAIMS, finding.namespace, finding.name)
        case = actions[rule.action].case(rule, finding, subject, view, evidence)
        require_complete(view)
        require_no_hold(case.claims, now)
        require_unmanaged(rule, (subject, *case.storage.going))
        _require_no_cascade(case, evidence.family)
        await _require_safe_volumes(case, evidence, own_record)
        await _require_no_mention(case, evidence)
        if isinstance(subject, Volume):
            await require_forsaken(subject, evidence)
        rule.budget.require_fits(case.bytes)
        await _require_right_to_free(case, evidence)
        last_use = last_use_of(finding, store, evidence.last_use)
        marks = evidence.simulated_marks.get(finding.ref) or marks_on(subject, evidence.install)
        step, deadline = next_step(rule, finding, subject, marks, last_use, now)
        # What another install has promised the owner holds too.
        promised = latest_deadline(subject, finding, last_use, now)
        if step in (Step.REMOVE, Step.AWAIT_NOTICE) and promised and promised > max(now, deadline or 0):
            return Decision(case, Step.AWAIT_NOTICE, promised)
        return Decision(case, step, deadline)


@contextlib.contextmanager
def under(rule: Rule) -> Iterator[None]:
    """Puts the rule's name on a refusal."""
    try:
        yield
    except Refusal as refusal:
        refusal.rule = rule.name
        raise


def home_of(finding: Finding, store: Store) -> str:
    """The namespace that a rule must cover. A volume's is where its claim was."""
    subject = store.get(*finding.ref)
    return subject.claim.namespace if isinstance(subject, Volume) and subject.claim else finding.namespace


def rules_covering(rules: Iterable[Rule], actions: Actions, finding: Finding, store: Store) -> list[Rule]:
    subject, home = store.get(*finding.ref), home_of(finding, store)
    namespace = store.get(NAMESPACES.key, "", home)
    if isinstance(subject, Volume) and namespace is None:
        # Its labels went with it, and finding none must not pass a selector such as `tier NotIn [prod]`.
        rules = [rule for rule in rules if home and not rule.namespace_selector]
    return [
        rule
        for rule in rules
        if actions[rule.action].resource is finding.resource
        and rule.covers_namespace(home, namespace.labels if namespace else {})
        and rule.selector.matches(subject.labels if subject else {})
    ]


def rule_for(policy: Policy, actions: Actions, finding: Finding, store: Store, now: float) -> Rule:
    """The first rule that covers the object and names its verdict, unless the object is held."""
    covering = rules_covering(policy.rules, actions, finding, store)
    if not covering:
        if blind := store.blind_spot(NAMESPACES.key, ""):
            raise Refusal(Reason.SOURCE_DOWN, blind)
        raise Refusal(Reason.NO_RULE, "no rule covers it")
    rule = next((rule for rule in covering if rule.names(finding.verdict)), None)
    with under(rule or covering[0]):
        if finding.cause is Cause.SOURCE_DOWN:
            raise Refusal(Reason.SOURCE_DOWN, finding.evidence[0])
        if finding.cause is Cause.HELD:
            raise Refusal(Reason.HELD, finding.evidence[0])
        if rule is None:
            raise Refusal(Reason.VERDICT_CHANGED, f"it is {finding.verdict}, which no rule for it names")
        names = finding.workspace.claims if finding.workspace else ()
        claims = (store.get(CLAIMS.key, finding.namespace, name) for name in names)
        namespace = store.get(NAMESPACES.key, "", home_of(finding, store))
        require_no_hold((store.get(*finding.ref), *claims, namespace), now)
    return rule


async def _require_safe_volumes(case: Case, evidence: Evidence, own_record: str | None) -> None:
    bound = [claim for claim in case.claims if claim.volume]
    shared = (
        await evidence.read_disks([claim.volume for claim in bound]) if bound and evidence.read_disks else {}
    )
    view = View(evidence.store, evidence.now)
    for claim in bound:
        volume = view.get(VOLUMES, "", claim.volume)
        require_complete(view)
        if volume is None or volume.deleted is not None:
            raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume} is deleted, so there is no undo")
        if (mark := volume.annotations.get(QUARANTINED, own_record)) != own_record:
            raise Refusal(Reason.VOLUME_BUSY, f"volume {volume.name} is kept by record {mark}")
        if volume.claim is None or volume.claim.uid != claim.uid or volume.phase != "Bound":
            raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not bound to claim {claim.name}")
        require_no_hold((volume,), evidence.now)
        require_unshared(volume.name, shared)
        if claim in case.storage.going:
            _require_lasting_quarantine(case.rule, volume)


def _require_lasting_quarantine(rule: Rule, volume: Volume) -> None:
    if volume.policy == "Recycle":  # the recycler asks no provisioner's name, so there would be one lock
        raise Refusal(
            Reason.VOLUME_UNSAFE, f"volume {volume.name} has the policy Recycle; make it Retain or Delete"
        )
    if volume.policy != "Retain" and (manager := manager_of(volume)):
        harm = f"applying it again with the policy {volume.policy} would destroy the disk"
        raise Refusal(
            Reason.MANAGED, f"{manager} manages volume {volume.name}, and {harm}; make it Retain there"
        )
    require_unmanaged(rule, (volume,))


def _require_no_cascade(case: Case, family: Family) -> None:
    """All that goes with the subject or its claims must be secured, or be made again by its controller."""
    doomed = [(each.uid, each.name, each is case.subject) for each in (case.subject, *case.claims)]
    seen = {each.uid for each in (case.subject, *case.claims)}
    while doomed:
        uid, name, may_own = doomed.pop()
        for member in family.owned_by(uid):
            if member.uid in seen:
                continue
            if not (may_own and case.comes_back(member, uid == case.subject.uid)):
                raise Refusal(
                    Reason.OWNS_OTHERS, f"{member.kind} {member.name} would go with {name}, and has no undo"
                )
            seen.add(member.uid)
            doomed.append((member.uid, member.name, True))


async def _require_no_mention(case: Case, evidence: Evidence) -> None:
    if evidence.search and (going := case.storage.going):
        mentions = await evidence.search([ref(CLAIMS, claim) for claim in going])
        gone = {case.subject.uid, *evidence.set_aside_with(case.finding.verdict, case.finding.namespace)}
        for claim in going:
            require_unmentioned(claim, mentions, gone)


async def _require_right_to_free(case: Case, evidence: Evidence) -> None:
    pod = case.pod_to_free
    if pod and evidence.may_patch_pods and not await evidence.may_patch_pods(pod.namespace):
        detail = f"pod {pod.name} holds the claim; see the chart's remediator.allowPodPatch"
        raise Refusal(Reason.POD_PATCH_FORBIDDEN, detail)
