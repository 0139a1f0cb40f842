package operatorversion_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func TestWhichUpgradeASpecApproves(t *testing.T) {
	type spec = v1alpha1.GitOpsInstallSpec
	channel := operatorversion.ParseChannel("1.21.0 1.21.1 1.21.1-0.17.p 1.21.2")
	for name, tc := range map[string]struct {
		edit func(*spec)
		want string
	}{
		"the head":              {func(*spec) {}, "1.21.2"},
		"a list":                {func(s *spec) { s.Operator.Versions = []string{"1.21.1"} }, "1.21.1-0.17.p"},
		"the policy's ceiling":  {func(s *spec) { s.Operator.MaxVersion = "1.21.1" }, "1.21.1-0.17.p"},
		"the rollout's ceiling": {func(s *spec) { s.Operator.MaxVersion, s.ExactMaxVersion = "1.21.1", true }, "1.21.1"},
		"a permit":              {func(s *spec) { s.Permit = &v1alpha1.Permit{Versions: []string{"1.21.1", "1.21.3"}} }, "1.21.1"},
		"an unreadable permit":  {func(s *spec) { s.Permit = &v1alpha1.Permit{Versions: []string{"soon"}} }, ""},
		"an unreadable ceiling": {func(s *spec) { s.Operator.MaxVersion = "soon" }, ""},
		"no approval":           {func(s *spec) { s.Operator.UpgradeApproval = "" }, ""},
		"a hold":                {func(s *spec) { s.Hold = v1alpha1.HoldUpgrades }, ""},
		"a removal":             {func(s *spec) { s.Operator.ComplianceType = v1alpha1.MustNotHave }, ""},
		"handed back":           {func(s *spec) { s.Operator.ManagementState = v1alpha1.Unmanaged }, ""},
	} {
		s := &spec{}
		s.Operator.UpgradeApproval = v1alpha1.UpgradeAutomatic
		tc.edit(s)
		rules, _ := operatorversion.RulesOf(s)
		upgrade, _ := rules.Upgrade(channel[0].Version, channel)
		assert.Equal(t, tc.want, upgrade.Version.String(), name)
		_, upgrades := rules.Upgrade(operatorversion.Version{}, channel)
		assert.False(t, upgrades, "%s: a first install is no upgrade", name)
	}
}
