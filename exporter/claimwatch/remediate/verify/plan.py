"""From a proven case to the record that can undo it."""

from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.resources import Status
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.volumes import VOLUMES
from claimwatch.platforms.devworkspace import DevWorkspace
from claimwatch.remediate.manifests import TEMPLATES, for_saving, owner_uids
from claimwatch.remediate.refusals import Reason, Refusal
from claimwatch.remediate.state.toolkit import Toolkit
from claimwatch.remediate.undo_record import SavedClaim, SavedVolume, SharedFiles, UndoRecord
from claimwatch.remediate.verify.recheck import Proof


async def plan(kit: Toolkit, proof: Proof) -> UndoRecord:
    """Reads only: the record is not yet stored."""
    case, now = proof.case, kit.clock()
    rule, finding, subject = case.rule, case.finding, case.subject
    # An unscheduled pod is merely left hanging. A scheduled one would hold the deleted claim for ever.
    if case.hung_pod and case.hung_pod.node and not await kit.reader.may_patch_pods(finding.namespace):
        detail = f"pod {case.hung_pod.name} holds the claim; see the chart's remediator.allowPodPatch"
        raise Refusal(Reason.POD_PATCH_FORBIDDEN, detail)
    record_id = await kit.records.next_id(finding.uid)
    workspace = subject if isinstance(subject, DevWorkspace) else None
    templates = await kit.reader.list(TEMPLATES, finding.namespace) if workspace else []
    files = None
    if workspace and case.storage.files_on:
        if rule.snapshot_class and proof.store.health(SNAPSHOTS.key).status is not Status.OK:
            raise Refusal(Reason.SNAPSHOT_FAILED, "VolumeSnapshots are not installed, or cannot be read")
        snapshot = record_id if rule.snapshot_class else None
        files = SharedFiles(case.storage.files_on.name, workspace.id, snapshot, rule.snapshot_class)
    return UndoRecord(
        id=record_id,
        action=rule.action,
        rule=rule.name,
        verdict=finding.verdict,
        since=finding.since,
        namespace=finding.namespace,
        name=finding.name,
        uid=finding.uid,
        bytes=case.bytes,
        created=now,
        changed=now,
        keep_for=float(rule.keep_for),
        claims=tuple([await _saved(kit, proof, claim) for claim in case.claims]),
        workspace=for_saving(proof.manifest) if workspace else None,
        workspace_id=workspace.id if workspace else None,
        templates=tuple(for_saving(each) for each in templates if finding.uid in owner_uids(each)),
        shared_files=files,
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
        volume=SavedVolume(volume.name, volume.uid, volume.policy) if volume else None,
        shared=claim in proof.case.storage.shared,
    )
