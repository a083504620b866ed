"""The verdict on a workspace of any platform."""

from claimwatch.diagnose.finalizers import FOREIGN, Wait, terminating
from claimwatch.diagnose.platform import Platform
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.records import Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.units import format_duration
from claimwatch.model.verdicts import Cause, State, Verdict, WorkspaceFacts


def is_stale(workspace: Workspace, view: View, stale_after: float) -> bool:
    if workspace.deleted is not None or workspace.running or workspace.since is None:
        return False
    return view.passed(workspace.since + stale_after)


def _deleted(workspace: Workspace) -> Verdict:
    def wait_of(finalizer: str) -> Wait:
        if finalizer not in workspace.cleanup_finalizers:
            return FOREIGN
        if workspace.cleanup_error is not None:
            return Wait(Cause.CLEANUP_FAILED, f"stays because clean-up failed: {workspace.cleanup_error}")
        return Wait(Cause.CLEANUP_RUNNING, "waits for the operator to clean up")

    return terminating(
        workspace, (Cause.CLEANUP_FAILED, Cause.CLEANUP_RUNNING, Cause.FOREIGN_FINALIZER), wait_of
    )


def diagnose_workspace(
    workspace: Workspace, resource: Resource[Workspace], view: View, stale_after: float
) -> Verdict:
    if workspace.deleted is not None:
        return _deleted(workspace)
    if workspace.running:
        return Verdict(State.RUNNING, None, (workspace.status,), workspace.since)
    if workspace.since is None:
        return Verdict(State.UNKNOWN, Cause.NO_CLOCK, (f"{workspace.status}, and nothing says since when",))
    if not is_stale(workspace, view, stale_after):
        return Verdict(State.STOPPED, None, (workspace.status,), workspace.since)
    evidence = f"{workspace.status}, and it has not run for more than {format_duration(stale_after)}"
    verdict = Verdict(State.STALE, None, (evidence,), workspace.since)
    return view.unless_blind(verdict, resource, namespace=workspace.namespace)


def claims_of(workspace: Workspace, platform: Platform, view: View) -> list[Claim]:
    names = sorted(set(platform.claims_of(workspace, view)))
    return [claim for name in names if (claim := view.get(CLAIMS, workspace.namespace, name))]


def workspace_facts(
    workspace: Workspace, claims: list[Claim], platform: Platform, view: View
) -> WorkspaceFacts:
    namespace = view.get(NAMESPACES, "", workspace.namespace)
    return WorkspaceFacts(
        claims=tuple(claim.name for claim in claims),
        claim_bytes=tuple(claim.bytes or 0 for claim in claims),
        last_start=workspace.since if workspace.running and workspace.deleted is None else None,
        held=any(view.hold(each) for each in (workspace, *claims, namespace) if each),
        pruned_from=platform.pruned_from(workspace, view),
    )
