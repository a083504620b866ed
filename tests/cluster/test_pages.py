"""A page is asked for as soon as the server has named it, and never on an object's word."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.lab import claimwatch, objects
from tests.lab.wait import consistently, eventually_equal

NAMES = ("a", "b", "c", "d")


@pytest.fixture
def scan_in_pages_of_one(cluster, proxy, namespace):
    """Checks how many pages were asked for while the first was unfinished, and returns the findings."""

    def scan(resource, asked_early):
        may_finish = threading.Event()

        def hold_the_first_page(request):
            if request.resource == resource:
                request.query["limit"] = "1"
                request.unfinished_until = None if "continue" in request.query else may_finish

        proxy.fault = hold_the_first_page
        kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
        with ThreadPoolExecutor(1) as pool:
            report = pool.submit(claimwatch.scan, "--kubeconfig", kubeconfig, "-n", namespace)
            try:
                eventually_equal(lambda: len(proxy.requests(resource)), 1 + asked_early)
                consistently(lambda: len(proxy.requests(resource)) == 1 + asked_early, 1)
            finally:
                may_finish.set()
        assert len(proxy.requests(resource)) == len(NAMES)
        return sorted(finding["name"] for finding in report.result()["findings"])

    return scan


def test_one_page_is_asked_for_ahead_and_no_more(api, namespace, scan_in_pages_of_one):
    for name in NAMES:
        api.create(objects.claim(name, namespace))
    assert scan_in_pages_of_one("persistentvolumeclaims", asked_early=1) == list(NAMES)


def test_a_token_inside_an_object_is_not_followed(api, namespace, scan_in_pages_of_one):
    """A custom kind's own token comes after its items."""
    for name in NAMES:
        workspace = objects.devworkspace(name, namespace)
        workspace["metadata"]["annotations"] = {"continue": "forged"}
        api.create(workspace)
    assert scan_in_pages_of_one("devworkspaces", asked_early=0) == list(NAMES)
