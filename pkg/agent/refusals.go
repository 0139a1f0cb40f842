package agent

import (
	"crypto/sha256"
	"time"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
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
	finding plan.Finding
	delay   time.Duration
	retry   time.Time
}

func (r refusals) add(action plan.Action, err error, now time.Time) {
	key := fingerprint(action)
	delay := min(max(2*r[key].delay, firstRetry), maxBackoff)
	finding := applyFailed(action, err)
	if outdated(action, err) && delay <= quietRetry {
		finding = plan.Found(plan.Progressing, v1alpha1.ReasonApplying, "about to %s", action.What)
	}
	r[key] = refusal{finding, delay, now.Add(delay)}
}

// holds returns the refusal of an action that is not to be tried again yet.
func (r refusals) holds(action plan.Action, now time.Time) (refusal, bool) {
	last := r[fingerprint(action)]
	return last, now.Before(last.retry)
}

func applyFailed(action plan.Action, err error) plan.Finding {
	return plan.Found(plan.Failing, v1alpha1.ReasonApplyFailed, "could not %s: %v", action.What, err)
}
