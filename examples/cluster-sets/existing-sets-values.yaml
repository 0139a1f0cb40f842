# Chart values for a hub that already has the namespaces dev-apps and prod-apps, the cluster sets and their bindings.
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
