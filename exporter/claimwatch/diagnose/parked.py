"""Reasons, common to all platforms, to keep a claim that no pod uses."""

from collections.abc import Container

from claimwatch.diagnose.view import View, ref, refs
from claimwatch.model.claims import CLAIMS, PENDING_CLONES, Claim
from claimwatch.model.snapshots import SNAPSHOTS, UNREADY_SNAPSHOTS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Ref, State, Verdict
from claimwatch.model.workloads import STATEFULSETS, STATEFULSETS_BY_PREFIX, WORKLOADS, WORKLOADS_BY_CLAIM

# The last two are waste, so they count only if there is no other reason.
_STRONGEST_FIRST = (
    Cause.HELD,
    Cause.RUN_ACTIVE,
    Cause.WORKSPACE,
    Cause.HOME,
    Cause.TEMPLATE,
    Cause.SOURCE,
    Cause.OWNER,
    Cause.SURPLUS_REPLICA,
    Cause.RUN_ENDED,
)
STRENGTH: dict[Cause | None, int] = {cause: rank for rank, cause in enumerate(_STRONGEST_FIRST)}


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


def of_replica(claim: Claim, view: View) -> Verdict | None:
    prefix, _, ordinal = claim.name.rpartition("-")
    surplus = None
    # Two sets can share a prefix: `a-b` of set `c`, and `a` of set `b-c`.
    for each in (
        view.linked(STATEFULSETS_BY_PREFIX, claim.namespace, prefix).values() if ordinal.isdecimal() else ()
    ):
        if each.ordinals is None or int(ordinal) in each.ordinals:
            evidence = f"StatefulSet {each.name} mounts it whenever replica {ordinal} runs"
            return parked(Cause.TEMPLATE, evidence, ref(STATEFULSETS, each))
        first, last = each.ordinals[0], each.ordinals[-1]
        runs = f"replica {first}" if first == last else f"replicas {first} to {last}"
        evidence = f"it is replica {ordinal}'s, and StatefulSet {each.name} runs only {runs}"
        surplus = parked(Cause.SURPLUS_REPLICA, evidence, ref(STATEFULSETS, each))
    return surplus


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
