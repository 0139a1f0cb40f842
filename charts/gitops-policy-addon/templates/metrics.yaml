{{- $metrics := .Values.metrics }}
{{- $name := "gitops-policy-manager-metrics" }}
{{- range list "serviceMonitor" "prometheusRule" "dashboard" }}
{{- if and (get $metrics .).enabled (not $metrics.enabled) }}
{{- fail (printf "metrics.%s would have nothing to read: set metrics.enabled=true" .) }}
{{- end }}
{{- end }}
{{- if $metrics.serviceMonitor.enabled }}
{{- $monitor := $metrics.serviceMonitor }}
{{- $certificate := include "gitops.metricsCertificate" . | fromYaml }}
{{- if eq $certificate.issuer "chart" }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $certificate.secret }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  {{- include "gitops.metricsSecretData" (dict "root" . "certificate" $certificate) | nindent 2 }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
    app.kubernetes.io/component: manager
  {{- with $certificate.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    {{- include "gitops.managerSelector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8443
      targetPort: metrics
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labelsWith" (dict "root" . "labels" $monitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "gitops.managerSelector" . | nindent 6 }}
  endpoints:
    - port: metrics
      scheme: https
      interval: {{ $monitor.interval | quote }}
      {{- with $monitor.tokenSecret }}
      authorization:
        credentials:
          name: {{ . | quote }}
          key: token
      {{- else }}
      bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
      {{- end }}
      tlsConfig:
        {{- toYaml ($monitor.tlsConfig | default (include "gitops.metricsTLSConfig" $certificate | fromYaml)) | nindent 8 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-metrics-reader
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
{{- with $monitor.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gitops-policy-metrics-reader
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-policy-metrics-reader
subjects:
  {{- range . }}
  - kind: ServiceAccount
    name: {{ .name | quote }}
    namespace: {{ .namespace | quote }}
  {{- end }}
{{- end }}
{{- end }}
{{- if $metrics.prometheusRule.enabled }}
{{- $known := dict }}
{{- $kept := list }}
{{- range .Files.Get "files/alerts.yaml" | replace "RELEASE_NAMESPACE" .Release.Namespace | fromYamlArray }}
{{- $_ := set $known .alert true }}
{{- if not (has .alert $metrics.prometheusRule.disabledAlerts) }}
{{- $kept = append $kept . }}
{{- end }}
{{- end }}
{{- range $metrics.prometheusRule.disabledAlerts }}
{{- if not (hasKey $known .) }}
{{- fail (printf "metrics.prometheusRule.disabledAlerts has %s, which is none of %s" . (keys $known | sortAlpha | join ", ")) }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gitops-policy
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labelsWith" (dict "root" . "labels" $metrics.prometheusRule.labels) | nindent 4 }}
spec:
  groups:
    - name: gitops-policy
      rules:
        {{- toYaml $kept | nindent 8 }}
{{- end }}
{{- if $metrics.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: gitops-policy-dashboard
  namespace: {{ $metrics.dashboard.namespace | default .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labelsWith" (dict "root" . "labels" $metrics.dashboard.labels) | nindent 4 }}
data:
  gitops-policy.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
