"""Pods. Only those that name a claim, or mount what could be a volume's disk, are kept."""

import re
from collections.abc import Iterable, Iterator

from msgspec import field

from claimwatch.model.claims import Claim
from claimwatch.model.disks import DiskSource, Folder, Handle, folder
from claimwatch.model.records import Deletable, Index, Link, Owner
from claimwatch.model.resources import Resource
from claimwatch.model.shapes import (
    ClaimName,
    Named,
    Part,
    Shape,
    UndatedCondition,
    claim_names,
    condition,
    only,
    shared,
)
from claimwatch.model.text import excerpt

# What the agents on every node mount. Those pods would cost much memory, and no volume belongs there.
_SYSTEM_FOLDERS = re.compile(
    r"/(dev|var|var/lib)?/?$|/(proc|sys|run|etc|lib|lib64|usr|boot|opt/cni|var/(run|log)"
    r"|var/lib/(kubelet|docker|containerd|containers|cni|calico))(/|$)"
)


class Pod(Deletable, frozen=True, gc=False, kw_only=True):
    phase: str
    node: str
    claims: tuple[str, ...]
    ephemeral_claims: tuple[str, ...]
    disks: tuple[Folder | Handle, ...]  # mounted with no claim
    gated: bool
    scheduling_error: str
    shut_down: bool  # deleted, with no grace period left
    flags: tuple[str, ...]
    owner: Owner | None

    @property
    def live(self) -> bool:
        return self.phase not in ("Succeeded", "Failed")

    def describe(self) -> str:
        place = f"on node {self.node}" if self.node else "not scheduled"
        return f"{self.phase or 'no phase'}, {place}{'' if self.deleted is None else ', being deleted'}"

    def parent(self) -> Owner | None:
        return self.owner

    def owns(self, claim: Claim) -> bool:
        """The claim is one of its generic ephemeral volumes."""
        return claim.name in self.ephemeral_claims and any(owner.uid == self.uid for owner in claim.owners)

    def blocks_deletion_of(self, claim: Claim) -> bool:
        """The protection controller's own test, in which the phase plays no part."""
        return bool(self.node) and (claim.name in self.claims or (self.owns(claim) and not self.shut_down))

    def links(self) -> Iterable[Link]:
        index = LIVE_PODS if self.live else FINISHED_PODS
        return [(index, self.namespace, name) for name in self.claims + self.ephemeral_claims]


class _Volume(DiskSource):
    name: str = ""
    persistent_volume_claim: ClaimName | None = None
    ephemeral: Part | None = None

    def disk(self, node: str, sub_path: str = "") -> Folder | Handle | None:
        mounted = folder(node, self.host_path.path) if self.host_path else self.share()
        if mounted is None:
            return self.in_tree_handle()
        mounted = folder(mounted.host, f"{mounted.path}/{sub_path}", is_nfs=mounted.is_nfs)
        return mounted if mounted.is_nfs or not _SYSTEM_FOLDERS.match(mounted.path) else None


class _Mount(Part):
    name: str = ""
    sub_path: str = ""


class _Container(Part):
    volume_mounts: tuple[_Mount, ...] = ()


class _Spec(Part):
    volumes: tuple[_Volume, ...] = ()
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    node_name: str = ""
    scheduling_gates: tuple[Named, ...] = ()

    def trim(self) -> None:
        """Keeps the volumes that are claims or disks, and of the containers only the disks' sub-paths."""
        containers, self.containers, self.init_containers = self.containers + self.init_containers, (), ()
        kept = []
        for volume in self.volumes:
            if volume.persistent_volume_claim or volume.ephemeral:
                kept.append(volume)
            elif volume.names_a_disk():
                volume.trim()
                mounts = (
                    mount for each in containers for mount in each.volume_mounts if mount.name == volume.name
                )
                deeper = tuple(
                    mount for mount in mounts if mount.sub_path and volume.disk("", mount.sub_path)
                )
                self.containers += (_Container(deeper),) if deeper else ()
                kept += [volume] if deeper or volume.disk("") else []
        self.volumes = tuple(kept)

    def disks(self) -> Iterator[Folder | Handle]:
        for volume in filter(_Volume.names_a_disk, self.volumes):
            mounts = (mount for each in self.containers for mount in each.volume_mounts)
            sub_paths = dict.fromkeys(
                ["", *(mount.sub_path for mount in mounts if mount.name == volume.name)]
            )
            yield from filter(None, (volume.disk(self.node_name, each) for each in sub_paths))


class _Status(Part):
    phase: str = ""
    # Nothing needs their time, which a client can set to a year that Python lacks.
    conditions: tuple[UndatedCondition, ...] = ()


class PodShape(Shape):
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)

    def trim(self) -> None:
        spec, status = self.spec, self.status
        spec.trim()
        status.conditions = () if spec.node_name else only(status.conditions, "PodScheduled")

    def record(self) -> Pod | None:
        spec, meta = self.spec, self.metadata
        if not spec.volumes:
            return None
        scheduling = condition(self.status.conditions, "PodScheduled")
        return Pod(
            **meta.lifecycle(),
            phase=shared(self.status.phase),
            node=shared(spec.node_name),
            claims=claim_names(spec.volumes),
            ephemeral_claims=tuple(f"{meta.name}-{each.name}" for each in spec.volumes if each.ephemeral),
            disks=tuple(spec.disks()),
            gated=bool(spec.scheduling_gates) or scheduling.reason == "SchedulingGated",
            scheduling_error=shared(excerpt(scheduling.message)),
            shut_down=meta.deletion_timestamp is not None and meta.deletion_grace_period_seconds == 0,
            flags=shared(tuple(meta.annotations)),
            owner=meta.first_owner(),
        )


PODS: Resource[Pod] = Resource(plural="pods", kind="Pod", shape=PodShape)
LIVE_PODS: Index[Pod] = Index(PODS.key)  # by the claims that they name
FINISHED_PODS: Index[Pod] = Index(PODS.key)
