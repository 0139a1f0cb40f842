package status

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/attachment"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/delivery"
)

func appliedWork(name, revision string) *workv1.ManifestWork {
	work := &workv1.ManifestWork{ObjectMeta: metav1.ObjectMeta{Name: name}}
	install := fmt.Sprintf(`{"kind": "GitOpsInstall", "spec": {"revision": %q}}`, revision)
	work.Spec.Workload.Manifests = []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: []byte(install)}}}
	work.Status.Conditions = []metav1.Condition{{Type: workv1.WorkApplied, Status: metav1.ConditionTrue}}
	return work
}

func TestWhyNamesTheFirstBlocker(t *testing.T) {
	type edit = func(*clusterChain)
	type edits = []edit
	unplaced := func(strategy string, placements ...attachment.Placement) edit {
		return func(c *clusterChain) {
			c.addOn, c.management, c.attachments.Placements = nil, &addonv1beta1.ClusterManagementAddOn{}, placements
			c.management.Spec.InstallStrategy.Type = strategy
		}
	}
	placement := func(object *clusterv1beta1.Placement, clusters ...string) attachment.Placement {
		p := attachment.Placement{Object: object, Clusters: clusters}
		p.Namespace, p.Name = "a", "b"
		return p
	}
	unanswered := func(c *clusterChain) { c.target.Generation++ }
	works := func(change func(*clusterWorks)) edit {
		return func(c *clusterChain) {
			c.target.Spec.Install.Revision, c.works = "r2", &clusterWorks{agent: appliedWork(read.AgentWorkName, ""), install: appliedWork(delivery.WorkName, "r2")}
			change(c.works)
		}
	}
	held := func(reason string) edit {
		return func(c *clusterChain) { c.target.Spec.Hold = &v1alpha1.Hold{Reason: reason} }
	}
	addCondition := func(c *clusterChain, conditionType, reason string) {
		c.target.Status.Conditions = append(c.target.Status.Conditions, metav1.Condition{Type: conditionType, Status: metav1.ConditionFalse, Reason: reason})
	}
	reports := func(conditionType, reason string) edit {
		return func(c *clusterChain) {
			c.target.Status.Compliant, c.target.Status.Conditions[0].Reason = v1alpha1.NonCompliant, reason
			addCondition(c, conditionType, reason)
		}
	}
	rollout := func(state v1alpha1.RolloutState) edit {
		return func(c *clusterChain) { clitest.WithRolloutIn(c.policy, state) }
	}
	promotes := func(c *clusterChain) {
		c.policy.Spec.Rollout = &v1alpha1.Rollout{PromoteFrom: &v1alpha1.PromoteFrom{Name: "dev"}}
		c.policy.Status.Conditions = append(c.policy.Status.Conditions, metav1.Condition{Type: v1alpha1.ConditionPromoted, Reason: v1alpha1.ReasonSoaking})
	}
	offered := func(c *clusterChain) {
		c.target.Status.OfferedVersion = "1.14.2"
		addCondition(c, v1alpha1.ConditionOperatorUpToDate, v1alpha1.ReasonUpgradeHeld)
	}
	behind := func(c *clusterChain) {
		c.target.Status.InstalledVersion, c.target.Status.OfferedVersion = "1.19.3", "1.20.0"
		c.target.Status.UpgradeStatus = v1alpha1.UpgradeStatus{
			Channel: "gitops-1.20", ChannelHead: "1.20.7", ChannelVersions: "1.20.0 1.20.5 1.20.7", NewestChannel: "gitops-1.21",
		}
		addCondition(c, v1alpha1.ConditionOperatorUpToDate, v1alpha1.ReasonUpgradeHeld)
	}
	onAHop := func(c *clusterChain) {
		c.target.Status.InstalledVersion, c.target.Status.DestinationVersion, c.target.Status.PassingThrough = "1.20.0", "1.20.5", true
	}
	lists := func(versions ...string) edit {
		return func(c *clusterChain) { c.target.Spec.Install.Operator.Versions = versions }
	}
	promoted := func(version string) edit {
		return func(c *clusterChain) {
			c.policy.Status.Rollout = &v1alpha1.RolloutStatus{Promoted: []v1alpha1.TrackVersion{{Track: c.policy.Spec.Operator.Track(), Version: version}}}
		}
	}
	blocked := func(reason string) edits { return edits{reports(v1alpha1.ConditionOperatorUpToDate, reason)} }
	offline := func(c *clusterChain) { c.cluster.Status.Conditions = nil }
	// The chain's clock stands at midnight.
	window := func(schedule string) edit {
		return func(c *clusterChain) {
			c.target.Status.InstalledVersion = "1.14.1"
			c.policy.Spec.MaintenanceWindows = []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: time.Hour}}}
		}
	}
	unpermitted, rolling := v1alpha1.ReasonWaitingForAdmission, rollout(v1alpha1.RolloutProgressing)
	upgradeUnpermitted := func(c *clusterChain) { addCondition(c, v1alpha1.ConditionOperatorUpToDate, unpermitted) }
	queued := held(v1alpha1.ReasonWaitingForRollout)

	for name, tc := range map[string]struct {
		edits edits
		want  string
	}{
		"healthy":             {nil, "nothing blocks it"},
		"no chart":            {edits{func(c *clusterChain) { c.addOn = nil }}, "at: Placement.*AddOnNotInstalled"},
		"manual":              {edits{unplaced("Manual")}, "create ManagedClusterAddOn gitops-policy in namespace east"},
		"not selected":        {edits{unplaced("Placements", placement(&clusterv1beta1.Placement{}, "west"))}, "NotSelected.*a/b"},
		"just selected":       {edits{unplaced("Placements", placement(&clusterv1beta1.Placement{}, "east"))}, "WaitingForOCM"},
		"placement missing":   {edits{unplaced("Placements", placement(nil))}, "PlacementNotFound"},
		"no target":           {edits{func(c *clusterChain) { c.target = nil }}, "at: Manager"},
		"stale policy":        {edits{func(c *clusterChain) { c.policy.Generation++ }}, "at: Manager"},
		"no answer yet":       {edits{unanswered}, "blocked at: Agent.*StaleStatus.*not yet answered"},
		"both works applied":  {edits{unanswered, works(func(*clusterWorks) {})}, "blocked at: Agent.*StaleStatus"},
		"no agent work":       {edits{unanswered, works(func(w *clusterWorks) { w.agent = nil })}, "at: ManifestWork.*not written .*deploy-0.*AddOnDeploymentConfig"},
		"no install work":     {edits{unanswered, works(func(w *clusterWorks) { w.install = nil })}, "at: ManifestWork.*revision r2 to .*gitops-policy-install"},
		"an old install work": {edits{unanswered, works(func(w *clusterWorks) { w.install = appliedWork(delivery.WorkName, "r1") })}, "not written revision r2"},
		"install not applied": {edits{unanswered, works(func(w *clusterWorks) { w.install.Generation++ })}, "not applied .*describe manifestwork -n east gitops-policy-install"},
		"agent not applied":   {edits{reports("", v1alpha1.ReasonWorkNotApplied), works(func(w *clusterWorks) { w.agent.Status.Conditions = nil })}, "not applied .*deploy-0.*; from the"},
		"the old agent":       {edits{reports("", v1alpha1.ReasonAgentNotUpdated)}, "at: Agent.*pull the new image"},
		"deleted policy":      {edits{held(v1alpha1.ReasonPolicyNotFound), func(c *clusterChain) { c.policy = nil }}, "at: Policy.*PolicyNotFound"},
		"template":            {edits{held(v1alpha1.ReasonTemplateFailed), offline}, "at: Template"},
		"offline":             {edits{queued, offline}, "ClusterOffline"},
		"its turn":            {edits{queued, rollout(v1alpha1.RolloutProgressing)}, "WaitingForRollout.*about the rollout"},
		"halted":              {edits{queued, rollout(v1alpha1.RolloutHalted)}, "RolloutHalted.*about the rollout"},
		"paused":              {edits{queued, rollout(v1alpha1.RolloutPaused)}, "oc gitops resume apps/prod"},
		"window closed":       {edits{queued, rolling, window("0 3 * * *")}, "at: Rollout.*WaitingForWindow.*opens at 2026-05-01T03:00:00Z"},
		"window open":         {edits{queued, rolling, window("0 0 * * *")}, "WaitingForRollout"},
		"nothing installed":   {edits{queued, rolling, window("0 3 * * *"), func(c *clusterChain) { c.target.Status.InstalledVersion = "" }}, "WaitingForRollout"},
		"only informs":        {edits{queued, rolling, window("0 3 * * *"), func(c *clusterChain) { c.policy.Spec.RemediationAction = v1alpha1.Inform }}, "WaitingForRollout"},
		"needs no window":     {edits{rolling, window("0 3 * * *"), reports(v1alpha1.ConditionOperatorReady, unpermitted)}, "Reason: +WaitingForAdmission.*status apps/prod --watch"},
		"halted and closed":   {edits{queued, rollout(v1alpha1.RolloutHalted), window("0 3 * * *")}, "RolloutHalted"},
		"no permit":           {edits{rolling, reports(v1alpha1.ConditionOperatorReady, unpermitted)}, "blocked at: Rollout.*WaitingForAdmission.*about the rollout"},
		"permit withdrawn":    {edits{rollout(v1alpha1.RolloutPaused), upgradeUnpermitted}, "is Compliant.*at: Rollout.*oc gitops resume"},
		"another revision":    {edits{reports(v1alpha1.ConditionOperatorReady, v1alpha1.ReasonRevisionMismatch)}, "at: Agent.*agent of the manager's release"},
		"unpromoted":          {edits{promotes, reports(v1alpha1.ConditionOperatorReady, v1alpha1.ReasonWaitingForPromotion)}, "blocked at: Rollout.*apps/dev .Soaking"},
		"work":                {edits{reports("", v1alpha1.ReasonWorkNotApplied)}, "at: ManifestWork.*namespace east"},
		"agent":               {edits{reports("", v1alpha1.ReasonAgentNotReady)}, "at: Agent"},
		"OLM":                 {edits{reports(v1alpha1.ConditionOperatorReady, v1alpha1.ReasonOperatorFailed)}, "at: OLM.*Fix"},
		"Argo CD":             {edits{offered, reports(v1alpha1.ConditionArgoCDReady, v1alpha1.ReasonWorkloadsNotReady)}, "at: ArgoCD.*Fix"},
		"upgrade held":        {edits{offered}, "is Compliant.*approve apps/prod --version 1.14.2"},
		"upgrade soaking":     {edits{offered, promotes}, "is Compliant.*1.14.2 waits to be promoted"},
		"past the offer":      {edits{behind}, "gitops-1.20, whose head is 1.20.7; the catalog's newest is gitops-1.21.*--version 1.20.7"},
		"up to the list":      {edits{behind, lists("<=1.20.5")}, "--version 1.20.5"},
		"not listed":          {edits{behind, lists("1.19.x")}, "to take 1.20.7, add it to the policy's operator.versions"},
		"promoted":            {edits{behind, promotes, promoted("1.20.5")}, "--version 1.20.5"},
		"not mirrored":        {edits{behind, promotes, promoted("1.20.6")}, "1.20.6 has been promoted, but.*mirror"},
		"on a hop":            {edits{onAHop, reports(v1alpha1.ConditionOperatorUpToDate, v1alpha1.ReasonUpgrading)}, "Destination: 1.20.5; .* only a hop.*under way"},
		"hop not allowed":     {blocked(v1alpha1.ReasonHopNotAllowed), "at: OLM.*add the hop"},
		"no path":             {blocked(v1alpha1.ReasonNoUpgradePath), "at: OLM.*mirror the releases"},
		"no such channel":     {blocked(v1alpha1.ReasonChannelNotFound), "at: OLM.*one that the message lists"},
		"an old channel":      {blocked(v1alpha1.ReasonChannelTooOld), "at: OLM.*has the installed version"},
		"a low ceiling":       {blocked(v1alpha1.ReasonCeilingBelowChannel), "at: OLM.*raise operator.maxVersion"},
	} {
		t.Run(name, func(t *testing.T) {
			chain := &clusterChain{
				cluster: &clusterv1.ManagedCluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}},
				addOn:   &addonv1beta1.ManagedClusterAddOn{}, policy: clitest.ReadyPolicy(), now: time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC),
				target: new(clitest.ReportingTarget("east", v1alpha1.Compliant, v1alpha1.ReasonCompliant)),
			}
			chain.cluster.Status.Conditions = []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}}
			for _, edit := range tc.edits {
				edit(chain)
			}
			var out strings.Builder
			explainCluster(chain, "oc gitops").write(&out)
			assert.Regexp(t, "(?s)"+tc.want, out.String())
			assert.NotContains(t, out.String(), "\x1b")
		})
	}
}
