package resolve

import (
	"slices"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// WithApprovals returns a spec that lets its agent upgrade to approved versions, and to no others. It returns the spec
// itself if there are none, or if that spec does not wait for approvals. A changed spec has no revision yet.
func WithApprovals(spec *v1alpha1.GitOpsInstallSpec, versions []string) *v1alpha1.GitOpsInstallSpec {
	if op := &spec.Operator; len(versions) == 0 || op.UpgradeApproval == v1alpha1.UpgradeAutomatic || op.Unwanted() || op.HandedBack() {
		return spec
	}
	approved := spec.Unstamped()
	approved.Operator.UpgradeApproval, approved.ApprovedVersions = v1alpha1.UpgradeAutomatic, versions
	return &approved
}

// approved returns a cluster's spec under some approvals. That runs no template, so the deletion of an approval takes effect at once.
func (r *Resolver) approved(known *resolution, versions []string) (*v1alpha1.GitOpsInstallSpec, error) {
	if known.approved != nil && slices.Equal(known.approved.ApprovedVersions, versions) {
		return known.approved, nil
	}
	spec := WithApprovals(known.spec, versions)
	if spec == known.spec {
		return spec, nil
	}
	revision, _, err := r.approvedDigester.digest(spec)
	if err != nil {
		return nil, err
	}
	spec.Revision, known.approved = revision, spec
	return spec, nil
}
