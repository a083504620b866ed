"""What stands in the way of deleting a DevWorkspace."""

from collections.abc import Iterator

from claimwatch.cluster.store import Store
from claimwatch.diagnose.life import ended_runs
from claimwatch.diagnose.storage import Storage
from claimwatch.diagnose.view import View
from claimwatch.model.claims import CLAIMS, PENDING_CLONES, Claim
from claimwatch.model.pods import FINISHED_PODS, LIVE_PODS, Pod
from claimwatch.model.records import Index
from claimwatch.model.text import listed
from claimwatch.model.units import format_time
from claimwatch.model.verdicts import Cause, State
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import FINISHED_JOBS, WORKLOADS, WORKLOADS_BY_CLAIM, Workload
from claimwatch.platforms.devworkspace import (
    IN_NAMESPACE,
    TYPE_LABEL,
    DevWorkspace,
    DevWorkspaces,
    GlobalConfig,
    is_operators,
    mounts_by_label,
)
from claimwatch.remediate.policy.guards.pruned import wanted_by
from claimwatch.remediate.policy.reading import Reading
from claimwatch.remediate.refusals import PATIENCE, Reason, Refusal

_WINDING_DOWN = 3600  # for the operator's last pod, after a stop or a delete
_KINDS = {each.plural: each.kind for each in WORKLOADS}
_FINISHED: tuple[Index[Pod | Workload], ...] = (FINISHED_PODS, FINISHED_JOBS)


def require_no_pruner(view: View) -> None:
    for config in GlobalConfig.read(view).candidates:
        if config.pruner_enabled and not config.pruner_dry_run:
            where = f"{config.namespace}/{config.name}"
            raise Refusal(
                Reason.PRUNER_ENABLED, f"{where} enables the operator's own pruner, which has no undo"
            )


def storage_of(workspace: DevWorkspace, store: Store, view: View) -> Storage:
    """Returns the claims that deleting the workspace touches. Raises Refusal if that is unsure or unsafe."""
    loss = DevWorkspaces().loss_of(workspace, view)
    if loss.doubts:
        raise _unknown(loss.doubts[0])
    for name in loss.directory.claims if loss.directory else ():
        claim = view.get(CLAIMS, workspace.namespace, name)
        if claim and _may_inherit_storage(workspace, claim, store, view):
            raise _unknown("a parent, plugin or contribution may have chosen its storage")
    siblings = view.linked(IN_NAMESPACE, workspace.namespace, "").values()
    # A restored workspace has its id in an annotation, and so has any copy of its manifest.
    twins = [each.name for each in siblings if each.id == workspace.id and each.uid != workspace.uid]
    if twins and workspace.id:
        raise Refusal(
            Reason.IN_USE, f"its id, {workspace.id}, also names the files of {listed('workspace', twins)}"
        )
    busy = [each.name for each in siblings if each.storage_type == "async" and each.running]
    if busy and workspace.storage_type == "async":
        raise Refusal(
            Reason.IN_USE,
            f"the operator cannot clean up async storage while {listed('workspace', busy)} runs",
        )
    if loss.bystanders:
        others = listed("workspace", loss.bystanders)
        raise Refusal(Reason.IN_USE, f"the shared claim would go with older files of {others}")
    return loss.storage


def strangers_on(shared: Claim, own: str, view: View, reading: Reading, lately: float) -> Iterator[Refusal]:
    """Yields a doubt for all but the operator's own users of the shared claim, who may use any folder.

    `own` is the UID of the workspace that goes. One that has finished counts for `lately` seconds more.
    """
    strangers = _strangers(shared, own, view, reading)
    return (
        Refusal(Reason.MAY_BE_SHARED, who) for at, who in strangers if at is None or view.now < at + lately
    )


def last_stranger_on(shared: Claim, own: str, view: View, reading: Reading) -> float:
    return max(
        (view.now if at is None else at for at, _ in _strangers(shared, own, view, reading)), default=0
    )


def _strangers(shared: Claim, own: str, view: View, reading: Reading) -> Iterator[tuple[float | None, str]]:
    """Yields when each finished, if it has, and what it is."""
    namespace, claim, context = shared.namespace, shared.name, reading.diagnoser.context
    workspaces = view.linked(IN_NAMESPACE, namespace, "")
    # As its storage, a workspace gets only its own folder. By the label it gets every other one too.
    for name, workspace in sorted(workspaces.items()):
        if workspace.uid != own and mounts_by_label(workspace, shared):
            yield None, f"workspace {name} mounts claim {claim} by its label, and may use its files"
    disk = reading.store.get(VOLUMES.key, "", shared.volume)
    for record in reading.pruned_workspaces(but=own):
        if any(wanted_by(record, namespace, [shared, *filter(None, [disk])])):
            title = record.name if record.namespace == namespace else f"{record.namespace}/{record.name}"
            yield None, f"workspace {title} can still be restored, and mounts claim {claim}"
    indexes: tuple[Index[Pod | Workload], ...] = (LIVE_PODS, *WORKLOADS_BY_CLAIM.values(), *_FINISHED)
    for index in indexes:
        for name, each in sorted(view.linked(index, namespace, claim).items()):
            # The operator gives a workspace the claim once, for its own folder. A parent may add more.
            if each.claims.count(claim) > 1 or not _is_operators(each, view):
                end = (each.ended or each.created or 0) if index in _FINISHED else None
                user = f"{index.resource.partition('.')[0]}/{name}"
                yield end, f"{user} mounts claim {claim}, and may use its files"
    for run, end in ended_runs(namespace, claim, view, context):
        yield end, f"{run} named claim {claim}, and may use its files"
    if clones := view.linked(PENDING_CLONES, namespace, claim):
        yield None, f"{listed('Pending clone', clones)} will copy claim {claim}"
    for platform in context.platforms:
        opinion = None if isinstance(platform, DevWorkspaces) else platform.opinion(shared, view)
        if opinion and opinion.verdict.state is State.PARKED and opinion.verdict.cause is not Cause.RUN_ENDED:
            yield None, f"claim {claim}: {opinion.verdict.evidence[0]}"
    if used := _last_use_by_a_stranger(shared, view, reading):
        detail = f"a pod had claim {claim} until {format_time(used)}, when no workspace ran"
        yield used, f"{detail}, and may use its files"


def _is_operators(user: Pod | Workload, view: View) -> bool:
    if isinstance(user, Workload):
        return is_operators(_KINDS[user.resource], user.namespace, user.name, view)
    owner = user.parent()  # a copy by `kubectl debug` has none
    return owner is not None and is_operators(owner.kind, user.namespace, owner.name, view)


def _last_use_by_a_stranger(shared: Claim, view: View, reading: Reading) -> float | None:
    """Finds the claim's last use, if no workspace and no prune accounts for it. Its pod may be gone."""
    used = max(shared.unused_since or 0, reading.last_use.get(shared.uid, 0))
    workspaces = view.linked(IN_NAMESPACE, shared.namespace, "").values()
    sharing = (each for each in workspaces if each.may_have_shared_files)
    stops = (view.now if each.running else each.since or 0 for each in sharing)
    prunes = (
        each.created + PATIENCE
        for each in reading.records
        if each.shared_files and each.namespace == shared.namespace
    )
    return used if used > max((*stops, *prunes), default=0) + _WINDING_DOWN else None


def _may_inherit_storage(workspace: DevWorkspace, shared: Claim, store: Store, view: View) -> bool:
    mounted_by = view.linked(WORKLOADS_BY_CLAIM["deployments"], workspace.namespace, shared.name)
    if not workspace.inherits or workspace.id in mounted_by:
        return False
    claims = store.every(CLAIMS.key, workspace.namespace)
    rivals = any(claim is not shared and claim.labels.get(TYPE_LABEL) == "per-user" for claim in claims)
    return not workspace.storage_type or (rivals and not workspace.config)


def _unknown(why: str) -> Refusal:
    return Refusal(Reason.STORAGE_UNKNOWN, why)
