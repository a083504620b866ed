"""What only a workspace's Deployment, or another sign that a prune deletes, shows it to need."""

from collections.abc import Container, Iterator
from typing import cast

from claimwatch.model.claims import CLAIMS
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.verdicts import Ref
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import DEPLOYMENTS
from claimwatch.platforms.devworkspace import MOUNTED, DevWorkspace, may_have_left_files, would_mount
from claimwatch.remediate.manifests import Manifest, annotations_of
from claimwatch.remediate.policy.case import Case, Doubts
from claimwatch.remediate.policy.reading import Reading, is_revision_of
from claimwatch.remediate.refusals import Reason, Refusal


def with_mounts_noted(manifest: Manifest, case: Case, reading: Reading) -> Manifest:
    """Notes the claims that its spec does not show, so that they are kept for it after the prune too."""
    workspace, store = cast(DevWorkspace, case.subject), reading.store
    deployment = store.get(DEPLOYMENTS.key, workspace.namespace, workspace.id)
    claims = store.every(CLAIMS.key, workspace.namespace)
    needed = {each.name for each in claims if would_mount(workspace, each)}
    needed.update(deployment.claims if deployment else (), _in_settings(workspace, case.gone, reading))
    # Revisions go too. They are all that is left after a prune that was cut short, or a change of claim.
    view, earlier = reading.view(), {ref.name for ref in _in_revisions(workspace, reading)}
    needed.update(
        each.name
        for each in store.every(CLAIMS.key, workspace.namespace)
        if each.name in earlier and not may_have_left_files(workspace, each, view, labels_lost=False)
    )
    if not (names := sorted(needed - {*workspace.mounted_claims, *(each.name for each in case.claims)})):
        return manifest
    marks = annotations_of(manifest)
    noted = {MOUNTED: " ".join((*marks.get(MOUNTED, "").split(), *names))}
    return manifest | {"metadata": manifest["metadata"] | {"annotations": {**marks, **noted}}}


def needs_beyond_claims(workspace: DevWorkspace, gone: Container[str], reading: Reading) -> Doubts:
    """Doubts a prune that may delete the only sign that a disk or a snapshot is needed."""
    store, needs = reading.store, []
    made = store.get(DEPLOYMENTS.key, workspace.namespace, workspace.id)
    shown = made and (made.disks or made.snapshots or made.volumes or made.selectors)
    mounted = any(is_revision_of(workspace.id, title) for title, _ in reading.ownership.revisions.mounts)
    asked = any(ref.resource != CLAIMS.key for ref in _in_revisions(workspace, reading))
    if workspace.inherits and (shown or mounted or asked):
        needs.append("its Deployment needs a disk or a snapshot, or did, perhaps through a parent")
    for name in _in_settings(workspace, gone, reading):
        if store.get(SNAPSHOTS.key, workspace.namespace, name) or store.get(VOLUMES.key, "", name):
            needs.append(f"its settings name the snapshot or the volume {name}")
    return (
        Refusal(Reason.STORAGE_UNKNOWN, f"{each}, and a prune may leave no sign of that") for each in needs
    )


def _in_revisions(workspace: DevWorkspace, reading: Reading) -> Iterator[Ref]:
    for ref, titles in reading.ownership.revisions.naming.items():
        if any(is_revision_of(workspace.id, title) for title in titles):
            yield ref


def _in_settings(workspace: DevWorkspace, gone: Container[str], reading: Reading) -> Iterator[str]:
    """Yields the names of the storage that is doubted for what the workspace or its Deployment is told."""
    if mentions := reading.mentions:
        for name in sorted(mentions.wanted.get(workspace.namespace, ())):
            if any(uid in gone for hint in mentions.hints.of(workspace.namespace, name) for uid in hint.uids):
                yield name
