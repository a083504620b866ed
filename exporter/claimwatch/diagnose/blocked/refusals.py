"""Claims that Kubernetes would make for a pod, and that the API server refuses. Only events tell of them."""

import re

from claimwatch.diagnose.fixes import patch
from claimwatch.diagnose.subject import Entry
from claimwatch.model.text import DNS_NAME
from claimwatch.model.units import parse_quantity
from claimwatch.model.verdicts import Blockage, Cause, Ref, Remedy, State, Verdict

REFUSED_ADVICE = (
    "Change the claim's template to fit the rule that the evidence names, or have the rule changed."
)
REFUSED = {
    "blocked/claim_refused": Entry("A quota, limit or admission rule refuses its claim", REFUSED_ADVICE)
}
_REFUSAL = re.compile(r"is forbidden|denied (the )?request|is invalid")
_QUOTA = re.compile(rf"exceeded quota: (?P<name>{DNS_NAME}), requested: (?P<asked>\S+), used: (?P<used>\S+),")
_GIB = 2**30


def _amounts(text: str) -> dict[str, int]:
    pairs = (each.partition("=") for each in text.split(","))
    return {key: parse_quantity(amount) for key, _, amount in pairs}


def _more_quota(namespace: str, message: str) -> Remedy | None:
    if not (quota := _QUOTA.search(message)):
        return None
    try:
        asked, used = _amounts(quota["asked"]), _amounts(quota["used"])
    except ValueError:
        return None
    needed = {key: amount + used.get(key, 0) for key, amount in asked.items()}
    hard = {key: str(amount) if amount % _GIB else f"{amount // _GIB}Gi" for key, amount in needed.items()}
    advice = (
        f"Have ResourceQuota {quota['name']} raised, or delete claims that nobody needs. Kubernetes tries"
        " again by itself, at least every 17 minutes."
    )
    purpose = "raise the quota by enough for this one claim"
    return Remedy(
        advice, (patch(purpose, Ref("resourcequotas", namespace, quota["name"]), {"spec": {"hard": hard}}),)
    )


def refused(namespace: str, claim: str, message: str) -> Verdict | None:
    """None for another kind of error, such as a timeout."""
    if not _REFUSAL.search(message):
        return None
    evidence = (f"its claim {claim} cannot be created: {message}",)
    remedy = _more_quota(namespace, message)
    return Verdict(State.BLOCKED, Cause.CLAIM_REFUSED, evidence, remedy=remedy, blockage=Blockage(claim))
