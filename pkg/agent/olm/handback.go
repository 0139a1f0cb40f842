package olm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// These annotations of a Subscription say how to hand it back. One that the agent created has neither,
// and nor has one that an earlier release adopted.
const (
	// foundAnnotation holds the spec that it had when it was adopted, less the config.
	foundAnnotation = v1alpha1.Group + "/found"
	// replacedAnnotation holds the parts of its own config that the policy's was laid over.
	replacedAnnotation = v1alpha1.Group + "/replaced-config"
)

func isAgentsKey(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.Group+"/") }

// unmarked returns a copy of a Subscription without the agent's labels and annotations.
func unmarked(sub *operatorsv1alpha1.Subscription) *operatorsv1alpha1.Subscription {
	sub = sub.DeepCopy()
	maps.DeleteFunc(sub.Labels, isAgentsKey)
	maps.DeleteFunc(sub.Annotations, isAgentsKey)
	return sub
}

// marked reports whether the agent has written to the package's Subscription.
func (s *situation) marked() bool {
	return s.sub != nil && !equality.Semantic.DeepEqual(s.sub, unmarked(s.sub))
}

// noteAdoption has the agent's first write to somebody's Subscription say how it was found.
func (s *situation) noteAdoption(want *operatorsv1alpha1.Subscription) {
	if s.sub != nil && !s.marked() {
		found := *s.sub.Spec
		found.Config = nil
		metav1.SetMetaDataAnnotation(&want.ObjectMeta, foundAnnotation, encode(&found))
	}
}

// asFound returns the spec that a Subscription was adopted with, less the config, or nil if that is not known.
func asFound(sub *operatorsv1alpha1.Subscription) *operatorsv1alpha1.SubscriptionSpec {
	var found *operatorsv1alpha1.SubscriptionSpec
	if json.Unmarshal([]byte(sub.Annotations[foundAnnotation]), &found) != nil {
		return nil
	}
	return found
}

// handBack undoes the adoption, and from then on only watches the operator.
func (s *situation) handBack() {
	if newest := s.newest(); newest != nil {
		s.out.Summary.Upgrade.DestinationVersion = newest.Version.String()
	}
	if s.marked() && s.follow(guards) {
		return
	}
	if !s.returnSubscription() && !s.releaseNeighbours() {
		s.forget()
	}
	if len(s.requests) > 0 {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack, "the agent's own Subscription %s is still there", text.List(names(s.requests)))
	}
	s.reportUnmanaged()
}

// returnSubscription puts the Subscription back as it was found, and reports whether that is unfinished.
func (s *situation) returnSubscription() bool {
	if !s.marked() {
		return false
	}
	if s.awaitRunningPlan() || len(s.requests) > 0 {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack, "Subscription %s is handed back once OLM has finished its present work", name(s.sub))
		return true
	}
	want := unmarked(s.sub)
	if !s.returnApproval(want.Spec) || !s.returnChannel(want.Spec) {
		return true
	}
	have, back := orEmpty(s.sub.Spec.Config), configAsFound(s.sub)
	reconfigures := !equality.Semantic.DeepEqual(have, back)
	if reconfigures {
		if s.holdsDefaultInstance(have, back) || !s.placeable(have, back) {
			return true
		}
		want.Spec.Config = nilIfEmpty(back)
	}
	switch upgrades := manual(s.sub) && !manual(want); {
	case upgrades && !s.windowOpen(operatorReady, action.Progressing, "handing Subscription %s back lets OLM upgrade, and", name(s.sub)):
		return true
	case reconfigures && !s.mayReconfigure(back):
		return true
	case s.lacksPermit():
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonWaitingForAdmission, "handing Subscription %s back %s", name(s.sub), window.WaitingForPermit)
		return true
	case upgrades:
		s.record = s.records[s.pkg]
		s.record.HandedBack = metav1.NewTime(s.Now)
		s.remember()
	}
	return s.do(operatorReady, action.Patch(s.sub, want, "hand Subscription %s back (%s)", name(want), s.changes(s.sub.Spec, want.Spec)).AsIrreversible())
}

// returnApproval sets the approval mode to hand back, and reports false if a person has to choose it.
// With no record of the mode, OLM is let loose only if the policy itself takes every upgrade at once.
func (s *situation) returnApproval(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	switch found, held := asFound(s.sub), s.automaticNeighbours(); {
	case !manual(s.sub):
	case found != nil:
		spec.InstallPlanApproval = found.InstallPlanApproval
	case s.takesEveryUpgrade():
		spec.InstallPlanApproval = operatorsv1alpha1.ApprovalAutomatic
	case len(held) > 0 && !slices.ContainsFunc(s.neighbours, manual):
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonApprovalUnknown,
			"Subscription %s stays Manual and holds the upgrades of %s, because it has no record of an earlier approval mode; to hand it back as Automatic, set upgradeApproval: Automatic with no version limit, window or rollout, or patch it on the cluster",
			name(s.sub), text.List(names(held)))
		return false
	}
	return true
}

// returnChannel sets the channel and the catalog that were found, unless they are not seen to offer the
// installed version or a later one. It reports false while it is too early to tell.
func (s *situation) returnChannel(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	found := asFound(s.sub)
	if found == nil || sameChannel(found, spec) {
		return true
	}
	if !s.Index.Available && !s.indexGone() {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack,
			"Subscription %s is handed back once OLM lists its former channel, %s of %s", name(s.sub), channelName(found), catalogName(found))
		return false
	}
	if channel, _ := s.channelOf(found); len(channel) > 0 && !endsBelow(channel, s.floor()) {
		spec.Channel, spec.CatalogSource, spec.CatalogSourceNamespace = found.Channel, found.CatalogSource, found.CatalogSourceNamespace
	}
	return true
}

// configAsFound returns a Subscription's config without the policy's. With no record of what that
// replaced, it is left whole: the same values may have been there before.
func configAsFound(sub *operatorsv1alpha1.Subscription) *config {
	have := orEmpty(sub.Spec.Config)
	if asFound(sub) == nil {
		return have
	}
	applied := readConfig(sub, appliedAnnotation)
	return mergeConfig(have, applied, without(readConfig(sub, replacedAnnotation), without(have, applied)))
}

// releaseNeighbours deletes the plans that OLM made while the Subscription was Manual. They would wait
// for an approval for good, and OLM makes no other until they are gone. It reports whether it is at work.
func (s *situation) releaseNeighbours() bool {
	since := s.records[s.pkg].HandedBack
	if since.IsZero() || s.sub == nil || manual(s.sub) || slices.ContainsFunc(s.neighbours, manual) {
		return false
	}
	waiting := filter(s.plans, func(p *installPlan) bool {
		return !p.Spec.Approved && p.Spec.Approval == operatorsv1alpha1.ApprovalManual && p.Status.Phase != operatorsv1alpha1.InstallPlanPhaseFailed
	})
	for _, p := range waiting {
		if p.pending() && p.deletable() {
			s.do(operatorReady, action.Delete(p.InstallPlan, "delete InstallPlan %s, which waits for an approval that is no longer needed", name(p)))
		}
	}
	// OLM may be in the middle of making one more.
	if s.passed(since.Add(settleTime)) && len(waiting) == 0 && !holds(s.sub, operatorsv1alpha1.SubscriptionBundleUnpacking) {
		return false
	}
	s.await(operatorReady, since.Time, v1alpha1.ReasonHandingBack, "check that OLM's catalog operator is running",
		"OLM is planning namespace %s again, now that Subscription %s is Automatic", s.Home, s.sub.Name)
	return true
}

// reportUnmanaged judges the operator's health, and none of the policy's limits.
func (s *situation) reportUnmanaged() {
	newest := s.newest()
	if newest == nil {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonOperatorNotFound,
			"package %s has no CSV, and the agent installs none while operator.managementState is Unmanaged; install it, or set that to Managed", s.pkg)
		return
	}
	s.reportCSV("look at the operator's pod in namespace " + s.Home)
	if s.sub != nil && manual(s.sub) {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonUnmanaged,
			"Subscription %s is left Manual, so only a person can approve its upgrades; the agent leaves it so if it was found Manual, or has no record of how it was found",
			name(s.sub))
	}
	s.report(operatorReady, action.Met, v1alpha1.ReasonUnmanaged, "CSV %s has succeeded, and the agent does not manage it", name(newest.object))
}
