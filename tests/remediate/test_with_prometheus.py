"""`clean` with the history of a real Prometheus, and what the report says of its work."""

import csv
import json

import pytest
from yarl import URL

from claimwatch.model.errors import ClaimwatchError
from claimwatch.model.units import parse_time
from claimwatch.prometheus.client import Prometheus
from tests.lab import claimwatch
from tests.lab.recording import PODS, Recording
from tests.remediate import policies
from tests.remediate.cleaning import clean, name_of, planned
from tests.remediate.site import KEEP
from tests.unit.world import DAY, PRICES, cli

HOUR = 3600


@pytest.fixture
def history(site, stack, tmp_path):
    """Records the days to come, in which each named claim has a pod for the hour before its day."""

    def record(days, uses):
        recording, where = Recording(site.clock() + days * DAY), {"namespace": site.namespace}
        recording.add(PODS, 1, ((days + 1) * DAY, 0), persistentvolumeclaim="always-mounted", **where)
        for name, day in uses.items():
            end = (days - day) * DAY
            recording.add(PODS, 1, (end + HOUR, end), persistentvolumeclaim=name, **where)
        return Prometheus(URL(stack.enter_context(recording.prometheus(tmp_path)).url), timeout=60)

    return record


def test_a_use_that_only_history_shows_starts_the_clock_the_notice_and_the_window_again(site, history):
    claims = {name: site.claim(name) for name in ("in-clock", "in-notice", "in-window", "never")}
    prometheus = history(20, {"in-clock": 1, "in-notice": 3, "in-window": 8})
    rule = policies.unused(after="2d")

    def steps_after(wait):
        site.clock.advance(wait)
        return clean(site, rule, prometheus=prometheus).steps

    assert steps_after("0s") == dict.fromkeys(claims, "clock")
    assert steps_after("2d1m") == dict.fromkeys(claims, "notice") | {"in-clock": "clock"}
    site.clock.advance("3d1m")
    assert planned(site, rule).steps["in-notice"] == "remove"  # as it would be with no history
    assert steps_after("0s") == {
        "in-clock": "notice",
        "in-notice": "clock",
        "in-window": "remove",
        "never": "remove",
    }
    assert "NoticeWithdrawn" in site.events(claims["in-notice"]) and site.is_untouched(claims["in-notice"])

    for name in ("in-window", "never"):
        site.wait_until_released(claims[name])
    steps = steps_after("7d1m")
    assert (steps.get("in-window"), steps["never"]) == (None, "purge")
    assert site.is_quarantined(claims["in-window"])
    assert steps_after("3d5m")["in-window"] == "purge"  # a use is rounded up to five minutes


def test_months_of_idleness_in_history_bring_no_removal_forward(site, history):
    claim, prometheus, rule = site.claim("old"), history(130, {"old": 1}), policies.unused(after="30d")
    site.clock.advance("95d10m")
    flags = ("-n", site.namespace, "--kubeconfig", site.cluster.kubeconfig, "--prometheus", prometheus.url)
    (finding,) = json.loads(cli("scan", *flags, "-o", "json").stdout)["findings"]
    assert (finding["clock"], (site.clock() - parse_time(finding["since"])) // DAY) == ("history", 94)
    assert "(≥ 94d), at least, by what Prometheus" in " ".join(
        cli("explain", "pvc/old", *flags).stdout.split()
    )

    for wait, steps in (
        ("0s", {"old": "clock"}),
        ("29d", {}),
        ("1d1m", {"old": "notice"}),
        ("2d23h", {}),
        ("2h", {"old": "remove"}),
    ):
        assert site.is_untouched(claim)
        site.clock.advance(wait)
        assert clean(site, rule, prometheus=prometheus).steps == steps


def test_a_use_of_a_workspaces_claim_starts_its_wait_again(site, history):
    used, idle = (site.workspace() for _ in range(2))
    prometheus = history(4, {f"storage-{used['status']['devworkspaceId']}": 1})
    clean(site, policies.stale(), prometheus=prometheus)
    site.clock.advance("3d1m")
    run = planned(site, policies.stale(), prometheus=prometheus)
    assert (run.steps, run.left) == ({name_of(idle): "remove"}, {name_of(used): "too_early"})


def test_the_command_heeds_history_and_stops_when_there_is_none(site, history, tmp_path):
    used, idle = (site.tekton_claim(with_pod=False) for _ in range(2))
    prometheus, rule = history(1, {name_of(used): 0.5 * HOUR / DAY}), policies.orphans(after="24h")
    (policy := tmp_path / "policy.yaml").write_text(site.policy_text(rule))
    access = ("--state-namespace", site.state, "--kubeconfig", site.kubeconfig)
    command = ("clean", "--yes", "--policy", policy, *access, "--prometheus", prometheus.url.with_user("me"))

    result = claimwatch.run(*command, "--prometheus-cluster=mistyped")
    (line,) = result.stderr.splitlines()
    assert result.returncode == 2 and "has no current series" in line and "Nothing was changed" in line
    assert site.is_untouched(idle) and not site.api.list("Lease", site.state)

    result = claimwatch.run(*command)
    assert result.returncode == 0 and site.is_untouched(used) and site.is_quarantined(idle), result.stderr
    assert f" --prometheus={prometheus.url} " in result.stdout  # in the command for the next run

    site.clock.advance("2d")
    with pytest.raises(ClaimwatchError, match="has no current series"):
        planned(site, rule, prometheus=prometheus)


def test_the_report_counts_what_a_purge_has_freed_and_not_what_is_still_kept(site, due):
    site.tekton_claim()
    assert sorted(clean(site, policies.orphans()).steps.values()) == ["purge", "remove"]
    site.wait_until_destroyed(due)
    clean(site, policies.orphans())
    access = ("--state-namespace", site.state, "--kubeconfig", site.cluster.kubeconfig)
    command = ("report", "--savings", "--by=namespace", "--prices", PRICES, *access)
    assert "Freed by clean-up in the last 30d: 1 GiB, which saves 0.10 USD a month." in cli(*command).stdout
    (row,) = csv.DictReader(cli(*command, "-o", "csv").stdout.splitlines())
    assert (row["namespace"], row["saved_bytes"], row["saved_cost"]) == (site.namespace, str(2**30), "0.1000")


def test_the_report_still_says_who_held_a_disk_and_why_once_its_claim_is_gone(site):
    kept, lifted = (site.claim(storage_class=site.retaining) for _ in range(2))
    for claim in (kept, lifted):
        site.annotate(claim, {KEEP: "2040-01-01", f"{KEEP}-by": "legal", f"{KEEP}-reason": "audit"})
    clean(site, policies.orphans())
    site.annotate(lifted, {KEEP: None})
    site.drop(kept)
    clean(site, policies.orphans())
    (held,) = json.loads(cli("report", "--kubeconfig", site.cluster.kubeconfig, "-o", "json").stdout)["held"]
    facts = [held[key] for key in ("name", "held_by", "held_because", "held_until")]
    assert facts == [kept["spec"]["volumeName"], "legal", "audit", "2040-01-02T00:00:00Z"]
    assert "legal" not in site.volume(lifted)["metadata"]["annotations"].values()
