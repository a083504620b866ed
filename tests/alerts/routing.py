"""The Alertmanager example, made to run in a test."""

import yaml

from tests.alerts.shipped import ROOT
from tests.lab.monitoring import Alertmanager, WebhookReceiver

EXAMPLE = ROOT / "alerts/alertmanager.example.yaml"


def _hurry(route):
    route |= {"group_wait": "1s", "group_interval": "1s"}
    for child in route.get("routes", []):
        _hurry(child)


def start_example(stack, folder):
    """Its routes and inhibitions as shipped, with short waits and every receiver sent to one recorder."""
    receiver = stack.enter_context(WebhookReceiver())
    config = yaml.safe_load(EXAMPLE.read_text())
    _hurry(config["route"])
    (folder / "token").write_text("secret")
    for entry in config["receivers"]:
        (webhook,) = entry["webhook_configs"]
        webhook["url"] = receiver.url
        if "http_config" in webhook:
            webhook["http_config"]["authorization"]["credentials_file"] = str(folder / "token")
    return stack.enter_context(Alertmanager(folder, config)), receiver


def delivered(receiver, to, status="firing"):
    payloads = [payload for payload in list(receiver.payloads) if payload["receiver"] == to]
    return [alert for payload in payloads for alert in payload["alerts"] if alert["status"] == status]
