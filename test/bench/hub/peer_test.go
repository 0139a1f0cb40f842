package hub_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
)

// delivery is the object that carries a policy to each cluster.
type delivery struct {
	resource schema.GroupVersionResource
	label    string
	// version returns what changes in an object when it gets a new spec of the policy.
	version func(metav1.Object) string
}

var (
	replicatedPolicies = delivery{
		schema.GroupVersionResource{Group: "policy.open-cluster-management.io", Version: "v1", Resource: "policies"},
		"policy.open-cluster-management.io/root-policy",
		func(o metav1.Object) string { return fmt.Sprint(o.GetGeneration()) },
	}
	works = delivery{
		schema.GroupVersion(workv1.GroupVersion).WithResource("manifestworks"), addonv1beta1.AddonLabelKey,
		// A work's generation also changes when its permit is withdrawn.
		func(o metav1.Object) string { return o.GetAnnotations()[workv1.ManifestConfigSpecHashAnnotationKey] },
	}
)

// BenchmarkAgainstPropagator has the peer and then the manager deliver a templated policy to every
// cluster of one hub, and then an edit of it. No cluster answers.
func BenchmarkAgainstPropagator(b *testing.B) {
	h := startHub(b, scaled(b, 3500))
	peerInstall, peerEdit := h.installAndEdit(b, h.startPropagator(b), "peer.yaml", replicatedPolicies)
	h.installChart(b)
	install, edit := h.installAndEdit(b, h.startManager(b), "ours.yaml", works)

	peerInstall.report(b, "peer-install")
	install.report(b, "install")
	peerEdit.report(b, "peer-edit")
	edit.report(b, "edit")
	b.ReportMetric(install.seconds/peerInstall.seconds, "install-time-ratio")
	b.ReportMetric(edit.seconds/peerEdit.seconds, "edit-time-ratio")
	b.ReportMetric(edit.peak/peerEdit.peak, "memory-ratio")
	b.ReportMetric(0, "ns/op")
}

func (h *hub) installAndEdit(b *testing.B, p *program, file string, d delivery) (install, edit cost) {
	defer p.Kill()
	ctx, stop := context.WithCancel(b.Context())
	defer stop()
	client, err := metadata.NewForConfig(h.Config)
	require.NoError(b, err)
	informer := metadatainformer.NewFilteredMetadataInformer(client, d.resource, metav1.NamespaceAll, 0, nil,
		func(o *metav1.ListOptions) { o.LabelSelector = d.label }).Informer()
	go informer.RunWithContext(ctx)

	step := func(name, channel string) cost {
		before := d.versions(informer.GetStore())
		c := p.measure(b, file+" "+name, func() {
			h.apply(b, file, "first-channel", channel)
			await(b, "a new spec for each cluster", func(context.Context) error {
				if n := h.clusters - d.changed(informer.GetStore(), before); n > 0 {
					return fmt.Errorf("%d have none", n)
				}
				return nil
			})
		})
		h.check(b, d, channel)
		return c
	}
	return step("install", "first-channel"), step("edit", "second-channel")
}

func (d delivery) versions(store cache.Store) map[string]string {
	byCluster := map[string]string{}
	for _, item := range store.List() {
		object := item.(metav1.Object)
		byCluster[object.GetNamespace()] = d.version(object)
	}
	return byCluster
}

func (d delivery) changed(store cache.Store, before map[string]string) (count int) {
	for cluster, version := range d.versions(store) {
		if version != before[cluster] {
			count++
		}
	}
	return count
}

// check makes sure that what was timed is the policy, resolved for each cluster, and reports the largest object.
func (h *hub) check(b *testing.B, d delivery, channel string) {
	client, err := dynamic.NewForConfig(h.Config)
	require.NoError(b, err)
	list, err := client.Resource(d.resource).List(b.Context(), metav1.ListOptions{LabelSelector: d.label})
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
	b.ReportMetric(float64(largest), d.resource.Resource+"-bytes")
}
