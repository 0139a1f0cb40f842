package importer

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

const (
	communityPackage = "argocd-operator"
	// maxVersions is the CRD's limit on operator.versions.
	maxVersions = 128
)

var (
	packages         = []string{v1alpha1.DefaultPackage, communityPackage}
	subscriptionKind = schema.GroupKind{Group: operatorsv1alpha1.GroupName, Kind: "Subscription"}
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

// isOperator reports whether the entry is a Subscription or an OperatorPolicy for GitOps.
func (e *entry) isOperator() bool {
	switch kindOf(e.object) {
	case subscriptionKind:
		if name := textAt(e.object, "spec", "name"); name != "" && !strings.ContainsAny(name, "{<") {
			return slices.Contains(packages, name)
		}
		return slices.Contains(packages, nameOf(e.object))
	case operatorPolicyKind:
		return slices.Contains(packages, textAt(e.object, "spec", "subscription", "name"))
	}
	return false
}

// noteOtherPackage names the package of a Subscription that was skipped, since it may be mistyped.
func (im *importer) noteOtherPackage(e *entry) {
	name := cmp.Or(textAt(e.object, "spec", "name"), textAt(e.object, "spec", "subscription", "name"))
	im.note(NotConverted, e.origin, "its package is %+q, not %s", name, strings.Join(packages, " or "))
}

// subscribes reports whether the entry is a Subscription or an OperatorPolicy for any package.
func (e *entry) subscribes() bool {
	return kindOf(e.object) == subscriptionKind || kindOf(e.object) == operatorPolicyKind
}

// chooseOperator picks the entry that describes the operator. It prefers an enforced install, then any
// install. A removal next to an install only cleans up an earlier namespace.
func (c *conversion) chooseOperator() error {
	rank := func(e *entry) int {
		return slices.Index([]bool{!e.unwanted() && e.enforced(), !e.unwanted(), true}, true)
	}
	candidates := slices.DeleteFunc(slices.Clone(c.entries), func(e *entry) bool { return !e.isOperator() })
	slices.SortStableFunc(candidates, func(a, b *entry) int { return rank(a) - rank(b) })
	// A second Subscription that has a status only checks the health of the first.
	if len(candidates) > 1 {
		candidates = slices.Concat(candidates[:1], slices.DeleteFunc(candidates[1:], (*entry).checksStatus))
	}
	if len(candidates) > 1 && !candidates[1].unwanted() && rank(candidates[0]) == rank(candidates[1]) {
		return c.group[0].errorf("it installs the operator twice, with %s and %s: remove one", describe(candidates[0].object), describe(candidates[1].object))
	}
	if len(candidates) > 0 {
		c.operator = candidates[0]
	}
	return nil
}

func (c *conversion) convertOperator() error {
	if err := c.chooseOperator(); err != nil || c.operator == nil {
		return err
	}
	e := c.operator
	if !e.knownCompliance() {
		return e.errorf("the complianceType %q is not musthave, mustonlyhave or mustnothave", e.complianceType)
	}
	usable, problems := e.usable()
	for _, problem := range problems {
		if strings.Contains(problem, "holds the placeholder") {
			return e.errorf("%s", problem)
		}
		c.note(NotConverted, e.origin, "%s", problem)
		c.forceInform(e.origin, "a value is missing from it")
	}
	convert := c.convertSubscription
	if kindOf(e.object) == operatorPolicyKind {
		convert = c.convertOperatorPolicy
	}
	if err := convert(usable); err != nil {
		return err
	}
	if e.unwanted() {
		c.spec.Operator.ComplianceType = v1alpha1.MustNotHave
		c.spec.Operator.RemovalBehavior.Namespaces = v1alpha1.Keep
		c.forceInform(e.origin, "its mustnothave removes the operator under any name and in any namespace; see what it reports, then enforce")
	}
	if err := validate(&c.spec); err != nil {
		return e.errorf("the GitOpsPolicy would be invalid: %v", err)
	}
	c.done(e)
	return nil
}

func (c *conversion) setSubscription(s *subscriptionSpec, namespace string) {
	c.spec.Operator = v1alpha1.OperatorSpec{
		Namespace: namespace, Channel: s.Channel, Source: s.Source, SourceNamespace: s.SourceNamespace,
		StartingCSV: s.StartingCSV, Config: s.Config, UpgradeApproval: v1alpha1.UpgradeNone,
	}
	if name := cmp.Or(s.Package, nameOf(c.operator.object)); name != v1alpha1.DefaultPackage {
		c.spec.Operator.Package = name
	}
	if s.Config == nil {
		return
	}
	// A variable whose value was dropped would clear the value on the cluster.
	if c.forcedInform {
		s.Config.Env = slices.DeleteFunc(s.Config.Env, func(v corev1.EnvVar) bool { return v.Value == "" && v.ValueFrom == nil })
	}
	for _, variable := range s.Config.Env {
		if variable.Name == "DISABLE_DEFAULT_ARGOCD_INSTANCE" && variable.Value != "false" {
			c.note(Changed, c.operator.origin, "where the default instance runs, %s waits for operator.acknowledge: [%s]", variable.Name, v1alpha1.DeleteDefaultInstance)
		}
	}
}

func (c *conversion) convertSubscription(usable object) error {
	e := c.operator
	var in struct {
		header
		Spec subscriptionSpec `json:"spec"`
	}
	if err := c.decode(e.origin, usable, &in); err != nil {
		return err
	}
	if textAt(e.object, "spec", "name") == "" && !e.unwanted() {
		if c.group[0].loose {
			return e.errorf("it has no spec.name, so it looks like a Kustomize patch: %s", renderFirst)
		}
		c.forceInform(e.origin, "without spec.name it can only change a Subscription that exists, and enforcing would install one")
	}
	c.setSubscription(&in.Spec, cmp.Or(in.Metadata.Namespace, e.namespaces.only()))
	operator := &c.spec.Operator
	spec, _ := e.object["spec"].(object)
	switch {
	case e.unwanted():
		operator.RemovalBehavior = v1alpha1.RemovalBehavior{ClusterServiceVersions: v1alpha1.Keep, OperatorGroups: v1alpha1.Keep}
		return nil
	case in.Spec.Approval == string(operatorsv1alpha1.ApprovalAutomatic):
		operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	case in.Spec.Approval == string(operatorsv1alpha1.ApprovalManual):
		c.note(Changed, e.origin, "Manual is now upgradeApproval: None, which holds every upgrade; when enforcing, a first install needs no approval")
	case in.Spec.Package != "" && !mentionsApproval(spec):
		operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
		c.note(Changed, e.origin, "it has no installPlanApproval, which OLM takes as Automatic, so upgradeApproval is Automatic")
	default:
		c.note(NotConverted, e.origin, "spec.installPlanApproval is not plainly Automatic or Manual, so upgradeApproval is None")
	}
	c.noteSharedNamespace()
	return nil
}

// mentionsApproval also finds a misspelt field, which must not be taken for OLM's default.
func mentionsApproval(spec object) bool {
	for key, value := range spec {
		if text, _ := value.(string); strings.Contains(strings.ToLower(key), "approv") || strings.EqualFold(text, "manual") {
			return true
		}
	}
	return false
}

func (c *conversion) noteSharedNamespace() {
	if c.spec.Operator.Namespace == "openshift-operators" {
		c.note(Changed, c.operator.origin, "where openshift-operators has other Automatic operators, enforcing waits for operator.acknowledge: [%s]", v1alpha1.SharedNamespace)
	}
}

func (c *conversion) convertOperatorPolicy(usable object) error {
	e := c.operator
	var in struct {
		header
		Spec struct {
			// These three were already read into the entry's settings.
			RemediationAction ignored `json:"remediationAction"`
			Severity          ignored `json:"severity"`
			ComplianceType    ignored `json:"complianceType"`

			UpgradeApproval string   `json:"upgradeApproval"`
			Versions        []string `json:"versions"`
			Subscription    struct {
				subscriptionSpec
				Namespace string `json:"namespace"`
			} `json:"subscription"`
			Removal struct {
				Groups        string `json:"operatorGroups"`
				Subscriptions string `json:"subscriptions"`
				CSVs          string `json:"clusterServiceVersions"`
				CRDs          string `json:"customResourceDefinitions"`
			} `json:"removalBehavior"`
		} `json:"spec"`
	}
	if err := c.decode(e.origin, usable, &in); err != nil {
		return err
	}
	spec := &in.Spec
	c.setSubscription(&spec.Subscription.subscriptionSpec, spec.Subscription.Namespace)
	c.spec.Operator.RemovalBehavior = v1alpha1.RemovalBehavior{
		OperatorGroups: removal(spec.Removal.Groups), Subscriptions: removal(spec.Removal.Subscriptions),
		ClusterServiceVersions: removal(spec.Removal.CSVs), CustomResourceDefinitions: removal(spec.Removal.CRDs),
	}
	// OperatorPolicy had installPlanApproval until upgradeApproval replaced it.
	old := spec.Subscription.Approval
	switch approval := cmp.Or(spec.UpgradeApproval, old); {
	case approval == string(v1alpha1.UpgradeAutomatic) && cmp.Or(old, approval) == approval:
		c.spec.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	case approval != string(v1alpha1.UpgradeNone) && !e.unwanted():
		c.note(Changed, e.origin, "it does not plainly say Automatic, so upgradeApproval is None")
	}
	if old != "" {
		c.note(Changed, e.origin, "subscription.installPlanApproval is replaced by upgradeApproval: %s", c.spec.Operator.UpgradeApproval)
	}
	c.noteSharedNamespace()
	return c.convertVersions(spec.Versions)
}

// removal converts one removalBehavior value. Any value that is not clearly a deletion becomes Keep.
func removal(behavior string) v1alpha1.Removal {
	switch behavior {
	case "":
		return ""
	case "Delete", "DeleteIfUnused":
		return v1alpha1.Delete
	default:
		return v1alpha1.Keep
	}
}

// convertVersions reads the list as OperatorPolicy does: commas separate names, blanks are dropped,
// and an empty list allows any version.
func (c *conversion) convertVersions(written []string) error {
	e, operator := c.operator, &c.spec.Operator
	for _, entry := range written {
		if hasHubTemplate(entry) {
			operator.Versions = append(operator.Versions, entry)
			c.note(Changed, e.origin, "a template in versions must give one version; a blank or a list holds the cluster")
			continue
		}
		for name := range strings.SplitSeq(entry, ",") {
			if name = strings.TrimSpace(name); name == "" {
				continue
			}
			// A version or a range matches nothing in an OperatorPolicy, but would match here.
			if _, err := operatorversion.FromCSV(name); err != nil || !strings.HasPrefix(name, operator.PackageName()+".") {
				return e.errorf("versions has %q, which allows nothing: write a CSV name, such as %s.v1.14.0", name, operator.PackageName())
			}
			operator.Versions = append(operator.Versions, name)
			c.note(Changed, e.origin, "a name in versions also allows the rebuilds of that release")
		}
	}
	if len(operator.Versions) > maxVersions {
		return e.errorf("versions has %d names, and a GitOpsPolicy takes %d: drop the oldest", len(operator.Versions), maxVersions)
	}
	if len(written) > 0 && len(operator.Versions) == 0 {
		c.note(Changed, e.origin, "versions has only blanks, which allows any version, so it is left out")
	}
	return nil
}
