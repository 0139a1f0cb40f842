# The install as users write it with Policies.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: install, namespace: bench}
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata: {name: install}
        spec:
          severity: high
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: Namespace
                metadata:
                  name: openshift-gitops-operator
                  labels:
                    environment: '{{hub .ManagedClusterLabels.environment hub}}'
                    managed-cluster-name: '{{hub .ManagedClusterName hub}}'
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1
                kind: OperatorGroup
                metadata: {name: gitops, namespace: openshift-gitops-operator}
            - complianceType: musthave
              objectDefinition:
                apiVersion: operators.coreos.com/v1alpha1
                kind: Subscription
                metadata: {name: openshift-gitops-operator, namespace: openshift-gitops-operator}
                spec:
                  name: openshift-gitops-operator
                  channel: first-channel
                  installPlanApproval: Automatic
                  source: redhat-operators
                  sourceNamespace: openshift-marketplace
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: ConfigMap
                metadata: {name: cluster-gitops-info, namespace: openshift-gitops-operator}
                data:
                  clusterName: '{{hub .ManagedClusterName hub}}'
                  environment: '{{hub .ManagedClusterLabels.environment hub}}'
                  apiServerURL: '{{hub (index (lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" .ManagedClusterName).spec.managedClusterClientConfigs 0).url hub}}'
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata: {name: install, namespace: bench}
placementRef: {apiGroup: cluster.open-cluster-management.io, kind: Placement, name: peer}
subjects:
  - {apiGroup: policy.open-cluster-management.io, kind: Policy, name: install}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: peer, namespace: bench}
spec: {}
