# Chart values that deliver the policies and apps of three environments from the branches of their names.
# Each branch has the folders that are next to this file.
installStrategy: Placements
delivery:
  repoURL: https://git.example.com/platform/fleet.git
  policies: {enabled: true}
  apps: {enabled: true}
environments:
  - name: dev
    delivery: {autoSync: true}
  - name: staging
  - name: prod
