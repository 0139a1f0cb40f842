// Package guides_test runs the commands of docs/guides.md, and the rest of change control, on a fleet with real OLM.
package guides_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	canary, other = "prod-1", "prod-2"
	// operator runs the guides.
	operator = "alice"
	// values have the chart install the version that the guides start from.
	values = `
installStrategy: Placements
environments:
- {name: prod, policy: {remediationAction: enforce, operator: {channel: gitops-1.21, upgradeApproval: None}}}
`
)

var (
	prod      = client.ObjectKey{Namespace: "prod-apps", Name: "prod"}
	compliant = fleet.Is(v1alpha1.Compliant)

	codeBlock  = regexp.MustCompile("(?s)```(?:sh|yaml)\n(.*?)```")
	freezeSpan = regexp.MustCompile(`start: "[^"]+", end: "[^"]+"`)
)

// story is the fleet, and the page that is run on it.
type story struct {
	*fleet.Fleet
	// dir is where commands run.
	dir string
	// unread has the code blocks under each heading that have not been run yet.
	unread map[string][]string
}

func start(t *testing.T) *story {
	ctx, s := t.Context(), &story{dir: t.TempDir(), unread: map[string][]string{}}
	page, err := os.ReadFile("../../../docs/guides.md")
	require.NoError(t, err)
	for section := range strings.SplitSeq(string(page), "\n## ") {
		heading, _, _ := strings.Cut(section, "\n")
		for _, block := range codeBlock.FindAllStringSubmatch(section, -1) {
			s.unread[heading] = append(s.unread[heading], block[1])
		}
	}
	s.Fleet, err = fleet.Start(ctx, fleet.Options{Dir: s.dir, Clusters: []fleet.ClusterSpec{
		{Name: canary, Set: "prod", Labels: map[string]string{"canary": "true", "openshiftVersion": "4.19.3"}},
		{Name: other, Set: "prod"},
	}})
	require.NoError(t, err)
	t.Cleanup(s.Stop)
	file := filepath.Join(s.dir, "values.yaml")
	require.NoError(t, os.WriteFile(file, []byte(values), 0o600))
	require.NoError(t, s.InstallChart(ctx, "--values", file))
	return s
}

// next returns the next code block under a heading. Its freezes are moved, so that they are in force.
func (s *story) next(t *testing.T, heading string) string {
	t.Helper()
	require.NotEmpty(t, s.unread[heading], "the page has no more code under %q", heading)
	block := s.unread[heading][0]
	if s.unread[heading] = s.unread[heading][1:]; len(s.unread[heading]) == 0 {
		delete(s.unread, heading)
	}
	at := func(from time.Duration) string { return time.Now().Add(from).UTC().Format(time.RFC3339) }
	return freezeSpan.ReplaceAllString(block, `start: "`+at(-time.Hour)+`", end: "`+at(24*time.Hour)+`"`)
}

// follow runs the next code block under a heading.
func (s *story) follow(t *testing.T, heading string) string {
	t.Helper()
	return s.run(t, s.next(t, heading))
}

// run runs a script as an administrator, and requires it to succeed.
func (s *story) run(t *testing.T, script string) string {
	t.Helper()
	out, err := s.runAs(t, script, operator, "system:masters")
	require.NoError(t, err, "%s\n%s", script, out)
	return out
}

func (s *story) runAs(t *testing.T, script, user string, groups ...string) (string, error) {
	t.Helper()
	kubeconfig, err := s.Hub.UserKubeconfig(user, groups...)
	require.NoError(t, err)
	kubectl, err := tools.Find("kubectl")
	require.NoError(t, err)
	plugin, err := tools.Program(t.Context(), "kubectl-gitops")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 3*fleet.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.WaitDelay = s.dir, time.Second
	cmd.Env = []string{"PATH=" + filepath.Dir(kubectl) + ":" + filepath.Dir(plugin), "HOME=" + s.dir, "KUBECONFIG=" + kubeconfig}
	out, err := cmd.CombinedOutput()
	t.Logf("%s\n%s", script, out)
	return string(out), err
}

func (s *story) patch(t *testing.T, spec string) {
	t.Helper()
	s.run(t, `kubectl patch gitopspolicy prod -n prod-apps --type=merge -p '{"spec":`+spec+`}'`)
}

func (s *story) target(t *testing.T, cluster string, checks ...fleet.Check[v1alpha1.GitOpsTarget]) *v1alpha1.GitOpsTarget {
	t.Helper()
	found, err := s.AwaitTarget(t.Context(), cluster, checks...)
	require.NoError(t, err)
	return found
}

func (s *story) policy(t *testing.T, checks ...fleet.Check[v1alpha1.GitOpsPolicy]) *v1alpha1.GitOpsPolicy {
	t.Helper()
	found, err := s.AwaitPolicy(t.Context(), prod, checks...)
	require.NoError(t, err)
	return found
}

// approvedPlans returns the CSVs of each InstallPlan that has been approved on a cluster.
func (s *story) approvedPlans(t *testing.T, cluster string) string {
	t.Helper()
	out, err := s.Cluster(cluster).Kubectl(t.Context(), "get", "installplans", "-A", "-o=jsonpath={.items[?(@.spec.approved==true)].spec.clusterServiceVersionNames}")
	require.NoError(t, err)
	return out
}
