package fleet_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
)

// These steps of TestClusterSets start and end with cluster1 Compliant, as dev's only cluster.

// feedbackPoll is the longest that a work agent goes without reading its objects.
const feedbackPoll = 19 * time.Second

// awaitUnknown waits until the target, the add-on and the policy all say that cluster1 is Unknown, and why.
// Every edit passes through some of these reasons, so they have to last until the hub is quiet.
func awaitUnknown(t *testing.T, reason string) {
	t.Helper()
	awaitTarget(t, cluster1, targetHas(condition{kind: v1alpha1.ConditionReady, status: metav1.ConditionUnknown, reason: reason}))
	awaitQuietHub(t)
	target := awaitTarget(t, cluster1, fleet.Is(v1alpha1.ComplianceUnknown), fleet.Installed(fleet.NextLatestVersion),
		targetHas(condition{kind: v1alpha1.ConditionReady, status: metav1.ConditionUnknown, reason: reason}))
	assert.Error(t, condition{kind: v1alpha1.ConditionOperatorReady, status: metav1.ConditionTrue}.in(target.Status.Conditions),
		"nothing that the agent said may stay green")
	awaitAddOn(t, cluster1, addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionUnknown, reason: reason}))
	awaitPolicy(t, devPolicy, sumsUp(v1alpha1.ComplianceUnknown, v1alpha1.ClusterCounts{Total: 1, Unknown: 1}),
		policyHas(condition{v1alpha1.ConditionReady, metav1.ConditionUnknown, v1alpha1.ReasonClustersUnknown, "cluster1"}))
}

func awaitRecovery(t *testing.T) {
	t.Helper()
	awaitCompliant(t, cluster1, devPolicy, fleet.NextLatestVersion)
	awaitAddOn(t, cluster1,
		addOnHas(condition{kind: available, status: metav1.ConditionTrue}),
		addOnHas(condition{kind: v1alpha1.ConditionCompliant, status: metav1.ConditionTrue}))
	awaitPolicy(t, devPolicy, sumsUp(v1alpha1.Compliant, v1alpha1.ClusterCounts{Total: 1, Compliant: 1}))
}

func offline(t *testing.T) {
	before := awaitAddOn(t, cluster1)
	require.NoError(t, cluster1.Managed.GoOffline(t.Context()))
	awaitUnknown(t, v1alpha1.ReasonClusterOffline)

	// OCM puts its own Available back whenever anyone changes it, so a fight would never let the hub go quiet.
	ocmsWord := addOnHas(condition{kind: available, status: metav1.ConditionUnknown, reason: "ManagedClusterLeaseUpdateStopped"})
	awaitAddOn(t, cluster1, ocmsWord)
	setNote(t, devPolicy, "while offline")
	awaitQuietHub(t)
	since := time.Now()
	awaitQuietHub(t)
	assert.Empty(t, managerWrites(t, since))
	assert.Equal(t, before.UID, awaitAddOn(t, cluster1, ocmsWord).UID, "the tainted cluster must stay in its Placement")
	assert.Contains(t, kubectl(t, "get", "managedcluster", cluster1.Name, "--output=jsonpath={.spec.taints}"), "unreachable")

	require.NoError(t, cluster1.Managed.GoOnline(t.Context()))
	awaitInfo(t, cluster1, "note", "while offline")
	awaitRecovery(t)
}

func undelivered(t *testing.T) {
	cluster1.Managed.StopWorkAgent()
	setNote(t, devPolicy, "while undelivered")
	awaitUnknown(t, v1alpha1.ReasonWorkNotApplied)

	require.NoError(t, cluster1.Managed.GoOnline(t.Context()))
	awaitInfo(t, cluster1, "note", "while undelivered")
	awaitRecovery(t)
}

// gag leaves an agent running and ready, but unable to report.
const gag = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: gag}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [gitops.open-cluster-management.io], apiVersions: ["*"], operations: [UPDATE], resources: [gitopsinstalls/status]}
  validations: [{expression: "false", message: gagged}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: gag}
spec: {policyName: gag, validationActions: [Deny]}
`

func stale(t *testing.T) {
	require.NoError(t, cluster1.Apply(t.Context(), gag))
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, "the admission policy to take effect", func(ctx context.Context) error {
		install := &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName}}
		err := cluster1.Client.Status().Patch(ctx, install, client.RawPatch(types.MergePatchType, []byte("{}")), client.DryRunAll)
		if err == nil || !strings.Contains(err.Error(), "gagged") {
			return errors.Join(errors.New("a status write was not refused by it"), err)
		}
		return nil
	}))
	setNote(t, devPolicy, "while stale")
	awaitInfo(t, cluster1, "note", "while stale")
	awaitUnknown(t, v1alpha1.ReasonStaleReport)

	_, err := cluster1.Kubectl(t.Context(), "delete", "validatingadmissionpolicybinding,validatingadmissionpolicy", "gag")
	require.NoError(t, err)
	awaitRecovery(t)
}

func deadAgent(t *testing.T) {
	image := awaitAgent(t, cluster1, ocm.AddOnNamespace).Containers[0].Image
	cluster1.Kubelet.Break(image)
	defer cluster1.Kubelet.Fix(image)
	awaitUnknown(t, v1alpha1.ReasonAgentNotReady)
	awaitAddOn(t, cluster1, addOnHas(condition{kind: available, status: metav1.ConditionFalse, reason: v1alpha1.ReasonAgentNotReady}))

	cluster1.Kubelet.Fix(image)
	awaitRecovery(t)
}

func quiet(t *testing.T) {
	awaitQuietHub(t)
	since := time.Now()
	var group sync.WaitGroup
	for _, c := range f.Clusters {
		group.Go(func() { assert.NoError(t, c.AwaitQuiet(t.Context(), feedbackPoll+time.Second, fleet.Timeout)) })
	}
	group.Wait()
	assert.Empty(t, managerWrites(t, since))
}
