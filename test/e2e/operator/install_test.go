package operator_test

import (
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

func TestInformThenEnforceThenRepairDrift(t *testing.T) {
	c := begin(t, latest("1.14.0", "1.14.1"))
	start := time.Now()
	c.Set(`{revision: r1, clusterInfo: {clusterName: c1, apiServerURL: "https://c1:6443", environment: dev, data: {region: eu}}}`)
	status := c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonNotEnforced,
		"enforce would create namespace "+home, "create OperatorGroup", "create Subscription", "channel latest")
	assert.Equal(t, v1alpha1.NonCompliant, status.Compliant)
	assert.Equal(t, "r1", status.Revision)
	c.AwaitReason(v1alpha1.ConditionClusterInfoReady, v1alpha1.ReasonNotEnforced, "create ConfigMap")
	assert.Empty(t, c.Writes(start))

	c.Edit(func(spec *v1alpha1.GitOpsInstallSpec) { spec.RemediationAction = "Enforce" })
	c.AwaitCompliant("1.14.1")
	assert.Equal(t, operatorsv1alpha1.ApprovalManual, c.subscription(home, pkg).Spec.InstallPlanApproval)
	data := []string{"get", "configmap", "cluster-gitops-info", "-n", home, "-o=jsonpath={.data}"}
	labels := []string{"get", "namespace", home, "-o=jsonpath={.metadata.labels.environment} {.metadata.labels.managed-cluster-name}"}
	c.awaitOutput(`{"apiServerURL":"https://c1:6443","clusterName":"c1","environment":"dev","region":"eu"}`, data...)
	c.awaitOutput("dev c1", labels...)

	c.Run("patch", "configmap", "cluster-gitops-info", "-n", home, "-p", `{"data": {"clusterName": "other", "theirs": "kept"}}`)
	c.Run("label", "namespace", home, "environment-")
	c.Run("patch", "subscription", pkg, "-n", home, "--type=merge", "-p", `{"spec": {"installPlanApproval": "Automatic"}}`)
	c.DeleteAtOnce("operatorgroup", pkg, "-n", home)
	c.Edit(func(spec *v1alpha1.GitOpsInstallSpec) { spec.ClusterInfo.Data = nil })
	c.awaitOutput(`{"apiServerURL":"https://c1:6443","clusterName":"c1","environment":"dev","theirs":"kept"}`, data...)
	c.awaitOutput("dev c1", labels...)
	c.awaitOutput("Manual", "get", "subscription", pkg, "-n", home, "-o=jsonpath={.spec.installPlanApproval}")
	c.awaitOutput(pkg, "get", "operatorgroups", "-n", home, "-o=jsonpath={.items[*].metadata.name}")
	c.AwaitCompliant("1.14.1")
	c.endsHavingInstalled(csv("1.14.1"))

	rest := time.Now()
	c.assertAtRest(start, rest)
}

func TestNoneHoldsAndAutomaticGoesHopByHopToTheCeiling(t *testing.T) {
	c := begin(t, hollow("1.14.0", "1.14.1", "1.14.2", "1.14.3", "1.14.4"))
	c.enforce("startingCSV: " + csv("1.14.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.1 is offered")
	assert.Equal(t, "1.14.1", c.AwaitCompliant("1.14.0").OfferedVersion)
	c.awaitEvent(v1alpha1.ReasonUpgradeHeld)

	c.approveByHand(home, csv("1.14.1"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.2 is offered")
	c.AwaitCompliant("1.14.1")

	c.inform("upgradeApproval: Automatic, maxVersion: 1.14.3")
	c.AwaitReason(upToDate, v1alpha1.ReasonNotEnforced, "enforce would approve the InstallPlan for "+csv("1.14.2"))

	c.enforce("upgradeApproval: Automatic, maxVersion: 1.14.3")
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeNotAllowed, "offered 1.14.4, allowed up to 1.14.3")
	c.AwaitCompliant("1.14.3")

	c.enforce("upgradeApproval: Automatic, versions: [1.13.0]")
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(ready, v1alpha1.ReasonVersionNotAllowed, "installed 1.14.3, allowed 1.13.0").Compliant)
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.1"), csv("1.14.2"), csv("1.14.3"))
}

func TestFirstInstallTakesTheHighestAllowedRebuildAndNoJump(t *testing.T) {
	const rebuild = "1.14.3-0.1746016855.p"
	c := begin(t, olm.HollowGitOps(olm.Channel{Name: "latest", Entries: []olm.Entry{
		{Version: "1.14.2"},
		{Version: "1.14.3", Replaces: "1.14.2"},
		{Version: "1.14.3+0.1746016855.p", Replaces: "1.14.3"},
		{Version: "1.16.0", Replaces: "1.14.3+0.1746016855.p", SkipRange: ">=1.0.0 <1.16.0"},
	}}))
	c.enforce(`upgradeApproval: Automatic, versions: [">=1.12.0 <1.13.0"]`)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonNoAllowedVersion, "offered 1.16.0, allowed >=1.12.0 <1.13.0")

	c.enforce(`upgradeApproval: Automatic, versions: [">=1.14.0 <1.15.0"], maxVersion: 1.14.3`)
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeNotAllowed, "offered 1.16.0, allowed >=1.14.0 <1.15.0")
	c.AwaitCompliant(rebuild)
	c.endsHavingInstalled(csv(rebuild))
}

func TestWithoutThePackageAPIExactVersionsAreTriedByName(t *testing.T) {
	for _, state := range []olm.PackageAPI{olm.PackageAPIAbsent, olm.PackageAPIFailing} {
		t.Run(string(state), func(t *testing.T) {
			c := begin(t, hollow("1.14.0", "1.14.1", "1.15.0"))
			require.NoError(t, c.OLM.SetPackageAPI(c.Ctx, state))
			c.enforce(`versions: [">=1.14.0 <1.15.0"]`)
			c.AwaitReason(ready, v1alpha1.ReasonNoAllowedVersion, "offered 1.15.0", "no version can be chosen from a range")

			c.enforce(`versions: [1.14.0, 1.14.1, 1.14.9]`)
			c.AwaitCompliant("1.14.1")
			c.endsHavingInstalled(csv("1.14.1"))
		})
	}
}

func TestAPlanFromTheOldChannelIsNeverApproved(t *testing.T) {
	c := begin(t, olm.HollowGitOps(olm.Chain("latest", "1.14.0", "1.15.0"), olm.Chain("gitops-1.14", "1.14.0", "1.14.1")))
	c.enforce("channel: latest, startingCSV: " + csv("1.14.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.15.0 is offered")

	c.enforce("channel: gitops-1.14, upgradeApproval: Automatic")
	c.AwaitCompliant("1.14.1")
	assert.Nil(t, c.pendingPlan(home, csv("1.15.0")))
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.1"))
}

func TestCatalogTroubleIsReported(t *testing.T) {
	c := begin(t, olm.Neighbour("other", "1.0.0"))
	c.enforce("source: mirror")
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonCatalogNotFound, "openshift-marketplace/mirror")
	c.enforce("")
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonPackageNotFound, pkg)

	deprecated := hollow("1.14.0")
	deprecated.Channels[0].Deprecated = "use gitops-1.15"
	mirror := olm.Catalog{Name: "mirror", Packages: []olm.Package{deprecated}}
	require.NoError(t, c.OLM.Publish(c.Ctx, mirror))
	c.AwaitReason(ready, v1alpha1.ReasonDeprecated, "the channel is deprecated", "use gitops-1.15")
	c.AwaitCompliant("1.14.0")
	assert.Equal(t, "mirror", c.subscription(home, pkg).Spec.CatalogSource)

	require.NoError(t, c.OLM.Disconnect(c.Ctx, mirror))
	assert.Equal(t, v1alpha1.Compliant, c.AwaitReason(v1alpha1.ConditionCatalogReady, v1alpha1.ReasonCatalogUnavailable, "mirror").Compliant)
}

func TestAWindowGatesUpgradesAndRestartsButNoInstall(t *testing.T) {
	c := begin(t, hollow("1.14.0", "1.14.1"))
	const spec = `{remediationAction: enforce, maintenanceWindows: [{schedule: "0 %d * * *", duration: 2h}],
  operator: {upgradeApproval: Automatic, startingCSV: %s, config: {env: [{name: A, value: %q}]}}}`
	closed, open := (time.Now().UTC().Hour()+12)%24, time.Now().UTC().Hour()
	c.Set(spec, closed, csv("1.14.0"), "1")
	c.AwaitReason(upToDate, v1alpha1.ReasonWaitingForWindow, "the upgrade to 1.14.1 waits")
	c.AwaitCompliant("1.14.0")

	old := c.awaitCSV(home, csv("1.14.0"))
	c.Run("delete", "csv", csv("1.14.0"), "-n", home)
	c.awaitCSV(home, csv("1.14.0"), old)

	c.Set(spec, closed, csv("1.14.0"), "2")
	c.AwaitReason(ready, v1alpha1.ReasonWaitingForWindow, "restarts the operator")
	c.endsHavingInstalled(csv("1.14.0"))
	assert.Equal(t, "1", c.subscription(home, pkg).Spec.Config.Env[0].Value)

	c.Set(spec, open, csv("1.14.0"), "2")
	c.AwaitCompliant("1.14.1")
	assert.Equal(t, "2", c.subscription(home, pkg).Spec.Config.Env[0].Value)
}

func TestAnInvalidSpecChangesNothing(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	start := time.Now()
	c.enforce(`versions: [">=1.14.0 <"]`)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonInvalidSpec, "spec.operator.versions[0]")
	assert.Empty(t, c.Writes(start))
}
