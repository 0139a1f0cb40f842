package hub_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
)

// countPoll is short, since a withdrawal takes only a few tenths of a second.
const countPoll = 5 * time.Millisecond

// carrier is a kind of object that carries something to each cluster.
type carrier struct {
	resource schema.GroupVersionResource
	label    string
}

var (
	policies           = schema.GroupVersionResource{Group: "policy.open-cluster-management.io", Version: "v1", Resource: "policies"}
	manifestWorks      = schema.GroupVersion(workv1.GroupVersion).WithResource("manifestworks")
	replicatedPolicies = carrier{policies, "policy.open-cluster-management.io/root-policy"}
	installWorks       = carrier{manifestWorks, delivery.WorkLabel}
	agentWorks         = carrier{manifestWorks, addonv1beta1.AddonLabelKey}
)

func (c carrier) selected(o *metav1.ListOptions) { o.LabelSelector = c.label }

func (h *hub) dynamicClient(b *testing.B) dynamic.Interface {
	client, err := dynamic.NewForConfig(h.Config)
	require.NoError(b, err)
	return client
}

// watch calls changed for each object that exists or is created, with a nil before, and for each update.
func (h *hub) watch(ctx context.Context, b *testing.B, c carrier, changed func(before, after *unstructured.Unstructured)) cache.Store {
	informer := dynamicinformer.NewFilteredDynamicInformer(h.dynamicClient(b), c.resource, metav1.NamespaceAll, 0, nil, c.selected).Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(object any) { changed(nil, object.(*unstructured.Unstructured)) },
		UpdateFunc: func(before, after any) {
			changed(before.(*unstructured.Unstructured), after.(*unstructured.Unstructured))
		},
	})
	require.NoError(b, err)
	go informer.RunWithContext(ctx)
	return informer.GetStore()
}

// watchCount returns a function that counts a carrier's objects.
func (h *hub) watchCount(ctx context.Context, b *testing.B, c carrier) func() int {
	client, err := metadata.NewForConfig(h.Config)
	require.NoError(b, err)
	informer := metadatainformer.NewFilteredMetadataInformer(client, c.resource, metav1.NamespaceAll, 0, nil, c.selected).Informer()
	go informer.RunWithContext(ctx)
	return func() int { return len(informer.GetStore().ListKeys()) }
}

// setting is a field of the policy, with its value as a cluster was given it.
type setting struct{ field, value string }

// arrivals counts the clusters by the settings that they have been given.
type arrivals struct {
	mu     sync.Mutex
	counts map[setting]int
}

func (h *hub) watchArrivals(ctx context.Context, b *testing.B, c carrier, fields ...string) *arrivals {
	a := &arrivals{counts: map[setting]int{}}
	h.watch(ctx, b, c, func(before, after *unstructured.Unstructured) {
		a.mu.Lock()
		defer a.mu.Unlock()
		for _, field := range fields {
			if before != nil {
				a.counts[setting{field, findField(before.Object["spec"], field)}]--
			}
			a.counts[setting{field, findField(after.Object["spec"], field)}]++
		}
	})
	return a
}

// findField returns the value of a field that decoded JSON has once, at any depth.
func findField(node any, field string) string {
	switch node := node.(type) {
	case map[string]any:
		if value, found := node[field].(string); found {
			return value
		}
		for _, child := range node {
			if value := findField(child, field); value != "" {
				return value
			}
		}
	case []any:
		for _, child := range node {
			if value := findField(child, field); value != "" {
				return value
			}
		}
	}
	return ""
}

func (a *arrivals) count(s setting) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts[s]
}

// await returns once at least that many clusters have been given a setting.
func (a *arrivals) await(b *testing.B, s setting, clusters int) {
	b.Helper()
	err := wait.PollUntilContextTimeout(b.Context(), countPoll, timeout, true, func(context.Context) (bool, error) { return a.count(s) >= clusters, nil })
	require.NoError(b, err, "%d of %d clusters have %v", a.count(s), clusters, s)
}

// check makes sure that what was timed is the policy, resolved for each cluster, and reports the largest object.
func (h *hub) check(b *testing.B, c carrier, channel string) {
	list, err := h.dynamicClient(b).Resource(c.resource).List(b.Context(), metav1.ListOptions{LabelSelector: c.label})
	require.NoError(b, err)
	require.Len(b, list.Items, h.clusters)
	var largest int
	for _, item := range list.Items {
		encoded, err := item.MarshalJSON()
		require.NoError(b, err)
		largest = max(largest, len(encoded))
		content := string(encoded)
		require.True(b, strings.Contains(content, channel) && strings.Contains(content, "api."+item.GetNamespace()) &&
			!strings.Contains(content, "{{hub"), content)
	}
	b.ReportMetric(float64(largest), c.resource.Resource+"-bytes")
}
