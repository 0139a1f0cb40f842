package olm

import (
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestApplicationsAreSearchedOnlyBeforeTheTakeover(t *testing.T) {
	install := &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	install.Spec.RemediationAction = v1alpha1.Inform
	p := &pass.State{
		Install: install, Spec: &install.Spec, Now: time.Now(), Patience: time.Minute,
		CRDs: []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: foreign.ApplicationCRD}}},
	}
	sub := &operatorsv1alpha1.Subscription{Spec: &operatorsv1alpha1.SubscriptionSpec{Package: v1alpha1.DefaultPackage}}
	s, write := &Snapshot{Subscriptions: []*operatorsv1alpha1.Subscription{sub}}, make([]action.Action, 1)
	var a applicationSearch
	assert.True(t, a.due(p, s, nil), "a new spec")
	require.NoError(t, a.search(t.Context(), emptyCluster{}, p, s))

	p.Now = p.Now.Add(time.Hour)
	assert.False(t, a.due(p, s, write), "inform writes nothing")
	install.Spec.RemediationAction = v1alpha1.Enforce
	assert.False(t, a.due(p, s, nil), "at rest")
	assert.True(t, a.due(p, s, write), "before a write")
	require.NoError(t, a.search(t.Context(), emptyCluster{}, p, s))
	assert.False(t, a.due(p, s, write), "just after a search")

	install.Generation++
	originalSpecAnnotation.Write(sub, sub.Spec)
	assert.False(t, a.due(p, s, write), "after the takeover")
}
