package agent

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
)

func TestALastingConflictSlowsDownAndIsReported(t *testing.T) {
	conflict := apierrors.NewConflict(corev1.Resource("configmaps"), "a", errors.New("changed"))
	r, now := failedWrites{}, time.Unix(0, 0)
	var pauses []time.Duration
	var failing []bool
	for range 8 {
		_, waiting := r.backingOff(setKey("a"), now)
		assert.False(t, waiting)
		r.add(setKey("a"), conflict, now)
		last, waiting := r.backingOff(setKey("a"), now)
		assert.True(t, waiting)
		pauses, failing = append(pauses, last.retry.Sub(now)/time.Second), append(failing, last.finding.Outcome == action.Failing)
		now = last.retry
	}
	assert.Equal(t, []time.Duration{1, 2, 4, 8, 16, 32, 60, 60}, pauses)
	assert.Equal(t, []bool{false, false, false, false, true, true, true, true}, failing)
}
