# One image holds the manager and the agent. The hub and every managed cluster must be able to pull it.
image:
  repository: gitops-policy-addon
  # Defaults to the chart's appVersion.
  tag: ""

# How clusters get the add-on.
#   Manual:     you create a ManagedClusterAddOn named gitops-policy for each cluster.
#   Placements: OCM creates one for each cluster of `environments` and `optIn`, and deletes all others.
installStrategy: Manual

# The spec of GitOpsPolicy "default", in the release's namespace. It is followed by an add-on that names
# no policy (Manual), and by a cluster that has opted in (Placements).
defaultPolicy:
  remediationAction: enforce
  operator:
    upgradeApproval: None

# Placements only. Each entry renders a Namespace, a ManagedClusterSet, its binding, a Placement and a
# GitOpsPolicy. Where entries select the same cluster, the last one wins.
#   name:             the name of the GitOpsPolicy
#   policy:           its spec
#   namespace:        default NAME-apps
#   clusterSet:       default NAME
#   createNamespace, createClusterSet, createBinding: default true; false for one that exists already
environments:
  - name: dev
    policy:
      remediationAction: enforce
      severity: high
      operator:
        channel: latest
        upgradeApproval: Automatic
  - name: prod
    policy:
      remediationAction: inform
      severity: critical
      operator:
        channel: gitops-1.14
        upgradeApproval: None

# Placements only. A cluster outside every environment follows the default policy once it has this
# label with the value "true".
optIn:
  enabled: true
  label: gitops.open-cluster-management.io/enabled
  # The existing cluster sets whose clusters may opt in. OCM's "global" holds every cluster.
  clusterSets: [global]

# What a policy's spec.objects may do.
objects:
  # Each is Kind[.group][=resource]; give the resource where it is not the usual plural. The agent gets
  # rights for these kinds alone, and any other is refused. An empty list allows nothing.
  allowedKinds:
    - ConfigMap
    - Namespace
    - CatalogSource.operators.coreos.com
    - ClusterAutoscaler.autoscaling.openshift.io
    - ArgoCD.argoproj.io
    - AppProject.argoproj.io
    - Application.argoproj.io
    - ApplicationSet.argoproj.io
  # The syncPolicy for every policy: sync, create-only, create-update or create-delete. Empty: sync.
  policy: ""
  # Whether a GitOpsPolicy may choose its own syncPolicy. Null: true while `policy` is empty, else false.
  enablePolicyOverride: null

agent:
  # The spec of an AddOnDeploymentConfig for every agent. Empty: none is rendered.
  deploymentConfig: {}

manager:
  # One replica leads; the others stand by.
  replicas: 1
  imagePullPolicy: IfNotPresent
  imagePullSecrets: []
  # Memory grows with the fleet, so there is no default limit.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
  nodeSelector: {}
  tolerations: []
  # Further flags; see `/manager --help`.
  extraArgs: []
