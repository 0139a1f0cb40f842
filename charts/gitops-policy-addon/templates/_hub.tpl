{{/*
The version of OCM's add-on API to write. ACM 2.13 to 2.15 serve only v1alpha1. That is also the choice of a
plain `helm template`, which knows no cluster, since every supported hub accepts it.
*/}}
{{- define "gitops.addOnAPI" -}}
{{- $group := "addon.open-cluster-management.io" }}
{{- if .Capabilities.APIVersions.Has (printf "%s/v1beta1" $group) }}
{{- printf "%s/v1beta1" $group }}
{{- else }}
{{- printf "%s/v1alpha1" $group }}
{{- end }}
{{- end }}

{{/*
Stops on a cluster that lacks one of OCM's APIs. Helm and Argo CD list a cluster's APIs with their kinds. Without a
cluster, Helm lists only groups and versions, and then nothing can be checked.
*/}}
{{- define "gitops.requireHub" -}}
{{- $addOns := include "gitops.addOnAPI" . }}
{{- if .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
{{- range list (print $addOns "/ClusterManagementAddOn") (print $addOns "/ManagedClusterAddOn") (print $addOns "/AddOnDeploymentConfig")
  "cluster.open-cluster-management.io/v1/ManagedCluster" "cluster.open-cluster-management.io/v1beta2/ManagedClusterSet"
  "cluster.open-cluster-management.io/v1beta2/ManagedClusterSetBinding" "work.open-cluster-management.io/v1/ManifestWork" }}
{{- if not ($.Capabilities.APIVersions.Has .) }}
{{- fail (printf "this cluster does not serve %s in %s; the add-on needs a hub with ACM 2.13 (MCE 2.8, OCM 0.15) or newer" (base .) (dir .)) }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
