{{/* The read rules of one scope in files/sources.yaml, which is generated from what claimwatch watches. */}}
{{- define "claimwatch.readRules" -}}
{{- $root := index . 0 -}}
{{- $rules := list -}}
{{- range index ($root.Files.Get "files/sources.yaml" | fromYaml) (index . 1) -}}
{{- if not (has .group (default list $root.Values.rbac.excludeGroups)) -}}
{{- $rule := printf "- apiGroups: [%s]\n  resources: [%s]\n  verbs: [get, list, watch]" (.group | default (quote "")) (join ", " .resources) -}}
{{- $rules = append $rules $rule -}}
{{- end -}}
{{- end -}}
{{- join "\n" $rules -}}
{{- end -}}

{{/* RBAC rules for what claimwatch watches inside a namespace. */}}
{{- define "claimwatch.namespacedReadRules" -}}
{{- include "claimwatch.readRules" (list . "namespaced") -}}
{{- end -}}

{{/* RBAC rules for what it always watches across the cluster. An operator config may be in any namespace. */}}
{{- define "claimwatch.clusterReadRules" -}}
{{- include "claimwatch.readRules" (list . "cluster") -}}
{{- end -}}
