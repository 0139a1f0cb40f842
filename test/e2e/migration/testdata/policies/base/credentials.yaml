# The add-on delivers no Secrets, so this Policy must stay.
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata:
  name: gitops-credentials
  annotations:
    policy.open-cluster-management.io/standards: CIS Kubernetes
spec:
  disabled: false
  remediationAction: enforce
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: gitops-credentials}
      spec:
        severity: high
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: Secret
            metadata:
              name: fleet-repository
              namespace: platform-cd
              labels: {argocd.argoproj.io/secret-type: repository}
            stringData: {url: "https://git.example.com/fleet.git"}
