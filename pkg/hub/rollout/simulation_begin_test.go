package rollout_test

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// beginOracle checks each first install and each hop against two rules: a cluster begins only what the
// present policy allows, and only what was proven spreads. News takes time, so "present" means as of
// the manager's last pass whose outcome has reached that cluster.
type beginOracle struct {
	*fleet
	// decided is the last pass that took effect on a cluster's target, and told the last that reached its agent.
	decided, told map[*cluster]*standing
	// passed has the versions on which a canary, or a promotion's source, has been healthy for long enough.
	passed map[string]bool
}

// standing is how the policy and its rollout stood for one cluster in one pass.
type standing struct {
	at time.Time
	// wanted is nil if the policy was missing, or could not be resolved.
	wanted         *v1alpha1.GitOpsInstallSpec
	paused, halted bool
	// retries means that the cluster had failed, and joins that it was admitted to the last completed spec.
	retries, joins bool
	// reverts means that it was given back the spec that it had been Ready on.
	reverts bool
	// crashed has the versions on which a canary had succeeded in this rollout, and was then seen to be unhealthy.
	crashed []string
}

func watchBeginnings(f *fleet) *beginOracle {
	o := &beginOracle{fleet: f, decided: map[*cluster]*standing{}, told: map[*cluster]*standing{}, passed: map[string]bool{}}
	var crashed []string
	planning := f.planning
	f.planning = func() {
		crashed = o.look()
		if planning != nil {
			planning()
		}
	}
	f.decided = func(c *cluster, outcome *rollout.Outcome) {
		s := &standing{at: f.now, crashed: crashed}
		if c.hold == nil {
			s.wanted = f.resolve(&f.policy.Spec, c)
		}
		if outcome.Status != nil {
			s.paused, s.halted = f.policy.Spec.Rollout.Paused, outcome.Status.State == v1alpha1.RolloutHalted
		}
		if c.target != nil && c.target.Spec.Admission != nil {
			a := c.target.Spec.Admission
			s.retries, s.joins = a.Retry || a.Result == v1alpha1.AdmissionFailed, a.Joining
			s.reverts = c.given() != nil && a.Previous == c.given().Revision
		}
		o.decided[c] = s
	}
	f.begins = o.check
	return o
}

// hear returns the last pass whose outcome has reached a cluster's agent.
func (o *beginOracle) hear(c *cluster) *standing {
	if c.spec == c.given() && !c.away() {
		o.told[c] = o.decided[c]
	}
	return o.told[c]
}

// look notes what the canaries have passed, and returns the versions on which one has crashed.
func (o *beginOracle) look() (crashed []string) {
	for _, c := range o.clusters {
		o.hear(c)
		if !c.canary || c.target == nil {
			continue
		}
		if since := c.report.HealthySince; since != nil && o.now.Sub(since.Time) >= minSuccess {
			o.passed[version(c.installed)] = true
		}
		seen, a := &c.target.Status, c.target.Spec.Admission
		open := a != nil && o.state() != nil && (o.state().Completed == nil || a.Rollout > o.state().Completed.Number)
		if open && (a.Result == v1alpha1.AdmissionSucceeded || a.MinSuccessTime != nil) && seen.ObservedGeneration == c.target.Generation &&
			!c.away() && !c.departed && seen.Compliant == v1alpha1.Pending && o.flapping[seen.InstalledVersion] && c.given().Enforced() &&
			seen.HealthySince == nil {
			crashed = append(crashed, seen.InstalledVersion)
		}
	}
	return crashed
}

func (o *beginOracle) check(c *cluster, next int) {
	s, upgrade := o.hear(c), c.installed > 0
	destination := next
	if upgrade {
		destination = o.route(c).destination
	}
	must := func(ok bool, what string) {
		require.True(o.t, ok, "at %s, %s began to go from %d to %d %s", o.now.Format(time.TimeOnly), c.name, c.installed, destination, what)
	}

	must(s.wanted != nil && s.wanted.Enforced(), "under a policy that does not enforce")
	op := &s.wanted.Operator
	must(op.Channel == c.spec.Operator.Channel, "in a channel that the policy has left")
	must(listed(op.Versions, destination) && (op.MaxVersion == "" || destination <= number(op.MaxVersion)), "although the policy forbids that version")
	if upgrade {
		schedule, err := window.Parse(s.wanted.MaintenanceWindows)
		require.NoError(o.t, err)
		must(op.UpgradeApproval == v1alpha1.UpgradeAutomatic, "without approval")
		must(schedule.At(o.now).Open, "outside the policy's window")
	}
	if o.policy.Spec.Rollout == nil {
		return
	}
	must(o.now.Sub(s.at) <= deadline+o.feedbackAge, "long after it last heard from the hub")

	// A cluster that has failed goes on trying, and a new one may install what has completed.
	retries, joins := s.retries, s.joins && !upgrade
	must(!s.paused || joins, "during a pause")
	if c.canary {
		return
	}
	must(!s.halted || retries || joins, "during a halt")
	must(!slices.Contains(s.crashed, version(destination)) || retries || joins, "after a canary had crashed on it")
	if hasCanaries := slices.ContainsFunc(o.clusters, func(c *cluster) bool { return c.canary }); hasCanaries || o.source != nil {
		// A cluster that cannot list its channel is admitted hop by hop.
		must(o.passed[version(destination)] || c.unlisted && upgrade, "although it has not been proven")
	}
}
