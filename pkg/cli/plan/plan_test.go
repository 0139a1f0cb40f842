package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
)

func TestPlan(t *testing.T) {
	const (
		enforce   = "remediationAction: enforce, "
		automatic = enforce + "operator: {upgradeApproval: Automatic}, "
		staged    = "rollout: {canaries: {matchLabels: {canary: 'true'}}, maxConcurrency: 2}, "
		paused    = "rollout: {paused: true}, "
		low       = "severity: low, "
		lowered   = `abcd: spec.severity >"low"`
		channel   = `operator: {channel: '{{hub fromConfigMap "" "values" .ManagedClusterName hub}}'}`
		item      = "{apiVersion: v1, kind: Namespace, metadata: {name: old}}"
	)
	templated := policy(channel) + configMap("a: v1, b: v1, c: v1, d: v1")
	for name, test := range map[string]struct {
		live, input string
		change      func(*plan.Hub)
		want        []string
	}{
		"a ceiling is no change": {live: policy(automatic + staged), input: policy(automatic + staged), want: []string{"Unchanged"}},
		"canaries, then batches": {
			live: policy(automatic + staged), input: policy(automatic + staged + low),
			want: []string{"Update", lowered, "a: Canaries", "bc: Batch", "d: Batch"},
		},
		"no rollout": {live: policy(enforce), input: policy(enforce + low), want: []string{"Update", lowered, "abcd: AtOnce"}},
		"a pause": {
			live: policy(paused), input: policy(paused + low),
			want: []string{"Update", lowered, "abcd: Held, the rollout is paused"},
		},
		"taking permission away ignores a pause": {
			live: policy(enforce + paused), input: policy(paused + "remediationAction: inform"),
			want: []string{"Update", `abcd: spec.remediationAction "enforce">"inform"`, "abcd: AtOnce"},
		},
		"a cluster that failed goes first": {
			live: policy(enforce + staged), input: policy(enforce + staged + low), change: fail("d"),
			want: []string{"Update", lowered, "a: Canaries", "d: Batch", "bc: Batch"},
		},
		"a halt that the change does not fix": {
			live: policy(enforce+staged+channel) + configMap("a: v1, b: v1, c: v1, d: v1"), input: configMap("a: v1, b: v2, c: v1, d: v1"), change: fail("a"),
			want: []string{"Update", `b: spec.operator.channel "v1">"v2"`, "b: Held, the rollout is halted"},
		},
		"an offline cluster": {
			live: policy(staged), input: policy(staged + low), change: func(h *plan.Hub) { h.Clusters["b"].Status.Conditions = nil },
			want: []string{"Update", lowered, "a: Canaries", "cd: Batch", "b: Held, offline, and catches up when it returns"},
		},
		"a ConfigMap alone": {
			live: templated, input: configMap("a: v3, b: v2, c: v2"),
			want: []string{"Update", `bc: spec.operator.channel "v1">"v2"`, `a: spec.operator.channel "v1">"v3"`, "abc: AtOnce", "d: TemplateFailed"},
		},
		"a new policy": {
			input: policy(enforce),
			want:  []string{"Create", `abcd: spec.remediationAction >"enforce"`, "abcd: AtOnce", "abcd: Install certain=false"},
		},
		"a recreated policy": {
			live: policy(automatic + staged), input: policy(automatic + staged), change: func(h *plan.Hub) { h.Policies = nil },
			want: []string{"Create"},
		},
		"a staged upgrade": {
			live: policy(enforce + staged), input: policy(automatic + staged),
			want: []string{"Update", `abcd: spec.operator.upgradeApproval >"Automatic"`, "a: Canaries", "bc: Batch", "d: Batch", "abcd: Upgrade certain=true"},
		},
		"an offer above maxVersion": {
			live:  policy(enforce + "operator: {maxVersion: 1.0.0}"),
			input: policy(enforce + "operator: {maxVersion: 1.0.0, upgradeApproval: Automatic}"),
			want:  []string{"Update", `abcd: spec.operator.upgradeApproval >"Automatic"`, "abcd: AtOnce"},
		},
		"another channel": {
			live: policy(automatic), input: policy(enforce + "operator: {upgradeApproval: Automatic, channel: next}"),
			want: []string{"Update", `abcd: spec.operator.channel >"next"`, "abcd: AtOnce", "abcd: Upgrade certain=false"},
		},
		"a move": {
			live: policy(enforce), input: policy(enforce + "nodePlacement: {runOnInfra: true}"),
			want: []string{"Update", "abcd: spec.nodePlacement.runOnInfra >true", "abcd: AtOnce", "abcd: Restart certain=true"},
		},
		"a removal": {
			live: policy(enforce), input: policy(enforce + "operator: {complianceType: mustnothave}"),
			change: func(h *plan.Hub) { h.Targets["d"].Status.InstalledVersion = "" },
			want:   []string{"Update", `abcd: spec.operator.complianceType >"mustnothave"`, "abcd: AtOnce", "abc: Remove certain=true"},
		},
		"objects go by name": {
			live:  policy("objects: {items: [" + item + "]}"),
			input: policy("objects: {items: [{apiVersion: v1, kind: Namespace, metadata: {name: new}}, " + item + "]}"),
			want: []string{
				"Update", `abcd: spec.objects.items[Namespace new].apiVersion >"v1"`, `abcd: spec.objects.items[Namespace new].kind >"Namespace"`,
				`abcd: spec.objects.items[Namespace new].metadata.name >"new"`, "abcd: AtOnce",
			},
		},
		"a kind that the manager does not allow": {
			live: policy(""), input: policy("objects: {items: [" + item + "]}"), change: func(h *plan.Hub) { h.Manager.Rules.Kinds = nil },
			want: []string{"Update", "abcd: KindNotAllowed"},
		},
		"a namespace with no binding": {
			input: policy(""), change: func(h *plan.Hub) { h.Manager.Namespace = "other" },
			want: []string{"Create", "abcd: ClusterSetNotBound"},
		},
		"a bad policy with no cluster": {
			input: policy("operator: {maxVersion: soon}"), change: func(h *plan.Hub) { h.Attachments.Placements = nil },
			want: []string{"Create", ": InvalidSpec"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub(t, test.live)
			if test.change != nil {
				test.change(hub)
			}
			proposal, err := propose(test.input)
			require.NoError(t, err)
			before, err := json.Marshal(hub.Targets)
			require.NoError(t, err)

			report, err := plan.Make(hub, proposal)
			require.NoError(t, err)
			require.Len(t, report.Policies, 1)
			assert.Equal(t, test.want, summary(&report.Policies[0]))
			after, err := json.Marshal(hub.Targets)
			require.NoError(t, err)
			assert.JSONEq(t, string(before), string(after))
		})
	}
}

func TestBadProposals(t *testing.T) {
	for input, want := range map[string]string{
		policy("operator: {chanel: a}"):                                  "spec.operator.chanel",
		policy("operator: {installPlanApproval: Manual}"):                "set upgradeApproval",
		policy("severity: grave"):                                        "spec.severity",
		policy("rollout: {maxConcurrency: 0%}"):                          "maxConcurrency",
		policy("rollout: {maxFailures: '3'}"):                            "maxFailures",
		policy("rollout: {progressDeadline: 0s}"):                        "at least 1s",
		policy("") + policy(""):                                          "given twice",
		configMap("") + configMap(""):                                    "given twice",
		strings.Replace(policy(""), "GitOpsPolicy", "GitopsPolicies", 1): "did you mean GitOpsPolicy",
		strings.Replace(policy(""), "prod", "prod, namespace: other", 1): "--namespace",
		strings.Replace(policy(""), "name: prod", "", 1):                 "metadata.name",
		"spec: {}":                          "needs an apiVersion and a kind",
		"{apiVersion: v1, kind: Namespace}": "no GitOpsPolicy",
	} {
		_, err := propose(input)
		assert.ErrorContains(t, err, want, input)
	}
}

func TestProposalWithEmptyFieldsAndOtherKinds(t *testing.T) {
	proposal, err := propose(policy("operator: null") + "---\n{apiVersion: v1, kind: Namespace}")
	require.NoError(t, err)
	assert.Equal(t, []string{"the Namespace at in.yaml:4"}, proposal.Ignored)
}

// Each case breaks one of the CRD's CEL rules, or a part of its schema that the Go types do not show.
func TestProposalIsCheckedAgainstTheCRD(t *testing.T) {
	const volume = "operator: {config: {volumes: [{name: a, ephemeral: {volumeClaimTemplate: {metadata: {uid: a}, spec: {}}}}]}}"
	for spec, want := range map[string]string{
		"clusterInfo: {data: {clusterName: a}}":                             "the keys clusterName, apiServerURL and environment are reserved",
		"maintenanceWindows: [{schedule: '0 0 * * *', duration: 30s}]":      "must be a duration of at least 1m",
		"operator: {versions: [1.14.0, ' ']}":                               "spec.operator.versions[1]",
		"rollout: {maxConcurrency: 101%}":                                   "spec.rollout.maxConcurrency",
		"rollout: {maxFailures: -1}":                                        "spec.rollout.maxFailures",
		"rollout: {minSuccessTime: -1s}":                                    "spec.rollout.minSuccessTime",
		"rollout: {promoteFrom: {name: dev, soakTime: -1s}}":                "spec.rollout.promoteFrom.soakTime",
		"operator: {config: {resources: {claims: [{name: a}, {name: a}]}}}": "spec.operator.config.resources.claims[1]: Duplicate value",
		"objects: {items: [null]}":                                          "spec.objects.items[0]",
		volume:                                                              "volumeClaimTemplate.metadata.uid: Forbidden: unknown field",
	} {
		_, err := propose(policy(spec))
		assert.ErrorContains(t, err, want, spec)
	}
	_, err := propose(policy("rollout: {maxConcurrency: 100%, maxFailures: 0, minSuccessTime: 0s, progressDeadline: 1s}"))
	assert.NoError(t, err)
	_, err = propose(strings.Replace(policy(""), ", spec: {}", "", 1))
	assert.NoError(t, err)
}
