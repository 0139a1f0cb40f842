package openshift

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const admitted = `{"status": {"ingress": [{"routerName": "default", "host": "%s-%s.apps.sandbox.test",
  "conditions": [{"type": "Admitted", "status": "True"}]}]}}`

var routeKind = schema.GroupVersionKind{Group: "route.openshift.io", Version: "v1", Kind: "Route"}

// admitRoutes gives every Route the status that a router would, and carries no traffic. Without
// it, an ArgoCD object's phase stays Pending.
func (p *platform) admitRoutes(ctx context.Context) error {
	routes := &unstructured.UnstructuredList{}
	routes.SetGroupVersionKind(routeKind.GroupVersion().WithKind("RouteList"))
	if err := p.loop.Cache.List(ctx, routes); err != nil {
		return err
	}
	var errs []error
	for _, route := range routes.Items {
		if ingress, _, _ := unstructured.NestedSlice(route.Object, "status", "ingress"); len(ingress) == 0 {
			patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, admitted, route.GetName(), route.GetNamespace()))
			errs = append(errs, client.IgnoreNotFound(p.cluster.Client.Status().Patch(ctx, &route, patch)))
		}
	}
	return errors.Join(errs...)
}
