"""The findings page, in a real browser."""

import json
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect, sync_playwright

from claimwatch.demo.cluster import demo_objects
from tests.lab import tools
from tests.lab.claimwatch import Claimwatch
from tests.unit.world import NOW, NOW_TEXT, World, cli

HOSTILE = '<script>document.title="run"</script><img src="/beacon" onerror="document.title=1">'
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


def served(folder, text, *flags):
    (folder / "cluster.json").write_text(text)
    return Claimwatch(folder, "serve", "-f", folder / "cluster.json", "--now", NOW_TEXT, *flags)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    world = World()
    world.objects = demo_objects(NOW)
    world.event(world.pending("tenant/hostile"), "ProvisioningFailed", HOSTILE)
    for number in range(250):
        world.claim(f"many/disk-{number:03}", f"{number + 1}Mi")
    with served(tmp_path_factory.mktemp("site"), world.json()) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tools.require("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        yield page


def names(page):
    return page.locator("td.name").all_inner_texts()


def status(url, method="GET"):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, method=method)) as response:
            return response.status
    except urllib.error.HTTPError as error:
        with error:
            return error.code


def test_totals_come_worst_first_and_filter_the_list(site, page):
    page.goto(site.url)
    assert page.locator(".totals span").all_inner_texts()[:4] == [
        "lost",
        "blocked",
        "pending",
        "terminating",
    ]
    expect(page.get_by_role("alert")).to_have_count(0)
    tile = page.locator(".totals a", has_text="released")
    assert tile.inner_text().split() == ["released", "2", "350", "GiB"]
    tile.click()
    expect(page.locator("td.name")).to_have_text(["pv/pvc-93aa6e10", "pv/pvc-0b7d41c9"])


def test_filter_sort_and_page(site, page):
    page.goto(site.url)
    page.get_by_role("textbox", name="Namespace").fill("many")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**namespace=many**")
    page.get_by_role("link", name="Size").click()
    for first in ("pvc/disk-249", "pvc/disk-149"):
        expect(page.locator("td.name").first).to_have_text(first)
        page.get_by_role("link", name="Next").click()
    expect(page.locator("td.name")).to_have_count(50)
    assert names(page)[-1] == "pvc/disk-000"


def test_an_objects_page_has_the_same_explanation_as_the_command(site, page):
    page.goto(site.url)
    page.get_by_role("link", name="ns/preview-88").click()
    page.wait_for_url(f"{site.url}/namespaces/preview-88")
    expect(page.locator(".chain")).to_contain_text("PipelineRun preview-88/deploy-7")
    printed = cli("explain", "ns/preview-88", "--demo").stdout.splitlines()
    assert page.locator("pre").all_inner_texts() == [
        line.strip() for line in printed if line.startswith("  kubectl")
    ]


def test_every_link_in_the_list_leads_to_a_page(site, page):
    page.goto(f"{site.url}/?sort=age")
    links = page.locator("td.name a").evaluate_all("links => links.map(link => link.href)")
    assert {link.split("/")[3] for link in links} == {
        "claims",
        "volumes",
        "workspaces",
        "pods",
        "statefulsets",
        "namespaces",
        "snapshots",
        "attachments",
    }
    assert {status(link) for link in links} == {200}


@pytest.mark.parametrize("path", ["/?namespace=tenant", "/claims/tenant/hostile"])
def test_event_text_stays_text_and_nothing_else_is_fetched(site, page, path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(site.url + path)
    expect(page.locator("main")).to_contain_text(HOSTILE)
    assert page.locator("script, img").count() == 0
    assert requests == [site.url + path]


def test_a_filter_stays_text(site, page):
    page.goto(f'{site.url}/?q="><img src=x>')
    expect(page.get_by_label("Name contains")).to_have_value('"><img src=x>')


def test_a_banner_names_the_source_that_is_down(page, tmp_path):
    dump = json.loads(cli("dump", "--demo").stdout)
    dump["claimwatch"]["sources"]["cronjobs"] = {"status": "forbidden", "detail": "grant list"}
    with served(tmp_path, json.dumps(dump)) as server:
        page.goto(server.url)
        expect(page.get_by_role("alert")).to_contain_text("cronjobs (forbidden): grant list")
        assert "unused" not in page.locator(".totals span").all_inner_texts()


def test_bad_requests(site):
    paths = (
        "/?state=nope",
        "/?page=0",
        "/?sort=x",
        "/api/v1/findings?all=maybe",
        "/claims/shop/gone",
        "/?page=99",
    )
    assert [status(site.url + path) for path in paths] == [400, 400, 400, 400, 404, 200]
    assert status(site.url, "POST") == 405


def test_the_page_and_the_json_can_be_switched_off(tmp_path):
    with served(tmp_path, World("unreferenced").json(), "--no-page") as server:
        paths = ("/", "/api/v1/findings", "/claims/team-a/data", "/metrics")
        assert [status(server.url + path) for path in paths] == [404, 404, 404, 200]
