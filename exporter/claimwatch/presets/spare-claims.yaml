# Claims that only a scale-up or a retry would use: of StatefulSets that have shrunk, and of Argo Workflows that
# have ended. That includes a claim that such a Workflow only borrowed.
mode: dry-run
rules:
  - name: surplus-replicas
    action: reclaim_claim
    verdicts: [parked/surplus_replica]
    namespaces: ["*", "!kube-*", "!prod", "!prod-*"]
    after: 30d
    notice: 14d
    keep_for: 30d
  - name: ended-workflows
    action: reclaim_claim
    verdicts: [parked/run_ended]
    namespaces: ["*", "!kube-*", "!prod", "!prod-*"]
    after: 14d
    notice: 3d
    budget: {per_hour: 100}
