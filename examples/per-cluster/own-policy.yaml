# Gives cluster2 a policy of its own. This works under both install strategies; under Placements,
# a Placement must select the cluster, or OCM deletes the add-on.
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: pinned-on-infra
  # A policy in the manager's namespace may serve any cluster. Elsewhere, the cluster's set must be bound to the namespace.
  namespace: gitops-policy-addon
spec:
  remediationAction: enforce
  operator:
    channel: gitops-1.21
    upgradeApproval: None
  nodePlacement:
    runOnInfra: true
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: gitops-policy
  namespace: cluster2
spec:
  configs:
    - group: gitops.open-cluster-management.io
      resource: gitopspolicies
      namespace: gitops-policy-addon
      name: pinned-on-infra
