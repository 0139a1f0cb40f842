package olm

import (
	"context"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// emptyCluster is a reader that finds nothing, and counts the lists of InstallPlans, which each snapshot has one of.
type emptyCluster struct {
	snapshots *int
	live      bool
}

func (c emptyCluster) Objects(_ context.Context, prototype read.Object, _ read.Query) ([]read.Object, error) {
	if _, ok := prototype.(*operatorsv1alpha1.InstallPlan); ok {
		*c.snapshots++
	}
	return nil, nil
}

func (c emptyCluster) IsLive() bool        { return c.live }
func (c emptyCluster) Cached() read.Reader { return emptyCluster{c.snapshots, false} }
func (c emptyCluster) Live() read.Reader   { return emptyCluster{c.snapshots, true} }
func (c emptyCluster) Wide() read.Reader   { return c }

func TestOnlyTheFirstCachedDecisionReusesTheProviderChecksSnapshot(t *testing.T) {
	install := &v1alpha1.GitOpsInstall{}
	p := &pass.State{
		Install: install, Spec: &install.Spec, Now: time.Now(), Patience: time.Minute,
		CRDs: []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: foreign.SubscriptionCRD}}},
	}
	var c Concern
	snapshots := func(step func(context.Context, read.Reader, *pass.State) (action.Result, error), live bool) (count int) {
		_, err := step(t.Context(), emptyCluster{&count, live}, p)
		require.NoError(t, err)
		return count
	}
	assert.Equal(t, 1, snapshots(c.FindOtherProvider, false))
	assert.Equal(t, 0, snapshots(c.Run, false))
	assert.Equal(t, 1, snapshots(c.Run, false), "the first decision may have been followed by writes")

	assert.Equal(t, 1, snapshots(c.FindOtherProvider, false))
	assert.Equal(t, 1, snapshots(c.Run, true), "a live decision reads everything again")
	assert.Equal(t, 1, snapshots(c.Run, false))
}
