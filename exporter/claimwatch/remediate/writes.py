"""Every write that claimwatch makes to a cluster.

Each change to an existing object is conditional on the version that the caller read. A dry run sends nothing
but Events: the API server's own `?dryRun` is ignored on a DELETE that has a body.
"""

import secrets
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import msgspec

from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.model.claims import CLAIMS, PVC_PROTECTION
from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.events import EVENTS, VOLUME_EVENTS_NAMESPACE
from claimwatch.model.holds import KEEP_UNTIL, ORIGINAL_POLICY, QUARANTINED
from claimwatch.model.notices import CONTACT, RECLAIM, REMOVED, RESTORED_FROM
from claimwatch.model.pods import PODS
from claimwatch.model.records import Record
from claimwatch.model.resources import Resource
from claimwatch.model.units import format_time
from claimwatch.model.volumes import DOUBT, PROVISIONED_BY, VOLUMES
from claimwatch.platforms.gitpod import GITPOD_FINALIZER
from claimwatch.remediate.annotations import (
    DOUBT_NOTED,
    INHERITED_EDITION,
    INHERITED_FROM,
    LEAVING,
    NO_PROVISIONER,
    ORIGINAL_PROVISIONER,
    TOUCHED,
    mark_in,
)
from claimwatch.remediate.manifests import Manifest, annotations_of, name_of, reference_to, uid_of

ORPHANING = "orphan"  # with this finalizer, a deletion takes nothing that the object owns
_POLICY = "persistentVolumeReclaimPolicy"
RETAIN = {"spec": {_POLICY: "Retain"}}


class Conflict(ClaimwatchError):
    """The object is not as it was read, so nothing was written. Read again and decide again."""


class NotTheWriter(ClaimwatchError):
    pass


class Subject(Protocol):
    @property
    def kind(self) -> str: ...
    @property
    def namespace(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def uid(self) -> str: ...


class Writer:
    def __init__(self, client: ApiClient, may_write: Callable[[], bool]) -> None:
        self._client = client
        self._may_write = may_write

    async def create(self, resource: Resource[Record], manifest: Manifest) -> Manifest:
        body = {"apiVersion": resource.api_version, "kind": resource.kind} | manifest
        return await self._send("POST", resource.path(manifest["metadata"].get("namespace", "")), body)

    async def make_by_name(self, resource: Resource[Record], metadata: Manifest) -> Manifest:
        """Creates it by a server-side apply, since RBAC can limit only that to one name."""
        body = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
        query = {"fieldManager": "claimwatch"}
        return await self._send("PATCH", _path(resource, body), body, "application/apply-patch+yaml", query)

    async def amend(self, resource: Resource[Record], read: Manifest, changes: Manifest) -> Manifest:
        metadata = changes.get("metadata", {}) | {"resourceVersion": _version(read)}
        if annotations := metadata.get("annotations"):
            metadata["annotations"] = {**annotations, **_marks_of_age(read, annotations)}
        body = changes | {"metadata": metadata}
        return await self._send("PATCH", _path(resource, read), body, "application/merge-patch+json")

    async def delete(self, resource: Resource[Record], read: Manifest, *, cascade: bool = False) -> None:
        """Deletes it, and leaves what it owns. `cascade` is only for an object that claimwatch has made."""
        preconditions = {"uid": uid_of(read), "resourceVersion": _version(read)}
        propagation = "Background" if cascade else "Orphan"
        body = {"preconditions": preconditions, "propagationPolicy": propagation}
        await self._send("DELETE", _path(resource, read), body)

    async def annotate(
        self, resource: Resource[Record], read: Manifest, annotations: Mapping[str, str | None]
    ) -> None:
        await self.amend(resource, read, {"metadata": {"annotations": annotations}})

    async def touch(self, resource: Resource[Record], read: Manifest) -> None:
        """Gives the object a new version. The value is never the old one, so the write is never skipped."""
        await self.annotate(resource, read, {TOUCHED: _version(read)})

    async def quarantine(
        self, volume: Manifest, record_id: str, annotations: Mapping[str, str], spec: Manifest | None = None
    ) -> None:
        """Marks a volume and makes it Retain. Doing so again keeps the first policy that it had."""
        now = annotations_of(volume)
        first = now.get(ORIGINAL_POLICY) if mark_in(now) is not None else None
        changes = {QUARANTINED: record_id, LEAVING: None, ORIGINAL_POLICY: first or volume["spec"][_POLICY]}
        await self.amend(
            VOLUMES,
            volume,
            {
                "metadata": {"annotations": {**changes, **annotations}},
                "spec": {**(spec or {}), _POLICY: "Retain"},
            },
        )

    async def end_quarantine(
        self, volume: Manifest, policy: str, annotations: Mapping[str, str | None] | None = None
    ) -> Manifest:
        """Takes the mark off and sets the policy. On a Released volume, Delete destroys the disk."""
        policy = policy if {**annotations_of(volume), **(annotations or {})}.get(DOUBT) is None else "Retain"
        guarded = not annotations_of(volume).keys().isdisjoint((QUARANTINED, DOUBT, RESTORED_FROM))
        if policy != "Retain" and guarded:
            mark = mark_in(annotations_of(volume))
            # The guard refuses one write that does both, since applying a backup is such a write.
            half = {
                "metadata": {
                    "annotations": {QUARANTINED: None, LEAVING: mark, DOUBT: None, RESTORED_FROM: None}
                },
                "spec": {_POLICY: "Retain"},
            }
            volume = await self.amend(VOLUMES, volume, half)
        ours = (QUARANTINED, LEAVING, ORIGINAL_POLICY, KEEP_UNTIL, REMOVED, RECLAIM, CONTACT)
        changes = dict.fromkeys(ours) | _true_provisioner(volume) | dict(annotations or {})
        return await self.amend(
            VOLUMES, volume, {"metadata": {"annotations": changes}, "spec": {_POLICY: policy}}
        )

    async def end_restore(self, volume: Manifest, annotations: Mapping[str, str | None]) -> None:
        """Ends its quarantine and leaves it Retain. If it was not so before, the guard keeps it so."""
        now = annotations_of(volume)
        guarded = {} if now.get(ORIGINAL_POLICY) == "Retain" else {RESTORED_FROM: mark_in(now)}
        await self.end_quarantine(volume, "Retain", {**annotations, **guarded})

    async def retain_restored(self, volume: Manifest, origin: str, more: Mapping[str, str]) -> Manifest:
        """Makes it Retain, with the mark by which the guard keeps it so."""
        marks = {RESTORED_FROM: origin, **more}
        return await self.amend(VOLUMES, volume, RETAIN | {"metadata": {"annotations": marks}})

    async def name_provisioner(self, volume: Manifest) -> None:
        """Gives a volume its provisioner's name back, for which the guard must be in force."""
        await self.annotate(VOLUMES, volume, _true_provisioner(volume))

    async def set_policy(self, volume: Manifest, policy: str) -> Manifest:
        """Sets a volume's reclaim policy. Delete is only for a scratch copy that a restore has made."""
        return await self.amend(VOLUMES, volume, {"spec": {_POLICY: policy}})

    async def reserve(self, volume: Manifest, claim: Manifest, annotations: Mapping[str, str | None]) -> None:
        place = {"namespace": claim["metadata"]["namespace"], "resourceVersion": None}
        await self.amend(
            VOLUMES,
            volume,
            {
                "metadata": {"annotations": annotations},
                "spec": {"claimRef": reference_to(CLAIMS, claim) | place},
            },
        )

    async def drop_claim_protection(self, claim: Manifest) -> None:
        await self._drop_finalizer(CLAIMS, claim, PVC_PROTECTION)

    async def drop_orphaning(self, claim: Manifest) -> None:
        await self._drop_finalizer(CLAIMS, claim, ORPHANING)

    async def drop_gitpod_finalizer(self, pod: Manifest) -> None:
        await self._drop_finalizer(PODS, pod, GITPOD_FINALIZER)

    async def event(
        self,
        resource: Resource[Record],
        subject: Subject,
        reason: str,
        message: str,
        *,
        warning: bool,
        now: float,
    ) -> None:
        """Creates an Event, which is the one write that a dry run makes."""
        namespace = subject.namespace if resource.namespaced else ""
        identity = {"namespace": namespace, "name": subject.name, "uid": subject.uid}
        body = {
            "metadata": {"name": f"claimwatch-{secrets.token_hex(8)}"},
            "involvedObject": {"apiVersion": resource.api_version, "kind": subject.kind} | identity,
            "type": "Warning" if warning else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": "claimwatch"},
            "count": 1,
            "firstTimestamp": format_time(now),
            "lastTimestamp": format_time(now),
        }
        await self._client.request("POST", EVENTS.path(namespace or VOLUME_EVENTS_NAMESPACE), body=body)

    async def _drop_finalizer(self, resource: Resource[Record], read: Manifest, finalizer: str) -> None:
        place = f"/metadata/finalizers/{read['metadata']['finalizers'].index(finalizer)}"
        steps = [
            {"op": "test", "path": "/metadata/uid", "value": uid_of(read)},
            {"op": "test", "path": "/metadata/resourceVersion", "value": _version(read)},
            {"op": "test", "path": place, "value": finalizer},
            {"op": "remove", "path": place},
        ]
        try:
            await self._send("PATCH", _path(resource, read), steps, "application/json-patch+json")
        except ApiError as error:
            # A failed test is a 422, but so is a denial by an admission policy.
            if error.status == 422:
                current = msgspec.json.decode(await self._client.request("GET", _path(resource, read)))
                if _version(current) != _version(read):
                    raise Conflict(str(error)) from error
            raise

    async def _send(
        self,
        method: str,
        path: tuple[str, ...],
        body: Any,
        content_type: str = "application/json",
        query: Mapping[str, str] | None = None,
    ) -> Manifest:
        if not self._may_write():
            raise NotTheWriter("this replica may not write: it does not hold the lease")
        try:
            reply = await self._client.request(
                method, path, body=body, content_type=content_type, query=query or {}
            )
        except ApiError as error:
            if error.status == 409 or (error.status == 404 and method != "POST"):
                raise Conflict(str(error)) from error
            raise
        return msgspec.json.decode(reply, type=Manifest)


def _true_provisioner(volume: Manifest) -> dict[str, str | None]:
    now = annotations_of(volume)
    false = now.get(PROVISIONED_BY) == NO_PROVISIONER
    return {ORIGINAL_PROVISIONER: None} | ({PROVISIONED_BY: now.get(ORIGINAL_PROVISIONER)} if false else {})


def _path(resource: Resource[Record], manifest: Manifest) -> tuple[str, ...]:
    return resource.path(manifest["metadata"].get("namespace", ""), name_of(manifest))


def _version(manifest: Manifest) -> str:
    version: str = manifest["metadata"]["resourceVersion"]
    if not version:
        raise AssertionError("an empty resourceVersion would make the write unconditional")
    return version


def _marks_of_age(read: Manifest, annotations: Mapping[str, str | None]) -> dict[str, str]:
    """Returns the annotations by which the guard tells an older backup from a person's edit."""
    marks = {DOUBT_NOTED: _version(read)} if annotations.get(DOUBT) else {}
    if annotations.get(INHERITED_FROM):
        edition = annotations_of(read).get(INHERITED_EDITION, "")
        marks[INHERITED_EDITION] = str(int(edition) + 1 if edition.isdecimal() else 1)
    return marks
