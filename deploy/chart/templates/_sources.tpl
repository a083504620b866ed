{{/* RBAC rules for what claimwatch watches inside a namespace. */}}
{{- define "claimwatch.namespacedReadRules" -}}
- apiGroups: [""]
  resources: [persistentvolumeclaims, pods, events]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments, statefulsets, daemonsets, replicasets]
  verbs: [get, list, watch]
- apiGroups: [batch]
  resources: [jobs, cronjobs]
  verbs: [get, list, watch]
{{- $custom := dict
  "snapshot.storage.k8s.io" "volumesnapshots"
  "workspace.devfile.io" "devworkspaces"
  "tekton.dev" "pipelineruns, taskruns, customruns"
  "kubeflow.org" "notebooks, workspaces"
}}
{{- range $group, $resources := $custom }}
{{- if not (has $group (default list $.Values.rbac.excludeGroups)) }}
- apiGroups: [{{ $group }}]
  resources: [{{ $resources }}]
  verbs: [get, list, watch]
{{- end }}
{{- end }}
{{- end -}}

{{/* RBAC rules for what it always watches across the cluster. An operator config may be in any namespace. */}}
{{- define "claimwatch.clusterReadRules" -}}
- apiGroups: [""]
  resources: [persistentvolumes, nodes, namespaces]
  verbs: [get, list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, volumeattachments]
  verbs: [get, list, watch]
- apiGroups: [controller.devfile.io]
  resources: [devworkspaceoperatorconfigs]
  verbs: [get, list, watch]
{{- end -}}
