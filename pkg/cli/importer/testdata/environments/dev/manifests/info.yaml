apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-gitops-info
  namespace: openshift-gitops-operator
data:
  clusterName: '{{hub .ManagedClusterName hub}}'
  apiServerURL: '{{hub $c := lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName hub}}{{hub (first $c.spec.managedClusterClientConfigs).url hub}}'
  environment: dev
  domain: '{{hub .ManagedClusterName hub}}.example.com'
