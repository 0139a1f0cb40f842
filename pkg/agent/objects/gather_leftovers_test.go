package objects

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

func TestLeftoversAreSearchedForOnceForEachSpec(t *testing.T) {
	var lists int
	var failure error
	c := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			lists++
			return errors.Join(failure, c.List(ctx, list, opts...))
		},
	}).Build()
	live, allowed := watch.NewSet(c, func(client.Object) {}, func() {}).Live(), kinds.Defaults()
	var search leftoverSearch
	p := &pass.State{Install: &v1alpha1.GitOpsInstall{}}
	findsNothing := func() bool { return search.findsNothing(t.Context(), live, p, allowed) }
	afterAnEdit := func() bool {
		p.Install.Generation++
		return findsNothing()
	}

	assert.True(t, afterAnEdit())
	assert.True(t, findsNothing())
	assert.Equal(t, 2, lists, "only ConfigMap and Namespace exist with no CRD")

	failure = errors.New("refused")
	assert.False(t, afterAnEdit(), "a list failed")
	failure = nil

	require.NoError(t, allowed.Set("ConfigMap,Service"))
	assert.False(t, afterAnEdit(), "a kind needs discovery")
	allowed = kinds.Defaults()

	labels := map[string]string{CreatedForItemLabel: "digest"}
	require.NoError(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: labels}}))
	assert.False(t, afterAnEdit(), "an object has the label")
}
