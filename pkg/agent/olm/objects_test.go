package olm_test

import (
	"fmt"
	"strings"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	ops "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	gitops      = v1alpha1.DefaultPackage
	home        = v1alpha1.DefaultOperatorNamespace
	redhat      = v1alpha1.DefaultSource
	marketplace = v1alpha1.DefaultSourceNamespace
	mirror      = "mirror"
	unrelated   = "certified-operators"
	neighbour   = "pipelines"
	library     = "library"
	patience    = 10 * time.Minute

	propertiesKey = "operatorframework.io/properties"
)

var epoch = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

// rel is a release. Its rank orders it without any parsing: 1423 is the third rebuild of 1.14.2.
type rel struct {
	pkg  string
	rank int
	// prefix starts the CSV's name, if the package does not.
	prefix string
	// broken never becomes ready, and needy depends on the library.
	broken, needy bool
}

func (r rel) base() string { return fmt.Sprintf("1.%d.%d", r.rank/100, r.rank/10%10) }

func (r rel) version(separator string) string {
	if r.rank%10 == 0 {
		return r.base()
	}
	return fmt.Sprintf("%s%s0.%d.p", r.base(), separator, 1746016850+r.rank%10)
}

func (r rel) csv() string {
	if r.prefix != "" {
		return r.prefix + ".v" + r.version("-")
	}
	return r.pkg + ".v" + r.version("-")
}

func (r rel) properties() string {
	list := fmt.Sprintf(`{"type":"olm.package","value":{"packageName":%q,"version":%q}},{"type":"olm.maxOpenShiftVersion","value":"4.20"}`, r.pkg, r.version("+"))
	if r.needy {
		list += `,{"type":"olm.package.required","value":{"packageName":"` + library + `","versionRange":">=1.0.0"}}`
	}
	return `{"properties":[` + list + `]}`
}

// change is one CSV of a plan.
type change struct {
	rel
	replaces, source, channel string
	// generated also creates the Subscription, as for a dependency.
	generated bool
}

// planForm is how a plan describes its bundles.
type planForm int

const (
	// inline steps hold the manifests.
	inline planForm = iota
	// lookups have no steps yet.
	lookups
	// unpacked has lookups, and steps that point at ConfigMaps.
	unpacked
	// referenced has only those steps.
	referenced
	planForms
)

func objectMeta(name string, created time.Time) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: home, Name: name, UID: types.UID(name), Generation: 1, CreationTimestamp: metav1.NewTime(created)}
}

func newCSV(r rel, phase ops.ClusterServiceVersionPhase, created time.Time) *ops.ClusterServiceVersion {
	csv := &ops.ClusterServiceVersion{ObjectMeta: objectMeta(r.csv(), created)}
	csv.Annotations = map[string]string{propertiesKey: r.properties(), "alm-examples": "[]"}
	if err := csv.Spec.Version.UnmarshalJSON([]byte(`"` + r.version("+") + `"`)); err != nil {
		panic(err)
	}
	csv.Status.Phase = phase
	return csv
}

func newSubscription(pkg, channel string, approval ops.Approval, created time.Time) *ops.Subscription {
	return &ops.Subscription{ObjectMeta: objectMeta(pkg, created), Spec: &ops.SubscriptionSpec{
		Package: pkg, Channel: channel, CatalogSource: redhat, CatalogSourceNamespace: marketplace, InstallPlanApproval: approval,
	}}
}

func newGroup(created time.Time) *operatorsv1.OperatorGroup {
	return &operatorsv1.OperatorGroup{ObjectMeta: objectMeta("global", created)}
}

func newCatalog(name string, connected time.Time) *ops.CatalogSource {
	catalog := &ops.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: marketplace, Name: name}}
	catalog.Status.GRPCConnectionState = &ops.GRPCConnectionState{LastObservedState: "READY", LastConnectTime: metav1.NewTime(connected)}
	return catalog
}

func newPlan(name string, generation int, form planForm, changes []change, owners []*ops.Subscription, created time.Time) *ops.InstallPlan {
	p := &ops.InstallPlan{ObjectMeta: objectMeta(name, created)}
	p.Spec.Generation, p.Spec.Approval, p.Status.Phase = generation, ops.ApprovalManual, ops.InstallPlanPhaseRequiresApproval
	for _, sub := range owners {
		p.OwnerReferences = append(p.OwnerReferences, metav1.OwnerReference{Kind: ops.SubscriptionKind, Name: sub.Name, UID: sub.UID})
	}
	for _, c := range changes {
		step := func(kind, name, manifest string) {
			p.Status.Plan = append(p.Status.Plan, &ops.Step{Resolving: c.csv(), Resource: ops.StepResource{
				Kind: kind, Name: name, Manifest: manifest, CatalogSource: c.source, CatalogSourceNamespace: marketplace,
			}})
		}
		if form == lookups || form == unpacked {
			p.Status.BundleLookups = append(p.Status.BundleLookups, ops.BundleLookup{
				Identifier: c.csv(), Replaces: c.replaces, Properties: c.properties(),
				CatalogSourceRef: &corev1.ObjectReference{Namespace: marketplace, Name: c.source},
			})
		}
		if form != lookups {
			manifest := fmt.Sprintf(`{"kind":"ConfigMap","replaces":%q,"properties":%q}`, c.replaces, c.properties())
			if form == inline {
				manifest = fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}},"spec":{"version":%q,"replaces":%q}}`,
					propertiesKey, c.properties(), c.version("+"), c.replaces)
			}
			p.Spec.ClusterServiceVersionNames = append(p.Spec.ClusterServiceVersionNames, c.csv())
			step(ops.ClusterServiceVersionKind, c.csv(), manifest)
			step("CustomResourceDefinition", strings.ToLower(c.pkg)+".example.com", "{}")
		}
		if c.generated {
			step(ops.SubscriptionKind, c.pkg, "{}")
		}
	}
	return p
}

func setCondition(status *ops.SubscriptionStatus, condition ops.SubscriptionConditionType, message string) {
	status.SetCondition(ops.SubscriptionCondition{Type: condition, Status: corev1.ConditionTrue, Message: message})
}
