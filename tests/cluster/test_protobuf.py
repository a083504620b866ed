"""Pods that are listed in protobuf are the pods that JSON would give."""

import asyncio
import threading

import msgspec
import pytest

from claimwatch.cluster.api import protobuf
from claimwatch.cluster.api.client import ApiClient, ApiError
from claimwatch.cluster.api.credentials import Credentials
from claimwatch.cluster.store import Stream
from claimwatch.cluster.watch.listing import Lister
from claimwatch.cluster.watch.protobuf_pods import LEADING_TOKEN, pod_page
from claimwatch.diagnose.diagnoser import Diagnoser
from claimwatch.model.pods import PodShape
from claimwatch.monitor.survey import new_store
from claimwatch.platforms import PLATFORMS
from claimwatch.platforms.gitpod import NEVER_READY
from tests.lab import claimwatch, objects
from tests.lab.wait import eventually_equal

WITH_CLAIMS = {"running", "gated", "unschedulable", "leaving", "shut-down"}


@pytest.fixture(scope="module")
def cluster(private_cluster):
    """No controller changes a pod between two lists."""
    return private_cluster


@pytest.fixture
def pods(api, namespace):
    """Between them they set every field that is read."""
    scratch = {"name": "scratch", "emptyDir": {}}
    template = {"volumeClaimTemplate": {"spec": objects.claim("", namespace)["spec"]}}
    refused = {
        "type": "PodScheduled",
        "status": "False",
        "reason": "Unschedulable",
        "message": "kein Platz ☹",
    }
    status = {"conditions": [{"type": "Other", "status": "True"}, refused]}

    bare = api.create(objects.pod("bare", namespace, volumes=[scratch]))
    marks = {"annotations": {NEVER_READY: "true", "other": "x"}, "labels": {"app": "web"}}
    api.create(
        objects.pod(
            "running", namespace, ["a", "b"], "Running", ownerReferences=objects.owned_by(bare), **marks
        )
    )
    volumes = [scratch, {"name": "cache", "ephemeral": template}]
    api.create(
        objects.pod("gated", namespace, volumes=volumes, schedulingGates=[{"name": "example.com/gate"}])
    )
    api.create(objects.pod("unschedulable", namespace, ["a"], status=status))
    for name, force in (("leaving", False), ("shut-down", True)):
        api.delete(api.create(objects.pod(name, namespace, ["a"], "Running", finalizers=["a.io/b"])), force)


@pytest.fixture
def kubeconfig(cluster, proxy):
    return cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)


def empty_store():
    return new_store(Diagnoser(PLATFORMS))


async def list_pods(kubeconfig, namespace, store=None, *, quickest):
    """The version, and what was decoded of each pod that is kept."""
    kept = {}

    def note(_, decoded):
        if decoded.record:
            kept[decoded.name] = decoded

    async with ApiClient(Credentials(str(kubeconfig), None)) as client:
        lister = Lister(client, store or empty_store(), note)
        return await lister.list(Stream("pods", namespace), quickest=quickest), kept


def declared_fields(info, path=()):
    if isinstance(info, msgspec.inspect.StructType) and info.fields:
        return set().union(*(declared_fields(each.type, (*path, each.encode_name)) for each in info.fields))
    inner = getattr(info, "types", None) or ([info.item_type] if hasattr(info, "item_type") else [])
    return set().union({path}, *(declared_fields(each, path) for each in inner))


def fields_set(value, path=()):
    if isinstance(value, dict):
        return set().union({path}, *(fields_set(each, (*path, key)) for key, each in value.items()))
    if isinstance(value, tuple):
        return set().union({path}, *(fields_set(each, path) for each in value))
    return {path}


async def test_both_encodings_give_the_same_pods(pods, proxy, kubeconfig, namespace):
    proxy.fault = lambda request: request.query.update(limit="2")
    version, from_protobuf = await list_pods(kubeconfig, namespace, quickest=True)
    _, from_json = await list_pods(kubeconfig, namespace, quickest=False)

    assert [protobuf.MEDIA_TYPE in each.accept for each in proxy.requests("pods")] == [True] * 3 + [False] * 3
    assert from_protobuf.keys() == WITH_CLAIMS
    assert from_protobuf == from_json
    assert int(version) >= max(int(pod.resource_version) for pod in from_json.values())
    # So that a new field of the shape cannot be left out of the comparison, or out of the decoder.
    compared = fields_set(tuple(msgspec.to_builtins(pod.shape) for pod in from_json.values()))
    assert declared_fields(msgspec.inspect.type_info(PodShape)) - compared == {("metadata", "labels")}


@pytest.mark.parametrize("quickest", [True, False])
async def test_a_condition_dated_outside_the_calendar_spoils_no_pod(api, kubeconfig, namespace, quickest):
    misdated = {"type": "PodScheduled", "status": "False", "lastTransitionTime": "0000-01-01T00:00:00Z"}
    stored = api.create(objects.pod("misdated", namespace, ["a"], status={"conditions": [misdated]}))
    assert stored["status"]["conditions"][0]["lastTransitionTime"].startswith("0000")
    _, kept = await list_pods(kubeconfig, namespace, quickest=quickest)
    assert kept["misdated"].record.claims == ("a",)


async def test_a_server_may_answer_in_json(pods, proxy, kubeconfig, namespace):
    def offer_only_json(request):
        request.accept = request.accept.removeprefix(f"{protobuf.MEDIA_TYPE},")

    proxy.fault = offer_only_json
    _, kept = await list_pods(kubeconfig, namespace, quickest=True)
    assert [each.accept for each in proxy.requests("pods")] == ["application/json"]
    assert kept.keys() == WITH_CLAIMS


async def test_a_relist_drops_a_pod_that_came_back_without_its_claim(api, kubeconfig, namespace):
    store = empty_store()
    replaced, _ = (api.create(objects.pod(name, namespace, ["a"])) for name in ("replaced", "staying"))
    await list_pods(kubeconfig, namespace, store, quickest=True)
    assert store.names("pods", namespace) == {"replaced", "staying"}
    api.delete(replaced, force=True)
    api.create(objects.pod("replaced", namespace))
    await list_pods(kubeconfig, namespace, store, quickest=True)
    assert store.names("pods", namespace) == {"staying"}


async def test_the_next_page_is_asked_for_before_the_first_has_ended(pods, proxy, kubeconfig, namespace):
    may_finish = threading.Event()

    def hold_the_first_page(request):
        request.query["limit"] = "1"
        request.unfinished_until = None if "continue" in request.query else may_finish

    proxy.fault = hold_the_first_page
    listing = asyncio.create_task(list_pods(kubeconfig, namespace, quickest=True))
    try:
        await asyncio.to_thread(eventually_equal, lambda: len(proxy.requests("pods")), 2)
    finally:
        may_finish.set()
    assert (await listing)[1].keys() == WITH_CLAIMS


async def test_a_refusal_keeps_the_servers_words(cluster, api, namespace):
    with pytest.raises(ApiError, match='cannot list resource "pods"') as refusal:
        await list_pods(cluster.kubeconfig_for("nobody", namespace), namespace, quickest=True)
    assert refusal.value.status == 403


def test_a_scan_reads_only_json(pods, proxy, kubeconfig, namespace):
    """The fault tests hold the exporter to a scan's verdicts, which must not share its decoder."""
    claimwatch.scan("--kubeconfig", kubeconfig, "-n", namespace)
    assert [each.accept for each in proxy.requests("pods")] == ["application/json"]


def download(api, namespace, resource, **query):
    url = f"{api.url}/api/v1/namespaces/{namespace}/{resource}"
    reply = api.http.get(url, params=query, headers={"Accept": protobuf.MEDIA_TYPE}, timeout=60)
    return bytearray(reply.content)


def test_part_of_a_page_is_never_taken_for_a_shorter_one(pods, api, namespace):
    body = download(api, namespace, "pods", limit=2)
    whole = _, token, items = pod_page(body)
    assert token and len(items) == 2
    assert LEADING_TOKEN.match(body)[1].decode() == token
    for length in range(len(body)):
        if leading := LEADING_TOKEN.match(body[:length]):
            assert leading[1].decode() == token
        try:
            assert pod_page(body[:length]) == whole  # only empty fields follow the list
        except ValueError as error:
            assert "PodList" in str(error)


def test_only_a_list_of_pods_can_say_that_there_are_none(api, namespace):
    assert pod_page(download(api, namespace, "pods"))[1:] == ("", [])
    for body in (download(api, namespace, "secrets"), download(api, namespace, "pods/missing"), b"<html>"):
        with pytest.raises(ValueError, match="PodList"):
            pod_page(body)


def test_text_that_is_not_utf8_spoils_no_pod(pods, api, namespace):
    body = download(api, namespace, "pods").replace(b"kein Platz", b"kein Pl\xe4tz")
    shapes = {shape.metadata.name: shape for shape in filter(None, pod_page(body)[2])}
    assert shapes.keys() == WITH_CLAIMS
    assert shapes["unschedulable"].status.conditions[-1].message == "kein Pl�tz ☹"
