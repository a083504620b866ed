{{/*
Takes a dashboard's JSON, and makes it read each object's namespace from exported_namespace.

Each of claimwatch's series gets its `namespace` back as soon as it is selected. So groupings, columns and links
stay as they are, and so do joins with the kubelet's series, whose `namespace` is the claim's own.
*/}}
{{- define "claimwatch.dashboardFromExportedNamespace" -}}
{{- $board := fromJson . }}
{{- $opening := `claimwatch[_:][\w:]+\{` }}
{{- $matcher := printf `(%s(?:[^}]*, )?)namespace([=!])` $opening }}
{{- /* label_replace takes no range, so a function of one is wrapped whole. */}}
{{- $vector := printf `\w+\(%[1]s[^}]*\}\[[^\]]+\]\)|%[1]s[^}]*\}` $opening }}
{{- range $board.panels }}
  {{- range .targets }}
    {{- $expr := regexReplaceAll $matcher .expr "${1}exported_namespace${2}" }}
    {{- $_ := set . "expr" (regexReplaceAll $vector $expr `label_replace(${0}, "namespace", "$$1", "exported_namespace", "(.*)")`) }}
  {{- end }}
{{- end }}
{{- range $board.templating.list }}
  {{- if eq .name "namespace" }}
    {{- $_ := set . "query" (replace ", namespace)" ", exported_namespace)" .query) }}
  {{- end }}
{{- end }}
{{- toPrettyJson $board }}
{{- end }}
