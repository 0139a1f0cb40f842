package faults_test

import (
	"cmp"
	"context"
	"fmt"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/proxy"
)

// roundQuiet is how long the programs must write nothing at the end of a round.
const roundQuiet = 3 * time.Second

// settle waits until the fleet is as the policy asks, and at rest.
func (s *scene) settle() {
	s.Helper()
	s.awaitRest(roundQuiet, s.converged)
	if s.nodeLabel != "" {
		for _, c := range s.clusters {
			require.NoError(s, c.AwaitArgoCDOn(s.Context(), s.nodeLabel))
		}
	}
}

// awaitRest waits until a check passes while the manager and the agents lead and write nothing. It
// then checks the guards.
func (s *scene) awaitRest(quiet time.Duration, state func(context.Context) error) {
	s.Helper()
	s.awaitRestOf([]*proxy.Proxy{s.hubProxy, s.canary.proxy, s.follower.proxy}, quiet, state)
}

// awaitRestOf is awaitRest for a state in which only some programs run.
func (s *scene) awaitRestOf(programs []*proxy.Proxy, quiet time.Duration, state func(context.Context) error) {
	s.Helper()
	start := time.Now()
	breach := func() error { return cmp.Or(s.canary.guard.breach(), s.follower.guard.breach()) }
	s.await("the fleet to come to rest", func(ctx context.Context) error {
		require.NoError(s, breach()) // No wait undoes it.
		for _, p := range programs {
			if writes := p.Writes(); time.Since(writes.At) < quiet {
				return fmt.Errorf("writes go on: %s", writes.Last)
			}
			if p.Led(start) < roundQuiet {
				return fmt.Errorf("the program behind %s does not lead", p.URL)
			}
		}
		return state(ctx)
	})
	require.NoError(s, breach())
	for _, c := range s.clusters {
		c.guard.requireSameArgoCD(s.T)
	}
}

func (s *scene) converged(ctx context.Context) error {
	_, err := read(ctx, s.hub, policyKey, summarised, func(p *v1alpha1.GitOpsPolicy) error {
		if !meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("it is not Ready: %v", p.Status.Conditions)
		}
		return fleet.Expect("the number of Compliant clusters", int(p.Status.Clusters.Compliant), len(s.clusters))
	})
	if err != nil {
		return err
	}
	return cmp.Or(s.runs(ctx, s.canary, s.release), s.runs(ctx, s.follower, s.release))
}

func summarised(p *v1alpha1.GitOpsPolicy) error {
	return fleet.Expect("observedGeneration", p.Status.ObservedGeneration, p.Generation)
}

// runs checks that the hub and the cluster agree that it is well on a release, and is offered the last.
func (s *scene) runs(ctx context.Context, c *cluster, release int) error {
	target, err := s.target(ctx, c, fleet.Is(v1alpha1.Compliant), fleet.Installed(version(release)), fleet.Offered(version(releases-1)))
	if err != nil {
		return err
	}
	_, installErr := read(ctx, c.Client, client.ObjectKey{Name: v1alpha1.InstallName}, func(install *v1alpha1.GitOpsInstall) error {
		return cmp.Or(
			fleet.Expect("the revision on "+c.Name, install.Status.Revision, target.Spec.Install.Revision),
			fleet.Expect("compliant on "+c.Name, install.Status.Compliant, v1alpha1.Compliant),
		)
	})
	_, csvErr := read(ctx, c.Client, csvKey(release), func(csv *operatorsv1alpha1.ClusterServiceVersion) error {
		return fleet.Expect("the phase on "+c.Name, csv.Status.Phase, operatorsv1alpha1.CSVPhaseSucceeded)
	})
	return cmp.Or(installErr, csvErr, c.guard.saw(release))
}

// target returns a cluster's target if it is up to date with the present add-on, and passes the checks.
func (s *scene) target(ctx context.Context, c *cluster, checks ...fleet.Check[v1alpha1.GitOpsTarget]) (*v1alpha1.GitOpsTarget, error) {
	addOn, err := read[addonv1beta1.ManagedClusterAddOn](ctx, s.hub, fleet.AddOnKey(c.Name))
	if err != nil {
		return nil, err
	}
	return read(ctx, s.hub, fleet.AddOnKey(c.Name), append(checks, func(t *v1alpha1.GitOpsTarget) error {
		return cmp.Or(
			fleet.Expect("observedGeneration", t.Status.ObservedGeneration, t.Generation),
			fleet.Expect("the add-on's UID", t.Spec.AddOnUID, addOn.UID),
		)
	})...)
}

func csvKey(release int) client.ObjectKey {
	return client.ObjectKey{Namespace: v1alpha1.DefaultOperatorNamespace, Name: csvName(release)}
}
