"""Whether the policy allows an object's removal. Pure: the preview and the remediator both ask here."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from claimwatch.cluster.store import Store
from claimwatch.diagnose.parked import named_by_template
from claimwatch.diagnose.platform import Platform
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.holds import hold_on
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, Pod
from claimwatch.model.records import Marked
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Finding, State, Verdict
from claimwatch.model.volumes import QUARANTINED, VOLUMES
from claimwatch.model.workloads import WORKLOADS, WORKLOADS_BY_CLAIM
from claimwatch.platforms import PLATFORMS
from claimwatch.platforms.devworkspace import DEVWORKSPACES, DevWorkspace, DevWorkspaces
from claimwatch.platforms.gitpod import never_started
from claimwatch.remediate.policy.rules import Policy, Rule
from claimwatch.remediate.policy.workspace_storage import Storage, require_no_pruner, storage_of
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.undo_record import Action

ACTIONS = {CLAIMS.kind: Action.RECLAIM_CLAIM, DEVWORKSPACES.kind: Action.PRUNE_WORKSPACE}
_MANAGERS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}


class Case(NamedTuple):
    rule: Rule
    finding: Finding
    subject: Marked
    storage: Storage
    hung_pod: Pod | None = None
    newest_pod: float | None = None  # when the last pod that names the claim was created

    @property
    def claims(self) -> tuple[Claim, ...]:
        """Those to secure."""
        return self.storage.owned + self.storage.shared

    @property
    def bytes(self) -> int:
        return sum(claim.bytes or 0 for claim in self.storage.going)


@contextlib.contextmanager
def under(rule: Rule) -> Iterator[None]:
    """Puts the rule's name on a refusal."""
    try:
        yield
    except Refusal as refusal:
        refusal.rule = rule.name
        raise


def rules_covering(rules: Iterable[Rule], finding: Finding, store: Store) -> list[Rule]:
    subject, namespace = store.get(*finding.ref), store.get(NAMESPACES.key, "", finding.namespace)
    return [
        rule
        for rule in rules
        if rule.action is ACTIONS.get(finding.kind)
        and rule.covers_namespace(finding.namespace, namespace.labels if namespace else {})
        and rule.selector.matches(subject.labels if subject else {})
    ]


def rule_for(policy: Policy, finding: Finding, store: Store, now: float) -> Rule:
    """The first rule that covers the object and names its verdict, unless the object is held."""
    covering = rules_covering(policy.rules, finding, store)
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
        namespace = store.get(NAMESPACES.key, "", finding.namespace)
        _require_no_hold((store.get(*finding.ref), *claims, namespace), now)
    return rule


def build_case(rule: Rule, finding: Finding, store: Store, now: float) -> Case:
    """Raises Refusal. The volumes are checked separately, because they are read separately."""
    view, subject = View(store, now), store.get(*finding.ref)
    with under(rule):
        view.get(NAMESPACES, "", finding.namespace)
        view.get(CLAIMS, finding.namespace, finding.name)
        if isinstance(subject, DevWorkspace):
            case = Case(rule, finding, subject, _workspace_storage(rule, subject, store, view))
        else:
            case = _claim_case(rule, finding, subject, view)
        require_complete(view)
        _require_no_hold(case.claims, now)
        if not rule.allow_managed:
            _require_unmanaged((subject, *case.storage.going))
    return case


def check_volumes(case: Case, store: Store, now: float, own_record: str | None = None) -> None:
    view = View(store, now)
    with under(case.rule):
        for claim in case.claims:
            if not claim.volume:
                continue
            volume = view.get(VOLUMES, "", claim.volume)
            require_complete(view)
            if volume is None or volume.deleted is not None:
                raise Refusal(Reason.VOLUME_DELETED, f"volume {claim.volume} is deleted, so there is no undo")
            if (mark := volume.annotations.get(QUARANTINED, own_record)) != own_record:
                raise Refusal(Reason.VOLUME_BUSY, f"volume {volume.name} is kept by record {mark}")
            if volume.claim is None or volume.claim.uid != claim.uid or volume.phase != "Bound":
                raise Refusal(
                    Reason.VOLUME_UNSAFE, f"volume {volume.name} is not bound to claim {claim.name}"
                )
            _require_no_hold((volume,), now)


def _claim_case(rule: Rule, finding: Finding, claim: Claim, view: View) -> Case:
    live = view.linked(LIVE_PODS, claim.namespace, claim.name)
    pods = [*live.values(), *view.linked(FINISHED_PODS, claim.namespace, claim.name).values()]
    failed_start = finding.cause is Cause.FAILED_START
    hung = next((pod for pod in pods if failed_start and never_started(pod, claim)), None)
    # An unscheduled pod does not hold up a deletion, so the verdict `finished_pods` says nothing of it.
    if waiting := [name for name, pod in live.items() if pod is not hung]:
        raise Refusal(Reason.IN_USE, f"it is named by {listed('pod', waiting)}")
    if finding.state is not State.TERMINATING and claim.phase not in ("Bound", "Pending"):
        raise Refusal(Reason.VOLUME_UNSAFE, f"its phase is {claim.phase or 'not set'}")
    newest = max((pod.created for pod in pods if pod.created), default=None)
    return Case(rule, finding, claim, Storage((claim,)), hung, newest)


def _workspace_storage(rule: Rule, workspace: DevWorkspace, store: Store, view: View) -> Storage:
    require_no_pruner(view)
    require_complete(view)
    storage = storage_of(workspace, store, view)
    for claim in storage.owned + storage.shared:
        if claim.deleted is not None:
            raise Refusal(Reason.VOLUME_UNSAFE, f"claim {claim.name} is being deleted")
    for claim in storage.going:
        require_no_user(claim, view, PLATFORMS, besides=workspace)
    if storage.files_on and not rule.snapshot_class and not rule.discard_data:
        erased = f"the operator may erase its files on claim {storage.files_on.name}"
        raise Refusal(Reason.NEEDS_SNAPSHOT, f"{erased}: set snapshot_class, or discard_data")
    return storage


def _require_no_hold(records: Sequence[Marked | None], now: float) -> None:
    for record in records:
        if record and (hold := hold_on(record, now)):
            raise Refusal(Reason.HELD, f"{type(record).__name__} {record.name}: {hold.reason}")


def _require_unmanaged(records: Sequence[Marked]) -> None:
    for record in records:
        managers = [
            tool for key, tool in _MANAGERS.items() if key in record.labels or key in record.annotations
        ]
        if record.labels.get("app.kubernetes.io/managed-by", "").lower() == "helm":
            managers.append("Helm")
        if managers:
            detail = f"{managers[0]} manages {record.name} and would bring it back empty"
            raise Refusal(Reason.MANAGED, f"{detail}; see allow_managed")


def require_complete(view: View) -> None:
    """Finding nothing counts only if every source that was consulted could be read in full."""
    verdict = view.unless_any_blind(Verdict(State.UNUSED, None, ()))
    if verdict.state is State.UNKNOWN:
        raise Refusal(Reason.SOURCE_DOWN, verdict.evidence[0])


def require_no_user(
    claim: Claim,
    view: View,
    platforms: Iterable[Platform],
    *,
    besides: DevWorkspace | None = None,
    hung_pod_uid: str | None = None,
) -> None:
    live = view.linked(LIVE_PODS, claim.namespace, claim.name)
    if pods := [name for name, pod in live.items() if pod.uid != hung_pod_uid]:
        raise Refusal(Reason.IN_USE, f"claim {claim.name} is named by {listed('pod', pods)}")
    if use := next(_later_uses(claim, view, platforms, besides), None):
        raise Refusal(Reason.IN_USE, f"claim {claim.name}: {use}")


def _later_uses(
    claim: Claim, view: View, platforms: Iterable[Platform], besides: DevWorkspace | None
) -> Iterator[str]:
    if besides:
        # A stopped workspace keeps its own Deployment, which has the workspace's id for a name.
        for resource in WORKLOADS:
            for name in view.linked(WORKLOADS_BY_CLAIM[resource.plural], claim.namespace, claim.name):
                if (resource.kind, name) != ("Deployment", besides.id):
                    yield f"it is named in the pod template of {resource.kind} {name}"
    elif template := named_by_template(claim, view):
        yield template.evidence[0]
    for platform in platforms:
        if besides and isinstance(platform, DevWorkspaces):
            others = [each.name for each in platform.workspaces_of(claim, view) if each.uid != besides.uid]
            if others:
                yield f"it holds files of {listed('DevWorkspace', others)}"
        elif (opinion := platform.opinion(claim, view)) and opinion.verdict.cause in (
            Cause.RUN_ACTIVE,
            Cause.WORKSPACE,
        ):
            yield opinion.verdict.evidence[0]
