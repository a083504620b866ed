{{- define "claimwatch.name" -}}
{{- default .Chart.Name .Values.nameOverride -}}
{{- end -}}

{{/* Cut to 52 characters, so that "-remediator" still fits in a Service's name. */}}
{{- define "claimwatch.fullname" -}}
{{- $name := include "claimwatch.name" . -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- default $joined .Values.fullnameOverride | replace "." "-" | trunc 52 | trimAll "-" -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases of one name would collide. */}}
{{- define "claimwatch.qualifiedName" -}}
{{- printf "%s:%s" .Release.Namespace (include "claimwatch.fullname" .) -}}
{{- end -}}

{{- define "claimwatch.serviceAccountName" -}}
{{- default (include "claimwatch.fullname" .) .Values.serviceAccount.name -}}
{{- end -}}

{{- define "claimwatch.stateNamespace" -}}
{{- default .Release.Namespace .Values.remediator.stateNamespace -}}
{{- end -}}

{{- define "claimwatch.image" -}}
{{- if .Values.image.digest -}}
{{- printf "%s@%s" .Values.image.repository .Values.image.digest -}}
{{- else -}}
{{- printf "%s:%s" .Values.image.repository (default .Chart.AppVersion .Values.image.tag) -}}
{{- end -}}
{{- end -}}

{{- define "claimwatch.labels" -}}
{{- $labels := dict
  "app.kubernetes.io/name" (include "claimwatch.name" .)
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
-}}
{{- merge $labels (default dict .Values.commonLabels) | toYaml -}}
{{- end -}}

{{/* Takes (list $ component). */}}
{{- define "claimwatch.selectorLabels" -}}
{{- $root := first . -}}
app.kubernetes.io/name: {{ include "claimwatch.name" $root | quote }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ component extraLabels). The selector's labels cannot be overridden. */}}
{{- define "claimwatch.componentLabels" -}}
{{- $selector := include "claimwatch.selectorLabels" (initial .) | fromYaml -}}
{{- merge $selector (default dict (last .)) (include "claimwatch.labels" (first .) | fromYaml) | toYaml -}}
{{- end -}}

{{/* Empty if the remediator is off, or is a CronJob, which has no port and no metrics. */}}
{{- define "claimwatch.hasWebhook" -}}
{{- if and .Values.remediator.enabled (not .Values.remediator.schedule) }}true{{ end -}}
{{- end -}}

{{/* `helm upgrade --reuse-values` leaves out a default that the installed chart did not have. */}}
{{- define "claimwatch.namespaceLabel" -}}
{{- default "namespace" .Values.namespaceLabel -}}
{{- end -}}
