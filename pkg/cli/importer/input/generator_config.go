package input

import (
	"cmp"
	"reflect"
)

// generatorConfig is the configuration of the PolicyGenerator plug-in for Kustomize.
type generatorConfig struct {
	APIVersion      string `json:"apiVersion"`
	Kind            string `json:"kind"`
	Metadata        object `json:"metadata"`
	BindingDefaults struct {
		Name string `json:"name"`
	} `json:"placementBindingDefaults"`
	Defaults struct {
		policyOptions
		templateOptions
		Namespace     string `json:"namespace"`
		OrderPolicies bool   `json:"orderPolicies"`
	} `json:"policyDefaults"`
	Policies    []policyConfig `json:"policies"`
	SetDefaults setOptions     `json:"policySetDefaults"`
	Sets        []setConfig    `json:"policySets"`
}

// templateOptions are inherited from the defaults by a policy, and from a policy by a manifest.
type templateOptions struct {
	RemediationAction      string       `json:"remediationAction"`
	Severity               string       `json:"severity"`
	ComplianceType         string       `json:"complianceType"`
	MetadataComplianceType string       `json:"metadataComplianceType"`
	Prune                  string       `json:"pruneObjectBehavior"`
	RecordDiff             string       `json:"recordDiff"`
	RecreateOption         string       `json:"recreateOption"`
	GatekeeperAction       string       `json:"gatekeeperEnforcementAction"`
	EvaluationInterval     byCompliance `json:"evaluationInterval"`
	CustomMessage          byCompliance `json:"customMessage"`
	NamespaceSelector      selector     `json:"namespaceSelector"`
	ObjectSelector         selector     `json:"objectSelector"`
	ExtraDependencies      []dependency `json:"extraDependencies"`
	IgnorePending          *bool        `json:"ignorePending"`
}

type byCompliance struct {
	Compliant    *string `json:"compliant,omitempty"`
	NonCompliant *string `json:"noncompliant,omitempty"`
}

type selector struct {
	Include          []string `json:"include,omitzero"`
	Exclude          []string `json:"exclude,omitzero"`
	MatchLabels      object   `json:"matchLabels,omitzero"`
	MatchExpressions []object `json:"matchExpressions,omitzero"`
}

type dependency struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	Namespace  string `json:"namespace,omitempty"`
	Compliance string `json:"compliance"`
}

type policyOptions struct {
	Standards           []string        `json:"standards"`
	Categories          []string        `json:"categories"`
	Controls            []string        `json:"controls"`
	Description         string          `json:"description"`
	Annotations         object          `json:"policyAnnotations"`
	Labels              object          `json:"policyLabels"`
	TemplateAnnotations object          `json:"configurationPolicyAnnotations"`
	HubTemplateOptions  object          `json:"hubTemplateOptions"`
	Dependencies        []dependency    `json:"dependencies"`
	Placement           placementConfig `json:"placement"`
	Sets                []string        `json:"policySets"`
	Disabled            *bool           `json:"disabled"`
	CopyMetadata        *bool           `json:"copyPolicyMetadata"`
	Consolidate         *bool           `json:"consolidateManifests"`
	OrderManifests      *bool           `json:"orderManifests"`
	InformGatekeeper    *bool           `json:"informGatekeeperPolicies"`
	InformKyverno       *bool           `json:"informKyvernoPolicies"`
	Place               *bool           `json:"generatePolicyPlacement"`
	PlaceWhenInSet      *bool           `json:"generatePlacementWhenInSet"`
}

type policyConfig struct {
	policyOptions
	templateOptions
	Name      string           `json:"name"`
	Manifests []manifestConfig `json:"manifests"`
}

type manifestConfig struct {
	templateOptions
	Name    string   `json:"name"`
	Path    string   `json:"path"`
	Patches []object `json:"patches"`
	OpenAPI struct {
		Path string `json:"path"`
	} `json:"openapi"`
}

type setOptions struct {
	Placement placementConfig `json:"placement"`
	Place     *bool           `json:"generatePolicySetPlacement"`
}

type setConfig struct {
	setOptions
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Policies    []string `json:"policies"`
}

// placementConfig includes the fields for a PlacementRule, which only older generators have.
type placementConfig struct {
	Name             string `json:"name"`
	Path             string `json:"placementPath"`
	RulePath         string `json:"placementRulePath"`
	Existing         string `json:"placementName"`
	ExistingRule     string `json:"placementRuleName"`
	LabelSelector    object `json:"labelSelector"`
	ClusterSelector  object `json:"clusterSelector"`
	ClusterSelectors object `json:"clusterSelectors"`
}

// choices counts the ways in which it chooses clusters.
func (p placementConfig) choices() (count int) {
	for _, size := range []int{len(p.Path), len(p.RulePath), len(p.Existing), len(p.ExistingRule), len(p.LabelSelector), len(p.ClusterSelector), len(p.ClusterSelectors)} {
		count += min(size, 1)
	}
	return count
}

// or takes the choice of clusters from the defaults if it has none. The name is not inherited.
func (p placementConfig) or(defaults placementConfig) placementConfig {
	if p.choices() > 0 {
		return p
	}
	defaults.Name = p.Name
	return defaults
}

// inherit fills the unset fields of a struct from its parent.
func inherit[T any](child *T, parent T) {
	to, from := reflect.ValueOf(child).Elem(), reflect.ValueOf(parent)
	for i := range to.NumField() {
		if to.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
}

func (o *templateOptions) inherit(parent templateOptions) {
	inherit(&o.EvaluationInterval, parent.EvaluationInterval)
	inherit(&o.CustomMessage, parent.CustomMessage)
	inherit(o, parent)
}

func (o *policyOptions) inherit(parent policyOptions) {
	if o.Consolidate == nil && on(cmp.Or(o.OrderManifests, parent.OrderManifests)) {
		o.Consolidate = new(false)
	}
	placement := o.Placement.or(parent.Placement)
	inherit(o, parent)
	o.Placement = placement
}

func on(flag *bool) bool { return flag != nil && *flag }

// applyDefaults gives each policy and manifest all of its options.
func (c *generatorConfig) applyDefaults() {
	c.Defaults.templateOptions.inherit(templateOptions{RemediationAction: "inform", Severity: "low", ComplianceType: "musthave", IgnorePending: new(false)})
	c.Defaults.policyOptions.inherit(policyOptions{
		Standards: []string{"NIST SP 800-53"}, Categories: []string{"CM Configuration Management"}, Controls: []string{"CM-2 Baseline Configuration"},
		CopyMetadata: new(true), Consolidate: new(true), InformGatekeeper: new(true), Place: new(true),
	})
	for i := range c.Policies {
		p := &c.Policies[i]
		p.policyOptions.inherit(c.Defaults.policyOptions)
		p.templateOptions.inherit(c.Defaults.templateOptions)
		if c.Defaults.OrderPolicies && i > 0 {
			p.Dependencies = []dependency{{Name: c.Policies[i-1].Name}}
		}
		for j := range p.Manifests {
			p.Manifests[j].inherit(p.templateOptions)
		}
	}
}
