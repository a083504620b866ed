# For a cluster with no Alertmanager: `claimwatch clean` each hour. In a dry run it only logs its plan.
remediator:
  enabled: true
  schedule: "17 * * * *"
  policy:
    mode: dry-run
    rules:
      - name: finished-runs
        action: reclaim_claim
        verdicts: [orphaned/run_finished, orphaned/run_deleted]
        namespaces: ["ci-*"]
        after: 24h
