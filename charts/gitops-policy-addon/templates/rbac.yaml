apiVersion: v1
kind: ServiceAccount
metadata:
  name: gitops-policy-manager
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-manager
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
rules:
  # A policy's annotation holds what its rollout must remember after a restore.
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopspolicies]
    verbs: [list, watch, patch]
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopstargets, gitopsrollouts]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopsapprovals]
    verbs: [list, watch]
  - apiGroups: [gitops.open-cluster-management.io]
    resources: [gitopspolicies/status, gitopstargets/status, gitopsapprovals/status]
    verbs: [update]
  # Whether the API server has checked who approved.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    resourceNames: [gitops-policy-approver]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [cluster.open-cluster-management.io]
    resources: [managedclusters, managedclustersets, managedclustersetbindings]
    verbs: [list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons, managedclusteraddons, addondeploymentconfigs]
    verbs: [list, watch]
  - apiGroups: [addon.open-cluster-management.io]
    resources: [clustermanagementaddons/status, managedclusteraddons/status]
    resourceNames: [gitops-policy]
    verbs: [patch]
  # Hub templates read these, in the namespace of their policy.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [list, watch]
  # OpenShift requires this of whoever makes the add-on the owner of a ManifestWork.
  - apiGroups: [addon.open-cluster-management.io]
    resources: [managedclusteraddons/finalizers]
    resourceNames: [gitops-policy]
    verbs: [update]
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    verbs: [list, watch, create, update, patch, delete]
  # With its gate NilExecutorValidating on, OCM requires this of whoever creates a work that names no executor.
  - apiGroups: [work.open-cluster-management.io]
    resources: [manifestworks]
    resourceNames: ["system:serviceaccount::klusterlet-work-sa"]
    verbs: [execute-as]
  {{- if .Values.metrics.enabled }}
  # Checks on whoever asks for /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  {{- end }}
  # The start-up check for outdated CRDs.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames:
      - gitopspolicies.gitops.open-cluster-management.io
      - gitopstargets.gitops.open-cluster-management.io
      - gitopsapprovals.gitops.open-cluster-management.io
      - gitopsrollouts.gitops.open-cluster-management.io
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gitops-policy-manager
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-policy-manager
subjects:
  - kind: ServiceAccount
    name: gitops-policy-manager
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-policy-manager-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gitops-policy-manager]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-policy-manager-leader-election
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-policy-manager-leader-election
subjects:
  - kind: ServiceAccount
    name: gitops-policy-manager
    namespace: {{ .Release.Namespace | quote }}
{{- with .Values.manager.leaseReaders }}
---
# The kubectl plugin reads this Lease to tell whether the manager runs. If it does not, every status may be stale.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gitops-policy-lease-reader
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gitops-policy-manager]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gitops-policy-lease-reader
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "gitops.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gitops-policy-lease-reader
subjects:
  {{- range . }}
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: {{ . | quote }}
  {{- end }}
{{- end }}
