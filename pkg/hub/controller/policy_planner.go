package controller

import (
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

// wholePlanner takes the clusters that changed, and has [rollout.Decide] decide about all of them.
type wholePlanner struct {
	members, departed map[string]rollout.Member
	sourceTargets     map[string]*v1alpha1.GitOpsTarget
}

func newWholePlanner() *wholePlanner {
	return &wholePlanner{members: map[string]rollout.Member{}, departed: map[string]rollout.Member{}, sourceTargets: map[string]*v1alpha1.GitOpsTarget{}}
}

func (p *wholePlanner) step(in *rollout.Input, removed, sourceRemoved []string) rollout.Outcome {
	for _, m := range in.Members {
		p.members[m.Cluster] = m
		delete(p.departed, m.Cluster)
	}
	for _, m := range in.Departed {
		p.departed[m.Cluster] = m
		delete(p.members, m.Cluster)
	}
	for _, cluster := range removed {
		delete(p.members, cluster)
		delete(p.departed, cluster)
	}
	for _, target := range in.Source.Targets {
		p.sourceTargets[target.Namespace] = target
	}
	for _, cluster := range sourceRemoved {
		delete(p.sourceTargets, cluster)
	}
	in.Members, in.Departed, in.Source.Targets = valuesByKey(p.members), valuesByKey(p.departed), valuesByKey(p.sourceTargets)
	return rollout.Decide(in)
}

func valuesByKey[T any](m map[string]T) []T {
	values := make([]T, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
