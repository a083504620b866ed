# Generated from deploy/chart by `python -m deploy.generate`. See docs/reference/chart.md.
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: "claimwatch"
  namespace: "claimwatch"
  labels:
    app.kubernetes.io/component: alerts
    app.kubernetes.io/instance: claimwatch
    app.kubernetes.io/name: claimwatch
    app.kubernetes.io/version: 0.1.0
    release: kube-prometheus-stack
spec:
  groups:
    - name: claimwatch-facts
      rules:
      - expr: |-
          topk by (cluster, uid) (1, group by (cluster, uid, means, passes) (
            claimwatch_error_info{}
            * on (cluster, error) group_left (means, passes)
            topk by (cluster, error) (1, claimwatch_errors{})
          ))
        record: claimwatch:object_error_info
      - expr: |-
          count_values by (cluster, uid, workspace_kind) ("size_bytes",
            max by (cluster, uid, workspace_kind) (
              claimwatch_claim_bytes{}
              or claimwatch_volume_bytes{}
              or claimwatch_workspace_bytes{}
            )
          ) * on (cluster, uid) group_left (means, passes) claimwatch:object_error_info
          or on (cluster, uid)
          count_values by (cluster, uid, workspace_kind) ("size_bytes",
            max by (cluster, uid, workspace_kind) (
              claimwatch_claim_bytes{}
              or claimwatch_volume_bytes{}
              or claimwatch_workspace_bytes{}
            )
          )
          or on (cluster, uid)
          claimwatch:object_error_info
          or
          (
            claimwatch:object_info
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:object_info
    - name: claimwatch-recording
      rules:
      - expr: |-
          topk by (cluster, namespace) (1, max by (cluster, namespace, owner) (claimwatch_namespace_owner_info{}))
          or
          (
            claimwatch:namespace_owner_info
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:namespace_owner_info
      - expr: |-
          topk by (cluster, uid) (1, min by (cluster, of, namespace, name, uid, owner) (last_over_time(claimwatch_notice_deadline_timestamp_seconds{}[5m])))
          or on (cluster, uid)
          min by (cluster, of, namespace, name, uid) (
            label_replace(label_replace(last_over_time(claimwatch_remediation_claim_notice_deadline_timestamp_seconds{}[5m]), "name", "$1", "persistentvolumeclaim", "(.*)"), "of", "claims", "", "")
          )
          or on (cluster, uid)
          min by (cluster, of, namespace, name, uid) (
            label_replace(label_replace(last_over_time(claimwatch_remediation_workspace_notice_deadline_timestamp_seconds{}[5m]), "name", "$1", "workspace", "(.*)"), "of", "workspaces", "", "")
          )
          or on (cluster, uid)
          min by (cluster, of, namespace, name, uid) (
            label_replace(label_replace(last_over_time(claimwatch_remediation_volume_notice_deadline_timestamp_seconds{}[5m]), "name", "$1", "persistentvolume", "(.*)"), "of", "volumes", "", "")
          )
          or on (cluster, uid)
          min by (cluster, of, namespace, name, uid) (
            label_replace(label_replace(last_over_time(claimwatch_remediation_snapshot_notice_deadline_timestamp_seconds{}[5m]), "name", "$1", "volumesnapshot", "(.*)"), "of", "snapshots", "", "")
          )
        record: claimwatch:notice_deadline_timestamp_seconds
      - expr: min by (cluster, namespace, workspace, uid, platform) (last_over_time(claimwatch_held_workspace_prune_timestamp_seconds{}[5m]))
        record: claimwatch:held_workspace_prune_timestamp_seconds
      - expr: |-
          # A known time wins. Of two, the later: that replica saw a use which the other missed.
          max by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, state, cause) (
            claimwatch_claim_since_timestamp_seconds{state=~"pending|lost|terminating|orphaned|unused|parked|in_use", cause!~"held|workspace|run_active", clock!="startup"}
          )
          or
          # A restarted exporter knows only its own start, so an earlier time is carried forward.
          min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, state, cause) (
            claimwatch_claim_since_timestamp_seconds{state=~"pending|lost|terminating|orphaned|unused|parked|in_use", cause!~"held|workspace|run_active", clock="startup"}
            or
            (claimwatch:claim_since_timestamp_seconds and on (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, state, cause)
              claimwatch_claim_since_timestamp_seconds{state=~"pending|lost|terminating|orphaned|unused|parked|in_use", cause!~"held|workspace|run_active", clock="startup"})
          )
          or
          # The last result stands for a short while if no replica answers...
          (
            claimwatch:claim_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
          or on (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, state, cause)
          # ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
          (
            claimwatch:claim_since_timestamp_seconds and on (cluster, uid) (
              claimwatch_claim_since_timestamp_seconds{state="unknown"}
              unless on (cluster, uid)
              claimwatch_claim_since_timestamp_seconds{state="unknown"} offset 15m
            )
          )
        record: claimwatch:claim_since_timestamp_seconds
      - expr: |-
          # A known time wins. Of two, the later: that replica saw a use which the other missed.
          max by (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, state, cause) (
            claimwatch_volume_since_timestamp_seconds{state=~"released|terminating", clock!="startup"}
          )
          or
          # A restarted exporter knows only its own start, so an earlier time is carried forward.
          min by (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, state, cause) (
            claimwatch_volume_since_timestamp_seconds{state=~"released|terminating", clock="startup"}
            or
            (claimwatch:volume_since_timestamp_seconds and on (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, state, cause)
              claimwatch_volume_since_timestamp_seconds{state=~"released|terminating", clock="startup"})
          )
          or
          # The last result stands for a short while if no replica answers...
          (
            claimwatch:volume_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
          or on (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, state, cause)
          # ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
          (
            claimwatch:volume_since_timestamp_seconds and on (cluster, uid) (
              claimwatch_volume_since_timestamp_seconds{state="unknown"}
              unless on (cluster, uid)
              claimwatch_volume_since_timestamp_seconds{state="unknown"} offset 15m
            )
          )
        record: claimwatch:volume_since_timestamp_seconds
      - expr: |-
          # A known time wins. Of two, the later: that replica saw a use which the other missed.
          max by (cluster, namespace, workspace, uid, platform, state, cause) (
            claimwatch_workspace_since_timestamp_seconds{state=~"stale|terminating", clock!="startup"}
          )
          or
          # A restarted exporter knows only its own start, so an earlier time is carried forward.
          min by (cluster, namespace, workspace, uid, platform, state, cause) (
            claimwatch_workspace_since_timestamp_seconds{state=~"stale|terminating", clock="startup"}
            or
            (claimwatch:workspace_since_timestamp_seconds and on (cluster, namespace, workspace, uid, platform, state, cause)
              claimwatch_workspace_since_timestamp_seconds{state=~"stale|terminating", clock="startup"})
          )
          or
          # The last result stands for a short while if no replica answers...
          (
            claimwatch:workspace_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
          or on (cluster, namespace, workspace, uid, platform, state, cause)
          # ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
          (
            claimwatch:workspace_since_timestamp_seconds and on (cluster, uid) (
              claimwatch_workspace_since_timestamp_seconds{state="unknown"}
              unless on (cluster, uid)
              claimwatch_workspace_since_timestamp_seconds{state="unknown"} offset 15m
            )
          )
        record: claimwatch:workspace_since_timestamp_seconds
      - expr: |-
          # A known time wins. Of two, the later: that replica saw a use which the other missed.
          max by (cluster, namespace, volumesnapshot, uid, state, cause) (
            claimwatch_snapshot_since_timestamp_seconds{state=~"pending|unused", clock!="startup"}
          )
          or
          # A restarted exporter knows only its own start, so an earlier time is carried forward.
          min by (cluster, namespace, volumesnapshot, uid, state, cause) (
            claimwatch_snapshot_since_timestamp_seconds{state=~"pending|unused", clock="startup"}
            or
            (claimwatch:snapshot_since_timestamp_seconds and on (cluster, namespace, volumesnapshot, uid, state, cause)
              claimwatch_snapshot_since_timestamp_seconds{state=~"pending|unused", clock="startup"})
          )
          or
          # The last result stands for a short while if no replica answers...
          (
            claimwatch:snapshot_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
          or on (cluster, namespace, volumesnapshot, uid, state, cause)
          # ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
          (
            claimwatch:snapshot_since_timestamp_seconds and on (cluster, uid) (
              claimwatch_snapshot_since_timestamp_seconds{state="unknown"}
              unless on (cluster, uid)
              claimwatch_snapshot_since_timestamp_seconds{state="unknown"} offset 15m
            )
          )
        record: claimwatch:snapshot_since_timestamp_seconds
      - expr: |-
          # A known time wins. Of two, the later: that replica saw a use which the other missed.
          max by (cluster, volumesnapshotcontent, uid, claim_namespace, owner, state, cause) (
            claimwatch_snapshot_content_since_timestamp_seconds{state=~"released|terminating", cause!~"retained|quarantined|snapshot", clock!="startup"}
          )
          or
          # A restarted exporter knows only its own start, so an earlier time is carried forward.
          min by (cluster, volumesnapshotcontent, uid, claim_namespace, owner, state, cause) (
            claimwatch_snapshot_content_since_timestamp_seconds{state=~"released|terminating", cause!~"retained|quarantined|snapshot", clock="startup"}
            or
            (claimwatch:snapshot_content_since_timestamp_seconds and on (cluster, volumesnapshotcontent, uid, claim_namespace, owner, state, cause)
              claimwatch_snapshot_content_since_timestamp_seconds{state=~"released|terminating", cause!~"retained|quarantined|snapshot", clock="startup"})
          )
          or
          # The last result stands for a short while if no replica answers...
          (
            claimwatch:snapshot_content_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
          or on (cluster, volumesnapshotcontent, uid, claim_namespace, owner, state, cause)
          # ...or if a source has just gone down. `on` overlooks any label that is forced on the result.
          (
            claimwatch:snapshot_content_since_timestamp_seconds and on (cluster, uid) (
              claimwatch_snapshot_content_since_timestamp_seconds{state="unknown"}
              unless on (cluster, uid)
              claimwatch_snapshot_content_since_timestamp_seconds{state="unknown"} offset 15m
            )
          )
        record: claimwatch:snapshot_content_since_timestamp_seconds
      - expr: |-
          (
            min by (cluster, kind, name, uid, cause, namespace) (claimwatch_deletion_blocked_since_timestamp_seconds{kind="VolumeSnapshot", cause=~"restore_pending"})
            or on (cluster, uid)
            min by (cluster, kind, name, uid, cause, namespace) (claimwatch_deletion_blocked_since_timestamp_seconds{kind="VolumeSnapshot", cause=~"controller"})
            or on (cluster, uid)
            min by (cluster, kind, name, uid, cause, namespace) (claimwatch_deletion_blocked_since_timestamp_seconds{kind="VolumeSnapshot", cause=~"foreign_finalizer"})
          )
          or
          min by (cluster, kind, name, uid, cause) (claimwatch_deletion_blocked_since_timestamp_seconds{kind="VolumeAttachment", cause=~".*"})
          or
          label_replace(
            min by (cluster, kind, name, uid, cause) (claimwatch_deletion_blocked_since_timestamp_seconds{kind="Namespace", cause=~".*"}),
            "namespace", "$1", "name", "(.*)"
          )
          or
          (
            claimwatch:deletion_blocked_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:deletion_blocked_since_timestamp_seconds
      - expr: |-
          min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
            claimwatch_blocked_since_timestamp_seconds{}
            or
            # A restarted exporter may not know when the crashes began, so an earlier time is carried forward.
            (last_over_time(claimwatch:blocked_since_timestamp_seconds{cause=~"disk_full|read_only|permission_denied|io_error"}[15m]) and on (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause)
              claimwatch_blocked_since_timestamp_seconds{})
          )
          or
          (
            claimwatch:blocked_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:blocked_since_timestamp_seconds
      - expr: |-
          min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (claimwatch_terminating_pod_since_timestamp_seconds{})
          or
          (
            claimwatch:terminating_pod_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:terminating_pod_since_timestamp_seconds
      - expr: |-
          min by (cluster, namespace, name, uid) (claimwatch_quota_full_since_timestamp_seconds{})
          or
          (
            claimwatch:quota_full_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:quota_full_since_timestamp_seconds
      - expr: |-
          min by (cluster, namespace, name, uid) (claimwatch_snapshot_failed_since_timestamp_seconds{})
          or
          (
            claimwatch:snapshot_failed_since_timestamp_seconds
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:snapshot_failed_since_timestamp_seconds
    - name: claimwatch-claims
      rules:
      - expr: |-
          count by (cluster, storageclass, cause) (
            time() - claimwatch:claim_since_timestamp_seconds{state="pending", cause!~"populating|pod_unschedulable"}
              >= 300
            or
            # A driver's error counts at once, since each new pod restarts a late-binding claim's clock.
            claimwatch:claim_since_timestamp_seconds{state="pending", cause="provisioning_failed"}
          )
        record: claimwatch:stuck_claims:count
      - alert: ClaimwatchProvisioningOutage
        annotations:
          command: claimwatch {{ with $labels.storageclass }}explain sc/{{ . }}{{ else
            }}scan --state pending{{ end }}
          description: '{{ $value }} claims {{ with $labels.storageclass }}of class {{
            . }}{{ else }}with no class{{ end }}{{ with $labels.cluster }} in cluster
            {{ . }}{{ end }} are stuck Pending. Cause: {{ if eq $labels.cause "volume_unavailable"
            }}The volume that it names is missing, does not fit, or is reserved for another
            claim{{ else if eq $labels.cause "no_default_class" }}It names no class, and
            there is no default{{ else if eq $labels.cause "class_missing" }}Its class
            does not exist{{ else if eq $labels.cause "no_matching_volume" }}It needs
            a static volume and has none. With late binding, only once a pod wants it{{
            else if eq $labels.cause "source_unavailable" }}The snapshot or claim that
            it copies is missing, unready or deleted{{ else if eq $labels.cause "node_gone"
            }}The node selected for it does not exist{{ else if eq $labels.cause "provisioning_failed"
            }}The driver has reported an error{{ else if eq $labels.cause "scheduler_bypassed"
            }}It binds late, and its pod was given a nodeName, so no node is ever selected{{
            else if eq $labels.cause "no_capacity" }}It binds late, and no node has room
            for it{{ else if eq $labels.cause "pod_unschedulable" }}It binds late, and
            its pod has no node{{ else if eq $labels.cause "populating" }}A volume populator
            is responsible for it{{ else if eq $labels.cause "provisioning" }}The driver
            is at work{{ else if eq $labels.cause "provisioner_silent" }}No driver has
            reacted{{ else }}{{ $labels.cause }}{{ end }}.{{ range printf `topk(1, count
            by (means, passes) (claimwatch:object_info{means!=""} and on (cluster, uid)
            claimwatch:claim_since_timestamp_seconds{cluster=%q, storageclass=%q, cause=%q}))`
            $labels.cluster $labels.storageclass $labels.cause | query }}{{ with .Labels.means
            }} The commonest error: {{ . }}{{ end }}{{ if eq .Labels.passes `true` }}
            It should pass by itself.{{ end }}{{ end }}'
          summary: Many claims of one storage class cannot get a volume.
        expr: max_over_time(claimwatch:stuck_claims:count[5m]) >= 10
        for: 15m
        keep_firing_for: 15m
        labels:
          severity: critical
      - alert: ClaimwatchClaimPending
        annotations:
          command: claimwatch explain pvc/{{ $labels.persistentvolumeclaim }} -n {{ $labels.namespace
            }}
          description: 'Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim
            }}{{ with $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} has been
            Pending for {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll
            `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$`
            ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll
            `^(1 \w+)s$` `$1` }}. Cause: {{ if eq $labels.cause "volume_unavailable" }}The
            volume that it names is missing, does not fit, or is reserved for another
            claim{{ else if eq $labels.cause "no_default_class" }}It names no class, and
            there is no default{{ else if eq $labels.cause "class_missing" }}Its class
            does not exist{{ else if eq $labels.cause "no_matching_volume" }}It needs
            a static volume and has none. With late binding, only once a pod wants it{{
            else if eq $labels.cause "source_unavailable" }}The snapshot or claim that
            it copies is missing, unready or deleted{{ else if eq $labels.cause "node_gone"
            }}The node selected for it does not exist{{ else if eq $labels.cause "provisioning_failed"
            }}The driver has reported an error{{ else if eq $labels.cause "scheduler_bypassed"
            }}It binds late, and its pod was given a nodeName, so no node is ever selected{{
            else if eq $labels.cause "no_capacity" }}It binds late, and no node has room
            for it{{ else if eq $labels.cause "pod_unschedulable" }}It binds late, and
            its pod has no node{{ else if eq $labels.cause "populating" }}A volume populator
            is responsible for it{{ else if eq $labels.cause "provisioning" }}The driver
            is at work{{ else if eq $labels.cause "provisioner_silent" }}No driver has
            reacted{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means }} The
            error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by
            itself.{{ end }}'
          summary: A claim is stuck Pending.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="pending"}
              ) >= 900
              unless on (cluster, storageclass, cause) max_over_time(claimwatch:stuck_claims:count[5m]) >= 10
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="pending"}
              ) >= 900
              unless on (cluster, storageclass, cause) max_over_time(claimwatch:stuck_claims:count[5m]) >= 10
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchClaimLost
        annotations:
          command: claimwatch explain pvc/{{ $labels.persistentvolumeclaim }} -n {{ $labels.namespace
            }}
          description: 'Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim
            }}{{ with $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} has been
            Lost for at least {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll
            `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$`
            ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll
            `^(1 \w+)s$` `$1` }}. Cause: {{ if eq $labels.cause "misbound" }}Its volume
            belongs to something else{{ else if eq $labels.cause "volume_missing" }}Its
            volume is gone{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means
            }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should
            pass by itself.{{ end }}'
          summary: A claim has lost its volume.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="lost"}
              ) >= 300
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="lost"}
              ) >= 300
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: critical
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchClaimChangeFailed
        annotations:
          command: claimwatch explain pvc/{{ $labels.persistentvolumeclaim }} -n {{ $labels.namespace
            }}
          description: 'Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim
            }}{{ with $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} has been
            waiting at least {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll
            `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$`
            ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll
            `^(1 \w+)s$` `$1` }} for a change. Cause: {{ if eq $labels.cause "resize_failed"
            }}Growing it has failed{{ else if eq $labels.cause "modify_failed" }}Changing
            its attributes class has failed{{ else if eq $labels.cause "resize_stalled"
            }}Growing it has shown no progress for an hour{{ else if eq $labels.cause
            "pod" }}A live pod names it, whether or not the pod is scheduled{{ else }}{{
            $labels.cause }}{{ end }}.{{ with $labels.means }} The error: {{ . }}{{ end
            }}{{ if eq $labels.passes `true` }} It should pass by itself.{{ end }}'
          summary: A claim has not grown, or has not changed its attributes class.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{cause=~"resize_failed|modify_failed|resize_stalled"}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{cause=~"resize_failed|modify_failed|resize_stalled"}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchSnapshotFailed
        annotations:
          command: claimwatch explain volumesnapshot/{{ $labels.name }} -n {{ $labels.namespace
            }}
          description: 'VolumeSnapshot {{ $labels.namespace }}/{{ $labels.name }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} has an error, and is not ready
            {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} after its creation.{{ with $labels.means }} The error: {{
            . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{
            end }}'
          summary: A snapshot has failed, so it is no backup.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, name, uid) (
                claimwatch:snapshot_failed_since_timestamp_seconds{}
              ) >= 3600
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:snapshot_failed_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, name, uid) (
                claimwatch:snapshot_failed_since_timestamp_seconds{}
              ) >= 3600
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:snapshot_failed_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchSnapshotPending
        annotations:
          command: claimwatch explain volumesnapshot/{{ $labels.volumesnapshot }} -n {{
            $labels.namespace }}
          description: 'VolumeSnapshot {{ $labels.namespace }}/{{ $labels.volumesnapshot
            }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} is not ready {{ $value
            | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$` `0s`
            | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes` | reReplaceAll
            `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1`
            }} after its creation. Cause: {{ if eq $labels.cause "no_answer" }}It has
            no error, and is not ready an hour after its creation{{ else }}{{ $labels.cause
            }}{{ end }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes
            `true` }} It should pass by itself.{{ end }}'
          summary: A snapshot does not become ready, so it is no backup.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, volumesnapshot, uid, cause) (
                claimwatch:snapshot_since_timestamp_seconds{state="pending"}
              ) >= 21600
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:snapshot_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, volumesnapshot, uid, cause) (
                claimwatch:snapshot_since_timestamp_seconds{state="pending"}
              ) >= 21600
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:snapshot_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
    - name: claimwatch-pods
      rules:
      - expr: |-
          count by (cluster, node) (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause=~"node_down|no_node_for_volume"}
              ) >= 300
              or
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause="claim_taken", node!=""}
              ) >= 300
            )
            or on (cluster, namespace, persistentvolumeclaim, node)
            max by (cluster, namespace, persistentvolumeclaim, node) (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:terminating_pod_since_timestamp_seconds{cause="node_down"}
              ) >= 300
            )
          )
        record: claimwatch:stranded_pods_by_node:count
      - expr: |-
          count by (cluster, storageclass) (
            time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
              claimwatch:blocked_since_timestamp_seconds{cause=~"attach_failed|attach_pending|mount_failed", persistentvolumeclaim!=""}
            ) >= 300
            or
            time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
              claimwatch:blocked_since_timestamp_seconds{cause="driver_missing"}
            ) >= 300
          )
        record: claimwatch:stranded_pods_by_class:count
      - alert: ClaimwatchNodeStrandsPods
        annotations:
          command: claimwatch {{ with $labels.node }}explain node/{{ . }}{{ else }}scan
            --state blocked{{ end }}
          description: '{{ $value }} pods wait for volumes {{ with $labels.node }}on node
            {{ . }}{{ else }}that no usable node can reach{{ end }}{{ with $labels.cluster
            }} in cluster {{ . }}{{ end }}.'
          summary: Many pods cannot start, because their volumes are tied to a node that
            cannot be used.
        expr: claimwatch:stranded_pods_by_node:count >= 5
        for: 5m
        keep_firing_for: 15m
        labels:
          severity: critical
      - alert: ClaimwatchDriverStrandsPods
        annotations:
          command: claimwatch scan --state blocked
          description: '{{ $value }} pods{{ with $labels.cluster }} in cluster {{ . }}{{
            end }} wait for a storage driver.{{ range printf `topk(1, count by (means,
            passes) (claimwatch:object_info{means!=""} and on (cluster, uid) claimwatch:blocked_since_timestamp_seconds{cluster=%q,
            cause=~"attach_failed|attach_pending|mount_failed|driver_missing"}))` $labels.cluster
            | query }}{{ with .Labels.means }} The commonest error: {{ . }}{{ end }}{{
            if eq .Labels.passes `true` }} It should pass by itself.{{ end }}{{ end }}'
          summary: Many pods cannot start, because a driver does not attach or mount their
            volumes.
        expr: sum by (cluster) (claimwatch:stranded_pods_by_class:count >= 5)
        for: 5m
        keep_firing_for: 15m
        labels:
          severity: critical
      - alert: ClaimwatchPodBlocked
        annotations:
          command: claimwatch explain {{ $labels.kind | toLower }}/{{ $labels.name }}
            -n {{ $labels.namespace }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with $labels.cluster }} in cluster {{ . }}{{ end }} has been waiting {{ $value
            | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$` `0s`
            | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes` | reReplaceAll
            `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1`
            }} for {{ with $labels.persistentvolumeclaim }}claim {{ . }}{{ else }}a volume{{
            end }}. Cause: {{ if eq $labels.cause "claim_missing" }}It names a claim that
            does not exist{{ else if eq $labels.cause "claim_deleted" }}It has no node,
            and its claim is being deleted{{ else if eq $labels.cause "claim_taken" }}Another
            pod has its ReadWriteOncePod claim{{ else if eq $labels.cause "no_node_for_volume"
            }}No usable node fits its volumes'' node affinity{{ else if eq $labels.cause
            "attach_limit" }}The nodes have reached their volume count{{ else if eq $labels.cause
            "node_down" }}Its single-node volume is attached to another node, which is
            gone or not Ready{{ else if eq $labels.cause "attached_elsewhere" }}Its single-node
            volume is attached to another, healthy node{{ else if eq $labels.cause "attach_failed"
            }}Its attachment has an error{{ else if eq $labels.cause "driver_missing"
            }}Its volume''s driver is not registered on its node, or on any that it may
            use{{ else if eq $labels.cause "mount_failed" }}The kubelet cannot mount one
            of its claims or inline volumes{{ else if eq $labels.cause "attach_pending"
            }}Its attachment has had no answer for two minutes{{ else if eq $labels.cause
            "claim_refused" }}A quota, limit or admission rule refuses its claim{{ else
            if eq $labels.cause "disk_full" }}A container keeps failing, because its volume
            has no room{{ else if eq $labels.cause "read_only" }}A container keeps failing,
            because its volume is read-only{{ else if eq $labels.cause "permission_denied"
            }}A container keeps failing, because its user may not use its volume''s files{{
            else if eq $labels.cause "io_error" }}A container keeps failing, because its
            volume gives I/O errors or its mount is stale{{ else }}{{ $labels.cause }}{{
            end }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes
            `true` }} It should pass by itself.{{ end }}'
          summary: Storage keeps a pod from starting.
        expr: |-
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause!~"disk_full|read_only|permission_denied|io_error"}
              ) >= 900
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause=~"node_down|no_node_for_volume"}
                ) >= 300
                or
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause="claim_taken", node!=""}
                ) >= 300
              ) and on (cluster, node) claimwatch:stranded_pods_by_node:count >= 5)
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause=~"attach_failed|attach_pending|mount_failed", persistentvolumeclaim!=""}
                ) >= 300
                or
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause="driver_missing"}
                ) >= 300
              ) and on (cluster, storageclass) claimwatch:stranded_pods_by_class:count >= 5)
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:blocked_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause!~"disk_full|read_only|permission_denied|io_error"}
              ) >= 900
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause=~"node_down|no_node_for_volume"}
                ) >= 300
                or
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause="claim_taken", node!=""}
                ) >= 300
              ) and on (cluster, node) claimwatch:stranded_pods_by_node:count >= 5)
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause=~"attach_failed|attach_pending|mount_failed", persistentvolumeclaim!=""}
                ) >= 300
                or
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:blocked_since_timestamp_seconds{cause="driver_missing"}
                ) >= 300
              ) and on (cluster, storageclass) claimwatch:stranded_pods_by_class:count >= 5)
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:blocked_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchPodFailing
        annotations:
          command: claimwatch explain {{ $labels.kind | toLower }}/{{ $labels.name }}
            -n {{ $labels.namespace }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with $labels.cluster }} in cluster {{ . }}{{ end }} has been failing at least
            {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} on {{ with $labels.persistentvolumeclaim }}claim {{ . }}{{
            else }}a volume{{ end }}. Cause: {{ if eq $labels.cause "claim_missing" }}It
            names a claim that does not exist{{ else if eq $labels.cause "claim_deleted"
            }}It has no node, and its claim is being deleted{{ else if eq $labels.cause
            "claim_taken" }}Another pod has its ReadWriteOncePod claim{{ else if eq $labels.cause
            "no_node_for_volume" }}No usable node fits its volumes'' node affinity{{ else
            if eq $labels.cause "attach_limit" }}The nodes have reached their volume count{{
            else if eq $labels.cause "node_down" }}Its single-node volume is attached
            to another node, which is gone or not Ready{{ else if eq $labels.cause "attached_elsewhere"
            }}Its single-node volume is attached to another, healthy node{{ else if eq
            $labels.cause "attach_failed" }}Its attachment has an error{{ else if eq $labels.cause
            "driver_missing" }}Its volume''s driver is not registered on its node, or
            on any that it may use{{ else if eq $labels.cause "mount_failed" }}The kubelet
            cannot mount one of its claims or inline volumes{{ else if eq $labels.cause
            "attach_pending" }}Its attachment has had no answer for two minutes{{ else
            if eq $labels.cause "claim_refused" }}A quota, limit or admission rule refuses
            its claim{{ else if eq $labels.cause "disk_full" }}A container keeps failing,
            because its volume has no room{{ else if eq $labels.cause "read_only" }}A
            container keeps failing, because its volume is read-only{{ else if eq $labels.cause
            "permission_denied" }}A container keeps failing, because its user may not
            use its volume''s files{{ else if eq $labels.cause "io_error" }}A container
            keeps failing, because its volume gives I/O errors or its mount is stale{{
            else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means }} The error: {{
            . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{
            end }}'
          summary: A pod keeps crashing on a storage error.
        expr: |-
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause=~"disk_full|read_only|permission_denied|io_error"}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:blocked_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:blocked_since_timestamp_seconds{cause=~"disk_full|read_only|permission_denied|io_error"}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:blocked_since_timestamp_seconds))
          )
        keep_firing_for: 10m
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchPodDeletionBlocked
        annotations:
          command: claimwatch explain {{ $labels.kind | toLower }}/{{ $labels.name }}
            -n {{ $labels.namespace }}
          description: '{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }}{{
            with $labels.cluster }} in cluster {{ . }}{{ end }} was deleted {{ $value
            | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$` `0s`
            | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes` | reReplaceAll
            `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1`
            }} ago and still has its volumes on node {{ $labels.node }}. Cause: {{ if
            eq $labels.cause "node_down" }}It has a claim, and its node is gone or not
            Ready{{ else if eq $labels.cause "unmount_stuck" }}Its containers stopped
            two minutes ago, and its volumes still keep it{{ else }}{{ $labels.cause }}{{
            end }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes
            `true` }} It should pass by itself.{{ end }}'
          summary: A deleted pod does not go away, and keeps its volumes.
        expr: |-
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:terminating_pod_since_timestamp_seconds{}
              ) >= 900
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:terminating_pod_since_timestamp_seconds{cause="node_down"}
                ) >= 300
              ) and on (cluster, node) claimwatch:stranded_pods_by_node:count >= 5)
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:terminating_pod_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                claimwatch:terminating_pod_since_timestamp_seconds{}
              ) >= 900
              unless on (cluster, uid) ((
                time() - min by (cluster, kind, namespace, name, uid, persistentvolumeclaim, storageclass, node, cause) (
                  claimwatch:terminating_pod_since_timestamp_seconds{cause="node_down"}
                ) >= 300
              ) and on (cluster, node) claimwatch:stranded_pods_by_node:count >= 5)
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:terminating_pod_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
    - name: claimwatch-quotas
      rules:
      - alert: ClaimwatchQuotaFull
        annotations:
          command: claimwatch explain quota/{{ $labels.name }} -n {{ $labels.namespace
            }}
          description: 'ResourceQuota {{ $labels.namespace }}/{{ $labels.name }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} has had no room for a claim
            for at least {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll
            `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$`
            ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll
            `^(1 \w+)s$` `$1` }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{
            if eq $labels.passes `true` }} It should pass by itself.{{ end }}'
          summary: A quota leaves no room for another claim.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, name, uid) (
                claimwatch:quota_full_since_timestamp_seconds{}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:quota_full_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, name, uid) (
                claimwatch:quota_full_since_timestamp_seconds{}
              ) >= 900
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:quota_full_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
    - name: claimwatch-notices
      rules:
      - alert: ClaimwatchClaimRemovalScheduled
        annotations:
          command: claimwatch explain pvc/{{ $labels.persistentvolumeclaim }} -n {{ $labels.namespace
            }}
          description: 'Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim
            }}{{ with $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} will be
            removed after {{ $value | humanizeTimestamp | reReplaceAll `:[\d.]+ \+0000`
            `` }}. To keep it, use it, or run `claimwatch keep pvc/{{ $labels.persistentvolumeclaim
            }} -n {{ $labels.namespace }}` or annotate it with claimwatch.io/keep=true.{{
            with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true`
            }} It should pass by itself.{{ end }}'
          summary: A claim will be removed unless its owner keeps it.
        expr: |-
          (
            (
              min by (cluster, namespace, persistentvolumeclaim, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="claims"}, "persistentvolumeclaim", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              min by (cluster, namespace, persistentvolumeclaim, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="claims"}, "persistentvolumeclaim", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchWorkspaceRemovalScheduled
        annotations:
          command: claimwatch explain {{ or $labels.workspace_kind `dw` }}/{{ $labels.workspace
            }} -n {{ $labels.namespace }}
          description: 'Workspace {{ $labels.namespace }}/{{ $labels.workspace }}{{ with
            $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} will be
            removed after {{ $value | humanizeTimestamp | reReplaceAll `:[\d.]+ \+0000`
            `` }}. To keep it, use it, or run `claimwatch keep {{ or $labels.workspace_kind
            `dw` }}/{{ $labels.workspace }} -n {{ $labels.namespace }}` or annotate it
            with claimwatch.io/keep=true.{{ with $labels.means }} The error: {{ . }}{{
            end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{ end }}'
          summary: A workspace will be removed unless its owner keeps it.
        expr: |-
          (
            (
              min by (cluster, namespace, workspace, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="workspaces"}, "workspace", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              min by (cluster, namespace, workspace, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="workspaces"}, "workspace", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchVolumeRemovalScheduled
        annotations:
          command: claimwatch explain pv/{{ $labels.persistentvolume }}
          description: 'Volume {{ $labels.persistentvolume }}{{ with $labels.size_bytes
            }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll `(\.\d)\d+` `$1` |
            reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end }}{{ end }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} will be removed after {{ $value
            | humanizeTimestamp | reReplaceAll `:[\d.]+ \+0000` `` }}. To keep it, ask
            an administrator to run `claimwatch keep pv/{{ $labels.persistentvolume }}`
            or annotate it with claimwatch.io/keep=true.{{ with $labels.means }} The error:
            {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{
            end }}'
          summary: A volume will be removed unless its owner keeps it.
        expr: |-
          (
            (
              min by (cluster, namespace, persistentvolume, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="volumes"}, "persistentvolume", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              min by (cluster, namespace, persistentvolume, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="volumes"}, "persistentvolume", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchSnapshotRemovalScheduled
        annotations:
          command: claimwatch explain volumesnapshot/{{ $labels.volumesnapshot }} -n {{
            $labels.namespace }}
          description: 'VolumeSnapshot {{ $labels.namespace }}/{{ $labels.volumesnapshot
            }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} will be removed after
            {{ $value | humanizeTimestamp | reReplaceAll `:[\d.]+ \+0000` `` }}. To keep
            it, run `claimwatch keep volumesnapshot/{{ $labels.volumesnapshot }} -n {{
            $labels.namespace }}` or annotate it with claimwatch.io/keep=true.{{ with
            $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true`
            }} It should pass by itself.{{ end }}'
          summary: A snapshot will be removed unless its owner keeps it.
        expr: |-
          (
            (
              min by (cluster, namespace, volumesnapshot, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="snapshots"}, "volumesnapshot", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              min by (cluster, namespace, volumesnapshot, uid, owner) (
                label_replace(claimwatch:notice_deadline_timestamp_seconds{of="snapshots"}, "volumesnapshot", "$1", "name", "(.*)")
              )
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:notice_deadline_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchHeldWorkspaceAtRisk
        annotations:
          command: claimwatch explain {{ or $labels.workspace_kind `dw` }}/{{ $labels.workspace
            }} -n {{ $labels.namespace }}
          description: 'Workspace {{ $labels.namespace }}/{{ $labels.workspace }}{{ with
            $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} is held,
            but the operator''s pruner ignores holds and may delete it from {{ $value
            | humanizeTimestamp | reReplaceAll `:[\d.]+ \+0000` `` }}.{{ with $labels.means
            }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should
            pass by itself.{{ end }}'
          summary: The DevWorkspace Operator's pruner is about to delete a workspace that
            is held.
        expr: |-
          (
            (
              min by (cluster, namespace, workspace, uid, platform) (
                claimwatch:held_workspace_prune_timestamp_seconds
              ) <= time() + 604800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:held_workspace_prune_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              min by (cluster, namespace, workspace, uid, platform) (
                claimwatch:held_workspace_prune_timestamp_seconds
              ) <= time() + 604800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:held_workspace_prune_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
    - name: claimwatch-idle-storage
      rules:
      - expr: |-
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="parked", cause!~"surplus_replica|run_ended"}
              ) >= on (cluster) group_left () max by (cluster) (last_over_time(claimwatch_stale_after_seconds{}[15m]))
              unless on (cluster, uid) time() - min by (cluster, uid) (claimwatch_claim_since_timestamp_seconds{state="parked", cause!~"surplus_replica|run_ended"}) >= on (cluster) group_left () max by (cluster) (last_over_time(claimwatch_stale_after_seconds{}[15m]))
              unless on (cluster, uid) claimwatch_claim_hold_info{}
            ) * 0 + on (cluster, uid) group_left () max by (cluster, uid) (claimwatch_claim_bytes{})
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="parked", cause!~"surplus_replica|run_ended"}
              ) >= on (cluster) group_left () max by (cluster) (last_over_time(claimwatch_stale_after_seconds{}[15m]))
              unless on (cluster, uid) time() - min by (cluster, uid) (claimwatch_claim_since_timestamp_seconds{state="parked", cause!~"surplus_replica|run_ended"}) >= on (cluster) group_left () max by (cluster) (last_over_time(claimwatch_stale_after_seconds{}[15m]))
              unless on (cluster, uid) claimwatch_claim_hold_info{}
            ) * 0 + on (cluster, uid) group_left () max by (cluster, uid) (claimwatch_claim_bytes{})
          )
        record: claimwatch:remembered_idle_claim:bytes
      - expr: |-
          sum by (cluster, namespace, owner, storageclass) (
            max by (cluster, namespace, owner, storageclass, use, state) (claimwatch_storage_bytes{use=~"idle|retained"})
            or
            claimwatch:remembered_idle_claim:bytes
          )
          or
          (
            claimwatch:idle_storage:bytes
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:idle_storage:bytes
      - expr: |-
          sum by (cluster, namespace, owner) (
            max by (cluster, namespace, owner) (claimwatch_freeable_disks{})
            or
            group by (cluster, namespace, owner, uid) (claimwatch:remembered_idle_claim:bytes)
          )
          or
          (
            claimwatch:idle_storage:disks
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:idle_storage:disks
      - expr: |-
          sum by (cluster, namespace, owner, currency) (
            claimwatch:idle_storage:bytes / 2^30 * on (cluster, storageclass) group_left (currency) topk by (cluster, storageclass) (1, claimwatch_price_per_gib_month{of="class"})
            or ignoring (currency)
            claimwatch:idle_storage:bytes / 2^30 * on (cluster) group_left (currency) topk by (cluster) (1, claimwatch_price_per_gib_month{of="default"})
          )
          or
          (
            claimwatch:idle_storage:monthly_cost
            unless on (cluster) claimwatch_build_info{}
            and on (cluster) last_over_time(claimwatch_build_info{}[15m])
          )
        record: claimwatch:idle_storage:monthly_cost
      - expr: |-
          (
            claimwatch:notice_deadline_timestamp_seconds
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            claimwatch:notice_deadline_timestamp_seconds
          )
        record: claimwatch:idle_storage:deadline
      - alert: ClaimwatchIdleStorage
        annotations:
          command: claimwatch scan{{ $team := printf `cluster=%q, owner=%q` $labels.cluster
            $labels.owner }}{{ if not $labels.owner }}{{ $team = printf `%s, namespace=%q`
            $team $labels.namespace }}{{ end }}{{ $all := printf `group by (namespace)
            (claimwatch:idle_storage:bytes{%s, namespace!=""})` $team | query }}{{ if
            le (len $all) 10 }}{{ range sortByLabel `namespace` $all }} -n {{ .Labels.namespace
            }}{{ end }}{{ end }}
          description: '{{ $team := printf `cluster=%q, owner=%q` $labels.cluster $labels.owner
            }}{{ if not $labels.owner }}{{ $team = printf `%s, namespace=%q` $team $labels.namespace
            }}{{ end }}{{ if $labels.owner }}Team {{ $labels.owner }}{{ else if $labels.namespace
            }}Namespace {{ $labels.namespace }}{{ else }}Outside any namespace, the platform{{
            end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} has {{ range
            printf `sum(claimwatch:idle_storage:disks{%s})` $team | query }}{{ .Value
            | printf `%.0f` }} idle disk{{ if gt .Value 1.0 }}s{{ end }}{{ else }}idle
            disks{{ end }}, {{ $value | humanize1024 | reReplaceAll `(\.\d)\d+` `$1` |
            reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }} in all{{ range printf `sum
            by (currency) (claimwatch:idle_storage:monthly_cost{%s})` $team | query }},
            costing {{ .Value | printf `%.2f` }} {{ .Labels.currency }} a month{{ end
            }}.{{ range printf `count(claimwatch:idle_storage:deadline{%s})` $team | query
            }} About to be removed unless kept ({{ .Value | printf `%.0f` }}{{ if gt .Value
            5.0 }}, first the 5 soonest{{ end }}):{{ range $n, $each := printf `sort(bottomk(5,
            claimwatch:idle_storage:deadline{%s}))` $team | query }}{{ if $n }};{{ end
            }} {{ .Labels.of | reReplaceAll `s$` `` }} {{ if ne .Labels.of `volumes` }}{{
            .Labels.namespace }}/{{ end }}{{ .Labels.name }} after {{ .Value | humanizeTimestamp
            | reReplaceAll `:[\d.]+ \+0000` `` }}{{ end }}.{{ end }}'
          summary: Idle storage is being paid for.
        expr: |-
          sum by (cluster, owner) (claimwatch:idle_storage:bytes{owner!=""})
          or
          sum by (cluster, namespace) (claimwatch:idle_storage:bytes{owner=""})
        for: 1h
        labels:
          severity: info
    - name: claimwatch-deletions
      rules:
      - alert: ClaimwatchClaimDeletionBlocked
        annotations:
          command: claimwatch explain pvc/{{ $labels.persistentvolumeclaim }} -n {{ $labels.namespace
            }}
          description: 'Claim {{ $labels.namespace }}/{{ $labels.persistentvolumeclaim
            }}{{ with $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} was deleted
            {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} ago and still exists. Cause: {{ if eq $labels.cause "live_pod"
            }}A scheduled live pod holds pvc-protection{{ else if eq $labels.cause "finished_pods"
            }}Only finished pods hold it{{ else if eq $labels.cause "snapshot" }}The snapshot
            controller still protects it as a source{{ else if eq $labels.cause "clone"
            }}The provisioner still protects it as a source{{ else if eq $labels.cause
            "foreign_finalizer" }}It has a finalizer that claimwatch does not know{{ else
            if eq $labels.cause "controller" }}Pvc-protection stays although no pod holds
            it{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means }} The error:
            {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{
            end }}'
          summary: A deleted claim does not go away.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="terminating"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, persistentvolumeclaim, uid, storageclass, platform, cause) (
                claimwatch:claim_since_timestamp_seconds{state="terminating"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:claim_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchVolumeDeletionBlocked
        annotations:
          command: claimwatch explain pv/{{ $labels.persistentvolume }}
          description: 'Volume {{ $labels.persistentvolume }}{{ with $labels.size_bytes
            }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll `(\.\d)\d+` `$1` |
            reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end }}{{ end }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} was deleted {{ $value | humanizeDuration
            | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$`
            ` seconds` | reReplaceAll `m$` ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll
            `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1` }} ago and still exists. Cause:
            {{ if eq $labels.cause "will_leak" }}Deleted while Bound with policy Delete,
            and no finalizer guards the disk{{ else if eq $labels.cause "still_bound"
            }}Its claim exists{{ else if eq $labels.cause "in_quarantine" }}Deleted while
            the remediator keeps it for undo{{ else if eq $labels.cause "attached" }}A
            VolumeAttachment names it{{ else if eq $labels.cause "provisioner" }}The provisioner
            has not destroyed the disk{{ else if eq $labels.cause "attacher" }}The attacher''s
            finalizer stays{{ else if eq $labels.cause "foreign_finalizer" }}It has a
            finalizer that claimwatch does not know{{ else if eq $labels.cause "controller"
            }}Only pv-protection stays{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means
            }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should
            pass by itself.{{ end }}'
          summary: A deleted volume does not go away.
        expr: |-
          label_replace((
            (
              time() - min by (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, cause) (
                claimwatch:volume_since_timestamp_seconds{state="terminating", cause!="will_leak"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:volume_since_timestamp_seconds))
          ), "namespace", "$1", "claim_namespace", "(.+)")
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchWorkspaceDeletionBlocked
        annotations:
          command: claimwatch explain {{ or $labels.workspace_kind `dw` }}/{{ $labels.workspace
            }} -n {{ $labels.namespace }}
          description: 'Workspace {{ $labels.namespace }}/{{ $labels.workspace }}{{ with
            $labels.size_bytes }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll
            `(\.\d)\d+` `$1` | reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end
            }}{{ end }}{{ with $labels.cluster }} in cluster {{ . }}{{ end }} was deleted
            {{ $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} ago and still exists. Cause: {{ if eq $labels.cause "cleanup_failed"
            }}The operator''s clean-up failed{{ else if eq $labels.cause "cleanup_running"
            }}The operator''s finalizer stays{{ else if eq $labels.cause "foreign_finalizer"
            }}It has a finalizer that claimwatch does not know{{ else }}{{ $labels.cause
            }}{{ end }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes
            `true` }} It should pass by itself.{{ end }}'
          summary: A deleted workspace does not go away.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, workspace, uid, platform, cause) (
                claimwatch:workspace_since_timestamp_seconds{state="terminating"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:workspace_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, workspace, uid, platform, cause) (
                claimwatch:workspace_since_timestamp_seconds{state="terminating"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:workspace_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchAttachmentDeletionBlocked
        annotations:
          command: claimwatch explain volumeattachment/{{ $labels.name }}
          description: 'VolumeAttachment {{ $labels.name }}{{ with $labels.cluster }}
            in cluster {{ . }}{{ end }} was deleted {{ $value | humanizeDuration | reReplaceAll
            ` .*` `` | reReplaceAll `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds`
            | reReplaceAll `m$` ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll
            `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1` }} ago and still exists. Cause:
            {{ if eq $labels.cause "detach_failed" }}The driver reports an error on detaching{{
            else if eq $labels.cause "attacher" }}It has not yet detached{{ else }}{{
            $labels.cause }}{{ end }}.{{ with $labels.means }} The error: {{ . }}{{ end
            }}{{ if eq $labels.passes `true` }} It should pass by itself.{{ end }}'
          summary: A deleted attachment does not go away.
        expr: |-
          (
            time() - min by (cluster, name, uid, cause) (
              claimwatch:deletion_blocked_since_timestamp_seconds{kind="VolumeAttachment"}
            ) >= 1800
          ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
          topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:deletion_blocked_since_timestamp_seconds))
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchSnapshotDeletionBlocked
        annotations:
          command: claimwatch explain volumesnapshot/{{ $labels.name }} -n {{ $labels.namespace
            }}
          description: 'VolumeSnapshot {{ $labels.namespace }}/{{ $labels.name }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} was deleted {{ $value | humanizeDuration
            | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$`
            ` seconds` | reReplaceAll `m$` ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll
            `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1` }} ago and still exists. Cause:
            {{ if eq $labels.cause "restore_pending" }}A Pending claim restores from it{{
            else if eq $labels.cause "controller" }}A finalizer of the snapshot controller
            or the provisioner stays{{ else if eq $labels.cause "foreign_finalizer" }}Another
            finalizer stays{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means
            }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should
            pass by itself.{{ end }}'
          summary: A deleted snapshot does not go away.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, name, uid, cause) (
                claimwatch:deletion_blocked_since_timestamp_seconds{kind="VolumeSnapshot"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:deletion_blocked_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, name, uid, cause) (
                claimwatch:deletion_blocked_since_timestamp_seconds{kind="VolumeSnapshot"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:deletion_blocked_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchNamespaceDeletionBlocked
        annotations:
          command: claimwatch explain ns/{{ $labels.namespace }}
          description: 'Namespace {{ $labels.namespace }}{{ with $labels.cluster }} in
            cluster {{ . }}{{ end }} was deleted {{ $value | humanizeDuration | reReplaceAll
            ` .*` `` | reReplaceAll `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds`
            | reReplaceAll `m$` ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll
            `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1` }} ago and still exists. Cause:
            {{ if eq $labels.cause "discovery_failed" }}An API group cannot be discovered{{
            else if eq $labels.cause "storage" }}Claims or snapshots remain, or pods that
            storage does not let go{{ else if eq $labels.cause "content" }}Something else
            remains{{ else }}{{ $labels.cause }}{{ end }}.{{ with $labels.means }} The
            error: {{ . }}{{ end }}{{ if eq $labels.passes `true` }} It should pass by
            itself.{{ end }}'
          summary: A deleted namespace does not go away.
        expr: |-
          (
            (
              time() - min by (cluster, namespace, uid, cause) (
                claimwatch:deletion_blocked_since_timestamp_seconds{kind="Namespace"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:deletion_blocked_since_timestamp_seconds))
          ) * on (cluster, namespace) group_left (owner) claimwatch:namespace_owner_info
          or ignoring (owner)
          (
            (
              time() - min by (cluster, namespace, uid, cause) (
                claimwatch:deletion_blocked_since_timestamp_seconds{kind="Namespace"}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:deletion_blocked_since_timestamp_seconds))
          )
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchContentDeletionBlocked
        annotations:
          command: claimwatch explain vsc/{{ $labels.volumesnapshotcontent }}
          description: 'VolumeSnapshotContent {{ $labels.volumesnapshotcontent }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} should have gone at least {{
            $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} ago. Cause: {{ if eq $labels.cause "snapshot" }}Deleted with
            its snapshot, which waits for it{{ else if eq $labels.cause "still_bound"
            }}Its snapshot exists{{ else if eq $labels.cause "provisioner" }}The driver''s
            snapshotter has not let it go{{ else if eq $labels.cause "foreign_finalizer"
            }}Another finalizer stays{{ else if eq $labels.cause "controller" }}Deleted
            after its snapshot had vanished, so the driver was never told{{ else if eq
            $labels.cause "quarantined" }}The remediator keeps it for undo{{ else if eq
            $labels.cause "held" }}It has a hold{{ else if eq $labels.cause "owner" }}Its
            snapshot is gone, and it has an owner, or a backup looks after it{{ else if
            eq $labels.cause "retained" }}Its snapshot is gone and its policy is Retain,
            or no snapshot ever took it up{{ else if eq $labels.cause "delete_failed"
            }}Its snapshot is gone, and it stays although its policy is Delete{{ else
            }}{{ $labels.cause }}{{ end }}.{{ with $labels.means }} The error: {{ . }}{{
            end }}{{ if eq $labels.passes `true` }} It should pass by itself.{{ end }}'
          summary: A snapshot's data is not being deleted.
        expr: |-
          label_replace((
            (
              time() - min by (cluster, volumesnapshotcontent, uid, claim_namespace, owner, cause) (
                claimwatch:snapshot_content_since_timestamp_seconds{}
              ) >= 1800
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:snapshot_content_since_timestamp_seconds))
          ), "namespace", "$1", "claim_namespace", "(.+)")
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchVolumeWillLeak
        annotations:
          command: claimwatch explain pv/{{ $labels.persistentvolume }}
          description: 'Volume {{ $labels.persistentvolume }}{{ with $labels.size_bytes
            }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll `(\.\d)\d+` `$1` |
            reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end }}{{ end }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} was deleted before its claim,
            and nothing will delete its disk. Cause: {{ if eq $labels.cause "will_leak"
            }}Deleted while Bound with policy Delete, and no finalizer guards the disk{{
            else if eq $labels.cause "still_bound" }}Its claim exists{{ else if eq $labels.cause
            "in_quarantine" }}Deleted while the remediator keeps it for undo{{ else if
            eq $labels.cause "attached" }}A VolumeAttachment names it{{ else if eq $labels.cause
            "provisioner" }}The provisioner has not destroyed the disk{{ else if eq $labels.cause
            "attacher" }}The attacher''s finalizer stays{{ else if eq $labels.cause "foreign_finalizer"
            }}It has a finalizer that claimwatch does not know{{ else if eq $labels.cause
            "controller" }}Only pv-protection stays{{ else }}{{ $labels.cause }}{{ end
            }}.{{ with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes
            `true` }} It should pass by itself.{{ end }}'
          summary: A disk is about to be left behind with no volume.
        expr: |-
          label_replace((
            (
              time() - min by (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, cause) (
                claimwatch:volume_since_timestamp_seconds{state="terminating", cause="will_leak"}
              ) >= 0
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:volume_since_timestamp_seconds))
          ), "namespace", "$1", "claim_namespace", "(.+)")
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
      - alert: ClaimwatchVolumeReclaimBlocked
        annotations:
          command: claimwatch explain pv/{{ $labels.persistentvolume }}
          description: 'Volume {{ $labels.persistentvolume }}{{ with $labels.size_bytes
            }}{{ if ne . `0` }} ({{ . | humanize1024 | reReplaceAll `(\.\d)\d+` `$1` |
            reReplaceAll `(?:\.0)?([a-zA-Z]*)$` ` ${1}B` }}){{ end }}{{ end }}{{ with
            $labels.cluster }} in cluster {{ . }}{{ end }} has been waiting at least {{
            $value | humanizeDuration | reReplaceAll ` .*` `` | reReplaceAll `.*[a-z]s$`
            `0s` | reReplaceAll `(\.\d+)?s$` ` seconds` | reReplaceAll `m$` ` minutes`
            | reReplaceAll `h$` ` hours` | reReplaceAll `d$` ` days` | reReplaceAll `^(1
            \w+)s$` `$1` }} for its disk to be deleted. Cause: {{ if eq $labels.cause
            "quarantined" }}The remediator keeps it for undo{{ else if eq $labels.cause
            "retained" }}Its claim is gone, and its policy is Retain{{ else if eq $labels.cause
            "attached" }}Its claim is gone, and it is still attached{{ else if eq $labels.cause
            "delete_failed" }}Its phase is Failed, or the provisioner has reported an
            error{{ else if eq $labels.cause "delete_pending" }}Its claim is gone, and
            the provisioner has said nothing{{ else }}{{ $labels.cause }}{{ end }}.{{
            with $labels.means }} The error: {{ . }}{{ end }}{{ if eq $labels.passes `true`
            }} It should pass by itself.{{ end }}'
          summary: A released volume's disk is not being deleted.
        expr: |-
          label_replace((
            (
              time() - min by (cluster, persistentvolume, uid, storageclass, claim_namespace, owner, cause) (
                claimwatch:volume_since_timestamp_seconds{state="released", cause!~"retained|quarantined"}
              ) >= 3600
            ) * on (cluster, uid) group_left (size_bytes, workspace_kind, means, passes)
            topk by (cluster, uid) (1, claimwatch:object_info or on (cluster, uid) group by (cluster, uid) (claimwatch:volume_since_timestamp_seconds))
          ), "namespace", "$1", "claim_namespace", "(.+)")
        labels:
          means: ""
          passes: ""
          severity: warning
          size_bytes: ""
          workspace_kind: ""
    - name: claimwatch-exporter
      rules:
      - alert: ClaimwatchExporterAbsent
        annotations:
          description: No exporter{{ with $labels.cluster }} in cluster {{ . }}{{ end
            }} answers Prometheus, so storage problems raise no alerts.
          summary: No claimwatch exporter is being scraped.
        expr: |-
          # absent() cannot see one cluster go missing among several, so clusters are remembered.
          (group by (cluster) (last_over_time(claimwatch_build_info{}[1d])) unless on (cluster) claimwatch_build_info{})
          or
          group by (cluster) (absent(last_over_time(claimwatch_build_info{}[1d])))
        for: 10m
        labels:
          severity: critical
      - alert: ClaimwatchExporterStale
        annotations:
          description: No exporter{{ with $labels.cluster }} in cluster {{ . }}{{ end
            }} has heard about claims for {{ $value | humanizeDuration | reReplaceAll
            ` .*` `` | reReplaceAll `.*[a-z]s$` `0s` | reReplaceAll `(\.\d+)?s$` ` seconds`
            | reReplaceAll `m$` ` minutes` | reReplaceAll `h$` ` hours` | reReplaceAll
            `d$` ` days` | reReplaceAll `^(1 \w+)s$` `$1` }}. Alerts are out of date.
          summary: No claimwatch exporter hears from the API server.
        expr: time() - (max by (cluster) (last_over_time(claimwatch_source_last_sync_timestamp_seconds{resource="persistentvolumeclaims"}[5m]))
          > 0) >= 900
        labels:
          severity: critical
      - alert: ClaimwatchSourceDown
        annotations:
          description: An exporter{{ with $labels.cluster }} in cluster {{ . }}{{ end
            }} cannot read {{ $labels.resource }}, so verdicts that depend on them are
            unknown.
          summary: An exporter cannot read one kind of object.
        expr: min by (cluster, resource) (last_over_time(claimwatch_source_up{}[5m]))
          == 0
        for: 15m
        labels:
          severity: warning
      - alert: ClaimwatchSeriesCapped
        annotations:
          description: The exporter{{ with $labels.cluster }} in cluster {{ . }}{{ end
            }} leaves out {{ $value }} series to stay within --max-series. Those objects
            raise no alerts.
          summary: The exporter leaves objects out of its metrics.
        expr: max by (cluster) (last_over_time(claimwatch_series_dropped{}[5m])) > 0
        for: 30m
        labels:
          severity: warning
      - alert: ClaimwatchOddObjects
        annotations:
          description: The exporter{{ with $labels.cluster }} in cluster {{ . }}{{ end
            }} cannot read {{ $value }} {{ $labels.resource }}, so verdicts in their namespaces
            are unknown.
          summary: Some objects are unreadable to the exporter.
        expr: max by (cluster, resource) (last_over_time(claimwatch_odd_objects{}[5m]))
          > 0
        for: 30m
        labels:
          severity: warning
      - alert: ClaimwatchLabelsOverwritten
        annotations:
          description: Alerts{{ with $labels.cluster }} in cluster {{ . }}{{ end }} do
            not name the object's namespace. Change the scrape's honor_labels, or the
            setting namespaceLabel.
          summary: The rules look for each object's namespace in the wrong label.
        expr: group by (cluster) (last_over_time(claimwatch_claims{exported_namespace!=""}[5m]))
        for: 30m
        labels:
          severity: warning
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: "claimwatch"
  namespace: "claimwatch"
  labels:
    app.kubernetes.io/component: exporter
    app.kubernetes.io/instance: claimwatch
    app.kubernetes.io/name: claimwatch
    app.kubernetes.io/version: 0.1.0
    release: kube-prometheus-stack
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: "claimwatch"
      app.kubernetes.io/instance: "claimwatch"
      app.kubernetes.io/component: exporter
  endpoints:
    - port: http
      scheme: http
      path: /metrics
      interval: "30s"
      scrapeTimeout: "10s"
      honorLabels: true
      relabelings:
        - action: replace
          targetLabel: job
          replacement: claimwatch
        - action: labeldrop
          regex: namespace
