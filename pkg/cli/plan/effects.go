package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// move is one cluster going from the spec that it has to the next.
type move struct {
	// current is empty if the cluster has been given nothing.
	current, next *v1alpha1.GitOpsInstallSpec
	// currentPolicy is the policy that the cluster's target names, and nextPolicy the one that is planned.
	currentPolicy, nextPolicy v1alpha1.PolicyReference
	status                    v1alpha1.GitOpsTargetStatus
	// answered means that the status is the agent's report on the current spec.
	answered bool
	// awaitsPromotion means that next does not yet have the limit that a promotion will put on it.
	awaitsPromotion bool
	// forecast says whether the cluster upgrades under next.
	forecast channels.Forecast
}

func newMove(target *v1alpha1.GitOpsTarget, policy v1alpha1.PolicyReference, next *v1alpha1.GitOpsInstallSpec) *move {
	m := &move{current: &v1alpha1.GitOpsInstallSpec{}, next: next, nextPolicy: policy}
	if target != nil && target.Spec.Install != nil {
		m.current, m.currentPolicy, m.status = target.Spec.Install, target.Spec.Policy, target.Status
		m.answered = m.status.ObservedGeneration == target.Generation &&
			m.status.Revision == m.current.Revision && m.status.Compliant != v1alpha1.ComplianceUnknown
	}
	return m
}

// consequences returns what the agent would do, as far as its last report tells.
func (m *move) consequences() ([]Consequence, error) {
	if !m.next.Enforced() {
		return nil, nil
	}
	ofObjects, err := m.objects()
	return slices.Concat(m.operator(), m.operatorMove(), ofObjects, m.reported()), err
}

func (m *move) operator() []Consequence {
	// The report is about the package of the current spec.
	samePackage := m.current.Operator.PackageName() == m.next.Operator.PackageName()
	installed := samePackage && m.status.InstalledVersion != ""
	absent := samePackage && m.answered && !installed
	switch {
	case m.next.Operator.HandedBack() && installed:
		return append(m.handBack(), m.restarts()...)
	case m.next.Operator.HandedBack():
		return m.handBack()
	case m.next.Operator.Unwanted():
		return m.removal(installed, absent)
	case installed:
		return append(m.upgrade(), m.restarts()...)
	case m.next.Hold == v1alpha1.HoldInstalls, m.forecast.Outcome == channels.ChannelUnusable:
		return nil
	case absent:
		return []Consequence{{Install, !m.awaitsPromotion, "the operator, at a version that depends on the cluster's catalog"}}
	default:
		return []Consequence{{Install, false, "the operator, unless it is there already: the cluster has not reported on it"}}
	}
}

func (m *move) handBack() []Consequence {
	if m.current.Operator.HandedBack() && m.current.Enforced() {
		return nil
	}
	const what = "the Subscription as the agent found it: the operator stays, and OLM upgrades it if the Subscription goes back to Automatic"
	release := []Consequence{{Release, m.current.Enforced() && m.answered && m.status.InstalledVersion != "", what}}
	if m.current.Operator.Config != nil {
		release = append(release, Consequence{Restart, false, "the operator, to take operator.config off its Subscription"})
	}
	return release
}

func (m *move) removal(installed, absent bool) []Consequence {
	behavior := m.next.Operator.RemovalBehavior.WithDefaults()
	what := "the operator"
	if behavior.ClusterServiceVersions == v1alpha1.Keep {
		what = "what removalBehavior does not keep of the operator"
	}
	if behavior.ArgoCDInstances == v1alpha1.Delete {
		what += ", and its Argo CD instances"
	}
	if behavior.CustomResourceDefinitions == v1alpha1.Delete {
		what += ", and its CRDs with all their objects"
	}
	if behavior.Namespaces == v1alpha1.Delete {
		what += ", and its namespace with all that is in it, if the agent created that"
	}
	switch {
	case installed:
		return []Consequence{{Remove, true, what}}
	case absent:
		return nil
	default:
		return []Consequence{{Remove, false, what + ": the cluster has not reported on it"}}
	}
}

func (m *move) upgrade() []Consequence {
	f := &m.forecast
	may := func(format string, args ...any) []Consequence {
		return []Consequence{{Upgrade, false, "from " + m.status.InstalledVersion + fmt.Sprintf(format, args...)}}
	}
	switch {
	case f.Outcome == channels.HopNotAllowed:
		return may(" to %s, but only once operator.versions lists the hop %s", f.Destination, f.Hop)
	case f.Outcome == channels.Upgrades && f.Own:
		return []Consequence{{Upgrade, m.answered && !m.awaitsPromotion, fmt.Sprintf("from %s to %s", f.Installed, f.Destination)}}
	case f.Outcome == channels.Upgrades:
		return may(" to %s, going by what other clusters report of the new channel", f.Destination)
	case f.Outcome == channels.ChannelUnknown:
		return may(", if the new channel or catalog offers an allowed version")
	case f.Outcome == channels.NoOffer && !m.current.Enforced():
		return may(", if OLM offers an allowed version once the Subscription is enforced")
	case f.Outcome == channels.MayReinstall:
		return may(" by a reinstall, if the catalog has an allowed version below %s", f.Offered)
	}
	return nil
}

func (m *move) restarts() []Consequence {
	// A spec that was not enforced says nothing about how the cluster is set up.
	enforced, was := m.current.Enforced(), m.current
	if !enforced {
		was = &v1alpha1.GitOpsInstallSpec{}
	}
	before, after := was.Operator.Config, m.next.Operator.Config
	if was.Operator.HandedBack() {
		before = nil
	}
	if m.next.Operator.HandedBack() {
		after = before
	}
	details := rollout.ArgoCDRestarts(&was.Settings, &m.next.Settings)
	if !equality.Semantic.DeepEqual(before, after) {
		details = slices.Insert(details, 0, "the operator, for operator.config")
	}
	var restarts []Consequence
	for _, detail := range details {
		if !enforced {
			detail += ", unless the cluster already matches"
		}
		restarts = append(restarts, Consequence{Restart, enforced, detail})
	}
	return restarts
}
