{{- if hasKey .Values.governance "name" }}
{{- fail "governance.name belongs in an entry of environments" }}
{{- end }}
{{- $rendered := dict }}
{{- range .Values.environments }}
{{- $governance := mergeOverwrite (deepCopy $.Values.governance) (.governance | default dict) }}
{{- if $governance.enabled }}
{{- if ne $.Values.installStrategy "Placements" }}
{{- fail "governance is for environments, which need installStrategy=Placements" }}
{{- end }}
{{- $namespace := include "gitops.environmentNamespace" . }}
{{- $name := $governance.name | default (printf "gitops-%s" .name) }}

{{- /* The propagator names each cluster's copy NAMESPACE.NAME, and uses that name as a label value. */}}
{{- $copy := printf "%s.%s" $namespace $name }}
{{- if gt (len $copy) 63 }}
{{- fail (printf "environment %q: the propagator allows a Policy's namespace and name 62 characters together, and %s has %d: shorten its namespace, or set its governance.name" .name $copy (sub (len $copy) 1)) }}
{{- end }}
{{- if hasKey $rendered $copy }}
{{- fail (printf "two environments have the Policy %s/%s: change the governance.name of one" $namespace $name) }}
{{- end }}
{{- $_ := set $rendered $copy true }}
---
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: {{ $name | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
  annotations:
    policy.open-cluster-management.io/description: Reports whether the cluster complies with its GitOpsPolicy. It changes nothing.
    {{- range $key := list "standards" "categories" "controls" }}
    {{- with get $governance $key }}
    policy.open-cluster-management.io/{{ $key }}: {{ join ", " . | quote }}
    {{- end }}
    {{- end }}
spec:
  disabled: false
  remediationAction: inform
  # Copies with Argo CD's tracking metadata would be pruned by an Argo CD that delivers this chart.
  copyPolicyMetadata: false
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: gitops-policy-{{ .name }}
        spec:
          # Unlike inform, this is not overridden when the Policy or a binding says enforce.
          remediationAction: InformOnly
          severity: {{ $governance.severity | default (.policy | default dict).severity | default "medium" | lower | quote }}
          pruneObjectBehavior: None
          object-templates-raw: |
            {{- $.Files.Get "files/mirror-objects.tmpl" | trim | nindent 12 }}
          customMessage:
            noncompliant: |-
              {{- $.Files.Get "files/mirror-message.tmpl" | trim | nindent 14 }}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: {{ $name | quote }}
  namespace: {{ $namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: gitops-policy-{{ .name }}
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: {{ $name | quote }}
{{- end }}
{{- end }}
