# Input for `promtool test rules`. Each case asks for every alert that fires, so a false one fails it too.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
- name: a fleet with passing troubles is quiet
  interval: 1m
  input_series:
  - {series: 'gitops_policy_manager_active{pod="a"}', values: 1+0x10 stale}
  - {series: 'gitops_policy_manager_active{pod="b"}', values: _x15 1+0x45}
  - {series: 'gitops_policy_clusters_without_policy', values: 0+0x35 2+0x5 0+0x20}
  - {series: 'gitops_policy_clusters{policy_namespace="apps",policy="prod",state="Compliant"}', values: 18+0x60}
  - {series: 'gitops_policy_clusters{policy_namespace="apps",policy="prod",state="Unknown"}', values: 2+0x60}
  - {series: 'gitops_policy_clusters{policy_namespace="apps",policy="empty",state="Unknown"}', values: 0+0x60}
  - {series: 'gitops_policy_clusters_stalled{policy_namespace="apps",policy="prod"}', values: 0+0x35 1+0x5 0+0x20}
  - {series: 'gitops_policy_rollout_state{policy_namespace="apps",policy="prod",state="Halted"}', values: 0+0x60}
  - {series: 'gitops_policy_rollout_state{policy_namespace="apps",policy="prod",state="Paused"}', values: 1+0x60}
  - {series: 'controller_runtime_reconcile_errors_total{job="gitops-policy-manager-metrics",controller="policy"}', values: 0+1x10 10+0x50}
  - {series: 'controller_runtime_reconcile_errors_total{job="another",controller="policy"}', values: 0+1x60}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 40m, exp_samples: []}

- name: the manager goes away
  interval: 1m
  input_series:
  - {series: gitops_policy_manager_active, values: 1+0x5 stale}
  promql_expr_test:
  - expr: count by (alertname, severity) (ALERTS{alertstate="firing"})
    eval_time: 17m
    exp_samples:
    - {labels: '{alertname="GitOpsPolicyManagerAbsent",severity="critical"}', value: 1}

- name: lasting troubles fire, across a change of leader
  interval: 1m
  input_series:
  - {series: gitops_policy_manager_active, values: 1+0x40}
  - {series: gitops_policy_clusters_without_policy, values: 2+0x40}
  - {series: 'gitops_policy_clusters{policy_namespace="apps",policy="prod",state="Compliant"}', values: 17+0x40}
  - {series: 'gitops_policy_clusters{policy_namespace="apps",policy="prod",state="Unknown"}', values: 3+0x40}
  - {series: 'gitops_policy_clusters_stalled{pod="a",policy_namespace="apps",policy="prod"}', values: 1+0x33 stale}
  - {series: 'gitops_policy_clusters_stalled{pod="b",policy_namespace="apps",policy="prod"}', values: _x33 1+0x7}
  - {series: 'gitops_policy_rollout_state{policy_namespace="apps",policy="dev",state="Halted"}', values: 1+0x40}
  - {series: 'controller_runtime_reconcile_errors_total{job="gitops-policy-manager-metrics",controller="policy"}', values: 0+1x40}
  promql_expr_test:
  - expr: count by (alertname, policy) (ALERTS{alertstate="firing"})
    eval_time: 35m
    exp_samples:
    - {labels: '{alertname="GitOpsPolicyManagerFailing"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyRolloutHalted",policy="dev"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyClustersStalled",policy="prod"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyClustersUnknown",policy="prod"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyMissing"}', value: 1}

- name: what waits for a person fires after an hour
  interval: 1m
  input_series:
  - {series: gitops_policy_manager_active, values: 1+0x70}
  - {series: 'gitops_policy_rollout_stage_state{policy_namespace="apps",policy="prod",stage="rest",state="WaitingForSignOff"}', values: 1+0x70}
  - {series: 'gitops_policy_rollout_stage_state{policy_namespace="apps",policy="dev",stage="rest",state="Soaking"}', values: 1+0x70}
  - {series: 'gitops_policy_clusters_below_min_version{policy_namespace="apps",policy="prod"}', values: 2+0x70}
  - {series: 'gitops_policy_clusters_below_min_version{policy_namespace="apps",policy="dev"}', values: 0+0x70}
  - {series: 'gitops_policy_clusters_deprecated{policy_namespace="apps",policy="prod"}', values: 1+0x70}
  promql_expr_test:
  - {expr: 'ALERTS{alertstate="firing"}', eval_time: 55m, exp_samples: []}
  - expr: count by (alertname, policy) (ALERTS{alertstate="firing"})
    eval_time: 65m
    exp_samples:
    - {labels: '{alertname="GitOpsPolicySignOffWaiting",policy="prod"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyBelowMinVersion",policy="prod"}', value: 1}
    - {labels: '{alertname="GitOpsPolicyDeprecated",policy="prod"}', value: 1}
