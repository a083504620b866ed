"""The part of tests/release/surface.yaml that only a running remediator shows."""

import json

from tests.lab.wait import eventually
from tests.release.surface import RELEASED, assert_kept, paths, scraped
from tests.remediate import policies, process


def test_routes_replies_log_metrics_and_history(site, start_remediator):
    subjects = (site.tekton_claim(with_pod=False), site.claim(), site.workspace("ephemeral"))
    server = start_remediator(policies.orphans(), policies.unused(), policies.stale())
    process.wait_for_leader(server)

    def all_are_decided():
        reply = process.post(server, process.group(*map(process.alert_for, subjects)))
        assert_kept("webhook json", [*paths(reply.json()), *paths(process.post(server, {}).json())])
        assert_kept("remediator metrics", scraped(server.metrics().text))
        return "acted/removed" in process.outcomes(server)

    eventually(all_are_decided)
    assert_kept("remediator routes", (path for path in RELEASED["remediator routes"] if server.get(path).ok))
    decision = next(line for line in server.log.splitlines() if line.startswith("{"))
    assert_kept("decision log json", paths(json.loads(decision)))
    assert_kept("history json", paths(json.loads(process.command(site, "history", "-o", "json").stdout)))
