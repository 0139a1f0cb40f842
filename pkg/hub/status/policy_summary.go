package status

import (
	"time"

	"k8s.io/utils/third_party/forked/golang/btree"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const treeDegree = 16

// Summary keeps a policy's totals as its clusters change, at a cost that is logarithmic in their number.
// It is not safe for concurrent use.
type Summary struct {
	rows map[string]*clusterRow
	// groups has the names of each group's clusters.
	groups   map[clusterGroup]*btree.BTree[string]
	versions map[string]int32
}

// NewSummary returns a summary of no clusters.
func NewSummary() *Summary {
	return &Summary{rows: map[string]*clusterRow{}, groups: map[clusterGroup]*btree.BTree[string]{}, versions: map[string]int32{}}
}

// Set adds a cluster, or replaces its last decision.
func (s *Summary) Set(d *rollout.Decision) {
	s.Remove(d.Cluster)
	row := rowOf(d)
	group := row.group()
	if s.groups[group] == nil {
		s.groups[group] = btree.NewOrdered[string](treeDegree)
	}
	s.groups[group].ReplaceOrInsert(row.Name)
	s.rows[row.Name] = row
	if row.version != "" {
		s.versions[row.version]++
	}
}

// Remove takes a cluster out, if it is there.
func (s *Summary) Remove(cluster string) {
	row := s.rows[cluster]
	if row == nil {
		return
	}
	delete(s.rows, cluster)
	s.groups[row.group()].Delete(cluster)
	if s.versions[row.version]--; s.versions[row.version] <= 0 {
		delete(s.versions, row.version)
	}
}

// Status returns what [Policy] would for the last decision of each cluster. It ignores outcome.Decisions.
func (s *Summary) Status(policy *v1alpha1.GitOpsPolicy, outcome rollout.Outcome, now time.Time) v1alpha1.GitOpsPolicyStatus {
	t := totals{groups: map[clusterGroup]int32{}, versions: s.versions}
	for group, names := range s.groups {
		t.groups[group] = int32(names.Len())
		if group.state == v1alpha1.Compliant {
			continue
		}
		limit := len(t.notCompliant) + v1alpha1.MaxNeedsAttention
		names.Ascend(func(name string) bool {
			t.notCompliant = append(t.notCompliant, s.rows[name])
			return len(t.notCompliant) < limit
		})
	}
	return t.status(policy, outcome, now)
}
