"""A claim's last use, from a real Prometheus."""

import json

import pytest

from claimwatch.model.units import parse_time
from tests.lab.recording import PODS, Recording
from tests.unit.world import DAY, NOW, NOW_TEXT, World, cli


def idle_days(result):
    """By claim, for how long history has shown it idle."""
    claims = (
        each for each in json.loads(result.stdout)["findings"] if each["kind"] == "PersistentVolumeClaim"
    )
    return {
        f"{each['namespace']}/{each['name']}": each["clock"] == "history"
        and (NOW - parse_time(each["since"])) / DAY
        for each in claims
        if each["state"] != "in_use"
    }


def within_a_step(days):
    return pytest.approx(days, abs=1 / 95)


def test_from_claimwatchs_series_through_restarts_of_two_replicas(fleet):
    assert idle_days(fleet.of_cluster("scan", "east", "--all", "-o", "json")) == within_a_step(
        {"a/old": 94, "a/again": 40, "a/unseen": 50, "a/stranger": False}
    )


def test_from_kube_state_metrics_whose_replicas_cover_each_others_gaps(fleet):
    assert idle_days(fleet.of_cluster("scan", "west", "--all", "-o", "json")) == within_a_step(
        {
            "a/old": 94,
            "b/old": 19,
            "a/brief": 12 + 5 / 24,
            "a/today": 2 / 24,
            "a/never": 100,  # all that there is, and not its age
            "a/remade": 10,  # not its namesake's 40
            "a/lingering": 70,  # its finished pod is still there
            "a/elsewhere": False,
            "a/unwatched": False,
            "a/a.b": 100,
            "a/axb": 5,
            "a/dated": False,  # the cluster's own time stands
            "a/misdated": 7,
        }
    )


def test_from_the_kubelet_where_a_gap_and_a_silent_driver_prove_nothing(fleet):
    result = fleet.of_cluster("scan", "north", "--all", "-o", "json")
    assert idle_days(result) == within_a_step({"a/old": 29, "a/recent": 11, "a/block": False})
    (line,) = (each for each in result.stderr.splitlines() if "Prometheus" in each)
    assert "covers only the last 29d of the 180d asked for: a gap ends at 2026-05-03T12:00:00Z" in line


def test_a_shorter_history_than_was_asked_for_is_said(fleet):
    assert "last 100d of the 180d asked for: its history begins" in fleet.of_cluster("scan", "west").stderr
    result = fleet.of_cluster("scan", "west", "--prometheus-lookback=30d", "-o", "json")
    assert "asked for" not in result.stderr
    assert idle_days(result)["a/old"] == within_a_step(30)


def test_a_history_that_has_stopped_dates_nothing(fleet):
    result = fleet.of_cluster("scan", "west", "--now=2026-06-02T12:00:00Z", "-o", "json")
    assert {name for name, days in idle_days(result).items() if days} == {"a/misdated"}
    assert "has no current series" in result.stderr


def test_several_clusters_get_one_line(fleet):
    result = cli("scan", "--demo", "--now=2026-06-01T12:00:00Z", "--prometheus", fleet.prometheus.url)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert "clusters 'east', 'north', 'west'; choose one with --prometheus-cluster" in line


@pytest.mark.parametrize("command", [["scan"], ["explain", "pvc/uploads-old"], ["report"], ["clean"]])
def test_a_flag_for_prometheus_needs_its_address_and_a_variable_does_not(command):
    flags = ("--demo", "--preset=finished-runs") if command == ["clean"] else ("--demo",)
    result = cli(*command, *flags, "--prometheus-cluster=east")
    assert (result.exit_code, "--prometheus-cluster needs --prometheus" in result.stderr) == (2, True)
    assert cli(*command, *flags, env={"CLAIMWATCH_PROMETHEUS_CLUSTER": "east"}).exit_code == 0


def test_a_long_parked_claim_is_idle_in_scan_and_in_report(fleet):
    assert "again" not in cli("scan", "-f", "-", stdin=fleet.worlds["east"].json()).stdout
    assert "again" in fleet.of_cluster("scan", "east").stdout
    rows = json.loads(fleet.of_cluster("report", "east", "--by=claim", "-o", "json").stdout)["rows"]
    (again,) = (each for each in rows if each["name"] == "again")
    assert (again["use"], again["since"], again["clock"]) == ("idle", "2026-04-22T12:00:00Z", "history")


def test_explain_says_what_history_shows(fleet):
    text = " ".join(fleet.of_cluster("explain", "west", "pvc/old", "-n", "a").stdout.split())
    assert "94d" in text
    assert "Prometheus shows no use of it since 2026-02-27T12:00:00Z, when it was last seen in use" in text


def test_a_preview_takes_the_uses_and_never_the_idle_time(fleet, tmp_path):
    rule = {"name": "idle", "action": "reclaim_claim", "verdicts": ["unused/*"], "namespaces": ["a"]}
    (policy := tmp_path / "policy.json").write_text(
        json.dumps({"rules": [rule | {"after": "30d", "notice": "3d"}]})
    )
    flags = ("--policy", policy, "-o", "json")
    (previewed,) = json.loads(fleet.of_cluster("scan", "west", *flags).stdout)["policy"]["rules"]
    waits = {each["name"]: "30d from" in each["detail"] for each in previewed["would_go"]}
    assert [waits.get(name) for name in ("old", "dated", "misdated")] == [True, False, None]
    planned = json.loads(fleet.of_cluster("clean", "west", *flags).stdout)["plan"]
    steps = {each["name"]: each["step"] for each in planned}
    assert [steps[name] for name in ("old", "dated", "misdated")] == ["clock", "notice", "wait"]


def test_a_scrape_that_overwrites_the_namespace_changes_no_figure(tmp_path):
    world, recording, scraped = World(), Recording(NOW), {"namespace": "monitoring"}
    recording.add("claimwatch_build_info", 1, (0, 0), **scraped)
    for namespace, days in (("a", 2), ("b", 1), ("busy", 0)):
        world.claim(f"{namespace}/data")
        labels = scraped | {"exported_namespace": namespace}
        recording.add(PODS, 1, (3 * DAY, days * DAY), persistentvolumeclaim="data", **labels)
        recording.add("claimwatch_storage_bytes", 10 + days, (0, 0), use="idle", **labels)
    recording.add("claimwatch_storage_bytes", 5, (0, 0), use="retained", **scraped)
    world.pod("busy/db", "data")
    with recording.prometheus(tmp_path) as prometheus:
        flags = ("--prometheus", prometheus.url, "--now", NOW_TEXT, "-o", "json")
        scanned = cli("scan", "-f", "-", *flags, stdin=world.json())
        rows = json.loads(cli("report", "--all-clusters", "--by=namespace", *flags).stdout)["rows"]
    assert idle_days(scanned) == within_a_step({"a/data": 2, "b/data": 1})
    assert {row["name"]: row["total"]["bytes"] for row in rows} == {"a": 12, "b": 11, "busy": 10, None: 5}
