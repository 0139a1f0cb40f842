package operator_test

import (
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

// operands returns the UIDs of what no recovery may touch.
func (c *cluster) operands() string {
	c.T.Helper()
	c.awaitOutput(openshift.DefaultInstance, "get", "argocds", "-A", "-o=jsonpath={.items[*].metadata.name}")
	return c.Run("get", "crd/argocds.argoproj.io", "argocd/"+openshift.DefaultInstance, "-n", openshift.GitOpsNamespace, "-o=jsonpath={.items[*].metadata.uid}")
}

func TestWhatWasDeletedComesBackAtTheSameVersion(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	c.subscribe(shared, "my-gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Manual, config: {env: [{name: THEIRS, value: x}]}")
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.Publish(latest("1.14.0", "1.14.1"))
	operands, uid := c.operands(), c.awaitCSV(shared, csv("1.14.0"))
	linked := func() {
		c.awaitOutput(csv("1.14.0")+" "+csv("1.14.1")+" THEIRS", "get", "subscription", "my-gitops", "-n", shared,
			"-o=jsonpath={.status.installedCSV} {.status.currentCSV} {.spec.config.env[*].name}")
		c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.1 is offered and upgradeApproval is None")
	}
	linked()

	t.Log("the Subscription")
	c.DeleteAtOnce("subscription", "my-gitops", "-n", shared)
	linked()
	assert.Equal(t, uid, c.awaitCSV(shared, csv("1.14.0")))

	t.Log("the CSV")
	c.Run("delete", "csv", csv("1.14.0"), "-n", shared)
	uid = c.awaitCSV(shared, csv("1.14.0"), uid)
	linked()

	t.Log("both, while the add-on is gone and the agent restarts")
	c.DeleteInstall()
	c.Run("delete", "subscription/my-gitops", "csv/"+csv("1.14.0"), "-n", shared)
	c.KillAgent()
	c.enforce("")
	c.awaitCSV(shared, csv("1.14.0"), uid)
	linked()
	c.endsHavingInstalled(csv("1.14.0"))
	assert.Equal(t, operands, c.operands())
}

func TestARefusedPlanDoesNotHideAnAllowedRelease(t *testing.T) {
	c := begin(t, hollow("1.14.0", "1.14.1"))
	c.enforce("upgradeApproval: Automatic, versions: [1.14.0, 1.14.2]")
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeNotAllowed, "offered 1.14.1")

	c.Publish(olm.HollowGitOps(olm.Jump("latest", "1.14.0", "1.14.1", "1.14.2")))
	c.AwaitCompliant("1.14.2")
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.2"))
}

func TestADuplicatePlanIsDeleted(t *testing.T) {
	c := begin(t, hollow("1.14.0", "1.14.1"))
	c.enforce("startingCSV: " + csv("1.14.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld)
	c.Settle()
	original := c.awaitPendingPlan(home, csv("1.14.1"))
	twin := &operatorsv1alpha1.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "install-twin", OwnerReferences: original.OwnerReferences},
		Spec:       original.Spec,
	}
	require.NoError(t, c.Client.Create(c.Ctx, twin))
	c.Eventually("the twin's status", func() error {
		twin = &operatorsv1alpha1.InstallPlan{ObjectMeta: twin.ObjectMeta, Spec: original.Spec, Status: original.Status}
		twin.ResourceVersion = c.Run("get", "installplan", twin.Name, "-n", home, "-o=jsonpath={.metadata.resourceVersion}")
		return c.Client.Status().Update(c.Ctx, twin)
	})
	c.awaitOutput("", "get", "installplan", twin.Name, "-n", home, "--ignore-not-found", "-o=name")
	assert.Equal(t, original.UID, c.awaitPendingPlan(home, csv("1.14.1")).UID)
}

func TestAFailedPlanIsRetriedOnceItsCauseHasGone(t *testing.T) {
	withConfig := hollow("1.14.0").WithRelease("1.14.0", func(r *olm.Release) {
		r.Manifests = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: new}}"
	})
	c := begin(t, withConfig)
	c.Create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", home)
	c.Create("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: settings}, immutable: true, data: {a: old}}", home)
	c.enforce("")
	c.AwaitReason(ready, v1alpha1.ReasonInstallPlanFailed, csv("1.14.0"), "immutable")

	c.Run("delete", "configmap", "settings", "-n", home)
	c.awaitOutput("new", "get", "configmap", "settings", "-n", home, "-o=jsonpath={.data.a}")
	c.AwaitCompliant("1.14.0")
	c.endsHavingInstalled(csv("1.14.0"))
}

func TestAResolutionFailureDoesNotOutliveItsCause(t *testing.T) {
	c := begin(t, hollow("1.14.0"), olm.Neighbour("logging", "1.0.0"))
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.Create(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {namespace: %s, name: logging},
  spec: {name: logging, channel: stabel, source: redhat-operators, sourceNamespace: openshift-marketplace}}`, home)
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonResolutionFailed, "no operators found in channel stabel")

	c.Run("delete", "subscription", "logging", "-n", home)
	c.AwaitCompliant("1.14.0")
	c.endsHavingInstalled(csv("1.14.0"))
}

func TestABrokenUpgradeIsReplacedOnlyWithAllowReinstall(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	c.Kubelet.Break(olm.OperatorImage(pkg, "1.14.1"))
	c.enforce("upgradeApproval: Automatic")
	c.AwaitCompliant("1.14.0")
	operands := c.operands()

	c.Publish(latest("1.14.0", "1.14.1", "1.14.2"))
	status := c.AwaitReason(ready, v1alpha1.ReasonInstallStalled, csv("1.14.1"), "allowReinstall")
	assert.Equal(t, "1.14.0", status.InstalledVersion)
	assert.NotContains(t, c.Run("get", "csv", "-n", home, "-o=name"), csv("1.14.2"))

	c.enforce("upgradeApproval: Automatic, allowReinstall: true")
	c.AwaitCompliant("1.14.2")
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.1"), csv("1.14.2"))
	assert.Equal(t, operands, c.operands())
}

// A plan that runs after the CSVs are gone leaves the CRD like this, and OLM then fails every later plan.
func TestADeadConversionWebhookDoesNotKeepTheOperatorAway(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	const crd = "crd/argocds.argoproj.io"
	strategy := []string{"get", crd, "-o=jsonpath={.spec.conversion.strategy}"}
	operands, old, webhook := c.operands(), c.awaitCSV(home, csv("1.14.0")), c.Run("get", crd, "-o=jsonpath={.spec.conversion}")

	c.inform("")
	c.AwaitCompliant("1.14.0")
	c.Run("delete", "csv", csv("1.14.0"), "-n", home)
	c.awaitOutput("None", strategy...)
	c.awaitOutput("", "get", "pods", "-n", home, "-o=name")
	c.Run("patch", crd, "--type=merge", "-p", `{"spec": {"conversion": `+webhook+`}}`)

	c.enforce("")
	c.awaitCSV(home, csv("1.14.0"), old)
	c.AwaitCompliant("1.14.0")
	c.awaitOutput("Webhook", strategy...)
	assert.Equal(t, operands, c.operands())
}

// OLM stops repairing a CSV's webhook once another CSV replaces it, and the new plan fails on the broken webhook.
func TestAnUpgradePassesAConversionWebhookThatOLMHasNotRepairedYet(t *testing.T) {
	c := begin(t, latest("1.14.0", "1.14.1"))
	const start = "upgradeApproval: Automatic, startingCSV: openshift-gitops-operator.v1.14.0"
	c.enforce(start + ", maxVersion: 1.14.0")
	c.AwaitCompliant("1.14.0")
	require.NoError(t, c.OLM.AwaitInstalled(c.Ctx))
	c.awaitPendingPlan(home, csv("1.14.1"))
	operands := c.operands()

	require.NoError(t, c.OLM.Operator.Pause())
	require.NoError(t, c.OLM.RerunCRDSteps(c.Ctx, home))
	convert := []string{"get", "argocds.v1alpha1.argoproj.io", "-A"}
	_, err := c.Kubectl(c.Ctx, convert...)
	require.ErrorContains(t, err, "conversion webhook")

	c.enforce(start)
	c.awaitOutput("Complete", "get", "installplans", "-n", home,
		`-o=jsonpath={.items[?(@.spec.clusterServiceVersionNames[0]=="`+csv("1.14.1")+`")].status.phase}`)
	require.NoError(t, c.OLM.Operator.Resume())
	c.AwaitCompliant("1.14.1")
	require.NoError(t, c.OLM.AwaitInstalled(c.Ctx))
	c.Run(convert...)
	assert.Equal(t, operands, c.operands())
}

func TestAVersionWithNoEdgeIsReachedOnlyWithAllowReinstall(t *testing.T) {
	c := begin(t, olm.HollowGitOps(olm.Channel{Name: "latest", Entries: []olm.Entry{
		{Version: "1.14.0"}, {Version: "1.14.1"}, {Version: "1.16.0", Replaces: "1.14.0", Skips: []string{"1.14.1"}},
	}}))
	const limits = "upgradeApproval: Automatic, maxVersion: 1.14.9, startingCSV: openshift-gitops-operator.v1.14.0"
	c.enforce(limits)
	c.AwaitReason(upToDate, v1alpha1.ReasonNoUpgradePath, "no upgrade path from 1.14.0 to 1.14.1")
	c.awaitOnly(home, pkg)

	c.enforce(limits + ", allowReinstall: true")
	c.AwaitCompliant("1.14.1")
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.1"))
}

func TestAFirstInstallThatNeverCameUpGivesWayToAnOlderVersion(t *testing.T) {
	c := begin(t, latest("1.14.0", "1.14.1"))
	c.Kubelet.Break(olm.OperatorImage(pkg, "1.14.1"))
	c.enforce("")
	c.AwaitReason(ready, v1alpha1.ReasonInstallStalled, csv("1.14.1"), "operator.maxVersion")

	c.enforce("maxVersion: 1.14.0")
	c.AwaitCompliant("1.14.0")
	c.endsHavingInstalled(csv("1.14.1"), csv("1.14.0"))
}
