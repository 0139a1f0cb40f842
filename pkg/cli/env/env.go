// Package env is what every command is given: its streams, its global flags and its connection to the hub.
package env

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/ocmapi"
)

// defaultRequestTimeout bounds each request, unless --request-timeout says otherwise.
const defaultRequestTimeout = time.Minute

// Env is what every command is given. Nothing reads the kubeconfig until a command asks.
type Env struct {
	genericiooptions.IOStreams

	// Name is "kubectl gitops" or "oc gitops", for examples and advice.
	Name string
	// Flags are kubectl's global flags.
	Flags *genericclioptions.ConfigFlags
	// Client returns the hub's client, which knows the built-in kinds, CRDs, OCM's and ours.
	Client func() (client.WithWatch, error)
	// OCM asks the hub what it serves.
	OCM   func() (ocmapi.Hub, error)
	clock hubClock
	// ManagerNamespace is the value of --manager-namespace.
	ManagerNamespace string
}

// New returns the environment of a plugin that was called by a name.
func New(streams genericiooptions.IOStreams, name string) *Env {
	e := &Env{IOStreams: streams, Name: name, Flags: genericclioptions.NewConfigFlags(true)}
	e.Flags.Timeout = new(defaultRequestTimeout.String())
	e.Client = sync.OnceValues(e.newClient)
	e.OCM = e.discoverOCM
	return e
}

// AddManagerFlag gives --manager-namespace to a command that checks whether the manager runs.
func (e *Env) AddManagerFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&e.ManagerNamespace, "manager-namespace", "",
		"The namespace of the manager. By default it is read from the ClusterManagementAddOn, or else is gitops-policy-addon.")
}

// Namespace returns the value of --namespace, or else the namespace of the kubeconfig's context.
func (e *Env) Namespace() (string, error) {
	namespace, _, err := e.Flags.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return "", fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return namespace, nil
}

// RESTConfig returns the configuration of a client for the hub.
func (e *Env) RESTConfig() (*rest.Config, error) {
	config, err := e.Flags.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no hub is configured: set KUBECONFIG or pass --kubeconfig")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.QPS = -1 // The API server's priority and fairness does the limiting.
	config.WarningHandler = rest.NewWarningWriter(e.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	config.Wrap(e.clock.listen)
	return config, nil
}

func (e *Env) discoverOCM() (ocmapi.Hub, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return ocmapi.Hub{}, err
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return ocmapi.Hub{}, fmt.Errorf("connecting to the hub: %w", err)
	}
	return ocmapi.Discover(apis)
}

func (e *Env) newClient() (client.WithWatch, error) {
	config, err := e.RESTConfig()
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme,
		addonv1beta1.Install, clusterv1.Install, clusterv1beta1.Install, clusterv1beta2.Install, workv1.Install)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, fmt.Errorf("registering the kinds: %w", err)
	}
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	addOnAPI, err := ocmapi.DiscoverAddOnAPI(apis)
	if err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(ocmapi.Adapt(config, addOnAPI), client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connecting to the hub: %w", err)
	}
	return tolerantClient{c}, nil
}
