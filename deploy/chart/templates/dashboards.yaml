{{- if .Values.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
{{- $subject := base $path | trimPrefix "claimwatch-" | trimSuffix ".json" }}
{{- if or (ne $subject "remediation") (include "claimwatch.hasWebhook" $) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "claimwatch.fullname" $ }}-dashboard-{{ $subject }}
  namespace: {{ default $.Release.Namespace $.Values.dashboards.namespace | quote }}
  labels: {{- include "claimwatch.componentLabels" (list $ "dashboards" $.Values.dashboards.labels) | nindent 4 }}
  {{- with $.Values.dashboards.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- $json := $.Files.Get $path }}
  {{- if ne (include "claimwatch.namespaceLabel" $) "namespace" }}{{ $json = include "claimwatch.dashboardFromExportedNamespace" $json }}{{ end }}
  {{ base $path }}: | {{- trim $json | nindent 4 }}
{{- end }}
{{- end }}
{{- end }}
