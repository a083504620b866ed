"""Who else has a use for a claim that is about to go, or that has gone."""

from collections.abc import Iterable, Iterator

from claimwatch.diagnose.parked import named_by_template
from claimwatch.diagnose.platform import Platform
from claimwatch.diagnose.view import View
from claimwatch.model.claims import Claim
from claimwatch.model.pods import LIVE_PODS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, State, Verdict
from claimwatch.model.workloads import WORKLOADS, WORKLOADS_BY_CLAIM
from claimwatch.platforms.devworkspace import DevWorkspace, DevWorkspaces
from claimwatch.remediate.refusals import Reason, Refusal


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
