package agent

import (
	"crypto/sha256"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	firstRetry = time.Second
	// quietRetry is the longest back-off at which a conflict is still reported as progress, and not as a failure.
	quietRetry = 8 * time.Second
)

// failedWrites are the independent writes that have failed. Each has its own back-off, so that it neither blocks the
// others nor is repeated on every pass.
type failedWrites map[[sha256.Size]byte]failedWrite

type failedWrite struct {
	finding action.Finding
	delay   time.Duration
	retry   time.Time
}

func (w failedWrites) add(act action.Action, err error, now time.Time) {
	key := fingerprint(act)
	delay := min(max(2*w[key].delay, firstRetry), maxBackoff)
	finding := applyFailed(act, err)
	if isConflict(act, err) && delay <= quietRetry {
		finding = action.NewFinding(action.Progressing, v1alpha1.ReasonApplying, "about to %s", act.What)
	}
	w[key] = failedWrite{finding, delay, now.Add(delay)}
}

// backingOff returns an action's last failure, and reports whether it is too early to try again.
func (w failedWrites) backingOff(act action.Action, now time.Time) (failedWrite, bool) {
	last := w[fingerprint(act)]
	return last, now.Before(last.retry)
}

func applyFailed(act action.Action, err error) action.Finding {
	return action.NewFinding(action.Failing, v1alpha1.ReasonApplyFailed, "could not %s: %v", act.What, err)
}
