package plan

import (
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/fielddiff"
)

// diffSpecs compares two resolved specs, of which the first may be nil.
func diffSpecs(before, after *v1alpha1.GitOpsInstallSpec) ([]fielddiff.Change, error) {
	return fielddiff.Compare("spec", authored(before), authored(after))
}

// authored returns a spec without the fields that the hub fills in, which differ for every cluster.
func authored(spec *v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	if spec == nil {
		return nil
	}
	return &v1alpha1.GitOpsInstallSpec{Settings: spec.Settings, ApprovedVersions: spec.ApprovedVersions, ClusterInfo: v1alpha1.ResolvedClusterInfo{ClusterInfo: spec.ClusterInfo.ClusterInfo}}
}
