package operator_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// redHat is a catalog of the real shape.
func redHat() olm.Package {
	versions := []string{"1.19.0", "1.19.3", "1.20.0", "1.20.1", "1.20.2", "1.20.5", "1.20.7", "1.21.0", "1.21.1", "1.21.2", "1.21.4"}
	return olm.HollowGitOps(olm.RedHatChannels(versions...)...)
}

// installAt has the agent install a version, and hold it there.
func (c *cluster) installAt(channel, version string) {
	c.T.Helper()
	c.enforce("channel: " + channel + ", startingCSV: " + csv(version))
	c.AwaitCompliant(version)
}

// awaitOnly waits until the namespace has just these Subscriptions, and none says that it failed to resolve.
func (c *cluster) awaitOnly(namespace string, subscriptions ...string) {
	c.T.Helper()
	c.awaitOutput(strings.Join(subscriptions, " "), "get", "subscriptions", "-n", namespace, "-o=jsonpath={.items[*].metadata.name}")
	c.awaitOutput("", "get", "subscriptions", "-n", namespace, `-o=jsonpath={.items[*].status.conditions[?(@.type=="ResolutionFailed")].message}`)
}

func (c *cluster) awaitRequest() {
	c.T.Helper()
	c.Eventually("the agent's request", func() error {
		if !strings.Contains(c.Run("get", "subscriptions", "-A", "-o=name"), "request") {
			return errors.New("there is none")
		}
		return nil
	})
}

func TestAVersionBelowTheHeadIsReachedInPlace(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("gitops-1.21", "1.21.0")
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.21.4 is offered")
	deployments := history(c, &appsv1.DeploymentList{}, func(_ watch.EventType, d *appsv1.Deployment) string {
		if d.Namespace != home {
			return ""
		}
		return string(d.UID)
	})

	start := time.Now()
	c.inform("upgradeApproval: Automatic, maxVersion: 1.21.2")
	assert.Equal(t, "1.21.2", c.AwaitReason(upToDate, v1alpha1.ReasonNotEnforced, "enforce would upgrade the operator to 1.21.2").DestinationVersion)
	assert.Empty(t, c.Writes(start))

	c.enforce("upgradeApproval: Automatic, maxVersion: 1.21.2")
	c.AwaitCompliant("1.21.2")
	assert.Equal(t, v1alpha1.UpgradeStatus{
		DestinationVersion: "1.21.2", Channel: "gitops-1.21", ChannelHead: "1.21.4", ChannelVersions: "1.21.0 1.21.1 1.21.2 1.21.4", NewestChannel: "gitops-1.21",
		Behind: v1alpha1.CatalogLag{NewestVersion: "1.21.4", Patches: 1},
	}, c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeNotAllowed, "offered 1.21.4, allowed up to 1.21.2").UpgradeStatus)
	c.endsHavingInstalled(csv("1.21.0"), csv("1.21.2"))
	c.awaitOnly(home, pkg)
	assert.Len(t, deployments(), 1, "the operator's Deployment was never replaced")
}

func TestTheNextMinorIsEnteredThroughItsFirstRelease(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("gitops-1.19", "1.19.3")

	c.inform("channel: gitops-1.20, upgradeApproval: Automatic, maxVersion: 1.20.5")
	c.AwaitReason(ready, v1alpha1.ReasonNotEnforced, "channel gitops-1.19 to gitops-1.20", "and reach 1.20.5")

	c.enforce("channel: gitops-1.20, upgradeApproval: Automatic, versions: [1.19.3, 1.20.5]")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonHopNotAllowed, "add 1.20.0 to operator.versions")
	c.endsHavingInstalled(csv("1.19.3"))
	c.awaitOnly(home, pkg)

	c.enforce("channel: gitops-1.20, upgradeApproval: Automatic, versions: [1.19.3, 1.20.0, 1.20.5]")
	states := c.states()
	assert.False(t, c.AwaitCompliant("1.20.5").PassingThrough)
	c.endsHavingInstalled(csv("1.19.3"), csv("1.20.0"), csv("1.20.5"))
	c.awaitOnly(home, pkg)
	assert.Subset(t, []string{"Pending 1.19.3", "Pending 1.20.0", "Pending 1.20.5", "Compliant 1.20.5"}, states())
}

// On the latest channel OLM offers 1.21.0 after every hop, and the older minors go patch by patch.
func TestTheHopsAreFoundWhereverTheAgentIsKilled(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("latest", "1.19.3")
	requests := history(c, &operatorsv1alpha1.SubscriptionList{}, func(event watch.EventType, sub *operatorsv1alpha1.Subscription) string {
		return sub.Name + " " + sub.Status.CurrentCSV + " " + string(event)
	})

	c.enforce("upgradeApproval: Automatic, maxVersion: 1.20.2")
	steps, kills := len(requests()), 0
	c.Eventually("the destination", func() error {
		if now := len(requests()); now > steps {
			c.KillAgent()
			steps, kills = now, kills+1
		}
		if !strings.Contains(strings.Join(requests(), "\n"), pkg+" "+csv("1.20.2")) {
			return errors.New("OLM has not planned it")
		}
		return nil
	})
	c.AwaitCompliant("1.20.2")
	c.endsHavingInstalled(csv("1.19.3"), csv("1.20.0"), csv("1.20.1"), csv("1.20.2"))
	c.awaitOnly(home, pkg)
	assert.Greater(t, kills, 5)
}

func TestAnExactVersionInASharedNamespaceKeepsItsConfig(t *testing.T) {
	c := begin(t, redHat(), olm.Neighbour("logging", "1.0.0"))
	c.subscribe(shared, "logging", olm.CSVName("logging", "1.0.0"), "name: logging, installPlanApproval: Automatic")
	c.subscribe(shared, "gitops", csv("1.21.0"), "name: "+pkg+", channel: gitops-1.21, installPlanApproval: Manual, config: {env: [{name: THEIRS, value: x}]}")
	start := time.Now()
	c.enforce("upgradeApproval: Automatic, maxVersion: 1.21.1")
	c.AwaitCompliant("1.21.1")
	// The neighbour's upgrade is in every plan from now on.
	c.Publish(redHat(), olm.Neighbour("logging", "1.0.0", "1.1.0"))
	c.awaitPendingPlan(shared, olm.CSVName("logging", "1.1.0"))
	c.enforce("upgradeApproval: Automatic, maxVersion: 1.21.2")
	c.AwaitCompliant("1.21.2")
	c.endsHavingInstalled(csv("1.21.0"), csv("1.21.1"), csv("1.21.2"), olm.CSVName("logging", "1.0.0"), olm.CSVName("logging", "1.1.0"))
	c.awaitOnly(shared, "gitops", "logging")
	c.awaitOutput("x", "get", "deployments", "-n", shared, `-o=jsonpath={..env[?(@.name=="THEIRS")].value}`)
	// OLM gives a CSV the config of the Subscription that has it, so that must never need repair.
	for _, request := range c.Requests(start) {
		assert.False(t, request.IsWrite() && strings.Contains(request.URI, "/subscriptions/gitops/status"), request)
	}
}

func TestARequestDoesNotOutliveThePermissionToUpgrade(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("gitops-1.21", "1.21.0")
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.21.4 is offered")
	require.NoError(t, c.OLM.CatalogOperator.Pause())
	const limits = "upgradeApproval: Automatic, maxVersion: 1.21.2"
	for _, stop := range []func(){
		func() { c.inform(limits) },
		func() { c.enforce("maxVersion: 1.21.2") },
		func() { c.enforce(limits + `, versions: [">="]`) },
		c.DeleteInstall,
	} {
		c.enforce(limits)
		c.awaitRequest()
		stop()
		c.awaitOnly(home, pkg)
	}
	require.NoError(t, c.OLM.CatalogOperator.Resume())
	c.endsHavingInstalled(csv("1.21.0"))
}

func TestWithoutThePackageAPIANamedVersionIsStillReached(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("gitops-1.19", "1.19.3")
	require.NoError(t, c.OLM.SetPackageAPI(c.Ctx, olm.PackageAPIAbsent))
	c.enforce("channel: gitops-1.20, upgradeApproval: Automatic, maxVersion: 1.20.5")
	c.AwaitCompliant("1.20.5")
	c.endsHavingInstalled(csv("1.19.3"), csv("1.20.0"), csv("1.20.5"))
	c.awaitOnly(home, pkg)
}

func TestAChannelWithNoWayInIsReported(t *testing.T) {
	c := begin(t, olm.HollowGitOps(olm.Chain("old", "1.19.0"), olm.Chain("island", "1.20.0", "1.20.1")))
	c.installAt("old", "1.19.0")
	c.enforce("channel: island, upgradeApproval: Automatic")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonNoUpgradePath, "no upgrade path from 1.19.0 to 1.20.1")
	c.endsHavingInstalled(csv("1.19.0"))
	c.awaitOnly(home, pkg)
}
