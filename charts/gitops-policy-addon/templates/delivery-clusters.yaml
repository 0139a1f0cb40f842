{{- /* What the push model needs once: the clusters registered with Argo CD, and their decisions readable. */}}
{{- $argoCD := .Values.hubArgoCD }}
{{- $sets := list }}
{{- range include "gitops.delivered" (dict "root" . "part" "apps") | fromYamlArray }}
{{- $sets = append $sets .clusterSet | uniq }}
{{- end }}
{{- if $sets }}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-all-clusters
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  clusterSets:
    {{- toYaml $sets | nindent 4 }}
  tolerations:
    {{- include "gitops.placementTolerations" . | nindent 4 }}
---
apiVersion: apps.open-cluster-management.io/v1beta1
kind: GitOpsCluster
metadata:
  name: gitops-all-clusters
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
spec:
  argoServer:
    argoNamespace: {{ $argoCD.namespace | quote }}
  placementRef:
    apiVersion: cluster.open-cluster-management.io/v1beta1
    kind: Placement
    name: gitops-all-clusters
    namespace: {{ $argoCD.namespace | quote }}
  {{- with $argoCD.managedServiceAccount }}
  managedServiceAccountRef: {{ . | quote }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-placementdecision-reader
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
rules:
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [placementdecisions]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-placementdecision-reader
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-placementdecision-reader
subjects:
  - kind: ServiceAccount
    name: {{ $argoCD.name }}-applicationset-controller
    namespace: {{ $argoCD.namespace | quote }}
{{- end }}
