package rollout

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// clock is the time of a pass. Every comparison with that time goes through it, so it knows when an
// answer will first be different.
type clock struct {
	now time.Time
	// next is the earliest time that was asked about and has not come, or zero.
	next time.Time
}

// reached reports whether a time has come.
func (c *clock) reached(t time.Time) bool {
	if !c.now.Before(t) {
		return true
	}
	c.next = earlier(c.next, t)
	return false
}

// stamp returns the time to store. The API keeps whole seconds, so it rounds up.
func (c *clock) stamp() metav1.Time {
	return metav1.NewTime(c.now.Add(time.Second - 1).Truncate(time.Second))
}

// earlier returns the earlier of two times, where zero stands for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
