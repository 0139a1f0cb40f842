package sandbox

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Terminating names every object, of any kind, whose deletion has begun and not ended.
func (c *Cluster) Terminating(ctx context.Context) ([]string, error) {
	resources, err := c.resources(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, r := range resources {
		list, err := r.List(ctx, metav1.ListOptions{})
		if apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("listing %s: %w", r.name, err)
		}
		for _, object := range list.Items {
			if object.DeletionTimestamp != nil {
				names = append(names, fmt.Sprintf("%s with finalizers %v", r.describe(&object), object.Finalizers))
			}
		}
	}
	return names, nil
}
