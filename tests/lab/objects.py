"""Builders for Kubernetes objects. Extra keywords go to `spec`, but for those in METADATA and `status`."""

from datetime import UTC, datetime, timedelta

from tests.lab.api import place_of

DRIVER = "lab.csi.example.com"
NODE = "node-1"
METADATA = ("labels", "annotations", "finalizers", "ownerReferences")


def ago(**duration):
    """A Kubernetes timestamp, as in ago(days=40)."""
    return (datetime.now(UTC) - timedelta(**duration)).strftime("%Y-%m-%dT%H:%M:%SZ")


def build(kind, name, namespace=None, **fields):
    """Any kind. Here extra keywords are top-level fields."""
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    metadata |= {key: fields.pop(key) for key in METADATA if key in fields}
    return {"apiVersion": place_of(kind)[0], "kind": kind, "metadata": metadata} | fields


def _with_spec(kind, name, namespace, spec, extra):
    outside = {key: extra.pop(key) for key in (*METADATA, "status") if key in extra}
    return build(kind, name, namespace, spec=spec | extra, **outside)


def owned_by(owner):
    """A value for ownerReferences."""
    identity = {key: owner["metadata"][key] for key in ("name", "uid")}
    return [{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "controller": True} | identity]


def node(name=NODE, **metadata):
    room = {"cpu": "1000", "memory": "1000Gi", "pods": "100000"}
    status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
    return build("Node", name, status=status, **metadata)


def storage_class(name, provisioner=DRIVER, late=False, policy="Delete", **fields):
    mode = "WaitForFirstConsumer" if late else "Immediate"
    return build(
        "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, reclaimPolicy=policy, **fields
    )


def claim(name, namespace, storage_class="", size="1Gi", **extra):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class,
        "resources": {"requests": {"storage": size}},
    }
    return _with_spec("PersistentVolumeClaim", name, namespace, spec, extra)


def volume(name, storage_class="", size="1Gi", policy="Retain", **extra):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class,
        "capacity": {"storage": size},
        "persistentVolumeReclaimPolicy": policy,
        "csi": {"driver": DRIVER, "volumeHandle": name},
    }
    return _with_spec("PersistentVolume", name, None, spec, extra)


def reserved_volume(name, claim_name, namespace, **extra):
    """Unreserved, it could be taken by a claim that another test has left Pending."""
    return volume(name, claimRef={"namespace": namespace, "name": claim_name}, **extra)


def pod_spec(claims=(), **container):
    """Each claim is mounted at /mnt/<claim>."""
    mounts = [{"name": f"v{i}", "mountPath": f"/mnt/{name}"} for i, name in enumerate(claims)]
    return {
        "restartPolicy": "Never",
        "containers": [{"name": "main", "image": "example.com/idle", "volumeMounts": mounts} | container],
        "volumes": [
            {"name": f"v{i}", "persistentVolumeClaim": {"claimName": c}} for i, c in enumerate(claims)
        ],
    }


def pod(name, namespace, claims=(), phase=None, **extra):
    """With a phase, the pod is already on NODE. Without one, it is left to the scheduler."""
    placed = {"nodeName": NODE, "status": {"phase": phase}} if phase else {}
    return _with_spec("Pod", name, namespace, pod_spec(claims), placed | extra)


def snapshot(name, namespace, claim, **extra):
    return _with_spec(
        "VolumeSnapshot", name, namespace, {"source": {"persistentVolumeClaimName": claim}}, extra
    )


def devworkspace(name, namespace, storage="per-user", started=False, attributes=None, **extra):
    template = {"attributes": {"controller.devfile.io/storage-type": storage} | (attributes or {})}
    return _with_spec("DevWorkspace", name, namespace, {"started": started, "template": template}, extra)


def notebook(name, namespace, claims=(), **extra):
    return _with_spec("Notebook", name, namespace, {"template": {"spec": pod_spec(claims)}}, extra)


def pipeline_run(name, namespace, ended=None, **extra):
    """A run with one claim template. `ended` is its completion time, if it has one."""
    status = {"conditions": [{"type": "Succeeded", "status": "True" if ended else "Unknown"}]}
    status |= {"completionTime": ended} if ended else {}
    spec = {"workspaces": [{"name": "source", "volumeClaimTemplate": {"spec": claim("", "")["spec"]}}]}
    return _with_spec("PipelineRun", name, namespace, spec, {"status": status} | extra)
