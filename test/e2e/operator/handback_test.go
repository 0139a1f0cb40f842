package operator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

func TestASharedNamespaceIsHandedBackAsItWasFound(t *testing.T) {
	c := begin(t, hollow("1.14.0"), olm.Neighbour("logging", "1.0.0"))
	c.subscribe(shared, "logging", olm.CSVName("logging", "1.0.0"), "name: logging, installPlanApproval: Automatic")
	c.subscribe(shared, "gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Automatic, config: {env: [{name: A, value: theirs}]}")
	found := c.subscription(shared, "gitops").Spec
	labels := []string{"get", "namespace", shared, "-o=jsonpath={.metadata.labels}"}
	unlabelled := c.Run(labels...)

	const spec = `{remediationAction: enforce, clusterInfo: {clusterName: c1, apiServerURL: "https://c1:6443", environment: dev},
  operator: {config: {env: [{name: A, value: ours}]}, %s}}`
	c.Set(spec, "")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonSharedNamespace)
	c.AwaitReason(v1alpha1.ConditionClusterInfoReady, v1alpha1.ReasonClusterInfoWritten)
	assert.Equal(t, unlabelled, c.Run(labels...))

	c.Set(spec, "acknowledge: [SharedNamespace]")
	c.awaitOutput("dev", "get", "namespace", shared, "-o=jsonpath={.metadata.labels.environment}")
	c.AwaitCompliant("1.14.0")
	c.Publish(hollow("1.14.0", "1.14.1"), olm.Neighbour("logging", "1.0.0", "1.1.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "holds back the upgrades of "+shared+"/logging")

	c.Set(spec, "acknowledge: [SharedNamespace], managementState: Unmanaged")
	c.awaitCSV(shared, olm.CSVName("logging", "1.1.0"))
	c.AwaitCompliant("1.14.1")
	c.AwaitReason(ready, v1alpha1.ReasonUnmanaged)
	c.Settle()
	assert.Equal(t, found, c.subscription(shared, "gitops").Spec)
	assert.Equal(t, unlabelled, c.Run(labels...))
	assert.NotContains(t, c.Run("get", "namespace/"+shared, "subscription/gitops", "operatorgroup/"+olm.GlobalOperatorGroup, "-n", shared, "-o=json"), v1alpha1.Group)

	handedBack := time.Now()
	c.Publish(hollow("1.14.0", "1.14.1"), olm.Neighbour("logging", "1.0.0", "1.1.0", "1.2.0"))
	c.awaitCSV(shared, olm.CSVName("logging", "1.2.0"))
	assert.Empty(t, c.Writes(handedBack))
}

func TestTheRecordOfASharedNamespaceExposesNoValueAndRestoresAll(t *testing.T) {
	const password = "hunter2"
	c := begin(t, hollow("1.14.0"))
	c.subscribe(shared, "gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Manual, config: {env: [{name: TOKEN, value: "+password+"}]}")
	c.Publish(hollow("1.14.0", "1.14.1"))
	found := c.subscription(shared, "gitops").Spec

	// A record that holds the whole Subscription is moved even in inform.
	const key = v1alpha1.Group + "/operator"
	c.Run("label", "namespace", shared, key+"=true")
	c.Run("annotate", "namespace", shared, key+`={"`+pkg+`": {"csv": "`+csv("1.14.0")+`", "version": "1.14.0", "subscription": {"name": "gitops", "spec": `+
		c.Run("get", "subscription", "gitops", "-n", shared, "-o=jsonpath={.spec}")+`}}}`)
	c.inform("")
	c.AwaitReason(ready, v1alpha1.ReasonInstalled)
	assert.NotContains(t, c.Run("get", "namespace", shared, "-o=json"), password)

	c.enforce("")
	c.AwaitCompliant("1.14.0")
	assert.NotContains(t, c.Run("get", "namespace", shared, "-o=jsonpath={.metadata.labels}"), v1alpha1.Group)

	// With no label, and no agent watching, the namespace is still found.
	old := c.awaitCSV(shared, csv("1.14.0"))
	c.DeleteInstall()
	c.Settle()
	c.Run("delete", "subscription/gitops", "csv/"+csv("1.14.0"), "-n", shared)
	c.enforce("")
	c.awaitCSV(shared, csv("1.14.0"), old)
	c.AwaitCompliant("1.14.0")
	assert.Equal(t, found, c.subscription(shared, "gitops").Spec)
	assert.NotContains(t, c.Run("get", "namespace", shared, "-o=json"), password)
}
