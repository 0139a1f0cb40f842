# What a managed cluster has before any add-on: two namespaces, and the identity of the work agent.
# That identity is admin in every namespace and manages CRDs, namespaces and RBAC. It has no right
# on a custom resource until a role labelled aggregate-to-work gives it one.
apiVersion: v1
kind: Namespace
metadata: {name: open-cluster-management-agent}
---
apiVersion: v1
kind: Namespace
metadata: {name: open-cluster-management-agent-addon}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: work-agent, namespace: open-cluster-management-agent}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sandbox:work-agent
aggregationRule:
  clusterRoleSelectors:
  - matchLabels: {open-cluster-management.io/aggregate-to-work: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sandbox:work-agent:base
  labels: {open-cluster-management.io/aggregate-to-work: "true"}
rules:
- apiGroups: [work.open-cluster-management.io]
  resources: [appliedmanifestworks, appliedmanifestworks/status, appliedmanifestworks/finalizers]
  verbs: [get, list, watch, create, update, patch, delete]
# Without patch, so a CRD cannot be applied server-side.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings, clusterroles, clusterrolebindings]
  verbs: [get, list, watch, create, update, patch, delete, escalate, bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox:work-agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sandbox:work-agent"}
subjects:
- {kind: ServiceAccount, name: work-agent, namespace: open-cluster-management-agent}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sandbox:work-agent:admin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects:
- {kind: ServiceAccount, name: work-agent, namespace: open-cluster-management-agent}
