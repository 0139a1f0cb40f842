package importer

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/importer/input"
)

const (
	policyGroup      = "policy.open-cluster-management.io"
	disableTemplates = policyGroup + "/disable-templates"
)

var (
	policyKind         = schema.GroupKind{Group: policyGroup, Kind: "Policy"}
	configurationKind  = schema.GroupKind{Group: policyGroup, Kind: "ConfigurationPolicy"}
	operatorPolicyKind = schema.GroupKind{Group: policyGroup, Kind: "OperatorPolicy"}
)

// policy is a Policy, a template outside any, or a group of manifests that is treated as one.
type policy struct {
	origin
	key      types.NamespacedName
	disabled bool
	// loose is set for manifests that no policy wraps, and bindable only for a Policy.
	loose, bindable bool
	// mentionsGitOps is set if GitOps or Argo CD is named anywhere in it.
	mentionsGitOps bool
	annotations    object
	entries        []*entry
	remarks        []remark
	// unread has what could not be read into entries. The kind of each says how much it matters.
	unread []remark
	// unreadParts are those parts as they were written. unreadPatch is set if one may change the operator's Subscription.
	unreadParts []any
	unreadPatch bool
	// unit is what the manifests of a loose policy are applied with.
	unit string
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
	// remarks are about the template, and are made if one of its objects is converted.
	remarks []remark
}

// entry is an object that a policy wants or forbids, or an OperatorPolicy.
type entry struct {
	origin
	entrySettings
	policy *policy
	// object is as it was written, and usable is what can be kept of it. problems describes the rest.
	object, usable object
	problems       []problem
	// operator is set for a Subscription or an OperatorPolicy for GitOps, or for a part of one.
	operator bool
	// aboutGitOps is set for those too, and for whatever belongs to an Argo CD.
	aboutGitOps bool
	// converted is set once the output has the entry. With checked, that is because the agent makes the same check.
	converted, checked bool
	// overridden is set if a binding's bindingOverrides enforce it on some clusters.
	overridden bool
	// partial is set if some of its fields are not converted.
	partial bool
}

func (t *entrySettings) enforced() bool { return strings.EqualFold(t.remediation, "enforce") }
func (t *entrySettings) unwanted() bool { return strings.EqualFold(t.complianceType, "mustnothave") }
func (t *entrySettings) exact() bool    { return strings.EqualFold(t.complianceType, "mustonlyhave") }

// remediate sets the action of a template. Its Policy overrides any but InformOnly.
func (t *entrySettings) remediate(own string) {
	if t.remediation = cmp.Or(t.parentRemediation, own); strings.EqualFold(own, "informonly") {
		t.remediation = own
	}
}

func (p *policy) add(o origin, t entrySettings, manifest object) {
	t.remarks = slices.Clip(t.remarks)
	p.entries = append(p.entries, &entry{origin: o, entrySettings: t, policy: p, object: manifest})
}

type dependency struct {
	APIVersion ignored `json:"apiVersion"`
	Kind       string  `json:"kind"`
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

func (s *namespaceSelector) isSet() bool {
	return len(s.Include)+len(s.MatchLabels)+len(s.MatchExpressions) > 0
}

// only returns the namespace that the selector names, if it selects just that one.
func (s *namespaceSelector) only() string {
	if len(s.Include) != 1 || strings.ContainsAny(s.Include[0], "*?[{<$") || len(s.MatchLabels)+len(s.MatchExpressions) > 0 {
		return ""
	}
	for _, pattern := range s.Exclude {
		if excluded, err := path.Match(pattern, s.Include[0]); excluded || err != nil || strings.Contains(pattern, "{{") {
			return ""
		}
	}
	return s.Include[0]
}

// readPolicy reads a Policy, or a template that stands alone. If it is given an error, the policy cannot be used.
func (im *importer) readPolicy(d input.Document, err error) {
	p := &policy{origin: originOf(d.Document), key: im.keyOf(d), bindable: kindOf(d.Object()) == policyKind, remarks: doubtsOf(d)}
	p.mentionsGitOps, im.policies = relevance(d.Value) != Detail, append(im.policies, p)
	if namespaceOf(d.Object()) == "" && !im.NamespaceGiven {
		p.remarks = append(p.remarks, p.remark(Action, "it names no namespace, so %q was assumed: -n sets another. A Placement chooses only from the cluster sets that are bound to its namespace", p.key.Namespace))
	}
	switch {
	case err != nil:
	case p.bindable:
		err = p.readTemplates(d)
	default:
		p.readTemplate(p.origin, d.Object(), entrySettings{})
	}
	if err != nil {
		p.unread, p.unreadParts = append(p.unread, p.remarkOn(min(relevance(d.Value), NotConverted), err)), append(p.unreadParts, d.Value)
	}
}

func (p *policy) readTemplates(d input.Document) error {
	var in struct {
		header
		Spec struct {
			Disabled          bool         `json:"disabled"`
			RemediationAction string       `json:"remediationAction"`
			Dependencies      []dependency `json:"dependencies"`
			CopyMetadata      ignored      `json:"copyPolicyMetadata"`
			// Each template is checked against what the manager may read.
			TemplateOptions ignored `json:"hubTemplateOptions"`
			Templates       []struct {
				Definition    object       `json:"objectDefinition"`
				Dependencies  []dependency `json:"extraDependencies"`
				IgnorePending ignored      `json:"ignorePending"`
			} `json:"policy-templates"`
		} `json:"spec"`
	}
	remarks, err := decode(p.origin, d.Value, &in)
	if err != nil {
		return err
	}
	if len(in.Spec.Templates) == 0 {
		return p.errorf("it has no policy-templates: if it is a Kustomize patch, import the folder of its kustomization")
	}
	metadata, _ := d.Object()["metadata"].(object)
	p.annotations, _ = metadata["annotations"].(object)
	p.disabled, p.remarks = in.Spec.Disabled, append(p.remarks, remarks...)
	for _, template := range in.Spec.Templates {
		p.readTemplate(p.origin, template.Definition, entrySettings{
			parentRemediation: in.Spec.RemediationAction, dependencies: slices.Concat(in.Spec.Dependencies, template.Dependencies),
		})
	}
	return nil
}

// readTemplate adds the entries of a policy template, which is in parent.
func (p *policy) readTemplate(parent origin, template object, t entrySettings) {
	o := parent
	if p.bindable {
		o = parent.child(describe(template))
	}
	t.template, t.severity = nameOf(template), textAt(template, "spec", "severity")
	t.literal = strings.EqualFold(textAt(template, "metadata", "annotations", disableTemplates), "true")
	t.remediate(textAt(template, "spec", "remediationAction"))
	switch kindOf(template) {
	case operatorPolicyKind:
		t.complianceType = textAt(template, "spec", "complianceType")
		p.add(o, t, template)
	case configurationKind:
		if err := p.readConfiguration(parent, o, template, t); err != nil {
			p.unread, p.unreadParts = append(p.unread, o.remarkOn(min(relevance(template), NotConverted), err)), append(p.unreadParts, template)
		}
	default:
		p.unread = append(p.unread, o.remark(NotConverted, "only ConfigurationPolicy and OperatorPolicy templates are read"))
	}
}

type objectTemplate struct {
	ComplianceType string `json:"complianceType"`
	Definition     object `json:"objectDefinition"`
	// The agent does no more than any value of these asks for.
	MetadataComplianceType ignored `json:"metadataComplianceType"`
	RecordDiff             ignored `json:"recordDiff"`
	RecreateOption         ignored `json:"recreateOption"`
	// It counts only for an object with no name, and such an object is not converted.
	ObjectSelector ignored `json:"objectSelector"`
}

func (p *policy) readConfiguration(parent, o origin, template object, t entrySettings) (err error) {
	var in struct {
		header
		Spec struct {
			RemediationAction string            `json:"remediationAction"`
			Severity          string            `json:"severity"`
			Prune             string            `json:"pruneObjectBehavior"`
			Namespaces        namespaceSelector `json:"namespaceSelector"`
			Templates         []objectTemplate  `json:"object-templates"`
			Raw               string            `json:"object-templates-raw"`
			Interval          map[string]string `json:"evaluationInterval"`
			Message           ignored           `json:"customMessage"`
		} `json:"spec"`
	}
	if t.remarks, err = decode(o, template, &in); err != nil {
		return err
	}
	if in.Spec.Interval["compliant"] == "never" || in.Spec.Interval["noncompliant"] == "never" {
		t.remarks = append(t.remarks, o.remark(Informs, "its evaluationInterval is never, and the agent would keep enforcing"))
	}
	t.namespaces, t.prunes = in.Spec.Namespaces, strings.HasPrefix(in.Spec.Prune, "Delete")
	p.addAll(parent, in.Spec.Templates, t)
	p.readRaw(parent, in.Spec.Raw, t)
	return nil
}

func (p *policy) readRaw(parent origin, raw string, t entrySettings) {
	o := parent.child("object-templates-raw")
	var list []objectTemplate
	var remarks []remark
	value, err := parseRaw(raw)
	if err == nil {
		remarks, err = decode(o, value, &list)
	}
	switch wants := mentions(raw, "musthave", "mustonlyhave"); {
	case err != nil && wants && mentions(raw, "subscription") && mentions(raw, packages...):
		p.unread = append(p.unread, o.remark(Failed, "the operator's Subscription cannot be read: %v", err))
	case err != nil:
		p.unread, p.unreadParts = append(p.unread, o.remarkOn(NotConverted, err)), append(p.unreadParts, raw)
	default:
		t.remarks = slices.Concat(t.remarks, remarks)
		if hasHubTemplate(raw) {
			t.remarks = append(t.remarks, o.remark(Changed, "a hub template gives text, even outside quotes, unless it ends in toInt, toBool or toLiteral"))
		}
		p.addAll(parent, list, t)
	}
}

func (p *policy) addAll(parent origin, list []objectTemplate, t entrySettings) {
	for _, template := range list {
		t.complianceType = template.ComplianceType
		p.add(parent.child(describe(template.Definition)), t, template.Definition)
	}
}
