package sandbox_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/openshift"
)

func (c cluster) approve(t *testing.T) {
	t.Helper()
	c.expect(t, plans, operators, `{.items[?(@.spec.approved==false)].status.phase}`, "RequiresApproval")
	name := c.kubectl(t, "get", "installplan", "-n", operators, "-o", `jsonpath={.items[?(@.spec.approved==false)].metadata.name}`)
	c.kubectl(t, "patch", "installplan", "-n", operators, name, "--type=merge", "-p", `{"spec":{"approved":true}}`)
}

// convert reads the ArgoCD objects in a version that is not the stored one, which calls the webhook.
func (c cluster) convert(ctx context.Context) error {
	_, err := c.Kubectl(ctx, "get", "argocds.v1alpha1.argoproj.io", "-n", gitops, gitops)
	return err
}

func (c cluster) testGitOps(t *testing.T) {
	ctx := t.Context()
	require.NoError(t, c.Kubelet.AddNodes(ctx, kubelet.Infra("infra-1")))
	require.NoError(t, c.OLM.Publish(ctx, olm.RedHatCatalog(olm.GitOps(olm.Chain("latest", "1.20.0", "1.20.1")))))
	c.subscribe(t, olm.GitOpsPackage, "Manual, startingCSV: "+olm.CSVName(olm.GitOpsPackage, "1.20.0"))
	c.approve(t)
	c.expect(t, csvs, operators, "{.items[*].status.phase}", "Succeeded")
	c.expect(t, deployments, gitops, "{.items[*].status.readyReplicas}", "1 1 1 1 1 1 1")
	c.expect(t, argoCDs, gitops, "{.items[*].status.phase}", "Available")
	require.NoError(t, c.OLM.AwaitInstalled(ctx))
	require.NoError(t, c.convert(ctx))

	t.Log("a plan that has finished cannot run again from a stale cache")
	const createCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: argocds.argoproj.io},
  spec: {group: argoproj.io, scope: Namespaced, names: {kind: ArgoCD, plural: argocds},
    conversion: {strategy: Webhook, webhook: {clientConfig: {service: {namespace: a, name: b}}, conversionReviewVersions: [v1]}},
    versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
	crd, err := kube.Decode("---\n" + createCRD)
	require.NoError(t, err)
	asOLM := rest.CopyConfig(c.Config)
	asOLM.Impersonate = rest.ImpersonationConfig{UserName: "olm", Groups: []string{"system:masters"}}
	olmClient, err := client.New(asOLM, client.Options{})
	require.NoError(t, err)
	require.ErrorContains(t, olmClient.Create(ctx, crd[0]), "no running InstallPlan")

	t.Log("a second run of the plan breaks conversions, until OLM next syncs the CSV")
	require.NoError(t, c.AwaitQuiet(ctx, 2*time.Second, timeout))
	operator := c.Kubelet.Operators()[0]
	require.NoError(t, c.OLM.Operator.Pause())
	require.NoError(t, c.OLM.RerunCRDSteps(ctx, operators))
	require.ErrorContains(t, c.convert(ctx), `service "openshift-gitops-operator-webhook-service" not found`)
	require.NoError(t, c.OLM.Operator.Resume())
	require.NoError(t, c.OLM.AwaitInstalled(ctx))
	require.NoError(t, c.convert(ctx))
	require.True(t, operator.Running(), "the repair restarts nothing")

	_, err = c.Kubectl(ctx, "patch", "argocd", "-n", gitops, gitops, "--type=merge", "-p", `{"spec":{"server":{"route":{"enabled":"yes"}}}}`)
	require.ErrorContains(t, err, "must be of type boolean", "the trimmed schema reaches this field")

	t.Log("outside changes are undone, except while the operator is suspended")
	const placement = "{.items[*].spec.nodePlacement.tolerations[*].operator}"
	resume := c.OpenShift.Suspend()
	c.kubectl(t, "patch", "argocd", "-n", gitops, gitops, "--type=merge", "-p", `{"spec":{"nodePlacement":{"tolerations":[{"operator":"Exists"}]}}}`)
	await(t, "the webhook", c.convert)
	require.NoError(t, c.AwaitQuiet(ctx, 2*time.Second, timeout))
	c.expect(t, argoCDs, gitops, placement, "Exists")
	resume()
	c.expect(t, argoCDs, gitops, placement, "")
	c.expect(t, pods, operators, "{.items[*].status.containerStatuses[*].restartCount}", "0 0")

	t.Log("runOnInfra goes to the templates, and to the namespace only when newest")
	const annotation = `{.items[*].metadata.annotations.openshift\.io/node-selector}`
	c.kubectl(t, "patch", "gitopsservice", "cluster", "--type=merge", "-p", `{"spec":{"runOnInfra":true}}`)
	c.expect(t, pods, gitops, "{.items[*].spec.nodeName}", "infra-1 infra-1 infra-1 infra-1 infra-1 infra-1 infra-1 infra-1")
	c.expect(t, namespaces, "", annotation, "")
	c.OpenShift.SetBehaviour(openshift.Newest)
	c.expect(t, namespaces, "", annotation, kubelet.InfraLabel+"=")
	c.kubectl(t, "patch", "gitopsservice", "cluster", "--type=merge", "-p", `{"spec":{"runOnInfra":false}}`)
	c.expect(t, namespaces, "", annotation, "")

	t.Log("an upgrade replaces the operator's process, which then rolls Argo CD")
	old := c.Kubelet.Operators()[0]
	c.approve(t)
	const controller = `{.items[?(@.metadata.name=="openshift-gitops-application-controller-0")].status.containerStatuses[0]['image','ready']}`
	c.expect(t, pods, gitops, controller, olm.ArgoCDImage("1.20.1")+" true")
	c.expect(t, csvs, operators, "{.items[*].status.phase}", "Succeeded")
	require.False(t, old.Running())
	require.NoError(t, c.OLM.AwaitInstalled(ctx))
	require.NoError(t, c.convert(ctx))
	require.NoError(t, c.AwaitQuiet(ctx, 2*time.Second, timeout))

	t.Log("the webhook goes with the operator, which leaves Reset a finalizer and a CRD that cannot convert")
	c.Kubelet.Crash(olm.OperatorImage(olm.GitOpsPackage, "1.20.1"))
	await(t, "the webhook to fail", func(ctx context.Context) error {
		if c.convert(ctx) == nil {
			return errors.New("it answers")
		}
		return nil
	})
	require.ErrorContains(t, c.convert(ctx), "conversion webhook")
	c.expect(t, argoCDs, gitops, "{.items[*].metadata.finalizers[*]}", openshift.ArgoCDFinalizer)
}

func (c cluster) testHollowGitOps(t *testing.T) {
	require.NoError(t, c.OLM.Publish(t.Context(), olm.RedHatCatalog(olm.HollowGitOps(olm.Chain("latest", "1.20.0")))))
	c.subscribe(t, olm.GitOpsPackage, "Automatic")
	c.expect(t, csvs, operators, "{.items[*].status.phase}", "Succeeded")
	require.Empty(t, c.Kubelet.Operators())
}

func (c cluster) testCommunity(t *testing.T) {
	require.NoError(t, c.OLM.Publish(t.Context(), olm.RedHatCatalog(olm.ArgoCD("0.18.0"))))
	c.subscribe(t, olm.ArgoCDPackage, "Automatic")
	c.expect(t, csvs, c.OLM.OperatorsNamespace, "{.items[*].status.phase}", "Succeeded")
	require.NoError(t, c.Apply(t.Context(), `
apiVersion: v1
kind: Namespace
metadata: {name: team}
---
apiVersion: argoproj.io/v1beta1
kind: ArgoCD
metadata: {namespace: team, name: own}
spec: {ha: {enabled: true}, applicationSet: {env: [{name: A, value: b}]}, imageUpdater: {enabled: true}}`))
	c.expect(t, statefulSets, "team", `{.items[?(@.metadata.name=="own-redis-ha-server")].status.readyReplicas}`, "3")
	c.expect(t, deployments, "team", `{.items[*].spec.template.spec.containers[0].env[?(@.name=="A")].value}`, "b")

	t.Log("the image updater's /manager is not taken for the add-on's")
	c.expect(t, pods, "team", `{.items[?(@.spec.containers[0].command[0]=="/manager")].status.containerStatuses[0].ready}`, "true")
	require.Empty(t, c.Kubelet.Programs())
	require.NoError(t, c.AwaitQuiet(t.Context(), time.Second, timeout))
}
