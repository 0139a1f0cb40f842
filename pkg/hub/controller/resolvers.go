package controller

import (
	"maps"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

const (
	// listPatience is how long a policy is put off while its ConfigMaps are first listed. To hold its
	// clusters at once would write every target twice on each restart.
	listPatience = 15 * time.Second
	// listPoll is how often the list is checked on, since an empty one brings no event.
	listPoll = 200 * time.Millisecond
	// lateListPoll takes its place once the clusters are held.
	lateListPoll = 5 * time.Second
)

// resolvers keeps each policy's Resolver from pass to pass, and the watch that its templates need.
// Only the policy loop's one worker uses it.
type resolvers struct {
	rules   resolve.ObjectRules
	watches *store.ConfigMapWatches
	kept    map[v1alpha1.PolicyReference]keptResolver
}

// keptResolver is a Resolver, and what it was made from.
type keptResolver struct {
	resolver            *resolve.Resolver
	specHash            string
	labels, annotations map[string]string
}

// equip sets a policy's Resolver and ConfigMaps. It returns the latter, which are nil if the policy
// needs none. A nil policy gives up what it had.
func (r *resolvers) equip(ref v1alpha1.PolicyReference, policy *resolve.Policy) (*store.ConfigMaps, error) {
	if policy == nil {
		delete(r.kept, ref)
		r.watches.Release(ref)
		return nil, nil
	}
	object := policy.Object
	annotations := maps.Clone(object.Annotations)
	delete(annotations, v1alpha1.RolloutRecordAnnotation)
	k, ok := r.kept[ref]
	if !ok || k.specHash != policy.SpecHash || !maps.Equal(k.labels, object.Labels) || !maps.Equal(k.annotations, annotations) {
		k = keptResolver{
			resolver: resolve.NewResolver(&object.ObjectMeta, &object.Spec, r.rules),
			specHash: policy.SpecHash, labels: maps.Clone(object.Labels), annotations: annotations,
		}
		r.kept[ref] = k
	}
	policy.Resolver = k.resolver
	if !k.resolver.ReadsHub() {
		r.watches.Release(ref)
		return nil, nil
	}
	configMaps, err := r.watches.Acquire(ref)
	if err != nil {
		return nil, err
	}
	policy.ConfigMaps = configMaps
	return configMaps, nil
}
