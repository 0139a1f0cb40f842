apiVersion: apps.open-cluster-management.io/v1
kind: PlacementRule
metadata: {name: clusters}
spec:
  clusterConditions:
  - {type: ManagedClusterConditionAvailable, status: "True"}
  clusterSelector:
    matchLabels: {cluster.open-cluster-management.io/clusterset: prod}
