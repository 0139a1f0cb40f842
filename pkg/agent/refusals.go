package agent

import (
	"crypto/sha256"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	firstRetry = time.Second
	// quietRetry is the longest pause after which an outdated write is still taken for bad luck.
	quietRetry = 8 * time.Second
)

// refusals are the independent writes that have failed. Each is tried again at its own pace, so
// that it neither holds up the others nor is repeated on every pass.
type refusals map[[sha256.Size]byte]refusal

type refusal struct {
	finding action.Finding
	delay   time.Duration
	retry   time.Time
}

func (r refusals) add(act action.Action, err error, now time.Time) {
	key := fingerprint(act)
	delay := min(max(2*r[key].delay, firstRetry), maxBackoff)
	finding := applyFailed(act, err)
	if outdated(act, err) && delay <= quietRetry {
		finding = action.NewFinding(action.Progressing, v1alpha1.ReasonApplying, "about to %s", act.What)
	}
	r[key] = refusal{finding, delay, now.Add(delay)}
}

// holds returns the refusal of an action that is not to be tried again yet.
func (r refusals) holds(act action.Action, now time.Time) (refusal, bool) {
	last := r[fingerprint(act)]
	return last, now.Before(last.retry)
}

func applyFailed(act action.Action, err error) action.Finding {
	return action.NewFinding(action.Failing, v1alpha1.ReasonApplyFailed, "could not %s: %v", act.What, err)
}
