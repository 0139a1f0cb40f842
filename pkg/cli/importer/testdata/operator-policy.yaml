apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops
  namespace: policies
spec:
  remediationAction: Enforce
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1beta1
      kind: OperatorPolicy
      metadata:
        name: operator
      spec:
        remediationAction: inform
        severity: medium
        complianceType: musthave
        upgradeApproval: Automatic
        subscription:
          name: openshift-gitops-operator
          channel: gitops-1.14
        versions:
        - openshift-gitops-operator.v1.14.0, openshift-gitops-operator.v1.14.1
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata:
        name: settings
      spec:
        object-templates-raw: |
          - complianceType: musthave
            objectDefinition:
              apiVersion: pipelines.openshift.io/v1alpha1
              kind: GitopsService
              metadata:
                name: cluster
              spec:
                runOnInfra: true
                tolerations:
                - {key: infra, operator: Exists}
          - complianceType: musthave
            objectDefinition:
              apiVersion: autoscaling.openshift.io/v1
              kind: ClusterAutoscaler
              metadata:
                name: default
              spec:
                resourceLimits:
                  maxNodesTotal: {{hub index .ManagedClusterLabels "nodes" | default "12" | toInt hub}}
