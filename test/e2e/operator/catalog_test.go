package operator_test

import (
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

func TestALatePlanFromTheOldChannelIsNeverApproved(t *testing.T) {
	for _, api := range []olm.PackageAPI{olm.PackageAPIPresent, olm.PackageAPIAbsent} {
		t.Run(string(api), func(t *testing.T) {
			c := begin(t, olm.HollowGitOps(olm.RedHatChannels("1.20.0")...))
			c.installAt("latest", "1.20.0")
			require.NoError(t, c.OLM.SetPackageAPI(c.Ctx, api))
			c.Settle()
			planned := history(c, &operatorsv1alpha1.InstallPlanList{}, func(_ watch.EventType, p *operatorsv1alpha1.InstallPlan) string {
				return p.Spec.ClusterServiceVersionNames[0]
			})

			// OLM has read the Subscription, and waits for the catalog, when the channel changes.
			next := olm.RedHatCatalog(olm.HollowGitOps(olm.RedHatChannels("1.20.0", "1.20.1", "1.21.0")...))
			require.NoError(t, c.OLM.PublishSlowly(c.Ctx, next, 15*time.Second))
			time.Sleep(2 * time.Second)
			c.enforce("channel: gitops-1.20, upgradeApproval: Automatic")
			c.AwaitCompliant("1.20.1")
			c.endsHavingInstalled(csv("1.20.0"), csv("1.20.1"))
			assert.Contains(t, planned(), csv("1.21.0"), "OLM made no late plan, so nothing was tested")
			assert.Nil(t, c.pendingPlan(home, csv("1.21.0")))
		})
	}
}

func TestCatalogsComeAndGoUnderARunningOperator(t *testing.T) {
	c := begin(t, redHat())
	other := olm.Catalog{Name: "certified-operators", Packages: []olm.Package{olm.Neighbour("logging", "1.0.0")}}
	cycle := func() {
		for _, catalog := range []olm.Catalog{other, olm.RedHatCatalog(redHat())} {
			require.NoError(t, c.OLM.Disconnect(c.Ctx, catalog))
			c.AwaitReason(v1alpha1.ConditionCatalogReady, v1alpha1.ReasonCatalogUnavailable, catalog.Name)
			c.Settle()
			require.NoError(t, c.OLM.Publish(c.Ctx, catalog))
			c.AwaitReason(v1alpha1.ConditionCatalogReady, v1alpha1.ReasonCatalogConnected)
		}
		c.Settle()
	}
	require.NoError(t, c.OLM.Publish(c.Ctx, other))
	c.installAt("gitops-1.21", "1.21.0")
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.21.4 is offered")
	c.Settle()

	t.Log("with an offer that is held")
	held, states := c.awaitPendingPlan(home, csv("1.21.4")), c.states()
	cycle()
	assert.Equal(t, []string{"Compliant 1.21.0"}, states())
	assert.Equal(t, held.UID, c.awaitPendingPlan(home, csv("1.21.4")).UID)

	t.Log("with an upgrade that has to wait")
	require.NoError(t, c.OLM.Disconnect(c.Ctx, other))
	c.enforce("upgradeApproval: Automatic, maxVersion: 1.21.2")
	assert.Equal(t, v1alpha1.Compliant, c.AwaitReason(upToDate, v1alpha1.ReasonCatalogUnavailable, "1.21.2").Compliant)
	require.NoError(t, c.OLM.Publish(c.Ctx, other))
	c.AwaitCompliant("1.21.2")

	t.Log("at the head, where OLM resolves at every change")
	c.enforce("upgradeApproval: Automatic")
	c.AwaitCompliant("1.21.4")
	c.Settle()
	states = c.states()
	cycle()
	assert.Equal(t, []string{"Compliant 1.21.4"}, states())
}

func TestAChannelThatLeadsNowhereIsNotFollowed(t *testing.T) {
	c := begin(t, redHat())
	c.installAt("gitops-1.20", "1.20.5")
	channel := func() string { return c.subscription(home, pkg).Spec.Channel }

	c.enforce("channel: gitops-1.41, upgradeApproval: Automatic")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonChannelNotFound, "gitops-1.21, latest, gitops-1.20, gitops-1.19")
	assert.Equal(t, "gitops-1.20", channel())

	c.enforce("channel: gitops-1.19, upgradeApproval: Automatic")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonChannelTooOld, "ends at 1.19.3, below the installed 1.20.5")
	assert.Equal(t, "gitops-1.20", channel())

	c.enforce("channel: gitops-1.21, upgradeApproval: Automatic, maxVersion: 1.20.7")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonCeilingBelowChannel, "1.21.0 to 1.21.4")

	c.inform("")
	c.AwaitCompliant("1.20.5")
	c.Run("patch", "subscription", pkg, "-n", home, "--type=merge", "-p", `{"spec": {"channel": "gitops-1.19"}}`)
	assert.Equal(t, v1alpha1.NonCompliant, c.AwaitReason(upToDate, v1alpha1.ReasonChannelTooOld).Compliant)
	c.endsHavingInstalled(csv("1.20.5"))
}
