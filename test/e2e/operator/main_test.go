// Package operator_test tests the agent's handling of the operator, on real OLM.
package operator_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

const (
	home     = v1alpha1.DefaultOperatorNamespace
	shared   = "openshift-operators"
	pkg      = olm.GitOpsPackage
	ready    = v1alpha1.ConditionOperatorReady
	upToDate = v1alpha1.ConditionOperatorUpToDate
)

var suite agenttest.Suite

func TestMain(m *testing.M) {
	os.Exit(suite.Run(m, sandbox.ClusterOptions{Name: "openshift", OLM: true, OpenShift: true}))
}

// cluster is a test's turn, and a record of every CSV that existed during it.
type cluster struct {
	*agenttest.Case
	installed func() []string
}

func begin(t *testing.T, packages ...olm.Package) *cluster {
	t.Helper()
	c := &cluster{Case: suite.Begin(t)}
	if len(packages) > 0 {
		c.Publish(packages...)
	}
	c.installed = history(c, &operatorsv1alpha1.ClusterServiceVersionList{}, func(_ watch.EventType, csv *operatorsv1alpha1.ClusterServiceVersion) string {
		if csv.IsCopied() {
			return ""
		}
		return csv.Name
	})
	return c
}

// endsHavingInstalled waits for quiet, and checks which CSVs have ever existed.
func (c *cluster) endsHavingInstalled(csvs ...string) {
	c.T.Helper()
	c.Settle()
	require.ElementsMatch(c.T, csvs, c.installed())
}

// hollow is like latest with no operator behind its releases, for the tests that are about OLM alone.
func hollow(versions ...string) olm.Package {
	return olm.HollowGitOps(olm.Chain("latest", versions...))
}

func latest(versions ...string) olm.Package { return olm.GitOps(olm.Chain("latest", versions...)) }

func csv(version string) string { return olm.CSVName(pkg, version) }

// enforce sets an enforcing spec with the given fields of spec.operator.
func (c *cluster) enforce(operator string) {
	c.T.Helper()
	c.Set("{remediationAction: enforce, operator: {%s}}", operator)
}

func (c *cluster) inform(operator string) {
	c.T.Helper()
	c.Set("{remediationAction: inform, operator: {%s}}", operator)
}

// subscribe installs a package as a person would, with no agent involved, and waits for the CSV.
func (c *cluster) subscribe(namespace, name, csv, spec string) {
	c.T.Helper()
	c.Create(`{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {namespace: %s, name: %s},
  spec: {source: redhat-operators, sourceNamespace: openshift-marketplace, startingCSV: %s, %s}}`, namespace, name, csv, spec)
	if c.subscription(namespace, name).Spec.InstallPlanApproval == operatorsv1alpha1.ApprovalManual {
		c.approveByHand(namespace, csv)
	}
	c.awaitCSV(namespace, csv)
}

func (c *cluster) approveByHand(namespace, csv string) {
	c.T.Helper()
	c.Eventually("a plan to approve for "+csv, func() error {
		plan := c.pendingPlan(namespace, csv)
		if plan == nil {
			return errors.New("none is pending")
		}
		plan.Spec.Approved = true
		return c.Client.Update(c.Ctx, plan)
	})
}

func (c *cluster) pendingPlan(namespace, csv string) *operatorsv1alpha1.InstallPlan {
	c.T.Helper()
	plans := &operatorsv1alpha1.InstallPlanList{}
	require.NoError(c.T, c.Client.List(c.Ctx, plans, client.InNamespace(namespace)))
	for _, plan := range plans.Items {
		if plan.Status.Phase == operatorsv1alpha1.InstallPlanPhaseRequiresApproval && slices.Contains(plan.Spec.ClusterServiceVersionNames, csv) {
			return &plan
		}
	}
	return nil
}

func (c *cluster) awaitPendingPlan(namespace, csv string) (plan *operatorsv1alpha1.InstallPlan) {
	c.T.Helper()
	c.Eventually("a pending plan for "+csv, func() error {
		if plan = c.pendingPlan(namespace, csv); plan == nil {
			return errors.New("there is none")
		}
		return nil
	})
	return plan
}

// awaitCSV waits for a CSV to have succeeded that is not one of those with the old UIDs.
func (c *cluster) awaitCSV(namespace, name string, old ...types.UID) types.UID {
	c.T.Helper()
	object := &operatorsv1alpha1.ClusterServiceVersion{}
	c.Eventually("CSV "+name, func() error {
		if err := c.Client.Get(c.Ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); err != nil {
			return err
		}
		if object.Status.Phase != operatorsv1alpha1.CSVPhaseSucceeded || slices.Contains(old, object.UID) {
			return fmt.Errorf("%s is %s: %s", object.UID, object.Status.Phase, object.Status.Message)
		}
		return nil
	})
	return object.UID
}

func (c *cluster) subscription(namespace, name string) *operatorsv1alpha1.Subscription {
	c.T.Helper()
	sub := &operatorsv1alpha1.Subscription{}
	require.NoError(c.T, c.Client.Get(c.Ctx, client.ObjectKey{Namespace: namespace, Name: name}, sub))
	return sub
}

// pods returns the UIDs of the pods of some namespaces.
func (c *cluster) pods(namespaces ...string) []types.UID {
	c.T.Helper()
	var uids []types.UID
	for _, namespace := range namespaces {
		pods := &corev1.PodList{}
		require.NoError(c.T, c.Client.List(c.Ctx, pods, client.InNamespace(namespace)))
		require.NotEmpty(c.T, pods.Items, "the pods of %s", namespace)
		for _, pod := range pods.Items {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}

// awaitOutput waits until kubectl prints exactly this.
func (c *cluster) awaitOutput(want string, args ...string) {
	c.T.Helper()
	c.Eventually(fmt.Sprintf("kubectl %q to print %q", args, want), func() error {
		got, err := c.Kubectl(c.Ctx, args...)
		if err == nil && got != want {
			err = fmt.Errorf("it prints %q", got)
		}
		return err
	})
}

func (c *cluster) awaitEvent(reason string) {
	c.T.Helper()
	c.Eventually("an Event with reason "+reason, func() error {
		install := c.Run("get", "gitopsinstall", "cluster", "-o=jsonpath={.metadata.uid}")
		if c.Run("get", "events", "-n", "default", "-o=name", "--field-selector=reason="+reason+",involvedObject.uid="+install) == "" {
			return errors.New("there is none")
		}
		return nil
	})
}
