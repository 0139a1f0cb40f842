package upgrade_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/diff"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
)

// guard watches the fleet for what the upgrade must not do, even for a moment.
type guard struct {
	*story
	// targets are as the old release left them, by cluster.
	targets map[string]*v1alpha1.GitOpsTarget

	mu   sync.Mutex
	seen sets.Set[string]
	errs []error
}

func (s *story) startGuard() *guard {
	g := &guard{story: s, targets: map[string]*v1alpha1.GitOpsTarget{}, seen: sets.New[string]()}
	for _, c := range s.Clusters {
		g.targets[c.Name] = s.target(c)
		g.watchInstall(c)
		g.watchInstallPlans(c)
	}
	require.NotNil(s.t, g.targets[s.staging.Name].Status.HealthySince)
	require.NotNil(s.t, g.targets[s.waiting.Name].Status.HealthySince)
	require.Equal(s.t, v1alpha1.AdmissionFailed, g.targets[s.canary.Name].Spec.Admission.Result)

	watch(g, s.Hub, func(target *v1alpha1.GitOpsTarget, deleted bool) error {
		before := g.targets[target.Namespace]
		errs := []error{
			fleet.Expect("whether the target of "+target.Namespace+" is deleted", deleted, false),
			unchanged("the admission of "+target.Namespace, before.Spec.Admission, target.Spec.Admission),
			unchanged("the ceiling of "+target.Namespace, before.Spec.Ceiling, target.Spec.Ceiling),
		}
		if since := before.Status.HealthySince; since != nil {
			// While no agent reports, the hub keeps the time in lastHealthySince.
			errs = append(errs, unchanged("the soak of "+target.Namespace, since, cmp.Or(target.Status.HealthySince, target.Status.LastHealthySince)))
		}
		return errors.Join(errs...)
	})
	watch(g, s.Hub, func(policy *v1alpha1.GitOpsPolicy, _ bool) error {
		if client.ObjectKeyFromObject(policy) != prodPolicy {
			return nil
		}
		return errors.Join(haltedByCanary(policy), fleet.Promoted(promoted)(policy))
	})
	return g
}

func haltedByCanary(policy *v1alpha1.GitOpsPolicy) error {
	if err := fleet.RolloutIs(v1alpha1.RolloutHalted)(policy); err != nil {
		return err
	}
	if failures := policy.Status.Rollout.Failures; len(failures) != 1 || failures[0].Name != "canary" {
		return fmt.Errorf("the failures are %v", failures)
	}
	return nil
}

func (g *guard) watchInstall(c *fleet.Cluster) {
	before, err := fleet.Await[v1alpha1.GitOpsInstall](g.t.Context(), c.Client, installKey)
	require.NoError(g.t, err)
	watch(g, c.Cluster, func(install *v1alpha1.GitOpsInstall, deleted bool) error {
		if deleted || install.DeletionTimestamp != nil || install.UID != before.UID {
			return fmt.Errorf("%s lost its GitOpsInstall", c.Name)
		}
		return nil
	})
}

func (g *guard) watchInstallPlans(c *fleet.Cluster) {
	var plans operatorsv1alpha1.InstallPlanList
	require.NoError(g.t, c.Client.List(g.t.Context(), &plans))
	approved := sets.New[types.UID]()
	for _, plan := range plans.Items {
		if plan.Spec.Approved {
			approved.Insert(plan.UID)
		}
	}
	if c != g.staging {
		require.True(g.t, slices.ContainsFunc(plans.Items, func(plan operatorsv1alpha1.InstallPlan) bool { return !plan.Spec.Approved }),
			"%s has an InstallPlan to approve", c.Name)
	}
	watch(g, c.Cluster, func(plan *operatorsv1alpha1.InstallPlan, _ bool) error {
		if plan.Spec.Approved && !approved.Has(plan.UID) {
			return errors.New(approval(c, plan.Spec.ClusterServiceVersionNames...))
		}
		return nil
	})
}

func approval(c *fleet.Cluster, csvs ...string) string {
	return fmt.Sprintf("%s approved %s", c.Name, strings.Join(csvs, ", "))
}

func unchanged(what string, before, now any) error {
	if equality.Semantic.DeepEqual(before, now) {
		return nil
	}
	return fmt.Errorf("%s changed:\n%s", what, diff.Diff(before, now))
}

// watch records the errors of check for every version of a cluster's objects of one kind, until the test ends.
func watch[T any, P interface {
	*T
	client.Object
}](g *guard, c *sandbox.Cluster, check func(object P, deleted bool) error) {
	ctx := g.t.Context()
	informers, err := cache.New(c.Config, cache.Options{Scheme: c.Client.Scheme(), Mapper: c.Client.RESTMapper()})
	require.NoError(g.t, err)
	informer, err := informers.GetInformer(ctx, P(new(T)))
	require.NoError(g.t, err)
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { g.record(check(object.(P), false)) },
		UpdateFunc: func(_, object any) { g.record(check(object.(P), false)) },
		DeleteFunc: func(object any) {
			if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = missed.Obj
			}
			g.record(check(object.(P), true))
		},
	})
	require.NoError(g.t, err)
	stopped := make(chan error)
	go func() { stopped <- informers.Start(ctx) }()
	g.t.Cleanup(func() { assert.NoError(g.t, <-stopped) })
	g.await("a watch of "+c.Name, func(context.Context) error { return fleet.Expect("whether it has synced", informer.HasSynced(), true) })
}

func (g *guard) record(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err != nil && !g.seen.Has(err.Error()) {
		g.seen.Insert(err.Error())
		g.errs = append(g.errs, fmt.Errorf("at %s: %w", time.Now().Format(time.TimeOnly), err))
	}
}

// violations returns what the guard has seen so far, in order.
func (g *guard) violations() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return errors.Join(g.errs...)
}
