package olm

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/plan"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

const (
	notesAnnotation = v1alpha1.Group + "/notes"
	// settleTime is how long OLM gets to finish a resolution that it began before a change.
	settleTime = 3 * time.Second
)

// retryShares are the waits before each retry, as fractions of the patience. They are 10 seconds,
// 1 minute and 5 minutes by default.
var retryShares = []time.Duration{60, 10, 2}

// notes is the agent's working state about one Subscription. Losing it is safe.
type notes struct {
	Fence      fence   `json:"fence,omitzero"`
	Plan       retries `json:"planRetries,omitzero"`
	Resolution retries `json:"resolutionRetries,omitzero"`
	Probes     probes  `json:"probes,omitzero"`
}

// fence tells the plans that predate a Subscription's present spec from those resolved for it. A
// plan does not name its channel, and OLM keeps it when the channel changes.
type fence struct {
	Generation int64       `json:"generation"`
	Since      metav1.Time `json:"since"`
	// Settled means that Stale has been filled in.
	Settled bool     `json:"settled,omitempty"`
	Stale   []string `json:"stale,omitempty"`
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

// writeNotes adds the write of s.notes.
func (s *situation) writeNotes(what string, args ...any) plan.Action {
	sub := s.sub.DeepCopy()
	metav1.SetMetaDataAnnotation(&sub.ObjectMeta, notesAnnotation, encode(s.notes))
	return plan.Patch(s.sub, sub, what, args...).AsBookkeeping()
}

// fenced reports whether it is known which plans predate the Subscription's spec. For a
// Subscription that never changed, those are the plans that it does not own.
func (s *situation) fenced() bool {
	return s.sub.Generation <= 1 || s.notes.Fence.Generation == s.sub.Generation && s.notes.Fence.Settled
}

func (s *situation) predates(p *installPlan) bool {
	return s.notes.Fence.Generation == s.sub.Generation && slices.Contains(s.notes.Fence.Stale, p.Name)
}

// raiseFence waits for OLM to settle after the Subscription's spec has changed, whoever changed it,
// and then notes the plans that are there.
func (s *situation) raiseFence() bool {
	if s.fenced() || !s.spec.Enforced() {
		return carryOn
	}
	f := &s.notes.Fence
	s.report(s.progress(), plan.Progressing, v1alpha1.ReasonResolving, "OLM is resolving Subscription %s again after a change", name(s.sub))
	switch {
	case f.Generation != s.sub.Generation || f.Since.After(s.Now.Add(settleTime)):
		// The annotation has whole seconds, so round up.
		*f = fence{Generation: s.sub.Generation, Since: metav1.NewTime(s.Now.Add(time.Second - 1).Truncate(time.Second))}
		s.do(s.progress(), s.writeNotes("note generation %d of Subscription %s", f.Generation, name(s.sub)))
	case s.passed(f.Since.Add(settleTime)):
		f.Settled = true
		for _, p := range s.plans {
			if !p.Spec.Approved {
				f.Stale = append(f.Stale, p.Name)
			}
		}
		s.do(s.progress(), s.writeNotes("note the plans that predate generation %d of Subscription %s", f.Generation, name(s.sub)).AsIrreversible())
	}
	return stop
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

// cause digests the policy, the catalogs and anything else that a failure may depend on.
func (s *situation) cause(more ...string) string {
	sum := sha256.Sum256([]byte(encode(append(more, encode(s.spec), CatalogEpoch(s.Catalogs)))))
	return hex.EncodeToString(sum[:6])
}
