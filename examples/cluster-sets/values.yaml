# Chart values that enable the add-on for three cluster sets. A list replaces the chart's, so dev and prod are repeated here.
# If the hub has the set dev or staging already, this enforces on its clusters at once: check the channels first.
installStrategy: Placements
environments:
  - name: dev
    policy:
      remediationAction: enforce
      severity: high
      operator: {channel: latest, upgradeApproval: Automatic}
    delivery: {autoSync: true}
  - name: staging
    policy:
      remediationAction: enforce
      severity: high
      operator: {channel: gitops-1.21, upgradeApproval: Automatic}
  - name: prod
    policy:
      remediationAction: inform
      severity: critical
      operator: {channel: gitops-1.21, upgradeApproval: None}
