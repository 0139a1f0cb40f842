package controller

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workfake "open-cluster-management.io/api/client/work/clientset/versioned/fake"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
)

const onlyCluster = "prod-1"

// oneCluster is a hub with one cluster, whose cache is never behind, and the two loops that work on that cluster.
type oneCluster struct {
	t         *testing.T
	client    client.Client
	works     *workfake.Clientset
	managed   *clusterv1.ManagedCluster
	now       time.Time
	converged []time.Duration

	deliveries *deliveryReconciler
	answers    *clusterReconciler
}

func newOneCluster(t *testing.T) *oneCluster {
	scheme := runtime.NewScheme()
	require.NoError(t, v1alpha1.AddToScheme(scheme))
	require.NoError(t, addonv1beta1.Install(scheme))
	name := metav1.ObjectMeta{Namespace: onlyCluster, Name: v1alpha1.AddOnName, UID: "uid"}
	objects := []client.Object{
		&addonv1beta1.ManagedClusterAddOn{ObjectMeta: name},
		&v1alpha1.GitOpsTarget{ObjectMeta: name, Spec: v1alpha1.GitOpsTargetSpec{AddOnUID: "uid"}},
	}
	//nolint:staticcheck // Its successor needs apply configurations, which OCM's client does not have.
	works := workfake.NewSimpleClientset()
	h := &oneCluster{
		t: t, now: time.Unix(1e9, 0), works: works, managed: &clusterv1.ManagedCluster{},
		client: fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).WithStatusSubresource(objects...).Build(),
	}
	h.managed.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}}
	failures := &deliveryFailures{messages: map[string]string{}}
	h.deliveries = &deliveryReconciler{cache: h, works: h.works.WorkV1(), failures: failures}
	h.answers = &clusterReconciler{
		cache: h, client: h.client, failures: failures, now: func() time.Time { return h.now },
		converged: func(_ v1alpha1.PolicyReference, took time.Duration) { h.converged = append(h.converged, took) },
	}
	return h
}

func (h *oneCluster) Cluster(string) *clusterv1.ManagedCluster { return h.managed }

func (h *oneCluster) Target(cluster string) *v1alpha1.GitOpsTarget {
	target := &v1alpha1.GitOpsTarget{}
	if h.client.Get(context.Background(), client.ObjectKey{Namespace: cluster, Name: v1alpha1.TargetName}, target) != nil {
		return nil
	}
	return target
}

func (h *oneCluster) AddOn(cluster string) *addonv1beta1.ManagedClusterAddOn {
	addOn := &addonv1beta1.ManagedClusterAddOn{}
	if h.client.Get(context.Background(), client.ObjectKey{Namespace: cluster, Name: v1alpha1.AddOnName}, addOn) != nil {
		return nil
	}
	return addOn
}

func (h *oneCluster) InstallWork(cluster string) *workv1.ManifestWork {
	work, err := h.works.WorkV1().ManifestWorks(cluster).Get(context.Background(), delivery.WorkName, metav1.GetOptions{})
	if err != nil {
		return nil
	}
	return work
}

// AgentWorksOf returns the work of an agent that is ready.
func (h *oneCluster) AgentWorksOf(*addonv1beta1.ManagedClusterAddOn) []*workv1.ManifestWork {
	return []*workv1.ManifestWork{{Status: appliedWith(0, feedback.AgentID,
		workv1.FeedbackValue{Name: "readyReplicas", Value: workv1.FieldValue{Integer: new(int64(1))}})}}
}

func appliedWith(generation int64, id workv1.ResourceIdentifier, values ...workv1.FeedbackValue) workv1.ManifestWorkStatus {
	return workv1.ManifestWorkStatus{
		Conditions: []metav1.Condition{{Type: workv1.WorkApplied, Status: metav1.ConditionTrue, ObservedGeneration: generation}},
		ResourceStatus: workv1.ManifestResourceStatus{Manifests: []workv1.ManifestCondition{{
			ResourceMeta:    workv1.ManifestResourceMeta{Group: id.Group, Resource: id.Resource, Name: id.Name},
			Conditions:      []metav1.Condition{{Type: workv1.ManifestAvailable, Status: metav1.ConditionTrue}},
			StatusFeedbacks: workv1.StatusFeedbackResult{Values: values},
		}}},
	}
}

// editTarget writes the target's spec, as the policy loop would.
func (h *oneCluster) editTarget(edit func(*v1alpha1.GitOpsTargetSpec)) {
	target := h.Target(onlyCluster)
	edit(&target.Spec)
	target.Generation++
	require.NoError(h.t, h.client.Update(h.t.Context(), target))
}

// give puts a spec into the target, and returns the error of its delivery.
func (h *oneCluster) give(action v1alpha1.RemediationAction, channel string) error {
	spec := &v1alpha1.GitOpsInstallSpec{Settings: v1alpha1.Settings{RemediationAction: action, Operator: v1alpha1.OperatorSpec{Channel: channel}}}
	spec.Revision, _ = spec.Digest()
	h.editTarget(func(s *v1alpha1.GitOpsTargetSpec) { s.Install = spec })
	_, err := h.deliveries.Reconcile(h.t.Context(), onlyCluster)
	return err
}

// answer reports on the spec in the work, as the cluster would.
func (h *oneCluster) answer(verdict v1alpha1.Compliance) {
	work := h.InstallWork(onlyCluster)
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: string(verdict)}
	if verdict == v1alpha1.Compliant {
		ready.Status = metav1.ConditionTrue
	}
	report := statusreport.Encode(&v1alpha1.GitOpsInstallStatus{
		ObservedGeneration: 1, Revision: delivery.InstallIn(work).Spec.Revision, Compliant: verdict, Conditions: []metav1.Condition{ready},
	})
	work.Status = appliedWith(work.Generation, feedback.InstallID,
		workv1.FeedbackValue{Name: "generation", Value: workv1.FieldValue{Integer: new(int64(1))}},
		workv1.FeedbackValue{Name: "report", Value: workv1.FieldValue{String: &report}})
	_, err := h.works.WorkV1().ManifestWorks(onlyCluster).UpdateStatus(h.t.Context(), work, metav1.UpdateOptions{})
	require.NoError(h.t, err)
}

// pass lets time go by and runs the cluster loop. It returns which objects that wrote, and when it wants to run again.
func (h *oneCluster) pass(after time.Duration) (written []string, again time.Duration) {
	h.now = h.now.Add(after)
	target, addOn := h.Target(onlyCluster), h.AddOn(onlyCluster)
	result, err := h.answers.Reconcile(h.t.Context(), onlyCluster)
	require.NoError(h.t, err)
	if now := h.Target(onlyCluster); now == nil || now.ResourceVersion != target.ResourceVersion {
		written = append(written, "target")
	}
	if addOn != nil && h.AddOn(onlyCluster).ResourceVersion != addOn.ResourceVersion {
		written = append(written, "add-on")
	}
	return written, result.RequeueAfter
}

// newCompliantCluster returns a cluster that is at rest.
func newCompliantCluster(t *testing.T) *oneCluster {
	h := newOneCluster(t)
	require.NoError(t, h.give(v1alpha1.Enforce, "stable"))
	h.answer(v1alpha1.Compliant)
	h.pass(0)
	require.Equal(t, v1alpha1.Compliant, h.Target(onlyCluster).Status.Compliant)
	return h
}
