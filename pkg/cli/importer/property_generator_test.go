package importer_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
)

// This file generates a hub and its fleet from a seed, and prints the hub as the input of import.

const gitopsPackage = "openshift-gitops-operator"

type mapping = map[string]any

// hubKey names an object of the hub.
type hubKey struct{ kind, namespace, name string }

type hubModel struct {
	policies   []*policyModel
	bindings   []bindingModel
	policySets map[hubKey][]string
	placements map[hubKey]placementModel
	// boundSets has the cluster sets that are bound to each namespace.
	boundSets map[string][]string
	fleet     []*clusterModel
	// documents is the input, in random order.
	documents []string
}

type policyModel struct {
	hubKey
	action    string
	disabled  bool
	waitsFor  string
	templates []templateModel
}

type templateModel struct {
	action, waitsFor string
	include, exclude []string
	objects          []objectModel
}

// objectModel is an object of a ConfigurationPolicy, or the Subscription that an OperatorPolicy describes.
type objectModel struct {
	kind, namespace, name, compliance string
	// fields has values by their dotted path. Those of an OperatorPolicy have the paths of a Subscription.
	fields mapping
}

type bindingModel struct {
	hubKey
	placement            hubKey
	subjects             []hubKey
	enforces, restricted bool
}

// placementModel is a Placement, or a PlacementRule, which uses only the first label selector and the number of spec.
type placementModel struct {
	spec clusterv1beta1.PlacementSpec
	// clusters are those that a PlacementRule names.
	clusters []string
}

type clusterModel struct {
	name, set      string
	labels, claims map[string]string
	taints         []clusterv1.Taint
	namespaces     []string
	// complies is the result of every check that no policy enforces.
	complies bool
}

type generator struct {
	*rand.Rand
	hubModel
	theme
	// subscription is the usual name of the Subscription.
	subscription string
}

// theme makes a few things common in one seed. Faults lie where such things meet, which an even mix seldom brings about.
type theme struct {
	kinds []string
	// These are chances in percent: of a dependency, of bindingOverrides, of a second install, and of a placement of its own.
	waits, overrides, reinstalls, apart int
}

var themes = []theme{
	{[]string{"Subscription", "ConfigMap", "ArgoCD", "ClusterRoleBinding", "Namespace"}, 10, 12, 25, 25},
	{[]string{"ArgoCD", "ConfigMap"}, 0, 5, 40, 40},
	{[]string{"ArgoCD"}, 85, 0, 0, 5},
	{[]string{"ClusterRoleBinding"}, 0, 0, 0, 10},
	{[]string{"Subscription"}, 0, 0, 10, 30},
	{[]string{"Subscription"}, 0, 50, 0, 30},
}

// pick returns one of the values. A value that is repeated is more likely.
func pick[T any](g *generator, values ...T) T { return values[g.IntN(len(values))] }

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

// rarely returns one of the values with the given chance, and otherwise the zero value.
func rarely[T any](g *generator, percent int, values ...T) (value T) {
	if g.chance(percent) {
		return pick(g, values...)
	}
	return value
}

func generate(seed uint64) *hubModel {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), hubModel: hubModel{
		policySets: map[hubKey][]string{}, placements: map[hubKey]placementModel{}, boundSets: map[string][]string{},
	}}
	g.theme, g.subscription = pick(g, themes...), pick(g, gitopsPackage, "gitops")
	count := pick(g, 1, 2, 2, 2, 2, 3)
	for i := range count {
		g.addPolicy(i, count)
	}
	for _, namespace := range []string{"one", "two"} {
		for _, set := range []string{"east", "west", "global"} {
			if g.chance(map[string]int{"east": 85, "west": 60, "global": 15}[set]) {
				g.boundSets[namespace] = append(g.boundSets[namespace], set)
				g.print("cluster.open-cluster-management.io/v1beta2", hubKey{"ManagedClusterSetBinding", namespace, set}, mapping{"spec.clusterSet": set})
			}
		}
	}
	usual := g.placement("one")
	for _, p := range g.policies {
		for range pick(g, 1, 1, 1, 1, 1, 2) {
			g.addBinding(p, usual)
		}
	}
	for i := range 12 {
		name := fmt.Sprint("c", i)
		g.fleet = append(g.fleet, &clusterModel{
			name: name, set: pick(g, "east", "west", "default"), complies: g.chance(50),
			labels: map[string]string{"name": name, "env": pick(g, "dev", "prod")}, claims: map[string]string{"cloud": pick(g, "aws", "metal")},
			taints:     rarely(g, 25, []clusterv1.Taint{{Key: "frozen", Value: pick(g, "a", "b"), Effect: clusterv1.TaintEffectNoSelect}}),
			namespaces: rarely(g, 60, operatorNamespaces, operatorNamespaces[:1]),
		})
	}
	g.Shuffle(len(g.documents), func(i, j int) { g.documents[i], g.documents[j] = g.documents[j], g.documents[i] })
	return &g.hubModel
}

var (
	operatorNamespaces = []string{"ops", "ops-2"}
	apiVersions        = map[string]string{
		"Subscription": "operators.coreos.com/v1alpha1", "ArgoCD": "argoproj.io/v1beta1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
		"ConfigMap": "v1", "Namespace": "v1", "Placement": "cluster.open-cluster-management.io/v1beta1", "PlacementRule": "apps.open-cluster-management.io/v1",
	}
)

const governanceAPI = "policy.open-cluster-management.io/v1"

func (g *generator) addPolicy(index, count int) {
	next := fmt.Sprint("p", (index+1)%count)
	dependency := func(percent int) string {
		return rarely(g, percent, "elsewhere", fmt.Sprint("p", g.IntN(count)), next, next, next, next)
	}
	p := &policyModel{
		hubKey: hubKey{"Policy", pick(g, "one", "one", "one", "one", "one", "two"), fmt.Sprint("p", index)},
		action: pick(g, "enforce", "enforce", "enforce", "Enforce", "inform", "inform", ""), disabled: g.chance(5), waitsFor: dependency(g.waits),
	}
	if index == 0 && g.chance(70) {
		p.action = "enforce"
	}
	var templates []mapping
	for i := range pick(g, 1, 1, 2) {
		t := templateModel{action: pick(g, "enforce", "enforce", "enforce", "inform", "inform", "", "", "InformOnly"), waitsFor: dependency(g.waits / 5)}
		if i == 0 && (index == 0 || g.chance(g.reinstalls)) {
			t.objects = append(t.objects, g.operator(pick(g, "Subscription", "Subscription", "OperatorPolicy"), true))
		}
		if len(t.objects) == 0 || t.objects[0].kind != "OperatorPolicy" {
			for range 1 - len(t.objects) + g.IntN(2) {
				t.objects = append(t.objects, g.object())
			}
			t.include = rarely(g, 80, []string{"ops"}, []string{"ops"}, []string{"ops-2"}, []string{"ops*"}, []string{"*"}, operatorNamespaces)
			t.exclude = rarely(g, 10, []string{"ops"}, []string{"*-2"})
		}
		p.templates = append(p.templates, t)
		templates = append(templates, nested(mapping{"objectDefinition": t.manifest(fmt.Sprint(p.name, "-", i)), "extraDependencies": dependencies(t.waitsFor)}))
	}
	g.policies = append(g.policies, p)
	g.print(governanceAPI, p.hubKey, mapping{
		"spec.remediationAction": p.action, "spec.disabled": p.disabled, "spec.dependencies": dependencies(p.waitsFor), "spec.policy-templates": templates,
	})
}

func dependencies(name string) []mapping {
	if name == "" {
		return nil
	}
	return []mapping{{"apiVersion": governanceAPI, "kind": "Policy", "name": name, "compliance": "Compliant"}}
}

func (g *generator) compliance() string {
	return pick(g, "musthave", "musthave", "musthave", "musthave", "musthave", "mustonlyhave", "mustonlyhave", "mustnothave")
}

// operator returns a whole Subscription or OperatorPolicy, or a fragment of a Subscription, which lacks the package.
func (g *generator) operator(kind string, whole bool) objectModel {
	o := objectModel{kind, cmp.Or(rarely(g, 8, "ops-2"), rarely(g, 90, "ops")), cmp.Or(rarely(g, 10, gitopsPackage, "gitops"), g.subscription), "musthave", mapping{
		"spec.name": "", "spec.channel": rarely(g, 35, "latest", "gitops-1.20"), "spec.startingCSV": rarely(g, 20, csv+"1.20.0", csv+"1.20.1"),
		"spec.installPlanApproval": rarely(g, 55, "Manual", "Manual", "Automatic"),
	}}
	if whole {
		o.fields["spec.name"] = gitopsPackage
	} else {
		o.namespace, o.fields["spec.channel"] = pick(g, o.namespace, o.namespace, ""), rarely(g, 70, "gitops-1.20")
	}
	if g.chance(20) {
		o.compliance = g.compliance()
	}
	if kind == "OperatorPolicy" {
		o.name, o.namespace = gitopsPackage, pick(g, "ops", "ops", "ops-2")
		o.compliance = strings.Replace(o.compliance, "only", "", 1)
		o.fields["spec.installPlanApproval"] = pick(g, "Manual", "Automatic")
		o.fields["versions"] = rarely(g, 70, []string{csv + "1.20.1"}, []string{csv + "1.20.0", csv + "1.20.2"}, []string{csv + "1.20.1, " + csv + "1.20.2", ""})
	}
	return o
}

func (g *generator) object() objectModel {
	o := objectModel{namespace: pick(g, "ops", "ops", "ops", "ops-2", ""), name: pick(g, "a", "a", "b"), compliance: g.compliance()}
	switch o.kind = pick(g, g.kinds...); o.kind {
	case "Subscription":
		return g.operator(o.kind, false)
	case "ConfigMap":
		o.fields = mapping{"data." + pick(g, "k", "l"): pick(g, "v", "v", "w")}
	case "ArgoCD":
		o.fields = mapping{"spec.server.host": pick(g, "v", "v", "w"), "spec.sourceNamespaces": rarely(g, 30, []string{"red"}, []string{"blue"})}
	case "ClusterRoleBinding":
		o.namespace, o.compliance = "", pick(g, o.compliance, "mustonlyhave", "mustonlyhave")
		o.fields = mapping{"roleRef.kind": "ClusterRole", "roleRef.name": "view", "subjects": []mapping{{"kind": "Group", "name": pick(g, "argocd-red", "argocd-blue")}}}
	case "Namespace":
		o.namespace, o.name = "", pick(g, operatorNamespaces...)
	}
	return o
}

func (t templateModel) manifest(name string) mapping {
	if o := t.objects[0]; o.kind == "OperatorPolicy" {
		return manifest(governanceAPI+"beta1", hubKey{o.kind, "", name}, mapping{
			"spec.remediationAction": t.action, "spec.complianceType": o.compliance, "spec.versions": o.fields["versions"],
			"spec.upgradeApproval":   strings.Replace(o.text("spec.installPlanApproval"), "Manual", "None", 1),
			"spec.subscription.name": o.name, "spec.subscription.namespace": o.namespace,
			"spec.subscription.channel": o.fields["spec.channel"], "spec.subscription.startingCSV": o.fields["spec.startingCSV"],
		})
	}
	var objects []mapping
	for _, o := range t.objects {
		objects = append(objects, mapping{"complianceType": o.compliance, "objectDefinition": manifest(apiVersions[o.kind], hubKey{o.kind, o.namespace, o.name}, o.fields)})
	}
	return manifest(governanceAPI, hubKey{"ConfigurationPolicy", "", name}, mapping{
		"spec.remediationAction": t.action, "spec.object-templates": objects, "spec.namespaceSelector.include": t.include, "spec.namespaceSelector.exclude": t.exclude,
	})
}

// addBinding mostly binds a policy to the usual placement, directly or through a set, so that policies often share their clusters.
func (g *generator) addBinding(p *policyModel, usual hubKey) {
	b := bindingModel{hubKey: hubKey{"PlacementBinding", p.namespace, fmt.Sprint("b", len(g.bindings))}, enforces: g.chance(g.overrides)}
	b.restricted = g.chance(4) || b.enforces && g.chance(50)
	if g.chance(4) {
		b.namespace = pick(g, "one", "two")
	}
	switch b.placement = (hubKey{usual.kind, b.namespace, usual.name}); {
	case g.chance(3):
		b.placement.name = "missing"
	case g.chance(g.apart) || b.placement != usual && g.chance(80):
		b.placement = g.placement(b.namespace)
	case g.chance(20):
		b.placement = g.addPlacement(usual.kind, b.namespace, g.placements[usual])
	}
	b.subjects = []hubKey{{"Policy", b.namespace, p.name}}
	if g.chance(30) {
		set := hubKey{"PolicySet", b.namespace, "set-" + b.name}
		b.subjects, g.policySets[set] = []hubKey{set}, []string{p.name, pick(g, pick(g, g.policies...).name, "missing")}
		g.print(governanceAPI+"beta1", set, mapping{"spec.policies": g.policySets[set]})
	}
	if g.chance(10) {
		b.subjects = append(b.subjects, hubKey{pick(g, "Policy", "PolicySet"), b.namespace, pick(g, g.policies...).name})
	}
	target := func(apiVersion string, key hubKey) mapping {
		group, _, _ := strings.Cut(apiVersion, "/")
		return mapping{"apiGroup": group, "kind": key.kind, "name": key.name}
	}
	var subjects []mapping
	for _, subject := range b.subjects {
		subjects = append(subjects, target(governanceAPI, subject))
	}
	g.bindings = append(g.bindings, b)
	g.print(governanceAPI, b.hubKey, mapping{
		"placementRef": target(apiVersions[b.placement.kind], b.placement), "subjects": subjects,
		"subFilter": map[bool]string{true: "restricted"}[b.restricted], "bindingOverrides.remediationAction": map[bool]string{true: "enforce"}[b.enforces],
	})
}

func (g *generator) placement(namespace string) hubKey {
	var p placementModel
	p.spec.NumberOfClusters = rarely(g, 7, new(int32(1)), new(int32(2)))
	predicate := func() (predicate clusterv1beta1.ClusterPredicate) {
		predicate.RequiredClusterSelector.LabelSelector = rarely(g, 75,
			metav1.LabelSelector{MatchLabels: map[string]string{"env": pick(g, "dev", "prod")}},
			metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "env", Operator: pick[metav1.LabelSelectorOperator](g, "In", "NotIn"), Values: []string{"prod"}}}})
		predicate.RequiredClusterSelector.ClaimSelector.MatchExpressions = rarely(g, 25, []metav1.LabelSelectorRequirement{{Key: "cloud", Operator: "In", Values: []string{"aws"}}})
		return predicate
	}
	if g.chance(30) {
		p.spec.Predicates, p.clusters = append(p.spec.Predicates, predicate()), rarely(g, 25, []string{"c0", "c1", "c2"})
		return g.addPlacement("PlacementRule", namespace, p)
	}
	for range pick(g, 0, 1, 1, 2) {
		p.spec.Predicates = append(p.spec.Predicates, predicate())
	}
	p.spec.ClusterSets = rarely(g, 70, []string{"east"}, []string{"west"}, []string{"east", "west"}, []string{"east", "west"}, []string{"global"})
	p.spec.Tolerations = rarely(g, 40, []clusterv1beta1.Toleration{pick(g,
		clusterv1beta1.Toleration{Key: "frozen", Operator: "Exists"}, clusterv1beta1.Toleration{Key: "frozen", Operator: "Equal", Value: "a"},
		clusterv1beta1.Toleration{Key: clusterv1.ManagedClusterTaintUnreachable, Operator: "Exists"})})
	return g.addPlacement("Placement", namespace, p)
}

func (g *generator) addPlacement(kind, namespace string, p placementModel) hubKey {
	key := hubKey{kind, namespace, fmt.Sprint("x", len(g.placements))}
	fields := mapping{"spec.clusterSets": p.spec.ClusterSets, "spec.predicates": p.spec.Predicates, "spec.tolerations": p.spec.Tolerations, "spec.numberOfClusters": p.spec.NumberOfClusters}
	if kind == "PlacementRule" {
		var clusters []mapping
		for _, name := range p.clusters {
			clusters = append(clusters, mapping{"name": name})
		}
		fields = mapping{"spec.clusterSelector": p.spec.Predicates[0].RequiredClusterSelector.LabelSelector, "spec.clusters": clusters, "spec.clusterReplicas": p.spec.NumberOfClusters}
	}
	g.placements[key] = p
	g.print(apiVersions[kind], key, fields)
	return key
}

func (g *generator) print(apiVersion string, key hubKey, fields mapping) {
	g.documents = append(g.documents, "---\n"+encoded(manifest(apiVersion, key, fields))+"\n")
}

func manifest(apiVersion string, key hubKey, fields mapping) mapping {
	object := nested(fields)
	object["apiVersion"], object["kind"], object["metadata"] = apiVersion, key.kind, nested(mapping{"name": key.name, "namespace": key.namespace})
	return object
}

// nested turns values by their dotted path into an object, without those that are not set.
func nested(fields mapping) mapping {
	object := mapping{}
	for path, value := range fields {
		var plain any
		must(json.Unmarshal([]byte(encoded(value)), &plain))
		if plain != nil && plain != "" {
			must(unstructured.SetNestedField(object, plain, strings.Split(path, ".")...))
		}
	}
	return object
}

func encoded(value any) string {
	text, err := json.Marshal(value)
	must(err)
	return string(text)
}

// must is for errors that only a mistake in the test can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
