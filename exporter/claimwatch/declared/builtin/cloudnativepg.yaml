platforms:
  - name: cloudnativepg
    resource: clusters.postgresql.cnpg.io
    kind: Cluster
    versions: [v1]
    claim_label: cnpg.io/cluster
    # Hibernation before 1.26 deletes the Cluster, and the claim is then the only copy.
    claim_marks: {cnpg.io/pvcStatus: detached}
