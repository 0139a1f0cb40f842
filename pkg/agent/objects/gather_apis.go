package objects

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// apiCache caches how the cluster serves the allowed kinds. Discovery cannot be watched, so it is repeated when the
// CRD of an allowed kind changes, or when a spec that has items does. A RESTMapper would repeat it on every pass for a
// kind that is missing, and never notice that a kind has gone.
type apiCache struct {
	key     string
	changed time.Time
	// lagging is true while discovery may not show a new CRD yet.
	lagging bool
	apis    map[schema.GroupKind]API
	// errs has the kinds whose API group could not be discovered.
	errs map[schema.GroupKind]error
}

func crdName(kind kinds.Kind) string { return kind.Resource + "." + kind.Group }

func (c *apiCache) refresh(server discovery.ServerResourcesInterface, p *pass.State, allowed kinds.List, items []Item) {
	var key strings.Builder
	if len(items) > 0 {
		fmt.Fprintln(&key, p.Install.UID, p.Install.Generation)
	}
	for _, crd := range p.CRDs {
		if slices.ContainsFunc(allowed, func(kind kinds.Kind) bool { return crdName(kind) == crd.Name }) {
			fmt.Fprintln(&key, crd.Name, crd.ResourceVersion)
		}
	}
	if c.apis == nil || c.key != key.String() {
		c.key, c.changed = key.String(), p.Now
	} else if !c.lagging && len(c.errs) == 0 {
		return
	}

	groups, lists, err := server.ServerGroupsAndResources()
	before := c.apis
	c.apis, c.errs, c.lagging = map[schema.GroupKind]API{}, map[schema.GroupKind]error{}, false
	for _, kind := range allowed {
		custom := p.HasCRD(crdName(kind))
		if !custom && before[kind.GroupKind].Custom {
			c.apis[kind.GroupKind] = API{Custom: true} // The CRD is gone, but discovery may still show it.
			continue
		}
		api := served(kind.GroupKind, groups, lists)
		api.Custom = custom
		c.apis[kind.GroupKind] = api
		if failure := groupFailure(err, kind.Group); failure != nil && len(api.Versions) == 0 {
			c.errs[kind.GroupKind] = fmt.Errorf("discovering kind %s: %w", kind.GroupKind, failure)
		}
		lags := len(api.Versions) == 0 || slices.ContainsFunc(items, func(item Item) bool {
			wanted := item.Manifest.GroupVersionKind()
			return wanted.GroupKind() == kind.GroupKind && !slices.Contains(api.Versions, wanted.Version)
		})
		c.lagging = c.lagging || custom && lags && p.Now.Sub(c.changed) < pass.NewCRDGrace
	}
}

// groupFailure returns the part of a discovery's error that is about a group.
func groupFailure(err error, group string) error {
	partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err)
	if !ok {
		return err
	}
	for version := range partial.Groups {
		if version.Group == group {
			return fmt.Errorf("the API of group %s does not answer", group)
		}
	}
	return nil
}

func served(kind schema.GroupKind, groups []*metav1.APIGroup, lists []*metav1.APIResourceList) (api API) {
	g := slices.IndexFunc(groups, func(group *metav1.APIGroup) bool { return group.Name == kind.Group })
	if g < 0 {
		return api
	}
	// A group lists its versions in order of preference.
	for _, version := range groups[g].Versions {
		l := slices.IndexFunc(lists, func(list *metav1.APIResourceList) bool { return list.GroupVersion == version.GroupVersion })
		if l < 0 {
			continue
		}
		for _, resource := range lists[l].APIResources {
			if resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/") {
				api.Versions, api.Namespaced = append(api.Versions, version.Version), resource.Namespaced
			}
		}
	}
	return api
}
