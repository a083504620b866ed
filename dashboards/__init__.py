"""The source of claimwatch's Grafana dashboards."""
