# An item for a policy's objects. The External Secrets Operator fetches a repository's credentials on each cluster, so
# they pass through neither the hub nor the add-on. Add ExternalSecret.external-secrets.io to objects.allowedKinds.
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata:
  name: fleet-repository
  namespace: openshift-gitops
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  target:
    template:
      metadata:
        labels: {argocd.argoproj.io/secret-type: repository}
      data:
        url: https://git.example.com/platform/fleet.git
        # Without "hub", a template is left for that operator.
        username: "{{ .username }}"
        password: "{{ .password }}"
  dataFrom:
    - extract: {key: "clusters/{{hub .ManagedClusterName hub}}/git"}
