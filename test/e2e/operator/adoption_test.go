package operator_test

import (
	"context"
	"testing"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func TestAdoptsInPlaceAndKeepsWhatThePolicyDoesNotName(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	c.subscribe(shared, "my-gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Automatic, config: {env: [{name: THEIRS, value: x}]}")
	start := time.Now()
	c.inform("upgradeApproval: Automatic")
	c.AwaitReason(ready, v1alpha1.ReasonInstalled)
	c.inform("")
	c.AwaitReason(ready, v1alpha1.ReasonNotEnforced, "update Subscription openshift-operators/my-gitops (installPlanApproval Automatic to Manual)")
	c.Settle()
	assert.Empty(t, c.Writes(start))
	pods := c.pods(shared, openshift.GitOpsNamespace)

	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.Publish(latest("1.14.0", "1.14.1"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.1")
	c.endsHavingInstalled(csv("1.14.0"))
	assert.Equal(t, "my-gitops", c.Run("get", "subscriptions", "-A", "-o=jsonpath={.items[*].metadata.name}"))
	assert.Equal(t, olm.GlobalOperatorGroup, c.Run("get", "operatorgroups", "-n", shared, "-o=jsonpath={.items[*].metadata.name}"))
	assert.Empty(t, c.Run("get", "namespace", home, "--ignore-not-found"))
	assert.ElementsMatch(t, pods, c.pods(shared, openshift.GitOpsNamespace))

	config := []string{"get", "subscription", "my-gitops", "-n", shared, "-o=jsonpath={.spec.config}"}
	c.enforce("config: {env: [{name: OURS, value: z}], nodeSelector: {kubernetes.io/os: linux}}")
	c.awaitOutput(`{"env":[{"name":"THEIRS","value":"x"},{"name":"OURS","value":"z"}],"nodeSelector":{"kubernetes.io/os":"linux"}}`, config...)
	c.enforce("")
	c.awaitOutput(`{"env":[{"name":"THEIRS","value":"x"}]}`, config...)

	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "1.14.1")
	c.enforce("managementState: Unmanaged")
	c.awaitCSV(shared, csv("1.14.1"))
}

func TestTheDefaultInstanceIsNotDeletedWithoutConsent(t *testing.T) {
	c := begin(t, latest("1.14.0"))
	const disable = `config: {env: [{name: DISABLE_DEFAULT_ARGOCD_INSTANCE, value: "true"}]}`
	instances := []string{"get", "argocds", "-A", "-o=jsonpath={.items[*].metadata.name}"}
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.awaitOutput(openshift.DefaultInstance, instances...)

	c.enforce("config: {envFrom: [{configMapRef: {name: settings}}]}")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonDeleteDefaultInstance, "a source that the agent cannot read")
	c.inform(disable)
	c.AwaitReason(ready, v1alpha1.ReasonDeleteDefaultInstance, "would delete the running Argo CD")
	c.enforce(disable)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonDeleteDefaultInstance, "operator.acknowledge")
	assert.Nil(t, c.subscription(home, pkg).Spec.Config)

	c.inform(disable + ", acknowledge: [DeleteDefaultInstance]")
	c.AwaitReason(ready, v1alpha1.ReasonNotEnforced, "deletes the running default Argo CD instance")
	c.enforce(disable + ", acknowledge: [DeleteDefaultInstance]")
	c.awaitOutput("", instances...)
	c.AwaitCompliant("1.14.0")
}

func TestBadOperatorGroupsAreReported(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	const group = "{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {namespace: %s, name: %s}, spec: {%s}}"
	c.Create("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", home)
	c.Create(group, home, "narrow", "targetNamespaces: [default]")
	c.enforce("")
	c.AwaitReason(ready, v1alpha1.ReasonIncompatibleOperatorGroup, home+"/narrow")
	c.Create(group, home, "wide", "")
	c.AwaitReason(ready, v1alpha1.ReasonTooManyOperatorGroups, home+"/narrow", home+"/wide")
	assert.Empty(t, c.Run("get", "subscriptions", "-A", "-o=name"))

	c.Run("delete", "operatorgroup", "narrow", "-n", home)
	c.AwaitCompliant("1.14.0")
	assert.Equal(t, "wide", c.Run("get", "operatorgroups", "-n", home, "-o=jsonpath={.items[*].metadata.name}"))
}

func TestNeighboursInASharedNamespace(t *testing.T) {
	c := begin(t, hollow("1.14.0"), olm.Neighbour("logging", "1.0.0"))
	logging := func(version string) string { return olm.CSVName("logging", version) }
	c.subscribe(shared, "logging", logging("1.0.0"), "name: logging, installPlanApproval: Automatic")
	c.subscribe(shared, "gitops", csv("1.14.0"), "name: "+pkg+", channel: latest, installPlanApproval: Automatic")
	c.enforce("")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonSharedNamespace, shared+"/logging", "not enforced")
	assert.Equal(t, operatorsv1alpha1.ApprovalAutomatic, c.subscription(shared, "gitops").Spec.InstallPlanApproval)

	// Our Manual holds the neighbour's plan, so the agent approves it.
	c.enforce("acknowledge: [SharedNamespace]")
	c.AwaitCompliant("1.14.0")
	c.Publish(hollow("1.14.0"), olm.Neighbour("logging", "1.0.0", "1.1.0"))
	c.awaitCSV(shared, logging("1.1.0"))

	c.Publish(hollow("1.14.0", "1.14.1"), olm.Neighbour("logging", "1.0.0", "1.1.0", "1.2.0"))
	c.AwaitReason(upToDate, v1alpha1.ReasonUpgradeHeld, "holds back the upgrades of "+shared+"/logging")

	c.Run("patch", "subscription", "logging", "-n", shared, "--type=merge", "-p", `{"spec": {"installPlanApproval": "Manual"}}`)
	c.enforce("acknowledge: [SharedNamespace], upgradeApproval: Automatic")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonBlockedByNeighbour, logging("1.2.0"))
	c.endsHavingInstalled(csv("1.14.0"), logging("1.0.0"), logging("1.1.0"))

	c.Run("patch", "subscription", "logging", "-n", shared, "--type=merge", "-p", `{"spec": {"installPlanApproval": "Automatic"}}`)
	c.AwaitCompliant("1.14.1")
	c.awaitCSV(shared, logging("1.2.0"))
}

func TestANewDependencyIsInstalled(t *testing.T) {
	needy := hollow("1.14.0", "1.14.1").WithRelease("1.14.1", func(r *olm.Release) {
		r.RequiredPackages = []olm.Requirement{{Package: "certs", Range: ">=1.0.0"}}
	})
	c := begin(t, needy, olm.Neighbour("certs", "1.0.0"))
	c.enforce("upgradeApproval: Automatic, startingCSV: " + csv("1.14.0"))
	c.AwaitCompliant("1.14.1")
	c.endsHavingInstalled(csv("1.14.0"), csv("1.14.1"), olm.CSVName("certs", "1.0.0"))
}

func TestBacksOffFromRivalOwners(t *testing.T) {
	c := begin(t, olm.HollowGitOps(olm.Chain("latest", "1.14.0"), olm.Chain("gitops-1.14", "1.14.0")))
	definition := olm.CRD{Group: "policy.open-cluster-management.io", Version: "v1beta1", Kind: "OperatorPolicy"}.Definition()
	definition.Name, definition.Spec.Names.Plural = "operatorpolicies."+definition.Spec.Group, "operatorpolicies"
	definition.APIVersion, definition.Kind = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
	crd, err := yaml.Marshal(definition)
	require.NoError(t, err)
	c.Create("%s", crd)
	const policy = `{apiVersion: policy.open-cluster-management.io/v1beta1, kind: OperatorPolicy, metadata: {namespace: default, name: old},
  spec: {remediationAction: %s, subscription: {name: %s}}}`
	c.Create(policy, "enforce", pkg)
	start := time.Now()
	c.enforce("channel: latest")
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "OperatorPolicy default/old")
	assert.Empty(t, c.Writes(start))

	c.Create(policy, "inform", pkg)
	c.AwaitCompliant("1.14.0")
	c.Run("delete", "crd", definition.Name)

	c.Run("label", "subscription", pkg, "-n", home, "apps.open-cluster-management.io/gitopsaddon=true")
	c.AwaitReason(ready, v1alpha1.ReasonRivalOwner, "gitops-addon")
	c.Run("label", "subscription", pkg, "-n", home, "apps.open-cluster-management.io/gitopsaddon-")
	c.AwaitCompliant("1.14.0")

	sub := c.subscription(home, pkg)
	go wait.UntilWithContext(c.Ctx, func(ctx context.Context) {
		// A patch that fails is made again a moment later.
		_ = c.Client.Patch(ctx, sub, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"channel": "gitops-1.14"}}`)), client.FieldOwner("self-healer"))
	}, 500*time.Millisecond)
	c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRivalOwner, "field manager self-healer", "channel gitops-1.14 to latest")
	c.awaitEvent(v1alpha1.ReasonRivalOwner)
	c.Settle()
}

func TestTwoInstallsAreLeftAlone(t *testing.T) {
	c := begin(t, hollow("1.14.0"))
	c.enforce("")
	c.AwaitCompliant("1.14.0")
	c.Create(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {namespace: %s, name: second},
  spec: {name: %s, source: redhat-operators, sourceNamespace: openshift-marketplace, installPlanApproval: Manual}}`, shared, pkg)
	c.AwaitReason(ready, v1alpha1.ReasonMultipleInstalls, shared+"/second", home+"/"+pkg)
	c.awaitPendingPlan(shared, csv("1.14.0"))
	c.Settle()
	assert.NotNil(t, c.pendingPlan(shared, csv("1.14.0")))
	assert.NoError(t, c.Client.Get(c.Ctx, client.ObjectKey{Name: home}, &corev1.Namespace{}))
}
