package operator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func TestRemovalKeepsArgoCDAndWhatIsSharedByDefault(t *testing.T) {
	c := begin(t, olm.GitOps(olm.Chain("latest", "1.14.0")), olm.Neighbour("logging", "1.0.0"))
	c.subscribe(shared, "logging", olm.CSVName("logging", "1.0.0"), "name: logging, installPlanApproval: Automatic")
	c.subscribe(shared, "gitops", csv("1.14.0"), "name: "+pkg+", installPlanApproval: Automatic")
	operands := c.operands()

	c.enforce("complianceType: mustnothave")
	assert.Equal(t, v1alpha1.Compliant, c.AwaitReason(ready, v1alpha1.ReasonRemoved).Compliant)
	c.Settle()
	assert.Equal(t, "logging logging.v1.0.0 global-operators",
		c.Run("get", "subscriptions,csv,operatorgroups", "-n", shared, "-o=jsonpath={.items[*].metadata.name}"))
	assert.Equal(t, operands, c.operands())
	assert.NotContains(t, c.Run("get", "namespace", shared, "-o=jsonpath={.metadata}"), v1alpha1.Group)
}

func TestRemovalOfEverythingLeavesNothingHanging(t *testing.T) {
	c := begin(t, olm.GitOps(olm.Chain("latest", "1.14.0")))
	const everything = "complianceType: mustnothave, removalBehavior: {argoCDInstances: Delete, customResourceDefinitions: Delete, namespaces: Delete}"
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.operands()
	c.Run("patch", "argocd", "-n", openshift.GitOpsNamespace, openshift.DefaultInstance, "--type=merge", "-p", `{"spec":{"notifications":{"enabled":true}}}`)
	c.awaitOutput("default-notifications-configuration", "get", "notificationsconfigurations", "-A", "-o=jsonpath={.items[*].metadata.name}")
	c.Settle()

	start := time.Now()
	c.inform(everything)
	c.AwaitReason(ready, v1alpha1.ReasonNotEnforced, "delete GitopsService cluster; delete ArgoCD openshift-gitops/openshift-gitops; delete Subscription",
		"delete CSV", "delete CRD argocds.argoproj.io", "delete OperatorGroup", "delete namespace "+home)
	c.Create("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: %s, name: shop}, spec: {project: default, destination: {}}}",
		openshift.GitOpsNamespace)
	c.enforce(everything)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRemovalBlocked, "openshift-gitops/shop")
	assert.Subset(t, []string{"delete configmaps/" + home + "/cluster-gitops-info: 200"}, c.Writes(start))
	c.operands()

	c.Run("delete", "application", "shop", "-n", openshift.GitOpsNamespace)
	c.AwaitReason(ready, v1alpha1.ReasonRemoved)
	c.Settle()
	assert.Empty(t, c.Run("get", "namespace/"+home, "--ignore-not-found"))
	done := c.Run("get", "events", "-A", "--field-selector=reason=Enforced", "-o=jsonpath={.items[*].message}")
	for _, crd := range []string{"argocds.argoproj.io", "gitopsservices.pipelines.openshift.io", "notificationsconfigurations.argoproj.io"} {
		assert.Empty(t, c.Run("get", "crd/"+crd, "--ignore-not-found"))
		assert.Contains(t, done, "delete CRD "+crd, "the deletion was not reported as a success")
	}
	assert.Empty(t, c.Run("get", "subscriptions,csv", "-A", "-o=name"))
}
