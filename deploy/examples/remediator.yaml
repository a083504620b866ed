# A dry run: it logs which claims of finished CI runs it would free, and changes none.
remediator:
  enabled: true
  existingSecret: claimwatch-webhook
  policy:
    mode: dry-run
    rules:
      - name: finished-runs
        action: reclaim_claim
        verdicts: [orphaned/run_finished]
        namespaces: ["ci-*"]
        after: 24h
