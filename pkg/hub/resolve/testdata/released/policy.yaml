apiVersion: gitops.open-cluster-management.io/v1alpha1
kind: GitOpsPolicy
metadata: {name: prod, namespace: prod-apps}
spec:
  remediationAction: Enforce
  severity: critical
  operator:
    complianceType: musthave
    package: openshift-gitops-operator
    namespace: openshift-operators
    channel: gitops-1.14
    source: mirror
    sourceNamespace: openshift-marketplace
    upgradeApproval: Automatic
    startingCSV: openshift-gitops-operator.v1.14.0
    versions: [">=1.14.0 <1.15.0"]
    maxVersion: 1.14.2
    allowReinstall: true
    acknowledge: [SharedNamespace]
    config:
      env: [{name: ARGOCD_CLUSTER_CONFIG_NAMESPACES, value: openshift-gitops}]
      nodeSelector: {kubernetes.io/os: linux}
      resources: {limits: {memory: 1Gi}}
    removalBehavior: {argoCDInstances: Keep, subscriptions: Delete, clusterServiceVersions: Delete, customResourceDefinitions: Keep, operatorGroups: Keep, namespaces: Keep}
  clusterInfo:
    environment: prod
    data: {region: '{{hub index .ManagedClusterLabels "region" hub}}'}
  nodePlacement:
    runOnInfra: true
    nodeSelector: {zone: a}
    tolerations: [{key: infra, operator: Exists, effect: NoSchedule}]
    mode: Preferred
  argoCD:
    name: main
    namespace: argocd
    applicationSet: {policy: create-update, enablePolicyOverride: true}
  objects:
    syncPolicy: create-update
    items:
    - {apiVersion: v1, kind: ConfigMap, metadata: {name: banner, namespace: default}, data: {cluster: '{{hub .ManagedClusterName hub}}'}}
  maintenanceWindows:
  - {schedule: 0 22 * * 6, duration: 4h0m0s, timeZone: Europe/Berlin}
  rollout:
    canaries: {matchLabels: {canary: "true"}}
    maxConcurrency: 10%
    maxFailures: 1
    minSuccessTime: 10m0s
    progressDeadline: 30m0s
    paused: true
    promoteFrom: {namespace: dev-apps, name: dev, soakTime: 24h0m0s}
