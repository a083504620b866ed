import subprocess

import pytest

from tests.alerts.routing import EXAMPLE, delivered, groups_sent, start_example
from tests.alerts.shipped import ALERTS
from tests.lab import tools
from tests.lab.wait import eventually, eventually_equal

REMEDIATOR = "claimwatch-remediator"
FEED = {
    "ClaimwatchClaimOrphaned",
    "ClaimwatchClaimUnused",
    "ClaimwatchClaimIdle",
    "ClaimwatchVolumeReleased",
    "ClaimwatchWorkspaceStale",
    "ClaimwatchClaimDeletionBlocked",
}


def amtool(*arguments):
    result = subprocess.run([tools.require("amtool"), *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def labels_of(alert, **more):
    return {"alertname": alert} | ALERTS[alert]["labels"] | more


def test_amtool_accepts_the_example():
    assert "SUCCESS" in amtool("check-config", EXAMPLE)


@pytest.mark.parametrize(
    ("alert", "labels", "receivers"),
    [
        ("ProvisioningOutage", {}, "platform-pager"),
        ("ClaimLost", {"namespace": "ci-1", "owner": "team-data"}, "platform-pager"),
        ("ClaimPending", {"namespace": "ci-1", "owner": "team-data"}, "team-data"),
        ("ClaimPending", {"namespace": "ci-1"}, "team-ci"),
        ("ClaimPending", {"namespace": "shop"}, "platform-tickets"),
        ("ClaimUnused", {"namespace": "shop"}, f"{REMEDIATOR},platform-tickets"),
        ("ClaimOrphaned", {"namespace": "ci-1"}, f"{REMEDIATOR},team-ci"),
        ("WorkspaceStale", {"owner": "team-data"}, f"{REMEDIATOR},team-data"),
        ("WorkspaceRemovalScheduled", {"owner": "team-data"}, "team-data"),
        ("RemediationRaceLost", {}, "platform-pager"),
        ("RemediationHalted", {}, "platform-tickets"),
    ],
)
def test_who_is_told(alert, labels, receivers):
    pairs = [f"{key}={value}" for key, value in labels_of(f"Claimwatch{alert}", **labels).items()]
    assert amtool("config", "routes", "test", f"--config.file={EXAMPLE}", *pairs).strip() == receivers


def test_with_every_alert_firing_only_echoes_are_inhibited_and_the_remediator_is_fed(stack, tmp_path):
    alertmanager, receiver = start_example(stack, tmp_path)
    shared = {
        "namespace": "ci-1",
        "owner": "team-data",
        "storageclass": "fast",
        "cause": "storage",
        "uid": "u",
    }
    echoes = {"ClaimwatchClaimPending", "ClaimwatchNamespaceDeletionBlocked", "ClaimwatchSourceDown"}
    alerts = [labels_of(alert, cluster="east", **shared) for alert in ALERTS]
    alerts += [labels_of(alert, cluster="west", **shared) for alert in echoes]
    assert alertmanager.post("/api/v2/alerts", json=[{"labels": labels} for labels in alerts]).ok

    def inhibited():
        labels = [alert["labels"] for alert in alertmanager.alerts(active="false")]
        return {(each["cluster"], each["alertname"]) for each in labels}

    def names(to):
        return {alert["labels"]["alertname"] for alert in delivered(receiver, to)}

    eventually_equal(inhibited, {("east", alert) for alert in echoes})
    eventually_equal(lambda: names(REMEDIATOR), FEED)
    eventually_equal(lambda: names("team-data") | names("platform-pager"), set(ALERTS))


def test_lost_claims_in_many_namespaces_are_one_page(stack, tmp_path):
    alertmanager, receiver = start_example(stack, tmp_path)
    lost = [labels_of("ClaimwatchClaimLost", namespace=f"team-{n}", storageclass="fast") for n in range(50)]
    assert alertmanager.post("/api/v2/alerts", json=[{"labels": labels} for labels in lost]).ok
    eventually(lambda: any(len(payload["alerts"]) == 50 for payload in receiver.payloads))
    assert len({payload["groupKey"] for payload in receiver.payloads}) == 1


def test_released_volumes_are_a_ticket_for_each_owner_or_else_former_namespace(stack, tmp_path):
    name = "ClaimwatchVolumeReleased"
    teams = {"db-1": "team-data", "db-2": "team-data", "shop": "", "web": "", "": ""}
    alerts = [
        labels_of(name, namespace=namespace, owner=owner, uid=f"{namespace}-{number}")
        for namespace, owner in teams.items()
        for number in range(3)
    ]
    wanted = {("platform-tickets", name, *namespace.split()): 3 for namespace in ("shop", "web", "")}
    wanted |= {(REMEDIATOR, name, *namespace.split()): 3 for namespace in teams}
    eventually_equal(groups_sent(stack, tmp_path, alerts), wanted | {("team-data", name, "team-data"): 6})
