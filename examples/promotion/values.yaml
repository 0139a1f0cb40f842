# Chart values with which prod takes a version once it has soaked for a day on the chart's own dev.
# A list replaces the chart's, so dev is repeated here.
installStrategy: Placements
environments:
  - name: dev
    policy:
      remediationAction: enforce
      severity: high
      operator: {channel: latest, upgradeApproval: Automatic}
    delivery: {autoSync: true}
  - name: prod
    policy:
      remediationAction: enforce
      severity: critical
      # Promotion needs the same channel as dev. Prod then follows dev to each new minor version too.
      operator: {channel: latest, upgradeApproval: Automatic}
      rollout:
        maxConcurrency: 10%
        promoteFrom: {namespace: dev-apps, name: dev, soakTime: 24h}
