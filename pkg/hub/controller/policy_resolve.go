package controller

import (
	"context"
	"maps"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const (
	// resolveSlice is how long one pass resolves clusters for.
	resolveSlice = 250 * time.Millisecond
	// parallelResolves bounds the policies that run templates at once, and so the memory that those take.
	parallelResolves = 4
	// resolveTurnTimeout is how long a pass waits for its turn to resolve, before it goes on without.
	resolveTurnTimeout = time.Second

	// listPatience is how long the first list of a namespace's ConfigMaps may take before the policy's
	// clusters are told that they wait for it.
	listPatience = 15 * time.Second
	// listPoll is how often the list is checked on, since an empty one brings no event.
	listPoll = 200 * time.Millisecond
	// lateListPoll takes its place after listPatience.
	lateListPoll = 5 * time.Second
)

// policyResolver keeps a policy's Resolver from pass to pass, with the ConfigMaps that its templates read.
type policyResolver struct {
	// resolver is nil if the policy does not exist, and inputs is what it was made from.
	resolver *resolve.Resolver
	inputs   resolverInputs
	// configMaps is nil unless the templates read the hub.
	configMaps *configMapView
}

// resolverInputs leaves out the rollout, its record and valid freezes, so that a pause, a failure or a freeze runs no template again.
type resolverInputs struct {
	metadata metav1.ObjectMeta
	spec     v1alpha1.GitOpsPolicySpec
}

func inputsOf(policy *v1alpha1.GitOpsPolicy) resolverInputs {
	inputs := resolverInputs{metadata: metav1.ObjectMeta{UID: policy.UID, Labels: policy.Labels, Annotations: map[string]string{}}, spec: policy.Spec}
	maps.Copy(inputs.metadata.Annotations, policy.Annotations)
	delete(inputs.metadata.Annotations, v1alpha1.RolloutRecordAnnotation)
	inputs.spec.Rollout, inputs.spec.HistoryLimit = nil, nil
	if resolve.CheckFreezes(inputs.spec.Freezes) == nil {
		inputs.spec.Freezes = nil
	}
	return inputs
}

// prepare sets the Resolver of a policy, which may be nil, and watches its ConfigMaps for as long as it needs
// them. It reports whether every cluster may now resolve differently.
func (p *policyResolver) prepare(
	ref v1alpha1.PolicyReference, policy *resolve.Policy, rules resolve.ObjectRules, watches configMapWatches,
) (changed bool, err error) {
	if policy == nil {
		*p = policyResolver{}
		watches.Release(ref)
		return false, nil
	}
	if changed = p.resolver == nil || !reflect.DeepEqual(p.inputs, inputsOf(policy.Object)); changed {
		p.resolver = resolve.NewResolver(&policy.Object.ObjectMeta, &policy.Object.Spec, rules)
		p.inputs = inputsOf(policy.Object.DeepCopy())
	}
	policy.Resolver = p.resolver
	if !p.resolver.ReadsHub() {
		p.configMaps = nil
		watches.Release(ref)
		return changed, nil
	}
	if p.configMaps == nil {
		watched, err := watches.Acquire(ref)
		if err != nil {
			return changed, err
		}
		p.configMaps = newConfigMapView(watched)
	}
	justListed := p.configMaps.noteSynced()
	return changed || justListed, nil
}

// resolve returns what a policy, which may be nil, wants for a cluster. Unless runTemplates is set, that is
// the hold WaitingToResolve for a cluster whose result is not known.
func (p *policyResolver) resolve(
	policy *resolve.Policy, addOn *addonv1beta1.ManagedClusterAddOn, cluster *clusterv1.ManagedCluster, runTemplates bool,
) resolve.Result {
	if policy != nil {
		policy.KnownOnly = !runTemplates
		if p.configMaps != nil {
			policy.ConfigMaps = p.configMaps.readBy(addOn.Namespace)
		}
	}
	return resolve.Cluster(policy, addOn, cluster, time.Now())
}

func (p *policyResolver) forget(cluster string) {
	if p.resolver != nil {
		p.resolver.Forget(cluster)
	}
}

// forgetReaders is called before all clusters are read again.
func (p *policyResolver) forgetReaders() {
	if p.configMaps != nil {
		p.configMaps.reset()
	}
}

// resolveSome resolves clusters for one slice of time. It returns when it should be called again, or zero.
func (r *policyReconciler) resolveSome(ctx context.Context, s *policyState, policy *resolve.Policy) time.Duration {
	var poll time.Duration
	if view := s.resolver.configMaps; view != nil && !view.synced {
		if time.Since(view.started) < listPatience {
			return listPoll
		}
		poll = lateListPoll
	}
	m := s.members
	if len(m.unresolved) == 0 {
		return poll
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTurnTimeout)
	defer cancel()
	if r.resolveSlots.Acquire(ctx, 1) == nil {
		defer r.resolveSlots.Release(1)
		for start := time.Now(); len(m.unresolved) > 0 && time.Since(start) < resolveSlice; {
			m.resolveNext(policy)
		}
	}
	if len(m.unresolved) > 0 {
		return immediately
	}
	return poll
}
