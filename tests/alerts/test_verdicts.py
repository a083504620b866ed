"""Every verdict raises the one alert that is meant for it, or none."""

from claimwatch.model.verdicts import Cause, State
from tests.alerts.scenario import DAY
from tests.alerts.shipped import ALERT_OF, ALERTS, causes_of


def test_no_state_or_cause_is_unaccounted_for():
    assert {state for _, state, _ in ALERT_OF} == set(State)
    assert {cause for _, _, cause in ALERT_OF if cause} == set(Cause)


def test_after_a_year_each_verdict_has_raised_its_alert_and_no_other(scenario):
    exporter, expected = scenario.exporter(), []
    for (kind, state, cause), alert in ALERT_OF.items():
        name = f"{kind}-{state}-{cause}"
        exporter.reports(kind, f"{state}/{cause}", -365 * DAY, name=name)
        if alert:
            expected.append(({"alertname": alert, "uid": f"uid-{name}"}, 1))
    scenario.settings = {"outagePods": 100}
    scenario.expect(30, "count by (alertname, uid) (ALERTS)", *expected)
    scenario.check()


def test_the_causes_that_can_be_an_outage(scenario):
    scenario.settings = {"outageClaims": 1}
    exporter = scenario.exporter()
    for cause in causes_of("ClaimwatchClaimPending"):
        exporter.reports("claim", f"pending/{cause}", -DAY, name=cause)
    paged = [({"cause": cause}, 1) for cause in causes_of("ClaimwatchProvisioningOutage")]
    scenario.expect(20, 'count by (cause) (ALERTS{severity="critical", alertstate="firing"})', *paged)
    scenario.check()


def test_only_blocked_work_data_at_risk_and_blindness_page():
    pages = {name for name, rule in ALERTS.items() if rule["labels"]["severity"] == "critical"}
    assert {name.removeprefix("Claimwatch") for name in pages} == {
        "ProvisioningOutage",
        "ClaimLost",
        "NodeStrandsPods",
        "DriverStrandsPods",
        "RemediationRaceLost",
        "ExporterAbsent",
        "ExporterStale",
    }
