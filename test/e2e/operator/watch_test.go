package operator_test

import (
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// history watches a kind from now on. It returns a function that gives what describe has made of
// the events so far, without the empty strings and the repeats.
func history[T client.Object](c *cluster, list client.ObjectList, describe func(watch.EventType, T) string) func() []string {
	c.T.Helper()
	watcher, err := c.Client.Watch(c.Ctx, list)
	require.NoError(c.T, err)
	c.T.Cleanup(watcher.Stop)
	var mu sync.Mutex
	var seen []string
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(T); ok {
				mu.Lock()
				if text := describe(event.Type, object); text != "" && !slices.Contains(seen, text) {
					seen = append(seen, text)
				}
				mu.Unlock()
			}
		}
	}()
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen)
	}
}

// states returns the history of the agent's reports on its present spec, such as "Compliant 1.21.0".
func (c *cluster) states() func() []string {
	c.T.Helper()
	return history(c, &v1alpha1.GitOpsInstallList{}, func(_ watch.EventType, install *v1alpha1.GitOpsInstall) string {
		if install.Status.ObservedGeneration != install.Generation {
			return ""
		}
		return string(install.Status.Compliant) + " " + install.Status.InstalledVersion
	})
}
