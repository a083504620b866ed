"""Claims that would go with a workspace because it owns their owner. The garbage collector knows no hold."""

from claimwatch.cluster.store import Store
from claimwatch.model.claims import CLAIMS
from claimwatch.model.records import Marked, Owner
from claimwatch.remediate.manifests import dig
from claimwatch.remediate.reads import Reader
from claimwatch.remediate.refusals import Reason, Refusal


async def require_no_descendant_claim(reader: Reader, store: Store, workspace: Marked) -> None:
    """Every other claim's chain of owners must be shown to end somewhere else."""
    readable = {(each.group, each.kind): each for each in store.resources.values() if each.namespaced}
    cleared: set[str] = set()
    for claim in list(store.every(CLAIMS.plural, workspace.namespace)):
        owners: list[Owner] = [owner for owner in claim.owners if owner.uid != workspace.uid]
        while owners:
            owner = owners.pop()
            if owner.uid in cleared:
                continue
            resource = readable.get((owner.group, owner.kind))
            if owner.uid == workspace.uid:
                raise Refusal(Reason.STORAGE_UNKNOWN, f"it owns claim {claim.name} through another object")
            if resource is None:
                detail = f"claim {claim.name} may go with it, through {owner.kind} {owner.name}"
                raise Refusal(Reason.STORAGE_UNKNOWN, detail)
            cleared.add(owner.uid)
            manifest = await reader.same(resource, workspace.namespace, owner.name, owner.uid)
            owners += (
                Owner(each["apiVersion"].rpartition("/")[0], each["kind"], each["name"], each["uid"])
                for each in dig(manifest, "metadata", "ownerReferences") or ()
            )
