package controller

import (
	"context"
	"errors"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1client "open-cluster-management.io/api/client/work/clientset/versioned/typed/work/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
)

// clusterCache is what the loops that work on one cluster read. A method returns nil for an object
// that does not exist.
type clusterCache interface {
	Target(cluster string) *v1alpha1.GitOpsTarget
	AddOn(cluster string) *addonv1beta1.ManagedClusterAddOn
	InstallWork(cluster string) *workv1.ManifestWork
	AgentWorksOf(addOn *addonv1beta1.ManagedClusterAddOn) []*workv1.ManifestWork
}

// deliveryReconciler writes one cluster's GitOpsInstall into its ManifestWork. Its key is the cluster's name.
type deliveryReconciler struct {
	cache         clusterCache
	works         workv1client.ManifestWorksGetter
	watchFeedback bool
	failures      *deliveryFailures
}

func (r *deliveryReconciler) Reconcile(ctx context.Context, name string) (reconcile.Result, error) {
	addOn := r.cache.AddOn(name)
	if addOn == nil {
		// The add-on owns the works, so the garbage collector deletes them.
		r.failures.set(name, nil)
		return finish(0, nil)
	}
	cluster := delivery.Cluster{
		AddOn: addOn, Target: r.cache.Target(name), WatchFeedback: r.watchFeedback,
		InstallWork: r.cache.InstallWork(name), AgentWorks: r.cache.AgentWorksOf(addOn),
	}
	err := r.carryOut(ctx, delivery.Deliver, cluster)
	if !isRetryable(err) {
		r.failures.set(name, err)
	}
	if isRefusal(err) {
		err = errors.Join(err, r.carryOut(ctx, delivery.Stop, cluster))
	}
	return finish(0, err)
}

// isRefusal reports whether the hub has turned down what a request held, and not just failed to answer.
func isRefusal(err error) bool {
	// etcd's refusal of an object that is too large comes as an internal error, or with no reason at all.
	var status apierrors.APIStatus
	return errors.As(err, &status) && !isRetryable(err) &&
		!apierrors.IsTimeout(err) && !apierrors.IsServerTimeout(err) && !apierrors.IsTooManyRequests(err) && !apierrors.IsServiceUnavailable(err)
}

func (r *deliveryReconciler) carryOut(ctx context.Context, decide func(delivery.Cluster) ([]delivery.Write, error), cluster delivery.Cluster) error {
	writes, err := decide(cluster)
	errs := []error{err}
	for _, write := range writes {
		if err := r.write(ctx, write); err != nil {
			errs = append(errs, fmt.Errorf("writing ManifestWork %s/%s: %w", write.Work.Namespace, write.Work.Name, err))
		}
	}
	return firstRealError(errs)
}

func (r *deliveryReconciler) write(ctx context.Context, write delivery.Write) error {
	work, works := write.Work, r.works.ManifestWorks(write.Work.Namespace)
	if write.Existing == nil {
		_, err := works.Create(ctx, work, metav1.CreateOptions{})
		return err
	}
	// A merge patch would drop the nulls from a policy's objects, and so change their digest.
	updated := &workv1.ManifestWork{ObjectMeta: *write.Existing.ObjectMeta.DeepCopy(), Spec: work.Spec}
	updated.OwnerReferences = work.OwnerReferences
	delete(updated.Annotations, feedback.SpecGenerationAnnotation)
	for key, value := range work.Annotations {
		metav1.SetMetaDataAnnotation(&updated.ObjectMeta, key, value)
	}
	clearManagedFields(&updated.ObjectMeta)
	_, err := works.Update(ctx, updated, metav1.UpdateOptions{})
	return err
}

// deliveryFailures tells the cluster loop why a cluster's work could not be written.
type deliveryFailures struct {
	mu       sync.Mutex
	messages map[string]string
	changed  func(cluster string)
}

// subscribe sets the function to call for each cluster whose message changes.
func (f *deliveryFailures) subscribe(changed func(cluster string)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changed = changed
}

func (f *deliveryFailures) get(cluster string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.messages[cluster]
}

// set records an error, or that there is none.
func (f *deliveryFailures) set(cluster string, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.messages[cluster]
	delete(f.messages, cluster)
	if err != nil {
		f.messages[cluster] = err.Error()
	}
	if f.changed != nil && f.messages[cluster] != before {
		f.changed(cluster)
	}
}
