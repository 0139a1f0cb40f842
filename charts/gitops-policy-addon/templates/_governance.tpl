{{/* Each Placement that the values describe, as a YAML list, with the default name and severity of its Policy. */}}
{{- define "gitops.governed" -}}
{{- $attached := eq .Values.installStrategy "Placements" }}
{{- $all := list (dict "what" "optIn" "attached" (and $attached .Values.optIn.enabled) "governance" (.Values.optIn.governance | default dict)
  "namespace" .Release.Namespace "placement" "gitops-policy-opt-in" "severity" (.Values.defaultPolicy | default dict).severity
  "name" (include "gitops.fitPolicyName" (list .Release.Namespace "gitops-opt-in"))) }}
{{- range .Values.environments }}
{{- $all = append $all (dict "what" (printf "environment %q" .name) "attached" $attached "governance" (.governance | default dict)
  "namespace" (include "gitops.environmentNamespace" .) "placement" (printf "gitops-policy-%s" .name) "severity" (.policy | default dict).severity
  "name" (printf "gitops-%s" .name)) }}
{{- end }}
{{- range $key, $attachment := .Values.placements }}
{{- $all = append $all (dict "what" (printf "placement %q" $key) "attached" $attached "governance" ($attachment.governance | default dict)
  "namespace" (dir $key) "placement" (base $key)
  "name" (include "gitops.fitPolicyName" (list (dir $key) (printf "gitops-placement-%s" (base $key))))) }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* Takes a list of a namespace and a name. If the propagator would refuse the pair, it cuts the name and ends it with a hash. */}}
{{- define "gitops.fitPolicyName" -}}
{{- $room := sub 62 (len (first .)) | int }}
{{- if or (le (len (last .)) $room) (lt $room 8) }}
{{- last . }}
{{- else }}
{{- printf "%s-%s" (regexReplaceAll "[-.]+$" (trunc (sub $room 7 | int) (last .)) "") (sha256sum (last .) | trunc 6) }}
{{- end }}
{{- end }}
