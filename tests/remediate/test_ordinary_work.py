"""Exports, workspaces that come back and mounts with no claim, none of which may cost a disk."""

import pytest
import yaml

from claimwatch.model.units import format_time
from tests.lab import objects
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP, annotation

INHERITED = "claimwatch.io/inherited-keep"


def refusal_of(site, export, *words):
    with pytest.raises(AssertionError) as raised:
        site.cluster.kubectl(*words, "-f-", stdin=yaml.safe_dump(export))
    return str(raised.value)


def pruned(site, rule):
    clean(site, rule)
    site.clock.advance("3d1m")
    return clean(site, rule)


def test_an_export_with_no_uid_cannot_take_a_volume_from_the_claim_that_rescued_it(site):
    claim = site.tekton_claim(with_pod=False)
    export = site.backup_of(site.volume(claim))
    export["spec"]["claimRef"] = {"namespace": site.namespace, "name": name_of(claim)}
    clean(site, policies.orphans())
    site.restore(claim, "rescued")
    site.annotate(site.volume(claim), {"claimwatch.io/restored-from": None})
    site.api.patch(site.volume(claim), {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
    assert "leave out this volume" in refusal_of(site, export, "apply")
    site.api.delete(site.api.get(claim["kind"], "rescued", site.namespace))
    site.wait_until_destroyed(claim)


def test_a_forced_replace_cannot_destroy_a_disk_in_doubt(site):
    claim = site.tekton_claim(with_pod=False)
    export = site.backup_of(site.volume(claim))
    clean(site, policies.orphans())
    site.claim(name_of(claim))
    site.clock.advance("7d1m")
    clean(site, policies.orphans())
    assert "has a doubt" in refusal_of(site, export, "replace", "--force")


def test_an_older_export_cannot_erase_a_hold_but_its_owner_can_lift_it(site):
    gone, lifted = claims = [
        site.claim(storage_class=site.retaining, annotations={KEEP: "true"}) for _ in "ab"
    ]
    export = site.backup_of(site.volume(gone))
    clean(site)
    site.drop(gone)
    for words in (["replace"], ["replace", "--force"]):
        assert f"{KEEP}=false" in refusal_of(site, export, *words)
    site.annotate(lifted, {KEEP: None})
    clean(site)
    assert [annotation(site.volume(each), INHERITED) for each in claims] == ["true", None]
    site.annotate(site.volume(gone), {KEEP: "false"})
    site.api.delete(site.volume(gone))


@pytest.mark.parametrize("marks", ["annotations", "labels"])
def test_a_claim_that_flux_may_not_prune_leaves_a_hold_on_its_volume(site, marks):
    held, plain = claims = [
        site.claim(storage_class=site.retaining, **{marks: {"kustomize.toolkit.fluxcd.io/prune": value}})
        for value in ("disabled", "enabled")
    ]
    clean(site)
    for claim in claims:
        site.drop(claim)
    assert planned(site, policies.volumes()).steps == {plain["spec"]["volumeName"]: "mark"}
    assert annotation(site.volume(held), INHERITED) == "true"


def test_a_workspaces_hold_reaches_the_volume_that_it_shares(site):
    held = site.workspace("per-user", annotations={KEEP: "true"})
    volume = site.volume(site.operator.claim(held))
    clean(site)
    assert annotation(site.api.reread(volume), INHERITED) == "true"
    site.annotate(held, {KEEP: None})
    clean(site)
    assert annotation(site.api.reread(volume), INHERITED) is None


@pytest.mark.parametrize("storage", ["per-workspace", "per-user"])
def test_a_workspace_that_was_made_again_keeps_its_old_files(site, storage):
    rule = policies.stale(snapshot_class="lab")
    again, plain = site.workspace(storage, name="api"), site.workspace(storage)
    site.workspace(storage, stopped_days_ago=None)
    pruned(site, rule)
    successor = site.api.create(objects.devworkspace("api", site.namespace, "ephemeral"))
    clean(site, rule)
    site.erase(successor)
    site.clock.advance("7d1m")
    clean(site, rule)
    assert [site.records(each)[0].status for each in (again, plain)] == ["retained", "purged"]


def test_a_job_on_a_workspaces_claim_starts_its_wait_again(site):
    used, idle = site.workspace(), site.workspace()
    clean(site, policies.stale())
    site.clock.advance("2d")
    site.finished_job(site.operator.claim(used))
    site.clock.advance("1d1m")
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({name_of(idle): "remove"}, {name_of(used): "too_early"})


def last_pod_left(site, claim, hours_ago=0):
    """Gives the claim the condition that Kubernetes 1.37 sets."""
    since = format_time(site.clock() - hours_ago * 3600)
    site.api.set_status(
        claim, {"conditions": [{"type": "Unused", "status": "True", "lastTransitionTime": since}]}
    )


def test_a_deleted_pod_on_a_workspaces_claim_starts_its_wait_again(site):
    used, idle = site.workspace(), site.workspace()
    last_pod_left(site, site.operator.claim(idle), hours_ago=40 * 24)
    clean(site, policies.stale())
    site.clock.advance("2d")
    last_pod_left(site, site.operator.claim(used))
    site.clock.advance("1d1m")
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({name_of(idle): "remove"}, {name_of(used): "too_early"})


def test_a_use_of_the_shared_claim_when_no_workspace_ran_is_a_strangers(site):
    rule, claim = policies.stale(snapshot_class="lab"), site.operator.claim(site.workspace("per-user", "old"))
    site.workspace("per-user", "sibling", stopped_days_ago=10)
    last_pod_left(site, claim, hours_ago=10 * 24 - 0.1)
    assert planned(site, rule).steps == {"old": "notice"}
    last_pod_left(site, claim)
    assert planned(site, rule).left["old"] == "may_be_shared"
    site.clock.advance("35d1m")
    assert planned(site, rule).steps == {"old": "notice", "sibling": "notice"}


def test_one_prune_does_not_put_off_the_next_on_that_claim(site):
    rule, claim = policies.stale(snapshot_class="lab"), site.operator.claim(site.workspace("per-user", "old"))
    site.workspace("per-user", "next", stopped_days_ago=31)
    pruned(site, rule)
    last_pod_left(site, claim)
    site.clock.advance("2d")
    assert planned(site, rule).steps == {"next": "notice"}


@pytest.mark.parametrize("came", [True, False])
def test_a_stranger_that_only_the_watch_saw_on_the_shared_claim_stops_a_prune(site, came):
    workspace = site.workspace("per-user")
    replica = site.replica(policies.stale(snapshot_class="lab"))
    assert replica.alert(workspace) == ["noticed/notice"]
    site.clock.advance("2d")
    if came:
        pod = site.pod(site.operator.claim(workspace), "Running")
        replica.look()
        site.erase(pod)
        replica.look()
    site.clock.advance("1d1m")
    assert ("refused/may_be_shared" in replica.alert(workspace)) == came
    assert bool(site.records(workspace)) != came


@pytest.mark.parametrize("suffix", ["", "-debug"])
def test_no_folder_is_erased_on_a_shared_claim_that_a_stranger_mounts(site, suffix):
    rule, workspace = policies.stale(snapshot_class="lab"), site.workspace("per-user")
    sibling = site.workspace("per-user", stopped_days_ago=None)
    name = sibling["status"]["devworkspaceId"] + suffix if suffix else "stranger"
    pod = site.api.create(
        objects.pod(name, site.namespace, [name_of(site.operator.claim(workspace))], "Running")
    )
    assert planned(site, rule).left == {name_of(workspace): "may_be_shared"}
    site.erase(pod)
    eventually(lambda: planned(site, rule).steps == {name_of(workspace): "notice"})


def test_no_folder_is_erased_on_a_shared_claim_that_a_run_has_lately_named(site):
    rule, workspace = policies.stale(snapshot_class="lab"), site.workspace("per-user")
    site.workspace("per-user", stopped_days_ago=None)
    files = site.workspace_files(workspace)
    site.ended_run(site.operator.claim(workspace))
    assert pruned(site, rule).left == {name_of(workspace): "may_be_shared"}
    assert site.workspace_files(workspace) == files
    site.clock.advance("32d")
    assert planned(site, rule).steps == {name_of(workspace): "notice"}


def released(site, name, csi):
    gone = {"namespace": site.namespace, "name": name, "uid": "00000000-0000-0000-0000-000000000001"}
    made = {"pv.kubernetes.io/provisioned-by": csi["driver"]}
    volume = site.api.create(objects.volume(name, claimRef=gone, annotations=made, csi=csi))
    return site.api.wait_for_phase(volume, "Released")


def test_a_share_is_known_under_another_driver(site):
    for name in ("used", "free"):
        attributes = {"ip": "192.0.2.2", "volume": name}
        csi = {"driver": "filestore.csi.storage.gke.io", "volumeHandle": name, "volumeAttributes": attributes}
        released(site, f"filestore-{name}", csi)
        released(
            site, f"azure-{name}", {"driver": "file.csi.azure.com", "volumeHandle": f"rg#acct#{name}###ns"}
        )
    source = {"source": "//acct.file.core.windows.net/used"}
    smb = {"driver": "smb.csi.k8s.io", "volumeHandle": "x", "volumeAttributes": source}
    site.api.create(objects.reserved_volume("smb", "a", "elsewhere", csi=smb))
    nfs = {"server": "192.0.2.2", "path": "/used"}
    site.api.create(objects.reserved_volume("nfs", "b", "elsewhere", csi=None, nfs=nfs))
    run = planned(site, policies.volumes())
    assert run.left == {"filestore-used": "in_use", "azure-used": "in_use"}
    assert run.steps.keys() == {"filestore-free", "azure-free"}


def test_a_cephfs_folder_and_a_cinder_disk_are_known_under_a_static_volume(site):
    cephfs = {"driver": "rook-ceph.cephfs.csi.ceph.com"}
    for name in ("used", "free"):
        folder = {"volumeHandle": name, "volumeAttributes": {"subvolumePath": f"/volumes/csi/{name}"}}
        released(site, f"cephfs-{name}", cephfs | folder)
        released(site, f"cinder-{name}", {"driver": "cinder.csi.openstack.org", "volumeHandle": f"id-{name}"})
    static = cephfs | {"volumeHandle": "static", "volumeAttributes": {"rootPath": "/volumes/csi/used"}}
    site.api.create(objects.reserved_volume("static", "a", "elsewhere", csi=static))
    in_tree = {"csi": None, "cinder": {"volumeID": "id-used"}}
    site.api.create(objects.reserved_volume("in-tree", "b", "elsewhere", **in_tree))
    run = planned(site, policies.volumes())
    assert run.left == {"cephfs-used": "in_use", "cinder-used": "in_use"}
    assert run.steps.keys() == {"cephfs-free", "cinder-free"}


@pytest.mark.parametrize("user", ["volume", "pod"])
def test_a_lun_is_known_under_an_in_tree_volume_or_mount(site, user):
    iqn, gone = "iqn.2003-01.org.example:a", "00000000-0000-0000-0000-000000000001"
    luns = [{"iscsi": {"targetPortal": "192.0.2.3", "iqn": iqn, "lun": lun}} for lun in range(4)]
    for name, lun in (("used", 0), ("free", 1)):
        former = {"namespace": site.namespace, "name": name, "uid": gone}
        made = {"pv.kubernetes.io/provisioned-by": "iscsi-targetd"}
        volume = objects.volume(name, claimRef=former, annotations=made, csi=None, **luns[lun])
        site.api.wait_for_phase(site.api.create(volume), "Released")
        attributes = {"iqn": iqn, "lun": str(lun + 2)}
        csi = {"driver": "san.example.com", "volumeHandle": name, "volumeAttributes": attributes}
        released(site, f"csi-{name}", csi)
    for name, source in (("a", luns[0]), ("b", luns[2])):
        if user == "volume":
            site.api.create(objects.reserved_volume(name, name, "elsewhere", csi=None, **source))
        else:
            site.api.create(objects.pod(name, site.namespace, volumes=[{"name": "data"} | source]))
    run = planned(site, policies.volumes())
    assert run.left == {"used": "in_use", "csi-used": "may_be_shared"}
    assert run.steps.keys() == {"free", "csi-free"}


def idle_set(site, name, claim_spec):
    labels = {"app": name}
    pod = {"metadata": {"labels": labels}, "spec": objects.pod_spec() | {"restartPolicy": "Always"}}
    claims = [{"metadata": {"name": "data"}, "spec": claim_spec}]
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    return objects.build("StatefulSet", name, site.namespace, spec=spec | {"volumeClaimTemplates": claims})


def yearly_job(site, name, claim_spec):
    volume = {"name": "data", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec}}}
    job = {"spec": {"template": {"spec": objects.pod_spec() | {"volumes": [volume]}}}}
    return objects.build("CronJob", name, site.namespace, spec={"schedule": "0 0 1 7 *", "jobTemplate": job})


@pytest.mark.parametrize("workload", [idle_set, yearly_job])
def test_a_claim_template_keeps_the_claim_that_it_clones_and_the_volume_that_it_asks_for(site, workload):
    cloned, asked, plain = claims = [site.claim() for _ in "abc"]
    files = [site.files(cloned), site.files(asked)]
    remove(site, *claims)
    for claim in claims:
        site.wait_until_released(claim)
    spec = objects.claim("data", site.namespace, site.storage_class)["spec"]
    source = {"kind": cloned["kind"], "name": name_of(cloned)}
    site.api.create(workload(site, "clones", spec | {"dataSource": source}))
    site.api.create(workload(site, "asks", spec | {"volumeName": asked["spec"]["volumeName"]}))
    site.clock.advance("7d1m")
    assert clean(site).left == {name_of(cloned): "in_use", name_of(asked): "in_use"}
    site.wait_until_destroyed(plain)
    assert [site.files(cloned), site.files(asked)] == files


@pytest.mark.parametrize("workload", [idle_set, yearly_job])
def test_a_claim_template_keeps_the_volume_that_it_selects(site, workload):
    selected, plain = site.released(2)
    site.api.patch(selected, {"metadata": {"labels": {"data": "maps"}}})
    spec = objects.claim("data", site.namespace, site.retaining)["spec"]
    site.api.create(workload(site, "maps", spec | {"selector": {"matchLabels": {"data": "maps"}}}))
    site.api.create(workload(site, "any", spec | {"selector": {}}))
    run = planned(site, policies.volumes())
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(selected): "in_use"})


def add_finalizer(site, volume, finalizer):
    present = site.api.reread(volume)["metadata"]["finalizers"]
    site.api.patch(volume, {"metadata": {"finalizers": [*present, finalizer]}})


def test_an_unknown_finalizer_on_a_volume_keeps_its_disk(site):
    early, late, plain = site.released(3)
    claim = site.tekton_claim(with_pod=False)
    rules, files = (policies.volumes(), policies.orphans()), site.files(claim)
    add_finalizer(site, early, "example.com/do-not-delete")
    add_finalizer(site, plain, "external-attacher/csi-example-com")
    assert clean(site, *rules).left == {name_of(early): "managed"}
    site.wait_until_released(claim)
    for volume in (late, site.volume(claim)):
        add_finalizer(site, volume, "example.com/do-not-delete")
    site.clock.advance("7d1m")
    run = planned(site, *rules)
    assert run.steps == {name_of(plain): "purge"}
    assert run.left == dict.fromkeys(map(name_of, (early, late, claim)), "managed")
    assert site.files(claim) == files
    assert planned(site, policies.volumes(allow_managed=True)).steps[name_of(late)] == "purge"


@pytest.mark.parametrize("words", [("apply",), ("apply", "--server-side", "--force-conflicts")])
def test_an_applied_export_cannot_give_a_restored_claim_to_its_former_owner(site, words):
    claim = site.tekton_claim(with_pod=False)
    export = site.backup_of(claim)
    clean(site, policies.orphans())
    site.restore(claim)
    assert "Leave out its ownerReferences" in refusal_of(site, export, *words)
    owners = export["metadata"].pop("ownerReferences")
    site.cluster.kubectl(*words, "-f-", stdin=yaml.safe_dump(export))
    adopted = site.api.patch(site.api.reread(claim), {"metadata": {"ownerReferences": owners}})
    assert adopted["metadata"]["ownerReferences"] == owners


@pytest.mark.parametrize("kind", ["volume", "content"])
def test_an_older_export_cannot_shorten_a_noted_hold(site, kind):
    claim = site.claim()
    bearer = site.volume(claim) if kind == "volume" else site.content(site.snapshot(claim))
    exports = []
    for hold in ("2040-01-01", "true"):
        site.annotate(claim, {"claimwatch.io/keep": hold})
        clean(site)
        exports.append(site.backup_of(bearer))
    assert "has noted a hold" in refusal_of(site, exports[0], "replace")
    site.cluster.kubectl("replace", "-f-", stdin=yaml.safe_dump(exports[1]))
