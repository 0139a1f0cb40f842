{{/* Object names are fixed, because a hub runs one manager for the add-on. */}}

{{- define "gitops.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The chart's labels, with the user's laid over them. Takes a dict of root and labels. */}}
{{- define "gitops.labelsWith" -}}
{{ mergeOverwrite (include "gitops.labels" .root | fromYaml) (.labels | default dict) | toYaml }}
{{- end }}

{{- define "gitops.managerSelector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/component: manager
{{- end }}

{{- define "gitops.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The namespace of one entry of .Values.environments. */}}
{{- define "gitops.environmentNamespace" -}}
{{ .namespace | default (printf "%s-apps" .name) }}
{{- end }}

{{/* The add-on configs that attach a policy. Takes a dict of root, namespace and name. */}}
{{- define "gitops.configs" -}}
- group: gitops.open-cluster-management.io
  resource: gitopspolicies
  namespace: {{ .namespace | quote }}
  name: {{ .name | quote }}
{{- if .root.Values.agent.deploymentConfig }}
- group: addon.open-cluster-management.io
  resource: addondeploymentconfigs
  namespace: {{ .root.Release.Namespace | quote }}
  name: gitops-policy
{{- end }}
{{- end }}

{{/*
Stops an upgrade that would change the channel of a policy that informs in the values, but has been switched to enforce
on the hub. A client-side apply keeps that edit, so the clusters would be sent to the new channel although no values ask
for it. Takes a dict of namespace, name and spec.
*/}}
{{- define "gitops.guardChannel" -}}
{{- $live := lookup "gitops.open-cluster-management.io/v1alpha1" "GitOpsPolicy" .namespace .name }}
{{- $from := dig "spec" "operator" "channel" "" $live }}
{{- $to := dig "channel" "" (.spec.operator | default dict) }}
{{- if and (ne $from $to) (eq (dig "spec" "remediationAction" "" $live | lower) "enforce") (ne (.spec.remediationAction | default "" | lower) "enforce") }}
{{- range dig "metadata" "managedFields" list $live }}
{{- if and (ne .manager "helm") (hasKey (dig "fieldsV1" "f:spec" dict .) "f:remediationAction") }}
{{- fail (printf "GitOpsPolicy %s/%s was switched to enforce by %s, and this upgrade would change its channel from %q to %q: copy its spec into environments in your values, with the channel that you want, or switch it back to inform first" $.namespace $.name .manager $from $to) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Without these, a cluster that goes offline leaves its Placement and loses the add-on. */}}
{{- define "gitops.placementTolerations" -}}
- key: cluster.open-cluster-management.io/unreachable
  operator: Exists
- key: cluster.open-cluster-management.io/unavailable
  operator: Exists
{{- end }}

{{/* The manager's flags for .Values.objects, as a YAML list. A flag at its default is left out. */}}
{{- define "gitops.objectFlags" -}}
{{- $defaultKinds := list "ConfigMap" "Namespace" "CatalogSource.operators.coreos.com" "ClusterAutoscaler.autoscaling.openshift.io"
  "ArgoCD.argoproj.io" "AppProject.argoproj.io" "Application.argoproj.io" "ApplicationSet.argoproj.io" }}
{{- $flags := list }}
{{- range .allowedKinds }}
{{- if regexMatch "^Secret$|^[^.]+=secrets$" . }}
{{- fail (printf "objects.allowedKinds cannot have %s: objects are readable in the policy, the target and the ManifestWork" .) }}
{{- end }}
{{- end }}
{{- if ne (join "," .allowedKinds) (join "," $defaultKinds) }}
{{- $flags = append $flags (printf "--object-kinds=%s" (join "," .allowedKinds)) }}
{{- end }}
{{- with .policy }}
{{- $flags = append $flags (printf "--policy=%s" .) }}
{{- end }}
{{- if and (kindIs "bool" .enablePolicyOverride) (ne .enablePolicyOverride (empty .policy)) }}
{{- $flags = append $flags (printf "--enable-policy-override=%t" .enablePolicyOverride) }}
{{- end }}
{{- toYaml $flags }}
{{- end }}

{{/* Annotations that keep an object when Helm, or an Argo CD that delivers this chart, would delete it. */}}
{{- define "gitops.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
{{- end }}
