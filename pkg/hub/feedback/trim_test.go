package feedback

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	workv1 "open-cluster-management.io/api/work/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

func TestTrimShrinksAnOversizedStatus(t *testing.T) {
	huge := strings.Repeat("x", 1<<20)
	work := workFor(t, v1alpha1.GitOpsInstallStatus{Compliant: v1alpha1.Compliant, InstalledVersion: huge})
	work.Status.Conditions[0].Message = huge
	manifest := &work.Status.ResourceStatus.Manifests[0]
	manifest.Conditions = append(manifest.Conditions, metav1.Condition{Type: workv1.ManifestApplied, Status: metav1.ConditionFalse, Message: huge})
	for i := range 5000 {
		manifest.StatusFeedbacks.Values = append(manifest.StatusFeedbacks.Values,
			workv1.FeedbackValue{Name: strconv.Itoa(i)}, workv1.FeedbackValue{Name: nameReport, Value: workv1.FieldValue{String: &huge}})
	}
	work.Status.ResourceStatus.Manifests = slices.Repeat(work.Status.ResourceStatus.Manifests, 100)
	before := Decode(nil, work)

	work.Status = Trim(&work.Status)
	assert.Equal(t, before, Decode(nil, work))
	encoded, err := json.Marshal(work.Status)
	require.NoError(t, err)
	assert.Less(t, len(encoded), 8<<10)
}
