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
        - complianceType: musthave
          objectDefinition:
            apiVersion: argoproj.io/v1beta1
            kind: ArgoCD
            metadata: {name: openshift-gitops, namespace: openshift-gitops}
            spec:
              server: {replicas: 2}
---
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: gitops-helm, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: d}
      spec:
        remediationAction: enforce
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: argoproj.io/v1beta1
            kind: ArgoCD
            metadata: {name: openshift-gitops, namespace: openshift-gitops}
            spec:
              kustomizeBuildOptions: --enable-helm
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
- {apiGroup: policy.open-cluster-management.io, kind: Policy, name: gitops-helm}
