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

var nextMinor = rel{pkg: gitops, rank: 200}

func (s *scene) listMinors() {
	s.Index.Packages = []*olm.Package{newPackage(redhat, map[string][]rel{
		"latest": {v1, v2, v3, nextMinor}, "gitops-1.1": {v1, v2, v3}, "gitops-1.2": {nextMinor},
	})}
}

func (s *scene) addBrokenCatalog() {
	catalog := newCatalog(unrelated, s.Now)
	catalog.Status.GRPCConnectionState.LastObservedState = "TRANSIENT_FAILURE"
	s.Catalogs = append(s.Catalogs, catalog)
}

func (s *scene) failResolution(reason, message string) {
	s.sub.Status.SetCondition(ops.SubscriptionCondition{Type: ops.SubscriptionResolutionFailed, Status: corev1.ConditionTrue, Reason: reason, Message: message})
	s.sub.Status.LastUpdated = metav1.NewTime(s.Now)
}

func (s *scene) decide() olm.Decision { return olm.Decide(&s.spec, &s.Snapshot) }

func worst(d olm.Decision) (outcome action.Outcome) {
	for _, finding := range d.Findings {
		outcome = max(outcome, finding.Outcome)
	}
	return outcome
}

func TestChannelChanges(t *testing.T) {
	check(t, []example{
		{"a newer channel", func(s *scene) { s.listMinors(); s.op.Channel = "gitops-1.2" }, "channel latest to gitops-1.2", ""},
		{"a channel that the catalog lacks", func(s *scene) { s.offer(v2); s.op.Channel = "gitops-1.41" }, "", api.ReasonChannelNotFound},
		{"a channel that has ended", func(s *scene) { s.listMinors(); s.run(nextMinor); s.op.Channel = "gitops-1.1" }, "", api.ReasonChannelTooOld},
		{"a Subscription that is on such a channel", func(s *scene) { s.run(nextMinor) }, "", api.ReasonChannelTooOld},
		{"a mirror that lacks the installed rebuild", func(s *scene) { s.run(rel{pkg: gitops, rank: 121}) }, "", api.ReasonUpToDate},
		{"a catalog that is down", func(s *scene) { s.addBrokenCatalog(); s.op.Source = unrelated }, "", api.ReasonCatalogUnavailable},
		{"a catalog that does not exist", func(s *scene) { s.offer(v2); s.op.Source = mirror }, "", api.ReasonCatalogNotFound},
		{"no index to check a channel with", func(s *scene) { s.Index, s.op.Channel = olm.Index{}, "gitops-1.2" }, "channel latest to gitops-1.2", ""},
		{"an index that has only just failed", func(s *scene) { s.Index, s.op.Channel = olm.Index{FailingSince: s.Now}, "gitops-1.41" }, "", api.ReasonResolving},
		{"a channel that had ended when it was last listed", func(s *scene) {
			s.run(nextMinor)
			s.Reported = s.decide().Summary.Upgrade
			s.Index.Packages = nil
		}, "", api.ReasonChannelTooOld},
		{"a ceiling below the channel", func(s *scene) {
			s.listMinors()
			s.sub.Spec.Channel, s.op.MaxVersion = "gitops-1.2", v3.base()
		}, "", api.ReasonCeilingBelowChannel},
		{"a plan for a CSV that the channel lacks", func(s *scene) { s.run(v3); s.offer(nextMinor) }, "", ""},
	})
}

func TestStatusDescribesTheChannelEvenWhileItsCatalogRestarts(t *testing.T) {
	s := newScene(inline)
	s.listMinors()
	s.sub.Spec.Channel, s.op.MaxVersion = "gitops-1.1", v2.base()
	want := api.UpgradeStatus{
		DestinationVersion: "1.1.1", Channel: "gitops-1.1", ChannelHead: "1.1.2", ChannelVersions: "1.1.0 1.1.1 1.1.2", NewestChannel: "gitops-1.2",
		Behind: api.CatalogLag{NewestVersion: "1.2.0", Patches: 2, Minors: 1},
	}
	s.keepBooks()
	require.Equal(t, want, s.decide().Summary.Upgrade)

	s.Reported, s.Index.Packages = want, nil
	s.Catalogs[0].Status.GRPCConnectionState.LastObservedState = "TRANSIENT_FAILURE"
	assert.Equal(t, want, s.decide().Summary.Upgrade)
	assert.Equal(t, action.Deferred, worst(s.decide()))
}

func TestAHopIsReportedAsOneWhileTheWindowIsClosed(t *testing.T) {
	s := newScene(inline)
	s.offer(v2)
	s.keepBooks()
	assert.False(t, s.decide().Summary.Upgrade.PassingThrough, "the version that the cluster starts from")

	s.Plans, s.Window.Open = nil, false
	s.run(v2)
	assert.True(t, s.decide().Summary.Upgrade.PassingThrough)
	s.op.UpgradeApproval = api.UpgradeNone
	assert.True(t, s.decide().Summary.Upgrade.PassingThrough, "stopped half way")
	s.op.MaxVersion = v2.base()
	assert.False(t, s.decide().Summary.Upgrade.PassingThrough, "made the destination")
}

func TestOnlyNewChannelEntriesReplaceAPendingPlan(t *testing.T) {
	s := newScene(inline)
	s.op.UpgradeApproval = api.UpgradeNone
	s.offer(v3)
	s.keepBooks()
	held := s.decide()

	s.Catalogs = []*ops.CatalogSource{newCatalog(redhat, s.Now), newCatalog(unrelated, s.Now)}
	s.Catalogs[0].Generation++
	assert.Equal(t, held, s.decide(), "the catalogs have restarted")
	s.Index = olm.Index{Available: true}
	assert.Empty(t, s.decide().Actions, "the index has dropped the catalog")

	s.list(v1, v2, v3, nextMinor)
	does, _ := outline(s.decide())
	assert.Equal(t, []string{"delete the InstallPlan for gitops.v1.1.2 from 1.1.0, as it was resolved before the channel or its entries changed"}, does)
}

func TestARunningOperatorStaysCompliantWhenACatalogIsDown(t *testing.T) {
	for _, message := range []string{
		"error using catalogsource openshift-marketplace/certified-operators: failed to list bundles",
		"failed to populate resolver cache from source certified-operators/openshift-marketplace: failed to list bundles",
	} {
		s := newScene(inline)
		s.addBrokenCatalog()
		s.failResolution("ErrorPreventedResolution", message)
		for range 5 {
			s.keepBooks()
			s.Now = s.Now.Add(patience)
			assert.Equal(t, action.Deferred, worst(s.decide()))
			assert.Contains(t, s.decide().Findings[api.ConditionCatalogReady].Message, marketplace+"/"+unrelated)
			assert.Nil(t, s.ask())
		}
	}
}

func TestAFailureFromTheLastUpgradeIsNoFault(t *testing.T) {
	s := newScene(inline)
	s.run(v3)
	s.failResolution("ConstraintsNotSatisfiable", "constraints not satisfiable: clusterserviceversion "+v2.csv()+
		" exists and is not referenced by a subscription, subscription "+gitops+" exists")
	for range 4 {
		s.keepBooks()
		s.Now = s.Now.Add(time.Minute)
		assert.Equal(t, action.Progressing, worst(s.decide()))
	}
	s.spec.RemediationAction = api.Inform
	assert.Equal(t, action.Met, worst(s.decide()))
}

func TestReplacingAnOutdatedPlanLeavesAClusterAtItsDestinationCompliant(t *testing.T) {
	for maxVersion, want := range map[string]action.Outcome{v1.base(): action.Deferred, "": action.Progressing} {
		s := newScene(0)
		s.op.MaxVersion = maxVersion
		s.offer(v2)
		// With no notes, as after an upgrade of the agent, the pending plan counts as outdated.
		delete(s.sub.Annotations, api.Group+"/notes")
		s.list(v1, v2, v3)
		s.Now = epoch.Add(2 * time.Minute)
		s.sub.Status.LastUpdated = metav1.NewTime(s.Now)
		does, _ := outline(s.decide())
		require.Len(t, does, 1)
		assert.Contains(t, does[0], "delete the InstallPlan")
		assert.Equal(t, want, worst(s.decide()), "before the plan is deleted, with maxVersion %q", maxVersion)

		s.Plans = nil
		assert.Equal(t, want, worst(s.decide()), "until OLM resets the Subscription, with maxVersion %q", maxVersion)
		if want == action.Deferred {
			s.Now = s.Now.Add(patience)
			assert.Equal(t, action.Failing, worst(s.decide()), "when OLM makes no new plan")
		}
	}
}
