{{/* What is watched, by scope: files/sources.yaml, which is generated, and the kinds that the values declare. */}}
{{- define "claimwatch.sources" -}}
{{- $sources := .Files.Get "files/sources.yaml" | fromYaml -}}
{{- range concat (default list .Values.platforms) (default list .Values.backups) -}}
{{- if .resource -}}
  {{- $parts := splitn "." 2 .resource -}}
  {{- $scope := ternary "cluster" "namespaced" (or (eq (toString .scope) "Cluster") (eq (toString .anywhere) "true")) -}}
  {{- $_ := set $sources $scope (append (get $sources $scope) (dict "group" $parts._1 "resources" (list $parts._0))) -}}
  {{- $_ = set $sources "optionalGroups" (append $sources.optionalGroups $parts._1 | uniq) -}}
  {{- if eq $scope "cluster" }}{{ $_ = set $sources "clusterSources" (append $sources.clusterSources .resource) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- toYaml $sources -}}
{{- end -}}

{{/* The read rules of one scope. Takes (list $ scope). */}}
{{- define "claimwatch.readRules" -}}
{{- $root := index . 0 -}}
{{- $sources := include "claimwatch.sources" $root | fromYaml -}}
{{- $excluded := default list $root.Values.rbac.excludeGroups -}}
{{- /*
A namespace's administrator cannot grant rights on what is not installed, and values that were written for an
earlier chart do not name these groups. Only a real cluster lists kinds among its API versions.
*/ -}}
{{- if and $excluded $root.Values.namespaces ($root.Capabilities.APIVersions.Has "apps/v1/Deployment") -}}
  {{- range $sources.declaredGroups -}}
    {{- if not (contains (printf "\"%s/" .) (toJson $root.Capabilities.APIVersions)) }}{{ $excluded = append $excluded . }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $rules := list -}}
{{- range get $sources (index . 1) -}}
{{- if not (has .group $excluded) -}}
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

{{/* To search the kinds that no watch reads for a claim's name. */}}
{{- define "claimwatch.searchRules" -}}
- apiGroups: [""]
  resources: [podtemplates]
  verbs: [list]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list]
{{- with .Values.remediator.searchGroups }}
- apiGroups: {{ toJson . }}
  resources: ["*"]
  verbs: [list]
{{- end }}
{{- end -}}
