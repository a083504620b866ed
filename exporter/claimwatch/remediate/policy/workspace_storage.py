"""What deleting a DevWorkspace would destroy."""

import re

from claimwatch.cluster.store import Store
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.records import Marked
from claimwatch.model.snapshots import SNAPSHOTS
from claimwatch.model.text import listed
from claimwatch.model.workloads import DEPLOYMENTS, WORKLOADS_BY_CLAIM
from claimwatch.platforms.devworkspace import (
    DEVWORKSPACES,
    ID_LABEL,
    IN_NAMESPACE,
    STORAGE_FINALIZER,
    TYPE_LABEL,
    DevWorkspace,
    GlobalConfig,
    configured_claim_names,
    shared_claim_names,
)
from claimwatch.remediate.manifests import TEMPLATES
from claimwatch.remediate.policy.case import Storage
from claimwatch.remediate.policy.evidence import Evidence, require_complete
from claimwatch.remediate.policy.family import Member
from claimwatch.remediate.refusals import Reason, Refusal

_KNOWN_TYPES = ("", "common", "per-user", "async", "per-workspace", "ephemeral")
_MADE_BY_KUBERNETES = ("ReplicaSet", "Pod", "ControllerRevision", "EndpointSlice")
_DIRECTORY = re.compile(r"[A-Za-z0-9][-\w.]*", re.ASCII)


def require_no_pruner(view: View) -> None:
    for config in GlobalConfig.read(view).candidates:
        if config.pruner_enabled and not config.pruner_dry_run:
            where = f"{config.namespace}/{config.name}"
            raise Refusal(
                Reason.PRUNER_ENABLED, f"{where} enables the operator's own pruner, which has no undo"
            )


def storage_of(workspace: DevWorkspace, store: Store, view: View) -> Storage:
    """Raises Refusal if it cannot be worked out."""
    namespace = workspace.namespace
    if workspace.storage_type not in _KNOWN_TYPES:
        raise _unknown(f"its storage type is {workspace.storage_type!r}")
    if not _DIRECTORY.fullmatch(workspace.id):
        raise _unknown("its id cannot be the name of a directory")
    claims: list[Claim] = list(store.every(CLAIMS.key, namespace))
    owned = _owned(workspace, claims)
    # The finalizer shows that it once ran on shared storage, whatever its type says now.
    cleans_up = STORAGE_FINALIZER in workspace.finalizers
    if not workspace.shares_storage and not cleans_up:
        return Storage(owned)

    names = shared_claim_names(namespace, workspace.config, view)
    homes = [claim for name in sorted(names) if (claim := view.get(CLAIMS, namespace, name))]
    if len(homes) > 1:
        raise _unknown(f"its files may be on any of {listed('claim', [claim.name for claim in homes])}")
    if not homes and cleans_up and workspace.shares_storage:
        raise _unknown(f"it has run on shared storage, but there is no {listed('claim', sorted(names))}")
    if homes and _may_inherit_storage(workspace, homes[0], claims, view):
        raise _unknown("a parent, plugin or contribution may have chosen its storage")
    # Beside a legacy claim, it is still the claim of the configured name that goes with the last workspace.
    configured = configured_claim_names(workspace.config, view)
    names |= configured
    shared = tuple(claim for claim in claims if claim.name in names and claim not in owned)
    is_async = workspace.storage_type == "async"
    siblings = view.linked(IN_NAMESPACE, namespace, "").values()
    last = not any(w.uid != workspace.uid and w.shares_storage and w.deleted is None for w in siblings)
    # One that has since changed its storage type still has a directory there, which the operator ignores.
    left = [
        w.name
        for w in siblings
        if w.uid != workspace.uid and w.deleted is None and STORAGE_FINALIZER in w.finalizers
    ]
    taken = tuple(claim for claim in shared if last and claim.name in configured and not is_async)
    if is_async and (busy := [w.name for w in siblings if w.storage_type == "async" and w.running]):
        raise Refusal(
            Reason.IN_USE,
            f"the operator cannot clean up async storage while {listed('workspace', busy)} runs",
        )
    if taken and left:
        raise Refusal(
            Reason.IN_USE, f"the shared claim would go with older files of {listed('workspace', left)}"
        )
    return Storage(owned, shared, next((claim for claim in homes if claim.volume), None), taken)


def require_no_descendant_claim(workspace: Marked, view: View, evidence: Evidence) -> None:
    """Every other claim's chain of owners must end elsewhere. The garbage collector knows no hold."""
    store, known = evidence.store, evidence.family
    readable = {
        (each.group, each.kind): each
        for each in store.resources.values()
        if each.namespaced and not each.declared
    }
    cleared: set[str] = set()
    for claim in store.every(CLAIMS.key, workspace.namespace):
        owners = [owner for owner in claim.owners if owner.uid != workspace.uid]
        while owners:
            owner = owners.pop()
            if owner.uid == workspace.uid:
                raise _unknown(f"it owns claim {claim.name} through another object")
            if owner.uid in cleared:
                continue
            cleared.add(owner.uid)
            resource = readable.get((owner.group, owner.kind))
            if resource is None or not (known.complete or owner.uid in known.owners):
                raise _unknown(f"claim {claim.name} may go with it, through {owner.kind} {owner.name}")
            view.get(resource, workspace.namespace, owner.name)
            owners += known.owners.get(owner.uid, ())
    require_complete(view)


def _owned(workspace: DevWorkspace, claims: list[Claim]) -> tuple[Claim, ...]:
    for claim in claims:
        for owner in claim.owners:
            through = owner.kind == "DevWorkspaceTemplate" or owner.name == workspace.id
            if (through and owner.uid != workspace.uid) or (owner.uid == workspace.uid and claim.owners[1:]):
                raise _unknown(f"claim {claim.name} has owners that may or may not go with the workspace")
    return tuple(claim for claim in claims if any(owner.uid == workspace.uid for owner in claim.owners))


def _may_inherit_storage(workspace: DevWorkspace, home: Claim, claims: list[Claim], view: View) -> bool:
    mounted_by = view.linked(WORKLOADS_BY_CLAIM["deployments"], workspace.namespace, home.name)
    if not workspace.inherits or workspace.id in mounted_by:
        return False
    rivals = any(claim is not home and claim.labels.get(TYPE_LABEL) == "per-user" for claim in claims)
    return not workspace.storage_type or (rivals and not workspace.config)


def _unknown(why: str) -> Refusal:
    return Refusal(Reason.STORAGE_UNKNOWN, why)


def comes_back(workspace: DevWorkspace, member: Member, directly: bool) -> bool:
    """Its templates are saved. The operator makes its own objects again, but no data."""
    if member.kind in (CLAIMS.kind, SNAPSHOTS.kind, DEVWORKSPACES.kind):
        return False
    if member.kind == TEMPLATES.kind:
        return directly
    # A dump has no labels of workloads, so the Deployment is also known by its name.
    is_operators = ID_LABEL in member.labels or (member.kind, member.name) == (DEPLOYMENTS.kind, workspace.id)
    return is_operators or (not directly and member.kind in _MADE_BY_KUBERNETES)
