package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestBadUsageIsNamedBeforeTheHubIsAsked(t *testing.T) {
	for args, want := range map[string]string{
		"stats":                      "unknown command",
		"status --wach":              "unknown flag",
		"status -o xml":              "use json, yaml or wide",
		"status a/b/c":               "NAMESPACE/NAME",
		"pause /prod":                "NAMESPACE/NAME",
		"pause a/b -n c":             "not in --namespace c",
		"resume":                     "expected one POLICY",
		"why a/b":                    "not the name of a ManagedCluster",
		"wait a/b --timeout 0":       "more than 0",
		"wait a/b --version 1.14":    "not a full version",
		"wait a/b --version=":        "must not be empty",
		"approve a/b":                `"version" not set`,
		"approve a/b --version 1.14": "not a full version",
	} {
		t.Run(args, func(t *testing.T) {
			streams, _, out, errOut := genericiooptions.NewTestIOStreams()
			assert.Equal(t, ExitUsage, Run(t.Context(), strings.Fields("kubectl-gitops "+args), streams))
			assert.Contains(t, errOut.String(), want)
			assert.Empty(t, out.String())
		})
	}
}

func TestDisplayName(t *testing.T) {
	assert.Equal(t, "kubectl gitops", displayName("/bin/kubectl-gitops", "/bin/kubectl"))
	assert.Equal(t, "oc gitops", displayName("/bin/kubectl-gitops", "/bin/oc"))
	assert.Equal(t, "oc gitops", displayName("oc-gitops.exe", ""))
}

// readyPolicy enforces, and has one Compliant cluster.
func readyPolicy() *v1alpha1.GitOpsPolicy {
	p := &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "prod"}}
	p.Spec.RemediationAction = v1alpha1.Enforce
	p.Status.Compliant, p.Status.Clusters = v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}
	p.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonCompliant}}
	return p
}

func withRolloutIn(p *v1alpha1.GitOpsPolicy, state v1alpha1.RolloutState) {
	p.Spec.Rollout = &v1alpha1.Rollout{Paused: state == v1alpha1.RolloutPaused}
	p.Status.Rollout = &v1alpha1.RolloutStatus{State: state, Message: "about the rollout"}
}

// reportingTarget follows the readyPolicy.
func reportingTarget(name string, state v1alpha1.Compliance, reason string) v1alpha1.GitOpsTarget {
	return v1alpha1.GitOpsTarget{
		ObjectMeta: metav1.ObjectMeta{Namespace: name},
		Spec:       v1alpha1.GitOpsTargetSpec{Policy: policyRef(readyPolicy()), Install: &v1alpha1.GitOpsInstallSpec{}},
		Status: v1alpha1.GitOpsTargetStatus{Compliant: state, Conditions: []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Reason: reason, Message: "from the \x1b[2Jcluster"},
		}},
	}
}
