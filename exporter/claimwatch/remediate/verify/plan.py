"""From a proven case to the record that can undo it."""

from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.namespaces import NAMESPACES
from claimwatch.model.volumes import VOLUMES
from claimwatch.remediate.manifests import for_saving
from claimwatch.remediate.policy.eligibility import home_of
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, SavedNamespace, SavedVolume, UndoRecord
from claimwatch.remediate.verify.recheck import Proof


async def plan(kit: Toolkit, proof: Proof) -> UndoRecord:
    """What every action saves. It only reads: the record is not yet stored."""
    case, now = proof.case, kit.clock()
    rule, finding = case.rule, case.finding
    home = home_of(finding, proof.store)
    namespace = proof.store.get(NAMESPACES.key, "", home)
    return UndoRecord(
        id=await kit.records.next_id(finding.uid),
        kind=finding.kind,
        action=rule.action,
        rule=rule.name,
        verdict=finding.verdict,
        since=finding.since,
        namespace=home,
        name=finding.name,
        uid=finding.uid,
        bytes=case.bytes,
        created=now,
        changed=now,
        keep_for=float(rule.keep_for),
        claims=tuple([await _saved(kit, proof, claim) for claim in case.claims]),
        namespace_seen=SavedNamespace.of(namespace) if namespace else None,
        hung_pod_uid=case.hung_pod.uid if case.hung_pod else None,
    )


async def _saved(kit: Toolkit, proof: Proof, claim: Claim) -> SavedClaim:
    manifest = await kit.reader.same(CLAIMS, claim.namespace, claim.name, claim.uid)
    if manifest is None:
        raise Refusal(Reason.GONE, f"claim {claim.name} has gone")
    volume = proof.store.get(VOLUMES.key, "", claim.volume)
    return SavedClaim(
        name=claim.name,
        uid=claim.uid,
        bytes=claim.bytes or 0,
        manifest=for_saving(manifest),
        volume=SavedVolume(volume.name, volume.uid, volume.policy, volume.disk) if volume else None,
        shared=claim in proof.case.storage.shared,
    )
