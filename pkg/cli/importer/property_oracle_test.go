package importer_test

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// This file works out what the input and the printed output do to each cluster, with none of the importer's code.
// Every cluster is online: the output tolerates the offline taints, and a Policy reaches such a cluster when it is back.

func selects(selector metav1.LabelSelector, values map[string]string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	must(err)
	return parsed.Matches(labels.Set(values))
}

// candidates returns the clusters that a Placement may choose, given the sets that are bound to its namespace.
func (h *hubModel) candidates(spec clusterv1beta1.PlacementSpec, bound []string) []*clusterModel {
	return sliceutil.Filter(h.fleet, func(c *clusterModel) bool {
		inSet := slices.ContainsFunc(bound, func(set string) bool {
			return (set == c.set || set == "global") && (len(spec.ClusterSets) == 0 || slices.Contains(spec.ClusterSets, set))
		})
		matches := len(spec.Predicates) == 0 || slices.ContainsFunc(spec.Predicates, func(p clusterv1beta1.ClusterPredicate) bool {
			return selects(p.RequiredClusterSelector.LabelSelector, c.labels) &&
				selects(metav1.LabelSelector{MatchExpressions: p.RequiredClusterSelector.ClaimSelector.MatchExpressions}, c.claims)
		})
		repelled := slices.ContainsFunc(c.taints, func(taint clusterv1.Taint) bool {
			return !slices.ContainsFunc(spec.Tolerations, func(t clusterv1beta1.Toleration) bool {
				return cmp.Or(t.Key, taint.Key) == taint.Key && cmp.Or(t.Effect, taint.Effect) == taint.Effect && (t.Operator == "Exists" || t.Value == taint.Value)
			})
		})
		return inSet && matches && !repelled
	})
}

func firstOf(clusters []*clusterModel, number *int32) []*clusterModel {
	if number == nil {
		return clusters
	}
	return clusters[:min(len(clusters), int(*number))]
}

// decisions returns the clusters of one of the input's placements. A PlacementRule knows neither sets nor taints, and
// ignores its selector if it names clusters.
func (h *hubModel) decisions(key hubKey) []*clusterModel {
	p, exists := h.placements[key]
	if !exists {
		return nil
	}
	if key.kind == "Placement" {
		return firstOf(h.candidates(p.spec, h.boundSets[key.namespace]), p.spec.NumberOfClusters)
	}
	return firstOf(sliceutil.Filter(h.fleet, func(c *clusterModel) bool {
		return slices.Contains(p.clusters, c.name) || p.clusters == nil && selects(p.spec.Predicates[0].RequiredClusterSelector.LabelSelector, c.labels)
	}), p.spec.NumberOfClusters)
}

func (h *hubModel) bindingsOf(p *policyModel) []bindingModel {
	return sliceutil.Filter(h.bindings, func(b bindingModel) bool {
		return b.namespace == p.namespace && slices.ContainsFunc(b.subjects, func(s hubKey) bool { return s == p.hubKey || slices.Contains(h.policySets[s], p.name) })
	})
}

// placementsOf returns a text that is equal for Policies whose placements are equal. Two placements that each choose
// a number of clusters are not.
func (h *hubModel) placementsOf(p *policyModel) string {
	var all []string
	for _, b := range sliceutil.Filter(h.bindingsOf(p), func(b bindingModel) bool { return !b.restricted }) {
		key := b.placement
		if known, exists := h.placements[key]; exists && known.spec.NumberOfClusters == nil {
			key.name = encoded([]any{known.spec, known.clusters})
		}
		all = append(all, fmt.Sprint(key))
	}
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "\n")
}

// replicate says whether the propagator sends a Policy to a cluster, and with which action.
func (h *hubModel) replicate(p *policyModel, c *clusterModel) (sent bool, action string) {
	action = p.action
	for _, b := range h.bindingsOf(p) {
		if slices.Contains(h.decisions(b.placement), c) {
			if sent = sent || !b.restricted; b.enforces {
				action = "enforce"
			}
		}
	}
	return sent && !p.disabled, action
}

// templateState says whether a template comes to run on a cluster, and whether it enforces. waiting has the Policies that wait for it.
func (h *hubModel) templateState(p *policyModel, t templateModel, c *clusterModel, waiting ...*policyModel) (runs, enforces bool) {
	runs, action := h.replicate(p, c)
	for _, name := range []string{p.waitsFor, t.waitsFor} {
		runs = runs && (name == "" || h.becomesCompliant(hubKey{"Policy", p.namespace, name}, c, append(slices.Clip(waiting), p)))
	}
	return runs, runs && t.action != "InformOnly" && strings.EqualFold(cmp.Or(action, t.action), "enforce")
}

func (h *hubModel) becomesCompliant(key hubKey, c *clusterModel, waiting []*policyModel) bool {
	p := h.policy(key)
	if p == nil {
		return c.complies
	}
	return !slices.Contains(waiting, p) && !slices.ContainsFunc(p.templates, func(t templateModel) bool {
		runs, enforces := h.templateState(p, t, c, waiting...)
		return !runs || !enforces && !c.complies
	})
}

func (h *hubModel) policy(key hubKey) *policyModel {
	if i := slices.IndexFunc(h.policies, func(p *policyModel) bool { return p.hubKey == key }); i >= 0 {
		return h.policies[i]
	}
	return nil
}

// effect is an object that a Policy enforces in one namespace of a cluster.
type effect struct {
	objectModel
	policy *policyModel
	// selected means that a namespaceSelector gave the namespace, so the object is enforced only where that exists.
	selected bool
}

// effects returns all that the input enforces on a cluster.
func (h *hubModel) effects(c *clusterModel) (effects []effect) {
	for _, p := range h.policies {
		for _, t := range p.templates {
			if _, enforces := h.templateState(p, t, c); !enforces {
				continue
			}
			for _, o := range t.objects {
				if o.namespace != "" || o.kind == "Namespace" || o.kind == "ClusterRoleBinding" {
					effects = append(effects, effect{o, p, false})
					continue
				}
				for _, o.namespace = range operatorNamespaces {
					matches := func(pattern string) bool { ok, err := path.Match(pattern, o.namespace); return ok && err == nil }
					if slices.ContainsFunc(t.include, matches) && !slices.ContainsFunc(t.exclude, matches) {
						effects = append(effects, effect{o, p, true})
					}
				}
			}
		}
	}
	return effects
}

func (o objectModel) text(path string) string { text, _ := o.fields[path].(string); return text }
func (o objectModel) wanted() bool            { return o.compliance != "mustnothave" }
func (o objectModel) isOperator() bool        { return o.kind == "Subscription" || o.kind == "OperatorPolicy" }
func (o objectModel) installs() bool {
	return o.isOperator() && o.wanted() && o.text("spec.name") != ""
}

// versions returns the CSVs that an OperatorPolicy lists. With none, it allows all.
func (o objectModel) versions() []string {
	listed, _ := o.fields["versions"].([]string)
	return strings.Fields(strings.ReplaceAll(strings.Join(listed, " "), ",", " "))
}

func (p *policyModel) has(match func(objectModel) bool) bool {
	return slices.ContainsFunc(p.templates, func(t templateModel) bool { return slices.ContainsFunc(t.objects, match) })
}

// outcome is what the printed output does once it is applied to the input's hub.
type outcome struct {
	policies []*outputPolicy
	// boundSets has those of the input and of the output.
	boundSets map[string][]string
}

type outputPolicy struct {
	v1alpha1.GitOpsPolicy
	items    []objectModel
	clusters []*clusterModel
}

func (p *outputPolicy) enforces() bool { return p.Spec.RemediationAction == v1alpha1.Enforce }

func (h *hubModel) apply(t *testing.T, manifests, values []byte) outcome {
	out := outcome{boundSets: map[string][]string{"one": slices.Clone(h.boundSets["one"]), "two": slices.Clone(h.boundSets["two"])}}
	var placements []clusterv1beta1.Placement
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		switch header := parsed[metav1.PartialObjectMetadata](t, []byte(document)); header.Kind {
		case "GitOpsPolicy":
			p := &outputPolicy{GitOpsPolicy: parsed[v1alpha1.GitOpsPolicy](t, []byte(document))}
			for _, item := range p.Spec.Objects.Items {
				meta, fields := parsed[metav1.PartialObjectMetadata](t, item.Raw), flattened("", parsed[mapping](t, item.Raw), mapping{})
				for _, path := range []string{"apiVersion", "kind", "metadata.name", "metadata.namespace"} {
					delete(fields, path)
				}
				p.items = append(p.items, objectModel{kind: meta.Kind, namespace: meta.Namespace, name: meta.Name, fields: fields})
			}
			out.policies = append(out.policies, p)
		case "ManagedClusterSetBinding":
			out.boundSets[header.Namespace] = append(out.boundSets[header.Namespace], parsed[clusterv1beta2.ManagedClusterSetBinding](t, []byte(document)).Spec.ClusterSet)
		case "Placement":
			require.NotContains(t, h.placements, hubKey{header.Kind, header.Namespace, header.Name}, "the output overwrites a Placement")
			placements = append(placements, parsed[clusterv1beta1.Placement](t, []byte(document)))
		default:
			require.Empty(t, document)
		}
	}
	attached := parsed[struct {
		Placements map[string]struct{ Policy string }
	}](t, values).Placements
	require.Len(t, attached, len(placements))
	for _, placement := range placements {
		i := slices.IndexFunc(out.policies, func(p *outputPolicy) bool {
			return p.Namespace == placement.Namespace && p.Name == attached[placement.Namespace+"/"+placement.Name].Policy
		})
		require.GreaterOrEqual(t, i, 0, "the values attach no policy to Placement %s", placement.Name)
		// A new Placement need not choose the clusters that the old one did, so this one starts at the other end.
		candidates := h.candidates(placement.Spec, out.boundSets[placement.Namespace])
		slices.Reverse(candidates)
		out.policies[i].clusters = append(out.policies[i].clusters, firstOf(candidates, placement.Spec.NumberOfClusters)...)
	}
	return out
}

func parsed[T any](t *testing.T, text []byte) (value T) {
	require.NoError(t, yaml.Unmarshal(text, &value))
	return value
}

// flattened adds an object's scalars and outermost lists to fields, by their dotted path.
func flattened(prefix string, object, fields mapping) mapping {
	for name, value := range object {
		if inner, ok := value.(mapping); ok {
			flattened(prefix+name+".", inner, fields)
		} else {
			fields[prefix+name] = value
		}
	}
	return fields
}
