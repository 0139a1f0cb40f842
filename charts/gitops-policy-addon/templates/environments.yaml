{{- if eq .Values.installStrategy "Placements" }}
{{- /* Environments may share a namespace or a cluster set; each object is rendered once. */}}
{{- $rendered := dict (printf "namespace/%s" .Release.Namespace) true }}
{{- if .Values.optIn.enabled }}
{{- range .Values.optIn.clusterSets }}
{{- $_ := set $rendered (printf "binding/%s/%s" $.Release.Namespace .) true }}
{{- end }}
{{- end }}
{{- range .Values.environments }}
{{- $namespace := include "gitops.environmentNamespace" . }}
{{- $set := .clusterSet | default .name }}

{{- $key := printf "environment/%s" .name }}
{{- if hasKey $rendered $key }}
{{- fail (printf "environments has two entries named %q: rename one" .name) }}
{{- end }}
{{- if and (eq $namespace $.Release.Namespace) (has .name (list "default" "opt-in")) }}
{{- fail (printf "the environment name %q is taken in the release's namespace: rename it, or give it a namespace of its own" .name) }}
{{- end }}
{{- $_ := set $rendered $key true }}

{{- $key = printf "namespace/%s" $namespace }}
{{- if and (dig "createNamespace" true .) (not (hasKey $rendered $key)) }}
{{- $_ := set $rendered $key true }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  annotations:
    {{- include "gitops.keep" $ | nindent 4 }}
{{- end }}

{{- $key = printf "set/%s" $set }}
{{- if and (dig "createClusterSet" true .) (not (hasKey $rendered $key)) }}
{{- $_ := set $rendered $key true }}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata:
  name: {{ $set | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  annotations:
    {{- include "gitops.keep" $ | nindent 4 }}
spec:
  clusterSelector:
    selectorType: ExclusiveClusterSetLabel
{{- end }}

{{- $key = printf "binding/%s/%s" $namespace $set }}
{{- if and (dig "createBinding" true .) (not (hasKey $rendered $key)) }}
{{- $_ := set $rendered $key true }}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: {{ $set | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  clusterSet: {{ $set | quote }}
{{- end }}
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
{{- if $.Release.IsUpgrade }}
{{- include "gitops.guardChannel" (dict "namespace" $namespace "name" .name "spec" (.policy | default dict)) }}
{{- end }}
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: {{ .name | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  {{- toYaml (.policy | default dict) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
