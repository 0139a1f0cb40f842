package olm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// These find the objects that OLM's resolver names in its message.
var (
	namedCSV          = regexp.MustCompile(`(?:clusterserviceversion |@existing/[^/ ]+//)([^\s,]+)`)
	namedSubscription = regexp.MustCompile(`(?:^|: |, |by )subscription ([^\s,]+)`)
	namedSource       = regexp.MustCompile(`[^\s:,\[]+/[^\s:,]+`)
)

// resolutionFailure is a Subscription's parsed ResolutionFailed condition. OLM sets it on every Subscription of the
// namespace, and leaves it until it next resolves, which may be long after the cause is gone.
type resolutionFailure struct {
	message string
	// subscriptions are the names in the message, and catalogs are those that OLM could not read.
	subscriptions []string
	catalogs      []*operatorsv1alpha1.CatalogSource
	// namesDeletedObject means that a CSV or a Subscription in the message no longer exists.
	namesDeletedObject bool
	// byRequest means that one of the agent's requests caused it.
	byRequest bool
	// persistent means that the cause is in the namespace's current state, and not a request, a catalog or a deleted
	// object.
	persistent bool
}

func (s *decider) readFailure(sub *operatorsv1alpha1.Subscription) resolutionFailure {
	if sub == nil || !hasCondition(sub, operatorsv1alpha1.SubscriptionResolutionFailed) {
		return resolutionFailure{}
	}
	condition := sub.Status.GetCondition(operatorsv1alpha1.SubscriptionResolutionFailed)
	// OLM gives the same clauses in a new order each time.
	clauses := strings.Split(strings.TrimPrefix(condition.Message, "constraints not satisfiable: "), ", ")
	slices.Sort(clauses)
	f := resolutionFailure{message: strings.Join(clauses, ", ")}

	exists := func(list []string, name string) bool { return slices.Contains(list, s.OperatorNamespace+"/"+name) }
	for _, match := range namedCSV.FindAllStringSubmatch(condition.Message, -1) {
		f.namesDeletedObject = f.namesDeletedObject || !exists(names(s.CSVs), match[1])
	}
	for _, match := range namedSubscription.FindAllStringSubmatch(condition.Message, -1) {
		f.subscriptions = append(f.subscriptions, match[1])
		f.byRequest = f.byRequest || strings.HasPrefix(match[1], requestPrefix)
		f.namesDeletedObject = f.namesDeletedObject || !exists(names(slices.Concat(s.Subscriptions, s.requests)), match[1])
	}
	if condition.Reason == "ErrorPreventedResolution" {
		sources := namedSource.FindAllString(condition.Message, -1)
		// OLM's releases differ in the order in which they write a catalog's name and namespace.
		f.catalogs = sliceutil.Filter(s.Catalogs, func(c *operatorsv1alpha1.CatalogSource) bool {
			return slices.Contains(sources, name(c)) || slices.Contains(sources, c.Name+"/"+c.Namespace)
		})
	}
	f.persistent = !f.namesDeletedObject && !f.byRequest && len(f.catalogs) == 0
	return f
}

// aboutBundles returns the clauses of the message that are about a bundle, such as a missing dependency.
func (f resolutionFailure) aboutBundles() string {
	clauses := sliceutil.Filter(strings.Split(f.message, ", "), func(clause string) bool { return strings.HasPrefix(clause, "bundle ") })
	return text.Clean(strings.Join(clauses, ", "), v1alpha1.MaxMessageLength/2)
}

// retryResolution makes OLM resolve again, which any write to the Subscription does. Otherwise OLM would keep a
// failure for 15 minutes after the cause is gone.
func (s *decider) retryResolution() bool {
	r, f := &s.notes.Resolution, s.failure
	switch failed := hasCondition(s.sub, operatorsv1alpha1.SubscriptionResolutionFailed); {
	case !failed && r.Cause != "":
		was := r.Cause
		*r = retries{}
		return s.do(s.progressCondition(), s.writeNotes("note that Subscription %s resolves, after failure %s", name(s.sub), was))
	case !failed:
		return proceed
	case s.nothingToInstall, len(s.csvs) > 0 && !s.installFinished(), s.catalogOutage():
		// These cases are reported elsewhere. During an upgrade, the old CSV makes every resolution fail.
		return stop
	}

	inputs := append(names(sliceutil.Filter(s.CSVs, func(csv *operatorsv1alpha1.ClusterServiceVersion) bool { return csv.Namespace == s.OperatorNamespace })),
		fmt.Sprint(s.sub.Generation, names(s.requests)))
	for _, n := range s.neighbours {
		inputs = append(inputs, fmt.Sprint(n.Name, n.Generation, n.Status.InstalledCSV))
	}
	// OLM does not resolve while the Subscription waits for a plan.
	if offer := s.offer(); s.retry(r, s.causeDigest(inputs...), "a resolution") && offer != nil && f.persistent {
		s.deletePlan(offer, "OLM has to resolve again")
	}
	switch {
	case len(f.catalogs) > 0:
		outcome := s.outageOutcome()
		if len(s.csvs) == 0 && s.spec.Enforced() && r.Count == 0 {
			outcome = action.Progressing
		}
		s.report(catalogReady, outcome, v1alpha1.ReasonCatalogUnavailable,
			"OLM could not read CatalogSource %s, and plans no install or upgrade until it can; check the catalog's pod", text.List(names(f.catalogs)))
	case s.spec.Enforced() && (r.Count == 0 || !f.persistent):
		s.awaitResolution()
	case f.persistent:
		s.report(s.progressCondition(), action.Failing, v1alpha1.ReasonResolutionFailed,
			"OLM cannot resolve namespace %s, so check the channel and source of each Subscription there: %s", s.OperatorNamespace, f.message)
	}
	return stop
}
