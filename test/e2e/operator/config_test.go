package operator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func TestTheOperatorIsPlacedOnlyWhereItFits(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	c.enforce("config: {nodeSelector: {zone: a}}")
	c.AwaitReason(ready, v1alpha1.ReasonNoFittingNodes)
	assert.Empty(t, c.Run("get", "subscriptions", "-A", "-o=name"))
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	assert.Equal(t, "true", c.Run("get", "namespace", home, `-o=jsonpath={.metadata.labels.openshift\.io/cluster-monitoring}`))

	c.enforce(`config: {resources: {requests: {cpu: "10000"}}}`)
	c.AwaitReason(ready, v1alpha1.ReasonNoFittingNodes, "make room")
	c.enforce("config: {nodeSelector: {zone: a}}")
	c.AwaitReason(ready, v1alpha1.ReasonNoFittingNodes, "no node fits Deployment "+pkg+"-controller-manager")
	assert.Nil(t, c.subscription(home, pkg).Spec.Config)

	require.NoError(t, c.Kubelet.AddNodes(c.Ctx, kubelet.Worker("a-1").WithLabel("zone", "a")))
	c.awaitOutput("a-1", "get", "pods", "-n", home, "-o=jsonpath={.items[*].spec.nodeName}")
	c.AwaitCompliant("1.14.0")
}

func TestUndoingAConfigThatBrokeArgoCDNeedsNoWindow(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	const image = "argocd:broken"
	const spec = `{remediationAction: enforce, maintenanceWindows: [{schedule: "0 %d * * *", duration: 2h}], operator: {config: {env: [%s]}}}`
	closed, open := (time.Now().UTC().Hour()+12)%24, time.Now().UTC().Hour()
	c.Kubelet.Break(image)
	c.Set(spec, open, "")
	c.AwaitCompliant("1.14.0")
	c.Set(spec, open, "{name: ARGOCD_IMAGE, value: '"+image+"'}")
	c.AwaitReason(v1alpha1.ConditionArgoCDReady, v1alpha1.ReasonWorkloadsNotReady, "cannot pull image "+image)
	c.AwaitReason(ready, v1alpha1.ReasonInstalled)

	c.Set(spec, closed, "{name: OTHER, value: x}")
	c.AwaitReason(ready, v1alpha1.ReasonWaitingForWindow)
	c.Set(spec, closed, "")
	c.awaitOutput("", "get", "subscription", pkg, "-n", home, "-o=jsonpath={.spec.config}")
	c.AwaitCompliant("1.14.0")
}

func TestTheDefaultInstanceOutlastsAnUnreadyReplacement(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	instances := []string{"get", "argocds", "-A", "-o=jsonpath={.items[*].metadata.name}"}
	c.enforce("")
	c.AwaitCompliant("1.14.0")

	const image = "argocd:replacement"
	c.Kubelet.Break(image)
	c.Set(`{remediationAction: enforce, argoCD: {namespace: team, name: main},
  operator: {acknowledge: [DeleteDefaultInstance], config: {env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: "true"}]}},
  objects: {items: [{apiVersion: v1, kind: Namespace, metadata: {name: team}},
    {apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: team, name: main}, spec: {image: argocd, version: replacement}}]}}`)
	c.AwaitReason(v1alpha1.ConditionArgoCDReady, v1alpha1.ReasonWorkloadsNotReady, "cannot pull image "+image)
	c.AwaitReason(ready, v1alpha1.ReasonWaitingForReplacement, "team/main")
	assert.Nil(t, c.subscription(home, pkg).Spec.Config)
	assert.Equal(t, openshift.DefaultInstance+" main", c.Run(instances...))

	c.Kubelet.Fix(image)
	c.awaitOutput("main", instances...)
	c.AwaitCompliant("1.14.0")
}
