package status_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/feedback"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/status"
)

var now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

func healthy() status.Cluster {
	return status.Cluster{
		Target: &v1alpha1.GitOpsTarget{Spec: v1alpha1.GitOpsTargetSpec{Install: &v1alpha1.GitOpsInstallSpec{Revision: "r1"}}},
		AddOn:  &addonv1beta1.ManagedClusterAddOn{},
		ManagedCluster: &clusterv1.ManagedCluster{Status: clusterv1.ManagedClusterStatus{
			Conditions: []metav1.Condition{{Type: clusterv1.ManagedClusterConditionAvailable, Status: metav1.ConditionTrue}},
		}},
		Report: feedback.Report{Applied: true, Agent: &feedback.Agent{Ready: true}, Install: &feedback.Install{
			Generation: 1,
			Status: v1alpha1.GitOpsInstallStatus{
				Compliant: v1alpha1.Compliant, Revision: "r1", ObservedGeneration: 1, InstalledVersion: "1.14.0",
				Conditions: []metav1.Condition{
					{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: "Compliant"},
					{Type: v1alpha1.ConditionOperatorReady, Status: metav1.ConditionTrue, Reason: "Installed"},
				},
			},
		}},
	}
}

func offline(c *status.Cluster) {
	c.ManagedCluster.Status.Conditions[0].Status = metav1.ConditionUnknown
}

func drifted(c *status.Cluster) {
	c.Report.Install.Status.Compliant = v1alpha1.NonCompliant
	c.Report.Install.Status.Conditions[0] = metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, Reason: "NotEnforced"}
}

func frozen(c *status.Cluster) {
	c.Target.Spec.Hold = &v1alpha1.Hold{Reason: v1alpha1.ReasonPolicyNotFound}
}

func TestTargetAndAddOn(t *testing.T) {
	type cluster = *status.Cluster
	for name, tt := range map[string]struct {
		change    func(cluster)
		compliant v1alpha1.Compliance
		reason    string
		// available is empty if the add-on's condition must not be written.
		available metav1.ConditionStatus
		stalled   bool
	}{
		"healthy":                  {func(cluster) {}, "Compliant", "Compliant", "True", false},
		"drifted":                  {drifted, "NonCompliant", "NotEnforced", "True", false},
		"offline":                  {offline, "Unknown", "ClusterOffline", "", false},
		"API server down":          {func(c cluster) { c.ManagedCluster.Status.Conditions[0].Status = "False" }, "Unknown", "ClusterOffline", "Unknown", false},
		"no work":                  {func(c cluster) { c.Report = feedback.Report{} }, "Unknown", "WorkNotApplied", "Unknown", false},
		"work not applied":         {func(c cluster) { c.Report.Applied = false }, "Unknown", "WorkNotApplied", "True", false},
		"install deleted":          {func(c cluster) { c.Report.Install = nil }, "Unknown", "WorkNotApplied", "True", false},
		"agent dead":               {func(c cluster) { c.Report.Agent.Ready = false }, "Unknown", "AgentNotReady", "False", false},
		"old revision":             {func(c cluster) { c.Target.Spec.Install.Revision = "r2" }, "Unknown", "StaleReport", "True", false},
		"old generation":           {func(c cluster) { c.Report.Install.Generation = 2 }, "Unknown", "StaleReport", "True", false},
		"old agent":                {func(c cluster) { c.Target.Spec.AgentImage = "addon:2" }, "Unknown", "AgentNotUpdated", "True", false},
		"malformed":                {func(c cluster) { c.Report.Install.Malformed = true }, "Unknown", "InvalidReport", "True", false},
		"work refused":             {func(c cluster) { c.DeliveryError = "too large" }, "Unknown", "WorkNotApplied", "True", false},
		"agent's manifest refused": {func(c cluster) { c.Report.ApplyError = "ClusterRole" }, "Unknown", "WorkNotApplied", "True", false},
		"no verdict":               {func(c cluster) { c.Report.Install.Status.Compliant = "" }, "Unknown", "InvalidReport", "True", false},
		"contradiction":            {func(c cluster) { c.Report.Install.Status.Compliant = "NonCompliant" }, "Unknown", "InvalidReport", "True", false},
		"frozen":                   {frozen, "Pending", "PolicyNotFound", "True", true},
		"frozen, drifted":          {func(c cluster) { frozen(c); drifted(c) }, "NonCompliant", "PolicyNotFound", "True", true},
		"frozen, offline":          {func(c cluster) { frozen(c); offline(c) }, "Unknown", "ClusterOffline", "", true},
		"given nothing":            {func(c cluster) { frozen(c); c.Target.Spec.Install = nil }, "Pending", "PolicyNotFound", "False", true},
		"a new add-on":             {func(c cluster) { c.AddOn.UID = "new" }, "Pending", "WaitingForOCM", "False", false},
		"held by OCM":              {func(c cluster) { c.Target.Spec.Hold = &v1alpha1.Hold{Reason: "HeldByOCM"} }, "Pending", "HeldByOCM", "True", false},
		"cannot render": {func(c cluster) {
			c.AddOn.Status.Conditions = []metav1.Condition{{Type: "ManifestApplied", Status: "False", Reason: "ManifestWorkApplyFailed", Message: "no config"}}
		}, "Unknown", "WorkNotApplied", "True", false},
	} {
		t.Run(name, func(t *testing.T) {
			c := healthy()
			tt.change(&c)
			got := status.Target(c, now)
			assert.Empty(t, metav1validation.ValidateConditions(got.Conditions, field.NewPath("conditions")))
			assert.Equal(t, tt.compliant, got.Compliant)
			ready := meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionReady)
			require.NotNil(t, ready)
			assert.Equal(t, tt.reason, ready.Reason)
			assert.Equal(t, tt.compliant == v1alpha1.Compliant, ready.Status == metav1.ConditionTrue)
			assert.Equal(t, tt.stalled, meta.IsStatusConditionTrue(got.Conditions, v1alpha1.ConditionStalled))
			if tt.compliant == v1alpha1.ComplianceUnknown {
				assert.Nil(t, meta.FindStatusCondition(got.Conditions, v1alpha1.ConditionOperatorReady))
			}

			conditions := status.AddOn(c, false, now).Conditions
			assert.Subset(t, conditions, c.AddOn.Status.Conditions, "the conditions of others are kept")
			assert.True(t, meta.IsStatusConditionPresentAndEqual(conditions, v1alpha1.ConditionCompliant, ready.Status))
			var available metav1.ConditionStatus
			if condition := meta.FindStatusCondition(conditions, "Available"); condition != nil {
				available = condition.Status
			}
			assert.Equal(t, tt.available, available)

			c.Target.Status, c.AddOn.Status.Conditions = got, conditions
			assert.Equal(t, got, status.Target(c, now.Add(time.Hour)), "time alone changes nothing")
			assert.Equal(t, conditions, status.AddOn(c, false, now.Add(time.Hour)).Conditions, "time alone changes nothing")
		})
	}
}

func TestTargetOutlivesItsAddOn(t *testing.T) {
	c := healthy()
	c.Target.Status = status.Target(c, now)
	gone := status.Cluster{Target: c.Target, ManagedCluster: c.ManagedCluster}
	for _, later := range []time.Duration{time.Minute, 10 * time.Minute} {
		c.Target.Status = status.Target(gone, now.Add(later))
		assert.Equal(t, v1alpha1.ComplianceUnknown, c.Target.Status.Compliant)
		assert.Equal(t, "1.14.0", c.Target.Status.InstalledVersion)
		expiry, orphaned := status.Expiry(&c.Target.Status)
		assert.True(t, orphaned)
		assert.Equal(t, now.Add(time.Minute+status.Retention), expiry)
	}

	back := status.Target(c, now.Add(time.Hour))
	_, orphaned := status.Expiry(&back)
	assert.False(t, orphaned)
}

func TestAnAddOnIsRegisteredOnceItsClusterHasASpec(t *testing.T) {
	c := healthy()
	install := c.Target.Spec.Install
	registered := func() bool {
		c.AddOn.Status = status.AddOn(c, false, now)
		return meta.IsStatusConditionTrue(c.AddOn.Status.Conditions, addonv1beta1.ManagedClusterAddOnRegistrationApplied)
	}

	c.Target.Spec.Install = nil
	assert.False(t, registered())
	assert.Equal(t, addonv1beta1.HealthCheckModeCustomized, c.AddOn.Status.HealthCheck.Mode, "or OCM would look for a lease")
	assert.Equal(t, []addonv1beta1.ConfigGroupResource{
		{Group: v1alpha1.Group, Resource: "gitopspolicies"}, {Group: addonv1beta1.GroupName, Resource: "addondeploymentconfigs"},
	}, c.AddOn.Status.SupportedConfigs)

	c.Target.Spec.Install = install
	assert.True(t, registered())
	before := c.AddOn.Status.DeepCopy()
	c.AddOn.Status = status.AddOn(c, false, now.Add(time.Hour))
	assert.Equal(t, before, &c.AddOn.Status)
}

func TestAHostedClustersAddOnSaysThatTheHostNeedsNothing(t *testing.T) {
	const conditionType = addonv1beta1.ManagedClusterAddOnHostingManifestApplied
	c := healthy()
	assert.Nil(t, meta.FindStatusCondition(status.AddOn(c, false, now).Conditions, conditionType))
	c.AddOn.Annotations = map[string]string{addonv1beta1.HostingClusterNameAnnotationKey: "host"}
	assert.True(t, meta.IsStatusConditionTrue(status.AddOn(c, false, now).Conditions, conditionType))
}

// A cluster is Compliant on a hop while it waits for its maintenance window.
func TestNoClockRunsOnAHop(t *testing.T) {
	c := healthy()
	c.Target.Spec.Install.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	hop := v1alpha1.UpgradeStatus{DestinationVersion: "1.14.2", PassingThrough: true, Channel: "gitops-1.14"}
	c.Report.Install.Status.UpgradeStatus = hop
	c.Target.Status = status.Target(c, now)
	assert.Equal(t, v1alpha1.Compliant, c.Target.Status.Compliant)
	assert.Nil(t, c.Target.Status.HealthySince)

	silent := c
	silent.Report = feedback.Report{}
	assert.Equal(t, hop, status.Target(silent, now).UpgradeStatus, "the last report is kept")

	later := now.Add(time.Hour)
	c.Report.Install.Status.PassingThrough = false
	assert.Equal(t, &metav1.Time{Time: later}, status.Target(c, later).HealthySince)
}

func TestAClusterThatItsSpecKeepsOnAHopIsHealthy(t *testing.T) {
	c := healthy()
	c.Target.Spec.Install.Operator.UpgradeApproval = v1alpha1.UpgradeNone
	c.Report.Install.Status.PassingThrough = true
	c.Target.Status = status.Target(c, now)
	assert.Equal(t, &metav1.Time{Time: now}, c.Target.Status.HealthySince)

	later := now.Add(time.Hour)
	c.Report.Install.Status.PassingThrough = false
	assert.Equal(t, &metav1.Time{Time: later}, status.Target(c, later).HealthySince, "time on a hop is no soak")
}
