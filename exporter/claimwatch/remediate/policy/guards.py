"""What stops a removal and a purge alike."""

from collections.abc import Container, Iterable

from claimwatch.diagnose.sharing import Sharers
from claimwatch.model.holds import LAST_APPLIED, hold_on
from claimwatch.model.mentions import Mentions
from claimwatch.model.operators import MANAGED_BY, operator_mark
from claimwatch.model.records import Marked
from claimwatch.model.volumes import Volume
from claimwatch.remediate.policy.rules import Rule
from claimwatch.remediate.refusals import Reason, Refusal

_MANAGERS = {
    "argocd.argoproj.io/tracking-id": "Argo CD",
    "argocd.argoproj.io/instance": "Argo CD",
    "kustomize.toolkit.fluxcd.io/name": "Flux",
    "helm.toolkit.fluxcd.io/name": "Flux",
    "meta.helm.sh/release-name": "Helm",
}
# An operator may keep a replica's claim on purpose, and a run may only have borrowed an operator's.
_WHOSE_UNKNOWN = ("unused/unreferenced", "parked/surplus_replica", "parked/run_ended")
# By these, `kubectl apply --prune` knows what it may delete.
KUBECTL_MARKS = (LAST_APPLIED, "applyset.kubernetes.io/part-of")


def manager_of(record: Marked) -> str | None:
    """The deployment tool that would put the object back, or prune it."""
    marks = record.labels.keys() | record.annotations.keys()
    if record.labels.get(MANAGED_BY, "").lower() == "helm":
        return "Helm"
    # People apply claims by hand all the time, and applying one again harms no disk in quarantine.
    if isinstance(record, Volume) and not marks.isdisjoint(KUBECTL_MARKS):
        return "`kubectl apply`"
    return next((tool for key, tool in _MANAGERS.items() if key in marks), None)


def require_unmanaged(rule: Rule, records: Iterable[Marked]) -> None:
    for record in () if rule.allow_managed else records:
        if manager := manager_of(record):
            harm = "may change or prune it" if isinstance(record, Volume) else "would bring it back empty"
            raise Refusal(Reason.MANAGED, f"{manager} manages {record.name} and {harm}; see allow_managed")


def require_no_operator(rule: Rule, verdict: str, claim: Marked) -> None:
    """With any other verdict it is known whose the claim is, or someone has deleted it."""
    if verdict in _WHOSE_UNKNOWN and not rule.allow_managed and (mark := operator_mark(claim.labels)):
        detail = f"claim {claim.name} has an operator's label, {mark}; see allow_managed"
        raise Refusal(Reason.MANAGED, detail)


def require_unmentioned(claim: Marked, mentions: Mentions, gone: Container[str] = ()) -> None:
    if found := mentions.of(claim.namespace, claim.name, gone):
        raise Refusal(Reason.IN_USE, f"claim {claim.name}: {found[0].text}")
    if doubts := mentions.doubts_in(claim.namespace):
        raise Refusal(Reason.SOURCE_DOWN, doubts[0])


def require_no_hold(records: Iterable[Marked | None], now: float) -> None:
    for record in records:
        if record and (hold := hold_on(record, now)):
            kind = "" if type(record) is Marked else f"{type(record).__name__} "
            raise Refusal(Reason.HELD, f"{kind}{record.name}: {hold.reason}")


def require_unshared(volume: str, shared: Sharers) -> None:
    if others := shared.get(volume):
        raise Refusal(Reason.IN_USE, f"the disk of volume {volume} is shared: {others[0]}")
