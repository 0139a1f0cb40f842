// Package attachment says which policy a cluster follows, and which cluster sets a policy may reach.
package attachment

import (
	"slices"

	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// Attachments is what the ClusterManagementAddOn asks for.
type Attachments struct {
	// Defaults are the policies in its defaultConfigs.
	Defaults []v1alpha1.PolicyReference
	// Placements are those of its install strategy, in order.
	Placements []Placement
}

// Placement is an entry of the install strategy.
type Placement struct {
	addonv1beta1.PlacementStrategy
	// Object is nil if the Placement does not exist.
	Object *clusterv1beta1.Placement
	// Policies are its own, or else the defaults.
	Policies []v1alpha1.PolicyReference
	// Clusters are those that it selects, sorted.
	Clusters []string
}

// String returns the Placement's namespace and name.
func (p *Placement) String() string { return p.Namespace + "/" + p.Name }

// New joins a ClusterManagementAddOn, which may be nil, with the hub's Placements and their decisions.
func New(addOn *addonv1beta1.ClusterManagementAddOn, placements []clusterv1beta1.Placement, decisions []clusterv1beta1.PlacementDecision) Attachments {
	if addOn == nil {
		return Attachments{}
	}
	a := Attachments{Defaults: Policies(addOn.Spec.DefaultConfigs)}
	if addOn.Spec.InstallStrategy.Type != addonv1beta1.AddonInstallStrategyPlacements {
		return a
	}
	for _, strategy := range addOn.Spec.InstallStrategy.Placements {
		p := Placement{PlacementStrategy: strategy, Policies: Policies(strategy.Configs)}
		if len(p.Policies) == 0 {
			p.Policies = a.Defaults
		}
		if i := slices.IndexFunc(placements, func(o clusterv1beta1.Placement) bool { return o.Namespace == p.Namespace && o.Name == p.Name }); i >= 0 {
			p.Object = &placements[i]
		}
		for _, decision := range decisions {
			if decision.Namespace == p.Namespace && decision.Labels[clusterv1beta1.PlacementLabel] == p.Name {
				for _, cluster := range decision.Status.Decisions {
					p.Clusters = append(p.Clusters, cluster.ClusterName)
				}
			}
		}
		slices.Sort(p.Clusters)
		a.Placements = append(a.Placements, p)
	}
	return a
}

// Policies returns the GitOpsPolicies among some configs.
func Policies(configs []addonv1beta1.AddOnConfig) []v1alpha1.PolicyReference {
	var policies []v1alpha1.PolicyReference
	for _, config := range configs {
		named := config.Name != "" && config.Name != addonv1beta1.ReservedNoDefaultConfigName
		if named && config.Group == resolve.Policies.Group && config.Resource == resolve.Policies.Resource {
			policies = append(policies, v1alpha1.PolicyReference(config.ConfigReferent))
		}
	}
	return policies
}

// Clusters returns those that any Placement selects, sorted.
func (a *Attachments) Clusters() []string {
	var clusters []string
	for _, p := range a.Placements {
		clusters = append(clusters, p.Clusters...)
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

// Selecting returns the Placements that select a cluster. The last one decides its policy.
func (a *Attachments) Selecting(cluster string) []*Placement {
	var selecting []*Placement
	for i := range a.Placements {
		if _, found := slices.BinarySearch(a.Placements[i].Clusters, cluster); found {
			selecting = append(selecting, &a.Placements[i])
		}
	}
	return selecting
}

// PolicyFor applies OCM's precedence: the add-on's own configs, the last Placement, the defaults.
// The result is zero unless that gives exactly one policy.
func (a *Attachments) PolicyFor(cluster string, addOn *addonv1beta1.ManagedClusterAddOn) v1alpha1.PolicyReference {
	policies := a.Defaults
	if own := Policies(addOn.Spec.Configs); len(own) > 0 {
		policies = own
	} else if selecting := a.Selecting(cluster); len(selecting) > 0 {
		policies = selecting[len(selecting)-1].Policies
	}
	if len(policies) != 1 {
		return v1alpha1.PolicyReference{}
	}
	return policies[0]
}

// BoundSets returns the cluster sets that are bound to a namespace.
func BoundSets(namespace string, bindings []clusterv1beta2.ManagedClusterSetBinding, sets []clusterv1beta2.ManagedClusterSet) []*clusterv1beta2.ManagedClusterSet {
	var bound []*clusterv1beta2.ManagedClusterSet
	for i := range sets {
		if slices.ContainsFunc(bindings, func(b clusterv1beta2.ManagedClusterSetBinding) bool {
			return b.Namespace == namespace && b.Spec.ClusterSet == sets[i].Name
		}) {
			bound = append(bound, &sets[i])
		}
	}
	return bound
}
