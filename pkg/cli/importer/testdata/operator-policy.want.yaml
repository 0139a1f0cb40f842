apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: gitops
  namespace: policies
spec:
  nodePlacement:
    runOnInfra: true
    tolerations:
    - key: infra
      operator: Exists
  objects:
    items:
    - apiVersion: autoscaling.openshift.io/v1
      kind: ClusterAutoscaler
      metadata:
        name: default
      spec:
        resourceLimits:
          maxNodesTotal: '{{hub index .ManagedClusterLabels "nodes" | default "12"
            | toInt hub}}'
    syncPolicy: create-update
  operator:
    channel: gitops-1.14
    upgradeApproval: Automatic
    versions:
    - openshift-gitops-operator.v1.14.0
    - openshift-gitops-operator.v1.14.1
  remediationAction: enforce
  severity: medium
