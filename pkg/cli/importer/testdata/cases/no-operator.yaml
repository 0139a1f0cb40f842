apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: banner, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: c}
      spec:
        remediationAction: enforce
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: banner, namespace: default}
            data: {text: hello}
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
- {apiGroup: policy.open-cluster-management.io, kind: Policy, name: banner}
