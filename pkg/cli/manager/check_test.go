package manager

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/cli/clitest"
)

func TestALeaseIsAsOldAsTheAPIServerSays(t *testing.T) {
	hubTime := time.Now().Add(-3 * time.Hour)
	live := func(writtenAgo, managersSkew time.Duration) bool {
		lease, written := clitest.LiveLease(), hubTime.Add(-writtenAgo)
		lease.Spec.RenewTime = new(metav1.NewMicroTime(written.Add(managersSkew)))
		lease.ManagedFields = []metav1.ManagedFieldsEntry{
			{Time: new(metav1.NewTime(hubTime)), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{}}}`)},
			{Time: new(metav1.NewTime(written)), FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:renewTime":{}}}`)},
		}
		return checkLease(client.ObjectKeyFromObject(lease), lease, hubTime, "") == nil
	}
	assert.True(t, live(26*time.Second, -time.Hour))
	assert.False(t, live(80*time.Second, time.Hour))
}
