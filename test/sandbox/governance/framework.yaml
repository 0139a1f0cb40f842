# The framework's account, with no more than ACM gives it: the Policy API in the cluster's namespace, the list of CRDs,
# and its own Deployment.
apiVersion: v1
kind: Namespace
metadata: {name: CLUSTER}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: governance-policy-framework-sa, namespace: open-cluster-management-agent-addon}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "sandbox:policy-framework", namespace: CLUSTER}
rules:
- {apiGroups: [policy.open-cluster-management.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: ["", events.k8s.io], resources: [events, secrets], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: "sandbox:policy-framework", namespace: CLUSTER}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "sandbox:policy-framework"}
subjects:
- {kind: ServiceAccount, name: governance-policy-framework-sa, namespace: open-cluster-management-agent-addon}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "sandbox:policy-framework"}
rules:
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments], resourceNames: [governance-policy-framework-addon], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "sandbox:policy-framework"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "sandbox:policy-framework"}
subjects:
- {kind: ServiceAccount, name: governance-policy-framework-sa, namespace: open-cluster-management-agent-addon}
---
# The framework stops working if it has no Deployment. The sandbox runs its program without a pod.
apiVersion: apps/v1
kind: Deployment
metadata: {name: governance-policy-framework-addon, namespace: open-cluster-management-agent-addon}
spec:
  replicas: 0
  selector: {matchLabels: {app: governance-policy-framework}}
  template:
    metadata: {labels: {app: governance-policy-framework}}
    spec:
      serviceAccountName: governance-policy-framework-sa
      containers: [{name: framework, image: framework}]
