# Prod keeps the base's channel, where a person approves each upgrade, and still uses a PlacementRule.
namespace: prod-apps
resources:
- ../../base
- placement.yaml
patches:
- target: {kind: PlacementBinding}
  patch: |
    - op: replace
      path: /placementRef
      value: {apiGroup: apps.open-cluster-management.io, kind: PlacementRule, name: clusters}
