"""What the page and the JSON answer, asked in this process."""

import contextlib
import html
import re

import pytest
from aiohttp import TCPConnector
from aiohttp.test_utils import TestClient, TestServer

from claimwatch.demo.cluster import demo_objects
from claimwatch.model import notices
from claimwatch.model.holds import KEEP_UNTIL, QUARANTINED
from claimwatch.report.selection import SORTS, ordered, stretch
from claimwatch.web.exporter import exporter_app
from tests.lab.claimwatch import Metrics
from tests.unit.world import NOW, Watched

ALL_CLEAR = "Nothing here needs attention"


@pytest.fixture(scope="module")
def demo():
    return Watched(demo_objects(NOW), owner_keys=["team"])


@contextlib.asynccontextmanager
async def serving(watched, **settings):
    async with TestClient(
        TestServer(exporter_app(watched.monitor, watched.exposition, **settings))
    ) as client:
        yield client


async def get(watched, path, **settings):
    """The status, and the words on the page."""
    async with serving(watched, **settings) as client:
        reply = await client.get(path)
        text = re.sub(r"<style>.*</style>|<[^>]+>", "", await reply.text(), flags=re.DOTALL)
        return reply.status, " ".join(html.unescape(text).split())


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("namespace=shpo", "Did you mean namespace shop?"),
        ("namespace=Shop", "pvc/sessions"),
        ("kind=pvc", "pvc/sessions"),
        ("kind=nonsense", "No object matches this filter"),
        ("owner=nobody", "No object matches this filter"),
        ("q=pvc/warehouse", "pending/provisioning_failed"),
        ("q=data-db-0", "in_use/pod"),
        ("q=pvc-7d3ae955", "bound"),
        ("storageclass=standard&kind=dw", "dw/redesign"),
    ],
)
async def test_a_filter_is_understood_or_is_no_all_clear(demo, query, says):
    status, text = await get(demo, f"/?{query}")
    assert (status, says in text, ALL_CLEAR in text) == (200, True, False)


@pytest.mark.parametrize("down", [(), ("cronjobs",)])
async def test_only_a_whole_view_gives_an_all_clear(world, down):
    world.claim("a/data")
    world.pod("a/app", "data")
    _, text = await get(Watched(world.objects, down=down), "/")
    assert (ALL_CLEAR in text, "cronjobs (forbidden): no right" in text) == (not down, bool(down))


@pytest.mark.parametrize(
    ("path", "status", "says"),
    [
        ("/?state=pendng", 400, "state must be one of: lost"),
        ("/?namspace=shop", 400, "'namspace' is not a filter"),
        ("/?page=0", 400, "whole number"),
        ("/?sort=x", 400, "sort must be"),
        ("/claims/shop/gone", 404, "does not mean that all is well"),
        ("/claims/shop", 404, "No such page"),
    ],
)
async def test_a_bad_address_has_a_way_back(demo, path, status, says):
    found, text = await get(demo, path)
    assert (found, says in text, "See the current findings" in text) == (status, True, True)


async def test_other_requests(demo):
    async with serving(demo, prefix="/storage") as client:
        paths = (
            "/api/v1/findings?all=maybe",
            "/?page=99",
            "/claims/shop/cache/",
            "/storage",
            "/storage/metrics",
        )
        assert [(await client.get(path)).status for path in paths] == [400, 200, 200, 200, 200]
        assert (await client.post("/")).status == 405


async def test_the_page_and_the_json_can_be_switched_off(demo):
    paths = ("/", "/api/v1/findings", "/claims/shop/cache", "/metrics")
    assert [(await get(demo, path, page=False))[0] for path in paths] == [404, 404, 404, 200]


@pytest.mark.parametrize(
    ("local_page", "caller", "status"),
    [(True, "127.0.0.1", 200), (True, "127.0.0.6", 403), (False, "127.0.0.6", 200)],
)
async def test_a_local_page_refuses_others_whatever_they_claim(demo, local_page, caller, status):
    pages = ("/", "/api/v1/findings", "/claims/shop/cache", "/storage/", "/storage/api/v1/findings")
    always = ("/metrics", "/storage/metrics", "/healthz", "/readyz")
    claims = {"Host": "localhost", "X-Forwarded-For": "127.0.0.1", "Forwarded": "for=127.0.0.1"}
    app = exporter_app(demo.monitor, demo.exposition, local_page=local_page, prefix="/storage")
    connector = TCPConnector(local_addr=(caller, 0))
    async with TestClient(TestServer(app), connector=connector, headers=claims) as client:
        statuses = [(await client.get(path)).status for path in pages + always]
        assert ("kubectl port-forward" in await (await client.get("/")).text()) == (status == 403)
    assert statuses == [status] * len(pages) + [200] * len(always)


async def test_before_the_first_sync_the_page_says_what_it_waits_for():
    watched = Watched(down=["pods"])
    watched.monitor.ready = False
    status, text = await get(watched, "/")
    assert (status, "has not yet read source pods" in text) == (503, True)


@pytest.mark.parametrize(("namespace", "name"), [("analytics", "pvc-0b7d41c9"), ("preview-88", "preview-88")])
async def test_a_namespaces_filter_has_itself_and_its_released_volumes(demo, namespace, name):
    async with serving(demo) as client:
        for chosen in (namespace, "shop"):
            report = await (await client.get("/api/v1/findings", params={"namespace": chosen})).json()
            assert (name in [each["name"] for each in report["findings"]]) == (chosen == namespace)


async def test_a_removed_claims_page_says_until_when_and_whom_to_ask(world):
    signs = {
        QUARANTINED: "record",
        notices.REMOVED: "PersistentVolumeClaim/a/data",
        KEEP_UNTIL: "2026-06-08T12:00:00Z",
        notices.CONTACT: "<b>#storage</b>",
    }
    volume = world.volume("kept", "1Gi", "Released", policy="Retain", annotations=signs)
    volume["spec"]["claimRef"] = {"namespace": "a", "name": "data", "uid": "gone"}
    watched = Watched(world.objects)
    status, text = await get(watched, "/claims/a/data")
    assert status == 200
    assert "claimwatch has removed it its disk is kept until 2026-06-08T12:00:00Z, as volume kept" in text
    assert "ask <b>#storage</b> to restore it" in text
    assert [(await get(watched, path))[0] for path in ("/claims/b/data", "/claims/a/other")] == [404, 404]


async def test_the_page_of_a_pod_with_no_finding_answers_as_explain_does(world):
    world.claim("a/data")
    world.pod("a/started", "data")
    world.pending("a/late", storage_class="absent")
    world.starting("a/waiting", "late")
    watched = Watched(world.objects)
    assert "storage is not the cause" in (await get(watched, "/pods/a/started"))[1]
    _, text = await get(watched, "/pods/a/waiting")
    assert "it waits for claim late" in text
    assert "pending/class_missing" in text


@pytest.mark.parametrize("show", ["idle", "retained", "in_use", "snapshots"])
async def test_the_json_has_the_rows_behind_a_figure(demo, show):
    async with serving(demo) as client:
        findings = (await (await client.get(f"/api/v1/findings?show={show}")).json())["findings"]
    exported = Metrics(demo.text()).value("storage_bytes", use=show)
    assert sum(each["bytes"] for each in findings) == exported > 0


async def test_the_chart_has_the_largest_and_counts_the_rest(world):
    for number in range(1, 61):
        world.claim(f"team-{number}/data", f"{number}Gi")
    _, text = await get(Watched(world.objects), "/")
    chart = text[text.index("Whose it is") : text.index("Name contains")]
    assert re.findall(r"team-(\d+) \1 GiB", chart) == [str(number) for number in range(60, 10, -1)]
    assert "55 more" in chart
    assert "lists the rest" in chart


async def test_snapshots_count_with_the_contents_that_have_none_and_are_never_zero(world):
    world.claim("team/data")
    assert "B snapshots" not in (await get(Watched(world.objects), "/"))[1]
    world.content(world.snapshot("team/kept", "data", "2Gi"))
    world.content(gone := world.snapshot("team/gone", "data", "5Gi"), "Retain")
    world.objects.remove(gone)
    assert "at most 7 GiB snapshots" in (await get(Watched(world.objects), "/"))[1]


async def test_a_bound_volume_counts_only_if_its_claim_cannot_be_seen(world):
    world.claim("a/data", "7Gi")
    assert "0 B in use" in (await get(Watched(world.objects), "/"))[1]
    world.remove("PersistentVolumeClaim")
    assert "7 GiB in use" in (await get(Watched(world.objects), "/"))[1]


@pytest.mark.parametrize("sort", SORTS)
def test_pages_join_up_to_the_whole_list(demo, sort):
    findings, count = list(demo.monitor.findings.values()), 7
    pages = (stretch(findings, sort, start, count) for start in range(0, len(findings) + count, count))
    assert [each for page in pages for each in page] == ordered(findings, sort)
