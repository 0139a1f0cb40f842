package agent

import (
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
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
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

func TestOnlyANewlyCreatedCRDIsWaitedFor(t *testing.T) {
	p := &pass.State{Now: time.Now()}
	var running, restarted newCRDs
	assert.Zero(t, running.await(t.Context(), nil, p))

	p.CRDs = []*metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{Name: foreign.ArgoCDCRD}}}
	due := p.Now.Add(establishTime)
	assert.Equal(t, due, running.await(t.Context(), nil, p))
	assert.Zero(t, restarted.await(t.Context(), nil, p))
	p.Now = due.Add(-time.Millisecond)
	assert.Equal(t, due, running.await(t.Context(), nil, p), "a pass does not prolong the wait")
	p.Now, p.CRDs = due, nil
	assert.Zero(t, running.await(t.Context(), nil, p))
}

func TestWritesShareAnEventUntilItIsFull(t *testing.T) {
	recorder := events.NewFakeRecorder(3)
	r, p := &reconciler{recorder: recorder}, &pass.State{Install: &v1alpha1.GitOpsInstall{}}
	what := strings.Repeat("x", v1alpha1.MaxMessageLength/3)
	for range 3 {
		r.addToEvent(p, action.Create(&corev1.ConfigMap{}, "%s", what))
	}
	r.flushEvent(p)
	r.flushEvent(p)
	require.Len(t, recorder.Events, 2)
	for _, count := range []int{2, 1} {
		assert.Contains(t, <-recorder.Events, "done: "+strings.Join(slices.Repeat([]string{what}, count), "; "))
	}
}
