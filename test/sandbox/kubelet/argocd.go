package kubelet

import (
	"context"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const argoCDProgram = "argocd"

// The components of an Argo CD instance that can run, by the names of their containers.
const (
	applicationController    = "argocd-application-controller"
	applicationSetController = "argocd-applicationset-controller"
	repoServer               = "argocd-repo-server"
	redis                    = "redis"
)

var serviceAddress = regexp.MustCompile(`^([^.]+)\.([^.]+)\.svc\.cluster\.local:(\d+)$`)

// RunArgoCD makes the pods of every Argo CD instance run its application controller, ApplicationSet
// controller, repo server and Redis. Call it before there is an instance.
func (k *Kubelet) RunArgoCD() { k.runsArgoCD.Store(true) }

func isArgoCD(spec *corev1.Container) bool {
	switch spec.Name {
	case applicationController, applicationSetController, repoServer:
		return slices.Contains(spec.Command, spec.Name)
	case redis:
		// HA Redis has its password in a file, and does not run.
		return slices.ContainsFunc(spec.Args, func(arg string) bool { return strings.HasPrefix(arg, "--requirepass") })
	}
	return false
}

// adaptArgoCD changes a component's command line so that it listens on loopback, reaches only loopback,
// and keeps its files in the pod's directory.
func (c *container) adaptArgoCD(ctx context.Context, line *commandLine, kubeconfig string) error {
	if c.spec.Name == applicationController {
		if err := c.createDefaultProject(ctx); err != nil {
			return err
		}
	}
	// The component's name may follow that of an entry point script. Redis's arguments are not miniredis's.
	args := line.args[slices.Index(line.args, c.spec.Name)+1:]
	if c.spec.Name == redis {
		args = nil
	}
	for i, arg := range args {
		if match := serviceAddress.FindStringSubmatch(arg); match != nil {
			var err error
			if args[i], err = c.kubelet.forward(ctx, servicePort{name: match[1], namespace: match[2], port: match[3]}); err != nil {
				return err
			}
		}
	}
	listen, err := listenArgs(c.spec.Name, line)
	if err != nil {
		return err
	}
	line.args = slices.Concat([]string{c.spec.Name}, args, listen)

	// No Service is behind this proxy, so a request for a repository or a cluster on another host fails there.
	deadEnd, err := c.kubelet.forward(ctx, servicePort{})
	if err != nil {
		return err
	}
	home := c.localPath("/home/argocd")
	line.env = append(line.env,
		"HTTP_PROXY=http://"+deadEnd, "HTTPS_PROXY=http://"+deadEnd, "NO_PROXY=", "no_proxy=", "GIT_ALLOW_PROTOCOL=file",
		// With these two, the destination https://kubernetes.default.svc is this cluster, as the pod's ServiceAccount.
		"KUBECONFIG="+kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true",
		"HOME="+home, "TMPDIR="+home, "ARGOCD_PLUGINSOCKFILEPATH="+home, "ARGOCD_GPG_ENABLED=false",
		// This path is relative, because that of a socket must be short.
		"ARGOCD_ASK_PASS_SOCK="+string(c.pod.UID)+".sock",
	)
	return os.MkdirAll(home, 0o700)
}

// createDefaultProject does what Argo CD's API server, which does not run, does when it starts.
func (c *container) createDefaultProject(ctx context.Context) error {
	return client.IgnoreAlreadyExists(c.kubelet.cluster.Client.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject",
		"metadata": map[string]any{"namespace": c.pod.Namespace, "name": "default"},
		"spec": map[string]any{
			"sourceRepos":              []any{"*"},
			"destinations":             []any{map[string]any{"server": "*", "namespace": "*"}},
			"clusterResourceWhitelist": []any{map[string]any{"group": "*", "kind": "*"}},
		},
	}}))
}

// listenArgs returns the flags that move each of a component's ports to a free one on loopback.
func listenArgs(component string, line *commandLine) ([]string, error) {
	var args []string
	for flag, podPort := range map[string]map[string]int{
		applicationController:    {"--probe-addr": 8082},
		applicationSetController: {"--metrics-addr": 8080, "--probe-addr": 8081, "--webhook-addr": 7000},
		repoServer:               {"--address": 8081, "--metrics-address": 8084},
		redis:                    {"--addr": 6379},
	}[component] {
		address, err := line.relocate(":" + strconv.Itoa(podPort))
		if err != nil {
			return nil, err
		}
		if prefix, portApart := strings.CutSuffix(flag, "address"); portApart {
			var port string
			if address, port, err = net.SplitHostPort(address); err != nil {
				return nil, err
			}
			args = append(args, prefix+"port="+port)
		}
		args = append(args, flag+"="+address)
	}
	return args, nil
}
