package hub_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const restTime = 30 * time.Second

// BenchmarkStagedRollout takes a small fleet and a large one from no add-on to Compliant, canaries
// first and then a tenth at a time. The growth is in cost per cluster, so 1 is linear.
func BenchmarkStagedRollout(b *testing.B) {
	var first struct{ seconds, peak float64 }
	for _, clusters := range []int{scaled(b, 1000), scaled(b, 10000)} {
		b.Run(fmt.Sprint("clusters=", clusters), func(b *testing.B) {
			c := stagedRollout(b, clusters)
			seconds, peak := c.seconds/float64(clusters), c.peak/float64(clusters)
			if first.seconds == 0 {
				first.seconds, first.peak = seconds, peak
				return
			}
			b.ReportMetric(seconds/first.seconds, "time-growth")
			b.ReportMetric(peak/first.peak, "memory-growth")
		})
	}
}

func stagedRollout(b *testing.B, clusters int) cost {
	h := startHub(b, clusters)
	h.installChart(b)
	stop, err := h.ocm.EchoWorks(b.Context(), healthy)
	require.NoError(b, err)
	b.Cleanup(stop)

	manager := h.startManager(b)
	rollout := manager.measure(b, "rollout", func() {
		// The pause makes each batch a tenth of the whole fleet, and not of the add-ons that exist so far.
		h.apply(b, "staged.yaml")
		h.awaitPolicy(b, "every cluster to wait", func(s *v1alpha1.GitOpsPolicyStatus) bool { return int(s.Rollout.Waiting) == clusters })
		h.apply(b, "staged.yaml", "paused: true", "paused: false")
		h.awaitPolicy(b, "the rollout to complete", func(s *v1alpha1.GitOpsPolicyStatus) bool {
			require.LessOrEqual(b, int(s.Rollout.InProgress), (clusters+9)/10)
			require.Zero(b, s.Rollout.Failed, s.Rollout.Failures)
			return s.Rollout.State == v1alpha1.RolloutComplete && int(s.Clusters.Compliant) == clusters
		})
	})
	targets := &v1alpha1.GitOpsTargetList{}
	require.NoError(b, h.Client.List(b.Context(), targets))
	for _, target := range targets.Items {
		require.NotNil(b, target.Spec.Admission, "%s was not staged", target.Namespace)
	}
	rest := manager.measure(b, "rest", func() { time.Sleep(restTime) })

	manager.Kill()
	manager = h.startManager(b)
	var restartWrites float64
	for _, e := range manager.requests(b, manager.started) {
		if e.IsWrite() {
			restartWrites++
		}
	}

	rollout.report(b, "rollout")
	b.ReportMetric(rest.writes, "rest-writes")
	b.ReportMetric(restartWrites, "restart-writes")
	b.ReportMetric(cpuSeconds(b, manager.Process), "restart-cpu-s")
	b.ReportMetric(manager.peak(b), "restart-MiB")
	b.ReportMetric(0, "ns/op")
	return rollout
}

func (h *hub) awaitPolicy(b *testing.B, what string, done func(*v1alpha1.GitOpsPolicyStatus) bool) {
	await(b, what, func(ctx context.Context) error {
		policy := &v1alpha1.GitOpsPolicy{}
		if err := h.Client.Get(ctx, client.ObjectKey{Namespace: "bench", Name: "install"}, policy); err != nil {
			return err
		}
		if policy.Status.Rollout != nil && done(&policy.Status) {
			return nil
		}
		time.Sleep(time.Second / 2)
		return fmt.Errorf("its clusters are %+v, and its rollout is %+v", policy.Status.Clusters, policy.Status.Rollout)
	})
}

// healthy gives a work's objects the status that they have on a cluster where all has gone well.
func healthy(obj *unstructured.Unstructured) error {
	switch obj.GetKind() {
	case "Deployment":
		return unstructured.SetNestedField(obj.Object, int64(1), "status", "readyReplicas")
	case "GitOpsInstall":
		install := &v1alpha1.GitOpsInstall{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, install); err != nil {
			return err
		}
		install.Status = v1alpha1.GitOpsInstallStatus{
			Compliant: v1alpha1.Compliant, InstalledVersion: "1.15.1", Revision: install.Spec.Revision, ObservedGeneration: install.Generation,
		}
		for _, conditionType := range []string{
			v1alpha1.ConditionReady, v1alpha1.ConditionOperatorReady, v1alpha1.ConditionOperatorUpToDate,
			v1alpha1.ConditionCatalogReady, v1alpha1.ConditionClusterInfoReady, v1alpha1.ConditionArgoCDReady,
		} {
			install.Status.Conditions = append(install.Status.Conditions, metav1.Condition{
				Type: conditionType, Status: metav1.ConditionTrue, Reason: "Simulated", Message: "no cluster exists, and this stands in for its message",
			})
		}
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(install)
		obj.Object = content
		return err
	default:
		return nil
	}
}
