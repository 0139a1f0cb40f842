apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: dev}
spec: {clusterSet: dev}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: clusters}
spec:
  clusterSets: [dev]
