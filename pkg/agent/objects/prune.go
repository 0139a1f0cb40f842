package objects

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// keptForNow follows, in a message, the name of a leftover that may still be pruned. [Foresee] matches on it.
const keptForNow = " is no longer in the policy, and is kept for now"

// Leftovers returns the objects that were created for an item that the policy no longer has.
func (s *Snapshot) Leftovers() []*metav1.PartialObjectMetadata {
	return slices.DeleteFunc(slices.Clone(s.Labelled), func(obj *metav1.PartialObjectMetadata) bool {
		return slices.ContainsFunc(s.Items, func(item Item) bool { return item.mayMatch(obj) }) || !created(obj)
	})
}

// mayMatch reports whether an item may refer to an object. Two API groups can serve the same object, so an item that
// has changed its group matches the old object until its own has been read.
func (item *Item) mayMatch(obj action.Object) bool {
	a, b := IDOf(item.Manifest), IDOf(obj)
	return a.Kind.Kind == b.Kind.Kind && a.Namespace == b.Namespace && a.Name == b.Name &&
		(a == b || item.Live == nil || item.Live.GetUID() == obj.GetUID())
}

func (d *decider) prune() {
	leftovers := d.Leftovers()
	kept := d.keptReasons(leftovers)
	byCause := map[string][]string{}
	for _, obj := range leftovers {
		id := IDOf(obj)
		switch why := kept[id]; {
		case obj.DeletionTimestamp != nil:
			d.awaitDeletion(id, obj.DeletionTimestamp)
		case why != "" && d.mayBePrunedLater(obj):
			d.report(action.Warning, v1alpha1.ReasonNotPruned, "%s%s because %s", id, keptForNow, why)
		case why != "":
			d.withdrawPermission(obj)
			byCause[why] = append(byCause[why], id.String())
		case d.spec.Enforced() && slices.ContainsFunc(leftovers, func(other *metav1.PartialObjectMetadata) bool { return finalizersMayNeed(IDOf(other), id) }):
			// Another leftover needs this one, so that one is deleted first, and is the one reported.
		default:
			d.createOrDelete(action.Delete(obj, "prune %s", id), d.deleteIfPermitted)
		}
	}
	for _, why := range slices.Sorted(maps.Keys(byCause)) {
		names, others := byCause[why], ""
		if len(names) > 1 {
			others = " (the same applies to " + text.List(names[1:]) + ")"
		}
		d.report(action.Warning, v1alpha1.ReasonNotPruned, "%s is no longer in the policy, and is kept because %s%s", names[0], why, others)
	}
}

// keptReasons returns, for each leftover that is not pruned, the cause.
func (d *decider) keptReasons(leftovers []*metav1.PartialObjectMetadata) map[ID]string {
	kept := map[ID]string{}
	var staying []ID
	for _, obj := range leftovers {
		if why := d.whyKept(obj); why != "" && obj.DeletionTimestamp == nil {
			kept[IDOf(obj)], staying = why, append(staying, IDOf(obj))
		}
	}
	for _, obj := range leftovers {
		id := IDOf(obj)
		if at := slices.IndexFunc(staying, func(other ID) bool { return finalizersMayNeed(other, id) }); at >= 0 && kept[id] == "" {
			kept[id] = staying[at].String() + " is kept, and may need it"
		}
	}
	return kept
}

func (d *decider) awaitDeletion(id ID, since *metav1.Time) {
	if deadline := since.Add(d.Patience); d.Now.Before(deadline) {
		d.report(action.Progressing, v1alpha1.ReasonPruning, "%s is being deleted", id)
		d.Recheck(deadline)
		return
	}
	d.report(action.Failing, v1alpha1.ReasonObjectStalled, "%s has been terminating for more than %s: see its finalizers", id, d.Patience)
}

// finalizersMayNeed reports whether a's finalizers may need b, so that b must be deleted after a.
func finalizersMayNeed(a, b ID) bool {
	switch b.Kind {
	case NamespaceKind:
		return a.Namespace == b.Name
	case ArgoCDKind, projectKind:
		return a.Namespace == b.Namespace && a.Kind.Group == b.Kind.Group && a.Kind != b.Kind && a.Kind != ArgoCDKind
	}
	return false
}

// whyKept returns why a leftover is not deleted, or "".
func (d *decider) whyKept(obj *metav1.PartialObjectMetadata) string {
	id := IDOf(obj)
	granted, _ := permissionKey.Lookup(obj)
	switch forbidden, owner := d.whyDeletionForbidden(obj), metav1.GetControllerOf(obj); {
	case forbidden != "":
		return forbidden
	case id.Kind == crdKind:
		return "every object of its kind would go with it"
	case !granted.Cascade && deletedWith(obj) != "":
		return deletedWith(obj) + " would go with it, and its item did not have the annotation " + v1alpha1.PruneCascadeAnnotation
	case d.refused:
		return "an item is refused"
	case owner != nil:
		return owner.Kind + " " + owner.Name + " now controls it"
	case id.Kind == NamespaceKind || id.Kind == ArgoCDKind || id.Kind == configMapKind && id.Name == v1alpha1.ClusterInfoName:
		return d.inUse(id)
	}
	return ""
}

// inUse returns why the operator, Argo CD or the policy still needs an object, or "".
func (d *decider) inUse(id ID) string {
	dependents, checked := d.Dependents[id]
	switch instance := (ID{ArgoCDKind, d.spec.ArgoCD.InstanceNamespace(), d.spec.ArgoCD.InstanceName()}); {
	case d.Operator == nil:
		return "the operator's state could not be read"
	case id.Kind == configMapKind && id.Namespace == d.Operator.Namespace:
		return "the agent writes it"
	case id.Kind == configMapKind:
		return ""
	case id == instance:
		return "it is the policy's Argo CD instance"
	case slices.ContainsFunc(d.spec.AdditionalArgoCDs, func(a v1alpha1.ArgoCDInstance) bool { return id == ID{ArgoCDKind, a.Namespace, a.Name} }):
		return "additionalArgoCDs lists it"
	case id == ID{Kind: NamespaceKind, Name: d.Operator.Namespace}:
		return "it is the operator's namespace"
	case id.Kind == ArgoCDKind && !d.Operator.Ready:
		return "only a running operator can finish deleting it"
	case !checked:
		return "its contents could not be read"
	}
	for _, item := range d.Items {
		if id.Kind == NamespaceKind && item.Manifest.GetNamespace() == id.Name {
			dependents = append(slices.Clip(dependents), IDOf(item.Manifest).String())
		}
	}
	if len(dependents) > 0 {
		return "it contains " + text.List(dependents)
	}
	return ""
}
