# The chart fills in RELEASE_NAMESPACE. Each query drops the pod's labels, so that an alert outlasts a change of leader.
- alert: GitOpsPolicyManagerAbsent
  expr: absent(gitops_policy_manager_active)
  for: 10m
  labels: {severity: critical}
  annotations:
    summary: No GitOps policy manager is leading, or none can be scraped.
    description: >-
      Changes reach no cluster, status is frozen, and the add-on's other alerts cannot fire. Read
      `kubectl logs -n RELEASE_NAMESPACE deployment/gitops-policy-manager`. If it leads, look at Prometheus's
      targets: after a 403, bind ClusterRole gitops-policy-metrics-reader to Prometheus's ServiceAccount.

- alert: GitOpsPolicyManagerFailing
  expr: >-
    sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="gitops-policy-manager-metrics"}[5m])) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: The GitOps policy manager keeps failing.
    description: >-
      Its {{ $labels.controller }} loop has had errors for 30 minutes, so some changes or statuses are not written.
      `kubectl logs -n RELEASE_NAMESPACE deployment/gitops-policy-manager` names the request that fails. Restore
      the right that it lacks, or correct the webhook or quota that refuses it.

- alert: GitOpsPolicyRolloutHalted
  expr: max by (policy_namespace, policy) (gitops_policy_rollout_state{state="Halted"}) == 1
  for: 5m
  labels: {severity: warning}
  annotations:
    summary: A rollout has halted.
    description: >-
      GitOpsPolicy {{ $labels.policy_namespace }}/{{ $labels.policy }} admits no more clusters.
      `kubectl get gitopspolicy -n {{ $labels.policy_namespace }} {{ $labels.policy }} -o jsonpath='{.status.rollout.failures}'`
      names those that failed. Repair them, fix or revert the change, or raise rollout.maxFailures.

- alert: GitOpsPolicyClustersStalled
  expr: max by (policy_namespace, policy) (gitops_policy_clusters_stalled) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Clusters are stuck until a person acts.
    description: >-
      {{ $value }} of the clusters of GitOpsPolicy {{ $labels.policy_namespace }}/{{ $labels.policy }} will not recover by
      themselves. Find them with `kubectl get gitopstargets -A -o wide`, and do what each one's message says.

- alert: GitOpsPolicyClustersUnknown
  expr: >-
    max by (policy_namespace, policy) (gitops_policy_clusters{state="Unknown"})
    / sum by (policy_namespace, policy) (max by (policy_namespace, policy, state) (gitops_policy_clusters)) > 0.1
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: More than a tenth of a policy's clusters do not report.
    description: >-
      The hub has no report that it can trust from {{ $value | humanizePercentage }} of the clusters of GitOpsPolicy
      {{ $labels.policy_namespace }}/{{ $labels.policy }}. `kubectl get gitopstargets -A` has the reasons. For ClusterOffline,
      restore the klusterlet's connection. For AgentNotReady, check that the cluster can pull and schedule the agent.

- alert: GitOpsPolicyMissing
  expr: max(gitops_policy_clusters_without_policy) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: Clusters follow no GitOpsPolicy.
    description: >-
      {{ $value }} of the clusters with the add-on take no changes. In `kubectl get gitopstargets -A` they have the reason
      PolicyNotFound, NoPolicy or MultiplePolicies. Create the policy again, or name exactly one in the add-on's configs.

- alert: GitOpsPolicySignOffWaiting
  expr: max by (policy_namespace, policy, stage) (gitops_policy_rollout_stage_state{state="WaitingForSignOff"}) == 1
  for: 1h
  labels: {severity: info}
  annotations:
    summary: A stage of a rollout waits for a sign-off.
    description: >-
      Stage {{ $labels.stage }} of GitOpsPolicy {{ $labels.policy_namespace }}/{{ $labels.policy }} takes no change until someone runs
      `kubectl gitops approve {{ $labels.policy_namespace }}/{{ $labels.policy }} --stage {{ $labels.stage }}`, which first shows what it would take.

- alert: GitOpsPolicyBelowMinVersion
  expr: max by (policy_namespace, policy) (gitops_policy_clusters_below_min_version) > 0
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: Clusters run a version below the policy's minimum.
    description: >-
      {{ $value }} of the clusters of GitOpsPolicy {{ $labels.policy_namespace }}/{{ $labels.policy }} are below operator.minVersion.
      `kubectl gitops report {{ $labels.policy_namespace }}/{{ $labels.policy }}` says what holds each of them. Approve a newer version, or change the channel.

- alert: GitOpsPolicyDeprecated
  expr: max by (policy_namespace, policy) (gitops_policy_clusters_deprecated) > 0
  for: 1h
  labels: {severity: info}
  annotations:
    summary: A catalog deprecates what clusters run.
    description: >-
      The catalog deprecates the package, channel or version of {{ $value }} of the clusters of GitOpsPolicy {{ $labels.policy_namespace }}/{{ $labels.policy }}.
      `kubectl gitops report {{ $labels.policy_namespace }}/{{ $labels.policy }} -o wide` has the notices. Move them to a supported channel.
