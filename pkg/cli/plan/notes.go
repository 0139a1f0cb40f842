package plan

import (
	"fmt"
	"slices"

	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

func hubNotes(hub *Hub, proposal *Proposal) []string {
	var notes []string
	for _, ignored := range proposal.Ignored {
		notes = append(notes, ignored+" is left out: only GitOpsPolicies and ConfigMaps are planned")
	}
	for _, placement := range hub.Attachments.Placements {
		if placement.Object == nil {
			notes = append(notes, fmt.Sprintf("OCM attaches no policy to any cluster while the ClusterManagementAddOn lists Placement %s, which does not exist", &placement))
		}
	}
	return notes
}

func (p *planner) notes(members []rollout.Member, out *Policy) []string {
	if len(members) == 0 {
		return []string{"no cluster follows this policy: name it in the configs of the ClusterManagementAddOn or of a ManagedClusterAddOn"}
	}
	var notes, offline, behind []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	var frozen groups[string]
	for _, member := range members {
		if wanted := member.Wanted.Install; wanted != nil {
			if message := p.known.NoPatches(member.Target, &wanted.Operator); message != "" {
				frozen.add(message, member.Cluster)
			}
		}
		if !member.Online {
			offline = append(offline, member.Cluster)
		}
		if t := member.Target; t != nil && t.Spec.Hold != nil && !t.Spec.Hold.NeedsPerson() {
			behind = append(behind, member.Cluster)
		}
	}
	for _, message := range frozen.keys {
		notes = append(notes, fmt.Sprintf("no patch will reach %s: %s", text.List(frozen.clusters[message]), message))
	}
	note(len(behind) > 0, "still waiting for an earlier change, which is not among the differences: %s", text.List(behind))
	if out.Action == Unchanged {
		return notes
	}

	spec := &p.after.Object.Spec
	note(len(offline) > 0, "offline, so what the hub knows of them may be old: %s", text.List(offline))
	note(p.before != nil && paused(&p.before.Object.Spec) && !paused(spec),
		"the rollout is paused on the hub but not in the file; this plan resumes it, though kubectl apply keeps a pause that it did not set")
	for _, placement := range p.hub.Attachments.Placements {
		strategy := placement.RolloutStrategy.Type
		note(out.Action == Create && strategy != "" && strategy != clusterv1alpha1.All && slices.Contains(placement.Policies, p.ref),
			"OCM may take longer to attach the new policy: Placement %s has the rolloutStrategy %s", &placement, strategy)
	}
	own := spec.Objects.SyncPolicy
	note(own != "" && p.hub.Manager.Rules.SyncPolicy(own) != own,
		"the manager's flags overrule objects.syncPolicy %s with %s", own, p.hub.Manager.Rules.SyncPolicy(own))
	note(!spec.Enforced(), "the policy only informs, so the agents change nothing on their clusters")
	note(slices.ContainsFunc(out.Effects, func(e Effect) bool { return e.Verb == Prune }),
		"an agent prunes only what it created, and keeps what the cluster still needs")
	note(spec.Operator.HandedBack(), "the operator is Unmanaged, so the agents install, approve and configure nothing for it; they keep the rest of the policy")
	note(len(out.Effects) > 0 && len(spec.MaintenanceWindows) > 0, "upgrades and restarts wait for a maintenance window")
	note(len(out.Effects) > 0, "the hub knows only each agent's last report: not the hops on the way to a version, or whether pods fit their nodes")
	return notes
}

func paused(spec *v1alpha1.GitOpsPolicySpec) bool { return spec.Rollout != nil && spec.Rollout.Paused }
