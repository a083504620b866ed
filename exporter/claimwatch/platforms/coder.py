"""Coder. A stopped workspace leaves nothing in the cluster but its claim."""

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.view import View
from claimwatch.model.claims import Claim
from claimwatch.model.verdicts import Cause


class Coder(Platform):
    name = "coder"

    def recognises(self, claim: Claim) -> bool:
        # Sites edit the template freely, so any one of its marks is enough.
        labels = claim.labels
        return (
            labels.get("com.coder.resource") == "true"
            or "com.coder.workspace.id" in labels
            or labels.get("app.kubernetes.io/name") == "coder-pvc"
            or (claim.name.startswith("coder-") and claim.name.endswith("-home"))
        )

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        if not self.recognises(claim):
            return None
        return Opinion(parked(Cause.HOME, "it is a Coder home, and only Coder knows when it was last used"))
