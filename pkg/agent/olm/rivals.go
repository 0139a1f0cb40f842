package olm

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// claim says that another controller manages some Subscriptions.
type claim struct {
	// owner names that controller's object, and fix says how to end the claim.
	owner, fix    string
	subscriptions []foreign.SubscriptionRef
}

// rivals names everything else that manages or provides the operator, each with its fix.
func (s *decider) rivals() []string {
	var rivals []string
	for _, c := range slices.Concat(s.policyClaims(), s.applicationClaims(), s.addonClaims()) {
		if slices.ContainsFunc(c.subscriptions, func(ref foreign.SubscriptionRef) bool { return !ref.Unconfirmed && s.isOurs(ref) }) {
			rivals = append(rivals, c.owner+" ("+c.fix+")")
		}
	}
	// Under mustnothave a second operator is not a rival, since removing ours is one way to resolve the conflict.
	if providers := s.providers(); len(providers) > 0 && !s.op.Unwanted() {
		rivals = append(rivals, describeProviders(providers)+" (a second operator for the same CRDs: uninstall one of the two, and keep the CRDs)")
	}
	return rivals
}

// isOurs reports whether a reference is to a Subscription of the package, or to the one that the agent would create.
func (s *decider) isOurs(ref foreign.SubscriptionRef) bool {
	if ref.Package == s.pkg {
		return true
	}
	if s.sub == nil {
		return ref.Names(s.OperatorNamespace, s.newSubscriptionFrom(s.records[s.pkg].Subscription).Name)
	}
	return slices.ContainsFunc(s.subs, func(sub *operatorsv1alpha1.Subscription) bool { return ref.Names(sub.Namespace, sub.Name) })
}

// stopForRivals leaves the operator alone while something else manages it. In inform mode it only warns, since running
// beside the old owner is how a migration is checked.
func (s *decider) stopForRivals() bool {
	rivals := s.rivals()
	switch {
	case len(rivals) == 0:
		return s.awaitUnconfirmedClaims()
	case !s.spec.Enforced():
		s.report(operatorReady, action.Warning, v1alpha1.ReasonRivalOwner, "enforce would leave the operator alone while it is managed by %s", text.List(rivals))
		return proceed
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonRivalOwner, "the agent leaves the operator alone while it is managed by %s", text.List(rivals))
	return stop
}

// awaitUnconfirmedClaims holds the agent's writes while a policy that was just edited may turn out to be a rival. That
// is no failure, since most such policies are not.
func (s *decider) awaitUnconfirmedClaims() bool {
	for _, c := range s.policyClaims() {
		if s.spec.Enforced() && slices.ContainsFunc(c.subscriptions, s.isOurs) {
			s.report(operatorReady, action.Progressing, v1alpha1.ReasonRivalOwner,
				"the agent waits until %s has been evaluated, since it may manage the Subscription", c.owner)
			return stop
		}
	}
	return proceed
}

// policyClaims returns the claims of the enforcing policies that are for this cluster.
func (s *decider) policyClaims() (claims []claim) {
	add := func(kind string, policy metav1.Object, subscriptions ...foreign.SubscriptionRef) {
		ours := s.spec.ClusterInfo.ClusterName
		if theirs := policy.GetLabels()[foreign.PolicyClusterLabel]; ours == "" || cmp.Or(theirs, ours) == ours {
			claims = append(claims, claim{kind + " " + name(policy), "set it to inform, or delete it", subscriptions})
		}
	}
	for _, policy := range s.OperatorPolicies {
		about := policy.Spec.Subscription.Name == s.pkg || strings.HasPrefix(policy.Status.ResolvedSubscriptionLabel, s.pkg+".")
		if about && strings.EqualFold(policy.Spec.RemediationAction, string(v1alpha1.Enforce)) {
			add("OperatorPolicy", policy, foreign.SubscriptionRef{Package: s.pkg})
		}
	}
	for _, policy := range s.ConfigurationPolicies {
		if len(policy.Subscriptions) > 0 {
			add("ConfigurationPolicy", policy, policy.Subscriptions...)
		}
	}
	return claims
}

// addonClaims returns the claims of ACM's gitops-addon. An instance of its own is no claim on a running operator.
func (s *decider) addonClaims() (claims []claim) {
	add := func(fix string) {
		claims = append(claims, claim{foreign.GitOpsAddon, fix, []foreign.SubscriptionRef{{Package: s.pkg}}})
	}
	for _, sub := range s.subs {
		switch {
		case slices.ContainsFunc(sub.OwnerReferences, isAddonWork):
			add("its ManifestWork delivers Subscription " + name(sub) + ": upgrade ACM, or disable that add-on")
		case foreign.OfGitOpsAddon(sub):
			add("remove label " + foreign.GitOpsAddonLabel + " from Subscription " + name(sub) + ", and it leaves the operator to the agent")
		}
	}
	for _, deployment := range s.AddonDeployments {
		if deployment.Name == v1alpha1.DefaultPackage+"-controller-manager" {
			add("it runs its own operator in Deployment " + name(deployment) + ": disable that add-on")
		}
	}
	if instances := s.addonInstances(); len(instances) > 0 && s.op.Unwanted() {
		add("it would install the operator again for ArgoCD " + text.List(names(instances)) + ": disable that add-on first")
	}
	return claims
}

// isAddonWork reports whether an owner is a ManifestWork of ACM's gitops-addon, as in ACM 2.16.
func isAddonWork(owner metav1.OwnerReference) bool {
	return owner.Kind == "AppliedManifestWork" && strings.Contains(owner.Name, "-addon-gitops-addon-")
}

func (s *Snapshot) addonInstances() []*foreign.ArgoCD {
	return sliceutil.Filter(s.ArgoCDs, func(a *foreign.ArgoCD) bool { return foreign.OfGitOpsAddon(a) })
}

// reportAddon says who owns what on a cluster that the agent shares with ACM's gitops-addon.
func (s *decider) reportAddon() {
	instances := s.addonInstances()
	if len(instances) == 0 || !s.installFinished() {
		return
	}
	owners := "this policy covers the operator, and " + foreign.GitOpsAddon + " owns ArgoCD " + text.List(names(instances)) + " and its namespace"
	if !s.defaultInstanceDisabled() {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonRivalOwner,
			`%s; each start of the operator creates a default instance that the add-on deletes, so set %s to "true" in operator.config.env`,
			owners, foreign.DisableDefaultInstanceEnv)
	}
	s.report(operatorReady, action.Met, v1alpha1.ReasonInstalled, "CSV %s has succeeded; %s", name(s.newest().object), owners)
}
