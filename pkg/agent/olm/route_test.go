package olm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// journey plays one upgrade on a calm cluster whose catalog has Red Hat's shape.
func journey(from, channel int, shared bool, edit func(*policy)) *world {
	w := emptyWorld(uint64(from))
	w.content = content{redHat: true, indexed: true}
	for _, rank := range []int{100, 110, 120, 200, 210, 220, 230, 300, 310, 320, 330} {
		w.content.releases = append(w.content.releases, rel{pkg: gitops, rank: rank})
	}
	w.content.publish(999)
	w.subscribeWith(rel{pkg: gitops, rank: from}, ops.ApprovalManual)
	if shared {
		w.subscribe(otherReleases[0])
	}
	w.policy = policy{automatic: true, shared: true, channel: channels[channel]}
	edit(&w.policy)
	w.settle()
	return w
}

// fewestHops searches the model's graph, which the agent cannot see.
func (w *world) fewestHops(channel string, from, to rel) int {
	entries, reached := w.content.channel(gitops, redhat, channel), []rel{from}
	for hops := 0; hops <= len(entries); hops++ {
		if slices.Contains(reached, to) {
			return hops
		}
		for _, r := range reached {
			reached = append(reached, w.content.successors(entries, r)...)
		}
	}
	return -1
}

func TestEveryDestinationIsReachedByTheFewestHops(t *testing.T) {
	for _, shared := range []bool{false, true} {
		for _, from := range []int{100, 110, 200, 220, 300, 310} {
			for _, to := range []int{120, 200, 210, 220, 230, 300, 320, 330} {
				for _, channel := range []int{0, to / 100} {
					if to <= from {
						continue
					}
					start, destination := rel{pkg: gitops, rank: from}, rel{pkg: gitops, rank: to}
					w := journey(from, channel, shared, func(p *policy) { p.ceiling, p.spec.Operator.MaxVersion = to, destination.base() })
					story := fmt.Sprintf("%d to %d on %s, shared %t:\n%s", from, to, channels[channel], shared, strings.Join(w.trace, "\n"))
					require.Empty(t, w.violation, story)
					require.Equal(t, []rel{destination}, w.ours(&w.store), story)
					require.Len(t, w.oracle.upgrades, w.fewestHops(channels[channel], start, destination), story)
					require.Equal(t, destination.base(), w.agent.last.Summary.Upgrade.DestinationVersion, story)
				}
			}
		}
	}
}

func TestAHopThatIsNotAllowedIsNamed(t *testing.T) {
	// On the latest channel, OLM's own offer jumps past the destination.
	for _, channel := range []int{0, 2} {
		w := journey(120, channel, false, func(p *policy) {
			p.spans, p.versions = [][2]int{{120, 129}, {220, 229}}, []string{"1.1.2", "1.2.2"}
		})
		require.Empty(t, w.violation)
		require.Equal(t, action.NewFinding(action.Blocked, v1alpha1.ReasonHopNotAllowed,
			"the upgrade path from 1.1.2 to 1.2.2 leads through 1.2.0, which is not allowed; add 1.2.0 to operator.versions"+
				`, or ">=1.2.0 <=1.2.2" in case more hops follow`),
			w.agent.last.Findings[v1alpha1.ConditionOperatorUpToDate])
		require.Empty(t, w.oracle.upgrades)
	}
}
