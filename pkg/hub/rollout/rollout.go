// Package rollout decides which of a policy's clusters take a change, and what each one's
// GitOpsTarget then records.
package rollout

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// Member is a cluster that follows the policy.
type Member struct {
	// Cluster is the name of the ManagedCluster.
	Cluster string
	// AddOnUID identifies its ManagedClusterAddOn.
	AddOnUID types.UID
	// Target is its record, or nil if it has none yet.
	Target *v1alpha1.GitOpsTarget
	// Wanted is the policy resolved for it.
	Wanted resolve.Result
}

// Decision is the outcome for one member.
type Decision struct {
	Member
	// Spec is what the target should hold.
	Spec v1alpha1.GitOpsTargetSpec
	// Write is true if the target has to be created or updated with Spec.
	Write bool
}

// Plan returns one decision for each member, in the same order. The policy is zero for add-ons
// that do not follow exactly one. Every member that nothing holds is admitted at once.
func Plan(policy v1alpha1.PolicyReference, members []Member) []Decision {
	decisions := make([]Decision, len(members))
	for i, member := range members {
		decisions[i] = decide(policy, member, admit(member))
	}
	return decisions
}

// admit returns what keeps a member from its wanted spec, or nil.
func admit(m Member) *v1alpha1.Hold {
	if m.Target != nil && sameRevision(m.Target.Spec.Install, m.Wanted.Install) {
		// There is no change to hold back.
		return nil
	}
	return m.Wanted.Hold
}

func sameRevision(a, b *v1alpha1.GitOpsInstallSpec) bool {
	return a != nil && b != nil && a.Revision == b.Revision
}

func decide(policy v1alpha1.PolicyReference, m Member, hold *v1alpha1.Hold) Decision {
	var current v1alpha1.GitOpsTargetSpec
	if m.Target != nil {
		current = m.Target.Spec
	}
	next := v1alpha1.GitOpsTargetSpec{Policy: policy, AddOnUID: m.AddOnUID, Hold: hold}
	switch {
	case hold == nil:
		next.Install = m.Wanted.Install
	case hold.Reason == v1alpha1.ReasonWaitingForOCM:
		// Every cluster passes through this on every edit. Recording it would double the writes.
		next = current
		next.Hold = hold
		return Decision{Member: m, Spec: next}
	case policy == v1alpha1.PolicyReference{}:
		// Remember whose spec this is, in case the add-on goes back to that policy.
		next = current
		next.Hold = hold
	case keepsInstall(current, next):
		next.Install = current.Install
	}
	return Decision{Member: m, Spec: next, Write: m.Target == nil || !equality.Semantic.DeepEqual(current, next)}
}

// keepsInstall reports whether a held cluster keeps the spec on record. A new add-on has nothing
// running, so to hand it that spec is a delivery, which only the same policy may make.
func keepsInstall(current, next v1alpha1.GitOpsTargetSpec) bool {
	if current.AddOnUID == next.AddOnUID {
		return true
	}
	return current.Policy == next.Policy &&
		next.Hold.Reason != v1alpha1.ReasonClusterSetNotBound &&
		next.Hold.Reason != v1alpha1.ReasonHostedModeUnsupported
}
