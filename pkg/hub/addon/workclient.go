package addon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	workclient "open-cluster-management.io/api/client/work/clientset/versioned"
	workv1client "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	worklisters "open-cluster-management.io/api/client/work/listers/work/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// workClient is the client that addon-framework writes the agents' works with. It puts the namespace
// of the agent's Deployment into the feedback rule for it.
//
// The framework gives every cluster the same rules, but a deployment config can move the agent, and
// the work agent of OCM 0.15 knows no wildcard for a namespace.
type workClient struct {
	workclient.Interface

	cache worklisters.ManifestWorkLister
}

func (c workClient) WorkV1() workv1client.WorkV1Interface {
	return workV1Client{c.Interface.WorkV1(), c.cache}
}

type workV1Client struct {
	workv1client.WorkV1Interface

	cache worklisters.ManifestWorkLister
}

func (c workV1Client) ManifestWorks(cluster string) workv1client.ManifestWorkInterface {
	return clusterWorks{c.WorkV1Interface.ManifestWorks(cluster), c.cache.ManifestWorks(cluster)}
}

type clusterWorks struct {
	workv1client.ManifestWorkInterface

	cache worklisters.ManifestWorkNamespaceLister
}

func (w clusterWorks) Create(ctx context.Context, work *workv1.ManifestWork, opts metav1.CreateOptions) (*workv1.ManifestWork, error) {
	corrected := *work
	corrected.Spec.ManifestConfigs = rulesFor(&work.Spec)
	return w.ManifestWorkInterface.Create(ctx, &corrected, opts)
}

// Patch takes the framework's merge patch against the cached work. It sends nothing if the rule's
// namespace was the only difference.
func (w clusterWorks) Patch(ctx context.Context, name string, kind types.PatchType, patch []byte, opts metav1.PatchOptions, subresources ...string,
) (*workv1.ManifestWork, error) {
	existing, err := w.cache.Get(name)
	if err != nil {
		return nil, err
	}
	patch, err = correctPatch(patch, &existing.Spec)
	if err != nil {
		return nil, fmt.Errorf("correcting the feedback rule of ManifestWork %s: %w", name, err)
	}
	if patch == nil {
		return existing.DeepCopy(), nil
	}
	return w.ManifestWorkInterface.Patch(ctx, name, kind, patch, opts, subresources...)
}

// correctPatch returns a merge patch that leaves the work with the right rules, or nil if it would change nothing.
func correctPatch(data []byte, existing *workv1.ManifestWorkSpec) ([]byte, error) {
	patch := struct {
		Metadata map[string]json.RawMessage `json:"metadata,omitempty"`
		Spec     map[string]json.RawMessage `json:"spec,omitempty"`
	}{Spec: map[string]json.RawMessage{}}
	var changed workv1.ManifestWork
	if err := errors.Join(json.Unmarshal(data, &patch), json.Unmarshal(data, &changed)); err != nil {
		return nil, err
	}
	if patch.Spec["workload"] == nil {
		changed.Spec.Workload = existing.Workload
	}
	if patch.Spec["manifestConfigs"] == nil {
		changed.Spec.ManifestConfigs = existing.ManifestConfigs
	}
	delete(patch.Spec, "manifestConfigs")
	if rules := rulesFor(&changed.Spec); !equality.Semantic.DeepEqual(rules, existing.ManifestConfigs) {
		var err error
		if patch.Spec["manifestConfigs"], err = json.Marshal(rules); err != nil {
			return nil, err
		}
	}
	changesMetadata := false
	for key := range patch.Metadata {
		// Those two are preconditions.
		changesMetadata = changesMetadata || key != "uid" && key != "resourceVersion"
	}
	if len(patch.Spec) == 0 && !changesMetadata {
		return nil, nil
	}
	return json.Marshal(patch)
}

// rulesFor returns a copy of a work's rules, in which the agent's names the namespace of its Deployment.
func rulesFor(spec *workv1.ManifestWorkSpec) []workv1.ManifestConfigOption {
	rules := slices.Clone(spec.ManifestConfigs)
	// The Deployment comes after the large manifests.
	for _, manifest := range slices.Backward(spec.Workload.Manifests) {
		var object metav1.PartialObjectMetadata
		if json.Unmarshal(manifest.Raw, &object) != nil || object.Kind != "Deployment" || object.Name != feedback.AgentID.Name {
			continue
		}
		for i := range rules {
			if id := &rules[i].ResourceIdentifier; id.Resource == feedback.AgentID.Resource && id.Name == object.Name {
				id.Namespace = object.Namespace
			}
		}
		break
	}
	return rules
}
