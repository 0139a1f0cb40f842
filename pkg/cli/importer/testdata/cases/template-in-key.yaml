apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: gitops, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1beta1
      kind: OperatorPolicy
      metadata: {name: operator}
      spec:
        remediationAction: enforce
        complianceType: musthave
        upgradeApproval: Automatic
        subscription:
          name: openshift-gitops-operator
          namespace: openshift-gitops-operator
          config:
            nodeSelector:
              'example.com/{{ fromClusterClaim "pool" }}': "true"
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: shops, namespace: fleet}
spec: {clusterSets: [shops]}
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata: {name: shops, namespace: fleet}
placementRef: {apiGroup: cluster.open-cluster-management.io, kind: Placement, name: shops}
subjects:
- {apiGroup: policy.open-cluster-management.io, kind: Policy, name: gitops}
