package olm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// globalCatalogNamespaces contain the catalogs that every namespace can use, on OpenShift and on plain OLM.
var globalCatalogNamespaces = []string{v1alpha1.DefaultSourceNamespace, "olm"}

// connectedAt returns the catalog's last connect time. OLM keeps one such time for all catalogs, so a new value means
// only that this catalog may have changed.
func connectedAt(catalog *operatorsv1alpha1.CatalogSource) time.Time {
	if state := catalog.Status.GRPCConnectionState; state != nil && !state.LastConnectTime.IsZero() {
		return state.LastConnectTime.Time
	}
	return catalog.CreationTimestamp.Time
}

// catalogDown reports whether OLM cannot reach a catalog. A healthy connection goes through IDLE and CONNECTING about
// every half hour.
func catalogDown(catalog *operatorsv1alpha1.CatalogSource) bool {
	return catalog == nil || catalog.Status.GRPCConnectionState == nil ||
		!slices.Contains([]string{"READY", "IDLE", "CONNECTING"}, catalog.Status.GRPCConnectionState.LastObservedState)
}

// CatalogEpoch returns a value that changes whenever the content of a catalog may have. It tells
// when to read the [Index] again.
func CatalogEpoch(catalogs []*operatorsv1alpha1.CatalogSource) string {
	var epoch strings.Builder
	for _, catalog := range catalogs {
		if !catalogDown(catalog) {
			fmt.Fprintln(&epoch, name(catalog), catalog.Generation, connectedAt(catalog).Unix())
		}
	}
	return epoch.String()
}

func catalogName(spec *operatorsv1alpha1.SubscriptionSpec) string {
	return spec.CatalogSourceNamespace + "/" + spec.CatalogSource
}

// catalog returns the CatalogSource that a Subscription names, or nil.
func (s *decider) catalog(spec *operatorsv1alpha1.SubscriptionSpec) *operatorsv1alpha1.CatalogSource {
	return find(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return name(c) == catalogName(spec) })
}

// chooseCatalog fills in a Subscription's source and, for a new Subscription, its channel. It reports false if no
// catalog can be chosen for a new one yet.
func (s *decider) chooseCatalog(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	isNew := spec.CatalogSource == ""
	spec.CatalogSourceNamespace = cmp.Or(s.op.SourceNamespace, spec.CatalogSourceNamespace, v1alpha1.DefaultSourceNamespace)
	spec.CatalogSource = cmp.Or(s.op.Source, spec.CatalogSource, v1alpha1.DefaultSource)
	if s.op.SourceNamespace == "" && (isNew || s.op.Source != "") && s.catalog(spec) == nil {
		if sameName := sliceutil.Filter(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool { return c.Name == spec.CatalogSource }); len(sameName) == 1 {
			spec.CatalogSourceNamespace = sameName[0].Namespace
		}
	}
	if !isNew {
		return true
	}
	// While the preferred catalog is down or starting, do not fall back to another catalog that has the package.
	if preferred := s.catalog(spec); !s.Index.Available || preferred != nil && catalogDown(preferred) {
		return s.checkCatalog(spec)
	} else if preferred != nil && s.packageOf(spec) == nil && preferred.Status.GRPCConnectionState.LastObservedState == "CONNECTING" {
		s.report(catalogReady, action.Failing, v1alpha1.ReasonCatalogUnavailable, "OLM is still connecting to CatalogSource %s", catalogName(spec))
		return false
	}

	offers := sliceutil.Filter(s.Index.Packages, func(p *Package) bool {
		return (s.op.Source == "" || s.op.Source == p.Catalog) && (s.op.SourceNamespace == "" || s.op.SourceNamespace == p.CatalogNamespace)
	})
	if preferred := s.packageOf(spec); preferred != nil {
		offers = []*Package{preferred}
	}
	switch {
	case len(offers) == 1:
		spec.CatalogSourceNamespace, spec.CatalogSource = offers[0].CatalogNamespace, offers[0].Catalog
		spec.Channel = cmp.Or(spec.Channel, offers[0].DefaultChannel)
		return true
	case len(offers) > 1:
		sources := make([]string, len(offers))
		for i, offer := range offers {
			sources[i] = offer.source()
		}
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonAmbiguousCatalog,
			"package %s is in catalogs %s; choose one with operator.source and operator.sourceNamespace", s.pkg, text.List(sources))
	case s.op.Source == "":
		s.reportMissingPackage("any catalog")
	case s.checkCatalog(spec):
		s.reportMissingPackage("catalog " + catalogName(spec))
	}
	return false
}

func (s *decider) reportMissingPackage(where string) {
	s.report(operatorReady, action.Failing, v1alpha1.ReasonPackageNotFound,
		"package %s is not in %s that namespace %s can use; check operator.package and operator.source, or mirror the package", s.pkg, where, s.OperatorNamespace)
}

// checkCatalog reports whether OLM can reach a Subscription's catalog, and sets CatalogReady.
func (s *decider) checkCatalog(spec *operatorsv1alpha1.SubscriptionSpec) bool {
	switch catalog := s.catalog(spec); {
	case catalog == nil:
		s.report(catalogReady, action.Failing, v1alpha1.ReasonCatalogNotFound,
			"CatalogSource %s does not exist; create it, or set operator.source and operator.sourceNamespace", catalogName(spec))
	case catalogDown(catalog):
		s.report(catalogReady, s.outageOutcome(), v1alpha1.ReasonCatalogUnavailable,
			"OLM cannot reach CatalogSource %s, so it can offer nothing; check the catalog's pod and image", catalogName(spec))
	default:
		s.report(catalogReady, action.Met, v1alpha1.ReasonCatalogConnected, "OLM is connected to CatalogSource %s", catalogName(spec))
		return true
	}
	return false
}

// outageOutcome is the severity of a catalog being down. An installed operator needs the catalog only for upgrades.
func (s *decider) outageOutcome() action.Outcome {
	if s.sub == nil || len(s.csvs) == 0 {
		return action.Failing
	}
	return action.Deferred
}

// catalogsDown returns the catalogs that the operator's namespace uses and that OLM cannot reach. OLM reads them all
// for each resolution, so any one of them can make it fail.
func (s *decider) catalogsDown() []*operatorsv1alpha1.CatalogSource {
	return sliceutil.Filter(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool {
		return catalogDown(c) && (c.Namespace == s.OperatorNamespace || slices.Contains(globalCatalogNamespaces, c.Namespace) || slices.Contains(s.failure.catalogs, c))
	})
}

// catalogOutage reports whether OLM is known to be unable to resolve, because a catalog is down.
func (s *decider) catalogOutage() bool {
	return catalogDown(s.catalog(s.sub.Spec)) || slices.ContainsFunc(s.failure.catalogs, catalogDown)
}

func (s *decider) reportCatalogs() {
	if s.sub == nil || !s.checkCatalog(s.sub.Spec) {
		return
	}
	if others := s.catalogsDown(); len(others) > 0 {
		outcome := action.Deferred
		if s.catalogOutage() {
			outcome = s.outageOutcome()
		}
		s.report(catalogReady, outcome, v1alpha1.ReasonCatalogUnavailable,
			"OLM cannot reach CatalogSource %s, and plans no install or upgrade while any catalog is down; repair or delete it", text.List(names(others)))
	}
}
