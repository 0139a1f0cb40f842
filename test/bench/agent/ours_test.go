package agent

import (
	"context"
	"errors"
	"fmt"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/manifests"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/e2e/agenttest"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// ours is the agent, with the Deployment, the flags and the rights that a ManifestWork gives it.
type ours struct {
	*cluster
	deployment *appsv1.Deployment
}

func deployOurs(c *cluster) *ours {
	objects := manifests.Agent(agenttest.Namespace)
	objects.AllowKinds(kinds.Defaults())
	objects.Deployment.Spec.Replicas = new(int32(0))
	require.NoError(c.b, agenttest.Deploy(c.ctx, c.Cluster, objects))
	return &ours{cluster: c, deployment: objects.Deployment}
}

func (*ours) user() string { return kube.ServiceAccountUser(agenttest.Namespace, agent.Name) }

func (o *ours) start() *process.Process {
	o.scale(1)
	program, err := o.Kubelet.AwaitProgram(o.ctx, "agent")
	require.NoError(o.b, err)
	return program.Process
}

func (o *ours) stop() {
	o.scale(0)
	o.await("the agent to stop", func(context.Context) error {
		if len(o.Kubelet.Programs()) > 0 {
			return errors.New("its pod is still there")
		}
		return nil
	})
}

func (o *ours) scale(replicas int) {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas))
	require.NoError(o.b, o.Client.Patch(o.ctx, o.deployment, patch))
}

func (*ours) policy(config *operatorsv1alpha1.SubscriptionConfig) client.Object {
	install := newInstall()
	install.Spec.Operator.Config = config
	return install
}

func newInstall() *v1alpha1.GitOpsInstall {
	return &v1alpha1.GitOpsInstall{
		ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.InstallName},
		Spec: v1alpha1.GitOpsInstallSpec{
			Settings: v1alpha1.Settings{RemediationAction: v1alpha1.Enforce, Operator: v1alpha1.OperatorSpec{
				Channel: "latest", Source: olm.RedHatCatalogName, SourceNamespace: v1alpha1.DefaultSourceNamespace,
				Versions: []string{csvName}, UpgradeApproval: v1alpha1.UpgradeAutomatic,
			}},
			ClusterInfo: v1alpha1.ResolvedClusterInfo{ClusterName: "bench", APIServerURL: "https://bench.example:6443"},
		},
	}
}

func (o *ours) compliant(ctx context.Context) error {
	install := &v1alpha1.GitOpsInstall{}
	if err := o.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.InstallName}, install); err != nil {
		return err
	}
	if install.Status.Compliant != v1alpha1.Compliant || install.Status.ObservedGeneration != install.Generation {
		return fmt.Errorf("the status is %+v", install.Status)
	}
	return nil
}
