apiVersion: ran.openshift.io/v1
kind: PolicyGenTemplate
metadata: {name: shops, namespace: fleet}
spec:
  bindingRules: {kind: shop}
  sourceFiles:
  - fileName: Gitops.yaml
    policyName: operators
    spec: {channel: gitops-1.19, source: mirror}
