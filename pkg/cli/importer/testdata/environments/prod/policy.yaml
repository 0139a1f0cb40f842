# Production only reports, and a person approves each upgrade.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-prod
  namespace: prod-apps
spec:
  disabled: false
  remediationAction: Inform
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata:
        name: gitops-install
      spec:
        remediationAction: enforce
        severity: critical
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: Namespace
            metadata:
              name: openshift-gitops-operator
              labels:
                environment: prod
                managed-cluster-name: '{{hub .ManagedClusterName hub}}'
                openshift.io/cluster-monitoring: "true"
        - complianceType: musthave
          objectDefinition:
            apiVersion: operators.coreos.com/v1
            kind: OperatorGroup
            metadata:
              name: gitops
              namespace: openshift-gitops-operator
        - complianceType: musthave
          objectDefinition:
            apiVersion: operators.coreos.com/v1alpha1
            kind: Subscription
            metadata:
              name: openshift-gitops-operator
              namespace: openshift-gitops-operator
            spec:
              name: openshift-gitops-operator
              channel: gitops-1.21
              installPlanApproval: Manual
              source: redhat-operators
              sourceNamespace: openshift-marketplace
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: ConfigMap
            metadata:
              name: cluster-gitops-info
              namespace: openshift-gitops-operator
            data:
              clusterName: '{{hub .ManagedClusterName hub}}'
              apiServerURL: '{{hub $c := lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName hub}}{{hub (first $c.spec.managedClusterClientConfigs).url hub}}'
              environment: prod
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: gitops-prod
  namespace: prod-apps
placementRef:
  apiGroup: apps.open-cluster-management.io
  kind: PlacementRule
  name: prod-clusters
subjects:
- apiGroup: policy.open-cluster-management.io
  kind: Policy
  name: gitops-prod
---
apiVersion: apps.open-cluster-management.io/v1
kind: PlacementRule
metadata:
  name: prod-clusters
  namespace: prod-apps
spec:
  clusterConditions:
  - type: ManagedClusterConditionAvailable
    status: "True"
  clusterSelector:
    matchLabels:
      cluster.open-cluster-management.io/clusterset: prod
