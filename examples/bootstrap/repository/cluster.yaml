# Argo CD may create these only because the policy binds it to the ClusterRole gitops-bootstrap.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: platform
value: 100000
description: For the platform's own workloads.
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: pods
  namespace: default
spec:
  hard:
    pods: "50"
