gitops-policy.yaml

apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gitops, namespace: openshift-gitops-operator}
spec:
  name: openshift-gitops-operator
  channel: gitops-1.18
  source: redhat-operators
  sourceNamespace: openshift-marketplace
  installPlanApproval: Automatic
