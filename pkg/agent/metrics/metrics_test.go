package metrics_test

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/metrics"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestGaugesFollowTheStatus(t *testing.T) {
	c := metrics.NewCollector()
	counters := testutil.CollectAndCount(c, "gitops_policy_agent_writes_total")
	assert.Equal(t, counters, testutil.CollectAndCount(c), "a standby has no gauges")

	c.SetStatus(&v1alpha1.GitOpsInstallStatus{
		Compliant: v1alpha1.Pending, InstalledVersion: "1.14.0",
		Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse}},
	})
	assert.Equal(t, counters+3+3+1, testutil.CollectAndCount(c), "three states, three statuses and one version")
	problems, err := testutil.CollectAndLint(c)
	require.NoError(t, err)
	assert.Empty(t, problems)

	c.SetStatus(nil)
	assert.Equal(t, counters, testutil.CollectAndCount(c))
}

func TestWritesAreCounted(t *testing.T) {
	c := metrics.NewCollector()
	c.Wrote(action.VerbPatchStatus, metrics.Conflict)
	text, err := testutil.CollectAndFormat(c, expfmt.TypeTextPlain, "gitops_policy_agent_writes_total")
	require.NoError(t, err)
	assert.Contains(t, string(text), `{result="conflict",verb="patch_status"} 1`)
	assert.Contains(t, string(text), `{result="error",verb="delete"} 0`)
}
