"""The undo window holds against deployment tools, a second install and a wrong clock."""

import base64
import contextlib
import json
import time

import pytest
import yaml

from claimwatch.model.units import parse_time
from tests.lab import objects
from tests.lab.guard import is_refused
from tests.lab.wait import eventually, eventually_equal
from tests.remediate import policies, process
from tests.remediate.cleaning import clean, planned
from tests.remediate.replica import Killed
from tests.remediate.site import FLIP, KEEP, QUARANTINED, annotation, try_purge

NOTICE = "claimwatch.io/notice"
FLUX = {"labels": {"kustomize.toolkit.fluxcd.io/name": "storage"}}
DAY = 86400


@pytest.mark.parametrize(
    "marks",
    [
        FLUX,
        {"annotations": {"argocd.argoproj.io/tracking-id": "app:/PersistentVolume:a"}},
        {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "{}"}},
    ],
    ids=["flux", "argo", "kubectl"],
)
def test_a_volume_that_a_tool_applies_is_taken_only_with_consent_and_if_it_is_retained(site, marks):
    claim, willing = site.tekton_claim(), policies.orphans(allow_managed=True)
    site.api.patch(site.volume(claim), {"metadata": marks})
    assert site.replica(willing).alert(claim) == ["refused/managed"]
    site.api.patch(site.volume(claim), {"spec": {"persistentVolumeReclaimPolicy": "Retain"}})
    assert site.replica(policies.orphans()).alert(claim) == ["refused/managed"]
    assert site.replica(willing).alert(claim) == ["acted/removed"]


def test_of_two_installs_that_get_one_alert_only_one_holds_the_disk(site):
    claim, hasty = site.tekton_claim(), site.second_install()
    files, patient = site.files(claim), site.replica(policies.orphans(keep_for="30d"))
    quick = hasty.replica(policies.orphans(keep_for="8s"))
    quick.client.dies = lambda writes: writes[-1] == "POST secrets"
    with contextlib.suppress(Killed):
        quick.alert(claim)
    patient.remove(claim)
    site.wait_until_released(claim)

    quick = hasty.replica(policies.orphans(keep_for="8s"))
    for wait in ("0s", "1m", "29d"):
        site.clock.advance(wait)
        quick.alert()
    assert hasty.stages(claim) == ["abandoned"] and quick.worker.unrecorded_volumes() == 0
    assert site.is_quarantined(claim) and site.files(claim) == files

    site.clock.advance("1d1m")
    assert patient.alert() == ["acted/purged"]


def notices(site, claim):
    annotations = site.api.reread(claim)["metadata"]["annotations"]
    return sorted(json.loads(text)["by"] for key, text in annotations.items() if key.startswith(NOTICE))


@pytest.mark.parametrize("signed", [True, False])
def test_an_install_for_other_namespaces_leaves_a_notice_alone(site, signed):
    claim, replica = site.claim(), site.replica(policies.unused())
    replica.alert(claim)
    notice = json.loads(annotation(site.api.reread(claim), NOTICE))
    notice = json.dumps({key: value for key, value in notice.items() if signed or key != "by"})
    site.annotate(claim, {NOTICE: notice})

    other = site.second_install().replica(policies.unused(namespaces=["elsewhere"]))
    other.alert()
    assert (
        annotation(site.api.reread(claim), NOTICE) == notice and other.worker.engine.notices.deadlines == {}
    )
    site.annotate(claim, {KEEP: "true"})
    replica.alert()
    assert notices(site, claim) == []


def test_two_installs_each_give_their_own_notice_and_the_longer_one_holds(site):
    claim, hasty = site.claim(), site.second_install()
    site.replica(policies.unused(notice="3d")).alert(claim)
    quick = hasty.replica(policies.unused(notice="2d"))
    assert quick.alert(claim) == ["noticed/notice"]
    assert notices(site, claim) == sorted([site.state, hasty.state])

    site.clock.advance("2d1h")
    assert quick.alert(claim) == ["refused/notice_running"]
    site.clock.advance("1d")
    quick.remove(claim)


@pytest.fixture
def with_wrong_clock(site, start_claimwatch, tmp_path):
    """Starts a real remediator whose own clock is so many seconds ahead."""

    def start(seconds, rule):
        (folder := tmp_path / f"clock{seconds}").mkdir()
        (folder / "sitecustomize.py").write_text(
            f"import time\ntime.time = lambda now=time.time: now() + {seconds}"
        )
        arguments = process.arguments(site, tmp_path, rule)
        return process.wait_for_leader(start_claimwatch(*arguments, env={"PYTHONPATH": str(folder)}))

    return start


def test_the_window_runs_on_the_api_servers_time(site, with_wrong_clock):
    kept, brief = site.tekton_claim(labels={"window": "long"}), site.tekton_claim()
    slow = with_wrong_clock(-8 * DAY, policies.orphans(selector={"window": "long"}))
    process.post(slow, process.group(process.alert_for(kept)))
    eventually_equal(lambda: process.outcomes(slow), ["acted/removed"])
    slow.stop()
    assert abs(parse_time(site.history()[0]["undo_until"]) - time.time() - 7 * DAY) < 600

    fast = with_wrong_clock(8 * DAY, policies.orphans(keep_for="1s"))
    process.post(fast, process.group(process.alert_for(brief)))
    site.wait_until_destroyed(brief)
    assert site.is_quarantined(kept) and site.files(kept)


def test_a_rule_that_was_narrowed_in_any_way_stops_its_purges(site):
    helm = {"app.kubernetes.io/managed-by": "Helm"}
    claim, rule = site.tekton_claim(labels=helm), policies.orphans(allow_managed=True)
    site.replica(rule).remove(claim)
    site.wait_until_released(claim)
    site.clock.advance("7d1m")
    assert try_purge(site, rule | {"selector": {"app": "other"}}) == ["refused/no_rule"]
    assert try_purge(site, rule | {"allow_managed": False}) == ["refused/managed"]
    assert try_purge(site, rule | {"after": "90d"}) == ["refused/too_early"]
    assert try_purge(site, rule | {"selector": helm}) == ["acted/purged"]


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({"annotations": {KEEP: "true"}}, "refused/held"),
        ({"labels": {"tier": "precious"}}, "refused/no_rule"),
        ({}, "acted/purged"),
    ],
    ids=["hold", "label", "neither"],
)
def test_what_a_namespace_said_last_outlives_it(site, change, outcome):
    claim, rule = site.tekton_claim(), policies.orphans(namespace_selector={"tier": "workspaces"})
    replica = site.replica(rule)
    replica.remove(claim)
    site.wait_until_released(claim)
    namespace = site.api.patch(objects.build("Namespace", site.namespace), {"metadata": change})
    replica.look()
    site.api.delete(namespace)
    # Without waiting for the namespace controller.
    eventually(lambda: site.finalize(namespace))
    replica.alert()

    site.clock.advance("7d1m")
    assert try_purge(site, rule) == [outcome]
    if outcome == "refused/held":
        site.annotate(site.api.get("Secret", site.records()[0].id, site.state), {KEEP: "false"})
        assert try_purge(site, rule) == ["acted/purged"]


@pytest.mark.parametrize("record", ["lost", "open"])
def test_a_namespaces_hold_that_came_during_the_window_is_on_the_volume(site, record):
    claim, rules = site.tekton_claim(with_pod=False), (policies.orphans(), policies.volumes())
    files = site.files(claim)
    clean(site, *rules)
    site.wait_until_released(claim)
    namespace = site.annotate(objects.build("Namespace", site.namespace), {KEEP: "true"})
    clean(site, *rules)
    site.api.delete(namespace)
    eventually(lambda: site.finalize(namespace))
    if record == "lost":
        site.api.delete(site.api.get("Secret", site.records()[0].id, site.state))

    def let_months_pass():
        for _ in range(4):
            site.clock.advance("31d")
            clean(site, *rules)

    let_months_pass()
    assert site.volume(claim) and site.files(claim) == files
    site.annotate(site.volume(claim), {KEEP: "false"})
    let_months_pass()
    site.wait_until_destroyed(claim)


def as_the_first_release_left_it(site, claim, **changes):
    """Stores the claim's record as version 1, under the old id, with no end date on its volume."""
    (secret,) = site.api.list("Secret", site.state, labelSelector="claimwatch.io/record")
    record = json.loads(base64.b64decode(secret["data"]["record.json"]))
    record |= {"version": 1, "id": f"claimwatch-{record['uid']}-1"} | changes
    del record["let_go"], record["namespace_seen"], record["sets"]
    record["claims"][0]["volume"] = {
        key: record["claims"][0]["volume"][key] for key in ("name", "uid", "policy")
    }
    site.api.delete(secret)
    marks = dict.fromkeys(["claimwatch.io/original-provisioner", "claimwatch.io/keep-until"])
    site.annotate(
        site.volume(claim),
        marks | {QUARANTINED: record["id"], "pv.kubernetes.io/provisioned-by": site.driver.name},
    )
    store(site, record)
    return record


def store(site, record):
    secret = objects.build("Secret", record["id"], site.state, labels={"claimwatch.io/record": record["uid"]})
    site.api.create(secret | {"stringData": {"record.json": json.dumps(record)}})


def test_a_record_of_version_1_restores(site, due):
    files = site.files(due)
    as_the_first_release_left_it(site, due)
    site.restore(due)
    assert site.is_untouched(site.api.reread(due)) and site.files(due) == files


def test_a_record_of_version_1_is_guarded_and_purges_under_the_stricter_rules(site, due):
    as_the_first_release_left_it(site, due)
    files, twin = site.files(due), site.twin(due)
    assert try_purge(site) == ["refused/in_use"]
    assert is_refused(lambda: site.api.patch(site.volume(due), FLIP)) and site.files(due) == files

    site.erase(twin)
    site.clock.advance("7d1m")
    assert try_purge(site) == ["acted/purged"]
    site.wait_until_destroyed(due)
    assert due["spec"]["volumeName"] in site.history()[0]["disks"][0]["disk"]


def test_if_two_installs_of_the_first_release_share_a_mark_the_longer_promise_holds(site, due):
    record, hasty = (
        as_the_first_release_left_it(site, due, keep_until=site.clock() + DAY),
        site.second_install(),
    )
    store(hasty, record | {"keep_until": site.clock() - 1})
    site.replica(policies.orphans()).alert()
    assert try_purge(hasty) == [] and site.files(due)
    site.clock.advance("1d1m")
    assert try_purge(hasty) == ["acted/purged"]


def test_a_write_that_collides_with_the_locking_does_not_leave_the_volume_undated(site, due):
    record = as_the_first_release_left_it(site, due, keep_until=site.clock() + DAY)
    replica = site.replica(policies.orphans())
    replica.client.before["PATCH persistentvolumes"] = lambda: site.annotate(
        site.volume(due), {"seen": "yes"}
    )
    replica.alert()
    marks = site.volume(due)["metadata"]["annotations"]
    assert marks["seen"] == "yes"
    assert parse_time(marks["claimwatch.io/keep-until"]) == pytest.approx(record["keep_until"], abs=1)


@pytest.mark.parametrize(("owned", "outcome"), [("spec", "refused/managed"), ("metadata", "acted/removed")])
def test_a_volume_whose_policy_is_applied_server_side_is_managed(site, owned, outcome):
    claim = site.tekton_claim()
    applied = objects.build("PersistentVolume", claim["spec"]["volumeName"], labels={"team": "a"})
    applied |= {"spec": {"persistentVolumeReclaimPolicy": "Delete"}} if owned == "spec" else {}
    site.cluster.kubectl("apply", "--server-side", "-f-", stdin=yaml.safe_dump(applied))
    assert site.replica(policies.orphans()).alert(claim) == [outcome]


@pytest.mark.parametrize("held", [True, False])
def test_a_hold_is_copied_to_a_volume_that_changes_during_the_run(site, held):
    claim = site.claim(storage_class=site.retaining, annotations={KEEP: str(held)})
    run = planned(site, policies.volumes())
    site.api.patch(site.volume(claim), {"metadata": {"labels": {"backup": "daily"}}})
    run.carry_out()
    site.drop(claim)
    assert bool(planned(site, policies.volumes()).steps) != held
