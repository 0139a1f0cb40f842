apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: tuning, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: c}
      spec:
        remediationAction: enforce
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: tuning, namespace: default}
            data: {channel: '{{hub fromConfigMap "" "channels" .ManagedClusterName hub}}'}
---
apiVersion: policy.open-cluster-management.io/v1
kind: Policy
metadata: {name: hub-values, namespace: fleet}
spec:
  disabled: false
  policy-templates:
  - objectDefinition:
      apiVersion: policy.open-cluster-management.io/v1
      kind: ConfigurationPolicy
      metadata: {name: d}
      spec:
        remediationAction: enforce
        object-templates:
        - complianceType: musthave
          objectDefinition:
            apiVersion: v1
            kind: ConfigMap
            metadata: {name: channels, namespace: fleet}
            data: {shop-1: gitops-1.18}
