package argocd

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// healthy returns a snapshot of a default instance whose first workload is its ApplicationSet controller.
func healthy() *Snapshot {
	obj := &foreign.ArgoCD{
		ObjectMeta: metav1.ObjectMeta{Namespace: v1alpha1.DefaultArgoCD, Name: v1alpha1.DefaultArgoCD, UID: "1"},
		Spec:       foreign.ArgoCDSpec{ApplicationSet: &foreign.ApplicationSet{}},
	}
	// The instance does not own this one, which is not ready.
	workloads := []workload.Workload{workload.FromDeployment(&appsv1.Deployment{})}
	for _, component := range []string{applicationSetController, "server", "repo-server", "redis", "application-controller"} {
		workloads = append(workloads, workload.FromDeployment(&appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{
				Name: obj.Name + "-" + component, OwnerReferences: []metav1.OwnerReference{{UID: obj.UID, Controller: new(true)}},
			},
			Status: appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, ReadyReplicas: 1, AvailableReplicas: 1},
		}))
	}
	return &Snapshot{
		Instance: NewInstance(obj, workloads), OperatorReady: true, ServiceAPI: true, ServiceFound: true,
		Now: now, Window: window.State{Open: true}, Patience: time.Minute,
	}
}

func TestHealth(t *testing.T) {
	overdue := func(s *Snapshot) { s.UnhealthySince = now.Add(-s.Patience) }
	noServer := func(s *Snapshot) { s.Instance.Workloads = slices.Delete(s.Instance.Workloads, 1, 2) }
	for name, tc := range map[string]struct {
		given           func(*Snapshot)
		outcome         action.Outcome
		reason, message string
	}{
		"ready": {func(*Snapshot) {}, action.Met, v1alpha1.ReasonWorkloadsReady, ""},
		"rolling": {
			func(s *Snapshot) { s.Instance.Workloads[1].Ready = false },
			action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "waiting for Deployment openshift-gitops-server",
		},
		"stuck": {
			func(s *Snapshot) {
				overdue(s)
				s.Instance.Workloads[1].Ready, s.Instance.Workloads[1].Failure = false, "exceeded quota"
			},
			action.Failing, v1alpha1.ReasonWorkloadsNotReady, "cannot create pods (exceeded quota)",
		},
		"a component is missing": {noServer, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "no workload for server"},
		"a component is off": {
			func(s *Snapshot) { noServer(s); s.Instance.Spec.Server.Enabled = new(false) }, action.Met, v1alpha1.ReasonWorkloadsReady, "",
		},
		"HA Redis is missing": {
			func(s *Snapshot) { s.Instance.Spec.HA.Enabled = true }, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "redis-ha-server",
		},
		"its proxy is missing": {
			func(s *Snapshot) { s.Instance.Spec.HA.Enabled = true }, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "redis-ha-haproxy",
		},
		"Dex is missing": {
			func(s *Snapshot) { s.Instance.Spec.SSO.Dex = &foreign.ImageOverride{} }, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "no workload for dex-server",
		},
		"notifications are missing": {
			func(s *Snapshot) { s.Instance.Spec.Notifications.Enabled = true }, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "no workload for notifications",
		},
		"being deleted": {
			func(s *Snapshot) { s.Instance.DeletionTimestamp = &metav1.Time{} }, action.Progressing, v1alpha1.ReasonArgoCDNotFound, "being deleted",
		},
		"the operator is being installed": {func(s *Snapshot) { s.Instance, s.OperatorReady = nil, false }, action.Met, "", ""},
		"not created yet":                 {func(s *Snapshot) { s.Instance = nil }, action.Progressing, v1alpha1.ReasonArgoCDNotFound, ""},
		"the GitopsService was deleted": {
			func(s *Snapshot) { overdue(s); s.Instance, s.ServiceFound = nil, false },
			action.Failing, v1alpha1.ReasonArgoCDNotFound, "restart the operator's pod",
		},
		"another instance is missing": {
			func(s *Snapshot) { overdue(s); s.Instance, s.Spec.Name, s.DefaultInstanceDisabled = nil, "team", true },
			action.Failing, v1alpha1.ReasonArgoCDNotFound, "correct argoCD.name",
		},
		"the default instance is disabled": {
			func(s *Snapshot) { s.Instance, s.DefaultInstanceDisabled = nil, true }, action.Met, v1alpha1.ReasonNoInstanceExpected, "",
		},
		"the community operator, with no instance": {
			func(s *Snapshot) { s.Instance, s.ServiceAPI = nil, false }, action.Met, v1alpha1.ReasonNoInstanceExpected, "",
		},
		"the community operator, with one": {
			func(s *Snapshot) { noServer(s); s.ServiceAPI = false }, action.Progressing, v1alpha1.ReasonWorkloadsNotReady, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			tc.given(s)
			result := DecideHealth(s)
			finding := result.Findings[v1alpha1.ConditionArgoCDReady]
			assert.Equal(t, tc.outcome, finding.Outcome)
			assert.Equal(t, tc.reason, finding.Reason)
			assert.Contains(t, finding.Message, tc.message)
			assert.Equal(t, tc.outcome == action.Progressing, result.RecheckAt.Equal(now.Add(s.Patience)))
			assert.Empty(t, result.Actions)
		})
	}
}

func TestComponentsAreToldApartWhateverTheInstancesName(t *testing.T) {
	const long = "platform-engineering-production-argocd"
	for name, prefix := range map[string]string{long: long[:longName], long + "-repo": long + "-repo", "team-dex": "team-dex"} {
		i := &Instance{ArgoCD: &foreign.ArgoCD{ObjectMeta: metav1.ObjectMeta{Name: name}}}
		all := []string{"dex-server", "redis-ha-server", "repo-server", "server"}
		for _, component := range all {
			i.Workloads = append(i.Workloads, workload.FromDeployment(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: prefix + "-" + component}}))
		}
		for _, component := range all {
			w, found := i.component(component)
			require.True(t, found)
			assert.Equal(t, prefix+"-"+component, w.GetName())
		}
		i.Workloads = i.Workloads[:len(all)-1]
		assert.Contains(t, i.missingComponents(), "server")
	}
}

func env(pairs ...string) (list []corev1.EnvVar) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, corev1.EnvVar{Name: pair[0], Value: pair[1]})
	}
	return list
}

// step applies the planner's one action, and checks that it then asks for no more.
func step(t *testing.T, s *Snapshot) {
	t.Helper()
	before := s.Instance.DeepCopy()
	actions := DecideApplicationSet(s).Actions
	require.Len(t, actions, 1)
	require.Equal(t, before, s.Instance.ArgoCD, "the planner changed an object of the informers")
	after, ok := actions[0].Object.(*foreign.ArgoCD)
	require.True(t, ok)
	s.Instance.ArgoCD = after
	require.Empty(t, DecideApplicationSet(s).Actions)
}

func TestApplicationSetWritesBothAndUndoesItsOwn(t *testing.T) {
	referred := corev1.EnvVar{Name: PolicyEnv, ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Key: "policy"}}}
	for name, tc := range map[string]struct{ before, during, edit, after []corev1.EnvVar }{
		"nothing before": {during: env(PolicyEnv, "create-only", OverrideEnv, "false"), after: []corev1.EnvVar{}},
		"the user's variables": {
			before: env("A", "1", OverrideEnv, "true", "B", "2"),
			during: env("A", "1", OverrideEnv, "false", "B", "2", PolicyEnv, "create-only"),
			after:  env("A", "1", OverrideEnv, "true", "B", "2"),
		},
		"a reference": {
			before: []corev1.EnvVar{referred}, during: env(PolicyEnv, "create-only", OverrideEnv, "false"), after: []corev1.EnvVar{referred},
		},
		"an admin's later edit": {
			during: env(PolicyEnv, "create-only", OverrideEnv, "false"),
			edit:   env(PolicyEnv, "sync", OverrideEnv, "false", "C", "3"),
			after:  env(PolicyEnv, "sync", "C", "3"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			s.Instance.Spec.ApplicationSet.Env = tc.before
			assert.Equal(t, action.Result{}, DecideApplicationSet(s))

			s.Spec.ApplicationSet = v1alpha1.ApplicationSetSpec{Policy: v1alpha1.SyncPolicyCreateUpdate, EnablePolicyOverride: true}
			step(t, s)
			s.Spec.ApplicationSet = v1alpha1.ApplicationSetSpec{Policy: v1alpha1.SyncPolicyCreateOnly}
			step(t, s)
			assert.Equal(t, tc.during, s.Instance.Spec.ApplicationSet.Env)

			if tc.edit != nil {
				s.Instance.Spec.ApplicationSet.Env = tc.edit
			}
			s.Spec.ApplicationSet = v1alpha1.ApplicationSetSpec{}
			step(t, s)
			assert.Equal(t, tc.after, s.Instance.Spec.ApplicationSet.Env)
			assert.Empty(t, s.Instance.Annotations)
			assert.Empty(t, s.Instance.Labels)
		})
	}
}

func TestApplicationSetFindings(t *testing.T) {
	closed := func(s *Snapshot) { s.Window = window.State{Opens: now.Add(time.Hour)} }
	for name, tc := range map[string]struct {
		given   func(*testing.T, *Snapshot)
		outcome action.Outcome
		reason  string
		actions int
	}{
		"applied": {given: func(t *testing.T, s *Snapshot) {
			step(t, s)
			s.Instance.Workloads[0].Template.Spec.Containers = []corev1.Container{{Env: s.Instance.Spec.ApplicationSet.Env}}
		}, reason: v1alpha1.ReasonPolicyApplied},
		"not passed on yet": {given: step, outcome: action.Progressing, reason: v1alpha1.ReasonPolicyNotApplied},
		"never passed on": {
			given:   func(t *testing.T, s *Snapshot) { step(t, s); s.Now = now.Add(s.Patience) },
			outcome: action.Failing, reason: v1alpha1.ReasonPolicyNotApplied,
		},
		"a closed window": {given: func(_ *testing.T, s *Snapshot) { closed(s) }, outcome: action.Progressing, reason: v1alpha1.ReasonWaitingForWindow},
		"an open window and no permit": {
			given:   func(_ *testing.T, s *Snapshot) { s.Window = s.Window.Under(&v1alpha1.Permit{}, now) },
			outcome: action.Progressing, reason: v1alpha1.ReasonWaitingForAdmission,
		},
		"a closed window on a first install": {
			given: func(_ *testing.T, s *Snapshot) { closed(s); s.Instance.Workloads = nil }, actions: 1,
		},
		"a flag": {
			given: func(_ *testing.T, s *Snapshot) {
				s.Instance.Spec.ApplicationSet.ExtraCommandArgs = []string{"--policy=sync"}
			},
			outcome: action.Blocked, reason: v1alpha1.ReasonOverriddenByFlag, actions: 1,
		},
		"no controller": {
			given: func(_ *testing.T, s *Snapshot) {
				s.Instance.Spec.ApplicationSet, s.Instance.Workloads = nil, s.Instance.Workloads[1:]
			},
			outcome: action.Deferred, reason: v1alpha1.ReasonApplicationSetDisabled,
		},
		"no instance yet": {
			given: func(_ *testing.T, s *Snapshot) { s.Instance = nil }, outcome: action.Progressing, reason: v1alpha1.ReasonWaitingForArgoCD,
		},
		"another instance is named, and the former is released": {
			given: func(t *testing.T, s *Snapshot) {
				step(t, s)
				s.Spec.Name, s.Instance, s.FormerInstances = "team", nil, []*Instance{s.Instance}
			},
			outcome: action.Failing, reason: v1alpha1.ReasonArgoCDNotFound, actions: 1,
		},
		"an unreadable record": {
			given:   func(_ *testing.T, s *Snapshot) { s.Instance.Annotations = map[string]string{Record: "{"} },
			outcome: action.Blocked, reason: v1alpha1.ReasonUnreadableRecord,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			s.Spec.ApplicationSet.Policy = v1alpha1.SyncPolicyCreateOnly
			tc.given(t, s)
			result := DecideApplicationSet(s)
			assert.Equal(t, tc.outcome, result.Findings[appSetReady].Outcome)
			assert.Equal(t, tc.reason, result.Findings[appSetReady].Reason)
			assert.Len(t, result.Actions, tc.actions)
		})
	}
}

func TestOnlyUndoingAPolicyThatBrokeTheControllerNeedsNoWindow(t *testing.T) {
	crashing := corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}}
	for name, tc := range map[string]struct {
		container corev1.ContainerStatus
		created   time.Time
		down      bool
		reason    string
	}{
		"its new pod crashes beside the old one": {container: crashing, created: now, reason: v1alpha1.ReasonWaitingForAdmission},
		"it is down":                             {down: true, reason: v1alpha1.ReasonWaitingForAdmission},
		"its new pod is starting":                {created: now, reason: v1alpha1.ReasonWaitingForWindow},
		"a pod from before the policy crashes":   {container: crashing, created: now.Add(-time.Hour), reason: v1alpha1.ReasonWaitingForWindow},
	} {
		for _, next := range []v1alpha1.SyncPolicy{"", v1alpha1.SyncPolicyCreateOnly} {
			s := healthy()
			s.Spec.ApplicationSet.Policy = v1alpha1.SyncPolicyCreateDelete
			step(t, s)
			s.onlyPod(appSetAt, corev1.PodRunning, tc.container)
			s.Instance.Pods[0].CreationTimestamp, s.Instance.Workloads[appSetAt].Serving = metav1.NewTime(tc.created), !tc.down

			s.Spec.ApplicationSet.Policy = next
			s.Window = window.State{Opens: now.Add(time.Hour), NoPermit: true}
			result := DecideApplicationSet(s)
			assert.Empty(t, result.Actions, name)
			assert.Equal(t, tc.reason, result.Findings[appSetReady].Reason, name)

			s.Window.NoPermit = false
			assert.Equal(t, tc.reason == v1alpha1.ReasonWaitingForAdmission, len(DecideApplicationSet(s).Actions) > 0, name)
		}
	}
}

func TestOverridingFlags(t *testing.T) {
	for _, tc := range []struct{ args, want []string }{
		{args: []string{"--loglevel", "debug", "--policy-other=sync"}},
		{args: []string{"--policy", "create-only", "--enable-policy-override=false"}},
		{args: []string{"--policy=sync", "--policy=create-only"}},
		{args: []string{"--policy", "sync"}, want: []string{"--policy sync"}},
		{args: []string{"--policy"}, want: []string{"--policy"}},
		{args: []string{"--enable-policy-override", "false"}, want: []string{"--enable-policy-override"}},
		{args: []string{"--enable-policy-override=1", "--policy="}, want: []string{"--policy=", "--enable-policy-override=1"}},
	} {
		assert.ElementsMatch(t, tc.want, overridingFlags(tc.args, v1alpha1.ApplicationSetSpec{Policy: v1alpha1.SyncPolicyCreateOnly}), tc.args)
	}
}
