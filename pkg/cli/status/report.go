package status

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/output"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	hubstatus "github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

// reasonStaleStatus is the reason that the plugin gives for a status that is about an older spec.
const reasonStaleStatus = "StaleStatus"

// fleetReport is the answer of status.
type fleetReport struct {
	// Manager is set if no manager is seen to be running.
	Manager  *chainCause      `json:"manager,omitempty"`
	Policies []policySummary  `json:"policies"`
	Clusters []ClusterSummary `json:"clusters,omitzero"`
}

type policySummary struct {
	Policy      string                     `json:"policy"`
	Remediation v1alpha1.RemediationAction `json:"remediation"`
	Compliant   v1alpha1.Compliance        `json:"compliant,omitempty"`
	Ready       bool                       `json:"ready"`
	Stalled     bool                       `json:"stalled"`
	Reason      string                     `json:"reason"`
	Message     string                     `json:"message"`
	Clusters    v1alpha1.ClusterCounts     `json:"clusters"`
	Versions    []v1alpha1.VersionCount    `json:"versions,omitempty"`
	Rollout     *v1alpha1.RolloutStatus    `json:"rollout,omitempty"`
}

// ClusterSummary is the state of one cluster.
type ClusterSummary struct {
	Name   string `json:"name"`
	Policy string `json:"policy,omitempty"`
	// FormerPolicy is the one that the cluster followed until it lost the add-on.
	FormerPolicy string `json:"formerPolicy,omitempty"`
	// Removed means that it has lost the add-on, and that nothing points to a mistake.
	Removed   bool                `json:"removed,omitempty"`
	Compliant v1alpha1.Compliance `json:"compliant"`
	Stalled   bool                `json:"stalled"`
	// Stale means that the status of its target is about an earlier spec.
	Stale     bool   `json:"-"`
	Installed string `json:"installedVersion,omitempty"`
	Offered   string `json:"offeredVersion,omitempty"`
	clusterRoute
	// Agent is the version of the agent that last reported.
	Agent       string      `json:"agentVersion,omitempty"`
	AgentUpdate agentUpdate `json:"agentUpdate,omitempty"`
	Reason      string      `json:"reason"`
	Message     string      `json:"message"`
}

// clusterRoute is where a cluster is going, and how far behind its catalog it is.
type clusterRoute struct {
	Destination    string `json:"destinationVersion,omitempty"`
	PassingThrough bool   `json:"passingThrough,omitempty"`
	Channel        string `json:"channel,omitempty"`
	ChannelHead    string `json:"channelHead,omitempty"`
	NewestChannel  string `json:"newestChannel,omitempty"`
}

// summariseFleet takes the targets of the clusters that have the add-on, the clusters that are shown
// although they do not, and the answers of checkManager and readAgentImage.
func summariseFleet(policies []v1alpha1.GitOpsPolicy, targets []v1alpha1.GitOpsTarget, without []ClusterSummary, noManager *chainCause, agentImage string,
) fleetReport {
	report := fleetReport{Manager: noManager, Policies: summarisePolicies(policies, noManager), Clusters: make([]ClusterSummary, len(targets))}
	for i := range targets {
		s := SummariseCluster(&targets[i])
		s.AgentUpdate = agentUpdateOf(&targets[i], agentImage)
		if waiting := waitingChange(&targets[i]); waiting != nil && s.Compliant == v1alpha1.Compliant {
			// The reason of Ready would only say Compliant again.
			s.Reason, s.Message = waiting.Reason, output.Clean(waiting.Message)
		}
		if noManager != nil {
			s.Compliant, s.Stalled, s.Reason, s.Message = v1alpha1.ComplianceUnknown, false, noManager.Reason, noManager.sentence()
		}
		report.Clusters[i] = s
	}
	report.Clusters = append(report.Clusters, without...)
	slices.SortFunc(report.Clusters, func(a, b ClusterSummary) int {
		return cmp.Or(cmp.Compare(b.urgency(), a.urgency()), cmp.Compare(a.Name, b.Name))
	})
	return report
}

func summarisePolicies(policies []v1alpha1.GitOpsPolicy, noManager *chainCause) []policySummary {
	summaries := make([]policySummary, len(policies))
	for i := range policies {
		summaries[i] = summarisePolicy(&policies[i]).withManager(noManager)
	}
	slices.SortFunc(summaries, func(a, b policySummary) int {
		return cmp.Or(cmp.Compare(urgency(b.Compliant, b.Stalled, b.Reason), urgency(a.Compliant, a.Stalled, a.Reason)), cmp.Compare(a.Policy, b.Policy))
	})
	return summaries
}

// urgency is highest for what needs a person, and then follows the manager's order.
func urgency(state v1alpha1.Compliance, stalled bool, reason string) int {
	if stalled {
		return math.MaxInt
	}
	return hubstatus.Urgency(state, reason)
}

// urgency puts a removed cluster with those that only wait for their turn.
func (c ClusterSummary) urgency() int {
	if c.Removed {
		return urgency(v1alpha1.Pending, false, v1alpha1.ReasonWaitingForRollout)
	}
	return urgency(c.Compliant, c.Stalled, c.Reason)
}

// withManager returns what can be trusted of a summary. With no manager, that is only the versions that were
// last reported.
func (p policySummary) withManager(noManager *chainCause) policySummary {
	if noManager == nil {
		return p
	}
	return policySummary{
		Policy: p.Policy, Remediation: p.Remediation, Compliant: v1alpha1.ComplianceUnknown, Reason: noManager.Reason, Message: noManager.sentence(),
		Clusters: v1alpha1.ClusterCounts{Total: p.Clusters.Total, Unknown: p.Clusters.Total}, Versions: p.Versions,
	}
}

func summarisePolicy(policy *v1alpha1.GitOpsPolicy) policySummary {
	status := &policy.Status
	s := policySummary{
		Policy: attachment.Ref(policy).String(), Remediation: v1alpha1.Inform,
		Compliant: v1alpha1.ComplianceUnknown, Reason: reasonStaleStatus, Message: "the manager has not yet reported on the policy's present spec",
		Clusters: status.Clusters, Versions: status.Versions, Rollout: status.Rollout.DeepCopy(),
	}
	if policy.Spec.Enforced() {
		s.Remediation = v1alpha1.Enforce
	}
	if s.Rollout != nil {
		s.Rollout.Completed = nil // It has a whole spec, which only the manager needs.
	}
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || status.ObservedGeneration != policy.Generation {
		return s
	}
	s.Compliant, s.Reason, s.Message = status.Compliant, ready.Reason, ready.Message
	s.Ready = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady)
	if s.Stalled = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled); s.Stalled {
		stalled := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionStalled)
		s.Reason, s.Message = stalled.Reason, stalled.Message
	}
	return s
}

// SummariseCluster reads a target. A status that is about an older spec counts as Pending, as in the policy's status.
func SummariseCluster(target *v1alpha1.GitOpsTarget) ClusterSummary {
	status := &target.Status
	s := ClusterSummary{
		Name: target.Namespace, Installed: output.Clean(status.InstalledVersion), Offered: output.Clean(status.OfferedVersion),
		Agent: output.Clean(status.Agent.Version),
		clusterRoute: clusterRoute{
			Destination: output.Clean(status.DestinationVersion), PassingThrough: status.PassingThrough,
			Channel: output.Clean(status.Channel), ChannelHead: output.Clean(status.ChannelHead), NewestChannel: output.Clean(status.NewestChannel),
		},
		Compliant: v1alpha1.Pending, Stale: true, Reason: reasonStaleStatus, Message: "the cluster has not yet answered what it was last given",
	}
	if policy := attachment.FollowedPolicy(target); policy.Name != "" {
		s.Policy = policy.String()
	}
	if ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); ready != nil && status.ObservedGeneration == target.Generation {
		s.Compliant, s.Reason, s.Message = status.Compliant, output.Clean(ready.Reason), output.Clean(ready.Message)
		s.Stalled = meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled)
		s.Stale = false
	} else if hold := target.Spec.Hold; hold != nil {
		s.Reason, s.Message, s.Stalled = output.Clean(hold.Reason), output.Clean(hold.Message), hold.NeedsPerson()
	}
	return s
}

// waitingChange returns the first condition that reports a change which may not begin yet, or nil.
func waitingChange(target *v1alpha1.GitOpsTarget) *metav1.Condition {
	conditions := target.Status.Conditions
	if i := slices.IndexFunc(conditions, func(c metav1.Condition) bool { return v1alpha1.WaitsToBegin(c.Reason) }); i >= 0 {
		return &conditions[i]
	}
	return nil
}

func (r fleetReport) healthy() bool {
	return r.Manager == nil && !slices.ContainsFunc(r.Policies, func(p policySummary) bool { return !p.Ready }) &&
		!slices.ContainsFunc(r.Clusters, func(c ClusterSummary) bool { return c.Compliant != v1alpha1.Compliant && !c.Removed })
}

func (r fleetReport) write(w io.Writer, wide bool, limit uint) {
	r.writeTables(w, wide, limit)
	r.writeAgentUpdates(w)
	if r.Manager != nil {
		output.Printf(w, "\nEvery state is Unknown (%s): %s\n", r.Manager.Reason, r.Manager.sentence())
	}
}

func (r fleetReport) writeTables(w io.Writer, wide bool, limit uint) {
	if len(r.Policies) == 0 {
		output.Printf(w, "No GitOpsPolicy was found.\n")
	} else {
		r.writePolicies(w, wide)
		writeStages(w, r.Policies)
	}
	if len(r.Clusters) == 0 {
		return
	}
	shown := r.Clusters
	if limit > 0 && limit < uint(len(shown)) {
		shown = shown[:limit]
	}
	rows := [][]string{{"CLUSTER", "POLICY", "STATE", "INSTALLED", "DESTINATION", "OFFERED", "AGENT", "REASON", "CHANNEL", "HEAD", "NEWEST CHANNEL", "MESSAGE"}}
	for _, c := range shown {
		policy, state := c.Policy, stateText(c.Compliant, c.Stalled)
		if c.FormerPolicy != "" {
			policy = "(was " + c.FormerPolicy + ")"
		}
		if c.Removed {
			state = "Removed"
		}
		rows = append(rows, []string{
			c.Name, policy, state, c.Installed, c.Destination, c.Offered, c.agentText(), c.Reason, c.Channel, c.ChannelHead, c.NewestChannel, c.Message,
		})
	}
	output.Printf(w, "\n")
	output.Table(w, upToReasonUnless(wide, rows))
	if more := len(r.Clusters) - len(shown); more > 0 {
		output.Printf(w, "... and %d more; --limit 0 shows all\n", more)
	}
}

func (r fleetReport) writePolicies(w io.Writer, wide bool) {
	rows := [][]string{{"POLICY", "REMEDIATION", "STATE", "COMPLIANT", "VERSIONS", "ROLLOUT", "REASON", "MESSAGE"}}
	for _, p := range r.Policies {
		rows = append(rows, []string{
			p.Policy, string(p.Remediation), stateText(p.Compliant, p.Stalled), fmt.Sprintf("%d/%d", p.Clusters.Compliant, p.Clusters.Total),
			p.versionsText(), p.rolloutText(), p.Reason, p.Message,
		})
	}
	output.Table(w, upToReasonUnless(wide, rows))
	for _, p := range r.Policies {
		if p.Rollout != nil && p.Rollout.Message != "" {
			output.Printf(w, "%s\n", output.Clean(fmt.Sprintf("The rollout of %s is %s: %s", p.Policy, p.Rollout.State, p.Rollout.Message)))
		}
	}
}

// upToReasonUnless drops the columns after REASON from a table that is not wide.
func upToReasonUnless(wide bool, rows [][]string) [][]string {
	if columns := slices.Index(rows[0], "REASON") + 1; !wide {
		for i, row := range rows {
			rows[i] = row[:columns]
		}
	}
	return rows
}

func stateText(state v1alpha1.Compliance, stalled bool) string {
	if stalled {
		return string(state) + ",Stalled"
	}
	return string(state)
}

func (p policySummary) versionsText() string {
	counts := make([]string, len(p.Versions))
	for i, v := range p.Versions {
		counts[i] = fmt.Sprintf("%s (%d)", v.Version, v.Clusters)
	}
	return strings.Join(counts, ", ")
}

func (p policySummary) rolloutText() string {
	r := p.Rollout
	if r == nil {
		return ""
	}
	return fmt.Sprintf("%s %d/%d", r.State, r.Done, r.Total())
}
