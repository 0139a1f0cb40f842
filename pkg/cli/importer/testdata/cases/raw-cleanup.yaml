apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: gitops, namespace: fleet}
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
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: tidy, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: tidy}
      spec:
        remediationAction: enforce
        object-templates-raw: |
          {{ range $old := list "legacy-a" "legacy-b" }}
          - complianceType: mustnothave
            objectDefinition:
              apiVersion: operators.coreos.com/v1alpha1
              kind: Subscription
              metadata: {name: openshift-gitops-operator, namespace: "{{ $old }}"}
          {{ end }}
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
- {apiGroup: policy.open-cluster-management.io, kind: Policy, name: tidy}
