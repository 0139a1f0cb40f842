package agent

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

func newTestReconciler(t *testing.T, funcs interceptor.Funcs, existing ...client.Object) *reconciler {
	t.Helper()
	scheme, err := NewScheme()
	require.NoError(t, err)
	c := fake.NewClientBuilder().WithScheme(scheme).WithInterceptorFuncs(funcs).
		WithObjects(existing...).WithStatusSubresource(&v1alpha1.GitOpsInstall{}).Build()
	return &reconciler{
		Options: Options{Patience: DefaultPatience, ObjectKinds: kinds.Defaults()},
		client:  c, watches: watch.NewSet(c, trim, func() {}), recorder: &events.FakeRecorder{}, metrics: metrics.NewCollector(),
	}
}

func TestTheDefaultKindsNeedNoDiscovery(t *testing.T) {
	for _, kind := range kinds.Defaults() {
		require.Contains(t, knownKinds, kind.GroupKind)
		mapping, err := mapper{}.RESTMapping(kind.GroupKind, knownKinds[kind.GroupKind].version)
		require.NoError(t, err)
		assert.Equal(t, kind.Resource, mapping.Resource.Resource)
	}
}

func TestLeftoversAreSoughtOnceForEachSpec(t *testing.T) {
	var lists int
	var failure error
	r := newTestReconciler(t, interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			lists++
			return errors.Join(failure, c.List(ctx, list, opts...))
		},
	})
	p := &pass{install: &v1alpha1.GitOpsInstall{}}
	findsNothing := func() bool { return r.search.findsNothing(t.Context(), r.watches.Live(), p, r.ObjectKinds) }
	afterAnEdit := func() bool {
		p.install.Generation++
		return findsNothing()
	}

	assert.True(t, afterAnEdit())
	assert.True(t, findsNothing())
	assert.Equal(t, 2, lists, "only ConfigMap and Namespace exist with no CRD")

	failure = errors.New("refused")
	assert.False(t, afterAnEdit(), "a list failed")
	failure = nil

	require.NoError(t, r.ObjectKinds.Set("ConfigMap,Service"))
	assert.False(t, afterAnEdit(), "a kind needs discovery")
	r.ObjectKinds = kinds.Defaults()

	labels := map[string]string{objects.CreatedForItemLabel: "digest"}
	require.NoError(t, r.client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: labels}}))
	assert.False(t, afterAnEdit(), "an object has the label")
}

func TestOnlyACRDThatArrivesIsWaitedFor(t *testing.T) {
	p := &pass{now: time.Now()}
	var running, restarted arrivals
	assert.Zero(t, running.await(t.Context(), nil, p))

	p.crds = []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD}}}
	due := p.now.Add(establishTime)
	assert.Equal(t, due, running.await(t.Context(), nil, p))
	assert.Zero(t, restarted.await(t.Context(), nil, p))
	p.now = due.Add(-time.Millisecond)
	assert.Equal(t, due, running.await(t.Context(), nil, p), "a pass does not prolong the wait")
	p.now, p.crds = due, nil
	assert.Zero(t, running.await(t.Context(), nil, p))
}

func TestWritesShareAnEventUntilItIsFull(t *testing.T) {
	recorder := events.NewFakeRecorder(3)
	r, p := &reconciler{recorder: recorder}, &pass{install: &v1alpha1.GitOpsInstall{}}
	what := strings.Repeat("x", v1alpha1.MaxMessageLength/3)
	for range 3 {
		r.noteDone(p, action.Create(&corev1.ConfigMap{}, "%s", what))
	}
	r.announceDone(p)
	r.announceDone(p)
	require.Len(t, recorder.Events, 2)
	for _, count := range []int{2, 1} {
		assert.Contains(t, <-recorder.Events, "done: "+strings.Join(slices.Repeat([]string{what}, count), "; "))
	}
}
