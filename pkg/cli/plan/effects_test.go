package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/plan"
)

const enforced = "remediationAction: enforce, "

func planOf(t *testing.T, hub *plan.Hub, spec string) *plan.Policy {
	t.Helper()
	proposal, err := propose(policy(spec))
	require.NoError(t, err)
	report, err := plan.Make(hub, proposal)
	require.NoError(t, err)
	require.Empty(t, report.Policies[0].Errors)
	return &report.Policies[0]
}

func effectsOf(p *plan.Policy) (lines []string) {
	for _, e := range p.Effects {
		detail, _, _ := strings.Cut(e.Detail, ":")
		lines = append(lines, fmt.Sprintf("%s %t %s %s", strings.Join(e.Clusters, ""), e.Certain, e.Verb, detail))
	}
	return lines
}

func says(hub *plan.Hub, cluster, condition, message string) {
	status := &hub.Targets[cluster].Status
	status.Conditions = append(status.Conditions, metav1.Condition{Type: condition, Message: message})
}

func TestEffectsOnObjects(t *testing.T) {
	const (
		settings  = "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: settings}}"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: team}}"
		optedIn   = "{apiVersion: v1, kind: Namespace, metadata: {name: team, annotations: {" + v1alpha1.PruneCascadeAnnotation + ": 'true'}}}"
		argoCD    = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: a, name: a}, spec: {%s}}"
		pruned    = " false Prune ConfigMap a/settings"
	)
	list := func(item string) string { return enforced + "objects: {items: [" + item + "]}, " }
	for name, test := range map[string]struct {
		live, input string
		change      func(*plan.Hub)
		want        []string
	}{
		"an item is dropped":  {live: list(settings), input: enforced, want: []string{"abcd" + pruned}},
		"in a paused rollout": {live: list(settings), input: enforced + "rollout: {paused: true}", want: []string{"abcd" + pruned}},
		"under inform":        {live: list(settings), input: ""},
		"a Namespace":         {live: list(optedIn), input: enforced, want: []string{"abcd false Prune Namespace team, and everything in it"}},
		"one that did not opt in": {live: list(namespace), input: enforced, want: []string{
			"abcd true Keep Namespace team, because everything in it would go with it, and its item did not have the annotation " + v1alpha1.PruneCascadeAnnotation,
		}},
		"the block goes under create-update": {
			live: enforced + "objects: {syncPolicy: create-update, items: [" + settings + "]}", input: enforced,
			want: []string{"abcd true Keep ConfigMap a/settings, because deletion was not allowed when it was last applied, or when it left the policy"},
		},
		"a cluster comes from another policy": {
			live: list(settings), input: enforced, change: func(h *plan.Hub) { h.Targets["d"].Spec.Install.Policy = "ns/other" },
			want: []string{"d true Keep ConfigMap a/settings, because it was applied for GitOpsPolicy ns/other", "abc" + pruned},
		},
		"a prune that waits": {
			live: enforced, input: enforced + "severity: low",
			change: func(h *plan.Hub) {
				says(h, "b", v1alpha1.ConditionObjectsReady, "the step to prune ConfigMap a/settings waits for the hub to admit the cluster")
			},
			want: []string{"b" + pruned + ", which left the policy earlier"},
		},
		"an item restarts Argo CD": {
			live: list(fmt.Sprintf(argoCD, "")), input: list(fmt.Sprintf(argoCD, "image: other")),
			want: []string{"abcd false Restart Argo CD, for the item ArgoCD a/a"},
		},
		"another does not": {live: list(fmt.Sprintf(argoCD, "")), input: list(fmt.Sprintf(argoCD, "banner: {content: a}"))},
		"an item is placed": {
			live:  list(fmt.Sprintf(argoCD, "")),
			input: list(fmt.Sprintf(argoCD, "")) + "additionalArgoCDs: [{name: a, namespace: a, nodePlacement: {runOnInfra: true}}]",
			want:  []string{"abcd true Restart ArgoCD a/a, for its nodePlacement"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			hub := newHub(t, policy(test.live))
			if test.change != nil {
				test.change(hub)
			}
			assert.Equal(t, test.want, effectsOf(planOf(t, hub, test.input)))
		})
	}
}

func TestEnforcingListsWhatTheAgentsReported(t *testing.T) {
	hub := newHub(t, policy(""))
	for _, cluster := range []string{"a", "b", "d"} {
		says(hub, cluster, v1alpha1.ConditionReady, "enforce would adopt the Subscription")
		says(hub, cluster, v1alpha1.ConditionOperatorReady, "enforce would adopt the Subscription")
	}
	says(hub, "b", v1alpha1.ConditionObjectsReady, "an item is odd; enforce would prune ConfigMap a/old; create ConfigMap a/new; cre...")
	hub.Targets["d"].Status.Compliant = v1alpha1.ComplianceUnknown

	p := planOf(t, hub, enforced)
	assert.Equal(t, []string{
		"ab true Enforce adopt the Subscription", "b true Enforce create ConfigMap a/new", "b true Enforce cre...",
		"b false Prune ConfigMap a/old, which left the policy earlier",
	}, effectsOf(p))
	assert.Contains(t, p.Notes, "the agent's report was cut short, so there may be more steps or prunes on b")
	assert.Contains(t, p.Notes, "no present report says what enforcing would do on d")

	t.Log("The reports are about the spec that the clusters have.")
	assert.Equal(t, []string{"ab false Enforce adopt the Subscription", "b false Enforce create ConfigMap a/new", "b false Enforce cre..."},
		effectsOf(planOf(t, hub, enforced+"objects: {syncPolicy: create-update}")))
	assert.Empty(t, planOf(t, hub, "severity: low").Effects)
}

func TestAnUnmanagedOperatorIsOnlyHandedBack(t *testing.T) {
	const (
		config    = "config: {env: [{name: A, value: a}]}"
		unmanaged = enforced + "operator: {managementState: Unmanaged, upgradeApproval: Automatic, " + config + "}, "
		release   = " Release the Subscription as the agent found it"
	)
	hub := newHub(t, policy(enforced+"operator: {"+config+"}"))
	hub.Targets["d"].Status.InstalledVersion = ""
	assert.Equal(t, []string{"abc true" + release, "d false" + release, "abcd false Restart the operator, to take operator.config off its Subscription"},
		effectsOf(planOf(t, hub, unmanaged)))

	hub = newHub(t, policy(unmanaged))
	assert.Equal(t, []string{"abcd true Restart Argo CD, for nodePlacement"}, effectsOf(planOf(t, hub, unmanaged+"nodePlacement: {runOnInfra: true}")))
	assert.Equal(t, []string{"abcd true Restart the operator, for operator.config"}, effectsOf(planOf(t, hub, enforced+"operator: {"+config+"}")))
}

func TestARemovalNamesTheNamespaceIfThatGoes(t *testing.T) {
	removing := func(namespaces string) []string {
		return effectsOf(planOf(t, newHub(t, policy(enforced)), enforced+"operator: {complianceType: mustnothave, removalBehavior: {"+namespaces+"}}"))
	}
	assert.Equal(t, []string{"abcd true Remove the operator"}, removing(""))
	assert.Equal(t, []string{"abcd true Remove the operator, and its namespace with all that is in it, if the agent created that"}, removing("namespaces: Delete"))
}

func TestAPolicyTooLargeToDeliver(t *testing.T) {
	planWith := func(kiB int) *plan.Policy {
		item := "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: a}, data: {a: " + strings.Repeat("x", kiB<<10) + "}}"
		proposal, err := propose(policy("objects: {items: [" + item + "]}"))
		require.NoError(t, err)
		report, err := plan.Make(newHub(t, policy("")), proposal)
		require.NoError(t, err)
		return &report.Policies[0]
	}
	assert.Empty(t, planWith(489).Errors)
	failures := planWith(490).Errors
	require.Len(t, failures, 1)
	assert.Equal(t, clusters, failures[0].Clusters)
	assert.Equal(t, "InvalidSpec", failures[0].Reason)
	assert.Contains(t, failures[0].Message, "491 KiB, and the limit is 490 KiB")
}
