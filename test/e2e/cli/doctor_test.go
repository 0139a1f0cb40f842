package cli_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/doctor"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

// awaitDiagnosis runs doctor until it exits with a code, and has said all that is wanted.
func awaitDiagnosis(t *testing.T, code int, want ...string) (out string) {
	t.Helper()
	for deadline := time.Now().Add(fleet.Timeout); ; time.Sleep(500 * time.Millisecond) {
		got := run(t, "doctor", "--strict")
		done := got.code == code
		for _, text := range want {
			done = done && strings.Contains(got.stdout, text)
		}
		if done {
			return got.stdout
		}
		require.True(t, time.Now().Before(deadline), "want exit code %d and %q, got %s", code, want, got)
	}
}

func TestDoctorFindsAMissingPlacement(t *testing.T) {
	begin(t)
	awaitDiagnosis(t, exit.OK)
	patchAddOn(t, `[{"op":"add","path":"/spec/installStrategy/placements/0","value":{"namespace":"dev-apps","name":"gone"}}]`)
	t.Cleanup(func() { patchAddOn(t, `[{"op":"remove","path":"/spec/installStrategy/placements/0"}]`) })
	awaitDiagnosis(t, exit.BadAnswer, "lists Placement dev-apps/gone, which does not exist", "Fix: create the Placement")
}

func TestDoctorWarnsOfARolloutStrategy(t *testing.T) {
	begin(t)
	const patch = `[{"op":"replace","path":"/spec/installStrategy/placements/1/rolloutStrategy","value":{"type":%q}}]`
	patchAddOn(t, fmt.Sprintf(patch, "Progressive"))
	t.Cleanup(func() { patchAddOn(t, fmt.Sprintf(patch, "All")) })
	awaitDiagnosis(t, exit.BadAnswer, "does not stage the edits of a GitOpsPolicy", "ManifestWorks    OK")
}

func TestDoctorGoesOnWhenForbidden(t *testing.T) {
	begin(t)
	var report doctor.Report
	require.NoError(t, json.Unmarshal([]byte(run(t, "doctor", "--as", "nobody", "-o", "json").exits(t, exit.Failed).stdout), &report))
	statuses := map[string]doctor.Status{}
	for _, check := range report.Checks {
		statuses[check.Name] = check.Status
	}
	assert.Equal(t, map[string]doctor.Status{
		"OCM": doctor.OK, "CRDs": doctor.Unknown, "Manager": doctor.Unknown, "AddOn": doctor.Unknown,
		"Bindings": doctor.Unknown, "Placements": doctor.Unknown, "ManifestWorks": doctor.Unknown, "ApplicationSets": doctor.Skipped,
	}, statuses)
}

// The controller does not run, so its Deployment has no replicas.
const applicationSetChain = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-applicationset-controller, namespace: dev-apps}
spec:
  replicas: 0
  selector: {matchLabels: {app: appset}}
  template:
    metadata: {labels: {app: appset}}
    spec: {serviceAccountName: appset, containers: [{name: controller, image: argocd}]}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: apps, namespace: dev-apps}
spec:
  generators:
  - matrix:
      generators:
      - list: {elements: [{app: hello}]}
      - clusterDecisionResource:
          configMapRef: ocm-placement-generator
          labelSelector: {matchLabels: {cluster.open-cluster-management.io/placement: gitops-policy-dev}}
  template: {metadata: {name: app}, spec: {project: default, destination: {}}}
`

func TestDoctorsFixesRepairTheApplicationSetChain(t *testing.T) {
	hub := begin(t).Hub
	remove := func(args ...string) {
		t.Cleanup(func() {
			_, err := hub.Kubectl(testContext(t), append([]string{"delete", "--ignore-not-found", fmt.Sprint("--timeout=", fleet.Timeout)}, args...)...)
			require.NoError(t, err)
		})
	}
	module, err := tools.ToolModuleDir(t.Context(), "github.com/argoproj-labs/argocd-operator@v0.15.0")
	require.NoError(t, err)
	require.NoError(t, hub.InstallCRDs(t.Context(), filepath.Join(module, "config", "crd", "bases", "argoproj.io_applicationsets.yaml")))
	remove("crd/applicationsets.argoproj.io")
	apply(t, applicationSetChain)

	out := awaitDiagnosis(t, exit.BadAnswer,
		"ConfigMap dev-apps/ocm-placement-generator does not exist", "ServiceAccount dev-apps/appset may not list PlacementDecisions")
	t.Log(out)
	remove("-n", "dev-apps", "configmap/ocm-placement-generator", "role/placementdecision-reader", "rolebinding/placementdecision-reader")
	for line := range strings.Lines(out) {
		if _, fix, found := strings.Cut(line, "Fix: "); found {
			for command := range strings.SplitSeq(fix, ";") {
				_, err := hub.Kubectl(t.Context(), strings.Fields(command)[1:]...)
				require.NoError(t, err)
			}
		}
	}
	awaitDiagnosis(t, exit.OK, "ApplicationSets  OK")
}
