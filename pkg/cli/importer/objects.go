package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

const (
	argoGroup = "argoproj.io"
	// The CRD's limits on objects.items, and on nodePlacement's selector and tolerations.
	maxItems, maxPlacementTerms = 128, 32
)

var (
	namespaceKind     = schema.GroupKind{Kind: "Namespace"}
	configMapKind     = schema.GroupKind{Kind: "ConfigMap"}
	secretKind        = schema.GroupKind{Kind: "Secret"}
	operatorGroupKind = schema.GroupKind{Group: subscriptionKind.Group, Kind: "OperatorGroup"}
	gitopsServiceKind = schema.GroupKind{Group: "pipelines.openshift.io", Kind: "GitopsService"}

	allowedKinds = kinds.Defaults()

	// The templates whose values the agent writes by itself.
	clusterNameTemplate  = regexp.MustCompile(`^\{\{hub-?\s+\.ManagedClusterName\s+-?hub\}\}$`)
	apiServerURLTemplate = regexp.MustCompile(`(?s)^\{\{hub.*\.ManagedClusterName.*managedClusterClientConfigs.*\.url\s+-?hub\}\}$`)
)

// clusterScoped knows only the common kinds, since the importer has no cluster to ask.
func clusterScoped(kind schema.GroupKind) bool {
	return kind == namespaceKind || kind == gitopsServiceKind || kind.Group == "config.openshift.io" ||
		slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "ClusterAutoscaler", "CustomResourceDefinition", "StorageClass"}, kind.Kind)
}

func (e *entry) knownCompliance() bool {
	if e.complianceType == "" {
		return kindOf(e.object) == operatorPolicyKind
	}
	return slices.Contains([]string{"musthave", "mustonlyhave", "mustnothave"}, strings.ToLower(e.complianceType))
}

func (e *entry) checksStatus() bool { return len(nonEmptyPaths(e.object["status"], "status")) > 0 }

func (c *conversion) done(e *entry) {
	e.converted = true
	if strings.EqualFold(e.complianceType, "mustonlyhave") {
		c.note(Changed, e.origin, "mustonlyhave is now musthave: fields that it does not name are left alone")
	}
}

// convertEntry adds an object other than the operator to the spec, whole or not at all.
func (c *conversion) convertEntry(e *entry) {
	before := c.spec.DeepCopy()
	err := c.addEntry(e)
	if err == nil {
		err = validate(&c.spec)
	}
	if err != nil {
		c.spec = *before
		c.note(NotConverted, e.origin, "%s", strings.TrimPrefix(err.Error(), e.errorf("").Error()))
		return
	}
	c.done(e)
}

func (c *conversion) addEntry(e *entry) error {
	kind := kindOf(e.object)
	usable, problems := e.usable()
	switch {
	case e.isOperator():
		return fmt.Errorf("the operator is described by %s", describe(c.operator.object))
	case kind == operatorPolicyKind:
		return errors.New("it is for another operator")
	case kind == secretKind:
		return errors.New("a GitOpsPolicy cannot hold a Secret")
	case !e.knownCompliance() || e.unwanted():
		return fmt.Errorf("its complianceType is %q, and extra objects can only be musthave", e.complianceType)
	case c.operator != nil && c.operator.unwanted():
		return errors.New("a policy that removes the operator creates nothing")
	case c.operator != nil && c.operator.enforced() && !e.enforced():
		return errors.New("it is only checked, and the GitOpsPolicy would enforce it along with the operator")
	case e.checksStatus() && !c.group[0].loose:
		return errors.New("it checks a status")
	case len(problems) > 0:
		return errors.New(strings.Join(problems, "; "))
	case nameOf(usable) == "":
		return errors.New("it has no name")
	}
	delete(usable, "status")
	if namespaceOf(usable) == "" && !clusterScoped(kind) {
		selector := &e.namespaces
		if only := selector.only(); only != "" {
			if err := unstructured.SetNestedField(usable, only, "metadata", "namespace"); err != nil {
				return err
			}
		} else if allowedKinds.Has(kind) || len(selector.Include)+len(selector.MatchLabels)+len(selector.MatchExpressions) > 0 {
			return errors.New("it has no namespace, and no namespaceSelector names exactly one")
		}
	}
	switch home := c.spec.Operator.InstallNamespace(); {
	case kind == gitopsServiceKind:
		return c.addGitopsService(e, usable)
	case kind == namespaceKind && nameOf(usable) == home:
		return c.addOperatorNamespace(e, usable)
	case kind == configMapKind && namespaceOf(usable) == home && nameOf(usable) == v1alpha1.ClusterInfoName:
		return c.addClusterInfo(e, usable)
	case kind == operatorGroupKind && namespaceOf(usable) == home:
		c.note(Changed, e.origin, "the agent uses the OperatorGroup that it finds, or creates one for all namespaces")
		return c.decode(e.origin, usable, &header{})
	default:
		return c.addItem(e, usable)
	}
}

func (c *conversion) addItem(e *entry, item object) error {
	if len(c.spec.Objects.Items) == maxItems {
		return fmt.Errorf("a GitOpsPolicy holds at most %d objects", maxItems)
	}
	kind := kindOf(item)
	quoteScalars(item, "metadata", "labels")
	quoteScalars(item, "metadata", "annotations")
	if kind == configMapKind {
		quoteScalars(item, "data")
	}
	raw, err := json.Marshal(item)
	if err != nil {
		return err
	}
	c.spec.Objects.Items = append(c.spec.Objects.Items, runtime.RawExtension{Raw: raw})
	// A Policy deletes nothing when an object is taken out of it.
	c.spec.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateUpdate
	if !allowedKinds.Has(kind) {
		c.note(Action, e.origin, "the kind is not allowed by default, and holds back the whole policy: add %s to the chart's objects.allowedKinds, or remove the item", kind)
	}
	return nil
}

// quoteScalars turns the numbers and booleans of a mapping that takes only text into text.
func quoteScalars(o object, path ...string) {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	fields, _ := value.(object)
	for key, value := range fields {
		switch value.(type) {
		case json.Number, bool:
			fields[key] = fmt.Sprint(value)
		}
	}
}

func (c *conversion) addGitopsService(e *entry, usable object) error {
	var in struct {
		header
		Spec struct {
			RunOnInfra   bool                `json:"runOnInfra"`
			NodeSelector map[string]string   `json:"nodeSelector"`
			Tolerations  []corev1.Toleration `json:"tolerations"`
		} `json:"spec"`
	}
	if err := c.decode(e.origin, usable, &in); err != nil {
		return err
	}
	switch spec := in.Spec; {
	case c.spec.NodePlacement != nil:
		return errors.New("an earlier GitopsService has set the placement")
	case max(len(spec.NodeSelector), len(spec.Tolerations)) > maxPlacementTerms:
		return fmt.Errorf("nodePlacement takes at most %d labels and as many tolerations", maxPlacementTerms)
	case spec.RunOnInfra || len(spec.NodeSelector)+len(spec.Tolerations) > 0:
		c.spec.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: spec.RunOnInfra, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
		c.note(Changed, e.origin, "nodePlacement binds every pod of the Argo CD namespace, sync hooks too")
		if spec.RunOnInfra && len(spec.NodeSelector) > 0 {
			c.note(Changed, e.origin, "with a nodeSelector too, enforcing moves runOnInfra to the namespace, which restarts Argo CD once")
		}
	}
	return nil
}

// addOperatorNamespace moves the labels that the agent writes out of the operator's Namespace. The
// Namespace stays as an item if it has any other metadata.
func (c *conversion) addOperatorNamespace(e *entry, namespace object) error {
	metadata, _ := namespace["metadata"].(object)
	labels, _ := metadata["labels"].(object)
	c.setEnvironment(e, textAt(labels, "environment"))
	c.noteSetByAgent(e, "the label managed-cluster-name", textAt(labels, "managed-cluster-name"), clusterNameTemplate)
	delete(labels, "environment")
	delete(labels, "managed-cluster-name")
	maps.DeleteFunc(metadata, func(key string, value any) bool { return len(nonEmptyPaths(value, key)) == 0 })
	if len(metadata) > 1 {
		return c.addItem(e, namespace)
	}
	return c.decode(e.origin, namespace, &header{})
}

func (c *conversion) addClusterInfo(e *entry, configMap object) error {
	var in struct {
		header
		Data map[string]string `json:"data"`
	}
	if err := c.decode(e.origin, configMap, &in); err != nil {
		return err
	}
	for key, value := range in.Data {
		switch key {
		case "environment":
			c.setEnvironment(e, value)
		case "clusterName":
			c.noteSetByAgent(e, "data."+key, value, clusterNameTemplate)
		case "apiServerURL":
			c.noteSetByAgent(e, "data."+key, value, apiServerURLTemplate)
		default:
			if c.spec.ClusterInfo.Data == nil {
				c.spec.ClusterInfo.Data = map[string]string{}
			}
			c.spec.ClusterInfo.Data[key] = value
		}
	}
	return nil
}

func (c *conversion) setEnvironment(e *entry, value string) {
	info := &c.spec.ClusterInfo
	if info.Environment = cmp.Or(info.Environment, value); value != "" && value != info.Environment {
		c.note(NotConverted, e.origin, "its environment differs from an earlier one, and the label and the ConfigMap now share clusterInfo.environment")
	}
}

func (c *conversion) noteSetByAgent(e *entry, field, value string, usual *regexp.Regexp) {
	if value != "" && !usual.MatchString(strings.TrimSpace(value)) {
		c.note(NotConverted, e.origin, "%s: the agent writes the ManagedCluster's own value there", field)
	}
}
