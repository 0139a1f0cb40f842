package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestRestarting(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		restarts int32
		// lasted is the length of the last run, and up that of the present one, if there is one.
		lasted, up time.Duration
		waiting    string
		ready      bool

		restarting bool
		left       time.Duration
	}{
		"backing off":                  {restarts: 1, waiting: crashLoop, restarting: true},
		"just crashed again":           {restarts: 2, lasted: time.Second, restarting: true},
		"ready for a moment":           {restarts: 2, lasted: time.Second, up: time.Second, ready: true, restarting: true, left: minRecovery - time.Second},
		"out of memory every so often": {restarts: 9, lasted: 3 * time.Minute, up: 3 * time.Minute, ready: true, restarting: true, left: 3 * time.Minute},
		"over a bad start":             {restarts: 3, lasted: time.Second, up: minRecovery, ready: true},
		"restarted once":               {restarts: 1, lasted: time.Second, up: time.Second, ready: true},
		"through many reboots":         {restarts: 9, lasted: 24 * time.Hour, up: time.Second, ready: true},
		"an init container, done":      {restarts: 3, lasted: time.Second, ready: true},
	} {
		t.Run(name, func(t *testing.T) {
			ended := metav1.NewTime(now.Add(-tc.up))
			c := corev1.ContainerStatus{RestartCount: tc.restarts, Ready: tc.ready}
			c.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{StartedAt: metav1.NewTime(ended.Add(-tc.lasted)), FinishedAt: ended}
			if tc.up > 0 {
				c.State.Running = &corev1.ContainerStateRunning{StartedAt: ended}
			}
			if tc.waiting != "" {
				c.State.Waiting = &corev1.ContainerStateWaiting{Reason: tc.waiting}
			}
			pod := &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Ready: true}, c}}}
			TrimPod(pod)
			require.Len(t, Containers(pod), 1)

			restarting, until := Restarting(Containers(pod)[0], now)
			assert.Equal(t, tc.restarting, restarting)
			assert.Equal(t, tc.left, max(until.Sub(now), 0))
		})
	}
}
