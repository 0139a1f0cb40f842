# Chart values that show the chart's dev and prod environments in ACM's Governance view.
installStrategy: Placements
governance:
  enabled: true
  controls: [CM-2 Baseline Configuration, CM-6 Configuration Settings]
