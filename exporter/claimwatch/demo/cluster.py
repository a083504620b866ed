"""A small cluster with every platform and the commonest causes."""

import hashlib
import json

from claimwatch.demo.builder import DRIVER, PROVISIONER_FINALIZER, Builder, Object, mounts, owner
from claimwatch.demo.held_up import held_up
from claimwatch.model.holds import KEEP, KEEP_UNTIL, QUARANTINED
from claimwatch.model.notices import NOTICE, REMOVED
from claimwatch.model.units import format_time, parse_duration
from claimwatch.model.volumes import PROVISIONED_BY
from claimwatch.platforms.devworkspace import GLOBAL_CONFIG, ID_LABEL, TYPE_LABEL
from claimwatch.platforms.gitpod import GITPOD_FINALIZER, NEVER_READY

_OWNERS = {
    "shop": "storefront",
    "analytics": "data",
    "ci": "platform",
    "dev-api": "backend",
    "dev-web": "storefront",
    "gitpod": "platform",
    "notebooks": "data",
    "homes": "data",
    "media": "storefront",
}


def _applications(build: Builder) -> None:
    build.claim("shop/data-db-0", "100Gi")
    build.pod("shop/db-0", "data-db-0")
    build.claim("shop/data-db-1", "100Gi", idle="12d")
    template = {"replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    build.add("apps/v1/StatefulSet", "shop/db", {"spec": template})
    uploads = build.claim("shop/uploads-old", "200Gi", idle="74d")
    uploads["spec"]["storageClassName"] = build.objects[-1]["spec"]["storageClassName"] = "files"
    build.claim("shop/audit-archive", "500Gi", annotations={KEEP: "true"})
    build.claim("shop/cache", "20Gi", deleted="6h")
    build.pod("shop/cache-0", "cache")
    build.pending("shop/search-index", "50Gi", "fast-ssd", age="3h")
    build.pending("shop/exports", "10Gi", "zonal")
    build.pending("shop/sessions", "5Gi")["status"]["phase"] = "Lost"
    build.objects[-1]["spec"]["volumeName"] = "pvc-5e1f07aa"

    quota = "rpc error: code = ResourceExhausted desc = regional SSD quota reached"
    build.event(build.pending("analytics/warehouse", "2Ti", age="47m"), "ProvisioningFailed", quota)
    build.pending("analytics/training-set", "300Gi", "zonal", age="2h")
    build.starting("analytics/trainer", "training-set", told="3 Insufficient nvidia.com/gpu", age="95m")
    build.pending("analytics/shared-reports", "25Gi", "files", age="2d")
    build.claim("analytics/scratch", "50Gi")


def _volumes(build: Builder) -> None:
    made = {PROVISIONED_BY: DRIVER}
    retained = build.volume(
        "pvc-0b7d41c9", "250Gi", "Released", policy="Retain", since="41d", annotations=made
    )
    retained["spec"]["claimRef"] = {"namespace": "analytics", "name": "warehouse-2025", "uid": "0b7d41c9"}
    busy = build.volume("pvc-93aa6e10", "100Gi", "Released", since="4d")
    build.event(busy, "VolumeFailedDelete", "rpc error: code = FailedPrecondition desc = disk has snapshots")
    build.claim("analytics/events", "80Gi")
    build.objects[-1]["metadata"].update(
        deletionTimestamp=build.ago("1d"), finalizers=["kubernetes.io/pv-protection"]
    )
    build.pod("analytics/collector", "events")

    attacher = "external-attacher/disk-csi-example-com"
    build.volume(
        "pvc-c2f85d37", "30Gi", "Released", deleted="5d", finalizers=[PROVISIONER_FINALIZER, attacher]
    )
    attachment = {
        "spec": {
            "attacher": DRIVER,
            "nodeName": "node-7",
            "source": {"persistentVolumeName": "pvc-c2f85d37"},
        },
        "status": {"detachError": {"message": "rpc error: code = NotFound desc = no such instance"}},
    }
    build.add(
        "storage.k8s.io/v1/VolumeAttachment", "csi-4f1a9c", attachment, deleted="5d", finalizers=[attacher]
    )
    finalizer = "snapshot.storage.kubernetes.io/volumesnapshot-bound-protection"
    build.snapshot("shop/nightly-db", "data-db-0", deleted="2d", finalizers=[finalizer])


def _pipeline_run(build: Builder, path: str, ended: str, deleted: str = "") -> None:
    namespace, name = path.split("/")
    run = build.run("PipelineRun", path, ended=ended)
    claim = "pvc-" + hashlib.sha256(f"source{run['metadata']['uid']}".encode()).hexdigest()[:10]
    build.claim(f"{namespace}/{claim}", "20Gi", ownerReferences=owner(run), deleted=deleted)
    task = build.run(
        "TaskRun", f"{path}-test", ended=ended or "1m", borrows=claim, ownerReferences=owner(run)
    )
    build.pod(f"{namespace}/{name}-test-pod", claim, phase="Succeeded", ownerReferences=owner(task))


def _tekton(build: Builder) -> None:
    _pipeline_run(build, "ci/build-412", "9d")
    _pipeline_run(build, "ci/build-431", "3d")
    _pipeline_run(build, "ci/build-440", "")
    labels = {"tekton.dev/pipelineRun": "nightly", "app.kubernetes.io/component": "affinity-assistant"}
    build.claim("ci/pvc-6c0e5d19b2-affinity-assistant-2a3b62b53d-0", "40Gi", labels=labels, idle="16d")

    _pipeline_run(build, "preview-88/deploy-7", "4d", deleted="3d")
    remaining = "Some resources are remaining: persistentvolumeclaims. has 1 resource instances"
    status = {"conditions": [build.condition("NamespaceContentRemaining", "True", "3d", message=remaining)]}
    build.add(
        "v1/Namespace", "preview-88", {"spec": {"finalizers": ["kubernetes"]}, "status": status}, deleted="3d"
    )


def _devworkspaces(build: Builder) -> None:
    build.devworkspace("dev-api/payments", "Running", "5h")
    build.devworkspace("dev-api/ledger", "Stopped", "3d")
    build.claim("dev-api/claim-devworkspace", labels={TYPE_LABEL: "per-user"})
    build.pod("dev-api/payments-5d8f", "claim-devworkspace")
    left = {TYPE_LABEL: "per-workspace"}
    build.claim("dev-api/storage-workspace5c1e07b2d94a4f36", "100Gi", labels=left, idle="58d")
    failed = build.devworkspace(
        "dev-api/spike", "Error", "2d", deleted="2d", finalizers=["storage.controller.devfile.io"]
    )
    failed["status"]["conditions"].append(
        build.condition("Error", "True", "2d", message="the clean-up Job failed")
    )

    for name, since, annotations in (("redesign", "94d", {}), ("release-notes", "12d", {KEEP: "true"})):
        workspace = build.devworkspace(
            f"dev-web/{name}", "Stopped", since, "per-workspace", annotations=annotations
        )
        id_ = workspace["status"]["devworkspaceId"]
        labels = {TYPE_LABEL: "per-workspace", ID_LABEL: id_}
        build.claim(
            f"dev-web/storage-{id_}", "30Gi", labels=labels, ownerReferences=owner(workspace), idle=since
        )
    config = "controller.devfile.io/v1alpha1/DevWorkspaceOperatorConfig"
    build.add(config, f"devworkspace-controller/{GLOBAL_CONFIG}", {})


def _gitpod(build: Builder) -> None:
    def claim(instance: str, age: str) -> None:
        labels = {"app": "gitpod", "component": "workspace", "workspaceID": instance}
        build.claim(f"gitpod/ws-{instance}", "30Gi", labels=labels, age=age)

    claim("7d1c52e0", "7h")
    marks = {"annotations": {NEVER_READY: "true"}, "finalizers": [GITPOD_FINALIZER]}
    build.add(
        "v1/Pod", "gitpod/ws-7d1c52e0", {"spec": mounts("ws-7d1c52e0")}, age="7h", deleted="6h", **marks
    )
    claim("b49e03f6", "6d")
    build.snapshot("gitpod/b49e03f6", "ws-b49e03f6", age="5d")
    claim("e83a77d4", "11d")


def _notebooks(build: Builder) -> None:
    for name, stopped in (("forecast", "63d"), ("churn-model", "")):
        body = {"spec": {"template": {"spec": mounts(f"{name}-workspace")}}}
        annotations = {"kubeflow-resource-stopped": build.ago(stopped)} if stopped else {}
        build.add("kubeflow.org/v1/Notebook", f"notebooks/{name}", body, annotations=annotations)
        build.claim(f"notebooks/{name}-workspace", "50Gi", idle=stopped)
    build.pod("notebooks/churn-model-0", "churn-model-workspace")
    build.claim("homes/claim-user-17", labels={"component": "singleuser-storage"}, idle="20d")
    build.claim("homes/coder-3f9a-home", "25Gi", labels={"com.coder.resource": "true"}, idle="8d")


def _kept_by_others(build: Builder) -> None:
    build.claim("shop/backup-pre-upgrade", "20Gi", idle="45d")
    status = {"state": "Succeeded", "destination": "pvc/backup-pre-upgrade"}
    build.add("db.example.com/v1/Backup", "shop/pre-upgrade", {"status": status})
    template = {"replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "spool"}}]}
    build.add("apps/v1/StatefulSet", "shop/mailer", {"spec": template})
    scaling = {"scaleTargetRef": {"kind": "StatefulSet", "name": "mailer"}, "maxReplicas": 4}
    build.add("autoscaling/v2/HorizontalPodAutoscaler", "shop/mailer", {"spec": scaling})
    build.claim("shop/spool-mailer-1", "10Gi", idle="3h")


def _snapshots(build: Builder) -> None:
    build.content(build.snapshot("shop/db-before-upgrade", "data-db-0", "100Gi", age="95d"))
    build.content(build.snapshot("analytics/warehouse-final", "warehouse-2025", "200Gi", age="110d"))
    build.add("velero.io/v1/Backup", "velero/weekly-21", {}, age="4d")
    # Velero keeps only the content. The older one's Backup has expired.
    for backup, age in (("weekly-21", "4d"), ("weekly-09", "88d")):
        snapshot = build.snapshot(f"shop/velero-{backup}", "data-db-0", "100Gi", age=age)
        build.content(snapshot, "Retain", labels={"velero.io/backup-name": backup})
        build.objects.remove(snapshot)


def _cleaned_up(build: Builder) -> None:
    """Adds a claim that has had notice, and the volume of one that was removed."""
    claim = build.claim("analytics/poc-clickstream", "120Gi", idle="66d")["metadata"]
    notice = {
        "deadline": format_time(build.now + parse_duration("5d")),
        "at": build.ago("2d"),
        "verdict": "unused/unreferenced",
        "since": build.ago("66d"),
        "uid": claim["uid"],
    }
    claim["annotations"][NOTICE] = json.dumps(notice)
    marks = {
        QUARANTINED: "claimwatch-undo-5d0c7a21",
        REMOVED: "PersistentVolumeClaim/ci/maven-cache",
        KEEP_UNTIL: format_time(build.now + parse_duration("6d")),
    }
    kept = build.volume("pvc-5d0c7a21", "60Gi", "Released", policy="Retain", since="1d", annotations=marks)
    kept["spec"]["claimRef"] = {"namespace": "ci", "name": "maven-cache", "uid": "5d0c7a21"}


def demo_objects(now: float) -> list[Object]:
    build = Builder(now)
    for name, team in _OWNERS.items():
        build.add("v1/Namespace", name, {}, labels={"team": team})
    build.node("node-1")
    build.storage_class("standard", annotations={"storageclass.kubernetes.io/is-default-class": "true"})
    build.storage_class("zonal", "WaitForFirstConsumer")
    build.storage_class("files", provisioner="files.csi.example.com")
    for part in (
        _applications,
        _volumes,
        _tekton,
        _devworkspaces,
        _gitpod,
        _notebooks,
        _kept_by_others,
        _snapshots,
        _cleaned_up,
        held_up,
    ):
        part(build)
    return build.objects
