package preview

import (
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
)

const defaultManagerNamespace = "gitops-policy-addon"

// Manager is the part of the manager's flags that decides what a policy means.
type Manager struct {
	// Namespace holds the policies that may apply to any cluster.
	Namespace string
	Rules     resolve.ObjectRules
}

// DefaultManager returns a manager that was given no flags.
func DefaultManager() Manager {
	return Manager{Namespace: defaultManagerNamespace, Rules: resolve.DefaultObjectRules()}
}

// ManagerOf reads the flags in the manager's Deployment.
func ManagerOf(deployment *appsv1.Deployment) (Manager, error) {
	containers := deployment.Spec.Template.Spec.Containers
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "manager" })
	if i < 0 {
		return Manager{}, fmt.Errorf("there is no container named manager in Deployment %s/%s", deployment.Namespace, deployment.Name)
	}
	var flags flag.FlagSet
	flags.SetOutput(io.Discard)
	namespace, rules := flags.String("namespace", defaultManagerNamespace, ""), resolve.ObjectFlags(&flags)
	if err := flags.Parse(known(&flags, slices.Concat(containers[i].Command, containers[i].Args))); err != nil {
		return Manager{}, fmt.Errorf("reading the flags of Deployment %s/%s: %w", deployment.Namespace, deployment.Name, err)
	}
	return Manager{Namespace: *namespace, Rules: rules()}, nil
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
