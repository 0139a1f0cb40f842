apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: dev-clusters
  namespace: dev-apps
spec:
  clusterSets: [dev]
