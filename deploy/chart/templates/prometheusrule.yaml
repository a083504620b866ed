{{- if .Values.prometheusRule.enabled -}}
apiVersion: {{ .Values.monitoringApiVersion }}
kind: PrometheusRule
metadata:
  name: {{ include "claimwatch.fullname" . | quote }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "claimwatch.componentLabels" (list . "alerts" .Values.prometheusRule.labels) | nindent 4 }}
spec:
  groups: {{- include "claimwatch.ruleGroups" . | nindent 4 }}
{{- end }}
