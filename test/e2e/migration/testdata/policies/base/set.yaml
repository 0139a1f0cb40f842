apiVersion: policy.open-cluster-management.io/v1beta1
kind: PolicySet
metadata: {name: gitops}
spec:
  policies: [gitops-operator, gitops-instance, gitops-credentials]
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata: {name: gitops}
placementRef: {apiGroup: cluster.open-cluster-management.io, kind: Placement, name: clusters}
subjects:
- {apiGroup: policy.open-cluster-management.io, kind: PolicySet, name: gitops}
