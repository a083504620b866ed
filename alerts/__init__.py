"""The source of claimwatch's Prometheus rules."""
