"""The safe next step for a finding, as commands to paste."""

import json
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from claimwatch.diagnose.subjects.volumes import volume_of
from claimwatch.model.claims import CLAIMS, PVC_PROTECTION, SELECTED_NODE, Claim
from claimwatch.model.holds import KEEP
from claimwatch.model.pods import PODS
from claimwatch.model.text import listed
from claimwatch.model.verdicts import Cause, Finding, Ref, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.monitor.survey import Findings
from claimwatch.report.selection import needs_attention

_RETAIN = json.dumps({"spec": {"persistentVolumeReclaimPolicy": "Retain"}}, separators=(",", ":"))
_CLUSTER_CHECKS = {
    Cause.CLASS_MISSING: ("see which classes exist", "get storageclasses"),
    Cause.NO_DEFAULT_CLASS: ("see which classes exist", "get storageclasses"),
    Cause.NO_MATCHING_VOLUME: ("see which volumes exist", "get persistentvolumes"),
    Cause.PROVISIONER_SILENT: ("see which drivers are installed", "get csidrivers"),
    Cause.DISCOVERY_FAILED: ("find the one that is not available", "get apiservices"),
}


class Step(NamedTuple):
    purpose: str
    command: str


class Steps:
    def __init__(self, source: Findings, cluster_flags: tuple[str, ...] = ()) -> None:
        """`cluster_flags` point kubectl at the cluster that was read."""
        self._source = source
        self._kubectl = ("kubectl", *cluster_flags)

    def _on(self, purpose: str, verb: str, target: Ref, *arguments: str) -> Step:
        # The name never stands alone, so it cannot be taken for a flag.
        name = f"{self._source.store.resources[target.resource].qualified}/{target.name}"
        scope = [f"--namespace={target.namespace}"] if target.namespace else []
        return Step(purpose, shlex.join([*self._kubectl, verb, name, *scope, *arguments]))

    def _retain(self, name: str) -> Step:
        purpose = "make the disk outlive its claim; set the policy back once you are sure"
        return self._on(purpose, "patch", Ref(VOLUMES.key, "", name), "--type=merge", "--patch", _RETAIN)

    def _protect_disk(self, claim: Claim) -> Iterator[Step]:
        volume = volume_of(claim, self._source.store)
        # A volume that we cannot see may well have the policy Delete.
        if volume.policy != "Retain" if volume else claim.phase == "Bound" and claim.volume:
            yield self._retain(claim.volume)

    def _guarded(self, removal: Step, *claims: Claim) -> Step:
        """One command, so that nothing is removed if a disk cannot be protected first."""
        guards = [step.command for claim in claims for step in self._protect_disk(claim)]
        first = "keep the disk, by setting its policy to Retain until you are sure, then " if guards else ""
        return Step(first + removal.purpose, " && ".join([*guards, removal.command]))

    def _delete_pod(self, pod: Ref) -> Iterator[Step]:
        """It takes all of its ephemeral claims with it."""
        store = self._source.store
        names = store.get(*pod).ephemeral_claims
        claims = [claim for name in names if (claim := store.get(CLAIMS.key, pod.namespace, name))]
        findings = (self._source.finding(Ref(CLAIMS.key, pod.namespace, each.name)) for each in claims)
        if all(finding and finding.cause is Cause.POD_FINISHED for finding in findings):
            purpose = f"delete the pod, its logs and {listed('claim', [each.name for each in claims])}"
            yield self._guarded(self._on(purpose, "delete", pod), *claims)

    def _drop_protection(self, finding: Finding, claim: Claim) -> Step:
        path = f"/metadata/finalizers/{claim.finalizers.index(PVC_PROTECTION)}"
        patch = [
            {"op": "test", "path": "/metadata/uid", "value": claim.uid},
            {"op": "test", "path": path, "value": PVC_PROTECTION},
            {"op": "remove", "path": path},
        ]
        purpose = "remove that one finalizer, which deletes no pod"
        return self._on(
            purpose, "patch", finding.ref, "--type=json", "--patch", json.dumps(patch, separators=(",", ":"))
        )

    def _for_claim(self, finding: Finding, claim: Claim) -> Iterator[Step]:
        if finding.cause is Cause.FINISHED_PODS:
            yield self._guarded(self._drop_protection(finding, claim), claim)
        elif finding.state is State.TERMINATING:
            yield from self._protect_disk(claim)
        elif finding.state is State.ORPHANED:
            purpose = "delete the claim; if it stays Terminating, explain it again"
            yield self._guarded(self._on(purpose, "delete", finding.ref, "--wait=false"), claim)
        elif finding.cause is Cause.POD_FINISHED:
            yield from self._delete_pod(finding.related[0])
        elif finding.cause is Cause.NODE_GONE:
            yield self._on("have the scheduler choose again", "annotate", finding.ref, f"{SELECTED_NODE}-")

    def of(self, finding: Finding) -> Iterator[Step]:
        if not needs_attention(finding):
            return
        yield self._on("look at it and its events", "describe", finding.ref)
        record = self._source.store.get(*finding.ref)
        if finding.cause in _CLUSTER_CHECKS:
            purpose, command = _CLUSTER_CHECKS[finding.cause]
            yield Step(purpose, shlex.join([*self._kubectl, *command.split()]))
        if (
            finding.related
            and finding.state is not State.ORPHANED
            and finding.cause is not Cause.FINISHED_PODS
        ):
            what = "the pod" if finding.related[0].resource == PODS.key else "what it depends on"
            yield self._on(f"look at {what}", "describe", finding.related[0])
        if finding.ref.resource == CLAIMS.key and record:
            yield from self._for_claim(finding, record)
        elif finding.cause is Cause.STILL_BOUND and record.policy != "Retain":
            yield self._retain(finding.name)
        elif finding.cause is Cause.WILL_LEAK:
            yield self._on("save this: it names the disk", "get", finding.ref, "--output=yaml")
        held = finding.workspace is not None and finding.workspace.held
        if (
            (finding.idle or finding.state in (State.UNUSED, State.STALE))
            and finding.cause is not Cause.POD_FINISHED
            and not held
        ):
            yield self._on("if it is wanted, say so", "annotate", finding.ref, "--overwrite", f"{KEEP}=true")
