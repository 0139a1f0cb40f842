package sandbox

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	dumpTimeout  = time.Minute
	dumpLogLines = 40
)

// Dump describes the cluster for a failing test: nodes, workloads, OLM's objects, warnings, the
// named resources in full, and the end of each program's log. It works with an ended context.
func (c *Cluster) Dump(ctx context.Context, resources ...string) string {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dumpTimeout)
	defer cancel()
	var out strings.Builder
	get := func(title string, args ...string) {
		text, err := c.Kubectl(ctx, append([]string{"get", "--all-namespaces"}, args...)...)
		if err != nil {
			text += err.Error() + "\n"
		}
		fmt.Fprintf(&out, "--- %s\n%s", title, text)
	}

	fmt.Fprintf(&out, "=== cluster %s, with logs in %s\n", c.Name, c.Dir)
	get("nodes", "nodes", "--show-labels")
	get("workloads", "deployments,statefulsets,pods", "--output=wide")
	if c.OLM != nil {
		get("OLM", "catalogsources,operatorgroups,installplans,clusterserviceversions", "--selector=!olm.copiedFrom")
		get("subscriptions", "subscriptions.operators.coreos.com", "--output=yaml")
	}
	get("warnings", "events", "--field-selector=type=Warning")
	for _, resource := range resources {
		get(resource, resource, "--output=yaml")
	}
	for _, program := range append(c.Kubelet.Programs(), c.Kubelet.Operators()...) {
		fmt.Fprintf(&out, "--- %s\n", program.LogTail(dumpLogLines))
	}
	return out.String()
}
