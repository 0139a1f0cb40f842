package window_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

func spec(schedule string, duration time.Duration, zone string) []v1alpha1.MaintenanceWindow {
	return []v1alpha1.MaintenanceWindow{{Schedule: schedule, Duration: metav1.Duration{Duration: duration}, TimeZone: zone}}
}

func TestAt(t *testing.T) {
	const open = ""
	saturday := spec("0 22 * * 6", 4*time.Hour, "Europe/Berlin")
	berlin := spec("30 2 * * *", 20*time.Minute, "Europe/Berlin")
	for _, tc := range []struct {
		name       string
		windows    []v1alpha1.MaintenanceWindow
		now, opens string
	}{
		{"no windows", nil, "2026-01-01T00:00:00Z", open},
		{"a second early", saturday, "2026-01-03T20:59:59Z", "2026-01-03T21:00:00Z"},
		{"the start is in", saturday, "2026-01-03T21:00:00Z", open},
		{"past midnight", saturday, "2026-01-04T00:59:59Z", open},
		{"the end is out", saturday, "2026-01-04T01:00:00Z", "2026-01-10T21:00:00Z"},
		{"summer time", saturday, "2026-07-01T00:00:00Z", "2026-07-04T20:00:00Z"},
		{"UTC by default", spec("0 22 * * 6", time.Hour, ""), "2026-07-01T00:00:00Z", "2026-07-04T22:00:00Z"},
		{"the weekday is the zone's", spec("0 1 * * 1", time.Hour, "Asia/Kolkata"), "2026-01-04T19:30:00Z", open},
		{"the earliest of two", append(spec("0 3 * * 4", time.Hour, ""), saturday...), "2026-01-01T00:00:00Z", "2026-01-01T03:00:00Z"},
		{"any of two", append(spec("0 3 * * 4", time.Hour, ""), saturday...), "2026-01-03T22:00:00Z", open},
		{"a skipped start opens an hour later", berlin, "2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z"},
		{"and is open then", berlin, "2026-03-29T01:49:00Z", open},
		{"west of Greenwich too", spec("30 2 * * *", time.Hour, "America/New_York"), "2026-03-07T12:00:00Z", "2026-03-08T07:30:00Z"},
		{"a repeated start opens the first time", berlin, "2026-10-25T00:35:00Z", open},
		{"and not the second", berlin, "2026-10-25T01:35:00Z", "2026-10-26T01:30:00Z"},
		{"the duration is elapsed time", spec("0 1 * * *", 3*time.Hour, "Europe/Berlin"), "2026-10-25T02:00:00Z", "2026-10-26T00:00:00Z"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			schedule, err := window.Parse(tc.windows)
			require.NoError(t, err)
			now, err := time.Parse(time.RFC3339, tc.now)
			require.NoError(t, err)
			state := schedule.At(now)
			assert.Equal(t, tc.opens == open, state.Open)
			if tc.opens != open {
				assert.Equal(t, "waits for the maintenance window that opens at "+tc.opens, state.Waiting())
			}
		})
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for cause, windows := range map[string][]v1alpha1.MaintenanceWindow{
		"five-field":                spec("0 0 22 * * 6", time.Hour, ""),
		"not a five-field":          spec("@every 1h", time.Hour, ""),
		"put the time zone in":      spec("CRON_TZ=Asia/Tokyo 0 1 * * *", time.Hour, ""),
		"a day that never comes":    spec("0 0 30 2 *", time.Hour, ""),
		"\"Berlin\" is not an IANA": spec("0 1 * * *", time.Hour, "Berlin"),
		"\"Local\" is not an IANA":  spec("0 1 * * *", time.Hour, "Local"),
		"at least 1m":               spec("0 1 * * *", 0, ""),
	} {
		_, err := window.Parse(windows)
		assert.ErrorContains(t, err, cause)
	}
}

func TestUnchanged(t *testing.T) {
	const limit = 6 * time.Hour
	night := spec("0 2 * * *", time.Hour, "")
	for name, tc := range map[string]struct {
		windows []v1alpha1.MaintenanceWindow
		now     string
		want    time.Duration
	}{
		"no windows":            {nil, "02:15", limit},
		"until it closes":       {night, "02:15", 45 * time.Minute},
		"until it opens":        {night, "01:00", time.Hour},
		"closed for longer":     {night, "03:00", limit},
		"two that overlap":      {append(spec("30 2 * * *", time.Hour, ""), night...), "02:15", 75 * time.Minute},
		"two that touch":        {append(spec("0 3 * * *", time.Hour, ""), night...), "02:15", 105 * time.Minute},
		"one that never closes": {spec("0 * * * *", time.Hour, ""), "02:15", limit},
	} {
		schedule, err := window.Parse(tc.windows)
		require.NoError(t, err)
		now, err := time.Parse(time.RFC3339, "2026-01-01T"+tc.now+":00Z")
		require.NoError(t, err)
		assert.Equal(t, tc.want, schedule.Unchanged(now, limit), name)
	}
}
