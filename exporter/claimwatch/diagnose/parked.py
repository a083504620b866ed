"""Reasons, common to all platforms, to keep a claim that no pod uses."""

from collections.abc import Collection, Container, Iterator

from msgspec.structs import replace

from claimwatch.diagnose.view import View, ref, refs
from claimwatch.model.autoscalers import AUTOSCALERS, AUTOSCALERS_BY_TARGET, Autoscaler
from claimwatch.model.claims import CLAIMS, PENDING_CLONES, Claim
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import SNAPSHOTS, UNREADY_SNAPSHOTS
from claimwatch.model.text import counted, listed
from claimwatch.model.verdicts import Cause, Ref, Remedy, State, Verdict
from claimwatch.model.workloads import (
    STATEFULSETS,
    STATEFULSETS_BY_PREFIX,
    WORKLOADS,
    WORKLOADS_BY_CLAIM,
    Workload,
)

# The last two are waste, so they count only if there is no other reason.
_STRONGEST_FIRST = (
    Cause.HELD,
    Cause.RUN_ACTIVE,
    Cause.WORKSPACE,
    Cause.HOME,
    Cause.TEMPLATE,
    Cause.SOURCE,
    Cause.OWNER,
    Cause.AUTOSCALED,
    Cause.SURPLUS_REPLICA,
    Cause.RUN_ENDED,
)
STRENGTH: dict[Cause | None, int] = {cause: rank for rank, cause in enumerate(_STRONGEST_FIRST)}
_BEYOND_AUTOSCALER = Remedy(
    "Its autoscaler would need a higher maximum to use its files again. If they are not needed, delete it."
)


def parked(cause: Cause, evidence: str, *related: Ref) -> Verdict:
    return Verdict(State.PARKED, cause, (evidence,), related=related)


def held(claim: Claim, view: View) -> Verdict | None:
    hold = view.hold(claim)
    return parked(Cause.HELD, hold.reason) if hold else None


def named_by_template(claim: Claim, view: View) -> Verdict | None:
    for resource in WORKLOADS:
        if workloads := view.linked(WORKLOADS_BY_CLAIM[resource.plural], claim.namespace, claim.name):
            evidence = f"it is named in the pod template of {listed(resource.kind, workloads)}"
            return parked(Cause.TEMPLATE, evidence, *refs(resource, workloads))
    return None


def sets_of(namespace: str, claim_name: str, view: View) -> Collection[Workload]:
    """Finds the StatefulSets whose claim templates give that name.

    There can be two: `a-b` of set `c`, and `a` of set `b-c`.
    """
    prefix, _, ordinal = claim_name.rpartition("-")
    return view.linked(STATEFULSETS_BY_PREFIX, namespace, prefix).values() if ordinal.isdecimal() else ()


def of_replica(claim: Claim, view: View) -> Verdict | None:
    sets = sets_of(claim.namespace, claim.name, view)
    reasons = (_of_set(each, int(claim.name.rpartition("-")[2]), view) for each in sets)
    return min(reasons, key=lambda reason: STRENGTH[reason.cause], default=None)


def _of_set(workload: Workload, ordinal: int, view: View) -> Verdict:
    name, ordinals, link = workload.name, workload.ordinals, ref(STATEFULSETS, workload)
    autoscalers = [] if ordinals and ordinal in ordinals else list(autoscalers_of(workload, view))
    for resource, each in autoscalers:
        if 0 <= ordinal - workload.first_ordinal < each.most:
            evidence = (
                f"it is replica {ordinal}'s, and {resource.kind} {each.name} may scale StatefulSet {name}"
                f" up to {counted(each.most, 'replica')}"
            )
            return parked(Cause.AUTOSCALED, evidence, link, ref(resource, each))
    if ordinals is None or ordinal in ordinals:
        return parked(Cause.TEMPLATE, f"StatefulSet {name} mounts it whenever replica {ordinal} runs", link)
    first, last = ordinals[0], ordinals[-1]
    runs = f"replica {first}" if first == last else f"replicas {first} to {last}"
    evidence = f"it is replica {ordinal}'s, and StatefulSet {name} runs only {runs}"
    surplus = parked(Cause.SURPLUS_REPLICA, evidence, link)
    # The usual advice, whenScaled: Delete, would have the autoscaler destroy a disk at each scale-down.
    return replace(surplus, remedy=_BEYOND_AUTOSCALER) if autoscalers else surplus


def autoscalers_of(workload: Workload, view: View) -> Iterator[tuple[Resource[Autoscaler], Autoscaler]]:
    """Finds those that scale the set, or the operator's object that owns it."""
    targets = [
        f"{STATEFULSETS.kind}/{workload.name}",
        *(f"{each.kind}/{each.name}" for each in workload.owners),
    ]
    for resource in AUTOSCALERS:
        for target in targets:
            for each in view.linked(
                AUTOSCALERS_BY_TARGET[resource.plural], workload.namespace, target.lower()
            ).values():
                yield resource, each


def being_copied(claim: Claim, view: View) -> Verdict | None:
    if clones := view.linked(PENDING_CLONES, claim.namespace, claim.name):
        return parked(
            Cause.SOURCE, f"it is the source of {listed('Pending clone', clones)}", *refs(CLAIMS, clones)
        )
    unready = view.linked(UNREADY_SNAPSHOTS, claim.namespace, claim.name)
    if snapshots := {name: each for name, each in unready.items() if each.error is None}:
        evidence = f"it is being read for {listed('unfinished snapshot', snapshots)}"
        return parked(Cause.SOURCE, evidence, *refs(SNAPSHOTS, snapshots))
    return None


def owned_by_stranger(
    claim: Claim, watched: Container[tuple[str, str]], known: Container[str]
) -> Verdict | None:
    for owner in claim.owners:
        if (owner.group, owner.kind) not in watched and owner.uid not in known:
            kind = f"{owner.kind}.{owner.group}" if owner.group else owner.kind
            return parked(
                Cause.OWNER, f"{kind} {owner.name} owns it, and may have a use that claimwatch cannot see"
            )
    return None
