package hub

import (
	"fmt"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/store"
)

// readFleet gathers what a scrape reports. It goes by the add-ons, as a policy's status does, so a
// target that has outlived its add-on does not count.
func readFleet(s *store.Store) (metrics.Fleet, error) {
	var fleet metrics.Fleet
	for _, ref := range s.KnownPolicies() {
		policy, err := s.Policy(ref)
		if err != nil {
			// The policy loop reports it. One such policy must not hide the others.
			continue
		}
		addOns, err := s.Followers(ref)
		if err != nil {
			return fleet, fmt.Errorf("reading the clusters of GitOpsPolicy %s: %w", ref, err)
		}
		if policy == nil {
			fleet.WithoutPolicy += len(addOns)
			continue
		}
		entry := metrics.Policy{Ref: ref, Status: &policy.Object.Status, Now: time.Now()}
		for _, addOn := range addOns {
			if target := s.Target(addOn.Namespace); target != nil {
				entry.Targets = append(entry.Targets, target)
			}
		}
		fleet.Policies = append(fleet.Policies, entry)
	}
	return fleet, nil
}
