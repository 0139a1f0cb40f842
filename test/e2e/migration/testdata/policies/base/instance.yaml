apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-instance
  annotations:
    policy.open-cluster-management.io/standards: CIS Kubernetes
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: gitops-instance}
      spec:
        severity: high
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: rbac.authorization.k8s.io/v1
            kind: ClusterRoleBinding
            metadata: {name: platform-reads}
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
            subjects:
            - {kind: ServiceAccount, name: platform-argocd-application-controller, namespace: platform-cd}
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: Namespace
            metadata: {name: platform-cd}
        - complianceType: musthave
          objectDefinition:
            apiVersion: argoproj.io/v1beta1
            kind: ArgoCD
            metadata: {name: platform, namespace: platform-cd}
            spec:
              controller: {logLevel: warn}
