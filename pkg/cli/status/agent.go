package status

import (
	"cmp"
	"io"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
)

// agentUpdate is how far a cluster is with a new agent image. It is empty if there is none.
type agentUpdate string

const (
	// agentWaiting means that the manager has an image that the rollout has not yet given to the cluster.
	agentWaiting agentUpdate = "Waiting"
	// agentUpdating means that the cluster was given an image, and that the agent that reports is still the old one.
	agentUpdating agentUpdate = "Updating"
)

// agentUpdateOf compares a target with the manager's agent image, which is empty if it is not known.
func agentUpdateOf(target *v1alpha1.GitOpsTarget, managersImage string) agentUpdate {
	switch given, reported := target.Spec.AgentImage, target.Status.Revision != ""; {
	case given == "":
		return ""
	case managersImage != "" && given != managersImage:
		return agentWaiting
	case reported && target.Status.Agent.Image != given:
		return agentUpdating
	}
	return ""
}

// agentText is the cell of the column AGENT.
func (c ClusterSummary) agentText() string {
	if c.AgentUpdate == "" {
		return c.Agent
	}
	return cmp.Or(c.Agent, "-") + "," + string(c.AgentUpdate)
}

// writeAgentUpdates explains the column AGENT, and counts the clusters that the table may have no room for.
func (r fleetReport) writeAgentUpdates(w io.Writer) {
	counts := map[agentUpdate]int{}
	for _, c := range r.Clusters {
		counts[c.AgentUpdate]++
	}
	if counts[agentWaiting]+counts[agentUpdating] > 0 {
		output.Printf(w, "\nA new agent is on its way to %d of %d clusters (Updating); still to be given it: %d (Waiting).\n",
			counts[agentUpdating], len(r.Clusters), counts[agentWaiting])
	}
}
