package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/workqueue"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// withdrawalPriority is above that of any other write, however long its policy's backlog is.
const withdrawalPriority = 1 << 24

type clusterQueue = workqueue.TypedRateLimitingInterface[string]

func deliverySources(s *store.Store, redeploy func(cluster string)) []source.TypedSource[string] {
	order := &deliveryOrder{queued: map[v1alpha1.PolicyReference]int{}}
	enqueue := func(q clusterQueue, target *v1alpha1.GitOpsTarget) {
		q.(priorityqueue.PriorityQueue[string]).AddWithOpts(priorityqueue.AddOpts{Priority: new(order.priority(target, q.Len(), time.Now()))}, target.Namespace)
	}
	// Only a handover waits for a work's status.
	handingOver := func(cluster string) bool {
		addOn := s.AddOn(cluster)
		return addOn != nil && delivery.HandingOver(s.AgentWorksOf(addOn))
	}
	return []source.TypedSource[string]{
		&source.TypedInformer[*v1alpha1.GitOpsTarget, string]{Informer: s.Targets, Handler: handler.TypedFuncs[*v1alpha1.GitOpsTarget, string]{
			CreateFunc: func(_ context.Context, e event.TypedCreateEvent[*v1alpha1.GitOpsTarget], q clusterQueue) {
				enqueue(q, e.Object)
				redeploy(e.Object.Namespace)
			},
			UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[*v1alpha1.GitOpsTarget], q clusterQueue) {
				switch before, after := &e.ObjectOld.Spec, &e.ObjectNew.Spec; {
				case !specChanged(e.ObjectOld, e.ObjectNew):
				case before.AddOnUID == after.AddOnUID && equality.Semantic.DeepEqual(before.Install, after.Install):
					// At most the hub's notice has changed, which can wait for every other write.
					q.Add(e.ObjectNew.Namespace)
				default:
					enqueue(q, e.ObjectNew)
				}
				if agentChanged(&e.ObjectOld.Spec, &e.ObjectNew.Spec) {
					redeploy(e.ObjectNew.Namespace)
				}
			},
			DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[*v1alpha1.GitOpsTarget], q clusterQueue) {
				enqueue(q, e.Object)
			},
		}},
		watch(s.AddOns, 0, specChanged, namespaceOf),
		watch(s.InstallWorks, 0, func(before, after client.Object) bool {
			return specChanged(before, after) || !equality.Semantic.DeepEqual(before.GetOwnerReferences(), after.GetOwnerReferences()) ||
				handingOver(after.GetNamespace())
		}, namespaceOf),
		watch(s.AgentWorks, 0, func(_, _ *workv1.ManifestWork) bool { return true }, func(work *workv1.ManifestWork) []string {
			if !delivery.HandingOver([]*workv1.ManifestWork{work}) {
				return nil
			}
			return namespaceOf(work)
		}),
	}
}

func namespaceOf(object client.Object) []string { return []string{object.GetNamespace()} }

// agentChanged reports whether a target has changed in what the agent's work is rendered from.
// addon-framework does not watch targets.
func agentChanged(before, after *v1alpha1.GitOpsTargetSpec) bool {
	return before.AgentImage != after.AgentImage || before.AddOnUID != after.AddOnUID || (before.Install == nil) != (after.Install == nil)
}

// deliveryOrder puts withdrawals ahead of other writes. Within each of the two, policies take turns, so
// a policy with thousands of clusters does not keep a small one waiting.
type deliveryOrder struct {
	// queued counts each policy's writes since the queue was last empty. One event handler uses it.
	queued map[v1alpha1.PolicyReference]int
}

func (o *deliveryOrder) priority(target *v1alpha1.GitOpsTarget, queueLength int, now time.Time) int {
	if queueLength == 0 {
		clear(o.queued)
	}
	o.queued[target.Spec.Policy]++
	priority := withdrawalPriority/2 - o.queued[target.Spec.Policy]
	if spec := target.Spec.Install; spec == nil || !spec.Enforced() || !spec.Permit.ValidAt(now) || spec.FreezeAt(now) != nil {
		priority += withdrawalPriority
	}
	return priority
}
