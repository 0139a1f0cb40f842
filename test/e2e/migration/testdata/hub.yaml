# What the hub has before the add-on.
{apiVersion: v1, kind: Namespace, metadata: {name: dev-apps}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: prod-apps}}
---
{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: dev}, spec: {}}
---
{apiVersion: cluster.open-cluster-management.io/v1beta2, kind: ManagedClusterSet, metadata: {name: prod}, spec: {}}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: dev, namespace: dev-apps}
spec: {clusterSet: dev}
