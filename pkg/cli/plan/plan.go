// Package plan is the command that shows what applying policies and ConfigMaps would do. [Make] is a
// pure function, and leaves every decision to the manager's own resolver and planner.
package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/fielddiff"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/gather"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// Make returns what applying a proposal to a hub would do. It changes neither.
func Make(hub *Hub, proposal *Proposal) (*Report, error) {
	report := &Report{Policies: []Policy{}, Notes: hubNotes(hub, proposal)}
	known := hub.knownChannels()
	for _, ref := range hub.affected(proposal) {
		policy, err := newPlanner(hub, proposal, known, ref).plan()
		if err != nil {
			return nil, fmt.Errorf("planning GitOpsPolicy %s: %w", ref, err)
		}
		if proposal.Policies[ref] != nil || len(proposal.Approvals[ref]) > 0 || policy.Action != Unchanged {
			report.Policies = append(report.Policies, *policy)
		}
	}
	return report, nil
}

// planner plans one policy.
type planner struct {
	hub      *Hub
	proposal *Proposal
	known    channels.Index
	ref      v1alpha1.PolicyReference
	// before is nil if the policy is new.
	before, after *resolve.Policy
	addOns        []*addonv1beta1.ManagedClusterAddOn
}

func newPlanner(hub *Hub, proposal *Proposal, known channels.Index, ref v1alpha1.PolicyReference) *planner {
	live := hub.Policies[ref]
	next := cmp.Or(proposal.Policies[ref], live).DeepCopy()
	next.Status = v1alpha1.GitOpsPolicyStatus{}
	if live != nil {
		live.Status.DeepCopyInto(&next.Status)
		next.Labels, next.Annotations = labels.Merge(live.Labels, next.Labels), labels.Merge(live.Annotations, next.Annotations)
	}
	p := &planner{
		hub: hub, proposal: proposal, known: known, ref: ref, addOns: hub.followers(ref),
		before: hub.resolvable(live, nil), after: hub.resolvable(next, proposal.ConfigMaps),
	}
	if p.before != nil {
		p.before.Approve(approval.NewSet(hub.Approvals[ref]))
	}
	// The plan is for the time at which the manager has checked every approval.
	var checked []*v1alpha1.GitOpsApproval
	for _, a := range slices.Concat(hub.Approvals[ref], proposal.Approvals[ref]) {
		a = a.DeepCopy()
		a.Status.Identity, checked = cmp.Or(a.Status.Identity, v1alpha1.IdentityUnverified), append(checked, a)
	}
	p.after.Approve(approval.NewSet(checked))
	return p
}

func (p *planner) plan() (*Policy, error) {
	in := p.input()
	out := &Policy{PolicyReference: p.ref, Action: Create, Clusters: len(in.Members), Errors: p.failures(in.Members)}
	var live v1alpha1.GitOpsPolicySpec
	if p.before != nil {
		live = p.before.Object.Spec
	}
	var err error
	if out.RolloutChanges, err = fielddiff.Compare("spec", unstaged(&live), unstaged(&in.Policy.Spec)); err != nil {
		return nil, err
	}
	edits, err := fielddiff.Compare("spec", &live, &in.Policy.Spec)
	if err != nil {
		return nil, err
	}
	touched, err := p.compare(in.Members, out)
	if err != nil {
		return nil, err
	}
	if p.before != nil {
		if out.Action = Update; len(edits) == 0 && !touched {
			out.Action = Unchanged
		}
	}
	// A file that changes nothing has no order and no effects, even if an earlier change is still under way.
	if out.Action != Unchanged {
		promote(&in)
		simulated := simulate(in, p.known)
		out.Order = simulated.steps
		if err := p.addEffects(&in, simulated, out); err != nil {
			return nil, err
		}
	}
	out.Notes = append(out.Notes, p.notes(in.Members, out)...)
	return out, nil
}

// unstaged returns the settings that take effect at once, and are no part of a cluster's revision.
func unstaged(spec *v1alpha1.GitOpsPolicySpec) *v1alpha1.GitOpsPolicySpec {
	rest := &v1alpha1.GitOpsPolicySpec{Rollout: spec.Rollout, Freezes: spec.Freezes, HistoryLimit: spec.HistoryLimit}
	rest.Operator.MinVersion = spec.Operator.MinVersion
	return rest
}

// input is what the manager would gather once the proposal was applied.
func (p *planner) input() rollout.Input {
	settings := gather.Manager{Rules: p.hub.Manager.Rules, AgentImage: p.hub.Manager.AgentImage, FeedbackAge: p.hub.FeedbackAge}
	return *gather.Input(proposedHub{p.hub, p.proposal}, settings, p.ref, p.after, p.hub.Now)
}

// compare adds the differences to out, and reports whether any cluster resolves differently than it does now.
// Both sides come from the resolver, so neither has the limits that a rollout adds.
func (p *planner) compare(members []rollout.Member, out *Policy) (touched bool, err error) {
	index := map[string]int{}
	for i, member := range members {
		before := resolve.Cluster(p.before, p.addOns[i], p.hub.Clusters[member.Cluster], p.hub.Now)
		after := member.Wanted.Install
		touched = touched || !equality.Semantic.DeepEqual(before, member.Wanted)
		if after == nil {
			continue
		}
		changes, err := diffSpecs(cmp.Or(before.Install, specWithoutCeiling(member.Target, after)), after)
		if err != nil {
			return false, err
		}
		if len(changes) == 0 {
			continue
		}
		key, err := json.Marshal(changes)
		if err != nil {
			return false, err
		}
		at, known := index[string(key)]
		if !known {
			at, index[string(key)] = len(out.Differences), len(out.Differences)
			out.Differences = append(out.Differences, Difference{Changes: changes})
		}
		out.Differences[at].Clusters = append(out.Differences[at].Clusters, member.Cluster)
	}
	slices.SortStableFunc(out.Differences, func(a, b Difference) int { return cmp.Compare(len(b.Clusters), len(a.Clusters)) })
	return touched, nil
}

// specWithoutCeiling returns the spec that a target has, or nil. A rollout's ceiling hides the maxVersion that
// was asked for, which is then taken to be the one that is wanted now.
func specWithoutCeiling(target *v1alpha1.GitOpsTarget, wanted *v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	if target == nil || target.Spec.Install == nil {
		return nil
	}
	current := *target.Spec.Install
	if current.ExactMaxVersion {
		current.Operator.MaxVersion = wanted.Operator.MaxVersion
	}
	return &current
}

func (p *planner) failures(members []rollout.Member) []Failure {
	var holds groups[v1alpha1.Hold]
	for _, member := range members {
		if member.Wanted.Hold != nil {
			holds.add(*member.Wanted.Hold, member.Cluster)
		} else if problem := p.known.Unusable(member.Target, &member.Wanted.Install.Operator); problem != nil {
			holds.add(*problem, member.Cluster)
		}
	}
	var failures []Failure
	for _, hold := range holds.keys {
		failures = append(failures, Failure{Hold: hold, Clusters: holds.clusters[hold]})
	}
	if len(members) > 0 {
		return failures
	}
	// The policy has no clusters, so check for the errors that do not depend on a cluster.
	err := p.after.Resolver.Err()
	if encoded, _ := json.Marshal(&p.after.Object.Spec); err == nil && !templates.Present(encoded) {
		var install *v1alpha1.GitOpsInstallSpec
		if install, err = p.after.Resolver.Resolve(&clusterv1.ManagedCluster{}, nil); err == nil {
			if problem := p.known.Unusable(nil, &install.Operator); problem != nil {
				return []Failure{{Hold: *problem}}
			}
		}
	}
	if err != nil {
		return []Failure{{Hold: *resolve.HoldFor(p.ref, err)}}
	}
	return nil
}

// addEffects groups the consequences for the clusters that take the change, now or once the rollout admits them.
func (p *planner) addEffects(in *rollout.Input, simulated simulation, out *Policy) error {
	_, promotes := in.Policy.Source()
	var all groups[Consequence]
	var gaps groups[string]
	for _, member := range in.Members {
		next := simulated.given[member.Cluster]
		if simulated.waiting[member.Cluster] {
			next = member.Wanted.Install
		}
		if next == nil {
			continue
		}
		m := newMove(member.Target, p.ref, next)
		var promoted operatorversion.Version
		if m.awaitsPromotion = promotes && simulated.waiting[member.Cluster]; m.awaitsPromotion {
			promoted = rollout.PromotedVersion(in.Policy, next.Operator.Track())
		}
		m.forecast = p.known.Forecast(member.Target, next, promoted)
		consequences, err := m.consequences()
		if err != nil {
			return fmt.Errorf("cluster %s: %w", member.Cluster, err)
		}
		for _, consequence := range consequences {
			all.add(consequence, member.Cluster)
		}
		if gap := m.unreported(); gap != "" {
			gaps.add(gap, member.Cluster)
		}
	}
	for _, consequence := range all.keys {
		out.Effects = append(out.Effects, Effect{Consequence: consequence, Clusters: slices.Compact(all.clusters[consequence])})
	}
	slices.SortStableFunc(out.Effects, func(a, b Effect) int { return cmp.Compare(a.Verb, b.Verb) })
	for _, gap := range gaps.keys {
		out.Notes = append(out.Notes, gap+" "+text.List(gaps.clusters[gap]))
	}
	return nil
}
