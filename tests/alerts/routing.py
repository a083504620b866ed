"""The Alertmanager example, made to run in a test."""

import yaml

from tests.alerts.shipped import ROOT
from tests.lab.monitoring import Alertmanager, WebhookReceiver

EXAMPLE = ROOT / "alerts/alertmanager.example.yaml"


def _hurry(route):
    route |= {"group_wait": "1s", "group_interval": "1s"}
    for child in route.get("routes", []):
        _hurry(child)


def start_example(stack, folder, remediator=None, token="secret"):
    """Its routes and inhibitions as shipped, with short waits. One recorder stands for the receivers."""
    receiver = stack.enter_context(WebhookReceiver())
    config = yaml.safe_load(EXAMPLE.read_text())
    _hurry(config["route"])
    (folder / "token").write_text(token)
    for entry in config["receivers"]:
        (webhook,) = entry["webhook_configs"]
        webhook["url"] = receiver.url
        if "http_config" in webhook:
            webhook["http_config"]["authorization"]["credentials_file"] = str(folder / "token")
            webhook["url"] = f"{remediator.url}/webhook" if remediator else receiver.url
    return stack.enter_context(Alertmanager(folder, config)), receiver


def delivered(receiver, to, status="firing"):
    payloads = [payload for payload in list(receiver.payloads) if payload["receiver"] == to]
    return [alert for payload in payloads for alert in payload["alerts"] if alert["status"] == status]


def groups_sent(stack, folder, alerts):
    """Gives the size of each notification, by its receiver and the values that it is grouped by."""
    alertmanager, receiver = start_example(stack, folder)
    assert alertmanager.post("/api/v2/alerts", json=[{"labels": labels} for labels in alerts]).ok
    return lambda: {
        (payload["receiver"], *sorted(payload["groupLabels"].values())): len(payload["alerts"])
        for payload in list(receiver.payloads)
    }
