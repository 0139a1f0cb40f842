apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsTarget
metadata: {name: gitops-policy, namespace: c1}
spec:
  policy: {namespace: prod-apps, name: prod}
  addOnUID: 0b0e7a52-0000-4000-8000-000000000001
  install:
    remediationAction: enforce
    operator: {channel: gitops-1.14, upgradeApproval: Automatic, maxVersion: 1.14.2}
    clusterInfo: {clusterName: c1, environment: prod}
    exactMaxVersion: true
    revision: "2e5446f5cca29aa7"
  hold: {reason: WaitingForRollout, message: the cluster waits for its turn}
  ceiling: {version: 1.14.2, promoted: true}
  admission: {rollout: 3, since: "2026-12-01T10:00:00Z", waitingSince: "2026-12-01T10:01:00Z", retry: true}
status:
  compliant: Pending
  installedVersion: 1.14.1
  offeredVersion: 1.14.2
  revision: "2e5446f5cca29aa7"
  healthySince: "2026-12-01T10:00:30Z"
  observedGeneration: 7
