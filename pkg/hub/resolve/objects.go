package resolve

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/jsonvalue"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// ErrKindNotAllowed is the cause of the error for an item whose kind the hub's admin has not allowed.
var ErrKindNotAllowed = errors.New("the kind is not allowed")

// ObjectRules is what the hub's admin has decided about the objects of every policy.
type ObjectRules struct {
	// Kinds are the kinds that items may have.
	Kinds kinds.List
	// Policy is the sync policy. Empty means sync.
	Policy v1alpha1.SyncPolicy
	// PolicyOverride lets a GitOpsPolicy choose its own sync policy, even a wider one.
	PolicyOverride bool
}

// DefaultObjectRules returns the rules of a manager that was given no flags.
func DefaultObjectRules() ObjectRules {
	return ObjectRules{Kinds: kinds.Defaults(), PolicyOverride: true}
}

// SyncPolicy returns the sync policy that applies to a GitOpsPolicy, given its own, if any.
func (r ObjectRules) SyncPolicy(own v1alpha1.SyncPolicy) v1alpha1.SyncPolicy {
	if r.PolicyOverride && own != "" {
		return own
	}
	return cmp.Or(r.Policy, v1alpha1.SyncPolicySync)
}

// apply puts objects into the form in which clusters get them, and refuses kinds that are not allowed.
// The kind of an item that has a template is checked once that is resolved.
func (r ObjectRules) apply(objects *v1alpha1.Objects) error {
	// The default is left out, so that it has no part in a revision. Any other stays even with no
	// items, since it decides whether the last of them are pruned.
	if objects.SyncPolicy = r.SyncPolicy(objects.SyncPolicy); objects.SyncPolicy == v1alpha1.SyncPolicySync {
		objects.SyncPolicy = ""
	}
	if len(objects.Items) == 0 {
		objects.Items = nil
	}
	for i := range objects.Items {
		item, kind, err := canonicalItem(objects.Items[i])
		if err == nil && !templates.Present(item.Raw) {
			err = r.checkKind(kind)
		}
		if err != nil {
			return fmt.Errorf("spec.objects.items[%d]: %w", i, err)
		}
		objects.Items[i] = item
	}
	return nil
}

// checkKind passes a malformed kind, which package validation describes.
func (r ObjectRules) checkKind(kind schema.GroupVersionKind) error {
	if kind.Version == "" || kind.Kind == "" || r.Kinds.Has(kind.GroupKind()) {
		return nil
	}
	return fmt.Errorf("%w: remove the item, or have the hub's admin add %.512s to the chart's objects.allowedKinds (now %s)",
		ErrKindNotAllowed, kind.GroupKind(), cmp.Or(r.Kinds.String(), "empty"))
}

// canonicalItem encodes an item as the API server would return it.
func canonicalItem(item runtime.RawExtension) (runtime.RawExtension, schema.GroupVersionKind, error) {
	var object unstructured.Unstructured
	encoded, err := item.MarshalJSON()
	if err == nil {
		err = utiljson.Unmarshal(encoded, &object.Object)
	}
	if err != nil {
		return item, schema.GroupVersionKind{}, fmt.Errorf("must be an object: %w", err)
	}
	jsonvalue.DropNulls(object.Object)
	encoded, err = json.Marshal(object.Object)
	return runtime.RawExtension{Raw: encoded}, object.GroupVersionKind(), err
}
