package resolve

import (
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// Knows reports whether [Resolver.Resolve] would answer at once, without resolving the spec.
func (r *Resolver) Knows(cluster *clusterv1.ManagedCluster, configMaps templates.ConfigMaps) bool {
	in := templates.Inputs{Policy: r.policy, Cluster: cluster, ConfigMaps: configMaps}
	return r.err != nil || r.memo.get(in) != nil || r.memo.tooManyOverLimit(in) != nil
}

// Forget drops the result for a cluster.
func (r *Resolver) Forget(cluster string) { r.memo.forget(cluster) }
