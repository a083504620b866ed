"""What a decision is made from: the cluster at one moment, as a watch, a fresh listing or a file shows it."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from claimwatch.cluster.decode import Decoded
from claimwatch.cluster.store import Store
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.diagnose.sharing import Sharers, last_mounted, lookalikes, sharers
from claimwatch.diagnose.view import Records, View
from claimwatch.model.claims import CLAIMS, Claim
from claimwatch.model.disks import Folder, Handle
from claimwatch.model.holds import KEEP
from claimwatch.model.keep_marks import asks_to_keep
from claimwatch.model.mentions import Mentions
from claimwatch.model.notices import Timer
from claimwatch.model.records import Labelled, Record, Workspace
from claimwatch.model.resources import Resource
from claimwatch.model.snapshots import CONTENTS, SNAPSHOTS, SNAPSHOTS_BY_CLAIM
from claimwatch.model.verdicts import Finding, Ref, State, Verdict
from claimwatch.model.volumes import VOLUMES, Volume
from claimwatch.model.workloads import STATEFULSETS_BY_PREFIX, ControllerRevisionShape, ReplicaSetShape
from claimwatch.monitor.survey import Survey
from claimwatch.platforms.tekton import PIPELINE_RUN_LABEL
from claimwatch.remediate.annotations import mark_in
from claimwatch.remediate.policy.waits import Timers
from claimwatch.remediate.record import COMING_BACK, RESTORABLE, UndoRecord
from claimwatch.remediate.refusals import Reason, Refusal

_LONGEST_STEM = 58  # of a generated name


class Owned(NamedTuple):
    kind: str
    name: str
    uid: str


def is_revision_of(workload: str, title: str) -> bool:
    return title.rpartition("-")[0].endswith(f"/{workload}")


class Revisions:
    """What the present and earlier revisions of workloads name, which `rollout undo` would need."""

    def __init__(self) -> None:
        self.naming: dict[Ref, set[str]] = defaultdict(set)  # by claim, snapshot or volume
        self.mounts: list[tuple[str, Folder | Handle]] = []  # with no claim

    def note(self, resource: Resource[Record], decoded: Decoded) -> None:
        shape, namespace = decoded.shape, decoded.namespace
        if isinstance(shape, ReplicaSetShape | ControllerRevisionShape) and (revision := shape.workload()):
            title = f"{resource.kind} {namespace}/{decoded.name}"
            for ref in (
                *(Ref(CLAIMS.key, namespace, name) for name in revision.claims),
                *(Ref(SNAPSHOTS.key, namespace, name) for name in revision.snapshots),
                *(Ref(VOLUMES.key, "", name) for name in revision.volumes),
            ):
                self.naming[ref].add(title)
            self.mounts += ((title, disk) for disk in revision.disks)


class Ownership:
    """Who owns whom, among every object that was read: those too that no store keeps, such as ReplicaSets."""

    def __init__(self) -> None:
        self._owned: dict[str, dict[str, Owned]] = defaultdict(dict)  # by the owner's UID, then its own
        self.revisions = Revisions()
        self._held: dict[str, list[Labelled]] = defaultdict(list)  # by namespace
        self._users: dict[str, Record] = {}  # by UID: those that have a hold, or an owner that may
        # UIDs, by their PipelineRun's namespace and title. A backup restores that label, and no owners.
        self._labelled: dict[tuple[str, str], set[str]] = defaultdict(set)

    def note(self, resource: Resource[Record], decoded: Decoded) -> None:
        if decoded.shape:
            metadata = decoded.shape.metadata
            for owner in metadata.owners():
                self._owned[owner.uid][metadata.uid] = Owned(resource.kind, metadata.name, metadata.uid)
            marks = () if resource.labelled else (*metadata.annotations.items(), *decoded.labels.items())
            if held := any(key == KEEP or asks_to_keep(key, value) for key, value in marks):
                title = f"{resource.kind} {metadata.name}"
                user = replace(Labelled(**metadata.labelling()), name=title, labels=decoded.labels)
                self._held[decoded.namespace].append(user)
            if run := decoded.labels.get(PIPELINE_RUN_LABEL):
                self._labelled[decoded.namespace, f"PipelineRun {run}"].add(metadata.uid)
            if decoded.record and not resource.labelled and (held or run or metadata.owners()):
                self._users[metadata.uid] = decoded.record
        self.revisions.note(resource, decoded)

    def has_holds(self, namespace: str) -> bool:
        return namespace in self._held

    def users_with_holds(self, used: Record, known: Collection[str]) -> Iterator[Labelled]:
        """Yields each run, workload or pod that may have a hold, and that names the claim or the snapshot.

        So does one that owns such a user, as a PipelineRun owns its TaskRuns. `known` are the UIDs of
        those that have it in other ways: as its owner, its maker or its set, or by a parameter or a label.
        """
        for user in self._held.get(used.namespace, ()):
            family = {user.uid, *self._owned.get(user.uid, ())}
            family.update(self._labelled.get((user.namespace, user.name), ()))
            links = (link for uid in family if uid in self._users for link in self._users[uid].links())
            names = (name for index, _, name in links if index is not STATEFULSETS_BY_PREFIX)
            if not family.isdisjoint((used.uid, *known)) or used.name in names:
                yield user

    def makers_with_holds(self, claim: Record) -> Iterator[Labelled]:
        """Yields each that may have a hold, and whose name begins the claim's.

        A Workflow names its claims so, and a workload its pods' ephemeral ones.
        """
        for user in self._held.get(claim.namespace, ()):
            if claim.name.startswith(f"{user.name.partition(' ')[2]}-"[:_LONGEST_STEM]):
                yield user

    def owned_by(self, uid: str) -> list[Owned]:
        return list(self._owned.get(uid, {}).values())


class Disks(NamedTuple):
    """What else reaches some volumes' disks, by each volume's name."""

    shared: Sharers
    alike: Sharers  # no driver's data says so, but it may
    mounted: Mapping[str, float]  # when a pod or a Job that has finished last had it, with no claim

    @classmethod
    def of(cls, store: Records, volumes: Iterable[Volume]) -> "Disks":
        asked = list(volumes)
        return cls(sharers(store, asked), lookalikes(store, asked), last_mounted(store, asked))

    def resemblances(self, volume: str) -> list[Refusal]:
        """Returns a doubt for each, since to overrule one says nothing of the next."""
        said = (f"the disk of volume {volume} may be shared: {each}" for each in self.alike.get(volume, ()))
        return [Refusal(Reason.MAY_BE_SHARED, each) for each in said]


class _WithoutHolds(View):
    def hold(self, record: Labelled) -> None:
        """Sees none."""


@dataclass(frozen=True)
class Reading:
    """A watch fills only the first three fields. So it can refuse, but only a fresh reading can allow."""

    store: Store
    diagnoser: Diagnoser
    now: float
    ownership: Ownership = field(default_factory=Ownership)
    disks: Disks = field(default_factory=lambda: Disks({}, {}, {}))
    mentions: Mentions | None = None
    pods_unpatchable: Container[str] = ()  # the namespaces where this account lacks that right
    unguarded: str = ""  # why the API server is not seen to guard a quarantine
    wanted_back: Container[str] = ()  # the records that their owners have asked for
    # What the one who asks knows.
    install: str | None = None  # its state namespace, unless it is a preview
    ledger: Container[Timer] | None = None  # the timers that it has really started
    records: Collection[UndoRecord] = ()
    last_use: Mapping[str, float] = field(default_factory=dict)  # by UID, as a run or Prometheus saw it
    sees_use: bool = True  # a pod that comes and goes between two readings is noticed
    # What a dry run has done, in its own mind.
    timers: Mapping[Ref, Timers] = field(default_factory=dict)
    removed: Container[str] = ()  # UIDs

    def view(self) -> View:
        return View(self.store, self.now)

    def view_without_holds(self) -> View:
        return _WithoutHolds(self.store, self.now)

    def finding(self, ref: Ref) -> Finding | None:
        return Survey(self.store, self.diagnoser, self.now).finding(ref)

    def but_for_holds(self, ref: Ref) -> Finding | None:
        """Returns the finding that the object would have if nothing held it. Never act on that."""
        return self.diagnoser.diagnose(self.store, ref, self.view_without_holds())

    def pruned_workspaces(self, *, but: str) -> Iterator[UndoRecord]:
        """Yields the records of those that can still come back, but for the one with that UID."""
        restorable = (each for each in self.records if each.state in RESTORABLE | COMING_BACK)
        return (each for each in restorable if each.workspace and each.uid != but)

    def workspaces_of(self, claim: Claim) -> Iterator[tuple[Ref, Workspace]]:
        for key, platform in self.diagnoser.context.workspace_platforms.items():
            if self.store.names(key, claim.namespace):
                for each in platform.workspaces_of(claim, self.view()):
                    yield Ref(key, each.namespace, each.name), each


async def whole_reading(
    survey: Survey,
    ownership: Ownership,
    search: Callable[[Collection[Ref]], Awaitable[Mentions]],
    records: Iterable[UndoRecord] = (),
) -> Reading:
    """Makes a reading of a survey of the whole cluster, with one search for all that a rule might take."""
    store = survey.store
    mentions = await search(names_to_search(store, records))
    return Reading(
        store, survey.diagnoser, survey.now, ownership, Disks.of(store, store.every(VOLUMES.key)), mentions
    )


def names_to_search(store: Store, records: Iterable[UndoRecord]) -> list[Ref]:
    """Returns the claims and snapshots that a guard may ask about."""
    return [*store.refs([CLAIMS.key, SNAPSHOTS.key]), *kept_names(store, records)]


def kept_names(store: Store, records: Iterable[UndoRecord]) -> list[Ref]:
    """Returns the names by which something could want what is gone and kept.

    A Released volume's own name is searched for where its claim was, and a content's where its snapshot was.
    """
    released = {
        each.name: each.claim for each in store.every(VOLUMES.key) if each.claim and each.phase == "Released"
    }
    contents = [each for each in store.every(CONTENTS.key) if mark_in(each.annotations)]
    return [
        *(Ref(CLAIMS.key, each.namespace, each.shared_files.claim) for each in records if each.shared_files),
        *(Ref(CLAIMS.key, each.namespace, each.name) for each in released.values()),
        *(Ref(VOLUMES.key, claim.namespace, name) for name, claim in released.items()),
        *(
            Ref(SNAPSHOTS.key, claim.namespace, name)
            for claim in released.values()
            for name in store.index(SNAPSHOTS_BY_CLAIM, claim.namespace).get(claim.name, ())
        ),
        *(Ref(SNAPSHOTS.key, *each.snapshot) for each in contents),
        *(Ref(CONTENTS.key, each.snapshot_namespace, each.name) for each in contents),
    ]


def require_complete(view: View) -> None:
    """Raises Refusal unless every source that was consulted could be read in full."""
    verdict = view.unless_any_blind(Verdict(State.UNUSED, None, ()))
    if verdict.state is State.UNKNOWN:
        raise Refusal(Reason.SOURCE_DOWN, verdict.evidence[0])
