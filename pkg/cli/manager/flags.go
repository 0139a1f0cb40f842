package manager

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

// DefaultNamespace is the manager's namespace unless a flag says otherwise.
const DefaultNamespace = "gitops-policy-addon"

// Deployments selects the manager's Deployment. The chart fixes its name, but not its namespace.
var Deployments = client.MatchingFields{"metadata.name": "gitops-policy-manager"}

// Flags is the part of the manager's flags that decides what a cluster is given.
type Flags struct {
	// Namespace is the manager's own. A policy in it may apply to any cluster.
	Namespace string
	Rules     resolve.ObjectRules
	// AgentImage is empty if the flag is not given, since its default depends on the manager's build.
	AgentImage string
}

// DefaultFlags returns those of a manager that was given no flags.
func DefaultFlags() Flags {
	return Flags{Namespace: DefaultNamespace, Rules: resolve.DefaultObjectRules()}
}

// FlagsOf reads the flags in the manager's Deployment.
func FlagsOf(deployment *appsv1.Deployment) (Flags, error) {
	containers := deployment.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" })
	if i < 0 {
		return Flags{}, fmt.Errorf("there is no container named manager in Deployment %s/%s", deployment.Namespace, deployment.Name)
	}
	var flags flag.FlagSet
	flags.SetOutput(io.Discard)
	namespace, rules := flags.String("namespace", DefaultNamespace, ""), resolve.ObjectFlags(&flags)
	agentImage := flags.String("agent-image", "", "")
	if err := flags.Parse(known(&flags, slices.Concat(containers[i].Command, containers[i].Args))); err != nil {
		return Flags{}, fmt.Errorf("reading the flags of Deployment %s/%s: %w", deployment.Namespace, deployment.Name, err)
	}
	return Flags{Namespace: *namespace, Rules: rules(), AgentImage: *agentImage}, nil
}

// known returns the arguments that belong to a set's flags. The manager has others, and may be of another release.
func known(flags *flag.FlagSet, args []string) []string {
	var kept []string
	for i, arg := range args {
		name, _, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		f := flags.Lookup(name)
		if f == nil || !strings.HasPrefix(arg, "-") {
			continue
		}
		kept = append(kept, arg)
		if _, boolean := f.Value.(interface{ IsBoolFlag() bool }); !boolean && !hasValue && i+1 < len(args) {
			kept = append(kept, args[i+1])
		}
	}
	return kept
}

// FlagsAmong returns the flags of the hub's one manager, or the defaults if it has none.
func FlagsAmong(deployments []appsv1.Deployment) (Flags, error) {
	switch len(deployments) {
	case 0:
		return DefaultFlags(), nil
	case 1:
		return FlagsOf(&deployments[0])
	default:
		return Flags{}, fmt.Errorf("the hub has a manager in both %s and %s: uninstall one", deployments[0].Namespace, deployments[1].Namespace)
	}
}
