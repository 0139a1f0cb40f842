package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

const maxNoisyObjects = 10

// AwaitQuiet waits until no object but Leases and Events has changed for the quiet period.
// If the timeout passes first, the error names the objects that changed most often.
func (c *Cluster) AwaitQuiet(ctx context.Context, quiet, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resources, err := c.resources(ctx)
	if err != nil {
		return err
	}
	changes := make(chan string)
	for _, r := range resources {
		if r.name.Resource == "leases" || r.name.Resource == "events" {
			continue
		}
		if err := r.reportChanges(ctx, changes); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("watching %s: %w", r.name, err)
		}
	}

	counts := map[string]int{}
	for {
		select {
		case object := <-changes:
			counts[object]++
		case <-time.After(quiet):
			// Watches are silent too when the API server has gone.
			if _, err := c.Clientset.CoreV1().Namespaces().Get(ctx, metav1.NamespaceDefault, metav1.GetOptions{}); err != nil {
				return fmt.Errorf("checking that cluster %s is up: %w", c.Name, err)
			}
			return nil
		case <-ctx.Done():
			return fmt.Errorf("cluster %s was never quiet for %s: %w; changes: %s", c.Name, quiet, ctx.Err(), noisiest(counts))
		}
	}
}

// reportChanges sends the name of each object that changes from now on, until the context ends.
func (r resource) reportChanges(ctx context.Context, changes chan<- string) error {
	list, err := r.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	watcher, err := r.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return err
	}
	go func() {
		defer watcher.Stop()
		for event := range watcher.ResultChan() {
			object, ok := event.Object.(metav1.Object)
			if !ok || event.Type == watch.Bookmark {
				continue
			}
			select {
			case changes <- r.describe(object):
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}

func noisiest(counts map[string]int) string {
	objects := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
	var parts []string
	for _, object := range objects[:min(len(objects), maxNoisyObjects)] {
		parts = append(parts, fmt.Sprintf("%s (%d)", object, counts[object]))
	}
	return strings.Join(parts, ", ")
}
