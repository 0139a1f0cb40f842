package rollout_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// A version is a number: 3 is 1.0.3, and 2005 is 1.20.5. Zero is none.
const minor = 100

func version(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("1.%d.%d", n/minor, n%minor)
}

func number(version string) int {
	y, z, _ := strings.Cut(strings.TrimPrefix(version, "1."), ".")
	minors, _ := strconv.Atoi(y)
	patches, _ := strconv.Atoi(z)
	return minors*minor + patches
}

func channelOf(n int) string { return fmt.Sprint("gitops-1.", n/minor) }

// shape is a kind of upgrade graph.
type shape string

const (
	// redHat leads from anything older to X.Y.0, and from there to any patch of that minor.
	redHat shape = "Red Hat's graph"
	// patchByPatch leads only to the next release in the channel.
	patchByPatch shape = "patch by patch"
)

var shapes = []shape{redHat, patchByPatch}

// catalog has a channel for each minor version, and a default channel with every release.
type catalog struct {
	shape shape
	// heads has the last patch of each minor version.
	heads map[int]int
}

func newCatalog() *catalog { return &catalog{shape: redHat, heads: map[int]int{0: 1}} }

func (cat *catalog) publish(n int) { cat.heads[n/minor] = max(cat.heads[n/minor], n) }

// channel returns a channel's releases, in a copy of the catalog that ends at head.
func (cat *catalog) channel(name string, head int) []int {
	var releases []int
	for first := 0; first <= head; first += minor {
		last := cat.heads[first/minor]
		if head < first+minor {
			last = head
		}
		if name == "" || name == channelOf(first) {
			for n := max(first, 1); n <= last; n++ {
				releases = append(releases, n)
			}
		}
	}
	return releases
}

// hop returns the next version on the way from one to a later one.
func (cat *catalog) hop(channel []int, from, to int) int {
	switch {
	case cat.shape == patchByPatch:
		return channel[slices.IndexFunc(channel, func(n int) bool { return n > from })]
	case from/minor < to/minor:
		return to / minor * minor
	}
	return to
}

// route is what an agent makes of its spec and its catalog.
type route struct {
	channel []int
	// highest is the highest release under the ceiling, and permitted the highest of those that the permit
	// names. Either is zero if there is none.
	highest, permitted, offered, destination int
	// approved is like permitted, and also needs an approval if the spec has any.
	approved int
}

// listed reports whether a list of versions, such as 1.0.3 or 1.19.x, has a version. An empty list has all.
func listed(versions []string, n int) bool {
	return len(versions) == 0 || slices.Contains(versions, version(n)) || slices.Contains(versions, fmt.Sprintf("1.%d.x", n/minor))
}

func (f *fleet) route(c *cluster) route {
	spec, r := c.spec, route{destination: c.installed}
	if c.catalogDown {
		return r
	}
	r.channel = f.catalog.channel(spec.Operator.Channel, c.head)
	ceiling := cmp.Or(number(spec.Operator.MaxVersion), c.head)
	for _, n := range r.channel {
		if n <= ceiling {
			r.highest = n
			if listed(spec.Operator.Versions, n) && (spec.Permit == nil || listed(spec.Permit.Versions, n)) {
				if r.permitted = n; listed(spec.ApprovedVersions, n) {
					r.approved = n
				}
			}
		}
	}
	if len(r.channel) == 0 || c.installed == 0 {
		return r
	}
	if head := slices.Max(r.channel); head > c.installed {
		r.offered = f.catalog.hop(r.channel, c.installed, head)
	}
	switch {
	case spec.Hold != "" || spec.Operator.UpgradeApproval != v1alpha1.UpgradeAutomatic:
	case !c.unlisted:
		r.destination = max(c.installed, r.approved)
	case r.offered <= ceiling && listed(spec.Operator.Versions, r.offered) && listed(spec.ApprovedVersions, r.offered):
		r.destination = max(c.installed, r.offered)
	}
	return r
}

// gate returns whether the agent may begin something now.
func (f *fleet) gate(c *cluster) window.State {
	schedule, err := window.Parse(c.spec.MaintenanceWindows)
	require.NoError(f.t, err)
	state := schedule.At(f.now)
	if c.windowShut {
		state = window.State{Opens: f.now.Add(time.Hour)}
	}
	if state = state.During(c.spec.FreezeAt(f.now)).Under(c.spec.Permit, f.now); !state.NoPermit && c.spec.Permit != nil {
		c.begun = c.spec.Permit.Revision
	}
	return state
}

func (c *cluster) hasApplied(spec *v1alpha1.GitOpsInstallSpec) bool {
	return c.applied == editOf(spec)+spec.ClusterInfo.Environment
}

// An agent image that is broken says how, in its tag.
const (
	agent1, agent2, agent3 = "agent:1", "agent:2", "agent:3"
	// unpullable never starts, so the old agent goes on running.
	unpullable = "agent:unpullable"
	// crashing takes over, and is then never ready. flaky is ready for only two minutes in four.
	crashing, flaky = "agent:crashing", "agent:flaky"
	// stalling runs, and reports that it cannot do its work.
	stalling = "agent:stalling"
)

var brokenAgents = []string{unpullable, crashing, flaky, stalling}

func brokenAgent(image string) bool {
	return slices.ContainsFunc(brokenAgents, func(kind string) bool { return strings.HasPrefix(image, kind) })
}

// deployAgent is the cluster's kubelet.
func (f *fleet) deployAgent(c *cluster) {
	if image := c.target.Spec.AgentImage; image != c.agent && !strings.HasPrefix(image, unpullable) && !c.slowPull {
		c.agent, c.agentStarted = image, f.now
	}
}

func (f *fleet) agentRuns(c *cluster) bool {
	flakes := strings.HasPrefix(c.agent, flaky) && f.now.Sub(c.agentStarted)%(4*tick) >= 2*tick
	return c.agent != "" && !c.agentDown && !strings.HasPrefix(c.agent, crashing) && !flakes
}

// act is one minute of a cluster's agent, in which it takes at most one hop.
func (f *fleet) act(c *cluster) {
	spec, r := c.spec, f.route(c)
	gate := f.gate(c)
	f.noteApplications(c)
	install := func(n int) {
		if f.begins != nil && n > 0 {
			f.begins(c, n)
		}
		c.installed, c.installedAt = n, f.now
	}
	var flaps bool
	if f.flapping[version(c.installed)] {
		up := f.now.Sub(c.installedAt) % (flapUp + flapDown)
		flaps = up > flapUp
		// The pods show an outage that the agent did not watch.
		if since := c.report.HealthySince; since != nil && f.now.Sub(since.Time) > up {
			c.report.HealthySince = nil
		}
	}
	compliant, reason, own := v1alpha1.Compliant, v1alpha1.ReasonCompliant, v1alpha1.ReasonUpToDate
	upgrades := r.destination > c.installed
	switch {
	case strings.HasPrefix(c.agent, stalling):
		compliant, reason = v1alpha1.NonCompliant, v1alpha1.ReasonNoAllowedVersion
	case c.installed == 0 && spec.Hold == v1alpha1.HoldInstalls:
		compliant, reason = v1alpha1.Pending, v1alpha1.ReasonWaitingForPromotion
	case !spec.Enforced() && (c.installed == 0 || upgrades):
		compliant, reason = v1alpha1.NonCompliant, v1alpha1.ReasonNotEnforced
	case len(r.channel) > 0 && r.highest == 0 && !c.unlisted && (c.installed == 0 || !spec.ExactMaxVersion):
		compliant, reason = v1alpha1.NonCompliant, v1alpha1.ReasonCeilingBelowChannel
	case c.installed == 0 && gate.NoPermit,
		// The spec has a ConfigMap to write, at the least.
		spec.Enforced() && spec.Permit != nil && spec.Permit.Revision != "" && spec.Permit.Revision != c.begun && !c.hasApplied(spec):
		compliant, reason = v1alpha1.Pending, v1alpha1.ReasonWaitingForAdmission
	case c.installed == 0:
		install(r.permitted)
		compliant, reason = v1alpha1.Pending, v1alpha1.ReasonInstalling
	case upgrades && gate.Open:
		install(f.catalog.hop(r.channel, c.installed, r.destination))
		compliant, reason, c.passing = v1alpha1.Pending, v1alpha1.ReasonUpgrading, true
	case strings.HasPrefix(editOf(spec), "stall"):
		compliant, reason = v1alpha1.NonCompliant, v1alpha1.ReasonNoAllowedVersion
	case c.unhealthy || flaps || f.broken[version(c.installed)] || f.broken[editOf(spec)]:
		compliant, reason = v1alpha1.Pending, v1alpha1.ReasonWorkloadsNotReady
	}
	if upgrades && !gate.Open && spec.Enforced() {
		own = gate.Reason()
	}
	if spec.Enforced() && reason != v1alpha1.ReasonWaitingForAdmission {
		c.applied = editOf(spec) + c.spec.ClusterInfo.Environment
	}
	var healthySince *metav1.Time
	if compliant == v1alpha1.Compliant {
		healthySince = cmp.Or(c.report.HealthySince, &metav1.Time{Time: f.now})
	}
	// A hop stays one while the limits allow something higher, even if the agent may not approve it.
	c.passing = c.passing && (c.catalogDown || c.installed < r.highest)

	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: "the cause"}
	if compliant == v1alpha1.Compliant {
		ready.Status = metav1.ConditionTrue
	}
	concern := ready
	concern.Type = v1alpha1.ConditionOperatorReady
	r = f.route(c)
	c.report = v1alpha1.GitOpsInstallStatus{
		Compliant: compliant, InstalledVersion: version(c.installed), OfferedVersion: version(r.offered), Revision: spec.Revision, ObservedGeneration: 1,
		HealthySince: healthySince, Agent: v1alpha1.AgentInfo{Image: c.agent}, Applications: f.reportApplications(c),
		Conditions: []metav1.Condition{ready, concern, {Type: v1alpha1.ConditionOperatorUpToDate, Status: metav1.ConditionFalse, Reason: own}},
	}
	if c.catalogDown {
		c.report.Conditions = append(c.report.Conditions,
			metav1.Condition{Type: v1alpha1.ConditionCatalogReady, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonCatalogUnavailable, Message: "the cause"})
	}
	if !c.unlisted {
		c.report.UpgradeStatus = r.status(spec.Operator.Channel, c.passing)
	}
	if reason == v1alpha1.ReasonNoAllowedVersion || reason == v1alpha1.ReasonCeilingBelowChannel {
		c.report.Conditions = append(c.report.Conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: reason, Message: "the cause"})
	}
}

func (r route) status(channel string, passing bool) v1alpha1.UpgradeStatus {
	status := v1alpha1.UpgradeStatus{DestinationVersion: version(r.destination), PassingThrough: passing, Channel: cmp.Or(channel, "latest")}
	versions := make([]string, len(r.channel))
	for i, n := range r.channel {
		versions[i], status.ChannelHead = version(n), version(n)
	}
	status.ChannelVersions = strings.Join(versions, " ")
	return status
}
