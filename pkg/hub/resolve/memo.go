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

// MaxRunaways is for how many clusters a spec's templates may exceed a limit before they are run
// for no more. It is more than one so that a bad value for one cluster does not hold up the rest.
const MaxRunaways = 10

// memo has the last answer for each cluster.
type memo struct {
	answers map[string]*answer
	// runaways has the clusters whose answer is that a limit was exceeded.
	runaways map[string]*clusterv1.ManagedCluster
}

// answer is an outcome, and the inputs that led to it.
type answer struct {
	spec *v1alpha1.GitOpsInstallSpec
	err  error

	labels map[string]string
	url    string
	reads  templates.Reads
}

func newMemo() memo {
	return memo{answers: map[string]*answer{}, runaways: map[string]*clusterv1.ManagedCluster{}}
}

// recall returns the cluster's answer if it still holds, and otherwise forgets it.
func (m memo) recall(in templates.Inputs) *answer {
	a := m.answers[in.Cluster.Name]
	if a != nil && a.url == apiServerURL(in.Cluster) && maps.Equal(a.labels, in.Cluster.Labels) && a.reads.Unchanged(in) {
		return a
	}
	m.forget(in.Cluster.Name)
	return nil
}

func (m memo) record(cluster *clusterv1.ManagedCluster, a *answer) {
	a.labels, a.url = maps.Clone(cluster.Labels), apiServerURL(cluster)
	m.answers[cluster.Name] = a
	if errors.Is(a.err, templates.ErrLimit) {
		m.runaways[cluster.Name] = cluster.DeepCopy()
	}
}

// exhausted returns an error while MaxRunaways answers that exceeded a limit still hold.
func (m memo) exhausted(in templates.Inputs) error {
	if len(m.runaways) < MaxRunaways {
		return nil
	}
	for _, in.Cluster = range m.runaways {
		if m.recall(in) == nil {
			return nil
		}
	}
	first := slices.Min(slices.Collect(maps.Keys(m.runaways)))
	return fmt.Errorf("its templates are not run for this cluster, since they ran away for %d others; for %s: %w",
		MaxRunaways, first, m.answers[first].err)
}

func (m memo) retain(keep func(cluster string) bool) {
	for cluster := range m.answers {
		if !keep(cluster) {
			m.forget(cluster)
		}
	}
}

func (m memo) forget(cluster string) {
	delete(m.answers, cluster)
	delete(m.runaways, cluster)
}
