# Dev follows the latest channel by itself, has no default instance, and lets nobody add to its lists.
namespace: dev-apps
resources:
- ../../base
- placement.yaml
patches:
- target: {kind: Policy, name: gitops-operator}
  patch: |
    - op: replace
      path: /spec/policy-templates/0/objectDefinition/spec/object-templates/0/objectDefinition/spec/channel
      value: latest
    - op: replace
      path: /spec/policy-templates/0/objectDefinition/spec/object-templates/0/objectDefinition/spec/installPlanApproval
      value: Automatic
    - op: add
      path: /spec/policy-templates/0/objectDefinition/spec/object-templates/0/objectDefinition/spec/config
      value: {env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: "true"}]}
- target: {kind: Policy, name: gitops-operator|gitops-instance}
  patch: |
    - op: replace
      path: /spec/policy-templates/0/objectDefinition/spec/object-templates/0/complianceType
      value: mustonlyhave
