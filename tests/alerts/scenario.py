"""Timelines for `promtool test rules`, with one scrape and one evaluation a minute from time 0."""

import json
import subprocess

from alerts.rules import GROUPS
from tests.alerts.shipped import write_rules
from tests.lab import tools

MINUTE, HOUR, DAY = 60, 3600, 86400
END = 125
ALWAYS = range(END + 1)


def between(first, last=END):
    return set(range(first, last + 1))


def outside(first, last):
    return set(ALWAYS) - between(first, last)


def selector(metric, labels):
    return f"{metric}{{{', '.join(f'{key}={json.dumps(value)}' for key, value in labels.items() if value)}}}"


def identity(kind, name="data", namespace="team-a"):
    """The labels that name an object, on its series and on its alerts alike."""
    return {"uid": f"uid-{name}"} | {
        "claim": {"namespace": namespace, "persistentvolumeclaim": name, "storageclass": "fast"},
        "volume": {"persistentvolume": name, "storageclass": "fast"},
        "workspace": {"namespace": namespace, "workspace": name, "platform": "devworkspace"},
        "snapshot": {"namespace": namespace, "volumesnapshot": name},
        "snapshot_content": {"volumesnapshotcontent": name},
        "VolumeSnapshot": {"namespace": namespace, "name": name},
        "ResourceQuota": {"namespace": namespace, "name": name},
        "VolumeAttachment": {"name": name},
        "Pod": {
            "kind": "Pod",
            "namespace": namespace,
            "name": name,
            "persistentvolumeclaim": name,
            "storageclass": "fast",
        },
        "Namespace": {"namespace": name},
    }[kind]


def ticket(name, /, **labels):
    return {"alertname": f"Claimwatch{name}", "severity": "warning"} | labels


def page(name, /, **labels):
    return ticket(name, **labels) | {"severity": "critical"}


class Target:
    """A scraped process. Its series have a ServiceMonitor's labels, and go stale when a scrape fails."""

    def __init__(self, scenario, job, pod, up, cluster):
        self.scenario, self.up = scenario, set(up)
        self.labels = {"job": job, "instance": pod, "pod": pod, "namespace": "monitoring", "cluster": cluster}

    def add(self, metric, value, during=ALWAYS, **labels):
        """`value` is a number, or a function of the minute."""
        present = self.up & set(during)
        values = [
            str(value(minute) if callable(value) else value)
            if minute in present
            else ("stale" if minute - 1 in present else "_")
            for minute in ALWAYS
        ]
        series = selector(
            metric if metric.startswith(("process_", "scrape_")) else f"claimwatch_{metric}",
            self.scenario.scraped(self.labels, labels),
        )
        self.scenario.series.append({"series": series, "values": " ".join(values)})
        return self

    def reports(self, kind, verdict, since, during=ALWAYS, clock="object", name="data", **labels):
        state, _, cause = verdict.partition("/")
        if kind.islower():
            labels = identity(kind, name) | {"state": state, "cause": cause, "clock": clock} | labels
            return self.add(f"{kind}_since_timestamp_seconds", since, during, **labels)
        if kind == "Pod":
            metric = "blocked" if state == "blocked" else "terminating_pod"
            labels = identity(kind, name) | {"cause": cause} | labels
            return self.add(f"{metric}_since_timestamp_seconds", since, during, **labels)
        if kind == "ResourceQuota":
            return self.add(
                "quota_full_since_timestamp_seconds", since, during, **identity(kind, name) | labels
            )
        if state == "failed":
            return self.add(
                "snapshot_failed_since_timestamp_seconds", since, during, **identity(kind, name) | labels
            )
        labels = {"kind": kind, "name": name, "uid": f"uid-{name}", "cause": cause} | labels
        if kind == "VolumeSnapshot":
            labels.setdefault("namespace", "team-a")
        for finalizer in ("example.com/one", "example.com/two"):
            self.add("deletion_blocked_since_timestamp_seconds", since, during, finalizer=finalizer, **labels)
        return self


class Scenario:
    def __init__(self, folder, settings=None):
        self.folder, self.settings = folder, settings
        self.series, self.queries, self.messages = [], [], {}
        self.order = [group["name"] for group in GROUPS]

    def scraped(self, target, labels):
        return target | labels

    def alert_labels(self, alert):
        return dict(alert)

    def rule_files(self):
        return write_rules(self.folder, self.settings)

    def exporter(self, pod="a", up=ALWAYS, cluster="", job="claimwatch"):
        target = Target(self, job, pod, up, cluster).add("build_info", 1, version="1.0.0")
        return target.add("stale_after_seconds", 30 * DAY)

    def remediator(self, pod="r", up=ALWAYS, cluster="", leader=1):
        return Target(self, "claimwatch-remediator", pod, up, cluster).add("remediation_leader", leader)

    def expect(self, minute, expr, *samples):
        """Each sample is (labels, value)."""
        expected = [{"labels": selector("", labels), "value": value} for labels, value in samples]
        self.queries.append({"expr": expr, "eval_time": f"{minute}m", "exp_samples": expected})

    def fires(self, minute, *alerts):
        """These alerts fire at that minute, and no other."""
        samples = ((self.alert_labels(alert), 1) for alert in alerts)
        self.expect(minute, 'sum without (alertstate) (ALERTS{alertstate="firing"})', *samples)

    def fires_throughout(self, first, last, *alerts):
        """These alerts fire at every evaluation from `first` to `last`, and no other at any."""
        self._count_firing(first, last, *((self.alert_labels(alert), last - first + 1) for alert in alerts))

    def stays_quiet(self, first=0, last=60):
        self._count_firing(first, last)

    def _count_firing(self, first, last, *samples):
        # The extra 30 s keep the range's edge off a sample, where Prometheus 2 and 3 differ.
        firing = f'ALERTS{{alertstate="firing"}}[{last - first}m30s]'
        self.expect(last, f"sum without (alertstate) (count_over_time({firing}))", *samples)

    def says(self, minute, alert, **annotations):
        """Call it for each alert of that name that fires at that minute."""
        labels = self.alert_labels(alert)
        expected = self.messages.setdefault((labels.pop("alertname"), minute), [])
        expected.append({"exp_labels": labels, "exp_annotations": annotations})

    def check(self):
        assert self.queries or self.messages, "the scenario expects nothing"
        files = [path.name for path in self.rule_files()]
        test = {
            "interval": "1m",
            "input_series": self.series,
            "promql_expr_test": self.queries,
            "alert_rule_test": [
                {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": alerts}
                for (name, minute), alerts in self.messages.items()
            ],
        }
        path = self.folder / "test.json"
        path.write_text(json.dumps({"rule_files": files, "group_eval_order": self.order, "tests": [test]}))
        result = subprocess.run(
            [tools.require("promtool"), "test", "rules", path], capture_output=True, text=True
        )
        assert result.returncode == 0, (result.stdout + result.stderr)[:6000]
