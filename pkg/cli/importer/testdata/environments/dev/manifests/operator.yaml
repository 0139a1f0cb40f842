apiVersion: v1
kind: Namespace
metadata:
  name: openshift-gitops-operator
  labels:
    environment: dev
    managed-cluster-name: '{{hub .ManagedClusterName hub}}'
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: gitops
  namespace: openshift-gitops-operator
spec: {}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: openshift-gitops-operator
  namespace: openshift-gitops-operator
spec:
  name: openshift-gitops-operator
  channel: latest
  installPlanApproval: Automatic
  source: redhat-operators
  sourceNamespace: openshift-marketplace
  config:
    env:
    - name: ARGOCD_CLUSTER_CONFIG_NAMESPACES
      value: openshift-gitops
