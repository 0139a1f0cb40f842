{{- if hasKey .Values.governance "name" }}
{{- fail "governance.name belongs in an entry of environments or placements, or in optIn" }}
{{- end }}
{{- $asked := .Values.governance.enabled }}
{{- $rendered := dict }}
{{- range include "gitops.governed" . | fromYamlArray }}
{{- $governance := mergeOverwrite (deepCopy $.Values.governance) .governance }}
{{- $asked = or $asked $governance.enabled }}
{{- if and .governance.enabled (not .attached) }}
{{- fail (printf "%s has governance.enabled, and no Placement to report on: it needs installStrategy=Placements, and optIn needs optIn.enabled" .what) }}
{{- end }}
{{- if and $governance.enabled .attached }}
{{- $name := $governance.name | default .name }}

{{- /* The propagator names each cluster's copy NAMESPACE.NAME, and uses that name as a label value. */}}
{{- $copy := printf "%s.%s" .namespace $name }}
{{- if gt (len $copy) 63 }}
{{- fail (printf "%s: the propagator allows a Policy's namespace and name 62 characters together, and %s has %d: shorten its namespace, or set its governance.name" .what $copy (sub (len $copy) 1)) }}
{{- end }}
{{- if hasKey $rendered $copy }}
{{- fail (printf "%s and %s both have the Policy %s/%s: change the governance.name of one" (get $rendered $copy) .what .namespace $name) }}
{{- end }}
{{- $_ := set $rendered $copy .what }}
{{- $severity := $governance.severity | default .severity | default "medium" | lower }}
---
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: {{ $name | quote }}
  namespace: {{ .namespace | quote }}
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
  # A template's name must be unique on its cluster, which may be in several Placements.
  policy-templates:
    - objectDefinition:
        apiVersion: gitops.open-cluster-management.io/v1alpha1
        kind: GitOpsCompliance
        metadata:
          name: {{ $copy | quote }}
        spec:
          require: Ready
          severity: {{ $severity | quote }}
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: {{ printf "%s.agent" $copy | quote }}
        spec:
          # Unlike inform, this is not overridden when the Policy or a binding says enforce.
          remediationAction: InformOnly
          severity: {{ $severity | quote }}
          pruneObjectBehavior: None
          # The check depends on the time, which no watch reports.
          evaluationInterval: {compliant: 30s, noncompliant: 10s}
          object-templates-raw: |
            {{- $.Files.Get "files/agent-check.tmpl" | trim | nindent 12 }}
          customMessage:
            compliant: the agent is running
            noncompliant: >-
              the agent is missing, keeps crashing or has not run for 5 minutes, so its report may be out of date:
              look at Deployment gitops-policy-agent on the cluster
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: {{ $name | quote }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: {{ .placement | quote }}
subjects:
  - apiGroup: policy.open-cluster-management.io
    kind: Policy
    name: {{ $name | quote }}
{{- end }}
{{- end }}
{{- if and $asked (not $rendered) }}
{{- if ne .Values.installStrategy "Placements" }}
{{- fail "governance reports on Placements, which need installStrategy=Placements: with Manual, put a GitOpsCompliance in a Policy of your own" }}
{{- end }}
{{- fail "governance.enabled would render no Policy, since every environment, placement and the opt-in turns it off: set governance.enabled=false" }}
{{- end }}
