package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

var (
	bindingKind    = schema.GroupKind{Group: policyGroup, Kind: "PlacementBinding"}
	policySetKind  = schema.GroupKind{Group: policyGroup, Kind: "PolicySet"}
	placementKind  = schema.GroupKind{Group: clusterv1beta1.GroupName, Kind: "Placement"}
	setBindingKind = schema.GroupKind{Group: clusterv1beta1.GroupName, Kind: "ManagedClusterSetBinding"}
	ruleKind       = schema.GroupKind{Group: "apps.open-cluster-management.io", Kind: "PlacementRule"}
)

func isPlacementKind(kind schema.GroupKind) bool {
	return slices.Contains([]schema.GroupKind{bindingKind, policySetKind, placementKind, ruleKind, setBindingKind}, kind)
}

// placementIndex has the input's placements, policy sets and bindings.
type placementIndex struct {
	// bindings are listed under each of their subjects.
	bindings   map[reference][]*binding
	placements map[reference]*placement
	// sets are listed under each of their policies.
	sets map[reference][]*policySet
	// boundSets has the cluster sets that are bound to each namespace.
	boundSets map[string][]string
	all       []*placementObject
}

func newPlacementIndex() placementIndex {
	return placementIndex{
		bindings: map[reference][]*binding{}, placements: map[reference]*placement{}, sets: map[reference][]*policySet{}, boundSets: map[string][]string{},
	}
}

type reference struct{ kind, namespace, name string }

func (p *policy) reference() reference {
	return reference{policyKind.Kind, p.key.Namespace, p.key.Name}
}

// placementObject is what the kinds of this file share.
type placementObject struct {
	origin
	remarks []remark
	// err is why it cannot be used.
	err  error
	used bool
	// policies are the Policies that a binding or a set lists.
	policies []reference
	// overrides is set for a binding that has bindingOverrides.
	overrides bool
}

type binding struct {
	*placementObject
	placement reference
	// restricted means that it only overrides the action on the clusters that other bindings select.
	restricted bool
}

type policySet struct {
	*placementObject
	self reference
}

// placement is a Placement, or a PlacementRule converted to one.
type placement struct {
	*placementObject
	spec clusterv1beta1.PlacementSpec
	rule bool
}

// of returns the placements that a policy is bound to, sorted, and the bindings and sets that it is bound through.
func (pl *placementIndex) of(p *policy) (placements []reference, through []*placementObject) {
	if !p.bindable {
		return nil, nil
	}
	follow := func(subject reference) {
		for _, b := range pl.bindings[subject] {
			if through = append(through, b.placementObject); !b.restricted {
				placements = append(placements, b.placement)
			}
		}
	}
	follow(p.reference())
	for _, set := range pl.sets[p.reference()] {
		through = append(through, set.placementObject)
		follow(set.self)
	}
	slices.SortFunc(placements, func(a, b reference) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) })
	return slices.Compact(placements), through
}

// overrides reports whether a binding enforces the policy on some clusters, whatever the policy says.
func (pl *placementIndex) overrides(p *policy) bool {
	_, through := pl.of(p)
	return slices.ContainsFunc(through, func(o *placementObject) bool { return o.overrides })
}

// signature returns a text that two policies share only if they have the same clusters. It is empty if the input does
// not say which those are, or if the policy is disabled.
func (pl *placementIndex) signature(p *policy) string {
	references, _ := pl.of(p)
	var parts []string
	for _, ref := range references {
		part := fmt.Sprint(ref)
		// Two placements that each pick a number of clusters may pick different ones.
		if known := pl.placements[ref]; known != nil && known.err == nil && known.spec.NumberOfClusters == nil && !hasKind(known.remarks, Informs) {
			part = fmt.Sprint(ref.kind, ref.namespace, known.selection())
		}
		parts = append(parts, part)
	}
	if p.disabled {
		return ""
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(parts))), "\n")
}

// selection returns the fields that decide which clusters are chosen once they are online.
func (p *placement) selection() string {
	// These types always encode.
	encoded, _ := json.Marshal([]any{slices.Sorted(slices.Values(p.spec.ClusterSets)), p.predicates(), tolerateOffline(p.spec.Tolerations)})
	return string(encoded)
}

func (im *importer) noteUnusedPlacementObjects() {
	for _, o := range im.placementIndex.all {
		if !o.used && o.err != nil {
			// It may be why a policy has no placement.
			im.say(o.remarkOn(NotConverted, o.err))
		} else if !o.used {
			im.say(o.remark(Detail, "it places no policy that was converted and attached"))
		}
	}
}

// readPlacementObject reads a document of one of this file's kinds. If it is given an error, the object cannot be used.
func (im *importer) readPlacementObject(d input.Document, repeated error) {
	pl, self := &im.placementIndex, im.referenceTo(d)
	o := &placementObject{origin: originOf(d.Document), remarks: doubtsOf(d), err: repeated}
	switch kindOf(d.Object()) {
	case setBindingKind:
		// OCM ignores a binding that is not named for its set.
		if repeated == nil && textAt(d.Object(), "spec", "clusterSet") == self.name {
			pl.boundSets[self.namespace] = append(pl.boundSets[self.namespace], self.name)
		}
		return
	case bindingKind:
		pl.readBinding(o, self.namespace, d.Value)
	case ruleKind:
		pl.placements[self] = readRule(o, d.Value)
	case policySetKind:
		var in struct {
			header
			Spec struct {
				Description ignored  `json:"description"`
				Policies    []string `json:"policies"`
			} `json:"spec"`
		}
		o.decode(d.Value, &in)
		for _, name := range in.Spec.Policies {
			member := reference{policyKind.Kind, self.namespace, name}
			pl.sets[member], o.policies = append(pl.sets[member], &policySet{o, self}), append(o.policies, member)
		}
	default:
		var in struct {
			header
			Spec clusterv1beta1.PlacementSpec `json:"spec"`
		}
		o.decode(d.Value, &in)
		pl.placements[self] = &placement{placementObject: o, spec: in.Spec}
	}
	pl.all = append(pl.all, o)
}

func (o *placementObject) decode(value, into any) {
	remarks, err := decode(o.origin, value, into)
	o.remarks, o.err = append(o.remarks, remarks...), cmp.Or(o.err, err)
}

// target is a binding's reference to an object of its namespace.
type target struct {
	APIGroup string `json:"apiGroup"`
	Kind     string `json:"kind"`
	Name     string `json:"name"`
}

// is reports whether the target has one of the kinds. The propagator ignores any other.
func (t target) is(kinds ...schema.GroupKind) bool {
	return slices.ContainsFunc(kinds, func(kind schema.GroupKind) bool {
		return t.Kind == kind.Kind && cmp.Or(t.APIGroup, kind.Group) == kind.Group
	})
}

func (pl *placementIndex) readBinding(o *placementObject, namespace string, value any) {
	var in struct {
		header
		Placement target   `json:"placementRef"`
		Subjects  []target `json:"subjects"`
		SubFilter string   `json:"subFilter"`
		Overrides struct {
			RemediationAction string `json:"remediationAction"`
		} `json:"bindingOverrides"`
	}
	if o.decode(value, &in); !in.Placement.is(placementKind, ruleKind) {
		return
	}
	if o.overrides = in.Overrides.RemediationAction != ""; o.overrides {
		o.remarks = append(o.remarks, o.remark(NotConverted, "bindingOverrides: a GitOpsPolicy has one action for all its clusters, so give these a policy of their own"))
	} else if in.SubFilter != "" {
		o.remarks = append(o.remarks, o.remark(Detail, "with a subFilter it adds no clusters"))
	}
	b := &binding{o, reference{in.Placement.Kind, namespace, in.Placement.Name}, in.SubFilter != ""}
	for _, subject := range in.Subjects {
		if ref := (reference{subject.Kind, namespace, subject.Name}); subject.is(policyKind, policySetKind) {
			if pl.bindings[ref] = append(pl.bindings[ref], b); subject.is(policyKind) {
				o.policies = append(o.policies, ref)
			}
		}
	}
}

func readRule(o *placementObject, value any) *placement {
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
	o.decode(value, &in)
	selector := in.Spec.Selector
	if len(in.Spec.Clusters) > 0 {
		// A PlacementRule, too, finds the clusters that it names by this label, and then ignores its selector.
		named := metav1.LabelSelectorRequirement{Key: "name", Operator: metav1.LabelSelectorOpIn}
		for _, cluster := range in.Spec.Clusters {
			named.Values = append(named.Values, cluster.Name)
		}
		selector = metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{named}}
	}
	for _, condition := range in.Spec.Conditions {
		if condition.Type == clusterv1.ManagedClusterConditionAvailable && condition.Status == string(metav1.ConditionTrue) {
			o.remarks = append(o.remarks, o.remark(Detail, "spec.clusterConditions is left out: a cluster must keep the add-on while it is offline"))
		} else {
			o.remarks = append(o.remarks, o.remark(Informs, "a Placement cannot select by the condition %s", condition.Type))
		}
	}
	return &placement{placementObject: o, rule: true, spec: clusterv1beta1.PlacementSpec{
		NumberOfClusters: in.Spec.Replicas,
		// A PlacementRule ignores taints.
		Tolerations: []clusterv1beta1.Toleration{{Operator: clusterv1beta1.TolerationOpExists}},
		Predicates:  []clusterv1beta1.ClusterPredicate{{RequiredClusterSelector: clusterv1beta1.ClusterSelector{LabelSelector: selector}}},
	}}
}
