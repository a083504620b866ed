{{/*
A line for each reason why the remediator would refuse remediator.policy. What a policy may hold is in
files/policy-terms.json, which is generated from the remediator's own types.
*/}}
{{- define "claimwatch.policyProblems" -}}
{{- $terms := .Files.Get "files/policy-terms.json" | fromJson }}
{{- $policy := .Values.remediator.policy }}
{{- $check := dict "terms" $terms "given" dict }}
{{- if ge (toYaml $policy | len) (int $terms.maxBytes) }}
  {{- printf "\nremediator.policy: is larger than %d bytes" (int $terms.maxBytes) }}
{{- else }}
  {{- $problems := include "claimwatch.policy.value" (list $check "remediator.policy" $terms.policy $policy) }}
  {{- $problems }}
  {{- if not $problems }}
    {{- $names := list }}
    {{- range $index, $rule := $policy.rules }}
      {{- $path := printf "remediator.policy.rules[%d]" $index }}
      {{- $name := get $check.given (print $path ".name") | default (printf "rule-%d" (add1 $index)) }}
      {{- if has $name $names }}{{ printf "\n%s.name: %s is used twice" $path $name }}{{ end }}
      {{- $names = append $names $name }}
      {{- include "claimwatch.policy.rule" (list $check $path $rule) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end -}}

{{/* How the keys of a well-formed rule must fit together. Takes (list check path rule). */}}
{{- define "claimwatch.policy.rule" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $rule := index . 2 }}
{{- $given := dict }}
{{- range $key, $_ := $rule }}{{ $_ := set $given $key (hasKey $check.given (print $path "." $key)) }}{{ end }}
{{- $bounded := $given.namespace_selector }}
{{- range $rule.namespaces }}{{ $bounded = or $bounded (not (hasPrefix "!" (toString .))) }}{{ end }}
{{- if and (not $bounded) $given.namespaces }}
  {{- printf "\n%s.namespaces: only excludes: add what it covers, or \"*\" for all the others" $path }}
{{- else if not $bounded }}
  {{- printf "\n%s: needs namespaces or namespace_selector; [\"*\"] means all" $path }}
{{- end }}
{{- if and $given.snapshot_class $given.discard_data }}
  {{- printf "\n%s: snapshot_class keeps the files and discard_data does not: choose one" $path }}
{{- end }}
{{- $actions := $check.terms.actions }}
{{- with $action := get $actions (toString $rule.action) }}
  {{- range $rule.verdicts }}
    {{- if not (has . $action.verdicts) }}
      {{- printf "\n%s.verdicts: cannot name %s: %s takes %s" $path (toJson .) $rule.action (join ", " $action.verdicts) }}
    {{- else if and (has . $action.needsNotice) (not $given.notice) }}
      {{- printf "\n%s.notice: a rule for %s needs one, such as 7d" $path . }}
    {{- end }}
  {{- end }}
  {{- range $name, $other := omit $actions $rule.action }}
    {{- range $other.ownKeys }}
      {{- if get $given . }}{{ printf "\n%s.%s: is for %s only" $path . $name }}{{ end }}
    {{- end }}
  {{- end }}
{{- else }}
  {{- printf "\n%s.action: %s is not one of %s" $path (toJson $rule.action) (keys $actions | sortAlpha | join ", ") }}
{{- end }}
{{- end -}}

{{/*
This and those below hold a value against its shape, and take (list check path shape value).
They note in check.given the path of whatever is not empty, zero or false.
*/}}
{{- define "claimwatch.policy.value" -}}
{{- $path := index . 1 }}{{ $shape := index . 2 }}{{ $value := index . 3 }}
{{- $kinds := dict "slice" "a list" "map" "a mapping" "list" "a list" "struct" "a mapping" "selector" "a mapping" }}
{{- $wanted := get $kinds $shape.kind | default "a single value" }}
{{- $found := get $kinds (kindOf $value) | default "a single value" }}
{{- if kindIs "invalid" $value }}
  {{- if not $shape.nullable }}{{ printf "\n%s: has no value: give it one, or leave it out" $path }}{{ end }}
{{- else if ne $wanted $found }}
  {{- printf "\n%s: must be %s, not %s" $path $wanted $found }}
{{- else if eq $wanted "a single value" }}
  {{- /* The remediator reads the text of a number or boolean. toString would write 2e+06. */}}
  {{- include (print "claimwatch.policy." $shape.kind) (append (initial .) (kindIs "string" $value | ternary (toString $value) (toJson $value))) }}
{{- else }}
  {{- include (print "claimwatch.policy." $shape.kind) . }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.struct" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $shape := index . 2 }}{{ $value := index . 3 }}
{{- range $shape.required }}
  {{- if not (hasKey $value .) }}{{ printf "\n%s.%s: is required" $path . }}{{ end }}
{{- end }}
{{- range $key, $each := $value }}
  {{- $at := print $path "." $key }}
  {{- if hasKey $shape.keys $key }}
    {{- include "claimwatch.policy.value" (list $check $at (get $shape.keys $key) $each) }}
    {{- if hasKey $check.given $at }}{{ $_ := set $check.given $path true }}{{ end }}
  {{- else }}
    {{- printf "\n%s: unknown key; the keys are %s" $at (keys $shape.keys | sortAlpha | join ", ") }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.list" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $shape := index . 2 }}{{ $value := index . 3 }}
{{- if and $shape.least (not $value) }}
  {{- printf "\n%s: the list is empty" $path }}
{{- else if and $shape.most (gt (len $value) (int $shape.most)) }}
  {{- printf "\n%s: has more than %d entries" $path (int $shape.most) }}
{{- else }}
  {{- range $index, $each := $value }}
    {{- $_ := set $check.given $path true }}
    {{- include "claimwatch.policy.value" (list $check (printf "%s[%d]" $path $index) $shape.item $each) }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.map" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $shape := index . 2 }}
{{- range $key, $each := index . 3 }}
  {{- include "claimwatch.policy.value" (list $check $path $shape.key $key) }}
  {{- include "claimwatch.policy.value" (list $check (print $path "." $key) $shape.value $each) }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.selector" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $value := index . 3 }}
{{- $shape := $check.terms.selector }}
{{- if not (pick $value "matchLabels" "matchExpressions") }}{{ $shape = $shape.keys.matchLabels }}{{ end }}
{{- with include "claimwatch.policy.value" (list $check $path $shape $value) }}
  {{- . }}
{{- else }}
  {{- range $index, $each := $value.matchExpressions }}
    {{- if eq (empty $each.values) (has $each.operator $check.terms.operatorsWithValues) }}
      {{- printf "\n%s.matchExpressions[%d].values: goes with %s, and with no other operator" $path $index (join " and " $check.terms.operatorsWithValues) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.text" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $shape := index . 2 }}{{ $text := index . 3 }}
{{- $tooLong := and $shape.longest (gt (len $text) (int $shape.longest)) }}
{{- if or $tooLong (and $shape.pattern (not (mustRegexMatch (printf "^(%v)$" $shape.pattern) $text))) }}
  {{- printf "\n%s: %q is not %s" $path (trunc 60 $text) $shape.expected }}
{{- else if not (mustRegexMatch (printf "^(%s)$" (get $shape "off")) $text) }}
  {{- $_ := set $check.given $path $text }}
{{- end }}
{{- end -}}

{{- define "claimwatch.policy.amount" -}}
{{- $check := index . 0 }}{{ $path := index . 1 }}{{ $shape := index . 2 }}{{ $text := index . 3 }}
{{- if not $shape.whole }}{{ $text = trim $text }}{{ end }}
{{- $fits := and $text (mustRegexMatch (printf "^(%s)$" $shape.pattern) $text) }}
{{- if $fits }}
  {{- $number := "[0-9.]+([eE][-+]?[0-9]+)?" }}
  {{- $sum := 0.0 }}
  {{- range regexFindAll (print $number "[A-Za-z]*") $text -1 }}
    {{- $digits := regexFind $number . }}
    {{- $sum = addf $sum (mulf $digits (get $shape.units (trimPrefix $digits .) | default 1)) }}
  {{- end }}
  {{- $rounded := ceil $sum }}
  {{- $tooMuch := and $shape.most (gt $rounded (float64 $shape.most)) }}
  {{- $fits = not (or $tooMuch (lt $rounded (float64 $shape.least)) (and $shape.whole (ne $rounded $sum))) }}
  {{- if $sum }}{{ $_ := set $check.given $path true }}{{ end }}
{{- end }}
{{- if not $fits }}{{ printf "\n%s: %q is not %s" $path (trunc 60 $text) $shape.expected }}{{ end }}
{{- end -}}
