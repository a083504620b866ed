"""`claimwatch remediate` as the chart runs it, and Alertmanager's side of the conversation."""

import json

from tests.lab import claimwatch
from tests.lab.api import unique
from tests.lab.wait import eventually

TOKEN = "a-token-for-tests"


def alert_for(obj, status="firing", **labels):
    metadata = obj["metadata"]
    label = "workspace" if obj["kind"] == "DevWorkspace" else obj["kind"].lower()
    identity = {label: metadata["name"]} | {
        key: metadata[key] for key in ("namespace", "uid") if key in metadata
    }
    return {"status": status, "labels": {"alertname": "Any"} | identity | labels, "annotations": {}}


def group(*alerts):
    return {
        "version": "4",
        "status": "firing",
        "truncatedAlerts": 3,
        "added_later": {},
        "alerts": list(alerts),
    }


def post(server, body, token=TOKEN):
    data = json.dumps(body) if isinstance(body, dict) else body
    return server.post("/webhook", data=data, headers={"Authorization": f"Bearer {token}"} if token else {})


def outcomes(server):
    lines = [
        json.loads(line) for line in server.log.splitlines() if line.startswith("{") and line.endswith("}")
    ]
    return [f"{line['decision']}/{line['reason']}" for line in lines]


def is_leader(server):
    return server.metrics().value("remediation_leader") == 1


def arguments(site, folder, *rules, mode="enforce"):
    policy, token = folder / f"{unique('policy')}.yaml", folder / "token"
    policy.write_text(site.policy_text(*rules, mode=mode))
    token.write_text(TOKEN + "\n")
    files = ["--policy", policy, "--token-file", token, "--kubeconfig", site.kubeconfig]
    return ["remediate", *map(str, files), "--state-namespace", site.state]


def wait_for_leader(*servers):
    return eventually(lambda: next(filter(is_leader, servers), None))


def command(site, *words):
    """`restore` or `history`, run by someone who has only the chart's restorer roles."""
    return claimwatch.run(*words, "--state-namespace", site.state, "--kubeconfig", site.restorer_kubeconfig)
