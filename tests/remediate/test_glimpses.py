"""What happens between two runs of `clean`, and what tenants, backups and other policies write."""

import json
import time

import pytest

from claimwatch.model.units import format_time
from claimwatch.remediate.refusals import CannotRestore
from claimwatch.remediate.restore import find, take_back
from tests.lab import objects
from tests.lab.api import ApiError
from tests.lab.wait import eventually
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned, remove
from tests.remediate.site import KEEP, annotation
from tests.remediate.test_ordinary_work import yearly_job
from tests.remediate.test_signs_of_interest import scheduler
from tests.remediate.test_snapshots import filled_from

NOTICE, INHERITED = "claimwatch.io/notice", "claimwatch.io/inherited-keep"
SURPLUS = policies.parked("surplus_replica")


def grow_and_shrink(site, stateful_set):
    for replicas in (2, 1):
        site.api.patch(stateful_set, {"spec": {"replicas": replicas}})


@pytest.fixture
def spare(site):
    """A StatefulSet of one replica, and the claim of a second, which would wait for the first to be ready."""
    return site.stateful_set(), site.claim("data-db-1")


def test_a_set_that_grew_and_shrank_starts_the_notice_again_and_then_the_window(site, spare):
    stateful_set, claim = spare
    assert clean(site, SURPLUS).steps == {"data-db-1": "notice"}
    grow_and_shrink(site, stateful_set)
    site.clock.advance("3d1m")
    assert clean(site, SURPLUS).steps == {"data-db-1": "notice"}
    site.clock.advance("3d1m")
    assert clean(site, SURPLUS).ends == {"data-db-1": "done"}

    site.wait_until_released(claim)
    grow_and_shrink(site, stateful_set)
    site.clock.advance("7d1m")
    assert clean(site, SURPLUS).left == {"data-db-1": "too_early"}
    site.clock.advance("6d")
    assert clean(site, SURPLUS).steps == {} and site.is_quarantined(claim)
    site.clock.advance("1d1m")
    assert clean(site, SURPLUS).steps == {"data-db-1": "purge"}


@pytest.mark.parametrize("kind", ["StatefulSet", "statefulset"])
def test_a_replica_that_an_autoscaler_may_bring_back_is_never_taken(site, spare, kind):
    beyond = site.claim("data-db-3")
    spec = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": "db"},
        "maxReplicas": 3,
    }
    path = f"/apis/autoscaling/v2/namespaces/{site.namespace}/horizontalpodautoscalers"
    site.api.request("POST", path, {"metadata": {"name": "db"}, "spec": spec})
    assert planned(site, SURPLUS).steps == {name_of(beyond): "notice"}


def test_a_job_that_ran_between_two_runs_starts_the_notice_again_and_then_the_window(site):
    (cache, idle), rule = (site.claim() for _ in range(2)), policies.unused()
    clean(site, rule)
    site.clock.advance("1d")
    site.finished_job(cache)
    site.clock.advance("2d1m")
    assert clean(site, rule).steps == {name_of(cache): "notice", name_of(idle): "remove"}

    site.wait_until_released(idle)
    site.clock.advance("2d")
    site.finished_job(idle)
    site.annotate(cache, {KEEP: "true"})
    site.clock.advance("5d1m")
    assert clean(site, rule).left[name_of(idle)] == "too_early"
    site.clock.advance("2d")
    assert clean(site, rule).steps == {name_of(idle): "purge"}


@pytest.mark.parametrize("kind", ["PipelineRun", "Workflow"])
def test_a_run_whose_pods_are_gone_starts_the_notice_again_and_then_the_window(site, install, kind):
    cache, missed, idle = claims = [site.claim() for _ in range(3)]
    rule, files = policies.unused(), site.files(missed)
    if kind == "Workflow":
        install(kind)
        rule = policies.parked("run_ended")
        for claim in claims:
            site.workflow(claim)
    clean(site, rule)
    site.clock.advance("1d")
    site.ended_run(cache, kind)
    site.clock.advance("2d1m")
    removed = dict.fromkeys(map(name_of, (missed, idle)), "remove")
    assert clean(site, rule).steps == {name_of(cache): "notice"} | removed

    site.annotate(cache, {KEEP: "true"})
    site.wait_until_released(missed)
    site.wait_until_released(idle)
    site.clock.advance("6d")
    site.ended_run(missed, kind)
    site.clock.advance("1d1m")
    assert clean(site, rule).left[name_of(missed)] == "too_early"
    site.wait_until_destroyed(idle)
    assert site.files(missed) == files
    site.clock.advance("6d")
    assert clean(site, rule).steps == {name_of(missed): "purge"}


def test_a_deleted_pod_that_has_not_unmounted_keeps_its_claim(site):
    busy, done = (site.tekton_claim(with_pod=False) for _ in range(2))
    site.pod(done, "Failed")
    pod = site.pod(busy, "Running")
    site.api.delete(pod)
    site.api.set_status(pod, {"phase": "Failed"})
    assert planned(site, policies.orphans(), policies.unused()).steps == {name_of(done): "remove"}


@pytest.mark.parametrize("holder", ["claim", "namespace"])
def test_a_hold_that_a_run_has_seen_outlives_its_claim_and_its_namespace(site, holder):
    kept, lifted = (site.claim(storage_class=site.retaining) for _ in range(2))
    namespace, rule = site.api.get("Namespace", site.namespace), policies.volumes()
    site.annotate(lifted, {KEEP: "true"})
    clean(site, rule)
    site.annotate(lifted, {KEEP: None})
    site.annotate(kept if holder == "claim" else namespace, {KEEP: "true"})
    clean(site, rule)
    assert bool(annotation(site.volume(lifted), INHERITED)) == (holder == "namespace")

    site.api.delete(namespace)
    for claim in (kept, lifted):
        site.erase(claim)
        site.wait_until_released(claim)
    eventually(lambda: site.finalize(namespace))
    volume, other = site.volume(kept), site.volume(lifted)
    run = clean(site, rule)
    assert run.left[name_of(volume)] == "held" and (name_of(other) in run.steps) == (holder == "claim")
    site.annotate(volume, {KEEP: "false"})
    assert name_of(volume) in clean(site, rule).steps


def test_a_withdrawn_notice_that_a_backup_puts_back_counts_for_nothing(site):
    (claim, other), rule = (site.claim() for _ in range(2)), policies.unused()
    clean(site, rule)
    backed_up = annotation(site.api.reread(claim), NOTICE)
    site.annotate(claim, {KEEP: "true"})
    clean(site, rule)
    site.annotate(claim, {KEEP: None, NOTICE: backed_up})
    site.clock.advance("3d1m")
    assert clean(site, rule).steps == {name_of(claim): "notice", name_of(other): "remove"}


def test_a_notice_that_was_taken_off_cannot_come_back_after_a_use(site):
    claim, replica = site.claim(), site.replica(policies.unused())
    replica.alert(claim)
    backed_up = annotation(site.api.reread(claim), NOTICE)
    site.annotate(claim, {NOTICE: None})
    site.clock.advance("2d")
    replica.alert()
    site.annotate(claim, {NOTICE: backed_up})
    site.clock.advance("1d1m")
    assert site.replica(policies.unused()).alert(claim) == ["noticed/notice"]


def test_a_tenant_cannot_backdate_a_notice(site):
    claim, rule = site.claim(), policies.unused()
    created = site.clock()
    site.clock.advance("3d1m")
    clean(site, rule)
    notice = json.loads(annotation(site.api.reread(claim), NOTICE))
    notice |= {"at": format_time(created + 1), "deadline": format_time(created + 3 * 86400 + 1)}
    site.annotate(claim, {NOTICE: json.dumps(notice)})
    assert clean(site, rule).steps == {name_of(claim): "notice"}


def test_two_policies_each_keep_their_own_notices(site):
    first, second = (site.claim(labels={"team": team}) for team in "ab")
    rules = [policies.unused(selector={"team": team}) for team in "ab"]
    for rule in (*rules, policies.orphans(), policies.unused(name="patient", after="90d")):
        clean(site, rule)
    site.clock.advance("3d1m")
    assert [clean(site, rule).steps for rule in rules] == [
        {name_of(first): "remove"},
        {name_of(second): "remove"},
    ]


def test_a_hold_is_not_lost_to_a_later_retain_to_another_hold_or_to_an_old_false(site):
    late, dated, once_lifted, plain = claims = [site.claim()] + [
        site.claim(storage_class=site.retaining) for _ in range(3)
    ]
    namespace, rule = site.api.get("Namespace", site.namespace), policies.volumes()
    site.annotate(site.volume(once_lifted), {KEEP: "false"})
    for claim, hold in ((late, "true"), (dated, "2040-01-01"), (once_lifted, "true"), (namespace, "true")):
        site.annotate(claim, {KEEP: hold})
    clean(site, rule)
    site.api.patch(site.volume(late), {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    for claim in claims:
        site.drop(claim)
    site.annotate(namespace, {KEEP: None})
    clean(site, rule)
    run = planned(site, rule)
    assert (run.steps, list(run.left.values())) == ({plain["spec"]["volumeName"]: "mark"}, ["held"] * 3)


def test_a_namespaces_hold_that_comes_during_a_volumes_wait_outlives_both(site):
    (volume,), namespace, rule = (
        site.released(),
        site.api.get("Namespace", site.namespace),
        policies.volumes(),
    )
    clean(site, rule)
    site.annotate(namespace, {KEEP: "true"})
    clean(site, rule)
    site.api.delete(namespace)
    eventually(lambda: site.finalize(namespace))
    assert clean(site, rule).left == {name_of(volume): "held"} and site.stages(volume) == ["abandoned"]


def test_an_old_job_does_not_hide_a_later_change_of_the_set(site, spare):
    stateful_set, claim = spare
    site.replica(SURPLUS).remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("1h")
    site.finished_job(claim)
    site.clock.advance("7d1m")
    grow_and_shrink(site, stateful_set)
    assert [clean(site, SURPLUS).steps for _ in range(2)] == [{}, {}]


def test_a_job_that_a_run_has_seen_still_counts_once_it_is_deleted(site):
    claim, rule = site.tekton_claim(with_pod=False), policies.orphans(after="24h")
    job = site.finished_job(claim)
    clean(site, rule)
    site.erase(job)
    assert planned(site, rule).left == {name_of(claim): "too_early"}
    site.clock.advance("24h1m")
    assert planned(site, rule).steps == {name_of(claim): "remove"}


def test_the_window_runs_from_when_a_pod_was_last_seen_waiting_for_the_claim(site, due):
    pod, rule = site.pod(due), policies.orphans()
    site.clock.advance("2h")
    assert clean(site, rule).steps == {}
    site.erase(pod)
    site.clock.advance("6d")
    assert clean(site, rule).steps == {}
    site.clock.advance("1d1m")
    assert clean(site, rule).steps == {name_of(due): "purge"}


def clone_of(site, claim):
    source = {"kind": claim["kind"], "name": name_of(claim)}
    return objects.claim("clone", site.namespace, site.storage_class, dataSource=source)


def test_a_claim_that_is_made_from_a_claim_or_a_snapshot_starts_its_notice_again(site):
    rules, gone = (policies.unused(), policies.snapshots()), site.claim()
    seed, _ = site.claim("seed"), site.claim("idle")
    golden, _, _ = (site.snapshot(gone, name) for name in ("golden", "old", "the-last"))
    site.erase(gone)
    clean(site, *rules)
    time.sleep(2)  # the API server dates a claim by the real time, in whole seconds
    copies = [site.api.create(clone_of(site, seed)), filled_from(site, golden)]
    copies = [site.api.wait_for_phase(each, "Bound") for each in copies]
    site.clock.advance("2d")
    clean(site, *rules)
    for each in copies:
        site.erase(each)
    site.clock.advance("1d1m")
    run = planned(site, *rules)
    assert run.steps == {"golden": "notice", "idle": "remove", "old": "remove"}
    assert run.left["seed"] == "notice_running"


def test_the_window_runs_from_when_any_other_user_was_last_seen(site):
    source, named, plain = site.claim(), site.claim("named"), site.claim("plain")
    golden, old = site.snapshot(source, "golden"), site.snapshot(source, "old")
    remove(site, named, plain, golden, old)
    for each in (named, plain):
        site.wait_until_released(each)
    site.clock.advance("6d")
    job = yearly_job(site, "yearly", clone_of(site, named)["spec"])
    users = [site.api.create(job), filled_from(site, golden, "absent")]
    clean(site)
    for each in users:
        site.erase(each)
    site.clock.advance("1d1m")
    assert clean(site).steps == {"plain": "purge", "old": "purge"}
    assert site.files(named) and site.driver.folder(golden).exists()
    site.clock.advance("6d")
    assert clean(site).steps.items() >= {"named": "purge", "golden": "purge"}.items()


def test_a_user_that_stops_a_purge_starts_the_window_again(site):
    source, named, plain = site.claim(), site.claim("named"), site.claim("plain")
    golden, _, files = site.snapshot(source, "golden"), site.snapshot(source, "new"), site.files(named)
    remove(site, named, plain, golden)
    for each in (named, plain):
        site.wait_until_released(each)
    job = yearly_job(site, "yearly", clone_of(site, named)["spec"])
    users = [site.api.create(job), filled_from(site, golden, "absent")]
    site.clock.advance("7d1m")
    run = clean(site)
    assert (run.steps, run.left) == ({"plain": "purge"}, {"named": "in_use", "golden": "in_use"})
    for each in users:
        site.erase(each)
    site.clock.advance("6d")
    assert clean(site).steps == {}
    assert site.files(named) == files and site.driver.folder(golden).exists()
    site.clock.advance("1d1m")
    assert clean(site).steps == {"named": "purge", "golden": "purge"}


def test_a_user_that_is_seen_while_a_hold_stops_the_purge_starts_the_window_again(site):
    named, plain = claims = [site.claim("named"), site.claim("plain")]
    files = site.files(named)
    remove(site, *claims)
    for each in claims:
        site.wait_until_released(each)
        site.annotate(site.volume(each), {KEEP: "true"})
    site.clock.advance("7d1m")
    job = site.api.create(yearly_job(site, "yearly", clone_of(site, named)["spec"]))
    assert clean(site).left == {"named": "held", "plain": "held"}
    site.erase(job)
    for each in claims:
        site.annotate(site.volume(each), {KEEP: None})
    assert clean(site).steps == {"plain": "purge"}
    site.wait_until_destroyed(plain)
    assert site.files(named) == files


def test_an_older_record_that_a_backup_puts_back_shortens_no_window(site):
    source, named = site.claim(), site.claim("named")
    golden, old, files = site.snapshot(source, "golden"), site.snapshot(source, "old"), site.files(named)
    remove(site, named, golden, old)
    site.wait_until_released(named)
    backed_up = site.api.list("Secret", site.state, labelSelector="claimwatch.io/record")
    site.clock.advance("6d")
    users = [site.pod(named), filled_from(site, golden, "absent")]
    clean(site)
    for each in users:
        site.erase(each)
    for each in backed_up:
        site.api.patch(each, {"data": each["data"]})
    site.clock.advance("1d1m")
    run = clean(site)
    assert (run.steps, run.left) == ({"old": "purge"}, {"named": "too_early", "golden": "too_early"})
    assert site.files(named) == files and site.driver.folder(golden).exists()
    site.clock.advance("6d")
    assert clean(site).steps == {"named": "purge", "golden": "purge"}


def test_a_namesake_that_came_and_went_during_a_volumes_wait_keeps_its_disk(site):
    (missed, plain), rule = site.released(2), policies.volumes()
    files = site.files(missed)
    clean(site, rule)
    namesake = site.claim(missed["spec"]["claimRef"]["name"])
    clean(site, rule)
    site.erase(namesake)
    assert clean(site, rule).left == {name_of(missed): "namesake"}
    site.clock.advance("7d1m")
    assert clean(site, rule).steps == {name_of(plain): "purge"} and site.files(missed) == files


def test_a_notice_is_withdrawn_when_its_claim_leaves_its_rule(site):
    claim, rule = site.claim(labels={"clean": "yes"}), policies.unused(selector={"clean": "yes"})
    clean(site, rule)
    site.api.patch(claim, {"metadata": {"labels": {"clean": "no"}}})
    clean(site, rule)
    site.clock.advance("3d1m")
    site.api.patch(claim, {"metadata": {"labels": {"clean": "yes"}}})
    assert planned(site, rule).steps == {name_of(claim): "notice"}


def test_a_window_that_a_user_never_lets_end_is_reported(site):
    named, rule = site.claim("named"), policies.unused()
    remove(site, named)
    site.wait_until_released(named)
    site.api.create(clone_of(site, named))
    for overdue in ([], [], ["named"]):
        site.clock.advance("6d")
        assert [each.name for each in clean(site, rule).cleanup.overdue] == overdue


def test_a_refused_restore_starts_the_window_again(site):
    wanted, plain, rule = site.claim("wanted"), site.claim("plain"), policies.unused()
    remove(site, wanted, plain)
    site.wait_until_released(wanted), site.wait_until_released(plain)
    hard = {"hard": {"persistentvolumeclaims": "0"}}
    quota = site.api.create(objects.build("ResourceQuota", "none", site.namespace, spec=hard))
    eventually(lambda: site.api.reread(quota)["status"].get("used"))
    site.clock.advance("6d")
    undo, _ = site._restorer(None)
    with pytest.raises(CannotRestore, match="quota"):
        site.run(take_back(undo, site.run(find(undo, wanted["kind"], site.namespace, "wanted")), None, 10))
    site.clock.advance("1d1m")
    assert planned(site, rule).steps == {"plain": "purge"}


@pytest.mark.parametrize("marked", [False, True])
def test_a_refused_restore_of_a_volume_starts_its_window_again(site, marked):
    wanted, plain = claims = [site.claim(storage_class=site.retaining if marked else None) for _ in "ab"]
    files = site.files(wanted)
    for claim in claims if marked else ():
        site.drop(claim)
    clean(site, policies.volumes()) if marked else remove(site, *claims)
    site.wait_until_released(wanted), site.wait_until_released(plain)
    hard = {"hard": {"persistentvolumeclaims": "0"}}
    quota = site.api.create(objects.build("ResourceQuota", "none", site.namespace, spec=hard))
    eventually(lambda: site.api.reread(quota)["status"].get("used"))
    site.clock.advance("6d")
    with pytest.raises(CannotRestore, match="quota"):
        site.restore_volume(site.volume(wanted))
    site.clock.advance("1d1m")
    clean(site, policies.volumes())
    site.wait_until_destroyed(plain)
    assert site.is_quarantined(wanted) and site.files(wanted) == files


@pytest.mark.parametrize("meanwhile", ["nothing", "a hold", "a pause"])
def test_a_pod_that_waited_for_a_released_volumes_claim_starts_its_wait_again(site, meanwhile):
    wanted, plain = claims = [site.claim(name, site.retaining) for name in ("wanted", "plain")]
    for claim in claims:
        site.drop(claim)
    rule, name = policies.volumes(after="30d"), wanted["spec"]["volumeName"]
    site.clock.advance("25d")
    pod = site.pod(wanted)
    site.annotate(site.volume(wanted), {KEEP: str(meanwhile == "a hold")})
    site.switch({"claimwatch.io/pause": "true" if meanwhile == "a pause" else None})
    assert name in clean(site, rule).left
    site.erase(pod)
    site.annotate(site.volume(wanted), {KEEP: None}), site.switch({"claimwatch.io/pause": None})
    site.clock.advance("6d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({plain["spec"]["volumeName"]: "mark"}, {name: "too_early"})
    site.clock.advance("24d1m")
    assert planned(site, rule).steps[name] == "mark"


def test_a_clone_that_a_doubt_stood_before_starts_its_sources_wait_again(site):
    rule, _ = policies.unused(after="30d"), idle_for_months(site, "seed", "plain")
    source, marks = (
        {"kind": "PersistentVolumeClaim", "name": "seed"},
        {"meta.helm.sh/release-name": "preview"},
    )
    clone = site.api.wait_for_phase(
        site.api.create(
            objects.claim("clone", site.namespace, site.storage_class, dataSource=source, annotations=marks)
        ),
        "Bound",
    )
    run = clean(site, rule)
    assert (run.steps, run.left["seed"]) == ({"plain": "notice"}, "managed")
    site.erase(clone)
    assert planned(site, rule).left["seed"] == "too_early"


def test_a_user_behind_a_doubt_starts_the_notice_again(site):
    rule, claims = policies.unused(), [site.claim(name) for name in ("used", "plain")]
    clean(site, rule)
    site.clock.advance("2d")
    user = scheduler(site, args=["--claim=used"])
    for claim in claims:
        site.api.set_finalizers(site.api.reread(claim), ["example.com/in-use"])
    assert clean(site, rule).left == {"used": "managed", "plain": "managed"}
    site.api.delete(user)
    for claim in claims:
        site.api.set_finalizers(site.api.reread(claim), [])
    site.clock.advance("1d1m")
    assert planned(site, rule).steps == {"used": "notice", "plain": "remove"}


def idle_for_months(site, *names):
    unused = {"type": "Unused", "status": "True", "lastTransitionTime": objects.ago(days=60)}
    return [site.api.set_status(site.claim(name), {"conditions": [unused]}) for name in names]


@pytest.mark.parametrize("by", ["a later hold", "an older export", "a hold", "a pause"])
def test_a_job_that_a_run_has_seen_is_not_forgotten(site, by):
    rule, (used, _) = policies.unused(after="30d"), idle_for_months(site, "used", "plain")
    job, namespace = site.finished_job(used), site.api.get("Namespace", site.namespace)
    site.annotate(namespace, {KEEP: str(by == "a hold")})
    site.switch({"claimwatch.io/pause": "true" if by == "a pause" else None})
    clean(site, rule)
    site.erase(job)
    if by == "a later hold":
        site.annotate(used, {KEEP: "true"})
        clean(site, rule)
    site.annotate(used, {"claimwatch.io/first-seen": None, KEEP: None})
    site.annotate(namespace, {KEEP: None}), site.switch({"claimwatch.io/pause": None})
    site.clock.advance("29d")
    run = clean(site, rule)
    assert (run.steps, run.left) == ({"plain": "notice"}, {"used": "too_early"})
    site.clock.advance("1d1h")
    assert planned(site, rule).steps["used"] == "notice"


@pytest.mark.parametrize(("changed", "step"), [(True, "clock"), (False, "notice")])
def test_a_set_that_changes_before_the_notice_starts_the_wait_again(site, changed, step):
    rule, stateful_set = policies.parked("surplus_replica", after="30d"), site.stateful_set()
    idle_for_months(site, "data-db-1")
    assert clean(site, rule).steps == {"data-db-1": "clock"}
    if changed:
        grow_and_shrink(site, stateful_set)
    site.clock.advance("30d1m")
    assert planned(site, rule).steps == {"data-db-1": step}


def test_a_clone_of_a_parked_claim_is_not_forgotten(site):
    rule, _ = policies.unused(after="30d"), idle_for_months(site, "seed", "plain")
    source = {"kind": "PersistentVolumeClaim", "name": "seed"}
    clone = objects.claim("clone", site.namespace, site.storage_class, dataSource=source)
    made = [site.api.create(yearly_job(site, "yearly", clone["spec"]))]
    made.append(site.api.wait_for_phase(site.api.create(clone), "Bound"))
    assert "seed" not in (run := clean(site, rule)).steps | run.left
    for each in made:
        site.erase(each)
    run = planned(site, rule)
    assert (run.left["seed"], run.left["plain"]) == ("too_early", "notice_running")


def test_a_namesake_that_has_gone_has_started_a_volumes_wait_again(site):
    rule, (missed, plain) = policies.volumes(after="30d"), site.released(2)
    site.clock.advance("29d")
    namesake = site.claim(missed["spec"]["claimRef"]["name"])
    assert clean(site, rule).left[name_of(missed)] == "namesake"
    site.erase(namesake)
    site.clock.advance("2d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(missed): "too_early"})


def test_a_hold_hides_no_namesake_during_a_volumes_wait(site):
    rule, (missed, plain) = policies.volumes(), site.released(2)
    clean(site, rule)
    namesake = site.claim(missed["spec"]["claimRef"]["name"])
    for volume in (missed, plain):
        site.annotate(volume, {KEEP: format_time(site.clock() + 86400)})
    clean(site, rule)
    site.erase(namesake)
    site.clock.advance("2d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({name_of(plain): "mark"}, {name_of(missed): "namesake"})


def test_a_pod_that_mounted_a_workspaces_disk_with_no_claim_starts_its_wait_again(site, monkeypatch):
    volume = objects.volume

    def on_nfs(name, *arguments, **more):
        more["csi"] |= {"volumeAttributes": {"server": "nas", "share": "/export", "subdir": name}}
        return volume(name, *arguments, **more)

    monkeypatch.setattr(objects, "volume", on_nfs)
    rule, used, _ = policies.stale(), site.workspace(name="used"), site.workspace(name="plain")
    assert clean(site, rule).steps == {"used": "notice", "plain": "notice"}
    site.clock.advance("2d")
    path = f"/export/{site.operator.claim(used)['spec']['volumeName']}"
    spec = objects.pod_spec() | {"volumes": [{"name": "disk", "nfs": {"server": "nas", "path": path}}]}
    pod = site.api.create(objects.build("Pod", "reader", site.namespace, spec=spec))
    clean(site, rule)
    site.erase(pod)
    site.clock.advance("1d1m")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "remove"}, {"used": "too_early"})


@pytest.mark.parametrize("seen_by", ["clean", "the first run of clean", "the remediator"])
def test_a_pod_on_a_finished_runs_claim_is_not_forgotten(site, seen_by):
    used, rule = site.tekton_claim("used", with_pod=False), policies.orphans(after="24h")
    replica = site.replica(rule) if seen_by == "the remediator" else None
    pod = site.pod(used, "Running")
    if seen_by == "the first run of clean":
        site.state = f"{site.state}-new"
        site.kubeconfig = site.cluster.kubeconfig
    replica.alert() if replica else clean(site, rule)
    site.erase(pod)
    if replica:
        replica.alert()
    site.tekton_claim("plain", with_pod=False)
    site.clock.advance("23h")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "remove"}, {"used": "too_early"})
    site.clock.advance("1h1m")
    assert planned(site, rule).steps["used"] == "remove"


@pytest.mark.parametrize("kind", ["PipelineRun", "Workflow"])
def test_a_workloads_pod_on_an_ended_runs_claim_is_not_forgotten(site, install, kind):
    if kind == "Workflow":
        install(kind)
        rule, (used, plain) = policies.parked("run_ended", after="24h"), map(site.claim, ("used", "plain"))
        site.workflow(used), site.workflow(plain)
    else:
        rule = policies.orphans(after="24h", notice="3d")
        used, _ = (site.tekton_claim(name, with_pod=False) for name in ("used", "plain"))
    users = [scheduler(site, mounts=["used"]), site.pod(used, "Running")]
    site.clock.advance("2d")
    assert clean(site, rule).steps == {"plain": "notice"}
    for each in users:
        site.erase(each)
    site.clock.advance("23h")
    assert planned(site, rule).left["used"] == "too_early"


def test_a_pod_on_the_claim_of_a_workspace_that_is_not_yet_stale_is_not_forgotten(site):
    used, _ = (site.workspace(name=name, stopped_days_ago=10) for name in ("used", "plain"))
    rule, pod = policies.stale(), site.pod(site.operator.claim(used), "Running")
    clean(site, rule)
    site.erase(pod)
    site.clock.advance("26d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "notice"}, {"used": "too_early"})


@pytest.mark.parametrize(("user", "step"), [(True, None), (False, "mark")])
def test_a_user_that_calls_off_a_volumes_wait_starts_after_again(site, user, step):
    rule, (volume,) = policies.volumes(after="30d"), site.released()
    site.clock.advance("30d1m")
    assert clean(site, rule).steps == {name_of(volume): "mark"}
    site.annotate(volume, {KEEP: "true"})
    spec = objects.claim("data", site.namespace, site.retaining)["spec"]
    job = site.api.create(
        yearly_job(site, "yearly", spec | ({"volumeName": name_of(volume)} if user else {}))
    )
    clean(site, rule)
    assert site.stages(volume) == ["abandoned"]
    site.erase(job)
    site.annotate(volume, {KEEP: None})
    site.clock.advance("29d")
    assert planned(site, rule).steps.get(name_of(volume)) == step


def test_a_workflow_that_a_run_has_seen_is_not_forgotten_behind_an_older_one(site, install):
    install("Workflow")
    rule, (used, plain) = policies.parked("run_ended", after="14d"), map(site.claim, ("used", "plain"))
    site.workflow(used), site.workflow(plain)
    site.clock.advance("10d")
    latest = site.ended_run(used, "Workflow")
    clean(site, rule)
    site.erase(latest)
    site.clock.advance("13d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "notice"}, {"used": "too_early"})


@pytest.mark.parametrize("stopped", [10, 40])
@pytest.mark.parametrize("stranger", ["a pod", "a Job", "a pod that only the watch saw", None])
def test_a_stranger_on_the_shared_claim_is_not_forgotten(site, stranger, stopped):
    rule = policies.stale(snapshot_class="lab")
    workspace = site.workspace("per-user", "old", stopped_days_ago=stopped)
    site.workspace("per-user", "sibling", stopped_days_ago=1)
    claim = site.operator.claim(workspace)
    if stranger == "a pod that only the watch saw":
        replica, pod = site.replica(rule), site.pod(claim, "Running")
        replica.look()
        site.erase(pod)
        replica.alert()
    elif stranger:
        user = site.pod(claim, "Running") if stranger == "a pod" else site.finished_job(claim)
        clean(site, rule)
        site.erase(user)
    site.clock.advance("30d")
    assert planned(site, rule).steps.get("old") == (None if stranger else "notice")


@pytest.mark.parametrize(("marked", "reason"), [(True, "namesake"), (False, "too_early")])
def test_a_namesake_that_no_run_saw_counts_by_the_volume_that_it_left(site, marked, reason):
    rule, (missed, plain) = policies.volumes(after="0s" if marked else "1d"), site.released(2)
    if marked:
        clean(site, rule)
    time.sleep(1)  # creation times are whole seconds
    namesake = site.claim(missed["spec"]["claimRef"]["name"], site.retaining)
    site.drop(namesake)
    site.api.set_status(site.volume(namesake), {"lastPhaseTransitionTime": objects.ago(days=-7)})
    site.clock.advance("7d1m")
    run = planned(site, rule)
    assert run.left[name_of(missed)] == reason and name_of(plain) in run.steps


@pytest.mark.parametrize("seen_by", ["clean", "clean, behind a hold", "the remediator"])
def test_a_workload_that_named_an_idle_claim_starts_its_wait_again(site, seen_by):
    rule, claims = policies.unused(after="30d"), idle_for_months(site, "named", "plain")
    workload = scheduler(site, mounts=["named"])
    for claim in claims:
        site.annotate(claim, {KEEP: str("hold" in seen_by)})
    site.replica(rule).alert() if seen_by == "the remediator" else clean(site, rule)
    site.erase(workload)
    for claim in claims:
        site.annotate(claim, {KEEP: None})
    site.clock.advance("29d")
    run = planned(site, rule)
    assert (run.steps, run.left) == ({"plain": "notice"}, {"named": "too_early"})
    site.clock.advance("1d1m")
    assert planned(site, rule).steps["named"] == "notice"


@pytest.mark.parametrize("user", ["a pod", "a Job", None])
def test_a_use_that_another_policys_run_saw_counts(site, install, user):
    install("Workflow")
    claim, rule = site.claim(), policies.parked("run_ended", after="14d")
    site.workflow(claim)
    site.clock.advance("10d")
    used = site.pod(claim, "Running") if user == "a pod" else user and site.finished_job(claim)
    site.clock.advance("2d")
    clean(site, policies.volumes())
    if used:
        site.erase(used)
    site.clock.advance("10d")
    assert bool(planned(site, rule).steps) == (user is None)


def test_an_older_export_does_not_erase_a_doubt_and_a_person_does(site):
    (volume,), rule = site.released(), policies.volumes()
    export, path = site.backup_of(volume), f"/api/v1/persistentvolumes/{name_of(volume)}"
    clean(site, rule)
    namesake = site.claim(volume["spec"]["claimRef"]["name"])
    clean(site, rule)
    site.erase(namesake)
    with pytest.raises(ApiError, match="noted a doubt"):
        site.api.request("PUT", path, export)
    assert planned(site, rule).left == {name_of(volume): "namesake"}
    site.annotate(volume, {"claimwatch.io/doubt": None})
    site.api.request("PUT", path, export)
    assert planned(site, rule).steps == {name_of(volume): "mark"}


@pytest.mark.parametrize("storage", ["per-workspace", "per-user"])
def test_a_stopped_workspace_is_no_use_of_its_own_storage(site, storage):
    rules, workspace = (
        (policies.stale(snapshot_class="lab"), policies.unused(after="30d")),
        site.workspace(storage),
    )
    unused = {"type": "Unused", "status": "True", "lastTransitionTime": objects.ago(days=60)}
    site.api.set_status(site.operator.claim(workspace), {"conditions": [unused]})
    clean(site, *rules)
    site.clock.advance("3d1m")
    assert planned(site, *rules).steps == {name_of(workspace): "remove"}


@pytest.mark.parametrize("wanted", [True, False])
def test_a_pod_that_only_the_watch_sees_on_a_removed_claim_starts_the_window_again(site, wanted):
    claim, other = site.tekton_claim(with_pod=False), site.claim()
    replica = site.replica(policies.orphans())
    replica.remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("6d23h")
    replica.alert()
    pod = site.pod(claim if wanted else other)
    replica.look()
    site.erase(pod)
    replica.look()
    site.clock.advance("2h")
    replica.alert()
    if wanted:
        assert site.is_quarantined(claim)
        site.clock.advance("7d")
        replica.alert()
    site.wait_until_destroyed(claim)
