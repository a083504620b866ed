"""Users that are in another namespace, have no pod, or are gone again by the purge."""

import pytest

from claimwatch.model.units import format_time
from tests.lab import objects
from tests.lab.api import unique
from tests.lab.wait import consistently, eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP, try_purge
from tests.remediate.test_other_operators import database, let_search_databases
from tests.remediate.test_snapshots import clean_after_notice, imported

ARCHIVES = [{"apiGroups": ["undeclared.example.com"], "resources": ["*"], "verbs": ["list"]}]


def removed_claims(site, *names):
    claims = [site.claim(name) for name in names]
    remove(site, *claims)
    for claim in claims:
        site.wait_until_released(claim)
    return claims


def run_once(site, by):
    clean(site) if by == "clean" else try_purge(site)


@pytest.mark.parametrize("by", ["clean", "webhook"])
@pytest.mark.parametrize("kind", ["Database", "Archive"])
def test_an_object_elsewhere_keeps_what_it_refers_to_and_not_what_it_only_notes(site, install, by, kind):
    install(kind)
    site.api.grant(site.user, ARCHIVES)
    eventually(lambda: site.api.may(site.user, "list", "undeclared.example.com", "archives"))
    referred, asked, noted = removed_claims(site, "referred", "asked", "noted")
    spec = {
        "source": {"namespace": site.namespace, "claimName": "referred"},
        "template": {"accessModes": ["ReadWriteOnce"], "volumeName": asked["spec"]["volumeName"]},
        "replicaOf": {"volumeName": noted["spec"]["volumeName"]},
        "backend": {"kind": "Service", "namespace": site.namespace, "name": "noted"},
    }
    site.api.create(
        objects.build(kind, "main", site.api.namespace() if kind == "Database" else None, spec=spec)
    )
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(noted)
    assert site.is_quarantined(referred) and site.is_quarantined(asked)


def test_a_cluster_scoped_kind_that_may_not_be_listed_is_a_doubt(site, install):
    install("Archive")
    claim = site.claim()
    assert site.replica(policies.unused()).alert(claim) == ["refused/unsearched"]
    assert planned(site, policies.unused()).left == {name_of(claim): "unsearched"}
    assert remove(site, claim).ends == {name_of(claim): "done"}


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_an_undeclared_object_that_came_and_went_starts_the_window_again(site, install, by):
    install("Database")
    let_search_databases(site)
    named, plain = removed_claims(site, "named", "plain")
    site.clock.advance("6d")
    user = database(site, named)
    run_once(site, by)
    site.api.delete(user)
    site.clock.advance("1d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(named)


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_an_undeclared_object_that_came_and_went_calls_off_a_volumes_wait(site, install, by):
    install("Database")
    let_search_databases(site)
    named, plain = site.released(2)
    rule = policies.volumes()

    def run():
        clean(site, rule) if by == "clean" else try_purge(site, rule)

    clean(site, rule)
    site.clock.advance("6d")
    user = database(site, named)
    run()
    site.api.delete(user)
    site.clock.advance("1d1m")
    run()
    eventually(lambda: not site.driver.folder(plain).exists())
    assert site.api.reread(named)["spec"]["persistentVolumeReclaimPolicy"] == "Retain"


def test_a_user_that_only_the_fresh_look_finds_behind_a_hold_starts_the_window_again(site, due):
    replica = site.replica(policies.orphans())
    replica.look()
    pod = site.pod(due)
    site.annotate(site.volume(due), {KEEP: "true"})
    assert replica.alert(look=False) == ["refused/held"]
    site.erase(pod)
    site.annotate(site.volume(due), {KEEP: None})
    site.clock.advance("6d")
    assert try_purge(site) == [] and site.is_quarantined(due)


def test_a_snapshot_in_another_namespace_keeps_the_content_that_it_asks_for(site):
    claim = site.claim()
    asked, plain, _ = (site.snapshot(claim, name) for name in ("asked", "plain", "new"))
    remove(site, asked, plain)
    spec = {"source": {"volumeSnapshotContentName": name_of(site.content(asked))}}
    site.api.create(objects.build("VolumeSnapshot", "asked", site.api.namespace(), spec=spec))
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"asked": "in_use"})


def test_a_pending_claim_keeps_the_volume_that_it_selects(site):
    selected, plain = site.released(2)
    site.api.patch(selected, {"metadata": {"labels": {"data": "maps"}}})
    selector = {"matchLabels": {"data": "maps"}}
    site.driver.pause()
    site.api.create(objects.claim("maps", site.api.namespace(), site.retaining, selector=selector))
    replica = site.replica(policies.volumes())
    assert replica.alert(selected) == ["refused/in_use"] and replica.alert(plain) == ["acted/marked"]


@pytest.mark.parametrize("how", ["name", "label"])
def test_a_template_elsewhere_that_comes_after_the_plan_stops_the_purge(site, how):
    asked, plain = removed_claims(site, "asked", "plain")
    site.clock.advance("7d1m")
    site.api.patch(site.volume(asked), {"metadata": {"labels": {"data": "maps"}}})
    run, db = planned(site), site.backup_of(site.stateful_set(replicas=0))
    selects = {"storageClassName": site.storage_class, "selector": {"matchLabels": {"data": "maps"}}}
    names = {"volumeName": asked["spec"]["volumeName"]}
    db["spec"]["volumeClaimTemplates"][0]["spec"] |= names if how == "name" else selects
    db["metadata"]["namespace"] = site.api.namespace()
    site.api.create(db)
    run.carry_out()
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(asked)


def test_a_pod_whose_ephemeral_claims_a_quota_refuses_keeps_what_they_need(site):
    claim = site.claim()
    restored, plain, _ = (site.snapshot(claim, name) for name in ("restored", "plain", "recent"))
    remove(site, restored, plain)
    _, asked = removed_claims(site, "cloned", "asked")
    full = {"persistentvolumeclaims": "1"}
    quota = site.api.create(objects.build("ResourceQuota", "full", site.namespace, spec={"hard": full}))
    site.api.set_status(quota, {"hard": full, "used": full})
    snapshot = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "restored"}
    needs = {
        "a": {"dataSource": snapshot},
        "b": {"dataSource": {"kind": "PersistentVolumeClaim", "name": "cloned"}},
        "c": {"volumeName": asked["spec"]["volumeName"]},
    }
    spec = objects.claim("data", site.namespace, site.storage_class)["spec"]
    volumes = [
        {"name": name, "ephemeral": {"volumeClaimTemplate": {"spec": spec | need}}}
        for name, need in needs.items()
    ]
    site.api.create(objects.pod("waiting", site.namespace, volumes=volumes, labels={"app": "plain"}))
    site.clock.advance("7d1m")
    run = planned(site)
    assert run.left == dict.fromkeys(("restored", "cloned", "asked"), "in_use")
    assert run.steps == {"plain": "purge"}


@pytest.mark.parametrize("named", [True, False])
def test_a_custom_object_keeps_the_snapshot_of_a_pruned_workspace(site, install, pruned, named):
    install("Database")
    let_search_databases(site)
    (snapshot,) = site.api.list("VolumeSnapshot", site.namespace)
    database(site, snapshot if named else site.claim())
    site.clock.advance("7d1m")
    outcomes = try_purge(site, policies.stale(snapshot_class="lab"))
    assert outcomes == ["refused/in_use" if named else "acted/purged"]


def test_a_bare_pod_template_keeps_its_claim(site):
    _, plain = site.claim("named"), site.claim("plain")
    template = objects.build("PodTemplate", "worker", site.namespace)
    site.api.create(template | {"template": {"spec": objects.pod_spec(["named"])}})
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"named": "in_use"})
    site.forbid("podtemplates")
    assert site.replica(policies.unused()).alert(plain) == ["refused/source_down"]


def earlier_revision(site, *more):
    """A Deployment that names the claim `after`, and did name `before`, with `more` volumes."""

    def spec(claim):
        pod = objects.pod_spec([claim]) | {"restartPolicy": "Always"}
        pod["volumes"] += more if claim == "before" else ()
        template = {"metadata": {"labels": {"app": "web"}}, "spec": pod}
        return {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}

    web = site.api.create(objects.build("Deployment", "web", site.namespace, spec=spec("after")))
    owned = {"spec": spec("before"), "labels": {"app": "web"}, "ownerReferences": objects.owned_by(web)}
    site.api.create(objects.build("ReplicaSet", "web-1", site.namespace, **owned))


def test_a_claim_that_a_rollback_would_mount_is_left_to_a_person(site):
    before, _ = site.claim("before"), site.claim("plain")
    earlier_revision(site)
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"before": "in_use"})
    assert "rollout undo" in run.text and remove(site, before).ends == {"before": "done"}
    site.wait_until_released(before)
    site.clock.advance("7d1m")
    assert planned(site).steps == {"before": "purge"}


def test_a_snapshot_or_a_disk_that_a_rollback_would_need_is_left_to_a_person(site):
    claim, (asked, free) = site.claim(storage_class=site.retaining), site.released(2)
    site.snapshot(claim, "named"), site.snapshot(claim, "plain")
    share = {"nfs": {"server": "nas.example.com", "path": "/maps"}}
    mounted = site.api.create(objects.reserved_volume("mounted", "maps", site.namespace, csi=None, **share))
    site.api.wait_for_phase(
        site.api.create(objects.claim("maps", site.namespace, volumeName=name_of(mounted))), "Bound"
    )
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "named"}
    spec = objects.claim("data", site.namespace, site.retaining)["spec"]
    earlier_revision(
        site,
        {"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": spec | {"dataSource": source}}}},
        {"name": "b", "ephemeral": {"volumeClaimTemplate": {"spec": spec | {"volumeName": name_of(asked)}}}},
        {"name": "c"} | share,
    )
    site.clock.advance("31d")
    run = planned(site, policies.snapshots(), policies.volumes(), policies.unused())
    assert run.left == dict.fromkeys(("named", name_of(asked), "maps"), "in_use")
    assert run.steps == {"plain": "notice", name_of(claim): "notice", name_of(free): "mark"}


def test_a_revision_that_came_during_the_window_stops_the_purge(site):
    before, plain = removed_claims(site, "before", "plain")
    earlier_revision(site)
    site.clock.advance("7d1m")
    assert clean(site).left == {"before": "in_use"}
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(before)


def test_a_claim_that_a_stateful_sets_rollback_would_mount_is_left_to_a_person(site):
    site.claim("before"), site.claim("plain")
    path = f"/apis/apps/v1/namespaces/{site.namespace}/controllerrevisions"
    template = {"$patch": "replace", "spec": objects.pod_spec(["before"])}
    for name, data in (
        ("db-1", {"spec": {"template": template}}),
        ("other", {"spec": {"template": "plain"}}),
    ):
        site.api.request("POST", path, {"metadata": {"name": name}, "revision": 1, "data": data})
    run = planned(site, policies.unused())
    assert (run.steps, run.left) == ({"plain": "notice"}, {"before": "in_use"})


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_revision_that_came_and_went_starts_the_window_again(site, by):
    named, plain = removed_claims(site, "named", "plain")
    site.clock.advance("6d")
    path = f"/apis/apps/v1/namespaces/{site.namespace}/controllerrevisions"
    data = {"spec": {"template": {"spec": objects.pod_spec(["named"])}}}
    site.api.request("POST", path, {"metadata": {"name": "db-1"}, "revision": 1, "data": data})
    run_once(site, by)
    site.api.request("DELETE", f"{path}/db-1")
    site.clock.advance("1d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(named)


def test_whatever_restores_from_an_overruled_snapshot_keeps_its_disk(site):
    claims = [site.claim(name) for name in ("wanted", "plain")]
    for each in claims:
        site.snapshot(each, name_of(each) + "-copy")
    remove(site, *claims)
    for each in claims:
        site.wait_until_released(each)
    restoring_run(site, "wanted-copy", ended=False)
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"wanted": "in_use"})


@pytest.mark.parametrize("user", ["custom object", "revision", "ended run"])
def test_any_other_user_of_an_overruled_snapshot_keeps_its_disk(site, install, user):
    install("Database", "VolumeGroupSnapshot")
    let_search_databases(site)
    wanted, plain = claims = [site.claim(name) for name in ("wanted", "plain")]
    golden, _ = site.snapshot(wanted, "golden"), site.snapshot(plain, "spare")
    remove(site, *claims)
    for each in claims:
        site.wait_until_released(each)
    site.clock.advance("6d")
    if user == "custom object":
        made = database(site, golden)
        try_purge(site)
        site.api.delete(made)
    elif user == "revision":
        source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": "golden"}
        spec = objects.claim("data", site.namespace)["spec"] | {"dataSource": source}
        earlier_revision(site, {"name": "a", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    else:
        restoring_run(site, "golden", ended=True)
    site.clock.advance("1d1m")
    assert planned(site).steps == {"plain": "purge"}


def test_a_lookalike_of_the_shared_disk_stops_a_prune(site):
    workspace, rule = site.workspace("per-user"), policies.stale(snapshot_class="lab")
    site.workspace("per-user", stopped_days_ago=None)
    assert planned(site, rule).steps == {name_of(workspace): "notice"}
    lookalike(site, site.api.get("PersistentVolumeClaim", "claim-devworkspace", site.namespace), 0)
    assert planned(site, rule).left == {name_of(workspace): "may_be_shared"}


@pytest.mark.parametrize("twin", ["certain", "lookalike", None])
def test_a_twin_of_the_shared_disk_keeps_a_pruned_workspaces_snapshot(site, pruned, twin):
    site.clock.advance("6d")
    if twin:
        shared = site.api.get("PersistentVolumeClaim", "claim-devworkspace", site.namespace)
        volume = site.twin(shared) if twin == "certain" else lookalike(site, shared, 0)
    clean(site, policies.stale(snapshot_class="lab"))
    if twin:
        site.erase(volume)
    site.clock.advance("1d1m")
    assert bool(planned(site, policies.stale(snapshot_class="lab")).steps) != bool(twin)


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_twin_that_a_run_has_seen_withdraws_the_notice(site, by):
    claims, rule = [site.claim("shared"), site.claim("plain")], policies.unused()
    replica = site.replica(rule)

    def run():
        clean(site, rule) if by == "clean" else (replica.alert(*claims), replica.alert())

    run()
    site.clock.advance("1d")
    twin = site.twin(claims[0])
    run()
    site.erase(twin)
    site.clock.advance("2d1m")
    assert planned(site, rule).steps == {"shared": "notice", "plain": "remove"}


def test_a_held_import_of_an_overruled_snapshot_keeps_its_disk(site):
    claims = [site.claim(name) for name in ("wanted", "plain")]
    first, _ = [site.snapshot(each) for each in claims]
    remove(site, *claims)
    for each in claims:
        site.wait_until_released(each)
    site.annotate(imported(site, site.content(first)), {KEEP: "true"})
    site.clock.advance("7d1m")
    run = planned(site)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"wanted": "has_snapshots"})


def test_only_another_workloads_revision_stops_a_prune(site):
    wanted, plain = workspaces = [site.workspace() for _ in "ab"]
    path = f"/apis/apps/v1/namespaces/{site.namespace}/controllerrevisions"
    for name, each in zip(("db-1", plain["status"]["devworkspaceId"] + "-1"), workspaces, strict=True):
        data = {"spec": {"template": {"spec": objects.pod_spec([name_of(site.operator.claim(each))])}}}
        site.api.request("POST", path, {"metadata": {"name": name}, "revision": 1, "data": data})
    run = planned(site, policies.stale())
    assert (run.steps, run.left) == ({name_of(plain): "notice"}, {name_of(wanted): "in_use"})


def test_a_run_for_another_namespace_heeds_a_user_of_what_is_due(site):
    shared, _ = removed_claims(site, "shared", "plain")
    site.clock.advance("7d1m")
    twin = site.twin(shared)
    assert clean(site, namespaces=[site.api.namespace()]).steps == {}
    site.erase(twin)
    assert planned(site).steps == {"plain": "purge"}


def restoring_run(site, name, *, ended):
    source = {"apiGroup": "snapshot.storage.k8s.io", "kind": "VolumeSnapshot", "name": name}
    workspaces = [{"name": "source", "volumeClaimTemplate": {"spec": {"dataSource": source}}}]
    end = format_time(site.clock()) if ended else None
    site.api.create(objects.pipeline_run(unique("run"), site.namespace, end, workspaces=workspaces))


def test_a_snapshot_stays_while_tekton_runs_make_claims_from_it(site):
    claim = site.claim()
    missed, *_ = [site.snapshot(claim, name) for name in ("missed", "active", "weekly", "plain", "the-last")]
    site.clock.advance("31d")
    remove(site, missed)
    site.clock.advance("6d")
    for name in ("missed", "active", "weekly"):
        restoring_run(site, name, ended=name != "active")
    site.clock.advance("1d1m")
    run = planned(site, policies.snapshots())
    assert run.steps == {"plain": "notice", "the-last": "notice"}
    assert run.left == {"missed": "too_early", "weekly": "in_use"}


def lookalike(site, claim, number):
    csi = site.volume(claim)["spec"]["csi"] | {"driver": f"renamed-{number}.example.com"}
    name = unique(f"moved-{number}")
    return site.api.create(objects.reserved_volume(name, "data", site.api.namespace(), csi=csi))


@pytest.mark.parametrize("by", ["clean", "webhook"])
def test_a_lookalike_that_came_and_went_in_the_window_keeps_the_disk(site, by):
    doubted, plain = removed_claims(site, "doubted", "plain")
    site.clock.advance("6d")
    passing = lookalike(site, doubted, 0), site.pod(doubted)
    run_once(site, by)
    for each in passing:
        site.erase(each)
    site.clock.advance("7d1m")
    run_once(site, by)
    site.wait_until_destroyed(plain)
    assert site.reclaim_policy(doubted) == "Retain" and site.files(doubted)


@pytest.mark.parametrize("comes", ["never", "in the window", "after the hand-over"])
def test_overruled_lookalikes_cover_no_later_one(site, comes):
    claim, replica = site.claim(), site.replica(policies.orphans())
    for number in range(3):
        lookalike(site, claim, number)
    remove(site, claim)
    site.wait_until_released(claim)
    site.driver.pause()
    site.clock.advance("7d1m")
    for moment in ("in the window", "after the hand-over"):
        if comes == moment:
            lookalike(site, claim, 3)
        replica.alert()
        site.clock.advance("1h")
    site.driver.resume()
    if comes == "never":
        site.wait_until_destroyed(claim)
    else:
        consistently(lambda: site.reclaim_policy(claim) == "Retain", 1)


def test_an_overruled_snapshot_keeps_its_disk_for_its_own_window(site):
    claims = [site.claim(name) for name in ("wanted", "plain")]
    first, other = [site.snapshot(each) for each in claims]
    site.annotate(other, {KEEP: "true"})
    site.clock.advance("31d")
    clean_after_notice(site, policies.snapshots(keep_for="30d"))
    site.annotate(other, {KEEP: None})
    remove(site, *claims)
    for each in claims:
        site.wait_until_released(each)
    site.clock.advance("7d1m")
    run = planned(site)
    assert site.stages(first) == ["removed"]
    assert (run.steps, run.left) == ({"plain": "purge"}, {"wanted": "volume_busy"})


@pytest.mark.parametrize(
    ("spec", "status", "outcome"),
    [
        ({"backupSchedule": "@yearly"}, {"completionTime": "2020-01-01T00:00:00Z"}, "in_use"),
        ({}, {"phase": "Succeeded"}, "in_use"),
        ({}, {"completionTime": "2020-01-01T00:00:00Z"}, "notice"),
    ],
)
def test_an_object_elsewhere_has_ended_only_if_it_is_a_run_that_does_not_recur(
    site, install, spec, status, outcome
):
    install("Database")
    let_search_databases(site)
    site.claim("archive")
    spec = spec | {"targetNamespace": site.namespace, "storage": {"existingClaim": "archive"}}
    site.api.create(objects.build("Database", "ledger", site.api.namespace(), spec=spec, status=status))
    run = planned(site, policies.unused())
    assert run.steps | run.left == {"archive": outcome}


@pytest.mark.parametrize("held", [True, False])
def test_the_remediator_heeds_a_hold_on_a_job_whose_claim_copies_a_snapshot_from_elsewhere(site, held):
    source = site.claim()
    golden, _ = (site.snapshot(source, name) for name in ("golden", "newer"))
    home, there = site.namespace, site.api.namespace()
    marks = {"trident.netapp.io/cloneFromSnapshot": "golden", "trident.netapp.io/cloneFromNamespace": home}
    made = site.api.create(objects.claim("input", there, site.storage_class, annotations=marks))
    site.namespace = there
    site.annotate(site.finished_job(site.api.wait_for_phase(made, "Bound")), {KEEP: str(held)})
    site.namespace = home
    site.clock.advance("91d")
    assert site.replica(policies.snapshots()).alert(golden) == ["refused/held" if held else "noticed/notice"]


@pytest.mark.parametrize("waited", [True, False])
def test_a_user_behind_a_noted_doubt_starts_the_window_again(site, waited):
    claim = site.tekton_claim(with_pod=False)
    clean(site, policies.orphans())
    site.wait_until_released(claim)
    alike = lookalike(site, claim, 0)
    clean(site, policies.orphans())
    site.erase(alike)
    site.clock.advance("6d")
    pods = [site.pod(claim)] if waited else []
    clean(site, policies.orphans())
    for pod in pods:
        site.erase(pod)
    site.annotate(site.volume(claim), {"claimwatch.io/doubt": None})
    site.clock.advance("1d1m")
    assert ("purge" in planned(site, policies.orphans()).steps.values()) != waited


@pytest.mark.parametrize("named", [True, False])
def test_the_remediator_searches_after_a_windows_end_however_soon_after_its_last_search(site, install, named):
    install("Database")
    let_search_databases(site)
    claim, replica = site.tekton_claim("wanted", with_pod=False), site.replica(policies.orphans())
    replica.remove(claim)
    site.wait_until_released(claim)
    site.clock.ahead += site.records(claim)[0].keep_until - site.clock() - 60
    replica.alert()
    spec = {"source": {"namespace": site.namespace, "claimName": "wanted" if named else "other"}}
    site.api.create(objects.build("Database", "main", site.api.namespace(), spec=spec))
    site.clock.advance("2m")
    assert replica.alert() == ["refused/in_use" if named else "acted/purged"]
