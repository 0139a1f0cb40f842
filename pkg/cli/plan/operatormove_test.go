package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestAPossibleMoveOfTheOperatorIsAConsequence(t *testing.T) {
	moving := func(namespace string) *v1alpha1.GitOpsInstallSpec {
		spec := &v1alpha1.GitOpsInstallSpec{}
		spec.RemediationAction = v1alpha1.Enforce
		spec.Operator.Namespace, spec.Operator.Acknowledge = namespace, []v1alpha1.SideEffect{v1alpha1.MoveNamespace}
		return spec
	}
	for name, test := range map[string]struct {
		change func(*move)
		listed bool
	}{
		"another namespace":   {func(*move) {}, true},
		"the consent is new":  {func(m *move) { m.current = moving("new"); m.current.Operator.Acknowledge = nil }, true},
		"enforcing is new":    {func(m *move) { m.current = moving("new"); m.current.RemediationAction = v1alpha1.Inform }, true},
		"no report yet":       {func(m *move) { *m = *newMove(nil, v1alpha1.PolicyReference{}, m.next) }, true},
		"the same namespace":  {func(m *move) { m.current = moving("new") }, false},
		"no consent":          {func(m *move) { m.next.Operator.Acknowledge = nil }, false},
		"inform":              {func(m *move) { m.next.RemediationAction = v1alpha1.Inform }, false},
		"a removal":           {func(m *move) { m.next.Operator.ComplianceType = v1alpha1.MustNotHave }, false},
		"a hand-back":         {func(m *move) { m.next.Operator.ManagementState = v1alpha1.Unmanaged }, false},
		"no operator to move": {func(m *move) { m.status.InstalledVersion = "" }, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := &move{current: moving("old"), next: moving("new"), answered: true}
			m.status.InstalledVersion = "1.20.0"
			test.change(m)
			got := m.operatorMove()
			if !test.listed {
				assert.Empty(t, got)
				return
			}
			require.Len(t, got, 1)
			assert.False(t, got[0].Certain)
			assert.Contains(t, got[0].Detail, "move it to namespace new")
		})
	}
}
