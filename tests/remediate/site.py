"""One test's corner of the cluster: the chart's roles, a state namespace, and garbage to remove."""

import base64
import contextlib
import copy
import functools
import io
import json
import re
import secrets
import uuid

import msgspec
import yaml

from claimwatch.cluster.api.client import ApiClient
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.model.units import format_time
from claimwatch.remediate import history
from claimwatch.remediate import record as undo_record
from claimwatch.remediate.actions.registry import ACTIONS
from claimwatch.remediate.bind import VolumeRestore
from claimwatch.remediate.kept.kept import Undo
from claimwatch.remediate.policy.rules import parse_policy
from claimwatch.remediate.restore import bring_back, find
from tests.deploy import chart
from tests.lab import guard, objects
from tests.lab.api import RBAC, ApiError, account_user, unique
from tests.lab.controller import checksums, dig
from tests.lab.devworkspace_operator import DevWorkspaceOperator
from tests.lab.kubelet import JobKubelet
from tests.lab.operator_webhook import OperatorWebhook
from tests.lab.pki import with_quick_handshakes
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.replica import Clock, Replica, connect
from tests.remediate.watch import Watch

ACCOUNT = "claimwatch-remediator"
QUARANTINED = "claimwatch.io/quarantined"
KEEP = "claimwatch.io/keep"
FLIP = {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}
_PLACEHOLDER = "the-release-namespace"


@functools.cache
def _chart_rbac(own_values):
    values = chart.REMEDIATOR | {"policy": policies.PRUNING} | json.loads(own_values)
    release = chart.render(namespace=_PLACEHOLDER, remediator=values)
    rbac = [obj for obj in release.objects if obj["apiVersion"] == RBAC]
    return json.dumps([obj for obj in rbac if obj["metadata"]["name"].endswith(("-remediator", "-restorer"))])


def fill(folder):
    """Writes some work into the folder, and returns the checksums."""
    (folder / "src").mkdir(exist_ok=True)
    for name in ("notes.txt", ".hidden", "src/main file.py"):
        (folder / name).write_bytes(secrets.token_bytes(64))
    return checksums(folder)


def mark_on(volume):
    """Returns its mark, also if its quarantine has half ended."""
    return annotation(volume, QUARANTINED) or annotation(volume, "claimwatch.io/leaving")


def annotation(obj, key):
    return dig(obj, "metadata", "annotations", key)


class Site:
    def __init__(self, cluster, driver, stack, run, clock=None):
        self.cluster, self.api, self.driver, self.stack = cluster, cluster.api, driver, stack
        self.run = run
        self.absent = set()  # declared kinds, which only the site's first reading need ask for
        self._clients = {}
        self.clock = clock or Clock(stack)
        self.namespace = self.api.namespace("team", labels={"tier": "workspaces"})
        self.namespaces = [self.namespace]
        self.storage_class = driver.storage_class()
        self._install()
        guard.install(self.api)

    def second_install(self):
        """The same cluster, namespace and clock, under another state namespace."""
        other = copy.copy(self)
        for own in ("restorer_kubeconfig", "watch"):
            vars(other).pop(own, None)
        other._install()
        return other

    def _install(self):
        self.state = self.api.namespace("state")
        self.user = account_user(ACCOUNT, self.state)
        for obj in json.loads(_chart_rbac("{}").replace(_PLACEHOLDER, self.state)):
            self.api.create(obj)
        self.kubeconfig = self.cluster.kubeconfig_for(ACCOUNT, self.state)
        self._await_right(self.user, "delete", "persistentvolumeclaims", self.namespace)
        self._await_right(self.user, "create", "secrets", self.state)

    def client_for(self, kubeconfig):
        if kubeconfig not in self._clients:
            credentials = Credentials(str(kubeconfig), None)
            with_quick_handshakes(self.run(credentials.proof()).tls)
            client = self._clients[kubeconfig] = ApiClient(credentials)
            self.run(client.__aenter__())
            # A handshake costs as much as several requests, and a reading would open one for each kind.
            client._session.connector._limit = 4
            self.stack.callback(lambda: self.run(client.__aexit__()))
        return self._clients[kubeconfig]

    @functools.cached_property
    def watch(self):
        return Watch(self, self.client_for(self.kubeconfig))

    def _await_right(self, user, verb, resource, namespace):
        eventually(lambda: self.api.may(user, verb, "", resource, namespace))

    def _change_rules(self, change):
        role = self.api.get("ClusterRole", f"{self.state}:{ACCOUNT}")
        self.api.patch(role, {"rules": change(role["rules"])})

    def upgrade(self, **values):
        """Gives the remediator the role that the chart has under these values."""
        rendered = json.loads(_chart_rbac(json.dumps(values)))
        role = next(
            o for o in rendered if o["kind"] == "ClusterRole" and o["metadata"]["name"].endswith(ACCOUNT)
        )
        self._change_rules(lambda _: role["rules"])

    def allow_pod_patch(self):
        self.upgrade(allowPodPatch=True)
        self._await_right(self.user, "patch", "pods", self.namespace)

    def forbid(self, resource, group=""):
        def without_it(rules):
            left = (rule | {"resources": [r for r in rule["resources"] if r != resource]} for rule in rules)
            return [rule for rule in left if rule["resources"]]

        self._change_rules(without_it)
        eventually(lambda: not self.api.may(self.user, "list", group, resource, self.namespace))

    def forbid_verb(self, verb, resource):
        def without_it(rule):
            return rule | {
                "verbs": [v for v in rule["verbs"] if v != verb or resource not in rule["resources"]]
            }

        self._change_rules(lambda rules: [rule for rule in map(without_it, rules) if rule["verbs"]])
        eventually(lambda: not self.api.may(self.user, verb, "", resource, self.namespace))

    def allow_pods(self):
        self.api.grant(self.user, [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "get"]}])

    @functools.cached_property
    def restorer_kubeconfig(self):
        """Someone who has the chart's restorer roles and nothing else."""
        user = account_user("person", self.state)
        for kind, namespace in (("ClusterRole", None), ("Role", self.state)):
            role = {"kind": kind, "name": f"{self.state}:claimwatch-restorer"}
            subjects = [{"kind": "User", "name": user}]
            self.api.create(
                objects.build(f"{kind}Binding", unique("person"), namespace, roleRef=role, subjects=subjects)
            )
        self._await_right(user, "create", "persistentvolumeclaims", self.namespace)
        self._await_right(user, "list", "secrets", self.state)
        return self.cluster.kubeconfig_for("person", self.state)

    def policy_text(self, *rules, mode="enforce"):
        scope = {"namespaces": self.namespaces}
        return yaml.safe_dump(
            {"mode": mode, "rules": [r if "namespace_selector" in r else scope | r for r in rules]}
        )

    def replica(self, *rules, mode="enforce"):
        """A new process, in effect: it knows only what the cluster holds."""
        return Replica(self, parse_policy(self.policy_text(*rules, mode=mode), "test", ACTIONS))

    def restore(self, obj, new_name=None, dies=None, patience=60, **options):
        """Returns what the person is told."""
        restorer, remarks = self._restorer(dies, **options)
        record = self.run(find(restorer, obj["kind"], obj["metadata"]["namespace"], obj["metadata"]["name"]))
        self.run(bring_back(restorer, record, new_name, patience))
        return remarks

    def restore_volume(self, volume, namespace=None, name=None, dies=None):
        restorer, remarks = self._restorer(dies)
        self.run(VolumeRestore(restorer, volume["metadata"]["name"]).run(namespace, name, 60))
        return remarks

    def _restorer(self, dies, **options):
        client, cluster = connect(self, self.restorer_kubeconfig, lambda: True, io.StringIO())
        client.dies, remarks = dies or client.dies, []
        return Undo(cluster, remarks.append, **options), remarks

    def records(self, obj=None):
        label = "claimwatch.io/record" + (f"={obj['metadata']['uid']}" if obj else "")
        stored = self.api.list("Secret", self.state, labelSelector=label)
        return [undo_record.decode(base64.b64decode(secret["data"]["record.json"])) for secret in stored]

    def history(self):
        """The rows of `claimwatch history -o json`."""
        _, cluster = connect(self, self.restorer_kubeconfig, lambda: False, None)
        self.run(cluster.records.refresh())
        return msgspec.to_builtins(self.run(history.rows(cluster, cluster.records.known.values())))

    def stages(self, obj):
        return [record.stage for record in self.records(obj)]

    def annotate(self, obj, annotations):
        return self.api.patch(obj, {"metadata": {"annotations": annotations}})

    def switch(self, annotations):
        self.annotate(self.api.get("Namespace", self.state), annotations)

    def volume(self, claim):
        return self.api.get("PersistentVolume", claim["spec"]["volumeName"])

    def reclaim_policy(self, claim):
        return self.volume(claim)["spec"]["persistentVolumeReclaimPolicy"]

    def is_quarantined(self, claim):
        return self.reclaim_policy(claim) == "Retain" and bool(mark_on(self.volume(claim)))

    def is_untouched(self, claim):
        """The same claim is there, on a volume with no mark and its own policy, or Retain once restored."""
        metadata = dig(self.api.reread(claim), "metadata") or {}
        same = metadata.get("uid") == claim["metadata"]["uid"] and "deletionTimestamp" not in metadata
        volume = self.volume(claim)
        provisioner = annotation(volume, "pv.kubernetes.io/provisioned-by")
        unlocked = provisioner == self.driver.name and not mark_on(volume)
        restored = annotation(self.api.reread(claim) or claim, "claimwatch.io/restored-from")
        return same and unlocked and self.reclaim_policy(claim) == ("Retain" if restored else "Delete")

    def files(self, claim):
        return checksums(self.driver.folder(claim))

    def wait_until_released(self, claim):
        self.api.wait_for_phase(self.volume(claim), "Released")

    def wait_until_destroyed(self, claim):
        eventually(lambda: self.volume(claim) is None and not self.driver.folder(claim).exists())

    def events(self, obj):
        found = self.api.list(
            "Event", self.namespace, fieldSelector=f"involvedObject.uid={obj['metadata']['uid']}"
        )
        return sorted(event["reason"] for event in found if dig(event, "source", "component") == "claimwatch")

    def claim(self, name=None, storage_class=None, **extra):
        """Bound, and with files on it. One with a replica's name has the label that `db` would give it."""
        if re.fullmatch(r"\w+-db-\d", name or ""):
            extra["labels"] = {"app": "db"} | extra.get("labels", {})
        claim = objects.claim(
            name or unique("data"), self.namespace, storage_class or self.storage_class, **extra
        )
        claim = self.api.wait_for_phase(self.api.create(claim), "Bound")
        fill(self.driver.folder(claim))
        return claim

    def snapshot(self, claim, name=None, **extra):
        """Ready, with the claim's files."""
        name = name or unique("copy")
        made = self.api.create(objects.snapshot(name, self.namespace, claim["metadata"]["name"], **extra))
        eventually(lambda: dig(self.api.reread(made), "status", "readyToUse"))
        return self.api.reread(made)

    def content(self, snapshot):
        return self.api.get("VolumeSnapshotContent", snapshot["status"]["boundVolumeSnapshotContentName"])

    @functools.cached_property
    def retaining(self):
        return self.driver.storage_class(policy="Retain")

    def released(self, count=1):
        """Retain volumes with files on them, whose claims are gone."""
        claims = [
            self.api.create(objects.claim(unique("old"), self.namespace, self.retaining))
            for _ in range(count)
        ]
        claims = [self.api.wait_for_phase(claim, "Bound") for claim in claims]
        for claim in claims:
            fill(self.driver.folder(claim))
            self.api.delete(claim)
        return [self.api.wait_for_phase(self.volume(claim), "Released") for claim in claims]

    def twin(self, claim):
        """A second volume on the claim's disk, bound in another namespace, under a running pod."""
        namespace, name = self.api.namespace("other"), unique("twin")
        csi = self.volume(claim)["spec"]["csi"]
        volume = self.api.create(objects.reserved_volume(name, "rescue", namespace, csi=csi))
        self.api.wait_for_phase(self.api.create(objects.claim("rescue", namespace, volumeName=name)), "Bound")
        self.api.create(objects.pod("app", namespace, ["rescue"], "Running"))
        return volume

    def backup_of(self, obj):
        """The object as a backup tool would apply or create it again."""
        current = self.api.reread(obj)
        kept = ("name", "namespace", "labels", "annotations", "ownerReferences")
        metadata = {key: value for key, value in current["metadata"].items() if key in kept}
        return {key: value for key, value in current.items() if key != "status"} | {"metadata": metadata}

    def make_again(self, volume):
        """Replaces a volume as Velero does in a rebuilt cluster: with a new UID, and no claim's UID."""
        copy = self.backup_of(volume)
        copy["spec"]["claimRef"] = {key: copy["spec"]["claimRef"][key] for key in ("namespace", "name")}
        self.annotate(volume, {QUARANTINED: None})
        self.erase(volume)
        return self.api.create(copy)

    def drop(self, claim):
        self.api.delete(claim)
        self.wait_until_released(claim)

    def bind_by_hand(self, volume):
        name = unique("rescue")
        self.api.patch(volume, {"spec": {"claimRef": {"name": name, "uid": None, "resourceVersion": None}}})
        spec = {"volumeName": volume["metadata"]["name"]}
        claim = objects.claim(name, self.namespace, volume["spec"]["storageClassName"], **spec)
        return self.api.wait_for_phase(self.api.create(claim), "Bound")

    def finished_job(self, claim):
        template = {"spec": objects.pod_spec([claim["metadata"]["name"]])}
        spec = {"managedBy": "example.com/tests", "template": template}
        job = self.api.create(objects.build("Job", unique("job"), self.namespace, spec=spec))
        now = format_time(self.clock())
        ends = [
            {"type": each, "status": "True", "lastTransitionTime": now}
            for each in ("SuccessCriteriaMet", "Complete")
        ]
        return self.api.set_status(
            job, {"startTime": now, "completionTime": now, "succeeded": 1, "conditions": ends}
        )

    def finalize(self, namespace):
        """Lets a deleted namespace go with its objects still in it. True once it is gone."""
        if current := self.api.reread(namespace):
            with contextlib.suppress(ApiError):
                self.api.request(
                    "PUT", f"/api/v1/namespaces/{self.namespace}/finalize", current | {"spec": {}}
                )
        return self.api.reread(namespace) is None

    def erase(self, obj):
        self.api.erase(obj)

    def pod(self, claim, phase=None):
        return self.api.create(objects.pod(unique("pod"), self.namespace, [claim["metadata"]["name"]], phase))

    def tekton_claim(self, name=None, days_ago=2, with_pod=True, **extra):
        """The claim of a run that has ended, held by the run's finished pod."""
        run = self.api.create(objects.pipeline_run(unique("run"), self.namespace, objects.ago(days=days_ago)))
        claim = self.claim(name, ownerReferences=objects.owned_by(run), **extra)
        if with_pod:
            self.pod(claim, "Succeeded")
        return claim

    def static_claim(self, volume=None, **source):
        """The claim `data` of a run that has ended, on that volume or on a new one with that source."""
        volume = volume or self.api.create(
            objects.reserved_volume(unique("static"), "data", self.namespace, **source)
        )
        run = self.api.create(objects.pipeline_run(unique("run"), self.namespace, objects.ago(days=2)))
        spec = {"volumeName": volume["metadata"]["name"], "ownerReferences": objects.owned_by(run)}
        return self.api.wait_for_phase(
            self.api.create(objects.claim("data", self.namespace, **spec)), "Bound"
        )

    def pending_tekton_claims(self, count, **extra):
        """Garbage that is quick to make, because it has no volume."""
        run = self.api.create(objects.pipeline_run(unique("run"), self.namespace, objects.ago(days=2)))
        extra = {"ownerReferences": objects.owned_by(run)} | extra
        return [
            self.api.create(objects.claim(unique("pvc"), self.namespace, "absent", **extra))
            for _ in range(count)
        ]

    def stateful_set(self, replicas=1):
        """`db`, whose claims are data-db-0 and so on."""
        labels, claim = {"app": "db"}, objects.claim("data", self.namespace, "absent")
        spec = {
            "replicas": replicas,
            "selector": {"matchLabels": labels},
            "template": {
                "metadata": {"labels": labels},
                "spec": objects.pod_spec() | {"restartPolicy": "Always"},
            },
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim["spec"]}],
        }
        return self.api.create(objects.build("StatefulSet", "db", self.namespace, spec=spec))

    def workflow(self, claim, *, ended=True):
        """An Argo Workflow that names the claim."""
        spec = {"volumes": objects.pod_spec([claim["metadata"]["name"]])["volumes"]}
        status = {"finishedAt": objects.ago(days=2)} if ended else {"phase": "Running"}
        run = objects.build("Workflow", unique("run"), self.namespace, spec=spec, status=status)
        return self.api.create(run)

    def ended_run(self, claim, kind="PipelineRun"):
        """One that named the claim and has just ended, and whose pods are gone. Or an Argo Workflow."""
        now, volumes = format_time(self.clock()), objects.pod_spec([claim["metadata"]["name"]])["volumes"]
        spec, status = {"volumes": volumes}, {"finishedAt": now}
        if kind != "Workflow":
            spec = {"workspaces": volumes}
            status = {"conditions": [{"type": "Succeeded", "status": "False"}], "completionTime": now}
        return self.api.create(objects.build(kind, unique("run"), self.namespace, spec=spec, status=status))

    def home(self, name=None, days_idle=None, labels=None, **extra):
        """JupyterHub's. With `days_idle` it has the condition that Kubernetes 1.37 sets."""
        claim = self.claim(name, labels={"component": "singleuser-storage"} | (labels or {}), **extra)
        if days_idle is None:
            return claim
        since = objects.ago(days=days_idle)
        condition = {"type": "Unused", "status": "True", "lastTransitionTime": since}
        return self.api.set_status(claim, {"conditions": [condition]})

    def gitpod_start(self, pod_annotations=None, scheduled=True):
        """A claim and its deleted pod, which Gitpod's finalizer holds. By default it was never ready."""
        instance = str(uuid.uuid4())
        name, labels = f"ws-{instance}", {"app": "gitpod", "component": "workspace", "workspaceID": instance}
        claim = self.claim(name, labels=labels)
        placement = {"nodeName": objects.NODE} if scheduled else {"nodeSelector": {"room": "none"}}
        annotations = {"gitpod/never-ready": "true"} if pod_annotations is None else pod_annotations
        finalizers = ["gitpod.io/finalizer"]
        pod = objects.pod(
            name, self.namespace, [name], annotations=annotations, finalizers=finalizers, **placement
        )
        pod = self.api.create(pod)
        self.api.delete(pod, force=True)
        return claim, pod

    @functools.cached_property
    def operator(self):
        return self.stack.enter_context(DevWorkspaceOperator(self.cluster, self.driver, *self.namespaces))

    @functools.cached_property
    def kubelet(self):
        return self.stack.enter_context(JobKubelet(self.cluster, self.driver, self.namespace))

    @functools.cached_property
    def operator_webhook(self):
        return self.stack.enter_context(OperatorWebhook(self.cluster, self.namespace))

    def workspace(self, storage="per-workspace", name=None, stopped_days_ago=40, **extra):
        """One that has run, has files and owns an editor template. None leaves it running."""
        workspace = self.api.create(
            objects.devworkspace(name or unique("ws"), self.namespace, storage, **extra)
        )
        editor = {
            "spec": {"components": [{"name": "editor"}]},
            "ownerReferences": objects.owned_by(workspace),
        }
        self.api.create(objects.build("DevWorkspaceTemplate", unique("editor"), self.namespace, **editor))
        workspace = self.operator.start(workspace)
        if storage != "ephemeral":
            fill(self.operator.folder(workspace))
        if stopped_days_ago is None:
            return workspace
        return self.operator.stop(workspace, since=objects.ago(days=stopped_days_ago))

    def workspace_files(self, workspace):
        return checksums(
            self.operator.folder(self.api.wait_for_phase(workspace, workspace["status"]["phase"]))
        )


def try_purge(site, *rules, **options):
    return site.replica(*(rules or [policies.orphans()]), **options).alert()
