apiVersion: v1
kind: Namespace
metadata: {name: bench}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: default, namespace: bench}
spec: {clusterSet: default}
