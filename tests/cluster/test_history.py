"""When a watch may be resumed, and when the cluster's history can no longer be trusted."""

import threading
import time

import pytest

from claimwatch.cluster.watch.reflector import LONGEST_GAP
from claimwatch.model.events import EVENTS
from tests.cluster.scene import is_probe
from tests.cluster.support import exported_verdict, sources_down, verdicts
from tests.cluster.test_faults import compact_etcd, refuse
from tests.lab import claimwatch, objects
from tests.lab.proxy import Proxy
from tests.lab.wait import eventually, eventually_equal

BOUND = {"phase": "Bound"}
EVENT_WATCHES = len(EVENTS.selectors)


@pytest.fixture
def cluster(private_cluster):
    return private_cluster


@pytest.fixture
def serve(cluster, proxy, start_claimwatch):
    def start(*flags):
        kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
        exporter = start_claimwatch("serve", "--kubeconfig", kubeconfig, *flags)
        eventually(
            lambda: sum(each.status == 200 for each in proxy.requests("events", watch=True)) >= EVENT_WATCHES
        )
        return exporter

    return start


def advance(cluster, revisions):
    for _ in range(revisions):
        cluster.call_etcd("kv/put", key="bGFi")


def version_of(obj):
    return int(obj["metadata"]["resourceVersion"])


class Exporter:
    """An exporter behind a load balancer that holds requests for as long as no API server is up."""

    def __init__(self, cluster, stack, start_claimwatch):
        self.proxy = stack.enter_context(Proxy(cluster))
        self.open = threading.Event()
        self.open.set()
        stack.callback(self.open.set)
        self.proxy.fault = lambda request: self.open.wait(300)
        kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, self.proxy.url)
        self.process = start_claimwatch("serve", "--kubeconfig", kubeconfig)

    def count(self, namespace, state):
        return self.process.metrics().value("claims", namespace=namespace, state=state)

    def assert_agrees_with_a_scan(self, cluster, namespace, **counts):
        eventually_equal(lambda: {state: self.count(namespace, state) for state in counts}, counts)
        fresh = verdicts(claimwatch.scan("--kubeconfig", cluster.kubeconfig))
        eventually_equal(lambda: verdicts(self.process.report()), fresh)
        eventually_equal(lambda: sources_down(self.process), set())


def test_etcd_is_restored(cluster, api, namespace, stack, start_claimwatch, tmp_path):
    """One exporter returns while the cluster is behind it, and one after the cluster has overtaken it."""
    wanted, deleted = (api.create(objects.claim(name, namespace, status=BOUND)) for name in ("a", "b"))
    cluster.back_up_etcd(tmp_path / "backup")
    api.patch(deleted, {"metadata": {"finalizers": None}})
    api.delete(deleted)
    advance(cluster, 100)
    undone = api.create(objects.claim("made-after-the-backup", namespace, status=BOUND))
    early, late = (Exporter(cluster, stack, start_claimwatch) for _ in range(2))
    assert [each.count(namespace, "unused") for each in (early, late)] == [2, 2]

    early.open.clear()
    late.open.clear()
    cluster.restore_etcd(tmp_path / "backup")
    cut_off = time.monotonic()
    pod = api.create(objects.pod("app", namespace, ["a"], "Running"))
    assert version_of(pod) < version_of(undone)
    early.open.set()
    early.assert_agrees_with_a_scan(cluster, namespace, in_use=1, unused=1)
    assert "restore of etcd" in early.process.log

    advance(cluster, 200)
    assert version_of(api.create(objects.pod("other", namespace))) > version_of(undone) + 50
    time.sleep(max(0, cut_off + LONGEST_GAP - time.monotonic()))
    late.open.set()
    late.assert_agrees_with_a_scan(cluster, namespace, in_use=1, unused=1)
    assert [late.process.verdict(each) for each in (wanted, deleted, undone)] == [
        "in_use/pod",
        "unused/unreferenced",
        None,
    ]


def lists(exporter, resource):
    return exporter.metrics().value("source_lists_total", resource=resource)


def test_a_cluster_that_is_behind_is_listed_again_though_every_watch_ended_cleanly(proxy, serve):
    def behind(request):
        if is_probe(request) and request.resource == "pods":
            proxy.fault = None
            request.answer = 200, {}, {"metadata": {"resourceVersion": "2"}, "items": []}

    exporter = serve("--watch-timeout", "2s")
    proxy.fault = behind
    eventually_equal(lambda: lists(exporter, "pods"), 2)
    assert lists(exporter, "persistentvolumeclaims") == 1
    assert exporter.metrics().select("source_errors_total") == []


def test_a_broken_watch_that_reopens_at_once_costs_no_list(api, namespace, proxy, serve):
    claim = api.create(objects.claim("data", namespace, status=BOUND))
    exporter = serve()
    proxy.sever("pods")
    api.create(objects.pod("app", namespace, ["data"], "Running"))
    eventually_equal(lambda: exporter.verdict(claim), "in_use/pod")
    assert lists(exporter, "pods") == 1


def expire_events(cluster, proxy, on_list):
    """As the API server does every five minutes. The next renewal then finds its version gone."""

    def fault(request):
        if request.resource == "events" and not request.is_watch and not is_probe(request):
            on_list(request)

    proxy.fault = fault
    advance(cluster, 2)
    compact_etcd(cluster)


@pytest.fixture
def pending(api, namespace):
    """A claim whose verdict rests on there being no event."""
    api.create(objects.storage_class(namespace))
    return api.create(objects.claim("data", namespace, namespace))


def test_an_expired_version_of_events_is_no_outage(cluster, stack, proxy, serve, pending):
    exporter, may_list = serve("--watch-timeout", "2s"), threading.Event()
    stack.callback(may_list.set)
    expire_events(cluster, proxy, lambda request: may_list.wait(120))
    eventually_equal(lambda: lists(exporter, "events"), 2 * EVENT_WATCHES)
    assert sources_down(exporter) == set()
    assert exporter.verdict(pending) == "pending/provisioner_silent"
    began = time.monotonic()
    may_list.set()
    eventually(lambda: len(proxy.requests("events", watch=True, since=began)) >= 2 * EVENT_WATCHES)
    assert exporter.metrics().select("source_errors_total") == []
    assert "warning" not in exporter.log


def test_events_that_then_cannot_be_listed_are_an_outage(cluster, proxy, serve, pending):
    exporter = serve("--watch-timeout", "2s")
    expire_events(cluster, proxy, lambda request: refuse(request, 500))
    eventually_equal(lambda: exported_verdict(exporter, pending), "unknown/source_down")
    assert sources_down(exporter) == {"events"}
    eventually(lambda: "cannot read source events" in exporter.log)


@pytest.mark.parametrize("installed", [True, False])
def test_discovery_from_before_the_server_was_ready_is_not_believed(
    cluster, api, namespace, proxy, installed
):
    """The server becomes ready between refusing the objects and being asked whether it is ready."""
    ready = threading.Event()

    def starting(request):
        if request.resource == "readyz":
            ready.set()
        elif request.path == "/apis" and not (installed and ready.is_set()):
            request.answer = 200, {}, {"kind": "APIGroupList", "groups": []}
        elif request.path.startswith("/apis/") and request.query.get("limit") == "1":
            refuse(request, 403)

    api.create(objects.notebook("notes", namespace, ["home"]))
    api.create(objects.claim("home", namespace, status=BOUND))
    proxy.fault = starting
    kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
    report = claimwatch.scan("--kubeconfig", kubeconfig, "-n", namespace)
    (home,) = (each for each in report["findings"] if each["name"] == "home")
    expected = ("ok", "parked") if installed else ("absent", "unused")
    assert (report["sources"]["notebooks"], home["state"]) == expected
