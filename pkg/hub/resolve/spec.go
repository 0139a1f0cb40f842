// Package resolve works out what a policy means for one cluster, and whether it may be applied
// there. It reads nothing, so the manager and a command-line tool get the same answers.
package resolve

import (
	"cmp"

	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

// Spec returns a policy's spec as one cluster would get it: filled in, validated and stamped with
// its revision. It shares no memory with its arguments.
func Spec(policy *v1alpha1.GitOpsPolicySpec, cluster *clusterv1.ManagedCluster) (*v1alpha1.GitOpsInstallSpec, error) {
	policy = policy.DeepCopy()
	spec := &v1alpha1.GitOpsInstallSpec{
		Settings: policy.Settings,
		ClusterInfo: v1alpha1.ResolvedClusterInfo{
			ClusterInfo:  policy.ClusterInfo,
			ClusterName:  cluster.Name,
			APIServerURL: apiServerURL(cluster),
		},
	}
	spec.ClusterInfo.Environment = cmp.Or(spec.ClusterInfo.Environment, cluster.Labels[clusterv1beta2.ClusterSetLabel])

	if err := validation.Spec(spec); err != nil {
		return nil, err
	}
	revision, err := spec.Digest()
	if err != nil {
		return nil, err
	}
	spec.Revision = revision
	return spec, nil
}

func apiServerURL(cluster *clusterv1.ManagedCluster) string {
	for _, config := range cluster.Spec.ManagedClusterClientConfigs {
		if config.URL != "" {
			return config.URL
		}
	}
	return ""
}
