{{/* Both take (list key duration), and give its seconds or a failure that names the key. */}}

{{- define "claimwatch.seconds" -}}
{{- $text := toString (last .) -}}
{{- if not (and $text (regexMatch "^([0-9]+y)?([0-9]+w)?([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$" $text)) -}}
{{- fail (printf "%s is %q, which is not a duration such as 30s, 12h or 30d" (first .) $text) -}}
{{- end -}}
{{- $units := dict "y" 31536000 "w" 604800 "d" 86400 "h" 3600 "m" 60 "s" 1 -}}
{{- $seconds := 0 -}}
{{- range regexFindAll "[0-9]+[a-z]" $text -1 -}}
{{- $seconds = add $seconds (mul (regexFind "[0-9]+" . | atoi) (get $units (trunc -1 .))) -}}
{{- end -}}
{{- $seconds -}}
{{- end -}}

{{- define "claimwatch.positiveSeconds" -}}
{{- $seconds := include "claimwatch.seconds" . -}}
{{- if eq $seconds "0" -}}
{{- fail (printf "%s must be longer than zero" (first .)) -}}
{{- end -}}
{{- $seconds -}}
{{- end -}}
