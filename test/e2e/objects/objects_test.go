package objects_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func testAroundTheInstall(t *testing.T, c cluster) {
	const (
		gitops   = v1alpha1.DefaultArgoCD
		instance = "argocd/" + gitops
		envNames = ".spec.applicationSet.env[*].name"
		written  = argocd.PolicyEnv + " " + argocd.OverrideEnv
		fields   = enforce + ", clusterInfo: {environment: prod}, argoCD: {applicationSet: {policy: create-update}}"
		argoCD   = "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: openshift-gitops, name: openshift-gitops}, spec: {%s}}"
	)
	items := []string{
		`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: openshift-gitops, name: root, finalizers: [example.com/a]},
  spec: {project: default, destination: {}}}`,
		"{apiVersion: operators.coreos.com/v1alpha1, kind: CatalogSource, metadata: {namespace: mirror, name: mirror}, spec: {sourceType: grpc}}",
		namespace("mirror"),
		`{apiVersion: v1, kind: Namespace, metadata: {name: openshift-gitops-operator, labels: {team: a, environment: other},
  annotations: {` + v1alpha1.PruneCascadeAnnotation + `: 'true'}}}`,
	}
	since := time.Now()
	c.set(fields, "sync", append(items, fmt.Sprintf(argoCD, "applicationSet: {env: [{name: MINE, value: a}]}"))...)
	c.AwaitCompliant(version)
	require.NotEqual(t, -1, c.firstWrite(since, "patch catalogsources"))
	assert.Less(t, c.firstWrite(since, "patch catalogsources"), c.firstWrite(since, "create subscriptions"))
	c.await(gitops, instance, envNames, "MINE "+written)
	assert.NotContains(t, c.get(gitops, instance, ".metadata.labels"), objects.CreatedForItemLabel)
	assert.Equal(t, "prod", c.get(gitops, "namespace/openshift-gitops-operator", ".metadata.labels.environment"))
	c.assertAtRest("patch", "-n", gitops, "application/root", "--type=json", "-p", `[{"op":"add","path":"/metadata/finalizers/0","value":"example.com/b"}]`)

	c.set(fields, "sync", append(items, fmt.Sprintf(argoCD, ""))...)
	c.await(gitops, instance, envNames, written)

	c.set(fields, "sync")
	c.AwaitReason(ready, v1alpha1.ReasonPruning, "Application openshift-gitops/root")
	c.Run("patch", "-n", gitops, "application/root", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "the operator's namespace")
	assert.Empty(t, c.get(gitops, "namespace/mirror", ".metadata.name"))
	assert.Equal(t, written, c.get(gitops, instance, envNames))

	c.Run("label", "namespace/openshift-gitops-operator", objects.CreatedForItemLabel+"-")
	c.AwaitStatus("no ObjectsReady", func(s *v1alpha1.GitOpsInstallStatus) bool {
		return meta.FindStatusCondition(s.Conditions, ready) == nil
	})
}

func testDriftAndSyncPolicies(t *testing.T, c cluster) {
	c.set(enforce, "sync", configMap("default", "drift", "a: one, b: two"), configMap("default", "old", ""))
	c.AwaitCompliant(version)
	c.Run("patch", "-n", "default", "configmap/drift", "-p", `{"data":{"a":"changed","b":null,"theirs":"kept"}}`)
	c.await("default", "configmap/drift", ".data", `{"a":"one","b":"two","theirs":"kept"}`)
	c.AwaitCompliant(version)

	since := time.Now()
	items := []string{configMap("default", "drift", "a: private"), configMap("default", "new", "")}
	c.set("remediationAction: inform", "sync", items...)
	status := c.AwaitReason(ready, v1alpha1.ReasonNotEnforced,
		"update ConfigMap default/drift (data.a, data.b)", "create ConfigMap default/new", "prune ConfigMap default/old")
	assert.NotContains(t, meta.FindStatusCondition(status.Conditions, ready).Message, "private")
	assert.Empty(t, c.Writes(since))

	c.set(enforce, "create-only", items...)
	c.AwaitReason(ready, v1alpha1.ReasonUpdateNotAllowed, "data.a", "default/old is no longer in the policy")
	c.AwaitCompliant(version)
	assert.ElementsMatch(t, []string{"patch configmaps/default/new: 201", "patch configmaps/default/drift: 200", "patch configmaps/default/old: 200"},
		c.Writes(since), "one creation, and two records that deletion is not allowed")
	assert.Equal(t, "one", c.get("default", "configmap/drift", ".data.a"))

	t.Log("What was kept once is pruned only after it has been listed again.")
	c.set(enforce, "sync", append(items, configMap("default", "old", ""))...)
	c.AwaitReason(ready, v1alpha1.ReasonObjectsApplied)
	c.set(enforce, "sync", items...)
	c.AwaitReason(ready, v1alpha1.ReasonObjectsApplied)
	assert.JSONEq(t, `{"a":"private","theirs":"kept"}`, c.get("default", "configmap/drift", ".data"))
	assert.Empty(t, c.get("default", "configmap/old", ".metadata.name"))
}

func testPruning(t *testing.T, c cluster) {
	c.Create("%s", configMap("default", "adopted", ""))
	c.set(enforce, "sync", configMap("default", "adopted", "a: b"), configMap("default", "ours", ""),
		configMap("default", "replaced", ""), namespace("team"))
	c.AwaitCompliant(version)
	c.Create("{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: team, name: team}}")

	since := time.Now()
	c.set(enforce, "sync", "{apiVersion: v1, kind: ConfigMap}")
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonInvalidSpec, "items[0].metadata.name")
	c.set(enforce, "sync", "{apiVersion: v1, kind: Service, metadata: {namespace: default, name: a}}")
	c.AwaitReason(ready, v1alpha1.ReasonObjectRefused, "kind Service is not allowed")
	c.DeleteInstall()
	c.KillAgent()

	label := c.get("default", "configmap/replaced", `.metadata.labels.gitops\.open-cluster-management\.io/created-object`)
	require.NotEmpty(t, label)
	c.DeleteAtOnce("-n", "default", "configmap/replaced")
	c.Run("create", "-n", "default", "configmap", "replaced")
	c.Run("label", "-n", "default", "configmap/replaced", objects.CreatedForItemLabel+"="+label)
	assert.Empty(t, c.Writes(since))

	c.set(enforce, "sync")
	c.AwaitReason(ready, v1alpha1.ReasonNotPruned, "Namespace team", "ArgoCD team/team")
	assert.Equal(t, []string{"delete configmaps/default/ours: 200"}, c.Writes(since))
}

func testTroubleStopsNoOtherItem(t *testing.T, c cluster) {
	const autoscaler = "{apiVersion: autoscaling.openshift.io/v1, kind: ClusterAutoscaler, metadata: {name: default}}"
	c.set(enforce, "sync", autoscaler, configMap("default", "invalid", "'not a key': a"),
		configMap("default", "contested", "a: ours"), configMap("default", "last", "a: ours"))
	c.AwaitReason(ready, v1alpha1.ReasonApplyFailed, "create ConfigMap default/invalid", "ClusterAutoscaler default")
	undo := func(name string) {
		c.Run("patch", "-n", "default", name, "--field-manager=rival", "-p", `{"data":{"a":"theirs"}}`)
	}
	for range 5 {
		c.await("default", "configmap/contested", ".data.a", "ours")
		undo("configmap/contested")
	}
	c.AwaitReason(ready, v1alpha1.ReasonRivalOwner, "field manager rival", "default/contested")
	undo("configmap/last")
	c.await("default", "configmap/last", ".data.a", "ours")
	assert.Equal(t, "theirs", c.get("default", "configmap/contested", ".data.a"))

	c.set(enforce, "sync", autoscaler)
	c.AwaitReason(ready, v1alpha1.ReasonWaitingToApply)
	c.AwaitReason(ready, v1alpha1.ReasonKindNotFound, "ClusterAutoscaler.autoscaling.openshift.io")
}
