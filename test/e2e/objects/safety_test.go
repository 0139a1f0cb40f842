package objects_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func testWhatIsKept(t *testing.T, c cluster) {
	const (
		first, second = enforce + ", policy: hub/first", enforce + ", policy: hub/second"
		tenant        = "{apiVersion: v1, kind: Namespace, metadata: {name: tenant}}"
	)
	item := func(name string) string { return configMap("default", name, "") }
	exists := func(name string) bool { return c.get("default", "configmap/"+name, ".metadata.name") != "" }

	t.Log("A Namespace stays, since its item did not consent to what goes with it.")
	c.set(first, "sync", tenant, item("moved"), item("shared"))
	c.AwaitCompliant(version)
	c.Run("create", "secret", "generic", "-n", "tenant", "theirs")
	c.set(first, "sync", item("moved"), item("shared"))
	c.AwaitCompliant(version)
	assert.Equal(t, "theirs", c.get("tenant", "secret/theirs", ".metadata.name"))
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "Namespace tenant is no longer in the policy", v1alpha1.PruneCascadeAnnotation)

	t.Log("Another policy prunes nothing, and neither does the loss of the block under create-update.")
	c.set(second, "sync", item("shared"))
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "applied for GitOpsPolicy hub/first")
	c.set(second, "create-update", item("shared"))
	c.AwaitCompliant(version)
	c.Set("{%s}", second)
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "default/shared is no longer in the policy, and is kept because deletion was not allowed")
	c.set(first, "sync")
	c.AwaitCompliant(version)
	assert.True(t, exists("moved") && exists("shared"))

	t.Log("An object of an earlier release has no record, and gets one when it is listed.")
	c.Run("annotate", "-n", "default", "configmap/moved", objects.PermissionAnnotation+"-")
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "default/moved is no longer in the policy, and is kept because it has no record")
	c.set(first, "create-delete", item("moved"), item("shared"))
	c.AwaitCompliant(version)

	t.Log("Without a permit, the agent only puts back what was deleted.")
	c.set(first+", permit: {}", "sync", item("shared"), item("unborn"))
	c.AwaitReason(ready, v1alpha1.ReasonWaitingForAdmission, "prune ConfigMap default/moved", "create ConfigMap default/unborn")
	c.Run("delete", "-n", "default", "configmap/shared", "--wait=false")
	c.await("default", "configmap/shared", ".metadata.name", "shared")
	assert.True(t, exists("moved"))
	assert.False(t, exists("unborn"))
	c.set(first, "sync")
	c.AwaitCompliant(version)
	assert.False(t, exists("moved") || exists("shared"))
	c.Run("label", "namespace/tenant", objects.CreatedForItemLabel+"-")
}

func testRestartsWaitForTheWindow(t *testing.T, c cluster) {
	const (
		gitops   = v1alpha1.DefaultArgoCD
		instance = "argocd/" + gitops
		argoCD   = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: openshift-gitops, name: openshift-gitops}, spec: {%s}}"
		live     = `banner: {content: later}, disableAdmin: true, gaAnonymizeUsers: true, gaTrackingID: a, helpChatText: a, helpChatURL: a,
  initialSSHKnownHosts: {keys: a}, kustomizeBuildOptions: a, rbac: {policy: a}, resourceActions: [{kind: A, action: a}],
  resourceExclusions: '[]', resourceHealthChecks: [{kind: A, check: a}], resourceIgnoreDifferences: {all: {jsonPointers: [/a]}},
  resourceInclusions: '[]', statusBadgeEnabled: true, usersAnonymousEnabled: true`
		trust = ", repo: {systemCATrust: {configMaps: [{name: ca}]}}"
	)
	closed := fmt.Sprintf("%s, maintenanceWindows: [{schedule: '0 %d * * *', duration: 1h}]", enforce, (time.Now().UTC().Hour()+12)%24)
	set := func(fields, spec, certificate string) {
		c.set(fields, "sync", configMap(gitops, "ca", "ca.crt: "+certificate), fmt.Sprintf(argoCD, spec))
	}
	generations := func() string {
		c.Settle()
		return c.Run("get", "-n", gitops, "deployments,statefulsets", "-o", "jsonpath={.items[*].metadata.generation}")
	}
	set(enforce, "banner: {content: first}"+trust, "one")
	c.AwaitCompliant(version)
	before := generations()

	t.Log("Settings that Argo CD reads as it runs restart nothing, and do not wait.")
	set(closed, live+trust, "one")
	c.await(gitops, "configmap/argocd-cm", `.data.ui\.bannercontent`, "later")
	c.AwaitCompliant(version)

	t.Log("Other changes do.")
	const breaking = live + trust + ", image: broken, version: v1"
	c.Kubelet.Break("broken:v1")
	t.Cleanup(func() { c.Kubelet.Fix("broken:v1") })
	set(closed, breaking, "two")
	status := c.AwaitReason(ready, v1alpha1.ReasonWaitingForWindow, "(spec.image, spec.version) waits", "update ConfigMap openshift-gitops/ca")
	assert.Equal(t, v1alpha1.Pending, status.Compliant)
	assert.Equal(t, before, generations())

	t.Log("The undoing of one that broke Argo CD does not.")
	set(enforce, breaking, "one")
	c.AwaitReason(v1alpha1.ConditionArgoCDReady, v1alpha1.ReasonWorkloadsNotReady, "broken:v1")
	set(closed, live+trust, "one")
	c.await(gitops, instance, ".spec.image", "")
	c.AwaitCompliant(version)
}
