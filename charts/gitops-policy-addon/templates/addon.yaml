{{- include "gitops.requireHub" . }}
{{- $addOnAPI := include "gitops.addOnAPI" . }}
{{- $default := dict "root" . "namespace" .Release.Namespace "name" "default" -}}
apiVersion: {{ $addOnAPI }}
kind: ClusterManagementAddOn
metadata:
  name: gitops-policy
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
  annotations:
    # Tells the kubectl plugin where to look for the manager's Lease.
    gitops.open-cluster-management.io/manager-namespace: {{ .Release.Namespace | quote }}
    {{- if eq .Values.installStrategy "Placements" }}
    # Tells the next upgrade which Namespaces, cluster sets and bindings this release made.
    gitops.open-cluster-management.io/release-objects: {{ include "gitops.releaseObjects" . | quote }}
    {{- end }}
spec:
  addOnMeta:
    displayName: GitOps policy
    description: Installs the OpenShift GitOps operator and keeps it as a GitOpsPolicy asks.
  {{- if eq .Values.installStrategy "Manual" }}
  {{- if .Values.placements }}
  {{- fail "placements would attach nothing with installStrategy=Manual: set installStrategy=Placements, or remove placements" }}
  {{- end }}
  {{- if eq (base $addOnAPI) "v1alpha1" }}
  supportedConfigs:
    {{- range include "gitops.configs" $default | fromYamlArray }}
    - group: {{ .group }}
      resource: {{ .resource }}
      defaultConfig:
        namespace: {{ .namespace | quote }}
        name: {{ .name | quote }}
    {{- end }}
  {{- else }}
  defaultConfigs:
    {{- include "gitops.configs" $default | nindent 4 }}
  {{- end }}
  installStrategy:
    type: Manual
  {{- else }}
  {{- if not (or .Values.optIn.enabled .Values.environments .Values.placements) }}
  {{- fail "installStrategy=Placements would select no cluster: add an entry to environments, or set optIn.enabled=true" }}
  {{- end }}
  # There is no default policy here: a cluster that is leaving a Placement that informs must not get one that enforces.
  installStrategy:
    type: Placements
    # The last Placement that selects a cluster decides its policy, so the opt-in comes first.
    placements:
      {{- if .Values.optIn.enabled }}
      - name: gitops-policy-opt-in
        namespace: {{ .Release.Namespace | quote }}
        rolloutStrategy:
          type: All
        configs:
          {{- include "gitops.configs" $default | nindent 10 }}
      {{- end }}
      {{- range .Values.environments }}
      {{- $namespace := include "gitops.environmentNamespace" . }}
      - name: gitops-policy-{{ .name }}
        namespace: {{ $namespace | quote }}
        rolloutStrategy:
          type: All
        configs:
          {{- include "gitops.configs" (dict "root" $ "namespace" $namespace "name" .name) | nindent 10 }}
      {{- end }}
      {{- range $key, $attachment := .Values.placements }}
      - name: {{ base $key | quote }}
        namespace: {{ dir $key | quote }}
        rolloutStrategy:
          type: All
        configs:
          {{- include "gitops.configs" (dict "root" $ "namespace" (dir $key) "name" $attachment.policy) | nindent 10 }}
      {{- end }}
  {{- end }}
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: default
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  {{- toYaml (.Values.defaultPolicy | default dict) | nindent 2 }}
{{- with .Values.agent.deploymentConfig }}
---
apiVersion: {{ $addOnAPI }}
kind: AddOnDeploymentConfig
metadata:
  name: gitops-policy
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  {{- toYaml . | nindent 2 }}
{{- end }}
