apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {name: install, namespace: bench}
spec:
  remediationAction: enforce
  operator:
    channel: first-channel
    upgradeApproval: Automatic
  clusterInfo:
    environment: '{{hub .ManagedClusterLabels.environment hub}}'
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {name: small, namespace: bench}
spec:
  remediationAction: enforce
  operator:
    channel: first-channel
    upgradeApproval: Automatic
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: ours, namespace: bench}
spec:
  predicates:
    - requiredClusterSelector: {labelSelector: {matchLabels: {small: "false"}}}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: small, namespace: bench}
spec:
  predicates:
    - requiredClusterSelector: {labelSelector: {matchLabels: {small: "true"}}}
