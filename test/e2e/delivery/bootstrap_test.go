package delivery_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kubelet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// bootstrapApp is the name of an Application among the policy's objects, and of its branch.
	bootstrapApp = "cluster-config"
	// strictVersion is a release whose Argo CD runs well, but refuses a folder as large as that Application's.
	strictVersion = "1.22.3"
	largeFile     = "config/large.yaml"
)

func (s *story) bootstrap(t *testing.T) {
	s.commit(t, bootstrapApp, gitrepo.Files{largeFile: configMap("large", strings.Repeat("x", 64<<10))})
	s.changePolicy(t, fmt.Sprintf(`
objects:
  items:
  - {apiVersion: v1, kind: Namespace, metadata: {name: hello-world}}
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata: {name: %[1]s, namespace: %[2]s}
    spec:
      project: default
      source: {repoURL: %[3]q, targetRevision: %[1]s, path: config}
      destination: {server: "https://kubernetes.default.svc", namespace: default}
      syncPolicy: {automated: {prune: true}}
`, bootstrapApp, argoCD, s.repo.URL))
	s.awaitApp(t, bootstrapApp, fleet.SyncedAndHealthy)
	s.requireSyncing(t, "installed")

	s.changePolicy(t, "rollout: {applications: {maxBroken: 0}, minSuccessTime: 2s}")
	s.awaitPolicy(t, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.awaitApp(t, devPolicyApp, fleet.SyncedAndHealthy)
}

// requireSyncing shows that a new commit reaches the cluster.
func (s *story) requireSyncing(t *testing.T, value string) {
	t.Helper()
	s.push(t, bootstrapApp, gitrepo.Files{"config/step.yaml": configMap("step", value)}, bootstrapApp, fleet.SyncedAndHealthy)
	require.Equal(t, value, s.kubectl(t, "get", "configmap/step", "-n", "default", "-o=jsonpath={.data.value}"))
}

// awaitRelease waits until the cluster is Compliant on a version, with no pod of Argo CD's that has an earlier image.
func (s *story) awaitRelease(t *testing.T, version string) {
	t.Helper()
	s.awaitTarget(t, fleet.Installed(version), fleet.Is(v1alpha1.Compliant))
	for _, component := range []string{"application-controller", "repo-server"} {
		s.awaitOutput(t, olm.ArgoCDImage(version), "get", "pods", "-n", argoCD, "--selector=app.kubernetes.io/name="+argoCD+"-"+component,
			"-o=jsonpath={.items[*].spec.containers[0].image}")
	}
}

func (s *story) upgrade(t *testing.T) {
	require.NoError(t, s.Publish(t.Context(), fleet.NextCatalog()))
	s.awaitApp(t, devPolicyApp, fleet.HealthIs("Progressing"))
	s.awaitRelease(t, fleet.NextLatestVersion)
	// The policy's own Application is on this cluster, and is Progressing until the rollout is complete.
	s.awaitPolicy(t, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.requireSyncing(t, "upgraded")
	s.awaitApp(t, devPolicyApp, fleet.SyncedAndHealthy)
}

func (s *story) move(t *testing.T) {
	s.changePolicy(t, "nodePlacement: {runOnInfra: true}")
	require.NoError(t, s.local.AwaitArgoCDOn(t.Context(), kubelet.InfraLabel))
	s.awaitPolicy(t, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.requireSyncing(t, "moved")
}

func (s *story) publishStrictRelease(t *testing.T) {
	program, err := tools.Find("argocd")
	require.NoError(t, err)
	dir := filepath.Join(s.Dir, "strict")
	script := fmt.Appendf(nil, "#!/bin/sh\nARGOCD_REPO_SERVER_MAX_COMBINED_DIRECTORY_MANIFESTS_SIZE=32k exec %q \"$@\"\n", program)
	require.NoError(t, os.Mkdir(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "argocd"), script, 0o700))
	s.local.Kubelet.AddImage(olm.ArgoCDImage(strictVersion), dir)
	require.NoError(t, s.Publish(t.Context(), fleet.Catalog(fleet.NextPinnedVersion, fleet.NextLatestVersion, strictVersion)))
}

func (s *story) breakingUpgrade(t *testing.T) {
	// Redis outlives the upgrade, with the manifests that the release before rendered. Only a hard refresh shows the fault.
	s.publishStrictRelease(t)
	s.awaitTarget(t, fleet.Installed(strictVersion))
	s.awaitApp(t, bootstrapApp, fleet.SyncIs("Unknown"), conditionSays("exceeded max combined manifest file size"))
	s.awaitTarget(t, func(target *v1alpha1.GitOpsTarget) error {
		names := cmp.Or(target.Status.Applications, &v1alpha1.ApplicationReport{}).Names
		return fleet.Expect("the broken Applications", strings.Join(names, " "), argoCD+"/"+bootstrapApp)
	})
	s.awaitPolicy(t, fleet.RolloutIs(v1alpha1.RolloutHalted))
	s.awaitTarget(t, fleet.Is(v1alpha1.NonCompliant), fleet.Because(v1alpha1.ReasonApplicationsBroken))
	s.awaitApp(t, devPolicyApp, fleet.HealthIs("Degraded"))
	assert.NotEmpty(t, s.kubectl(t, "get", "configmap/large", "-n", "default", "-o=name"), "what it deployed stays")

	s.push(t, bootstrapApp, gitrepo.Files{largeFile: ""}, bootstrapApp, fleet.SyncedAndHealthy)
	s.awaitPolicy(t, fleet.RolloutIs(v1alpha1.RolloutComplete))
	s.awaitApp(t, devPolicyApp, fleet.SyncedAndHealthy)
}
