{{- $argoCD := .Values.hubArgoCD }}
{{- $environments := include "gitops.delivered" (dict "root" . "part" "policies") | fromYamlArray }}
{{- range $environments }}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: gitops-policy-{{ .name }}
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  description: The GitOpsPolicy of {{ .name }}, and the ConfigMaps that its hub templates read.
  sourceRepos:
    - {{ .repoURL | quote }}
  destinations:
    - server: https://kubernetes.default.svc
      namespace: {{ .namespace | quote }}
  namespaceResourceWhitelist:
    - group: gitops.open-cluster-management.io
      kind: GitOpsPolicy
    {{- if .policies.approvals }}
    - group: gitops.open-cluster-management.io
      kind: GitOpsApproval
    {{- end }}
    - group: ""
      kind: ConfigMap
---
# No finalizer: deleting the Application leaves the policy.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: gitops-policy-{{ .name }}
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
spec:
  project: gitops-policy-{{ .name }}
  source:
    repoURL: {{ .repoURL | quote }}
    targetRevision: {{ .revision | quote }}
    path: {{ .policies.path | quote }}
  destination:
    server: https://kubernetes.default.svc
    namespace: {{ .namespace | quote }}
  {{- if .autoSync }}
  syncPolicy:
    automated:
      prune: false
      selfHeal: true
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-policy-delivery-{{ .name }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
# A sync that is told to prune can delete only approvals.
rules:
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopspolicies]
    verbs: [get, list, watch, create]
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopspolicies]
    resourceNames: [{{ .name | quote }}]
    verbs: [update, patch]
  {{- if .policies.approvals }}
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopsapprovals]
    verbs: [get, list, watch, create, update, patch, delete]
  {{- end }}
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-policy-delivery-{{ .name }}
  namespace: {{ .namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-policy-delivery-{{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ $argoCD.name }}-argocd-application-controller
    namespace: {{ $argoCD.namespace | quote }}
{{- end }}
{{- if $environments }}
---
# A merge patch for the admin to apply. Rendering the ArgoCD object would make Helm own it, and delete it on uninstall.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gitops-policy-health
  namespace: {{ $argoCD.namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
data:
  patch: |
    spec:
      extraConfig:
        resource.customizations.health.gitops.open-cluster-management.io_GitOpsPolicy: |
          {{- .Files.Get "files/health.lua" | trim | nindent 10 }}
{{- end }}
