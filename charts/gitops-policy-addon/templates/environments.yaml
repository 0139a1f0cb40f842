{{- if eq .Values.installStrategy "Placements" }}
{{- $named := dict }}
{{- range .Values.environments }}
{{- $namespace := include "gitops.environmentNamespace" . }}
{{- $set := .clusterSet | default .name }}

{{- if hasKey $named .name }}
{{- fail (printf "environments has two entries named %q: rename one" .name) }}
{{- end }}
{{- if and (eq $namespace $.Release.Namespace) (has .name (list "default" "opt-in")) }}
{{- fail (printf "the environment name %q is taken in the release's namespace: rename it, or give it a namespace of its own" .name) }}
{{- end }}
{{- $_ := set $named .name true }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-policy-{{ .name }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  clusterSets:
    - {{ $set | quote }}
  tolerations:
    {{- include "gitops.placementTolerations" . | nindent 4 }}
{{- $delivery := include "gitops.delivery" (dict "root" $ "environment" .) | fromYaml }}
{{- if not $delivery.policies.enabled }}
{{- $spec := deepCopy (.policy | default dict) }}
{{- $informs := include "gitops.informsOnExistingSet" (dict "root" $ "environment" .) }}
{{- if $informs }}
{{- $_ := set $spec "remediationAction" "inform" }}
{{- end }}
{{- if $.Release.IsUpgrade }}
{{- include "gitops.guardChannel" (dict "namespace" $namespace "name" .name "spec" $spec) }}
{{- end }}
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: {{ .name | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  {{- if $informs }}
  annotations:
    gitops.open-cluster-management.io/inform-on-existing-set: "true"
  {{- end }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
