package objects

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Forecast is the effect of a change of spec on a cluster's objects, as far as the two specs show it. It is for use on
// the hub, which cannot see the objects.
type Forecast struct {
	Dropped []Dropped
	// Outstanding names the objects that left the policy earlier, and that the next spec may prune.
	Outstanding []string
	// Restarting are the items whose change would restart an instance that does not match them yet.
	Restarting []ID
}

// Dropped is the object of an item that the next spec does not have.
type Dropped struct {
	ID ID
	// Kept says why the object is not pruned. If it is empty, the object is pruned, provided that the agent created it
	// and finds nothing on the cluster that needs it.
	Kept string
	// With says what would be deleted with it, if anything.
	With string
}

// outstanding matches, in the message of ObjectsReady, the objects that are waiting to be pruned.
var outstanding = regexp.MustCompile(`(?:^| )(?:prune ([A-Z]\w* [^\s;,]+)|([A-Z]\w* \S+)` + keptForNow + `)`)

// Foresee predicts the change from current to next with the agent's own rules, assuming that current has created its
// objects. reported is the message of the cluster's ObjectsReady condition.
func Foresee(current, next *v1alpha1.GitOpsInstallSpec, reported string) (forecast Forecast, err error) {
	before, err := Parse(current.Objects.Items)
	if err != nil {
		return forecast, err
	}
	after, err := Parse(next.Objects.Items)
	if err != nil {
		return forecast, err
	}
	// Only the cluster knows the operator's namespace, so no namespace is assumed to be protected as that.
	s := &Snapshot{Items: after, Dependents: map[ID][]string{}, Operator: &Operator{Ready: true}}
	was, d := newDecider(current, s), newDecider(next, s)
	if !current.Enforced() {
		// A spec in inform mode has recorded no permission, and an earlier spec may have allowed deletion.
		was.policy = v1alpha1.SyncPolicySync
	}
	var leftovers []*metav1.PartialObjectMetadata
	for i := range before {
		item := &before[i]
		obj := &metav1.PartialObjectMetadata{}
		obj.SetGroupVersionKind(item.Manifest.GroupVersionKind())
		obj.Namespace, obj.Name = item.Manifest.GetNamespace(), item.Manifest.GetName()
		obj.Finalizers, obj.OwnerReferences = item.Manifest.GetFinalizers(), item.Manifest.GetOwnerReferences()
		permissionKey.Write(obj, was.permissionFor(item))
		if manifestOf(after, IDOf(obj)) == nil {
			leftovers, s.Dependents[IDOf(obj)] = append(leftovers, obj), nil
		}
	}
	kept := d.keptReasons(leftovers)
	for _, obj := range leftovers {
		forecast.Dropped = append(forecast.Dropped, Dropped{ID: IDOf(obj), Kept: kept[IDOf(obj)], With: deletedWith(obj)})
	}
	for _, match := range outstanding.FindAllStringSubmatch(reported, -1) {
		name := match[1] + match[2]
		listed := slices.ContainsFunc(after, func(item Item) bool { return IDOf(item.Manifest).String() == name })
		if !listed && d.allowsDeletion() && current.Policy == next.Policy {
			forecast.Outstanding = append(forecast.Outstanding, name)
		}
	}
	if d.allowsUpdates() && !next.Operator.Unwanted() {
		if !current.Enforced() || !was.allowsUpdates() {
			before = nil
		}
		forecast.Restarting = restartingItems(before, after)
	}
	return forecast, nil
}

func restartingItems(before, after []Item) (ids []ID) {
	var instances []*Instance
	for _, item := range after {
		if IDOf(item.Manifest).Kind == ArgoCDKind {
			instances = append(instances, NewInstance(item.Manifest, nil, nil))
		}
	}
	for _, item := range after {
		id := IDOf(item.Manifest)
		_, configured := configuredInstances(item.Manifest)
		if configured == nil || id.Kind == configMapKind && !slices.ContainsFunc(instances, configured) {
			continue
		}
		old := manifestOf(before, id)
		if old == nil {
			old = &unstructured.Unstructured{}
			old.SetGroupVersionKind(item.Manifest.GroupVersionKind())
		}
		changed := slices.Concat(compare(item.Manifest, old, API{}).fields, compare(old, item.Manifest, API{}).fields)
		if len(restartingFields(id, except(changed, []string{"apiVersion"}))) > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func manifestOf(items []Item, id ID) *unstructured.Unstructured {
	if at := slices.IndexFunc(items, func(item Item) bool { return IDOf(item.Manifest) == id }); at >= 0 {
		return items[at].Manifest
	}
	return nil
}
