package olm_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
)

// store is the API server's content at one moment. Neither its slices nor its objects are ever
// changed, so an old store is what a lagging informer shows.
type store struct {
	subs       []*ops.Subscription
	csvs       []*ops.ClusterServiceVersion
	plans      []*ops.InstallPlan
	groups     []*operatorsv1.OperatorGroup
	namespaces []*corev1.Namespace
	catalogs   []*ops.CatalogSource
}

// The kinds, each of which has its own informer.
const (
	subKind = iota
	csvKind
	planKind
	groupKind
	namespaceKind
	catalogKind
	kinds
)

// world is one cluster, with its OLM, its agent and the people who meddle with it.
type world struct {
	store
	rand    *rand.Rand
	now     time.Time
	history []store
	trace   []string
	// violation is the first invariant that was broken.
	violation string

	content content
	policy  policy
	olm     olmState
	agent   agentState
	oracle  oracle
}

func (w *world) logf(format string, args ...any) {
	w.trace = append(w.trace, w.now.Sub(epoch).String()+" "+fmt.Sprintf(format, args...))
}

func (w *world) require(ok bool, format string, args ...any) {
	if !ok && w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
		w.logf("VIOLATION: %s", w.violation)
	}
}

func (w *world) chance(percent int) bool { return w.rand.IntN(100) < percent }

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }

// stamp is the time as the API server keeps it.
func (w *world) stamp() time.Time { return w.now.Truncate(time.Second) }

func named[T action.Object](list []T, name string) (found T) {
	if i := slices.IndexFunc(list, func(o T) bool { return o.GetName() == name }); i >= 0 {
		found = list[i]
	}
	return found
}

func (s *store) subscription(pkg string) *ops.Subscription {
	for _, sub := range s.subs {
		if sub.Spec.Package == pkg && !IsRequest(sub) {
			return sub
		}
	}
	return nil
}

func IsRequest(sub *ops.Subscription) bool { return len(sub.OwnerReferences) > 0 }

// write applies a verb with the API server's preconditions, and reports whether it was accepted.
func write[T action.Object](w *world, list *[]T, verb action.Verb, object T) bool {
	i := slices.IndexFunc(*list, func(o T) bool { return o.GetName() == object.GetName() })
	if (verb == action.VerbCreate) != (i < 0) || i >= 0 && (*list)[i].GetResourceVersion() != object.GetResourceVersion() {
		return false
	}
	next, version := slices.Clone(*list), strconv.Itoa(len(w.history))
	switch verb {
	case action.VerbCreate:
		object.SetUID(types.UID(version))
		object.SetGeneration(1)
		object.SetCreationTimestamp(metav1.NewTime(w.stamp()))
		next = append(next, object)
	case action.VerbDelete:
		next = slices.Delete(next, i, i+1)
	default:
		next[i] = object
	}
	object.SetResourceVersion(version)
	*list = next
	w.history = append(w.history, w.store)
	return true
}

// submit writes a copy of an object, and returns its kind and whether the write was accepted.
func (w *world) submit(verb action.Verb, object action.Object) (kind int, ok bool) {
	switch o := object.DeepCopyObject().(type) {
	case *ops.Subscription:
		if old := named(w.subs, o.Name); old != nil && verb == action.VerbPatch && !same(old.Spec, o.Spec) {
			o.Generation++
		}
		w.olm.queued = true
		return subKind, write(w, &w.subs, verb, o)
	case *ops.ClusterServiceVersion:
		w.olm.queued = w.olm.queued || verb == action.VerbCreate
		return csvKind, write(w, &w.csvs, verb, o)
	case *ops.InstallPlan:
		return planKind, write(w, &w.plans, verb, o)
	case *operatorsv1.OperatorGroup:
		w.olm.queued = true
		return groupKind, write(w, &w.groups, verb, o)
	case *corev1.Namespace:
		return namespaceKind, write(w, &w.namespaces, verb, o)
	case *ops.CatalogSource:
		w.olm.queued = true
		return catalogKind, write(w, &w.catalogs, verb, o)
	}
	w.require(false, "a %T was written, which musthave never touches", object)
	return 0, false
}

// setStatus overwrites a Subscription's status whatever has happened to it since, as OLM does.
func (w *world) setStatus(name string, status ops.SubscriptionStatus) bool {
	sub := named(w.subs, name)
	if sub == nil || same(&sub.Status, &status) {
		return false
	}
	sub = sub.DeepCopy()
	sub.Status = status
	sub.Status.LastUpdated = metav1.NewTime(w.stamp())
	w.submit(action.VerbPatchStatus, sub)
	var conditions []ops.SubscriptionConditionType
	for _, c := range status.Conditions {
		conditions = append(conditions, c.Type)
	}
	w.logf("olm: %s is %q, installed %q, current %q, plan %q %v", name, status.State, status.InstalledCSV, status.CurrentCSV, planOf(&status), conditions)
	return true
}

func planOf(status *ops.SubscriptionStatus) string {
	if status.InstallPlanRef == nil {
		return ""
	}
	return status.InstallPlanRef.Name
}
