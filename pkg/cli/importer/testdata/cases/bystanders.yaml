apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: gitops, namespace: openshift-gitops-operator}
spec:
  name: openshift-gitops-operator
  channel: gitops-1.18
  source: redhat-operators
  sourceNamespace: openshift-marketplace
  installPlanApproval: Automatic
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: storage, namespace: storage}
spec:
  name: storage-operator
  channel: stable
  source: redhat-operators
  sourceNamespace: openshift-marketplace
  installPlanApproval: Automatic
---
apiVersion: v1
kind: Pod
metadata:
  name: wait
  namespace: default
  annotations: {helm.sh/hook: post-install}
spec: {restartPolicy: Never, containers: [{name: wait, image: example.com/wait}]}
