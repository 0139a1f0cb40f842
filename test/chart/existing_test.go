package chart_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const anyObjectCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  names: {plural: %[1]s, kind: %[3]s}
  scope: Namespaced
  versions:
  - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestAHubThatHasItsNamespacesAndSets(t *testing.T) {
	const existing = "--filename=testdata/existing.yaml"
	ctx, hub := t.Context(), startBareHub(t)
	kubectl := func(command string) string {
		t.Helper()
		out, err := hub.Kubectl(ctx, strings.Fields(command)...)
		require.NoError(t, err)
		return out
	}
	release := func(verb string, args ...string) (string, error) {
		return hub.Helm(ctx, append([]string{verb, "gitops-policy", chart, "-n", "gitops-policy-addon", "--set=image.repository=example.com/addon", placements}, args...)...)
	}
	upgrade := func(args ...string) string {
		t.Helper()
		notes, err := release("upgrade", args...)
		require.NoError(t, err)
		return notes
	}
	uninstall := func() {
		t.Helper()
		_, err := hub.Helm(ctx, "uninstall", "gitops-policy", "-n", "gitops-policy-addon")
		require.NoError(t, err)
	}
	devAction := func() string {
		return kubectl("get gitopspolicy dev -n dev-apps -o=jsonpath={.spec.remediationAction}")
	}
	// Helm itself labels the release's namespace, with --create-namespace.
	kubectl("create namespace gitops-policy-addon")
	kubectl("create " + existing)
	theirs := kubectl("get -o=yaml " + existing)
	untouched := func() {
		t.Helper()
		require.Equal(t, theirs, kubectl("get -o=yaml "+existing))
	}

	t.Log("The README's install leaves them alone, and does not enforce on their clusters.")
	notes, err := release("install", "--create-namespace")
	require.NoError(t, err)
	untouched()
	assert.Equal(t, "inform", devAction())
	assert.Contains(t, notes, "ManagedClusterSetBinding dev-apps/dev")
	assert.Contains(t, notes, "dev only reports, because its cluster set existed")
	assert.Contains(t, notes, `{"matchLabels":{"environment":"dev"}}`)
	assert.NotContains(t, notes, "clusterset=dev", "that label does not put a cluster in this set")
	assert.Contains(t, notes, "clusterset=prod")

	t.Log("An upgrade keeps what the release made, and delivery uses what it finds too.")
	const ours = "get -n prod-apps namespace/prod-apps managedclustersetbinding/prod -o=jsonpath={.items[*].metadata.uid}"
	made := kubectl(ours)
	for _, kind := range [][]any{
		{"appprojects", "argoproj.io", "AppProject", "v1alpha1"},
		{"applicationsets", "argoproj.io", "ApplicationSet", "v1alpha1"},
		{"gitopsclusters", "apps.open-cluster-management.io", "GitOpsCluster", "v1beta1"},
	} {
		require.NoError(t, hub.Apply(ctx, fmt.Sprintf(anyObjectCRD, kind...)))
	}
	upgrade("--set=delivery.apps.enabled=true,delivery.repoURL=https://git.example.com/fleet.git")
	untouched()
	assert.Equal(t, made, kubectl(ours))
	assert.Equal(t, "inform", devAction())
	kubectl("get managedclustersetbinding prod -n openshift-gitops")

	t.Log("Values that ask for enforce get it. What the release no longer needs goes only if it is the release's.")
	notes = upgrade("--values="+examples+"/cluster-sets/values.yaml", "--set=optIn.enabled=false")
	untouched()
	assert.Equal(t, "enforce", devAction())
	assert.Contains(t, notes, "dev enforces")
	assert.Empty(t, kubectl("get managedclustersetbinding prod -n openshift-gitops --ignore-not-found"))

	t.Log("Helm would delete an object of the release that somebody has replaced.")
	kubectl("annotate namespace prod-apps meta.helm.sh/release-name- helm.sh/resource-policy-")
	_, err = release("upgrade")
	require.ErrorContains(t, err, "kubectl annotate Namespace prod-apps helm.sh/resource-policy=keep")
	kubectl("annotate Namespace prod-apps helm.sh/resource-policy=keep")
	upgrade()
	assert.Equal(t, made, kubectl(ours))

	t.Log("With no record, as from an earlier chart, any object that a Placement needed may be such a one.")
	kubectl("annotate clustermanagementaddon gitops-policy gitops.open-cluster-management.io/release-objects-")
	_, err = release("upgrade")
	require.ErrorContains(t, err, "Helm would delete it")

	uninstall()
	untouched()
	assert.Empty(t, kubectl("get namespace prod-apps -o=jsonpath={.metadata.deletionTimestamp}"))
	assert.Empty(t, kubectl("get managedclustersetbinding prod -n prod-apps --ignore-not-found"))

	t.Log("The loss of their set does not make an upgrade enforce.")
	_, err = release("install")
	require.NoError(t, err)
	kubectl("delete managedclusterset dev")
	upgrade()
	assert.Equal(t, "inform", devAction())

	t.Log("On a set that the release made, dev enforces.")
	uninstall()
	notes, err = release("install")
	require.NoError(t, err)
	assert.Equal(t, "enforce", devAction())
	assert.Contains(t, notes, "clusterset=dev")
}
