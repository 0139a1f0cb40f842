package operator_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// Neither OLM v1 nor a chart runs here. The test creates the objects by which the agent knows them.
func TestNothingIsWrittenWhereSomethingElseProvidesTheOperator(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	define := func(crd olm.CRD, scope apiextensionsv1.ResourceScope) string {
		definition := crd.Definition()
		definition.APIVersion, definition.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
		definition.Spec.Scope = scope
		manifest, err := yaml.Marshal(definition)
		require.NoError(t, err)
		c.Create("%s", manifest)
		require.NoError(t, c.AwaitCRDs(c.Ctx, definition.Name))
		return definition.Name
	}
	extensions := define(olm.CRD{Group: "olm.operatorframework.io", Version: "v1", Kind: "ClusterExtension"}, apiextensionsv1.ClusterScoped)
	// If the test fails, a ClusterExtension that stayed would fail every later one.
	t.Cleanup(func() {
		_, err := c.Kubectl(context.WithoutCancel(c.Ctx), "delete", "crd", extensions, "--ignore-not-found", "--timeout=1m")
		assert.NoError(t, err)
	})
	define(olm.CRD{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"}, apiextensionsv1.NamespaceScoped)
	c.Create(`{apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension, metadata: {name: gitops},
  spec: {source: {sourceType: Catalog, catalog: {packageName: %s}}}}`, pkg)
	c.Create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", home)

	start := time.Now()
	c.Set(`{remediationAction: enforce, clusterInfo: {clusterName: c1, environment: dev},
  objects: {items: [{apiVersion: v1, kind: Namespace, metadata: {name: team}}]}}`)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "ClusterExtension gitops")

	const manager = pkg + "-controller-manager"
	c.Run("create", "deployment", manager, "-n", home, "--image=operator", "--replicas=0")
	c.Settle()
	c.Run("delete", "crd", extensions)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "Deployment "+home+"/"+manager)
	c.Settle()
	assert.Empty(t, c.Writes(start))

	c.Run("delete", "deployment", manager, "-n", home)
	c.AwaitCompliant("1.14.0")
	assert.Equal(t, "namespace/team", c.Run("get", "namespace", "team", "-o=name"))
}
