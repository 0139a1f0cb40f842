package plan

import "github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"

// operatorMove returns the move to another namespace that the next spec may begin. It is never certain, since a
// cluster does not report which namespace its operator is in.
func (m *move) operatorMove() []Consequence {
	to := moveDestination(m.next)
	samePackage := m.current.Operator.PackageName() == m.next.Operator.PackageName()
	absent := m.answered && m.status.InstalledVersion == ""
	if to == "" || samePackage && (absent || to == moveDestination(m.current)) {
		return nil
	}
	return []Consequence{{Restart, false, "the operator, to move it to namespace " + to +
		" unless it is there already: its Subscription and CSV are deleted, and created there at the same version"}}
}

// moveDestination returns the namespace to which a spec has the agent move the operator, or "".
func moveDestination(spec *v1alpha1.GitOpsInstallSpec) string {
	if !spec.Enforced() {
		return ""
	}
	return spec.Operator.MoveDestination()
}
