package resolve

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
)

// MaxOverLimit is the number of clusters for which a spec's templates may exceed a limit before they are
// run for no more. It is more than one so that a bad value for one cluster does not stop the rest.
const MaxOverLimit = 10

// memo has the last resolution for each cluster.
type memo struct {
	resolutions map[string]*resolution
	// overLimit has the clusters for which the templates exceeded a limit.
	overLimit map[string]*clusterv1.ManagedCluster
}

// resolution is a cluster's spec or error, and the inputs that led to it.
type resolution struct {
	spec *v1alpha1.GitOpsInstallSpec
	err  error
	// minVersion has been taken out of the spec. approved is the spec under the last approvals that were asked about, or nil.
	minVersion string
	approved   *v1alpha1.GitOpsInstallSpec

	labels map[string]string
	url    string
	reads  templates.Reads
}

func newMemo() memo {
	return memo{resolutions: map[string]*resolution{}, overLimit: map[string]*clusterv1.ManagedCluster{}}
}

// get returns the cluster's resolution if its inputs are unchanged, and otherwise forgets it.
func (m memo) get(in templates.Inputs) *resolution {
	r := m.resolutions[in.Cluster.Name]
	if r != nil && r.url == apiServerURL(in.Cluster) && maps.Equal(r.labels, in.Cluster.Labels) && r.reads.Unchanged(in) {
		return r
	}
	m.forget(in.Cluster.Name)
	return nil
}

func (m memo) put(cluster *clusterv1.ManagedCluster, r *resolution) {
	r.labels, r.url = maps.Clone(cluster.Labels), apiServerURL(cluster)
	m.resolutions[cluster.Name] = r
	if errors.Is(r.err, templates.ErrLimit) {
		m.overLimit[cluster.Name] = cluster.DeepCopy()
	}
}

// tooManyOverLimit returns an error if MaxOverLimit clusters exceeded a limit, and their inputs are unchanged.
func (m memo) tooManyOverLimit(in templates.Inputs) error {
	if len(m.overLimit) < MaxOverLimit {
		return nil
	}
	for _, in.Cluster = range m.overLimit {
		if m.get(in) == nil {
			return nil
		}
	}
	first := slices.Min(slices.Collect(maps.Keys(m.overLimit)))
	return fmt.Errorf("its templates are not run for this cluster, since they exceeded a limit for %d others; for %s: %w",
		MaxOverLimit, first, m.resolutions[first].err)
}

func (m memo) forget(cluster string) {
	delete(m.resolutions, cluster)
	delete(m.overLimit, cluster)
}
