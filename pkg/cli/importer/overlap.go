package importer

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
)

// Every Policy that selects a cluster applies to it, but a cluster follows only one GitOpsPolicy. This file tells
// which placements choose the same clusters, and which may have some in common.

// reach is the clusters that a placement may choose.
type reach struct {
	namespace string
	// setsKnown is false if the placement chooses from all that are bound to the namespace, and the input does not say which.
	setsKnown, global bool
	// predicates are alternatives.
	predicates [][]metav1.LabelSelectorRequirement
}

// predicates returns the selectors in one form and order, so that two spellings of one selector are equal.
func (p *placement) predicates() (all [][]metav1.LabelSelectorRequirement) {
	for _, predicate := range p.spec.Predicates {
		selector := predicate.RequiredClusterSelector
		var requirements []metav1.LabelSelectorRequirement
		require := func(key string, operator metav1.LabelSelectorOperator, values ...string) {
			requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: slices.Sorted(slices.Values(values))})
		}
		for key, value := range selector.LabelSelector.MatchLabels {
			require("label "+key, metav1.LabelSelectorOpIn, value)
		}
		for _, r := range selector.LabelSelector.MatchExpressions {
			require("label "+r.Key, r.Operator, r.Values...)
		}
		for _, r := range selector.ClaimSelector.MatchExpressions {
			require("claim "+r.Key, r.Operator, r.Values...)
		}
		for _, expression := range selector.CelSelector.CelExpressions {
			require("expression "+expression, metav1.LabelSelectorOpExists)
		}
		all = append(all, sortedByText(requirements))
	}
	if len(all) == 0 {
		all = append(all, nil)
	}
	return sortedByText(all)
}

func sortedByText[T any](list []T) []T {
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return list
}

// reachOf takes a cluster set to be the clusters with its label, as it is by default, except for the global one.
func (pl *placementIndex) reachOf(p *policy) (all []reach) {
	references, _ := pl.of(p)
	for _, ref := range references {
		known := pl.placements[ref]
		if known == nil || p.disabled {
			continue
		}
		sets := known.spec.ClusterSets
		if len(sets) == 0 {
			sets = pl.boundSets[ref.namespace]
		}
		r := reach{ref.namespace, len(sets) > 0, known.rule || slices.Contains(sets, globalSet), known.predicates()}
		for i := range r.predicates {
			if r.setsKnown && !r.global {
				inSets := metav1.LabelSelectorRequirement{Key: "label " + clusterv1beta2.ClusterSetLabel, Operator: metav1.LabelSelectorOpIn, Values: sets}
				r.predicates[i] = append(r.predicates[i], inSets)
			}
		}
		all = append(all, r)
	}
	return all
}

// meets reports whether two placements may choose the same cluster. Two namespaces are taken to have different sets,
// unless the input shows otherwise.
func (a reach) meets(b reach) bool {
	shareSet := a.global || b.global || a.setsKnown && b.setsKnown || a.namespace == b.namespace
	return shareSet && anyPair(a.predicates, b.predicates, func(x, y []metav1.LabelSelectorRequirement) bool {
		return !anyPair(x, y, excludes) && !anyPair(y, x, excludes)
	})
}

// excludes reports whether a cluster that meets a cannot meet b.
func excludes(a, b metav1.LabelSelectorRequirement) bool {
	switch {
	case a.Key != b.Key:
		return false
	case b.Operator == metav1.LabelSelectorOpDoesNotExist:
		return a.Operator == metav1.LabelSelectorOpIn || a.Operator == metav1.LabelSelectorOpExists
	case a.Operator != metav1.LabelSelectorOpIn || b.Operator == metav1.LabelSelectorOpExists:
		return false
	}
	return !slices.ContainsFunc(a.Values, func(value string) bool {
		return slices.Contains(b.Values, value) == (b.Operator == metav1.LabelSelectorOpIn)
	})
}

func anyPair[T any](a, b []T, match func(T, T) bool) bool {
	return slices.ContainsFunc(a, func(x T) bool { return slices.ContainsFunc(b, func(y T) bool { return match(x, y) }) })
}

// findRivals gives each group that is about the operator another that may share its clusters, and prefers one that enforces.
func (pl *placementIndex) findRivals(groups []*group) {
	reaches, enforces := make([][]reach, len(groups)), make([]bool, len(groups))
	for i, g := range groups {
		if slices.ContainsFunc(g.policies, func(p *policy) bool { return p.has(func(e *entry) bool { return e.operator }) }) {
			reaches[i], enforces[i] = pl.reachOf(g.policies[0]), g.enforcesOperator()
		}
	}
	for i, g := range groups {
		for j, other := range groups {
			if i != j && (g.rival == nil || enforces[j]) && anyPair(reaches[i], reaches[j], reach.meets) {
				if g.rival = other; enforces[j] {
					break
				}
			}
		}
	}
}

func (g *group) enforcesOperator() bool {
	return slices.ContainsFunc(g.policies, func(p *policy) bool { return p.has((*entry).enforcesOperator) })
}

// noteOtherPolicies says how policies outside the conversion bear on its clusters.
func (c *conversion) noteOtherPolicies(g *group) {
	if g.patch != nil {
		c.note(c.main.remark(Informs, "the policy %s may change the Subscription on some of its clusters, in a way that is not converted", g.patch.key))
	}
	if g.rival == nil {
		return
	}
	kind := NotConverted
	if g.enforcesOperator() && g.rival.enforcesOperator() {
		kind = Informs
	}
	c.attached = false
	c.note(c.main.remark(kind, "the policy %s may select some of the same clusters, and a cluster follows only one GitOpsPolicy: make their placements exclude each other",
		g.rival.policies[0].key))
}
