package delivery_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/gitrepo"
)

const (
	policyFile   = "policies/policy.yaml"
	devPolicyApp = "gitops-policy-dev"
)

var devPolicy = client.ObjectKey{Namespace: "dev-apps", Name: "dev"}

func (s *story) commit(t *testing.T, branch string, files gitrepo.Files) string {
	t.Helper()
	hash, err := s.repo.Commit(t.Context(), branch, files)
	require.NoError(t, err)
	return hash
}

// push commits, tells an Application of it, and waits for that to have seen the commit and to pass the checks.
func (s *story) push(t *testing.T, branch string, files gitrepo.Files, app string, checks ...fleet.Check[fleet.ApplicationStatus]) {
	t.Helper()
	hash := s.commit(t, branch, files)
	require.NoError(t, s.local.Refresh(t.Context(), inArgoCD(app)))
	s.awaitApp(t, app, append(checks, fleet.AtCommit(hash))...)
}

// changePolicy commits a change to some fields of dev's policy, and returns once Argo CD has applied it. A null removes a section.
func (s *story) changePolicy(t *testing.T, spec string) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &s.policy.Spec))
	s.push(t, "dev", policyFiles(t, s.policy), devPolicyApp, fleet.SyncIs("Synced"))
}

func policyFiles(t *testing.T, policy v1alpha1.GitOpsPolicy) gitrepo.Files {
	t.Helper()
	text, err := yaml.Marshal(policy)
	require.NoError(t, err)
	return gitrepo.Files{policyFile: string(text)}
}

func (s *story) awaitPolicy(t *testing.T, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) {
	t.Helper()
	_, err := s.AwaitPolicy(t.Context(), devPolicy, checks...)
	require.NoError(t, err)
}

func (s *story) awaitApp(t *testing.T, name string, checks ...fleet.Check[fleet.ApplicationStatus]) {
	t.Helper()
	require.NoError(t, s.local.AwaitApplication(t.Context(), inArgoCD(name), checks...))
}

// sync asks for a sync with pruning, as the argocd command would, and waits for it to end.
func (s *story) sync(t *testing.T, app, wantPhase, wantMessage string) {
	t.Helper()
	s.kubectl(t, "patch", "applications.argoproj.io", app, "-n", argoCD, "--type=merge", "-p",
		`{"operation": {"sync": {"prune": true}}, "status": {"operationState": null}}`)
	s.awaitApp(t, app, syncSays(wantMessage), func(status *fleet.ApplicationStatus) error {
		return fleet.Expect("the sync's phase", status.OperationState.Phase, wantPhase)
	})
}

func syncSays(part string) fleet.Check[fleet.ApplicationStatus] {
	return func(status *fleet.ApplicationStatus) error { return contains(fmt.Sprint(status.OperationState), part) }
}

func conditionSays(part string) fleet.Check[fleet.ApplicationStatus] {
	return func(status *fleet.ApplicationStatus) error { return contains(fmt.Sprint(status.Conditions), part) }
}

func neverSynced(status *fleet.ApplicationStatus) error {
	return fleet.Expect("the phase of its last sync", status.OperationState.Phase, "")
}

// awaitGenerated refreshes an environment's ApplicationSet, as a Git server's webhook would, and waits for it to have just these Applications.
func (s *story) awaitGenerated(t *testing.T, environment, want string) {
	t.Helper()
	name := "gitops-apps-" + environment
	s.kubectl(t, "annotate", "applicationset", name, "-n", argoCD, "--overwrite", "argocd.argoproj.io/application-set-refresh=true")
	s.awaitOutput(t, want, "get", "applications.argoproj.io", "-n", argoCD, `-o=jsonpath={.items[?(@.spec.project=="`+name+`")].metadata.name}`)
}

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {value: %q}\n", name, value)
}
