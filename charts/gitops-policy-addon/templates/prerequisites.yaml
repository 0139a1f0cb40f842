{{- if .Release.IsUpgrade }}
{{- include "gitops.guardReplaced" . }}
{{- end }}
{{- range include "gitops.prerequisites" . | fromYaml }}
{{- if not .existing }}
---
apiVersion: {{ .apiVersion }}
kind: {{ .kind }}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  {{- if has .kind (list "Namespace" "ManagedClusterSet") }}
  annotations:
    {{- include "gitops.keep" $ | nindent 4 }}
  {{- end }}
{{- if eq .kind "ManagedClusterSet" }}
spec:
  clusterSelector:
    selectorType: ExclusiveClusterSetLabel
{{- else if eq .kind "ManagedClusterSetBinding" }}
spec:
  clusterSet: {{ .name | quote }}
{{- else if eq .kind "ConfigMap" }}
data:
  apiVersion: cluster.open-cluster-management.io/v1beta1
  # Argo CD uses this as the resource's name.
  kind: placementdecisions
  statusListKey: decisions
  matchKey: clusterName
{{- end }}
{{- end }}
{{- end }}
