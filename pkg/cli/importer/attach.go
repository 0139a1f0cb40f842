package importer

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// globalSet is the ManagedClusterSet that has every cluster.
const globalSet = "global"

// attach gives the GitOpsPolicy a Placement for each one that its Policy is bound to. They are
// copies, since other policies may share the originals, and those are deleted with the old Policy.
func (c *conversion) attach() error {
	references, _ := c.placementIndex.of(c.main)
	c.attached = len(references) > 0
	if !c.attached {
		c.note(c.main.remark(Action, "the input binds it to no placement: attach GitOpsPolicy %s in the chart's placements, or import the PlacementBinding too", c.main.key))
	}
	for _, p := range c.group {
		own, through := c.placementIndex.of(p)
		for _, ref := range own {
			if placement := c.placementIndex.placements[ref]; placement != nil {
				through = append(through, placement.placementObject)
			}
		}
		for _, o := range through {
			if o.used = true; o.err != nil {
				return o.err
			}
			c.note(o.remarks...)
			c.attached = c.attached && !hasKind(o.remarks, NotConverted)
		}
	}
	for i, ref := range references {
		if p := c.placementIndex.placements[ref]; p == nil {
			c.attached = false
			c.note(c.main.remark(Action, "it is not attached to %s %s, which the input lacks: import that too", ref.kind, ref.name))
		} else if err := c.addPlacement(types.NamespacedName{Namespace: ref.namespace, Name: placementName(c.main.key.Name, i)}, p); err != nil {
			return err
		}
	}
	return nil
}

// placementName returns a name that is a valid label value, since PlacementDecisions refer to it by a label.
func placementName(policy string, index int) string {
	name := v1alpha1.AddOnName + "-" + policy
	if index > 0 {
		name += fmt.Sprint("-", index+1)
	}
	if len(name) <= content.LabelValueMaxLength {
		return name
	}
	digest := fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(name)))
	return name[:content.LabelValueMaxLength-len(digest)] + digest
}

func (c *conversion) addPlacement(key types.NamespacedName, p *placement) error {
	if _, taken := c.Attachments[key]; taken || c.placementIndex.placements[reference{placementKind.Kind, key.Namespace, key.Name}] != nil {
		return c.main.errorf("its Placement and another would both be named %s: rename the policy", key)
	}
	spec := p.spec.DeepCopy()
	var fields any
	if err := recode(spec, &fields); err != nil {
		return err
	}
	var problem error
	rewriteText(fields, "spec", func(path, value string) any {
		if found := cmp.Or(placeholderIn(value), action.FindString(value)); found != "" {
			problem = p.errorf("%s holds %s, which is a placeholder: put the real value there", path, found)
		}
		return value
	})
	for _, predicate := range spec.Predicates {
		if _, err := metav1.LabelSelectorAsSelector(&predicate.RequiredClusterSelector.LabelSelector); err != nil {
			problem = cmp.Or(problem, p.errorf("its selector is invalid: %v", err))
		}
	}
	if problem != nil {
		return problem
	}
	if spec.NumberOfClusters != nil {
		c.note(p.remark(Informs, "a new Placement for a number of clusters may choose other ones"))
	}
	spec.Tolerations = tolerateOffline(spec.Tolerations)
	if p.rule {
		spec.ClusterSets = []string{globalSet}
	}
	c.bindSets(key, p, spec.ClusterSets)
	c.placements = append(c.placements, clusterv1beta1.Placement{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1beta1.GroupVersion.String(), Kind: placementKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec:       *spec,
	})
	return nil
}

// tolerateOffline returns a copy of tolerations under which a cluster keeps the add-on while it is offline.
func tolerateOffline(tolerations []clusterv1beta1.Toleration) []clusterv1beta1.Toleration {
	tolerations = slices.Clone(tolerations)
	for _, taint := range []string{clusterv1.ManagedClusterTaintUnreachable, clusterv1.ManagedClusterTaintUnavailable} {
		tolerations = slices.DeleteFunc(tolerations, func(t clusterv1beta1.Toleration) bool { return t.Key == taint })
		tolerations = append(tolerations, clusterv1beta1.Toleration{Key: taint, Operator: clusterv1beta1.TolerationOpExists})
	}
	return tolerations
}

// bindSets puts the input's bindings that a copied Placement needs into the output. It makes up no binding, since that
// could add clusters, except that a PlacementRule, which needed none, gets that of the global set.
func (c *conversion) bindSets(key types.NamespacedName, p *placement, sets []string) {
	bound := c.placementIndex.boundSets[key.Namespace]
	needed := sliceutil.Filter(bound, func(set string) bool { return len(sets) == 0 || slices.Contains(sets, set) })
	c.sets = append(c.sets, needed...)
	switch widened := c.placementIndex.widenedByGlobalSet(key.Namespace); {
	case len(needed) > 0 && len(needed) >= len(sets):
		c.note(p.remark(Action, "the output has the ManagedClusterSetBinding %s, which Placement %s needs: see that it is not pruned with the old files", text.List(needed), key))
	case !p.rule:
		c.note(p.remark(Action, "Placement %s needs the namespace's ManagedClusterSetBindings, which are not all in the input: keep them", key))
	case len(widened) > 0:
		c.attached = false
		c.note(p.remark(NotConverted, "it is now Placement %s, which chooses no cluster until you bind the cluster set %s; first give %s its clusterSets, or that would choose from all clusters too",
			key, globalSet, text.List(widened)))
	default:
		c.sets = append(c.sets, globalSet)
		c.note(p.remark(Changed, "it is now Placement %s, which needs the cluster set %s; once that is bound, any Placement in the namespace without clusterSets chooses from all clusters", key, globalSet))
	}
}

// widenedByGlobalSet names the Placements of a namespace that would gain clusters if the global set were bound to it.
func (pl *placementIndex) widenedByGlobalSet(namespace string) (names []string) {
	for ref, p := range pl.placements {
		if ref.namespace == namespace && !p.rule && (len(p.spec.ClusterSets) == 0 || slices.Contains(p.spec.ClusterSets, globalSet)) {
			names = append(names, "Placement "+ref.name)
		}
	}
	return names
}

func (c *conversion) publishPlacements() {
	namespace := c.main.key.Namespace
	for _, p := range c.placements {
		c.Placements = append(c.Placements, p)
		c.Attachments[types.NamespacedName{Namespace: namespace, Name: p.Name}] = Attachment{Policy: c.main.key.Name, Governance: c.governance()}
	}
	for _, set := range c.sets {
		if !slices.ContainsFunc(c.SetBindings, func(b clusterv1beta2.ManagedClusterSetBinding) bool { return b.Namespace == namespace && b.Name == set }) {
			c.SetBindings = append(c.SetBindings, clusterv1beta2.ManagedClusterSetBinding{
				TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1beta2.GroupVersion.String(), Kind: setBindingKind.Kind},
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: set},
				Spec:       clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: set},
			})
		}
	}
}
