package status

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
)

const reasonClusterSetNotFound = "ClusterSetNotFound"

// membership has what is needed to tell whether a cluster lost the add-on by mistake, or was removed on purpose.
type membership struct {
	// byPlacement means that Placements choose the clusters. Otherwise only a person takes an add-on away.
	byPlacement bool
	sets        sets.Set[string]
	clusters    map[string]*clusterv1.ManagedCluster
	// forbidden is set if the user may not read all of that.
	forbidden error
}

// readMembership reads all ManagedClusters, or else only those that name a set that does not exist.
func readMembership(ctx context.Context, c client.Reader, allClusters bool) (*membership, error) {
	m := &membership{}
	err := m.read(ctx, c, allClusters)
	if apierrors.IsForbidden(err) {
		return &membership{forbidden: err}, nil
	}
	return m, err
}

func (m *membership) read(ctx context.Context, c client.Reader, allClusters bool) error {
	management, err := read.ManagementAddOn(ctx, c)
	if err != nil {
		return err
	}
	m.byPlacement = management != nil && management.Spec.InstallStrategy.Type == addonv1beta1.AddonInstallStrategyPlacements
	if !m.byPlacement && !allClusters {
		return nil
	}
	if m.sets, err = readSetNames(ctx, c); err != nil {
		return err
	}
	selector := labels.Everything()
	// A set's name may be too long for a label. The selector is only an optimisation, so it is then left out.
	if unknownSet, err := labels.NewRequirement(clusterv1beta2.ClusterSetLabel, selection.NotIn, sets.List(m.sets)); err == nil && !allClusters {
		selector = selector.Add(*unknownSet)
	}
	var clusters clusterv1.ManagedClusterList
	if err := c.List(ctx, &clusters, client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return read.Error("the ManagedClusters", err)
	}
	m.clusters = read.IndexBy(clusters.Items, (*clusterv1.ManagedCluster).GetName)
	return nil
}

func readSetNames(ctx context.Context, c client.Reader) (sets.Set[string], error) {
	var list clusterv1beta2.ManagedClusterSetList
	if err := c.List(ctx, &list); err != nil {
		return nil, read.Error("the ManagedClusterSets", err)
	}
	return sets.KeySet(read.IndexBy(list.Items, (*clusterv1beta2.ManagedClusterSet).GetName)), nil
}

// missingSet returns a cause if a cluster's label names a set that does not exist.
func missingSet(cluster *clusterv1.ManagedCluster, existing sets.Set[string]) *chainCause {
	set := cluster.Labels[clusterv1beta2.ClusterSetLabel]
	if set == "" || existing.Has(set) || cluster.DeletionTimestamp != nil {
		return nil
	}
	return &chainCause{stagePlacement, reasonClusterSetNotFound,
		fmt.Sprintf("the cluster does not have the add-on, and its label names ManagedClusterSet %s, which does not exist", set),
		"correct the label " + clusterv1beta2.ClusterSetLabel + " on the ManagedCluster, or create the set"}
}

// summariseDeparted says why the cluster of an orphaned target no longer has the add-on.
func (m *membership) summariseDeparted(target *v1alpha1.GitOpsTarget) ClusterSummary {
	s := SummariseCluster(target)
	s.Compliant, s.Stalled, s.Reason = v1alpha1.ComplianceUnknown, false, v1alpha1.ReasonAddOnRemoved
	if target.Spec.Policy.Name != "" {
		s.FormerPolicy = target.Spec.Policy.String()
	}
	const confirm = "if it was removed on purpose, delete its GitOpsTarget"
	switch cluster := m.clusters[s.Name]; {
	case m.forbidden != nil:
		s.Message = output.Clean(fmt.Sprintf("the cluster no longer has the add-on, and the cause cannot be seen (%v); %s", m.forbidden, confirm))
	case cluster == nil || cluster.DeletionTimestamp != nil:
		s.Removed, s.Message = true, "its ManagedCluster was deleted"
	case !m.byPlacement:
		s.Removed, s.Message = true, "its ManagedClusterAddOn was deleted; nothing was uninstalled"
	case missingSet(cluster, m.sets) != nil:
		s.Reason, s.Message = reasonClusterSetNotFound, missingSet(cluster, m.sets).sentence()
	case slices.ContainsFunc(cluster.Spec.Taints, offlineTaint):
		s.Reason, s.Message = v1alpha1.ReasonClusterOffline, "the cluster is offline and has lost the add-on; have its Placement tolerate the unreachable and unavailable taints, or "+confirm
	default:
		s.Removed, s.Message = true, "no Placement selects it any more; nothing was uninstalled"
	}
	return s
}

func offlineTaint(taint clusterv1.Taint) bool {
	return taint.Key == clusterv1.ManagedClusterTaintUnreachable || taint.Key == clusterv1.ManagedClusterTaintUnavailable
}

// inMissingSets returns the clusters that have no target, and name a set that does not exist.
func (m *membership) inMissingSets(targets []v1alpha1.GitOpsTarget) []ClusterSummary {
	recorded := read.IndexBy(targets, (*v1alpha1.GitOpsTarget).GetNamespace)
	var inMissingSets []ClusterSummary
	for name, cluster := range m.clusters {
		if cause := missingSet(cluster, m.sets); cause != nil && m.byPlacement && recorded[name] == nil {
			inMissingSets = append(inMissingSets, ClusterSummary{Name: name, Compliant: v1alpha1.ComplianceUnknown, Reason: cause.Reason, Message: cause.sentence()})
		}
	}
	return inMissingSets
}
