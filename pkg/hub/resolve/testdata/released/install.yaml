apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsInstall
metadata: {name: cluster}
spec:
  remediationAction: enforce
  operator: {channel: latest, upgradeApproval: Automatic}
  clusterInfo: {clusterName: c1, environment: dev, apiServerURL: "https://c1.example.com:6443"}
  hold: Upgrades
  revision: "7de58034fa786cbc"
status:
  compliant: Compliant
  installedVersion: 1.15.0
  revision: "7de58034fa786cbc"
  observedGeneration: 1
  conditions:
  - {type: Ready, status: "True", reason: Compliant, message: the cluster is as the policy asks, lastTransitionTime: "2026-12-01T10:00:00Z"}
