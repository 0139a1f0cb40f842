# An ordinary Policy delivers a repository's credentials, once Argo CD is there to use them.
#
# First create the Secret on the hub, in this namespace:
#   kubectl create secret generic apps-repository -n dev-apps \
#     --from-literal=url=https://git.example.com/apps.git --from-literal=username=USER --from-literal=password=TOKEN
#
# The propagator encrypts its values for each cluster. They never pass through the add-on.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-installed
  namespace: dev-apps
spec:
  disabled: false
  policy-templates:
    - objectDefinition:
        apiVersion: gitops.open-cluster-management.io/v1alpha1
        kind: GitOpsCompliance
        metadata:
          name: gitops-installed
        spec:
          # Not Ready: that is Pending during each upgrade, and the framework would then delete the template below.
          require: Installed
          severity: high
---
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: repository-credentials
  namespace: dev-apps
spec:
  disabled: false
  remediationAction: enforce
  dependencies:
    - apiVersion: policy.open-cluster-management.io/v1
      kind: Policy
      name: gitops-installed
      namespace: dev-apps
      compliance: Compliant
  policy-templates:
    - objectDefinition:
        apiVersion: policy.open-cluster-management.io/v1
        kind: ConfigurationPolicy
        metadata:
          name: repository-credentials
        spec:
          severity: high
          # The framework takes one failed read for an unmet dependency, and pruning would then delete the Secret.
          pruneObjectBehavior: None
          object-templates:
            - complianceType: musthave
              objectDefinition:
                apiVersion: v1
                kind: Secret
                metadata:
                  name: apps-repository
                  namespace: openshift-gitops
                  labels:
                    argocd.argoproj.io/secret-type: repository
                data: '{{hub copySecretData "" "apps-repository" hub}}'
---
apiVersion: policy.open-cluster-management.io/v1
kind: PlacementBinding
metadata:
  name: repository-credentials
  namespace: dev-apps
placementRef:
  apiGroup: cluster.open-cluster-management.io
  kind: Placement
  name: gitops-policy-dev
subjects:
  - {apiGroup: policy.open-cluster-management.io, kind: Policy, name: gitops-installed}
  - {apiGroup: policy.open-cluster-management.io, kind: Policy, name: repository-credentials}
