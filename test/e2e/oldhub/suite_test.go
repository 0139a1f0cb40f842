package oldhub_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	addonv1alpha1 "open-cluster-management.io/api/addon/v1alpha1"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	// cluster has the name that the example of a deployment config uses. It has no OLM, so its agent
	// answers at once, with OLMNotFound.
	cluster = "cluster3"
	// workCount is how many ManifestWorks a cluster has: the agent's, and the GitOpsInstall's.
	workCount = 2
	// quiet is well over the longest that the manager puts off a write.
	quiet = 5 * time.Second
)

var (
	policy      = client.ObjectKey{Namespace: fleet.Namespace, Name: "default"}
	managerUser = kube.ServiceAccountUser(fleet.Namespace, "gitops-policy-manager")
)

type suite struct{ *fleet.Fleet }

func (s suite) await(t *testing.T, what string, check func(context.Context) error) {
	t.Helper()
	require.NoError(t, kube.Await(t.Context(), fleet.Timeout, what, check))
}

func (s suite) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.Hub.Kubectl(t.Context(), args...)
	require.NoError(t, err)
	return out
}

// plugin requires an exit code of the plugin, and returns all that it printed.
func (s suite) plugin(t *testing.T, code int, input string, args ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), fleet.Timeout)
	defer cancel()
	program, err := tools.Program(ctx, "kubectl-gitops")
	require.NoError(t, err)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Stdin = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + s.Hub.Kubeconfig}, strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%v\n%s", err, out)
	return string(out)
}

// awaitAnswer waits until the agent has answered a spec with that note, and both the manager and OCM have said so.
func (s suite) awaitAnswer(t *testing.T, note string) {
	t.Helper()
	_, err := s.AwaitTarget(t.Context(), cluster, fleet.Follows(policy), fleet.Is(v1alpha1.NonCompliant), fleet.Because(v1alpha1.ReasonOLMNotFound),
		func(target *v1alpha1.GitOpsTarget) error {
			if target.Spec.Install == nil {
				return errors.New("it has no spec")
			}
			return fleet.Expect("the note", target.Spec.Install.ClusterInfo.Data["note"], note)
		})
	require.NoError(t, err)
	_, err = fleet.Await(t.Context(), s.Hub.Client, fleet.AddOnKey(cluster), func(addOn *addonv1alpha1.ManagedClusterAddOn) error {
		conditions := addOn.Status.Conditions
		progressing := meta.FindStatusCondition(conditions, addonv1alpha1.ManagedClusterAddOnConditionProgressing)
		return errors.Join(
			fleet.Expect("Available", meta.IsStatusConditionTrue(conditions, addonv1alpha1.ManagedClusterAddOnConditionAvailable), true),
			fleet.Expect("OCM has completed the add-on", progressing != nil && progressing.Reason == addonv1alpha1.ProgressingReasonCompleted, true))
	})
	require.NoError(t, err)
}

// awaitWorks waits until the cluster's works name their owner in that API, and ask for feedback in that way.
func (s suite) awaitWorks(t *testing.T, ownerAPI ocmapi.AddOnAPI, scrape workv1.FeedbackScrapeType, agentNamespace string) {
	t.Helper()
	s.await(t, "the works", func(ctx context.Context) error {
		var works workv1.ManifestWorkList
		if err := s.Hub.Client.List(ctx, &works, client.InNamespace(cluster)); err != nil {
			return err
		}
		errs := []error{fleet.Expect("their number", len(works.Items), workCount)}
		for _, work := range works.Items {
			errs = append(errs, fleet.Expect("the owner of "+work.Name, work.OwnerReferences[0].APIVersion, string(ownerAPI)))
			for _, rule := range work.Spec.ManifestConfigs {
				errs = append(errs, fleet.Expect("the feedback of "+work.Name, rule.FeedbackScrapeType, scrape))
				if id := rule.ResourceIdentifier; id.Resource == "deployments" {
					// The work agent of OCM 0.15 knows no wildcard.
					errs = append(errs, fleet.Expect("the namespace of the agent's rule", id.Namespace, agentNamespace))
				}
			}
		}
		return errors.Join(errs...)
	})
}

// restartManager returns once a new manager watches the hub.
func (s suite) restartManager(t *testing.T) {
	t.Helper()
	manager, err := s.Hub.Kubelet.AwaitProgram(t.Context(), "manager")
	require.NoError(t, err)
	manager.Stop()
	stopped := time.Now()
	s.await(t, "a new manager", func(context.Context) error {
		events, err := s.Hub.AuditEvents(managerUser, stopped)
		watching := slices.ContainsFunc(events, func(e kube.AuditEvent) bool { return e.Verb == "watch" && e.Resource == "managedclusteraddons" })
		return errors.Join(err, fleet.Expect("it watches add-ons", watching, true))
	})
}

// requests returns those of the manager's requests since a time that match.
func (s suite) requests(t *testing.T, since time.Time, match func(kube.AuditEvent) bool) []kube.AuditEvent {
	t.Helper()
	events, err := s.Hub.AuditEvents(managerUser, since)
	require.NoError(t, err)
	return slices.DeleteFunc(events, func(e kube.AuditEvent) bool { return !match(e) })
}
