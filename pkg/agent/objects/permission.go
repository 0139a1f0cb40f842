package objects

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// PermissionAnnotation holds a [permission] as JSON, on each object that was created for an item.
const PermissionAnnotation = v1alpha1.Group + "/prune-permission"

var permissionPath = fieldpath.MakePathOrDie("metadata", "annotations", PermissionAnnotation)

// permission is what the last spec that listed an object allowed. The spec that drops the item
// cannot say that, since it may be another policy's, or have lost its syncPolicy with its items.
type permission struct {
	// Policy is the spec's policy, which is empty for a GitOpsInstall that was written by hand.
	Policy string `json:"policy,omitempty"`
	// Prune is true if the object may be deleted.
	Prune bool `json:"prune"`
	// Cascade is true if that holds although other objects go with it.
	Cascade bool `json:"cascade,omitempty"`
}

// permissionOf returns an object's record. One that cannot be read counts as none.
func permissionOf(obj metav1.Object) (granted permission, found bool) {
	if json.Unmarshal([]byte(obj.GetAnnotations()[PermissionAnnotation]), &granted) != nil {
		return permission{}, false
	}
	return granted, true
}

func (granted permission) writeTo(obj metav1.Object) {
	// A string and two booleans can always be encoded.
	encoded, _ := json.Marshal(granted)
	annotate(obj, PermissionAnnotation, string(encoded))
}

func (p *planner) allowsDeletion() bool {
	return p.policy == v1alpha1.SyncPolicySync || p.policy == v1alpha1.SyncPolicyCreateDelete
}

// policyKnown is false for a spec from a hub that has not said which policy it is of. Two such specs
// could be of different ones.
func (p *planner) policyKnown() bool { return p.spec.Policy != "" || p.spec.Revision == "" }

// permissionFor returns what the present spec allows for an item's object.
func (p *planner) permissionFor(item *Item) permission {
	prune := p.allowsDeletion() && p.policyKnown()
	return permission{Policy: p.spec.Policy, Prune: prune, Cascade: prune && item.Cascade}
}

// recordPermission brings the record on an item's object up to date, and reports whether that takes a
// write. It is a patch of its own, so that it also reaches an object that may not be updated.
func (p *planner) recordPermission(item *Item) bool {
	var obj action.Object = item.Live
	if item.Live == nil {
		// The object may be there although the item cannot be read, as at a wrong apiVersion.
		at := slices.IndexFunc(p.Labelled, func(l *metav1.PartialObjectMetadata) bool { return IDOf(l) == IDOf(item.Manifest) })
		if at < 0 || item.Readable() && item.Err == nil {
			return false
		}
		obj = p.Labelled[at]
	}
	want := p.permissionFor(item)
	if have, found := permissionOf(obj); found && have == want || !p.spec.Enforced() || obj.GetDeletionTimestamp() != nil || !created(obj) {
		return false
	}
	return p.rewritePermission(obj, want)
}

// rewritePermission reports whether it makes the write. Taking a permission away waits for nothing.
func (p *planner) rewritePermission(obj action.Object, granted permission) bool {
	after, ok := obj.DeepCopyObject().(action.Object)
	if !ok {
		return false
	}
	granted.writeTo(after)
	act := action.Patch(obj, after, "record whether %s may be pruned", IDOf(obj)).AsBookkeeping()
	if have, _ := permissionOf(obj); have.Prune && !granted.Prune {
		p.do(act)
		return true
	}
	return p.keepRecord(obj, act)
}

// withdrawPermission keeps a leftover for good if the present spec may not delete it. Otherwise a
// later spec could, such as one that has lost its syncPolicy, or that of the first policy again.
func (p *planner) withdrawPermission(obj *metav1.PartialObjectMetadata) {
	if granted, _ := permissionOf(obj); granted.Prune && p.spec.Enforced() && p.forbids(obj) != "" {
		p.rewritePermission(obj, permission{Policy: granted.Policy})
	}
}

// mayYetGo reports whether a later spec, or a change on the cluster, could still let a leftover be pruned.
func (p *planner) mayYetGo(obj *metav1.PartialObjectMetadata) bool {
	granted, _ := permissionOf(obj)
	withdrawn := p.spec.Enforced() && p.forbids(obj) != ""
	return granted.Prune && !withdrawn && granted.Policy == p.spec.Policy && (granted.Cascade || cascade(obj) == "") && IDOf(obj).Kind != crdKind
}

// forbids says why the record and the present spec do not both allow a deletion, or returns "".
func (p *planner) forbids(obj metav1.Object) string {
	switch granted, found := permissionOf(obj); {
	case !p.allowsDeletion():
		return "syncPolicy " + string(p.policy) + " allows no deletion"
	case !found:
		return "it has no record that it may be pruned"
	case !p.policyKnown():
		return "the hub has not said which policy the cluster follows"
	case granted.Policy != p.spec.Policy && granted.Policy != "":
		return "it was applied for GitOpsPolicy " + granted.Policy
	case granted.Policy != p.spec.Policy:
		return "it was not applied for this policy"
	case !granted.Prune:
		return "deletion was not allowed when it was last applied, or when it left the policy"
	}
	return ""
}

// standalone are the kinds whose deletion is known to take nothing of a user's with it.
var standalone = []schema.GroupKind{
	configMapKind, projectKind,
	{Kind: "LimitRange"}, {Kind: "ResourceQuota"},
	{Group: "autoscaling.openshift.io", Kind: "ClusterAutoscaler"},
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"},
	{Group: "operators.coreos.com", Kind: "CatalogSource"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}, {Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, {Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"},
}

// cascade says what would be deleted with an object, or returns "". The agent cannot list most kinds,
// so it takes no Namespace for empty, and no kind that it does not know for harmless.
func cascade(obj action.Object) string {
	switch kind := IDOf(obj).Kind; {
	case slices.Contains(standalone, kind):
		return ""
	case kind == NamespaceKind:
		return "everything in it"
	case kind == ArgoCDKind:
		return "its workloads and Secrets"
	case kind == applicationSetKind:
		return "its Applications"
	case kind != applicationKind:
		return "whatever depends on it"
	case slices.ContainsFunc(obj.GetFinalizers(), func(f string) bool { return strings.Contains(f, "finalizer.argocd.argoproj.io") }):
		// These are the resources finalizer in each of its forms, and those that run deletion hooks.
		return "what it deployed"
	}
	return ""
}
