package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// refuse lets the agent ask, has OLM refuse with one more clause, and lets the agent take note.
func (s *scene) refuse(t *testing.T, clause string) {
	t.Helper()
	s.keepBooks()
	request := s.ask()
	require.NotNil(t, request)
	setCondition(&request.Status, ops.SubscriptionResolutionFailed, "constraints not satisfiable: subscription "+request.Name+" exists, "+clause)
	s.Now = s.Now.Add(patience)
	s.keepBooks()
	s.Subscriptions = s.Subscriptions[:1]
}

func TestARequestAfterALongWaitIsOnlyPending(t *testing.T) {
	s := newScene(inline)
	s.op.MaxVersion = v2.base()
	s.offer(v3)
	s.keepBooks()
	require.NotNil(t, s.ask())
	assert.Equal(t, action.Progressing, worst(s.decide()))
}

func TestNoForbiddenVersionIsRequestedWhileTheIndexIsMissing(t *testing.T) {
	s := newScene(inline)
	s.op.MaxVersion, s.sub.Generation = v1.base(), 2
	s.offer(v3)
	s.keepBooks()
	s.Reported = s.decide().Summary.Upgrade
	for _, s.Index = range []olm.Index{{Available: true}, {FailingSince: s.Now}, {}} {
		assert.Empty(t, s.decide().Actions)
		assert.Equal(t, action.Deferred, worst(s.decide()))
	}
}

func TestARefusalEndsWhenOLMOffersTheVersion(t *testing.T) {
	s := newScene(inline)
	s.list(v1, v2)
	s.refuse(t, "no operators found with name "+v2.csv()+" in channel latest")
	for _, s.Window.Open = range []bool{false, true} {
		assert.Equal(t, api.ReasonNoUpgradePath, s.decide().Findings[api.ConditionOperatorUpToDate].Reason)
	}
	s.offer(v2)
	does, _ := outline(s.decide())
	assert.Equal(t, []string{"approve the InstallPlan for gitops.v1.1.1"}, does)
}

func TestNoReinstallAtAVersionWhoseDependencyIsMissing(t *testing.T) {
	s := newScene(inline)
	s.op.AllowReinstall, s.op.MaxVersion = true, v2.base()
	s.offer(v3)
	s.refuse(t, "bundle "+v2.csv()+" requires an operator with package: library")
	assert.Empty(t, s.decide().Actions)
	assert.Contains(t, s.decide().Findings[api.ConditionOperatorUpToDate].Message, "requires an operator with package: library")
}

func TestAReinstallThatCannotBeResolvedIsUndone(t *testing.T) {
	s := newScene(inline)
	s.op.AllowReinstall, s.CSVs[0].Status.Phase = true, ops.CSVPhaseFailed
	s.keepBooks()
	s.CSVs, s.sub.Status, s.sub.Spec.StartingCSV = nil, ops.SubscriptionStatus{}, v3.csv()
	setCondition(&s.sub.Status, ops.SubscriptionResolutionFailed, "bundle "+v3.csv()+" requires an operator with package: library")
	for range 5 {
		s.keepBooks()
		s.Now = s.Now.Add(patience)
	}
	does, _ := outline(s.decide())
	assert.Equal(t, []string{"update Subscription gitops/gitops (startingCSV gitops.v1.1.2 to gitops.v1.1.0)"}, does)

	s.run(v1)
	s.CSVs[0].Status.Phase = ops.CSVPhaseFailed
	does, _ = outline(s.decide())
	assert.Empty(t, does, "the same reinstall again")
}

func TestAHeadThatCannotBeUnpackedDoesNotBlockALowerVersion(t *testing.T) {
	s := newScene(inline)
	s.op.MaxVersion, s.Groups[0].Annotations = v2.base(), map[string]string{"operatorframework.io/bundle-unpack-min-retry-interval": "5m"}
	setCondition(&s.sub.Status, ops.SubscriptionBundleUnpackFailed, "the image cannot be pulled")
	s.sub.Status.LastUpdated = metav1.NewTime(s.Now)
	s.keepBooks()
	assert.Empty(t, s.decide().Actions)
	s.Now = s.Now.Add(5 * time.Second)
	assert.NotNil(t, s.ask())
}

func TestAFailedWriteForADeletedRequestBlocksNothing(t *testing.T) {
	s := newScene(inline)
	s.op.MaxVersion = v1.base()
	s.offer(v3)
	s.sub.Status.SetCondition(ops.SubscriptionCondition{Type: ops.SubscriptionBundleUnpackFailed, Status: corev1.ConditionTrue, Reason: "EnsureInstallPlanFailed"})
	s.keepBooks()
	assert.Equal(t, action.Deferred, worst(s.decide()))

	s.op.MaxVersion = v2.base()
	s.keepBooks()
	assert.NotNil(t, s.ask())
}

func TestWithNoIndexTheRequestGoesBeforeOLMsOwnPlanIsApproved(t *testing.T) {
	s := newScene(inline)
	s.Index = olm.Index{}
	s.offer(v2)
	s.keepBooks()
	request := s.ask()
	require.NotNil(t, request)
	request.Status.CurrentCSV, request.Status.InstallPlanRef = v2.csv(), &corev1.ObjectReference{Name: "another"}
	s.keepBooks()
	actions := s.decide().Actions
	require.Len(t, actions, 1)
	assert.True(t, actions[0].Cleanup)

	s.Subscriptions = s.Subscriptions[:1]
	does, _ := outline(s.decide())
	assert.Equal(t, []string{"approve the InstallPlan for gitops.v1.1.1"}, does)
}

func TestARequestIsDeletedWhenTheUpgradeIsNoLongerAllowed(t *testing.T) {
	for name, edit := range map[string]func(*scene){
		"None":            func(s *scene) { s.op.UpgradeApproval = api.UpgradeNone },
		"inform":          func(s *scene) { s.spec.RemediationAction = api.Inform },
		"a lower ceiling": func(s *scene) { s.op.MaxVersion = v1.base() },
		"a closed window": func(s *scene) { s.Window.Open = false },
		"removal":         func(s *scene) { s.op.ComplianceType = api.MustNotHave },
		"another package": func(s *scene) { s.op.Package = neighbour },
		"an invalid spec": func(s *scene) { s.op.MaxVersion = "next" },
	} {
		s := newScene(inline)
		s.op.MaxVersion, s.sub.Spec.Config = v2.base(), &ops.SubscriptionConfig{NodeSelector: map[string]string{"a": "b"}}
		s.offer(v3)
		s.keepBooks()
		request := s.ask()
		require.NotNil(t, request)
		assert.Equal(t, v2.csv(), request.Spec.StartingCSV)
		assert.Equal(t, s.sub.Spec.Config, request.Spec.Config)
		require.Empty(t, s.decide().Actions)

		edit(s)
		actions := s.decide().Actions
		require.NotEmpty(t, actions, name)
		assert.Equal(t, []any{action.VerbDelete, request, true}, []any{actions[0].Verb, actions[0].Object, actions[0].Cleanup}, name)
	}
}
