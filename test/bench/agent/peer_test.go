package agent

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/tools"
)

const (
	peerName      = "config-policy-controller"
	peerNamespace = "policies"

	// With a list of versions, the peer too makes the Subscription Manual and approves the plan.
	operatorPolicy = `
apiVersion: policy.open-cluster-management.io/v1beta1
kind: OperatorPolicy
metadata: {name: gitops, namespace: %s}
spec:
  remediationAction: enforce
  complianceType: musthave
  upgradeApproval: Automatic
  subscription: {name: %s, namespace: %s, channel: latest, source: %s, sourceNamespace: %s}
  versions: [%s]
`
)

// peer is config-policy-controller, with OperatorPolicy turned on.
type peer struct {
	*cluster
	kubeconfig string
	process    *process.Process
}

func deployPeer(c *cluster) *peer {
	module, err := tools.ToolModuleDir(c.ctx, "open-cluster-management.io/"+peerName)
	require.NoError(c.b, err)
	require.NoError(c.b, c.InstallCRDs(c.ctx, filepath.Join(module, "deploy", "crds")))
	require.NoError(c.b, c.Client.Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: peerNamespace}}))
	// Its own ClusterRole allows everything too.
	kubeconfig, err := c.UserKubeconfig(peerName, "system:masters")
	require.NoError(c.b, err)
	return &peer{cluster: c, kubeconfig: kubeconfig}
}

func (*peer) user() string { return peerName }

// start leaves leader election off, since the peer can only find its lease from inside a pod.
func (p *peer) start() *process.Process {
	probes, metrics := p.freeAddress(), p.freeAddress()
	env := []string{"KUBECONFIG=" + p.kubeconfig, "WATCH_NAMESPACE=" + peerNamespace, "OSDK_FORCE_RUN_MODE=local"}
	var err error
	p.process, err = process.StartTool(peerName, p.Dir, env, "controller", "--enable-operator-policy", "--leader-elect=false",
		"--health-probe-bind-address="+probes, "--metrics-bind-address="+metrics)
	require.NoError(p.b, err)
	p.b.Cleanup(p.process.Kill)
	require.NoError(p.b, p.process.Await(p.ctx, timeout, process.Healthy(http.DefaultClient, "http://"+probes+"/readyz")))
	return p.process
}

func (p *peer) freeAddress() string {
	port, err := process.FreePort()
	require.NoError(p.b, err)
	return process.Address(port)
}

func (p *peer) stop() { p.process.Kill() }

func (p *peer) policy(config *operatorsv1alpha1.SubscriptionConfig) client.Object {
	policy := p.operatorPolicy()
	if config != nil {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(config)
		require.NoError(p.b, err)
		require.NoError(p.b, unstructured.SetNestedMap(policy.Object, content, "spec", "subscription", "config"))
	}
	return policy
}

func (p *peer) operatorPolicy() *unstructured.Unstructured {
	objects, err := kube.Decode(fmt.Sprintf(operatorPolicy,
		peerNamespace, olm.GitOpsPackage, home, olm.RedHatCatalogName, v1alpha1.DefaultSourceNamespace, csvName))
	require.NoError(p.b, err)
	return objects[0]
}

func (p *peer) compliant(ctx context.Context) error {
	policy := p.operatorPolicy()
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(policy), policy); err != nil {
		return err
	}
	if state, _, _ := unstructured.NestedString(policy.Object, "status", "compliant"); state != string(v1alpha1.Compliant) {
		return fmt.Errorf("the status is %v", policy.Object["status"])
	}
	return nil
}
