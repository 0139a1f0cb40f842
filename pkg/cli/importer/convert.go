package importer

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

var severities = []string{"low", "medium", "high", "critical"}

// conversion is the state of building one GitOpsPolicy.
type conversion struct {
	*importer
	group   []*policy
	entries []*entry
	// operator is the entry that installs or removes the operator, if there is one.
	operator *entry
	spec     v1alpha1.GitOpsPolicySpec
	// forcedInform is set if enforcing could do more than the input does.
	forcedInform bool
}

// forceInform makes the policy inform, and notes the reason.
func (c *conversion) forceInform(o origin, format string, args ...any) {
	c.forcedInform = true
	c.note(Changed, o, "the GitOpsPolicy is inform, since "+format, args...)
}

func (im *importer) convert(group []*policy) error {
	main := group[0]
	c := &conversion{importer: im, group: group}
	for _, p := range group {
		c.entries = append(c.entries, p.entries...)
	}
	if err := c.convertOperator(); err != nil {
		return err
	}
	for _, e := range c.entries {
		if e != c.operator {
			c.convertEntry(e)
		}
	}
	if !slices.ContainsFunc(c.entries, func(e *entry) bool { return e.converted }) {
		return nil
	}
	if err := c.checkName(); err != nil {
		return err
	}
	switch {
	case c.operator == nil:
		c.forceInform(main.origin, "the input does not install the operator, and enforcing would; it is attached to nothing, so copy its settings into the policy that does")
	case main.disabled:
		c.forceInform(main.origin, "the Policy is disabled; it is attached to nothing")
	default:
		if err := c.attach(); err != nil {
			return err
		}
	}
	c.setSeverityAndAction()
	c.noteRetirement()
	im.Policies = append(im.Policies, v1alpha1.GitOpsPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
		ObjectMeta: metav1.ObjectMeta{Namespace: main.key.Namespace, Name: main.key.Name},
		Spec:       c.spec,
	})
	return nil
}

func (c *conversion) checkName() error {
	main := c.group[0]
	if main.key.Name == "" {
		return main.errorf("it has no name")
	}
	for _, part := range []string{main.key.Namespace, main.key.Name} {
		if placeholder.MatchString(part) {
			return main.errorf("%s is a placeholder: put the real value there", part)
		}
	}
	if problems := content.IsDNS1123Subdomain(main.key.Name); len(problems) > 0 {
		return main.errorf("the name %q is invalid: %s", main.key.Name, problems[0])
	}
	if problems := content.IsDNS1123Label(main.key.Namespace); len(problems) > 0 {
		return main.errorf("the namespace %q is invalid: %s", main.key.Namespace, problems[0])
	}
	if slices.ContainsFunc(c.Policies, func(p v1alpha1.GitOpsPolicy) bool {
		return p.Namespace == main.key.Namespace && p.Name == main.key.Name
	}) {
		return main.errorf("the input has a second policy named %s: rename one, or import them apart", main.key)
	}
	return nil
}

// setSeverityAndAction sets the severity to the highest among the converted entries. The action is
// enforce only if the operator was enforced and nothing forces inform.
func (c *conversion) setSeverityAndAction() {
	highest := -1
	for _, e := range c.entries {
		if !e.converted {
			continue
		}
		rank := slices.Index(severities, strings.ToLower(e.severity))
		if highest = max(highest, rank); rank < 0 && e.severity != "" {
			c.note(NotConverted, e.origin, "the severity %q is not one of %s", e.severity, strings.Join(severities, ", "))
		}
		if !slices.Contains([]string{"", "inform", "informonly", "enforce"}, strings.ToLower(e.remediation)) {
			c.forceInform(e.origin, "the remediationAction %q is neither inform nor enforce", e.remediation)
		}
		if e.enforced() && c.operator != nil && !c.operator.enforced() {
			c.note(Changed, e.origin, "it was enforced, and is now only reported, like the operator")
		}
		for _, d := range e.dependencies {
			if !c.isInternal(d) {
				c.forceInform(c.group[0].origin, "it waits for the policy %s, and a GitOpsPolicy has no dependencies", d.Name)
			}
		}
	}
	if highest >= 0 {
		c.spec.Severity = v1alpha1.Severity(severities[highest])
	}
	if c.group[0].loose {
		c.forceInform(c.group[0].origin, "no policy says to enforce it")
	}
	if c.spec.RemediationAction = v1alpha1.Inform; !c.forcedInform && c.operator.enforced() {
		c.spec.RemediationAction = v1alpha1.Enforce
	}
}

// isInternal reports whether a dependency is on something that this GitOpsPolicy includes in full. The
// agent orders its own steps, so such a dependency can be dropped.
func (c *conversion) isInternal(d dependency) bool {
	known := false
	for _, p := range c.group {
		for _, e := range p.entries {
			if p.key.Name == d.Name && cmp.Or(d.Namespace, p.key.Namespace) == p.key.Namespace || e.template == d.Name {
				if known = true; !e.converted || p.partial {
					return false
				}
			}
		}
	}
	return known && cmp.Or(d.Compliance, "Compliant") == "Compliant"
}

func (c *conversion) noteRetirement() {
	for _, p := range c.group {
		switch {
		case p.loose:
			c.note(Action, p.origin, "before you enforce, stop whatever applies these manifests, without letting it prune them")
		case p.disabled:
		case slices.ContainsFunc(p.entries, func(e *entry) bool { return e.enforced() }):
			c.note(Action, p.origin, "retire it: set it to inform where it is kept, or it and the agent will undo each other's changes")
		default:
			c.note(Action, p.origin, "retire it once the add-on reports on its clusters, and do not enforce both")
		}
		if slices.ContainsFunc(p.entries, func(e *entry) bool { return e.prunes }) {
			c.note(Action, p.origin, "set its pruneObjectBehavior to None first, or deleting it deletes its objects from the clusters")
		}
		if p.partial || slices.ContainsFunc(p.entries, func(e *entry) bool { return !e.converted }) {
			c.note(Action, p.origin, "keep what was not converted in a policy of its own")
		}
	}
}

// validate checks a spec as the manager will, except for its hub templates, which need a cluster.
func validate(spec *v1alpha1.GitOpsPolicySpec) error {
	var decoded any
	if err := recode(spec, &decoded); err != nil {
		return err
	}
	decoded = rewriteText(decoded, "", func(path, text string) any {
		switch {
		case !hasHubTemplate(text):
			return text
		case path == "operator.startingCSV" || strings.HasPrefix(path, "operator.versions"):
			return nil
		default:
			// Equal templates get equal stand-ins, so that repeated names are still found.
			return standIn(text)
		}
	})
	var resolved v1alpha1.GitOpsInstallSpec
	if err := recode(decoded, &resolved); err != nil {
		return err
	}
	return validation.Spec(&resolved)
}
