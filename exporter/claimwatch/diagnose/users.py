"""Who wants a claim. Its verdict, its removal and its purge all ask here."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.diagnose import parked
from claimwatch.diagnose.platform import Opinion
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import Claim
from claimwatch.model.pods import LIVE_PODS, PODS, Pod
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, State, Verdict


class Interest(NamedTuple):
    wanted: Verdict | None  # `in_use` or `parked`
    left_behind: tuple[Verdict, ...] = ()  # if nobody wants it, what the platforms say of it


def who_wants(claim: Claim, view: View, context: Context, set_aside: Container[Cause] = ()) -> Interest:
    """The strongest reason to keep it, but for those `set_aside`. Check the view before trusting in none."""
    pods = view.linked(LIVE_PODS, claim.namespace, claim.name)
    # No proof can set aside a pod that is not deleted. Most claims end here.
    if any(pod.deleted is None for pod in pods.values()):
        return Interest(_in_use(pods))
    opinions = [
        opinion._replace(verdict=replace(opinion.verdict, platform=opinion.verdict.platform or platform.name))
        for platform in context.platforms
        if (opinion := platform.opinion(claim, view))
    ]
    reasons = (
        each
        for each in _reasons_to_keep(claim, view, opinions, context)
        if each and each.cause not in set_aside
    )
    keep = min(reasons, key=lambda reason: parked.STRENGTH[reason.cause], default=None)
    left_behind = tuple(
        verdict
        for verdict, ignored_pod, _ in opinions
        if verdict.state is not State.PARKED and all(name == ignored_pod for name in pods)
    )
    if pods and (keep or not any(verdict.state is State.ORPHANED for verdict in left_behind)):
        return Interest(_in_use(pods))
    return Interest(keep) if keep else Interest(None, left_behind)


def _in_use(pods: Mapping[str, Pod]) -> Verdict:
    return Verdict(
        State.IN_USE, Cause.POD, (f"it is used by {listed('pod', pods)}",), related=refs(PODS, pods)
    )


def _reasons_to_keep(
    claim: Claim, view: View, opinions: list[Opinion], context: Context
) -> Iterator[Verdict | None]:
    yield parked.held(claim, view)
    yield from (opinion.verdict for opinion in opinions if opinion.verdict.state is State.PARKED)
    yield parked.named_by_template(claim, view)
    yield parked.of_replica(claim, view)
    yield parked.being_copied(claim, view)
    known = [uid for opinion in opinions for uid in opinion.known_owners]
    yield parked.owned_by_stranger(claim, context.watched_owners, known)
