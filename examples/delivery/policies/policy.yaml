# The policy on the dev branch. It has the environment's name; Argo CD supplies the namespace.
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: dev
spec:
  remediationAction: enforce
  severity: high
  operator:
    channel: latest
    upgradeApproval: Automatic
  # An app runs in the namespace of its folder's name, and may not create that itself.
  objects:
    items:
      - {apiVersion: v1, kind: Namespace, metadata: {name: hello-world}}
