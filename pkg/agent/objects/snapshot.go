// Package objects applies the items of a policy's spec.objects, and prunes the objects of items that were removed.
package objects

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/jsonvalue"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// The kinds that have special rules for pruning or restarts.
var (
	NamespaceKind = schema.GroupKind{Kind: "Namespace"}
	ArgoCDKind    = foreign.ArgoCDKind.GroupKind()

	configMapKind      = schema.GroupKind{Kind: "ConfigMap"}
	projectKind        = schema.GroupKind{Group: "argoproj.io", Kind: "AppProject"}
	applicationKind    = schema.GroupKind{Group: "argoproj.io", Kind: "Application"}
	applicationSetKind = schema.GroupKind{Group: "argoproj.io", Kind: "ApplicationSet"}
	serviceKind        = foreign.GitopsServiceKind.GroupKind()
	crdKind            = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
)

// defaultInstance is the ArgoCD that OpenShift GitOps creates.
var defaultInstance = ID{ArgoCDKind, v1alpha1.DefaultArgoCD, v1alpha1.DefaultArgoCD}

// Snapshot is the input of [Decide].
type Snapshot struct {
	Allowed kinds.List
	Items   []Item
	// Labelled are the objects that have [CreatedForItemLabel], whoever put it there.
	Labelled []*metav1.PartialObjectMetadata
	// Dependents names, for each Namespace or ArgoCD in [Snapshot.Leftovers], the objects that its deletion would
	// harm. A leftover with no entry could not be checked, and is kept.
	Dependents map[ID][]string
	// Operator is nil if the operator's state could not be read.
	Operator *Operator
	// Instances are keyed by namespace. Only the namespaces in [Decision.NeedsInstances] have to be present.
	Instances map[string][]*Instance
	Window    window.State

	// WaitingSince is when items began to wait, or Now.
	WaitingSince time.Time
	Now          time.Time
	Patience     time.Duration
}

// Operator is the state of the GitOps operator.
type Operator struct {
	Namespace string
	Ready     bool
	// CreatesDefaultInstance is true if it makes the default ArgoCD by itself.
	CreatesDefaultInstance bool
}

// Item is a manifest of the policy, and what the cluster has for it.
type Item struct {
	Manifest *unstructured.Unstructured
	// Cascade is the item's [v1alpha1.PruneCascadeAnnotation], which is removed from Manifest.
	Cascade bool
	// API is how the cluster serves the manifest's kind.
	API API
	// Live is the object, with its managed fields, or nil if there is none.
	Live *unstructured.Unstructured
	// Existed is true if the object has existed at some time while the policy listed the item.
	Existed bool
	// NamespaceActive is true if the item's namespace exists and is not terminating. It is set only if Live is nil.
	NamespaceActive bool
	// Err is why the cluster could not be read.
	Err error
}

// API is how a cluster serves a kind. The zero value means that the kind is not served.
type API struct {
	// Versions begin with the preferred one.
	Versions   []string
	Namespaced bool
	// Custom is true for the kind of a CRD.
	Custom bool
}

// ID identifies an object, at whichever version it is read.
type ID struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// IDOf returns the ID of an object that knows its kind.
func IDOf(obj action.Object) ID {
	return ID{obj.GetObjectKind().GroupVersionKind().GroupKind(), obj.GetNamespace(), obj.GetName()}
}

// String names the object in a message.
func (id ID) String() string {
	if id.Namespace == "" {
		return id.Kind.Kind + " " + id.Name
	}
	return id.Kind.Kind + " " + id.Namespace + "/" + id.Name
}

// Parse returns the items of a valid spec. A null field is treated as absent.
func Parse(manifests []runtime.RawExtension) ([]Item, error) {
	items := make([]Item, len(manifests))
	for i, raw := range manifests {
		var content map[string]any
		if err := json.Unmarshal(raw.Raw, &content); err != nil {
			return nil, fmt.Errorf("reading spec.objects.items[%d]: %w", i, err)
		}
		jsonvalue.DropNulls(content)
		delete(content, "status")
		manifest := &unstructured.Unstructured{Object: content}
		annotations := manifest.GetAnnotations()
		if value, found := annotations[v1alpha1.PruneCascadeAnnotation]; found {
			items[i].Cascade = value == "true"
			unstructured.RemoveNestedField(content, "metadata", "annotations", v1alpha1.PruneCascadeAnnotation)
			if len(annotations) == 1 {
				manifest.SetAnnotations(nil)
			}
		}
		items[i].Manifest = manifest
	}
	return items, nil
}
