package rollout_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

var seeds = flag.Int("seeds", 60, "How many small fleets to simulate.")

const (
	minSuccess = 3 * time.Minute
	deadline   = 15 * time.Minute
	// oldHubFeedbackAge is that of a hub whose clusters send feedback only now and then.
	oldHubFeedbackAge = 2 * time.Minute
)

// simulation disturbs a fleet at random, and checks each write of the planner against the rules. It keeps
// its own account of what it has seen. A [beginOracle] checks what the clusters then do.
type simulation struct {
	*fleet
	random                   *rand.Rand
	concurrency, maxFailures int
	hasCanaries              bool
	counter, head            int
	flights                  map[*cluster]*flight
	// exposed counts, for each broken edit, the clusters that have been admitted to it.
	exposed map[string]int
	// rested has the versions that some cluster has run as more than a hop.
	rested map[string]bool
	agents *agentOracle
}

// flight is a change on its way to one cluster.
type flight struct {
	admitted time.Time
	// destination is the upgrade that it was admitted to, or zero.
	destination int
	// proven and spent mean that the hub could have seen it succeed, and fail.
	proven, spent bool
	// parked means that the hub could have seen it wait for a window or for another permit.
	parked bool
}

func simulate(t *testing.T, graph shape, seed uint64, size, steps int) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := &simulation{
		random: random, head: 1, hasCanaries: seed%3 > 0, concurrency: size/10 + 1 + random.IntN(2), maxFailures: random.IntN(3),
		flights: map[*cluster]*flight{}, exposed: map[string]int{}, rested: map[string]bool{},
	}
	rules, count := fmt.Sprintf("maxConcurrency: %d, maxFailures: %d", s.concurrency, s.maxFailures), 0
	if s.hasCanaries {
		rules, count = canaries+rules, 1+random.IntN(3)
	}
	s.fleet = newFleet(t, size, count, fmt.Sprintf(policyWith, rules))
	s.planning, s.written, s.catalog.shape = s.land, s.check, graph
	watchBeginnings(s.fleet)
	s.agents = watchAgents(s)
	if seed%4 == 3 {
		s.feedbackAge = oldHubFeedbackAge
	}
	for _, c := range s.clusters {
		c.unlisted = seed%5 == 4
	}
	s.finish()

	s.chance = random
	for range steps {
		if random.IntN(4) == 0 {
			s.disturb()
		}
		s.step()
	}

	s.chance, s.policy.Spec.Rollout.Paused = nil, false
	s.policy.Spec.RemediationAction, s.policy.Spec.Operator.UpgradeApproval = v1alpha1.Enforce, v1alpha1.UpgradeAutomatic
	for _, c := range s.clusters {
		c.mend()
		s.rejoin(c)
	}
	s.policy.Spec.Operator.Channel, s.policy.Spec.Operator.MaxVersion, s.policy.Spec.Operator.Versions = "", "", nil
	s.edit("last")
	s.agentImage = "agent:last"
	s.publish(s.head + 1)
	for range 1000 {
		if s.step(); !slices.ContainsFunc(s.clusters, func(c *cluster) bool { return c.unlisted && c.installed <= s.head }) {
			break
		}
		// A cluster that goes hop by hop rightly stops before a release that has failed, and says what to do.
		if strings.Contains(s.state().Message, "repair its PackageManifest API") {
			for _, c := range s.clusters {
				c.unlisted = false
			}
		}
	}
	s.finish()
	for _, c := range s.clusters {
		require.Equal(t, "last", editOf(c.given()), c.name)
		require.Equal(t, s.head+1, c.installed, c.name)
		require.Equal(t, s.agentImage, c.agent, c.name)
	}
	require.Equal(t, v1alpha1.Compliant, s.policy.Status.Compliant)
}

func (c *cluster) mend() {
	c.offline, c.cutOff, c.agentDown, c.unhealthy, c.windowShut, c.catalogDown, c.hold = false, false, false, false, false, false, nil
}

// nextRelease returns the head of a catalog that has gained a few patches, or a minor version and
// perhaps some patches of that.
func nextRelease(random *rand.Rand, head int) int {
	if random.IntN(3) == 0 {
		return (head/minor+1)*minor + random.IntN(3)
	}
	return head + 1 + random.IntN(2)
}

// randomWindows returns a window that opens each hour or, half of the time, none.
func randomWindows(random *rand.Rand) []v1alpha1.MaintenanceWindow {
	if random.IntN(2) == 0 {
		return nil
	}
	length := time.Duration(10+random.IntN(30)) * time.Minute
	return []v1alpha1.MaintenanceWindow{{Schedule: fmt.Sprint(random.IntN(60), " * * * *"), Duration: metav1.Duration{Duration: length}}}
}

func (f *fleet) loseState(random *rand.Rand) {
	names := slices.Sorted(maps.Keys(losses))
	losses[names[random.IntN(len(names))]](f)
}

func (s *simulation) rejoin(c *cluster) {
	if c.departed {
		c.departed = false
		c.addOn++
	}
}

func (s *simulation) disturb() {
	c, spec := s.clusters[s.random.IntN(len(s.clusters))], &s.policy.Spec
	s.counter++
	switch s.random.IntN(42) {
	case 0, 1:
		s.edit(fmt.Sprint("good", s.counter))
	case 2:
		name := fmt.Sprint([]string{"stall", "hang"}[s.random.IntN(2)], s.counter)
		s.broken[name] = true
		s.edit(name)
	case 3:
		s.edit("a")
	case 4, 5:
		s.head = nextRelease(s.random, s.head)
		kind := s.random.IntN(6)
		s.broken[version(s.head)], s.flapping[version(s.head)] = kind < 2, kind == 2
		s.publish(s.head)
	case 6:
		c.value = fmt.Sprint(s.counter)
	case 7:
		c.offline = true
	case 8:
		c.unhealthy = true
	case 9:
		c.windowShut = true
	case 10:
		c.hold = &v1alpha1.Hold{Reason: []string{v1alpha1.ReasonWaitingForConfigMaps, v1alpha1.ReasonInvalidSpec}[s.random.IntN(2)]}
	case 11:
		// A flicker, well within the grace.
		c.departed = true
		s.run(s.random.IntN(4))
		s.rejoin(c)
	case 12:
		s.join()
	case 13:
		spec.Rollout.Paused = true
	case 14:
		s.revoke()
	case 15:
		c.catalogDown = true
	case 16:
		spec.Operator.Channel = []string{"", channelOf(s.head)}[s.random.IntN(2)]
	case 17:
		c.windows = randomWindows(s.random)
	case 18:
		spec.MaintenanceWindows = randomWindows(s.random)
	case 19:
		spec.Operator.MaxVersion = version(s.clusters[0].installed)
	case 20:
		spec.Operator.Versions = []string{fmt.Sprintf("1.%d.x", c.installed/minor)}
	case 21:
		c.cutOff = true
	case 22:
		c.agentDown = true
	case 23:
		c.editByHand()
	case 24:
		s.loseState(s.random)
		// The hub cannot be expected to act on state that it has lost.
		maps.DeleteFunc(s.flights, func(c *cluster, _ *flight) bool { return c.target == nil })
		clear(s.exposed)
		s.agents.forget()
	case 25, 26:
		s.agentImage = fmt.Sprint("agent:", s.counter)
	case 27:
		s.agentImage = fmt.Sprint(brokenAgents[s.random.IntN(len(brokenAgents))], s.counter)
	case 28:
		s.agentImage = s.agents.lastGood
	default:
		spec.Operator.MaxVersion, spec.Operator.Versions = "", nil
		spec.Rollout.Paused, spec.RemediationAction, spec.Operator.UpgradeApproval = false, v1alpha1.Enforce, v1alpha1.UpgradeAutomatic
		for _, c := range s.clusters {
			c.mend()
		}
	}
}

// revoke takes a permission away, and checks that one undisturbed pass takes it from everyone.
func (s *simulation) revoke() {
	spec := &s.policy.Spec
	if s.random.IntN(2) == 0 {
		// Every cluster succeeds under inform, so to enforce again is a new rollout with a new budget.
		spec.RemediationAction = v1alpha1.Inform
		clear(s.exposed)
	} else {
		spec.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	}
	s.chance = nil
	s.step()
	s.chance = s.random
	for _, c := range s.clusters {
		if given := c.given(); given != nil && given.MatchesRevision() {
			require.False(s.t, given.Enforced() && !spec.Enforced(), "%s goes on enforcing", c.name)
		}
	}
}

// land notes the flights that the hub can now see to have ended. It errs in the planner's favour.
func (s *simulation) land() {
	for c, f := range s.flights {
		seen := &c.target.Status
		current := seen.Revision == c.given().Revision && seen.Compliant != v1alpha1.ComplianceUnknown
		soaked := seen.HealthySince != nil && s.now.Sub(seen.HealthySince.Time) >= minSuccess && s.now.Sub(f.admitted) >= minSuccess
		f.proven = f.proven || current && (soaked && f.arrived(c) || !c.given().Enforced())
		f.parked = f.parked || current && slices.ContainsFunc(seen.Conditions, waitsToBegin)
		s.rested[seen.InstalledVersion] = s.rested[seen.InstalledVersion] || !seen.PassingThrough
		f.spent = f.spent || s.now.Sub(f.admitted) >= deadline || current && (strings.HasPrefix(editOf(c.given()), "stall") || strings.HasPrefix(seen.Agent.Image, stalling))
	}
	if state := s.state(); state != nil && state.Completed != nil {
		for _, ceiling := range state.Completed.Ceilings {
			require.True(s.t, s.rested[ceiling.Version], "new clusters would install the hop %s", ceiling.Version)
		}
	}
}

func waitsToBegin(c metav1.Condition) bool { return v1alpha1.WaitsToBegin(c.Reason) }

// arrived reports whether the hub has seen a cluster at its destination, or has taken that away.
func (f *flight) arrived(c *cluster) bool {
	seen, given := &c.target.Status, c.given()
	if given.Operator.UpgradeApproval != v1alpha1.UpgradeAutomatic {
		return true
	}
	return number(seen.InstalledVersion) >= f.destination && (!seen.PassingThrough || given.Hold != "")
}

// checkDestination returns the upgrade that a spec admits a cluster to, or zero.
func (s *simulation) checkDestination(c *cluster, now *v1alpha1.GitOpsInstallSpec) int {
	was := c.given()
	if was == nil || was.Operator.Channel != now.Operator.Channel || now.Hold != "" || len(now.Operator.Versions) > 0 || s.policy.Spec.Operator.MaxVersion != "" {
		return 0
	}
	seen, ceiling := &c.target.Status, number(now.Operator.MaxVersion)
	switch {
	case seen.InstalledVersion == "" || ceiling == 0:
		return 0
	case was.Hold == "" && c.target.Spec.Ceiling != nil && ceiling <= number(c.target.Spec.Ceiling.Version):
		if f := s.flights[c]; f != nil {
			return f.destination
		}
		return 0
	case seen.ChannelVersions == "":
		require.Equal(s.t, seen.OfferedVersion, version(ceiling), "%s was admitted to something other than its offer", c.name)
	default:
		require.Equal(s.t, seen.ChannelHead, version(ceiling), "%s was admitted to a hop", c.name)
	}
	return ceiling
}

// check compares a write with the rules.
func (s *simulation) check(c *cluster, next *v1alpha1.GitOpsTargetSpec) {
	was, now := c.given(), next.Install
	require.False(s.t, was != nil && now == nil, "%s lost its spec", c.name)
	if a, f := next.Admission, s.flights[c]; a != nil && a.Result == v1alpha1.AdmissionSucceeded && f != nil && was.Enforced() &&
		c.target.Spec.Admission.Result != a.Result {
		require.True(s.t, f.arrived(c), "%s succeeded on %s, short of %s", c.name, c.target.Status.InstalledVersion, version(f.destination))
	}
	if !s.admits(c, next) {
		return
	}
	require.True(s.t, s.policy.Spec.Enforced() || !now.Enforced(), "%s was admitted to enforce", c.name)
	require.Nil(s.t, c.hold, "%s was admitted while its spec could not be resolved", c.name)
	if was == nil {
		require.True(s.t, now.Hold != "" || now.Operator.UpgradeApproval != v1alpha1.UpgradeAutomatic, "%s may upgrade before it has reported", c.name)
	}
	switch a := next.Admission; {
	case a.Joining:
		require.Zero(s.t, c.installed, "%s was admitted to a first install", c.name)
		require.Contains(s.t, string(s.state().Completed.Spec.Raw), `"`+editOf(now)+`"`, "%s joined with a spec that has not completed", c.name)
		s.checkSlots(c)
	case s.policy.Spec.Rollout.Paused:
		require.Fail(s.t, "admitted during a pause", c.name)
	case a.Previous == now.Revision:
		require.False(s.t, s.broken[editOf(now)] && now.Enforced(), "%s went back to a spec that it was never Ready on", c.name)
	case a.Result == v1alpha1.AdmissionFailed:
		return // It goes on trying.
	case !c.canary:
		require.False(s.t, c.away(), "%s took a slot while offline", c.name)
		s.checkCanaries(c, now)
		s.checkSlots(c)
	}
	if f := s.flights[c]; f != nil && was != nil && was.Revision == now.Revision && !f.proven {
		f.parked = false
		return
	}
	if edit := editOf(now); s.broken[edit] && now.Enforced() && !c.canary && (was == nil || editOf(was) != edit) {
		require.False(s.t, s.hasCanaries, "broken edit %s got past the canaries to %s", edit, c.name)
		// A cluster that has failed already may be tried again without limit.
		if f := s.flights[c]; f == nil || !f.spent || f.proven && !next.Admission.Retry {
			s.exposed[edit]++
		}
		require.LessOrEqual(s.t, s.exposed[edit], s.concurrency+s.maxFailures, "broken edit %s went on past the failure budget", edit)
	}
	s.flights[c] = &flight{admitted: s.now, destination: s.checkDestination(c, now)}
}

// admits reports whether a write gives a cluster a permit that it did not have.
func (s *simulation) admits(c *cluster, next *v1alpha1.GitOpsTargetSpec) bool {
	was, now := c.given(), next.Install
	if now == nil || !now.Permit.ValidAt(s.now) {
		return false
	}
	require.NotNil(s.t, now.Permit, "%s was given a spec that needs no permit", c.name)
	return was == nil || !was.Permit.ValidAt(s.now) || was.Permit.Revision != now.Permit.Revision
}

func (s *simulation) checkCanaries(c *cluster, now *v1alpha1.GitOpsInstallSpec) {
	for _, canary := range s.clusters {
		if !canary.canary {
			continue
		}
		require.False(s.t, canary.away() || canary.departed, "%s was admitted while canary %s was away", c.name, canary.name)
		require.Equal(s.t, editOf(now), editOf(canary.given()), "%s was admitted before canary %s", c.name, canary.name)
		require.Equal(s.t, now.Operator.Channel, canary.given().Operator.Channel, "%s changed its channel before canary %s", c.name, canary.name)
		f := s.flights[canary]
		require.True(s.t, f == nil && canary.target.Status.HealthySince != nil || f.proven || f.spent && canary.target.Status.HealthySince != nil, "%s was admitted before canary %s succeeded", c.name, canary.name)
		if ceiling := now.Operator.MaxVersion; now.Enforced() && number(ceiling) > c.installed && c.installed > 0 {
			require.GreaterOrEqual(s.t, canary.installed, number(ceiling), "%s may take a version that canary %s has not run", c.name, canary.name)
		}
	}
}

func (s *simulation) checkSlots(c *cluster) {
	flying := 0
	for other, f := range s.flights {
		if other != c && !other.canary && !f.proven && !f.spent && !f.parked {
			flying++
		}
	}
	require.Less(s.t, flying, s.concurrency, "%s was admitted with no slot free", c.name)
}

func TestSimulation(t *testing.T) {
	for i, graph := range shapes {
		for seed := range uint64(*seeds) {
			t.Run(fmt.Sprint(graph, ", seed=", seed), func(t *testing.T) { simulate(t, graph, seed, 12, 300) })
			t.Run(fmt.Sprint(graph, ", promotion, seed=", seed), func(t *testing.T) { simulatePromotion(t, graph, seed) })
			t.Run(fmt.Sprint(graph, ", change control, seed=", seed), func(t *testing.T) { simulateChangeControl(t, graph, seed) })
		}
		t.Run(fmt.Sprint(graph, ", 1000 clusters"), func(t *testing.T) { simulate(t, graph, uint64(i), 1000, 200) })
	}
}
