// Package watch implements [read.Reader] with informers that start on the first read, and stop when they are no longer
// read. What the agent must watch depends on the policy and on the operator's namespace, so a cache that is configured
// at start-up would have to contain the whole cluster.
package watch

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

// reader is the [read.Reader] of a Set.
type reader struct {
	set  *Set
	live bool
	wide bool
}

func (r reader) Cached() read.Reader { return r.set.Cached() }

func (r reader) Live() read.Reader { return r.set.Live() }

func (r reader) IsLive() bool { return r.live }

func (r reader) Wide() read.Reader {
	r.wide = true
	return r
}

func (r reader) Objects(ctx context.Context, prototype read.Object, q read.Query) ([]read.Object, error) {
	list := r.set.cached
	if r.live {
		list = r.set.fetch
	} else if r.wide {
		list = r.set.filtered
	}
	objects, err := list(ctx, prototype, q)
	slices.SortFunc(objects, func(a, b read.Object) int {
		if a.GetNamespace() == b.GetNamespace() {
			return strings.Compare(a.GetName(), b.GetName())
		}
		return strings.Compare(client.ObjectKeyFromObject(a).String(), client.ObjectKeyFromObject(b).String())
	})
	return objects, err
}
