package statusreport_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/statusreport"
)

// Agents that wait for their turn go on writing this, so it must stay readable.
func TestTheFormat(t *testing.T) {
	const known = `"observedGeneration":2,"revision":"r1","compliant":"Compliant","installedVersion":"1.20.0","channel":"latest",` +
		`"agent":{"version":"0.2.0","image":"addon:2"},"conditions":[["Ready","True","Compliant","a < b"]]`
	status := v1alpha1.GitOpsInstallStatus{
		ObservedGeneration: 2, Revision: "r1", Compliant: v1alpha1.Compliant, InstalledVersion: "1.20.0",
		UpgradeStatus: v1alpha1.UpgradeStatus{Channel: "latest"}, Agent: v1alpha1.AgentInfo{Version: "0.2.0", Image: "addon:2"},
		Conditions: []metav1.Condition{{Type: "Ready", Status: "True", Reason: "Compliant", Message: "a < b"}},
	}
	assert.Equal(t, "{"+known+"}", statusreport.Encode(&status))
	got, err := statusreport.Decode(`{"fromALaterRelease":1,` + known + "}")
	require.NoError(t, err)
	assert.Equal(t, status, got)
}

func TestTheLongestStatusFits(t *testing.T) {
	long := strings.Repeat(`"`, v1alpha1.MaxMessageLength)
	status := v1alpha1.GitOpsInstallStatus{
		Agent:         v1alpha1.AgentInfo{Image: long},
		UpgradeStatus: v1alpha1.UpgradeStatus{ChannelVersions: strings.Repeat("1.20.10-0.1746016855.p ", v1alpha1.MaxChannelVersions)},
	}
	for _, conditionType := range v1alpha1.InstallConditions {
		status.Conditions = append(status.Conditions, metav1.Condition{Type: conditionType, Message: long})
	}
	got, err := statusreport.Decode(statusreport.Encode(&status))
	require.NoError(t, err)
	assert.Equal(t, status, got)

	_, err = statusreport.Decode("{}" + strings.Repeat(" ", statusreport.MaxLength))
	assert.ErrorContains(t, err, "more than")
}
