"""The verdict on a claim: the order in which the questions are asked."""

from collections.abc import Container, Mapping, Sequence

from msgspec.structs import replace

from claimwatch.diagnose import parked
from claimwatch.diagnose.deletions import deleted_claim
from claimwatch.diagnose.pending import pending_claim
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View, ref, refs
from claimwatch.model.claims import Claim
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, PODS, Pod
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, State, Verdict
from claimwatch.model.volumes import VOLUMES

Kinds = Container[tuple[str, str]]  # of (group, kind)
_PARKED_ORDER = (Cause.RUN_ACTIVE, Cause.WORKSPACE, Cause.HOME)


def _lost(claim: Claim, view: View) -> Verdict:
    volume = view.get(VOLUMES, "", claim.volume)
    if volume is None:
        evidence = f"it is Lost: volume {claim.volume or '(none named)'} does not exist"
        return view.unless_blind(Verdict(State.LOST, Cause.VOLUME_MISSING, (evidence,)), VOLUMES)
    holder = f"claim {volume.claim.namespace}/{volume.claim.name}" if volume.claim else "no claim"
    evidence = f"it is Lost: volume {volume.name} is reserved for {holder}"
    return Verdict(State.LOST, Cause.MISBOUND, (evidence,), related=(ref(VOLUMES, volume),))


def _in_use(pods: Mapping[str, Pod]) -> Verdict:
    return Verdict(
        State.IN_USE, Cause.POD, (f"it is used by {listed('pod', pods)}",), related=refs(PODS, pods)
    )


def _opinions(claim: Claim, view: View, platforms: Sequence[Platform]) -> list[Opinion]:
    return [
        Opinion(replace(opinion.verdict, platform=platform.name), opinion.ignored_pod)
        for platform in platforms
        if (opinion := platform.opinion(claim, view))
    ]


def _reason_to_keep(claim: Claim, view: View, opinions: list[Opinion], watched: Kinds) -> Verdict | None:
    claimed = (opinion.verdict for opinion in opinions if opinion.verdict.state is State.PARKED)
    return (
        parked.held(claim, view)
        or min(claimed, key=lambda verdict: _PARKED_ORDER.index(verdict.cause), default=None)
        or parked.named_by_template(claim, view)
        or parked.being_copied(claim, view)
        or parked.owned_by_stranger(claim, watched)
    )


def _unused(claim: Claim, view: View, opinions: list[Opinion]) -> Verdict:
    finished = view.linked(FINISHED_PODS, claim.namespace, claim.name)
    for owner in claim.owners:
        if (pod := finished.get(owner.name)) and pod.owns(claim):
            evidence = f"it is an ephemeral volume of pod {pod.name}, which has finished ({pod.phase})"
            return Verdict(State.UNUSED, Cause.POD_FINISHED, (evidence,), related=(ref(PODS, pod),))
    for opinion in opinions:
        if opinion.verdict.state is State.UNUSED:
            return opinion.verdict
    lines = ["no live pod, workload, workspace or run names it, and it has no hold"]
    if finished:
        lines.append(f"it was used by {listed('finished pod', finished)}")
    lines += [f"{owner.kind} {owner.name} is listed as its owner" for owner in claim.owners]
    return Verdict(State.UNUSED, Cause.UNREFERENCED, tuple(lines), related=refs(PODS, finished))


def _idle_clock(verdict: Verdict, claim: Claim) -> Verdict:
    """The later moment wins: idle time may be understated, never overstated."""
    if claim.unused_since is None:
        return verdict
    return replace(verdict, since=max(claim.unused_since, verdict.since or 0))


def diagnose_claim(claim: Claim, view: View, platforms: Sequence[Platform], watched: Kinds) -> Verdict:
    if claim.deleted is not None:
        return deleted_claim(claim, view)
    if claim.phase == "Lost":
        return _lost(claim, view)
    pending = claim.phase == "Pending"
    pods = view.linked(LIVE_PODS, claim.namespace, claim.name)
    # No proof can set aside a pod that is not deleted. Most claims end here.
    if any(pod.deleted is None for pod in pods.values()):
        return pending_claim(claim, view) if pending else _in_use(pods)

    opinions = _opinions(claim, view, platforms)
    keep = _reason_to_keep(claim, view, opinions, watched)
    for proof, ignored_pod in opinions:
        if proof.state is State.ORPHANED and not keep and all(name == ignored_pod for name in pods):
            return view.unless_any_blind(_idle_clock(proof, claim))
    if pending:
        return pending_claim(claim, view)
    if pods:
        return _in_use(pods)
    if keep:
        return _idle_clock(keep, claim)
    return view.unless_any_blind(_idle_clock(_unused(claim, view, opinions), claim))
