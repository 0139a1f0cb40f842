package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/manager"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// Hub is what a plan is made from.
type Hub struct {
	Manager manager.Flags
	// FeedbackAge is how old a cluster's report may be when it reaches this hub.
	FeedbackAge time.Duration
	// Attachments says which policy OCM gives to which cluster.
	Attachments attachment.Attachments
	Policies    map[v1alpha1.PolicyReference]*v1alpha1.GitOpsPolicy
	Approvals   map[v1alpha1.PolicyReference][]*v1alpha1.GitOpsApproval
	// Clusters, AddOns and Targets are keyed by the cluster's name.
	Clusters map[string]*clusterv1.ManagedCluster
	AddOns   map[string]*addonv1beta1.ManagedClusterAddOn
	Targets  map[string]*v1alpha1.GitOpsTarget
	Sets     []clusterv1beta2.ManagedClusterSet
	Bindings []clusterv1beta2.ManagedClusterSetBinding
	// ConfigMaps are those of the namespaces that [ConfigMapNamespaces] names.
	ConfigMaps []corev1.ConfigMap
	Now        time.Time
}

// ConfigMapNamespaces returns the namespaces whose ConfigMaps the plan for a proposal reads.
func ConfigMapNamespaces(hub *Hub, proposal *Proposal) []string {
	var namespaces []string
	for _, ref := range hub.affected(proposal) {
		for _, policy := range []*v1alpha1.GitOpsPolicy{hub.Policies[ref], proposal.Policies[ref]} {
			if policy != nil && hub.resolver(policy, &policy.Spec).ReadsHub() {
				namespaces = append(namespaces, ref.Namespace)
			}
		}
	}
	return slices.Compact(namespaces)
}

// affected returns the proposal's policies and those that could read its ConfigMaps, sorted.
func (h *Hub) affected(proposal *Proposal) []v1alpha1.PolicyReference {
	refs := slices.Collect(maps.Keys(proposal.Policies))
	for ref, policy := range h.Policies {
		beside := slices.ContainsFunc(proposal.ConfigMaps, func(c corev1.ConfigMap) bool { return c.Namespace == ref.Namespace })
		if proposal.Policies[ref] == nil && (len(proposal.Approvals[ref]) > 0 || beside && h.resolver(policy, &policy.Spec).ReadsHub()) {
			refs = append(refs, ref)
		}
	}
	slices.SortFunc(refs, func(a, b v1alpha1.PolicyReference) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return refs
}

func (h *Hub) resolver(policy *v1alpha1.GitOpsPolicy, spec *v1alpha1.GitOpsPolicySpec) *resolve.Resolver {
	return resolve.NewResolver(&policy.ObjectMeta, spec, h.Manager.Rules)
}

// resolvable prepares a policy, which may be nil, for the resolver. The proposed ConfigMaps replace those on the hub.
func (h *Hub) resolvable(policy *v1alpha1.GitOpsPolicy, proposed []corev1.ConfigMap) *resolve.Policy {
	if policy == nil {
		return nil
	}
	configMaps := map[string]corev1.ConfigMap{}
	for _, configMap := range slices.Concat(h.ConfigMaps, proposed) {
		if configMap.Namespace == policy.Namespace {
			configMap.UID = cmp.Or(configMaps[configMap.Name].UID, configMap.UID)
			configMaps[configMap.Name] = configMap
		}
	}
	return &resolve.Policy{
		Object:     policy,
		Scope:      resolve.NewScope(policy.Namespace, h.Manager.Namespace, attachment.BoundSets(policy.Namespace, h.Bindings, h.Sets)),
		Resolver:   h.resolver(policy, &policy.Spec),
		ConfigMaps: templates.Listed(slices.SortedFunc(maps.Values(configMaps), func(a, b corev1.ConfigMap) int { return cmp.Compare(a.Name, b.Name) })),
	}
}

// followers returns the add-ons that follow a policy, by cluster name, as they will be once OCM has
// attached it.
func (h *Hub) followers(ref v1alpha1.PolicyReference) []*addonv1beta1.ManagedClusterAddOn {
	names := slices.Concat(slices.Collect(maps.Keys(h.AddOns)), h.Attachments.Clusters())
	slices.Sort(names)
	var followers []*addonv1beta1.ManagedClusterAddOn
	for _, name := range slices.Compact(names) {
		addOn := &addonv1beta1.ManagedClusterAddOn{}
		if existing := h.AddOns[name]; existing != nil {
			addOn = existing.DeepCopy()
		}
		follows := resolve.PolicyOf(addOn)
		// OCM may attach nothing until the policy exists.
		if len(resolve.Configs(addOn, resolve.Policies)) == 0 || h.Policies[ref] == nil {
			follows = cmp.Or(h.Attachments.PolicyFor(name, addOn), follows)
		}
		if follows != ref || addOn.DeletionTimestamp != nil {
			continue
		}
		addOn.Namespace = name
		addOn.Status.ConfigReferences = []addonv1beta1.ConfigReference{{
			ConfigGroupResource: addonv1beta1.ConfigGroupResource{Group: resolve.Policies.Group, Resource: resolve.Policies.Resource},
			DesiredConfig:       &addonv1beta1.ConfigSpecHash{ConfigReferent: addonv1beta1.ConfigReferent(ref)},
		}}
		followers = append(followers, addOn)
	}
	return followers
}

// proposedHub is the hub as the manager would see it once a proposal was applied. It implements [gather.Hub].
type proposedHub struct {
	hub      *Hub
	proposal *Proposal
}

func (h proposedHub) Policy(ref v1alpha1.PolicyReference) *v1alpha1.GitOpsPolicy {
	return cmp.Or(h.proposal.Policies[ref], h.hub.Policies[ref])
}

// Rollouts returns none: a plan needs only the run in the policy's status.
func (proposedHub) Rollouts(v1alpha1.PolicyReference) []*v1alpha1.GitOpsRollout { return nil }

func (h proposedHub) Cluster(name string) *clusterv1.ManagedCluster { return h.hub.Clusters[name] }

func (h proposedHub) Target(cluster string) *v1alpha1.GitOpsTarget { return h.hub.Targets[cluster] }

func (h proposedHub) Followers(ref v1alpha1.PolicyReference) []*addonv1beta1.ManagedClusterAddOn {
	return h.hub.followers(ref)
}

// TargetsOf returns the targets that name a policy, by cluster name.
func (h proposedHub) TargetsOf(ref v1alpha1.PolicyReference) []*v1alpha1.GitOpsTarget {
	var targets []*v1alpha1.GitOpsTarget
	for _, name := range slices.Sorted(maps.Keys(h.hub.Targets)) {
		if target := h.hub.Targets[name]; target.Spec.Policy == ref {
			targets = append(targets, target)
		}
	}
	return targets
}
