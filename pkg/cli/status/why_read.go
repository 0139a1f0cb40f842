package status

import (
	"cmp"
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// clusterChain is what the hub knows about the way from a policy to one cluster. What does not
// exist is nil.
type clusterChain struct {
	cluster *clusterv1.ManagedCluster
	addOn   *addonv1beta1.ManagedClusterAddOn

	// These three are read only if there is no add-on. The names of the sets are nil if the user may not list them.
	sets        sets.Set[string]
	management  *addonv1beta1.ClusterManagementAddOn
	attachments attachment.Attachments

	target *v1alpha1.GitOpsTarget
	policy *v1alpha1.GitOpsPolicy
	// works are read only while the cluster has not applied or answered its spec. They are nil if the user may not read them.
	works *clusterWorks

	// noManager is the answer of checkManager, and now is the hub's time.
	noManager *chainCause
	now       time.Time
}

func readChain(ctx context.Context, c client.Reader, name string) (chain *clusterChain, err error) {
	chain = &clusterChain{cluster: &clusterv1.ManagedCluster{}}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, chain.cluster); err != nil {
		return nil, read.Error("ManagedCluster "+name, err)
	}
	key := client.ObjectKey{Namespace: name, Name: v1alpha1.AddOnName}
	if chain.addOn, err = read.IfExists(ctx, c, key, &addonv1beta1.ManagedClusterAddOn{}); err != nil {
		return nil, err
	}
	if chain.addOn == nil || chain.addOn.DeletionTimestamp != nil {
		chain.addOn = nil
		return chain, chain.readPlacements(ctx, c)
	}
	if chain.target, err = read.IfExists(ctx, c, key, &v1alpha1.GitOpsTarget{}); err != nil {
		return nil, err
	}
	if ref := resolve.PolicyOf(chain.addOn); ref.Name != "" {
		if chain.policy, err = read.IfExists(ctx, c, client.ObjectKey(ref), &v1alpha1.GitOpsPolicy{}); err != nil {
			return nil, err
		}
	}
	if chain.target != nil {
		if s := SummariseCluster(chain.target); s.Stale || s.Reason == v1alpha1.ReasonWorkNotApplied {
			chain.works, err = readWorks(ctx, c, name)
		}
	}
	return chain, err
}

func readWorks(ctx context.Context, c client.Reader, cluster string) (*clusterWorks, error) {
	agent, agentErr := read.IfExists(ctx, c, client.ObjectKey{Namespace: cluster, Name: read.AgentWorkName}, &workv1.ManifestWork{})
	install, installErr := read.IfExists(ctx, c, client.ObjectKey{Namespace: cluster, Name: delivery.WorkName}, &workv1.ManifestWork{})
	err := cmp.Or(agentErr, installErr)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return &clusterWorks{agent: agent, install: install}, err
}

// readPlacements reads only the Placements that the ClusterManagementAddOn lists, so it needs no right in other namespaces.
func (chain *clusterChain) readPlacements(ctx context.Context, c client.Reader) (err error) {
	if chain.management, err = read.ManagementAddOn(ctx, c); chain.management == nil {
		return err
	}
	if chain.sets, err = readSetNames(ctx, c); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	var placements []clusterv1beta1.Placement
	var decisions []clusterv1beta1.PlacementDecision
	for _, strategy := range chain.management.Spec.InstallStrategy.Placements {
		key := client.ObjectKey{Namespace: strategy.Namespace, Name: strategy.Name}
		placement, err := read.IfExists(ctx, c, key, &clusterv1beta1.Placement{})
		if err != nil {
			return err
		}
		if placement == nil {
			continue
		}
		var list clusterv1beta1.PlacementDecisionList
		if err := c.List(ctx, &list, client.InNamespace(key.Namespace), client.MatchingLabels{clusterv1beta1.PlacementLabel: key.Name}); err != nil {
			return read.Error("the decisions of Placement "+key.String(), err)
		}
		placements, decisions = append(placements, *placement), append(decisions, list.Items...)
	}
	chain.attachments = attachment.New(chain.management, placements, decisions)
	return nil
}
