"""Exporter → Prometheus → Alertmanager → remediator → restore, each one the real program."""

import json

from alerts import config, generate
from tests.lab.monitoring import Alertmanager, Prometheus, route_everything_to
from tests.lab.wait import eventually
from tests.remediate import policies, process


def test_a_finished_runs_claim_and_a_stale_workspace_go_and_come_back(
    site, start_claimwatch, start_remediator, stack, tmp_path
):
    claim, supplied = site.tekton_claim(), site.claim()
    workspace, running = site.workspace(), site.workspace(stopped_days_ago=None)
    files, workspace_files = site.files(claim), site.workspace_files(workspace)
    logs = site.api.list("Pod", site.namespace) + site.api.list("PipelineRun", site.namespace)

    exporter = start_claimwatch("serve", "--kubeconfig", site.cluster.kubeconfig, "-n", site.namespace)
    pruning = policies.stale(
        namespace_selector={"tier": "workspaces"}, namespaces=[site.namespace], notice="8s"
    )
    remediator = start_remediator(policies.orphans(after="5s"), pruning)
    route = route_everything_to(f"{remediator.url}/webhook", process.TOKEN)
    alertmanager = stack.enter_context(Alertmanager(tmp_path, route))
    for name, text in generate.rule_files(config.load({"thresholds": {"claimUnused": "0s"}})).items():
        (tmp_path / name).write_text(text)
    targets = {"claimwatch": [exporter.address], "claimwatch-remediator": [remediator.address]}
    prometheus = stack.enter_context(
        Prometheus(tmp_path, targets, tmp_path.glob("*.rules.yaml"), alertmanager)
    )

    def alerts_about(obj):
        firing = [alert["labels"] for alert in prometheus.alerts()]
        return {labels["alertname"] for labels in firing if labels.get("uid") == obj["metadata"]["uid"]}

    def fired(obj):
        query = f'count_over_time(ALERTS{{alertstate="firing", uid="{obj["metadata"]["uid"]}"}}[1h])'
        return {labels["alertname"] for labels, _ in prometheus.query(query)}

    eventually(lambda: site.stages(claim) == site.stages(workspace) == ["removed"], timeout=120)
    assert site.api.reread(claim) is None and site.api.reread(workspace) is None
    assert [site.api.reread(obj)["metadata"]["uid"] for obj in logs] == [
        obj["metadata"]["uid"] for obj in logs
    ]
    eventually(lambda: exporter.verdict(site.volume(claim)) == "released/quarantined")
    eventually(lambda: not alerts_about(claim) and "ClaimwatchWorkspaceStale" not in alerts_about(workspace))
    assert fired(claim) == {"ClaimwatchClaimOrphaned"}
    assert fired(workspace) == {"ClaimwatchWorkspaceStale", "ClaimwatchWorkspaceRemovalScheduled"}
    assert alerts_about(supplied) == {"ClaimwatchClaimUnused"} and site.is_untouched(supplied)
    assert site.api.reread(running)["status"]["phase"] == "Running"

    for kind, obj in (("pvc", claim), ("dw", workspace)):
        result = process.command(site, "restore", f"{kind}/{obj['metadata']['name']}", "-n", site.namespace)
        assert result.returncode == 0, result.stderr
    assert "creator" in result.stdout
    back = site.api.reread(claim)
    assert back["spec"]["volumeName"] == claim["spec"]["volumeName"] and site.is_untouched(back)
    assert site.files(back) == files and site.workspace_files(workspace) == workspace_files
    eventually(lambda: exporter.verdict(back) == "parked/held")
    history = json.loads(process.command(site, "history", "-o", "json").stdout)
    assert [row["state"] for row in history["records"]] == ["restored", "restored"]
