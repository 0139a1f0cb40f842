package fleet

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Application returns an Application of the default instance, with the status that Argo CD would write,
// for a cluster on which Argo CD does not run.
func Application(name, health string, resources int) *unstructured.Unstructured {
	listed := make([]any, resources)
	for i := range listed {
		listed[i] = map[string]any{
			"group": "apps", "version": "v1", "kind": "Deployment", "namespace": name, "name": fmt.Sprint("workload-", i),
			"status": "Synced", "health": map[string]any{"status": health},
		}
	}
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": map[string]any{"namespace": v1alpha1.DefaultArgoCD, "name": name},
		"spec":     map[string]any{"project": "default", "destination": map[string]any{"name": "in-cluster", "namespace": name}},
		"status":   map[string]any{"health": map[string]any{"status": health}, "sync": map[string]any{"status": "Synced"}, "resources": listed},
	}}
}

// SetHealth changes the health of an [Application].
func SetHealth(ctx context.Context, c client.Client, name, health string) error {
	return c.Patch(ctx, Application(name, health, 0), client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"status": {"health": {"status": %q}}}`, health)))
}
