package templates

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
)

// claim is the outcome of reading one ClusterClaim from the ManagedCluster's status.
type claim struct {
	value string
	// reported is set if the cluster has sent its claims, and found if this is one of them.
	reported, found bool
}

func claimOf(cluster *clusterv1.ManagedCluster, name string) claim {
	claims := cluster.Status.ClusterClaims
	for _, c := range claims {
		if c.Name == name {
			return claim{value: c.Value, reported: true, found: true}
		}
	}
	return claim{reported: len(claims) > 0 || meta.IsStatusConditionTrue(cluster.Status.Conditions, clusterv1.ManagedClusterConditionAvailable)}
}

func (r *run) readClaim(name string) (claim, error) {
	read := claimOf(r.in.Cluster, name)
	r.reads.add(subject{name: name, claim: true}, func(in Inputs) bool { return claimOf(in.Cluster, name) == read })
	r.lastRead = ""
	if !read.reported {
		// A restored hub has no status at first, and a default in its place would change every cluster.
		return read, errors.New("the cluster has not reported its claims yet")
	}
	if read.found {
		r.lastRead = fmt.Sprintf("the claim %q", name)
	}
	return read, nil
}

func (r *run) fromClusterClaim(name string) (string, error) {
	read, err := r.readClaim(name)
	if err == nil && !read.found {
		err = fmt.Errorf("the ManagedCluster has no claim %q: create that ClusterClaim on the cluster, or add | default", name)
	}
	return read.value, err
}

// lookupClusterClaim returns "" for a claim that the cluster does not have.
func (r *run) lookupClusterClaim(name string) (string, error) {
	read, err := r.readClaim(name)
	return read.value, err
}
