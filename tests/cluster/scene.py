"""An exporter behind the proxy, claims whose verdicts a fault could spoil, and what must hold of them."""

import itertools
import re
import time
from collections import Counter

from claimwatch.cluster.api.discovery import POLL_INTERVAL
from tests.cluster.support import (
    exported_verdict,
    read_rules,
    run_claim_name,
    sources_down,
    stopped_workspace,
    verdicts,
)
from tests.lab import claimwatch, objects
from tests.lab.api import account_user
from tests.lab.claimwatch import finding_of, verdict_of
from tests.lab.proxy import Proxy
from tests.lab.wait import eventually, eventually_equal

ACCOUNT = "claimwatch"


def is_probe(request):
    """It asks only for the cluster's current version, before a watch is resumed."""
    return request.query.get("fieldSelector", "").startswith("metadata.name=")


class Scene:
    """The control plane is bare, so the claims' phases are written here."""

    def __init__(self, cluster, stack, start_claimwatch, *flags, **options):
        self.cluster, self.api = cluster, cluster.api
        self.namespace = self.api.namespace()
        self.user = account_user(ACCOUNT, self.namespace)
        self.role = self.api.grant(self.user, read_rules())
        self.token_file = cluster.folder / f"{self.namespace}.token"
        self.token_file.write_text(self.api.token(ACCOUNT, self.namespace))
        self.proxy = stack.enter_context(Proxy(cluster))
        self._populate()
        kubeconfig = cluster.write_kubeconfig({"tokenFile": str(self.token_file)}, self.proxy.url)
        arguments = ["serve", "--kubeconfig", kubeconfig, "--log-level=debug", *flags]
        self.exporter = start_claimwatch(*arguments, **options)
        self._start_idle_clock()
        eventually(lambda: any(watch.status == 200 for watch in self.proxy.requests("pods", watch=True)))
        self.began = time.monotonic()

    def claim(self, name, **extra):
        return self.api.create(objects.claim(name, self.namespace, status={"phase": "Bound"}, **extra))

    def pod(self, claim):
        return self.api.create(objects.pod(claim, self.namespace, [claim], "Running"))

    def _populate(self):
        self._pods = {name: self.pod(name) for name in ("idle", "abandoned", "wanted-all-along")}
        self.idle, self.abandoned, _ = map(self.claim, self._pods)
        self.api.create(stopped_workspace("ide", self.namespace, days=40))
        self.claim("claim-devworkspace")
        run = self.api.create(objects.pipeline_run("build", self.namespace, ended=objects.ago(days=1)))
        self.orphan = self.claim(run_claim_name(run), ownerReferences=objects.owned_by(run))
        self.revived = self.claim("revived")

    def _start_idle_clock(self):
        self.api.delete(self._pods["idle"], force=True)
        eventually_equal(lambda: self.verdict(self.idle), "unused/unreferenced")
        assert self.exporter.finding(self.idle)["clock"] == "observed"
        assert self.exporter.verdict(self.orphan) == "orphaned/run_finished"
        self._clocks = self._idle_clocks()

    def _idle_clocks(self):
        metrics = self.exporter.metrics()
        uids = [claim["metadata"]["uid"] for claim in (self.idle, self.orphan)]
        return [metrics.select("claim_since_timestamp_seconds", uid=uid) for uid in uids]

    def _ever_garbage(self):
        """The log has every verdict, also one too brief for a scrape to catch."""
        said = rf"PersistentVolumeClaim {self.namespace}/(\S+) is (?:unused|orphaned)"
        return set(re.findall(said, self.exporter.log))

    def change_pods(self):
        """One pod goes and two come, of which one is for a new claim."""
        self.api.delete(self._pods["abandoned"], force=True)
        self.pod("revived")
        self.pod("wanted-since")
        self.claim("wanted-since")

    def skip_ahead(self):
        """Between two polls of discovery, because a skip times out any request that is under way."""

        def is_between_polls():
            requests = self.proxy.requests()
            quiet_for = time.monotonic() - requests[-1].time
            return all(request.status for request in requests) and 1 < quiet_for < POLL_INTERVAL / 2

        eventually(is_between_polls)
        self.exporter.skip_ahead()

    def verdict(self, obj):
        return exported_verdict(self.exporter, obj)

    def _claim_counts(self):
        samples = self.exporter.metrics().select("claims")
        counts = Counter()
        for sample in samples:
            counts[sample.labels["namespace"], verdict_of(sample.labels)] += sample.value
        return +counts

    def assert_blind(self, *resources):
        eventually(lambda: set(resources) <= sources_down(self.exporter))
        idle_claims = (self.idle, self.orphan, self.revived)
        eventually_equal(lambda: set(map(self.verdict, idle_claims)), {"unknown/source_down"})
        metrics = self.exporter.metrics()
        assert all(metrics.value("source_errors_total", resource=resource) for resource in resources)

    def retry_gaps(self, resource):
        """The seconds between attempts since the fault began."""
        requests = self.proxy.requests(resource, since=self.began)
        times = [request.time for request in requests if not (is_probe(request) and request.status == 200)]
        return [later - earlier for earlier, later in itertools.pairwise(times)]

    def assert_backs_off(self, resource):
        """Within a few attempts the delay has grown to three times the first, and the source stays down."""
        synced = self._last_sync(resource)

        def first_long_gap():
            return next((n for n, gap in enumerate(self.retry_gaps(resource), 1) if gap >= 1.5), None)

        assert eventually(first_long_gap) <= 6, self.retry_gaps(resource)
        assert resource in sources_down(self.exporter)
        assert self._last_sync(resource) == synced

    def _last_sync(self, resource):
        return self.exporter.metrics().value("source_last_sync_timestamp_seconds", resource=resource)

    def assert_recovers(self):
        self.proxy.fault = None
        fresh = claimwatch.scan("--kubeconfig", self.cluster.kubeconfig)
        assert verdict_of(finding_of(fresh, self.idle)) == "unused/unreferenced"
        eventually_equal(lambda: sources_down(self.exporter), set(), timeout=90)
        claims = [finding for finding in fresh["findings"] if finding["kind"] == "PersistentVolumeClaim"]
        eventually_equal(self._claim_counts, Counter((f["namespace"], verdict_of(f)) for f in claims))
        assert self._idle_clocks() == self._clocks
        eventually_equal(lambda: verdicts(self.exporter.report()), verdicts(fresh))
        garbage = self._ever_garbage()
        assert "idle" in garbage
        assert not garbage & {"wanted-all-along", "wanted-since", "claim-devworkspace"}, garbage
        assert "Traceback" not in self.exporter.log
