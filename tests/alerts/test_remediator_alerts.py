import pytest

from tests.alerts.scenario import DAY, between, identity, outside, page, ticket


@pytest.fixture(autouse=True)
def exporter(scenario):
    return scenario.exporter()


@pytest.mark.parametrize("seen_by", ["exporter", "webhook", "exporter and webhook"])
@pytest.mark.parametrize(
    ("noun", "label", "named", "to_keep"),
    [
        (
            "claim",
            "persistentvolumeclaim",
            "team-a/old",
            "use it, or run `claimwatch keep pvc/old -n team-a`",
        ),
        ("workspace", "workspace", "team-a/old", "use it, or run `claimwatch keep dw/old -n team-a`"),
        ("volume", "persistentvolume", "old", "ask an administrator to run `claimwatch keep pv/old`"),
    ],
    ids=["claim", "workspace", "volume"],
)
def test_a_notice_reaches_the_owner_once_until_it_is_withdrawn(
    scenario, exporter, seen_by, noun, label, named, to_keep
):
    scenario.settings = {"selectors": {"namespaces": 'namespace!="team-a"'}}
    exporter.add("namespace_owner_info", 1, namespace="team-a", owner="data")
    subject = {"namespace": "team-a", label: "old", "uid": "u"}
    for pod, up in {"old": between(0, 14), "new": between(17)}.items():
        if "webhook" in seen_by:
            metric = f"remediation_{noun}_notice_deadline_timestamp_seconds"
            scenario.remediator(pod, up).add(metric, 3 * DAY, between(5, 30), **subject)
        if "exporter" in seen_by:
            seen = {"of": f"{noun}s", "namespace": "team-a", "name": "old", "uid": "u"}
            scenario.exporter(pod, up).add(
                "notice_deadline_timestamp_seconds", 3 * DAY, between(5, 30), **seen
            )
    notice = ticket(f"{noun.title()}RemovalScheduled", **subject, owner="data")
    scenario.stays_quiet(0, 4)
    scenario.fires_throughout(5, 30, notice)
    scenario.stays_quiet(36, 60)
    scenario.says(
        5,
        notice,
        summary=f"A {noun} will be removed unless its owner keeps it.",
        description=f"{noun.title()} {named} will be removed after 1970-01-04 00:00 UTC. "
        f"To keep it, {to_keep} or annotate it with claimwatch.io/keep=true.",
        command=to_keep.split("`")[1].replace("keep", "explain"),
    )
    scenario.check()


def test_a_volumes_notice_reaches_its_owner_after_the_namespace_has_gone(scenario, exporter):
    whose = {"namespace": "gone", "owner": "data", "uid": "u"}
    exporter.add("notice_deadline_timestamp_seconds", 3 * DAY, of="volumes", name="old", **whose)
    scenario.fires(5, ticket("VolumeRemovalScheduled", persistentvolume="old", **whose))
    scenario.check()


def test_a_first_warning_has_its_owner_whichever_group_prometheus_runs_first(scenario, exporter):
    scenario.order.reverse()
    workspace, claim = identity("workspace"), {"namespace": "team-a", "uid": "u"}
    exporter.add("namespace_owner_info", 1, namespace="team-a", owner="data")
    exporter.add("notice_deadline_timestamp_seconds", 3 * DAY, of="claims", name="old", **claim)
    exporter.add("held_workspace_prune_timestamp_seconds", DAY, **workspace)
    scenario.expect(5, 'count_over_time(ALERTS{owner=""}[1h])')
    scenario.fires(
        5,
        ticket("ClaimRemovalScheduled", persistentvolumeclaim="old", owner="data", **claim),
        ticket("HeldWorkspaceAtRisk", owner="data", **workspace),
    )
    scenario.check()


def test_a_halt_is_a_ticket_until_it_is_acknowledged(scenario):
    leader = scenario.remediator(up=outside(7, 8)).add("remediation_halted", 0, rule="fine")
    leader.add("remediation_halted", lambda minute: int(5 <= minute < 30), rule="ci")
    scenario.remediator("standby", leader=0).add("remediation_halted", 0, rule="ci")
    scenario.stays_quiet(0, 9)
    scenario.fires_throughout(10, 29, ticket("RemediationHalted", rule="ci"))
    scenario.stays_quiet(30, 60)
    scenario.check()


@pytest.mark.parametrize("metric", ["overdue_records", "unrecorded_volumes"])
def test_what_stays_unsettled_opens_a_ticket(scenario, metric):
    scenario.remediator().add(f"remediation_{metric}", lambda minute: int(5 <= minute < 50))
    scenario.stays_quiet(0, 34)
    scenario.fires_throughout(35, 49, ticket("RemediationUnsettled"))
    scenario.stays_quiet(50, 60)
    scenario.check()


def test_a_lost_race_pages_for_an_hour(scenario):
    scenario.remediator(up=outside(20, 21)).add("remediation_races_lost_total", lambda m: int(m >= 10))
    scenario.stays_quiet(0, 9)
    scenario.fires_throughout(10, 68, page("RemediationRaceLost"))
    scenario.stays_quiet(71, 120)
    scenario.check()


def test_a_lost_race_keeps_paging_when_the_remediator_is_replaced(scenario):
    scenario.remediator("old", between(0, 12)).add("remediation_races_lost_total", lambda m: int(m >= 10))
    scenario.remediator("new", between(14)).add("remediation_races_lost_total", 0)
    scenario.fires_throughout(10, 68, page("RemediationRaceLost"))
    scenario.check()


def test_the_first_failure_counts_though_its_series_is_new_and_so_does_the_next(scenario):
    labels = {"action": "reclaim_claim", "rule": "ci"}
    failed = labels | {"outcome": "failed", "reason": "api_error"}
    remediator = scenario.remediator(up=outside(30, 38))
    remediator.add("remediation_decisions_total", lambda m: 1 + (m >= 120), between(10), **failed)
    scenario.stays_quiet(0, 9)
    scenario.fires_throughout(10, 68, ticket("RemediationFailing", **labels))
    scenario.stays_quiet(71, 119)
    scenario.fires(120, ticket("RemediationFailing", **labels))
    scenario.check()


def test_refusals_and_actions_are_no_failures(scenario):
    remediator = scenario.remediator()
    for outcome in ("acted", "dry_run", "noticed", "refused"):
        remediator.add("remediation_decisions_total", lambda minute: minute, outcome=outcome, rule="ci")
    scenario.stays_quiet()
    scenario.check()


def test_a_budget_exhausted_hour_after_hour_is_noted_and_one_burst_is_not(scenario):
    scenario.settings = {"thresholds": {"budgetExhausted": "2h"}}
    remediator = scenario.remediator()
    remediator.add("remediation_budget_exhausted", lambda minute: int(minute % 60 < 50), rule="backlog")
    remediator.add("remediation_budget_exhausted", lambda minute: int(minute < 50), rule="burst")
    scenario.stays_quiet(0, 119)
    scenario.fires(120, ticket("RemediationBudgetExhausted", rule="backlog", severity="info"))
    scenario.check()


def test_a_remediator_that_is_gone_or_never_leads_is_a_ticket(scenario):
    scenario.remediator(cluster="gone", up=between(0, 4))
    scenario.remediator(cluster="leaderless", leader=lambda minute: int(minute < 5))
    scenario.remediator("a", cluster="handed-over", up=between(0, 4))
    scenario.remediator("b", cluster="handed-over", leader=lambda minute: int(minute > 6))
    scenario.stays_quiet(0, 19)
    scenario.fires(20, *(ticket("RemediatorAbsent", cluster=name) for name in ("gone", "leaderless")))
    scenario.check()
