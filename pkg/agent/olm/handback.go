package olm

import (
	"maps"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// These annotations record a Subscription's state before the agent adopted it, so that it can be handed back. They are
// absent if the agent created the Subscription, or if an earlier release of the agent adopted it.
const (
	// originalSpecAnnotation has the spec at the time of adoption, without the config.
	originalSpecAnnotation record.Annotation[*operatorsv1alpha1.SubscriptionSpec] = v1alpha1.Group + "/found"
	// replacedAnnotation has the parts of the original config that the policy's config replaced.
	replacedAnnotation record.Annotation[config] = v1alpha1.Group + "/replaced-config"
)

func isAgentsKey(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.Group+"/") }

// withoutAgentMetadata returns a copy of a Subscription without the agent's labels and annotations.
func withoutAgentMetadata(sub *operatorsv1alpha1.Subscription) *operatorsv1alpha1.Subscription {
	sub = sub.DeepCopy()
	maps.DeleteFunc(sub.Labels, isAgentsKey)
	maps.DeleteFunc(sub.Annotations, isAgentsKey)
	return sub
}

// hasAgentMetadata reports whether the package's Subscription has any of the agent's labels or annotations.
func (s *decider) hasAgentMetadata() bool {
	return s.sub != nil && !equality.Semantic.DeepEqual(s.sub, withoutAgentMetadata(s.sub))
}

// recordAdoption adds the original spec to want, if this is the agent's first write to an existing Subscription.
func (s *decider) recordAdoption(want *operatorsv1alpha1.Subscription) {
	if s.sub != nil && !s.hasAgentMetadata() {
		found := *s.sub.Spec
		found.Config = nil
		originalSpecAnnotation.Write(want, &found)
	}
}

// originalSpec returns a Subscription's spec at the time of adoption, without the config, or nil if that is not known.
func originalSpec(sub *operatorsv1alpha1.Subscription) *operatorsv1alpha1.SubscriptionSpec {
	spec, _ := originalSpecAnnotation.Lookup(sub)
	return spec
}

// handBack undoes the adoption. After that it only reports the operator's health.
func (s *decider) handBack() {
	if newest := s.newest(); newest != nil {
		s.decision.Summary.Upgrade.DestinationVersion = newest.Version.String()
	}
	if s.hasAgentMetadata() && s.runRules(guards) {
		return
	}
	if !s.restoreSubscription() && !s.unblockNeighbours() {
		s.deleteRecord()
	}
	if len(s.requests) > 0 {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack, "the agent's own Subscription %s is still there", text.List(names(s.requests)))
	}
	s.reportUnmanaged()
}

// restoreSubscription restores the Subscription to its state before adoption, and reports whether that is still in
// progress.
func (s *decider) restoreSubscription() bool {
	if !s.hasAgentMetadata() {
		return false
	}
	if s.awaitRunningPlan() || len(s.requests) > 0 {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack, "Subscription %s is handed back once OLM has finished its present work", name(s.sub))
		return true
	}
	want := withoutAgentMetadata(s.sub)
	if !s.restoreApproval(want.Spec) || !s.restoreChannel(want.Spec) {
		return true
	}
	have, back := orEmpty(s.sub.Spec.Config), originalConfig(s.sub)
	reconfigures := !equality.Semantic.DeepEqual(have, back)
	if reconfigures {
		if s.protectsDefaultInstance(have, back) || !s.operatorFits(have, back) {
			return true
		}
		want.Spec.Config = nilIfEmpty(back)
	}
	switch upgrades := isManual(s.sub) && !isManual(want); {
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
		s.saveRecord()
	}
	return s.do(operatorReady, action.Patch(s.sub, want, "hand Subscription %s back (%s)", name(want), s.describeChanges(s.sub.Spec, want.Spec)).AsIrreversible())
}

// restoreApproval sets the approval mode to hand back, and reports false if a person has to choose it. If the original
// mode is not known, it sets Automatic only if the policy itself approves every upgrade at once.
func (s *decider) restoreApproval(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	switch found, blocked := originalSpec(s.sub), s.automaticNeighbours(); {
	case !isManual(s.sub):
	case found != nil:
		spec.InstallPlanApproval = found.InstallPlanApproval
	case s.takesEveryUpgrade():
		spec.InstallPlanApproval = operatorsv1alpha1.ApprovalAutomatic
	case len(blocked) > 0 && !slices.ContainsFunc(s.neighbours, isManual):
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonApprovalUnknown,
			"Subscription %s stays Manual and blocks the upgrades of %s, because it has no record of an earlier approval mode; to hand it back as Automatic, set upgradeApproval: Automatic with no version limit, window or rollout, or patch it on the cluster",
			name(s.sub), text.List(names(blocked)))
		return false
	}
	return true
}

// restoreChannel sets the original channel and catalog, if the index shows that they have the installed version or a
// later one. It reports false while it is waiting for the index.
func (s *decider) restoreChannel(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	found := originalSpec(s.sub)
	if found == nil || sameChannel(found, spec) {
		return true
	}
	if !s.Index.Available && !s.indexGone() {
		s.report(operatorReady, action.Progressing, v1alpha1.ReasonHandingBack,
			"Subscription %s is handed back once OLM lists its former channel, %s of %s", name(s.sub), channelName(found), catalogName(found))
		return false
	}
	if channel, _ := s.channelOf(found); len(channel) > 0 && !channel.EndsBelow(s.minimumVersion()) {
		spec.Channel, spec.CatalogSource, spec.CatalogSourceNamespace = found.Channel, found.CatalogSource, found.CatalogSourceNamespace
	}
	return true
}

// originalConfig returns a Subscription's config with the policy's part undone. If the adoption was not recorded, it
// returns the config unchanged, since the same values may have been there before.
func originalConfig(sub *operatorsv1alpha1.Subscription) *config {
	have := orEmpty(sub.Spec.Config)
	if originalSpec(sub) == nil {
		return have
	}
	applied := readConfig(sub, appliedAnnotation)
	return mergeConfig(have, applied, without(readConfig(sub, replacedAnnotation), without(have, applied)))
}

// unblockNeighbours deletes the InstallPlans that OLM made while the Subscription was Manual, and reports whether that
// is still in progress. Nobody would approve them, and OLM makes no new plan while they exist.
func (s *decider) unblockNeighbours() bool {
	since := s.records[s.pkg].HandedBack
	if since.IsZero() || s.sub == nil || isManual(s.sub) || slices.ContainsFunc(s.neighbours, isManual) {
		return false
	}
	waiting := sliceutil.Filter(s.plans, (*installPlan).awaitsApproval)
	for _, p := range waiting {
		if p.pending() && p.deletable() {
			s.do(operatorReady, action.Delete(p.InstallPlan, "delete InstallPlan %s, which waits for an approval that is no longer needed", name(p)))
		}
	}
	// Wait a little, since OLM may be in the middle of creating another Manual plan.
	if s.timeReached(since.Add(settleTime)) && len(waiting) == 0 && !hasCondition(s.sub, operatorsv1alpha1.SubscriptionBundleUnpacking) {
		return false
	}
	s.reportWaiting(operatorReady, since.Time, v1alpha1.ReasonHandingBack, "check that OLM's catalog operator is running",
		"OLM is planning namespace %s again, now that Subscription %s is Automatic", s.OperatorNamespace, s.sub.Name)
	return true
}

// reportUnmanaged reports the operator's health, and ignores the policy's version limits.
func (s *decider) reportUnmanaged() {
	newest := s.newest()
	if newest == nil {
		s.report(operatorReady, action.Failing, v1alpha1.ReasonOperatorNotFound,
			"package %s has no CSV, and the agent installs none while operator.managementState is Unmanaged; install it, or set that to Managed", s.pkg)
		return
	}
	s.reportCSV("look at the operator's pod in namespace " + s.OperatorNamespace)
	if s.sub != nil && isManual(s.sub) {
		s.report(operatorReady, action.Warning, v1alpha1.ReasonUnmanaged,
			"Subscription %s is left Manual, so only a person can approve its upgrades; the agent leaves it so if it was found Manual, or has no record of how it was found",
			name(s.sub))
	}
	s.report(operatorReady, action.Met, v1alpha1.ReasonUnmanaged, "CSV %s has succeeded, and the agent does not manage it", name(newest.object))
}
