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

// define creates a CRD for the length of the test, and returns its name. A rival that stayed would fail every later test.
func (c *cluster) define(crd olm.CRD, plural string, scope apiextensionsv1.ResourceScope) string {
	c.T.Helper()
	definition := crd.Definition()
	definition.APIVersion, definition.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
	definition.Name, definition.Spec.Names.Plural, definition.Spec.Scope = plural+"."+crd.Group, plural, scope
	manifest, err := yaml.Marshal(definition)
	require.NoError(c.T, err)
	c.Create("%s", manifest)
	require.NoError(c.T, c.AwaitCRDs(c.Ctx, definition.Name))
	c.T.Cleanup(func() {
		_, err := c.Kubectl(context.WithoutCancel(c.Ctx), "delete", "crd", definition.Name, "--ignore-not-found", "--timeout=1m")
		assert.NoError(c.T, err)
	})
	return definition.Name
}

// Neither OLM v1 nor a chart runs here. The test creates the objects by which the agent knows them.
func TestNothingIsWrittenWhereSomethingElseProvidesTheOperator(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	extensions := c.define(olm.CRD{Group: "olm.operatorframework.io", Version: "v1", Kind: "ClusterExtension"}, "clusterextensions", apiextensionsv1.ClusterScoped)
	c.define(olm.CRD{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"}, "argocds", apiextensionsv1.NamespaceScoped)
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

// No policy controller and no Argo CD runs here. The test creates their objects.
func TestAPolicyOrAnApplicationIsNamedBeforeAnyWrite(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	c.define(olm.CRD{Group: "policy.open-cluster-management.io", Version: "v1", Kind: "ConfigurationPolicy"}, "configurationpolicies", apiextensionsv1.NamespaceScoped)
	applications := c.define(olm.CRD{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"}, "applications", apiextensionsv1.NamespaceScoped)
	const policy = `{apiVersion: policy.open-cluster-management.io/v1, kind: ConfigurationPolicy, metadata: {namespace: default, name: old},
  spec: {remediationAction: %s, object-templates: [{complianceType: musthave, objectDefinition:
    {apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {namespace: elsewhere, name: gitops}, spec: {name: %s}}}]}}`
	createApplication := func() {
		c.Create(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: default, name: operators}, spec: {destination: {name: in-cluster}}}`)
		c.Run("patch", applications, "operators", "-n", "default", "--subresource=status", "--type=merge", "-p",
			`{"status": {"resources": [{"group": "operators.coreos.com", "kind": "Subscription", "namespace": "`+home+`", "name": "`+pkg+`"}]}}`)
	}
	c.Create(policy, "enforce", pkg)
	createApplication()

	start := time.Now()
	c.enforce("")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "ConfigurationPolicy default/old", "Application default/operators")
	c.Create(policy, "inform", pkg)
	c.Settle()
	assert.Empty(t, c.Writes(start))
	c.Run("delete", applications, "operators", "-n", "default")
	c.AwaitCompliant("1.14.0")

	c.Run("annotate", "subscription", pkg, "-n", home, "argocd.argoproj.io/tracking-id=operators:operators.coreos.com/Subscription:"+home+"/"+pkg)
	c.AwaitReason(v1alpha1.ConditionReady, v1alpha1.ReasonCompliant, "Application operators, which is not on this cluster")
	start = time.Now()
	createApplication()
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "Application default/operators")
	for _, request := range c.Requests(start) {
		assert.NotEqual(t, "applications", request.Resource, "the watch by name is enough: %s", request)
	}
}

// ACM's add-on does not run here. The test creates its instance, and deletes the GitopsService as it would.
func TestBesideTheGitOpsAddonOnlyTheOperatorIsManaged(t *testing.T) {
	const argo, instance = v1alpha1.DefaultArgoCD, "acm-openshift-gitops"
	c := begin(t, latest("1.14.0", "1.14.1"))
	const operator = `operator: {startingCSV: %s, upgradeApproval: %s, config: {env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: "true"}]}}`
	c.Set("{remediationAction: enforce, "+operator+"}", csv("1.14.0"), v1alpha1.UpgradeNone)
	c.AwaitCompliant("1.14.0")
	c.Create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", argo)
	c.Create(`{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, spec: {server: {enabled: false}},
  metadata: {namespace: %s, name: %s, labels: {apps.open-cluster-management.io/gitopsaddon: "true"}}}`, argo, instance)
	c.Run("delete", "gitopsservice", "cluster", "--ignore-not-found")

	c.Set("{remediationAction: enforce, "+operator+"}", csv("1.14.0"), v1alpha1.UpgradeAutomatic)
	c.AwaitCompliant("1.14.1")
	c.AwaitReason(ready, v1alpha1.ReasonInstalled, "gitops-addon owns ArgoCD "+argo+"/"+instance)
	c.AwaitReason(v1alpha1.ConditionArgoCDReady, v1alpha1.ReasonWorkloadsReady, instance)
	c.Settle()

	start := time.Now()
	c.Set(`{remediationAction: enforce, nodePlacement: {runOnInfra: true}, argoCD: {applicationSet: {policy: create-only}},
  objects: {items: [{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, metadata: {namespace: %s, name: %s}, spec: {server: {enabled: true}}}]}, `+operator+"}",
		argo, instance, csv("1.14.0"), v1alpha1.UpgradeAutomatic)
	for _, condition := range []string{v1alpha1.ConditionNodePlacementReady, v1alpha1.ConditionApplicationSetReady, v1alpha1.ConditionObjectsReady} {
		c.AwaitReason(condition, v1alpha1.ReasonRivalOwner, "gitops-addon")
	}
	c.Settle()
	assert.Empty(t, c.Writes(start))
}
