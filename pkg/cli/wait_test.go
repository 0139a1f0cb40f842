package cli

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestWaitEndsOnlyAtTheDestination(t *testing.T) {
	type edit = func(*fakeHub)
	type edits = []edit
	approve := func(version string) edit {
		return func(h *fakeHub) {
			h.policy.Spec.Operator = v1alpha1.OperatorSpec{UpgradeApproval: v1alpha1.UpgradeAutomatic, MaxVersion: version}
			h.target.Spec.Install.Operator = h.policy.Spec.Operator
		}
	}
	// The manager puts the promoted version in place of the policy's maxVersion.
	promoted := func(version, reason string) edit {
		return func(h *fakeHub) {
			clitest.WithRolloutIn(h.policy, v1alpha1.RolloutComplete)
			h.policy.Spec.Rollout.PromoteFrom = &v1alpha1.PromoteFrom{Name: "dev"}
			h.policy.Status.Rollout.Promoted = []v1alpha1.TrackVersion{{Track: h.policy.Spec.Operator.Track(), Version: version}}
			condition := metav1.Condition{Type: v1alpha1.ConditionPromoted, Status: metav1.ConditionFalse, Reason: reason}
			if reason == v1alpha1.ReasonPromoted {
				condition.Status = metav1.ConditionTrue
			}
			h.policy.Status.Conditions = append(h.policy.Status.Conditions, condition)
			h.target.Spec.Install.Operator.MaxVersion, h.target.Spec.Install.ExactMaxVersion = version, true
		}
	}
	reports := func(conditionType, reason string) edit {
		return func(h *fakeHub) {
			h.target.Status.Conditions = append(h.target.Status.Conditions, metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason})
		}
	}
	runs := func(version string) edit { return func(h *fakeHub) { h.target.Status.InstalledVersion = version } }
	held := func(reason string) edit { return reports(v1alpha1.ConditionOperatorUpToDate, reason) }
	unlisted := func(h *fakeHub) { h.target.Status.ChannelVersions = "" }
	templated := func(h *fakeHub) { h.policy.Spec.Operator.MaxVersion = "{{hub .X hub}}" }
	soaking, settled := promoted("1.21.0", v1alpha1.ReasonSoaking), promoted("1.21.0", v1alpha1.ReasonPromoted)

	for name, tc := range map[string]struct {
		edits edits
		flags string
		// obstacle is empty if the wait succeeds.
		obstacle string
	}{
		"upgrades are not approved":   {edits{held(v1alpha1.ReasonUpgradeHeld)}, "", ""},
		"at the approved version":     {edits{approve("1.21.2"), runs("1.21.2")}, "", ""},
		"it only informs":             {edits{approve(""), func(h *fakeHub) { h.target.Spec.Install.RemediationAction = v1alpha1.Inform }}, "", ""},
		"handed back":                 {edits{approve(""), func(h *fakeHub) { h.target.Spec.Install.Operator.ManagementState = v1alpha1.Unmanaged }}, "", ""},
		"waits for its window":        {edits{approve("1.21.2"), held(v1alpha1.ReasonWaitingForWindow)}, "", "east runs 1.21.0.* 1.21.2.*WaitingForWindow"},
		"waits for a permit":          {edits{approve(""), held(v1alpha1.ReasonWaitingForAdmission)}, "", "1.21.4.*WaitingForAdmission"},
		"approved, and soaking":       {edits{approve("1.21.2"), soaking}, "", "1.21.2.*promoted from apps/dev.*Soaking"},
		"approved before the source":  {edits{approve("1.21.2"), settled}, "", "1.21.2.*promoted from apps/dev"},
		"no ceiling, and soaking":     {edits{approve(""), soaking}, "", "promoted from apps/dev"},
		"level with a pinned source":  {edits{approve(""), settled}, "", ""},
		"its mirror lacks the soaked": {edits{approve(""), promoted("1.21.5", v1alpha1.ReasonPromoted), runs("1.21.4")}, "", "1.21.5"},
		"a templated ceiling":         {edits{approve("1.21.0"), templated}, "", ""},
		"one hidden by a promotion":   {edits{approve(""), templated, soaking}, "", "promoted"},
		"only an offer is known":      {edits{approve("1.21.2"), unlisted, func(h *fakeHub) { h.target.Status.OfferedVersion = "1.21.1" }}, "", "1.21.1"},
		"it has lost its catalog":     {edits{approve("1.21.2"), unlisted, reports(v1alpha1.ConditionCatalogReady, v1alpha1.ReasonCatalogUnavailable)}, "", "CatalogUnavailable"},

		"the version, while a newer one soaks": {edits{approve(""), soaking}, "--version 1.21.0", ""},
		"a rebuild of the version":             {edits{runs("1.21.2-0.17.p")}, "--version v1.21.2", ""},
		"past the version":                     {edits{runs("1.21.4")}, "--version 1.21.2", ""},
		"the edit has not arrived from Git":    {nil, "--version 1.21.2", "east runs 1.21.0.*1.21.2"},
		"the channel lacks the version":        {edits{approve("1.21.5"), runs("1.21.4")}, "--version 1.21.5", "east runs 1.21.4"},
		"the version is only a hop":            {edits{approve(""), func(h *fakeHub) { h.target.Status.PassingThrough = true }}, "--version 1.21.0", "hop"},
		"no operator":                          {edits{runs("")}, "--version 1.21.0", "no operator"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, code := newFakeHub(), exit.OK
			h.target.Status.ChannelVersions = "1.21.0 1.21.1 1.21.2 1.21.4"
			for _, edit := range tc.edits {
				edit(h)
			}
			if tc.obstacle != "" {
				code = exit.Timeout
			}
			h.expect(t, "wait apps/prod "+tc.flags, code, tc.obstacle)
		})
	}
}
