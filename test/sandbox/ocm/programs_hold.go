package ocm

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/util/retry"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// heldPlacement is one Placement of an add-on, with the rollout strategy that it had before a hold.
type heldPlacement struct {
	addOn     string
	placement addonv1beta1.PlacementRef
	strategy  clusterv1alpha1.RolloutStrategy
}

// blockerOf names the cluster that holds another back. A progressive rollout goes by name, so it sorts first.
func blockerOf(cluster string) string { return "0-before-" + cluster }

// hold makes the cluster's Placements roll out one cluster at a time, and puts one that never finishes first in line.
func (p *programs) hold(ctx context.Context, cluster string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.holds[cluster] != nil {
		return nil
	}
	placements, err := p.placementsOf(ctx, cluster)
	if err != nil {
		return err
	}
	if len(placements) == 0 {
		return fmt.Errorf("OCM cannot hold %s: no add-on's Placement selects it", cluster)
	}
	p.holds[cluster] = placements
	oneAtATime := clusterv1alpha1.RolloutStrategy{
		Type:        clusterv1alpha1.Progressive,
		Progressive: &clusterv1alpha1.RolloutProgressive{MaxConcurrency: intstr.FromInt32(1)},
	}
	for _, held := range placements {
		if err := p.setStrategy(ctx, held, oneAtATime); err != nil {
			return err
		}
	}
	if err := p.createBlocker(ctx, cluster); err != nil {
		return fmt.Errorf("creating the cluster that holds %s back: %w", cluster, err)
	}
	return kube.Await(ctx, timeout, "OCM to start a rollout on "+blockerOf(cluster), func(ctx context.Context) error {
		for _, held := range placements {
			addOn := &addonv1beta1.ManagedClusterAddOn{}
			if err := p.hub.Client.Get(ctx, client.ObjectKey{Namespace: blockerOf(cluster), Name: held.addOn}, addOn); err != nil {
				return err
			}
			if len(addOn.Status.ConfigReferences) == 0 {
				return fmt.Errorf("add-on %s has no configs", held.addOn)
			}
		}
		return nil
	})
}

func (p *programs) createBlocker(ctx context.Context, cluster string) error {
	held := &clusterv1.ManagedCluster{}
	if err := p.hub.Client.Get(ctx, client.ObjectKey{Name: cluster}, held); err != nil {
		return err
	}
	if err := p.hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: blockerOf(cluster)}}); err != nil {
		return err
	}
	return p.hub.Client.Create(ctx, &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: blockerOf(cluster), Labels: held.Labels}})
}

func (p *programs) release(ctx context.Context, cluster string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, held := range p.holds[cluster] {
		if err := p.setStrategy(ctx, held, held.strategy); err != nil {
			return err
		}
	}
	delete(p.holds, cluster)
	blocker := metav1.ObjectMeta{Name: blockerOf(cluster)}
	for _, object := range []client.Object{&clusterv1.ManagedCluster{ObjectMeta: blocker}, &corev1.Namespace{ObjectMeta: blocker}} {
		if err := p.hub.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %T %s: %w", object, blocker.Name, err)
		}
		err := kube.Await(ctx, timeout, fmt.Sprintf("%T %s to go", object, blocker.Name), func(ctx context.Context) error {
			err := p.hub.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
			switch {
			case apierrors.IsNotFound(err):
				return nil
			case err != nil:
				return err
			}
			return fmt.Errorf("it still exists, with the finalizers %v", object.GetFinalizers())
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// placementsOf returns the Placements through which a cluster has its add-ons.
func (p *programs) placementsOf(ctx context.Context, cluster string) ([]heldPlacement, error) {
	var decisions clusterv1beta1.PlacementDecisionList
	if err := p.hub.Client.List(ctx, &decisions); err != nil {
		return nil, fmt.Errorf("listing PlacementDecisions: %w", err)
	}
	selecting := map[addonv1beta1.PlacementRef]bool{}
	for _, decision := range decisions.Items {
		if slices.ContainsFunc(decision.Status.Decisions, func(d clusterv1beta1.ClusterDecision) bool { return d.ClusterName == cluster }) {
			selecting[addonv1beta1.PlacementRef{Namespace: decision.Namespace, Name: decision.Labels[clusterv1beta1.PlacementLabel]}] = true
		}
	}
	var addOns addonv1beta1.ClusterManagementAddOnList
	if err := p.hub.Client.List(ctx, &addOns); err != nil {
		return nil, fmt.Errorf("listing ClusterManagementAddOns: %w", err)
	}
	var placements []heldPlacement
	for _, addOn := range addOns.Items {
		for _, placement := range addOn.Spec.InstallStrategy.Placements {
			if selecting[placement.PlacementRef] {
				placements = append(placements, heldPlacement{addOn.Name, placement.PlacementRef, placement.RolloutStrategy})
			}
		}
	}
	return placements, nil
}

func (p *programs) setStrategy(ctx context.Context, held heldPlacement, strategy clusterv1alpha1.RolloutStrategy) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		addOn := &addonv1beta1.ClusterManagementAddOn{}
		if err := p.hub.Client.Get(ctx, client.ObjectKey{Name: held.addOn}, addOn); err != nil {
			return err
		}
		for i := range addOn.Spec.InstallStrategy.Placements {
			if placement := &addOn.Spec.InstallStrategy.Placements[i]; placement.PlacementRef == held.placement {
				placement.RolloutStrategy = strategy
			}
		}
		return p.hub.Client.Update(ctx, addOn)
	})
	if err != nil {
		return fmt.Errorf("setting the rollout strategy of add-on %s: %w", held.addOn, err)
	}
	return nil
}
