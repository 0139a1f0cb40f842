apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: gitops-dev
  namespace: dev-apps
spec:
  clusterInfo:
    data:
      domain: '{{hub .ManagedClusterName hub}}.example.com'
    environment: dev
  operator:
    channel: latest
    config:
      env:
      - name: ARGOCD_CLUSTER_CONFIG_NAMESPACES
        value: openshift-gitops
    namespace: openshift-gitops-operator
    source: redhat-operators
    sourceNamespace: openshift-marketplace
    upgradeApproval: Automatic
  remediationAction: enforce
  severity: high
---
apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata:
  name: gitops-prod
  namespace: prod-apps
spec:
  clusterInfo:
    environment: prod
  objects:
    items:
    - apiVersion: v1
      kind: Namespace
      metadata:
        labels:
          openshift.io/cluster-monitoring: "true"
        name: openshift-gitops-operator
    syncPolicy: create-update
  operator:
    channel: gitops-1.21
    namespace: openshift-gitops-operator
    source: redhat-operators
    sourceNamespace: openshift-marketplace
    upgradeApproval: None
  remediationAction: inform
  severity: critical
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata:
  name: global
  namespace: prod-apps
spec:
  clusterSet: global
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-policy-gitops-dev
  namespace: dev-apps
spec:
  clusterSets:
  - dev
  tolerations:
  - key: cluster.open-cluster-management.io/unreachable
    operator: Exists
  - key: cluster.open-cluster-management.io/unavailable
    operator: Exists
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata:
  name: gitops-policy-gitops-prod
  namespace: prod-apps
spec:
  clusterSets:
  - global
  predicates:
  - requiredClusterSelector:
      labelSelector:
        matchLabels:
          cluster.open-cluster-management.io/clusterset: prod
  tolerations:
  - operator: Exists
  - key: cluster.open-cluster-management.io/unreachable
    operator: Exists
  - key: cluster.open-cluster-management.io/unavailable
    operator: Exists
---
installStrategy: Placements
# This turns off the chart's own dev and prod. Remove it if you use the chart's environments.
environments: []
placements:
  dev-apps/gitops-policy-gitops-dev:
    governance:
      categories:
      - CM Configuration Management
      controls:
      - CM-2 Baseline Configuration
      enabled: true
      severity: high
      standards:
      - NIST SP 800-53
    policy: gitops-dev
  prod-apps/gitops-policy-gitops-prod:
    governance:
      enabled: true
      severity: critical
    policy: gitops-prod
