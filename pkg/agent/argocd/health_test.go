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
)

// The places of the workloads of [healthy].
const (
	appSetAt = iota
	serverAt
	repoAt
	redisAt
	controllerAt
)

func (s *Snapshot) finding() action.Finding {
	verdict := DecideHealth(s)
	s.Unpullable = verdict.Unpullable
	return verdict.Findings[v1alpha1.ConditionArgoCDReady]
}

// run gives an image to workloads, or to all but Redis if none is named.
func (s *Snapshot) run(image string, workloads ...int) {
	if len(workloads) == 0 {
		workloads = []int{appSetAt, serverAt, repoAt, controllerAt}
	}
	for _, at := range workloads {
		s.Instance.Workloads[at].Template.Spec.Containers = []corev1.Container{{Image: image}}
	}
}

// operate installs an operator with these variables.
func (s *Snapshot) operate(pairs ...string) {
	d := &appsv1.Deployment{}
	d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "manager", Env: env(pairs...)}, {Name: "proxy"}}
	workload.TrimTemplate(&d.Spec.Template, EnvNames...)
	s.Operator = []workload.Workload{workload.FromDeployment(d)}
}

// onlyPod makes a pod of a workload, with one container, the only one that there is.
func (s *Snapshot) onlyPod(at int, phase corev1.PodPhase, c corev1.ContainerStatus) {
	pod := &corev1.Pod{Status: corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{c}}}
	pod.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "1"}
	pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: s.Instance.Workloads[at].GetName() + "-1", Controller: new(true)}}
	workload.TrimPod(pod)
	s.Instance.Pods = []*corev1.Pod{pod}
}

func waiting(image, reason string) corev1.ContainerStatus {
	return corev1.ContainerStatus{Name: "main", Image: image, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}
}

func TestHealthWaitsForThePresentOperatorsImages(t *testing.T) {
	const old, next = "example.com/argocd@sha256:1", "example.com/argocd@sha256:2"
	for name, tc := range map[string]struct {
		given  func(*Snapshot)
		behind string
	}{
		"it has rolled nothing": {func(*Snapshot) {}, "Deployment openshift-gitops-repo-server, Deployment openshift-gitops-server to image " + next},
		"it has rolled some":    {func(s *Snapshot) { s.run(next); s.run(old, controllerAt) }, "roll Deployment openshift-gitops-application-controller to"},
		"it has rolled all":     {given: func(s *Snapshot) { s.run(next) }},
		"only Redis is new": {
			func(s *Snapshot) { s.operate(argoCDImage, old, redisImage, "redis:7") }, "roll Deployment openshift-gitops-redis to image redis:7",
		},
		"no image is new":                    {given: func(s *Snapshot) { s.operate(argoCDImage, old, redisImage, "redis:6") }},
		"the operator names no image":        {given: func(s *Snapshot) { s.operate() }},
		"only the kubelet knows the image":   {given: func(s *Snapshot) { s.run("argocd:v1"); s.operate(argoCDImage, "argocd:$(TAG)") }},
		"admission points at a mirror":       {given: func(s *Snapshot) { s.run("mirror:5000/team/argocd@sha256:2") }},
		"a mirror has the old one":           {func(s *Snapshot) { s.run("mirror:5000/argocd:v1"); s.operate(argoCDImage, "argocd:v2") }, "argocd:v2"},
		"admission turns tags into digests":  {given: func(s *Snapshot) { s.run("mirror:5000/argocd@sha256:1"); s.operate(argoCDImage, "argocd:v2") }},
		"the instance has its own version":   {given: func(s *Snapshot) { s.Instance.Spec.Version = "sha256:1" }},
		"the repo server has its own image":  {given: func(s *Snapshot) { s.run(next); s.run(old, repoAt); s.Instance.Spec.Repo.Image = "own" }},
		"the repo server has a variable":     {given: func(s *Snapshot) { s.run(next); s.run(old, repoAt); s.operate(argoCDImage, next, repoServerImage, old) }},
		"the operator has abandoned the one": {given: func(s *Snapshot) { s.run(next); s.run(old, appSetAt); s.Instance.Spec.ApplicationSet = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			s.run(old)
			s.run("redis:6", redisAt)
			s.operate(argoCDImage, next)
			tc.given(s)
			if finding := s.finding(); tc.behind == "" {
				assert.Equal(t, v1alpha1.ReasonWorkloadsReady, finding.Reason, finding.Message)
			} else {
				assert.Equal(t, action.Progressing, finding.Outcome)
				assert.Contains(t, finding.Message, tc.behind)
			}
		})
	}
}

func TestHealthRepeatsTheOperatorsError(t *testing.T) {
	s := healthy()
	s.Instance.Status.Conditions = []metav1.Condition{{Type: foreign.ReconciledCondition, Status: metav1.ConditionFalse, Message: "illegal SSO configuration"}}
	assert.Equal(t, action.NewFinding(action.Progressing, v1alpha1.ReasonReconcileFailed,
		"the operator cannot reconcile ArgoCD openshift-gitops/openshift-gitops: illegal SSO configuration"), s.finding())
	s.UnhealthySince = now.Add(-s.Patience)
	assert.Equal(t, action.Failing, s.finding().Outcome)
	s.Instance.Status.Conditions[0].Status = metav1.ConditionTrue
	assert.Equal(t, action.Met, s.finding().Outcome)
}

func TestACrashLoopIsUnhealthyEvenWhileThePodIsReady(t *testing.T) {
	s := healthy()
	s.onlyPod(serverAt, corev1.PodRunning, corev1.ContainerStatus{
		Name: "main", Ready: true, RestartCount: 4,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(now)}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			StartedAt: metav1.NewTime(now.Add(-20 * time.Second)), FinishedAt: metav1.NewTime(now),
		}},
	})
	assert.Contains(t, s.finding().Message, "containers keep restarting: main of Deployment openshift-gitops-server")
	s.Now = DecideHealth(s).RecheckAt
	assert.Equal(t, now.Add(40*time.Second), s.Now)
	assert.Equal(t, action.Met, s.finding().Outcome)
}

func TestAnImageThatCannotBePulledIsNamedForAsLongAsThatLasts(t *testing.T) {
	const broken = "argocd:broken"
	for name, end := range map[string]func(*Snapshot){
		"it is pulled":   func(s *Snapshot) { s.onlyPod(controllerAt, corev1.PodRunning, corev1.ContainerStatus{Image: broken}) },
		"it is replaced": func(s *Snapshot) { s.run("argocd:fixed") },
		"it is turned off": func(s *Snapshot) {
			s.Instance.Workloads = s.Instance.Workloads[:controllerAt]
			s.Instance.Spec.Controller.Enabled = new(false)
		},
		"no pod is created": func(s *Snapshot) { s.Instance.Workloads[controllerAt].Failure = "exceeded quota" },
	} {
		t.Run(name, func(t *testing.T) {
			s := healthy()
			s.run(broken)
			s.Instance.Workloads[controllerAt].Ready = false
			s.onlyPod(controllerAt, corev1.PodPending, waiting(broken, "ErrImagePull"))
			first, all := s.finding(), slices.Clone(s.Instance.Workloads)
			require.Contains(t, first.Message, "cannot pull image "+broken)

			// The operator deletes the workload, and creates it again.
			for _, step := range []func(){
				func() { s.Instance.Workloads, s.Instance.Pods = all[:controllerAt], nil },
				func() { s.Instance.Workloads = all },
				func() { s.onlyPod(controllerAt, corev1.PodPending, waiting(broken, "ContainerCreating")) },
				func() { s.onlyPod(controllerAt, corev1.PodPending, waiting(broken, "ImagePullBackOff")) },
				func() { s.Instance.Pods = nil },
			} {
				step()
				assert.Equal(t, first, s.finding())
				assert.Len(t, s.Unpullable, 1)
			}
			end(s)
			assert.NotContains(t, s.finding().Message, broken)
		})
	}
}

func TestACorrectedSidecarImageIsNoLongerBlamed(t *testing.T) {
	s := healthy()
	s.Instance.Workloads[repoAt].Ready = false
	s.Instance.Status.Conditions = []metav1.Condition{{Type: foreign.ReconciledCondition, Status: metav1.ConditionFalse}}
	s.onlyPod(repoAt, corev1.PodPending, waiting("plugin:typo", "ErrImagePull"))
	require.Contains(t, s.finding().Message, "plugin:typo")
	s.Instance.Pods[0].Status.ContainerStatuses = nil
	assert.Contains(t, s.finding().Message, "plugin:typo", "a pod with no statuses yet proves nothing")
	s.onlyPod(repoAt, corev1.PodPending, waiting("plugin:fixed", "CreateContainerConfigError"))
	assert.Equal(t, v1alpha1.ReasonReconcileFailed, s.finding().Reason)
}

func TestAContainerThatStaysUpDoesNotEscalate(t *testing.T) {
	const run = 9 * time.Minute
	s := healthy()
	restart := func(at time.Time) {
		s.onlyPod(serverAt, corev1.PodRunning, corev1.ContainerStatus{
			Name: "main", Ready: true, RestartCount: 2,
			State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(at)}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				StartedAt: metav1.NewTime(at.Add(-run)), FinishedAt: metav1.NewTime(at),
			}},
		})
	}
	restart(now)
	s.Patience, s.UnhealthySince, s.Now = 10*time.Minute, now, now.Add(15*time.Minute)
	assert.Equal(t, action.Progressing, s.finding().Outcome)
	assert.Equal(t, now.Add(2*run), DecideHealth(s).RecheckAt)

	s.Instance.Workloads[repoAt].Ready = false
	assert.Equal(t, action.Failing, s.finding().Outcome, "it must not hide another cause")
	assert.Contains(t, s.finding().Message, "repo-server")
	s.Instance.Workloads[repoAt].Ready = true

	s.Now = now.Add(2 * run)
	assert.Equal(t, action.Met, s.finding().Outcome)
	restart(s.Now)
	assert.Equal(t, action.Failing, s.finding().Outcome, "it has restarted again")
}
