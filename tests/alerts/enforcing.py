"""What the Prometheus Operator does under `enforcedNamespaceLabel: namespace`, as on OpenShift.

The facts are from its pkg/namespacelabeler and pkg/prometheus/promcfg.go. It does not itself run here.
"""

import json
import re

import yaml

from tests.alerts.scenario import Scenario

EXPORTED = {"namespaceLabel": "exported_namespace"}
_SELECTOR = re.compile(r"\b(claimwatch[_:][\w:]+)(?:\{([^}]*)\})?")
_OWN_MATCHER = re.compile(r'\bnamespace\s*[=!~]+\s*"[^"]*",?')


def enforced_rules(groups, namespace):
    """Every selector matches that namespace in place of any other, and every rule has it as a label."""

    def narrow(match):
        return f'{match[1]}{{namespace="{namespace}", {_OWN_MATCHER.sub("", match[2] or "")}}}'

    def enforce(rule):
        labels = rule.get("labels", {}) | {"namespace": namespace}
        return rule | {"expr": _SELECTOR.sub(narrow, rule["expr"]), "labels": labels}

    return [group | {"rules": list(map(enforce, group["rules"]))} for group in groups]


def scrape_job(monitor, server, enforced=False):
    """A ServiceMonitor's job. OpenShift also sets `overrideHonorLabels`, which the chart must not need."""
    (endpoint,) = monitor["spec"]["endpoints"]
    namespace = monitor["metadata"]["namespace"]
    last = [{"target_label": "namespace", "replacement": namespace}] * enforced
    own = json.loads(json.dumps(endpoint["relabelings"]).replace("targetLabel", "target_label"))
    return {
        "job_name": monitor["metadata"]["name"],
        "honor_labels": endpoint["honorLabels"],
        "metrics_path": endpoint["path"],
        "scheme": endpoint["scheme"],
        "static_configs": [{"targets": [server.address], "labels": {"namespace": namespace}}],
        "relabel_configs": own + last,
        "metric_relabel_configs": last,
    }


def as_operator(release, folder, servers, enforced=True):
    """The arguments for a Prometheus that has a release's rules, and scrapes each component at its server."""
    (rules,) = release.all("PrometheusRule")
    groups = rules["spec"]["groups"]
    path = folder / "operator.rules.yaml"
    folder.mkdir(exist_ok=True)
    groups = enforced_rules(groups, rules["metadata"]["namespace"]) if enforced else groups
    path.write_text(yaml.safe_dump({"groups": groups}))
    jobs = [scrape_job(release.one("ServiceMonitor", name), each, enforced) for name, each in servers.items()]
    return {"folder": folder, "rule_files": [path], "config": {"scrape_configs": jobs}}


class EnforcedScenario(Scenario):
    """Takes a timeline as for a plain Prometheus, and expects each namespace in the other label."""

    def scraped(self, target, labels):
        moved = {"exported_namespace" if name == "namespace" else name: v for name, v in labels.items()}
        return moved | target

    def alert_labels(self, alert):
        return self.scraped({"namespace": "monitoring"}, alert)

    def rule_files(self):
        self.settings = (self.settings or {}) | EXPORTED
        files = super().rule_files()
        for path in files:
            groups = yaml.load(path.read_text(), yaml.CSafeLoader)["groups"]
            path.write_text(json.dumps({"groups": enforced_rules(groups, "monitoring")}))
        return files
