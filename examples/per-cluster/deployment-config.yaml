# Says where and how the agent itself runs on cluster3. It has no effect on the operator or on Argo CD.
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: AddOnDeploymentConfig
metadata:
  name: gitops-policy
  namespace: cluster3
spec:
  agentInstallNamespace: gitops-policy-agent
  nodePlacement:
    nodeSelector:
      node-role.kubernetes.io/infra: ""
    tolerations:
      - key: node-role.kubernetes.io/infra
        operator: Exists
  registries:
    - source: registry.example.com/platform
      mirror: mirror.example.com/platform
  # ACM 2.14 (OCM 0.16) and newer also have this field:
  # resourceRequirements:
  #   - containerID: "deployments:*:*"
  #     resources:
  #       requests: {cpu: 20m, memory: 96Mi}
---
apiVersion: addon.open-cluster-management.io/v1alpha1
kind: ManagedClusterAddOn
metadata:
  name: gitops-policy
  namespace: cluster3
spec:
  configs:
    - group: addon.open-cluster-management.io
      resource: addondeploymentconfigs
      namespace: cluster3
      name: gitops-policy
