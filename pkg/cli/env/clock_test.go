package env

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheClockFollowsTheAPIServer(t *testing.T) {
	hubTime := time.Now().Add(-3 * time.Hour)
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Date", hubTime.UTC().Format(http.TimeFormat))
	}))
	defer hub.Close()
	var clock hubClock
	response, err := (&http.Client{Transport: clock.listen(hub.Client().Transport)}).Get(hub.URL)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.WithinDuration(t, hubTime, clock.now(), time.Minute)
}
