"""What keeps a Released volume. Its marking, its wait and its purge all ask here."""

from claimwatch.diagnose.view import View, first, ref
from claimwatch.model.claims import CLAIMS, Claim, ClaimMeta, ClaimShape
from claimwatch.model.verdicts import Cause
from claimwatch.model.volumes import ATTACHMENTS_BY_VOLUME, PROVISIONED_BY, Volume
from claimwatch.remediate.annotations import NO_PROVISIONER, ORIGINAL_PROVISIONER
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.guards import require_no_hold, require_unmentioned, require_unshared
from claimwatch.remediate.refusals import Reason, Refusal

# Whoever deleted the claim overruled its name, and a scale-up would get a new disk.
_OVERRULED = (Cause.HOME, Cause.SURPLUS_REPLICA)


def former_claim(volume: Volume) -> Claim:
    """Only its name is known. Raises Refusal unless the volume is Released."""
    if volume.phase != "Released" or volume.claim is None or not volume.claim.uid:
        raise Refusal(Reason.VOLUME_UNSAFE, f"volume {volume.name} is not Released from a claim")
    namespace, name, uid = volume.claim
    return ClaimShape(ClaimMeta(namespace=namespace, name=name, uid=uid)).record()


def _require_provisioned(volume: Volume) -> None:
    """A CSI provisioner would delete the disk of a static volume too."""
    locked = volume.annotations.get(PROVISIONED_BY) == NO_PROVISIONER
    if not volume.annotations.get(ORIGINAL_PROVISIONER if locked else PROVISIONED_BY):
        raise Refusal(Reason.STATIC, "no provisioner made it, so its disk is not one's to delete")


async def require_forsaken(volume: Volume, evidence: Evidence) -> None:
    """Nothing holds the volume, reaches its disk, depends on it, or waits for its claim to come back."""
    former = former_claim(volume)
    _require_provisioned(volume)
    require_no_hold((volume,), evidence.now)
    if evidence.read_disks:
        require_unshared(volume.name, await evidence.read_disks([volume.name]))
    view = View(evidence.store, evidence.now)
    if attachment := first(view.linked(ATTACHMENTS_BY_VOLUME, "", volume.name)):
        raise Refusal(Reason.IN_USE, f"volume {volume.name} is attached to node {attachment.node}")
    for member in evidence.family.owned_by(volume.uid):
        raise Refusal(
            Reason.OWNS_OTHERS, f"{member.kind} {member.name} would go with {volume.name}, and has no undo"
        )
    namesake = view.get(CLAIMS, former.namespace, former.name)
    require_complete(view)
    if namesake and namesake.phase == "Bound" and namesake.volume != volume.name:
        return  # whatever names that claim has a disk
    if namesake:
        raise Refusal(Reason.IN_USE, f"there is a claim {former.namespace}/{former.name}, with no other disk")
    evidence.require_unwanted(former, set_aside=_OVERRULED)
    if evidence.search:
        require_unmentioned(former, await evidence.search([ref(CLAIMS, former)]))
