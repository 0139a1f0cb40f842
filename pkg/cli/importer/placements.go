package importer

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
)

var (
	bindingKind   = schema.GroupKind{Group: policyGroup, Kind: "PlacementBinding"}
	policySetKind = schema.GroupKind{Group: policyGroup, Kind: "PolicySet"}
	placementKind = schema.GroupKind{Group: clusterv1beta1.GroupName, Kind: "Placement"}
	ruleKind      = schema.GroupKind{Group: "apps.open-cluster-management.io", Kind: "PlacementRule"}
)

func isPlacementKind(kind schema.GroupKind) bool {
	return slices.Contains([]schema.GroupKind{bindingKind, policySetKind, placementKind, ruleKind}, kind)
}

// placementIndex has the input's placements, policy sets and bindings.
type placementIndex struct {
	bindings   []*binding
	placements map[reference]*placement
	sets       map[reference]*policySet
}

func newPlacementIndex() placementIndex {
	return placementIndex{placements: map[reference]*placement{}, sets: map[reference]*policySet{}}
}

type reference struct{ kind, namespace, name string }

func (p *policy) reference() reference {
	return reference{policyKind.Kind, p.key.Namespace, p.key.Name}
}

type binding struct {
	origin
	placement reference
	subjects  []reference
	used      bool
}

type policySet struct {
	origin
	policies []string
	used     bool
}

// placement is a Placement, or a PlacementRule converted to one.
type placement struct {
	origin
	spec clusterv1beta1.PlacementSpec
	rule bool
	// wider says why spec may select clusters that the original does not.
	wider string
	used  bool
}

// of returns the placements that a policy is bound to, sorted.
func (pl *placementIndex) of(p *policy) []reference {
	var placements []reference
	for _, b := range pl.bindings {
		if len(pl.subjectsFor(b, p)) > 0 {
			placements = append(placements, b.placement)
		}
	}
	slices.SortFunc(placements, func(a, b reference) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) })
	return slices.Compact(placements)
}

// subjectsFor returns the subjects of a binding that are the policy, or a set that has it.
func (pl *placementIndex) subjectsFor(b *binding, p *policy) []reference {
	return slices.DeleteFunc(slices.Clone(b.subjects), func(subject reference) bool {
		set := pl.sets[subject]
		inSet := set != nil && subject.namespace == p.key.Namespace && slices.Contains(set.policies, p.key.Name)
		return subject != p.reference() && !inSet
	})
}

// use marks the bindings and sets through which a policy is placed as converted.
func (pl *placementIndex) use(p *policy) {
	for _, b := range pl.bindings {
		for _, subject := range pl.subjectsFor(b, p) {
			b.used = true
			if set := pl.sets[subject]; set != nil {
				set.used = true
			}
		}
	}
}

func (im *importer) noteUnusedPlacementObjects() {
	unused := func(o origin, used bool) {
		if !used {
			im.note(NotConverted, o, "it places no policy that was converted and attached")
		}
	}
	for _, b := range im.placementIndex.bindings {
		unused(b.origin, b.used)
	}
	for _, p := range im.placementIndex.placements {
		unused(p.origin, p.used)
	}
	for _, set := range im.placementIndex.sets {
		unused(set.origin, set.used)
	}
}

func (im *importer) readPlacementObject(d found) error {
	o, key, kind := originOf(d.Document), im.keyOf(d), kindOf(d.Object())
	self := reference{kind.Kind, key.Namespace, key.Name}
	if known := im.placementIndex.placements[self]; known != nil && known.at != o.at {
		return o.errorf("it repeats that of %s: rename one, or import them apart", known.at)
	}
	switch kind {
	case bindingKind:
		return im.readBinding(o, key.Namespace, d.Value)
	case ruleKind:
		return im.readRule(o, self, d.Value)
	case policySetKind:
		var in struct {
			header
			Spec struct {
				Policies []string `json:"policies"`
			} `json:"spec"`
		}
		err := im.decode(o, d.Value, &in)
		im.placementIndex.sets[self] = &policySet{origin: o, policies: in.Spec.Policies}
		return err
	default:
		var in struct {
			header
			Spec clusterv1beta1.PlacementSpec `json:"spec"`
		}
		err := im.decode(o, d.Value, &in)
		im.placementIndex.placements[self] = &placement{origin: o, spec: in.Spec}
		return err
	}
}

func (im *importer) readBinding(o origin, namespace string, value any) error {
	type target struct {
		APIGroup ignored `json:"apiGroup"`
		Kind     string  `json:"kind"`
		Name     string  `json:"name"`
	}
	var in struct {
		header
		Placement target   `json:"placementRef"`
		Subjects  []target `json:"subjects"`
		SubFilter string   `json:"subFilter"`
	}
	if err := im.decode(o, value, &in); err != nil {
		return err
	}
	if in.SubFilter != "" {
		im.note(NotConverted, o, "with a subFilter it only overrides the action on clusters that other bindings select")
		return nil
	}
	b := &binding{origin: o, placement: reference{in.Placement.Kind, namespace, in.Placement.Name}}
	for _, subject := range in.Subjects {
		b.subjects = append(b.subjects, reference{subject.Kind, namespace, subject.Name})
	}
	im.placementIndex.bindings = append(im.placementIndex.bindings, b)
	return nil
}

func (im *importer) readRule(o origin, self reference, value any) error {
	var in struct {
		header
		Spec struct {
			Selector metav1.LabelSelector `json:"clusterSelector"`
			Replicas *int32               `json:"clusterReplicas"`
			Clusters []struct {
				Name string `json:"name"`
			} `json:"clusters"`
			Conditions []struct {
				Type   string `json:"type"`
				Status string `json:"status"`
			} `json:"clusterConditions"`
		} `json:"spec"`
	}
	if err := im.decode(o, value, &in); err != nil {
		return err
	}
	p := &placement{origin: o, rule: true}
	selector := in.Spec.Selector
	if len(in.Spec.Clusters) > 0 {
		// A PlacementRule, too, finds the clusters that it names by this label.
		named := metav1.LabelSelectorRequirement{Key: "name", Operator: metav1.LabelSelectorOpIn}
		for _, cluster := range in.Spec.Clusters {
			named.Values = append(named.Values, cluster.Name)
		}
		selector.MatchExpressions = append(selector.MatchExpressions, named)
	}
	for _, condition := range in.Spec.Conditions {
		im.note(NotConverted, o, "spec.clusterConditions: a cluster must keep the add-on while it is offline")
		if condition.Type != clusterv1.ManagedClusterConditionAvailable || condition.Status != string(metav1.ConditionTrue) {
			p.wider = "a Placement cannot select by the condition " + condition.Type
		}
	}
	p.spec = clusterv1beta1.PlacementSpec{
		NumberOfClusters: in.Spec.Replicas,
		Predicates:       []clusterv1beta1.ClusterPredicate{{RequiredClusterSelector: clusterv1beta1.ClusterSelector{LabelSelector: selector}}},
	}
	im.placementIndex.placements[self] = p
	return nil
}
