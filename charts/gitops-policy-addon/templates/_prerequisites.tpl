{{/*
Prerequisites are the objects that the chart needs and that a hub may have already: Namespaces, cluster sets, their bindings
and Argo CD's placement generator. The chart renders one only if the hub lacks it, or if it is the release's own.
*/}}

{{/*
The hub's object as JSON, if it has one that is not the release's own. Takes a dict of root, apiVersion, kind, namespace and
name. `helm template` and Argo CD cannot read the hub, so they find none.
*/}}
{{- define "gitops.existing" -}}
{{- include "gitops.requireHub" .root }}
{{- with lookup .apiVersion .kind .namespace .name }}
{{- /* This is Helm's own test of ownership. */}}
{{- if not (and
  (eq (dig "labels" "app.kubernetes.io/managed-by" "" .metadata) "Helm")
  (eq (dig "annotations" "meta.helm.sh/release-name" "" .metadata) $.root.Release.Name)
  (eq (dig "annotations" "meta.helm.sh/release-namespace" "" .metadata) $.root.Release.Namespace)) }}
{{- toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* The same for an environment's cluster set. Takes a dict of root and environment. */}}
{{- define "gitops.existingSet" -}}
{{- include "gitops.existing" (dict "root" .root "apiVersion" "cluster.open-cluster-management.io/v1beta2" "kind" "ManagedClusterSet"
  "namespace" "" "name" (.environment.clusterSet | default .environment.name)) }}
{{- end }}

{{/* The prerequisites that the values ask for, as a YAML list with repeats. Each names the Placement that needs it. */}}
{{- define "gitops.wantedPrerequisites" -}}
{{- $wanted := list }}
{{- $binding := dict "apiVersion" "cluster.open-cluster-management.io/v1beta2" "kind" "ManagedClusterSetBinding" }}
{{- if .Values.optIn.enabled }}
{{- range .Values.optIn.clusterSets }}
{{- $wanted = append $wanted (merge (dict "namespace" $.Release.Namespace "name" . "placement" (printf "%s/gitops-policy-opt-in" $.Release.Namespace)) $binding) }}
{{- end }}
{{- end }}

{{- range .Values.environments }}
{{- $namespace := include "gitops.environmentNamespace" . }}
{{- $set := .clusterSet | default .name }}
{{- $placement := printf "%s/gitops-policy-%s" $namespace .name }}
{{- if and (dig "createNamespace" true .) (ne $namespace $.Release.Namespace) }}
{{- $wanted = append $wanted (dict "apiVersion" "v1" "kind" "Namespace" "namespace" "" "name" $namespace "placement" $placement) }}
{{- end }}
{{- if dig "createClusterSet" true . }}
{{- $wanted = append $wanted (dict "apiVersion" $binding.apiVersion "kind" "ManagedClusterSet" "namespace" "" "name" $set "placement" $placement) }}
{{- end }}
{{- if dig "createBinding" true . }}
{{- $wanted = append $wanted (merge (dict "namespace" $namespace "name" $set "placement" $placement) $binding) }}
{{- end }}
{{- end }}

{{- $argoCD := .Values.hubArgoCD }}
{{- range include "gitops.delivered" (dict "root" . "part" "apps") | fromYamlArray }}
{{- $placement := printf "%s/gitops-apps-%s" $argoCD.namespace .name }}
{{- if .apps.createBinding }}
{{- $wanted = append $wanted (merge (dict "namespace" $argoCD.namespace "name" .clusterSet "placement" $placement) $binding) }}
{{- end }}
{{- if $argoCD.createPlacementGenerator }}
{{- $wanted = append $wanted (dict "apiVersion" "v1" "kind" "ConfigMap" "namespace" $argoCD.namespace "name" "ocm-placement-generator" "placement" $placement) }}
{{- end }}
{{- end }}
{{- toYaml $wanted }}
{{- end }}

{{/* Those, once each, as a YAML map from "KIND [NAMESPACE/]NAME". One that is somebody else's has `existing`, and `kept` if Helm never deletes it. */}}
{{- define "gitops.prerequisites" -}}
{{- $all := dict }}
{{- if eq .Values.installStrategy "Placements" }}
{{- range include "gitops.wantedPrerequisites" . | fromYamlArray }}
{{- $id := printf "%s %s" .kind (list .namespace .name | compact | join "/") }}
{{- if not (hasKey $all $id) }}
{{- $_ := set $all $id . }}
{{- $live := include "gitops.existing" (set (deepCopy .) "root" $) }}
{{- if $live }}
{{- $_ = set . "existing" true }}
{{- $_ = set . "kept" (eq (dig "metadata" "annotations" "helm.sh/resource-policy" "" (fromJson $live)) "keep") }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* The prerequisites that the release renders, as a JSON list. The ClusterManagementAddOn records it for gitops.guardReplaced. */}}
{{- define "gitops.releaseObjects" -}}
{{- $ids := list }}
{{- range $id, $object := include "gitops.prerequisites" . | fromYaml }}
{{- if not $object.existing }}
{{- $ids = append $ids $id }}
{{- end }}
{{- end }}
{{- toJson $ids }}
{{- end }}

{{/*
Stops an upgrade if the release made a prerequisite that is now somebody else's. The chart would leave it out, and Helm deletes
what an upgrade leaves out, whoever owns it. A release with no record rendered all that its Placements needed.
*/}}
{{- define "gitops.guardReplaced" -}}
{{- range $id, $object := include "gitops.prerequisites" . | fromYaml }}
{{- if and .existing (not .kept) }}
{{- $addOn := lookup (include "gitops.addOnAPI" $) "ClusterManagementAddOn" "" "gitops-policy" }}
{{- $record := dig "metadata" "annotations" "gitops.open-cluster-management.io/release-objects" "" $addOn }}
{{- if or
  (and $record (has $id (fromJsonArray $record)))
  (and (not $record) (lookup "cluster.open-cluster-management.io/v1beta1" "Placement" (dir .placement) (base .placement))) }}
{{- fail (printf "%s was made by this release and no longer has its ownership metadata, so Helm would delete it. To keep it, run this and upgrade again: kubectl annotate %s %s%s helm.sh/resource-policy=keep"
  $id .kind .name (empty .namespace | ternary "" (print " -n " .namespace))) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/*
Not empty if informOnExistingSet makes an environment inform. Takes a dict of root and environment. The policy's annotation
keeps the answer if the set is deleted, since its clusters keep their label and would join the set that the chart then makes.
*/}}
{{- define "gitops.informsOnExistingSet" -}}
{{- if .environment.informOnExistingSet }}
{{- if include "gitops.existingSet" . }}
{{- true }}
{{- else if .root.Release.IsUpgrade }}
{{- $live := lookup "gitops.open-cluster-management.io/v1alpha1" "GitOpsPolicy" (include "gitops.environmentNamespace" .environment) .environment.name }}
{{- dig "metadata" "annotations" "gitops.open-cluster-management.io/inform-on-existing-set" "" $live }}
{{- end }}
{{- end }}
{{- end }}
