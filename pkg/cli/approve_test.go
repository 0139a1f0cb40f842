package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "open-cluster-management.io/api/cluster/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/exit"
)

func TestApproveNeedsToReadOnlyThePolicyAndTheTargets(t *testing.T) {
	const args, moves = "approve apps/prod --version 1.21.1 --dry-run", "east +false +1.21.0 +1.21.1 +- +Moves"
	h := newFakeHub()
	h.target.Status.ChannelVersions = "1.21.0 1.21.1 1.21.2"
	assert.NotContains(t, h.expect(t, args, exit.OK, moves), "goes by the spec")

	h.forbidden = []runtime.Object{&v1alpha1.GitOpsPolicyList{}, &clusterv1.ManagedClusterList{}, &appsv1.DeploymentList{}}
	h.target.Spec.Install.Hold = v1alpha1.HoldUpgrades
	h.expect(t, args, exit.OK, moves+".*warning: this preview goes by the spec .*forbidden")
	h.expect(t, "approve apps/prod --version 1.20.0", exit.BadAnswer, "nothing is ever downgraded")
}
