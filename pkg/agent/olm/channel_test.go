package olm_test

import (
	"testing"
	"time"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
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

func worst(d olm.Decision) (outcome plan.Outcome) {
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
	}
	s.keepBooks()
	require.Equal(t, want, s.decide().Summary.Upgrade)

	s.Reported, s.Index.Packages = want, nil
	s.Catalogs[0].Status.GRPCConnectionState.LastObservedState = "TRANSIENT_FAILURE"
	assert.Equal(t, want, s.decide().Summary.Upgrade)
	assert.Equal(t, plan.Held, worst(s.decide()))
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

func TestOnlyNewEntriesReplaceAHeldPlan(t *testing.T) {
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

func TestARunningOperatorOutlastsAnyCatalog(t *testing.T) {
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
			assert.Equal(t, plan.Held, worst(s.decide()))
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
		assert.Equal(t, plan.Progressing, worst(s.decide()))
	}
	s.spec.RemediationAction = api.Inform
	assert.Equal(t, plan.Met, worst(s.decide()))
}

func TestARequestIsWithdrawnWhenPermissionIs(t *testing.T) {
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
		assert.Equal(t, []any{plan.VerbDelete, request, true}, []any{actions[0].Verb, actions[0].Object, actions[0].Cleanup}, name)
	}
}

func TestAFirstInstallThatNeverCameUp(t *testing.T) {
	first := func(more func(*scene)) func(*scene) {
		return func(s *scene) {
			s.CSVs, s.sub.Status.InstalledCSV = nil, ""
			s.offer(v3)
			s.keepBooks()
			s.Plans = nil
			s.run(v3)
			s.CSVs[0].Status.Phase, s.op.UpgradeApproval, s.op.MaxVersion = ops.CSVPhaseFailed, api.UpgradeNone, v2.base()
			more(s)
		}
	}
	history := func(s *scene, length int, phase ops.ClusterServiceVersionPhase) {
		for range length {
			s.CSVs[0].Status.Conditions = append(s.CSVs[0].Status.Conditions, ops.ClusterServiceVersionCondition{Phase: phase})
		}
	}
	check(t, []example{
		{"is replaced once it is not allowed", first(func(*scene) {}), "never came up", ""},
		{"by the highest allowed version", first(func(s *scene) { s.keepBooks(); s.CSVs = nil }), "startingCSV gitops.v1.1.1", ""},
		{"stays while it is allowed", first(func(s *scene) { s.op.MaxVersion = "" }), "", api.ReasonOperatorFailed},
		{"stays if nothing else is allowed", first(func(s *scene) { s.op.MaxVersion = "1.0.0" }), "", api.ReasonOperatorFailed},
		{"is not one that once ran", first(func(s *scene) { history(s, 1, ops.CSVPhaseSucceeded) }), "", api.ReasonOperatorFailed},
		{"is not one that may have run", first(func(s *scene) {
			history(s, ops.ConditionsLengthLimit, ops.CSVPhaseFailed)
			s.ArgoCDs = []*foreign.ArgoCD{{}}
		}), "", api.ReasonOperatorFailed},
		{"is not one that was adopted", first(func(s *scene) { s.Namespace.Annotations = nil }), "", api.ReasonOperatorFailed},
	})
}

func TestADeadConversionWebhook(t *testing.T) {
	const owner = "operators.coreos.com/argocd-operator.operators"
	stuck := func(phase ops.ClusterServiceVersionPhase, more func(*scene)) func(*scene) {
		return func(s *scene) {
			s.ArgoCDCRD = &foreign.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD, Labels: map[string]string{owner: ""}}}
			s.ArgoCDCRD.Spec.Conversion = &foreign.Conversion{Strategy: foreign.WebhookConversion, Webhook: &foreign.ConversionWebhook{}}
			p := s.offer(v1)
			p.Spec.Approved, p.Status.Phase, s.CSVs[0].Status.Phase = true, ops.InstallPlanPhaseFailed, phase
			more(s)
		}
	}
	check(t, []example{
		{"is turned off", stuck(ops.CSVPhasePending, func(*scene) {}), "turn off the conversion webhook", ""},
		{"once", stuck(ops.CSVPhasePending, func(s *scene) { s.ArgoCDCRD.Spec.Conversion.Strategy = foreign.NoConversion }), "", api.ReasonInstallPlanFailed},
		{"is not one that an operator may serve", stuck(ops.CSVPhaseReplacing, func(*scene) {}), "", api.ReasonInstallPlanFailed},
		{"is not another operator's", stuck(ops.CSVPhasePending, func(s *scene) {
			other := newCSV(otherReleases[0], ops.CSVPhaseSucceeded, epoch)
			other.Namespace, other.Labels = "operators", map[string]string{owner: ""}
			s.CSVs = append(s.CSVs, other)
		}), "", api.ReasonInstallPlanFailed},
	})
}
