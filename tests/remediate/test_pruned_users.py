"""While a pruned workspace can come back, nothing that it needed is purged."""

import pytest

from claimwatch.platforms.devworkspace import ID_OVERRIDE
from tests.lab import objects
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP, annotation
from tests.remediate.test_shared_backup import SNAPSHOTS, runs_after


def give_template(site, workspace, volume):
    overrides = {"pod-overrides": {"spec": {"volumes": [volume]}}}
    spec = {"components": [{"name": "data", "attributes": overrides}]}
    owners = objects.owned_by(workspace)
    site.api.create(
        objects.build("DevWorkspaceTemplate", "data", site.namespace, spec=spec, ownerReferences=owners)
    )


def remove_and_hold(site, workspace, held=True):
    remove(site, workspace)
    site.annotate(
        site.api.get("Secret", site.records(workspace)[0].id, site.state), {KEEP: str(held).lower()}
    )


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("first_storage", ["per-workspace", "per-user"])
def test_a_released_disk_of_a_pruned_workspace_stays_while_that_can_be_restored(site, first_storage, held):
    site.operator.storage_class = site.retaining
    claim = site.operator.claim(old := site.workspace(first_storage))
    old = site.api.patch(old, {"spec": objects.devworkspace("", "", "per-workspace")["spec"]})
    old = site.operator.stop(site.operator.start(old), since=objects.ago(days=100))
    site.drop(claim)
    remove_and_hold(site, old, held)
    runs_after(site, policies.volumes(), *["31d"] * 4)
    if held:
        assert site.files(claim) and site.reclaim_policy(claim) == "Retain"
    else:
        site.wait_until_destroyed(claim)


@pytest.mark.parametrize("named", [True, False])
def test_a_released_volume_that_a_pruned_workspace_names_stays_while_that_can_be_restored(site, named):
    claim, old = site.claim(storage_class=site.retaining), site.workspace()
    site.drop(claim)
    env = [{"name": "DATA", "value": claim["spec"]["volumeName"] if named else "none"}]
    components = [{"name": "tools", "container": {"image": "tools", "env": env}}]
    site.api.patch(old, {"spec": {"template": {"components": components}}})
    remove_and_hold(site, old)
    runs_after(site, policies.volumes(), "31d", "31d")
    if named:
        assert site.is_quarantined(claim)
    else:
        site.wait_until_destroyed(claim)


@pytest.mark.parametrize("how", ["its name", "its folder", "neither"])
def test_a_pruned_workspace_keeps_a_disk_of_another_namespace(site, monkeypatch, how):
    def on_nfs(name, *arguments, made=objects.volume, **more):
        more["csi"] |= {"volumeAttributes": {"server": "nas", "share": "/export", "subdir": "build"}}
        return made(name, *arguments, **more)

    old, home = site.workspace(), site.namespace
    monkeypatch.setattr(objects, "volume", on_nfs)
    site.namespace = site.api.namespace("ci")
    site.namespaces.append(site.namespace)
    claim = site.tekton_claim(with_pod=False)
    site.namespace = home
    path = {"its name": f"/old/ci-{claim['spec']['volumeName']}", "its folder": "/export/build"}.get(
        how, "/x"
    )
    overrides = {"spec": {"volumes": [{"name": "data", "nfs": {"server": "nas", "path": path}}]}}
    site.api.patch(old, {"spec": {"template": {"attributes": {"pod-overrides": overrides}}}})
    remove_and_hold(site, old)
    runs_after(site, policies.orphans(), "0s", "7d1m", "1m")
    if how == "neither":
        site.wait_until_destroyed(claim)
    else:
        assert site.is_quarantined(claim)


@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("claim_is", ["left behind", "deleted"])
def test_a_workspaces_hold_is_copied_to_the_disk_with_its_earlier_files(site, claim_is, held):
    site.operator.storage_class = site.retaining
    claim = site.operator.claim(old := site.workspace("per-user"))
    if claim_is == "deleted":
        site.drop(claim)
    else:
        site.api.patch(old, {"spec": objects.devworkspace("", "", "per-workspace")["spec"]})
    site.annotate(old, {KEEP: str(held).lower()})
    clean(site, policies.volumes())
    assert annotation(site.volume(claim), "claimwatch.io/inherited-keep") == ("true" if held else None)


@pytest.mark.parametrize("mounted", ["claim-devworkspace", "another"])
def test_a_pruned_workspace_whose_template_mounts_the_shared_claim_is_a_stranger(site, mounted):
    site.workspace("per-user", "old"), site.workspace("per-user", "sibling", 1)
    give_template(site, reader := site.workspace(), *objects.pod_spec([mounted])["volumes"])
    remove(site, reader)
    assert planned(site, SNAPSHOTS).left == ({} if mounted == "another" else {"old": "may_be_shared"})


@pytest.mark.parametrize("asks", ["by label", "with a variable", "for another"])
def test_a_pruned_workspace_keeps_what_it_asks_for_in_other_ways_than_by_name(site, asks):
    site.drop(claim := site.claim("cache-main", site.retaining))
    site.api.patch(site.volume(claim), {"metadata": {"labels": {"data": "maps"}}})
    spec = {"accessModes": ["ReadWriteOnce"], "selector": {"matchLabels": {"data": "maps"}}}
    (volume,) = objects.pod_spec(["cache-{{branch}}" if asks == "with a variable" else "x-{{y}}"])["volumes"]
    if asks == "by label":
        volume = {"name": "maps", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}}
    give_template(site, reader := site.workspace(), volume)
    remove_and_hold(site, reader)
    runs_after(site, policies.volumes(), "31d", "31d")
    if asks == "for another":
        site.wait_until_destroyed(claim)
    else:
        assert site.is_quarantined(claim)


def test_a_disk_that_an_earlier_prune_took_no_snapshot_of_waits_for_that_record(site):
    first, last = site.workspace("per-user", "first"), site.workspace("per-user", "last", 1)
    claim = site.operator.claim(first)
    site.claim("claim-che-workspace")
    site.operator.stop(site.operator.start(first), since=objects.ago(days=40))
    site.kubelet.resume()
    runs_after(site, SNAPSHOTS, "0s", "3d1m", "1m")
    site.annotate(site.api.get("Secret", site.records(first)[0].id, site.state), {KEEP: "true"})
    runs_after(site, SNAPSHOTS, "31d", "3d1m", "1m")
    assert site.stages(last) == ["removed"]
    site.clock.advance("7d1m")
    assert clean(site, SNAPSHOTS).left["last"] == "volume_busy"
    assert site.is_quarantined(claim)


def inherit_mount(site, workspace, claim):
    """As the operator does with a parent's pod overrides, which only the Deployment shows."""
    deployment = site.api.get("Deployment", workspace["status"]["devworkspaceId"], site.namespace)
    pod = objects.pod_spec([name_of(site.operator.claim(workspace))])
    pod["volumes"].append({"name": "inherited", "persistentVolumeClaim": {"claimName": name_of(claim)}})
    site.api.patch(deployment, {"spec": {"template": {"spec": pod | {"restartPolicy": "Always"}}}})


@pytest.mark.parametrize("then", ["restored", "held", "left"])
def test_a_claim_that_only_its_deployment_showed_stays_while_the_workspace_may_need_it(site, then):
    data, workspace = site.claim("datasets"), site.workspace()
    inherit_mount(site, workspace, data)
    remove_and_hold(site, workspace, then == "held")
    if then == "restored":
        site.restore(workspace)
    runs_after(site, policies.unused(), "0s", "3d1m", "1m", "7d1m", "1m")
    if then == "left":
        site.wait_until_destroyed(data)
    else:
        assert site.is_quarantined(data) if then == "held" else site.is_untouched(data)


def test_the_deployment_of_a_workspace_with_its_own_storage_is_a_stranger_on_the_shared_claim(site):
    old, _ = site.workspace("per-user", "old"), site.workspace("per-user", "sibling", 1)
    reader = site.workspace(stopped_days_ago=1)
    assert planned(site, SNAPSHOTS).steps == {"old": "notice"}
    inherit_mount(site, reader, site.operator.claim(old))
    assert planned(site, SNAPSHOTS).left == {"old": "may_be_shared"}


@pytest.mark.parametrize("storage", ["per-user", "per-workspace"])
@pytest.mark.parametrize("workspace_is", ["held", "pruned"])
def test_a_released_volume_of_any_name_may_have_been_the_shared_one(site, workspace_is, storage):
    site.drop(claim := site.claim("home", site.retaining))
    workspace = site.workspace(storage)
    if workspace_is == "held":
        site.annotate(workspace, {KEEP: "true"})
    else:
        runs_after(site, SNAPSHOTS, "0s", "3d1m", "1m")
        site.annotate(site.api.get("Secret", site.records(workspace)[0].id, site.state), {KEEP: "true"})
    runs_after(site, policies.volumes(), "31d", "31d")
    if storage == "per-user":
        assert site.files(claim) and site.reclaim_policy(claim) == "Retain"
    else:
        site.wait_until_destroyed(claim)


@pytest.mark.parametrize("held", [True, False])
def test_a_shared_disk_waits_for_a_later_prune_only_until_that_is_over(site, held):
    claim = site.operator.claim(site.workspace("per-user", "first"))
    site.kubelet.resume()
    runs_after(site, SNAPSHOTS, "0s", "3d1m", "1m")
    config = {"workspace": {"pvcName": "big"}}
    site.api.create(objects.build("DevWorkspaceOperatorConfig", "team", site.namespace, config=config))
    chosen = {"controller.devfile.io/devworkspace-config": {"name": "team", "namespace": site.namespace}}
    # With an id that it was given, as after a restore.
    later = site.workspace("per-user", attributes=chosen, annotations={ID_OVERRIDE: "workspace" + "0" * 16})
    runs_after(site, SNAPSHOTS, "0s", "3d1m", "1m")
    site.annotate(site.api.get("Secret", site.records(later)[0].id, site.state), {KEEP: str(held).lower()})
    runs_after(site, SNAPSHOTS, "31d", "31d")
    if held:
        assert site.is_quarantined(claim)
    else:
        site.wait_until_destroyed(claim)


@pytest.mark.parametrize("labelled", [True, False])
def test_the_released_disk_of_a_claim_that_a_pruned_workspace_mounted_by_label_stays(site, labelled):
    labels = {"controller.devfile.io/mount-to-devworkspace": str(labelled).lower()}
    claim = site.claim("datasets", site.retaining, labels=labels)
    remove_and_hold(site, site.workspace())
    site.drop(claim)
    runs_after(site, policies.volumes(), "31d", "31d")
    if labelled:
        assert site.is_quarantined(claim)
    else:
        site.wait_until_destroyed(claim)


def test_a_workspace_is_doubted_if_its_deployment_may_be_the_only_sign_of_a_disks_use(site):
    workspace = site.workspace(name="old")
    site.api.patch(workspace, {"spec": {"template": {"parent": {"uri": "https://example.com/devfile.yaml"}}}})
    assert planned(site, SNAPSHOTS).steps == {"old": "notice"}
    deployment = site.api.get("Deployment", workspace["status"]["devworkspaceId"], site.namespace)
    volumes = deployment["spec"]["template"]["spec"]["volumes"]
    volumes.append({"name": "maps", "nfs": {"server": "nas", "path": "/export/maps"}})
    site.api.patch(deployment, {"spec": {"template": {"spec": {"volumes": volumes}}}})
    assert planned(site, SNAPSHOTS).left == {"old": "storage_unknown"}


@pytest.mark.parametrize("told", ["datasets", "golden", "nothing"])
def test_what_only_a_setting_of_its_deployment_names_is_noted_or_stops_the_prune(site, told):
    data, workspace = site.claim("datasets"), site.workspace(name="old")
    site.snapshot(site.claim(), "golden")
    deployment = site.api.get("Deployment", workspace["status"]["devworkspaceId"], site.namespace)
    containers = deployment["spec"]["template"]["spec"]["containers"]
    containers[0]["env"] = [{"name": "SOURCE", "value": told}]
    site.api.patch(deployment, {"spec": {"template": {"spec": {"containers": containers}}}})
    assert planned(site, SNAPSHOTS).left == ({"old": "storage_unknown"} if told == "golden" else {})
    remove(site, workspace)
    site.restore(workspace)
    assert (name_of(data) in planned(site, policies.unused()).steps) == (told != "datasets")


@pytest.mark.parametrize("had_it", [True, False])
def test_a_claim_that_only_an_earlier_revision_of_its_deployment_names_is_noted(site, had_it):
    data, other, workspace = site.claim("datasets"), site.claim("other"), site.workspace()
    for claim in (data, other) if had_it else (other,):
        inherit_mount(site, workspace, claim)
        eventually(lambda c=claim: f"'{name_of(c)}'" in str(site.api.list("ReplicaSet", site.namespace)))
    remove(site, workspace)
    site.restore(workspace)
    assert planned(site, policies.unused()).steps == ({} if had_it else {"datasets": "notice"})


def test_a_sibling_whose_deployment_has_the_shared_claim_a_second_time_is_a_stranger(site):
    old, sibling = site.workspace("per-user", "old"), site.workspace("per-user", "sibling", 1)
    assert planned(site, SNAPSHOTS).steps == {"old": "notice"}
    inherit_mount(site, sibling, site.operator.claim(old))
    assert planned(site, SNAPSHOTS).left == {"old": "may_be_shared"}
