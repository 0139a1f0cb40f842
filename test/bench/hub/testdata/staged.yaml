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
  rollout:
    canaries: {matchLabels: {canary: "true"}}
    maxConcurrency: 10%
    minSuccessTime: 1s
    paused: true
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: ours, namespace: bench}
spec: {}
