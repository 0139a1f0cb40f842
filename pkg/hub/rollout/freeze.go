package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// A freeze works in two places. The hub gives a frozen cluster no new spec and no new agent. The cluster also has its
// freezes in its spec, outside the revision, so its agent begins nothing disruptive even with the hub down.

// readFreezes parses the selectors of the policy's freezes. One that cannot be read selects every cluster.
func (p *pass) readFreezes() {
	p.freezes = p.Policy.Spec.Freezes
	for _, f := range p.freezes {
		selector, err := metav1.LabelSelectorAsSelector(f.Clusters)
		if f.Clusters == nil || err != nil {
			selector = labels.Everything()
		}
		p.freezeSelectors = append(p.freezeSelectors, selector)
	}
}

// applyFreezes works out which freezes a cluster has, and whether one holds it now.
func (p *pass) applyFreezes(c *cluster) {
	if p.exists && !c.outOfScope() {
		c.freezes = p.freezesOf(c)
	} else if c.spec.Install != nil {
		c.freezes = c.spec.Install.Freezes
	}
	if len(c.freezes) > 0 && c.spec.Install != nil && c.Target != nil && !awaitsFirstInstall(c.Target) {
		c.frozenBy, c.exempt = activeFreeze(c.freezes, &c.clock)
	}
}

// awaitsFirstInstall reports whether a cluster has said that it has no operator, and that is not because one was deleted.
func awaitsFirstInstall(target *v1alpha1.GitOpsTarget) bool {
	if target.Status.Revision == "" || target.Status.InstalledVersion != "" {
		return false
	}
	history, _ := target.History() // One that is damaged reads as empty.
	return history.LastVersion() == ""
}

func (p *pass) freezesOf(c *cluster) []v1alpha1.ClusterFreeze {
	var freezes []v1alpha1.ClusterFreeze
	for i, f := range p.freezes {
		overrides := func(a *v1alpha1.GitOpsApproval) bool {
			return slices.Contains(a.Spec.OverrideFreezes, f.Name) && p.urgentFor(a, c)
		}
		if p.freezeSelectors[i].Matches(labels.Set(c.Labels)) && !slices.ContainsFunc(p.approvals, overrides) {
			freezes = append(freezes, v1alpha1.ClusterFreeze{FreezePeriod: f.FreezePeriod, Exemption: f.Clusters != nil})
		}
	}
	return freezes
}

// activeFreeze returns the active freeze that ends last, or nil, and whether any active one is an exemption.
func activeFreeze(freezes []v1alpha1.ClusterFreeze, at *clock) (last *v1alpha1.ClusterFreeze, exempt bool) {
	for i := range freezes {
		if f := &freezes[i]; at.reached(f.Start.Time) && !at.reached(f.End.Time) {
			exempt = exempt || f.Exemption
			if last == nil || f.End.After(last.End.Time) {
				last = f
			}
		}
	}
	return last, exempt
}

// urgentFor reports whether a cluster is on its way to what an approval is for. An override lasts only that long.
func (p *pass) urgentFor(a *v1alpha1.GitOpsApproval, c *cluster) bool {
	if c.wanted == nil || !c.wanted.Enforced() {
		return false
	}
	if a.Spec.Version != "" {
		return p.upgradesTo(c, approval.VersionOf(a))
	}
	stage := slices.IndexFunc(p.stages, func(s stage) bool { return s.Name == a.Spec.Stage })
	return stage >= 0 && a.Spec.Rollout == p.run.Name && c.stage <= stage && p.changes(c) && p.partOfRun(c)
}

// upgradesTo reports whether the policy takes a cluster to a version, and no further.
func (p *pass) upgradesTo(c *cluster, version operatorversion.Version) bool {
	wanted := c.Wanted.Install
	rules := p.cache.rules(wanted)
	if c.Target == nil || !Upgrades(wanted) || !rules.AllowsVersion(version) {
		return false
	}
	choices, known := p.cache.choicesOf(c.Target, &wanted.Operator)
	if p.rules != nil && p.rules.PromoteFrom != nil {
		choices.Channel = choices.Channel.UpTo(p.promoted[wanted.Operator.Track()])
	}
	switch next := choices.upgrade(rules); {
	case !next.IsZero():
		return next.Is(version)
	case c.inProgress() || p.failed(c):
		// It has arrived, or has lost sight of its channel, and has yet to succeed.
		if p.cache.version(c.spec.Admission.Destination).Is(version) {
			return true
		}
	}
	// The cluster has to be given another channel before it can say where that leads.
	if choices.Installed.IsZero() || choices.Installed.Compare(version) >= 0 || known && c.Target.Status.Revision == c.Target.Spec.Install.Revision {
		return false
	}
	limit := wanted.Operator.MaxVersion
	if approved := wanted.ApprovedVersions; len(approved) > 0 {
		limit = p.capped(approved[len(approved)-1], limit)
	}
	return limit != "" && p.cache.version(limit).Within(version)
}

// untilNextFreeze shortens a time from now, so that it ends when the first of a cluster's freezes starts. An agent
// that knows no freezes then stops all the same.
func (p *pass) untilNextFreeze(c *cluster, lasts time.Duration) time.Duration {
	for _, f := range c.freezes {
		if f.Start.After(p.Now) {
			lasts = min(lasts, f.Start.Sub(p.Now))
		}
	}
	return lasts
}

// freezeHold returns the hold of a frozen cluster for which there is a new spec.
func (p *pass) freezeHold(c *cluster) *v1alpha1.Hold {
	return &v1alpha1.Hold{Reason: v1alpha1.ReasonHeldByFreeze, Message: "the cluster keeps its spec during " + p.describeFreeze(&c.frozenBy.FreezePeriod)}
}

func (p *pass) describeFreeze(period *v1alpha1.FreezePeriod) string {
	var reason string
	if i := slices.IndexFunc(p.freezes, func(f v1alpha1.Freeze) bool { return f.Name == period.Name }); i >= 0 && p.freezes[i].Reason != "" {
		reason = " (" + p.freezes[i].Reason + ")"
	}
	return text.Clean(fmt.Sprintf("freeze %s%s, which ends at %s", period.Name, reason, period.End.UTC().Format(time.RFC3339)), v1alpha1.MaxMessageLength)
}
