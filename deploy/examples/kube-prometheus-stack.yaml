# For kube-prometheus-stack installed as the release "kube-prometheus-stack" in the namespace "monitoring".
# Its Prometheus silently ignores whatever lacks its own release's name in the `release` label.
serviceMonitor:
  enabled: true
  labels:
    release: kube-prometheus-stack
prometheusRule:
  enabled: true
  labels:
    release: kube-prometheus-stack
dashboards:
  enabled: true
  namespace: monitoring
networkPolicy:
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
      podSelector:
        matchExpressions:
          - key: app.kubernetes.io/name
            operator: In
            values: [prometheus, alertmanager]
