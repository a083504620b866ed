# Put the first route below above your own, and add the inhibit rules and receivers.
# Use Alertmanager's main configuration: by default an AlertmanagerConfig sees only its own namespace's alerts.
# Replace each example.com receiver with your pager, chat or ticket system.
# Where `namespace` is enforced, an object's own is in `exported_namespace`. This file works with either.
route:
  receiver: platform-tickets
  routes:
    - matchers: ['alertname =~ "Claimwatch.+"']
      receiver: platform-tickets
      group_by: [alertname, cluster, namespace, exported_namespace]
      group_wait: 5m
      group_interval: 1h
      repeat_interval: 1d
      routes:
        # Keep this first and keep `continue`: a route above it would take the remediator's alerts,
        # and without `continue` no person would see them. Drop it if you run no remediator.
        # In a fleet, repeat it for each cluster with a `cluster` matcher and that cluster's receiver.
        - matchers:
            - alertname =~ "ClaimwatchClaimOrphaned|ClaimwatchClaimUnused|ClaimwatchClaimIdle|ClaimwatchClaimDeletionBlocked|ClaimwatchWorkspaceStale|ClaimwatchVolumeReleased"
          receiver: claimwatch-remediator
          continue: true
          group_wait: 30s
          group_interval: 5m
          # The remediator forgets work that it had to put off an hour after the last reminder.
          repeat_interval: 30m

        # Pages go to whoever is on call, never to an owner alone: one for each class, not each namespace.
        - matchers: ['severity = "critical"']
          receiver: platform-pager
          group_by: [alertname, cluster, storageclass]
          group_wait: 30s
          group_interval: 5m
          repeat_interval: 4h

        # Alerts have an `owner` label when the exporter runs with --owner-key.
        - matchers: ['owner = "team-data"']
          receiver: team-data
          group_by: [alertname, cluster, owner]

        # Keep the one of these two that names your namespaceLabel.
        - matchers: ['namespace =~ "ci-.+"']
          receiver: team-ci
          group_by: [alertname, cluster]
        - matchers: ['exported_namespace =~ "ci-.+"']
          receiver: team-ci
          group_by: [alertname, cluster]

        # The remediator's route counts as a match, so the parent's receiver needs a route of its own.
        - receiver: platform-tickets

# Inhibition hides an alert from every receiver. Never make one of the remediator's alerts a target:
# hiding ClaimwatchClaimUnused behind its own notice, say, would keep that claim for ever.
inhibit_rules:
  - source_matchers: ['alertname = "ClaimwatchProvisioningOutage"']
    target_matchers: ['alertname = "ClaimwatchClaimPending"']
    equal: [cluster, storageclass]
  - source_matchers: ['alertname = "ClaimwatchClaimDeletionBlocked"']
    target_matchers: ['alertname = "ClaimwatchNamespaceDeletionBlocked"', 'cause = "storage"']
    equal: [cluster, namespace, exported_namespace]
  - source_matchers: ['alertname =~ "ClaimwatchExporterAbsent|ClaimwatchExporterStale"']
    target_matchers: ['alertname = "ClaimwatchSourceDown"']
    equal: [cluster]

receivers:
  - name: claimwatch-remediator
    webhook_configs:
      # The Service of a release named claimwatch in the namespace claimwatch.
      - url: http://claimwatch-remediator.claimwatch.svc:9754/webhook
        # A larger group could pass the 8 MiB that the remediator accepts, and be refused whole.
        # The rest of such a group is not sent while the first 2000 fire: split it with the route's group_by.
        max_alerts: 2000
        http_config:
          authorization:
            # Where the Prometheus Operator mounts a Secret listed in the Alertmanager's `secrets`.
            credentials_file: /etc/alertmanager/secrets/claimwatch-remediator/token
  - name: platform-pager
    webhook_configs: [{url: "https://pager.example.com/platform"}]
  - name: platform-tickets
    webhook_configs: [{url: "https://tickets.example.com/platform"}]
  - name: team-data
    webhook_configs: [{url: "https://tickets.example.com/data"}]
  - name: team-ci
    webhook_configs: [{url: "https://tickets.example.com/ci"}]
