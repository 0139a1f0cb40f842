# What the Policy gitops-operator leaves on the cluster named prod.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-gitops-operator
  labels: {environment: prod, managed-cluster-name: prod}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: gitops, namespace: openshift-gitops-operator}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-gitops-info, namespace: openshift-gitops-operator}
data: {clusterName: prod, environment: prod, apiServerURL: API_SERVER_URL, domain: prod.example.com}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: openshift-gitops-operator, namespace: openshift-gitops-operator}
spec:
  name: openshift-gitops-operator
  channel: gitops-1.21
  installPlanApproval: Manual
  source: redhat-operators
  sourceNamespace: openshift-marketplace
