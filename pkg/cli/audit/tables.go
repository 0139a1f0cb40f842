package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/history"
)

// The number of columns in a table that is not wide.
const (
	runColumns    = 4
	changeColumns = 7
)

// runs is the history of a policy.
type runs struct {
	Rollouts []v1alpha1.GitOpsRolloutSpec `json:"rollouts"`
}

func runsOf(records []*v1alpha1.GitOpsRollout) runs {
	r := runs{Rollouts: []v1alpha1.GitOpsRolloutSpec{}}
	for _, record := range records {
		r.Rollouts = append(r.Rollouts, record.Spec)
	}
	return r
}

func (r runs) rows() [][]string {
	rows := [][]string{{"TIME", "ROLLOUT", "EVENT", "DETAIL", "CHANGES"}}
	for _, spec := range r.Rollouts {
		for _, event := range spec.Events {
			var changes []string
			if event.Reason == v1alpha1.ReasonRolloutStarted {
				for _, change := range spec.Changes {
					changes = append(changes, fmt.Sprintf("%s: %s -> %s", change.Path, cmp.Or(change.From, "unset"), cmp.Or(change.To, "unset")))
				}
			}
			rows = append(rows, []string{utc(event.Time), spec.Run.Name, event.Reason, event.Message, strings.Join(changes, ", ")})
		}
		if spec.MoreEvents > 0 {
			rows = append(rows, []string{"", spec.Run.Name, "", fmt.Sprintf("%d more events of this run were not kept", spec.MoreEvents), ""})
		}
	}
	return rows
}

// changes is the history of some clusters.
type changes struct {
	Changes []change `json:"changes"`
}

type change struct {
	Cluster string `json:"cluster"`
	// Of is version or revision.
	Of string `json:"of"`
	v1alpha1.ClusterChange
}

func changesOf(histories map[string]v1alpha1.ClusterHistory) changes {
	all := []change{}
	for cluster, h := range histories {
		for _, c := range h.Revisions {
			all = append(all, change{cluster, "revision", c})
		}
		for _, c := range h.Versions {
			all = append(all, change{cluster, "version", c})
		}
	}
	slices.SortStableFunc(all, func(a, b change) int { return cmp.Or(a.Time.Compare(b.Time.Time), cmp.Compare(a.Cluster, b.Cluster)) })
	return changes{all}
}

func (c changes) rows() [][]string {
	rows := [][]string{{"TIME", "CLUSTER", "CHANGE", "FROM", "TO", "ROLLOUT", "APPROVED BY", "POLICY", "APPROVALS"}}
	for _, change := range c.Changes {
		var approvers, approvals []string
		for i := range change.Approvals {
			a := &change.Approvals[i]
			approvers, approvals = append(approvers, history.Approver(a)), append(approvals, history.DescribeApproval(a)+" at "+utc(a.Time))
		}
		rows = append(rows, []string{
			utc(change.Time), change.Cluster, change.Of, change.From, change.To, change.Rollout, strings.Join(slices.Compact(approvers), ", "),
			change.Policy, strings.Join(approvals, ", "),
		})
	}
	return rows
}

func utc(t metav1.Time) string { return t.UTC().Format(time.RFC3339) }
