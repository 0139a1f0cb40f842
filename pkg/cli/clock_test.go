package cli

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOnlyTheAPIServersClockJudgesALease(t *testing.T) {
	hubTime := time.Now().Add(-3 * time.Hour)
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", hubTime.UTC().Format(http.TimeFormat))
	}))
	defer hub.Close()
	var clock hubClock
	response, err := (&http.Client{Transport: clock.listen(hub.Client().Transport)}).Get(hub.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())

	live := func(writtenAgo, managersSkew time.Duration) bool {
		lease, written := newFakeHub().lease, hubTime.Add(-writtenAgo)
		lease.Spec.RenewTime = new(metav1.NewMicroTime(written.Add(managersSkew)))
		lease.ManagedFields = []metav1.ManagedFieldsEntry{
			{Time: new(metav1.NewTime(hubTime)), FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{}}}`)},
			{Time: new(metav1.NewTime(written)), FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:renewTime":{}}}`)},
		}
		return judgeLease(client.ObjectKeyFromObject(lease), lease, clock.now(), "") == nil
	}
	assert.True(t, live(26*time.Second, -time.Hour))
	assert.False(t, live(80*time.Second, time.Hour))
}
