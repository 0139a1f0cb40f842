package compliance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// related is a list of objects under construction.
type related []v1alpha1.RelatedObject

// relatedObjects lists OLM's objects, those that the concerns reported on, and any other that a write is due for.
//
// It takes only reasons and phases from them. A message may quote an API server's refusal, and that may quote a value.
func (s *Snapshot) relatedObjects() []v1alpha1.RelatedObject {
	if s.Install == nil {
		return nil
	}
	var list related
	s.addOLM(&list)
	for _, object := range s.Pass.Objects {
		list.add(object.Reference, object.Outcome.Compliance(), object.Reason)
	}
	for _, act := range s.Pass.Actions {
		if !act.Bookkeeping {
			list.addWrite(act, s.Install.Spec.Enforced() && s.Pass.Findings[act.Condition].Outcome <= action.Progressing)
		}
	}
	return list
}

func (s *Snapshot) addOLM(list *related) {
	reference := func(kind, name string) v1alpha1.RelatedReference {
		return action.Reference(operatorsv1alpha1.SchemeGroupVersion.WithKind(kind), s.Operator.Namespace, name)
	}
	csvs := []string{s.Operator.CSV}
	for _, sub := range s.Subscriptions {
		if sub.Spec == nil || sub.Spec.Package != s.Install.Spec.Operator.PackageName() || olm.IsRequest(sub) {
			continue
		}
		finding := s.Pass.Findings[v1alpha1.ConditionOperatorReady]
		list.add(reference(operatorsv1alpha1.SubscriptionKind, sub.Name), finding.Outcome.Compliance(), finding.Reason)
		csvs = append(csvs, sub.Status.InstalledCSV, sub.Status.CurrentCSV)
		for _, plan := range s.Plans {
			if ref := sub.Status.InstallPlanRef; ref != nil && ref.Name == plan.Name {
				list.add(reference(operatorsv1alpha1.InstallPlanKind, plan.Name), s.planCompliance(plan),
					fmt.Sprintf("%s: %s", cmp.Or(plan.Status.Phase, operatorsv1alpha1.InstallPlanPhasePlanning), text.List(plan.Spec.ClusterServiceVersionNames)))
			}
		}
	}
	for _, csv := range s.CSVs {
		if slices.Contains(csvs, csv.Name) {
			list.add(reference(operatorsv1alpha1.ClusterServiceVersionKind, csv.Name), s.csvCompliance(csv), string(cmp.Or(csv.Status.Phase, operatorsv1alpha1.CSVPhasePending)))
		}
	}
}

func (s *Snapshot) planCompliance(plan *operatorsv1alpha1.InstallPlan) v1alpha1.Compliance {
	switch plan.Status.Phase {
	case operatorsv1alpha1.InstallPlanPhaseComplete:
		return v1alpha1.Compliant
	case operatorsv1alpha1.InstallPlanPhaseFailed:
		return v1alpha1.NonCompliant
	case operatorsv1alpha1.InstallPlanPhaseRequiresApproval:
		if s.Operator.Installed != "" {
			// An upgrade that the policy does not approve is no violation.
			return s.Pass.Findings[v1alpha1.ConditionOperatorUpToDate].Outcome.Compliance()
		}
	}
	return v1alpha1.Pending
}

func (s *Snapshot) csvCompliance(csv *operatorsv1alpha1.ClusterServiceVersion) v1alpha1.Compliance {
	if csv.Status.Phase == operatorsv1alpha1.CSVPhaseSucceeded {
		return v1alpha1.Compliant
	}
	return max(s.Pass.Findings[v1alpha1.ConditionOperatorReady].Outcome, action.Progressing).Compliance()
}

// add adds an object, or makes its entry worse. It returns the entry.
func (l *related) add(object v1alpha1.RelatedReference, compliant v1alpha1.Compliance, reason string) *v1alpha1.RelatedObject {
	reason = text.Clean(reason, v1alpha1.MaxMessageLength)
	i := slices.IndexFunc(*l, func(o v1alpha1.RelatedObject) bool {
		// The agent may read an item at another version than it reads the same object for its health.
		return o.Object.Kind == object.Kind && o.Object.Metadata == object.Metadata && group(o.Object) == group(object)
	})
	if i < 0 {
		*l = append(*l, v1alpha1.RelatedObject{Object: object, Compliant: compliant, Reason: reason})
		return &(*l)[len(*l)-1]
	}
	entry, order := &(*l)[i], []v1alpha1.Compliance{v1alpha1.Compliant, v1alpha1.Pending, v1alpha1.NonCompliant}
	if slices.Index(order, compliant) > slices.Index(order, entry.Compliant) {
		entry.Compliant, entry.Reason = compliant, reason
	}
	return entry
}

func group(object v1alpha1.RelatedReference) string {
	return object.APIVersion[:strings.LastIndex(object.APIVersion, "/")+1]
}

// addWrite adds a write that has not been made to its object's entry.
func (l *related) addWrite(act action.Action, underWay bool) {
	compliant := v1alpha1.NonCompliant
	if underWay {
		compliant = v1alpha1.Pending
	}
	entry := l.add(action.ReferenceTo(act.Object), compliant, "Differs from the policy")
	entry.Properties.Diff += text.Clean(act.What, v1alpha1.MaxMessageLength) + "\n"
}
