apiVersion: policy.open-cluster-management.io/v1
kind: PolicyGenerator
metadata:
  name: gitops
policyDefaults:
  namespace: dev-apps
  remediationAction: enforce
  severity: high
  standards: [NIST SP 800-53]
  placement:
    placementPath: placement.yaml
policies:
- name: gitops-dev
  manifests:
  - path: manifests
