apiVersion: policy.open-cluster-management.io/v1
kind: PolicyGenerator
metadata: {name: fleet}
policyDefaults: {namespace: fleet, remediationAction: enforce}
policies:
- name: gitops
  manifests: [{path: subscription.yaml}]
policySets:
- {name: base, policies: [gitops], generatePolicySetPlacement: false}
