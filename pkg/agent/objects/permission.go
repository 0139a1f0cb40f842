package objects

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// PermissionAnnotation has a [permission] as JSON. It is on each object that was created for an item.
const PermissionAnnotation = v1alpha1.Group + "/prune-permission"

const permissionKey record.Annotation[permission] = PermissionAnnotation

var permissionPath = fieldpath.MakePathOrDie("metadata", "annotations", PermissionAnnotation)

// permission records whether the last spec that listed an object allowed it to be pruned. The spec that drops the item
// is not enough: it may come from another policy, or have lost its syncPolicy together with its items.
type permission struct {
	// Policy is the spec's policy, which is empty for a GitOpsInstall that was written by hand.
	Policy string `json:"policy,omitempty"`
	// Prune is true if the object may be deleted.
	Prune bool `json:"prune"`
	// Cascade is true if it may be deleted even though that deletes other objects too.
	Cascade bool `json:"cascade,omitempty"`
}

func (d *decider) allowsDeletion() bool {
	return d.policy == v1alpha1.SyncPolicySync || d.policy == v1alpha1.SyncPolicyCreateDelete
}

// policyKnown is false for a spec that came from a hub but does not name its policy. Two such specs could come from
// different policies.
func (d *decider) policyKnown() bool { return d.spec.Policy != "" || d.spec.Revision == "" }

// permissionFor returns what the present spec allows for an item's object.
func (d *decider) permissionFor(item *Item) permission {
	prune := d.allowsDeletion() && d.policyKnown()
	return permission{Policy: d.spec.Policy, Prune: prune, Cascade: prune && item.Cascade}
}

// recordPermission updates the permission on an item's object, and reports whether that needs a write. It is a
// separate patch, so that it also reaches an object that the syncPolicy does not allow to be updated.
func (d *decider) recordPermission(item *Item) bool {
	var obj action.Object = item.Live
	if item.Live == nil {
		// The object may exist even though the item cannot be read, for example because its apiVersion is wrong.
		at := slices.IndexFunc(d.Labelled, func(l *metav1.PartialObjectMetadata) bool { return IDOf(l) == IDOf(item.Manifest) })
		if at < 0 || item.Readable() && item.Err == nil {
			return false
		}
		obj = d.Labelled[at]
	}
	want := d.permissionFor(item)
	if have, found := permissionKey.Lookup(obj); found && have == want || !d.spec.Enforced() || obj.GetDeletionTimestamp() != nil || !created(obj) {
		return false
	}
	return d.rewritePermission(obj, want)
}

// rewritePermission adds the write of a permission, and reports whether it did. Revoking a permission never waits for
// a window.
func (d *decider) rewritePermission(obj action.Object, granted permission) bool {
	after, ok := obj.DeepCopyObject().(action.Object)
	if !ok {
		return false
	}
	permissionKey.Write(after, granted)
	act := action.Patch(obj, after, "record whether %s may be pruned", IDOf(obj)).AsBookkeeping()
	if have, _ := permissionKey.Lookup(obj); have.Prune && !granted.Prune {
		d.do(act)
		return true
	}
	return d.writeBookkeeping(obj, act)
}

// withdrawPermission revokes a leftover's permission if the current spec may not delete it, so that it is kept
// permanently. Otherwise a later spec could delete it, such as one without a syncPolicy, or one from the original
// policy again.
func (d *decider) withdrawPermission(obj *metav1.PartialObjectMetadata) {
	if granted, _ := permissionKey.Lookup(obj); granted.Prune && d.spec.Enforced() && d.whyDeletionForbidden(obj) != "" {
		d.rewritePermission(obj, permission{Policy: granted.Policy})
	}
}

// mayBePrunedLater reports whether a later spec, or a change on the cluster, could still let a leftover be pruned.
func (d *decider) mayBePrunedLater(obj *metav1.PartialObjectMetadata) bool {
	granted, _ := permissionKey.Lookup(obj)
	withdrawn := d.spec.Enforced() && d.whyDeletionForbidden(obj) != ""
	return granted.Prune && !withdrawn && granted.Policy == d.spec.Policy && (granted.Cascade || deletedWith(obj) == "") && IDOf(obj).Kind != crdKind
}

// whyDeletionForbidden returns "" if both the object's permission and the current spec allow its deletion, and
// otherwise the cause.
func (d *decider) whyDeletionForbidden(obj metav1.Object) string {
	switch granted, found := permissionKey.Lookup(obj); {
	case !d.allowsDeletion():
		return "syncPolicy " + string(d.policy) + " allows no deletion"
	case !found:
		return "it has no record that it may be pruned"
	case !d.policyKnown():
		return "the hub has not said which policy the cluster follows"
	case granted.Policy != d.spec.Policy && granted.Policy != "":
		return "it was applied for GitOpsPolicy " + granted.Policy
	case granted.Policy != d.spec.Policy:
		return "it was not applied for this policy"
	case !granted.Prune:
		return "deletion was not allowed when it was last applied, or when it left the policy"
	}
	return ""
}

// nonCascadingKinds are the kinds whose deletion is known to delete nothing else of the user's.
var nonCascadingKinds = []schema.GroupKind{
	configMapKind, projectKind,
	{Kind: "LimitRange"}, {Kind: "ResourceQuota"},
	{Group: "autoscaling.openshift.io", Kind: "ClusterAutoscaler"},
	{Group: "networking.k8s.io", Kind: "NetworkPolicy"},
	{Group: "operators.coreos.com", Kind: "CatalogSource"},
	{Group: "rbac.authorization.k8s.io", Kind: "Role"}, {Group: "rbac.authorization.k8s.io", Kind: "RoleBinding"},
	{Group: "rbac.authorization.k8s.io", Kind: "ClusterRole"}, {Group: "rbac.authorization.k8s.io", Kind: "ClusterRoleBinding"},
}

// deletedWith describes what else would be deleted with an object, or returns "". The agent cannot list most kinds, so
// it assumes that every Namespace has content, and that every unknown kind has dependents.
func deletedWith(obj action.Object) string {
	switch kind := IDOf(obj).Kind; {
	case slices.Contains(nonCascadingKinds, kind):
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
