"""The DevWorkspace Operator, behind Eclipse Che, Dev Spaces and OpenShift's web terminal."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from msgspec import convert, field

from claimwatch.diagnose.parked import parked
from claimwatch.diagnose.platform import Opinion, Platform
from claimwatch.diagnose.storage import Directory, Files, Storage, WorkspaceLoss, owned_claims
from claimwatch.diagnose.view import View, ref
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.operators import TOOL_ANNOTATIONS
from claimwatch.model.records import Index, Link, Owner, Record, Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Condition, Part, PodTemplate, Shape, condition, only, shared
from claimwatch.model.text import NAMES_SHOWN, excerpt, listed
from claimwatch.model.verdicts import Cause, State, Verdict

_DOMAIN = "controller.devfile.io"
ID_LABEL = f"{_DOMAIN}/devworkspace_id"
ID_OVERRIDE = f"{_DOMAIN}/devworkspace_id_override"
MOUNTED = "claimwatch.io/mounted"  # the claims that it needed at a prune, beside those in its spec
TYPE_LABEL = f"{_DOMAIN}/devworkspace_pvc_type"
_AUTOMOUNT = f"{_DOMAIN}/mount-to-devworkspace"
_STARTED_AT = f"{_DOMAIN}/started-at"
_CLEANUP_JOB = re.compile("cleanup-workspace[0-9a-f]{16}")
STORAGE_FINALIZER = f"storage.{_DOMAIN}"
_FINALIZERS = (STORAGE_FINALIZER, f"rbac.{_DOMAIN}", f"serviceaccount.{_DOMAIN}")

DEFAULT_CLAIM = "claim-devworkspace"
LEGACY_CLAIM = "claim-che-workspace"
GLOBAL_CONFIG = "devworkspace-operator-config"
_OPERATOR_NAMESPACES = ("devworkspace-controller", "openshift-operators")
_PER_WORKSPACE_CLAIM = re.compile(r"storage-workspace[0-9a-f]{16}")
_DEFAULT_RETAIN_TIME = 30 * 86400
_DIRECTORY = re.compile(r"[A-Za-z0-9][-\w.]*", re.ASCII)
_FILES = {  # by storage type
    **dict.fromkeys(("", "common", "per-user", "async"), Files.SHARED_CLAIM),
    "per-workspace": Files.OWN_CLAIM,
    "ephemeral": Files.NOWHERE,
}


class DevWorkspace(Workspace, frozen=True, gc=False, kw_only=True):
    id: str
    owner: Owner | None
    storage_type: str
    config: str  # its external config as 'namespace/name', or ''
    mounted_claims: tuple[str, ...]  # through pod overrides, or as a prune has noted
    inherits: bool  # a parent, plugin or contribution may add attributes that this object does not show
    prunable_since: float | None  # the time that the operator's pruner counts from

    @property
    def files(self) -> Files:
        # A type that we do not know counts as shared, which keeps the shared claim.
        return _FILES.get(self.storage_type, Files.SHARED_CLAIM)

    @property
    def shares_storage(self) -> bool:
        return self.files is Files.SHARED_CLAIM

    @property
    def has_shared_files(self) -> bool:
        # Added at a start on shared storage, and kept whatever the type or the config says later.
        return STORAGE_FINALIZER in self.finalizers

    @property
    def may_have_shared_files(self) -> bool:
        return self.shares_storage or self.has_shared_files  # `kubectl replace` drops the finalizer

    def may_have_had_files_at(self, moment: float) -> bool:
        """Counts any that was given its id, as by a restore, since its folder is older than it."""
        return (self.created or 0) <= moment or ID_OVERRIDE in self.annotations

    def links(self) -> Iterable[Link]:
        yield IN_NAMESPACE, self.namespace, ""
        if self.shares_storage:
            yield SHARING_BY_CONFIG, self.namespace, self.config
        if self.has_shared_files:
            yield _WITH_SHARED_FILES, self.namespace, ""
        for name in (f"storage-{self.id}", *self.mounted_claims):
            yield BY_CLAIM, self.namespace, name


class OperatorConfig(Record, frozen=True, gc=False, kw_only=True):
    claim_name: str
    pruner_enabled: bool
    pruner_dry_run: bool
    retain_time: int

    def links(self) -> Iterable[Link]:
        if self.name == GLOBAL_CONFIG:
            yield _GLOBAL_CONFIGS, "", ""
        if self.claim_name:
            yield _CONFIGS_BY_CLAIM, "", self.claim_name


class _ConfigRef(Part):
    name: str = ""
    namespace: str = ""


class _Attributes(Part):
    storage_type: str = field(name=f"{_DOMAIN}/storage-type", default="")
    config: _ConfigRef | None = field(name=f"{_DOMAIN}/devworkspace-config", default=None)
    pod_overrides: PodTemplate | None = field(name="pod-overrides", default=None)


class _Component(Part):
    attributes: _Attributes = field(default_factory=_Attributes)
    plugin: Part | None = None


class _Template(_Component):
    components: tuple[_Component, ...] = ()
    parent: Part | None = None


class _Spec(Part):
    started: bool = False
    template: _Template = field(default_factory=_Template)
    contributions: tuple[Part, ...] = ()


class _Status(Part):
    devworkspace_id: str = ""
    phase: str = ""
    conditions: tuple[Condition, ...] = ()


class _WorkspaceShape(Shape):
    spec: _Spec
    status: _Status = field(default_factory=_Status)

    def trim(self) -> None:
        self.status.conditions = only(self.status.conditions, "Started", "Error")

    def _since(self, running: bool, started: Condition) -> float | None:
        """`Started` dates the start while it is true, and the stop once it is not."""
        if running:
            millis = self.metadata.annotations.get(_STARTED_AT, "")
            noted = int(millis) / 1000 if millis.isdecimal() and len(millis) < 15 else None
            return (started.changed if started.truth else None) or noted
        stopped = started.truth is False or (started.truth is None and self.status.phase == "Stopping")
        return started.changed if stopped else None

    def record(self) -> DevWorkspace:
        meta, spec, status, template = self.metadata, self.spec, self.status, self.spec.template
        started, error = condition(status.conditions, "Started"), condition(status.conditions, "Error")
        running = spec.started or status.phase in ("Starting", "Running", "Failing")
        overrides = (each.attributes.pod_overrides for each in (template, *template.components))
        mounted = (name for each in overrides if each for name in each.spec.claim_names())
        config = template.attributes.config
        failed = error.truth or status.phase == "Error"
        return DevWorkspace(
            **meta.labelling(),
            running=running,
            since=self._since(running, started),
            status=shared(
                f"its phase is {status.phase or 'not set'} and started is {str(spec.started).lower()}"
            ),
            cleanup_finalizers=_FINALIZERS,
            cleanup_error=excerpt(error.message or "its phase is Error") if failed else None,
            id=status.devworkspace_id
            or meta.annotations.get(ID_OVERRIDE)
            or f"workspace{meta.uid.replace('-', '')[:16]}",
            owner=meta.first_owner(),
            storage_type=shared(template.attributes.storage_type),
            config=shared(f"{config.namespace}/{config.name}") if config else "",
            mounted_claims=(*mounted, *meta.annotations.get(MOUNTED, "").split()),
            inherits=bool(
                template.parent or spec.contributions or any(c.plugin for c in template.components)
            ),
            prunable_since=None if spec.started else started.changed,
        )


class _Pruner(Part):
    enable: bool = False
    dry_run: bool = False
    retain_time: int = _DEFAULT_RETAIN_TIME


class _WorkspaceConfig(Part):
    pvc_name: str = ""
    cleanup_cron_job: _Pruner = field(default_factory=_Pruner)


class _Config(Part):
    workspace: _WorkspaceConfig = field(default_factory=_WorkspaceConfig)


class _ConfigShape(Shape):
    config: _Config = field(default_factory=_Config)

    def record(self) -> OperatorConfig:
        pruner = self.config.workspace.cleanup_cron_job
        return OperatorConfig(
            **self.metadata.identity(),
            claim_name=self.config.workspace.pvc_name,
            pruner_enabled=pruner.enable,
            pruner_dry_run=pruner.dry_run,
            retain_time=pruner.retain_time,
        )


DEVWORKSPACES: Resource[DevWorkspace] = Resource(
    plural="devworkspaces",
    kind="DevWorkspace",
    group="workspace.devfile.io",
    version="v1alpha2",
    short_name="dw",
    shape=_WorkspaceShape,
    custom=True,
    labelled=True,
    annotations=TOOL_ANNOTATIONS | {ID_OVERRIDE, MOUNTED, _STARTED_AT},
)
CONFIGS: Resource[OperatorConfig] = Resource(
    plural="devworkspaceoperatorconfigs",
    kind="DevWorkspaceOperatorConfig",
    group=_DOMAIN,
    version="v1alpha1",
    shape=_ConfigShape,
    custom=True,
    everywhere=True,
    searched=False,
)
IN_NAMESPACE: Index[DevWorkspace] = Index(DEVWORKSPACES.key)  # all under ''
SHARING_BY_CONFIG: Index[DevWorkspace] = Index(DEVWORKSPACES.key)
_WITH_SHARED_FILES: Index[DevWorkspace] = Index(DEVWORKSPACES.key)  # all under ''
BY_CLAIM: Index[DevWorkspace] = Index(DEVWORKSPACES.key)
_GLOBAL_CONFIGS: Index[OperatorConfig] = Index(CONFIGS.key)  # all under ''
_CONFIGS_BY_CLAIM: Index[OperatorConfig] = Index(CONFIGS.key)
_CLAIMS_BY_WORKSPACE: Index[Claim] = Index(CLAIMS.key)  # by its id or its UID
_AUTOMOUNTED_CLAIMS: Index[Claim] = Index(CLAIMS.key)  # by the workspace's name, or '' for any


class GlobalConfig(NamedTuple):
    """Only the config in the operator's own namespace counts, and nothing says which namespace that is."""

    candidates: list[OperatorConfig]
    certain: bool  # they are where the operator is normally installed

    @classmethod
    def read(cls, view: View) -> "GlobalConfig":
        named = list(view.linked(_GLOBAL_CONFIGS, "", "").values())
        usual = [config for config in named if config.namespace in _OPERATOR_NAMESPACES]
        return cls(usual or named, bool(usual))

    def claim_names(self) -> set[str]:
        names = {config.claim_name or DEFAULT_CLAIM for config in self.candidates}
        return names if self.certain else names | {DEFAULT_CLAIM}


def configured_claim_names(config: str, view: View) -> set[str]:
    """The shared claim's name for a workspace with that external config; several if it is not certain."""
    namespace, _, name = config.partition("/")
    external = view.get(CONFIGS, namespace, name) if config else None
    return (
        {external.claim_name} if external and external.claim_name else GlobalConfig.read(view).claim_names()
    )


def shared_claim_names(namespace: str, config: str, view: View) -> set[str]:
    return (
        {LEGACY_CLAIM} if view.get(CLAIMS, namespace, LEGACY_CLAIM) else configured_claim_names(config, view)
    )


def _matches(patterns: str, name: str) -> bool:
    return any(fnmatchcase(name, pattern.strip()) for pattern in patterns.split(","))


def _automounts(claim: Claim, workspace: DevWorkspace) -> bool:
    include = claim.annotations.get(f"{_AUTOMOUNT}-include", "").strip() or "*"
    exclude = claim.annotations.get(f"{_AUTOMOUNT}-exclude", "")
    return _matches(include, workspace.name) and not _matches(exclude, workspace.name)


def _automount_targets(claim: Claim) -> list[str]:
    """The names of the workspaces that it may be mounted into, where '' is any of them."""
    if claim.labels.get(_AUTOMOUNT) != "true":
        return []
    include = claim.annotations.get(f"{_AUTOMOUNT}-include", "")
    return [""] if "*" in include else [name.strip() for name in include.split(",")]


def mounts_by_label(workspace: DevWorkspace, claim: Claim) -> bool:
    return not {"", workspace.name}.isdisjoint(_automount_targets(claim)) and _automounts(claim, workspace)


def is_operators(kind: str, namespace: str, name: str, view: View) -> bool:
    """Says whether a workload is one that the operator puts on shared storage, or a revision of one."""
    if kind == "Job":
        return bool(_CLEANUP_JOB.fullmatch(name))
    if kind == "ReplicaSet":
        kind, name = "Deployment", name.rpartition("-")[0]
    ids = (
        each.id for each in view.linked(IN_NAMESPACE, namespace, "").values() if each.may_have_shared_files
    )
    return kind == "Deployment" and name in (*ids, "async-storage")


def workspace_from(manifest: object) -> DevWorkspace:
    return convert(manifest, _WorkspaceShape).record()


def would_mount(workspace: DevWorkspace, claim: Claim) -> bool:
    """Says whether it would mount the claim beside its own storage."""
    return claim.name in workspace.mounted_claims or mounts_by_label(workspace, claim)


def may_have_left_files(workspace: DevWorkspace, claim: Claim, view: View, *, labels_lost: bool) -> bool:
    """Says whether the claim may once have been its storage. A shared claim can have had any name."""
    if claim.name == f"storage-{workspace.id}":
        return True
    unknown = labels_lost and not _PER_WORKSPACE_CLAIM.fullmatch(claim.name)
    return workspace.may_have_shared_files and (unknown or _was_shared(claim, view))


def _candidates(claim: Claim, view: View) -> Iterator[DevWorkspace]:
    namespace = claim.namespace
    yield from view.linked(BY_CLAIM, namespace, claim.name).values()
    if ID_LABEL in claim.labels:
        labelled = view.linked(BY_CLAIM, namespace, f"storage-{claim.labels[ID_LABEL]}").values()
        yield from (workspace for workspace in labelled if workspace.id == claim.labels[ID_LABEL])
    for owner in claim.owners:
        workspace = (
            view.get(DEVWORKSPACES, namespace, owner.name) if owner.kind == DEVWORKSPACES.kind else None
        )
        if workspace and workspace.uid == owner.uid:
            yield workspace
    for config in view.values(SHARING_BY_CONFIG, namespace):
        if claim.name in shared_claim_names(namespace, config, view):
            yield from view.linked(SHARING_BY_CONFIG, namespace, config).values()
    for name in _automount_targets(claim):
        named = [view.get(DEVWORKSPACES, namespace, name)] if name else None
        candidates = named or view.linked(IN_NAMESPACE, namespace, "").values()
        yield from (each for each in candidates if each and _automounts(claim, each))


def _is_configured(claim: Claim, view: View) -> bool:
    """Claims from before operator 0.28 have no label, and are known only by name."""
    return claim.name in view.values(_CONFIGS_BY_CLAIM, "", as_hint=True)


def _was_shared(claim: Claim, view: View) -> bool:
    if TYPE_LABEL in claim.labels:
        return claim.labels[TYPE_LABEL] != "per-workspace"
    return claim.name in (DEFAULT_CLAIM, LEGACY_CLAIM) or _is_configured(claim, view)


def _doubts(workspace: DevWorkspace, view: View) -> Iterator[str]:
    if workspace.storage_type not in _FILES:
        yield f"its storage type is {workspace.storage_type!r}"
    if not _DIRECTORY.fullmatch(workspace.id):
        yield "its id cannot be the name of a directory"
    for claim in view.every(CLAIMS, workspace.namespace):
        for owner in claim.owners:
            through = owner.kind == "DevWorkspaceTemplate" or owner.name == workspace.id
            if claim.owners[1:] if owner.uid == workspace.uid else through:
                yield f"claim {claim.name} has owners that may or may not go with the workspace"


def _with_directory(loss: WorkspaceLoss, workspace: DevWorkspace, view: View) -> WorkspaceLoss:
    """Adds what the operator does to shared storage when the workspace goes."""
    namespace, owned, doubts = workspace.namespace, loss.storage.owned, loss.doubts
    names = sorted(shared_claim_names(namespace, workspace.config, view))
    found = [claim for name in names if (claim := view.get(CLAIMS, namespace, name))]
    if len(found) > 1:
        doubts += (f"its files may be on any of {listed('claim', [claim.name for claim in found])}",)
    if not found and workspace.has_shared_files and workspace.shares_storage:
        doubts += (f"it has run on shared storage, but there is no {listed('claim', names)}",)

    # Beside a legacy claim, it is still the claim of the configured name that goes with the last workspace.
    configured = configured_claim_names(workspace.config, view)
    go_with_last = () if workspace.storage_type == "async" else tuple(sorted(configured))
    touched = configured.union(names)
    claims = tuple(
        each for each in view.every(CLAIMS, namespace) if each.name in touched and each not in owned
    )
    siblings = view.linked(IN_NAMESPACE, namespace, "").values()
    staying = [each for each in siblings if each.uid != workspace.uid and each.deleted is None]
    last = not any(each.shares_storage for each in staying)
    taken = tuple(claim for claim in claims if last and claim.name in go_with_last)
    return loss._replace(
        storage=Storage(owned, claims, next((claim for claim in found if claim.volume), None), taken),
        directory=Directory(workspace.id, tuple(names), go_with_last),
        # One that has since changed its storage type still has a directory there, which the operator ignores.
        bystanders=tuple(each.name for each in staying if taken and each.has_shared_files),
        doubts=doubts,
    )


class DevWorkspaces(Platform):
    name = "devworkspace"
    resources = (DEVWORKSPACES, CONFIGS)
    workspaces = (DEVWORKSPACES,)
    claim_annotations = frozenset({f"{_AUTOMOUNT}-include", f"{_AUTOMOUNT}-exclude"})

    def claim_links(self, claim: Claim) -> Iterator[Link]:
        for name in _automount_targets(claim):
            yield _AUTOMOUNTED_CLAIMS, claim.namespace, name
        if ID_LABEL in claim.labels:
            yield _CLAIMS_BY_WORKSPACE, claim.namespace, claim.labels[ID_LABEL]
        for owner in claim.owners:
            if owner.kind == DEVWORKSPACES.kind:
                yield _CLAIMS_BY_WORKSPACE, claim.namespace, owner.uid

    def recognises(self, claim: Claim) -> bool:
        labelled = TYPE_LABEL in claim.labels or ID_LABEL in claim.labels
        return labelled or claim.name == DEFAULT_CLAIM or bool(_PER_WORKSPACE_CLAIM.fullmatch(claim.name))

    def workspaces_of(self, claim: Claim, view: View) -> Iterator[DevWorkspace]:
        seen = set()
        for workspace in _candidates(claim, view):
            if workspace.name not in seen:
                seen.add(workspace.name)
                yield workspace

    def opinion(self, claim: Claim, view: View) -> Opinion | None:
        if users := list(islice(self.workspaces_of(claim, view), NAMES_SHOWN + 1)):
            names = listed("DevWorkspace", [each.name for each in users[:NAMES_SHOWN]])
            evidence = f"it holds files of {names}{' and others' if len(users) > NAMES_SHOWN else ''}"
            related = (ref(DEVWORKSPACES, each) for each in users[:NAMES_SHOWN])
            return Opinion(parked(Cause.WORKSPACE, evidence, *related))
        # The operator moves no files when a storage type or pvcName changes, and notes nowhere what it was.
        if _was_shared(claim, view) and (user := view.witness(_WITH_SHARED_FILES, claim.namespace, "")):
            evidence = (
                f"it may hold earlier files of DevWorkspace {user.name}, which has run on shared storage"
            )
            return Opinion(parked(Cause.WORKSPACE, evidence, ref(DEVWORKSPACES, user)))
        if self.recognises(claim) or _is_configured(claim, view):
            evidence = "the DevWorkspace Operator made it, and no DevWorkspace in the namespace maps to it"
            return Opinion(Verdict(State.UNUSED, Cause.DANGLING, (evidence,)))
        return None

    def claims_of(self, workspace: DevWorkspace, view: View) -> Iterator[str]:
        namespace = workspace.namespace
        yield from (f"storage-{workspace.id}", *workspace.mounted_claims)
        for key in (workspace.id, workspace.uid):
            yield from view.linked(_CLAIMS_BY_WORKSPACE, namespace, key)
        if workspace.shares_storage:
            yield from shared_claim_names(namespace, workspace.config, view)
        for target in ("", workspace.name):
            automounted = view.linked(_AUTOMOUNTED_CLAIMS, namespace, target).values()
            yield from (claim.name for claim in automounted if _automounts(claim, workspace))

    def pruned_from(self, workspace: DevWorkspace, view: View) -> float | None:
        if workspace.prunable_since is None or workspace.deleted is not None:
            return None
        configs = GlobalConfig.read(view).candidates
        retained = [
            config.retain_time for config in configs if config.pruner_enabled and not config.pruner_dry_run
        ]
        return workspace.prunable_since + min(retained) if retained else None

    def loss_of(self, workspace: DevWorkspace, view: View) -> WorkspaceLoss:
        loss = WorkspaceLoss(
            Storage(owned_claims(workspace, view)),
            workspace.files,
            inherits=workspace.inherits,
            doubts=tuple(_doubts(workspace, view)),
        )
        if workspace.may_have_shared_files:
            return _with_directory(loss, workspace, view)
        return loss
