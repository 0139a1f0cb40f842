package rollout_test

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// The parts of the fleet's model that are about change control.

func (f *fleet) addApproval(spec v1alpha1.GitOpsApprovalSpec) *v1alpha1.GitOpsApproval {
	f.approved++
	spec.Policy, spec.ApprovedBy = f.policy.Name, "alex"
	a := &v1alpha1.GitOpsApproval{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("approval-", f.approved), CreationTimestamp: metav1.NewTime(f.now)},
		Spec:       spec, Status: v1alpha1.GitOpsApprovalStatus{Identity: v1alpha1.IdentityVerified},
	}
	f.approvals = append(slices.Clone(f.approvals), a)
	return a
}

func (f *fleet) approve(n int, overrides ...string) *v1alpha1.GitOpsApproval {
	return f.addApproval(v1alpha1.GitOpsApprovalSpec{Version: version(n), OverrideFreezes: overrides})
}

// signOff signs off a stage of the run in the policy's status.
func (f *fleet) signOff(stage string, overrides ...string) *v1alpha1.GitOpsApproval {
	return f.addApproval(v1alpha1.GitOpsApprovalSpec{Rollout: f.state().Run.Name, Stage: stage, OverrideFreezes: overrides})
}

func (f *fleet) deleteApproval(a *v1alpha1.GitOpsApproval) {
	f.approvals = slices.DeleteFunc(slices.Clone(f.approvals), func(other *v1alpha1.GitOpsApproval) bool { return other == a })
}

// stageIn returns the first stage that is in a state, or "".
func (f *fleet) stageIn(state v1alpha1.StageState) string {
	if f.state() != nil {
		if i := slices.IndexFunc(f.state().Stages, func(s v1alpha1.StageStatus) bool { return s.State == state }); i >= 0 {
			return f.state().Stages[i].Name
		}
	}
	return ""
}

func (f *fleet) runUntilSignOff() {
	f.t.Helper()
	f.step()
	f.runUntil(func() bool { return f.stageIn(v1alpha1.StageWaitingForSignOff) != "" })
}

// freeze adds a freeze for all clusters or, if any are given, an exemption for those.
func (f *fleet) freeze(name string, in, lasts time.Duration, clusters ...*cluster) {
	freeze := v1alpha1.Freeze{FreezePeriod: v1alpha1.FreezePeriod{Name: name, Start: metav1.NewTime(f.now.Add(in)), End: metav1.NewTime(f.now.Add(in + lasts))}}
	if len(clusters) > 0 {
		named := metav1.LabelSelectorRequirement{Key: "name", Operator: metav1.LabelSelectorOpIn}
		for _, c := range clusters {
			named.Values = append(named.Values, c.name)
		}
		freeze.Clusters = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{named}}
	}
	f.policy.Spec.Freezes = append(slices.Clone(f.policy.Spec.Freezes), freeze)
}

// keepRecords is the manager's writing of GitOpsRollouts.
func (f *fleet) keepRecords(outcome rollout.Outcome) {
	writes, expired := history.Update(f.records, &history.Rollout{
		Policy: f.policy, Status: outcome.Status, Approvals: f.approvals, AgentImage: f.agentImage, Now: f.now,
	})
	for _, w := range writes {
		f.records = append(slices.DeleteFunc(f.records, func(old *v1alpha1.GitOpsRollout) bool { return old.Name == w.Record.Name }), w.Record)
		f.writes++
	}
	f.records = slices.DeleteFunc(f.records, func(old *v1alpha1.GitOpsRollout) bool { return slices.Contains(expired, old) })
	history.Sort(f.records)
}

func (f *fleet) lastRecord() *v1alpha1.GitOpsRolloutSpec { return &f.records[len(f.records)-1].Spec }

// events returns the reasons of the last record's events.
func (f *fleet) events() (reasons []string) {
	for _, event := range f.lastRecord().Events {
		reasons = append(reasons, event.Reason)
	}
	return reasons
}

// brokenApplications is how many of a cluster's Applications are unhealthy.
func (f *fleet) brokenApplications(c *cluster) int32 {
	return c.brokenApplications + f.breaksApplications[version(c.installed)]
}

// noteApplications is the agent's baseline, which it takes before it acts.
func (f *fleet) noteApplications(c *cluster) {
	if check := c.spec.Applications; check != nil && !check.Since.Equal(&c.baselineSince) {
		c.baselineSince, c.brokenInBaseline = check.Since, f.brokenApplications(c)
	}
}

func (f *fleet) reportApplications(c *cluster) *v1alpha1.ApplicationReport {
	if c.spec.Applications == nil {
		return nil
	}
	report := &v1alpha1.ApplicationReport{Since: c.baselineSince, Broken: max(0, f.brokenApplications(c)-c.brokenInBaseline), Progressing: c.progressingApplications}
	if report.Broken+report.Progressing > 0 {
		report.Names = []string{"team/shop"}
	}
	return report
}
