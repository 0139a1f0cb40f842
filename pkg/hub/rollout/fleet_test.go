package rollout_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/approval"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/rollout"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

const (
	tick     = time.Minute
	flapUp   = 7 * time.Minute
	flapDown = 4 * time.Minute
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// fleet is one policy and a model of its clusters. The planner and the status functions are real.
// A spec is told from another by the key "edit" of its clusterInfo.
type fleet struct {
	t        testing.TB
	now      time.Time
	policy   *v1alpha1.GitOpsPolicy
	clusters []*cluster
	source   *fleet
	catalog  *catalog
	// broken holds the versions and the edits with which no cluster gets Ready. An edit that starts
	// with "stall" does so for a terminal reason.
	broken map[string]bool
	// flapping holds the versions with which a cluster is Ready for flapUp, and then not for flapDown.
	flapping map[string]bool
	// breaksApplications has the number of Applications that are unhealthy with each version.
	breaksApplications map[string]int32
	// approvals and records are the policy's. approved counts all the approvals that there have been.
	approvals  approval.Set
	approved   int
	records    []*v1alpha1.GitOpsRollout
	minVersion string
	// agentImage is the manager's.
	agentImage string
	// feedbackAge is how long a report takes to reach the hub.
	feedbackAge time.Duration
	// oldKlusterlets means that the hub is new, and only the clusters' reports show that they are slow.
	oldKlusterlets bool
	// incremental is checked against Decide in each pass, unless unchecked is set.
	incremental *incremental
	unchecked   bool
	// readsHub stands for a policy with a template that reads a ConfigMap, so no earlier spec can be resolved.
	readsHub bool
	// chance decides whether each report and each write gets through in a step. Nil lets all.
	chance *rand.Rand
	// planning is called before each pass of the planner.
	planning func()
	// written is told of each write of a target's spec, before it is made.
	written func(c *cluster, next *v1alpha1.GitOpsTargetSpec)
	// decided is told of each cluster whose target is as a pass of the planner wants it.
	decided func(c *cluster, outcome *rollout.Outcome)
	// begins is told of each first install and each hop, before it is made.
	begins func(c *cluster, version int)
	writes int
	// restores counts the times that the policy has been created again.
	restores int
}

type cluster struct {
	name, ring             string
	canary                 bool
	offline, departed      bool
	unhealthy, catalogDown bool
	// windowShut closes the window by the agent's word alone. Windows is a schedule, which the hub reads too.
	windowShut bool
	windows    []v1alpha1.MaintenanceWindow
	// cutOff is an agent that goes on with the spec that it last received. The hub sees it as offline.
	cutOff bool
	// handEdited has the manager check the digest of the target's spec, which is too slow to do for all.
	handEdited bool
	// agentDown is an agent that is restarting.
	agentDown bool
	// agent is the image that has run since agentStarted. With slowPull, no other starts.
	agent        string
	agentStarted time.Time
	slowPull     bool
	// unreadable is a cluster whose feedback has no report.
	unreadable bool
	// unlisted stands for a cluster with no PackageManifest API, or an agent of an earlier release.
	unlisted bool
	addOn    int
	// value stands for a template's input, and hold for anything that keeps the policy from it.
	value string
	hold  *v1alpha1.Hold

	// brokenApplications are so for reasons of their own. brokenInBaseline were at baselineSince.
	brokenApplications, progressingApplications, brokenInBaseline int32
	baselineSince                                                 metav1.Time

	// head is the newest release that the cluster's own copy of the catalog has.
	head, installed int
	passing         bool
	installedAt     time.Time
	// spec is the GitOpsInstall's, and begun is the last revision that the agent was permitted to begin.
	spec  *v1alpha1.GitOpsInstallSpec
	begun string
	// applied is the edit and the value that the agent has written.
	applied string
	target  *v1alpha1.GitOpsTarget
	report  v1alpha1.GitOpsInstallStatus
	// sent are the reports that are on their way to the hub, after the last one that has arrived.
	sent []sentReport
	// unwritten is a status that the manager has put off writing since unwrittenSince.
	unwritten      *v1alpha1.GitOpsTargetStatus
	unwrittenSince time.Time
}

type sentReport struct {
	at time.Time
	feedback.Report
}

// newFleet returns clusters c0000 and so on, of which the last are canaries. Their catalogs have 1.0.1.
func newFleet(t testing.TB, size, canaries int, spec string) *fleet {
	f := &fleet{t: t, now: epoch, agentImage: agent1, catalog: newCatalog(), broken: map[string]bool{}, flapping: map[string]bool{}}
	f.policy = &v1alpha1.GitOpsPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "prod", UID: "0"}}
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &f.policy.Spec))
	for i := range size {
		f.join().canary = i >= size-canaries
	}
	return f
}

func (f *fleet) join() *cluster {
	c := &cluster{name: fmt.Sprintf("c%04d", len(f.clusters)), head: 1}
	if len(f.clusters) > 0 {
		c.head, c.unlisted = f.clusters[0].head, f.clusters[0].unlisted
	}
	f.clusters = append(f.clusters, c)
	return c
}

func (f *fleet) cluster(name string) *cluster {
	index, err := strconv.Atoi(strings.TrimPrefix(name, "c"))
	require.NoError(f.t, err)
	return f.clusters[index]
}

func (f *fleet) ref() v1alpha1.PolicyReference {
	return v1alpha1.PolicyReference{Namespace: f.policy.Namespace, Name: f.policy.Name}
}

func (f *fleet) edit(name string) { f.policy.Spec.ClusterInfo.Data = map[string]string{"edit": name} }

func (f *fleet) publish(n int) {
	f.catalog.publish(n)
	for _, c := range f.clusters {
		c.head = n
	}
}

func (f *fleet) happens() bool { return f.chance == nil || f.chance.IntN(5) > 0 }

func (c *cluster) given() *v1alpha1.GitOpsInstallSpec {
	if c.target == nil {
		return nil
	}
	return c.target.Spec.Install
}

func editOf(install *v1alpha1.GitOpsInstallSpec) string {
	if install == nil {
		return "nothing"
	}
	return install.ClusterInfo.Data["edit"]
}

// editByHand changes the channel in a cluster's target, and leaves the revision as it is.
func (c *cluster) editByHand() {
	if c.given() == nil {
		return
	}
	edited := *c.given()
	edited.Operator.Channel = "edited"
	c.target.Spec.Install, c.handEdited = &edited, true
	c.target.Generation++
}

func (c *cluster) away() bool { return c.offline || c.cutOff }

func (c *cluster) uid() types.UID { return types.UID(c.name + strconv.Itoa(c.addOn)) }

func (f *fleet) resolve(spec *v1alpha1.GitOpsPolicySpec, c *cluster) *v1alpha1.GitOpsInstallSpec {
	install := &v1alpha1.GitOpsInstallSpec{Settings: spec.Settings}
	install.ClusterInfo.Data, install.ClusterInfo.Environment = spec.ClusterInfo.Data, c.value
	if c.windows != nil {
		install.MaintenanceWindows = c.windows
	}
	install = resolve.WithApprovals(install, f.approvals.Versions(&f.policy.Spec.Operator))
	var err error
	install.Revision, err = install.Digest()
	require.NoError(f.t, err)
	return install
}

// send is the cluster's work agent.
func (f *fleet) send(c *cluster) {
	c.sent = append(c.sent, sentReport{f.now, feedback.Report{
		Applied: true, Agent: &feedback.Agent{Ready: f.agentRuns(c)}, Install: &feedback.Install{Generation: 1, Status: c.report, Polled: f.oldKlusterlets},
	}})
	if c.unreadable {
		c.sent[len(c.sent)-1].Install = nil
	}
	for len(c.sent) > 1 && f.now.Sub(c.sent[1].at) >= f.feedbackAge {
		c.sent = c.sent[1:]
	}
}

// observe is the manager's cluster loop.
func (f *fleet) observe(c *cluster) {
	available := metav1.ConditionTrue
	if c.away() {
		available = metav1.ConditionUnknown
	}
	target := *c.target
	if c.unwritten != nil {
		target.Status = *c.unwritten
	}
	known := status.Cluster{Target: &target, ManagedCluster: &clusterv1.ManagedCluster{}, Report: c.sent[0].Report}
	known.ManagedCluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: available}}
	if !c.departed {
		known.AddOn = &addonv1beta1.ManagedClusterAddOn{ObjectMeta: metav1.ObjectMeta{UID: c.uid()}}
	}
	next := status.Target(known, f.now)
	if c.target.Status.ObservedGeneration != c.target.Generation && known.AwaitsAnswer() {
		if c.unwritten == nil {
			c.unwrittenSince = f.now
		}
		if f.now.Sub(c.unwrittenSince) < time.Minute+f.feedbackAge {
			c.unwritten = &next
			return
		}
	}
	c.target.Status, c.unwritten = next, nil
}

func (f *fleet) input() *rollout.Input {
	common := f.resolve(&f.policy.Spec, &cluster{})
	in := &rollout.Input{Ref: f.ref(), Policy: f.policy, AgentImage: f.agentImage, FeedbackAge: f.feedbackAge, Now: f.now}
	if in.Approvals = f.approvals; len(f.records) > 0 {
		in.LastRun = &f.lastRecord().Run
	}
	if f.oldKlusterlets {
		in.FeedbackAge = 0
	}
	in.Resolve = func(spec *v1alpha1.GitOpsPolicySpec, name string) *v1alpha1.GitOpsInstallSpec {
		if f.readsHub {
			return nil
		}
		return f.resolve(spec, f.cluster(name))
	}
	for _, c := range f.clusters {
		m := rollout.Member{Cluster: c.name, Online: !c.away(), Target: c.target}
		m.Labels = map[string]string{"canary": strconv.FormatBool(c.canary), "ring": c.ring, "name": c.name}
		m.Edited = c.given() != nil && c.handEdited && !c.given().MatchesRevision()
		if !c.departed {
			m.AddOnUID, m.Wanted = c.uid(), resolve.Result{Hold: c.hold, MinVersion: f.minVersion}
			switch {
			case c.hold != nil:
			case c.value == "" && c.windows == nil:
				m.Wanted.Install = common
			default:
				m.Wanted.Install = f.resolve(&f.policy.Spec, c)
			}
			in.Members = append(in.Members, m)
		} else if c.target != nil {
			in.Departed = append(in.Departed, m)
		}
	}
	if f.source != nil {
		in.Source.Chain = []v1alpha1.PolicyReference{f.source.ref()}
		for _, c := range f.source.clusters {
			if c.target != nil {
				in.Source.Targets = append(in.Source.Targets, c.target)
			}
		}
	}
	return in
}

// step lets a minute pass, in which the agents act and the manager makes one pass. Decide has
// no state, so a write that does not get through is also a crash or a change of leader.
func (f *fleet) step() {
	if f.source != nil {
		f.source.step()
	}
	f.now = f.now.Add(tick)
	for _, c := range f.clusters {
		if c.given() != nil && !c.away() && (!c.handEdited || c.given().MatchesRevision()) {
			c.spec = c.given()
			f.deployAgent(c)
		}
		if c.spec != nil && !c.offline && !c.departed && f.agentRuns(c) && f.happens() {
			f.act(c)
		}
		f.send(c)
		if c.target != nil && f.happens() {
			f.observe(c)
		}
	}
	if f.planning != nil {
		f.planning()
	}
	outcome := f.decide(f.input())
	f.write(outcome)
	if f.happens() {
		f.keepRecords(outcome)
		f.policy.Annotations = map[string]string{v1alpha1.RolloutRecordAnnotation: outcome.Record}
		before, err := json.Marshal(f.policy.Status)
		require.NoError(f.t, err)
		after, err := json.Marshal(status.Policy(f.policy, outcome, f.now))
		require.NoError(f.t, err)
		f.policy.Status = v1alpha1.GitOpsPolicyStatus{}
		require.NoError(f.t, json.Unmarshal(after, &f.policy.Status))
		if string(before) != string(after) {
			f.writes++
		}
	}
}

func (f *fleet) write(outcome rollout.Outcome) {
	for _, d := range outcome.Decisions {
		if d.Write && !f.happens() {
			continue
		}
		c := f.cluster(d.Cluster)
		if d.Write {
			f.writeTarget(c, &d.Spec)
		}
		if f.decided != nil {
			f.decided(c, &outcome)
		}
	}
}

func (f *fleet) writeTarget(c *cluster, spec *v1alpha1.GitOpsTargetSpec) {
	if f.written != nil {
		f.written(c, spec)
	}
	if c.target == nil {
		c.target = &v1alpha1.GitOpsTarget{ObjectMeta: metav1.ObjectMeta{Namespace: c.name}}
	}
	c.target.Spec = *spec
	c.target.Generation++
	f.writes++
}

// recreatePolicy replaces the policy with one that has no status, as a restore does.
func (f *fleet) recreatePolicy() {
	f.restores++
	f.policy.UID, f.policy.Status = types.UID(strconv.Itoa(f.restores)), v1alpha1.GitOpsPolicyStatus{}
}

// restoreWithoutTargets is a restore on a new hub of a backup that has only the policy and the add-ons.
func (f *fleet) restoreWithoutTargets() {
	f.recreatePolicy()
	for _, c := range f.clusters {
		c.target, c.unwritten = nil, nil
		c.addOn++
	}
}

// moveToGit deletes the policy and creates it again from a file, so that only the targets remain.
func (f *fleet) moveToGit() {
	in := f.input()
	in.Policy = nil
	for i := range in.Members {
		in.Members[i].Wanted = resolve.Result{Hold: &v1alpha1.Hold{Reason: v1alpha1.ReasonPolicyNotFound}}
	}
	f.write(f.decide(in))
	f.recreatePolicy()
	f.policy.Annotations = nil
}

func (f *fleet) run(minutes int) {
	for range minutes {
		f.step()
	}
}

func (f *fleet) state() *v1alpha1.RolloutStatus { return f.policy.Status.Rollout }

// finish runs until the rollout has been complete, and nothing has been written, for a while.
func (f *fleet) finish() {
	f.t.Helper()
	for steps, quiet := 0, 0; quiet < 4; steps++ {
		require.Less(f.t, steps, 1500, "the rollout does not end: %+v", f.state())
		writes := f.writes
		f.step()
		if quiet++; f.writes != writes || f.state() == nil || f.state().State != v1alpha1.RolloutComplete {
			quiet = 0
		}
	}
}

// each returns a value for each cluster, joined with spaces.
func (f *fleet) each(value func(*cluster) string) string {
	values := make([]string, len(f.clusters))
	for i, c := range f.clusters {
		values[i] = value(c)
	}
	return strings.Join(values, " ")
}

func (f *fleet) edits() string { return f.each(func(c *cluster) string { return editOf(c.given()) }) }
func (f *fleet) agents() string {
	return f.each(func(c *cluster) string {
		if c.given() == nil {
			return "nothing"
		}
		return strings.TrimPrefix(c.target.Spec.AgentImage, "agent:")
	})
}

func (f *fleet) versions() string {
	return f.each(func(c *cluster) string { return strconv.Itoa(c.installed) })
}
