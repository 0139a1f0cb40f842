{{- if and (eq .Values.installStrategy "Placements") .Values.optIn.enabled }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-policy-opt-in
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  clusterSets:
    {{- toYaml .Values.optIn.clusterSets | nindent 4 }}
  predicates:
    - requiredClusterSelector:
        labelSelector:
          matchLabels:
            {{ .Values.optIn.label | quote }}: "true"
  tolerations:
    {{- include "gitops.placementTolerations" . | nindent 4 }}
{{- end }}
