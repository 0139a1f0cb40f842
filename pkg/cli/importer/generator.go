package importer

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/yamlfile"
)

// generator is the configuration of the PolicyGenerator plug-in for Kustomize.
type generator struct {
	header
	BindingDefaults ignored `json:"placementBindingDefaults"`
	Defaults        struct {
		policyOptions
		Namespace string `json:"namespace"`
	} `json:"policyDefaults"`
	Policies    []generatedPolicy `json:"policies"`
	SetDefaults struct {
		Placement generatedPlacement `json:"placement"`
	} `json:"policySetDefaults"`
	Sets []struct {
		Name      string             `json:"name"`
		Policies  []string           `json:"policies"`
		Placement generatedPlacement `json:"placement"`
	} `json:"policySets"`
}

// manifestOptions are inherited from the defaults by a policy, and from a policy by a manifest.
type manifestOptions struct {
	RemediationAction string             `json:"remediationAction"`
	Severity          string             `json:"severity"`
	ComplianceType    string             `json:"complianceType"`
	Prune             string             `json:"pruneObjectBehavior"`
	Namespaces        *namespaceSelector `json:"namespaceSelector"`
	ExtraDependencies []dependency       `json:"extraDependencies"`
}

type policyOptions struct {
	manifestOptions
	Disabled       *bool              `json:"disabled"`
	Dependencies   []dependency       `json:"dependencies"`
	Annotations    map[string]string  `json:"configurationPolicyAnnotations"`
	Placement      generatedPlacement `json:"placement"`
	Sets           []string           `json:"policySets"`
	Place          *bool              `json:"generatePolicyPlacement"`
	PlaceWhenInSet *bool              `json:"generatePlacementWhenInSet"`
}

type generatedPolicy struct {
	policyOptions
	Name      string `json:"name"`
	Manifests []struct {
		manifestOptions
		Path    string   `json:"path"`
		Patches []object `json:"patches"`
	} `json:"manifests"`
}

type generatedPlacement struct {
	Name             ignored `json:"name"`
	Path             string  `json:"placementPath"`
	RulePath         string  `json:"placementRulePath"`
	Existing         string  `json:"placementName"`
	ExistingRule     string  `json:"placementRuleName"`
	LabelSelector    object  `json:"labelSelector"`
	ClusterSelector  object  `json:"clusterSelector"`
	ClusterSelectors object  `json:"clusterSelectors"`
}

func (p generatedPlacement) or(fallback generatedPlacement) generatedPlacement {
	if p.Path+p.RulePath+p.Existing+p.ExistingRule == "" && len(p.LabelSelector)+len(p.ClusterSelector)+len(p.ClusterSelectors) == 0 {
		return fallback
	}
	return p
}

// firstSet returns the first list that was written, even if it is empty.
func firstSet[T any](lists ...[]T) []T {
	for _, list := range lists {
		if list != nil {
			return list
		}
	}
	return nil
}

// generation is the state of reading one generator.
type generation struct {
	*tree
	generator
	dir string
	// claimed receives the position of each document that the generator refers to.
	claimed map[yamlfile.Position]bool
}

func (t *tree) readGenerator(d found, claimed map[yamlfile.Position]bool) error {
	g := &generation{tree: t, dir: d.dir, claimed: claimed}
	if err := t.decode(originOf(d.Document), d.Value, &g.generator); err != nil {
		return err
	}
	for _, in := range g.Policies {
		key := types.NamespacedName{Namespace: cmp.Or(d.namespace, g.Defaults.Namespace, t.namespace), Name: in.Name}
		p := t.newPolicy(origin{d.Position, "Policy " + in.Name}, key)
		p.disabled = *cmp.Or(in.Disabled, g.Defaults.Disabled, new(false))
		if err := g.readManifests(p, &in); err != nil {
			return err
		}
		for _, placement := range g.placementsOf(&in) {
			if err := g.place(p, placement); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *generation) claim(p *policy, reference string) ([]found, error) {
	documents, err := g.follow(p.origin, g.dir, reference, "", nil)
	for _, d := range documents {
		g.claimed[d.Position] = true
	}
	return documents, err
}

func (g *generation) readManifests(p *policy, in *generatedPolicy) error {
	defaults := &g.Defaults
	for _, m := range in.Manifests {
		if len(m.Patches) > 0 {
			return p.errorf("the manifest %s has patches, which only Kustomize can apply: %s", m.Path, renderFirst)
		}
		t := entrySettings{
			remediation:    cmp.Or(m.RemediationAction, in.RemediationAction, defaults.RemediationAction, "inform"),
			severity:       cmp.Or(m.Severity, in.Severity, defaults.Severity, "low"),
			complianceType: cmp.Or(m.ComplianceType, in.ComplianceType, defaults.ComplianceType, "musthave"),
			namespaces:     *cmp.Or(m.Namespaces, in.Namespaces, defaults.Namespaces, &namespaceSelector{}),
			prunes:         strings.HasPrefix(cmp.Or(m.Prune, in.Prune, defaults.Prune), "Delete"),
			literal:        cmp.Or(in.Annotations[disableTemplates], defaults.Annotations[disableTemplates]) == "true",
			dependencies: slices.Concat(firstSet(in.Dependencies, defaults.Dependencies),
				firstSet(m.ExtraDependencies, in.ExtraDependencies, defaults.ExtraDependencies)),
		}
		documents, err := g.claim(p, m.Path)
		if err != nil {
			return err
		}
		for _, d := range documents {
			if err := g.readManifest(p, d, t); err != nil {
				return err
			}
		}
	}
	for _, annotations := range []map[string]string{in.Annotations, defaults.Annotations} {
		for key := range annotations {
			if key != disableTemplates {
				g.note(NotConverted, p.origin, "configurationPolicyAnnotations[%s]", key)
			}
		}
	}
	return nil
}

func (g *generation) readManifest(p *policy, d found, t entrySettings) error {
	o := originOf(d.Document)
	if raw := textAt(d.Object(), "object-templates-raw"); raw != "" {
		return g.readRaw(p, o, raw, t)
	}
	if kindOf(d.Object()).Group != policyGroup {
		p.entries = append(p.entries, &entry{origin: o, entrySettings: t, object: d.withNamespace()})
		return nil
	}
	// A manifest that is itself a template has its own remediationAction. It is enforced only if both say so.
	if !t.enforced() {
		t.parentRemediation = t.remediation
	}
	if strings.EqualFold(textAt(d.Object(), "spec", "remediationAction"), "enforce") != t.enforced() {
		g.note(Changed, o, "only one of it and its PolicyGenerator says enforce, so it counts as inform")
	}
	return g.readTemplate(p, o, d.Object(), t)
}

// placementsOf returns the placements of a policy's sets, and its own if it gets one.
func (g *generation) placementsOf(in *generatedPolicy) []generatedPlacement {
	var placements []generatedPlacement
	undeclared := slices.Clone(firstSet(in.Sets, g.Defaults.Sets))
	for _, set := range g.Sets {
		if i := slices.Index(undeclared, set.Name); i >= 0 {
			undeclared = slices.Delete(undeclared, i, i+1)
		} else if !slices.Contains(set.Policies, in.Name) {
			continue
		}
		placements = append(placements, set.Placement.or(g.SetDefaults.Placement).or(g.Defaults.Placement))
	}
	if len(undeclared) > 0 {
		placements = append(placements, g.SetDefaults.Placement.or(g.Defaults.Placement))
	}
	wanted := len(placements) == 0 || *cmp.Or(in.PlaceWhenInSet, g.Defaults.PlaceWhenInSet, new(false))
	if wanted && *cmp.Or(in.Place, g.Defaults.Place, new(true)) {
		placements = append(placements, in.Placement.or(g.Defaults.Placement))
	}
	return placements
}

func (g *generation) place(p *policy, in generatedPlacement) error {
	bind := func(kind, name string) {
		g.placementIndex.bindings = append(g.placementIndex.bindings, &binding{
			origin: p.origin, placement: reference{kind, p.key.Namespace, name}, subjects: []reference{p.reference()}, used: true,
		})
	}
	switch {
	case in.Existing != "":
		bind(placementKind.Kind, in.Existing)
	case in.ExistingRule != "":
		bind(ruleKind.Kind, in.ExistingRule)
	case in.Path+in.RulePath != "":
		documents, err := g.claim(p, cmp.Or(in.Path, in.RulePath))
		if err != nil {
			return err
		}
		if len(documents) != 1 || kindOf(documents[0].Object()) != placementKind && kindOf(documents[0].Object()) != ruleKind {
			return p.errorf("%s must hold one Placement or PlacementRule, and nothing else", cmp.Or(in.Path, in.RulePath))
		}
		d := documents[0]
		d.namespace = p.key.Namespace
		bind(kindOf(d.Object()).Kind, nameOf(d.Object()))
		return g.readPlacementObject(d)
	default:
		generated, err := g.generatePlacement(p.origin, in)
		if err != nil {
			return err
		}
		// Policies with the same selector share a placement, so the selector is its name.
		name := generated.spec.Predicates[0].RequiredClusterSelector.LabelSelector.String()
		kind := placementKind.Kind
		if generated.rule {
			kind = ruleKind.Kind
		}
		bind(kind, name)
		g.placementIndex.placements[reference{kind, p.key.Namespace, name}] = generated
	}
	return nil
}

func (g *generation) generatePlacement(o origin, in generatedPlacement) (*placement, error) {
	generated := &placement{origin: o.child("placement"), rule: len(in.ClusterSelector)+len(in.ClusterSelectors) > 0}
	var selector metav1.LabelSelector
	for _, written := range []object{in.LabelSelector, in.ClusterSelector, in.ClusterSelectors} {
		if len(written) > 0 && written["matchLabels"] == nil && written["matchExpressions"] == nil {
			written = object{"matchLabels": written}
		}
		if err := g.decode(generated.origin, written, &selector); err != nil {
			return nil, err
		}
	}
	generated.spec.Predicates = []clusterv1beta1.ClusterPredicate{{RequiredClusterSelector: clusterv1beta1.ClusterSelector{LabelSelector: selector}}}
	return generated, nil
}
