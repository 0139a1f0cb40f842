# What the Policy gitops-operator leaves on the cluster named dev.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-gitops-operator
  labels: {environment: dev, managed-cluster-name: dev}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: gitops, namespace: openshift-gitops-operator}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-gitops-info, namespace: openshift-gitops-operator}
data: {clusterName: dev, environment: dev, apiServerURL: API_SERVER_URL, domain: dev.example.com}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: openshift-gitops-operator, namespace: openshift-gitops-operator}
spec:
  name: openshift-gitops-operator
  channel: latest
  installPlanApproval: Automatic
  source: redhat-operators
  sourceNamespace: openshift-marketplace
  config:
    env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: "true"}]
