package action

import (
	"fmt"
	"time"
)

// Outcome is how a concern stands. Later values are worse.
type Outcome int

// The outcomes.
const (
	// Met is as asked.
	Met Outcome = iota
	// Warning is as asked, with a warning that Ready repeats.
	Warning
	// Deferred makes its own condition false and leaves the cluster Compliant, as a held upgrade does.
	Deferred
	// Progressing is on its way, and makes the cluster Pending.
	Progressing
	// Unknown could not be looked at.
	Unknown
	// Failing is NonCompliant, and may yet mend itself.
	Failing
	// Blocked is NonCompliant until a person acts, and makes the cluster Stalled.
	Blocked
)

// Finding is the content of one condition.
type Finding struct {
	Outcome Outcome
	Reason  string
	// Message names the cause and the fix. It holds nothing that changes from pass to pass.
	Message string
}

// NewFinding returns a finding with a formatted message.
func NewFinding(outcome Outcome, reason, message string, args ...any) Finding {
	return Finding{Outcome: outcome, Reason: reason, Message: fmt.Sprintf(message, args...)}
}

// Result is a planner's answer. Actions are made in order, stopping at the first that fails
// unless it is independent, and the planner is then asked again. Findings describe the cluster as
// it is before them.
type Result struct {
	Actions []Action
	// Findings are keyed by condition type. A concern that does not apply has none.
	Findings map[string]Finding
	// RecheckAt is when the answer may change although no object does. Zero means never.
	RecheckAt time.Time
}

// Do adds an action, which the condition reports for as long as it is not done.
func (r *Result) Do(condition string, act Action) {
	act.Condition = condition
	r.Actions = append(r.Actions, act)
}

// Report sets a condition's finding, unless it already has one that is as bad.
func (r *Result) Report(condition string, finding Finding) {
	if old, ok := r.Findings[condition]; ok && old.Outcome >= finding.Outcome {
		return
	}
	if r.Findings == nil {
		r.Findings = map[string]Finding{}
	}
	r.Findings[condition] = finding
}

// Recheck asks for another pass at t, or earlier. It ignores the zero time.
func (r *Result) Recheck(t time.Time) {
	if !t.IsZero() && (r.RecheckAt.IsZero() || t.Before(r.RecheckAt)) {
		r.RecheckAt = t
	}
}
