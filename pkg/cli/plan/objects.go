package plan

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// objects returns what becomes of the extra objects. No prune is certain, since only the cluster knows
// whether the agent created an object or adopted it.
func (m *move) objects() ([]Consequence, error) {
	// A spec that a cluster has yet to be given, or that an earlier manager gave, names no policy.
	current, next := *m.current, *m.next
	current.Policy, next.Policy = cmp.Or(current.Policy, m.currentPolicy.String()), m.nextPolicy.String()
	var reported string
	if c := meta.FindStatusCondition(m.status.Conditions, v1alpha1.ConditionObjectsReady); c != nil {
		reported = c.Message
	}
	forecast, err := objects.Foresee(&current, &next, reported)
	if err != nil {
		return nil, fmt.Errorf("reading the extra objects: %w", err)
	}
	var all []Consequence
	for _, dropped := range forecast.Dropped {
		switch {
		case dropped.Kept != "":
			all = append(all, Consequence{Keep, true, fmt.Sprintf("%s, because %s", dropped.ID, dropped.Kept)})
		case dropped.With != "":
			all = append(all, Consequence{Prune, false, fmt.Sprintf("%s, and %s", dropped.ID, dropped.With)})
		default:
			all = append(all, Consequence{Prune, false, dropped.ID.String()})
		}
	}
	for _, name := range forecast.Outstanding {
		all = append(all, Consequence{Prune, false, name + ", which left the policy earlier"})
	}
	for _, id := range forecast.Restarting {
		all = append(all, Consequence{Restart, false, "Argo CD, for the item " + id.String()})
	}
	return all, nil
}
