# A cluster that is not listed waits, with a message that names the missing key, until it is added.
apiVersion: v1
kind: ConfigMap
metadata:
  name: autoscaler-config
  namespace: gitops-policy-addon
data:
  cluster1-maxnodes: "24"
  cluster1-cores-max: "128"
  cluster1-memory-max: "256"
  cluster1-failuredelay: 30s
  cluster2-maxnodes: "36"
  cluster2-cores-max: "256"
  cluster2-memory-max: "512"
  cluster2-failuredelay: 45s
  local-cluster-maxnodes: "24"
  local-cluster-cores-max: "128"
  local-cluster-memory-max: "256"
  local-cluster-failuredelay: 30s
