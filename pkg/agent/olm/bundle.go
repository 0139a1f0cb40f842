package olm

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

const propertiesAnnotation = "operatorframework.io/properties"

// bundle is one release of an operator, whether installed or in a plan.
type bundle struct {
	operatorversion.Release
	// pkg is empty if OLM did not say.
	pkg      string
	replaces string
	// catalog is namespace/name, for a bundle in a plan.
	catalog            string
	provides, requires []propertyValue
	// generated means that the plan would also create the bundle's Subscription, as a dependency.
	generated bool
}

// propertyList is OLM's description of a bundle. Only the package and API properties are read.
type propertyList struct {
	Properties []property `json:"properties"`
}

type property struct {
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
}

// propertyValue is a package or an API.
type propertyValue struct {
	Package string `json:"packageName"`
	Group   string `json:"group"`
	Kind    string `json:"kind"`
	Version string `json:"version"`
}

// readProperties returns the package and API properties. If they cannot be read, the bundle has no package and no
// dependencies, which can only lead to fewer approvals.
func readProperties(encoded string) []property {
	var list propertyList
	if json.Unmarshal([]byte(encoded), &list) != nil {
		return nil
	}
	return sliceutil.Filter(list.Properties, func(p property) bool {
		kind := strings.TrimSuffix(p.Type, ".required")
		return kind == "olm.package" || kind == "olm.gvk"
	})
}

func newBundle(csv, version, properties string) bundle {
	var b bundle
	for _, p := range readProperties(properties) {
		var value propertyValue
		if json.Unmarshal(p.Value, &value) != nil {
			continue
		}
		if p.Type == "olm.package" {
			b.pkg, version, value.Version = value.Package, cmp.Or(version, value.Version), ""
		}
		if strings.HasSuffix(p.Type, ".required") {
			b.requires = append(b.requires, value)
		} else {
			b.provides = append(b.provides, value)
		}
	}
	b.Release = newRelease(csv, version)
	return b
}

// newRelease takes the version from the CSV's spec if there is one, and else from its name. A rebuild suffix that only
// the name has is kept. An unreadable version is left zero, which no limits allow.
func newRelease(csv, declared string) operatorversion.Release {
	named, _ := operatorversion.FromCSV(csv)
	if declared == "" {
		return operatorversion.Release{CSV: csv, Version: named}
	}
	version, _ := operatorversion.Parse(declared)
	if named.Within(version) && named.Compare(version) > 0 {
		version = named
	}
	return operatorversion.Release{CSV: csv, Version: version}
}

// belongsTo reports whether the bundle belongs to a package. Without properties, it checks the status of the package's
// Subscription, if any, before the CSV's name, which need not start with the package.
func (b *bundle) belongsTo(pkg string, sub *operatorsv1alpha1.Subscription) bool {
	if b.pkg != "" {
		return b.pkg == pkg
	}
	if sub != nil && (sub.Status.CurrentCSV == b.CSV || sub.Status.InstalledCSV == b.CSV) {
		return true
	}
	version, found := strings.CutPrefix(b.CSV, pkg+".")
	_, err := operatorversion.Parse(version)
	return found && err == nil
}

// dependencies returns the names of the candidates that root needs, directly or through others.
func dependencies(root bundle, candidates []bundle) []string {
	var needed []string
	for wanted := slices.Clone(root.requires); len(wanted) > 0; wanted = wanted[1:] {
		for _, candidate := range candidates {
			if slices.Contains(candidate.provides, wanted[0]) && !slices.Contains(needed, candidate.CSV) {
				needed = append(needed, candidate.CSV)
				wanted = append(wanted, candidate.requires...)
			}
		}
	}
	return needed
}

// installedCSV is a ClusterServiceVersion that exists on the cluster.
type installedCSV struct {
	bundle
	object *operatorsv1alpha1.ClusterServiceVersion
}

func (i *installedCSV) succeeded() bool {
	return i.object.Status.Phase == operatorsv1alpha1.CSVPhaseSucceeded && i.object.DeletionTimestamp == nil
}

func bundleOf(csv *operatorsv1alpha1.ClusterServiceVersion) bundle {
	version := csv.Spec.Version.String()
	if version == "0.0.0" {
		version = ""
	}
	return newBundle(csv.Name, version, csv.Annotations[propertiesAnnotation])
}

// csvsOf returns the CSVs of a package, oldest first.
func csvsOf(pkg string, all []*operatorsv1alpha1.ClusterServiceVersion, sub *operatorsv1alpha1.Subscription) []*installedCSV {
	var ours []*installedCSV
	for _, csv := range all {
		if b := bundleOf(csv); !csv.IsCopied() && b.belongsTo(pkg, sub) {
			ours = append(ours, &installedCSV{b, csv})
		}
	}
	slices.SortStableFunc(ours, func(a, b *installedCSV) int { return a.Version.Compare(b.Version) })
	return ours
}

// stepManifest is the part of an InstallPlan's CSV step that the agent reads. The step contains either the CSV, or a
// reference to the ConfigMap into which its bundle was unpacked.
type stepManifest struct {
	Metadata struct {
		Annotations struct {
			Properties string `json:"operatorframework.io/properties,omitempty"`
		} `json:"annotations"`
	} `json:"metadata,omitzero"`
	Spec struct {
		Version  string `json:"version,omitempty"`
		Replaces string `json:"replaces,omitempty"`
	} `json:"spec,omitzero"`
	Replaces   string `json:"replaces,omitempty"`
	Properties string `json:"properties,omitempty"`
}

// readStep returns the zero value for a manifest that it cannot read. The bundle then replaces no CSV, and so is never
// approved as an upgrade.
func readStep(manifest string) stepManifest {
	var m stepManifest
	if json.Unmarshal([]byte(manifest), &m) != nil {
		return stepManifest{}
	}
	return m
}

// bundlesIn returns every CSV that a plan mentions anywhere.
func bundlesIn(p *operatorsv1alpha1.InstallPlan) []bundle {
	var bundles []bundle
	add := func(b bundle) {
		if !slices.ContainsFunc(bundles, func(known bundle) bool { return known.CSV == b.CSV }) {
			b.generated = slices.ContainsFunc(p.Status.Plan, func(step *operatorsv1alpha1.Step) bool {
				return step != nil && step.Resource.Kind == operatorsv1alpha1.SubscriptionKind && step.Resolving == b.CSV
			})
			bundles = append(bundles, b)
		}
	}
	for _, lookup := range p.Status.BundleLookups {
		b := newBundle(lookup.Identifier, "", lookup.Properties)
		b.replaces = lookup.Replaces
		if ref := lookup.CatalogSourceRef; ref != nil {
			b.catalog = ref.Namespace + "/" + ref.Name
		}
		add(b)
	}
	for _, step := range p.Status.Plan {
		if step == nil || step.Resource.Kind != operatorsv1alpha1.ClusterServiceVersionKind {
			continue
		}
		m := readStep(step.Resource.Manifest)
		b := newBundle(step.Resource.Name, m.Spec.Version, cmp.Or(m.Properties, m.Metadata.Annotations.Properties))
		b.replaces = cmp.Or(m.Replaces, m.Spec.Replaces)
		b.catalog = step.Resource.CatalogSourceNamespace + "/" + step.Resource.CatalogSource
		add(b)
	}
	for _, csv := range p.Spec.ClusterServiceVersionNames {
		add(newBundle(csv, "", ""))
	}
	return bundles
}
