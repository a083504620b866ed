"""Under an enforced `namespace`, every panel shows what it shows on a plain Prometheus."""

import contextlib
import json
import re
import time
from types import SimpleNamespace

import pytest

from tests.alerts.enforcing import as_operator
from tests.dashboards.grafana import BOARDS, interpolate
from tests.deploy.chart import REMEDIATOR, render
from tests.lab import objects
from tests.lab.claimwatch import Claimwatch
from tests.lab.monitoring import Prometheus
from tests.lab.wait import eventually

CHOICES = [{}, {"namespace": "(shop|dev-web|ci)"}, {"namespace": "claimwatch"}]


def kubelet_rules(folder):
    """The kubelet's series are the platform's own, so nothing is enforced on them."""
    rules = [
        {
            "record": f"kubelet_volume_stats_{name}_bytes",
            "expr": f"vector({gib} * 2^30)",
            "labels": {"namespace": "shop", "persistentvolumeclaim": claim},
        }
        for claim, used in {"full": 99, "empty": 1}.items()
        for name, gib in {"capacity": 100, "used": used, "available": 100 - used}.items()
    ]
    path = folder / "kubelet.rules.yaml"
    path.write_text(json.dumps({"groups": [{"name": "kubelet", "rules": rules}]}))
    return path


def boards_of(release):
    maps = [obj for obj in release.all("ConfigMap") if "grafana_dashboard" in obj["metadata"]["labels"]]
    boards = [json.loads(text) for obj in maps for text in obj["data"].values()]
    return {board["uid"].removeprefix("claimwatch-"): board for board in boards}


def targets(board):
    return [(panel["title"], target) for panel in board["panels"] for target in panel["targets"]]


@pytest.fixture(scope="module")
def labs(tmp_path_factory):
    folder, labs = tmp_path_factory.mktemp("enforced"), []
    with contextlib.ExitStack() as stack:
        arguments = ("serve", "--demo", "--owner-key=team", f"--now={objects.ago(seconds=30)}")
        servers = {"exporter": stack.enter_context(Claimwatch(folder, *arguments))}
        for label in ("namespace", "exported_namespace"):
            release = render("kube-prometheus-stack.yaml", namespaceLabel=label, remediator=REMEDIATOR)
            setup = as_operator(release, folder / label, servers, enforced=label != "namespace")
            setup["rule_files"].append(kubelet_rules(folder))
            prometheus = stack.enter_context(Prometheus(**setup))
            labs.append(SimpleNamespace(prometheus=prometheus, boards=boards_of(release)))
        for lab in labs:
            recorded = "count_over_time(claimwatch:claim_since_timestamp_seconds[1m]) > 2"
            eventually(lambda p=lab.prometheus, q=recorded: p.query(q))
        yield labs


def shown(lab, board, at, chosen):
    found = {}
    for title, target in targets(lab.boards[board]):
        # Grafana leaves $1 alone, since it has no such variable.
        query = "$1".join(interpolate(board, part, **chosen) for part in target["expr"].split("$1"))
        reply = lab.prometheus.post("/api/v1/query", data={"query": query, "time": at}).json()
        assert reply["status"] == "success", f"{title}: {reply}"
        for row in reply["data"]["result"]:
            found[title, target["refId"], *sorted(row["metric"].items())] = float(row["value"][1])
    return found


@pytest.mark.parametrize("board", BOARDS)
def test_every_panel_has_the_same_rows_under_every_choice_of_namespace(labs, board):
    now = time.time()
    for chosen in CHOICES:
        plain, enforced = (shown(lab, board, now, chosen) for lab in labs)
        assert enforced.keys() == plain.keys()
        assert plain or board == "remediation"  # the demo has no remediator
        if board != "health":  # whose figures are of each scrape
            assert enforced == pytest.approx(plain)


@pytest.mark.parametrize("board", BOARDS)
def test_no_selector_is_missed_and_nothing_but_queries_is_changed(labs, board):
    """This also covers the panels for which the demo has no rows."""
    plain, enforced = (lab.boards[board] for lab in labs)
    assert plain == BOARDS[board]
    restored = r'"namespace", "$1", "exported_namespace"'
    for (title, before), (_, after) in zip(targets(plain), targets(enforced), strict=True):
        ours = re.findall(r"\bclaimwatch[_:][\w:]+(\{[^}]*\})?", after["expr"])
        assert len(ours) == after["expr"].count(restored), title
        assert not re.search(r"\bnamespace\s*[=!]", " ".join(ours)), title
        assert after | {"expr": before["expr"]} == before
    for before, after in zip(plain["panels"], enforced["panels"], strict=True):
        assert after | {"targets": before["targets"]} == before


def test_the_kubelets_series_still_join_with_claims_and_owners(labs):
    rows = shown(labs[1], "costs", time.time(), {"namespace": "shop"})
    listed = {title: dict(labels) for title, _, *labels in rows if title.startswith("Claims that are")}
    assert [labels["persistentvolumeclaim"] for labels in listed.values()] == ["full", "empty"]
    assert all(labels["namespace"] == "shop" and labels["owner"] for labels in listed.values())


def test_the_variable_offers_the_objects_namespaces(labs):
    def offered(lab):
        (query,) = [v["query"] for v in lab.boards["idle"]["templating"]["list"] if v["name"] == "namespace"]
        series, label = re.fullmatch(r"label_values\((.+), (\w+)\)", interpolate("idle", query)).groups()
        return lab.prometheus.get(f"/api/v1/label/{label}/values", params={"match[]": series}).json()["data"]

    plain, enforced = map(offered, labs)
    assert enforced == plain
    assert "shop" in enforced
