package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
)

const (
	stageSoak     = 10 * time.Minute
	stageSlots    = 2
	controlStages = "stages: [{name: one, clusters: {matchLabels: {ring: '1'}}, soakTime: 10m}, {name: rest, approval: Manual, maxFailures: 1}], maxConcurrency: 2"
)

// controlSimulation disturbs a fleet with stages, approvals and freezes. Besides the rules of a [beginOracle], it checks
// each admission against its own account of what was signed off and what has soaked, and each upgrade against the
// freezes and approvals that had reached the cluster.
type controlSimulation struct {
	*fleet
	random        *rand.Rand
	counter, head int
	begun         *beginOracle
	// signed has what the fleet was asked for at each sign-off.
	signed map[*v1alpha1.GitOpsApproval]signedChange
	// soaked has the edits and the versions on which the hub has seen a cluster of stage one healthy for the stage's soak.
	soaked map[string]bool
	// controls has the freezes and approvals of each pass.
	controls map[time.Time]controls
}

type signedChange struct {
	edit, agent string
	head        int
	values      map[*cluster]string
}

type controls struct {
	freezes   []v1alpha1.Freeze
	approvals approval.Set
}

func simulateChangeControl(t *testing.T, graph shape, seed uint64) {
	s := &controlSimulation{
		random: rand.New(rand.NewPCG(seed, 1)), head: 1,
		signed: map[*v1alpha1.GitOpsApproval]signedChange{}, soaked: map[string]bool{}, controls: map[time.Time]controls{},
	}
	rules, canaryCount := controlStages, 0
	if seed%3 > 0 {
		rules, canaryCount = canaries+rules, 2
	}
	s.fleet = newFleet(t, 9, canaryCount, fmt.Sprintf(policyWith, rules))
	for _, c := range s.clusters[:3] {
		c.ring = "1"
	}
	s.catalog.shape, s.planning, s.written = graph, s.look, s.checkAdmission
	s.begun = watchBeginnings(s.fleet)
	s.begins = func(c *cluster, next int) { s.begun.check(c, next); s.checkUpgrade(c) }
	s.finishSigningOff()

	s.chance = s.random
	for range 400 {
		if s.random.IntN(5) == 0 {
			s.disturb()
		}
		if s.stageIn(v1alpha1.StageWaitingForSignOff) != "" && s.random.IntN(4) == 0 {
			s.sign()
		}
		s.step()
	}

	s.chance = nil
	s.mendAll()
	s.policy.Spec.Freezes, s.policy.Spec.Operator.UpgradeApproval = nil, v1alpha1.UpgradeNone
	s.edit("last")
	s.head++
	s.publish(s.head)
	s.approve(s.head)
	s.finishSigningOff()
	for _, c := range s.clusters {
		require.Equal(t, []any{"last", s.head, s.agentImage}, []any{editOf(c.given()), c.installed, c.agent}, c.name)
	}
	require.LessOrEqual(t, len(s.records), v1alpha1.DefaultHistoryLimit)
	for _, record := range s.records {
		require.NotNil(t, record.Spec.Ended, record.Name)
	}
}

func (s *controlSimulation) finishSigningOff() {
	for quiet, steps := 0, 0; quiet < 5; steps++ {
		require.Less(s.t, steps, 1000, "the rollout does not end: %+v", s.state())
		if s.step(); s.stageIn(v1alpha1.StageWaitingForSignOff) != "" {
			s.sign()
		}
		if quiet++; s.state().State != v1alpha1.RolloutComplete {
			quiet = 0
		}
	}
	s.finish()
}

// sign signs off what the policy asks for now. Like the plugin, it first lets the manager see the last edit.
func (s *controlSimulation) sign(overrides ...string) {
	chance := s.chance
	s.chance = nil
	s.run(2)
	s.chance = chance
	change := signedChange{edit: s.policy.Spec.ClusterInfo.Data["edit"], agent: s.agentImage, head: s.head, values: map[*cluster]string{}}
	for _, c := range s.clusters {
		change.values[c] = c.value
	}
	s.signed[s.signOff("rest", overrides...)] = change
}

func (s *controlSimulation) mendAll() {
	s.policy.Spec.Rollout.Paused, s.policy.Spec.RemediationAction = false, v1alpha1.Enforce
	for _, c := range s.clusters {
		c.mend()
	}
}

func (s *controlSimulation) disturb() {
	c, spec, minutes := s.clusters[s.random.IntN(len(s.clusters))], &s.policy.Spec, func(n int) time.Duration { return time.Duration(s.random.IntN(n)) * time.Minute }
	s.counter++
	var someFreeze []string
	if n := len(spec.Freezes); n > 0 && s.random.IntN(2) == 0 {
		someFreeze = []string{spec.Freezes[n-1].Name}
	}
	switch s.random.IntN(30) {
	case 0:
		s.edit(fmt.Sprint("good", s.counter))
	case 1, 2:
		s.head = nextRelease(s.random, s.head)
		s.broken[version(s.head)] = s.random.IntN(6) == 0
		s.publish(s.head)
	case 3:
		c.value = fmt.Sprint(s.counter)
	case 4:
		s.agentImage = fmt.Sprint("agent:", s.counter)
	case 5:
		spec.Operator.UpgradeApproval = []v1alpha1.UpgradeApproval{v1alpha1.UpgradeNone, v1alpha1.UpgradeAutomatic}[s.random.IntN(2)]
	case 6, 7:
		s.approve(s.head, someFreeze...)
	case 8, 9:
		if n := len(s.approvals); n > 0 {
			s.deleteApproval(s.approvals[max(0, n-1-s.random.IntN(2))])
		}
	case 10:
		s.sign(someFreeze...)
	case 11:
		s.freeze(fmt.Sprint("all-", s.counter), minutes(10), time.Minute+minutes(40))
	case 12, 13:
		s.freeze(fmt.Sprint("some-", s.counter), minutes(10), time.Minute+minutes(60), c)
	case 14:
		spec.Rollout.Paused = true
	case 15:
		spec.RemediationAction = v1alpha1.Inform
	case 16:
		c.offline = true
	case 17:
		c.cutOff = true
	case 18:
		c.agentDown = true
	case 19:
		c.windows = randomWindows(s.random)
	case 20:
		s.join()
	case 21:
		// A target that is lost takes with it the record of what the policy had resolved to, so the hub sees that first.
		chance := s.chance
		s.chance = nil
		s.run(2)
		s.chance = chance
		s.loseState(s.random)
	default:
		s.mendAll()
	}
}

func (s *controlSimulation) look() {
	s.controls[s.now] = controls{s.policy.Spec.Freezes, s.approvals}
	for _, c := range s.clusters {
		if c.ring != "1" || c.target == nil || c.given() == nil {
			continue
		}
		if seen := &c.target.Status; seen.HealthySince != nil && s.now.Sub(seen.HealthySince.Time) >= stageSoak && seen.Revision == c.given().Revision {
			s.soaked[editOf(c.given())], s.soaked[seen.InstalledVersion] = true, true
		}
	}
}

// frozen returns a freeze that is active for a cluster, and that no approval overrides, or "". It goes by the approval of a
// destination only if that is known.
func (k controls) frozen(c *cluster, now time.Time, destination int) string {
	for _, f := range k.freezes {
		overrides := func(a *v1alpha1.GitOpsApproval) bool {
			return slices.Contains(a.Spec.OverrideFreezes, f.Name) && (a.Spec.Stage != "" || destination == 0 || a.Spec.Version == version(destination))
		}
		selected := f.Clusters == nil || slices.Contains(f.Clusters.MatchExpressions[0].Values, c.name)
		if selected && f.ActiveAt(now) && !slices.ContainsFunc(k.approvals, overrides) {
			return f.Name
		}
	}
	return ""
}

func (s *controlSimulation) stageOf(c *cluster) string {
	return rollout.StageOf(s.policy.Spec.Rollout, map[string]string{"ring": c.ring}).Name
}

func (s *controlSimulation) checkAdmission(c *cluster, next *v1alpha1.GitOpsTargetSpec) {
	was, now, a := c.given(), next.Install, next.Admission
	if now == nil || a == nil || a.Joining {
		return
	}
	permitted := now.Permit.ValidAt(s.now) && (was == nil || !was.Permit.ValidAt(s.now) || was.Permit.Revision != now.Permit.Revision)
	newAgent := was != nil && next.AgentImage != c.target.Spec.AgentImage
	if !permitted && !newAgent {
		return
	}
	if was != nil && c.target.Status.InstalledVersion != "" {
		require.Empty(s.t, s.controls[s.now].frozen(c, s.now, 0), "%s was admitted in a freeze", c.name)
	}
	reverts := a.Previous == now.Revision || a.Agent != nil && a.Agent.Previous == next.AgentImage
	if c.canary || reverts || a.Result == v1alpha1.AdmissionFailed && !newAgent {
		return
	}
	if a.Running() && !a.Retry {
		running := 0
		for _, other := range s.clusters {
			// A result that the hub has decided may not have been written yet.
			if other != c && !other.canary && other.ring == c.ring && other.target != nil && other.target.Spec.Admission.Running() &&
				s.now.Sub(other.target.Spec.Admission.Since.Time) < minSuccess && other.target.Status.Compliant == v1alpha1.Pending && other.given().Enforced() &&
				!slices.ContainsFunc(other.target.Status.Conditions, waitsToBegin) && other.target.Spec.Hold == nil {
				running++
			}
		}
		require.Less(s.t, running, stageSlots, "%s was admitted with no slot free in its stage", c.name)
	}
	if s.stageOf(c) == "rest" {
		s.checkSignOff(c, next, permitted)
	}
}

func (s *controlSimulation) checkSignOff(c *cluster, next *v1alpha1.GitOpsTargetSpec, permitted bool) {
	now, a := next.Install, next.Admission
	require.True(s.t, slices.ContainsFunc(s.approvals, func(signOff *v1alpha1.GitOpsApproval) bool {
		change, found := s.signed[signOff]
		value, known := change.values[c]
		sameSpec := change.edit == editOf(now) && (!known || value == now.ClusterInfo.Environment) &&
			(number(a.Destination) <= change.head || !now.Enforced())
		return found && change.agent == next.AgentImage && (sameSpec || !permitted)
	}), "at %s, %s was admitted to something that was not signed off: %+v", s.now, c.name, a)

	exempt := func(other *cluster) bool { return other.ring != "1" || s.wasFrozen(other) }
	if !permitted || a.Retry || !now.Enforced() || !slices.ContainsFunc(s.clusters, func(other *cluster) bool { return !exempt(other) }) {
		return
	}
	require.True(s.t, s.soaked[editOf(now)], "%s was given %s before it had soaked in stage one", c.name, editOf(now))
	if c.installed > 0 && number(a.Destination) > c.installed {
		require.True(s.t, s.soaked[a.Destination], "%s was sent to %s before it had soaked in stage one", c.name, a.Destination)
	}
}

// wasFrozen reports whether a cluster has an exemption that is active now, overridden or not.
func (s *controlSimulation) wasFrozen(c *cluster) bool {
	return controls{freezes: s.policy.Spec.Freezes}.frozen(c, s.now, 0) != ""
}

// checkUpgrade holds each hop to the freezes and approvals of the last pass that had reached the cluster.
func (s *controlSimulation) checkUpgrade(c *cluster) {
	if c.installed == 0 {
		return
	}
	heard := s.begun.hear(c)
	told, destination := s.controls[heard.at], s.route(c).destination
	require.Empty(s.t, told.frozen(c, s.now, destination), "at %s, %s began to go to %d in a freeze", s.now, c.name, destination)
	if approved := heard.wanted.ApprovedVersions; len(approved) > 0 {
		require.Contains(s.t, approved, version(destination), "%s began to go to a version that is not approved", c.name)
	}
	if !c.canary && s.stageOf(c) == "rest" && !heard.reverts {
		require.True(s.t, slices.ContainsFunc(told.approvals, func(a *v1alpha1.GitOpsApproval) bool { return s.signed[a].head >= destination }),
			"at %s, %s began to go to %d with no sign-off", s.now, c.name, destination)
	}
}
