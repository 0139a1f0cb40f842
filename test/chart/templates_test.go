package chart_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

func readAutoscalerExample(t *testing.T, file string, into client.Object) {
	content, err := os.ReadFile(examples + "/autoscaler/" + file)
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(content, into))
	into.SetNamespace("hub")
}

func awaitTarget(t *testing.T, hub *kube.Cluster, cluster string, parts ...string) *v1alpha1.GitOpsTarget {
	t.Helper()
	var target *v1alpha1.GitOpsTarget
	await(t, "the target of "+cluster, func(ctx context.Context) error {
		target = &v1alpha1.GitOpsTarget{}
		if err := hub.Client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: v1alpha1.TargetName}, target); err != nil {
			return err
		}
		content := fmt.Sprint(target.Status.Compliant, " ", target.Spec.Hold)
		if target.Spec.Install != nil {
			content += string(target.Spec.Install.Objects.Items[0].Raw)
		}
		for _, part := range parts {
			if !strings.Contains(content, part) {
				return fmt.Errorf("no %s in %s", part, content)
			}
		}
		return nil
	})
	return target
}

func TestAutoscalerExample(t *testing.T) {
	ctx := t.Context()
	hub := startHub(t)
	for i := range fleetSize {
		join(t, hub, fmt.Sprint("cluster", i))
	}
	example, policy, values := &v1alpha1.GitOpsPolicy{}, &v1alpha1.GitOpsPolicy{}, &corev1.ConfigMap{}
	readAutoscalerExample(t, "policy.yaml", example)
	readAutoscalerExample(t, "configmap.yaml", values)
	require.NoError(t, hub.Client.Get(ctx, client.ObjectKey{Namespace: "hub", Name: "default"}, policy))
	policy.Spec = example.Spec
	policy.Spec.Objects.SyncPolicy = v1alpha1.SyncPolicySync
	require.NoError(t, hub.Client.Update(ctx, policy))
	stop := startManager(t, hub, "--policy=create-update")

	awaitTarget(t, hub, "cluster1", "Pending", "there is no ConfigMap hub/autoscaler-config")
	require.NoError(t, hub.Client.Create(ctx, values))
	limits := func(nodes, cores, memory int, delay string) []string {
		return []string{
			fmt.Sprintf(`"maxNodesTotal":%d,`, nodes), fmt.Sprintf(`"cores":{"max":%d,`, cores),
			fmt.Sprintf(`"memory":{"max":%d,`, memory), fmt.Sprintf(`"delayAfterFailure":%q`, delay),
		}
	}
	awaitTarget(t, hub, "cluster1", limits(24, 128, 256, "30s")...)
	good := awaitTarget(t, hub, "cluster2", limits(36, 256, 512, "45s")...).Spec.Install
	assert.Equal(t, v1alpha1.SyncPolicyCreateUpdate, good.Objects.SyncPolicy)
	awaitTarget(t, hub, "cluster3", "Pending", v1alpha1.ReasonTemplateFailed,
		`spec.objects.items[0].spec.resourceLimits.cores.max: ConfigMap hub/autoscaler-config has no key "cluster3-cores-max"`)

	require.NoError(t, hub.Client.Patch(ctx, values, client.RawPatch(types.MergePatchType, []byte(`{"data":{"cluster2-maxnodes":"many",
		"cluster3-maxnodes":"1","cluster3-cores-max":"2","cluster3-memory-max":"3","cluster3-failuredelay":"<4s> & é"}}`))))
	assert.Nil(t, awaitTarget(t, hub, "cluster3", limits(1, 2, 3, "")[:3]...).Spec.Hold)
	good.Permit = &v1alpha1.Permit{}
	assert.Equal(t, good, awaitTarget(t, hub, "cluster2", `"many" is not an integer`).Spec.Install, "it keeps its last good spec, and may begin nothing")

	before := awaitRest(t, hub)
	require.NoError(t, hub.Client.Get(ctx, client.ObjectKeyFromObject(policy), policy))
	assert.True(t, meta.IsStatusConditionPresentAndEqual(policy.Status.Conditions, v1alpha1.ConditionSyncPolicyOverruled, metav1.ConditionTrue))
	events, err := hub.AuditEvents(kube.ServiceAccountUser("hub", account), time.Time{})
	require.NoError(t, err)
	var reads int
	for _, event := range events {
		if event.Resource == "configmaps" {
			reads++
			assert.Equal(t, "hub", event.Namespace)
			assert.Contains(t, []string{"list", "watch"}, event.Verb)
		}
	}
	assert.LessOrEqual(t, reads, 3, "one informer serves all clusters")

	stop()
	startManager(t, hub, "--policy=create-update")
	await(t, "the new manager's watch", func(context.Context) error {
		if len(audit(t, hub).watches["configmaps"]) == len(before.watches["configmaps"]) {
			return fmt.Errorf("there are still %d", len(before.watches["configmaps"]))
		}
		return nil
	})
	after := awaitRest(t, hub)
	assert.Empty(t, after.writes[len(before.writes):], "a restart writes nothing")
	assert.Empty(t, after.forbidden)
}
