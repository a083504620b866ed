"""The rule groups, with `@section.key@` markers where settings go.

The generator and the chart fill in the same markers, so both give the same rules:

    @thresholds.claimPending@           15m
    @thresholds.claimPending.seconds@   900
    @selectors.exporter@                the matchers and a comma, or nothing
"""

from alerts.rules import claims, deletions, exporter, idle, pods, recording, remediator

EXPORTER_GROUPS = [recording.GROUP, claims.GROUP, pods.GROUP, idle.GROUP, deletions.GROUP, exporter.GROUP]
REMEDIATOR_GROUPS = [remediator.GROUP]
