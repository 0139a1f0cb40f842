package rollout_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// agentOracle checks each change of a cluster's agent. It keeps its own account of where each image has worked.
type agentOracle struct {
	*simulation
	// running has, for each cluster, the image that it runs and since when, or nothing while that is down.
	running map[*cluster]agentRun
	// worked has the images that have run on each cluster for minSuccess.
	worked map[*cluster]map[string]bool
	// given has the images that each cluster has been given.
	given map[*cluster]map[string]bool
	// trying has the clusters that were given an agent in a slot, and could not yet have succeeded or failed.
	trying   map[*cluster]time.Time
	lastGood string
}

type agentRun struct {
	image string
	since time.Time
}

func watchAgents(s *simulation) *agentOracle {
	o := &agentOracle{
		simulation: s, running: map[*cluster]agentRun{}, worked: map[*cluster]map[string]bool{}, given: map[*cluster]map[string]bool{},
		trying: map[*cluster]time.Time{}, lastGood: agent1,
	}
	planning, written := s.planning, s.written
	s.planning = func() { o.look(); planning() }
	s.written = func(c *cluster, next *v1alpha1.GitOpsTargetSpec) { o.check(c, next); written(c, next) }
	return o
}

// forget is for a hub that has lost some of its state.
func (o *agentOracle) forget() { clear(o.trying) }

func (o *agentOracle) look() {
	for _, c := range o.clusters {
		if o.worked[c] == nil {
			o.worked[c], o.given[c] = map[string]bool{}, map[string]bool{}
		}
		// The hub can go only by the outages that it is told of.
		if c.target == nil || c.target.Status.Agent.Image != o.running[c].image || !c.away() && slices.ContainsFunc(c.target.Status.Conditions, agentNotReady) {
			delete(o.running, c)
		}
		if c.target != nil && o.running[c].image == "" {
			o.running[c] = agentRun{c.target.Status.Agent.Image, o.now}
		}
		if run := o.running[c]; run.image != "" && o.now.Sub(run.since) >= minSuccess+o.feedbackAge {
			if o.worked[c][run.image] = true; !brokenAgent(run.image) && run.image != o.agentImage {
				o.lastGood = run.image
			}
		}
	}
}

func (o *agentOracle) check(c *cluster, next *v1alpha1.GitOpsTargetSpec) {
	a := next.Admission
	if c.target != nil && a != nil && a.Result == v1alpha1.AdmissionSucceeded && c.target.Spec.Admission.Result != a.Result {
		require.Equal(o.t, next.AgentImage, c.target.Status.Agent.Image, "%s succeeded on an agent that it does not run", c.name)
		require.True(o.t, a.Agent == nil || o.worked[c][next.AgentImage], "%s succeeded before its new agent had run for long enough", c.name)
	}
	if !a.Running() {
		delete(o.trying, c)
	}
	if next.Install == nil || c.given() != nil && c.target.Spec.AgentImage == next.AgentImage {
		return
	}
	had := o.given[c][next.AgentImage]
	o.given[c][next.AgentImage] = true
	if c.given() == nil && !a.Running() {
		if a == nil {
			require.Equal(o.t, o.state().Completed.AgentImage, next.AgentImage, "%s joined with an agent that has not completed", c.name)
		} else {
			require.True(o.t, had || c.canary || o.onCanaries(next.AgentImage), "%s was restored with an agent that it never had", c.name)
		}
		return
	}

	require.Equal(o.t, o.agentImage, next.AgentImage)
	require.Nil(o.t, c.hold, "%s was given an agent while its policy was invalid", c.name)
	require.False(o.t, o.policy.Spec.Rollout.Paused, "%s was given an agent during a pause", c.name)
	if a.Agent != nil && a.Agent.WantedRevision != "" && c.given() != nil {
		require.False(o.t, a.Running() && o.admits(c, next), "%s was given a permit with its agent", c.name)
	}
	if reverts := a.Agent != nil && a.Agent.Previous == next.AgentImage; c.canary || reverts && had {
		return
	}
	require.False(o.t, c.away(), "%s was given an agent while offline", c.name)
	require.True(o.t, o.onCanaries(next.AgentImage), "%s was given %s before it had worked on every canary", c.name, next.AgentImage)
	if a.Running() && !a.Retry {
		delete(o.trying, c)
		require.Less(o.t, o.certainlyTrying(), o.concurrency, "%s was given an agent with no slot free", c.name)
		o.trying[c] = o.now
	}
}

func (o *agentOracle) onCanaries(image string) bool {
	return !slices.ContainsFunc(o.clusters, func(c *cluster) bool { return c.canary && !o.worked[c][image] })
}

// certainlyTrying leaves out the clusters whose results the hub may have decided, and not yet written.
func (o *agentOracle) certainlyTrying() (count int) {
	for c, since := range o.trying {
		if c.target != nil && o.now.Sub(since) < minSuccess && c.target.Status.Agent.Image != c.target.Spec.AgentImage {
			count++
		}
	}
	return count
}

func agentNotReady(c metav1.Condition) bool { return c.Reason == v1alpha1.ReasonAgentNotReady }
