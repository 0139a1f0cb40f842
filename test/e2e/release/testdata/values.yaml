# Each policy has settings whose change would restart Argo CD. Only dev has a rollout.
installStrategy: Placements
image:
  repository: registry.example.com/gitops-policy-addon
environments:
- name: dev
  policy:
    remediationAction: enforce
    operator: {channel: latest, upgradeApproval: Automatic}
    nodePlacement: {runOnInfra: true}
    rollout: {minSuccessTime: 1s}
- name: prod
  policy:
    remediationAction: enforce
    operator:
      channel: gitops-1.21
      upgradeApproval: None
      config:
        env: [{name: ARGOCD_CLUSTER_CONFIG_NAMESPACES, value: openshift-gitops}]
    objects:
      items:
      - apiVersion: v1
        kind: ConfigMap
        metadata: {name: banner, namespace: openshift-gitops-operator}
        data: {cluster: '{{hub .ManagedClusterName hub}}'}
