package delivery_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	asApplicationController    = "--as=system:serviceaccount:openshift-gitops:openshift-gitops-argocd-application-controller"
	asApplicationSetController = "--as=system:serviceaccount:openshift-gitops:openshift-gitops-applicationset-controller"
)

// installRealCRDs also gives Argo CD's own CRDs their whole schemas, which the sandbox's bundle trims.
func (s *story) installRealCRDs(t *testing.T) {
	install := func(locate func(context.Context, string) (string, error), module, pattern string) {
		dir, err := locate(t.Context(), module)
		require.NoError(t, err)
		paths, err := filepath.Glob(filepath.Join(dir, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, module)
		require.NoError(t, s.Hub.InstallCRDs(t.Context(), paths...))
	}
	install(tools.OperatorModuleDir, "github.com/redhat-developer/gitops-operator", "bundle/manifests/argoproj.io_app*.yaml")
	install(tools.ToolModuleDir, "github.com/openshift/api", "console/v1/zz_generated.crd-manifests/*_consolenotifications.crd.yaml")
	install(tools.ToolModuleDir, "open-cluster-management.io/multicloud-operators-subscription",
		"deploy/olm-catalog/*/manifests/*_gitopsclusters_crd_v1beta1.yaml")
}

func (s *story) installDelivery(t *testing.T, args ...string) {
	t.Helper()
	require.NoError(t, s.InstallChart(t.Context(), append([]string{deliveryValues, "--set=delivery.repoURL=" + s.repo.URL,
		"--set=delivery.apps.applicationsSync=create-delete", "--set=hubArgoCD.managedServiceAccount=argocd"}, args...)...))
}

// olderArgoCD takes retry.refresh out of the Application CRD, as it was before Argo CD 3.2.
func (s *story) olderArgoCD(t *testing.T) {
	s.installRealCRDs(t)
	render := func() string {
		manifest, err := s.Hub.Helm(t.Context(), "template", fleet.Release, examples+"/../charts/gitops-policy-addon", "-n", fleet.Namespace,
			deliveryValues, "--dry-run=server", "--show-only=templates/delivery-apps.yaml")
		require.NoError(t, err)
		return manifest
	}
	assert.Regexp(t, `retry:\s+limit: -1\s+refresh: true\s+backoff: \{duration: 5s, factor: 2, maxDuration: 1m\}`, render())
	s.kubectl(t, "patch", "crd", "applications.argoproj.io", "--type=json", "-p",
		`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/syncPolicy/properties/retry/properties/refresh"}]`)
	assert.NotContains(t, render(), "limit: -1")
}

func (s *story) deliver(t *testing.T) {
	s.installRealCRDs(t)
	s.commitApps(t)
	s.register(t, cluster, s.Hub.Config.Host)
	s.installDelivery(t, "--set=delivery.apps.includeHub=true")

	manifest, err := s.Hub.Helm(t.Context(), "get", "manifest", fleet.Release, "-n", fleet.Namespace)
	require.NoError(t, err)
	require.NoError(t, s.validate(t, manifest))
	assert.ErrorContains(t, s.validate(t, strings.ReplaceAll(manifest, "selfHeal", "selfHeel")), "selfHeel", "the CRDs are strict")
	s.kubectl(t, "apply", "--dry-run=server", "--validate=strict", "--recursive", "-f", examples+"/delivery/apps")
}

func (s *story) validate(t *testing.T, manifest string) error {
	path := filepath.Join(t.TempDir(), "manifest.yaml")
	require.NoError(t, os.WriteFile(path, []byte(manifest), 0o600))
	_, err := s.Hub.Kubectl(t.Context(), "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "-f", path)
	return err
}

// awaitDecided reads a Placement's decisions as the ApplicationSet controller would.
func (s *story) awaitDecided(t *testing.T, placement, want string) {
	t.Helper()
	var generator corev1.ConfigMap
	require.NoError(t, s.Hub.Client.Get(t.Context(), client.ObjectKey{Namespace: argoCD, Name: "ocm-placement-generator"}, &generator))
	group, version, _ := strings.Cut(generator.Data["apiVersion"], "/")
	await(t, "the decisions of "+placement, func(ctx context.Context) error {
		out, err := s.Hub.Kubectl(ctx, "get", generator.Data["kind"]+"."+version+"."+group, "-n", argoCD, asApplicationSetController,
			"--selector=cluster.open-cluster-management.io/placement="+placement,
			"-o=jsonpath={.items[*].status."+generator.Data["statusListKey"]+"[*]."+generator.Data["matchKey"]+"}")
		return errors.Join(err, fleet.Expect("the clusters", out, want))
	})
}

func (s *story) hubsApps(t *testing.T) {
	s.awaitDecided(t, "gitops-apps-dev", cluster)
	s.awaitGenerated(t, "dev", devApps)
	s.installDelivery(t)
	s.awaitDecided(t, "gitops-apps-dev", "")
	s.awaitGenerated(t, "dev", "")
	s.installDelivery(t, "--set=delivery.apps.includeHub=true")
	s.awaitDecided(t, "gitops-apps-dev", cluster)
}

func (s *story) decisions(t *testing.T) {
	placementOf := func(environment string) string {
		return s.kubectl(t, "get", "applicationset", "gitops-apps-"+environment, "-n", argoCD,
			"-o=jsonpath={.spec.generators[0].matrix.generators[1].clusterDecisionResource.labelSelector.matchLabels.*}")
	}
	registered := s.kubectl(t, "get", "gitopscluster", "gitops-all-clusters", "-n", argoCD, "-o=jsonpath={.spec.placementRef.name}")
	for _, move := range []struct{ from, to string }{{"dev", "staging"}, {"staging", "dev"}} {
		require.NoError(t, s.MoveToSet(t.Context(), cluster, move.to))
		s.awaitDecided(t, placementOf(move.to), cluster)
		s.awaitDecided(t, placementOf(move.from), "")
		s.awaitDecided(t, registered, cluster)
	}
}

func (s *story) policyFromGit(t *testing.T) {
	assert.Empty(t, s.kubectl(t, "get", "gitopspolicies", "-n", "dev-apps", "-o=name"), "the chart's policy is gone")
	s.awaitTarget(t, func(target *v1alpha1.GitOpsTarget) error {
		return fleet.Expect("held for want of a policy", target.Spec.Hold != nil && target.Spec.Hold.Reason == v1alpha1.ReasonPolicyNotFound, true)
	})
	s.requireOperator(t)

	files, err := gitrepo.Read(examples+"/delivery/policies", "policies")
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict([]byte(files[policyFile]), &s.policy))
	s.push(t, "dev", files, devPolicyApp, fleet.SyncIs("Synced"))
	s.awaitTarget(t, fleet.Follows(devPolicy), fleet.Is(v1alpha1.Compliant))
	s.awaitOutput(t, "namespace/hello-world", "get", "namespace/hello-world", "-o=name")

	severity := []string{"get", "gitopspolicy/dev", "-n", "dev-apps", "-o=jsonpath={.spec.severity}"}
	s.changePolicy(t, "severity: critical")
	assert.Equal(t, "critical", s.kubectl(t, severity...))
	s.kubectl(t, "patch", "gitopspolicy/dev", "-n", "dev-apps", "--type=merge", "-p", `{"spec": {"severity": "low"}}`)
	s.awaitOutput(t, "critical", severity...)
}

func (s *story) noPruning(t *testing.T) {
	ctx := t.Context()
	s.push(t, "prod", gitrepo.Files{policyFile: "", "policies/values.yaml": configMap("values", "1")}, "gitops-policy-prod")
	s.sync(t, "gitops-policy-prod", "Failed", "forbidden")
	s.kubectl(t, "get", "gitopspolicy/prod", "-n", "prod-apps")

	for _, args := range [][]string{
		{"delete", "gitopspolicy/dev", "-n", "dev-apps"},
		{"delete", "placement/gitops-policy-dev", "-n", "dev-apps"},
		{"patch", "gitopspolicy/default", "-n", fleet.Namespace, "--type=merge", "-p", "{}"},
	} {
		_, err := s.Hub.Kubectl(ctx, append(args, asApplicationController, "--dry-run=server")...)
		assert.ErrorContains(t, err, "Forbidden", args)
	}

	// The operator lets its default instance delete any namespace, so there the project is the only guard.
	s.kubectl(t, "delete", "namespace/dev-apps", asApplicationController, "--dry-run=server")
	assert.Equal(t, "GitOpsPolicy ConfigMap", s.kubectl(t, "get", "appproject", "gitops-policy-dev", "-n", argoCD,
		"-o=jsonpath={.spec.clusterResourceWhitelist}{.spec.namespaceResourceWhitelist[*].kind}"))
}

func (s *story) healthCheck(t *testing.T) {
	s.kubectl(t, "patch", "argocd", argoCD, "-n", argoCD, "--type=merge", "-p", `{"spec":{"extraConfig":{"ui.bannercontent":"mine"}}}`)
	patch := s.kubectl(t, "get", "configmap", "gitops-policy-health", "-n", argoCD, "-o=jsonpath={.data.patch}")
	config := s.kubectl(t, "patch", "argocd", argoCD, "-n", argoCD, "--type=merge", "-p", patch, "-o=jsonpath={.spec.extraConfig}")
	assert.Contains(t, config, `"resource.customizations.health.gitops.open-cluster-management.io_GitOpsPolicy":"--`)
	assert.Contains(t, config, `"ui.bannercontent":"mine"`)
	await(t, "the policy's health", func(ctx context.Context) error {
		out, err := s.Hub.Kubectl(ctx, "get", "applications.argoproj.io", devPolicyApp, "-n", argoCD, "-o=jsonpath={.status.resources[*].health.status}")
		if out != "Healthy" {
			// Argo CD applies a new check when it next looks at the Application.
			err = errors.Join(err, s.local.Refresh(ctx, inArgoCD(devPolicyApp)))
		}
		return errors.Join(err, fleet.Expect("its health", out, "Healthy"))
	})
}

func (s *story) uninstall(t *testing.T) {
	require.NoError(t, s.UninstallChart(t.Context()))
	assert.Empty(t, s.kubectl(t, "get", "applicationsets", "-n", argoCD, "-o=name"))
	s.awaitOutput(t, "", "get", "applications.argoproj.io", "-n", argoCD, `-o=jsonpath={.items[?(@.spec.project!="default")].metadata.name}`)
	s.kubectl(t, "get", "deployment/hello-world", "-n", "hello-world")
	s.kubectl(t, "get", "gitopspolicy", "dev", "-n", "dev-apps")
	assert.Empty(t, s.kubectl(t, "get", "argocd", argoCD, "-n", argoCD, "-o=jsonpath={.metadata.deletionTimestamp}"))
	s.requireOperator(t)
}

func (s *story) requireOperator(t *testing.T) {
	t.Helper()
	require.Equal(t, "Succeeded", s.kubectl(t, "get", "clusterserviceversions", "-n", v1alpha1.DefaultOperatorNamespace, "-o=jsonpath={.items[*].status.phase}"))
}
