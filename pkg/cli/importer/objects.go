package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/resolve"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

const (
	argoGroup = "argoproj.io"
	// maxItems is the CRD's limit. Knowing it saves checking the whole spec for each object beyond it.
	maxItems = 128
	// maxItemsSize does the same for the size, and leaves room for the rest of the spec.
	maxItemsSize = resolve.MaxInstallSize - 19<<10
)

var (
	namespaceKind     = schema.GroupKind{Kind: "Namespace"}
	configMapKind     = schema.GroupKind{Kind: "ConfigMap"}
	secretKind        = schema.GroupKind{Kind: "Secret"}
	argoCDKind        = schema.GroupKind{Group: argoGroup, Kind: "ArgoCD"}
	gitopsServiceKind = schema.GroupKind{Group: "pipelines.openshift.io", Kind: "GitopsService"}

	defaultKinds    = kinds.Defaults()
	defaultInstance = identity{argoCDKind, v1alpha1.DefaultArgoCD, v1alpha1.DefaultArgoCD}
	// pluralKind matches a kind such as SecurityContextConstraints, whose resource has no further ending.
	pluralKind = regexp.MustCompile(`[^suiaA-Z]s$`)
)

// scopeOf says whether an object's kind has namespaces. With no cluster to ask, it knows only Kubernetes' own kinds and common ones.
func scopeOf(o object) (namespaced, known bool) {
	switch kind := kindOf(o); {
	case kind == gitopsServiceKind, kind.Kind == "ClusterAutoscaler", kind.Kind == "ClusterSecretStore", kind.Kind == "ClusterIssuer", slices.Contains([]string{
		"config.openshift.io", "console.openshift.io", "user.openshift.io", "machineconfiguration.openshift.io",
	}, kind.Group), kind.Kind == "SecurityContextConstraints":
		return false, true
	case kind != namespaceKind && defaultKinds.Has(kind), kind.Group == subscriptionKind.Group, kind.Kind == "Route", kind.Kind == "ExternalSecret":
		return true, true
	}
	return openapi.IsNamespaceScoped(kyaml.TypeMeta{APIVersion: textAt(o, "apiVersion"), Kind: textAt(o, "kind")})
}

// setNamespace gives an entry's object the namespace that it has on a cluster, as far as that can be told.
func (e *entry) setNamespace() {
	metadata, ok := e.usable["metadata"].(object)
	switch namespaced, known := scopeOf(e.object); {
	case !ok || kindOf(e.object) == operatorPolicyKind:
	case known && !namespaced:
		// kubectl and Policies ignore it, and Kustomize adds one to any kind that it does not know.
		delete(metadata, "namespace")
	case namespaceOf(e.object) == "" && e.namespaces.only() != "":
		metadata["namespace"] = e.namespaces.only()
		if !known {
			e.remarks = append(e.remarks, e.remark(Informs, "it has no namespace, and was given that of its namespaceSelector: remove that if its kind has none"))
		}
	}
}

func (e *entry) knownCompliance() bool {
	if e.complianceType == "" {
		return kindOf(e.object) == operatorPolicyKind
	}
	return slices.Contains([]string{"musthave", "mustonlyhave", "mustnothave"}, strings.ToLower(e.complianceType))
}

func (c *conversion) done(e *entry) {
	e.converted = true
	c.note(e.remarks...)
	if e.exact() {
		c.note(e.remark(Changed, "mustonlyhave is now musthave: fields that it does not name are left alone"))
	}
}

// convertEntries adds each object other than the operator to the spec, whole or not at all.
func (c *conversion) convertEntries() {
	c.findOtherOperators()
	c.findJobParts()
	for _, e := range c.entries {
		switch maker := madeByController(e.object); {
		case e.converted || isOLMv1(e.object):
		case maker != "":
			e.converted, e.checked = true, true
			c.note(e.remark(Detail, "it is left out, since %s made it", maker))
		case c.agentChecks(e):
			e.converted, e.checked = true, true
			c.note(e.remark(Detail, "the agent makes this check itself"))
		default:
			c.convertEntry(e)
		}
	}
}

func (c *conversion) convertEntry(e *entry) {
	id := identityOf(e.usable)
	err := c.whyLeftOut(e)
	switch namespaced, known := scopeOf(e.object); {
	case err != nil:
	case len(e.problems) > 0:
		var all []string
		for _, p := range e.problems {
			all = append(all, p.String())
		}
		err = errors.New(strings.Join(all, "; "))
	case id.name == "":
		err = errors.New("it has no name")
	case id.namespace == "" && (namespaced || !known && e.namespaces.isSet()):
		err = errors.New("it has no namespace, and no namespaceSelector names exactly one")
	}
	if err != nil {
		c.note(e.remarkOn(NotConverted, err))
		return
	}
	merged, err := mergeParts(c.parts[id], e.usable, "")
	if err != nil {
		c.note(e.remarkOn(NotConverted, err), e.remark(Informs, "two templates disagree on this object"))
		return
	}
	if e.exact() && len(replacedLists(e.usable, "")) > 0 && !reflect.DeepEqual(merged, e.usable) {
		c.note(e.remark(Informs, "its mustonlyhave undoes another template for the same object"))
	}
	before := c.draft
	before.spec, before.items = *c.spec.DeepCopy(), slices.Clone(c.items)
	if err = c.addObject(e, runtime.DeepCopyJSON(merged.(object))); err == nil {
		err = c.check()
	}
	if err != nil {
		c.draft = before
		c.note(e.remarkOn(NotConverted, err))
		return
	}
	c.parts[id] = merged.(object)
	c.done(e)
}

// addObject may be called again for the same object, with more of its parts. It may change the object.
func (c *conversion) addObject(e *entry, o object) error {
	switch id, home := identityOf(o), c.spec.Operator.InstallNamespace(); {
	case id.kind == gitopsServiceKind:
		return c.addGitopsService(e, o)
	case id == identity{kind: namespaceKind, name: home}:
		return c.addOperatorNamespace(e, o)
	case id == identity{configMapKind, home, v1alpha1.ClusterInfoName}:
		return c.addClusterInfo(e, o)
	case id.kind == operatorGroupKind && id.namespace == home:
		c.note(e.remark(Detail, "the agent uses the OperatorGroup that it finds, or creates one for all namespaces"))
		return c.decode(e, o, &struct {
			header
			Spec struct {
				UpgradeStrategy ignored `json:"upgradeStrategy"`
			} `json:"spec"`
		}{})
	case id == defaultInstance:
		if _, found, _ := unstructured.NestedFieldNoCopy(o, "spec", "nodePlacement"); found {
			unstructured.RemoveNestedField(o, "spec", "nodePlacement")
			e.partial = true
			c.note(e.remark(NotConverted, "spec.nodePlacement: the operator overwrites it for the default instance; use the GitOpsPolicy's nodePlacement"))
		}
	}
	return c.addItem(e, o)
}

func (c *conversion) addItem(e *entry, item object) error {
	id := identityOf(item)
	quoteScalars(item, "metadata", "labels")
	quoteScalars(item, "metadata", "annotations")
	if id.kind == configMapKind {
		quoteScalars(item, "data")
	}
	raw, err := json.Marshal(item)
	if err != nil {
		return err
	}
	size := len(raw)
	for _, other := range c.spec.Objects.Items {
		size += len(other.Raw)
	}
	switch i := slices.Index(c.items, id); {
	case i >= 0:
		c.spec.Objects.Items[i].Raw = raw
	case len(c.items) == maxItems:
		return fmt.Errorf("a GitOpsPolicy holds at most %d objects", maxItems)
	case size > maxItemsSize:
		return fmt.Errorf("import puts at most %d KiB of objects into a GitOpsPolicy", maxItemsSize>>10)
	default:
		c.items, c.spec.Objects.Items = append(c.items, id), append(c.spec.Objects.Items, runtime.RawExtension{Raw: raw})
	}
	// A Policy deletes nothing when an object is taken out of it.
	c.spec.Objects.SyncPolicy = v1alpha1.SyncPolicyCreateUpdate
	// kubectl, Helm and mustonlyhave replace a list too.
	if lists := replacedLists(e.usable, ""); len(lists) > 0 && !e.exact() && !e.policy.loose {
		c.note(e.remark(Informs, "the list %s is now replaced whole, where musthave added to it and kept each cluster's other entries; inform shows where it differs", text.List(lists)))
	}
	return c.allow(e, id.kind)
}

// allow adds a kind to those that the chart's values must allow.
func (c *conversion) allow(e *entry, kind schema.GroupKind) error {
	if defaultKinds.Has(kind) || c.kinds.Has(kind) {
		return nil
	}
	name := kind.String()
	if pluralKind.MatchString(kind.Kind) {
		name += "=" + strings.ToLower(kind.Kind)
	}
	var added kinds.List
	if err := added.Set(name); err != nil {
		return err
	}
	c.kinds = slices.Concat(c.kinds, added)
	if kind.Group == rbacv1.GroupName {
		c.note(e.remark(Action, "the values add %s to objects.allowedKinds, which lets every GitOpsPolicy on the hub grant rights on its clusters", kind))
	} else {
		c.note(e.remark(Detail, "the values add %s to objects.allowedKinds", kind))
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

func (c *conversion) addGitopsService(e *entry, service object) error {
	var in struct {
		header
		Spec struct {
			RunOnInfra   bool                `json:"runOnInfra"`
			NodeSelector map[string]string   `json:"nodeSelector"`
			Tolerations  []corev1.Toleration `json:"tolerations"`
		} `json:"spec"`
	}
	if nameOf(service) != "cluster" {
		return errors.New("the operator reads only the GitopsService named cluster")
	}
	if err := c.decode(e, service, &in); err != nil {
		return err
	}
	if spec := in.Spec; spec.RunOnInfra || len(spec.NodeSelector)+len(spec.Tolerations) > 0 {
		c.spec.NodePlacement = &v1alpha1.NodePlacement{RunOnInfra: spec.RunOnInfra, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
		c.note(e.remark(Changed, "nodePlacement binds every pod of the Argo CD namespace, sync hooks too"))
		if spec.RunOnInfra && len(spec.NodeSelector) > 0 {
			c.note(e.remark(Changed, "with a nodeSelector too, enforcing moves runOnInfra to the namespace, which restarts Argo CD once"))
		}
	}
	return nil
}

// nameInstance makes the user's own Argo CD the policy's main one, unless the default one is configured and runs. The
// agent watches every other ArgoCD among the items by itself, so only those that are not converted have to be listed.
func (c *conversion) nameInstance() {
	var own []identity
	usesDefault := c.spec.NodePlacement != nil
	for _, e := range c.entries {
		switch id := identityOf(e.usable); {
		case id == defaultInstance:
			usesDefault = usesDefault || !e.unwanted()
		case id.kind == argoCDKind && id.name != "" && id.namespace != "" && !e.unwanted() && !slices.Contains(own, id):
			own = append(own, id)
		}
	}
	for i, id := range own {
		if i == 0 && (!usesDefault || c.disablesDefaultInstance()) {
			c.spec.ArgoCD.Name, c.spec.ArgoCD.Namespace = id.name, id.namespace
		} else if !slices.Contains(c.items, id) {
			c.spec.AdditionalArgoCDs = append(c.spec.AdditionalArgoCDs, v1alpha1.ArgoCDInstance{Name: id.name, Namespace: id.namespace})
		}
	}
}
