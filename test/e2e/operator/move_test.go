package operator_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func TestTheOperatorMovesOutOfASharedNamespaceWhileArgoCDRuns(t *testing.T) {
	c := begin(t, latest("1.14.0"), olm.Neighbour("logging", "1.0.0"))
	c.subscribe(shared, "logging", olm.CSVName("logging", "1.0.0"), "name: logging, installPlanApproval: Automatic")
	c.subscribe(shared, "gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Automatic, config: {env: [{name: THEIRS, value: x}]}")
	metadata := []string{"get", "namespace", shared, "-o=jsonpath={.metadata.labels} {.metadata.annotations}"}
	untouched := c.Run(metadata...)

	const spec = `{remediationAction: %s, clusterInfo: {clusterName: c1, apiServerURL: "https://c1:6443", environment: dev},
  operator: {namespace: ` + home + `, config: {env: [{name: OURS, value: z}]}, acknowledge: [%s]}}`
	c.Set(spec, "enforce", "SharedNamespace")
	c.AwaitCompliant("1.14.0")
	c.Publish(latest("1.14.0", "1.14.1"), olm.Neighbour("logging", "1.0.0", "1.1.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "holds back the upgrades of "+shared+"/logging")
	c.AwaitReason(ready, v1alpha1.ReasonInstalled, "add MoveNamespace to operator.acknowledge")
	c.Set(spec, "inform", "SharedNamespace, MoveNamespace")
	c.AwaitReason(ready, v1alpha1.ReasonNotEnforced, "move the operator to namespace "+home+" at the same version, 1.14.0")
	c.Settle()
	assert.Empty(t, c.Run("get", "namespace", home, "--ignore-not-found"))
	generations := []string{"get", "argocds,gitopsservices", "-A", "-o=jsonpath={.items[*].metadata.uid} {.items[*].metadata.generation}"}
	found, pods, operands, unchanged := c.subscription(shared, "gitops").Spec, c.pods(openshift.GitOpsNamespace), c.operands(), c.Run(generations...)

	start := time.Now()
	c.Set(spec, "enforce", "MoveNamespace")
	states := history(c, &v1alpha1.GitOpsInstallList{}, func(_ watch.EventType, install *v1alpha1.GitOpsInstall) string {
		status := &install.Status
		switch summary := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady); {
		case status.ObservedGeneration != install.Generation:
			return ""
		case summary.Reason == v1alpha1.ReasonInstallStalled:
			return "" // On a busy machine, OLM takes longer for the real bundle than the suite's short patience.
		case status.Compliant == v1alpha1.NonCompliant:
			return summary.Message
		case status.Compliant == v1alpha1.Compliant && !strings.Contains(meta.FindStatusCondition(status.Conditions, ready).Message, home+"/"):
			return "Compliant before the move has ended"
		}
		return string(status.Compliant) + " at " + status.InstalledVersion
	})
	c.awaitOutput("", "get", "subscription", "gitops", "-n", shared, "--ignore-not-found", "-o=name")
	c.KillAgent()
	c.Set(spec, "enforce", "") // A move that has begun is finished without the consent.
	c.AwaitReason(ready, v1alpha1.ReasonInstalled, home+"/"+csv("1.14.0"))
	c.AwaitCompliant("1.14.0")
	c.awaitCSV(shared, olm.CSVName("logging", "1.1.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.1")
	c.endsHavingInstalled(csv("1.14.0"), olm.CSVName("logging", "1.0.0"), olm.CSVName("logging", "1.1.0"))

	assert.Subset(t, []string{"Pending at 1.14.0", "Compliant at 1.14.0"}, states())
	assert.Equal(t, found, c.subscription(home, "gitops").Spec)
	assert.ElementsMatch(t, pods, c.pods(openshift.GitOpsNamespace))
	assert.Equal(t, operands, c.operands())
	assert.Equal(t, unchanged, c.Run(generations...))
	for _, write := range c.Writes(start) {
		assert.NotRegexp(t, "argocds/|gitopsservices", strings.ReplaceAll(write, "argocds.argoproj.io", ""))
	}
	assert.Equal(t, "Webhook "+home, c.Run("get", "crd", "argocds.argoproj.io",
		"-o=jsonpath={.spec.conversion.strategy} {.spec.conversion.webhook.clientConfig.service.namespace}"))
	assert.Contains(t, c.Run("get", "argocds.v1alpha1.argoproj.io", "-A", "-o=name"), openshift.DefaultInstance)

	assert.Equal(t, untouched, c.Run(metadata...))
	assert.NotContains(t, c.Run("get", "operatorgroup", olm.GlobalOperatorGroup, "-n", shared, "-o=json"), v1alpha1.Group)
	assert.NotContains(t, c.Run("get", "installplans", "-n", shared, "-o=jsonpath={.items[*].spec.clusterServiceVersionNames}"), pkg)
	assert.Equal(t, home, c.Run("get", "configmaps", "-A", "--field-selector=metadata.name="+v1alpha1.ClusterInfoName, "-o=jsonpath={.items[*].metadata.namespace}"))
}
