package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func (c *conversion) convertOperatorPolicy(whole object) error {
	e := c.operator
	var in struct {
		header
		Spec struct {
			// These three were already read into the entry's settings.
			RemediationAction ignored `json:"remediationAction"`
			Severity          ignored `json:"severity"`
			ComplianceType    ignored `json:"complianceType"`

			// It decides only what counts as a violation.
			ComplianceConfig object `json:"complianceConfig"`
			// The agent uses the OperatorGroup that it finds. Any other field of this one is a limit.
			Group struct {
				Name      ignored `json:"name"`
				Namespace ignored `json:"namespace"`
			} `json:"operatorGroup"`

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
	if err := c.decode(e, whole, &in); err != nil {
		return err
	}
	spec := &in.Spec
	c.setSubscription(&spec.Subscription.subscriptionSpec, spec.Subscription.Namespace)
	c.spec.Operator.RemovalBehavior = v1alpha1.RemovalBehavior{
		OperatorGroups: removal(spec.Removal.Groups), Subscriptions: removal(spec.Removal.Subscriptions),
		ClusterServiceVersions: removal(spec.Removal.CSVs), CustomResourceDefinitions: removal(spec.Removal.CRDs),
	}
	if spec.ComplianceConfig["upgradesAvailable"] == "NonCompliant" || spec.ComplianceConfig["deprecationsPresent"] == "NonCompliant" {
		c.note(e.remark(Changed, "an upgrade on offer or a deprecation is no longer a violation: use operator.minVersion"))
	}
	// OperatorPolicy had installPlanApproval until upgradeApproval replaced it.
	old := spec.Subscription.Approval
	switch approval := cmp.Or(spec.UpgradeApproval, old); {
	case approval == string(v1alpha1.UpgradeAutomatic) && cmp.Or(old, approval) == approval:
		c.spec.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
	case approval != string(v1alpha1.UpgradeNone) && !e.unwanted():
		c.note(e.remark(Changed, "it does not plainly say Automatic, so upgradeApproval is None"))
	}
	if old != "" {
		c.note(e.remark(Changed, "subscription.installPlanApproval is replaced by upgradeApproval: %s", c.spec.Operator.UpgradeApproval))
	}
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
			c.note(e.remark(Informs, "a template in versions must now give exactly one version: a blank or a list holds the cluster, and a range allows more than it did"))
			continue
		}
		for name := range strings.SplitSeq(entry, ",") {
			if name = strings.TrimSpace(name); name == "" {
				continue
			}
			// A version or a range matches nothing in an OperatorPolicy, but would match here.
			pkg, _, _ := strings.Cut(name, ".")
			if _, err := operatorversion.FromCSV(name); err != nil || !slices.Contains(packages, pkg) || pkg != operator.PackageName() && !hasHubTemplate(operator.Package) {
				return e.errorf("versions has %q, which allows nothing: write a CSV name, such as %s.v1.14.0", name, v1alpha1.DefaultPackage)
			}
			operator.Versions = append(operator.Versions, name)
			c.note(e.remark(Changed, "a name in versions also allows the rebuilds of that release"))
		}
	}
	if len(written) > 0 && len(operator.Versions) == 0 {
		c.note(e.remark(Detail, "versions has only blanks, which allows any version, so it is left out"))
	}
	return nil
}
