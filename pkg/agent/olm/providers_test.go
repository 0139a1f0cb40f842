package olm_test

import (
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const community = "argocd-operator"

func extension(pkg string) func(*scene) {
	return func(s *scene) {
		e := &foreign.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: "theirs"}}
		e.Spec.Source.Catalog.PackageName = pkg
		s.Extensions = append(s.Extensions, e)
	}
}

func deployment(meta metav1.ObjectMeta) func(*scene) {
	return func(s *scene) { s.Deployments = append(s.Deployments, &metav1.PartialObjectMetadata{ObjectMeta: meta}) }
}

func TestNothingIsWrittenWhereSomethingElseProvidesTheOperator(t *testing.T) {
	const manager = gitops + "-controller-manager"
	for name, c := range map[string]struct {
		arrange func(*scene)
		rival   string
	}{
		"OLM v1":                      {extension(gitops), "ClusterExtension theirs"},
		"OLM v1's community operator": {extension(community), "ClusterExtension theirs"},
		"another extension":           {extension(neighbour), ""},
		"the community's Subscription": {func(s *scene) {
			s.Subscriptions = []*ops.Subscription{newSubscription(community, "alpha", ops.ApprovalManual, epoch)}
		}, "Subscription " + home + "/" + community},
		"the community's CSV": {func(s *scene) {
			s.CSVs = []*ops.ClusterServiceVersion{newCSV(rel{pkg: community, rank: 100}, ops.CSVPhaseSucceeded, epoch)}
		}, "CSV " + home + "/" + community},
		"a fork's CSV": {func(s *scene) {
			s.CSVs = []*ops.ClusterServiceVersion{newCSV(rel{pkg: "fork", rank: 100}, ops.CSVPhaseSucceeded, epoch)}
			s.CSVs[0].Annotations[propertiesKey] = `{"properties":[{"type":"olm.gvk","value":{"group":"argoproj.io","kind":"ArgoCD","version":"v1beta1"}}]}`
		}, "CSV " + home + "/fork"},
		"a chart":                   {deployment(metav1.ObjectMeta{Name: manager}), "Deployment " + manager},
		"a chart that renames it":   {deployment(metav1.ObjectMeta{Name: "x", Labels: map[string]string{"control-plane": "gitops-operator"}}), "Deployment x"},
		"what a deleted CSV leaves": {deployment(metav1.ObjectMeta{Name: manager, Labels: map[string]string{"olm.owner": v1.csv()}}), ""},
		"a similar name":            {deployment(metav1.ObjectMeta{Name: community + "-dashboard"}), ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := newCalmScene()
			s.empty()
			c.arrange(s)
			assert.True(t, olm.NeedsDeployments(&s.spec, &s.Snapshot))
			assert.Equal(t, c.rival != "", olm.ProvidedByAnother(&s.spec, &s.Snapshot))
			decision := olm.Decide(&s.spec, &s.Snapshot)
			if c.rival == "" {
				assert.NotEmpty(t, decision.Actions)
				return
			}
			assert.Empty(t, decision.Actions)
			assert.Equal(t, api.ReasonRivalOwner, decision.Findings[api.ConditionOperatorReady].Reason)
			assert.Contains(t, decision.Findings[api.ConditionOperatorReady].Message, c.rival)
		})
	}
}

func TestASecondOperatorBesideTheInstalledOne(t *testing.T) {
	remove := func(s *scene) { extension(gitops)(s); s.op.ComplianceType = api.MustNotHave }
	check(t, []example{
		{"stops upgrades", func(s *scene) { extension(gitops)(s); s.offer(v2) }, "", api.ReasonRivalOwner},
		{"and not the removal of the agent's", remove, "delete Subscription", ""},
		{"which leaves it the instance", func(s *scene) { remove(s); s.op.RemovalBehavior.ArgoCDInstances = api.Delete }, "", api.ReasonRemovalBlocked},
		{"and does not claim that the operator is gone", func(s *scene) { s.empty(); remove(s) }, "", api.ReasonRivalOwner},
	})
	s := newCalmScene()
	assert.False(t, olm.NeedsDeployments(&s.spec, &s.Snapshot), "a running operator costs no search")
}
