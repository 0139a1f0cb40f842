package olm_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	api "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var (
	ourSubscription = foreign.SubscriptionRef{Namespace: home, Name: gitops}
	addonLabel      = map[string]string{foreign.GitOpsAddonLabel: "true"}
)

func (s *scene) addPolicy(cluster string, ref foreign.SubscriptionRef) {
	s.spec.ClusterInfo.ClusterName = "this"
	s.ConfigurationPolicies = []*foreign.ConfigurationPolicy{{
		ObjectMeta:    metav1.ObjectMeta{Namespace: "ns", Name: "old", Labels: map[string]string{foreign.PolicyClusterLabel: cluster}},
		Subscriptions: []foreign.SubscriptionRef{ref},
	}}
}

func (s *scene) addApplication(server string, refs ...foreign.SubscriptionRef) {
	s.Applications = []*foreign.Application{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "app"}, Destination: foreign.ApplicationDestination{Server: server}, Subscriptions: refs,
	}}
}

func (s *scene) track(app, subscription string) {
	metav1.SetMetaDataAnnotation(&s.sub.ObjectMeta, "argocd.argoproj.io/tracking-id", app+":operators.coreos.com/Subscription:"+home+"/"+subscription)
}

func (s *scene) addAddonInstance() {
	s.ArgoCDs = []*foreign.ArgoCD{{ObjectMeta: metav1.ObjectMeta{Namespace: api.DefaultArgoCD, Name: "acm-openshift-gitops", Labels: addonLabel}}}
}

func TestARivalIsNamedBeforeAnyWrite(t *testing.T) {
	const policy, app, addon, here, remote = "ConfigurationPolicy ns/old", "Application ns/app", "gitops-addon", "https://kubernetes.default.svc", "https://remote"
	for name, c := range map[string]struct {
		arrange func(*scene)
		rival   string
	}{
		"a policy for the Subscription":      {func(s *scene) { s.addPolicy("this", ourSubscription) }, policy},
		"before it exists":                   {func(s *scene) { s.empty(); s.addPolicy("", ourSubscription) }, policy},
		"a policy for the package":           {func(s *scene) { s.addPolicy("", foreign.SubscriptionRef{Name: "other", Package: gitops}) }, policy},
		"a policy for another namespace":     {func(s *scene) { s.addPolicy("", foreign.SubscriptionRef{Namespace: "other", Name: gitops}) }, ""},
		"a hosted cluster's policy":          {func(s *scene) { s.addPolicy("hosted", ourSubscription) }, ""},
		"an Application that has not synced": {func(s *scene) { s.addApplication(here, ourSubscription) }, app},
		"one for another cluster":            {func(s *scene) { s.addApplication(remote, ourSubscription) }, ""},
		"one in the annotation":              {func(s *scene) { s.addApplication(remote, ourSubscription); s.track("ns_app", gitops) }, app},
		"one in the label": {func(s *scene) {
			s.addApplication(remote, ourSubscription)
			s.sub.Labels = map[string]string{"app.kubernetes.io/instance": "app"}
		}, app},
		"a copied annotation":        {func(s *scene) { s.addApplication(remote, ourSubscription); s.track("app", "other") }, ""},
		"one that has let go":        {func(s *scene) { s.addApplication(here); s.track("app", gitops) }, ""},
		"one that is gone":           {func(s *scene) { s.track("app", gitops) }, ""},
		"the add-on's instance":      {(*scene).addAddonInstance, ""},
		"which a removal would harm": {func(s *scene) { s.addAddonInstance(); s.op.ComplianceType = api.MustNotHave }, addon},
		"the add-on's Subscription":  {func(s *scene) { s.sub.Labels = addonLabel }, addon},
		"the add-on's ManifestWork": {func(s *scene) {
			s.sub.OwnerReferences = []metav1.OwnerReference{{Kind: "AppliedManifestWork", Name: "1f-addon-gitops-addon-deploy-0"}}
		}, addon},
		"the add-on's own operator": {func(s *scene) {
			s.AddonDeployments = []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: gitops + "-controller-manager"}}}
		}, addon},
	} {
		t.Run(name, func(t *testing.T) {
			s := newUntouchedScene()
			c.arrange(s)
			decision := olm.Decide(&s.spec, &s.Snapshot)
			finding := decision.Findings[api.ConditionOperatorReady]
			if c.rival == "" {
				assert.NotEmpty(t, decision.Actions)
				assert.LessOrEqual(t, finding.Outcome, action.Warning)
				return
			}
			assert.Empty(t, decision.Actions)
			assert.Equal(t, action.Blocked, finding.Outcome)
			assert.Equal(t, api.ReasonRivalOwner, finding.Reason)
			assert.Contains(t, finding.Message, c.rival)
		})
	}
}

func TestBesideTheAddonTheOperatorIsUpgradedAndStatusNamesTheOwners(t *testing.T) {
	check(t, []example{{"an upgrade", func(s *scene) { s.addAddonInstance(); s.offer(v3) }, "approve", ""}})

	s := newCalmScene()
	s.addAddonInstance()
	finding := s.ready(t)
	assert.Equal(t, action.Warning, finding.Outcome)
	assert.Contains(t, finding.Message, foreign.DisableDefaultInstanceEnv)

	s.op.Config = env(foreign.DisableDefaultInstanceEnv, "true")
	finding = s.ready(t)
	assert.Equal(t, action.Met, finding.Outcome)
	assert.Contains(t, finding.Message, "gitops-addon owns ArgoCD openshift-gitops/acm-openshift-gitops")
}

func TestAPolicyThatMayBeARivalOnlyDelaysWrites(t *testing.T) {
	s := newUntouchedScene()
	s.empty()
	s.addPolicy("", foreign.SubscriptionRef{Name: gitops, Unconfirmed: true})
	decision := olm.Decide(&s.spec, &s.Snapshot)
	assert.Empty(t, decision.Actions)
	assert.Equal(t, action.Progressing, decision.Findings[api.ConditionOperatorReady].Outcome)
}
