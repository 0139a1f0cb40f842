package importer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	policyGroup      = "policy.open-cluster-management.io"
	disableTemplates = policyGroup + "/disable-templates"
)

var (
	policyKind         = schema.GroupKind{Group: policyGroup, Kind: "Policy"}
	configurationKind  = schema.GroupKind{Group: policyGroup, Kind: "ConfigurationPolicy"}
	operatorPolicyKind = schema.GroupKind{Group: policyGroup, Kind: "OperatorPolicy"}
	generatorKind      = schema.GroupKind{Group: policyGroup, Kind: "PolicyGenerator"}
)

// policy is a Policy, written or generated, or a group of manifests that is treated as one.
type policy struct {
	origin
	key      types.NamespacedName
	disabled bool
	// loose is set for manifests that no policy wraps.
	loose   bool
	entries []*entry
	// partial is set if some of it could not be read into entries.
	partial bool
}

// entrySettings are the settings that a policy or template applies to the objects in it.
type entrySettings struct {
	// remediation is the action in force, and parentRemediation overrides that of a template.
	remediation, parentRemediation string
	severity, complianceType       string
	// template is the name of the ConfigurationPolicy or OperatorPolicy.
	template     string
	dependencies []dependency
	namespaces   namespaceSelector
	// literal is set if templates are disabled.
	literal bool
	// prunes is set if deleting the policy deletes the objects.
	prunes bool
}

// entry is an object that a policy wants or forbids, or an OperatorPolicy.
type entry struct {
	origin
	entrySettings
	object    object
	converted bool
}

func (t *entrySettings) enforced() bool { return strings.EqualFold(t.remediation, "enforce") }
func (t *entrySettings) unwanted() bool { return strings.EqualFold(t.complianceType, "mustnothave") }

// remediate sets the action of a template. Its Policy overrides any but InformOnly.
func (t *entrySettings) remediate(own string) {
	if t.remediation = cmp.Or(t.parentRemediation, own); strings.EqualFold(own, "informonly") {
		t.remediation = own
	}
}

type dependency struct {
	APIVersion ignored `json:"apiVersion"`
	Kind       ignored `json:"kind"`
	Name       string  `json:"name"`
	Namespace  string  `json:"namespace"`
	Compliance string  `json:"compliance"`
}

type namespaceSelector struct {
	Include          []string `json:"include"`
	Exclude          []string `json:"exclude"`
	MatchLabels      object   `json:"matchLabels"`
	MatchExpressions []object `json:"matchExpressions"`
}

// only returns the namespace that the selector names, if it selects just that one.
func (s *namespaceSelector) only() string {
	if len(s.Include) != 1 || strings.ContainsAny(s.Include[0], "*?[") || len(s.MatchLabels)+len(s.MatchExpressions) > 0 {
		return ""
	}
	for _, pattern := range s.Exclude {
		if excluded, err := path.Match(pattern, s.Include[0]); excluded || err != nil {
			return ""
		}
	}
	return s.Include[0]
}

func (im *importer) keyOf(d found) types.NamespacedName {
	return types.NamespacedName{Namespace: cmp.Or(d.namespace, namespaceOf(d.Object()), im.namespace), Name: nameOf(d.Object())}
}

func (im *importer) readDocuments(documents []found) error {
	for _, d := range documents {
		o, kind := originOf(d.Document), kindOf(d.Object())
		var err error
		switch {
		case kind.Kind == "" || textAt(d.Object(), "apiVersion") == "":
			im.note(NotConverted, o, "it lacks apiVersion or kind: it is a Kustomize patch, a values file or no manifest at all")
		case kind.Group == "kustomize.config.k8s.io":
			im.note(NotConverted, o, "a kustomization is followed only under its usual name: import its folder")
		case kind == policyKind && textAt(d.Object(), "metadata", "labels", policyGroup+"/root-policy") != "":
			im.note(NotConverted, o, "it is one cluster's copy of a Policy")
		case kind == policyKind:
			err = im.readPolicy(d)
		case kind == configurationKind || kind == operatorPolicyKind:
			err = im.readTemplate(im.newPolicy(o, im.keyOf(d)), o, d.Object(), entrySettings{})
		case isPlacementKind(kind):
			err = im.readPlacementObject(d)
		case kind.Group == policyGroup:
			im.note(NotConverted, o, "the kind %+q is not Policy, ConfigurationPolicy, OperatorPolicy, PolicyGenerator, PolicySet or PlacementBinding", kind.Kind)
		default:
			im.loose = append(im.loose, d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) newPolicy(o origin, key types.NamespacedName) *policy {
	p := &policy{origin: o, key: key}
	im.policies = append(im.policies, p)
	return p
}

func (im *importer) readPolicy(d found) error {
	var in struct {
		header
		Spec struct {
			Disabled          bool         `json:"disabled"`
			RemediationAction string       `json:"remediationAction"`
			Dependencies      []dependency `json:"dependencies"`
			Templates         []struct {
				Definition   object       `json:"objectDefinition"`
				Dependencies []dependency `json:"extraDependencies"`
			} `json:"policy-templates"`
		} `json:"spec"`
	}
	p := im.newPolicy(originOf(d.Document), im.keyOf(d))
	if err := im.decode(p.origin, d.Value, &in); err != nil {
		return err
	}
	if len(in.Spec.Templates) == 0 {
		im.note(NotConverted, p.origin, "it has no policy-templates: if it is a Kustomize patch, %s", renderFirst)
	}
	p.disabled = in.Spec.Disabled
	for _, template := range in.Spec.Templates {
		inherited := entrySettings{parentRemediation: in.Spec.RemediationAction, dependencies: slices.Concat(in.Spec.Dependencies, template.Dependencies)}
		if err := im.readTemplate(p, p.origin, template.Definition, inherited); err != nil {
			return err
		}
	}
	return nil
}

// readTemplate adds the entries of a policy template, which is in parent.
func (im *importer) readTemplate(p *policy, parent origin, template object, t entrySettings) error {
	o := parent
	if !strings.HasSuffix(o.what, describe(template)) {
		o = parent.child(describe(template))
	}
	t.template = nameOf(template)
	t.severity = cmp.Or(textAt(template, "spec", "severity"), t.severity)
	t.literal = t.literal || textAt(template, "metadata", "annotations", disableTemplates) == "true"
	t.remediate(textAt(template, "spec", "remediationAction"))
	switch kindOf(template) {
	case operatorPolicyKind:
		t.complianceType = textAt(template, "spec", "complianceType")
		p.entries = append(p.entries, &entry{origin: o, entrySettings: t, object: template})
		return nil
	case configurationKind:
		return im.readConfiguration(p, parent, o, template, t)
	default:
		p.partial = true
		im.note(NotConverted, o, "only ConfigurationPolicy and OperatorPolicy templates are read")
		return nil
	}
}

type objectTemplate struct {
	ComplianceType string `json:"complianceType"`
	Definition     object `json:"objectDefinition"`
}

func (im *importer) readConfiguration(p *policy, parent, o origin, template object, t entrySettings) error {
	var in struct {
		header
		Spec struct {
			RemediationAction string            `json:"remediationAction"`
			Severity          string            `json:"severity"`
			Prune             string            `json:"pruneObjectBehavior"`
			Namespaces        namespaceSelector `json:"namespaceSelector"`
			Templates         []objectTemplate  `json:"object-templates"`
			Raw               string            `json:"object-templates-raw"`
		} `json:"spec"`
	}
	if err := im.decode(o, template, &in); err != nil {
		return err
	}
	t.namespaces, t.prunes = in.Spec.Namespaces, strings.HasPrefix(in.Spec.Prune, "Delete")
	p.add(parent, in.Spec.Templates, t)
	return im.readRaw(p, parent, in.Spec.Raw, t)
}

func (im *importer) readRaw(p *policy, parent origin, raw string, t entrySettings) error {
	o := parent.child("object-templates-raw")
	value, err := parseRaw(raw)
	switch {
	case err != nil && strings.Contains(raw, "Subscription") && slices.ContainsFunc(packages, func(name string) bool { return strings.Contains(raw, name) }):
		return o.errorf("the operator's Subscription cannot be read: %v; move it to object-templates", err)
	case err != nil:
		p.partial = true
		im.note(NotConverted, o, "%v", err)
		return nil
	case hasHubTemplate(raw):
		im.note(Changed, o, "a hub template gives text, even outside quotes, unless it ends in toInt, toBool or toLiteral")
	}
	var list []objectTemplate
	if err := im.decode(o, value, &list); err != nil {
		return err
	}
	p.add(parent, list, t)
	return nil
}

func (p *policy) add(parent origin, list []objectTemplate, t entrySettings) {
	for _, template := range list {
		t.complianceType = template.ComplianceType
		p.entries = append(p.entries, &entry{origin: parent.child(describe(template.Definition)), entrySettings: t, object: template.Definition})
	}
}
