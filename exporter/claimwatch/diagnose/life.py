"""Traces of a claim's use that are still there between two looks at the cluster."""

from claimwatch.diagnose.parked import sets_of
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLONES, RESTORES, Claim
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, Pod
from claimwatch.model.records import Index
from claimwatch.model.snapshots import Snapshot
from claimwatch.model.volumes import RELEASED_VOLUMES, Volume
from claimwatch.model.workloads import FINISHED_JOBS, FINISHED_RESTORES, WORKLOADS_BY_CLAIM, Workload


def last_sign_of_life(namespace: str, claim_name: str, view: View, context: Context) -> float | None:
    """Finds the latest creation or end of a pod, a Job or a run that names the claim, or its latest clone."""
    indexes: tuple[Index[Pod | Workload], ...] = (
        LIVE_PODS,
        FINISHED_PODS,
        WORKLOADS_BY_CLAIM["jobs"],
        FINISHED_JOBS,
    )
    users = (user for index in indexes for user in view.linked(index, namespace, claim_name).values())
    moments = (moment for user in users for moment in (user.created, user.ended))
    ends = (end for _, end in ended_runs(namespace, claim_name, view, context))
    cloned = _last_copied(CLONES, namespace, claim_name, view)
    return max(filter(None, (*moments, *ends, cloned)), default=None)


def platform_users(claim: Claim, view: View, context: Context) -> set[str]:
    """Returns the UIDs of the runs and declared objects that a platform ties to it."""
    return {uid for each in context.platforms for uid in each.users_of(claim, view)}


def ended_runs(namespace: str, claim_name: str, view: View, context: Context) -> list[tuple[str, float]]:
    """Lists the title and the end of each run that named the claim. A run often outlasts its pods."""
    # A kind that cannot be read must not hide the other traces. `who_wants` stops the action then.
    with view.aside():
        return sorted(
            run for each in context.platforms for run in each.ended_runs(namespace, claim_name, view)
        )


def last_restored(snapshot: Snapshot, view: View, context: Context) -> float | None:
    """Finds the latest claim that was made from the snapshot, or end of a Job or a run that made one."""
    ends = [each.ended or each.created for each in view.naming(FINISHED_RESTORES, snapshot).values()]
    with view.aside():
        ends += (end for each in context.platforms for end in each.ended_restores(snapshot, view))
    made = _last_copied(RESTORES, snapshot.namespace, snapshot.name, view)
    return max(filter(None, (*ends, made)), default=None)


def _last_copied(copies: Index[Claim], namespace: str, source: str, view: View) -> float | None:
    """Finds when the latest claim was made from a source. Such claims are Pending too briefly to be seen."""
    made = (each.created for each in view.linked(copies, namespace, source).values())
    return max(filter(None, made), default=None)


def successors(volume: Volume, view: View) -> list[Volume]:
    """Lists the Released volumes of later claims that had the name of its claim."""
    if volume.claim is None:
        return []
    namesakes = view.linked(RELEASED_VOLUMES, volume.claim.namespace, volume.claim.name).values()
    return [each for each in namesakes if (each.created or 0) > (volume.created or 0)]


def sizes_of_sets(namespace: str, claim_name: str, view: View) -> str:
    """Gives a text that changes whenever a StatefulSet of the claim is scaled, edited or replaced."""
    sets = sets_of(namespace, claim_name, view)
    return ",".join(sorted(f"{each.uid}:{each.generation}" for each in sets))
