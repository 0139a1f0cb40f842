package olm

import (
	"fmt"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// A request asks OLM for one exact CSV. It is a short-lived copy of the package's Subscription whose
// startingCSV is that CSV. OLM has to satisfy both, so it plans an ordinary upgrade to the CSV if
// the channel has an edge to it, and otherwise fails to resolve and changes nothing.
//
// The request stays until OLM has created the CSV. In a namespace with other operators, OLM would
// otherwise point the Subscription back at the channel's head, and start the new CSV without its config.
const (
	requestLabel  = v1alpha1.Group + "/request"
	requestPrefix = "gitops-policy-request-"
)

// IsRequest reports whether a Subscription is one of the agent's temporary ones.
func IsRequest(sub *operatorsv1alpha1.Subscription) bool {
	return sub.Labels[requestLabel] == "true" && strings.HasPrefix(sub.Name, requestPrefix)
}

// requestName returns a different name for each distinct request, because OLM may write a late result to whichever
// Subscription has the name by then.
func (s *decider) requestName() string {
	return requestPrefix + digest(s.routeCause(), string(s.sub.UID), fmt.Sprint(s.sub.Generation), s.next.CSV)
}

// request returns the request for the next hop, or nil.
func (s *decider) request() *operatorsv1alpha1.Subscription {
	if s.next.CSV == "" {
		return nil
	}
	return find(s.requests, func(r *operatorsv1alpha1.Subscription) bool {
		return r.Namespace == s.OperatorNamespace && r.Name == s.requestName() && r.Spec != nil && r.Spec.StartingCSV == s.next.CSV && sameChannel(r.Spec, s.sub.Spec)
	})
}

// requestRefused reports whether OLM has reported that it cannot install a request's CSV.
func (s *decider) requestRefused(request *operatorsv1alpha1.Subscription) bool {
	failure := s.readFailure(request)
	if !slices.Contains(failure.subscriptions, request.Name) || failure.namesDeletedObject {
		return false
	}
	// If the index lists a CSV that OLM does not find, one of the two has not seen a catalog change yet, so wait a
	// little.
	_, listed := s.channelOf(s.sub.Spec)
	return !listed || !strings.Contains(failure.message, "no operators found") || s.timeReached(request.CreationTimestamp.Add(s.Patience/10))
}

// createRequest asks OLM to plan the next hop, if OLM has not offered that release by itself.
func (s *decider) createRequest() bool {
	request := s.request()
	switch {
	case !s.wantsRequest:
	case request != nil:
		s.reportWaiting(s.progressCondition(), request.CreationTimestamp.Time, v1alpha1.ReasonResolving,
			"check that OLM's catalog operator is running"+parenthesis(s.readFailure(request).message), "OLM is planning %s%s", s.next.CSV, s.destinationSuffix(s.next))
	case !s.spec.Enforced() && len(s.csvs) > 0:
		s.do(upToDate, action.Create(s.newRequest(), "upgrade the operator to %s", s.destination().Version))
	case !s.spec.Enforced():
	case s.offer() == nil && (hasCondition(s.sub, operatorsv1alpha1.SubscriptionBundleUnpacking) || !s.timeReached(s.lastChange().Add(settleTime))):
		// OLM may be about to make its own offer, which would save requesting the releases above it.
		s.awaitResolution()
	default:
		act := action.Create(s.newRequest(), "ask OLM for %s with Subscription %s", s.next.CSV, s.requestName())
		return s.do(s.progressCondition(), act.AsBookkeeping())
	}
	return proceed
}

func (s *decider) newRequest() *operatorsv1alpha1.Subscription {
	request := &operatorsv1alpha1.Subscription{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.OperatorNamespace, Name: s.requestName(), Labels: map[string]string{requestLabel: "true"},
			// If the add-on is removed while the agent is down, the garbage collector deletes the request.
			OwnerReferences: []metav1.OwnerReference{s.Owner},
		},
		// OLM may take the operator's config from either Subscription.
		Spec: s.sub.Spec.DeepCopy(),
	}
	request.Spec.StartingCSV = s.next.CSV
	return request
}

// requestNeeded reports whether a request must be kept: its plan has not created the CSV yet, or it is the one for the
// next hop.
func (s *decider) requestNeeded(request *operatorsv1alpha1.Subscription) bool {
	running := s.runningPlan()
	if running != nil && request.Spec != nil && running.ours.CSV == request.Spec.StartingCSV && !s.hasCSV(running.ours.CSV) && s.sub != nil &&
		refersTo(request, running) == refersTo(s.sub, running) {
		return true
	}
	return s.spec.Enforced() && s.wantsRequest && request == s.request()
}

// withdrawRequests deletes the requests that are no longer needed, and the unapproved plans that OLM made for them.
// All other actions wait until they are gone, so that a pending plan is always either the result of the current
// request or OLM's own offer.
func (s *decider) withdrawRequests() {
	unneeded := sliceutil.Filter(s.requests, func(r *operatorsv1alpha1.Subscription) bool { return r.DeletionTimestamp == nil && !s.requestNeeded(r) })
	if len(unneeded) == 0 {
		return
	}
	actions := Withdraw(unneeded)
	if !s.spec.Enforced() {
		s.decision.Actions = append(actions, s.decision.Actions...)
		return
	}
	for _, p := range s.plans {
		if p.pending() && p.ours != nil && p.deletable() && slices.ContainsFunc(unneeded, p.madeFor) {
			act := action.Delete(p.InstallPlan, "delete InstallPlan %s, whose request has been withdrawn", name(p)).AsBookkeeping()
			act.Condition = upToDate
			actions = append(actions, act)
		}
	}
	s.decision.Actions = actions
}

// Withdraw returns the actions that delete every request among the Subscriptions.
func Withdraw(subscriptions []*operatorsv1alpha1.Subscription) []action.Action {
	var result action.Result
	for _, request := range sliceutil.Filter(subscriptions, IsRequest) {
		act := action.Delete(request, "delete the agent's own Subscription %s", name(request)).AsBookkeeping()
		act.Cleanup, act.Unconditional = true, true
		result.Do(upToDate, act)
	}
	return result.Actions
}
