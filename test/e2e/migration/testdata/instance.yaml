# What the Policy gitops-instance leaves on each cluster.
{apiVersion: v1, kind: Namespace, metadata: {name: platform-cd}}
---
apiVersion: argoproj.io/v1beta1
kind: ArgoCD
metadata: {name: platform, namespace: platform-cd}
spec:
  controller: {logLevel: warn}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: platform-reads}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, name: platform-argocd-application-controller, namespace: platform-cd}
