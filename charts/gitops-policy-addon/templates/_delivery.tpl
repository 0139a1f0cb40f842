{{/* One environment's delivery settings, complete and checked. Takes a dict of root and environment. */}}
{{- define "gitops.delivery" -}}
{{- $name := .environment.name }}
{{- $namespace := include "gitops.environmentNamespace" .environment }}
{{- $delivery := mergeOverwrite (deepCopy .root.Values.delivery) (.environment.delivery | default dict) }}
{{- if or $delivery.policies.enabled $delivery.apps.enabled }}
{{- if ne .root.Values.installStrategy "Placements" }}
{{- fail "delivery is for environments, which need installStrategy=Placements" }}
{{- end }}
{{- if not $delivery.repoURL }}
{{- fail (printf "environment %q is delivered from Git: set delivery.repoURL" $name) }}
{{- end }}
{{- if eq $namespace .root.Values.hubArgoCD.namespace }}
{{- fail (printf "environment %q is delivered from Git, so it cannot be in Argo CD's namespace: give it one of its own" $name) }}
{{- end }}
{{- end }}
{{- if and $delivery.policies.enabled (eq $namespace .root.Release.Namespace) }}
{{- fail (printf "environment %q takes its policy from Git, so it cannot be in the release's namespace, whose policies may apply to any cluster: give it one of its own" $name) }}
{{- end }}
{{- $_ := set $delivery "name" $name }}
{{- $_ = set $delivery "namespace" $namespace }}
{{- $_ = set $delivery "clusterSet" (.environment.clusterSet | default $name) }}
{{- $_ = set $delivery "revision" ($delivery.revision | default $name) }}
{{- toYaml $delivery }}
{{- end }}

{{/* The list of those settings for the environments with a part enabled. Takes a dict of root and part: policies or apps. */}}
{{- define "gitops.delivered" -}}
{{- $enabled := list }}
{{- range .root.Values.environments }}
{{- $delivery := include "gitops.delivery" (dict "root" $.root "environment" .) | fromYaml }}
{{- if (get $delivery $.part).enabled }}
{{- $enabled = append $enabled $delivery }}
{{- end }}
{{- end }}
{{- toYaml $enabled }}
{{- end }}

{{/* A list of Kind[.group] as an AppProject's allow list. An app may prune every kind that it may create. */}}
{{- define "gitops.projectKinds" -}}
{{- $kinds := list }}
{{- range . }}
{{- $parts := splitn "." 2 . }}
{{- $group := $parts._1 | default "" }}
{{- if has $group (list "operators.coreos.com" "apiextensions.k8s.io" "gitops.open-cluster-management.io") }}
{{- fail (printf "delivery.apps cannot allow %s: pruning it could remove an operator" .) }}
{{- end }}
{{- $kinds = append $kinds (dict "group" $group "kind" $parts._0) }}
{{- end }}
{{- toYaml $kinds }}
{{- end }}

{{/* Empty unless the hub is seen to have Argo CD 3.2 or later. An older one retries the commit that failed, so with no limit it would never sync the fix. */}}
{{- define "gitops.argoCDRefreshesRetries" -}}
{{- $retry := dict }}
{{- range dig "spec" "versions" list (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "applications.argoproj.io") }}
{{- $retry = dig "schema" "openAPIV3Schema" "properties" "spec" "properties" "syncPolicy" "properties" "retry" "properties" dict . }}
{{- end }}
{{- if $retry.refresh }}true{{ end }}
{{- end }}
