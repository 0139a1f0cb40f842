package objects

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// instanceScene returns a scene whose one item is for the default instance, which exists.
func instanceScene(t *testing.T, want, have string) *scene {
	const instance = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: openshift-gitops, name: openshift-gitops}, spec: {"
	s := &scene{t: t, Snapshot: Snapshot{
		Allowed: kinds.Defaults(), Operator: &Operator{Ready: true, CreatesDefaultInstance: true}, Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC),
		Items: []Item{{
			Manifest: object(t, instance+want+"}}"), Live: object(t, instance+have+"}}"),
			API: API{Versions: []string{"v1beta1"}, Namespaced: true, Custom: true},
		}},
	}}
	s.spec.RemediationAction = "enforce"
	s.Window.Open = true
	return s
}

// pass decides, and reports whether there was an apply, which then becomes the object. A second later
// somebody removes the named fields of spec.server.
func (s *scene) pass(removed ...string) (applied bool) {
	s.t.Helper()
	item := &s.Items[0]
	for _, act := range Decide(&s.spec, &s.Snapshot).Actions {
		item.Live, applied = act.Object.(*unstructured.Unstructured)
		item.Live.SetManagedFields([]metav1.ManagedFieldsEntry{
			managedBy(s.t, Manager, "{'f:metadata': {'f:annotations': {'f:"+digestAnnotation+"': {}}}}"),
		})
	}
	s.Now = s.Now.Add(time.Second)
	for _, field := range removed {
		unstructured.RemoveNestedField(item.Live.Object, "spec", "server", field)
	}
	return applied
}

func (s *scene) finding() action.Finding {
	return Decide(&s.spec, &s.Snapshot).Result().Findings[v1alpha1.ConditionObjectsReady]
}

func TestEmptyValuesThatAControllerDropsAreLeftOut(t *testing.T) {
	s := instanceScene(t, "server: {insecure: false, env: [], enabled: false}", "")
	operator := []string{"insecure", "env"}
	for range 3 {
		require.True(t, s.pass(operator...))
	}
	for range 2 {
		assert.False(t, s.pass(operator...))
		assert.Zero(t, Decide(&s.spec, &s.Snapshot).RecheckAt)
		s.Now = s.Now.Add(time.Hour)
	}
	assert.Equal(t, v1alpha1.ReasonObjectsApplied, s.finding().Reason)
	assert.Contains(t, s.finding().Message, "stores no empty value in spec.server.env, spec.server.insecure")

	t.Log("An empty value that the controller keeps is still put back, however often.")
	for range 4 {
		require.False(t, s.pass("enabled"))
		require.True(t, s.pass(operator...))
		s.Now = s.Now.Add(rewriteDelay)
	}

	t.Log("So is one that has become something else.")
	require.NoError(t, unstructured.SetNestedField(s.Items[0].Live.Object, true, "spec", "server", "insecure"))
	assert.True(t, s.pass(operator...))
}

func TestAnEmptyValueThatStaysIsGuardedAgain(t *testing.T) {
	s := instanceScene(t, "server: {enabled: false}", "")
	require.True(t, s.pass("enabled"))
	require.True(t, s.pass("enabled"))
	require.True(t, s.pass())
	require.False(t, s.pass())

	s.Now = Decide(&s.spec, &s.Snapshot).RecheckAt
	require.True(t, s.pass())
	assert.NotContains(t, s.Items[0].Live.GetAnnotations(), string(emptyValuesAnnotation))
	require.False(t, s.pass("enabled"))
	assert.True(t, s.pass())
}

func TestTheDefaultInstancesPlacementIsTheOperators(t *testing.T) {
	const infra = "nodePlacement: {nodeSelector: {infra: ''}, tolerations: [{key: a}]}"
	for name, tc := range map[string]struct {
		want, have, reason string
		community          bool
	}{
		"it has none":               {want: infra, reason: v1alpha1.ReasonObjectRefused},
		"it lacks a label":          {want: infra, have: "nodePlacement: {tolerations: [{key: a}]}", reason: v1alpha1.ReasonObjectRefused},
		"it lacks a toleration":     {want: infra, have: "nodePlacement: {nodeSelector: {infra: ''}}", reason: v1alpha1.ReasonObjectRefused},
		"the item's is malformed":   {want: "nodePlacement: infra", reason: v1alpha1.ReasonObjectRefused},
		"the GitopsService agrees":  {want: infra, have: infra, reason: v1alpha1.ReasonObjectsApplied},
		"the item's is empty":       {want: "nodePlacement: {}", reason: v1alpha1.ReasonObjectsApplied},
		"there is no GitopsService": {want: infra, community: true, reason: v1alpha1.ReasonObjectsApplied},
	} {
		t.Run(name, func(t *testing.T) {
			s := instanceScene(t, "banner: {content: hello}, "+tc.want, tc.have)
			s.Operator.CreatesDefaultInstance = !tc.community
			assert.Equal(t, tc.reason, s.finding().Reason)
			require.True(t, s.pass())
			written, _, err := unstructured.NestedMap(s.Items[0].Live.Object, "spec")
			require.NoError(t, err)
			assert.Contains(t, written, "banner")
			assert.Equal(t, tc.community, written["nodePlacement"] != nil)
		})
	}
}

func TestTheDefaultInstanceIsLeftAloneWhileTheOperatorIsUnknown(t *testing.T) {
	s := instanceScene(t, "banner: {content: hello}, nodePlacement: {nodeSelector: {infra: ''}}", "")
	s.Operator.CreatesDefaultInstance = false
	require.True(t, s.pass())
	s.Operator = nil
	assert.Equal(t, v1alpha1.ReasonObservationFailed, s.finding().Reason)
	assert.False(t, s.pass())
}

func TestTheParentOfADroppedValueIsStillGuarded(t *testing.T) {
	s := instanceScene(t, "server: {env: []}", "")
	for range 3 {
		require.True(t, s.pass("env"))
	}
	s.Now = s.Now.Add(time.Hour)
	require.False(t, s.pass())

	t.Log("The parent is put back, until it too proves to be dropped.")
	for _, restored := range []bool{true, true, false} {
		unstructured.RemoveNestedField(s.Items[0].Live.Object, "spec", "server")
		require.Equal(t, restored, s.pass())
	}
	assert.Regexp(t, `stores no empty value in spec\.server$`, s.finding().Message)
}
