package plan

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/fielddiff"
)

// Report is what applying a proposal would do.
type Report struct {
	// Policies are those of the proposal, and those that its ConfigMaps change.
	Policies []Policy `json:"policies"`
	// Notes apply to all of the policies.
	Notes []string `json:"notes,omitempty"`
}

// Failed reports whether a policy could not be resolved.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Policies, func(p Policy) bool { return len(p.Errors) > 0 })
}

// Changed reports whether there is anything to apply.
func (r *Report) Changed() bool {
	return slices.ContainsFunc(r.Policies, func(p Policy) bool { return p.Action != Unchanged })
}

// Action is what happens to a policy.
type Action string

// The actions. A policy is also updated if only what its templates read changes.
const (
	Create    Action = "Create"
	Update    Action = "Update"
	Unchanged Action = "Unchanged"
)

// Policy is the plan for one GitOpsPolicy.
type Policy struct {
	v1alpha1.PolicyReference `json:",inline"`
	Action                   Action `json:"action"`
	// Clusters is how many follow the policy.
	Clusters int `json:"clusters"`
	// RolloutChanges are the changes to spec.rollout, which is not part of a resolved spec.
	RolloutChanges []fielddiff.Change `json:"rolloutChanges,omitempty"`
	// Differences has an entry for each set of clusters whose resolved specs change alike.
	Differences []Difference `json:"differences,omitempty"`
	// Order is when the clusters take the change, provided that each one succeeds.
	Order   []Step    `json:"order,omitempty"`
	Effects []Effect  `json:"effects,omitempty"`
	Errors  []Failure `json:"errors,omitempty"`
	// Notes say what the hub cannot tell, and what else affects the plan.
	Notes []string `json:"notes,omitempty"`
}

// Difference is how the resolved spec of some clusters changes.
type Difference struct {
	Clusters []string           `json:"clusters"`
	Changes  []fielddiff.Change `json:"changes"`
}

// Stage is the kind of a step.
type Stage string

// The stages of a rollout. Held clusters take nothing until the step's reason is gone.
const (
	AtOnce   Stage = "AtOnce"
	Canaries Stage = "Canaries"
	Batch    Stage = "Batch"
	// SignOff is a wait for a person. The steps after it assume that it ends.
	SignOff Stage = "SignOff"
	Held    Stage = "Held"
)

// Step is the clusters that take a change together.
type Step struct {
	Stage Stage `json:"stage"`
	// RolloutStage is the name of the policy's stage that the clusters are in.
	RolloutStage string   `json:"rolloutStage,omitempty"`
	Reason       string   `json:"reason,omitempty"`
	Clusters     []string `json:"clusters"`
}

// Verb is what an agent does to its cluster.
type Verb string

// The verbs.
const (
	Install Verb = "Install"
	Upgrade Verb = "Upgrade"
	Restart Verb = "Restart"
	Remove  Verb = "Remove"
	// Prune and Keep are what becomes of an object whose item has left the policy.
	Prune Verb = "Prune"
	Keep  Verb = "Keep"
	// Release hands the Subscription back to its earlier owner.
	Release Verb = "Release"
	// Enforce is a step that the agent has reported, under inform, that it would take.
	Enforce Verb = "Enforce"
)

// Consequence is something that an agent would do once it has the change.
type Consequence struct {
	Verb Verb `json:"verb"`
	// Certain is false if it depends on something that only the cluster knows.
	Certain bool   `json:"certain"`
	Detail  string `json:"detail"`
}

// Effect is a consequence, and the clusters that it applies to.
type Effect struct {
	Consequence `json:",inline"`
	Clusters    []string `json:"clusters"`
}

// Failure is why the policy cannot be resolved for some clusters, which keep the spec that they have,
// or why their agents would find its channel unusable.
type Failure struct {
	v1alpha1.Hold `json:",inline"`
	Clusters      []string `json:"clusters,omitempty"`
}

// groups collects the clusters that have a key in common, in the order in which the keys first appear.
type groups[K comparable] struct {
	keys     []K
	clusters map[K][]string
}

func (g *groups[K]) add(key K, cluster string) {
	if g.clusters == nil {
		g.clusters = map[K][]string{}
	}
	if g.clusters[key] == nil {
		g.keys = append(g.keys, key)
	}
	g.clusters[key] = append(g.clusters[key], cluster)
}
