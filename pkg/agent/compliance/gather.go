package compliance

import (
	"context"
	"errors"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
)

// Gather reads the templates and, if there are any, what they report on. It leaves the snapshot's Pass empty.
func Gather(ctx context.Context, reader read.Reader, p *pass.State) (*Snapshot, error) {
	s := &Snapshot{Now: p.Now, Install: p.Install, Operator: p.Operator, HasCRDs: p.HasCRD(foreign.ArgoCDCRD) && p.HasCRD(foreign.ApplicationCRD)}
	templates, err := read.List[v1alpha1.GitOpsCompliance](ctx, reader, read.Query{})
	if err != nil {
		return nil, err
	}
	for _, object := range templates {
		template := Template{GitOpsCompliance: object}
		if owner := ownerPolicy(object); owner != nil && p.HasCRD(PolicyCRD) {
			if template.Policy, err = read.Get[Policy](ctx, reader, object.Namespace, owner.Name); err != nil {
				return nil, err
			}
		}
		s.Templates = append(s.Templates, template)
	}
	if len(templates) == 0 || p.Operator.Namespace == "" || !p.HasCRD(foreign.SubscriptionCRD) {
		return s, nil
	}
	// These are the queries of the operator's concern, so they start no informer.
	subscriptions, err1 := read.List[operatorsv1alpha1.Subscription](ctx, reader, read.Query{})
	csvs, err2 := read.List[operatorsv1alpha1.ClusterServiceVersion](ctx, reader, read.Query{Labels: foreign.OriginalCSVs})
	s.Plans, err = read.List[operatorsv1alpha1.InstallPlan](ctx, reader, read.Query{Namespace: p.Operator.Namespace})
	s.Subscriptions, s.CSVs = inNamespace(subscriptions, p.Operator.Namespace), inNamespace(csvs, p.Operator.Namespace)
	return s, errors.Join(err, err1, err2)
}

func inNamespace[T metav1.Object](objects []T, namespace string) []T {
	return sliceutil.Filter(objects, func(object T) bool { return object.GetNamespace() == namespace })
}
