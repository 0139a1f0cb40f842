package olm

import (
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

func (s *decider) refuseMultipleInstalls() bool {
	elsewhere := slices.ContainsFunc(s.csvs, func(i *installedCSV) bool { return i.object.Namespace != s.OperatorNamespace })
	if len(s.subs) <= 1 && !elsewhere {
		return proceed
	}
	var found []string
	for _, sub := range s.subs {
		found = append(found, "Subscription "+name(sub))
	}
	for _, csv := range s.csvs {
		found = append(found, "CSV "+name(csv.object))
	}
	s.report(operatorReady, action.Blocked, v1alpha1.ReasonMultipleInstalls,
		"package %s is installed more than once (%s), and the agent will not guess which to keep; delete the others", s.pkg, text.List(found))
	return stop
}

func (s *decider) awaitNamespace() bool {
	if s.Namespace == nil || s.Namespace.DeletionTimestamp == nil {
		return proceed
	}
	s.reportWaiting(operatorReady, s.Namespace.DeletionTimestamp.Time, v1alpha1.ReasonNamespaceTerminating,
		"its conditions name the finalizers that block it", "namespace %s is being deleted", s.OperatorNamespace)
	return stop
}

// ensureOperatorGroup creates the OperatorGroup, or checks the existing ones. Unless there is exactly one, OLM does
// nothing and reports nothing. A bad group stops every later rule but ensureSubscription, which keeps OLM from
// upgrading by itself.
func (s *decider) ensureOperatorGroup() bool {
	switch {
	case len(s.Groups) == 0:
		s.do(operatorReady, action.Create(&operatorsv1.OperatorGroup{ObjectMeta: createdMeta(s.OperatorNamespace, s.pkg)}, "create OperatorGroup %s/%s", s.OperatorNamespace, s.pkg))
		return proceed
	case len(s.Groups) > 1:
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonTooManyOperatorGroups,
			"OLM needs exactly one OperatorGroup in a namespace, and there are %s; delete the others", text.List(names(s.Groups)))
	case !s.groupIsCompatible(s.Groups[0]):
		s.report(operatorReady, action.Blocked, v1alpha1.ReasonIncompatibleOperatorGroup,
			"OperatorGroup %s targets only some namespaces, and the operator runs only for all; remove its targetNamespaces and selector, or use another namespace",
			name(s.Groups[0]))
	default:
		return proceed
	}
	if s.sub != nil {
		s.ensureSubscription()
	}
	return stop
}

// groupIsCompatible accepts an OperatorGroup for all namespaces, and any other under which OLM already runs the
// operator.
func (s *decider) groupIsCompatible(group *operatorsv1.OperatorGroup) bool {
	newest := s.newest()
	return targetsAllNamespaces(group) || newest != nil && newest.object.Status.Reason != operatorsv1alpha1.CSVReasonUnsupportedOperatorGroup
}

func targetsAllNamespaces(group *operatorsv1.OperatorGroup) bool {
	selector := group.Spec.Selector
	return len(group.Spec.TargetNamespaces) == 0 && (selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0)
}
