package input

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

const (
	clusterGroup = "cluster.open-cluster-management.io"
	appsGroup    = "apps.open-cluster-management.io"
)

type reference struct {
	APIGroup string `json:"apiGroup"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
}

// placer makes the placements of one generator.
type placer struct {
	*generation
	// bySelector finds a generated placement, and made tells of each placement whether it is from a file.
	bySelector map[string]reference
	made       map[reference]bool
	subjects   map[reference][]reference
}

// place emits the PolicySets, placements and bindings.
func (g *generation) place() error {
	pl := placer{g, map[string]reference{}, map[reference]bool{}, map[reference][]reference{}}
	for _, p := range g.Policies {
		for _, name := range p.Sets {
			i := slices.IndexFunc(g.Sets, func(set setConfig) bool { return set.Name == name })
			if i < 0 {
				i, g.Sets = len(g.Sets), append(g.Sets, setConfig{Name: name})
			}
			g.Sets[i].Policies = append(g.Sets[i].Policies, p.Name)
		}
		inSet := slices.ContainsFunc(g.Sets, func(set setConfig) bool { return slices.Contains(set.Policies, p.Name) })
		if on(p.PlaceWhenInSet) || on(p.Place) && !inSet {
			if err := pl.bind(reference{policyGroup, "Policy", p.Name}, p.Placement, g.Defaults.Placement.Name); err != nil {
				return err
			}
		}
	}
	for i, set := range g.Sets {
		if set.Name == "" || slices.ContainsFunc(g.Sets[:i], func(other setConfig) bool { return other.Name == set.Name }) {
			return fmt.Errorf("policySets[%d] needs a name of its own", i)
		}
		members := append([]string{}, distinct(set.Policies)...)
		if err := g.emit(policyGroup+"/v1beta1", "PolicySet", set.Name, object{"spec": object{"description": set.Description, "policies": members}}); err != nil {
			return err
		}
		if !on(cmp.Or(set.Place, g.SetDefaults.Place, new(true))) {
			continue
		}
		placement := set.Placement.or(g.SetDefaults.Placement)
		if placement.choices() == 0 && g.Defaults.Placement.choices() > 0 {
			g.doubt(fmt.Sprintf("the PolicySet %s takes no placement from policyDefaults, so the generator places it on every cluster", set.Name), members)
		}
		if err := pl.bind(reference{policyGroup, "PolicySet", set.Name}, placement, cmp.Or(g.SetDefaults.Placement.Name, g.Defaults.Placement.Name)); err != nil {
			return err
		}
	}
	return pl.emitBindings()
}

func (pl *placer) emitBindings() error {
	shared := 0
	for _, placement := range slices.SortedFunc(maps.Keys(pl.subjects), func(a, b reference) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	}) {
		subjects := pl.subjects[placement]
		name := "binding-" + subjects[0].Name
		switch {
		case pl.BindingDefaults.Name != "" && (len(subjects) > 1 || subjects[0].Kind != "Policy"):
			shared++
			name = numbered(pl.BindingDefaults.Name, shared)
		case len(subjects) > 1:
			pl.doubt("the generator refuses a shared placement without placementBindingDefaults.name", nil)
		}
		if err := pl.emit(policyV1, "PlacementBinding", name, object{"placementRef": placement, "subjects": subjects}); err != nil {
			return err
		}
	}
	return nil
}

func numbered(name string, count int) string {
	if count == 1 {
		return name
	}
	return name + strconv.Itoa(count)
}

func (pl *placer) bind(subject reference, c placementConfig, defaultName string) (err error) {
	ref := reference{clusterGroup, "Placement", c.Existing}
	if c.RulePath+c.ExistingRule != "" || len(c.ClusterSelector)+len(c.ClusterSelectors) > 0 {
		ref = reference{appsGroup, "PlacementRule", c.ExistingRule}
	}
	switch {
	case c.choices() > 1:
		err = errors.New("give only one of a selector, a path and the name of an existing placement")
	case c.Path+c.RulePath != "":
		ref, err = pl.fromFile(ref, c.Path+c.RulePath)
	case ref.Name == "":
		ref, err = pl.fromSelector(ref, c, defaultName, subject.Name)
	}
	if err != nil {
		return fmt.Errorf("the placement of %s %s: %w", subject.Kind, subject.Name, err)
	}
	pl.subjects[ref] = append(pl.subjects[ref], subject)
	return nil
}

func (pl *placer) fromFile(ref reference, path string) (reference, error) {
	documents, err := pl.read(path)
	if err != nil {
		return ref, err
	}
	i := slices.IndexFunc(documents, func(d Document) bool { return d.GroupVersionKind().Kind == ref.Kind })
	if i < 0 || textAt(documents[i].Object(), "metadata", "namespace") != pl.Defaults.Namespace {
		return ref, fmt.Errorf("%s must hold a %s in namespace %s", path, ref.Kind, pl.Defaults.Namespace)
	}
	ref.Name = textAt(documents[i].Object(), "metadata", "name")
	if fromFile, made := pl.made[ref]; !made {
		pl.made[ref], pl.out = true, append(pl.out, documents[i])
	} else if !fromFile {
		return ref, fmt.Errorf("two placements are named %s", ref.Name)
	}
	return ref, nil
}

func (pl *placer) fromSelector(ref reference, c placementConfig, defaultName, subject string) (reference, error) {
	written := object{}
	for _, fields := range []object{c.LabelSelector, c.ClusterSelector, c.ClusterSelectors} {
		maps.Copy(written, fields)
	}
	key := fmt.Sprintf("%s %#v", ref.Kind, written)
	ref.Name = cmp.Or(c.Name, "placement-"+subject)
	if c.Name == "" && defaultName != "" {
		if known, found := pl.bySelector[key]; found {
			return known, nil
		}
		ref.Name = numbered(defaultName, len(pl.bySelector)+1)
	}
	if _, made := pl.made[ref]; made {
		return ref, fmt.Errorf("two placements are named %s", ref.Name)
	}
	pl.bySelector[key], pl.made[ref] = ref, false
	labelSelector, err := toLabelSelector(written)
	if err != nil {
		return ref, err
	}
	if ref.APIGroup == appsGroup {
		return ref, pl.emit(appsGroup+"/v1", ref.Kind, ref.Name, object{"spec": object{"clusterSelector": labelSelector}})
	}
	return ref, pl.emit(clusterGroup+"/v1beta1", ref.Kind, ref.Name, object{"spec": object{
		"predicates":  []object{{"requiredClusterSelector": object{"labelSelector": labelSelector}}},
		"tolerations": []object{{"key": clusterGroup + "/unavailable", "operator": "Exists"}, {"key": clusterGroup + "/unreachable", "operator": "Exists"}},
	}})
}

// toLabelSelector accepts a label selector, or plain labels of which an empty one only has to exist.
func toLabelSelector(written object) (object, error) {
	keys := slices.Sorted(maps.Keys(written))
	if len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return key != "matchLabels" && key != "matchExpressions" }) {
		return written, nil
	}
	expressions := []object{}
	for _, key := range keys {
		switch value, isText := written[key].(string); {
		case !isText:
			return nil, fmt.Errorf("the selector's %s must be text: put it in quotes, or use only matchLabels and matchExpressions", key)
		case value == "":
			expressions = append(expressions, object{"key": key, "operator": "Exists"})
		default:
			expressions = append(expressions, object{"key": key, "operator": "In", "values": []string{value}})
		}
	}
	return object{"matchExpressions": expressions}, nil
}
