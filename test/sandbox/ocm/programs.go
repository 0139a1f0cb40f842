package ocm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

// BinDirEnv names the environment variable that points at OCM's own programs.
const BinDirEnv = "OCM_BIN_DIR"

// BinDir returns the folder of OCM's own programs, or "" if the stand-in is to be used.
// A folder that lacks one of them is an error.
func BinDir() (string, error) {
	if os.Getenv(BinDirEnv) == "" {
		return "", nil
	}
	dir, err := filepath.Abs(os.Getenv(BinDirEnv))
	if err != nil {
		return "", fmt.Errorf("resolving %s: %w", BinDirEnv, err)
	}
	var missing []string
	for _, name := range []string{"registration", "placement", "addon", "work"} {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return "", fmt.Errorf("%s is %s, which lacks these programs: %s; unset it to use the stand-in",
			BinDirEnv, dir, strings.Join(missing, ", "))
	}
	return dir, nil
}

// programs is the backend that runs OCM's own programs.
type programs struct {
	binDir      string
	hub         *kube.Cluster
	controllers []*program

	mu    sync.Mutex
	holds map[string][]heldPlacement
}

func startPrograms(ctx context.Context, hub *kube.Cluster, binDir string) (*programs, error) {
	p := &programs{binDir: binDir, hub: hub, holds: map[string][]heldPlacement{}}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: hubNamespace}}
	if err := hub.Client.Create(ctx, namespace); client.IgnoreAlreadyExists(err) != nil {
		return nil, fmt.Errorf("creating the namespace %s: %w", hubNamespace, err)
	}
	for _, controller := range []*program{
		// OCM's operator turns this gate on. The program's own default is off in OCM 0.15.
		p.program(hub, hubNamespace, "registration", "controller", "--feature-gates=DefaultClusterSet=true"),
		p.program(hub, hubNamespace, "placement", "controller"),
		p.program(hub, hubNamespace, "addon", "manager"),
	} {
		p.controllers = append(p.controllers, controller)
		if err := controller.start(ctx); err != nil {
			p.stop()
			return nil, err
		}
	}
	return p, nil
}

func (p *programs) register(ctx context.Context, c *Cluster, workKubeconfig string) (registration, work agent, err error) {
	credentials := filepath.Join(c.kube.Dir, "ocm-hub-credentials")
	hubKubeconfig := filepath.Join(credentials, "kubeconfig")
	registrar := p.program(c.kube, AgentNamespace, "registration", "agent", "--spoke-cluster-name="+c.Name,
		"--bootstrap-kubeconfig="+p.hub.Kubeconfig, "--hub-kubeconfig-dir="+credentials)
	if err := registrar.start(ctx); err != nil {
		return nil, nil, err
	}
	err = registrar.process.Await(ctx, timeout, func(ctx context.Context) error {
		_, noKubeconfig := os.Stat(hubKubeconfig)
		_, noCertificate := os.Stat(filepath.Join(credentials, corev1.TLSCertKey))
		return errors.Join(p.approveRequests(ctx, c.Name), noKubeconfig, noCertificate)
	})
	if err != nil {
		registrar.stop()
		return nil, nil, err
	}
	return registrar, p.program(c.kube, AgentNamespace, "work", "agent", "--spoke-cluster-name="+c.Name,
		"--spoke-kubeconfig="+workKubeconfig, "--agent-id="+c.Name, "--workload-source-config="+hubKubeconfig), nil
}

// approveRequests does the hub administrator's part in a cluster's registration.
func (p *programs) approveRequests(ctx context.Context, cluster string) error {
	var requests certificatesv1.CertificateSigningRequestList
	if err := p.hub.Client.List(ctx, &requests, client.MatchingLabels{clusterv1.ClusterNameLabelKey: cluster}); err != nil {
		return fmt.Errorf("listing certificate requests: %w", err)
	}
	for i := range requests.Items {
		request := &requests.Items[i]
		if len(request.Status.Conditions) > 0 {
			continue
		}
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
			{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, Reason: "Sandbox"},
		}
		if err := p.hub.Client.SubResource("approval").Update(ctx, request); err != nil {
			return fmt.Errorf("approving %s: %w", request.Name, err)
		}
	}
	return nil
}

// noticeSilence ages the cluster's lease. A short lease would do too, but would also run out whenever the machine is busy.
func (p *programs) noticeSilence(ctx context.Context, cluster string) error {
	lease := &coordinationv1.Lease{}
	if err := p.hub.Client.Get(ctx, client.ObjectKey{Namespace: cluster, Name: "managed-cluster-lease"}, lease); err != nil {
		return fmt.Errorf("reading the lease: %w", err)
	}
	patch := client.MergeFrom(lease.DeepCopy())
	lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(-time.Hour)}
	return p.hub.Client.Patch(ctx, lease, patch)
}

func (p *programs) stop() {
	for _, controller := range p.controllers {
		controller.stop()
	}
}

// program describes one of OCM's programs, as it would run in a namespace of the cluster.
func (p *programs) program(cluster *kube.Cluster, namespace, name, command string, args ...string) *program {
	return &program{spec: process.Spec{
		Name: "ocm-" + name + "-" + command,
		Path: filepath.Join(p.binDir, name),
		Args: append([]string{command, "--kubeconfig=" + cluster.Kubeconfig, "--namespace=" + namespace, "--disable-leader-election"}, args...),
		// Each start leaves a directory of serving certificates behind.
		Env: []string{"TMPDIR=" + cluster.Dir},
		Dir: cluster.Dir,
	}}
}

// program is a process that is created when it is first started.
type program struct {
	spec    process.Spec
	process *process.Process
}

func (p *program) start(context.Context) error {
	if p.process != nil {
		return p.process.Start()
	}
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	spec := p.spec
	spec.Args = append(spec.Args, "--listen="+process.Address(port))
	p.process, err = process.Start(spec)
	return err
}

func (p *program) stop() {
	if p.process != nil {
		p.process.Kill()
	}
}
