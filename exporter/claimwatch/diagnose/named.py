"""Reasons to keep a claim that would otherwise be waste: something has its name, or nearly."""

import bisect
import difflib
from collections.abc import Iterable
from itertools import islice

from claimwatch.diagnose.life import platform_users
from claimwatch.diagnose.subject import Context
from claimwatch.diagnose.view import View, refs
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.mentions import NAMINGS
from claimwatch.model.pods import PODS, PODS_MISSING_A_CLAIM
from claimwatch.model.text import NAMES_SHOWN, listed
from claimwatch.model.verdicts import Cause, Remedy, State, Verdict

_NEIGHBOURS = 20
_MOST_MISSING = 50


def _closest(name: str, others: Iterable[str]) -> str | None:
    # Another replica's claim is as near as can be, and holds the wrong data.
    stem = name.rstrip("0123456789")
    near = (each for each in others if not each.removeprefix(stem).isdecimal())
    return next(iter(difflib.get_close_matches(name, near, n=1, cutoff=0.7)), None)


def near_namesake(namespace: str, name: str, view: View) -> str | None:
    """Finds the claim that a pod may mean by a name that no claim has."""
    names = sorted(claim.name for claim in view.every(CLAIMS, namespace))
    at = bisect.bisect(names, name)
    return _closest(name, names[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])


def _meant_by_a_pod(claim: Claim, view: View) -> Verdict | None:
    namespace = claim.namespace
    for name in islice(view.values(PODS_MISSING_A_CLAIM, namespace, as_hint=True), _MOST_MISSING):
        if not _closest(name, [claim.name]) or view.get(CLAIMS, namespace, name):
            continue
        if near_namesake(namespace, name, view) == claim.name:
            pods = view.linked(PODS_MISSING_A_CLAIM, namespace, name)
            evidence = f"{listed('pod', pods)} cannot start for want of claim {name}, and may mean this one"
            remedy = Remedy(f"Keep it. If it holds the data of {listed('pod', pods)}, name it there.")
            return Verdict(State.PARKED, Cause.NAMED, (evidence,), related=refs(PODS, pods), remedy=remedy)
    return None


def unless_named(waste: Verdict, claim: Claim, view: View, context: Context) -> Verdict:
    namings = view.linked(NAMINGS, claim.namespace, claim.name).values()
    # Those runs are the very reason for that verdict. The end of any other does not date it.
    dating = platform_users(claim, view, context) if namings and waste.cause is Cause.RUN_ENDED else set()
    texts = [each.name for each in namings if each.uid == claim.uid and each.ended_run not in dating]
    if not texts:
        return _meant_by_a_pod(claim, view) or waste
    more = [f"so have {len(texts) - NAMES_SHOWN:,} more"] if len(texts) > NAMES_SHOWN else []
    return Verdict(State.PARKED, Cause.NAMED, (*texts[:NAMES_SHOWN], *more), platform=waste.platform)
