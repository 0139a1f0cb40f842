package importer

import (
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
)

// globalSet is the ManagedClusterSet that has every cluster.
const globalSet = "global"

// attach gives the GitOpsPolicy a Placement for each one that its Policy is bound to. They are
// copies, since other policies may share the originals, and those are deleted with the old Policy.
func (c *conversion) attach() error {
	main := c.group[0]
	references := c.placementIndex.of(main)
	if len(references) == 0 {
		c.note(Action, main.origin, "the input binds it to no placement: attach GitOpsPolicy %s in the chart's placements, or import the PlacementBinding too", main.key)
	}
	for _, p := range c.group {
		c.placementIndex.use(p)
	}
	for i, ref := range references {
		key := types.NamespacedName{Namespace: main.key.Namespace, Name: placementName(main.key.Name, i)}
		p := c.placementIndex.placements[ref]
		if p == nil {
			c.note(Action, main.origin, "it is not attached to %s %s, which the input lacks: import that too", ref.kind, ref.name)
			continue
		}
		if _, taken := c.Attachments[key]; taken {
			return main.errorf("its Placement and another policy's would both be named %s: rename one policy", key)
		}
		if p.used {
			c.note(Action, p.origin, "it places several policies that install the operator, and a cluster follows only the last by name")
		}
		if err := c.addPlacement(key, p); err != nil {
			return err
		}
		c.Attachments[key] = main.key.Name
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
	p.used = true
	spec := p.spec.DeepCopy()
	for _, set := range spec.ClusterSets {
		if placeholder.MatchString(set) {
			return p.errorf("%s is a placeholder: put the real value there", set)
		}
	}
	for _, predicate := range spec.Predicates {
		if _, err := metav1.LabelSelectorAsSelector(&predicate.RequiredClusterSelector.LabelSelector); err != nil {
			return p.errorf("its selector is invalid, or holds a placeholder: %v", err)
		}
	}
	if p.wider != "" {
		c.forceInform(p.origin, "%s", p.wider)
	}
	if spec.NumberOfClusters != nil {
		c.forceInform(p.origin, "a new Placement for a number of clusters may choose other ones")
	}
	for _, taint := range []string{clusterv1.ManagedClusterTaintUnreachable, clusterv1.ManagedClusterTaintUnavailable} {
		spec.Tolerations = slices.DeleteFunc(spec.Tolerations, func(t clusterv1beta1.Toleration) bool { return t.Key == taint })
		spec.Tolerations = append(spec.Tolerations, clusterv1beta1.Toleration{Key: taint, Operator: clusterv1beta1.TolerationOpExists})
	}
	if p.rule {
		spec.ClusterSets = []string{globalSet}
		c.bindGlobalSet(key.Namespace)
		c.note(Changed, p.origin, "it is now Placement %s, which needs the cluster set %s; once that is bound, any Placement in the namespace without clusterSets chooses from all clusters", key, globalSet)
	}
	c.Placements = append(c.Placements, clusterv1beta1.Placement{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1beta1.GroupVersion.String(), Kind: placementKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name},
		Spec:       *spec,
	})
	return nil
}

func (c *conversion) bindGlobalSet(namespace string) {
	if slices.ContainsFunc(c.SetBindings, func(b clusterv1beta2.ManagedClusterSetBinding) bool { return b.Namespace == namespace }) {
		return
	}
	c.SetBindings = append(c.SetBindings, clusterv1beta2.ManagedClusterSetBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterv1beta2.GroupVersion.String(), Kind: "ManagedClusterSetBinding"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: globalSet},
		Spec:       clusterv1beta2.ManagedClusterSetBindingSpec{ClusterSet: globalSet},
	})
}
