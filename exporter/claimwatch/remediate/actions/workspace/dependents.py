"""Deleting what a workspace owns: only what was seen and comes back, since the garbage collector takes none.

Every delete here orphans too, so the same holds of what those objects own in turn.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from claimwatch.cluster.api.client import ApiError
from claimwatch.diagnose.users import who_wants
from claimwatch.model.claims import CLAIMS
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import Shape
from claimwatch.model.text import listed
from claimwatch.model.volumes import VOLUMES
from claimwatch.model.workloads import DEPLOYMENTS, REPLICA_SETS
from claimwatch.platforms.devworkspace import ID_LABEL
from claimwatch.remediate.actions.finalizers import finalizers_of
from claimwatch.remediate.cluster import Cluster
from claimwatch.remediate.kept.kept import Kept
from claimwatch.remediate.kept.manifests import has_run_on_shared_storage
from claimwatch.remediate.kept.volume import marked_volume, policy_of
from claimwatch.remediate.manifests import (
    CONFIG_MAPS,
    TEMPLATES,
    Manifest,
    dig,
    hold_of,
    is_deleted,
    name_of,
    owner_uids,
    uid_of,
)
from claimwatch.remediate.policy.guards.holds import require_no_hold
from claimwatch.remediate.policy.reading import Reading, require_complete
from claimwatch.remediate.record import Dependent, SavedClaim, UndoRecord
from claimwatch.remediate.refusals import Moment, Reason, Refusal, Waiting
from claimwatch.remediate.writes import ORPHANING


def _kind(kind: str, plural: str, group: str = "", version: str = "v1") -> Resource[Record]:
    return Resource(kind=kind, plural=plural, group=group, version=version, shape=Shape)


# What the operator makes anew when a workspace starts. Owners come before what they own.
OPERATORS_KINDS = (
    DEPLOYMENTS,
    REPLICA_SETS,
    _kind("DevWorkspaceRouting", "devworkspaceroutings", "controller.devfile.io", "v1alpha1"),
    _kind("Service", "services"),
    _kind("EndpointSlice", "endpointslices", "discovery.k8s.io"),
    _kind("Ingress", "ingresses", "networking.k8s.io"),
    _kind("Route", "routes", "route.openshift.io"),
    _kind("ServiceAccount", "serviceaccounts"),
    CONFIG_MAPS,
)
# The first two name the claim, which could not go if they stayed.
MUST_DELETE = (DEPLOYMENTS, REPLICA_SETS, TEMPLATES, CLAIMS)
_MOST_NOTED = 50  # of those that stay, so that the record still fits in its Secret


def editions(*manifests: Manifest) -> set[tuple[str, int]]:
    return {(uid_of(each), dig(each, "metadata", "generation")) for each in manifests}


def in_words(dependents: Iterable[Dependent]) -> str:
    return listed("object", [f"{each.kind}/{each.name}" for each in dependents], most=10)


class Dependents:
    def __init__(self, cluster: Cluster, record: UndoRecord, *, paused: bool = False) -> None:
        self._cluster = cluster
        self._record = record
        self._paused = paused

    async def prepare(self) -> UndoRecord:
        """Makes ready for the workspace's delete. Raises Refusal only while the record is as it was given."""
        cluster, record = self._cluster, self._record
        for resource in MUST_DELETE:
            if not await cluster.reader.may("delete", resource, record.namespace):
                raise Refusal(Reason.API_ERROR, f"grant this account delete on {resource.qualified}")
        self._record = replace(record, dependents=await self._find())
        # On shared storage the operator deletes the Deployment and may delete the claim, with all they own.
        deployments = (
            await self._still_there(DEPLOYMENTS) if has_run_on_shared_storage(record.manifest) else []
        )
        for each in deployments:
            if hold := hold_of(each, cluster.clock()):
                raise Refusal(Reason.HELD, f"Deployment {name_of(each)}: {hold.reason}")
            if dig(each, "spec", "replicas"):
                raise Refusal(Reason.IN_USE, f"Deployment {name_of(each)} is not scaled to zero")
        if self._record.dependents != record.dependents:
            self._record = await cluster.records.save(self._record)
        for claim in await _shared_claims(cluster, record):
            if ORPHANING not in (finalizers := finalizers_of(claim)):
                await cluster.writer.amend(
                    CLAIMS, claim, {"metadata": {"finalizers": [*finalizers, ORPHANING]}}
                )
        # That finalizer would do here too, but a right to patch Deployments is a right to run anything.
        for each in deployments:
            if not is_deleted(each):
                await cluster.writer.delete(DEPLOYMENTS, each)
        return self._record

    async def _find(self) -> tuple[Dependent, ...]:
        """Lists what the workspace owns, which nothing will show once it is deleted."""
        cluster, record = self._cluster, self._record
        owned = defaultdict[str, list[tuple[Resource[Record], Manifest]]](list)
        async for resource, each in cluster.fresh.every_object(record.namespace):
            owners = owner_uids(each)
            if not owners and resource.key == REPLICA_SETS.key and self._has_its_id(each):
                owners = {record.uid}  # an attempt that was cut short has deleted its Deployment
            for owner in owners:
                owned[owner].append((resource, each))
        found, going = dict[str, Dependent](), [record.uid]
        while going:
            for resource, each in owned.pop(going.pop(), ()):
                goes = self._comes_back(resource, each)
                found[uid_of(each)] = Dependent(resource.kind, name_of(each), uid_of(each), goes)
                going += [uid_of(each)] if goes else []
        staying = [each for each in found.values() if not each.goes][:_MOST_NOTED]
        return (*(each for each in found.values() if each.goes), *staying)

    async def remove(self) -> tuple[Dependent, ...]:
        """Deletes what is to go, once the workspace is gone. Raises Moment until then; returns what stays."""
        staying, going = set[str](), list[str]()
        for resource in (*OPERATORS_KINDS, TEMPLATES):
            for each in await self._still_there(resource):
                if is_deleted(each) and ORPHANING in finalizers_of(each):
                    going.append(name_of(each))
                elif is_deleted(each) or self._record.uid in owner_uids(each):
                    continue  # someone else's deletion takes it
                elif self._is_spare(resource, each) and await self._delete(resource, each):
                    going.append(name_of(each))
                else:
                    staying.add(uid_of(each))
        if going:
            raise Moment(f"not gone yet: the workspace's {listed('object', going)}")
        staying |= await self._remove_claims()
        noted = self._record.dependents or ()
        return tuple(replace(each, goes=False) for each in noted if not each.goes or each.uid in staying)

    def _has_its_id(self, manifest: Manifest) -> bool:
        return bool(dig(manifest, "metadata", "labels", ID_LABEL) == self._record.workspace_id)

    def _comes_back(self, resource: Resource[Record], manifest: Manifest) -> bool:
        record = self._record
        saved = {*map(uid_of, record.templates), *(each.uid for each in record.claims if not each.shared)}
        # What a workspace inlines has its id too, but no controller. It is its user's, and may hold data.
        controlled = all(
            each.get("controller") for each in dig(manifest, "metadata", "ownerReferences") or ()
        )
        known = any(each.key == resource.key for each in OPERATORS_KINDS)
        return uid_of(manifest) in saved or (known and controlled and self._has_its_id(manifest))

    def _to_go(self, resource: Resource[Record]) -> set[str]:
        return {
            each.uid for each in self._record.dependents or () if each.goes and each.kind == resource.kind
        }

    async def _still_there(self, resource: Resource[Record]) -> list[Manifest]:
        if not (uids := self._to_go(resource)):
            return []
        labels = "" if resource is TEMPLATES else f"{ID_LABEL}={self._record.workspace_id}"
        try:
            found = await self._cluster.reader.list(resource, self._record.namespace, labels)
        except ApiError as error:
            if error.status not in (403, 404):  # another account saw them, or their kind is removed
                raise
            return []
        return [each for each in found if uid_of(each) in uids]

    def _is_spare(self, resource: Resource[Record], manifest: Manifest) -> bool:
        """Says whether nobody has adopted, held, scaled up or edited it since."""
        edited = resource is TEMPLATES and not editions(manifest) <= editions(*self._record.templates)
        held = hold_of(manifest, self._cluster.clock())
        return not (owner_uids(manifest) or held or dig(manifest, "spec", "replicas") or edited)

    async def _delete(self, resource: Resource[Record], manifest: Manifest) -> bool:
        """Deletes it, unless this account may not."""
        if self._paused:
            raise Waiting("remediation is paused")
        # A restore changes the record, then the claim, and only then the volume.
        await self._cluster.records.require_current(self._record)
        try:
            await self._cluster.writer.delete(resource, manifest)
        except ApiError as error:
            if error.status != 403:
                raise
            return False
        return True

    async def _remove_claims(self) -> set[str]:
        """Deletes its own claims, judged anew since any time may have passed. Returns the UIDs that stay."""
        cluster, record, uids = self._cluster, self._record, self._to_go(CLAIMS)
        living = [
            (saved, claim)
            for saved in record.claims
            if saved.uid in uids
            and (claim := await cluster.reader.same(CLAIMS, record.namespace, saved.name, saved.uid))
            and not is_deleted(claim)
            and record.uid not in owner_uids(claim)
        ]
        if living and not record.race_lost:
            reading = await cluster.fresh.of_namespace(record.namespace)
            deleted = [
                saved.name
                for saved, claim in living
                if self._is_spare(CLAIMS, claim)
                and not _is_wanted(record, saved, reading)
                and await self._is_secured(saved, claim)
                and await self._delete(CLAIMS, claim)
            ]
            if deleted:
                raise Moment(f"not gone yet: {listed('claim', deleted)}")
        return {saved.uid for saved, _ in living}

    async def _is_secured(self, saved: SavedClaim, claim: Manifest) -> bool:
        if saved.volume is None:
            return not dig(claim, "spec", "volumeName")
        volume = await marked_volume(self._cluster, self._record, saved)
        return volume is not None and not is_deleted(volume) and policy_of(volume) == "Retain"


def _is_wanted(record: UndoRecord, saved: SavedClaim, reading: Reading) -> bool:
    """Says whether anything uses, names or holds the claim. Raises Waiting if that cannot be read."""
    view, mentions = reading.view(), reading.mentions
    claim = view.get(CLAIMS, record.namespace, saved.name)
    try:
        require_no_hold((record.secret, claim and view.get(VOLUMES, "", claim.volume)), reading.now)
        wanted = claim and who_wants(claim, view, reading.diagnoser.context).wanted
        require_complete(view)
    except Refusal as refusal:
        if refusal.reason is Reason.HELD:
            return True
        raise Waiting(refusal.detail) from refusal
    assert mentions
    if doubts := mentions.doubts_in(record.namespace):
        raise Waiting(doubts[0])
    return bool(wanted or mentions.of(record.namespace, saved.name))


async def _shared_claims(cluster: Cluster, record: UndoRecord) -> list[Manifest]:
    """Reads those that live, but for any that orphans of its own accord."""
    return [
        claim
        for saved in record.claims
        if saved.shared
        and ORPHANING not in finalizers_of(saved.manifest)
        and (claim := await cluster.reader.same(CLAIMS, record.namespace, saved.name, saved.uid))
        and not is_deleted(claim)
    ]


class SharedClaimsDependents(Kept):
    """What a shared claim owns. `Dependents.prepare` has given the claim the finalizer that keeps it."""

    async def secure(self, cluster: Cluster, record: UndoRecord) -> UndoRecord:
        return record

    async def give_back(self, cluster: Cluster, record: UndoRecord) -> bool:
        for claim in await _shared_claims(cluster, record) if record.dependents is not None else ():
            if ORPHANING in finalizers_of(claim):
                await cluster.writer.drop_orphaning(claim)
        return True

    async def purge(self, cluster: Cluster, record: UndoRecord, read: list[Manifest]) -> UndoRecord:
        return record
