package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
)

// resource is one kind of stored object.
type resource struct {
	metadata.Getter

	name       schema.GroupResource
	namespaced bool
}

// resources discovers the kinds that the cluster stores. An aggregated API that is down is left out.
func (c *Cluster) resources(ctx context.Context) ([]resource, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	metadataClient, err := metadata.NewForConfig(c.Config)
	if err != nil {
		return nil, fmt.Errorf("creating a metadata client: %w", err)
	}
	lists, err := c.Clientset.Discovery().ServerPreferredResources()
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering resources: %w", err)
	}
	var resources []resource
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, fmt.Errorf("discovering resources: %w", err)
		}
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "watch") {
				gvr := version.WithResource(r.Name)
				resources = append(resources, resource{metadataClient.Resource(gvr), gvr.GroupResource(), r.Namespaced})
			}
		}
	}
	return resources, nil
}

// describe names an object of this kind in a message.
func (r resource) describe(object metav1.Object) string {
	return r.name.String() + " " + strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
}
