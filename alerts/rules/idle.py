"""Storage that costs money and does nothing. None of it pages."""

from alerts.rules.build import (
    AGE,
    ALWAYS_IDLE,
    CLAIM,
    VOLUME,
    WORKSPACE,
    age,
    bridged,
    exported,
    lasting,
    object_alert,
)

HELD = f"last_over_time({exported('workspace_hold_info')}[@windows.restartGap@])"
PRUNABLE_FROM = bridged(exported("held_workspace_prune_timestamp_seconds", "@selectors.namespaces@"))
STALE_AFTER = f"max by (cluster) (last_over_time({exported('stale_after_seconds')}[@windows.restartGap@]))"
PARKED_FOR = age(CLAIM, "claim", 'state="parked"')
SPARE = lasting(CLAIM, "claim", f'state="parked", cause=~"{ALWAYS_IDLE}"', "claimIdle")

GROUP = {
    "name": "claimwatch-idle",
    "rules": [
        object_alert(
            "ClaimwatchClaimOrphaned",
            CLAIM,
            lasting(CLAIM, "claim", 'state="orphaned"', "claimOrphaned"),
            summary="A claim was left behind by a run or workspace that is over.",
            predicate=f"has been orphaned for at least {AGE}",
        ),
        object_alert(
            "ClaimwatchClaimUnused",
            CLAIM,
            lasting(CLAIM, "claim", 'state="unused"', "claimUnused"),
            summary="Nothing is known to use a claim.",
            predicate=f"has been unused for at least {AGE}",
        ),
        object_alert(
            "ClaimwatchClaimIdle",
            CLAIM,
            f"{SPARE}\nor\n{PARKED_FOR} >= on (cluster) group_left () {STALE_AFTER}",
            summary="Something keeps a claim, but no pod has used it for a long time.",
            predicate=f"has had no pod for at least {AGE}",
        ),
        object_alert(
            "ClaimwatchWorkspaceStale",
            WORKSPACE,
            lasting(WORKSPACE, "workspace", 'state="stale"', "workspaceStale")
            + f"\nunless on (cluster, uid) {HELD}",
            summary="A workspace has been stopped for a long time.",
            predicate=f"has been stopped for {AGE}",
            by_cause=False,
        ),
        object_alert(
            "ClaimwatchHeldWorkspaceAtRisk",
            WORKSPACE,
            f"min by ({WORKSPACE.labels}) (\n  {PRUNABLE_FROM}\n)"
            " <= time() + @thresholds.pruneWarning.seconds@",
            summary="The DevWorkspace Operator's pruner is about to delete a workspace that is held.",
            predicate="is held, but the operator's pruner ignores holds and may delete it "
            "from {{ $value | humanizeTimestamp }}",
            by_cause=False,
        ),
        object_alert(
            "ClaimwatchVolumeReleased",
            VOLUME,
            lasting(VOLUME, "volume", 'state="released", cause="retained"', "volumeReleased"),
            summary="A retained volume has no claim.",
            predicate=f"has been Released for at least {AGE}",
        ),
    ],
}
