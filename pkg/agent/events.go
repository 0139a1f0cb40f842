package agent

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// addToEvent adds a write to the pass's Event. If the message would be too long, it records that Event and starts
// another.
func (r *reconciler) addToEvent(p *pass.State, act action.Action) {
	if len(doneMessage(append(r.done, act))) > v1alpha1.MaxMessageLength {
		r.flushEvent(p)
	}
	r.done = append(r.done, act)
}

// flushEvent records one Event for the writes that are not in an Event yet.
func (r *reconciler) flushEvent(p *pass.State) {
	if len(r.done) > 0 {
		r.event(p.Install, r.done[len(r.done)-1].Object, corev1.EventTypeNormal, "Enforced", "Enforce", doneMessage(r.done))
	}
	r.done = nil
}

func doneMessage(done []action.Action) string {
	whats := make([]string, len(done))
	for i, act := range done {
		whats[i] = act.What
	}
	return "done: " + strings.Join(whats, "; ")
}
