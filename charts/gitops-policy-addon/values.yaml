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
# GitOpsPolicy. Where entries select the same cluster, the last one wins. A Namespace, set or binding that
# the hub has already is used as it is. `helm template` and Argo CD cannot see what the hub has.
#   name:             the name of the GitOpsPolicy
#   policy:           its spec
#   namespace:        default NAME-apps
#   clusterSet:       default NAME
#   createNamespace, createClusterSet, createBinding: default true; false never renders that object
#   informOnExistingSet: default false; true makes `policy` inform if the hub has the set, and this
#                     release did not make it
#   governance, delivery: this environment's changes to the sections of those names, below
environments:
  - name: dev
    # Otherwise these defaults would move the clusters of an existing set "dev" to the latest operator.
    informOnExistingSet: true
    policy:
      remediationAction: enforce
      severity: high
      operator:
        channel: latest
        upgradeApproval: Automatic
    delivery:
      autoSync: true
  - name: prod
    policy:
      remediationAction: inform
      severity: critical
      operator:
        channel: gitops-1.21
        upgradeApproval: None

# Placements only. Placements that you keep yourself, as NAMESPACE/NAME, each with a GitOpsPolicy of
# its namespace. They come after the environments, sorted by key, and the last that selects a cluster
# wins. `kubectl gitops import` writes this value.
#   dev-apps/my-placement: {policy: my-policy}
placements: {}

# Placements only. A cluster outside every environment follows the default policy once it has this
# label with the value "true".
optIn:
  enabled: true
  label: gitops.open-cluster-management.io/enabled
  # The existing cluster sets whose clusters may opt in. OCM's "global" holds every cluster.
  clusterSets: [global]

approvals:
  # The users who may create a GitOpsApproval in another's name, if it has Velero's label for a restored
  # object. The manager records such an approval as unverified.
  restoreUsers: [system:serviceaccount:open-cluster-management-backup:velero]

# Placements only. For each environment, each of `placements` and the opt-in, a Policy that shows its
# clusters' compliance in ACM's Governance view. Each of those may have a `governance` of its own, which
# may also set `name`, the Policy's.
governance:
  enabled: false
  # Empty: the severity in the environment's `policy`, or in `defaultPolicy` for the opt-in, else medium.
  severity: ""
  standards: [NIST SP 800-53]
  categories: [CM Configuration Management]
  controls: [CM-2 Baseline Configuration]

# Placements only. What the hub's Argo CD delivers from Git, for each environment.
delivery:
  repoURL: ""
  # A branch, tag or commit. Empty: the environment's name.
  revision: ""
  # Whether Argo CD syncs without being asked.
  autoSync: false
  # An Application delivers the GitOpsPolicy from `path`, and the chart renders none.
  policies:
    enabled: false
    path: policies
    # Whether the folder may also have GitOpsApprovals. Whoever can merge can then approve.
    approvals: false
  # An ApplicationSet pushes each folder of `path` to each cluster.
  apps:
    enabled: false
    path: apps
    # What the ApplicationSet may do to its Applications: sync, create-only, create-update or
    # create-delete. Empty: as its controller is set.
    applicationsSync: ""
    # Whether an app keeps running after its Application is deleted, as when its cluster leaves the set.
    preserveResourcesOnDeletion: true
    # Whether to bind the cluster set to Argo CD's namespace, unless Helm finds it bound already.
    createBinding: true
    # Whether the hub gets the apps too, if it is in the set. ACM labels it local-cluster=true.
    includeHub: false
    # The kinds that an app may create and prune, as Kind[.group].
    namespacedKinds:
      - ConfigMap
      - Service
      - ServiceAccount
      - Deployment.apps
      - Route.route.openshift.io
    # Create the apps' namespaces with the policy's `objects`. With Namespace in this list Argo CD creates
    # them, but an app may then declare, and prune, any Namespace.
    clusterKinds:
      - ConsoleNotification.console.openshift.io

# The hub's existing Argo CD, for `delivery`. The chart never renders its ArgoCD object.
hubArgoCD:
  name: openshift-gitops
  namespace: openshift-gitops
  # The ManagedServiceAccount, in each cluster's namespace, whose token Argo CD pushes with.
  # Empty: ACM's default.
  managedServiceAccount: ""
  # Whether to render the ConfigMap ocm-placement-generator, unless Helm finds one already.
  createPlacementGenerator: true

# What a policy's spec.objects may do.
objects:
  # Each is Kind[.group][=resource]; give the resource where it is not the usual plural. The agent gets
  # rights for these kinds alone, and any other is refused. An empty list allows nothing. With a role or a
  # binding in the list, the agent may also grant any right to anyone.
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

metrics:
  # The manager serves /metrics on port 8443, over TLS, to callers that may get that path.
  enabled: true
  # A kubernetes.io/tls Secret in the release's namespace, for gitops-policy-manager-metrics.NAMESPACE.svc, with its
  # authority in ca.crt. Empty: a self-signed certificate or, with a ServiceMonitor, one from OpenShift's service CA,
  # else one that the chart makes.
  certSecret: ""
  # A Service, a ServiceMonitor and ClusterRole gitops-policy-metrics-reader. Needs the Prometheus operator.
  serviceMonitor:
    enabled: false
    labels: {}
    interval: 30s
    # The ServiceAccounts, each {namespace, name}, that are given the ClusterRole.
    readers: []
    # A Secret whose key "token" Prometheus sends. Empty: it sends its own ServiceAccount's token.
    tokenSecret: ""
    # The endpoint's tlsConfig. Empty: the certificate is verified against its authority.
    tlsConfig: {}
    serviceAnnotations: {}
  # Alerts. Needs the Prometheus operator.
  prometheusRule:
    enabled: false
    labels: {}
    # The names of alerts to leave out.
    disabledAlerts: []
  # A ConfigMap with a Grafana dashboard.
  dashboard:
    enabled: false
    # Empty: the release's.
    namespace: ""
    labels:
      grafana_dashboard: "1"

agent:
  # The spec of an AddOnDeploymentConfig for every agent. Empty: none is rendered. To name the agent's pull secrets:
  #   customizedVariables: [{name: imagePullSecrets, value: "first,second"}]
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
  # The groups that may read the manager's Lease, which has only its pod's name and when it was last
  # renewed. To anyone who cannot, `kubectl gitops` shows every state as Unknown.
  leaseReaders: [system:authenticated]
  # Further flags; see `/manager --help`.
  extraArgs: []
