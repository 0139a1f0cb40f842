apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {name: dev, namespace: dev-apps}
spec:
  remediationAction: enforce
  operator: {channel: latest, upgradeApproval: Automatic}
  clusterInfo: {environment: next}
  rollout: {paused: true}
status:
  compliant: Pending
  clusters: {total: 1, compliant: 0, nonCompliant: 0, pending: 1, unknown: 0}
  versions: [{version: 1.15.1, clusters: 1}]
  needsAttention: [{name: c1, compliant: Pending, reason: WaitingForRollout}]
  observedGeneration: 3
  rollout:
    state: Paused
    waiting: 1
    inProgress: 0
    failed: 0
    done: 0
    completed:
      number: 2
      spec:
        remediationAction: enforce
        operator: {channel: latest, upgradeApproval: Automatic}
        clusterInfo: {environment: dev}
      ceilings: [{package: openshift-gitops-operator, channel: latest, version: 1.15.1}]
