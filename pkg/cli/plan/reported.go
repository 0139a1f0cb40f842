package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// enforceWould begins the part of a condition's message in which an agent that only informs lists its steps.
const enforceWould = "enforce would "

// reported returns the steps that an agent that only informs has said that it would take. They are
// certain only if enforcing is all that changes.
func (m *move) reported() []Consequence {
	if m.current.Enforced() || !m.answered {
		return nil
	}
	enforced := *m.current
	enforced.RemediationAction, enforced.Severity = m.next.RemediationAction, m.next.Severity
	certain := equality.Semantic.DeepEqual(authored(&enforced), authored(m.next))
	var steps []Consequence
	for _, c := range m.status.Conditions {
		// Ready and Stalled repeat the message of another condition.
		if c.Type == v1alpha1.ConditionReady || c.Type == v1alpha1.ConditionStalled {
			continue
		}
		if _, list, found := strings.Cut(c.Message, enforceWould); found {
			for step := range strings.SplitSeq(list, "; ") {
				// Prunes are listed by objects, which checks that the next spec still allows them.
				if !strings.HasPrefix(step, "prune ") {
					steps = append(steps, Consequence{Enforce, certain, step})
				}
			}
		}
	}
	return steps
}

// unreported says why a cluster's report may leave out steps that enforcing would take, or returns "".
func (m *move) unreported() string {
	switch {
	case !m.next.Enforced() || m.current.Revision == "":
		return ""
	case !m.answered && !m.current.Enforced():
		return "no present report says what enforcing would do on"
	}
	for _, c := range m.status.Conditions {
		lists := c.Type == v1alpha1.ConditionObjectsReady || strings.Contains(c.Message, enforceWould)
		if lists && strings.HasSuffix(c.Message, "...") {
			return "the agent's report was cut short, so there may be more steps or prunes on"
		}
	}
	return ""
}
