{{- with .Values.prices }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ printf "%s-prices" (include "claimwatch.fullname" $) | quote }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "claimwatch.labels" $ | nindent 4 }}
data:
  prices.yaml: | {{- toYaml . | nindent 4 }}
{{- end }}
