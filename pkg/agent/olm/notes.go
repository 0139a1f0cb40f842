package olm

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const notesAnnotation = v1alpha1.Group + "/notes"

// retryShares are the waits before each retry, as fractions of the patience. They are 10 seconds,
// 1 minute and 5 minutes by default.
var retryShares = []time.Duration{60, 10, 2}

// notes is the agent's working state about one Subscription. Losing it is safe.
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
	// Cause is a digest of what might change the outcome. A new one starts the count again.
	Cause string      `json:"cause"`
	Count int         `json:"count"`
	Last  metav1.Time `json:"last"`
}

// probes lists the starting CSVs that led nowhere, while the catalog cannot be listed.
type probes struct {
	Cause string   `json:"cause"`
	Tried []string `json:"tried"`
}

func readNotes(sub *operatorsv1alpha1.Subscription) notes {
	var n notes
	if sub == nil || json.Unmarshal([]byte(sub.Annotations[notesAnnotation]), &n) != nil {
		return notes{}
	}
	return n
}

func (s *situation) annotate(sub *operatorsv1alpha1.Subscription) {
	metav1.SetMetaDataAnnotation(&sub.ObjectMeta, notesAnnotation, encode(s.notes))
}

// writeNotes returns the write of s.notes.
func (s *situation) writeNotes(what string, args ...any) action.Action {
	sub := s.sub.DeepCopy()
	s.annotate(sub)
	act := action.Patch(s.sub, sub, what, args...).AsBookkeeping()
	act.Unconditional = true
	return act
}

// retry counts an attempt when one is due, and reports whether it did. The count is written ahead
// of the attempt, so a crash can lose an attempt but never add one.
func (s *situation) retry(r *retries, cause, what string) bool {
	switch {
	case !s.spec.Enforced():
		return false
	case r.Cause != cause:
		*r = retries{Cause: cause, Last: metav1.NewTime(s.Now)}
		s.do(s.progress(), s.writeNotes("note the failure of %s", what))
		return false
	case r.spent() || !s.passed(r.Last.Add(s.Patience/retryShares[r.Count])):
		return false
	}
	r.Count, r.Last = r.Count+1, metav1.NewTime(s.Now)
	s.do(s.progress(), s.writeNotes("count retry %d of %s", r.Count, what))
	return true
}

func (r *retries) spent() bool { return r.Count < 0 || r.Count >= len(retryShares) }

// cause digests the policy, the channel's entries and anything else that an outcome may depend on.
func (s *situation) cause(more ...string) string {
	// A permit that is renewed or withdrawn changes no outcome.
	spec := *s.spec
	spec.Policy, spec.Permit = "", nil
	return digest(append(slices.Concat(more, s.provenVersions()), encode(&spec), fmt.Sprint(s.notes.Channel.Edition))...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(encode(parts)))
	return hex.EncodeToString(sum[:6])
}
