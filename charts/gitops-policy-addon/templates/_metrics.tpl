{{/*
The certificate of the manager's /metrics, as YAML:
  secret:      the Secret that holds it. Empty: the manager signs its own
  issuer:      serviceCA (OpenShift's), chart or user
  serverName:  the name that it is for
  annotations: those of the Service
Prometheus sends a token, so with a ServiceMonitor there is always a certificate that it can verify.
*/}}
{{- define "gitops.metricsCertificate" -}}
{{- $metrics := .Values.metrics }}
{{- $request := "service.beta.openshift.io/serving-cert-secret-name" }}
{{- $annotations := deepCopy ($metrics.serviceMonitor.serviceAnnotations | default dict) }}
{{- $secret := $metrics.certSecret | default "" }}
{{- $issuer := "user" }}
{{- if $metrics.serviceMonitor.enabled }}
{{- $secret = $secret | default (get $annotations $request) }}
{{- if and (not $secret) (.Capabilities.APIVersions.Has "operator.openshift.io/v1/ServiceCA") }}
{{- $secret = "gitops-policy-metrics-serving-cert" }}
{{- $_ := set $annotations $request $secret }}
{{- end }}
{{- if not $secret }}
{{- $secret = "gitops-policy-metrics-chart-cert" }}
{{- $issuer = "chart" }}
{{- else if eq $secret (get $annotations $request) }}
{{- $issuer = "serviceCA" }}
{{- end }}
{{- end }}
{{- toYaml (dict "secret" $secret "issuer" $issuer "annotations" $annotations
  "serverName" (printf "gitops-policy-manager-metrics.%s.svc" .Release.Namespace)) }}
{{- end }}

{{/* The tlsConfig that verifies such a certificate. */}}
{{- define "gitops.metricsTLSConfig" -}}
serverName: {{ .serverName | quote }}
ca:
  {{- if eq .issuer "serviceCA" }}
  configMap: {name: openshift-service-ca.crt, key: service-ca.crt}
  {{- else }}
  secret: {name: {{ .secret | quote }}, key: ca.crt}
  {{- end }}
{{- end }}

{{/*
The data of the Secret for a certificate that the chart issues. An upgrade keeps the one on the hub. The authority's key is
not stored, so it signs nothing else. Takes a dict of root and certificate.
*/}}
{{- define "gitops.metricsSecretData" -}}
{{- $live := dig "data" dict (lookup "v1" "Secret" .root.Release.Namespace .certificate.secret) }}
{{- if and (get $live "ca.crt") (get $live "tls.crt") (get $live "tls.key") }}
{{- toYaml (pick $live "ca.crt" "tls.crt" "tls.key") }}
{{- else }}
{{- $days := 3650 }}
{{- $authority := genCA "gitops-policy-metrics-ca" $days }}
{{- $pair := genSignedCert "gitops-policy-manager-metrics" nil (list .certificate.serverName) $days $authority }}
{{- toYaml (dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key)) }}
{{- end }}
{{- end }}
