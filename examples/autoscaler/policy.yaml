# Gives each cluster a ClusterAutoscaler with its own limits, from configmap.yaml. Apply the two files
# in either order, and name this policy in the add-on's configs, as ../per-cluster/own-policy.yaml does.
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: autoscaler
  namespace: gitops-policy-addon
spec:
  remediationAction: enforce
  objects:
    items:
      - apiVersion: autoscaling.openshift.io/v1
        kind: ClusterAutoscaler
        metadata:
          name: default
        spec:
          podPriorityThreshold: -10
          resourceLimits:
            maxNodesTotal: '{{hub fromConfigMap "" "autoscaler-config" (printf "%s-maxnodes" .ManagedClusterName) | toInt hub}}'
            cores:
              min: 8
              max: '{{hub fromConfigMap "" "autoscaler-config" (printf "%s-cores-max" .ManagedClusterName) | toInt hub}}'
            memory:
              min: 4
              max: '{{hub fromConfigMap "" "autoscaler-config" (printf "%s-memory-max" .ManagedClusterName) | toInt hub}}'
            gpus:
              - {type: nvidia.com/gpu, min: 0, max: 16}
              - {type: amd.com/gpu, min: 0, max: 4}
          scaleDown:
            enabled: true
            delayAfterAdd: 10m
            delayAfterDelete: 5m
            delayAfterFailure: '{{hub- fromConfigMap "" "autoscaler-config" (printf "%s-failuredelay" .ManagedClusterName) -hub}}'
            unneededTime: 5m
