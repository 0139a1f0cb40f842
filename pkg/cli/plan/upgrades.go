package plan

import (
	"maps"
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/channels"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// ClusterUpgrade says where a proposal lets one cluster go.
type ClusterUpgrade struct {
	// Member has the proposed policy as it resolves for the cluster.
	rollout.Member
	// Forecast is zero if the policy does not resolve.
	Forecast channels.Forecast
}

// Upgrades is the part of [Make] that says where the clusters of one policy would end up, once no rollout
// or promotion is in their way. It also returns the errors that Make would report.
func Upgrades(hub *Hub, proposal *Proposal, ref v1alpha1.PolicyReference) ([]ClusterUpgrade, []Failure) {
	p := newPlanner(hub, proposal, hub.knownChannels(), ref)
	members := p.input().Members
	upgrades := make([]ClusterUpgrade, len(members))
	for i, member := range members {
		upgrades[i].Member = member
		if wanted := member.Wanted.Install; wanted != nil {
			upgrades[i].Forecast = p.known.Forecast(member.Target, wanted, operatorversion.Version{})
		}
	}
	return upgrades, p.failures(members)
}

func (h *Hub) knownChannels() channels.Index {
	return channels.NewIndex(slices.Collect(maps.Values(h.Targets)))
}
