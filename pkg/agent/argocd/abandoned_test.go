package argocd

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// settle applies the planner's actions until there are none, and returns its finding.
func settle(t *testing.T, s *Snapshot) action.Finding {
	t.Helper()
	for range 2 {
		for _, act := range DecideApplicationSet(s).Actions {
			switch obj := act.Object.(type) {
			case *foreign.ArgoCD:
				s.Instance.ArgoCD = obj
			case *appsv1.Deployment:
				s.Instance.Workloads[appSetAt] = workload.FromDeployment(obj)
			}
		}
	}
	result := DecideApplicationSet(s)
	require.Empty(t, result.Actions)
	return result.Findings[appSetReady]
}

func TestAnAbandonedControllerGetsThePolicy(t *testing.T) {
	s := healthy()
	controller := func() *corev1.Container { return s.Instance.Workloads[appSetAt].MainContainer() }
	s.Instance.Workloads[appSetAt].Template.Spec.Containers = []corev1.Container{{Env: env(PolicyEnv, "sync")}}
	s.Instance.Spec.ApplicationSet, s.Spec.ApplicationSet.Policy = nil, v1alpha1.SyncPolicyCreateOnly

	s.Window = window.State{Opens: now.Add(time.Hour)}
	assert.Equal(t, v1alpha1.ReasonWaitingForWindow, settle(t, s).Reason)
	assert.Equal(t, env(PolicyEnv, "sync"), controller().Env)

	s.Window.Open = true
	finding := settle(t, s)
	assert.Equal(t, v1alpha1.ReasonPolicyApplied, finding.Reason)
	assert.Contains(t, finding.Message, "still runs")
	assert.Equal(t, env(PolicyEnv, "create-only", OverrideEnv, "false"), controller().Env)
	assert.Nil(t, s.Instance.Spec.ApplicationSet)

	controller().Command = []string{"entrypoint.sh", "--policy", "sync"}
	assert.Equal(t, v1alpha1.ReasonOverriddenByFlag, settle(t, s).Reason)

	s.Spec.ApplicationSet.Policy = ""
	assert.Zero(t, settle(t, s))
	assert.Equal(t, env(PolicyEnv, "sync"), controller().Env)
	assert.Empty(t, s.Instance.Annotations)
}

func TestAnAbandonedControllerKeepsItsOtherVariables(t *testing.T) {
	s, own := healthy(), env("NAMESPACE", "gitops", "HTTPS_PROXY", "proxy")
	s.Instance.Spec.ApplicationSet = nil
	s.Instance.Workloads[appSetAt].Template.Spec.Containers = []corev1.Container{{Name: "main", Env: own}}
	stored := s.Instance.Workloads[appSetAt]
	encode := func(w workload.Workload) []byte {
		data, err := json.Marshal(w.Object)
		require.NoError(t, err)
		return data
	}
	// enforce plans from a trimmed copy, as the agent does, and patches the whole Deployment.
	enforce := func(policy v1alpha1.SyncPolicy) []corev1.EnvVar {
		cached := stored.Copy()
		workload.TrimTemplate(cached.Template, EnvNames...)
		s.Instance.Workloads[appSetAt], s.Spec.ApplicationSet.Policy = cached, policy
		settle(t, s)
		patch, err := strategicpatch.CreateTwoWayMergePatch(encode(cached), encode(s.Instance.Workloads[appSetAt]), &appsv1.Deployment{})
		require.NoError(t, err)
		patched, err := strategicpatch.StrategicMergePatch(encode(stored), patch, &appsv1.Deployment{})
		require.NoError(t, err)
		var after appsv1.Deployment
		require.NoError(t, json.Unmarshal(patched, &after))
		stored = workload.FromDeployment(&after)
		return stored.MainContainer().Env
	}
	assert.Equal(t, withEnv(own, env(PolicyEnv, "create-only", OverrideEnv, "false")), enforce(v1alpha1.SyncPolicyCreateOnly))
	assert.Equal(t, own, enforce(""))
}
