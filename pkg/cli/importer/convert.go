package importer

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

var severities = []string{"low", "medium", "high", "critical"}

// conversion is the state of building one GitOpsPolicy. Nothing of it reaches the result until it has succeeded.
type conversion struct {
	*importer
	group   []*policy
	main    *policy
	entries []*entry
	// operator is the entry that installs or removes the operator, if there is one.
	operator *entry
	draft
	// parts has each object that has been converted, as its entries make it together.
	parts map[identity]object
	// otherOperators are the namespaces of the other operators that the group installs.
	otherOperators []string
	// mixed are the policies that do not install the operator, or install others too.
	mixed sets.Set[*policy]
	// jobParts are the objects that only a Job or a Pod of the group needs.
	jobParts sets.Set[identity]

	placements []clusterv1beta1.Placement
	// clusterSets are those that the output binds to the namespace.
	clusterSets []string
	// attached means that the output has all the group's clusters.
	attached bool
}

// draft is what converting an entry may change. It is put back if the entry cannot be converted whole.
type draft struct {
	spec v1alpha1.GitOpsPolicySpec
	// items are the identities of the spec's items, and kinds those of their kinds that are not allowed by default.
	items   []identity
	kinds   kinds.List
	remarks []remark
}

func (c *conversion) note(remarks ...remark) { c.remarks = append(c.remarks, remarks...) }

// decode is the package's decode, and keeps the remarks.
func (c *conversion) decode(e *entry, value, into any) error {
	remarks, err := decode(e.origin, value, into)
	c.note(remarks...)
	e.partial = e.partial || hasKind(remarks, NotConverted)
	return err
}

func hasKind(remarks []remark, kind NoteKind) bool {
	return slices.ContainsFunc(remarks, func(r remark) bool { return r.kind == kind })
}

// convert adds a group's GitOpsPolicy to the result, or else a note that says why there is none.
func (im *importer) convert(g *group) {
	c := &conversion{importer: im, group: g.policies, main: g.policies[0], parts: map[identity]object{}}
	for _, p := range c.group {
		c.entries = append(c.entries, p.entries...)
	}
	if err := c.convertOperator(); err != nil {
		c.fail(err)
		return
	}
	if c.operator == nil && slices.ContainsFunc(c.group, (*policy).failed) {
		for _, p := range c.group {
			im.say(p.unread...)
		}
		return
	}
	c.convertEntries()
	for _, p := range c.group {
		c.note(p.unread...)
	}
	if !slices.ContainsFunc(c.entries, func(e *entry) bool { return e.converted }) {
		im.say(c.remarks...)
		return
	}
	if err := c.finish(g); err != nil {
		c.fail(err)
		return
	}
	c.publish()
}

// fail says why the group has no GitOpsPolicy, and names the other policies that are lost with it.
func (c *conversion) fail(err error) {
	cause := c.main.remarkOn(Failed, err)
	c.say(cause)
	for _, p := range c.group {
		if len(c.group) > 1 && p.at != cause.at {
			c.say(p.remark(NotConverted, "it would be part of GitOpsPolicy %s, which could not be made", c.main.key))
		}
	}
}

func (c *conversion) finish(g *group) error {
	if err := c.checkName(); err != nil {
		return err
	}
	switch {
	case c.operator == nil:
		c.note(c.main.remark(Informs, "the input does not install the operator, and enforcing would; it is attached to nothing, so copy its settings into the policy that does"))
	case c.main.disabled:
		c.note(c.main.remark(Informs, "the Policy is disabled; it is attached to nothing"))
	default:
		if err := c.attach(); err != nil {
			return err
		}
	}
	for _, p := range c.group {
		c.note(p.remarks...)
		if p.failed() {
			c.note(p.remark(Informs, "a part of this policy that is about the operator cannot be read"))
		}
		if p != c.main {
			c.note(p.remark(Detail, "it is now part of GitOpsPolicy %s, since a cluster follows only one", c.main.key))
		}
	}
	c.noteOtherPolicies(g)
	c.nameInstance()
	c.setSeverityAndAction()
	c.advise()
	if err := c.check(); err != nil {
		return c.main.errorf("the GitOpsPolicy would be invalid: %v", err)
	}
	return nil
}

func (c *conversion) publish() {
	enforced := slices.ContainsFunc(c.entries, func(e *entry) bool { return e.converted && e.enforced() })
	for _, r := range c.remarks {
		switch {
		case r.kind == Informs && enforced:
			r.text = "the GitOpsPolicy is inform, since " + r.text
		case r.kind == Informs:
			r.kind, r.text = Changed, "before you enforce, note that "+r.text
		}
		c.say(r)
	}
	c.Policies = append(c.Policies, v1alpha1.GitOpsPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "GitOpsPolicy"},
		ObjectMeta: metav1.ObjectMeta{Namespace: c.main.key.Namespace, Name: c.main.key.Name},
		Spec:       c.spec,
	})
	for _, kind := range c.kinds {
		if !c.Kinds.Has(kind.GroupKind) {
			c.Kinds = append(c.Kinds, kind)
		}
	}
	c.publishPlacements()
}

func (c *conversion) checkName() error {
	key := c.main.key
	if key.Name == "" {
		return c.main.errorf("it has no name")
	}
	if found := cmp.Or(placeholderIn(key.Namespace), placeholderIn(key.Name)); found != "" {
		return c.main.errorf("%s is a placeholder: put the real value there", found)
	}
	if problems := content.IsDNS1123Subdomain(key.Name); len(problems) > 0 {
		return c.main.errorf("the name %q is invalid: %s", key.Name, problems[0])
	}
	if problems := content.IsDNS1123Label(key.Namespace); len(problems) > 0 {
		return c.main.errorf("the namespace %q is invalid: %s", key.Namespace, problems[0])
	}
	if slices.ContainsFunc(c.Policies, func(p v1alpha1.GitOpsPolicy) bool { return p.Namespace == key.Namespace && p.Name == key.Name }) {
		return c.main.errorf("the input has a second policy named %s: rename one, or import them apart", key)
	}
	return nil
}

// setSeverityAndAction sets the severity to the highest among the converted entries. The action is
// enforce only if the operator was enforced and no remark says otherwise.
func (c *conversion) setSeverityAndAction() {
	highest := -1
	for _, e := range c.entries {
		if !e.converted {
			continue
		}
		rank := slices.Index(severities, strings.ToLower(e.severity))
		if highest = max(highest, rank); rank < 0 && e.severity != "" {
			c.note(e.remark(NotConverted, "the severity %q is not one of %s", e.severity, strings.Join(severities, ", ")))
		}
		if !slices.Contains([]string{"", "inform", "informonly", "enforce"}, strings.ToLower(e.remediation)) {
			c.note(e.remark(Informs, "the remediationAction %q is neither inform nor enforce", e.remediation))
		}
		if e.enforced() && c.operator != nil && !c.operator.enforced() {
			c.note(e.remark(Informs, "the operator was only checked, and one action now covers both it and this object"))
		}
		for _, d := range e.dependencies {
			if !e.checked && !c.isInternal(e, d) {
				c.note(e.policy.remark(Informs, "it waits for the policy %s, and a GitOpsPolicy has no dependencies", d.Name))
			}
		}
	}
	if highest >= 0 {
		c.spec.Severity = v1alpha1.Severity(severities[highest])
	}
	if c.spec.RemediationAction = v1alpha1.Inform; !hasKind(c.remarks, Informs) && c.operator.enforced() {
		c.spec.RemediationAction = v1alpha1.Enforce
	}
}

// isInternal reports whether an entry's dependency only puts the group's own objects in order. The agent does that by
// itself. A dependency on something that is not converted, or that keeps the operator from changing, is a limit.
func (c *conversion) isInternal(dependent *entry, d dependency) bool {
	awaited := c.awaited(d)
	limits := func(e *entry) bool {
		return !e.converted || len(e.policy.unread) > 0 || dependent.operator && e.checked
	}
	if len(awaited) == 0 || slices.ContainsFunc(awaited, limits) || cmp.Or(d.Compliance, "Compliant") != "Compliant" {
		return false
	}
	// An entry that waits for itself, however indirectly, is never enforced.
	for i := 0; i < len(awaited); i++ {
		for _, next := range awaited[i].dependencies {
			awaited = append(awaited, sliceutil.Filter(c.awaited(next), func(e *entry) bool { return !slices.Contains(awaited, e) })...)
		}
	}
	return !slices.Contains(awaited, dependent)
}

// awaited returns the group's entries that a dependency names.
func (c *conversion) awaited(d dependency) []*entry {
	return sliceutil.Filter(c.entries, func(e *entry) bool {
		key := e.policy.key
		onPolicy := cmp.Or(d.Kind, policyKind.Kind) == policyKind.Kind && key.Name == d.Name && cmp.Or(d.Namespace, key.Namespace) == key.Namespace
		return onPolicy || d.Kind != policyKind.Kind && e.template == d.Name
	})
}
