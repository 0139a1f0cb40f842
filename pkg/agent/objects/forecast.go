package objects

import (
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Forecast is what going from one spec to the next does to a cluster's objects, as far as the two
// specs tell. It is for the hub, which cannot see the objects.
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
	// Kept says why it stays. If it is empty, the object is pruned, provided that the agent created
	// it and finds nothing on the cluster that needs it.
	Kept string
	// With says what would be deleted with it, if anything.
	With string
}

// outstanding finds in the message of ObjectsReady the objects that wait to be pruned.
var outstanding = regexp.MustCompile(`(?:^| )(?:prune ([A-Z]\w* [^\s;,]+)|([A-Z]\w* \S+)` + keptForNow + `)`)

// Foresee applies the agent's own rules to a cluster on which the held spec has created its objects.
// Reported is the message of the cluster's ObjectsReady condition.
func Foresee(held, next *v1alpha1.GitOpsInstallSpec, reported string) (forecast Forecast, err error) {
	before, err := Parse(held.Objects.Items)
	if err != nil {
		return forecast, err
	}
	after, err := Parse(next.Objects.Items)
	if err != nil {
		return forecast, err
	}
	// Only the cluster knows in which namespace the operator runs, so none is taken to be safe for that.
	s := &Snapshot{Items: after, Tenants: map[ID][]string{}, Operator: &Operator{Ready: true}}
	was, p := newPlanner(held, s), newPlanner(next, s)
	if !held.Enforced() {
		// Such a spec has recorded nothing, and an earlier one may have allowed deletion.
		was.policy = v1alpha1.SyncPolicySync
	}
	var leftovers []*metav1.PartialObjectMetadata
	for i := range before {
		item := &before[i]
		obj := &metav1.PartialObjectMetadata{}
		obj.SetGroupVersionKind(item.Manifest.GroupVersionKind())
		obj.Namespace, obj.Name = item.Manifest.GetNamespace(), item.Manifest.GetName()
		obj.Finalizers, obj.OwnerReferences = item.Manifest.GetFinalizers(), item.Manifest.GetOwnerReferences()
		was.permissionFor(item).writeTo(obj)
		if manifestOf(after, IDOf(obj)) == nil {
			leftovers, s.Tenants[IDOf(obj)] = append(leftovers, obj), nil
		}
	}
	kept := p.kept(leftovers)
	for _, obj := range leftovers {
		forecast.Dropped = append(forecast.Dropped, Dropped{ID: IDOf(obj), Kept: kept[IDOf(obj)], With: cascade(obj)})
	}
	for _, match := range outstanding.FindAllStringSubmatch(reported, -1) {
		name := match[1] + match[2]
		listed := slices.ContainsFunc(after, func(item Item) bool { return IDOf(item.Manifest).String() == name })
		if !listed && p.allowsDeletion() && held.Policy == next.Policy {
			forecast.Outstanding = append(forecast.Outstanding, name)
		}
	}
	if p.allowsUpdates() && !next.Operator.Unwanted() {
		if !held.Enforced() || !was.allowsUpdates() {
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
		_, configured := configures(item.Manifest)
		if configured == nil || id.Kind == configMapKind && !slices.ContainsFunc(instances, configured) {
			continue
		}
		old := manifestOf(before, id)
		if old == nil {
			old = &unstructured.Unstructured{}
			old.SetGroupVersionKind(item.Manifest.GroupVersionKind())
		}
		changed := slices.Concat(compare(item.Manifest, old, API{}).fields, compare(old, item.Manifest, API{}).fields)
		if len(restarting(id, except(changed, []string{"apiVersion"}))) > 0 {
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
