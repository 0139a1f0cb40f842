package olm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/release"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	minIndexAge = 2 * time.Second
	maxIndexAge = 10 * time.Minute
)

// connectedAt is when OLM's connection to a catalog last changed. New content means a new pod, and
// so a new connection.
func connectedAt(catalog *operatorsv1alpha1.CatalogSource) time.Time {
	if state := catalog.Status.GRPCConnectionState; state != nil && !state.LastConnectTime.IsZero() {
		return state.LastConnectTime.Time
	}
	return catalog.CreationTimestamp.Time
}

func connected(catalog *operatorsv1alpha1.CatalogSource) bool {
	if catalog == nil || catalog.Status.GRPCConnectionState == nil {
		return false
	}
	state := catalog.Status.GRPCConnectionState.LastObservedState
	return state == "READY" || state == "IDLE"
}

// CatalogEpoch returns a value that changes whenever the content of a catalog may have.
func CatalogEpoch(catalogs []*operatorsv1alpha1.CatalogSource) string {
	var epoch strings.Builder
	for _, catalog := range catalogs {
		if connected(catalog) {
			fmt.Fprintln(&epoch, name(catalog), catalog.Generation, connectedAt(catalog).Unix())
		}
	}
	return epoch.String()
}

// IndexExpiry returns how long an index that is read now holds. OLM's package server lags behind
// the catalogs, so that is briefly after one has changed, and longer as time passes.
func IndexExpiry(catalogs []*operatorsv1alpha1.CatalogSource, now time.Time) time.Time {
	age := maxIndexAge
	for _, catalog := range catalogs {
		age = min(age, now.Sub(connectedAt(catalog))/2)
	}
	return now.Add(max(age, minIndexAge))
}

// index returns the snapshot's index, and asks for it if it has not been read.
func (s *situation) index() *Index {
	if s.Index == nil {
		s.out.NeedsIndex = true
		return &Index{}
	}
	s.out.Recheck(s.Index.Expires)
	return s.Index
}

func catalogName(spec *operatorsv1alpha1.SubscriptionSpec) string {
	return spec.CatalogSourceNamespace + "/" + spec.CatalogSource
}

func sourceName(p *foreign.PackageManifest) string {
	return p.Status.CatalogSourceNamespace + "/" + p.Status.CatalogSource
}

// catalog returns the CatalogSource that a Subscription names, or nil.
func (s *situation) catalog(spec *operatorsv1alpha1.SubscriptionSpec) *operatorsv1alpha1.CatalogSource {
	return find(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return name(c) == catalogName(spec) })
}

// chooseCatalog fills in a Subscription's source and, for a new one, its channel. It reports false
// if a new Subscription has nowhere to point yet.
func (s *situation) chooseCatalog(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	isNew := spec.CatalogSource == ""
	spec.CatalogSourceNamespace = cmp.Or(s.op.SourceNamespace, spec.CatalogSourceNamespace, v1alpha1.DefaultSourceNamespace)
	spec.CatalogSource = cmp.Or(s.op.Source, spec.CatalogSource, v1alpha1.DefaultSource)
	if s.op.SourceNamespace == "" && (isNew || s.op.Source != "") && s.catalog(spec) == nil {
		if namesakes := filter(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return c.Name == spec.CatalogSource }); len(namesakes) == 1 {
			spec.CatalogSourceNamespace = namesakes[0].Namespace
		}
	}
	if !isNew {
		return true
	}
	// While the preferred catalog is down, another that has the package is no stand-in for it.
	if preferred := s.catalog(spec); !s.index().Available || preferred != nil && !connected(preferred) {
		return s.usable(spec)
	}

	offers := filter(s.Index.Packages, func(p *foreign.PackageManifest) bool {
		return (s.op.Source == "" || s.op.Source == p.Status.CatalogSource) &&
			(s.op.SourceNamespace == "" || s.op.SourceNamespace == p.Status.CatalogSourceNamespace)
	})
	if preferred := find(offers, func(p *foreign.PackageManifest) bool { return sourceName(p) == catalogName(spec) }); preferred != nil {
		offers = []*foreign.PackageManifest{preferred}
	}
	switch {
	case len(offers) == 1:
		spec.CatalogSourceNamespace, spec.CatalogSource = offers[0].Status.CatalogSourceNamespace, offers[0].Status.CatalogSource
		spec.Channel = cmp.Or(spec.Channel, offers[0].Status.DefaultChannel)
		return true
	case len(offers) > 1:
		sources := make([]string, len(offers))
		for i, offer := range offers {
			sources[i] = sourceName(offer)
		}
		s.report(operatorReady, plan.Blocked, v1alpha1.ReasonAmbiguousCatalog,
			"package %s is in catalogs %s; choose one with operator.source and operator.sourceNamespace", s.pkg, text.List(sources))
	case s.op.Source == "" || s.usable(spec):
		where := "any catalog"
		if s.op.Source != "" {
			where = "catalog " + catalogName(spec)
		}
		s.report(operatorReady, plan.Failing, v1alpha1.ReasonPackageNotFound,
			"package %s is not in %s that namespace %s can use; check operator.package and operator.source, or mirror the package", s.pkg, where, s.Home)
	}
	return false
}

// usable reports whether OLM can reach a catalog, and says why not.
func (s *situation) usable(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	// A running operator needs its catalog only for upgrades.
	outage := plan.Held
	if s.sub == nil || len(s.csvs) == 0 {
		outage = plan.Failing
	}
	switch catalog := s.catalog(spec); {
	case catalog == nil:
		s.report(catalogReady, plan.Failing, v1alpha1.ReasonCatalogNotFound,
			"CatalogSource %s does not exist; create it, or set operator.source and operator.sourceNamespace", catalogName(spec))
	case !connected(catalog):
		s.report(catalogReady, outage, v1alpha1.ReasonCatalogUnavailable,
			"OLM cannot reach CatalogSource %s, so it can offer nothing; check the catalog's pod and image", catalogName(spec))
	default:
		s.report(catalogReady, plan.Met, v1alpha1.ReasonCatalogConnected, "OLM is connected to CatalogSource %s", catalogName(spec))
		return true
	}
	return false
}

func (s *situation) reportCatalog() {
	if s.sub != nil {
		s.usable(s.sub.Spec)
	}
}

// releases lists a Subscription's channel. It reports false if that cannot be done.
func (s *situation) releases(spec *operatorsv1alpha1.SubscriptionSpec) ([]release.Release, bool) {
	manifest := find(s.index().Packages, func(p *foreign.PackageManifest) bool { return sourceName(p) == catalogName(spec) })
	if manifest == nil {
		return nil, false
	}
	i := slices.IndexFunc(manifest.Status.Channels, func(c foreign.PackageChannel) bool {
		return c.Name == cmp.Or(spec.Channel, manifest.Status.DefaultChannel)
	})
	if i < 0 {
		return nil, true
	}
	var releases []release.Release
	for _, entry := range manifest.Status.Channels[i].Entries {
		releases = append(releases, newRelease(entry.Name, entry.Version))
	}
	return releases, len(releases) > 0
}
