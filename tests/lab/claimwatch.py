"""claimwatch as its users run it: in a process of its own."""

import functools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.lab.process import Server, free_port

COMMAND = [sys.executable, "-m", "claimwatch"]
VARIABLES = {"KUBECONFIG": os.devnull}
SKIPPING_CLOCK = Path(__file__).with_name("skipping_clock.py")


def environment(overrides=None):
    """The developer's own cluster and settings must never reach a test."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("CLAIMWATCH_", "KUBERNETES_"))}
    return inherited | VARIABLES | (overrides or {})


def run(*arguments, stdin=None, env=None, timeout=120):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, env=environment(env), capture_output=True, text=True, timeout=timeout
    )


def scan(*arguments):
    """The JSON report of everything."""
    result = run("scan", "--all", "-o", "json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@functools.lru_cache(maxsize=5000)
def _samples_in(line):
    """Tests scrape ten times a second, and few lines change."""
    return [sample for family in text_string_to_metric_families(line) for sample in family.samples]


class Metrics:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for line in text.split("\n") for sample in _samples_in(line)]

    def select(self, metric, /, **labels):
        """The samples that have these labels. The claimwatch_ prefix may be left out."""
        names = (metric, f"claimwatch_{metric}")
        return [s for s in self.samples if s.name in names and labels.items() <= s.labels.items()]

    def value(self, metric, /, **labels):
        """The sum of the matching samples, or None if there is none."""
        samples = self.select(metric, **labels)
        return sum(sample.value for sample in samples) if samples else None


class Claimwatch(Server):
    """`serve` or `remediate` on a free port. Use it in a `with`."""

    def __init__(self, folder, *arguments, env=None, wait="/readyz", skips=None):
        """With `skips`, each skip_ahead() lets that many seconds pass at once for the process's timers."""
        port = free_port()
        launcher = [sys.executable, "-P", SKIPPING_CLOCK, skips] if skips else COMMAND
        command = [*launcher, *arguments, "--listen", f"127.0.0.1:{port}"]
        super().__init__(command, Path(folder) / f"claimwatch-{port}.log", port, environment(env))
        if wait:
            self.wait_for_path(wait)

    def skip_ahead(self):
        self.popen.send_signal(signal.SIGUSR1)

    def _read(self, path, **params):
        response = self.get(path, params=params)
        assert response.ok, f"{path}: {response.status_code} {response.text}"
        return response

    def metrics(self):
        return Metrics(self._read("/metrics").text)

    def report(self, **filters):
        return self._read("/api/v1/findings", all="true", **filters).json()

    def finding(self, obj):
        return finding_of(self.report(), obj)

    def verdict(self, obj):
        return verdict_of(self.finding(obj))


def finding_of(report, obj):
    """The report's finding for that object, or None."""
    return next((f for f in report["findings"] if f["uid"] == obj["metadata"]["uid"]), None)


def verdict_of(finding):
    """`state/cause`, or the state alone if it has no cause."""
    return finding and "/".join(filter(None, [finding["state"], finding["cause"]]))
