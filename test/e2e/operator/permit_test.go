package operator_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// give changes the spec and stamps it as the hub would, with a permit that lasts for some time from now.
func (c *cluster) give(lasts time.Duration, versions []string, change func(*v1alpha1.GitOpsInstallSpec)) {
	c.T.Helper()
	c.Edit(func(spec *v1alpha1.GitOpsInstallSpec) {
		change(spec)
		var err error
		spec.Revision, err = spec.Digest()
		require.NoError(c.T, err)
		spec.Permit = &v1alpha1.Permit{Until: &metav1.Time{Time: time.Now().Add(lasts)}, Revision: spec.Revision, Versions: versions}
	})
}

func TestTheAgentBeginsOnlyWhatTheHubPermits(t *testing.T) {
	const lapsed, valid = -time.Minute, time.Hour
	c := begin(t, hollow("1.14.0", "1.14.1"))
	same := func(*v1alpha1.GitOpsInstallSpec) {}
	environment := []string{"get", "configmap", "cluster-gitops-info", "-n", home, "--ignore-not-found", "-o=jsonpath={.data.environment}"}

	t.Log("a spec that arrives after its permit has lapsed is only reported on")
	start := time.Now()
	c.give(lapsed, nil, func(spec *v1alpha1.GitOpsInstallSpec) {
		spec.RemediationAction, spec.Operator.UpgradeApproval, spec.ClusterInfo.Environment = v1alpha1.Enforce, v1alpha1.UpgradeAutomatic, "a"
	})
	c.AwaitReason(ready, v1alpha1.ReasonWaitingForAdmission)
	c.Settle()
	assert.Empty(t, c.Writes(start))

	t.Log("a first install ends at a version that the permit names")
	c.give(valid, []string{"1.14.0"}, same)
	c.AwaitCompliant("1.14.0")

	t.Log("with no permit, the agent repairs drift and begins no upgrade")
	c.give(lapsed, nil, same)
	c.AwaitReason(upToDate, v1alpha1.ReasonWaitingForAdmission)
	c.DeleteAtOnce("configmap", "cluster-gitops-info", "-n", home)
	c.awaitOutput("a", environment...)
	c.endsHavingInstalled(csv("1.14.0"))

	t.Log("a spec that is not its revision changes nothing")
	c.Edit(func(spec *v1alpha1.GitOpsInstallSpec) { spec.ClusterInfo.Environment, spec.Permit = "b", nil })
	status := c.AwaitReason(v1alpha1.ConditionStalled, v1alpha1.ReasonRevisionMismatch)
	assert.Equal(t, v1alpha1.NonCompliant, status.Compliant)
	c.endsHavingInstalled(csv("1.14.0"))
	assert.Equal(t, "a", c.Run(environment...))

	c.give(valid, nil, same)
	c.AwaitCompliant("1.14.1")
	assert.Equal(t, "b", c.Run(environment...))
}
