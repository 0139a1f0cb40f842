package doctor

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
)

// DecisionsResource is what the ApplicationSet controller has to list.
const DecisionsResource = "placementdecisions"

// ApplicationSet is the part of Argo CD's kind that leads to PlacementDecisions.
type ApplicationSet struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              GeneratorList `json:"spec"`
}

// GeneratorList is the generators of an ApplicationSet, a matrix or a merge.
type GeneratorList struct {
	Generators []struct {
		ClusterDecisionResource *Generator     `json:"clusterDecisionResource"`
		Matrix                  *GeneratorList `json:"matrix"`
		Merge                   *GeneratorList `json:"merge"`
	} `json:"generators"`
}

// Generator is a clusterDecisionResource generator.
type Generator struct {
	ConfigMapRef  string               `json:"configMapRef"`
	Name          string               `json:"name"`
	LabelSelector metav1.LabelSelector `json:"labelSelector"`
}

// All returns the clusterDecisionResource generators, however they are nested.
func (l *GeneratorList) All() []Generator {
	if l == nil {
		return nil
	}
	var all []Generator
	for _, g := range l.Generators {
		if g.ClusterDecisionResource != nil {
			all = append(all, *g.ClusterDecisionResource)
		}
		all = slices.Concat(all, g.Matrix.All(), g.Merge.All())
	}
	return all
}

// ArgoCD is what the ApplicationSets of one namespace rely on.
type ArgoCD struct {
	// ConfigMaps has each one that a generator names. It is nil if it does not exist.
	ConfigMaps map[string]Read[*corev1.ConfigMap]
	// Controllers are the ApplicationSet controllers of the namespace.
	Controllers Read[[]Controller]
}

// Controller is an ApplicationSet controller.
type Controller struct {
	ServiceAccount string
	// MayList is the hub's answer to whether it may list the PlacementDecisions of its namespace.
	MayList bool
}

func checkApplicationSets(hub *Hub) []Finding {
	if meta.IsNoMatchError(hub.ApplicationSets.Err) {
		return []Finding{found(Skipped, "", "the hub does not serve ApplicationSets")}
	}
	findings, checked := unknown(hub.ApplicationSets.Err), false
	for _, set := range hub.ApplicationSets.Value {
		argoCD := hub.ArgoCDs[set.Namespace]
		for _, generator := range set.Spec.All() {
			configMap := argoCD.ConfigMaps[generator.ConfigMapRef]
			if readsAnotherKind(configMap.Value) {
				continue
			}
			checked = true
			findings = slices.Concat(findings,
				checkConfigMap(set.Namespace, generator.ConfigMapRef, configMap),
				checkDecisions(hub, &set, &generator),
				checkAccess(set.Namespace, argoCD.Controllers))
		}
	}
	if !checked && findings == nil {
		return []Finding{found(Skipped, "", "no ApplicationSet reads PlacementDecisions")}
	}
	return findings
}

func readsAnotherKind(configMap *corev1.ConfigMap) bool {
	return configMap != nil && configMap.Data["kind"] != "" &&
		!strings.HasPrefix(strings.ToLower(configMap.Data["kind"]), "placementdecision") &&
		!strings.HasPrefix(configMap.Data["apiVersion"], clusterv1beta1.GroupName)
}

func checkConfigMap(namespace, name string, configMap Read[*corev1.ConfigMap]) []Finding {
	if configMap.Err != nil {
		return unknown(configMap.Err)
	}
	var wrong []string
	for _, want := range []struct{ key, value string }{
		{"apiVersion", clusterv1beta1.GroupVersion.String()}, {"kind", DecisionsResource}, {"statusListKey", "decisions"}, {"matchKey", "clusterName"},
	} {
		if configMap.Value == nil || configMap.Value.Data[want.key] != want.value {
			wrong = append(wrong, want.key+"="+want.value)
		}
	}
	switch {
	case configMap.Value == nil:
		return []Finding{found(Error, fmt.Sprintf("kubectl create configmap -n %s %s --from-literal=%s", namespace, name, strings.Join(wrong, " --from-literal=")),
			"the generator's ConfigMap %s/%s does not exist, and no controller creates it", namespace, name)}
	case len(wrong) > 0:
		return []Finding{found(Error, "set in its data: "+strings.Join(wrong, ", "),
			"the generator's ConfigMap %s/%s does not describe PlacementDecisions", namespace, name)}
	default:
		return nil
	}
}

func checkDecisions(hub *Hub, set *ApplicationSet, generator *Generator) []Finding {
	if hub.Decisions.Err != nil {
		return unknown(hub.Decisions.Err)
	}
	name := set.Namespace + "/" + set.Name
	if strings.Contains(generator.Name+generator.LabelSelector.String(), "{{") {
		return []Finding{found(Skipped, "", "ApplicationSet %s picks its decisions with a template", name)}
	}
	selector, err := metav1.LabelSelectorAsSelector(&generator.LabelSelector)
	switch {
	case err != nil:
		return []Finding{found(Error, "correct the generator's labelSelector", "ApplicationSet %s cannot select decisions: %v", name, err)}
	case selector.Empty() == (generator.Name == ""):
		return []Finding{found(Error, "give it one of the two", "a generator of ApplicationSet %s has both a name and a labelSelector, or neither", name)}
	}
	var findings []Finding
	var matched, clusters int
	for _, decision := range hub.Decisions.Value {
		if decision.Namespace != set.Namespace || !selector.Matches(labels.Set(decision.Labels)) || generator.Name != "" && generator.Name != decision.Name {
			continue
		}
		matched, clusters = matched+1, clusters+len(decision.Status.Decisions)
		for i := range hub.Placements.Value {
			if p := &hub.Placements.Value[i]; p.Namespace == decision.Namespace && p.Name == decision.Labels[clusterv1beta1.PlacementLabel] {
				findings = append(findings, checkTolerations(p, "its Applications")...)
			}
		}
	}
	fix := fmt.Sprintf("the Placement must be in namespace %s, with its cluster sets bound there; see: kubectl get placements,managedclustersetbindings -n %[1]s", set.Namespace)
	switch {
	case matched == 0:
		return []Finding{found(Error, fix, "no PlacementDecision matches %s, so ApplicationSet %s generates nothing", generator.Name+selector.String(), name)}
	case clusters == 0:
		findings = append(findings, found(Warning, fix, "the PlacementDecisions of ApplicationSet %s have no cluster", name))
	}
	return append(findings, unknown(hub.Placements.Err)...)
}

func checkAccess(namespace string, controllers Read[[]Controller]) []Finding {
	if controllers.Err != nil {
		return unknown(controllers.Err)
	}
	if len(controllers.Value) == 0 {
		return []Finding{found(Error, "set spec.applicationSet in the ArgoCD object, or move the ApplicationSets to its namespace",
			"namespace %s has no ApplicationSet controller", namespace)}
	}
	var findings []Finding
	for _, controller := range controllers.Value {
		if !controller.MayList {
			fix := fmt.Sprintf("kubectl create role -n %[1]s placementdecision-reader --verb=list --resource=%[2]s.%[3]s; "+
				"kubectl create rolebinding -n %[1]s placementdecision-reader --role=placementdecision-reader --serviceaccount=%[1]s:%[4]s",
				namespace, DecisionsResource, clusterv1beta1.GroupName, controller.ServiceAccount)
			findings = append(findings, found(Error, fix, "ServiceAccount %s/%s may not list PlacementDecisions", namespace, controller.ServiceAccount))
		}
	}
	return findings
}
