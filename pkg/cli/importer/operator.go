package importer

import (
	"cmp"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

const (
	communityPackage       = "argocd-operator"
	disableDefaultInstance = "DISABLE_DEFAULT_ARGOCD_INSTANCE"
	olmV1Unsupported       = "OLM v1 (ClusterExtension) is not supported: the agent works with Subscriptions, and leaves alone an operator that OLM v1 has installed"
)

var (
	packages          = []string{v1alpha1.DefaultPackage, communityPackage}
	subscriptionKind  = schema.GroupKind{Group: operatorsv1alpha1.GroupName, Kind: "Subscription"}
	operatorGroupKind = schema.GroupKind{Group: operatorsv1alpha1.GroupName, Kind: "OperatorGroup"}
	csvKind           = schema.GroupKind{Group: operatorsv1alpha1.GroupName, Kind: "ClusterServiceVersion"}
	installPlanKind   = schema.GroupKind{Group: operatorsv1alpha1.GroupName, Kind: "InstallPlan"}

	// defaultsToGitOps matches a template that has one of the packages as its default.
	defaultsToGitOps = regexp.MustCompile(`\{\{.*\bdefault\s+["` + "`" + `](` + strings.Join(packages, "|") + `)["` + "`" + `]`)
	// defaultsToName matches one that has any name as its default.
	defaultsToName = regexp.MustCompile(`\bdefault\s+["` + "`" + `]\w`)
)

// subscriptionSpec is what a Subscription's spec and an OperatorPolicy's subscription share.
type subscriptionSpec struct {
	Package         string                                `json:"name"`
	Channel         string                                `json:"channel"`
	Source          string                                `json:"source"`
	SourceNamespace string                                `json:"sourceNamespace"`
	StartingCSV     string                                `json:"startingCSV"`
	Approval        string                                `json:"installPlanApproval"`
	Config          *operatorsv1alpha1.SubscriptionConfig `json:"config"`
}

// subscribes reports whether an object is a Subscription or an OperatorPolicy for any package.
func subscribes(o object) bool {
	return kindOf(o) == subscriptionKind || kindOf(o) == operatorPolicyKind
}

func packageOf(o object) string {
	return cmp.Or(textAt(o, "spec", "subscription", "name"), textAt(o, "spec", "name"))
}

func subscriptionNamespace(o object) string {
	if kindOf(o) == operatorPolicyKind {
		return textAt(o, "spec", "subscription", "namespace")
	}
	return namespaceOf(o)
}

// subscribesToGitOps goes by the package. If that is missing or a placeholder, it goes by the Subscription's name.
func subscribesToGitOps(o object) bool {
	name := packageOf(o)
	if kindOf(o) == subscriptionKind && (name == "" || placeholderIn(name) != "") {
		name = nameOf(o)
	}
	return subscribes(o) && (slices.Contains(packages, name) || defaultsToGitOps.MatchString(name))
}

// packageIsUnknown reports whether the package is a template that could give any name.
func packageIsUnknown(o object) bool {
	return strings.Contains(packageOf(o), "{{") && !defaultsToName.MatchString(packageOf(o))
}

// isFragment reports whether an entry can only change a Subscription that exists.
func (e *entry) isFragment() bool {
	return kindOf(e.object) == subscriptionKind && packageOf(e.object) == ""
}

func isOLMv1(o object) bool {
	return kindOf(o) == schema.GroupKind{Group: "olm.operatorframework.io", Kind: "ClusterExtension"} && mentions(o["spec"], packages...)
}

// otherPackage names the package of a Subscription that was skipped, since it may be mistyped.
func otherPackage(at origin, o object) remark {
	if packageIsUnknown(o) {
		return at.remark(NotConverted, "its package is a template with no default: if it gives %s, write that name", v1alpha1.DefaultPackage)
	}
	kind := Detail
	if mentions(packageOf(o), "gitops", "argo") {
		kind = NotConverted
	}
	return at.remark(kind, "its package is %+q, not %s", packageOf(o), strings.Join(packages, " or "))
}

// chooseOperator picks the entry that describes the operator. It prefers an enforced install, then any install, then
// a part of one. A removal next to an install only cleans up an earlier namespace.
func (c *conversion) chooseOperator() {
	rank := func(e *entry) int {
		whole := !e.unwanted() && !e.isFragment()
		return 2*slices.Index([]bool{whole && e.enforced(), whole, !e.unwanted(), true}, true) + slices.Index([]bool{!e.checksStatus(), true}, true)
	}
	if candidates := sliceutil.Filter(c.entries, func(e *entry) bool { return e.operator }); len(candidates) > 0 {
		c.operator = slices.MinFunc(candidates, func(a, b *entry) int { return rank(a) - rank(b) })
	}
}

// repeatsOperator reports whether an entry asks for nothing, apart from a status, that the operator's entry does not.
func (c *conversion) repeatsOperator(e *entry) bool {
	whole := c.parts[identityOf(e.usable)]
	merged, err := mergeParts(whole["spec"], e.usable["spec"], "")
	return whole != nil && err == nil && reflect.DeepEqual(merged, whole["spec"])
}

// mergeOperator returns the operator's entry together with the other parts of the same Subscription.
func (c *conversion) mergeOperator() (whole object, parts []*entry, err error) {
	main := c.operator
	whole, parts = main.usable, []*entry{main}
	for _, e := range c.entries {
		if e.operator && e.unwanted() && e.enforced() && !main.unwanted() && identityOf(e.usable) == identityOf(main.usable) {
			c.note(e.remark(Informs, "this removes the same Subscription that %s installs", main.what))
		}
		if e == main || !e.operator || e.unwanted() || main.unwanted() || e.checksStatus() {
			continue
		}
		if main.enforced() && !e.enforced() {
			if e.overridden {
				c.note(e.remark(Informs, "bindingOverrides enforce this on some clusters"))
			}
			continue
		}
		if identityOf(e.usable) != identityOf(main.usable) {
			if !e.isFragment() && e.enforced() == main.enforced() {
				return nil, nil, c.main.errorf("it installs the operator twice, with %s and %s: remove one", main.what, e.what)
			}
			if e.enforced() {
				c.note(e.remark(Informs, "this may change the same Subscription, and cannot be merged with it"))
			}
			continue
		}
		merged, err := mergeParts(whole, e.usable, "")
		if err != nil {
			return nil, nil, e.errorf("it installs the operator twice: %v", err)
		}
		whole, parts = merged.(object), append(parts, e)
	}
	return whole, parts, nil
}

func (c *conversion) convertOperator() error {
	if c.chooseOperator(); c.operator == nil {
		return nil
	}
	whole, parts, err := c.mergeOperator()
	if err != nil {
		return err
	}
	for _, e := range parts {
		if !e.knownCompliance() {
			return e.errorf("the complianceType %q is not musthave, mustonlyhave or mustnothave", e.complianceType)
		}
		for _, problem := range e.problems {
			if errors.Is(problem.err, errPlaceholder) || errors.Is(problem.err, errHelm) {
				return e.errorf("%v", problem)
			}
			e.partial = true
			c.note(e.remark(NotConverted, "%v", problem), e.remark(Informs, "%s is left out", problem.path))
		}
		c.done(e)
	}
	e, convert := c.operator, c.convertSubscription
	if c.parts[identityOf(whole)] = whole; kindOf(e.object) == operatorPolicyKind {
		convert = c.convertOperatorPolicy
	}
	if err := convert(whole); err != nil {
		return err
	}
	if e.unwanted() {
		c.spec.Operator.ComplianceType = v1alpha1.MustNotHave
		c.spec.Operator.RemovalBehavior.Namespaces = v1alpha1.Keep
		c.note(e.remark(Informs, "its mustnothave removes the operator under any name and in any namespace; see what it reports, then enforce"))
	}
	if err := c.check(); err != nil {
		return e.errorf("the GitOpsPolicy would be invalid: %v", err)
	}
	return nil
}

func (c *conversion) setSubscription(s *subscriptionSpec, namespace string) {
	e := c.operator
	c.spec.Operator = v1alpha1.OperatorSpec{
		Namespace: namespace, Channel: s.Channel, Source: s.Source, SourceNamespace: s.SourceNamespace,
		StartingCSV: s.StartingCSV, Config: s.Config, UpgradeApproval: v1alpha1.UpgradeNone,
	}
	if name := cmp.Or(s.Package, nameOf(e.object)); name == communityPackage || hasHubTemplate(s.Package) {
		c.spec.Operator.Package = name
	}
	if namespace == "openshift-operators" {
		c.note(e.remark(Changed, "where openshift-operators has other Automatic operators, enforcing waits for operator.acknowledge: [%s]", v1alpha1.SharedNamespace))
	}
	if s.Config == nil {
		return
	}
	// A variable whose value was dropped would clear the value on the cluster.
	if slices.ContainsFunc(c.entries, func(e *entry) bool { return e.converted && len(e.problems) > 0 }) {
		s.Config.Env = slices.DeleteFunc(s.Config.Env, func(v corev1.EnvVar) bool { return v.Name == "" || v.Value == "" && v.ValueFrom == nil })
	}
	if s.Config.Affinity != nil && !e.exact() && !e.policy.loose {
		c.note(e.remark(Informs, "config.affinity is now replaced whole, where musthave merged it"))
	}
	if c.disablesDefaultInstance() {
		c.note(e.remark(Changed, "where the default instance runs, %s waits for operator.acknowledge: [%s]", disableDefaultInstance, v1alpha1.DeleteDefaultInstance))
	}
}

func (c *conversion) disablesDefaultInstance() bool {
	config := c.spec.Operator.Config
	return config != nil && slices.ContainsFunc(config.Env, func(v corev1.EnvVar) bool { return v.Name == disableDefaultInstance && v.Value != "false" })
}

func (c *conversion) convertSubscription(whole object) error {
	e := c.operator
	var in struct {
		header
		Spec subscriptionSpec `json:"spec"`
	}
	if err := c.decode(e, whole, &in); err != nil {
		return err
	}
	switch {
	case e.unwanted():
	case e.isFragment() && e.policy.loose:
		return e.errorf("it has no spec.name, so it looks like a Kustomize patch: import the folder of its kustomization")
	case e.isFragment() || in.Metadata.Name == "" && !e.policy.loose:
		c.note(e.remark(Informs, "without its name and spec.name it can only change a Subscription that exists, and enforcing would install one"))
	case in.Metadata.Namespace == "" && !e.policy.loose:
		c.note(e.remark(Informs, "it has no namespace, and no namespaceSelector names exactly one"))
	case namespaceOf(e.object) == "" && !e.policy.loose && !c.createsNamespace(in.Metadata.Namespace):
		c.note(e.remark(Informs, "its namespaceSelector passes over a cluster that lacks namespace %s, and enforcing would create it", in.Metadata.Namespace))
	}
	c.setSubscription(&in.Spec, in.Metadata.Namespace)
	operator := &c.spec.Operator
	switch {
	case e.unwanted():
		operator.RemovalBehavior = v1alpha1.RemovalBehavior{ClusterServiceVersions: v1alpha1.Keep, OperatorGroups: v1alpha1.Keep}
	case in.Spec.Approval == string(operatorsv1alpha1.ApprovalAutomatic):
		operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	case in.Spec.Approval == string(operatorsv1alpha1.ApprovalManual):
		c.note(e.remark(Changed, "Manual is now upgradeApproval: None, which holds every upgrade; when enforcing, a first install needs no approval"))
	case in.Spec.Package != "" && !slices.ContainsFunc(c.entries, (*entry).mentionsApproval):
		operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
		c.note(e.remark(Changed, "it has no installPlanApproval, which OLM takes as Automatic, so upgradeApproval is Automatic, even where someone has set Manual"))
	default:
		e.partial = true
		c.note(e.remark(NotConverted, "spec.installPlanApproval is not plainly Automatic or Manual, so upgradeApproval is None"))
	}
	return nil
}

// createsNamespace reports whether a namespace is on every cluster of the group.
func (c *conversion) createsNamespace(name string) bool {
	return name == "openshift-operators" || slices.ContainsFunc(c.entries, func(e *entry) bool {
		return identityOf(e.usable) == identity{kind: namespaceKind, name: name} && e.enforced() && !e.unwanted()
	})
}

// mentionsApproval also finds a misspelt field, which must not be taken for OLM's default.
func (e *entry) mentionsApproval() bool {
	spec, _ := e.object["spec"].(object)
	for key, value := range spec {
		if text, _ := value.(string); e.operator && (strings.Contains(strings.ToLower(key), "approv") || strings.EqualFold(text, "manual")) {
			return true
		}
	}
	return false
}
