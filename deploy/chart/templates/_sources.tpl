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
- apiGroups: [snapshot.storage.k8s.io]
  resources: [volumesnapshots]
  verbs: [get, list, watch]
- apiGroups: [workspace.devfile.io]
  resources: [devworkspaces]
  verbs: [get, list, watch]
- apiGroups: [tekton.dev]
  resources: [pipelineruns, taskruns, customruns]
  verbs: [get, list, watch]
- apiGroups: [kubeflow.org]
  resources: [notebooks, workspaces]
  verbs: [get, list, watch]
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
