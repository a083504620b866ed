"""Kubernetes itself produces each situation, and the verdict is read from a real Prometheus."""

import statistics
import subprocess
import time
from datetime import datetime

import pytest

from tests.cluster.support import bound_claim, run_claim_name
from tests.lab import objects, tools
from tests.lab.api import unique
from tests.lab.claimwatch import verdict_of
from tests.lab.devworkspace_operator import DevWorkspaceOperator
from tests.lab.wait import eventually, eventually_equal

SINCE_METRICS = {
    "PersistentVolumeClaim": "claimwatch_claim_since_timestamp_seconds",
    "PersistentVolume": "claimwatch_volume_since_timestamp_seconds",
    "DevWorkspace": "claimwatch_workspace_since_timestamp_seconds",
}


@pytest.fixture
def expect(prometheus):
    """Waits until an object's one series has this verdict, and returns its clock and time."""

    def wait(obj, verdict):
        query = f'{SINCE_METRICS[obj["kind"]]}{{uid="{obj["metadata"]["uid"]}"}}'
        eventually_equal(
            lambda: [verdict_of({"cause": ""} | labels) for labels, _ in prometheus.query(query)], [verdict]
        )
        [(labels, since)] = prometheus.query(query)
        return labels["clock"], since

    return wait


@pytest.fixture
def expect_counts(prometheus, namespace):
    def read():
        rows = prometheus.query(f'claimwatch_claims{{namespace="{namespace}"}} > 0')
        return {verdict_of(labels): count for labels, count in rows}

    return lambda counts: eventually_equal(read, counts)


def series_of(prometheus, obj):
    return [labels for labels, _ in prometheus.query(f'{{uid="{obj["metadata"]["uid"]}"}}')]


def blockers(prometheus, obj):
    rows = prometheus.query(
        f'claimwatch_deletion_blocked_since_timestamp_seconds{{uid="{obj["metadata"]["uid"]}"}}'
    )
    return {labels["finalizer"]: labels["cause"] for labels, _ in rows}


def moment(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def volume_of(api, claim):
    return api.get("PersistentVolume", api.wait_for_phase(claim, "Bound")["spec"]["volumeName"])


def test_a_missing_class_is_named_until_it_is_created(api, namespace, expect):
    name = unique("fast")
    claim = api.create(objects.claim("data", namespace, name))
    assert expect(claim, "pending/class_missing") == (
        "object",
        moment(claim["metadata"]["creationTimestamp"]),
    )
    eventually(lambda: api.list("Event", namespace, fieldSelector="reason=ProvisioningFailed"))
    api.create(objects.storage_class(name))
    expect(claim, "pending/provisioner_silent")


def test_late_binding_is_healthy_until_a_pod_cannot_be_scheduled(
    api, namespace, driver, prometheus, expect, expect_counts
):
    claim = api.create(objects.claim("data", namespace, driver.storage_class(late=True)))
    expect_counts({"waiting/first_consumer": 1})
    assert series_of(prometheus, claim) == []

    picky = api.create(objects.pod("picky", namespace, ["data"], nodeSelector={"disk": "none-has-it"}))
    expect(claim, "pending/pod_unschedulable")

    api.delete(picky)
    api.create(objects.pod("easy", namespace, ["data"]))
    expect_counts({"in_use/pod": 1})
    assert series_of(prometheus, claim) == []


def test_a_pod_with_a_node_name_bypasses_late_binding(api, namespace, driver, expect):
    claim = api.create(objects.claim("data", namespace, driver.storage_class(late=True)))
    api.create(objects.pod("placed", namespace, ["data"], nodeName=objects.NODE))
    expect(claim, "pending/scheduler_bypassed")


def test_a_driver_error_shows_until_the_claim_binds(api, namespace, driver, expect):
    driver.failing.add("provision")
    claim = api.create(objects.claim("data", namespace, driver.storage_class()))
    expect(claim, "pending/provisioning_failed")
    driver.failing.clear()
    assert expect(claim, "unused/unreferenced")[0] == "observed"


@pytest.mark.parametrize(("phase", "cause"), [("Running", "live_pod"), ("Succeeded", "finished_pods")])
def test_a_pod_holds_a_deleted_claim_and_the_series_go_with_it(
    api, namespace, prometheus, expect, expect_counts, phase, cause
):
    claim = bound_claim(api, "data", namespace)
    pod = api.create(objects.pod("user", namespace, ["data"]))
    eventually(lambda: api.reread(pod)["spec"].get("nodeName"))
    api.set_status(pod, {"phase": phase})
    deleted = api.delete(claim)["metadata"]["deletionTimestamp"]
    assert expect(claim, f"terminating/{cause}") == ("object", moment(deleted))
    assert blockers(prometheus, claim) == {"kubernetes.io/pvc-protection": cause}

    api.delete(pod, force=True)
    expect_counts({})
    assert series_of(prometheus, claim) == []


def test_a_volume_deleted_before_its_claim_is_still_bound(api, namespace, driver, prometheus, expect):
    claim = api.create(objects.claim("data", namespace, driver.storage_class()))
    volume = volume_of(api, claim)
    api.delete(volume)
    expect(volume, "terminating/still_bound")
    assert set(blockers(prometheus, volume)) == set(volume["metadata"]["finalizers"])
    api.delete(claim)
    eventually_equal(lambda: series_of(prometheus, volume), [])


def test_a_volume_deleted_first_with_no_guard_on_its_disk_will_leak(api, namespace, expect):
    volume = volume_of(api, bound_claim(api, "data", namespace))
    api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
    api.delete(volume)
    expect(volume, "terminating/will_leak")


def test_a_released_volume_says_why_it_is_still_there(api, namespace, driver, prometheus, expect):
    claim = api.create(objects.claim("data", namespace, driver.storage_class(policy="Retain")))
    volume = volume_of(api, claim)
    api.delete(claim)
    released = api.wait_for_phase(volume, "Released")["status"]["lastPhaseTransitionTime"]
    assert expect(volume, "released/retained") == ("object", moment(released))

    driver.pause()
    api.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})
    expect(volume, "released/delete_pending")
    driver.failing.add("delete")
    driver.resume()
    expect(volume, "released/delete_failed")
    driver.failing.clear()
    eventually_equal(lambda: series_of(prometheus, volume), [])


def test_a_claim_whose_volume_is_removed_by_force_is_lost(api, namespace, expect):
    claim = bound_claim(api, "data", namespace)
    volume = volume_of(api, claim)
    api.delete(volume)
    api.patch(volume, {"metadata": {"finalizers": None}})
    expect(claim, "lost/volume_missing")


def test_a_stopped_workspace_keeps_its_claim_and_goes_stale(stack, cluster, api, namespace, driver, expect):
    operator = stack.enter_context(DevWorkspaceOperator(cluster, driver, namespace))
    workspace = operator.start(api.create(objects.devworkspace("ide", namespace)))
    expect(workspace, "running")
    stop = objects.ago(days=40)
    operator.stop(workspace, since=stop)
    assert expect(workspace, "stale") == ("object", moment(stop))
    expect(operator.claim(workspace), "parked/workspace")


def test_a_runs_claim_is_orphaned_only_once_the_run_ends(api, namespace, expect, expect_counts):
    run = api.create(objects.pipeline_run("build", namespace))
    claim = bound_claim(api, run_claim_name(run), namespace, ownerReferences=objects.owned_by(run))
    expect_counts({"parked/run_active": 1})
    api.set_status(run, objects.pipeline_run("build", namespace, ended=objects.ago())["status"])
    expect(claim, "orphaned/run_finished")


def test_a_namespace_held_by_a_claim_blames_storage(api, namespace, prometheus):
    claim = api.create(objects.claim("data", namespace, finalizers=["example.com/backup"]))
    held = api.delete(api.get("Namespace", namespace))
    eventually_equal(lambda: set(blockers(prometheus, held).values()), {"storage"})
    eventually_equal(lambda: blockers(prometheus, claim), {"example.com/backup": "foreign_finalizer"})
    api.patch(claim, {"metadata": {"finalizers": None}})


def test_a_change_shows_on_metrics_within_two_seconds(api, namespace, exporter):
    def delay(number):
        uid = api.create(objects.claim(f"data-{number}", namespace, "absent"))["metadata"]["uid"]
        written = time.monotonic()
        eventually(lambda: uid in exporter.get("/metrics").text, interval=0.02)
        return time.monotonic() - written

    # The median, so that one hiccup of a busy machine does not decide. The benchmark measures the tail.
    assert statistics.median(map(delay, range(5))) < 2


def test_promtool_finds_nothing_to_criticise(api, namespace, exporter, expect):
    expect(bound_claim(api, "data", namespace), "unused/unreferenced")
    command = [tools.require("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exporter.metrics().text, capture_output=True, text=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, "")
