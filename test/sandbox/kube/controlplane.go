package kube

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/process"
)

const (
	frontProxyUser = "front-proxy"

	auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- level: Metadata
`
)

var controllers = []string{
	"deployment", "replicaset", "statefulset", "garbagecollector", "namespace", "serviceaccount",
	"clusterrole-aggregation", "csrsigning", "csrapproving",
}

func (c *Cluster) launchAPIServer(ctx context.Context, etcd *Etcd, opts Options) (err error) {
	// No node controller is there to lift the taint that TaintNodesByCondition puts on new nodes.
	disabledPlugins := "TaintNodesByCondition"
	if !opts.Controllers {
		disabledPlugins += ",ServiceAccount"
	}
	args := []string{
		"--etcd-servers=" + etcd.URL,
		"--etcd-prefix=/" + c.Name,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(c.port),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--egress-selector-config-file=" + egressFile,
		"--tls-cert-file=pki/apiserver.crt",
		"--tls-private-key-file=pki/apiserver.key",
		"--client-ca-file=pki/ca.crt",
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=pki/service-account.key",
		"--service-account-signing-key-file=pki/service-account.key",
		"--requestheader-client-ca-file=pki/front-proxy-ca.crt",
		"--requestheader-allowed-names=" + frontProxyUser,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file=pki/front-proxy.crt",
		"--proxy-client-key-file=pki/front-proxy.key",
		// OpenShift runs both, and the second asks more of a controller's RBAC than the default.
		"--enable-admission-plugins=PodNodeSelector,OwnerReferencesPermissionEnforcement",
		"--disable-admission-plugins=" + disabledPlugins,
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}
	if opts.Audit {
		if err := os.WriteFile(c.path("audit-policy.yaml"), []byte(auditPolicy), 0o600); err != nil {
			return err
		}
		args = append(args, "--audit-policy-file=audit-policy.yaml", "--audit-log-path="+c.AuditLogPath(),
			"--audit-log-maxsize=100000") // In MiB: never rotate, so that one file has every event.
	}
	if c.APIServer, err = process.StartTool("kube-apiserver", c.Dir, nil, args...); err != nil {
		return err
	}
	return c.StartAPIServer(ctx)
}

// StartAPIServer brings a killed API server back on the same port, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) error {
	if err := c.APIServer.Start(); err != nil {
		return err
	}
	return c.APIServer.Await(ctx, startTimeout, func(ctx context.Context) error {
		if err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error(); err != nil {
			return err
		}
		return c.Client.Get(ctx, client.ObjectKey{Name: metav1.NamespaceDefault}, &corev1.Namespace{})
	})
}

// AuditLogPath returns the file that has one JSON audit event per line, if Options.Audit was set.
func (c *Cluster) AuditLogPath() string { return c.path("audit.log") }

func (c *Cluster) launchControllerManager(ctx context.Context) (err error) {
	c.controllerManager, err = process.StartTool("kube-controller-manager", c.Dir, nil, append(c.componentArgs(),
		"--controllers="+strings.Join(controllers, ","),
		"--cluster-signing-cert-file=pki/ca.crt",
		"--cluster-signing-key-file=pki/ca.key",
		"--flex-volume-plugin-dir="+c.path("volume-plugins"),
	)...)
	if err != nil {
		return err
	}
	return c.awaitControllerManager(ctx)
}

// awaitControllerManager waits for a ServiceAccount that only the controller-manager creates.
func (c *Cluster) awaitControllerManager(ctx context.Context) error {
	return c.controllerManager.Await(ctx, startTimeout, func(ctx context.Context) error {
		account := defaultServiceAccount()
		return c.Client.Get(ctx, client.ObjectKeyFromObject(account), account)
	})
}

func defaultServiceAccount() *corev1.ServiceAccount {
	return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespacePublic, Name: "default"}}
}

// RestartControllers restarts the controller-manager. Its garbage collector looks for new kinds
// only every 30 seconds; a restart makes it see the CRDs that were installed since.
func (c *Cluster) RestartControllers(ctx context.Context) error {
	if c.controllerManager == nil {
		return errors.New("the cluster runs no controller-manager")
	}
	c.controllerManager.Kill()
	if err := c.Client.Delete(ctx, defaultServiceAccount()); client.IgnoreNotFound(err) != nil {
		return err
	}
	if err := c.controllerManager.Start(); err != nil {
		return err
	}
	return c.awaitControllerManager(ctx)
}

func (c *Cluster) launchScheduler() (err error) {
	c.scheduler, err = process.StartTool("kube-scheduler", c.Dir, nil, c.componentArgs()...)
	return err
}

func (c *Cluster) componentArgs() []string {
	return []string{
		"--kubeconfig=" + c.Kubeconfig,
		"--leader-elect=false",
		"--secure-port=0",
		"--kube-api-qps=1000",
		"--kube-api-burst=2000",
	}
}
