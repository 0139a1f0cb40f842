package objects

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// outsideTheWindow gives a scene a default instance that serves, and closes its window.
func (s *scene) outsideTheWindow() *scene {
	instance := NewInstance(object(s.t, "{kind: ArgoCD, metadata: {name: openshift-gitops}, spec: {repo: {systemCATrust: {configMaps: [{name: ca}]}}}}"), nil, nil)
	for _, name := range []string{"application-controller", "server", "dex-server"} {
		instance.Workloads = append(instance.Workloads, workload.FromStatefulSet(&appsv1.StatefulSet{
			ObjectMeta: metav1.ObjectMeta{Name: "openshift-gitops-" + name}, Status: appsv1.StatefulSetStatus{ReadyReplicas: 1},
		}))
	}
	s.Instances, s.Window = map[string][]*Instance{v1alpha1.DefaultArgoCD: {instance}}, window.State{Opens: s.Now.Add(time.Hour)}
	return s
}

// unready leaves one of the instance's workloads with one pod, which is not ready.
func (s *scene) unready(component string, status corev1.PodStatus) {
	instance, name := s.Instances[v1alpha1.DefaultArgoCD][0], "openshift-gitops-"+component
	for i, w := range instance.Workloads {
		instance.Workloads[i].Serving = w.Serving && w.GetName() != name
	}
	instance.Pods = append(instance.Pods, &corev1.Pod{Status: status, ObjectMeta: metav1.ObjectMeta{
		CreationTimestamp: metav1.NewTime(s.Now),
		OwnerReferences:   []metav1.OwnerReference{{Kind: workload.StatefulSet, Name: name, Controller: new(true)}},
	}})
}

// instead replaces the scene's item with another, whose object has none of its content.
func (s *scene) instead(identity, content string) {
	s.Items[0].Manifest, s.Items[0].Live = object(s.t, "{"+identity+", "+content+"}"), object(s.t, "{"+identity+"}")
	s.Items[0].API = API{Versions: []string{"v1"}, Namespaced: s.Items[0].Live.GetNamespace() != ""}
	require.NoError(s.t, s.Allowed.Set(kinds.Default+",GitopsService.pipelines.openshift.io"))
}

func TestARestartWaitsForTheWindow(t *testing.T) {
	const (
		image, dex        = "image: other", "sso: {dex: {image: other}}"
		configMap         = "apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-gitops, name: "
		made              = v1alpha1.ReasonObjectsApplied
		forWindow, forHub = v1alpha1.ReasonWaitingForWindow, v1alpha1.ReasonWaitingForAdmission
	)
	starting := corev1.PodStatus{Phase: corev1.PodPending}
	crashing := corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
	}}}
	unreadyFor := func(d time.Duration) func(*scene) {
		return func(s *scene) {
			s.unready("server", corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{
				{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.NewTime(s.Now.Add(-d))},
			}})
		}
	}
	for name, test := range map[string]struct {
		want   string
		given  func(*scene)
		reason string
	}{
		"an image":                    {image, nil, forWindow},
		"a field that is not known":   {"future: a", nil, forWindow},
		"settings that are read live": {"rbac: {policy: a}, banner: {content: a}", nil, made},
		"both":                        {"rbac: {policy: a}, " + image, nil, forWindow},
		"a label":                     {"", func(s *scene) { s.Items[0].Manifest.SetLabels(map[string]string{"a": "b"}) }, made},
		"the window is open":          {image, func(s *scene) { s.Window = window.State{Open: true} }, made},
		"it is open, with no permit":  {image, func(s *scene) { s.Window = window.State{NoPermit: true} }, forHub},
		"nothing runs yet":            {image, func(s *scene) { s.Instances[v1alpha1.DefaultArgoCD][0].Workloads = nil }, made},
		"the controller is broken":    {image, func(s *scene) { s.unready("application-controller", crashing) }, made},
		"it is only starting":         {image, func(s *scene) { s.unready("application-controller", starting) }, forWindow},
		"a probe has just failed":     {image, unreadyFor(time.Second), forWindow},
		"a probe keeps failing":       {image, unreadyFor(startTime), made},
		"only Dex is broken":          {image, func(s *scene) { s.unready("dex-server", crashing) }, forWindow},
		"and only Dex changes":        {dex, func(s *scene) { s.unready("dex-server", crashing) }, made},
		"an undo needs a permit": {image, func(s *scene) {
			s.unready("application-controller", crashing)
			s.Window.NoPermit = true
		}, forHub},
		"the instance cannot be read": {image, func(s *scene) { s.Instances = nil }, v1alpha1.ReasonObservationFailed},
		"the GitopsService": {"", func(s *scene) {
			s.instead("apiVersion: pipelines.openshift.io/v1, kind: GitopsService, metadata: {name: cluster}", "spec: {runOnInfra: true}")
		}, forWindow},
		"a ConfigMap of trusted CAs": {"", func(s *scene) { s.instead(configMap+"ca}", "data: {a: b}") }, forWindow},
		"another ConfigMap":          {"", func(s *scene) { s.instead(configMap+"other}", "data: {a: b}") }, made},
	} {
		t.Run(name, func(t *testing.T) {
			s := instanceScene(t, test.want, "").outsideTheWindow()
			if test.given != nil {
				test.given(s)
			}
			assert.Equal(t, test.reason, s.finding().Reason)
			assert.Equal(t, test.reason == made, s.pass())
		})
	}
}

func TestAWaitingRestartIsLookedAtAgain(t *testing.T) {
	s := instanceScene(t, "image: other", "").outsideTheWindow()
	assert.Equal(t, s.Window.Opens, Decide(&s.spec, &s.Snapshot).RecheckAt)
	s.unready("server", corev1.PodStatus{Phase: corev1.PodPending})
	s.Now = Decide(&s.spec, &s.Snapshot).RecheckAt
	assert.True(t, s.Now.Before(s.Window.Opens))
	assert.True(t, s.pass(), "the pod has had its time to start")
}

func TestEmptyValuesAreSettledAfterTheWindowCloses(t *testing.T) {
	s := instanceScene(t, "server: {insecure: false}", "")
	require.True(t, s.pass("insecure"))
	managed := s.Items[0].Live.GetManagedFields()
	managed[0].Time = new(metav1.NewTime(s.Now))
	s.Items[0].Live.SetManagedFields(managed)
	s.outsideTheWindow()
	assert.Len(t, Decide(&s.spec, &s.Snapshot).Actions, 1)

	t.Log("One that goes later may be a person's change, and putting it back may restart a pod.")
	s.Now = s.Now.Add(rewriteDelay)
	assert.Equal(t, v1alpha1.ReasonWaitingForWindow, s.finding().Reason)
}

func TestEveryWriteOfATrustedConfigMapWaits(t *testing.T) {
	for name, test := range map[string]struct {
		given  func(*scene)
		reason string
	}{
		"its creation": {func(s *scene) { s.Items[0].Live, s.Items[0].NamespaceActive = nil, true }, v1alpha1.ReasonWaitingForWindow},
		"its prune": {func(s *scene) {
			s.Items, s.Dependents = nil, map[ID][]string{}
			s.leftover("v1", "ConfigMap", v1alpha1.DefaultArgoCD, "ca")
		}, v1alpha1.ReasonWaitingForWindow},
		"its adoption": {func(*scene) {}, v1alpha1.ReasonObjectsApplied},
		"its first record": {func(s *scene) {
			live := s.Items[0].Live
			live.SetLabels(map[string]string{CreatedForItemLabel: digest(IDOf(live))})
			live.SetManagedFields([]metav1.ManagedFieldsEntry{managedBy(t, Manager, "{'f:metadata': {'f:labels': {'f:"+CreatedForItemLabel+"': {}}}}")})
		}, v1alpha1.ReasonObjectsApplied},
	} {
		t.Run(name, func(t *testing.T) {
			s := instanceScene(t, "", "").outsideTheWindow()
			s.instead("apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-gitops, name: ca}", "")
			test.given(s)
			decision := Decide(&s.spec, &s.Snapshot)
			assert.Empty(t, decision.Actions)
			assert.Equal(t, s.Window.Opens, decision.RecheckAt)
			assert.Equal(t, test.reason, s.finding().Reason)
			s.Window = window.State{Open: true}
			assert.Len(t, Decide(&s.spec, &s.Snapshot).Actions, 1)
		})
	}
}
