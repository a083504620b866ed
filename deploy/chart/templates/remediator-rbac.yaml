{{- if .Values.remediator.enabled }}
{{- $account := printf "%s-remediator" (include "claimwatch.fullname" .) | quote }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
{{- if .Values.rbac.create }}
{{- $name := printf "%s-remediator" (include "claimwatch.qualifiedName" .) | quote }}
{{- $stateNamespace := include "claimwatch.stateNamespace" . | quote }}
---
# It can delete neither a volume nor a pod. RBAC cannot limit a patch to annotations or finalizers, so
# its right to patch workspaces, and pods if allowed, would also let it change what they run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
rules:
  {{- include "claimwatch.clusterReadRules" . | nindent 2 }}
  {{- include "claimwatch.namespacedReadRules" . | nindent 2 }}
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [patch]
  # `create` gives a claim back to a pod that arrived just as it was deleted.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  # The one ConfigMap in which a namespace's owners see what was removed, and ask for it back.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [claimwatch-removed]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces]
    verbs: [patch, delete]
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspacetemplates]
    verbs: [list]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [create, patch, delete]
  # To keep a snapshot's data for the undo, to bring it back for its owner, and to purge it.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get]
  # To see that the quarantine's guard is there, and unchanged.
  {{- range $plural, $part := .Files.Get "files/guard.yaml" | fromYaml }}
  - apiGroups: [{{ dir $part.apiVersion }}]
    resources: [{{ $plural }}]
    resourceNames: [{{ $part.metadata.name }}]
    verbs: [get]
  {{- end }}
  {{- include "claimwatch.searchRules" . | nindent 2 }}
  {{- if .Values.remediator.allowPodPatch }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
{{- if .Values.remediator.bindViewRole }}
---
# So that it can search the custom objects of operators that add their kinds to this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ printf "%s-remediator-view" (include "claimwatch.qualifiedName" .) | quote }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
---
# The undo records, the budget and the lease. RBAC cannot limit a `create` by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ $stateNamespace }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [claimwatch-remediator]
    verbs: [get, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [claimwatch-remediator]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ $stateNamespace }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
---
# What `claimwatch restore` and `history` need. The chart binds it to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s-restorer" (include "claimwatch.qualifiedName" .) | quote }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
rules:
  # To see whether anything else wants a disk, or the claim from which shared files are copied.
  {{- include "claimwatch.clusterReadRules" . | nindent 2 }}
  {{- include "claimwatch.namespacedReadRules" . | nindent 2 }}
  {{- include "claimwatch.searchRules" . | nindent 2 }}
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, patch, delete]
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, delete]
  - apiGroups: [workspace.devfile.io]
    resources: [devworkspaces, devworkspacetemplates]
    verbs: [get, list, create]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [get, create]
  # A snapshot comes back on a new content, which replaces the one in quarantine.
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotcontents]
    verbs: [get, list, create, patch, delete]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshotclasses]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ printf "%s-restorer" (include "claimwatch.qualifiedName" .) | quote }}
  namespace: {{ $stateNamespace }}
  labels: {{- include "claimwatch.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, patch]
{{- end }}
{{- end }}
