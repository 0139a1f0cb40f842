# Chart values for a hub that already has the namespaces dev-apps and prod-apps, the cluster sets and their bindings.
# They enforce on the clusters of dev at once, which moves each to the newest operator: set the channel that you want.
# `helm install` finds existing objects by itself. The create* values are for `helm template` and Argo CD, which cannot.
installStrategy: Placements
environments:
  - name: dev
    createNamespace: false
    createClusterSet: false
    createBinding: false
    policy:
      remediationAction: enforce
      severity: high
      operator: {channel: latest, upgradeApproval: Automatic}
  - name: prod
    createNamespace: false
    createClusterSet: false
    createBinding: false
    policy:
      remediationAction: inform
      severity: critical
      operator: {channel: gitops-1.21, upgradeApproval: None}
