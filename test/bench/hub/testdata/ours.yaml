# The same install. The add-on writes cluster-gitops-info without templates; these make it run the
# peer's all the same.
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {name: install, namespace: bench}
spec:
  remediationAction: enforce
  severity: high
  operator:
    channel: first-channel
    upgradeApproval: Automatic
  clusterInfo:
    environment: '{{hub .ManagedClusterLabels.environment hub}}'
    data:
      name: '{{hub .ManagedClusterName hub}}'
      url: '{{hub (index (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName).spec.managedClusterClientConfigs 0).url hub}}'
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: ours, namespace: bench}
spec: {}
