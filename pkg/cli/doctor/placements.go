package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1alpha1 "open-cluster-management.io/api/cluster/v1alpha1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// optInPlacement is the chart's. It is meant to be empty at times, and any other Placement overrides it.
const optInPlacement = "gitops-policy-opt-in"

// checkBindings checks that Placements see their cluster sets, and that policies may apply to their clusters.
func checkBindings(hub *Hub) []Finding {
	if findings := unknown(hub.Sets.Err, hub.Bindings.Err); findings != nil {
		return findings
	}
	findings := unknown(hub.AddOn.Err, hub.Placements.Err)
	for _, placement := range attachment.New(hub.AddOn.Value, hub.Placements.Value, nil).Placements {
		if placement.Object != nil {
			findings = append(findings, checkSets(hub, placement.Object)...)
		}
	}
	if unread := unknown(hub.AddOns.Err, hub.Clusters.Err, hub.ManagerNamespace.Err); unread != nil {
		return append(findings, unread...)
	}
	byNamespace := followers(hub)
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		scope := resolve.NewScope(namespace, hub.ManagerNamespace.Value, attachment.BoundSets(namespace, hub.Bindings.Value, hub.Sets.Value))
		var outside []string
		for i := range hub.Clusters.Value {
			if cluster := &hub.Clusters.Value[i]; slices.Contains(byNamespace[namespace], cluster.Name) && !scope.Has(cluster) {
				outside = append(outside, cluster.Name)
			}
		}
		if len(outside) > 0 {
			findings = append(findings, found(Error, fmt.Sprintf("create a ManagedClusterSetBinding in namespace %s for a set that contains them", namespace),
				"the policies of namespace %s may not apply to these clusters, which follow them: %s", namespace, text.List(outside)))
		}
	}
	return findings
}

func checkSets(hub *Hub, placement *clusterv1beta1.Placement) []Finding {
	namespace, name := placement.Namespace, placement.Namespace+"/"+placement.Name
	bound := attachment.BoundSets(namespace, hub.Bindings.Value, hub.Sets.Value)
	if len(placement.Spec.ClusterSets) == 0 && len(bound) == 0 {
		return []Finding{found(Error, "create a ManagedClusterSetBinding in namespace "+namespace, "Placement %s sees no cluster set", name)}
	}
	var findings []Finding
	for _, set := range placement.Spec.ClusterSets {
		switch {
		case !slices.ContainsFunc(hub.Sets.Value, func(s clusterv1beta2.ManagedClusterSet) bool { return s.Name == set }):
			findings = append(findings, found(Error, "create and bind the set, or correct the Placement's clusterSets",
				"Placement %s names ManagedClusterSet %s, which does not exist", name, set))
		case !slices.ContainsFunc(bound, func(s *clusterv1beta2.ManagedClusterSet) bool { return s.Name == set }):
			findings = append(findings, found(Error, fmt.Sprintf("create ManagedClusterSetBinding %s/%s with spec.clusterSet: %[2]s", namespace, set),
				"Placement %s names ManagedClusterSet %s, which is not bound to its namespace", name, set))
		}
	}
	return findings
}

func checkPlacements(hub *Hub) []Finding {
	if findings := unknown(hub.AddOn.Err); findings != nil {
		return findings
	}
	attachments := attachment.New(hub.AddOn.Value, hub.Placements.Value, hub.Decisions.Value)
	if len(attachments.Placements) == 0 {
		return []Finding{found(Skipped, "", "the add-on is not installed by Placements")}
	}
	if findings := unknown(hub.Placements.Err); findings != nil {
		return findings
	}
	findings := unknown(hub.Decisions.Err)
	for _, placement := range attachments.Placements {
		if placement.Object == nil {
			findings = append(findings, found(Error, "create the Placement, or take it out of the ClusterManagementAddOn's installStrategy",
				"the ClusterManagementAddOn lists Placement %s, which does not exist, so OCM attaches no policy or config to any cluster", &placement))
			continue
		}
		if len(placement.Clusters) == 0 && hub.Decisions.Err == nil && placement.Name != optInPlacement {
			findings = append(findings, found(Warning,
				fmt.Sprintf("put a cluster into one of its sets with the label %s, or see why with: kubectl describe placement -n %s %s",
					clusterv1beta2.ClusterSetLabel, placement.Namespace, placement.Name),
				"Placement %s selects no cluster", &placement))
		}
		if strategy := placement.RolloutStrategy.Type; strategy != "" && strategy != clusterv1alpha1.All {
			findings = append(findings, found(Warning, "stage edits with the policy's spec.rollout, and set the rolloutStrategy in the ClusterManagementAddOn to All",
				"Placement %s has the rolloutStrategy %s, which does not stage the edits of a GitOpsPolicy: OCM stages only attaching a policy, and AddOnDeploymentConfigs",
				&placement, strategy))
		}
		findings = append(findings, checkTolerations(placement.Object, "the add-on")...)
	}
	return append(findings, checkOverlaps(&attachments)...)
}

func checkTolerations(placement *clusterv1beta1.Placement, loses string) []Finding {
	var lacking []string
	for _, taint := range []string{clusterv1.ManagedClusterTaintUnreachable, clusterv1.ManagedClusterTaintUnavailable} {
		if !slices.ContainsFunc(placement.Spec.Tolerations, func(t clusterv1beta1.Toleration) bool { return tolerates(t, taint) }) {
			lacking = append(lacking, fmt.Sprintf("{key: %s, operator: Exists}", taint))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return []Finding{found(Warning, "add to its spec.tolerations, with no tolerationSeconds: "+strings.Join(lacking, ", "),
		"Placement %s/%s does not tolerate offline clusters indefinitely, so one that goes offline loses %s", placement.Namespace, placement.Name, loses)}
}

// tolerates reports whether a toleration covers, with no time limit, a taint that has no value and the effect NoSelect.
func tolerates(t clusterv1beta1.Toleration, taint string) bool {
	exists := t.Operator == clusterv1beta1.TolerationOpExists
	return (t.Key == taint || t.Key == "" && exists) && (exists || t.Value == "") &&
		(t.Effect == "" || t.Effect == clusterv1.TaintEffectNoSelect) && t.TolerationSeconds == nil
}

func checkOverlaps(attachments *attachment.Attachments) []Finding {
	type overlap struct{ loser, winner *attachment.Placement }
	var overlaps []overlap
	clusters := map[overlap][]string{}
	for _, cluster := range attachments.Clusters() {
		selecting := attachments.Selecting(cluster)
		winner := selecting[len(selecting)-1]
		for _, loser := range selecting {
			if loser.Name == optInPlacement || slices.Equal(loser.Policies, winner.Policies) {
				continue
			}
			o := overlap{loser, winner}
			if clusters[o] = append(clusters[o], cluster); len(clusters[o]) == 1 {
				overlaps = append(overlaps, o)
			}
		}
	}
	var findings []Finding
	for _, o := range overlaps {
		findings = append(findings, found(Warning, "narrow one of them, unless the later is meant to win",
			"Placements %s and %s give different policies to %s; the later wins", o.loser, o.winner, text.List(clusters[o])))
	}
	return findings
}
