apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-operator
  annotations:
    policy.open-cluster-management.io/standards: CIS Kubernetes
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: gitops-operator}
      spec:
        severity: high
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: operators.coreos.com/v1alpha1
            kind: Subscription
            metadata: {name: openshift-gitops-operator, namespace: openshift-gitops-operator}
            spec:
              name: openshift-gitops-operator
              channel: gitops-1.21
              installPlanApproval: Manual
              source: redhat-operators
              sourceNamespace: openshift-marketplace
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: Namespace
            metadata:
              name: openshift-gitops-operator
              labels:
                environment: '{{hub index .ManagedClusterLabels "cluster.open-cluster-management.io/clusterset" hub}}'
                managed-cluster-name: '{{hub .ManagedClusterName hub}}'
        - complianceType: musthave
          objectDefinition:
            apiVersion: operators.coreos.com/v1
            kind: OperatorGroup
            metadata: {name: gitops, namespace: openshift-gitops-operator}
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: cluster-gitops-info, namespace: openshift-gitops-operator}
            data:
              clusterName: '{{hub .ManagedClusterName hub}}'
              apiServerURL: '{{hub $c := lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName hub}}{{hub (first $c.spec.managedClusterClientConfigs).url hub}}'
              environment: '{{hub index .ManagedClusterLabels "cluster.open-cluster-management.io/clusterset" hub}}'
              domain: '{{hub .ManagedClusterName hub}}.example.com'
