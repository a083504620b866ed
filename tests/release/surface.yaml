# What release 0.1.0 offered. People's scripts, rules and values depend on it, so no entry is ever taken out.

commands:
- -h
- --help
- --version
- serve
- serve --listen
- serve $CLAIMWATCH_LISTEN
- serve --page
- serve --no-page
- serve $CLAIMWATCH_PAGE
- serve --max-series
- serve $CLAIMWATCH_MAX_SERIES
- serve --watch-timeout
- serve $CLAIMWATCH_WATCH_TIMEOUT
- serve --owner-key
- serve $CLAIMWATCH_OWNER_KEY
- serve -f
- serve --file
- serve $CLAIMWATCH_FILE
- serve --demo
- serve $CLAIMWATCH_DEMO
- serve -n
- serve --namespace
- serve $CLAIMWATCH_NAMESPACE
- serve --now
- serve $CLAIMWATCH_NOW
- serve --stale-after
- serve $CLAIMWATCH_STALE_AFTER
- serve --kubeconfig
- serve $CLAIMWATCH_KUBECONFIG
- serve --context
- serve $CLAIMWATCH_CONTEXT
- serve --log-level
- serve --log-level debug
- serve --log-level info
- serve --log-level warning
- serve --log-level error
- serve $CLAIMWATCH_LOG_LEVEL
- scan
- scan --all
- scan $CLAIMWATCH_ALL
- scan -o
- scan --output
- scan --output table
- scan --output json
- scan --output csv
- scan $CLAIMWATCH_OUTPUT
- scan --fail-on
- scan $CLAIMWATCH_FAIL_ON
- scan --policy
- scan $CLAIMWATCH_POLICY
- scan -f
- scan --file
- scan $CLAIMWATCH_FILE
- scan --demo
- scan $CLAIMWATCH_DEMO
- scan -n
- scan --namespace
- scan $CLAIMWATCH_NAMESPACE
- scan --now
- scan $CLAIMWATCH_NOW
- scan --stale-after
- scan $CLAIMWATCH_STALE_AFTER
- scan --kubeconfig
- scan $CLAIMWATCH_KUBECONFIG
- scan --context
- scan $CLAIMWATCH_CONTEXT
- scan --log-level
- scan --log-level debug
- scan --log-level info
- scan --log-level warning
- scan --log-level error
- scan $CLAIMWATCH_LOG_LEVEL
- explain
- explain -f
- explain --file
- explain $CLAIMWATCH_FILE
- explain --demo
- explain $CLAIMWATCH_DEMO
- explain -n
- explain --namespace
- explain $CLAIMWATCH_NAMESPACE
- explain --now
- explain $CLAIMWATCH_NOW
- explain --stale-after
- explain $CLAIMWATCH_STALE_AFTER
- explain --kubeconfig
- explain $CLAIMWATCH_KUBECONFIG
- explain --context
- explain $CLAIMWATCH_CONTEXT
- explain --log-level
- explain --log-level debug
- explain --log-level info
- explain --log-level warning
- explain --log-level error
- explain $CLAIMWATCH_LOG_LEVEL
- dump
- dump -f
- dump --file
- dump $CLAIMWATCH_FILE
- dump --demo
- dump $CLAIMWATCH_DEMO
- dump -n
- dump --namespace
- dump $CLAIMWATCH_NAMESPACE
- dump --now
- dump $CLAIMWATCH_NOW
- dump --stale-after
- dump $CLAIMWATCH_STALE_AFTER
- dump --kubeconfig
- dump $CLAIMWATCH_KUBECONFIG
- dump --context
- dump $CLAIMWATCH_CONTEXT
- dump --log-level
- dump --log-level debug
- dump --log-level info
- dump --log-level warning
- dump --log-level error
- dump $CLAIMWATCH_LOG_LEVEL
- dump --owner-key
- dump $CLAIMWATCH_OWNER_KEY
- remediate
- remediate --policy
- remediate $CLAIMWATCH_POLICY
- remediate --token-file
- remediate $CLAIMWATCH_TOKEN_FILE
- remediate --state-namespace
- remediate $CLAIMWATCH_STATE_NAMESPACE
- remediate --listen
- remediate $CLAIMWATCH_LISTEN
- remediate --tls-cert-file
- remediate $CLAIMWATCH_TLS_CERT_FILE
- remediate --tls-key-file
- remediate $CLAIMWATCH_TLS_KEY_FILE
- remediate --stale-after
- remediate $CLAIMWATCH_STALE_AFTER
- remediate --kubeconfig
- remediate $CLAIMWATCH_KUBECONFIG
- remediate --context
- remediate $CLAIMWATCH_CONTEXT
- remediate --log-level
- remediate --log-level debug
- remediate --log-level info
- remediate --log-level warning
- remediate --log-level error
- remediate $CLAIMWATCH_LOG_LEVEL
- restore
- restore -n
- restore --namespace
- restore $CLAIMWATCH_NAMESPACE
- restore --state-namespace
- restore $CLAIMWATCH_STATE_NAMESPACE
- restore --as
- restore $CLAIMWATCH_AS
- restore --uid
- restore $CLAIMWATCH_UID
- restore --hold-for
- restore $CLAIMWATCH_HOLD_FOR
- restore --timeout
- restore $CLAIMWATCH_TIMEOUT
- restore --copy-image
- restore $CLAIMWATCH_COPY_IMAGE
- restore --copy-user
- restore $CLAIMWATCH_COPY_USER
- restore --kubeconfig
- restore $CLAIMWATCH_KUBECONFIG
- restore --context
- restore $CLAIMWATCH_CONTEXT
- restore --log-level
- restore --log-level debug
- restore --log-level info
- restore --log-level warning
- restore --log-level error
- restore $CLAIMWATCH_LOG_LEVEL
- history
- history --state-namespace
- history $CLAIMWATCH_STATE_NAMESPACE
- history -n
- history --namespace
- history $CLAIMWATCH_NAMESPACE
- history -o
- history --output
- history --output table
- history --output json
- history $CLAIMWATCH_OUTPUT
- history --kubeconfig
- history $CLAIMWATCH_KUBECONFIG
- history --context
- history $CLAIMWATCH_CONTEXT
- history --log-level
- history --log-level debug
- history --log-level info
- history --log-level warning
- history --log-level error
- history $CLAIMWATCH_LOG_LEVEL

explain kinds:
- pvc is PersistentVolumeClaim
- pvcs is PersistentVolumeClaim
- claim is PersistentVolumeClaim
- persistentvolumeclaim is PersistentVolumeClaim
- persistentvolumeclaims is PersistentVolumeClaim
- ns is Namespace
- namespace is Namespace
- namespaces is Namespace
- pv is PersistentVolume
- pvs is PersistentVolume
- volume is PersistentVolume
- persistentvolume is PersistentVolume
- persistentvolumes is PersistentVolume
- va is VolumeAttachment
- va.storage.k8s.io is VolumeAttachment
- va.v1.storage.k8s.io is VolumeAttachment
- volumeattachment is VolumeAttachment
- volumeattachment.storage.k8s.io is VolumeAttachment
- volumeattachment.v1.storage.k8s.io is VolumeAttachment
- volumeattachments is VolumeAttachment
- volumeattachments.storage.k8s.io is VolumeAttachment
- volumeattachments.v1.storage.k8s.io is VolumeAttachment
- vs is VolumeSnapshot
- vs.snapshot.storage.k8s.io is VolumeSnapshot
- vs.v1.snapshot.storage.k8s.io is VolumeSnapshot
- volumesnapshot is VolumeSnapshot
- volumesnapshot.snapshot.storage.k8s.io is VolumeSnapshot
- volumesnapshot.v1.snapshot.storage.k8s.io is VolumeSnapshot
- volumesnapshots is VolumeSnapshot
- volumesnapshots.snapshot.storage.k8s.io is VolumeSnapshot
- volumesnapshots.v1.snapshot.storage.k8s.io is VolumeSnapshot
- dw is DevWorkspace
- dw.workspace.devfile.io is DevWorkspace
- dw.v1alpha2.workspace.devfile.io is DevWorkspace
- devworkspace is DevWorkspace
- devworkspace.workspace.devfile.io is DevWorkspace
- devworkspace.v1alpha2.workspace.devfile.io is DevWorkspace
- devworkspaces is DevWorkspace
- devworkspaces.workspace.devfile.io is DevWorkspace
- devworkspaces.v1alpha2.workspace.devfile.io is DevWorkspace
- notebook is Notebook
- notebook.kubeflow.org is Notebook
- notebook.v1.kubeflow.org is Notebook
- notebooks is Notebook
- notebooks.kubeflow.org is Notebook
- notebooks.v1.kubeflow.org is Notebook
- ws is Workspace
- ws.kubeflow.org is Workspace
- ws.v1beta1.kubeflow.org is Workspace
- workspace is Workspace
- workspace.kubeflow.org is Workspace
- workspace.v1beta1.kubeflow.org is Workspace
- workspaces is Workspace
- workspaces.kubeflow.org is Workspace
- workspaces.v1beta1.kubeflow.org is Workspace

restore kinds: [pvc, pvcs, claim, persistentvolumeclaim, persistentvolumeclaims, dw, dw.workspace.devfile.io,
  dw.v1alpha2.workspace.devfile.io, devworkspace, devworkspace.workspace.devfile.io, devworkspace.v1alpha2.workspace.devfile.io,
  devworkspaces, devworkspaces.workspace.devfile.io, devworkspaces.v1alpha2.workspace.devfile.io]

# Objects are those of the demo.
exporter routes:
- /
- /metrics
- /healthz
- /readyz
- /api/v1/findings
- /claims/shop/sessions
- /volumes/pvc-c2f85d37
- /workspaces/dev-api/spike
- /snapshots/shop/stuck
- /attachments/stuck
- /namespaces/preview-88
- /?sort=state&all=false&page=1
- /api/v1/findings?sort=state&all=0

# Each must change the reply.
query parameters:
- /?all=true
- /?all=1
- /?state=pending
- /?cause=class_missing
- /?namespace=shop
- /?kind=PersistentVolume
- /?storageclass=fast-ssd
- /?q=search
- /?sort=age
- /?sort=size
- /?sort=namespace
- /?sort=name
- /api/v1/findings?all=true
- /api/v1/findings?all=1
- /api/v1/findings?state=pending
- /api/v1/findings?cause=class_missing
- /api/v1/findings?namespace=shop
- /api/v1/findings?kind=PersistentVolume
- /api/v1/findings?storageclass=fast-ssd
- /api/v1/findings?q=search
- /api/v1/findings?sort=age
- /api/v1/findings?sort=size
- /api/v1/findings?sort=namespace
- /api/v1/findings?sort=name
- /workspaces/dev-api/spike?platform=kubeflow
- /workspaces/dev-api/spike?kind=Notebook

# And POST /webhook.
remediator routes: [/metrics, /healthz, /readyz]

sources: [persistentvolumeclaims, pods, namespaces, persistentvolumes, storageclasses, volumeattachments, volumesnapshots,
  nodes, events, deployments, statefulsets, daemonsets, replicasets, cronjobs, jobs, devworkspaces, devworkspaceoperatorconfigs,
  pipelineruns, taskruns, customruns, notebooks, workspaces]

findings json:
- now
- sources
- findings
- findings[].kind
- findings[].namespace
- findings[].name
- findings[].uid
- findings[].state
- findings[].cause
- findings[].since
- findings[].clock
- findings[].bytes
- findings[].platform
- findings[].evidence
- findings[].advice

# In this order. New ones go at the end.
csv columns: [kind, namespace, name, uid, state, cause, since, clock, bytes, platform, evidence, advice]

policy modes: [dry-run, enforce]

# Between them, every key and every verdict that a rule may name.
policy rules:
- name: claims
  action: reclaim_claim
  verdicts: [orphaned/*, unused/*, orphaned/run_finished, orphaned/run_deleted, orphaned/failed_start, orphaned/snapshotted,
    unused/unreferenced, unused/dangling, unused/not_backed_up, terminating/finished_pods]
  namespaces: ['*']
  after: 1h
  notice: 3d
  keep_for: 7d
  budget: {per_hour: 20, bytes_per_hour: 2Ti}
  halt_above: 50%
  allow_managed: true
- action: prune_workspace
  verdicts: [stale]
  namespace_selector: {tier: workspaces}
  selector: {team: a}
  notice: 7d
  snapshot_class: csi-snapshots
- action: prune_workspace
  verdicts: [stale]
  namespaces: ['*']
  after: 9y
  notice: 7d
  discard_data: true

preview json:
- policy
- policy.mode
- policy.rules
- policy.rules[].name
- policy.rules[].action
- policy.rules[].in_scope
- policy.rules[].matching
- policy.rules[].would_halt
- policy.rules[].bytes
- policy.rules[].would_go
- policy.rules[].would_go[].kind
- policy.rules[].would_go[].namespace
- policy.rules[].would_go[].name
- policy.rules[].would_go[].uid
- policy.rules[].would_go[].verdict
- policy.rules[].would_go[].bytes
- policy.rules[].would_go[].reason
- policy.rules[].would_go[].detail
- policy.rules[].refused
- policy.rules[].refused[].kind
- policy.rules[].refused[].namespace
- policy.rules[].refused[].name
- policy.rules[].refused[].uid
- policy.rules[].refused[].verdict
- policy.rules[].refused[].bytes
- policy.rules[].refused[].reason
- policy.rules[].refused[].detail

history json:
- records
- records[].record
- records[].started
- records[].kind
- records[].namespace
- records[].name
- records[].uid
- records[].verdict
- records[].action
- records[].rule
- records[].state
- records[].bytes
- records[].undo_until
- records[].volumes
- records[].snapshot
- records[].restored_as
- records[].race_lost
- records[].note

decision log json: [time, decision, action, rule, reason, kind, namespace, name, uid, detail]

webhook json: [accepted, ignored, rejected, problems, error]

verdicts: [available, bound, in_use/pod, lost/misbound, lost/volume_missing, orphaned/failed_start, orphaned/run_deleted,
  orphaned/run_finished, orphaned/snapshotted, parked/held, parked/home, parked/owner, parked/run_active, parked/source,
  parked/template, parked/workspace, pending/class_missing, pending/no_default_class, pending/no_matching_volume,
  pending/node_gone, pending/pod_unschedulable, pending/populating, pending/provisioner_silent, pending/provisioning,
  pending/provisioning_failed, pending/scheduler_bypassed, pending/source_unavailable, pending/volume_unavailable,
  released/attached, released/delete_failed, released/delete_pending, released/quarantined, released/retained,
  running, stale, stopped, terminating/attached, terminating/attacher, terminating/cleanup_failed, terminating/cleanup_running,
  terminating/clone, terminating/content, terminating/controller, terminating/detach_failed, terminating/discovery_failed,
  terminating/finished_pods, terminating/foreign_finalizer, terminating/live_pod, terminating/provisioner, terminating/restore_pending,
  terminating/snapshot, terminating/still_bound, terminating/storage, terminating/will_leak, unknown/no_clock,
  unknown/source_down, unused/dangling, unused/not_backed_up, unused/pod_finished, unused/unreferenced, waiting/first_consumer]

refusal reasons: [no_rule, gone, uid_changed, verdict_changed, source_down, held, managed, in_use, volume_deleted,
  volume_unsafe, volume_busy, storage_unknown, needs_snapshot, pruner_enabled, pod_patch_forbidden, too_early,
  notice_running, too_large, budget, halted, paused, in_progress, changed, timed_out, api_error, snapshot_failed,
  race_lost, bad_record, internal]

exporter metrics:
- claimwatch_claims is a gauge
- claimwatch_claims{namespace}
- claimwatch_claims{storageclass}
- claimwatch_claims{state}
- claimwatch_claims{cause}
- claimwatch_claims_bytes is a gauge
- claimwatch_claims_bytes{namespace}
- claimwatch_claims_bytes{storageclass}
- claimwatch_claims_bytes{state}
- claimwatch_claims_bytes{cause}
- claimwatch_volumes is a gauge
- claimwatch_volumes{storageclass}
- claimwatch_volumes{state}
- claimwatch_volumes{cause}
- claimwatch_volumes_bytes is a gauge
- claimwatch_volumes_bytes{storageclass}
- claimwatch_volumes_bytes{state}
- claimwatch_volumes_bytes{cause}
- claimwatch_workspaces is a gauge
- claimwatch_workspaces{namespace}
- claimwatch_workspaces{platform}
- claimwatch_workspaces{state}
- claimwatch_stale_workspace_bytes is a gauge
- claimwatch_stale_workspace_bytes{namespace}
- claimwatch_stale_workspace_bytes{storageclass}
- claimwatch_namespace_owner_info is a gauge
- claimwatch_namespace_owner_info{namespace}
- claimwatch_namespace_owner_info{owner}
- claimwatch_claim_since_timestamp_seconds is a gauge
- claimwatch_claim_since_timestamp_seconds{namespace}
- claimwatch_claim_since_timestamp_seconds{persistentvolumeclaim}
- claimwatch_claim_since_timestamp_seconds{uid}
- claimwatch_claim_since_timestamp_seconds{storageclass}
- claimwatch_claim_since_timestamp_seconds{platform}
- claimwatch_claim_since_timestamp_seconds{state}
- claimwatch_claim_since_timestamp_seconds{cause}
- claimwatch_claim_since_timestamp_seconds{clock}
- claimwatch_claim_bytes is a gauge
- claimwatch_claim_bytes{namespace}
- claimwatch_claim_bytes{persistentvolumeclaim}
- claimwatch_claim_bytes{uid}
- claimwatch_volume_since_timestamp_seconds is a gauge
- claimwatch_volume_since_timestamp_seconds{persistentvolume}
- claimwatch_volume_since_timestamp_seconds{uid}
- claimwatch_volume_since_timestamp_seconds{storageclass}
- claimwatch_volume_since_timestamp_seconds{state}
- claimwatch_volume_since_timestamp_seconds{cause}
- claimwatch_volume_since_timestamp_seconds{clock}
- claimwatch_workspace_since_timestamp_seconds is a gauge
- claimwatch_workspace_since_timestamp_seconds{namespace}
- claimwatch_workspace_since_timestamp_seconds{workspace}
- claimwatch_workspace_since_timestamp_seconds{uid}
- claimwatch_workspace_since_timestamp_seconds{platform}
- claimwatch_workspace_since_timestamp_seconds{state}
- claimwatch_workspace_since_timestamp_seconds{cause}
- claimwatch_workspace_since_timestamp_seconds{clock}
- claimwatch_workspace_last_start_timestamp_seconds is a gauge
- claimwatch_workspace_last_start_timestamp_seconds{namespace}
- claimwatch_workspace_last_start_timestamp_seconds{workspace}
- claimwatch_workspace_last_start_timestamp_seconds{uid}
- claimwatch_workspace_last_start_timestamp_seconds{platform}
- claimwatch_workspace_claim_info is a gauge
- claimwatch_workspace_claim_info{namespace}
- claimwatch_workspace_claim_info{workspace}
- claimwatch_workspace_claim_info{persistentvolumeclaim}
- claimwatch_workspace_hold_info is a gauge
- claimwatch_workspace_hold_info{namespace}
- claimwatch_workspace_hold_info{workspace}
- claimwatch_workspace_hold_info{uid}
- claimwatch_workspace_hold_info{platform}
- claimwatch_held_workspace_prune_timestamp_seconds is a gauge
- claimwatch_held_workspace_prune_timestamp_seconds{namespace}
- claimwatch_held_workspace_prune_timestamp_seconds{workspace}
- claimwatch_held_workspace_prune_timestamp_seconds{uid}
- claimwatch_held_workspace_prune_timestamp_seconds{platform}
- claimwatch_deletion_blocked_since_timestamp_seconds is a gauge
- claimwatch_deletion_blocked_since_timestamp_seconds{kind}
- claimwatch_deletion_blocked_since_timestamp_seconds{namespace}
- claimwatch_deletion_blocked_since_timestamp_seconds{name}
- claimwatch_deletion_blocked_since_timestamp_seconds{uid}
- claimwatch_deletion_blocked_since_timestamp_seconds{finalizer}
- claimwatch_deletion_blocked_since_timestamp_seconds{cause}
- claimwatch_source_up is a gauge
- claimwatch_source_up{resource}
- claimwatch_source_last_sync_timestamp_seconds is a gauge
- claimwatch_source_last_sync_timestamp_seconds{resource}
- claimwatch_source_lists_total is a counter
- claimwatch_source_lists_total{resource}
- claimwatch_source_errors_total is a counter
- claimwatch_source_errors_total{resource}
- claimwatch_source_errors_total{reason}
- claimwatch_watch_events_total is a counter
- claimwatch_watch_events_total{resource}
- claimwatch_odd_objects is a gauge
- claimwatch_odd_objects{resource}
- claimwatch_diagnoses_total is a counter
- claimwatch_series_dropped is a gauge
- claimwatch_build_info is a gauge
- claimwatch_build_info{version}

remediator metrics:
- claimwatch_remediation_decisions_total is a counter
- claimwatch_remediation_decisions_total{action}
- claimwatch_remediation_decisions_total{rule}
- claimwatch_remediation_decisions_total{outcome}
- claimwatch_remediation_decisions_total{reason}
- claimwatch_remediation_races_lost_total is a counter
- claimwatch_remediation_webhook_requests_total is a counter
- claimwatch_remediation_webhook_requests_total{code}
- claimwatch_remediation_enforcing is a gauge
- claimwatch_remediation_leader is a gauge
- claimwatch_remediation_paused is a gauge
- claimwatch_remediation_queue_length is a gauge
- claimwatch_remediation_halted is a gauge
- claimwatch_remediation_halted{rule}
- claimwatch_remediation_budget_exhausted is a gauge
- claimwatch_remediation_budget_exhausted{rule}
- claimwatch_remediation_budget_remaining is a gauge
- claimwatch_remediation_budget_remaining{rule}
- claimwatch_remediation_records is a gauge
- claimwatch_remediation_records{action}
- claimwatch_remediation_records{state}
- claimwatch_remediation_quarantined_bytes is a gauge
- claimwatch_remediation_overdue_records is a gauge
- claimwatch_remediation_unrecorded_volumes is a gauge
- claimwatch_remediation_claim_notice_deadline_timestamp_seconds is a gauge
- claimwatch_remediation_claim_notice_deadline_timestamp_seconds{namespace}
- claimwatch_remediation_claim_notice_deadline_timestamp_seconds{persistentvolumeclaim}
- claimwatch_remediation_claim_notice_deadline_timestamp_seconds{uid}
- claimwatch_remediation_workspace_notice_deadline_timestamp_seconds is a gauge
- claimwatch_remediation_workspace_notice_deadline_timestamp_seconds{namespace}
- claimwatch_remediation_workspace_notice_deadline_timestamp_seconds{workspace}
- claimwatch_remediation_workspace_notice_deadline_timestamp_seconds{uid}

# Alerts and recording rules.
rules:
- claimwatch:namespace_owner_info
- claimwatch:claim_since_timestamp_seconds
- claimwatch:volume_since_timestamp_seconds
- claimwatch:workspace_since_timestamp_seconds
- claimwatch:deletion_blocked_since_timestamp_seconds
- claimwatch:stuck_claims:count
- ClaimwatchProvisioningOutage
- ClaimwatchClaimPending
- ClaimwatchClaimLost
- ClaimwatchClaimOrphaned
- ClaimwatchClaimUnused
- ClaimwatchWorkspaceStale
- ClaimwatchHeldWorkspaceAtRisk
- ClaimwatchVolumeReleased
- ClaimwatchClaimDeletionBlocked
- ClaimwatchVolumeDeletionBlocked
- ClaimwatchWorkspaceDeletionBlocked
- ClaimwatchAttachmentDeletionBlocked
- ClaimwatchSnapshotDeletionBlocked
- ClaimwatchNamespaceDeletionBlocked
- ClaimwatchVolumeWillLeak
- ClaimwatchVolumeReclaimBlocked
- ClaimwatchExporterAbsent
- ClaimwatchExporterStale
- ClaimwatchSourceDown
- ClaimwatchSeriesCapped
- ClaimwatchOddObjects
- ClaimwatchLabelsOverwritten
- ClaimwatchClaimRemovalScheduled
- ClaimwatchWorkspaceRemovalScheduled
- ClaimwatchRemediationRaceLost
- ClaimwatchRemediationFailing
- ClaimwatchRemediationHalted
- ClaimwatchRemediationUnsettled
- ClaimwatchRemediationBudgetExhausted
- ClaimwatchRemediatorAbsent

chart values:
- image
- image.repository
- image.tag
- image.digest
- image.pullPolicy
- imagePullSecrets
- nameOverride
- fullnameOverride
- commonLabels
- replicas
- namespaces
- staleAfter
- maxSeries
- ownerKeys
- logLevel
- extraArgs
- page
- page.enabled
- resources
- resources.requests
- resources.requests.cpu
- resources.requests.memory
- resources.limits
- resources.limits.memory
- rbac
- rbac.create
- rbac.clusterSources
- rbac.excludeGroups
- serviceAccount
- serviceAccount.create
- serviceAccount.name
- serviceAccount.annotations
- runAsUser
- podLabels
- podAnnotations
- nodeSelector
- tolerations
- affinity
- priorityClassName
- service
- service.port
- service.annotations
- networkPolicy
- networkPolicy.enabled
- networkPolicy.from
- networkPolicy.egress
- monitoringApiVersion
- serviceMonitor
- serviceMonitor.enabled
- serviceMonitor.labels
- serviceMonitor.interval
- serviceMonitor.scrapeTimeout
- serviceMonitor.relabelings
- serviceMonitor.metricRelabelings
- prometheusRule
- prometheusRule.enabled
- prometheusRule.labels
- alerts
- alerts.runbookUrl
- alerts.pageUrl
- alerts.labels
- alerts.selectors
- alerts.selectors.exporter
- alerts.selectors.remediator
- alerts.selectors.namespaces
- alerts.selectors.sources
- alerts.outageClaims
- alerts.thresholds
- alerts.thresholds.claimPending
- alerts.thresholds.outageClaimAge
- alerts.thresholds.outage
- alerts.thresholds.claimLost
- alerts.thresholds.claimOrphaned
- alerts.thresholds.claimUnused
- alerts.thresholds.workspaceStale
- alerts.thresholds.volumeReleased
- alerts.thresholds.volumeReclaim
- alerts.thresholds.volumeWillLeak
- alerts.thresholds.deletionBlocked
- alerts.thresholds.pruneWarning
- alerts.thresholds.exporterAbsent
- alerts.thresholds.exporterStale
- alerts.thresholds.sourceDown
- alerts.thresholds.exporterDegraded
- alerts.thresholds.remediatorAbsent
- alerts.thresholds.remediationHalted
- alerts.thresholds.budgetExhausted
- alerts.windows
- alerts.windows.scrapeGap
- alerts.windows.restartGap
- alerts.windows.outageLull
- alerts.windows.remediationEvents
- alerts.windows.forgetAfter
- dashboards
- dashboards.enabled
- dashboards.namespace
- dashboards.labels
- dashboards.annotations
- remediator
- remediator.enabled
- remediator.existingSecret
- remediator.existingSecretKey
- remediator.policy
- remediator.policy.mode
- remediator.policy.rules
- remediator.allowPodPatch
- remediator.stateNamespace
- remediator.replicas
- remediator.extraArgs
- remediator.tls
- remediator.tls.existingSecret
- remediator.tls.caKey
- remediator.service
- remediator.service.port
- remediator.service.annotations
- remediator.resources
- remediator.resources.requests
- remediator.resources.requests.cpu
- remediator.resources.requests.memory
- remediator.resources.limits
- remediator.resources.limits.memory

imports:
- claimwatch.cli.main:main
- claimwatch.platforms:PLATFORMS
- alerts.generate:main
- dashboards.generate:main
- claimwatch.diagnose.parked:parked
- claimwatch.diagnose.platform:Opinion
- claimwatch.diagnose.platform:Platform
- claimwatch.diagnose.view:View
- claimwatch.diagnose.view:first
- claimwatch.diagnose.view:ref
- claimwatch.model.claims:Claim
- claimwatch.model.records:Index
- claimwatch.model.records:Link
- claimwatch.model.records:Record
- claimwatch.model.resources:Resource
- claimwatch.model.shapes:Part
- claimwatch.model.shapes:Shape
- claimwatch.model.verdicts:Cause

platforms: [devworkspace, tekton, gitpod, kubeflow, jupyterhub, coder]
