package cli

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/env"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
)

// fakeHub starts with a live manager, and cluster east, which is Compliant with the ReadyPolicy.
type fakeHub struct {
	management *addonv1beta1.ClusterManagementAddOn
	lease      *coordinationv1.Lease
	policy     *v1alpha1.GitOpsPolicy
	target     *v1alpha1.GitOpsTarget
	others     []client.Object
	// forbidden has a value of each object and list type that the user may not read.
	forbidden []runtime.Object
	// onGet may change an object on its way to the plugin.
	onGet func(client.Object)
}

func newFakeHub() *fakeHub {
	h := &fakeHub{
		management: &addonv1beta1.ClusterManagementAddOn{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.AddOnName}},
		lease:      clitest.LiveLease(),
		policy:     clitest.ReadyPolicy(), target: namedTarget("east"), onGet: func(client.Object) {},
		others: []client.Object{
			&clusterv1beta2.ManagedClusterSet{ObjectMeta: metav1.ObjectMeta{Name: "prod"}}, clusterInSet("east", "prod"), clitest.FollowingAddOn("east"),
			&clusterv1beta2.ManagedClusterSetBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "prod"}, Spec: clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: "prod"},
			},
		},
	}
	h.management.Spec.InstallStrategy.Type = addonv1beta1.AddonInstallStrategyPlacements
	return h
}

func namedTarget(cluster string) *v1alpha1.GitOpsTarget {
	target := clitest.OfferedTarget(cluster, "1.21.0", "")
	target.Name, target.Spec.Install.RemediationAction = v1alpha1.TargetName, v1alpha1.Enforce
	return &target
}

func clusterInSet(name, set string) *clusterv1.ManagedCluster {
	return &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{clusterv1beta2.ClusterSetLabel: set}}}
}

func (h *fakeHub) client(t *testing.T) client.WithWatch {
	scheme, builder := runtime.NewScheme(), runtime.NewSchemeBuilder(coordinationv1.AddToScheme, v1alpha1.AddToScheme,
		addonv1beta1.Install, clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install, appsv1.AddToScheme, workv1.Install)
	require.NoError(t, builder.AddToScheme(scheme))
	objects := slices.DeleteFunc(append([]client.Object{h.management, h.lease, h.policy, h.target}, h.others...),
		func(o client.Object) bool { return reflect.ValueOf(o).IsNil() })
	authorize := func(o runtime.Object) error {
		if slices.ContainsFunc(h.forbidden, func(f runtime.Object) bool { return reflect.TypeOf(f) == reflect.TypeOf(o) }) {
			return apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no right"))
		}
		return nil
	}
	hub := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...)
	for _, kind := range []client.Object{&v1alpha1.GitOpsTarget{}, &addonv1beta1.ManagedClusterAddOn{}, &appsv1.Deployment{}} {
		hub.WithIndex(kind, "metadata.name", func(o client.Object) []string { return []string{o.GetName()} })
	}
	return hub.WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			if self, ok := o.(*authenticationv1.SelfSubjectReview); ok {
				self.Status.UserInfo.Username = "alex"
				return nil
			}
			return c.Create(ctx, o, options...)
		},
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
			if err := authorize(o); err != nil {
				return err
			}
			defer h.onGet(o)
			return c.Get(ctx, key, o, options...)
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if err := authorize(list); err != nil {
				return err
			}
			return c.List(ctx, list, options...)
		},
	}).Build()
}

// expect runs a command line, and checks its exit code and all that it printed. A wait that sets
// no time-out polls the hub once, and a watch is interrupted after that.
func (h *fakeHub) expect(t *testing.T, args string, code int, pattern string) string {
	t.Helper()
	var out strings.Builder
	e, c := env.New(genericiooptions.IOStreams{Out: &out, ErrOut: &out}, "kubectl gitops"), h.client(t)
	e.Client = func() (client.WithWatch, error) { return c, nil }
	e.OCM = func() (ocmapi.Hub, error) { return ocmapi.Hub{AddOnAPI: ocmapi.V1beta1, WatchFeedback: true}, nil }
	patience := time.Minute
	if strings.Contains(args, "--watch") || strings.HasPrefix(args, "wait") && !strings.Contains(args, "--timeout") {
		patience = read.PollInterval / 4
	}
	root := newRoot(e)
	root.SetArgs(strings.Fields(args))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	got := exit.OK
	if err := root.ExecuteContext(ctx); err != nil {
		got = exit.Code(err)
		out.WriteString(err.Error())
	}
	assert.Equal(t, code, got, "%s printed:\n%s", args, &out)
	assert.Regexp(t, "(?s)"+pattern, out.String(), args)
	return out.String()
}
