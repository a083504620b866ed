"""JupyterHub. Nothing in the cluster refers to the home of a user who has logged out."""

import re
from collections.abc import Iterator

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View
from claimwatch.model.claims import HOMES, Claim
from claimwatch.model.records import Link
from claimwatch.model.verdicts import Cause

_USER = "hub.jupyter.org/username"


def _earlier_name(user: str) -> str:
    """Returns what a home is called before KubeSpawner 7, which is all that a Released volume knows of it."""
    return "claim-" + re.sub(rb"[^a-z0-9]", lambda odd: b"-%x" % odd[0][0], user.encode()).decode()


class JupyterHub(Platform):
    name = "jupyterhub"
    claim_annotations = frozenset({_USER})

    def recognises(self, claim: Claim) -> bool:
        labels = claim.labels
        return (
            labels.get("component") == "singleuser-storage" or _USER in labels or _USER in claim.annotations
        )

    def claim_links(self, claim: Claim) -> Iterator[Link]:
        # The annotation comes first, since KubeSpawner 7 escapes the label in a new way.
        if user := claim.annotations.get(_USER) or claim.labels.get(_USER):
            yield HOMES, claim.namespace, f"{self.name}/{user}"
            yield HOMES, claim.namespace, _earlier_name(user)

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        if not self.recognises(claim):
            return None
        evidence = "it is a JupyterHub home, and only the hub knows when it was last used"
        return Opinion(parked(Cause.HOME, evidence))
