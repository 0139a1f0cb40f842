package release_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/fleet"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/ocm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
)

// settled is how long nothing has to change before the test believes that nothing is about to.
const settled = 2 * time.Second

// awaitCompliant waits until the hub says that each cluster has its version, and dev's rollout has ended.
func (s *story) awaitCompliant(t *testing.T) {
	t.Helper()
	for c, version := range s.versions {
		_, err := s.AwaitTarget(t.Context(), c.Name, fleet.Is(v1alpha1.Compliant), fleet.Installed(version))
		require.NoError(t, err)
	}
	_, err := s.AwaitPolicy(t.Context(), devPolicy, fleet.RolloutIs(v1alpha1.RolloutComplete))
	require.NoError(t, err)
}

// awaitPrograms waits until the manager and the agents run the image of a release, and each has a
// leader that is not among the former ones. It returns the leaders.
func (s *story) awaitPrograms(t *testing.T, release string, former map[string]bool) map[string]bool {
	t.Helper()
	leaders := map[string]bool{}
	await := func(c client.Reader, key client.ObjectKey) {
		_, err := fleet.Await(t.Context(), c, key, fleet.RolledOut, func(d *appsv1.Deployment) error {
			return fleet.Expect("the image", d.Spec.Template.Spec.Containers[0].Image, repository+":"+release)
		})
		require.NoError(t, err)
		lease, err := fleet.Await(t.Context(), c, key, func(lease *coordinationv1.Lease) error {
			holder := ptr.Deref(lease.Spec.HolderIdentity, "")
			return fleet.Expect("a new leader", holder != "" && !former[holder], true)
		})
		require.NoError(t, err)
		leaders[*lease.Spec.HolderIdentity] = true
	}
	await(s.Hub.Client, client.ObjectKey{Namespace: fleet.Namespace, Name: fleet.ManagerName})
	for _, c := range s.Clusters {
		await(c.Client, client.ObjectKey{Namespace: ocm.AddOnNamespace, Name: fleet.AgentName})
	}
	return leaders
}

// given is what a cluster was told to be. The generation would show a change that was taken back.
type given struct {
	onHub, onCluster v1alpha1.GitOpsInstallSpec
	uid              types.UID
	generation       int64
}

func (s *story) given(t *testing.T) map[string]given {
	t.Helper()
	all := map[string]given{}
	for _, c := range s.Clusters {
		target, err := s.AwaitTarget(t.Context(), c.Name, fleet.Is(v1alpha1.Compliant))
		require.NoError(t, err)
		require.NotEmpty(t, target.Spec.Install.Revision)
		install := &v1alpha1.GitOpsInstall{}
		require.NoError(t, c.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.InstallName}, install))
		all[c.Name] = given{*target.Spec.Install, install.Spec, install.UID, install.Generation}
	}
	return all
}

// settledObjects identifies the operator's objects and the pods of Argo CD on each cluster, once
// they run the cluster's version and nothing changes any more.
func (s *story) settledObjects(t *testing.T) map[string][]string {
	t.Helper()
	ctx := t.Context()
	all := map[string][]string{}
	for c, version := range s.versions {
		_, err := c.AwaitOperator(ctx, version)
		require.NoError(t, err)
		require.NoError(t, kube.Await(ctx, fleet.Timeout, "GitOps on "+c.Name+" to run "+version, func(ctx context.Context) error {
			_, err := c.GitOpsObjects(ctx)
			return errors.Join(err, runsOnly(ctx, c, v1alpha1.DefaultOperatorNamespace, version), runsOnly(ctx, c, v1alpha1.DefaultArgoCD, version))
		}))
		require.NoError(t, c.AwaitQuiet(ctx, settled, fleet.Timeout))
		all[c.Name], err = c.GitOpsObjects(ctx)
		require.NoError(t, err)
	}
	return all
}

// runsOnly checks that each workload of a namespace has one running pod, and that none is of another
// version.
func runsOnly(ctx context.Context, c *fleet.Cluster, namespace, version string) error {
	var deployments appsv1.DeploymentList
	var sets appsv1.StatefulSetList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&deployments, &sets, &pods} {
		if err := c.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return err
		}
	}
	errs := []error{fleet.Expect("the number of pods in "+namespace, len(pods.Items), len(deployments.Items)+len(sets.Items))}
	for _, d := range deployments.Items {
		errs = append(errs, fleet.RolledOut(&d))
	}
	_, want, _ := strings.Cut(olm.ArgoCDImage(version), ":")
	for _, pod := range pods.Items {
		image := pod.Spec.Containers[0].Image
		// The images of Redis and Dex have no tag: the operator pins them by digest.
		name, _, _ := strings.Cut(image, "@")
		if _, tag, tagged := strings.Cut(name, ":"); pod.Status.Phase != corev1.PodRunning || tagged && tag != want {
			errs = append(errs, fmt.Errorf("pod %s of %s is %s", pod.Name, image, pod.Status.Phase))
		}
	}
	return errors.Join(errs...)
}
