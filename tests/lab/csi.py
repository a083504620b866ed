"""Stands in for a CSI driver, its provisioner and the snapshot controller. Disks are folders."""

import shutil
from pathlib import Path

from tests.lab import objects
from tests.lab.api import unique
from tests.lab.controller import Controller, dig, is_deleted

DISK_FINALIZER = "external-provisioner.volume.kubernetes.io/finalizer"
PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
SOURCE_CLAIM_FINALIZER = "snapshot.storage.kubernetes.io/pvc-as-source-protection"
SOURCE_SNAPSHOT_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection"
CONTENT_FINALIZER = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"
BEING_DELETED = "snapshot.storage.kubernetes.io/volumesnapshot-being-deleted"


class CsiDriver(Controller):
    """Serves only the classes made by storage_class(), so several can share a cluster.

    Put "provision", "delete" or "snapshot" into `failing` to make that operation report errors. Snapshots of
    the class "retain" keep their data when they are deleted.
    """

    kinds = ("PersistentVolumeClaim", "PersistentVolume", "VolumeSnapshot", "VolumeSnapshotContent")

    def __init__(self, cluster, folder):
        super().__init__(cluster)
        self.name = f"{unique('lab')}.csi.example.com"
        self.failing = set()
        self._disks, self._snapshots = (
            Path(folder) / self.name / "disks",
            Path(folder) / self.name / "snapshots",
        )
        self._snapshots.mkdir(parents=True)
        self._classes = {}
        self._reported = set()
        self._outlived = set()  # snapshots whose deletion has been seen
        self._lists = {kind: [] for kind in self.kinds}

    def storage_class(self, late=False, policy="Delete", prefix="class"):
        """Creates a class of this driver, and returns its name."""
        name = unique(prefix)
        self._classes[name] = self.api.create(objects.storage_class(name, self.name, late, policy))
        return name

    def folder(self, obj):
        """Where the files of a volume, a snapshot or a claim are, until they are destroyed."""
        if obj["kind"] == "VolumeSnapshot":
            content = self._named_content(obj)
            return self._snapshots / (_handle(content) if content else obj["metadata"]["uid"])
        if obj["kind"] == "PersistentVolume":
            return self._disks / dig(obj, "spec", "csi", "volumeHandle")
        return self._disks / (
            obj["spec"].get("volumeName") or self.api.wait_for_phase(obj, "Bound")["spec"]["volumeName"]
        )

    def _current(self):
        """The objects of each kind. Only a kind that has been written to is listed again."""
        for kind, versions in self.versions.items():
            if {each["metadata"]["resourceVersion"] for each in self._lists[kind]} != versions:
                self._lists[kind] = self.api.list(kind)
        return list(self._lists.values())

    def reconcile(self):
        claims, volumes, snapshots, contents = self._current()
        claims = [c for c in claims if c["spec"].get("storageClassName") in self._classes]
        volumes = [v for v in volumes if dig(v, "spec", "csi", "driver") == self.name]
        volume_names = {volume["metadata"]["name"] for volume in volumes}
        self.each(claims, lambda claim: self._provision(claim, volume_names))
        self.each(volumes, self._reclaim)
        self.each(claims, lambda claim: self._protect_source(claim, snapshots))
        self.each(snapshots, lambda snapshot: self._snapshot(snapshot, claims))
        existing = {snapshot["metadata"]["uid"] for snapshot in snapshots}
        ours = [each for each in contents if each["spec"].get("driver") == self.name]
        self.each(ours, lambda content: self._release(content, existing))

    def _named_content(self, snapshot):
        name = dig(snapshot, "spec", "source", "volumeSnapshotContentName")
        return name and self.api.get("VolumeSnapshotContent", name)

    def _release(self, content, snapshots):
        """The controller looks at the policy once, as the snapshot goes. The driver waits for its sign."""
        bound_to, disposable = dig(content, "spec", "volumeSnapshotRef", "uid"), _is_disposable(content)
        if bound_to and bound_to not in snapshots | self._outlived:
            version = {"resourceVersion": content["metadata"]["resourceVersion"]}
            self.api.patch(content, {"metadata": {"annotations": {BEING_DELETED: "yes"}} | version})
            if disposable:
                self.api.delete(content)
            self._outlived.add(bound_to)
        elif is_deleted(content) and (not bound_to or dig(content, "metadata", "annotations", BEING_DELETED)):
            if disposable and "delete" in self.failing:
                return
            if disposable:
                shutil.rmtree(self._snapshots / _handle(content), ignore_errors=True)
            self.set_finalizer(content, CONTENT_FINALIZER, False)

    def _import(self, snapshot, content):
        """Only a content that was made for existing data takes a new snapshot, and only with its class."""
        handle, wanted = dig(content, "spec", "source", "snapshotHandle"), _reference(snapshot)
        place = dig(content, "spec", "volumeSnapshotRef")
        if not (handle and (self._snapshots / handle).exists() and place.items() <= wanted.items()):
            return
        of_class = content["spec"].get("volumeSnapshotClassName")
        if of_class and dig(self.api.get("VolumeSnapshotClass", of_class), "driver") != self.name:
            return
        bound = {"spec": {"volumeSnapshotRef": wanted}, "metadata": {"finalizers": [CONTENT_FINALIZER]}}
        self.api.set_status(self.api.patch(content, bound), {"readyToUse": True, "snapshotHandle": handle})
        name = content["metadata"]["name"]
        self.api.set_status(snapshot, {"readyToUse": True, "boundVolumeSnapshotContentName": name})

    def _provision(self, claim, volume_names):
        metadata, spec = claim["metadata"], claim["spec"]
        name = f"pvc-{metadata['uid']}"
        # Kubernetes sets this once no existing volume fits and, if binding is late, a node is chosen.
        handed_over = dig(metadata, "annotations", "volume.kubernetes.io/storage-provisioner") == self.name
        if not handed_over or spec.get("volumeName") or name in volume_names or is_deleted(claim):
            return
        self._report(claim, "Normal", "Provisioning", "provisioning a volume")
        if "provision" in self.failing:
            self._report(claim, "Warning", "ProvisioningFailed", "rpc error: out of disks")
            return
        source = self._source_folder(claim) if "dataSource" in spec else None
        if "dataSource" in spec and not source:
            self._report(claim, "Warning", "ProvisioningFailed", "the data source is not ready")
            return
        (self._disks / name).mkdir(parents=True, exist_ok=True)
        if source:
            shutil.copytree(source, self._disks / name, symlinks=True, dirs_exist_ok=True)
        policy = self._classes[spec["storageClassName"]]["reclaimPolicy"]
        volume = objects.volume(
            name,
            spec["storageClassName"],
            spec["resources"]["requests"]["storage"],
            policy,
            accessModes=spec["accessModes"],
            volumeMode=spec["volumeMode"],
            csi={"driver": self.name, "volumeHandle": name},
            claimRef=_reference(claim),
            annotations={PROVISIONED_BY: self.name},
            finalizers=[DISK_FINALIZER] if policy == "Delete" else [],
        )
        self.api.create(volume)

    def _source_folder(self, claim):
        wanted = claim["spec"]["dataSource"]
        source = self.api.get(wanted["kind"], wanted["name"], claim["metadata"]["namespace"])
        ready = dig(source, "status", "readyToUse") or dig(source, "status", "phase") == "Bound"
        return (
            self.folder(source) if ready and not is_deleted(source) and self.folder(source).exists() else None
        )

    def _reclaim(self, volume):
        # With no such annotation, the volume's driver decides.
        if (dig(volume, "metadata", "annotations", PROVISIONED_BY) or self.name) != self.name:
            return
        disposable = volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
        phase = dig(volume, "status", "phase")
        if not disposable or phase == "Bound":
            self.set_finalizer(volume, DISK_FINALIZER, disposable)
            return
        leaks = is_deleted(volume) and DISK_FINALIZER not in volume["metadata"].get("finalizers", [])
        if phase != "Released" or leaks:
            return
        attachments = self.api.list("VolumeAttachment")
        attached = {dig(attachment, "spec", "source", "persistentVolumeName") for attachment in attachments}
        if "delete" in self.failing or volume["metadata"]["name"] in attached:
            self._report(volume, "Warning", "VolumeFailedDelete", "rpc error: the disk is busy")
            return
        shutil.rmtree(self.folder(volume), ignore_errors=True)
        self.api.delete(volume)
        if remaining := self.api.reread(volume):
            self.set_finalizer(remaining, DISK_FINALIZER, False)

    def _protect_source(self, claim, snapshots):
        unready = any(
            _is_of(s, claim) and not dig(s, "status", "readyToUse") and not is_deleted(s) for s in snapshots
        )
        self.set_finalizer(claim, SOURCE_CLAIM_FINALIZER, unready)

    def _snapshot(self, snapshot, claims):
        if self.folder(snapshot).exists() and dig(snapshot, "status", "readyToUse"):
            restoring = any(_restores_from(claim, snapshot) for claim in claims)
            self.set_finalizer(snapshot, SOURCE_SNAPSHOT_FINALIZER, restoring)
            return
        if content := self._named_content(snapshot):
            self._import(snapshot, content)
            return
        claim = next((claim for claim in claims if _is_of(snapshot, claim)), None)
        if (
            dig(claim, "status", "phase") != "Bound"
            or is_deleted(snapshot)
            or dig(snapshot, "status", "readyToUse")
        ):
            return
        unpinned = is_deleted(claim) and SOURCE_CLAIM_FINALIZER not in claim["metadata"]["finalizers"]
        if "snapshot" in self.failing or unpinned:
            self.api.set_status(
                snapshot, {"readyToUse": False, "error": {"message": "cannot take a snapshot"}}
            )
            return
        shutil.rmtree(self.folder(snapshot), ignore_errors=True)
        shutil.copytree(self.folder(claim), self.folder(snapshot), symlinks=True)
        status = {
            "readyToUse": True,
            "error": None,
            "creationTime": objects.ago(),
            "restoreSize": claim["status"]["capacity"]["storage"],
            "boundVolumeSnapshotContentName": self._content(snapshot, claim),
        }
        self.api.set_status(snapshot, status)

    def _content(self, snapshot, claim):
        uid, of_class = snapshot["metadata"]["uid"], snapshot["spec"].get("volumeSnapshotClassName")
        spec = {
            "deletionPolicy": "Retain" if of_class == "retain" else "Delete",
            "driver": self.name,
            "source": {"volumeHandle": claim["spec"]["volumeName"]},
            "volumeSnapshotRef": _reference(snapshot),
        } | ({"volumeSnapshotClassName": of_class} if of_class else {})
        name, status = f"snapcontent-{uid}", {"snapshotHandle": uid, "readyToUse": True}
        if not self.api.get("VolumeSnapshotContent", name):
            parts = {"spec": spec, "status": status, "finalizers": [CONTENT_FINALIZER]}
            self.api.create(objects.build("VolumeSnapshotContent", name, **parts))
        return name

    def _report(self, obj, severity, reason, message):
        if (obj["metadata"]["uid"], reason) in self._reported:
            return
        event = objects.build(
            "Event",
            unique(obj["metadata"]["name"][:200]),
            obj["metadata"].get("namespace", "default"),
            involvedObject=_reference(obj),
            type=severity,
            reason=reason,
            message=message,
            source={"component": self.name},
            count=1,
            firstTimestamp=objects.ago(),
            lastTimestamp=objects.ago(),
        )
        self.api.create(event)
        self._reported.add((obj["metadata"]["uid"], reason))


def _reference(obj):
    identity = {key: value for key, value in obj["metadata"].items() if key in ("namespace", "name", "uid")}
    return {"apiVersion": "v1", "kind": obj["kind"]} | identity


def _handle(content):
    return dig(content, "spec", "source", "snapshotHandle") or content["status"]["snapshotHandle"]


def _is_disposable(content):
    return content["spec"]["deletionPolicy"] == "Delete"


def _is_of(snapshot, claim):
    source = snapshot["metadata"]["namespace"], dig(snapshot, "spec", "source", "persistentVolumeClaimName")
    return source == (claim["metadata"]["namespace"], claim["metadata"]["name"])


def _restores_from(claim, snapshot):
    source = claim["metadata"]["namespace"], dig(claim, "spec", "dataSource", "name")
    named = source == (snapshot["metadata"]["namespace"], snapshot["metadata"]["name"])
    return named and claim["status"]["phase"] == "Pending"
