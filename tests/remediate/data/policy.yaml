mode: dry-run
rules:
  - name: ci
    action: reclaim_claim
    verdicts: [orphaned/*]
    namespaces: ["team-*"]
    after: 24h
    budget: {per_hour: 20, bytes_per_hour: 2Ti}
    halt_above: 50%
  - name: idle
    action: prune_workspace
    verdicts: [stale]
    namespaces: [team-a]
    after: 60d
    notice: 7d
    snapshot_class: csi-snapshots
