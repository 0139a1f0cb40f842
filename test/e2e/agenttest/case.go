package agenttest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

const (
	// Timeout bounds every wait.
	Timeout = 2 * time.Minute
	// QuietPeriod is longer than any of the agent's pauses between two steps.
	QuietPeriod = 5 * time.Second
)

// Case is one test's turn on the cluster. Its methods fail the test rather than return errors.
type Case struct {
	*sandbox.Cluster
	T     *testing.T
	Ctx   context.Context
	began time.Time
}

// Begin gives a test the clean cluster. When the test ends, it checks that the agent was refused no
// request, and resets the cluster.
func (s *Suite) Begin(t *testing.T) *Case {
	t.Helper()
	c := &Case{Cluster: s.cluster, T: t, Ctx: t.Context(), began: time.Now()}
	t.Cleanup(func() {
		for _, request := range c.Requests(c.began) {
			assert.NotEqual(t, http.StatusForbidden, request.Code, "the agent lacks a right: %s", request)
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.Ctx), Timeout)
		defer cancel()
		if t.Failed() {
			t.Log(c.Dump(ctx, "gitopsinstalls"))
		}
		require.NoError(t, client.IgnoreNotFound(c.Client.Delete(ctx, newInstall())))
		require.NoError(t, c.Reset(ctx, Namespace))
	})
	return c
}

func newInstall() *v1alpha1.GitOpsInstall {
	return &v1alpha1.GitOpsInstall{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName}}
}

// Publish serves the packages as the redhat-operators catalog.
func (c *Case) Publish(packages ...olm.Package) {
	c.T.Helper()
	require.NoError(c.T, c.OLM.Publish(c.Ctx, olm.RedHatCatalog(packages...)))
}

// Set replaces the spec of the GitOpsInstall with a YAML document, creating the object if need be.
func (c *Case) Set(spec string, args ...any) {
	c.T.Helper()
	var parsed v1alpha1.GitOpsInstallSpec
	require.NoError(c.T, yaml.UnmarshalStrict(fmt.Appendf(nil, spec, args...), &parsed))
	c.Edit(func(spec *v1alpha1.GitOpsInstallSpec) { *spec = parsed })
}

// Edit changes the spec of the GitOpsInstall, creating the object if need be.
func (c *Case) Edit(change func(*v1alpha1.GitOpsInstallSpec)) {
	c.T.Helper()
	require.NoError(c.T, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		install := newInstall()
		_, err := controllerutil.CreateOrUpdate(c.Ctx, c.Client, install, func() error {
			change(&install.Spec)
			return nil
		})
		return err
	}))
}

// DeleteInstall deletes the GitOpsInstall, as losing the add-on would.
func (c *Case) DeleteInstall() {
	c.T.Helper()
	require.NoError(c.T, c.Client.Delete(c.Ctx, newInstall()))
}

// Eventually waits until check returns nil.
func (c *Case) Eventually(what string, check func() error) {
	c.T.Helper()
	require.NoError(c.T, kube.Await(c.Ctx, Timeout, what, func(context.Context) error { return check() }))
}

// AwaitStatus waits until the status is about the present spec and passes check, and returns it.
func (c *Case) AwaitStatus(what string, check func(*v1alpha1.GitOpsInstallStatus) bool) *v1alpha1.GitOpsInstallStatus {
	c.T.Helper()
	var install *v1alpha1.GitOpsInstall
	c.Eventually(what, func() error {
		install = newInstall()
		if err := c.Client.Get(c.Ctx, client.ObjectKeyFromObject(install), install); err != nil {
			return err
		}
		if install.Status.ObservedGeneration == install.Generation && check(&install.Status) {
			return nil
		}
		status, err := yaml.Marshal(install.Status)
		return errors.Join(err, fmt.Errorf("the status is\n%s", status))
	})
	return &install.Status
}

// AwaitReason waits until a condition has a reason and a message with all the fragments.
func (c *Case) AwaitReason(condition, reason string, fragments ...string) *v1alpha1.GitOpsInstallStatus {
	c.T.Helper()
	return c.AwaitStatus(fmt.Sprintf("%s to be %s %q", condition, reason, fragments), func(status *v1alpha1.GitOpsInstallStatus) bool {
		found := meta.FindStatusCondition(status.Conditions, condition)
		if found == nil || found.Reason != reason {
			return false
		}
		for _, fragment := range fragments {
			if !strings.Contains(found.Message, fragment) {
				return false
			}
		}
		return true
	})
}

// AwaitCompliant waits until the cluster is Compliant with a version installed.
func (c *Case) AwaitCompliant(version string) *v1alpha1.GitOpsInstallStatus {
	c.T.Helper()
	return c.AwaitStatus("Compliant at "+version, func(status *v1alpha1.GitOpsInstallStatus) bool {
		return status.Compliant == v1alpha1.Compliant && status.InstalledVersion == version
	})
}

// Settle waits until no object of the cluster changes any more.
func (c *Case) Settle() {
	c.T.Helper()
	require.NoError(c.T, c.AwaitQuiet(c.Ctx, QuietPeriod, Timeout))
}

// DeleteAtOnce deletes objects that have no finalizer, and that a controller may create again. A plain
// kubectl delete waits for the name to be gone, and hangs if it misses the moment when it is.
func (c *Case) DeleteAtOnce(args ...string) {
	c.T.Helper()
	c.Run(append([]string{"delete", "--grace-period=0", "--force", "--wait=false"}, args...)...)
}

// Run runs kubectl and returns its output.
func (c *Case) Run(args ...string) string {
	c.T.Helper()
	out, err := c.Kubectl(c.Ctx, args...)
	require.NoError(c.T, err)
	return strings.TrimSpace(out)
}

// Create applies YAML documents.
func (c *Case) Create(manifests string, args ...any) {
	c.T.Helper()
	require.NoError(c.T, c.Apply(c.Ctx, fmt.Sprintf(manifests, args...)))
}

// KillAgent kills the agent's process. The kubelet starts another.
func (c *Case) KillAgent() {
	c.T.Helper()
	program, err := c.Kubelet.AwaitProgram(c.Ctx, "agent")
	require.NoError(c.T, err)
	program.Kill()
}

// Requests returns the agent's requests since a time.
func (c *Case) Requests(since time.Time) []kube.AuditEvent {
	c.T.Helper()
	requests, err := c.AuditEvents(kube.ServiceAccountUser(Namespace, agent.Name), since)
	require.NoError(c.T, err)
	return requests
}

// Writes returns the agent's writes since a time, other than of its own status and of Events.
func (c *Case) Writes(since time.Time) []string {
	c.T.Helper()
	var writes []string
	for _, request := range c.Requests(since) {
		if request.IsWrite() && request.Resource != "gitopsinstalls" && request.Resource != "events" {
			writes = append(writes, request.String())
		}
	}
	return writes
}
