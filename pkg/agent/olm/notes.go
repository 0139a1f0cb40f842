package olm

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/record"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const notesAnnotation record.Annotation[notes] = v1alpha1.Group + "/notes"

// retryDivisors give the wait before each retry, as Patience divided by each. By default that is 10 seconds, 1 minute
// and 5 minutes.
var retryDivisors = []time.Duration{60, 10, 2}

// notes is the agent's working state for one Subscription, stored in an annotation on it. Losing it is safe.
type notes struct {
	Channel    channelNote `json:"channel,omitzero"`
	Route      routeNote   `json:"route,omitzero"`
	Plan       retries     `json:"planRetries,omitzero"`
	Resolution retries     `json:"resolutionRetries,omitzero"`
	Unpack     retries     `json:"unpackRetries,omitzero"`
	Probes     probes      `json:"probes,omitzero"`
}

// retries counts the attempts to get past one failure.
type retries struct {
	// Cause is a digest of everything that might change the outcome. When it changes, the count starts again.
	Cause string      `json:"cause"`
	Count int         `json:"count"`
	Last  metav1.Time `json:"last"`
}

// probes lists the starting CSVs that were tried without success while the channel could not be listed.
type probes struct {
	Cause string   `json:"cause"`
	Tried []string `json:"tried"`
}

func readNotes(sub *operatorsv1alpha1.Subscription) (n notes) {
	if sub != nil {
		n, _ = notesAnnotation.Lookup(sub)
	}
	return n
}

func (s *decider) setNotes(sub *operatorsv1alpha1.Subscription) {
	notesAnnotation.Write(sub, s.notes)
}

// writeNotes returns the action that stores s.notes on the Subscription.
func (s *decider) writeNotes(what string, args ...any) action.Action {
	sub := s.sub.DeepCopy()
	s.setNotes(sub)
	act := action.Patch(s.sub, sub, what, args...).AsBookkeeping()
	act.Unconditional = true
	return act
}

// retry counts an attempt if one is due, and reports whether it did. The count is written before the attempt is made,
// so a crash can skip an attempt but never repeat one.
func (s *decider) retry(r *retries, cause, what string) bool {
	switch {
	case !s.spec.Enforced():
		return false
	case r.Cause != cause:
		*r = retries{Cause: cause, Last: metav1.NewTime(s.Now)}
		s.do(s.progressCondition(), s.writeNotes("note the failure of %s", what))
		return false
	case r.exhausted() || !s.timeReached(r.Last.Add(s.Patience/retryDivisors[r.Count])):
		return false
	}
	r.Count, r.Last = r.Count+1, metav1.NewTime(s.Now)
	s.do(s.progressCondition(), s.writeNotes("count retry %d of %s", r.Count, what))
	return true
}

func (r *retries) exhausted() bool { return r.Count < 0 || r.Count >= len(retryDivisors) }

// causeDigest returns a digest of the spec, the channel's entries and any other inputs that an outcome may depend on.
func (s *decider) causeDigest(more ...string) string {
	// A freeze, or renewing or withdrawing a permit, does not change OLM's answers. Only the permit's versions do.
	spec := s.spec.Unstamped()
	spec.Revision = s.spec.Revision
	return digest(append(slices.Concat(more, s.provenVersions()), encode(&spec), fmt.Sprint(s.notes.Channel.Edition))...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(encode(parts)))
	return hex.EncodeToString(sum[:6])
}
