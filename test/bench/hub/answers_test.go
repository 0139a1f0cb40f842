package hub_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
)

const (
	// failingChannel is the one channel on which the simulated clusters are NonCompliant.
	failingChannel = "second-channel"
	// answerWorkers is as many as answer the ManifestWorks.
	answerWorkers    = 8
	simulatedMessage = "no cluster exists, and this stands in for its message"
)

func verdictOn(channel string) v1alpha1.Compliance {
	if channel == failingChannel {
		return v1alpha1.NonCompliant
	}
	return v1alpha1.Compliant
}

// answerWorks has every ManifestWork answered at once, from now on.
func (h *hub) answerWorks(b *testing.B) {
	stop, err := h.ocm.EchoWorks(b.Context(), actAsCluster)
	require.NoError(b, err)
	b.Cleanup(stop)
}

// actAsCluster gives a work's objects the status that they would have on a cluster.
func actAsCluster(obj *unstructured.Unstructured) error {
	switch obj.GetKind() {
	case "Deployment":
		return unstructured.SetNestedField(obj.Object, int64(1), "status", "readyReplicas")
	case "GitOpsInstall":
		install := &v1alpha1.GitOpsInstall{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, install); err != nil {
			return err
		}
		install.Status = statusOf(install)
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(install)
		obj.Object = content
		return err
	default:
		return nil
	}
}

func statusOf(install *v1alpha1.GitOpsInstall) v1alpha1.GitOpsInstallStatus {
	status := v1alpha1.GitOpsInstallStatus{
		Compliant: verdictOn(install.Spec.Operator.Channel), InstalledVersion: "1.15.1", Revision: install.Spec.Revision,
		ObservedGeneration: install.Generation, Agent: v1alpha1.AgentInfo{Image: agentImage},
	}
	for _, conditionType := range []string{
		v1alpha1.ConditionReady, v1alpha1.ConditionOperatorReady, v1alpha1.ConditionOperatorUpToDate,
		v1alpha1.ConditionCatalogReady, v1alpha1.ConditionClusterInfoReady, v1alpha1.ConditionArgoCDReady,
	} {
		status.Conditions = append(status.Conditions, metav1.Condition{
			Type: conditionType, Status: metav1.ConditionTrue, Reason: "Simulated", Message: simulatedMessage,
		})
	}
	if status.Compliant != v1alpha1.Compliant {
		status.Conditions[0].Status, status.Conditions[1].Status = metav1.ConditionFalse, metav1.ConditionFalse
	}
	status.Report = statusreport.Encode(&status)
	return status
}

// answerPolicies has each generation of each replicated Policy answered at once, with one write of its
// status, until the context ends.
func (h *hub) answerPolicies(ctx context.Context, b *testing.B) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](5*time.Millisecond, time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	store := h.watch(ctx, b, replicatedPolicies, func(before, after *unstructured.Unstructured) {
		if before == nil || before.GetGeneration() != after.GetGeneration() {
			queue.Add(cache.MetaObjectToName(after).String())
		}
	})
	client := h.dynamicClient(b).Resource(policies)
	answer := func(key string) error {
		item, found, err := store.GetByKey(key)
		if !found {
			return err
		}
		policy := item.(*unstructured.Unstructured).DeepCopy()
		verdict := string(verdictOn(findField(policy.Object["spec"], "channel")))
		policy.Object["status"] = map[string]any{"compliant": verdict, "details": []any{map[string]any{
			"compliant": verdict, "templateMeta": map[string]any{"name": "install"},
			"history": []any{map[string]any{"message": simulatedMessage, "lastTimestamp": time.Now().UTC().Format(time.RFC3339)}},
		}}}
		_, err = client.Namespace(policy.GetNamespace()).UpdateStatus(ctx, policy, metav1.UpdateOptions{})
		return err
	}
	for range answerWorkers {
		go func() {
			for key, stopped := queue.Get(); !stopped; key, stopped = queue.Get() {
				if answer(key) != nil {
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		}()
	}
}
