# The Policy framework has rights only on its own API group. It creates a Policy's templates, and reads their status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gitops-policy-framework
rules:
- apiGroups: [gitops.open-cluster-management.io]
  resources: [gitopscompliances]
  verbs: [get, list, watch, create, update, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gitops-policy-framework
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gitops-policy-framework
subjects:
- kind: ServiceAccount
  name: governance-policy-framework-sa
  namespace: open-cluster-management-agent-addon
