"""One series per object, whatever the replicas, restarts and failed scrapes behind it.

These rules read their own previous result. `last_over_time` would bridge gaps too, but it would keep
a fixed problem firing, and would carry an idle time across a use that the exporter did see.
"""

from alerts.rules.build import (
    CLAIM,
    CONTENT,
    JUDGED_SNAPSHOT,
    NEVER_IDLE,
    OWNERS,
    POD,
    SNAPSHOT,
    VOLUME,
    WORKSPACE,
    Rule,
    Subject,
    exported,
    kept_while_unscraped,
    nested,
    record,
)
from alerts.rules.notices import DATES
from alerts.rules.quotas import QUOTA
from claimwatch.model.verdicts import CRASHES

BLOCKED = "claimwatch:deletion_blocked_since_timestamp_seconds"


def _since(kind: str, subject: Subject, matchers: str) -> Rule:
    metric = f"{kind}_since_timestamp_seconds"
    recorded = f"claimwatch:{metric}"
    labels = f"{subject.labels}, state, cause"
    known = exported(metric, f'{matchers}, clock!="startup"')
    lower_bound = exported(metric, f'{matchers}, clock="startup"')
    unknown = exported(metric, 'state="unknown"')
    return record(
        recorded,
        f"""\
# A known time wins. Of two, the later: that replica saw a use which the other missed.
max by ({labels}) (
  {known}
)
or
# A restarted exporter knows only its own start, so an earlier time is carried forward.
min by ({labels}) (
  {lower_bound}
  or
  ({recorded} and on ({labels})
    {lower_bound})
)
or
# The last result stands for a short while if no replica answers...
{kept_while_unscraped(recorded)}
or on ({labels})
# ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
(
  {recorded} and on (cluster, uid) (
    {unknown}
    unless on (cluster, uid)
    {unknown} offset @windows.restartGap@
  )
)""",
    )


def _blocked() -> Rule:
    def of(kind: str, labels: str, cause: str = ".*") -> str:
        series = exported("deletion_blocked_since_timestamp_seconds", f'kind="{kind}", cause=~"{cause}"')
        return f"min by ({labels}) ({series})"

    # Cluster-scoped kinds drop `namespace`: a ServiceMonitor fills it with the exporter's own.
    labels = "cluster, kind, name, uid, cause"
    # Each of a snapshot's finalizers has its own cause, and only the first that applies is its verdict.
    causes = ("restore_pending", "controller", "foreign_finalizer")
    parts = [
        nested(
            "\nor on (cluster, uid)\n".join(of("VolumeSnapshot", f"{labels}, namespace", c) for c in causes)
        ),
        of("VolumeAttachment", labels),
        f'label_replace(\n  {of("Namespace", labels)},\n  "namespace", "$1", "name", "(.*)"\n)',
        kept_while_unscraped(BLOCKED),
    ]
    return record(BLOCKED, "\nor\n".join(parts))


def _dated(kind: str, labels: str) -> Rule:
    """For a time that the cluster itself records."""
    metric = f"{kind}_since_timestamp_seconds"
    current = f"min by ({labels}) ({exported(metric)})"
    return record(f"claimwatch:{metric}", f"{current}\nor\n{kept_while_unscraped(f'claimwatch:{metric}')}")


def _blocked_pods() -> Rule:
    metric, labels = "blocked_since_timestamp_seconds", f"{POD.labels}, cause"
    recorded, crashing = f"claimwatch:{metric}", f'cause=~"{"|".join(CRASHES)}"'
    return record(
        recorded,
        f"""\
min by ({labels}) (
  {exported(metric)}
  or
  # A restarted exporter may not know when the crashes began, so an earlier time is carried forward.
  (last_over_time({recorded}{{{crashing}}}[@windows.restartGap@]) and on ({labels})
    {exported(metric)})
)
or
{kept_while_unscraped(recorded)}""",
    )


def _owners() -> Rule:
    # Replicas can disagree for a moment, and two owners for a namespace would fail every join.
    current = f"max by (cluster, namespace, owner) ({exported('namespace_owner_info')})"
    return record(OWNERS, f"topk by (cluster, namespace) (1, {current})\nor\n{kept_while_unscraped(OWNERS)}")


GROUP = {
    "name": "claimwatch-recording",
    "rules": [
        # Groups run in any order, so an alert that read no rule of this one could fire without its owner.
        _owners(),
        *DATES,
        _since(
            "claim",
            CLAIM,
            f'state=~"pending|lost|terminating|orphaned|unused|parked|in_use", cause!~"{NEVER_IDLE}"',
        ),
        _since("volume", VOLUME, 'state=~"released|terminating"'),
        _since("workspace", WORKSPACE, 'state=~"stale|terminating"'),
        _since("snapshot", JUDGED_SNAPSHOT, 'state=~"pending|unused"'),
        _since(
            "snapshot_content",
            CONTENT,
            'state=~"released|terminating", cause!~"retained|quarantined|snapshot"',
        ),
        _blocked(),
        _blocked_pods(),
        _dated("terminating_pod", f"{POD.labels}, cause"),
        _dated("quota_full", QUOTA.labels),
        _dated("snapshot_failed", SNAPSHOT.labels),
    ],
}
